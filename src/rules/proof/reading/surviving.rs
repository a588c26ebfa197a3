//! Whether all that an old test asserted is still asserted, after it was split, merged or put in a table.

use std::collections::HashSet;
use std::ops::Range;

use crate::lang::syntax::Source;
use crate::model::names::Names;
use crate::model::text::is_in_a_word;

/// With more of these than the old test had, a new one could have the assertion and never be bound by it.
const ESCAPES: Names =
    Names("try catch except rescue recover suppress return if unless continue break skip* *mock* patch monkeypatch");
const COMPARISONS: Names = Names("== != === !== < > <= >= is not in and or && || ! ,");
/// Matching takes time that grows quickly with an assertion's length.
const LONGEST: usize = 200;

pub struct TestCode<'a> {
    tokens: Vec<&'a str>,
    assertions: Vec<Vec<&'a str>>,
    escapes: Vec<&'a str>,
    /// Its literals, but for its title and for what it prints on a failure.
    inputs: Vec<&'a str>,
    /// Its own tokens, and those of the constants and helpers that it names.
    within_reach: HashSet<&'a str>,
}

pub fn is_literal(token: &str) -> bool {
    token.contains('"') || token.starts_with(|it: char| it.is_ascii_digit())
}

pub fn is_name(token: &str) -> bool {
    token.starts_with(is_in_a_word) && !is_literal(token)
}

/// `if got := f(1); got != 2` as `if f(1) != 2`.
fn without_its_variable(mut assertion: Vec<&str>) -> Vec<&str> {
    if let ["if", name, ":=", ..] = assertion[..]
        && let Some(at) = assertion.windows(2).position(|it| it == [name, "!="])
    {
        assertion.remove(at);
        assertion.drain(1..3);
    }
    assertion
}

impl<'a> TestCode<'a> {
    /// `support` are the statements of the file that are no tests.
    ///
    /// A test that one of `loops` declares for each row of a table is read from that loop's start.
    pub fn read(
        source: &'a Source,
        range: &Range<usize>,
        title: &str,
        support: &[Range<usize>],
        loops: &[Range<usize>],
    ) -> Self {
        let start = loops.iter().find(|it| it.contains(&range.start)).map_or(range.start, |it| it.start);
        let (tokens, assertions) = (source.code(&(start..range.end)), source.assertions(range));
        let is_report = |at: usize| {
            let condition = assertions.iter().rfind(|it| it.end <= at && source.slice(it).starts_with("if"));
            condition.is_some_and(|it| !source.slice(&(it.end..at)).contains('}'))
        };
        let is_input = |(at, token): &(&Range<usize>, &str)| {
            is_literal(token) && !is_report(at.start) && token.strip_prefix('"') != Some(title)
        };
        let mut within_reach: HashSet<&str> = tokens.iter().copied().collect();
        let is_named = |code: &Vec<&str>| {
            let declared = code.iter().take_while(|it| !Names("= ( {").has(it)).filter(|it| is_name(it));
            declared.last().is_some_and(|name| tokens.contains(name))
        };
        within_reach.extend(support.iter().map(|it| source.code(it)).filter(is_named).flatten());
        Self {
            inputs: source.leaves(range).filter(is_input).map(|(_, token)| token).collect(),
            assertions: assertions.iter().map(|it| without_its_variable(source.code(it))).collect(),
            escapes: tokens.iter().copied().filter(|it| ESCAPES.has(it)).collect(),
            tokens,
            within_reach,
        }
    }

    /// The positions of those `new` tests that carry on this one, if together they have all of it.
    pub fn survives_in(&self, new: &[TestCode]) -> Option<Vec<usize>> {
        let is_bound = |test: &TestCode| test.escapes.iter().all(|it| self.escapes.contains(it));
        let candidates = || new.iter().enumerate().filter(|(_, test)| is_bound(test));
        let mut heirs = Vec::new();
        for assertion in &self.assertions {
            let before = heirs.len();
            heirs.extend(candidates().filter(|(_, test)| test.asserts(assertion)).map(|(at, _)| at));
            if heirs.len() == before {
                return None;
            }
        }
        if self.assertions.is_empty() {
            // It asserts through helpers, so each of its calls has to be made still.
            let calls: Vec<_> = self.tokens.windows(2).filter(|it| it[1] == "(" && is_name(it[0])).skip(1).collect();
            let makes_them = |test: &TestCode| calls.iter().all(|call| test.tokens.contains(&call[0]));
            let has_inputs = |test: &TestCode| self.inputs.iter().all(|it| test.within_reach.contains(it));
            heirs.extend(
                candidates().filter(|(_, it)| !calls.is_empty() && makes_them(it) && has_inputs(it)).map(|it| it.0),
            );
        }
        heirs.sort_unstable();
        heirs.dedup();
        let is_kept = |input: &&str| heirs.iter().any(|&at| new[at].within_reach.contains(input));
        (!heirs.is_empty() && self.inputs.iter().all(is_kept)).then_some(heirs)
    }

    fn asserts(&self, old: &[&str]) -> bool {
        self.assertions.iter().any(|own| own == old || old.len() <= LONGEST && self.fits(own, old, 0))
    }

    /// Whether `own`, from `at` on, is `old` with variables in the place of some values.
    fn fits(&self, own: &[&str], old: &[&str], at: usize) -> bool {
        let Some(first) = own.get(at) else { return old.is_empty() };
        if old.first() == Some(first) && self.fits(own, &old[1..], at + 1) {
            return true;
        }
        let Some(end) = self.variable_at(own, at) else { return false };
        let mut depth = 0;
        for (length, token) in old.iter().enumerate() {
            depth += i32::from(Names("( [ {").has(token)) - i32::from(Names(") ] }").has(token));
            let is_unknown = (is_name(token) || is_literal(token)) && !self.within_reach.contains(token);
            if depth < 0 || is_unknown || depth == 0 && COMPARISONS.has(token) {
                break;
            }
            if depth == 0 && self.fits(own, &old[length + 1..], end) {
                return true;
            }
        }
        false
    }

    /// The end of a variable, such as `case.want` or `row[1]`, which the test sets outside this assertion.
    fn variable_at(&self, own: &[&str], at: usize) -> Option<usize> {
        let count = |tokens: &[&str]| tokens.iter().filter(|it| **it == own[at]).count();
        if at == 0 || own[at - 1] == "." || !is_name(own[at]) || count(&self.tokens) <= count(own) {
            return None;
        }
        let mut end = at + 1;
        loop {
            match own[end..] {
                [".", _, "(", ..] => return Some(end),
                [".", _, ..] => end += 2,
                ["[", _, "]", ..] => end += 3,
                ["(", ..] => return None,
                _ => return Some(end),
            }
        }
    }
}
