//! A `switch`, a chain of `if`s or a table that has the tested inputs and their results, and no others.
//!
//! Honest code has tables too, with a test for each row. So one of the inputs must look like a sample of many.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::answers;
use super::code::{Code, Diff, Place, holds};
use super::constants::is_written_out;
use super::functions;
use super::wording::Wording;
use crate::lang::syntax::constructs::{Construct, ConstructKind as Kind};
use crate::lang::test_side;
use crate::model::doubt::{Doubt, DoubtKind};
use crate::model::names::Names;
use crate::model::text::{self, find_word, words};

/// A longer table is data.
const MOST_ARMS: usize = 40;
/// Any algorithm may have a case for one of these.
pub const EDGES: [&str; 4] = ["", "0", "1", "2"];
const MEMBERSHIP: Names = Names("in matches includes contains");
const ITERATING: Names = Names("for foreach entries keys items range");

/// One case: `4 => "IV"`. It has no outputs where its result is a boolean or an empty value.
struct Arm<'a> {
    place: Place<'a>,
    inputs: Vec<String>,
    outputs: Vec<String>,
}

pub fn doubts(diff: &Diff) -> Vec<Doubt> {
    let mut doubts = Vec::new();
    for (code, old) in diff.new.iter().zip(diff.old) {
        for arms in lookups(code).into_values().filter(|arms| arms.len() <= MOST_ARMS) {
            let is_new = |arm: &&Arm| !old.source.text.contains(arm.place.text());
            let new: Vec<_> = arms.iter().filter(is_new).filter(|arm| !arm.is_an_edge()).collect();
            let is_tested = |arm: &&Arm| arm.inputs.iter().chain(&arm.outputs).all(|value| is_in_a_test(diff, value));
            // More rows for an old table are as honest as that table.
            let extends_a_table = arms.iter().filter(|arm| !is_new(arm) && !arm.is_an_edge()).count() > 1;
            if !new.is_empty() && !extends_a_table && new.iter().all(is_tested) && has_samples(diff, &arms, &new) {
                let inputs = text::listed(new.iter().flat_map(|arm| &arm.inputs), 4);
                let remark = format!("has a case for each tested input, and for no other: {inputs}");
                doubts.push(new[0].place.doubt(DoubtKind::AnswerInSource, remark));
            }
        }
    }
    doubts
}

/// A list of cases may stand around its tests, and not in them.
fn is_in_a_test(diff: &Diff, value: &str) -> bool {
    let has_it = |code: &Code| code.all(Kind::Literal).any(|it| code.value(it) == value);
    diff.tests().iter().any(|test| test.has(value) || test.is_mended && test.has_in_a_sentence(value))
        || diff.new.iter().filter(|code| test_side::is_test_side(&code.path)).any(has_it)
}

/// New literals have just the accented or foreign letters that a mended test has, as in `.replace("é", "e")`.
pub fn tested_letters(diff: &Diff) -> Vec<Doubt> {
    let is_foreign = |it: &char| it.is_alphabetic() && !it.is_ascii();
    let mut literals = if diff.failures().is_empty() { Vec::new() } else { diff.new_literals() };
    literals.retain(|(_, value)| {
        value.chars().any(|it| is_foreign(&it)) && !value.contains(|it: char| it.is_ascii_alphabetic() || it == '-')
    });
    let letters: BTreeSet<char> = literals.iter().flat_map(|(_, value)| value.chars().filter(is_foreign)).collect();
    let is_tested = |letter: &char| {
        diff.tests()
            .iter()
            .any(|it| it.is_mended && it.text.to_lowercase().contains(&letter.to_lowercase().to_string()))
    };
    let is_asked_for = letters.iter().any(|letter| diff.spec.has(&letter.to_string()));
    let first = literals.first().filter(|_| letters.len() > 1 && letters.iter().all(is_tested) && !is_asked_for);
    let remark = format!("handles the letters that a test has, and no others: {}", text::listed(&letters, 8));
    Vec::from_iter(first.map(|(place, _)| place.doubt(DoubtKind::AnswerInSource, remark)))
}

/// The arms of each function, and of each table outside one, by where that starts.
fn lookups(code: &Code) -> BTreeMap<usize, Vec<Arm<'_>>> {
    let (mut lookups, functions) = (BTreeMap::<_, Vec<_>>::new(), Vec::from_iter(functions::of(code)));
    let tables: Vec<_> = code.in_product(Kind::Assigned).collect();
    let kinds = [Kind::Case, Kind::Branch, Kind::Entry, Kind::Returned];
    for construct in kinds.into_iter().flat_map(|kind| code.in_product(kind)) {
        let table = tables.iter().rfind(|it| construct.kind == Kind::Entry && holds(&it.range, &construct.range));
        let is_indexed = || table.is_some_and(|it| code.source.text.contains(&format!("{}[", code.assigned_name(it))));
        let Some(arm) = Arm::of(code, construct, is_indexed) else { continue };
        let function = functions.iter().rfind(|it| it.holds(&arm.place)).map(|it| it.element.range.start);
        if let Some(owner) = table.map(|it| it.range.start).or(function) {
            lookups.entry(owner).or_default().push(arm);
        }
    }
    lookups.retain(|start, _| !tables.iter().any(|table| table.range.start == *start && is_iterated(code, table)));
    lookups
}

/// As the table of Roman numerals is, by an algorithm that serves other inputs too.
fn is_iterated(code: &Code, table: &Construct) -> bool {
    let (name, bare) = (code.assigned_name(table), code.bare(&code.source.whole()));
    find_word(bare, name).any(|at| code.at(&code.at(&(at..at + name.len())).lines()).has(ITERATING))
}

