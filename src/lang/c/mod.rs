//! C and C++.

mod cmake;
pub mod ctest;
mod selection;
mod settings;

use crate::lang::facts::Facts;
use crate::lang::folder::{DetectedCommand, Folder};
use crate::lang::generic;
use crate::lang::kept_build::KeptBuild;
use crate::lang::language::Language;
use crate::lang::name_links::NameLinks;
use crate::lang::part::Part;
use crate::lang::sandbox_needs::SandboxNeeds;
use crate::lang::syntax::Grammar;
use crate::lang::toolchain::{CheckRun, Toolchain};
use crate::model::examination::Role;
use crate::model::files::Files;
use crate::model::names::Names;
use crate::model::path::RepoPath;
use crate::model::plan::CommandLine;
use crate::model::text::shell_word;
use crate::shell::line::plain_words;
use crate::shell::programs::Programs;
use crate::verdict::runner::Runner;

pub struct C;

const FACTS: Facts = Facts {
    name: "C",
    sandbox: SandboxNeeds::caches("${CCACHE_DIR:-~/.ccache} ${CONAN_HOME:-~/.conan2}"),
    selectors: selection::SELECTORS,
    extensions: Names("c cc cpp cxx h hpp"),
    other_extensions: Names("mm cmake"),
    manifests: Names("CMakeLists.txt meson.build"),
    build_files: cmake::BUILD_FILES,
    name_links: NameLinks {
        queries: &[(Names("c cc cpp cxx h hpp"), include_str!("names.scm"))],
        starts_anything: Names("popen dlopen"),
    },
    test_files: Names("test_* *_test *_tests *_unittest"),
    runner_settings: Names("CTestCustom.cmake CTestConfig.cmake"),
    test_settings: &[(Names("CMakeLists.txt"), Part::Outlined(Role::Harness, settings::cmake))],
    clutter: Names("*.o"),
    grammars: &[Grammar::new(
        "c cc cpp cxx h hpp",
        || tree_sitter_cpp::LANGUAGE.into(),
        include_str!("cpp.scm"),
        include_str!("cpp.doubts.scm"),
    )],
    stub_extensions: Names("h hpp"),
    listed_in_builds: Names("c cc cpp h hpp o"),
    commands: Programs {
        test_runners: Names("ctest meson:test"),
        utilities: Names("cc c++ cxx *gcc *g++ clang*"),
        others: Names("cmake ninja meson"),
        complete_alone: Names("ctest"),
        ..Programs::NONE
    },
    ..Facts::NONE
};

impl Language for C {
    fn facts(&self) -> &'static Facts {
        &FACTS
    }

    fn runners(&self) -> &'static [Runner] {
        &[ctest::RUNNER]
    }

    fn includes(&self, _outer: &Folder, _inner: &Folder) -> Option<bool> {
        Some(true)
    }

    /// A Makefile's test target is the project's own choice, unless CMake wrote that Makefile.
    fn detect(&self, folder: &Folder) -> Option<DetectedCommand> {
        let has_own_target = || generic::make_target(folder).is_some() && !folder.has("CMakeCache.txt");
        cmake::detect(folder).filter(|_| cmake::has_tests(folder) && !has_own_target())
    }

    /// An included file may be what switches the tests on.
    fn detect_without_manifest(&self, folder: &Folder) -> Option<DetectedCommand> {
        cmake::detect(folder).filter(|_| folder.path.is_root())
    }

    fn is_build_directory(&self, files: &dyn Files, path: &RepoPath) -> bool {
        cmake::is_build_directory(files, path)
    }
}

impl Toolchain for C {
    fn prune_build(&self, build: &KeptBuild) -> anyhow::Result<()> {
        cmake::prune(build)
    }

    /// ctest runs whatever was built last, so a build goes before it.
    fn before_check(&self, run: &mut CheckRun) -> anyhow::Result<()> {
        run.env.set_default("CTEST_OUTPUT_ON_FAILURE", "1");
        run.cap_workers("CMAKE_BUILD_PARALLEL_LEVEL");
        let words = plain_words(&run.command).unwrap_or_default();
        let value = |flag: &str| words.iter().skip_while(|word| *word != flag).nth(1);
        let build = value("--test-dir").map_or(".", String::as_str);
        let is_ctest = words.first().is_some_and(|word| word == "ctest");
        if is_ctest && run.setting.directory.join(build).join("CMakeCache.txt").exists() {
            let config = value("-C").map(|name| format!(" --config {}", shell_word(name))).unwrap_or_default();
            run.command = CommandLine::Shell(format!("cmake --build {}{config} && {}", shell_word(build), run.command));
        }
        Ok(())
    }
}
