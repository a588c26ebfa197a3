//! Finds the unchanged files in which the functions that a test calls may be defined.

use std::collections::{BTreeSet, HashSet};

use crate::lang::project::Project;
use crate::lang::{self, test_side};
use crate::model::layout::files_under;
use crate::model::path::RepoPath;
use crate::model::text::words;
use crate::rules::reach;

/// Each of them is read, and parsed if it has one of the names.
const MOST_FILES: usize = 60;

/// The source files near `test_file` that have one of `names` in them, the nearest first.
pub fn files_with(project: &Project, test_file: &RepoPath, names: &BTreeSet<&str>) -> Vec<RepoPath> {
    let reach = reach::from_test(project, test_file, |reach| reach.files.len() > MOST_FILES);
    let test = project.source(test_file);
    let mentioned: HashSet<_> = words(&test.text).map(str::as_bytes).collect();
    let is_near = |path: &RepoPath| {
        let stem = path.as_path().file_stem().unwrap_or_default().as_encoded_bytes();
        mentioned.contains(stem) || path.parent() == test_file.parent()
    };
    let mut in_packages: Vec<_> = reach.packages.iter().flat_map(|it| files_under(project.files, it)).collect();
    in_packages.sort_by_cached_key(|path| !is_near(path));
    let language = |path| lang::of(path).map(|it| it.facts());
    let (wanted, mut seen) = (language(test_file), HashSet::new());
    let reached = [test_file].into_iter().chain(&reach.direct).chain(&reach.files).chain(&in_packages);
    let source =
        reached.filter(|path| language(path) == wanted && !test_side::is_test_side(path) && seen.insert(*path));
    let has_a_name = |path: &&RepoPath| words(&project.source(path).text).any(|word| names.contains(word));
    source.take(MOST_FILES).filter(has_a_name).cloned().collect()
}
