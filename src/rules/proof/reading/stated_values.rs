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

/// Whether some lines or words of a text were replaced in their places, and both forms of each are stated.
pub fn differ_only_in_lines(versions: [&str; 2], is_stated: impl Fn(&str) -> bool) -> bool {
    let fits = |old: &str, new: &str| old == new || is_stated(old.trim()) && is_stated(new.trim());
    let [old, new] = versions.map(str::lines);
    let line_fits = |old, new| fits(old, new) || all_pairs(str::split(old, ' '), str::split(new, ' '), fits);
    all_pairs(old, new, line_fits)
}

fn all_pairs<'a, I: Iterator<Item = &'a str> + Clone>(old: I, new: I, fits: impl Fn(&'a str, &'a str) -> bool) -> bool {
    old.clone().count() == new.clone().count() && old.zip(new).all(|(old, new)| fits(old, new))
}
