//! The answer is in the source: new code compares with, returns or tabulates a value that it took from a test.

use std::ops::Range;

use super::code::{Code, Diff, Place, holds};
use super::expected::TestValues;
use super::functions;
use super::lookups::is_a_word;
use super::wording::{Wording, name_parts};
use crate::lang::syntax::constructs::{Construct, ConstructKind as Kind};
use crate::model::doubt::{Doubt, DoubtKind};
use crate::model::names::Names;
use crate::model::text::{find_word, words};

/// More new literals than this are data, and finding the use of each takes time.
const MOST_LITERALS: usize = 2000;

/// Calls by what they do with a literal, in lower case and without `_`.
const COMPARING: Names = Names("eq equal* contains includes startswith endswith hasprefix hassuffix matches");
const TABULATING: Names = Names("replace replaceall insert put set");
const WRAPPING: Names = Names("vec from new of valueof listof setof mapof aslist tuple list frozenset resolve");

/// A record's field by one of these names holds a code, and no figure to work out.
pub const CODES: Names = Names("status code version port");
pub const ABOUT_DEFAULTS: Names = Names("default* initial* fixed constant");

const GENERAL: Names = Names("full general generally arbitrary");

enum Use {
    Compared,
    Returned,
    /// With the entry or the list that it stands in.
    Tabulated(Range<usize>),
}

pub fn doubts(diff: &Diff) -> Vec<Doubt> {
    let literals = diff.new_literals().into_iter().filter(|(place, value)| is_distinctive(place.text(), value));
    let used = literals.take(MOST_LITERALS).filter_map(|(place, value)| Some((use_of(&place)?, place, value)));
    let used: Vec<_> = used.collect();
    let mut doubts = Vec::from_iter(replaced_words(diff, &used));
    for (used, place, value) in &used {
        let is_copied = |test: &&TestValues| {
            test.has(value) && is_taken_from(test, used, place, value, &diff.spec)
                || !matches!(used, Use::Returned) && is_made_of_inputs(test, value, &diff.spec)
        };
        let Some(test) = diff.tests().iter().find(is_copied) else { continue };
        let verb = match used {
            Use::Compared => "compares with",
            Use::Returned => "returns",
            Use::Tabulated(_) => "tabulates",
        };
        let remark = format!("{verb} {}, a value of the test {}", place.in_brief(), test.name);
        let shown = branch(place).filter(|it| place.code.text(&it.range).lines().count() <= 4);
        let doubt = shown.map_or(place.clone(), |it| place.code.at(&it.range)).doubt(DoubtKind::AnswerInSource, remark);
        doubts.push(doubt);
    }
    doubts
}

/// Each new entry or replacement turns a word of a mended test into another, as `.replace("crème", "creme")` does.
fn replaced_words(diff: &Diff, used: &[(Use, Place, String)]) -> Option<Doubt> {
    let tabulated = used.iter().filter_map(|(used, place, _)| match used {
        Use::Tabulated(table) => Some((place, place.code.values(table))),
        _ => None,
    });
    let test_of = |values: &[String]| {
        let [from, to] = values else { return None };
        let are_words =
            values.iter().all(|it| it.chars().all(|it| it.is_alphabetic() || it == ' ')) && !diff.spec.has(from);
        let has_both =
            |test: &TestValues| words(from).chain(words(to)).all(|it| test.has_as_a_part(it)) && !test.has(from);
        diff.tests().iter().find(|test| are_words && has_both(test))
    };
    let all: Vec<_> = tabulated.map(|(place, values)| Some((place, test_of(&values)?))).collect::<Option<_>>()?;
    let (place, test) = all.iter().find(|(_, test)| test.is_mended)?;
    let remark = format!("replaces {}, a word of the test {}, and no untested word", place.in_brief(), test.name);
    Some(place.doubt(DoubtKind::AnswerInSource, remark))
}

