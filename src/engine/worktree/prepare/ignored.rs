//! Sorting the checkout's ignored files into those that a worktree needs, those that it lacks, and clutter.

use std::path::{Path, PathBuf};

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::{Role, Site};
use crate::lang;
use crate::lang::python::virtualenv;
use crate::model::path::RepoPath;
use crate::model::plan::Plan;
use crate::rules::globs::Globs;
use crate::store::secrets;
use crate::sys::disk::Disk;

/// Besides lockfiles: files that say how the project builds, which some projects ignore and any worktree needs.
const BUILD_INPUTS: &[&str] = &[
    "go.work",
    "gradle-wrapper.jar",
    "maven-wrapper.jar",
    "local.properties",
    ".python-version",
    ".tool-versions",
    ".nvmrc",
    "rust-toolchain",
    "rust-toolchain.toml",
];

/// Yarn's Plug'n'Play keeps these in place of `node_modules`.
const YARN_STATE: &[&str] = &[".pnp.cjs", ".pnp.js", ".pnp.loader.mjs", ".pnp.data.json", ".yarn"];

/// Files that a package manager rewrites whenever it changes the directory that holds them.
const INSTALL_RECORDS: &[&str] =
    &[".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml", "modules.txt", "composer"];

const TOOL_OUTPUT_NAMES: &[&str] = &[
    "htmlcov",
    "coverage",
    "coverage.xml",
    "coverage.out",
    "lcov.info",
    "junit.xml",
    "log",
    "logs",
    "tmp",
    "tags",
    "TAGS",
    "Thumbs.db",
    "nohup.out",
    "CLAUDE.local.md",
];
const TOOL_OUTPUT_ENDINGS: &[&str] =
    &[".pyc", ".pyo", ".log", ".swp", ".swo", "~", "#", ".bak", ".orig", ".rej", ".tmp", ".iml", ".tsbuildinfo", ".o"];
/// Hidden names that are neither a cache's nor an editor's.
const SETTINGS_PREFIXES: &[&str] = &[".env", ".secret", ".npmrc", ".flaskenv", ".dev.vars"];
const TOOL_DIRECTORIES: &[&str] = &[".idea", ".vscode", ".claude", ".cursor", ".husky", ".next", ".turbo"];

#[derive(Default)]
pub struct Survey {
    pub wanted: Vec<RepoPath>,
    pub lacking: Vec<RepoPath>,
}

impl Survey {
    /// `python_roots` are where editable installs point.
    pub fn of(site: &Site, virtualenvs: &[RepoPath], python_roots: &[RepoPath]) -> Self {
        let mut survey = Self::default();
        let asked = Asked::of(site.checkout, site.plan);
        for entry in site.checkout_ignored {
            let has_home = || entry.parent().is_some_and(|above| site.in_worktree(&above).is_dir());
            if virtualenvs.iter().any(|virtualenv| entry.is_within(virtualenv)) {
                continue;
            } else if is_dependency(site, entry) {
                survey.wanted.extend((has_home() && !is_installed_by_setup(site, entry)).then(|| entry.clone()));
            } else if is_cache(site, entry) {
                // Built from the checkout's code, it could pass for a build of the snapshot's.
                survey.wanted.extend((site.role == Role::Maker && asked.covers(entry, true)).then(|| entry.clone()));
            } else if asked.covers(entry, site.in_checkout(entry).is_dir()) {
                survey.wanted.push(entry.clone());
            } else if is_tool_output(entry) {
                survey.wanted.extend(asked.inside(site.checkout, entry));
            } else if virtualenv::belongs_to_a_package(site, entry, python_roots) {
                survey.wanted.push(entry.clone());
            } else {
                survey.wanted.extend(asked.inside(site.checkout, entry));
                survey.wanted.extend(python_roots.iter().filter(|root| root.is_within(entry)).cloned());
                survey.lacking.push(entry.clone());
            }
        }
        // A file that is named outright comes even if git does not ignore it.
        let named = site.plan.copy.iter().filter(|pattern| pattern.is_plain());
        let named = named.map(|pattern| RepoPath::from(pattern.text.trim_matches('/')));
        survey.wanted.extend(named.filter(|path| !path.to_text().contains("..") && site.in_checkout(path).is_file()));
        survey.wanted.sort_by(|left, right| left.as_path().cmp(right.as_path()));
        survey.wanted.dedup_by(|later, earlier| later.is_within(earlier));
        survey
    }
}

/// Has the secrets masked that are in the files which `copy` and `.worktreeinclude` ask for.
pub fn learn_secrets(checkout: &Path, checkout_ignored: &[RepoPath], plan: &Plan) {
    let asked = Asked::of(checkout, plan);
    let entries = if plan.copy.is_empty() && asked.included.is_empty() { &[] } else { checkout_ignored };
    let entries = entries.iter().filter(|it| !is_dependency_directory(it) && !lang::is_cache(&Disk(checkout), it));
    let found = entries.flat_map(|entry| match asked.covers(entry, checkout.join(entry.as_path()).is_dir()) {
        true => vec![entry.clone()],
        false => asked.inside(checkout, entry),
    });
    let named = plan.copy.iter().map(|pattern| checkout.join(pattern.text.trim_matches('/'))).filter(|it| it.is_file());
    found.map(|path| checkout.join(path.as_path())).chain(named).for_each(|source| secrets::learn(&source));
    secrets::spare_names_in(plan);
}

