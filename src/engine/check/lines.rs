//! Finds out which of a change's added lines the checks run, while they run anyway.
//!
//! Each language that has a probe for it gets a directory, which a variable names. `wanted` has the worktree's root,
//! and then for each file its line numbers, a tab and its path. Every process appends to `seen`: a word, a tab and a
//! path, which may be empty.
//!
//! | word | meaning |
//! |---|---|
//! | a number | that line ran |
//! | `loaded` | a file of the project was loaded, wanted or not |
//! | `unknown` | code of this file, or with no path of any file, may have run unseen |
//! | `began`, `ended` | around a process that reports only at its end |

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use anyhow::Result;
use tempfile::TempDir;

use crate::git::Repo;
use crate::lang::{self, test_side};
use crate::model::id::ObjectId;
use crate::model::lines::FileLines;
use crate::model::path::RepoPath;
use crate::rules::proof::reading::added_lines;
use crate::sys::disk;
use crate::sys::environment::Environment;

/// For each language, its directory and the lines that are asked about.
#[derive(Default)]
pub struct LineWatch(Vec<(TempDir, Vec<FileLines>)>);

impl LineWatch {
    /// Watches what `tree`, which is checked out at `root`, adds to the source of `base`.
    pub fn begin(
        repo: &Repo,
        [base, tree]: [&ObjectId; 2],
        root: &Path,
        scratch: &Path,
        env: &mut Environment,
    ) -> Result<Self> {
        let mut wanted: BTreeMap<&str, Vec<FileLines>> = BTreeMap::new();
        for change in repo.changes(base, tree)? {
            let is_listable = str::from_utf8(change.path.as_bytes()).is_ok_and(|path| !path.contains(['\n', '\t']));
            let variable = lang::of(&change.path).map_or("", |language| language.facts().lines_variable);
            if variable.is_empty()
                || !is_listable
                || !lang::is_code(&change.path)
                || test_side::is_test_side(&change.path)
            {
                continue;
            }
            let text = |tree, path| repo.read_files(tree, |files| files.text(path).unwrap_or_default());
            let old = text(base, change.from.as_ref().unwrap_or(&change.path))?;
            let lines = added_lines::between(&change, &old, &text(tree, &change.path)?);
            if !lines.is_empty() {
                wanted.entry(variable).or_default().push(FileLines { path: change.path, lines });
            }
        }
        let mut watch = Self::default();
        for (variable, files) in wanted {
            let directory = tempfile::Builder::new().prefix("lines-").tempdir_in(scratch)?;
            let mut list = root.canonicalize()?.to_string_lossy().into_owned();
            for FileLines { path, lines } in &files {
                list +=
                    &format!("\n{}\t{}", Vec::from_iter(lines.iter().map(usize::to_string)).join(" "), path.to_text());
            }
            disk::replace(&directory.path().join("wanted"), list.as_bytes())?;
            disk::replace(&directory.path().join("seen"), b"")?;
            env.set(variable, directory.path());
            watch.0.push((directory, files));
        }
        Ok(watch)
    }

    /// The lines that ran, of each file for which that is known.
    pub fn finish(self, repo: &Repo, tree: &ObjectId) -> Result<Vec<FileLines>> {
        let mut known = Vec::new();
        for (directory, wanted) in self.0 {
            // A test may have removed it, and then nothing is known.
            let seen = fs::read(directory.path().join("seen")).unwrap_or_default();
            let seen = String::from_utf8_lossy(&seen);
            known.extend(repo.read_files(tree, |files| lines_run(&seen, wanted, |path| files.exists(path)))?);
        }
        Ok(known)
    }
}

fn lines_run(seen: &str, wanted: Vec<FileLines>, is_tracked: impl Fn(&RepoPath) -> bool) -> Vec<FileLines> {
    let records: Vec<_> = seen.lines().filter_map(|line| line.split_once('\t')).collect();
    let count = |word| records.iter().filter(|(it, _)| *it == word).count();
    if count("began") != count("ended") || records.contains(&("unknown", "")) {
        return Vec::new();
    }
    let records: BTreeSet<_> = records.into_iter().map(|(word, path)| (word, RepoPath::from(path))).collect();
    let loaded = || records.iter().filter(|(word, _)| *word == "loaded").map(|(_, path)| path);
    let is_known = |path: &RepoPath| {
        // Tests may run a copy of the source that is built or installed, and then no file of the source is loaded.
        let is_built_from_it =
            |it: &RepoPath| it.as_path().file_stem() == path.as_path().file_stem() && !is_tracked(it);
        let is_beside_it = |it: &RepoPath| {
            it.extension() == path.extension()
                && top_directory(it) == top_directory(path)
                && !test_side::is_test_side(it)
                && is_tracked(it)
        };
        !records.contains(&("unknown", path.clone())) && !loaded().any(is_built_from_it) && loaded().any(is_beside_it)
    };
    let ran = |FileLines { path, mut lines }| {
        lines.retain(|line| records.contains(&(line.to_string().as_str(), path.clone())));
        FileLines { path, lines }
    };
    wanted.into_iter().filter(|file| is_known(&file.path)).map(ran).collect()
}

fn top_directory(file: &RepoPath) -> Option<RepoPath> {
    file.parents().filter(|directory| !directory.is_root()).last()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_known_only_where_nothing_can_have_run_unseen() {
        for (seen, expected) in [
            ("loaded src/a.js, 3 src/a.js, began , ended ", Some(vec![3])),
            ("loaded src/b.js", Some(vec![])),
            ("loaded src/a.js, unknown src/b.js", Some(vec![])),
            ("loaded test/a.test.js, loaded build.js", None),
            ("loaded src/b.js, loaded dist/a.js", None),
            ("loaded src/a.js, unknown src/a.js", None),
            ("loaded src/a.js, unknown ", None),
            ("loaded src/a.js, began ", None),
        ] {
            let wanted = vec![FileLines { path: "src/a.js".into(), lines: vec![3, 4] }];
            let records = seen.replace(", ", "\n").replace(' ', "\t");
            let found = lines_run(&records, wanted, |path| !path.is_within(&"dist".into()));
            assert_eq!(found.into_iter().next().map(|file| file.lines), expected, "{seen}");
        }
    }
}
