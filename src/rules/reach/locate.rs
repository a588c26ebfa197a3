//! Finding a test's file from its id, and the files that a trace mentions.

use std::collections::HashMap;

use crate::lang::is_code;
use crate::lang::test_side::{is_test_file, is_test_side};
use crate::model::files::Files;
use crate::model::layout::{extension, files_under, resolve};
use crate::model::path::RepoPath;
use crate::model::test_id::TestId;

/// Every file of a tree, by its name.
pub struct Index<'a> {
    files: &'a dyn Files,
    /// The directory that the check runs in.
    directory: &'a RepoPath,
    by_name: HashMap<Vec<u8>, Vec<RepoPath>>,
}

impl<'a> Index<'a> {
    pub fn new(files: &'a dyn Files, directory: &'a RepoPath) -> Self {
        let mut by_name: HashMap<_, Vec<_>> = HashMap::new();
        for path in files_under(files, &RepoPath::default()) {
            by_name.entry(path.name().to_vec()).or_default().push(path);
        }
        Self { files, directory, by_name }
    }

    pub fn all(&self) -> impl Iterator<Item = &RepoPath> {
        self.by_name.values().flatten()
    }

    /// The files that `written` may mean. A workspace's runner gives paths from its own package, and the JVM only names.
    fn meanings(&self, written: &str) -> Vec<RepoPath> {
        let named = self.by_name.get(written.rsplit('/').next().unwrap_or(written).as_bytes()).into_iter().flatten();
        let tail = written.trim_start_matches(['.', '/']);
        match resolve(self.directory, written).filter(|exact| named.clone().any(|path| path == exact)) {
            Some(exact) => vec![exact],
            None => named.filter(|path| path.as_path().ends_with(tail)).cloned().collect(),
        }
    }

    /// In the order that they come.
    pub fn mentioned_in(&self, trace: &str) -> Vec<RepoPath> {
        let words = trace.split(|it: char| it.is_whitespace() || "\"'`(),:;<>=".contains(it));
        let mut found = Vec::new();
        for path in words.filter(|word| word.contains('.')).flat_map(|word| self.meanings(word.trim_end_matches('.'))) {
            if !found.contains(&path) {
                found.push(path);
            }
        }
        found
    }

    /// The file that holds the test. `traced` are the files that its failure mentions.
    pub fn test_file(&self, id: &TestId, traced: &[RepoPath]) -> Option<RepoPath> {
        let named = id.file().map(|file| self.meanings(file)).unwrap_or_default();
        if let [only] = &named[..] {
            return Some(only.clone());
        }
        let may_hold_tests = |path: &&RepoPath| is_code(path) && is_test_side(path) || extension(path) == "rs";
        let candidates: Vec<_> = match &named[..] {
            [] if id.as_str().is_empty() => Vec::new(),
            [] => self.all().filter(may_hold_tests).collect(),
            _ => named.iter().collect(),
        };
        let parts: Vec<_> = id.as_str().split(|it: char| !it.is_alphanumeric() && !"_-".contains(it)).collect();
        let ranked = candidates.into_iter().filter_map(|path| {
            let spelled = spelled_out(&self.files.text(path)?, id);
            let shared = path.to_text().split(['/', '.']).filter(|part| parts.contains(part)).count();
            let is_traced = traced.contains(path);
            let rank = (spelled > 0, is_traced, spelled, shared, path.is_within(self.directory));
            (spelled > 0 || !named.is_empty()).then_some((rank, std::cmp::Reverse(path)))
        });
        ranked.max().map(|(_, path)| path.0).or_else(|| traced.iter().find(|path| is_test_file(path))).cloned()
    }
}

/// How much of the test's name `source` spells out as a function or a title; 0 where it has neither.
fn spelled_out(source: &str, id: &TestId) -> usize {
    let name = id.name();
    let is_word = |character: char| character.is_alphanumeric() || character == '_';
    // Some runners join a suite's title and the test's with nothing but a space.
    let mut tails = [0].into_iter().chain(name.match_indices(' ').map(|(at, _)| at + 1)).map(|at| &name[at..]);
    let is_declared = |tail: &&str| {
        source.match_indices(*tail).any(|(at, _)| {
            let (before, after) = (&source[..at], &source[at + tail.len()..]);
            let is_title = before.ends_with(['"', '\'', '`']) && after.starts_with(['"', '\'', '`']);
            let is_function = *tail == name && before.ends_with(' ') && before.trim_end().ends_with(is_word);
            is_title || is_function && after.starts_with(['(', '\n', '<'])
        })
    };
    tails.find(is_declared).map_or(0, str::len)
}
