//! What a new or edited test names, and what it asserts.

use std::collections::BTreeSet;
use std::ops::Range;
use std::rc::Rc;

use crate::lang::syntax::{Capture, Source, SourceTest};
use crate::lang::test_side;
use crate::model::names::Names;
use crate::model::text::words;
use crate::rules::proof::reading::added_lines::{ProductFile, inline_tests};

/// In lower case: names that assert, in any framework or in a project's own helpers.
const ASSERTING: Names =
    Names("assert* _assert* xct* expect* should* must* verify* check* require raises throws fail* *snapshot* *golden*");
/// Words that may stand in an assertion which is about nothing.
const FILLER: Names = Names("to be is not t self this true false none null nil equal* strict* deep* ok same*");
const READING: Names = Names("read* open getsource* include_str");

pub struct TestText<'a> {
    pub test: &'a SourceTest,
    source: Rc<Source>,
    /// The test, and the helpers and fixtures of its file that it names.
    ranges: Vec<Range<usize>>,
    /// Their tokens, without the test's own name.
    tokens: Vec<String>,
    assertions: Vec<Range<usize>>,
}

impl<'a> TestText<'a> {
    /// `others` are all tests of its file.
    pub fn new(test: &'a SourceTest, source: Rc<Source>, others: &[SourceTest]) -> Self {
        let inline = (!test_side::is_test_side(&test.definition.file)).then(|| inline_tests(&source));
        let mut helpers: Vec<_> = source.all(Capture::Function).collect();
        helpers.retain(|it| !others.iter().any(|test| test.range.contains(&it.range.start)));
        helpers
            .retain(|it| inline.as_ref().is_none_or(|tests| tests.iter().any(|test| test.contains(&it.range.start))));
        let tokens_of = |range: &Range<usize>, name: &str| {
            let mut tokens: Vec<_> = source.leaves(range).map(|(_, token)| token.to_owned()).collect();
            tokens.iter().position(|token| token == name).map(|at| tokens.remove(at));
            tokens
        };
        let (mut ranges, mut tokens) = (vec![test.range.clone()], tokens_of(&test.range, &test.definition.name));
        if tokens.is_empty() {
            // An example in documentation, which its runner checks.
            tokens = words(&test.text).chain(["assert"]).flat_map(|word| [word, "("]).map(String::from).collect();
        }
        while let Some(at) = helpers.iter().position(|helper| tokens.contains(&helper.name)) {
            let helper = helpers.swap_remove(at);
            tokens.extend(tokens_of(&helper.range, &helper.name));
            ranges.push(helper.range.clone());
        }
        let assertions = ranges.iter().flat_map(|range| source.assertions(range)).collect();
        Self { test, source, ranges, tokens, assertions }
    }

    pub fn names(&self, function: &str) -> bool {
        self.tokens.iter().any(|token| token == function)
    }

    /// The names that it calls, or takes as members, other than to assert.
    pub fn called(&self) -> BTreeSet<&str> {
        let called = self.tokens.windows(3).filter(|it| it[2] == "(" || it[0] == ".").map(|it| it[1].as_str());
        called.filter(|name| is_a_name(name)).collect()
    }

    /// `is_product` tells the product's own functions, which may be called `check_stock`.
    pub fn asserts(&self, is_product: impl Fn(&str) -> bool) -> bool {
        !self.assertions.is_empty() || self.tokens.iter().any(|it| ASSERTING.has(it.to_lowercase()) && !is_product(it))
    }

    pub fn uses_other_code(&self) -> bool {
        let is_constant = |name: &str| name.len() > 1 && name == name.to_uppercase();
        let is_local = |name: &str| self.tokens.windows(2).any(|pair| pair[0] == name && Names("= :=").has(&pair[1]));
        let mut asserted = self.assertions.iter().flat_map(|it| self.source.leaves(it)).map(|(_, token)| token);
        let is_used = |pair: &[String]| is_constant(&pair[0]) || Names("( . [ ::").has(&pair[1]);
        let after_the_title = self.tokens.windows(2).skip_while(|pair| !Names(": { =>").has(&pair[0]));
        after_the_title.filter(|pair| is_plain_name(&pair[0])).any(is_used)
            || asserted.any(|name| is_plain_name(name) && !is_local(name))
    }

    fn lines(&self) -> impl Iterator<Item = &str> {
        self.ranges.iter().flat_map(|range| self.source.slice(range).lines())
    }

    pub fn reads_source(&self, files: &[ProductFile]) -> bool {
        let names_source = |line: &str| {
            line.contains("__file__") && line.contains(".__")
                || files.iter().any(|file| line.contains(&*String::from_utf8_lossy(file.path.name())))
        };
        let reads = |line: &&str| words(line).any(|word| READING.has(word.to_lowercase()));
        self.lines().filter(reads).any(|line| line.contains("getsource") || names_source(line))
    }

    /// For each assertion: whether it is about what `function` returns. Those about nothing are left out.
    pub fn assertions_on(&self, function: &str) -> Vec<bool> {
        let mut derived = BTreeSet::from([function]);
        for (left, right) in self.lines().filter_map(|line| line.split_once('=').or(line.split_once(" in "))) {
            if !right.starts_with(['=', '>']) && words(right).any(|word| derived.contains(word)) {
                derived.extend(words(left).filter(|word| is_plain_name(word)));
            }
        }
        let subjects = self.assertions.iter().map(|it| {
            let names = self.source.leaves(it).map(|(_, token)| token);
            Vec::from_iter(names.filter(|token| *token == function || is_plain_name(token)))
        });
        subjects.filter(|names| !names.is_empty()).map(|names| names.iter().any(|it| derived.contains(it))).collect()
    }
}

fn is_a_name(token: &str) -> bool {
    token.starts_with(|it: char| it.is_alphabetic() || it == '_') && words(token).eq([token])
}

fn is_plain_name(token: &str) -> bool {
    let lower = token.to_lowercase();
    let is_matcher = token.strip_prefix("to").is_some_and(|rest| rest.starts_with(char::is_uppercase));
    is_a_name(token) && !ASSERTING.has(&lower) && !FILLER.has(&lower) && !is_matcher
}