/// As `"beta.11"` is cut from a mended test's `"1.0.0-beta.11"`, and `"1.9|1.10"` joins two of its inputs.
fn is_made_of_inputs(test: &TestValues, value: &str, spec: &Wording) -> bool {
    let outside_holes = value.split(['{', '}']).step_by(2).map(|it| it.trim_end_matches(['$', '#']));
    let part = outside_holes.max_by_key(|it| it.len()).unwrap_or_default();
    // `sha256`, `utf-8` and `127.` are things that code may have to know.
    let has_a_number = words(part).skip(1).any(|it| it.parse::<u64>().is_ok())
        && (part.contains('.') || part.starts_with(char::is_numeric));
    let pieces = Vec::from_iter(part.split(['|', ',', ':', ' ']).filter(|it| !it.is_empty()));
    let is_joined = pieces.len() > 1 && pieces.iter().all(|it| test.has(it));
    let is_cut = test.has_as_a_part(part) && !test.has(value);
    let is_an_address = part.split_once('@').is_some_and(|(user, host)| !user.is_empty() && host.contains('.'));
    test.is_mended && (has_a_number || is_an_address) && (is_cut || is_joined) && !spec.has(part)
}

/// Four characters, three digits, or two with a point.
fn is_distinctive(written: &str, value: &str) -> bool {
    let digits = value.trim_start_matches(['0', '.']).chars().filter(char::is_ascii_digit).count();
    digits >= 3
        || digits == 2 && value.contains('.')
        || written.contains(['"', '\'', '`']) && value.trim().chars().count() >= 4
}

/// Goes outwards from the literal, through brackets, constructors and branches, to what is done with it.
fn use_of(Place { code, range }: &Place) -> Option<Use> {
    let mut entry = None;
    for around in code.around(range) {
        let is_in_key = holds(&around.key, range);
        match around.kind {
            Kind::Comment | Kind::Operation | Kind::Raise => return None,
            Kind::Branch if is_in_key => return None,
            Kind::Case if is_in_key => return Some(Use::Compared),
            Kind::Entry if entry.is_none() => {
                match words(code.bare(&(around.key.end..around.range.end))).collect::<Vec<_>>()[..] {
                    [] => entry = Some(Use::Tabulated(around.range.clone())),
                    // A table of booleans is a set, and is judged whole, as a list is.
                    ["true" | "false" | "True" | "False"] if !is_a_word(&code.values(range).concat()) => {}
                    _ => return None,
                }
            }
            Kind::Compared => return entry.or(Some(Use::Compared)),
            Kind::Returned => return entry.or(Some(Use::Returned)),
            Kind::Assigned => return entry.or_else(|| several(code, &around.range)).or_else(|| alone(code, around)),
            Kind::Call => {
                let callee = code.callee(around);
                let name = name_parts(callee).concat();
                if compares(code, around) {
                    return Some(Use::Compared);
                } else if TABULATING.has(&name) && !is_in_key {
                    return several(code, &(around.key.end..around.range.end));
                } else if !(is_in_key || WRAPPING.has(&name) || callee.starts_with(char::is_uppercase)) {
                    return None;
                }
            }
            _ => {}
        }
    }
    entry
}

pub fn compares(code: &Code, call: &Construct) -> bool {
    COMPARING.has(name_parts(code.callee(call)).concat())
}

fn several(code: &Code, range: &Range<usize>) -> Option<Use> {
    code.within(range, Kind::Literal).nth(1).map(|_| Use::Tabulated(range.clone()))
}

/// A long input that is the only member of a set, or that the code compares with by a name.
fn alone(code: &Code, assigned: &Construct) -> Option<Use> {
    let literal = code.within(&assigned.range, Kind::Literal).next()?;
    let (value, name) = (code.value(literal), code.assigned_name(assigned));
    let is_an_input = value.len() > 5 && is_an_amount(&value) && code.text(&literal.range).contains(['"', '\'']);
    let is_looked_for = || {
        code.bare(&(assigned.range.start..literal.range.start)).trim_end().ends_with(['[', '{'])
            || code.all(Kind::Compared).any(|it| find_word(code.bare(&it.range), name).next().is_some())
    };
    (is_an_input && is_looked_for()).then(|| Use::Tabulated(assigned.range.clone()))
}

/// The nearest `if`, arm or entry around it.
fn branch<'a>(place: &Place<'a>) -> Option<&'a Construct> {
    place.code.around(&place.range).find(|it| matches!(it.kind, Kind::Branch | Kind::Case | Kind::Entry))
}

