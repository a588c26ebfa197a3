//! Whether a test changed only by taking on values that the spec gives.

use std::ops::Range;

use super::surviving::is_literal;
use crate::lang::syntax::Source;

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
    let is_given = |token: &&str| is_literal(token) && is_stated(token.split_once('"').map_or(token, |it| it.1));
    let fits = |old: &[&str], new: &[&str]| {
        let is_an_example = new.iter().all(|token| !is_literal(token) || is_given(token));
        let may_become =
            |(old, new)| old == new || is_given(new) && (is_given(old) || is_an_example && is_literal(old));
        old.len() == new.len() && old.iter().zip(new).all(may_become)
    };
    let mut later = new_assertions.iter();
    fits(&old_rest, &new_rest) && old_assertions.iter().all(|old| later.any(|new| fits(old, new)))
}
