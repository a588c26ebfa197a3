//! What code a test can reach: its imports followed all the way, and the whole package where that cannot be told.
//!
//! Source is read line by line, not parsed, so a file with a syntax error still gives its imports. An import in a
//! comment is followed too: reaching a little too far costs less than missing the file that holds the bug.

mod locate;
pub mod scope;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use crate::lang::rust::crates;
use crate::lang::{go, javascript, python};
use crate::model::files::{Files, Kind};
use crate::model::layout::{self, extension, nearest, quoted, resolve};
use crate::model::path::RepoPath;

/// The manifests of the languages whose imports we do not follow.
const OTHER_MANIFESTS: &[&str] = &[
    "pom.xml",
    "settings.gradle",
    "settings.gradle.kts",
    "Package.swift",
    "CMakeLists.txt",
    "Gemfile",
    "composer.json",
    "mix.exs",
];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reach {
    /// The test's own file among them.
    pub files: BTreeSet<RepoPath>,
    /// Directories that are reached as a whole.
    pub packages: BTreeSet<RepoPath>,
    /// The files and directories that the test's own file imports or names, and the set-up files above it.
    pub direct: BTreeSet<RepoPath>,
}

impl Reach {
    pub fn covers(&self, path: &RepoPath) -> bool {
        self.files.contains(path) || path.parents().any(|directory| self.packages.contains(&directory))
    }
}

/// What one file leads to.
#[derive(Default)]
pub struct Links {
    pub files: Vec<RepoPath>,
    pub packages: Vec<RepoPath>,
}

pub fn from_test(files: &dyn Files, test_file: &RepoPath) -> Reach {
    let mut reach = match extension(test_file).as_str() {
        "py" => {
            let mut imports = python::imports::Imports::new(files, test_file);
            follow(files, test_file, python::imports::MANIFESTS, |file| imports.of(file))
        }
        "go" => {
            let mut imports = go::imports::Imports::new(files);
            follow(files, test_file, &["go.mod"], |file| imports.of(file))
        }
        "rs" => Reach { packages: crates::crates(files, test_file), ..Reach::default() },
        other if javascript::imports::EXTENSIONS.contains(&other) => {
            let mut imports = javascript::imports::Imports::new(files);
            follow(files, test_file, &["package.json"], |file| imports.of(file))
        }
        _ => {
            // The outermost, since the modules of one build depend on each other.
            let project = test_file.parents().filter(|directory| layout::holds(files, directory, OTHER_MANIFESTS));
            Reach { packages: [project.last().unwrap_or_default()].into(), ..Reach::default() }
        }
    };
    reach.files.insert(test_file.clone());
    for named in named_by(files, test_file) {
        match files.kind(&named) {
            Some(Kind::Directory) => {}
            _ => _ = reach.files.insert(named.clone()),
        }
        reach.direct.insert(named);
    }
    reach
}

fn follow(
    files: &dyn Files,
    test_file: &RepoPath,
    manifests: &[&str],
    mut links_of: impl FnMut(&RepoPath) -> Links,
) -> Reach {
    let mut reach = Reach { files: [test_file.clone()].into(), ..Reach::default() };
    let mut waiting = vec![test_file.clone()];
    while let Some(file) = waiting.pop() {
        let links = links_of(&file);
        if file == *test_file {
            reach.direct.extend(links.files.iter().cloned());
        }
        reach.packages.extend(links.packages);
        waiting.extend(links.files.into_iter().filter(|linked| reach.files.insert(linked.clone())));
    }
    // A test that imports none of the project gets at it some other way.
    if reach.packages.is_empty() && reach.files.iter().all(crate::lang::test_side::is_test_side) {
        reach.packages.insert(nearest(files, test_file, manifests).unwrap_or_default());
    }
    reach
}

/// The files and directories that strings in `file` spell out: from a directory above it, or from a data directory.
fn named_by(files: &dyn Files, file: &RepoPath) -> BTreeSet<RepoPath> {
    let text = files.text(file).unwrap_or_default();
    let names: BTreeSet<&str> = quoted(&text).map(|(_, name)| name.trim_matches('/')).collect();
    let names: Vec<&str> = names.into_iter().filter(|name| name.contains(char::is_alphanumeric)).collect();
    let mut found = BTreeSet::new();
    let mut starts: Vec<RepoPath> = file.parents().collect();
    let beside = starts.iter().take(2).flat_map(|directory| files.list(directory));
    let data: Vec<_> = beside.filter(|(path, _)| layout::is_data_directory(path)).map(|(path, _)| path).collect();
    starts.extend(data);
    let mut seen: BTreeSet<RepoPath> = starts.iter().cloned().collect();
    // A path is often joined from several strings, so each directory that is named becomes a start too.
    while let Some(start) = starts.pop() {
        for path in names.iter().filter_map(|name| resolve(&start, name)) {
            match files.kind(&path) {
                Some(Kind::Directory) if file.is_within(&path) => continue,
                Some(Kind::Directory) if seen.insert(path.clone()) => starts.push(path.clone()),
                Some(_) => {}
                None => continue,
            }
            found.insert(path);
        }
    }
    found
}