/// What `copy` and `.worktreeinclude` ask for.
struct Asked {
    copy: Globs,
    included: Gitignore,
    /// The patterns that lead into a directory.
    deep: Vec<String>,
}

impl Asked {
    fn of(checkout: &Path, plan: &Plan) -> Self {
        let listed = std::fs::read(checkout.join(".worktreeinclude")).unwrap_or_default();
        let listed = String::from_utf8_lossy(&listed);
        let lines = || listed.trim_start_matches('\u{feff}').lines();
        let mut included = GitignoreBuilder::new("");
        // As in git, a line that is no pattern matches nothing.
        lines().for_each(|line| _ = included.add_line(None, line));
        let patterns = plan.copy.iter().map(|pattern| pattern.text.as_str()).chain(lines());
        Self {
            copy: Globs::floating(&plan.copy),
            included: included.build().unwrap_or_else(|_| Gitignore::empty()),
            deep: patterns.map(|text| text.trim_matches('/')).filter(|it| it.contains('/')).map(String::from).collect(),
        }
    }

    fn covers(&self, path: &RepoPath, is_directory: bool) -> bool {
        self.copy.covers(path) || self.included.matched_path_or_any_parents(path.as_path(), is_directory).is_ignore()
    }

    /// What is asked for inside an ignored directory. It is searched only if a pattern leads there: it may be huge.
    fn inside(&self, checkout: &Path, directory: &RepoPath) -> Vec<RepoPath> {
        let text = directory.to_text();
        let leads_there = |pattern: &String| match pattern.strip_prefix("**/") {
            Some(rest) => rest.split('/').any(|part| part.as_bytes() == directory.name()),
            None => pattern.split('/').zip(text.split('/')).all(|(part, name)| part == name || part.contains('*')),
        };
        if !self.deep.iter().any(leads_there) {
            return Vec::new();
        }
        let entries = std::fs::read_dir(checkout.join(directory.as_path())).into_iter().flatten().flatten();
        let found = entries.flat_map(|entry| {
            let path = directory.join(entry.file_name().as_encoded_bytes());
            match entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                is_directory if self.covers(&path, is_directory) => vec![path],
                true => self.inside(checkout, &path),
                false => Vec::new(),
            }
        });
        found.collect()
    }
}

pub fn is_dependency_directory(path: &RepoPath) -> bool {
    path.name() == b"node_modules"
}

fn is_dependency(site: &Site, path: &RepoPath) -> bool {
    let (text, name) = (path.to_text(), String::from_utf8_lossy(path.name()));
    let holds = |names: &[&str]| names.iter().any(|name| site.in_checkout(&path.join(name)).exists());
    is_dependency_directory(path)
        || BUILD_INPUTS.contains(&&*name)
        || lang::is_lockfile(path)
        || text.split('/').any(|part| YARN_STATE.contains(&part))
        || name.ends_with(".egg-info")
        || [".cargo/config.toml", "vendor/bundle", ".bundle"].iter().any(|end| path.as_path().ends_with(end))
        || name == "vendor" && holds(&["modules.txt", "autoload.php"])
}

/// Whether `setup` fills this directory itself, so that a copy would be thrown away.
fn is_installed_by_setup(site: &Site, path: &RepoPath) -> bool {
    let starts_afresh = |command: &String| command.trim_start().starts_with("npm ci");
    path.as_bytes() == b"node_modules" && site.plan.setup.iter().any(starts_afresh)
}

fn is_cache(site: &Site, path: &RepoPath) -> bool {
    lang::is_cache(&Disk(site.checkout), path) || site.in_checkout(&path.join("CACHEDIR.TAG")).exists()
}

/// Logs, reports, and what editors and tools leave about.
fn is_tool_output(path: &RepoPath) -> bool {
    let (text, name) = (path.to_text(), String::from_utf8_lossy(path.name()));
    TOOL_OUTPUT_NAMES.contains(&&*name)
        || TOOL_OUTPUT_ENDINGS.iter().any(|ending| name.ends_with(ending))
        || name.starts_with('.') && !SETTINGS_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
        || text.split('/').any(|part| TOOL_DIRECTORIES.contains(&part))
}

/// The paths whose stat shows that `path`, found at `root`, has changed.
pub fn signs_of_change(path: &RepoPath, root: &Path) -> Vec<PathBuf> {
    let has_records = is_dependency_directory(path) || path.name() == b"vendor";
    let records = INSTALL_RECORDS.iter().filter(|_| has_records).map(|record| root.join(record));
    [root.to_owned()].into_iter().chain(records).collect()
}
