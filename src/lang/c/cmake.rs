//! A CMake project: its test command, and which of its build directories may serve the next tree.

use std::path::Path;

use anyhow::Result;

use crate::lang::folder::{DetectedCommand, Folder, detected};
use crate::lang::kept_build::KeptBuild;
use crate::lang::toolchain::remove_stale;
use crate::model::files::{Files, Kind};
use crate::model::names::Names;
use crate::model::path::RepoPath;
use crate::shell::line::file_name;
use crate::shell::make;
use crate::sys::disk::{Disk, entries};

const MANIFEST: &str = "CMakeLists.txt";
pub const BUILD_FILES: Names = Names("CMakeLists.txt *.cmake CMakePresets.json conanfile.* vcpkg.json");
/// Deep enough for a preset's `out/build/debug`.
const PRESET_DEPTH: usize = 2;

pub fn detect(folder: &Folder) -> Option<DetectedCommand> {
    let is_free = |name: &&str| !folder.has(name) || is_build_directory(folder.files, &folder.path.join(name));
    let build = Some("build").filter(is_free).unwrap_or("cmake-build");
    let command =
        format!("cmake -S . -B {build} && cmake --build {build} && ctest --test-dir {build} --output-on-failure");
    detected(command, folder.first_of(Names(MANIFEST))?)
}

/// Without tests, it may only build a native part of a project in another language.
pub fn has_tests(folder: &Folder) -> bool {
    let text = folder.text(MANIFEST).to_lowercase();
    let calls = text.lines().map(|line| line.split_whitespace().collect::<String>());
    calls.into_iter().any(|call| call.starts_with("enable_testing(") || call.starts_with("include(ctest)"))
}

/// The name is looked at first, since this is asked of every new path.
pub fn is_build_directory(files: &dyn Files, path: &RepoPath) -> bool {
    fn is_configured(files: &dyn Files, path: &RepoPath, depth: usize) -> bool {
        let inside = || files.list(path).into_iter().filter(|(_, kind)| *kind == Kind::Directory);
        !files.exists(&path.join(MANIFEST))
            && (files.exists(&path.join("CMakeFiles/cmake.check_cache"))
                || depth > 0 && inside().any(|(inner, _)| is_configured(files, &inner, depth - 1)))
    }
    Names("build* *build cmake-build* out").has(path.name())
        && path.parents().any(|above| files.exists(&above.join(MANIFEST)))
        && is_configured(files, path, PRESET_DEPTH)
}

pub fn prune(build: &KeptBuild) -> Result<()> {
    if !is_build_directory(&Disk(build.root), build.path) {
        Ok(())
    } else if !is_always_built(build) {
        remove_stale(&build.directory())
    } else if build.is_outdated(|path| BUILD_FILES.has(path.name())) {
        keep_only_objects(&build.directory())
    } else {
        Ok(())
    }
}

/// Whether the checks configure and build whether or not the directory is there. Otherwise they could run old programs,
/// or fail as `mkdir build` does.
fn is_always_built(build: &KeptBuild) -> bool {
    let name = String::from_utf8_lossy(build.path.name());
    let is_in_it = |word: &String| word.split('/').any(|part| part == name);
    let has = |arguments: &[String], flags: &'static str| arguments.iter().any(|word| Names(flags).has(word));
    let (mut configures, mut builds) = (false, false);
    for words in build.checks.iter().flat_map(|check| &check.commands) {
        let Some((program, arguments)) = words.split_first() else { continue };
        match file_name(program) {
            "cmake" if has(arguments, "--workflow") => (configures, builds) = (true, true),
            "cmake" if has(arguments, "--build") => builds = true,
            "cmake" => configures |= !has(arguments, "-E -P --install --version"),
            "make" | "ninja" => builds |= configures,
            "mkdir" if !has(arguments, "-p --parents") && arguments.iter().any(is_in_it) => return false,
            "test" | "[" | "[[" if arguments.iter().any(is_in_it) => return false,
            _ => {}
        }
    }
    // Make skips a rule whose target is there.
    let is_a_target = |makefile: &RepoPath| {
        let text = Disk(build.root).text(makefile).unwrap_or_default();
        let phony = || text.lines().filter(|line| line.starts_with(".PHONY")).flat_map(|line| line.split([' ', ':']));
        let targets = make::targets(&Disk(build.root), makefile);
        targets.iter().any(|target| is_in_it(target) && !phony().any(|word| word == target))
    };
    let scripts = build.checks.iter().flat_map(|check| &check.files);
    configures && builds && !scripts.filter(|path| Names("*akefile *.mk").has(path.name())).any(is_a_target)
}

/// Cached options, programs, lists of tests and generated files go. An object is rebuilt when its flags change.
fn keep_only_objects(directory: &Path) -> Result<()> {
    for entry in entries(directory) {
        if !Names("CMakeFiles _deps .ninja_*").has(entry.file_name().unwrap_or_default().as_encoded_bytes()) {
            let holds_objects = !entry.is_symlink() && has_objects(&entry);
            if holds_objects { keep_only_objects(&entry) } else { remove_stale(&entry) }?;
        }
    }
    Ok(())
}

fn has_objects(directory: &Path) -> bool {
    walkdir::WalkDir::new(directory).into_iter().flatten().any(|entry| entry.file_name() == "CMakeFiles")
}
