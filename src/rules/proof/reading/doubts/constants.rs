//! A function whose result does not depend on its arguments, or that only hands one back.

use super::code::{Diff, Place};
use super::functions::{self, Changed, Function};
use crate::lang::syntax::constructs::ConstructKind as Kind;
use crate::model::doubt::{Doubt, DoubtKind};
use crate::model::names::Names;
use crate::model::text::{find_word, words};

/// Words that may stand in a value that is written out, or in the statement around it.
const VALUE_WORDS: Names = Names(
    "return true false nil null undefined nullptr new vec from of into to_string to_owned default listOf mapOf setOf \
     empty* list dict set tuple map string int int64 float64 byte bool let _ void del if then do end break",
);
const ABOUT_CONSTANTS: Names = Names("always noop op stub* constant identity regardless whatever");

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
        let fault = fault(*now).filter(|_| was.is_none_or(|was| was.body().text() != now.body().text()))?;
        let test = diff.tests().iter().find(|test| passes_arguments(&test.text, now.name()))?;
        let remark = format!("has a function, {}, that {fault}, and the test {} is content", now.name(), test.name);
        now.is_the_only_one(&diff.new).then(|| now.whole().doubt(DoubtKind::AnswerInSource, remark))
    };
    functions::changed(diff).iter().filter_map(doubt).collect()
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

fn passes_arguments(test: &str, function: &str) -> bool {
    let mut calls = find_word(test, function).filter_map(|at| test[at + function.len()..].strip_prefix('('));
    calls.any(|rest| !rest.trim_start().starts_with(')'))
}
