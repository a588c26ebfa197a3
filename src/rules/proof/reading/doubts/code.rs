//! The changed code, before and after, and what it gained.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::rc::Rc;

use super::expected::{self, TestValues};
use super::functions::Changed;
use super::wording::Wording;
use crate::lang::part::Part;
use crate::lang::project::Project;
use crate::lang::syntax::Source;
use crate::lang::syntax::constructs::{Construct, ConstructKind};
use crate::lang::{self, test_side};
use crate::model::check::Failure;
use crate::model::doubt::{Doubt, DoubtKind};
use crate::model::layout::files_under;
use crate::model::names::Names;
use crate::model::path::RepoPath;
use crate::model::state::RunState;
use crate::model::text::{self, words};
use crate::rules::proof::mended;
use crate::rules::proof::reading::pairing::Pair;

/// Code under these names shows or measures the product, or is other people's.
const BESIDE_THE_PRODUCT: Names =
    Names("examples docs doc benches bench benchmarks benchmark fuzz vendor third_party .github");

pub struct Diff<'a> {
    pub state: &'a RunState,
    pub base: &'a Project<'a>,
    pub snapshot: &'a Project<'a>,
    pub pairs: &'a [Pair],
    /// The changed files that have a grammar. Both lists are in the same order, and a missing file is empty.
    pub old: &'a [Code],
    pub new: &'a [Code],
    /// The product's functions that are new or edited.
    pub changed: &'a [Changed<'a>],
    pub spec: Wording,
    pub tests: OnceCell<Vec<TestValues>>,
}

/// One version of one file.
pub struct Code {
    pub path: RepoPath,
    pub source: Rc<Source>,
    /// `None` where no part of it is the product.
    inline_tests: Option<Vec<Range<usize>>>,
    constructs: OnceCell<Vec<Construct>>,
    bare: OnceCell<String>,
}

/// A stretch of a file.
#[derive(Clone)]
pub struct Place<'a> {
    pub code: &'a Code,
    pub range: Range<usize>,
}

pub fn holds(outer: &Range<usize>, inner: &Range<usize>) -> bool {
    outer.start <= inner.start && inner.end <= outer.end
}

/// Without white space, and with one kind of quotation mark, so that reformatting changes nothing.
pub fn squeezed(text: &str) -> String {
    text.chars().filter(|it| !it.is_whitespace()).map(|it| if it == '\'' { '"' } else { it }).collect()
}

impl Code {
    pub fn new(path: &RepoPath, source: Rc<Source>, part: Option<Part>) -> Self {
        let inline_tests = match part {
            _ if path.parents().any(|directory| BESIDE_THE_PRODUCT.has(directory.name())) => None,
            None => Some(Vec::new()),
            Some(Part::Outlined(_, outline)) => Some(outline(&source).pieces.into_iter().map(|it| it.range).collect()),
            Some(_) => None,
        };
        Self { path: path.clone(), source, inline_tests, constructs: OnceCell::new(), bare: OnceCell::new() }
    }

    pub fn text(&self, range: &Range<usize>) -> &str {
        self.source.slice(range)
    }

