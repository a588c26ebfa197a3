//! Cargo rebuilds only when a source's mtime is later than the last build, whichever checkout that build was of.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::engine::check::instrument::{Setting, entries};
use crate::model::hash::short_hash;
use crate::model::plan::CommandLine;
use crate::shell::chain;
use crate::sys::dirs;
use crate::sys::environment::Environment;
use crate::sys::stat::Stat;

pub fn isolate(setting: &Setting, env: &mut Environment) {
    let directory = setting.directory();
    let is_cargo = directory.join("Cargo.toml").exists() || setting.check.run.to_string().contains("cargo");
    let configs = if is_cargo { configs(&directory, env) } else { Vec::new() };
    let ignored = setting.ignored.iter().filter(|path| path.name() == b"target");
    let mut targets: Vec<_> = ignored.map(|path| setting.root.join(path.as_path())).collect();
    let kinds = [
        ("target-dir", &["CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR"][..]),
        ("build-dir", &["CARGO_BUILD_BUILD_DIR"]),
    ];
    for (key, variables) in kinds {
        let from_env = variables.iter().find_map(|name| env.get(name)).filter(|value| !value.is_empty());
        let from_config =
            || configs.iter().find_map(|(base, config)| Some(base.join(config.get("build")?.get(key)?.as_str()?)));
        let Some(mut target) = from_env.map(|value| directory.join(value)).or_else(from_config) else { continue };
        if target.to_string_lossy().contains('{') {
            continue;
        }
        if !target.starts_with(setting.root) || target.components().any(|part| part.as_os_str() == "..") {
            let own = short_hash(setting.root.as_os_str().as_bytes());
            target = target.join("git-loop").join(own);
            env.set(variables[0], &target);
        }
        targets.push(target);
    }
    if !targets.is_empty() {
        forget_builds_before_backdated_files(setting, &targets);
    }
}

/// `cargo test -q` prints a dot where it would name a test, and no variable undoes that.
pub fn without_quiet(command: CommandLine) -> CommandLine {
    let CommandLine::Shell(text) = &command else { return command };
    let louder = |step: &str| {
        let words: Vec<_> = step.split(' ').filter(|word| !["-q", "--quiet"].contains(word)).collect();
        let mut program = words.iter().filter(|word| !word.contains('=') && !word.starts_with('+'));
        let is_cargo_test = program.next() == Some(&"cargo") && program.next() == Some(&"test");
        let is_plain = !step.contains(['\'', '"', '|', ';', '\n', '&']);
        if is_cargo_test && is_plain { words.join(" ") } else { step.to_owned() }
    };
    let steps = chain::steps(&command).unwrap_or(vec![text]);
    CommandLine::Shell(steps.into_iter().map(louder).collect::<Vec<_>>().join(" && "))
}

/// Cargo's configuration files, strongest first, each with the directory that its paths start from.
fn configs(directory: &Path, env: &Environment) -> Vec<(PathBuf, toml::Table)> {
    let home = env.get("CARGO_HOME").map(PathBuf::from).or(dirs::home().ok().map(|home| home.join(".cargo")));
    let read = |place: PathBuf| {
        let text = ["config", "config.toml"].iter().find_map(|name| fs::read_to_string(place.join(name)).ok())?;
        Some((place.parent()?.to_owned(), text.contains("-dir").then(|| text.parse().ok())??))
    };
    directory.ancestors().map(|directory| directory.join(".cargo")).chain(home).filter_map(read).collect()
}

/// The files are the user's, so it is cargo's record of the build that goes.
fn forget_builds_before_backdated_files(setting: &Setting, targets: &[PathBuf]) {
    let backdated = (setting.backdated)();
    let mut directories = BTreeMap::<&Path, i64>::new();
    for file in &backdated {
        let written = Stat::of(&setting.root.join(file.as_path())).map_or(0, |stat| stat.ctime);
        for directory in file.as_path().ancestors().skip(1) {
            directories.entry(directory).and_modify(|latest| *latest = written.max(*latest)).or_insert(written);
        }
    }
    let packages = directories.into_iter().filter_map(|(directory, written)| {
        let manifest: toml::Table =
            fs::read_to_string(setting.root.join(directory).join("Cargo.toml")).ok()?.parse().ok()?;
        Some((manifest.get("package")?.get("name")?.as_str()?.to_owned(), written))
    });
    let packages: BTreeMap<_, _> = packages.collect();
    if packages.is_empty() {
        return;
    }
    // `target/debug`, or `target/<triple>/debug`.
    let profiles = targets.iter().flat_map(|target| entries(target)).flat_map(|it| entries(&it).chain([it]));
    for unit in profiles.flat_map(|profile| entries(&profile.join(".fingerprint"))) {
        let package = unit.file_name().and_then(|name| name.to_str()?.rsplit_once('-'));
        if let Some(&written) = package.and_then(|(package, _)| packages.get(package))
            && Stat::of(&unit.join("invoked.timestamp")).is_some_and(|built| built.mtime <= written)
        {
            fs::remove_dir_all(unit).ok();
        }
    }
}
