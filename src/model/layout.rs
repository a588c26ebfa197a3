//! Finding one's way about a project's files.

use std::collections::VecDeque;

use super::files::{Files, Kind};
use super::names::Names;
use super::path::RepoPath;

/// Deep enough for `packages/group/name/src`.
const SEARCH_DEPTH: usize = 4;

pub fn is_file(files: &dyn Files, path: &RepoPath) -> bool {
    files.kind(path) == Some(Kind::File)
}

/// A name with a `*` is never found.
pub fn holds(files: &dyn Files, directory: &RepoPath, names: Names) -> bool {
    names.iter().any(|name| files.exists(&directory.join(name)))
}

/// The nearest directory above `path` that holds one of `names`.
pub fn nearest(files: &dyn Files, path: &RepoPath, names: Names) -> Option<RepoPath> {
    path.parents().find(|directory| holds(files, directory, names))
}

/// `relative` as seen from `directory`; `None` where it leaves the repository.
pub fn resolve(directory: &RepoPath, relative: &str) -> Option<RepoPath> {
    relative.split('/').try_fold(directory.clone(), |path, part| match part {
        "" | "." => Some(path),
        ".." => path.parent(),
        name => Some(path.join(name)),
    })
}

/// The existing paths that a shell's pattern matches from `directory`.
pub fn matching(files: &dyn Files, directory: &RepoPath, pattern: &str) -> Vec<RepoPath> {
    let step = |paths: Vec<RepoPath>, part: &str| match globset::Glob::new(part) {
        Ok(glob) if part.contains(['*', '?', '[', '{']) => {
            let (glob, entries) = (glob.compile_matcher(), paths.iter().flat_map(|path| files.list(path)));
            entries.map(|(path, _)| path).filter(|path| glob.is_match(&*String::from_utf8_lossy(path.name()))).collect()
        }
        _ => paths.iter().filter_map(|path| resolve(path, part)).collect(),
    };
    let found =
        if pattern.starts_with('/') { Vec::new() } else { pattern.split('/').fold(vec![directory.clone()], step) };
    found.into_iter().filter(|path| path.is_root() || files.exists(path)).collect()
}

/// The directories that hold one of `manifests`, shallowest first. Hidden, data and `foreign` ones are not entered.
pub fn projects(files: &dyn Files, manifests: Names, foreign: Names) -> Vec<RepoPath> {
    let (mut found, mut waiting) = (Vec::new(), VecDeque::from([RepoPath::default()]));
    while let Some(directory) = waiting.pop_front() {
        let entries = files.list(&directory).into_iter().filter(|(path, _)| !path.name().starts_with(b"."));
        for (path, kind) in entries.filter(|(path, _)| !foreign.has(path.name()) && !is_data_directory(path)) {
            if manifests.has(path.name()) {
                found.push(directory.clone());
            } else if kind == Kind::Directory && path.parents().count() <= SEARCH_DEPTH {
                waiting.push_back(path);
            }
        }
    }
    found
}

/// Every file under `directory`.
pub fn files_under(files: &dyn Files, directory: &RepoPath) -> Vec<RepoPath> {
    let entries = files.list(directory).into_iter();
    entries.flat_map(|(path, kind)| if kind == Kind::File { vec![path] } else { files_under(files, &path) }).collect()
}

pub fn is_data_directory(path: &RepoPath) -> bool {
    Names("data testdata test_data test-data fixtures __fixtures__ resources golden samples").has(path.name())
}

/// Each stretch between two quotation marks that could be a path or a module's name. It needs no grammar.
pub fn quoted(text: &str) -> impl Iterator<Item = &str> {
    let marks = || text.match_indices(['"', '\'', '`']);
    marks().zip(marks().skip(1)).filter_map(|((open, mark), (close, closing))| {
        let inside = &text[open + 1..close];
        let is_name = mark == closing && (1..=256).contains(&inside.len()) && !inside.contains(char::is_whitespace);
        is_name.then_some(inside)
    })
}
