//! What code a test can reach: its imports followed all the way, and the whole package where that cannot be told.

mod by_name;
mod locate;
pub mod scope;
#[cfg(test)]
mod tests;

use std::collections::{BTreeSet, VecDeque};

use crate::lang::project::Project;
use crate::lang::{self, test_side::is_test_side};
use crate::model::files::{Files, Kind};
use crate::model::layout::{self, quoted, resolve};
use crate::model::path::RepoPath;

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

/// Each file on the way is parsed, so this goes nearest first, and stops once the reach `is_enough`.
pub fn from_test(project: &Project, test_file: &RepoPath, is_enough: impl Fn(&Reach) -> bool) -> Reach {
    let (files, language) = (project.files, lang::of(test_file));
    let manifests = language.map(|language| language.facts().manifests).unwrap_or_default();
    let mut builds =
        test_file.parents().filter(|it| layout::holds(files, it, manifests) && !is_test_side(&it.join("a")));
    let mut reach = Reach { files: [test_file.clone()].into(), direct: named_by(files, test_file), ..Reach::default() };
    let data: Vec<_> = reach.direct.iter().filter(|path| layout::is_file(files, path)).cloned().collect();
    if let Some(mut links_of) = language.and_then(|language| language.importer(project, test_file)) {
        let mut waiting = VecDeque::from([test_file.clone()]);
        while let Some(file) = waiting.pop_front().filter(|_| !is_enough(&reach)) {
            let links = links_of(&file);
            if file == *test_file {
                reach.direct.extend(links.files.iter().cloned());
            }
            reach.packages.extend(links.packages);
            waiting.extend(links.files.into_iter().filter(|linked| reach.files.insert(linked.clone())));
        }
        // A test that imports none of the project gets at it some other way.
        if reach.packages.is_empty() && reach.files.iter().all(is_test_side) {
            reach.packages.insert(builds.next().unwrap_or_default());
        }
    } else {
        // The outermost, since the modules of one build depend on each other.
        reach.packages.insert(builds.last().unwrap_or_default());
    }
    reach.files.extend(data);
    reach
}

/// The files and directories that strings in `file` spell out: from a directory above it, or from a data directory.
fn named_by(files: &dyn Files, file: &RepoPath) -> BTreeSet<RepoPath> {
    let text = files.text(file).unwrap_or_default();
    let names: BTreeSet<&str> = quoted(&text).map(|name| name.trim_matches('/')).collect();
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
