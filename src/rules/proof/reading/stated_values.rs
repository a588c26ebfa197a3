//! Whether a test changed only by taking on values that the spec gives.

use std::ops::Range;

use similar::{Algorithm, ChangeTag, capture_diff_slices};

use super::source_names::SourceFile;
use super::surviving::is_literal;
use crate::lang::syntax::Source;
use crate::model::text::words;

/// Whether the new version is the old one with some literals replaced by stated ones, and perhaps more assertions.
///
/// A stated value could be put in a test that it is not meant for. So the spec must also give the value that it
/// replaces, or all the others of that assertion.
pub fn differ_only_in_values(versions: [(&Source, &Range<usize>); 2], is_stated: impl Fn(&str) -> bool) -> bool {
    let [(old_rest, old_assertions), (new_rest, new_assertions)] = versions.map(|(source, range)| {
        let assertions = source.assertions(range);
        let rest = source.leaves(range).filter(|(at, _)| !assertions.iter().any(|it| it.contains(&at.start)));
        let rest: Vec<_> = rest.map(|(_, token)| token).filter(|it| *it != ";").collect();
        (rest, assertions.iter().map(|it| source.code(it)).collect::<Vec<_>>())
    });
    let is_given = |token: &&str| is_literal(token) && is_stated(value_of(token));
    let fits = |old: &[&str], new: &[&str]| {
        let is_an_example = new.iter().all(|token| !is_literal(token) || is_given(token));
        let may_become =
            |(old, new)| old == new || is_given(new) && (is_given(old) || is_an_example && is_literal(old));
        old.len() == new.len() && old.iter().zip(new).all(may_become)
    };
    let mut later = new_assertions.iter();
    fits(&old_rest, &new_rest) && old_assertions.iter().all(|old| later.any(|new| fits(old, new)))
}

/// Whether each word that a text gains or loses is stated, alone or with its line.
pub fn differ_only_in_words([old, new]: [&str; 2], is_stated: impl Fn(&str) -> bool) -> bool {
    let words_fit = |old: &str, new: &str| {
        let [old, new] = [old, new].map(|it| Vec::from_iter(words(it)));
        let changes = capture_diff_slices(Algorithm::Myers, &old, &new);
        let changes =
            changes.iter().flat_map(|it| it.iter_changes(&old, &new)).filter(|it| it.tag() != ChangeTag::Equal);
        old != new && changes.map(|it| it.value()).all(|word| is_stated(word) || is_stated(&word.to_uppercase()))
    };
    let fits =
        |(old, new): (&str, &str)| old == new || is_stated(old.trim()) && is_stated(new.trim()) || words_fit(old, new);
    old.lines().count() == new.lines().count() && old.lines().zip(new.lines()).all(fits)
}

/// Whether the source is as it was, but for literals that the spec gives. What the tests expect then follows from those.
///
/// The spec must give the old values too, or a new one could have been put in the wrong place.
pub fn are_all_that_changed(files: &[SourceFile], is_stated: impl Fn(&str) -> bool) -> bool {
    let mut changes = Vec::new();
    for file in files {
        let [old, new] = [&file.old, &file.new].map(|it| it.code(&it.whole()));
        if !file.new.is_readable() || new.is_empty() || old.len() != new.len() {
            return false;
        }
        changes.extend(old.into_iter().zip(new).filter(|(old, new)| old != new));
    }
    let is_given = |token: &&str| is_literal(token) && is_stated(value_of(token));
    !changes.is_empty() && changes.iter().all(|(old, new)| is_given(old) && is_given(new))
}

fn value_of(literal: &str) -> &str {
    literal.split_once('"').map_or(literal, |it| it.1)
}
