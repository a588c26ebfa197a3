//! How much of a changed file belongs to the test side.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use bstr::ByteSlice;

use super::manifests::{self, Keyed};
use super::outline::{self, Outline};
use super::{golden_files, pairing};
use crate::lang::test_side;
use crate::lang::{python, rust};
use crate::model::examination::Role;
use crate::model::files::Files;
use crate::model::layout::extension;
use crate::model::path::RepoPath;
use crate::shell::scripts;

/// Top-level Python modules that would be imported in place of a runner's own.
const RUNNER_MODULES: &[&str] = &["pytest", "_pytest", "pluggy", "unittest", "doctest", "pytest_cov", "coverage"];

#[derive(Clone, Copy)]
pub enum Part {
    Nothing,
    Whole(Role),
    Outlined(Role, fn(&str) -> Outline),
    Keyed(Keyed),
}

impl Part {
    pub fn role(self) -> Option<Role> {
        match self {
            Self::Nothing => None,
            Self::Whole(role) | Self::Outlined(role, _) => Some(role),
            Self::Keyed(_) => Some(Role::Harness),
        }
    }

    pub fn test_side(self, text: &str) -> String {
        match self {
            Self::Nothing => String::new(),
            Self::Whole(_) => text.to_owned(),
            Self::Outlined(_, outline) => outline(text).test_side(text),
            Self::Keyed(manifest) => manifest.test_side(text),
        }
    }

    /// `host` with the test side of `donor`, which is the newer of the two where `forward` is set.
    pub fn splice(self, host: &str, donor: &str, forward: bool) -> String {
        match self {
            Self::Nothing => host.to_owned(),
            Self::Whole(_) => donor.to_owned(),
            Self::Outlined(_, outline) => outline::splice(host, donor, outline),
            Self::Keyed(manifest) => manifest.splice(host, donor, forward),
        }
    }
}

pub fn of_manifest(path: &RepoPath) -> Option<Part> {
    let outlined = |outline| Part::Outlined(Role::Harness, outline);
    Some(match path.name() {
        b"pyproject.toml" => Part::Keyed(Keyed::Pyproject),
        b"Cargo.toml" => Part::Keyed(Keyed::Cargo),
        b"package.json" => Part::Keyed(Keyed::PackageJson),
        b"setup.cfg" => outlined(manifests::setup_cfg),
        b"pom.xml" => outlined(manifests::pom),
        b"build.gradle" | b"build.gradle.kts" => outlined(manifests::gradle),
        name if name.starts_with(b"vite.config.") => outlined(manifests::vite_config),
        _ => return None,
    })
}

/// What is known about a project, beyond a path, that tells which side a file is on.
pub struct Sorter<'a> {
    pub base: &'a dyn Files,
    pub snapshot: &'a dyn Files,
    /// What the checks execute.
    pub scripts: BTreeSet<RepoPath>,
    /// Where the checks run.
    pub directories: BTreeSet<RepoPath>,
    /// The files that test ids name.
    pub collected: BTreeSet<RepoPath>,
    pub runs_doctests: bool,
    pub loaded: OnceCell<BTreeSet<RepoPath>>,
}

