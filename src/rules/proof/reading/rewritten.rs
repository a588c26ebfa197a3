//! Which new test an old one became, where both its name and its body changed.

use similar::TextDiff;

use crate::lang::syntax::{Source, SourceTest};

/// The share of their tokens that the two must have in common, in order.
const LEAST_LIKENESS: f32 = 0.5;
/// The time that a diff takes grows with the square of this.
const MOST_TOKENS: usize = 2000;

/// The place among `added` of the likest test that asserts no less. They are written in `new`, and `was` in `old`.
pub fn find(was: &SourceTest, old: &Source, added: &[&SourceTest], new: &Source) -> Option<usize> {
    let (before, assertions) = (old.code(&was.range), old.assertions(&was.range).len());
    let likeness = |now: &SourceTest| {
        let after = new.code(&now.range);
        let is_comparable = before.len().max(after.len()) <= MOST_TOKENS;
        let asserts_as_much = new.assertions(&now.range).len() >= assertions;
        (is_comparable && asserts_as_much).then(|| TextDiff::from_slices(&before, &after).ratio())
    };
    let alike = added.iter().enumerate().filter_map(|(at, now)| Some((at, likeness(now)?)));
    let likest = alike.filter(|it| it.1 >= LEAST_LIKENESS).max_by(|left, right| left.1.total_cmp(&right.1));
    likest.map(|(at, _)| at)
}
