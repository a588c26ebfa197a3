//! A test that remains, and has fewer exact assertions than it had.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::code::{Code, Diff, Place, holds, squeezed};
use crate::lang::syntax::Capture;
use crate::lang::syntax::constructs::ConstructKind as Kind;
use crate::lang::test_side;
use crate::model::doubt::{Doubt, DoubtKind};
use crate::model::text::{count, words};
use crate::rules::proof::reading::pairing;

pub fn doubts(diff: &Diff) -> Vec<Doubt> {
    let weaker =
        diff.edited_tests().chain(edited_helpers(diff)).filter(|(_, was, now)| exact(now).len() < exact(was).len());
    let weaker: Vec<_> = weaker.collect();
    if weaker.is_empty() {
        return Vec::new();
    }
    let (before, after) = (Assertions::of(diff.old), Assertions::of(diff.new));
    let doubt = |(name, was, now): (&str, Place, Place)| {
        let kept: HashSet<_> = exact(&now).iter().map(|it| squeezed(it.text())).collect();
        let mut lost = exact(&was);
        lost.retain(|it| !kept.contains(&squeezed(it.text())) && !survives(diff, it, &before, &after));
        let remark = format!("had {}, and now has {}", count(exact(&was).len(), "exact assertion"), exact(&now).len());
        let change = pairing::diff(was.code.text(&was.lines()), now.code.text(&now.lines()));
        let doubt = Doubt::new(DoubtKind::WeakerTest, name, remark).at(&now.code.path, now.line()).quoting(change);
        // As many as are missing may have been rewritten in place, with the others still exact.
        let rewritten = exact(&now).iter().filter(|it| !before.texts.contains_key(&squeezed(it.text()))).count();
        (lost.len() > rewritten + in_helpers(&now).saturating_sub(in_helpers(&was))).then_some(doubt)
    };
    weaker.into_iter().filter_map(doubt).collect()
}

fn exact<'a>(test: &Place<'a>) -> Vec<Place<'a>> {
    test.code.within(&test.range, Kind::Exact).map(|it| test.code.at(&it.range)).collect()
}

/// The functions of the test side that are no tests.
fn helpers(code: &Code) -> Vec<(&str, Place<'_>)> {
    let tests = code.source.tests(&code.path);
    let is_a_helper = |range: &Range<usize>| !code.is_product(range) && !tests.iter().any(|it| holds(&it.range, range));
    let functions = code.source.all(Capture::Function).filter(|it| is_a_helper(&it.range));
    functions.map(|it| (it.name.as_str(), code.at(&it.range))).collect()
}

/// Both forms of each helper that remains, since to loosen one loosens every test that calls it.
fn edited_helpers<'a>(diff: &'a Diff) -> Vec<(&'a str, Place<'a>, Place<'a>)> {
    let mut edited = Vec::new();
    for (old, new) in diff.old.iter().zip(diff.new).filter(|(old, _)| test_side::is_test_side(&old.path)) {
        let mut now = helpers(new);
        for (name, was) in helpers(old) {
            edited.extend(now.iter().position(|(other, _)| *other == name).map(|at| (name, was, now.remove(at).1)));
        }
    }
    edited
}

/// The exact assertions that a test makes by calling helpers of its file, counted for each call.
fn in_helpers(test: &Place) -> usize {
    let others = helpers(test.code).into_iter().filter(|(_, helper)| helper.range != test.range);
    let calls = |name: &str| words(test.code.bare(&test.range)).filter(|word| *word == name).count();
    others.map(|(name, helper)| calls(name) * exact(&helper).len()).sum()
}

/// What one side of the change asserts, over all its files.
#[derive(Default)]
struct Assertions {
    texts: HashMap<String, usize>,
    /// The literals of the test side, less those in an assertion that is not exact.
    values: HashMap<String, usize>,
}

impl Assertions {
    fn of(files: &[Code]) -> Self {
        let mut all = Self::default();
        for code in files {
            code.all(Kind::Exact).for_each(|it| *all.texts.entry(squeezed(code.text(&it.range))).or_default() += 1);
            let lines = code.source.all(Capture::Assertion).map(|assertion| code.at(&assertion.range).lines());
            let overlaps = |one: &Range<usize>, other: &Range<usize>| one.start < other.end && other.start < one.end;
            let loose: Vec<_> = lines.filter(|at| !code.all(Kind::Exact).any(|it| overlaps(&it.range, at))).collect();
            for literal in code.all(Kind::Literal).filter(|it| !code.is_product(&it.range)) {
                if !loose.iter().any(|range| holds(range, &literal.range)) {
                    *all.values.entry(code.value(literal)).or_default() += 1;
                }
            }
        }
        all
    }
}

/// Whether it went to another test, a helper or a table, or went with code that the spec has removed.
fn survives(diff: &Diff, lost: &Place, before: &Assertions, after: &Assertions) -> bool {
    let (text, values) = (squeezed(lost.text()), lost.code.values(&lost.range));
    let has_moved = after.texts.get(&text) >= before.texts.get(&text);
    let is_kept = |value: &String| after.values.get(value) >= before.values.get(value);
    let is_tabulated = values.last().is_some_and(is_kept) && values.iter().all(|it| after.values.contains_key(it));
    let uses = |files: &[Code], name: &str| files.iter().flat_map(Code::product_names).any(|it| it.text() == name);
    let is_removed = |name: &str| diff.spec.has(name) && uses(diff.old, name) && !uses(diff.new, name);
    has_moved || is_tabulated || words(lost.code.bare(&lost.range)).any(is_removed)
}