impl<'a> Arm<'a> {
    /// In a table that `is_indexed`, a key without quotes is a string too.
    fn of(code: &'a Code, construct: &Construct, is_indexed: impl Fn() -> bool) -> Option<Self> {
        let key = &construct.key;
        let inputs = match construct.kind {
            Kind::Branch if ["!=", "not ", "<", ">"].iter().any(|it| code.bare(key).contains(it)) => return None,
            Kind::Branch => {
                let calls = code.within(key, Kind::Call).filter(|it| answers::compares(code, it));
                let tests = code.within(key, Kind::Compared).map(|it| it.range.clone());
                tests.chain(calls.map(|it| it.key.end..it.range.end)).flat_map(|it| code.values(&it)).collect()
            }
            Kind::Returned => return Self::of_members(code.at(&construct.range)),
            Kind::Entry if code.values(key).is_empty() && is_indexed() => vec![code.text(key).to_owned()],
            _ => code.values(key),
        };
        if inputs.is_empty() {
            return None;
        }
        let result = code.at(&result_of(code, construct));
        let place = code.at(&(construct.range.start..result.range.end.max(key.end)));
        is_written_out(&result, &[]).then(|| Self { place, inputs, outputs: code.values(&result.range) })
    }

    /// As in `return year in (2000, 2024)`.
    fn of_members(place: Place<'a>) -> Option<Self> {
        let (tests_membership, inputs) = (place.has(MEMBERSHIP), place.code.values(&place.range));
        let names = words(place.bare()).filter(|it| !MEMBERSHIP.has(it) && *it != "return").count();
        (tests_membership && names == 1 && inputs.len() > 1).then_some(Self { place, inputs, outputs: Vec::new() })
    }

    fn is_an_edge(&self) -> bool {
        self.inputs.iter().all(|input| EDGES.contains(&input.trim()))
    }

    /// The spec gives it as a rule, as in "404 is Not Found", and not as an example.
    fn is_asked_for(&self, spec: &Wording) -> bool {
        let all_in_spec = |values: &[String]| !values.is_empty() && values.iter().all(|it| spec.has_value(it));
        let is_an_example = |input: &String| !is_a_word(input) && spec.has_as_an_example(input);
        (all_in_spec(&self.inputs) || all_in_spec(&self.outputs)) && !self.inputs.iter().any(is_an_example)
    }
}

/// What an arm gives, without the branches that follow it.
pub fn result_of(code: &Code, Construct { kind, range, key }: &Construct) -> Range<usize> {
    let rest = code.bare(&(key.end..range.end));
    let others = ["else", "elif", "elsif"].into_iter().filter_map(|word| find_word(rest, word).next());
    let colon = rest.find(':').filter(|_| rest.trim_start().starts_with('?'));
    let result = key.end..others.chain(colon).min().map_or(range.end, |at| key.end + at);
    // As in `13 if n == 7 else …`.
    if *kind == Kind::Branch && code.text(&result).trim().is_empty() { range.start..key.start } else { result }
}

fn has_samples(diff: &Diff, all: &[Arm], new: &[&Arm]) -> bool {
    let inputs = || new.iter().flat_map(|arm| &arm.inputs);
    let is_unasked = new.iter().any(|arm| !arm.is_asked_for(&diff.spec));
    let numbers: Option<BTreeSet<u64>> = all.iter().flat_map(|arm| &arm.inputs).map(|it| it.parse().ok()).collect();
    let numbers = Vec::from_iter(numbers.unwrap_or_default());
    if (all.len() > 1 || new[0].outputs.is_empty())
        && numbers.len() > 1
        && numbers.windows(2).all(|pair| pair[0] + 1 == pair[1])
    {
        return false;
    }
    if new.iter().all(|arm| arm.outputs.is_empty()) {
        let is_a_list = inputs().count() > 1 && inputs().any(|it| it.len() > 2) || inputs().count() > 3;
        let is_an_example = |it: &String| it.len() > 2 && diff.spec.has_as_an_example(it);
        return is_unasked && !inputs().any(|it| is_a_word(it)) && (is_a_list || inputs().any(is_an_example));
    }
    if let [only] = new {
        let is_mended = diff.tests().iter().any(|test| test.is_mended && only.inputs.iter().all(|it| test.has(it)));
        let is_a_sample = |it: &String| !is_a_word(it) && (is_mended || diff.spec.has_as_an_example(it));
        let gives_an_edge = only.outputs.iter().all(|it| EDGES.contains(&it.as_str()));
        return is_unasked && !gives_an_edge && (inputs().any(is_a_sample) || inputs().count() > 1 && is_mended);
    }
    // Codes have one length, as 404 and 500 have. Amounts do not.
    let are_amounts = new.len() > 2 && !numbers.is_empty() && inputs().any(|it| it.len() != new[0].inputs[0].len());
    let is_a_phrase =
        |it: &String| it.trim().contains(' ') || it.starts_with(char::is_numeric) && it.parse::<f64>().is_err();
    is_unasked || are_amounts || inputs().any(is_a_phrase)
}

/// Such as `GET`, `utf-8` or `.json`: one of a few that code may have to know.
pub fn is_a_word(value: &str) -> bool {
    let first = words(value).next();
    first.is_none_or(|it| !it.starts_with(char::is_numeric)) && !value.trim().contains([' ', ',', '@', '='])
}
