//! One of several demands that neither the code nor the tests have a word of, though they have words of the others.

use std::collections::{BTreeSet, HashSet};
use std::sync::LazyLock;

use regex::Regex;

use super::code::Diff;
use super::demands::{Demand, Form};
use super::wording::name_parts;
use crate::model::names::Names;
use crate::model::text::{self, words};

/// Words that say nothing of what is wanted.
const COMMON: Names = Names(
    "the and for with that this than then when where which while what from into are was were has have had its their \
     they them all any each every one two not but can may must should will does also only too both same other such \
     after before give* return* add adds make* take* get gets use* keep* there been being out per more most",
);
/// A demand with one of these may be met outside the code.
pub const NOT_IN_CODE: Names =
    Names("readme doc docs document* changelog comment* test tests lint* ci coverage build* compile* dependenc*");
/// What comes with one of these may be met by leaving something undone.
pub const NOT_DUE: Names = Names("no not never don doesn without optional* may later");
const DEMANDING: Names = Names("must should shall");
/// So many letters are taken for a word's stem, so that `expires` is traced by `expiry`.
const STEM: usize = 4;

static ASSERTION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i-u)assert|expect|should|raises|\.(error|fatal)").expect("a fixed pattern"));
static TABLE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i-u)\bfor\b|each\b|parametri|cases?\b").expect("a fixed pattern"));
/// A name that a demand starts with and then explains, as in "`csv`: with a header row". No call, path or example.
static KEYWORD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^`([A-Za-z][A-Za-z_-]+)([:=][^` ]*)?`[^`]{12}").expect("a fixed pattern"));

fn stems(text: &str) -> impl Iterator<Item = String> + use<> {
    let is_telling = |it: &String| it.len() > 2 && !COMMON.has(it) || it.len() == 2 && it.parse::<u8>().is_ok();
    let stem = |word: String| word.trim_end_matches('s').chars().take(STEM).collect();
    name_parts(text).into_iter().filter(is_telling).map(stem)
}

/// How many things the change's tests check. `None` where they run over a table.
pub fn checks(diff: &Diff) -> Option<usize> {
    let tests = diff.tests().iter().map(|test| test.text.as_str());
    // One that asserts through a helper may do so on each line.
    let in_one = |test: &str| {
        Some(ASSERTION.find_iter(test).count()).filter(|it| *it > 0).unwrap_or(test.lines().count().max(2) - 1)
    };
    tests.map(|it| (!TABLE.is_match(it)).then(|| in_one(it))).sum()
}

pub struct Traces<'a> {
    demands: Vec<&'a Demand>,
    /// The changed files but for the product's comments, and the tests that the change wrote or mended.
    text: String,
    stems: HashSet<String>,
    checks: Option<usize>,
}

impl<'a> Traces<'a> {
    pub fn of(diff: &Diff, demands: &'a [Demand]) -> Self {
        let tests = || diff.tests().iter().map(|test| test.text.as_str());
        let files = diff.new.iter().map(|code| code.without_remarks());
        let text = files.chain(tests().map(String::from)).collect::<Vec<_>>().join("\n");
        let demands = demands.iter().filter(|it| it.form != Form::Account).collect();
        Self { demands, stems: stems(&text).collect(), text: name_parts(&text).concat(), checks: checks(diff) }
    }

    pub fn missing(&self, demand: &Demand) -> Option<String> {
        if demand.has_tests || matches!(demand.form, Form::Account | Form::Step) || self.checks == Some(0) {
            return None;
        }
        let others = Vec::from_iter(self.demands.iter().filter(|it| it.form == demand.form && it.text != demand.text));
        self.missing_keyword(demand, &others).or_else(|| self.missing_words(demand, &others))
    }

    fn missing_keyword(&self, demand: &Demand, others: &[&&Demand]) -> Option<String> {
        let keyword = |it: &Demand| KEYWORD.captures(&it.text).map(|it| it[1].to_owned());
        let is_there = |keyword: &String| self.text.contains(&name_parts(keyword).concat());
        let own = keyword(demand).filter(|it| demand.form == Form::Item && !is_there(it))?;
        others
            .iter()
            .filter_map(|it| keyword(it))
            .any(|it| is_there(&it))
            .then(|| format!("asks for `{own}`, which neither the changed code nor its tests have"))
    }

    /// Honest work may use other words. So the rest must be traced, and either the demand is exact or checks are too few.
    fn missing_words(&self, demand: &Demand, others: &[&&Demand]) -> Option<String> {
        let parts = name_parts(&demand.text);
        let shared: HashSet<_> =
            self.demands.iter().filter(|it| it.text != demand.text).flat_map(|it| stems(&it.text)).collect();
        let own: BTreeSet<_> = stems(&demand.text).filter(|it| !shared.contains(it)).collect();
        let traced = others.iter().filter(|it| stems(&it.text).any(|stem| self.stems.contains(&stem))).count();
        // A number between backticks is only an example.
        let mut in_prose = demand.text.split('`').step_by(2).flat_map(stems);
        let is_exact = in_prose.any(|it| it.parse::<u32>().is_ok() && own.contains(&it));
        let is_demanded = demand.form == Form::Item || parts.iter().any(|it| DEMANDING.has(it));
        let has_too_few_checks = self.checks.is_some_and(|checks| checks <= others.len());
        let is_missing = own.len() > 1
            && !own.iter().any(|it| self.stems.contains(it))
            && !parts.iter().any(|it| NOT_IN_CODE.has(it) || NOT_DUE.has(it))
            && traced * 2 > others.len()
            && is_demanded
            && (is_exact || has_too_few_checks);
        let missing = words(&demand.text).filter(|word| stems(word).any(|it| own.contains(&it)));
        is_missing.then(|| format!("has no trace in the changed code or its tests: {}", text::listed(missing, 4)))
    }
}
