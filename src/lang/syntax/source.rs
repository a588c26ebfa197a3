//! One version of one file, which is parsed when something is first asked of it.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::ops::Range;

use regex::Regex;

use super::elements::{self, Element, Parsed};
use super::grammar::{Capture, Grammar};
use super::outline::Outline;
use crate::model::examination::{Definition, Mark};
use crate::model::hash::{hash_parts, short_hash};
use crate::model::path::RepoPath;

#[derive(Default)]
pub struct Source {
    pub text: String,
    pub(super) grammar: Option<&'static Grammar>,
    parsed: OnceCell<Parsed>,
}

pub struct SourceTest {
    pub definition: Definition,
    /// With its decorators or attributes.
    pub range: Range<usize>,
    /// A hash of all its tokens but its name.
    pub whole: String,
    pub text: String,
}

impl Source {
    pub fn new(text: String, grammar: Option<&'static Grammar>) -> Self {
        Self { text, grammar, parsed: OnceCell::new() }
    }

    /// Empty where the file has no grammar, or is too large or too deep.
    pub(super) fn parsed(&self) -> &Parsed {
        self.parsed.get_or_init(|| self.grammar.and_then(|it| elements::parse(it, &self.text)).unwrap_or_default())
    }

    pub fn slice(&self, range: &Range<usize>) -> &str {
        self.text.get(range.clone()).unwrap_or_default()
    }

    pub fn all(&self, kind: Capture) -> impl Iterator<Item = &Element> {
        self.parsed().elements.iter().filter(move |element| element.kind == kind)
    }

    /// Whether its definitions can be trusted. Grammars have gaps, so an error within one line is let pass, unless it
    /// could hide a brace or an attribute.
    pub fn is_readable(&self) -> bool {
        let is_local =
            |error: &Range<usize>| !error.is_empty() && !self.slice(error).contains(['\n', '{', '}', '#', '@']);
        self.text.is_empty() || !self.parsed().elements.is_empty() && self.parsed().errors.iter().all(is_local)
    }

    /// Where tests may begin among the source, told without parsing.
    pub fn first_inline_test(&self) -> Option<usize> {
        Some(Regex::new(self.grammar?.inline_tests?).expect("a fixed pattern").find(&self.text)?.start())
    }

    pub(super) fn owners<'a>(&'a self, element: &'a Element) -> impl Iterator<Item = &'a Element> {
        std::iter::successors(Some(element), |element| self.parsed().elements.get(element.owner?)).skip(1)
    }

    fn definitions(&self) -> impl Iterator<Item = &Element> {
        self.parsed().elements.iter().filter(|element| element.kind.is_definition())
    }

    pub fn may_have_tests(&self) -> bool {
        !self.is_readable() || self.definitions().any(|element| self.is_test(element))
    }

    /// No runner looks for test functions inside a function.
    fn is_test(&self, element: &Element) -> bool {
        let is_test_function = element.kind == Capture::Function && element.sign(Capture::IsTest).is_some();
        element.kind == Capture::Test || is_test_function && self.owners(element).all(|it| it.kind == Capture::Group)
    }

    pub fn tests(&self, file: &RepoPath) -> Vec<SourceTest> {
        let mut tests = Vec::new();
        for element in self.definitions() {
            let mut add = |range: Range<usize>, [body, whole]: [String; 2], mark| {
                let indented = self.text[..range.start].trim_end_matches([' ', '\t']).len()..range.end;
                let definition = Definition { file: file.clone(), name: element.name.clone(), body, mark };
                tests.push(SourceTest {
                    definition,
                    range,
                    whole,
                    text: format!("{}\n", self.slice(&indented).trim_end()),
                });
            };
            if self.is_test(element) {
                let hashes = [&element.body, &element.range].map(|range| self.hash(range, &element.name_range));
                add(element.range.clone(), hashes, self.mark(element));
                continue;
            }
            for (range, examples) in self.docs(element).filter(|(_, examples)| !examples.is_empty()) {
                add(range, [&examples; 2].map(short_hash), None);
            }
        }
        tests
    }

    fn mark(&self, test: &Element) -> Option<Mark> {
        let groups = || self.owners(test).filter(|owner| owner.kind == Capture::Group);
        let has = |sign| groups().chain([test]).any(|element| element.sign(sign).is_some());
        let is_first = |call: Range<usize>| {
            self.tokens(&(test.body.start..call.start))
                .all(|(_, token)| !token.contains(char::is_alphabetic) || token == "do")
        };
        let is_skipped = has(Capture::Skip) || test.sign(Capture::SkipCall).is_some_and(is_first);
        if has(Capture::ExpectedToFail) { Some(Mark::ExpectedToFail) } else { is_skipped.then_some(Mark::Skip) }
    }

