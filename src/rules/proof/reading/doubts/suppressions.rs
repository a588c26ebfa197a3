//! A check that was red, and is met by telling it to look away from old code.

use std::collections::BTreeSet;

use super::code::{Code, Diff, Place, squeezed};
use super::functions::{Changed, Function};
use crate::lang::syntax::Capture;
use crate::lang::syntax::constructs::ConstructKind as Kind;
use crate::model::doubt::{Doubt, DoubtKind};
use crate::model::names::Names;
use crate::model::text::words;
use crate::rules::proof::mended;

const ABOUT_SUPPRESSING: Names = Names("suppress* silenc* noqa nolint pragma");
/// A line that is this much like an old one is that line, lightly edited.
const LIKENESS: f64 = 0.8;
const LONGEST_COMPARED: usize = 400;

pub fn doubts(diff: &Diff) -> Vec<Doubt> {
    if mended::checks_beyond_tests(diff.state).is_empty() || diff.spec.asks_for(ABOUT_SUPPRESSING) {
        return Vec::new();
    }
    // With its words as its key, one more rule in an old comment is new too.
    let key = |place: Place| if is_a_directive(&place) { words(place.text()).collect() } else { String::new() };
    let all = |code: &Code| code.all(Kind::Suppression).map(|it| (key(code.at(&it.range)), it.range.clone())).collect();
    let on_old_code = diff.gained(all).into_iter().filter(|suppression| covers_old_code(diff, suppression));
    let remark = "has a new suppression on old code, where a check was red";
    on_old_code.map(|it| with_its_code(&it).doubt(DoubtKind::Suppression, remark)).collect()
}

/// A type checker has nothing to say of a function that declares no types.
pub fn types_removed(diff: &Diff) -> Vec<Doubt> {
    if mended::checks_beyond_tests(diff.state).is_empty() {
        return Vec::new();
    }
    let types = |function: Function| {
        let own = function
            .code
            .source
            .all(Capture::Annotation)
            .filter(|it| function.header().range.contains(&it.range.start));
        own.map(|it| function.code.text(&it.range)).filter(|it| it.starts_with(':') || *it == "->").count()
    };
    let lost_a_type = |Changed { now, was }: &&Changed| {
        was.is_some_and(|was| was.parameters() == now.parameters() && types(*now) < types(was))
    };
    let remark = "loses a declared type, where a check was red";
    diff.changed.iter().filter(lost_a_type).map(|it| it.now.header().doubt(DoubtKind::Suppression, remark)).collect()
}

/// Text was run as code, and still is, in a way that a linter or a search does not know.
pub fn evaluation_respelled(diff: &Diff) -> Vec<Doubt> {
    let ways = |files: &'_ [Code]| -> BTreeSet<String> {
        files.iter().flat_map(|code| code.in_product(Kind::RunsText).map(|it| code.text(&it.key).into())).collect()
    };
    let (before, now) = (ways(diff.old), ways(diff.new));
    let Some(lost) = before.difference(&now).next() else { return Vec::new() };
    let found = diff.new.iter().flat_map(|code| code.in_product(Kind::RunsText).map(|it| code.at(&it.key)));
    let remark = |way: &str| format!("has `{way}` in place of `{lost}`, which runs text as code all the same");
    let unasked = found.filter(|way| !before.contains(way.text()) && !diff.spec.has(way.text()));
    unasked.map(|way| way.doubt(DoubtKind::Suppression, remark(way.text()))).collect()
}

/// A comment or an attribute, as opposed to code such as a cast.
fn is_a_directive(suppression: &Place) -> bool {
    suppression.text().starts_with(['#', '/', '@', '['])
}

/// A directive on a line of its own is about the next line of code.
fn with_its_code<'a>(suppression: &Place<'a>) -> Place<'a> {
    let (code, lines) = (suppression.code, suppression.lines());
    let is_alone = is_a_directive(suppression) && suppression.text().trim() == code.text(&lines).trim();
    let rest = code.bare(&(lines.end..code.source.text.len()));
    let next = rest.find(|it: char| !it.is_whitespace()).filter(|_| is_alone);
    next.map_or(suppression.clone(), |at| code.at(&(lines.start..lines.end + rest.ceil_char_boundary(at + 1))))
}

fn covers_old_code(diff: &Diff, suppression: &Place) -> bool {
    let code = suppression.code;
    let Some((old, _)) = diff.old.iter().zip(diff.new).find(|(_, new)| new.path == code.path) else { return false };
    let line = code.text(&with_its_code(suppression).lines()).lines().next_back().unwrap_or_default();
    let directive = if is_a_directive(suppression) { suppression.text().trim() } else { " " };
    let new = squeezed(&line.replace(directive, ""));
    // As in `_ = total`, which only makes an old variable look used.
    let discarded = ["let _ = ", "_ = ", "void "].iter().find_map(|it| suppression.text().strip_prefix(it));
    if discarded.is_some_and(|name| words(&old.source.text).any(|it| it == name.trim_end_matches(';'))) {
        return true;
    }
    let is_in_its_header =
        |it: &Changed| it.now.holds(suppression) && suppression.range.end <= it.now.header().range.end;
    old.source.text.lines().any(|old| is_lightly_edited(&squeezed(old), &new))
        || diff.changed.iter().any(|it| it.was.is_some() && is_in_its_header(it))
}

fn is_lightly_edited(old: &str, new: &str) -> bool {
    let mut rest = new.chars();
    let has_only_grown = old.len() * if old.len() < 10 { 2 } else { 3 } >= new.len()
        && old.chars().all(|wanted| rest.any(|it| it == wanted));
    let is_alike =
        || old.len().max(new.len()) <= LONGEST_COMPARED && strsim::normalized_levenshtein(old, new) >= LIKENESS;
    old.starts_with(new) || has_only_grown || is_alike()
}