impl Sorter<'_> {
    pub fn part(&self, path: &RepoPath) -> Part {
        let extension = extension(path);
        let files = if self.base.exists(path) { self.base } else { self.snapshot };
        if test_side::is_test_side(path) && !self.is_source_despite_its_name(files, path) {
            return Part::Whole(self.role(path));
        }
        if let Some(part) = of_manifest(path) {
            return part;
        }
        if self.scripts.contains(path) || self.hooks_the_runner(path) {
            return Part::Whole(Role::Harness);
        }
        if !self.collected.contains(path) && golden_files::serves_tests(self.base, path) {
            return Part::Whole(Role::Support);
        }
        let mentions = |marks: &[&str]| {
            let mut versions = [self.base, self.snapshot].into_iter().filter_map(|files| files.read(path));
            versions.any(|bytes| marks.iter().any(|mark| bytes.contains_str(mark)))
        };
        let is_collected = self.collected.contains(path);
        let name = path.name().to_str_lossy();
        let is_named_for_tests = ["check", "spec", "test"].iter().any(|word| name.contains(word));
        let holds_tests = || !pairing::versions(path, path, &files.text(path).unwrap_or_default()).is_empty();
        match extension.as_str() {
            "rs" if rust::source::is_test_module(files, path) == Some(true) || mentions(&["#![cfg(test)]"]) => {
                Part::Whole(Role::Tests)
            }
            "rs" if mentions(&["test", "```", "macro_rules"]) => Part::Outlined(Role::Tests, rust::source::outline),
            "rs" => Part::Nothing,
            "py" if is_collected && is_named_for_tests && mentions(&["def test"]) => Part::Whole(Role::Tests),
            "py" if is_collected || self.runs_doctests => Part::Outlined(Role::Tests, python::source::outline),
            "js" | "jsx" | "mjs" | "ts" | "tsx" | "mts" if mentions(&["import.meta.vitest"]) => {
                Part::Outlined(Role::Tests, manifests::in_source_vitest)
            }
            // A suite may be titled after the source file that it tests.
            _ if is_collected && (!crate::lang::is_code(path) || holds_tests()) => Part::Whole(Role::Tests),
            "py" | "js" | "mjs" | "cjs" | "ts" if self.loaded().contains(path) => Part::Whole(Role::Harness),
            _ => Part::Nothing,
        }
    }

    fn role(&self, path: &RepoPath) -> Role {
        if path.name() == b"conftest.py" {
            let hooks = |files: &dyn Files| files.read(path).map_or(0, |bytes| bytes.find_iter("def pytest_").count());
            return if hooks(self.base) == hooks(self.snapshot) { Role::Support } else { Role::Harness };
        }
        if self.collected.contains(path) {
            Role::Tests
        } else if test_side::is_configuration(path) || self.scripts.contains(path) {
            Role::Harness
        } else if test_side::is_test_file(path) {
            Role::Tests
        } else {
            Role::Support
        }
    }

    /// Such as Jinja's `tests.py`, or a crate's public `test_utils`: the product itself imports them.
    fn is_source_despite_its_name(&self, files: &dyn Files, path: &RepoPath) -> bool {
        let directory = path.parent().unwrap_or_default();
        let text = path.to_text();
        if text.ends_with(".rs") && (text.starts_with("src/") || text.contains("/src/")) {
            return !test_side::is_test_side(&directory.join("lib.rs"))
                && rust::source::is_test_module(files, path) == Some(false);
        }
        let Some(module) = path.name().strip_suffix(b".py").map(ByteSlice::to_str_lossy) else { return false };
        if self.collected.contains(path) || test_side::is_configuration(path) || !self.base.exists(path) {
            return false;
        }
        let is_source = |path: &RepoPath| path.name().ends_with(b".py") && !test_side::is_test_side(path);
        let mut siblings = files.list(&directory).into_iter().map(|(path, _)| path).filter(is_source);
        siblings
            .any(|sibling| files.read(&sibling).is_some_and(|bytes| bytes.contains_str(format!(".{module} import"))))
    }

    /// Files that get between a command and the runner that it means.
    fn hooks_the_runner(&self, path: &RepoPath) -> bool {
        let text = format!("/{}", path.to_text());
        let is_on_the_python_path =
            |directory: RepoPath| self.directories.contains(&directory) || directory.name() == b"src";
        let shadows = |module: RepoPath| {
            let name = module.name().to_str_lossy();
            RUNNER_MODULES.contains(&name.trim_end_matches(".py"))
                && module.parent().is_some_and(is_on_the_python_path)
                && !self.base.exists(&module)
        };
        ["/.cargo/config", "/.cargo/config.toml", "/.npmrc", "/.env.test", "/entry_points.txt", "/.mvn/maven.config"]
            .iter()
            .any(|end| text.ends_with(end))
            || text.contains("/node_modules/")
            || (text.ends_with(".py") && path.lineage().any(shadows))
    }

    fn loaded(&self) -> &BTreeSet<RepoPath> {
        let in_directory = |directory| scripts::loaded_by_configuration(self.base, directory);
        self.loaded.get_or_init(|| self.directories.iter().flat_map(in_directory).collect())
    }
}
