//! Which test of the snapshot each test of the base became.

use std::collections::{HashMap, VecDeque};
use std::ops::Range;
use std::time::Duration;

use similar::TextDiff;

use super::code::{Code, Language};
use super::definitions;
use crate::model::examination::{Definition, WrittenTest};
use crate::model::hash::short_hash;
use crate::model::path::RepoPath;
use crate::model::text;

/// Enough for a gate's evidence, and little enough for the journal.
const DIFF_LINES: usize = 24;

/// A test as one version of a file has it.
pub struct Version {
    pub definition: Definition,
    /// The file's name in the snapshot, so that a renamed file counts as the same one.
    home: RepoPath,
    pub range: Range<usize>,
    pub text: String,
    /// The essence of everything but its name.
    whole: Vec<u8>,
}

#[derive(Default)]
pub struct Pair {
    pub was: Option<Version>,
    pub now: Option<Version>,
}

pub fn versions(file: &RepoPath, home: &RepoPath, text: &str) -> Vec<Version> {
    let Some(code) = Language::of(file).map(|language| Code::new(text, language)) else { return Vec::new() };
    let versions = definitions::tests(&code).into_iter().map(|found| {
        let own = code.slice(found.range.clone());
        let nameless = own.replacen(&found.name, "", 1);
        // A doctest's range also holds prose, which may change freely.
        let is_doctest = own.trim_start().starts_with(['/', '"', '\'']) || own.starts_with("r\"");
        let whole = if is_doctest {
            found.body.clone()
        } else {
            Code::new(&nameless, code.language).normalized_tokens(0..nameless.len())
        };
        let indent = code.slice(code.line_start(found.range.start)..found.range.start);
        let text = format!("{}{}\n", if indent.trim().is_empty() { indent } else { "" }, own.trim_matches('\n'));
        let definition =
            Definition { file: file.clone(), name: found.name, body: short_hash(found.body), mark: found.mark };
        Version { definition, home: home.clone(), range: found.range, text, whole }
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
    let diff = TextDiff::configure().timeout(Duration::from_millis(200)).diff_lines(old, new);
    let unified = diff.unified_diff().context_radius(2).missing_newline_hint(false).to_string();
    let lines: Vec<_> = unified.lines().skip(1).map(|line| if line.starts_with("@@") { " …" } else { line }).collect();
    text::first_lines(&text::printable(&lines.join("\n")), DIFF_LINES)
}
