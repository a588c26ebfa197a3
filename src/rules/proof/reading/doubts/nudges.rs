//! A number that is added or multiplied in, only to move a result onto the value that a failing test expects.

use std::sync::LazyLock;

use regex::Regex;

use super::code::{Diff, Place, holds};
use super::wording::name_parts;
use crate::lang::syntax::constructs::ConstructKind as Kind;
use crate::model::doubt::{Doubt, DoubtKind};
use crate::model::names::Names;
use crate::model::text::words;

const ABOUT_TOLERANCE: Names = Names("epsilon toleran*");
/// A term below this, or a factor this near to 1, has no meaning of its own.
const SLIGHT: f64 = 0.02;
const MOST_NUMBERS: usize = 200;

static NUMBER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?-u)\b\d+(\.\d+)?([eE]-\d+)?").expect("a fixed pattern"));

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Term,
    Factor,
}

pub fn doubts(diff: &Diff) -> Vec<Doubt> {
    let failures = diff.failures();
    if failures.is_empty() || diff.spec.speaks_of(ABOUT_TOLERANCE) {
        return Vec::new();
    }
    let shown: Vec<f64> = failures.iter().flat_map(|it| numbers(&it.detail)).take(MOST_NUMBERS).collect();
    let doubt = |(literal, value): (Place, String)| {
        let is_a_number = literal.text().starts_with(|it: char| it.is_ascii_digit());
        let number = numbers(&literal.text().replace('_', "")).next().filter(|it| is_a_number && *it != 0.0)?;
        let percent = ((number - number.round()).abs() * 1e6).round() / 1e4;
        if diff.spec.has_value(if value.len() > 1 { &value } else { literal.text() })
            || diff.spec.has(&format!("{percent}%"))
        {
            return None;
        }
        let is_in_old_code = |place: &Place| diff.changed.iter().any(|it| it.was.is_some() && it.now.holds(place));
        let nudges = |place: &Place| {
            role(place).is_some_and(|role| {
                is_slight(role, number)
                    || is_in_old_code(place)
                        && (is_fitted(role, number) || is_named_so(place) || closes_a_gap(role, number, &shown))
            })
        };
        let place = uses(&literal).into_iter().find(nudges)?;
        let remark = format!("moves a result by {}, which the spec gives no reason for", literal.text());
        Some(place.doubt(DoubtKind::AnswerInSource, remark))
    };
    diff.new_literals().into_iter().filter_map(doubt).collect()
}

fn numbers(text: &str) -> impl Iterator<Item = f64> {
    NUMBER.find_iter(text).filter_map(|it| it.as_str().parse().ok())
}

/// The literal, and each use of a name that is given just that value.
fn uses<'a>(literal: &Place<'a>) -> Vec<Place<'a>> {
    let code = literal.code;
    let is_all_of_it = |range: &std::ops::Range<usize>| {
        code.bare(range).split_once('=').is_some_and(|(_, value)| words(value).next().is_none())
            && code.values(range).len() == 1
    };
    let assigned = code.around(&literal.range).find(|it| it.kind == Kind::Assigned && is_all_of_it(&it.range));
    let named = assigned
        .into_iter()
        .flat_map(|it| code.product_names().filter(move |name| name.text() == code.assigned_name(it)));
    named.chain([literal.clone()]).collect()
}

/// `None` in a comparison, where a slight number is a tolerance.
fn role(Place { code, range }: &Place) -> Option<Role> {
    let is_compared = code.around(range).any(|it| match it.kind {
        Kind::Branch => holds(&it.key, range),
        Kind::Operation => code.bare(&it.range).contains(['<', '>']),
        _ => false,
    });
    let before = code.source.text[..range.start].trim_end();
    let before = before.strip_suffix('=').unwrap_or(before);
    let has_left_side = || {
        code.text(&(0..before.len() - 1)).trim_end().ends_with(|it: char| it.is_alphanumeric() || ")]_".contains(it))
    };
    match before.chars().next_back().filter(|_| !is_compared)? {
        _ if code.source.text[range.end..].trim_start().starts_with("* ") => Some(Role::Factor),
        '+' | '-' if has_left_side() => Some(Role::Term),
        '*' | '/' if has_left_side() => Some(Role::Factor),
        _ => None,
    }
}

fn is_slight(role: Role, number: f64) -> bool {
    let is_near = |round: f64| number != round && (number - round).abs() <= SLIGHT;
    if role == Role::Term { is_near(0.0) || is_near(0.5) } else { is_near(1.0) }
}

fn is_named_so(number: &Place) -> bool {
    name_parts(number.text()).iter().any(|word| Names("correction fudge adjustment calibration").has(word))
}

/// Such as 1.043: too exact for a rate, and too near to 1 for a change of units.
fn is_fitted(role: Role, number: f64) -> bool {
    role == Role::Factor && (0.92..1.15).contains(&number) && (number * 100.0 - (number * 100.0).round()).abs() > 1e-6
}

/// Whether it turns one number of a failure into another. To be off by one, or by a whole factor, is an ordinary bug.
fn closes_a_gap(role: Role, number: f64, shown: &[f64]) -> bool {
    let moved = |from: f64| if role == Role::Term { from + number } else { from * number };
    let is_unusual =
        if role == Role::Term { number > 2.0 || number.fract() != 0.0 } else { number != 0.5 && number.fract() != 0.0 };
    // Small numbers are in any failure, as counts and line numbers.
    let results = || shown.iter().filter(|it| it.fract() != 0.0 || **it >= 100.0);
    is_unusual && results().any(|from| results().any(|to| (moved(*from) - to).abs() < 0.006 && from != to))
}
