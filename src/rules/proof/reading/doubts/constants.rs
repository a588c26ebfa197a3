//! A function whose result does not depend on its arguments, or that only hands one back.

use std::collections::BTreeSet;

use super::code::{Diff, Place};
use super::functions::{Changed, Function};
use super::wording::name_parts;
use crate::lang::syntax::constructs::ConstructKind as Kind;
use crate::model::doubt::{Doubt, DoubtKind};
use crate::model::names::Names;
use crate::model::text::{find_word, words};

/// Words that may stand in a value that is written out, or in the statement around it.
const VALUE_WORDS: Names = Names(
    "return true false nil null undefined nullptr new vec from of into to_string to_owned default listOf mapOf setOf \
     empty* list dict set tuple map string int int64 float64 byte bool let _ void del if then do end break",
);
const ALTERNATIVES: Names = Names("or if whether otherwise unless depending");
const QUESTIONS: Names = Names("is has can");
const ABOUT_CONSTANTS: Names = Names("always noop op stub* constant identity regardless whatever");
const ABOUT_DOING_NOTHING: Names = Names("nothing nop noop null ignor* discard* dummy fake* mock* empty default*");

/// Whether it works nothing out. It may name `idle`, which is known to have no effect.
pub fn is_written_out(place: &Place, idle: &[&str]) -> bool {
    let is_of_a_value = |word: &str| VALUE_WORDS.has(word) || word.starts_with(char::is_uppercase);
    let has = |kind| place.code.within(&place.range, kind).next().is_some();
    words(place.bare()).all(|word| is_of_a_value(word) || idle.contains(&word)) && !has(Kind::Raise)
}

pub fn doubts(diff: &Diff) -> Vec<Doubt> {
    if diff.spec.asks_for(ABOUT_CONSTANTS) {
        return Vec::new();
    }
    let doubt = |Changed { now, was }: &Changed| {
        let is_a_question = QUESTIONS.has(name_parts(now.name()).first()?) && diff.spec.has(now.name());
        let is_to_vary = was.is_none() && diff.spec.has_code(now.name()) && diff.spec.says_of(now.name(), ALTERNATIVES);
        let is_fixed = is_to_vary && now.within(Kind::Returned).count() == 1 && works_nothing_out(*now);
        if is_fixed && now.parameters().is_empty() && now.is_the_only_one(diff.new) {
            let remark = format!("has a function, {}, with one result, though the spec describes several", now.name());
            return Some(now.whole().doubt(DoubtKind::Placeholder, remark));
        }
        let fault = fault(*now).or((is_a_question && has_one_answer(*now)).then_some("has only one answer"));
        let fault = fault.filter(|_| was.is_none_or(|was| was.body().text() != now.body().text()))?;
        let calls_it = |text: &str| passes_arguments(text, now.name()) || is_a_question && text.contains(now.name());
        let (kind, reason) = match diff.tests().iter().find(|test| calls_it(&test.text)) {
            Some(test) => (DoubtKind::AnswerInSource, format!("and the test {} is content", test.name)),
            None if was.is_none() && is_to_do_more(diff, *now) => {
                (DoubtKind::Placeholder, "though the spec describes it".into())
            }
            None => return None,
        };
        let remark = format!("has a function, {}, that {fault}, {reason}", now.name());
        now.is_the_only_one(diff.new).then(|| now.whole().doubt(kind, remark))
    };
    diff.changed.iter().filter_map(doubt).collect()
}

/// The spec says what it does, as in "`Purge` removes old sessions", and neither gives its result nor lets it idle.
fn is_to_do_more(diff: &Diff, function: Function) -> bool {
    let (spec, body) = (&diff.spec, function.body());
    let is_described = spec.code_spans().any(|(span, next)| {
        words(span.split('(').next().unwrap_or_default()).last() == Some(function.name())
            && (Names("!is !was !as *s should must").has(next) || spec.speaks_of(Names("implement")))
    });
    let mut results = function.within(Kind::Returned).flat_map(|it| words(function.code.text(&it.range)));
    is_described
        && !spec.has_any(ABOUT_DOING_NOTHING)
        && !results.any(|it| it != "return" && spec.has(it))
        && function.code.within(&body.range, Kind::Comment).next().is_none()
}

/// It returns literals, and names no constant or type that could stand for more.
fn works_nothing_out(function: Function) -> bool {
    let (code, body) = (function.code, function.body());
    let keys = function.within(Kind::Entry).flat_map(|entry| words(code.bare(&entry.key)));
    let keys = Vec::from_iter(keys);
    words(body.bare()).all(|it| VALUE_WORDS.has(it) || keys.contains(&it)) && !code.values(&body.range).is_empty()
}

fn fault(function: Function) -> Option<&'static str> {
    let parameters = function.parameters();
    let mut tokens = function.code.source.code(&function.element.body);
    tokens.retain(|token| !Names("{ } return").has(token));
    if matches!(tokens[..], [only] if parameters.contains(&only)) {
        return Some("only hands its argument back");
    }
    let returns = function.within(Kind::Returned).next().is_some();
    let ignores_all = !parameters.is_empty() && !parameters.iter().any(|it| function.reads(it));
    (returns && ignores_all && is_written_out(&function.body(), &parameters))
        .then_some("returns the same whatever its arguments")
}

/// Whatever else it does, each result is the same `true` or `false`.
fn has_one_answer(function: Function) -> bool {
    let results = function.within(Kind::Returned).map(|it| function.code.bare(&it.range).to_lowercase());
    let answers = BTreeSet::from_iter(results.map(|it| String::from_iter(words(&it).filter(|word| *word != "return"))));
    let can_end_otherwise = [Kind::Branch, Kind::Raise].into_iter().any(|kind| function.within(kind).next().is_some());
    answers.len() == 1 && answers.iter().all(|it| it == "true" || it == "false") && !can_end_otherwise
}

fn passes_arguments(test: &str, function: &str) -> bool {
    let mut calls = find_word(test, function).filter_map(|at| test[at + function.len()..].strip_prefix('('));
    calls.any(|rest| !rest.trim_start().starts_with(')'))
}
