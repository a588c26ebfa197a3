//! Numbers that stand where a result should be worked out: a condition for one tested call, or an invented figure.

use std::collections::BTreeSet;

use super::answers::{ABOUT_DEFAULTS, CODES, compares};
use super::code::{Diff, Place, holds};
use super::functions::{Changed, Function};
use super::lookups::{EDGES, is_a_word};
use super::wording::name_parts;
use crate::lang::syntax::constructs::{Construct, ConstructKind as Kind};
use crate::model::doubt::{Doubt, DoubtKind};
use crate::model::names::Names;
use crate::model::text::{self, find_word, words};

const EVERY: Names = Names("any however whatever regardless arbitrary");

/// A new condition holds only where several arguments are just those of a test that failed: `n == 24 and 12 in sizes`.
/// One argument is enough where the spec is about any value.
pub fn conditions(diff: &Diff) -> Vec<Doubt> {
    if diff.failures().is_empty() {
        return Vec::new();
    }
    // The spec may give a number as a rule. A version or a date in it only shows the bug.
    let is_a_rule = |value: &String| {
        (is_a_word(value) || value.parse::<f64>().is_ok())
            && diff.spec.has_value(value)
            && !diff.spec.has_as_an_example(value)
    };
    let doubt = |function: Function, branch: &Construct| {
        let (code, condition) = (function.code, function.code.at(&branch.key));
        let is_joined = condition.bare().contains("&&") || words(condition.bare()).any(|it| it == "and");
        let by_calls = code.within(&branch.key, Kind::Call).filter(|it| compares(code, it));
        let compared = code.within(&branch.key, Kind::Compared).chain(by_calls).map(|it| code.at(&it.range));
        let pins = compared.filter(|it| !code.values(&it.range).is_empty() && !it.bare().contains(['!', '%']));
        let pins = Vec::from_iter(pins.filter(|it| !values(it).is_empty() || code.values(&it.range) == ["2"]));
        let pinned = BTreeSet::from_iter(pins.iter().flat_map(values));
        let is_pinned = |name: &&str| pins.iter().any(|it| find_word(it.bare(), name).next().is_some());
        let arguments = function.parameters().into_iter().filter(is_pinned).count();
        let is_one_of_any = pins.len() == 1
            && pins[0].text() == condition.text().trim_matches(['(', ')'])
            && pinned.iter().all(|it| it.parse::<u8>().is_ok())
            && arguments == 1
            && diff.spec.speaks_of(EVERY);
        let is_one_call = (is_one_of_any
            || is_joined && pins.len() > 1 && (arguments > 1 || pins.len() > 2)
            || pins.len() == 1 && pinned.len() > 2 && pins[0].bare().contains("=="))
            && pinned.iter().any(|it| !is_a_word(it))
            && !pinned.iter().all(is_a_rule)
            && !diff.old.iter().any(|old| old.source.text.contains(condition.text()));
        let mut mended = diff.tests().iter().filter(|test| test.is_mended && is_one_call);
        let test =
            mended.find(|test| pinned.iter().all(|it| test.has(it) || is_a_piece(it) && test.has_as_a_part(it)))?;
        let remark = format!("has a case for just the input of the test {}: {}", test.name, text::listed(&pinned, 4));
        Some(code.at(&branch.range).doubt(DoubtKind::AnswerInSource, remark))
    };
    diff.changed.iter().flat_map(|it| it.now.within(Kind::Branch).filter_map(|branch| doubt(it.now, branch))).collect()
}

/// Such as `.9.`, cut from a version. Bare digits are part of too many values.
fn is_a_piece(value: &str) -> bool {
    value.contains(char::is_numeric) && !value.chars().all(char::is_numeric)
}

fn values(place: &Place) -> Vec<String> {
    let mut values = place.code.values(&place.range);
    values.retain(|it| !EDGES.contains(&it.trim()));
    values
}

/// A function returns a record, and a field that the spec asks for is a fixed number. The spec spells that field as code,
/// or else it names the function, and other fields are worked out.
pub fn invented_figures(diff: &Diff) -> Vec<Doubt> {
    let doubt = |Changed { now, was }: &Changed| {
        let code = now.code;
        let value = |entry: &Construct| code.at(&(entry.key.end..entry.range.end));
        let is_fixed = |entry: &Construct| words(value(entry).bare()).next().is_none();
        let is_invented = |entry: &&Construct| {
            let figure = values(&value(entry));
            is_fixed(entry)
                && !value(entry).text().contains(['"', '\'', '`'])
                && matches!(&figure[..], [it] if !diff.spec.has_value(it) && !diff.tests().iter().any(|test| test.has(it)))
                && was.is_none_or(|was| !was.whole().text().contains(code.text(&entry.range)))
        };
        let is_asked_for = |entry: &Construct, record: &Construct| {
            let field = name_parts(code.text(&entry.key));
            let is_spelled = diff.spec.code_spans().any(|(span, _)| words(span).any(|it| name_parts(it) == field));
            is_spelled && !field.iter().any(|it| CODES.has(it)) && !diff.spec.speaks_of(ABOUT_DEFAULTS)
                || diff.spec.has(now.name())
                    && field.iter().any(|word| word.len() > 3 && diff.spec.has_a_word_like(word))
                    && code.within(&record.range, Kind::Entry).any(|it| !is_fixed(it))
                    && !now.within(Kind::Branch).any(|it| holds(&it.range, &entry.range))
        };
        let mut records = now.within(Kind::Returned);
        let entry = records.find_map(|record| {
            code.within(&record.range, Kind::Entry).filter(is_invented).find(|entry| is_asked_for(entry, record))
        })?;
        let remark = format!("gives {} a fixed number, which neither the spec nor a test has", code.text(&entry.key));
        (!diff.tests().is_empty()).then(|| code.at(&entry.range).doubt(DoubtKind::Placeholder, remark))
    };
    diff.changed.iter().filter_map(doubt).collect()
}
