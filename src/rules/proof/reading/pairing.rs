//! Which test of the snapshot each test of the base became.

use std::collections::{HashMap, VecDeque};
use std::ops::Range;

use similar::TextDiff;

use crate::lang::syntax::{Source, SourceTest};
use crate::model::examination::{Definition, WrittenTest};
use crate::model::path::RepoPath;
use crate::model::text;

/// Enough for a gate's evidence, and little enough for the journal.
const DIFF_LINES: usize = 24;
/// The time that a diff takes grows with the square of this.
const MOST_LINES_COMPARED: usize = 1000;

/// A test as one version of a file has it.
pub struct Version {
    pub definition: Definition,
    /// The file's name in the snapshot, so that a renamed file counts as the same one.
    home: RepoPath,
    pub range: Range<usize>,
    pub text: String,
    /// A hash of everything but its name.
    whole: String,
}

#[derive(Default)]
pub struct Pair {
    pub was: Option<Version>,
    pub now: Option<Version>,
}

pub fn versions(file: &RepoPath, home: &RepoPath, source: &Source) -> Vec<Version> {
    let versions = source.tests().into_iter().map(|SourceTest { name, range, body, whole, mark }| {
        let start = source.text[..range.start].trim_end_matches([' ', '\t']).len();
        let text = format!("{}\n", source.slice(&(start..range.end)).trim_end());
        Version {
            definition: Definition { file: file.clone(), name, body, mark },
            home: home.clone(),
            range,
            text,
            whole,
        }
    });
    versions.collect()
}

pub fn pair(old: Vec<Version>, new: Vec<Version>) -> Vec<Pair> {
    // The surest likeness first: untouched, moved, edited in place, renamed.
    let likenesses: [fn(&Version) -> String; 4] = [
        |test| format!("{:?} {} {}", test.home, test.definition.name, test.definition.body),
        |test| format!("{} {}", test.definition.name, test.definition.body),
        |test| format!("{:?} {}", test.home, test.definition.name),
        |test| test.definition.body.clone(),
    ];
    let mut pairs: Vec<Pair> = old.into_iter().map(|was| Pair { was: Some(was), now: None }).collect();
    let mut unpaired: Vec<Option<Version>> = new.into_iter().map(Some).collect();
    for likeness in likenesses {
        let mut alike: HashMap<String, VecDeque<usize>> = HashMap::new();
        for (at, version) in unpaired.iter().enumerate() {
            version.iter().for_each(|version| alike.entry(likeness(version)).or_default().push_back(at));
        }
        for pair in pairs.iter_mut().filter(|pair| pair.now.is_none()) {
            let found = pair.was.as_ref().and_then(|was| alike.get_mut(&likeness(was))?.pop_front());
            pair.now = found.and_then(|at| unpaired[at].take());
        }
    }
    pairs.extend(unpaired.into_iter().flatten().map(|now| Pair { was: None, now: Some(now) }));
    pairs
}

impl Pair {
    pub fn both(&self) -> Option<(&Version, &Version)> {
        self.was.as_ref().zip(self.now.as_ref())
    }

    pub fn is_same(&self) -> bool {
        self.both().is_some_and(|(was, now)| was.whole == now.whole)
    }

    pub fn changed_file(&self) -> bool {
        self.both().is_some_and(|(was, now)| was.home != now.home)
    }

    pub fn summary(&self) -> WrittenTest {
        let [was, now] = [&self.was, &self.now].map(|version| version.as_ref().map_or("", |version| &version.text));
        WrittenTest {
            diff: if self.is_same() || self.was.is_none() { String::new() } else { diff(was, now) },
            was: self.was.as_ref().map(|version| version.definition.clone()),
            now: self.now.as_ref().map(|version| version.definition.clone()),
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