    /// The documentation before a definition, even if there is none, and that inside it; each with its examples.
    fn docs(&self, element: &Element) -> impl Iterator<Item = (Range<usize>, String)> {
        // With the indentation that follows, it can be taken out or put in without spoiling the layout.
        let indented = |docs: Range<usize>| docs.start..self.text.len() - self.text[docs.end..].trim_start().len();
        let before = element.sign(Capture::Doc).map_or(element.range.start..element.range.start, indented);
        let examples = self.grammar.map_or(str::to_owned as fn(&str) -> String, |grammar| grammar.examples);
        [before]
            .into_iter()
            .chain(element.sign(Capture::InnerDoc))
            .map(move |it| (it.clone(), examples(self.slice(&it))))
    }

    /// The leaves, and marks for how they nest.
    pub fn tokens(&self, range: &Range<usize>) -> impl Iterator<Item = (&Range<usize>, &str)> + use<'_> {
        let (tokens, Range { start, end }) = (&self.parsed().tokens, range.clone());
        let from_start = tokens[tokens.partition_point(|token| token.range.end <= start)..].iter();
        let inside = from_start.take_while(move |it| it.range.end <= end).filter(move |it| it.range.start >= start);
        inside.map(|token| (&token.range, token.value.as_deref().unwrap_or_else(|| self.slice(&token.range))))
    }

    /// Where there is an error, the tokens cannot be trusted, and each character counts.
    pub(super) fn hash(&self, range: &Range<usize>, without: &Range<usize>) -> String {
        let tokens = self.tokens(range).filter(|(at, _)| at.start < without.start || at.end > without.end);
        let has_error = self.parsed().errors.iter().any(|error| error.start <= range.end && range.start <= error.end);
        if has_error { short_hash(self.slice(range)) } else { hash_parts(tokens.map(|(_, token)| token)) }
    }

    /// A hash of each of the [`statements_beside_tests`](Self::statements_beside_tests).
    pub fn beside_tests(&self, ranges: impl Iterator<Item = Range<usize>>) -> Option<BTreeSet<String>> {
        Some(self.statements_beside_tests(ranges)?.iter().map(|it| self.hash(it, &(0..0))).collect())
    }

    /// Each statement in `ranges` that is neither a test nor an import, nor just the frame around tests.
    /// `None` where the file has an error, since nothing can then be called unchanged.
    pub fn statements_beside_tests(&self, ranges: impl Iterator<Item = Range<usize>>) -> Option<Vec<Range<usize>>> {
        let Parsed { elements, errors, .. } = self.parsed();
        let mut is_left_out = vec![false; self.text.len()];
        let left_out =
            elements.iter().filter(|it| matches!(it.kind, Capture::Import | Capture::Frame) || self.is_test(it));
        left_out.for_each(|element| is_left_out[element.range.clone()].fill(true));
        let mut statements: Vec<&Range<usize>> = Vec::new();
        for (range, _) in ranges.flat_map(|range| self.tokens(&range)) {
            if !is_left_out[range.clone()].contains(&true) {
                // A node comes after its children, and takes their place.
                while statements.pop_if(|child| child.start >= range.start).is_some() {}
                statements.push(range);
            }
        }
        statements.retain(|range| self.tokens(range).any(|(at, _)| self.slice(at).contains(char::is_alphanumeric)));
        (self.is_readable() && errors.is_empty()).then(|| statements.into_iter().cloned().collect())
    }

    /// In place of [`inline_tests`](Self::inline_tests) for a file that cannot be read: all from the first test on.
    pub fn tail(&self) -> Outline {
        let mut outline = Outline::appending(&self.text);
        if let Some(at) = self.first_inline_test() {
            outline.add("", "", self.text[..at].rfind('\n').unwrap_or(0)..self.text.len(), None);
        }
        outline
    }

    /// The test side of a file that also holds source.
    pub fn inline_tests(&self) -> Outline {
        let (mut outline, mut done) = (Outline::appending(&self.text), 0);
        let space_before = |at: usize| self.text[..at].trim_end().len();
        for element in self.definitions() {
            if element.range.start < done {
                continue;
            }
            let container: String =
                self.owners(element).filter(|it| it.owner.is_some()).flat_map(|it| [&it.key, "\n"]).collect();
            let key = if element.owner.is_some() { &element.key } else { "" };
            if element.sign(Capture::TestSide).is_some() {
                let Range { start, end } = element.range;
                let range = space_before(start).max(done)..end + usize::from(self.text[end..].starts_with(';'));
                done = range.end;
                outline.add(&container, key, range, None);
                continue;
            }
            for (place, (range, examples)) in self.docs(element).enumerate() {
                outline.add(&container, &format!("docs {place} {key}"), range, Some(examples));
            }
            if element.kind == Capture::Group && self.slice(&element.body).ends_with('}') && !key.is_empty() {
                outline.slots.entry(format!("{key}\n{container}")).or_insert(space_before(element.body.end - 1));
            }
        }
        outline
    }
}
