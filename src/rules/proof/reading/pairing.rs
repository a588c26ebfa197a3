//! Which test of the snapshot each test of the base became.

use std::collections::{HashMap, VecDeque};

use similar::TextDiff;

use crate::lang::syntax::SourceTest;
use crate::lang::test_side::is_test_file;
use crate::model::examination::WrittenTest;
use crate::model::path::RepoPath;
use crate::model::text;

/// Enough for a gate's evidence, and little enough for the journal.
const DIFF_LINES: usize = 24;
/// The time that a diff takes grows with the square of this.
const MOST_LINES_COMPARED: usize = 1000;

#[derive(Default)]
pub struct Pair {
    pub was: Option<SourceTest>,
    pub now: Option<SourceTest>,
}

/// `home` gives a file's name in the snapshot, so that a renamed file counts as the same one.
pub fn pair(old: Vec<SourceTest>, new: Vec<SourceTest>, home: impl Fn(&RepoPath) -> RepoPath) -> Vec<Pair> {
    let mut pairs: Vec<Pair> = old.into_iter().map(|was| Pair { was: Some(was), now: None }).collect();
    let mut unpaired: Vec<Option<SourceTest>> = new.into_iter().map(Some).collect();
    // By what the two must share, the surest first: untouched, moved, edited in place, renamed, moved and edited.
    for [by_file, by_name, by_body] in
        [[true; 3], [false, true, true], [true, true, false], [false, false, true], [false, true, false]]
    {
        let likeness = |SourceTest { definition: it, .. }: &SourceTest| {
            // A test among source may have no place to go back to, so its old form could not be run.
            let by_file = by_file || !by_body && !is_test_file(&it.file);
            (by_file.then(|| home(&it.file)), by_name.then(|| it.name.clone()), by_body.then(|| it.body.clone()))
        };
        let mut alike: HashMap<_, VecDeque<usize>> = HashMap::new();
        for (at, test) in unpaired.iter().enumerate() {
            test.iter().for_each(|test| alike.entry(likeness(test)).or_default().push_back(at));
        }
        for pair in pairs.iter_mut().filter(|pair| pair.now.is_none()) {
            let found = pair.was.as_ref().and_then(|was| alike.get_mut(&likeness(was))?.pop_front());
            pair.now = found.and_then(|at| unpaired[at].take());
        }
    }
    pairs.extend(unpaired.into_iter().flatten().map(|now| Pair { was: None, now: Some(now) }));
    pairs
}

/// Pairs each test that left a source file for a file of tests, was edited on the way, and kept its name.
/// Its old form can be run only in a file that `remains`.
pub fn follow_out_of_source(pairs: &mut Vec<Pair>, remains: impl Fn(&RepoPath) -> bool) {
    // New tests come last, so to take one out moves no old one.
    for at in 0..pairs.iter().filter(|pair| pair.was.is_some()).count() {
        let Pair { was: Some(SourceTest { definition: was, .. }), now: None } = &pairs[at] else { continue };
        let is_it = |now: &SourceTest| now.definition.name == was.name && is_test_file(&now.definition.file);
        let found = pairs.iter().position(|pair| pair.was.is_none() && pair.now.iter().any(is_it));
        if let Some(found) = found.filter(|_| !is_test_file(&was.file) && remains(&was.file)) {
            pairs[at].now = pairs.remove(found).now;
        }
    }
}

impl Pair {
    pub fn both(&self) -> Option<(&SourceTest, &SourceTest)> {
        self.was.as_ref().zip(self.now.as_ref())
    }

    pub fn is_same(&self) -> bool {
        self.both().is_some_and(|(was, now)| was.whole == now.whole)
    }

    pub fn summary(&self) -> WrittenTest {
        let [was, now] = [&self.was, &self.now].map(|test| test.as_ref().map_or("", |test| &test.text));
        WrittenTest {
            diff: if self.is_same() || self.was.is_none() { String::new() } else { diff(was, now) },
            was: self.was.as_ref().map(|test| test.definition.clone()),
            now: self.now.as_ref().map(|test| test.definition.clone()),
            ..WrittenTest::default()
        }
    }
}

/// The start of a unified diff, without its headers.
pub fn diff(old: &str, new: &str) -> String {
    if old.contains('\0') || new.contains('\0') {
        return "(binary)".to_owned();
    }
    let shared = old.lines().zip(new.lines()).take_while(|(old, new)| old == new).count().saturating_sub(2);
    let window = |text: &str| text.split_inclusive('\n').skip(shared).take(MOST_LINES_COMPARED).collect::<String>();
    let (old, new) = (window(old), window(new));
    let diff = TextDiff::from_lines(&old, &new);
    let unified = diff.unified_diff().context_radius(2).missing_newline_hint(false).to_string();
    let lines: Vec<_> = unified.lines().skip(1).map(|line| if line.starts_with("@@") { " …" } else { line }).collect();
    text::first_lines(&text::printable(&lines.join("\n")), DIFF_LINES)
}