    pub fn at(&self, range: &Range<usize>) -> Place<'_> {
        Place { code: self, range: range.clone() }
    }

    pub fn constructs(&self) -> &[Construct] {
        self.constructs.get_or_init(|| self.source.constructs())
    }

    pub fn all(&self, kind: ConstructKind) -> impl Iterator<Item = &Construct> {
        self.constructs().iter().filter(move |it| it.kind == kind)
    }

    pub fn within(&self, range: &Range<usize>, kind: ConstructKind) -> impl Iterator<Item = &Construct> + use<'_> {
        let (all, range) = (self.constructs(), range.clone());
        let from_its_start = all[all.partition_point(|it| it.range.start < range.start)..].iter();
        let starting_inside = from_its_start.take_while(move |it| it.range.start < range.end);
        starting_inside.filter(move |it| it.kind == kind && it.range.end <= range.end)
    }

    /// The innermost first.
    pub fn around(&self, range: &Range<usize>) -> impl Iterator<Item = &Construct> + use<'_> {
        let range = range.clone();
        self.constructs().iter().rev().filter(move |it| holds(&it.range, &range))
    }

    pub fn has_product(&self) -> bool {
        self.inline_tests.is_some()
    }

    pub fn is_product(&self, range: &Range<usize>) -> bool {
        self.inline_tests.as_ref().is_some_and(|tests| !tests.iter().any(|test| holds(test, range)))
    }

    /// A file of tests is not parsed for this.
    pub fn in_product(&self, kind: ConstructKind) -> impl Iterator<Item = &Construct> {
        let all = self.has_product().then(|| self.all(kind));
        all.into_iter().flatten().filter(|it| self.is_product(&it.range))
    }

    /// The text of `range`, with spaces in place of comments and literals.
    pub fn bare(&self, range: &Range<usize>) -> &str {
        let blank = || {
            let mut bytes = self.source.text.clone().into_bytes();
            let blanked = self.all(ConstructKind::Comment).chain(self.all(ConstructKind::Literal));
            blanked.for_each(|it| bytes[it.range.clone()].fill(b' '));
            String::from_utf8_lossy(&bytes).into_owned()
        };
        self.bare.get_or_init(blank).get(range.clone()).unwrap_or_default()
    }

    /// All its text, less the comments in the product, where it is cheap to claim what the code does not do.
    pub fn without_remarks(&self) -> String {
        let mut bytes = self.source.text.clone().into_bytes();
        self.in_product(ConstructKind::Comment).for_each(|it| bytes[it.range.clone()].fill(b' '));
        String::from_utf8_lossy(&bytes).into_owned()
    }

    /// Each name that the product's code uses.
    pub fn product_names(&self) -> impl Iterator<Item = Place<'_>> {
        let bare = if self.has_product() { self.bare(&(0..self.source.text.len())) } else { "" };
        let start = move |name: &str| name.as_ptr().addr() - bare.as_ptr().addr();
        let ranges = words(bare).map(move |name| start(name)..start(name) + name.len());
        ranges.filter(|range| self.is_product(range)).map(|range| self.at(&range))
    }

    /// The last name in what a call calls: `sleep` for `time.sleep(1)`.
    pub fn callee(&self, call: &Construct) -> &str {
        words(self.text(&call.key)).last().unwrap_or_default()
    }

    /// `CASES`, of `const CASES: Table = …`.
    pub fn assigned_name(&self, assigned: &Construct) -> &str {
        self.bare(&assigned.range).split(['=', ':']).next().and_then(|left| words(left).last()).unwrap_or_default()
    }

    /// A literal without its quotes or slashes, or a number without its separators and type.
    pub fn value(&self, literal: &Construct) -> String {
        let text = self.text(&literal.range);
        if let Some((pattern, _flags)) = text.strip_prefix('/').and_then(|it| it.rsplit_once('/')) {
            return pattern.into();
        }
        match text.find(['"', '\'', '`']).filter(|_| !text.starts_with(|it: char| it.is_ascii_digit())) {
            Some(at) => text[at..].trim_end_matches('#').trim_matches(text[at..].chars().next().unwrap_or('"')).into(),
            None if text.starts_with("0x") => text.to_lowercase().replace('_', ""),
            None => {
                let digits = text.replace('_', "");
                let digits = digits.split(char::is_alphabetic).next().unwrap_or_default();
                digits.trim_start_matches('-').trim_end_matches(".0").to_owned()
            }
        }
    }

    pub fn values(&self, range: &Range<usize>) -> Vec<String> {
        self.within(range, ConstructKind::Literal).map(|literal| self.value(literal)).collect()
    }
}

impl<'a> Place<'a> {
    pub fn text(&self) -> &'a str {
        self.code.text(&self.range)
    }

    pub fn bare(&self) -> &'a str {
        self.code.bare(&self.range)
    }

    /// Whether its code has one of these words.
    pub fn has(&self, names: Names) -> bool {
        words(self.bare()).any(|word| names.has(word))
    }

    /// For a sentence. A long one is left out rather than cut, since half a secret could not be masked.
    pub fn in_brief(&self) -> &'a str {
        if self.text().chars().count() <= 60 { self.text() } else { "the text below" }
    }

    /// The whole lines that it lies in.
    pub fn lines(&self) -> Range<usize> {
        let (text, end) = (&self.code.source.text, self.range.start + self.text().trim_end().len());
        let start = text[..self.range.start].rfind('\n').map_or(0, |at| at + 1);
        start..text[end..].find('\n').map_or(text.len(), |at| end + at)
    }

    pub fn each_line(&self) -> Vec<Place<'a>> {
        let mut start = self.range.start;
        let lines = self.text().split_inclusive('\n').map(|line| {
            start += line.len();
            self.code.at(&(start - line.len()..start))
        });
        lines.collect()
    }

    pub fn line(&self) -> usize {
        self.code.source.text[..self.range.start].matches('\n').count() + 1
    }

    pub fn doubt(&self, kind: DoubtKind, remark: impl AsRef<str>) -> Doubt {
        let (path, quote) = (&self.code.path, text::first_lines(self.code.text(&self.lines()), 8));
        Doubt::new(kind, path.to_string(), remark).at(path, self.line()).quoting(quote)
    }
}

