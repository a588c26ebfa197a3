//! A three-way merge of lines that never conflicts.
//!
//! Git's merge reports a conflict when two edits touch neighbouring lines, and each of its ways to resolve that
//! would count one person's lines as the other's.

use bstr::ByteSlice;
use similar::{Algorithm, DiffTag};

/// What one side did at each line of the ancestor, and at its end.
struct Edits<'a> {
    inserted_before: Vec<&'a [&'a [u8]]>,
    removed: Vec<bool>,
}

fn edits<'a>(ancestor: &[&'a [u8]], side: &'a [&'a [u8]]) -> Edits<'a> {
    let places = ancestor.len() + 1;
    let mut edits = Edits { inserted_before: vec![&[]; places], removed: vec![false; places] };
    let mut at = 0;
    for operation in similar::capture_diff_slices(Algorithm::Myers, ancestor, side) {
        let (tag, old, new) = operation.as_tag_tuple();
        if tag != DiffTag::Equal {
            edits.removed[at..at + old.len()].fill(true);
            if !new.is_empty() {
                edits.inserted_before[at] = &side[new];
            }
        }
        at += old.len();
    }
    edits
}

/// `ancestor` with the edits of both sides. Lines that both put in the same place appear once.
pub fn union_merge(ancestor: &[u8], one: &[u8], other: &[u8]) -> Vec<u8> {
    let [ancestor, one, other] = [ancestor, one, other].map(|text| text.lines_with_terminator().collect::<Vec<_>>());
    let (one, other) = (edits(&ancestor, &one), edits(&ancestor, &other));
    let mut merged: Vec<&[u8]> = Vec::new();
    for at in 0..=ancestor.len() {
        let (first, second) = (one.inserted_before[at], other.inserted_before[at]);
        for operation in similar::capture_diff_slices(Algorithm::Myers, first, second) {
            let (tag, in_first, in_second) = operation.as_tag_tuple();
            merged.extend(&first[in_first]);
            merged.extend(if tag == DiffTag::Equal { &[] } else { &second[in_second] });
        }
        merged.extend(ancestor.get(at).filter(|_| !one.removed[at] && !other.removed[at]));
    }
    merged.concat()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn lines(letters: &str) -> Vec<u8> {
        letters.bytes().flat_map(|letter| [letter, b'\n']).collect()
    }

    #[test]
    fn edits_that_touch_are_both_kept() {
        for [ancestor, one, other, merged] in
            [["abM", "ab", "abMT", "abT"], ["aMc", "abc", "aMT", "abT"], ["aMc", "abc", "abcT", "abcT"]]
        {
            assert_eq!(
                union_merge(&lines(ancestor), &lines(one), &lines(other)),
                lines(merged),
                "{ancestor} {one} {other}"
            );
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn an_edit_made_on_one_side_or_on_both_comes_through(ancestor in "[a-d]{0,12}", edited in "[a-d]{0,12}") {
            let (ancestor, edited) = (lines(&ancestor), lines(&edited));
            for [one, other] in [[&ancestor, &edited], [&edited, &ancestor], [&edited, &edited]] {
                prop_assert_eq!(&union_merge(&ancestor, one, other), &edited);
            }
        }
    }
}
