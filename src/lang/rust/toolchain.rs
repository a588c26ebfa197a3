//! Cargo rebuilds only when a source's mtime is later than the last build, whichever tree that build was of.
//! So no two trees may share a build directory, and a build must be forgotten when a file comes back with an old mtime.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::crates;
use crate::lang::toolchain::{CheckRun, CheckSetting, ProvisionRecord, Provisioned, Site, Toolchain, remove_stale};
use crate::model::hash::short_hash;
use crate::model::names::Names;
use crate::model::plan::CommandLine;
use crate::shell::parser::parse;
use crate::sys::dirs;
use crate::sys::disk::{Disk, entries};
use crate::sys::environment::Environment;
use crate::sys::relocation::without_dots;
use crate::sys::stat::Stat;

/// Cargo's two build directories: the key in its configuration, and the variables that outrank it.
const BUILD_DIRECTORIES: [(&str, &[&str]); 2] =
    [("target-dir", &["CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR"]), ("build-dir", &["CARGO_BUILD_BUILD_DIR"])];

impl Toolchain for super::Rust {
    fn provision(&self, site: &Site, _: &mut ProvisionRecord, provisioned: &mut Provisioned) -> Result<()> {
        // There it is deleted along with the worktree.
        let own = site.memo.join("cargo-target");
        for directory in site.working_directories().iter().map(|directory| site.in_worktree(directory)) {
            if isolate(site.worktree, &directory, Some(&own), &mut provisioned.env).contains(&own) {
                provisioned.build_directory = Some(own.clone());
            }
        }
        Ok(())
    }

    fn before_check(&self, run: &mut CheckRun) -> Result<()> {
        if let (CommandLine::Shell(script), false) = (&mut run.command, run.setting.is_shown) {
            remove_quiet(script);
        }
        run.env.set_default("NEXTEST_STATUS_LEVEL", "skip");
        // Under its progress bar nextest ends no line, and leaves that to the terminal's wrapping.
        run.env.set_default("NEXTEST_SHOW_PROGRESS", "counter");
        // These variables outrank a project's own setting, which may be 1 because its tests cannot run side by side.
        for (variable, files, setting) in [
            ("CARGO_BUILD_JOBS", ".cargo/config.toml .cargo/config", "jobs"),
            ("RUST_TEST_THREADS", ".cargo/config.toml .cargo/config", "RUST_TEST_THREADS"),
            ("NEXTEST_TEST_THREADS", ".config/nextest.toml", "test-threads"),
        ] {
            if run.workers.is_some() && !run.setting.mentions(Names(files), setting) {
                run.cap_workers(variable);
            }
        }
        let mut targets = isolate(run.setting.root, run.setting.directory, None, &mut run.env);
        targets.extend(run.setting.ignored_named(Names("target")));
        if targets.is_empty() { Ok(()) } else { forget_builds_before_backdated_files(&run.setting, &targets) }
    }
}

/// Moves each build directory that cargo would use in `directory`, and that lies outside the tree at `root`: to `own`,
/// or else to a part of itself that is named after the tree. Returns the directories that are then in force.
fn isolate(root: &Path, directory: &Path, own: Option<&Path>, env: &mut Environment) -> Vec<PathBuf> {
    let (configs, mut in_force) = (configs(directory, env), Vec::new());
    for (key, variables) in BUILD_DIRECTORIES {
        let from_env = variables.iter().find_map(|name| env.get(name)).filter(|value| !value.is_empty());
        let from_config =
            || configs.iter().find_map(|(base, config)| Some(base.join(config.get("build")?.get(key)?.as_str()?)));
        let Some(mut place) = from_env.map(|value| directory.join(value)).or_else(from_config) else { continue };
        // Such as `{cargo-cache-home}/build/{workspace-path-hash}`.
        let is_template = place.to_string_lossy().contains('{');
        let is_moved_already = env.changes().any(|(name, _)| name == variables[0]);
        if !is_moved_already && (is_template || !without_dots(&place).starts_with(root)) {
            place = match own {
                Some(own) => own.to_owned(),
                None if is_template => continue,
                None => place.join("git-loop").join(short_hash(root.as_os_str().as_bytes())),
            };
            env.set(variables[0], &place);
        }
        in_force.push(place);
    }
    in_force
}

/// `cargo test -q` prints a dot where it would name a test, and no variable undoes that.
fn remove_quiet(script: &mut String) {
    // In a pipe or a substitution, something else reads the output.
    let commands = parse(script).into_iter().flat_map(|it| it.commands).filter(|command| command.within.is_empty());
    for command in commands.rev() {
        let names = command.words.iter().map(|word| word.text.as_str()).filter(|word| !word.starts_with(['+', '-']));
        if names.take(2).eq(["cargo", "test"]) {
            let flags = command.words.iter().filter(|word| Names("-q --quiet").has(&word.text));
            flags.rev().for_each(|flag| script.replace_range(flag.range.clone(), ""));
        }
    }
}

/// Cargo's configuration files, strongest first, each with the directory that its paths start from.
fn configs(directory: &Path, env: &Environment) -> Vec<(PathBuf, toml::Table)> {
    let home = env.get("CARGO_HOME").map(PathBuf::from).or(dirs::home().ok().map(|home| home.join(".cargo")));
    let read = |place: PathBuf| {
        let text = ["config", "config.toml"].iter().find_map(|name| fs::read_to_string(place.join(name)).ok())?;
        Some((place.parent()?.to_owned(), text.contains("-dir").then(|| text.parse().ok())??))
    };
    let places = directory.ancestors().map(|directory| directory.join(".cargo")).chain(home);
    places.filter(|place| place.is_dir()).filter_map(read).collect()
}

/// Cargo's records of builds, each with its package's name. Version 1.100 moved them from the first place to the second.
fn fingerprints(profile: &Path) -> Vec<(String, PathBuf)> {
    let name = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let flat = entries(&profile.join(".fingerprint")).into_iter();
    let mut found: Vec<_> = flat.filter_map(|unit| Some((name(&unit).rsplit_once('-')?.0.to_owned(), unit))).collect();
    for package in entries(&profile.join("build")) {
        found.extend(entries(&package).into_iter().map(|unit| (name(&package), unit.join("fingerprint"))));
    }
    found
}

/// The files are the user's, so it is cargo's record of the build that goes.
fn forget_builds_before_backdated_files(setting: &CheckSetting, targets: &[PathBuf]) -> Result<()> {
    let mut directories = BTreeMap::new();
    for file in (setting.backdated)() {
        let written = Stat::of(&setting.root.join(file.as_path())).map_or(0, |stat| stat.ctime);
        for directory in file.parents() {
            directories.entry(directory).and_modify(|latest| *latest = written.max(*latest)).or_insert(written);
        }
    }
    let packages = directories.into_iter().filter_map(|(directory, written)| {
        let manifest = crates::manifest(&Disk(setting.root), &directory)?;
        Some((manifest.get("package")?.get("name")?.as_str()?.to_owned(), written))
    });
    let packages: BTreeMap<_, _> = packages.collect();
    if packages.is_empty() {
        return Ok(());
    }
    // `target/debug`, or `target/<triple>/debug`.
    let profiles =
        targets.iter().flat_map(|target| entries(target)).flat_map(|it| entries(&it).into_iter().chain([it]));
    for (package, unit) in profiles.flat_map(|profile| fingerprints(&profile)) {
        if let Some(&written) = packages.get(&package)
            && Stat::of(&unit.join("invoked.timestamp")).is_some_and(|built| built.mtime <= written)
        {
            remove_stale(&unit)?;
        }
    }
    Ok(())
}