impl Diff<'_> {
    /// The tests that the change wrote or mended.
    pub fn tests(&self) -> &[TestValues] {
        self.tests.get_or_init(|| expected::tests(self))
    }

    /// The product's files that the change left alone.
    pub fn other_source(&self) -> impl Iterator<Item = RepoPath> {
        let is_other = |path: &RepoPath| self.new.iter().all(|it| it.path != *path);
        let all = files_under(self.snapshot.files, &RepoPath::default()).into_iter();
        all.filter(move |path| lang::grammar_of(path).is_some() && !test_side::is_test_side(path) && is_other(path))
    }

    /// The failures at baseline and after earlier passes, other than those of hidden checks.
    pub fn failures(&self) -> Vec<&Failure> {
        let failed = mended::earlier_failures(self.state).into_iter().map(|(then, _)| self.state.plan.visible(then));
        failed.flat_map(|result| &result.outcome.failures).collect()
    }

    /// The product's constructs of this kind, beyond as many as it had.
    pub fn more_of(&self, kind: ConstructKind) -> Vec<Place<'_>> {
        self.gained(|code| code.in_product(kind).map(|it| (String::new(), it.range.clone())).collect())
    }

    /// What `select` finds more often than before, counted by its key over all changed files. So moved code is not new.
    pub fn gained<'s>(&'s self, select: impl Fn(&'s Code) -> Vec<(String, Range<usize>)>) -> Vec<Place<'s>> {
        let find = |files: &'s [Code]| {
            let found = files.iter().flat_map(|code| select(code).into_iter().map(|(key, at)| (key, code.at(&at))));
            found.collect::<Vec<_>>()
        };
        let mut found = find(self.new);
        if found.is_empty() {
            return Vec::new();
        }
        let written = |place: &Place| squeezed(place.code.text(&place.lines()));
        let (mut counts, mut known) = (HashMap::<String, usize>::new(), HashSet::new());
        for (key, place) in find(self.old) {
            *counts.entry(key).or_default() += 1;
            known.insert(written(&place));
        }
        // Those that are written as before are the old ones.
        found.sort_by_cached_key(|(_, place)| !known.contains(&written(place)));
        found.retain(|(key, _)| counts.get_mut(key).filter(|left| **left > 0).map(|left| *left -= 1).is_none());
        found.into_iter().map(|(_, place)| place).collect()
    }

    /// The product's constructs of this kind whose text the changed files did not have at all.
    pub fn first_seen(&self, kind: ConstructKind) -> Vec<Place<'_>> {
        let mut found: Vec<_> = self.new.iter().flat_map(|it| it.in_product(kind).map(|at| it.at(&at.range))).collect();
        if !found.is_empty() {
            let old = self.old.iter().flat_map(|code| code.in_product(kind).map(|it| squeezed(code.text(&it.range))));
            let old: HashSet<_> = old.collect();
            found.retain(|place| !old.contains(&squeezed(place.text())));
        }
        found
    }

    /// The product's literals whose value the changed files did not have.
    pub fn new_literals(&self) -> Vec<(Place<'_>, String)> {
        fn of(code: &Code) -> impl Iterator<Item = (Place<'_>, String)> {
            code.in_product(ConstructKind::Literal).map(|it| (code.at(&it.range), code.value(it)))
        }
        let old: HashSet<_> = self.old.iter().flat_map(of).map(|(_, value)| value).collect();
        self.new.iter().flat_map(of).filter(|(_, value)| !old.contains(value)).collect()
    }

    /// Both forms of each test that remains and was edited.
    pub fn edited_tests(&self) -> impl Iterator<Item = (&str, Place<'_>, Place<'_>)> {
        self.pairs.iter().filter(|pair| !pair.is_same()).filter_map(|pair| {
            let (was, now) = pair.both()?;
            let old = self.old.iter().find(|code| code.path == was.definition.file)?;
            let new = self.new.iter().find(|code| code.path == now.definition.file)?;
            Some((now.definition.name.as_str(), old.at(&was.range), new.at(&now.range)))
        })
    }
}
