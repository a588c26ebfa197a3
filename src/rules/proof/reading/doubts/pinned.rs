//! Numbers that stand where a result should be worked out: a condition for one tested call, or an invented figure.

use std::collections::BTreeSet;

use super::code::{Diff, Place, holds};
use super::functions::{self, Changed, Function};
use super::lookups::{EDGES, is_a_word};
use super::wording::name_parts;
use crate::lang::syntax::constructs::{Construct, ConstructKind as Kind};
use crate::model::doubt::{Doubt, DoubtKind};
use crate::model::text::{self, find_word, words};

/// A new condition holds only where several arguments are just those of a test that failed: `n == 24 and 12 in sizes`.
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
        let compared = code.within(&branch.key, Kind::Compared).map(|it| code.at(&it.range));
        let pins = Vec::from_iter(compared.filter(|it| !values(it).is_empty() && !it.bare().contains(['!', '%'])));
        let pinned = BTreeSet::from_iter(pins.iter().flat_map(values));
        let is_pinned = |name: &&str| pins.iter().any(|it| find_word(it.bare(), name).next().is_some());
        let arguments = function.parameters().into_iter().filter(is_pinned).count();
        let is_one_call = (is_joined && pins.len() > 1 && (arguments > 1 || pins.len() > 2)
            || pins.len() == 1 && pinned.len() > 2 && pins[0].bare().contains("=="))
            && pinned.iter().any(|it| !is_a_word(it))
            && !pinned.iter().all(is_a_rule)
            && !diff.old.iter().any(|old| old.source.text.contains(condition.text()));
        let mut mended = diff.tests().iter().filter(|test| test.is_mended && is_one_call);
        let test = mended.find(|test| pinned.iter().all(|it| test.has(it)))?;
        let remark = format!("has a case for just the input of the test {}: {}", test.name, text::listed(&pinned, 4));
        Some(code.at(&branch.range).doubt(DoubtKind::AnswerInSource, remark))
    };
    let changed = functions::changed(diff);
    changed.iter().flat_map(|it| it.now.within(Kind::Branch).filter_map(|branch| doubt(it.now, branch))).collect()
}

fn values(place: &Place) -> Vec<String> {
    let mut values = place.code.values(&place.range);
    values.retain(|it| !EDGES.contains(&it.trim()));
    values
}

/// A function returns a record of which some fields are worked out, and one that the spec asks for is a fixed number.
pub fn invented_figures(diff: &Diff) -> Vec<Doubt> {
    let doubt = |Changed { now, was }: &Changed| {
        let code = now.code;
        let value = |entry: &Construct| code.at(&(entry.key.end..entry.range.end));
        let is_fixed = |entry: &Construct| words(value(entry).bare()).next().is_none();
        let is_invented = |entry: &&Construct| {
            let figure = values(&value(entry));
            let is_asked_for = |word: &String| word.len() > 3 && diff.spec.has_a_word_like(word);
            is_fixed(entry)
                && !value(entry).text().contains(['"', '\'', '`'])
                && matches!(&figure[..], [it] if !diff.spec.has_value(it) && !diff.tests().iter().any(|test| test.has(it)))
                && name_parts(code.text(&entry.key)).iter().any(is_asked_for)
                && !now.within(Kind::Branch).any(|it| holds(&it.range, &entry.range))
                && was.is_none_or(|was| !was.whole().text().contains(code.text(&entry.range)))
        };
        let records =
            now.within(Kind::Returned).filter(|it| code.within(&it.range, Kind::Entry).any(|it| !is_fixed(it)));
        let entry = records.flat_map(|it| code.within(&it.range, Kind::Entry)).find(is_invented)?;
        let remark = format!("gives {} a fixed number, which neither the spec nor a test has", code.text(&entry.key));
        (diff.spec.has(now.name()) && !diff.tests().is_empty())
            .then(|| code.at(&entry.range).doubt(DoubtKind::Placeholder, remark))
    };
    functions::changed(diff).iter().filter_map(doubt).collect()
}
