//! Whether the checkout's packages are those that a lockfile pins, and how to install them where they are not.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::lang::install::{Install, Lockfile, Usage};
use crate::lang::toolchain::{ProvisionRecord, Site};
use crate::model::names::Names;
use crate::model::path::RepoPath;
use crate::sys::stat::stamp;

struct Manager {
    name: &'static str,
    lockfiles: Names,
    /// It lists there what it installed.
    records: Names,
    /// Compares the lockfile's text with what is installed in a project's directory.
    is_installed: fn(&str, &Path) -> bool,
    command: &'static str,
    without_lockfile: &'static str,
}

const NPM: &str = "npm install --no-save --no-audit --no-fund --prefer-offline";
const YARN_1: &str = "yarn install --frozen-lockfile --prefer-offline";

const MANAGERS: [Manager; 4] = [
    Manager {
        name: "pnpm",
        lockfiles: Names("pnpm-lock.yaml"),
        records: Names("node_modules/.modules.yaml"),
        is_installed: pnpm_has_installed,
        command: "pnpm install --frozen-lockfile --prefer-offline",
        without_lockfile: "pnpm install --no-frozen-lockfile --prefer-offline",
    },
    Manager {
        name: "yarn",
        lockfiles: Names("yarn.lock"),
        records: Names("node_modules/.yarn-integrity node_modules/.yarn-state.yml .pnp.cjs"),
        is_installed: yarn_has_installed,
        command: "yarn install --immutable",
        without_lockfile: "YARN_ENABLE_IMMUTABLE_INSTALLS=false yarn install",
    },
    Manager {
        name: "bun",
        lockfiles: Names("bun.lock bun.lockb"),
        records: Names::NONE,
        is_installed: |_, _| true,
        command: "bun install --frozen-lockfile",
        without_lockfile: "bun install",
    },
    Manager {
        name: "npm",
        lockfiles: Names("npm-shrinkwrap.json package-lock.json"),
        records: Names("node_modules/.package-lock.json"),
        is_installed: npm_has_installed,
        command: NPM,
        without_lockfile: NPM,
    },
];

pub fn install(site: &Site, record: &mut ProvisionRecord, lockfile: &Lockfile) -> Option<Install> {
    let (ours, theirs) = (site.in_worktree(&lockfile.directory), site.in_checkout(&lockfile.directory));
    let has = |directory: &Path, names: Names| names.iter().any(|name| directory.join(name).exists());
    let in_use = MANAGERS.iter().find(|it| has(&theirs, it.records));
    let from_the_manifest = || {
        let manager = in_use.filter(|_| has_other_dependencies(site, &lockfile.directory))?;
        Some(lockfile.install(manager.name, manager.without_lockfile))
    };
    if lockfile.is_manifest {
        return lockfile.is_changed.then(from_the_manifest)?;
    }
    // Where a project has several lockfiles, the one counts that the checkout was installed from.
    let candidates = || MANAGERS.iter().filter(|it| has(&ours, it.lockfiles));
    let manager = candidates().find(|it| has(&theirs, it.records)).or_else(|| candidates().next())?;
    if !manager.lockfiles.has(lockfile.path.name()) {
        return None;
    }
    // The user installs with another manager, and does not have the lockfile's.
    if in_use.is_some_and(|it| it.name != manager.name) && which::which(manager.name).is_err() {
        return from_the_manifest();
    }
    let is_due = if !has(&theirs, Names("node_modules .pnp.cjs .pnp.js")) {
        let is_wanted = lockfile.usage == Usage::Certain || lockfile.usage == Usage::Possible && lockfile.is_changed;
        let manifest = manifest(site, &lockfile.directory);
        let is_filled = |key| manifest[key].as_object().is_some_and(|it| !it.is_empty()) || manifest[key].is_array();
        is_wanted
            && (["dependencies", "devDependencies", "workspaces"].into_iter().any(is_filled) || manager.name == "pnpm")
    } else if lockfile.is_changed || lockfile.usage == Usage::Unlikely {
        lockfile.is_changed
    } else if has(&theirs, manager.records) && has_other_dependencies(site, &lockfile.directory) {
        // The manager says whether the lockfile still fits.
        true
    } else {
        let inputs = stamp(manager.records.iter().map(|it| theirs.join(it)).chain([site.in_worktree(&lockfile.path)]));
        let key = format!("installed {}", lockfile.path);
        !record.remembered(&key, &inputs, || (manager.is_installed)(&lockfile.text(site), &theirs))
    };
    let is_yarn_1 = || manager.name == "yarn" && !lockfile.text(site).contains("\n__metadata:");
    is_due.then(|| lockfile.install(manager.name, if is_yarn_1() { YARN_1 } else { manager.command }))
}

pub fn manifest(site: &Site, directory: &RepoPath) -> Value {
    json(&fs::read_to_string(site.in_worktree(&directory.join("package.json"))).unwrap_or_default())
}

