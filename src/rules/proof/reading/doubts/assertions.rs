//! A test that remains, and has fewer exact assertions than it had.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::code::{Code, Diff, Place, holds, squeezed};
use crate::lang::syntax::Capture;
use crate::lang::syntax::constructs::ConstructKind as Kind;
use crate::model::doubt::{Doubt, DoubtKind};
use crate::model::text::{count, words};
use crate::rules::proof::reading::pairing;

pub fn doubts(diff: &Diff) -> Vec<Doubt> {
    let weaker = diff.edited_tests().filter(|(_, was, now)| exact(now).len() < exact(was).len());
    let weaker: Vec<_> = weaker.collect();
    if weaker.is_empty() {
        return Vec::new();
    }
    let (before, after) = (Assertions::of(&diff.old), Assertions::of(&diff.new));
    let doubt = |(name, was, now): (&str, Place, Place)| {
        let kept: HashSet<_> = exact(&now).iter().map(|it| squeezed(it.text())).collect();
        let mut lost = exact(&was);
        lost.retain(|it| !kept.contains(&squeezed(it.text())) && !survives(diff, it, &before, &after));
        let remark = format!("had {}, and now has {}", count(exact(&was).len(), "exact assertion"), exact(&now).len());
        let change = pairing::diff(was.code.text(&was.lines()), now.code.text(&now.lines()));
        let doubt = Doubt::new(DoubtKind::WeakerTest, name, remark).at(&now.code.path, now.line()).quoting(change);
        // As many as are missing may have been rewritten in place, with the others still exact.
        let rewritten = exact(&now).iter().filter(|it| !before.texts.contains_key(&squeezed(it.text()))).count();
        (lost.len() > rewritten).then_some(doubt)
    };
    weaker.into_iter().filter_map(doubt).collect()
}

fn exact<'a>(test: &Place<'a>) -> Vec<Place<'a>> {
    test.code.within(&test.range, Kind::Exact).map(|it| test.code.at(&it.range)).collect()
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
    // Gathering many assertions in a helper leaves one copy.
    let has_moved = after.texts.get(&text) >= before.texts.get(&text) || is_in_a_helper(diff, &text);
    let is_kept = |value: &String| after.values.get(value) >= before.values.get(value);
    let is_tabulated = values.last().is_some_and(is_kept) && values.iter().all(|it| after.values.contains_key(it));
    let uses = |files: &[Code], name: &str| files.iter().flat_map(Code::product_names).any(|it| it.text() == name);
    let is_removed = |name: &str| diff.spec.has(name) && uses(&diff.old, name) && !uses(&diff.new, name);
    has_moved || is_tabulated || words(lost.code.bare(&lost.range)).any(is_removed)
}

fn is_in_a_helper(diff: &Diff, text: &str) -> bool {
    diff.new.iter().any(|code| {
        let mut same = code.all(Kind::Exact).filter(|it| squeezed(code.text(&it.range)) == text);
        same.any(|it| !code.source.tests(&code.path).iter().any(|test| holds(&test.range, &it.range)))
    })
}
