//! Finding a test's file from its id, and the files that a trace mentions.

use std::cmp::Reverse;
use std::collections::HashMap;

use crate::lang::project::Project;
use crate::lang::syntax::{Capture, Source};
use crate::lang::test_side::{is_test_file, is_test_side};
use crate::lang::{has_tests_in_source, is_code};
use crate::model::layout::{files_under, resolve};
use crate::model::path::RepoPath;
use crate::model::test_id::TestId;
use crate::model::text::find_word;

/// Of the files that mention a test's name, only the likeliest are parsed.
const MOST_PARSED: usize = 20;

/// Every file of a tree, by its name.
pub struct Index<'a> {
    project: &'a Project<'a>,
    /// The directory that the check runs in.
    directory: &'a RepoPath,
    by_name: HashMap<Vec<u8>, Vec<RepoPath>>,
}

impl<'a> Index<'a> {
    pub fn new(project: &'a Project<'a>, directory: &'a RepoPath) -> Self {
        let mut by_name: HashMap<_, Vec<_>> = HashMap::new();
        for path in files_under(project.files, &RepoPath::default()) {
            by_name.entry(path.name().to_vec()).or_default().push(path);
        }
        Self { project, directory, by_name }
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
        let may_hold_tests = |path: &&RepoPath| is_code(path) && is_test_side(path) || has_tests_in_source(path);
        let mut candidates: Vec<_> = match &named[..] {
            [] if id.as_str().is_empty() => Vec::new(),
            [] => self.all().filter(may_hold_tests).collect(),
            _ => named.iter().collect(),
        };
        let parts: Vec<_> = id.as_str().split(|it: char| !it.is_alphanumeric() && !"_-".contains(it)).collect();
        // Some runners join a suite's title and the test's with nothing but a space.
        let name = id.name();
        let tails: Vec<_> = [name].into_iter().chain(name.match_indices(' ').map(|(at, _)| &name[at + 1..])).collect();
        let rank = |path: &RepoPath, has: fn(&Source, &str) -> bool| {
            let spelled = tails.iter().find(|tail| has(&self.project.source(path), tail)).map_or(0, |tail| tail.len());
            let shared = path.to_text().split(['/', '.']).filter(|part| parts.contains(part)).count();
            Reverse((spelled > 0, traced.contains(path), spelled, shared, path.is_within(self.directory)))
        };
        candidates.sort_by_cached_key(|&path| (rank(path, |source, tail| source.text.contains(tail)), path));
        // A test may get its name from the build, or be made by a macro that no grammar knows.
        let is_called_so = |path: &RepoPath| {
            let stem = path.as_path().file_stem().unwrap_or_default().to_string_lossy();
            [name.to_owned(), format!("{name}_test"), format!("test_{name}")].iter().any(|it| *it == stem)
        };
        let mentions_it = |path: &RepoPath| find_word(&self.project.source(path).text, name).next().is_some();
        let only = |fits: &dyn Fn(&RepoPath) -> bool| {
            let mut fitting = candidates.iter().copied().filter(|path| is_test_file(path) && fits(path));
            fitting.next().filter(|_| fitting.next().is_none())
        };
        let ranked = candidates.iter().copied().take(MOST_PARSED).map(|path| (rank(path, defines), path));
        let best = ranked.min().filter(|(Reverse((is_defined, ..)), _)| *is_defined || !named.is_empty());
        best.map(|(_, path)| path)
            .or_else(|| traced.iter().find(|path| is_test_file(path)))
            .or_else(|| only(&is_called_so))
            .or_else(|| only(&mentions_it))
            .cloned()
    }
}

fn defines(source: &Source, name: &str) -> bool {
    let mut definitions = source.all(Capture::Test).chain(source.all(Capture::Function));
    definitions.any(|it| it.name == name) || !source.is_readable() && source.text.contains(name)
}
