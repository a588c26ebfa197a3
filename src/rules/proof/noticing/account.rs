//! Tells a reviewer what was spoiled, which test caught it, and which added lines no test ran.

use super::new_tests::NewTests;
use crate::model::check::{Reason, Status};
use crate::model::spoiling::{Spoiling, Use};
use crate::model::state::RunState;
use crate::model::text::{self, count};
use crate::rules::proof::trials::ProofInput;

/// A sentence for each spoiling that was tried, or one that says why none was.
pub fn spoiling_account(state: &RunState) -> Vec<String> {
    let Some(tests) = ProofInput::of(state).map(NewTests::of) else { return Vec::new() };
    let spoiled = &tests.spoiled;
    let tried = spoiled
        .plan
        .spoilings
        .iter()
        .filter(|it| it.used_to != Use::ConfirmTheCall && spoiled.results(it).next().is_some());
    let mut sentences: Vec<_> =
        tried.map(|it| format!("When {}, {}.", it.describe(), what_came_of(&tests, it))).collect();
    if sentences.is_empty() {
        let why = match () {
            _ if spoiled.plan.tests.is_empty() => "the change adds no test",
            _ if tests.one_fails_for_its_own_reason() => "a new test already fails on what the old code does",
            _ if spoiled.ids.iter().all(Option::is_none) => "no runner listed a new test as passed",
            _ if spoiled.plan.spoilings.is_empty() => "no function was found that can be spoiled",
            _ => "no rule called for it",
        };
        sentences.push(format!("Nothing was spoiled: {why}."));
    }
    sentences
}

fn what_came_of<'a>(NewTests { spoiled, .. }: &NewTests<'a>, spoiling: &'a Spoiling) -> String {
    let with = |status| spoiling.tests.iter().filter(move |&&test| spoiled.status(spoiling, test) == Some(status));
    let catchers: Vec<_> = with(Status::Failed).map(|&test| &spoiled.plan.tests[test].definition.name).collect();
    match spoiled.results(spoiling).last().and_then(|result| result.outcome.reason) {
        _ if !catchers.is_empty() => format!("it is caught by {}", text::listed(catchers, 4)),
        _ if with(Status::Passed).next().is_some() => "no test that was run notices".into(),
        Some(Reason::BuildError) => "the code does not build, which shows nothing".into(),
        Some(Reason::Timeout) => "the tests run out of time, which shows nothing".into(),
        _ => "the tests give no result, which shows nothing".into(),
    }
}

/// For the last line of a green, where spoiling was called for and settled nothing.
pub fn what_is_unsettled(state: &RunState) -> Option<&'static str> {
    let tests = NewTests::of(ProofInput::of(state)?);
    (tests.need_spoiling() && !tests.have_noticed()).then_some("No new test was seen to fail on spoiled code.")
}

pub fn lines_account(state: &RunState) -> Vec<String> {
    let Some(statements) = ProofInput::of(state).map(|input| &input.examination.statements) else { return Vec::new() };
    let mut sentences = Vec::new();
    if statements.count_not_run() > 0 {
        let lines = Vec::from_iter(statements.not_run.iter().take(20).map(|file| file.to_string())).join("; ");
        sentences.push(format!("No test ran {}: {lines}.", count(statements.count_not_run(), "added statement")));
    } else if statements.run > 0 {
        let others = if statements.unknown.is_empty() { "" } else { " of the files that could be watched" };
        sentences.push(format!("The tests ran every added statement{others}, leaving aside raising and logging."));
    }
    if !statements.unknown.is_empty() {
        sentences.push(format!("It is not known which lines ran in {}.", text::listed(&statements.unknown, 8)));
    }
    sentences
}