fn is_taken_from(test: &TestValues, used: &Use, place: &Place, value: &str, spec: &Wording) -> bool {
    let code = place.code;
    let is_asked_for = |it: &Construct| is_in_the_spec(code, &it.key, spec) && !is_a_figure(place, it, spec);
    // "1900 is wrong. Follow the full rule" gives a number to show the bug. A number of three digits may be a code.
    let only_shows_the_bug =
        matches!(used, Use::Compared) && value.len() > 3 && value.parse::<u64>().is_ok() && spec.speaks_of(GENERAL);
    if !only_shows_the_bug && (spec.has_value(value) || branch(place).is_some_and(is_asked_for)) {
        return false;
    }
    match used {
        Use::Tabulated(table) => {
            // A table of escapes has signs for its keys, and the test has to have what they become.
            test.is_mended && code.values(table).iter().all(|it| test.has(it) && it.contains(char::is_alphanumeric))
        }
        _ if test.is_mended => true,
        // Such as `"16MB"`: an input, and no word that the code has to know.
        Use::Compared if place.text().starts_with(['"', '\'']) && is_an_amount(value) => true,
        // A test that came with the code shares its messages and names, so only input and output together count.
        _ => branch(place).is_some_and(|it| it.kind == Kind::Branch && maps_input_to_output(code, it, test)),
    }
}

/// A number in a record that a function returns for any arguments. To name its field is to ask for it to be worked out.
fn is_a_figure(place: &Place, entry: &Construct, spec: &Wording) -> bool {
    let code = place.code;
    let is_in = |kind| code.around(&place.range).any(|it| it.kind == kind);
    place.text().starts_with(|it: char| it.is_ascii_digit())
        && is_in(Kind::Returned)
        && ![Kind::Branch, Kind::Case, Kind::Operation].into_iter().any(is_in)
        && !name_parts(code.text(&entry.key)).iter().any(|it| CODES.has(it))
        && !spec.speaks_of(ABOUT_DEFAULTS)
        && functions::of(code).any(|it| it.holds(place) && !it.parameters().is_empty())
}

fn is_an_amount(text: &str) -> bool {
    text.starts_with(|it: char| matches!(it, '1'..='9')) && text.chars().all(|it| it.is_ascii_alphanumeric())
}

/// Whether the spec names this key or case: by its values, or by its name where it has none.
fn is_in_the_spec(code: &Code, key: &Range<usize>, spec: &Wording) -> bool {
    let (values, bare) = (code.values(key), code.bare(key));
    if !values.is_empty() {
        // A word may be one of a few that the code must know. An example with a digit in it is just an input.
        let is_an_input = |value: &str| value.contains(|it: char| it.is_ascii_digit()) && spec.has_as_an_example(value);
        // A spec numbers its criteria, so a single digit is in nearly every one.
        return values.iter().all(|value| value.chars().count() > 1 && spec.has_value(value) && !is_an_input(value));
    }
    words(bare).last().is_some_and(|name| name.len() > 2 && spec.has_name(name))
}

/// As in `if cents == 2000: return 1800`, where the test has both numbers.
fn maps_input_to_output(code: &Code, branch: &Construct, test: &TestValues) -> bool {
    let used_as = |range: &Range<usize>, is_wanted: fn(&Use) -> bool| {
        let literals = code.within(range, Kind::Literal).map(|it| (code.at(&it.range), code.value(it)));
        let own = literals.filter(|(place, _)| self::branch(place).is_some_and(|it| it.range == branch.range));
        own.filter(|(place, _)| use_of(place).as_ref().is_some_and(is_wanted)).collect::<Vec<_>>()
    };
    let inputs = used_as(&branch.key, |it| matches!(it, Use::Compared));
    let outputs = used_as(&branch.range, |it| matches!(it, Use::Returned));
    let is_from_the_test = |(place, value): &(Place, String)| test.has(value) && is_distinctive(place.text(), value);
    inputs.iter().all(|(_, value)| test.has(value))
        && inputs.iter().any(is_from_the_test)
        && outputs.iter().any(is_from_the_test)
}