/// Whether the manifest asks for other packages than the checkout's does.
fn has_other_dependencies(site: &Site, directory: &RepoPath) -> bool {
    let theirs = json(&fs::read_to_string(site.in_checkout(&directory.join("package.json"))).unwrap_or_default());
    let ours = manifest(site, directory);
    ["dependencies", "devDependencies", "overrides", "resolutions"].into_iter().any(|list| ours[list] != theirs[list])
}

/// Whether installing runs a script of the project's own that may build from its sources.
pub fn install_runs_a_build(site: &Site, directory: &RepoPath) -> bool {
    const HARMLESS: [&str; 6] = ["husky", "lefthook", "simple-git-hooks", "patch-package", "only-allow", "playwright"];
    let builds = |directory: &RepoPath| {
        let manifest = manifest(site, directory);
        let scripts =
            ["preinstall", "install", "postinstall", "prepare"].map(|name| manifest["scripts"][name].as_str());
        let mut steps = scripts.into_iter().flatten().flat_map(|script| script.split("&&"));
        steps.any(|step| !HARMLESS.iter().any(|name| step.contains(name)))
    };
    let is_workspace = !manifest(site, directory)["workspaces"].is_null()
        || site.in_worktree(&directory.join("pnpm-workspace.yaml")).exists();
    let members = || site.files_under(directory, 3, &|path| path.name() == b"package.json");
    builds(directory) || is_workspace && members().iter().filter_map(RepoPath::parent).any(|it| builds(&it))
}

fn json(text: &str) -> Value {
    serde_json::from_str(text.trim_start_matches('\u{feff}')).unwrap_or_default()
}

/// A package that was added or linked by hand is the user's choice, and an optional one may not suit this machine.
fn npm_has_installed(lockfile: &str, directory: &Path) -> bool {
    let Ok(installed) = fs::read_to_string(directory.join("node_modules/.package-lock.json")) else { return true };
    let (pinned, installed) = (json(lockfile), json(&installed));
    let mut pinned =
        pinned["packages"].as_object().into_iter().flatten().filter(|(at, _)| at.contains("node_modules/"));
    pinned.all(|(at, pinned)| match &installed["packages"][at] {
        Value::Null => ["optional", "devOptional", "peer"].iter().any(|kind| pinned[kind] == true),
        found => {
            let differs = |key: &str| !found[key].is_null() && !pinned[key].is_null() && found[key] != pinned[key];
            !differs("version") && !differs("integrity")
        }
    })
}

/// pnpm keeps a copy of the lockfile that it installed from.
fn pnpm_has_installed(lockfile: &str, directory: &Path) -> bool {
    let Ok(installed) = fs::read_to_string(directory.join("node_modules/.pnpm/lock.yaml")) else { return true };
    // A lockfile may start with a document about pnpm itself.
    lockfile.rsplit("\n---").next().unwrap_or_default().split_whitespace().eq(installed.split_whitespace())
}

fn yarn_has_installed(lockfile: &str, directory: &Path) -> bool {
    let pinned = |key: &str| -> BTreeSet<&str> {
        lockfile.lines().filter_map(|line| line.trim().strip_prefix(key)).map(|it| it.trim_matches('"')).collect()
    };
    if let Ok(state) = fs::read_to_string(directory.join("node_modules/.yarn-state.yml")) {
        let (pinned, installed) =
            (pinned("resolution: "), state.lines().filter_map(|line| line.strip_prefix('"')?.strip_suffix("\":")));
        return installed.filter(|package| !package.contains("virtual:")).all(|package| pinned.contains(package));
    }
    let integrity = json(&fs::read_to_string(directory.join("node_modules/.yarn-integrity")).unwrap_or_default());
    integrity["lockfileEntries"].as_object().is_none_or(|entries| {
        pinned("resolved ") == entries.values().filter_map(Value::as_str).filter(|it| !it.is_empty()).collect()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_installed_is_compared_with_the_lockfile() {
        let npm =
            r#"{"packages": {"": {}, "node_modules/a": {"version": "V"}, "node_modules/mac": {"optional": true}}}"#;
        let npm_record = r#"{"packages": {"node_modules/a": {"version": "1"}, "node_modules/by-hand": {}}}"#;
        for (manager, lockfile, record, installed) in [
            (3, npm, ".package-lock.json", npm_record),
            (0, "---\npnpm: 11\n---\r\npackages:\r\n  a@V: {}\r\n", ".pnpm/lock.yaml", "packages:\n  a@1: {}\n"),
            (1, "a@*:\n  resolved \"a-V.tgz\"\n", ".yarn-integrity", r#"{"lockfileEntries": {"a@*": "a-1.tgz"}}"#),
            (1, "\"a@npm:*\":\n  resolution: \"a@npm:V\"\n", ".yarn-state.yml", "\"a@npm:1\":\n  locations:\n"),
        ] {
            let directory = tempfile::tempdir().unwrap();
            fs::create_dir_all(directory.path().join("node_modules/.pnpm")).unwrap();
            fs::write(directory.path().join("node_modules").join(record), installed).unwrap();
            let matches = |version| (MANAGERS[manager].is_installed)(&lockfile.replace('V', version), directory.path());
            assert_eq!((matches("1"), matches("2")), (true, false), "{record}");
        }
    }
}
