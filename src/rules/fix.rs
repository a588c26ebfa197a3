//! `fix`: which test to go after, and what follows once it is mended.
//!
//! A check that is red with no test to name, as for a build error, is a target whose `test` is empty.

use crate::model::check::{CheckResult, Failure, Status, Verdict};
use crate::model::event::{End, Event, Goal, Purpose, Target, TrialRequest};
use crate::model::exit::Exit;
use crate::model::plan::{Expectation, Plan};
use crate::model::state::RunState;
use crate::model::step::Step;
use crate::model::text::{self, count, one_line};
use crate::verdict::ids::is_named;

/// Follows a usable baseline.
pub fn first_target(state: &RunState) -> Step {
    let baseline = state.baseline();
    let failing = failing(&state.plan, &baseline);
    let wanted = wanted_test(state);
    if let Some(&(check, test)) = failing.iter().find(|(_, test)| wanted.is_none_or(|name| is_named(test, name))) {
        return aim(check, test);
    }
    if let Some(result) = baseline.iter().find(|result| result.outcome.verdict == Verdict::Inconclusive) {
        let (check, said) = (one_line(&result.name), said(&state.plan, result));
        return end(Exit::Inconclusive, format!(", at the baseline. `{check}` gave no verdict: \"{said}\"."));
    }
    let Some(name) = wanted else {
        let said = baseline.iter().map(|result| said(&state.plan, result)).collect::<Vec<_>>().join("; ");
        let runs =
            if state.plan.stable > 1 { format!(" in {}", count(state.plan.stable, "run")) } else { String::new() };
        let mut line = format!(", with no pass. Nothing failed{runs}: \"{said}\".");
        if !state.start.left_out.is_empty() {
            line += " That is the last commit; for a failure in your uncommitted work: git loop fix --dirty";
        }
        return end(Exit::Green, line);
    };
    without_the_wanted_test(state, name, &failing)
}

/// `--test` names no test that is known to fail.
fn without_the_wanted_test(state: &RunState, name: &str, failing: &[(&str, &str)]) -> Step {
    let baseline = state.baseline();
    let shown = || baseline.iter().filter(|result| !is_hidden(&state.plan, &result.name));
    let tests = || shown().flat_map(|result| &result.outcome.tests);
    let statuses: Vec<_> = tests().filter(|test| is_named(&test.id, name)).map(|test| test.status).collect();
    let cut_short: Vec<_> = shown().filter(|it| it.outcome.stopped_early).map(|it| it.name.clone()).collect();
    if statuses.is_empty() && !cut_short.is_empty() && !state.base_trials.iter().any(|trial| trial.request.thorough) {
        let tree = state.start.base_tree.clone();
        return Step::Try(TrialRequest { purpose: Purpose::Baseline, tree, checks: cut_short, thorough: true });
    }
    // A build error, or a file that does not load, may be what keeps it from running.
    let stands_in_the_way = |test: &str| test.is_empty() || name.starts_with(&format!("{test}::"));
    let in_the_way = failing.iter().find(|(check, test)| stands_in_the_way(test) && !is_hidden(&state.plan, check));
    if let Some(&(check, test)) = in_the_way.filter(|_| statuses.is_empty()) {
        return aim(check, test);
    }
    let others = if failing.is_empty() { String::new() } else { format!(" Failing: {}.", names(&state.plan, failing)) };
    let name = one_line(name);
    if statuses.contains(&Status::Passed) {
        let exit = if failing.is_empty() { Exit::Green } else { Exit::Red };
        return end(exit, format!(", with no pass. {name} already passes.{others}"));
    }
    let nearness = |id: &str| (strsim::jaro_winkler(crate::verdict::ids::own_name(id), &name) * 1000.0) as u32;
    let nearest = tests().map(|test| &test.id).max_by_key(|id| nearness(id)).filter(|id| nearness(id) > 850);
    let why = match nearest {
        _ if !statuses.is_empty() => format!("{name} is skipped, so there is no failure to fix."),
        Some(nearest) => format!("No test is named {name}. Did you mean {}?", one_line(nearest)),
        None => format!("No failing test is named {name}."),
    };
    end(Exit::Inconclusive, format!(", at the baseline. {why}{others}"))
}

/// Follows a target that is mended and proven. `None` means that all is green.
pub fn after_target(state: &RunState) -> Option<Step> {
    let results = state.latest_results();
    let failing = failing(&state.plan, &results);
    let is_wanted = |test: &str| match &state.start.goal {
        Goal::Fix { all: true, .. } => true,
        _ => wanted_test(state).is_some_and(|name| is_named(test, name)),
    };
    let is_new = |check: &str, test: &str| !state.targets.iter().any(|(_, it)| it.check == check && it.test == test);
    if let Some(&(check, test)) = failing.iter().find(|(check, test)| is_wanted(test) && is_new(check, test)) {
        return Some(aim(check, test));
    }
    if failing.is_empty() {
        return None;
    }
    let fixed = text::listed(state.targets.iter().map(|(_, target)| name(&state.plan, target)), 5);
    let line = format!(
        ", on pass {}. Fixed {fixed}. Still failing, as at the baseline: {}. The run can land; `git loop fix --all` \
         goes on from one failure to the next.",
        state.passes(),
        names(&state.plan, &failing)
    );
    Some(end(Exit::Red, line))
}

/// The task, in place of a spec's prose.
pub fn brief(state: &RunState) -> String {
    let Some(((_, target), earlier)) = state.targets.split_last() else { return String::new() };
    let plan = &state.plan;
    let mut paragraphs = vec![match target.test.is_empty() {
        true => format!("Make {} pass.", name(plan, target)),
        false => format!("Make this failing test pass:\n\n{}", text::fenced(&target.test, "text")),
    }];
    if plan.stable > 1 {
        paragraphs.push(format!(
            "It may fail only now and then, and has to pass {} times in a row. Remove what makes it vary; a retry or \
             a longer sleep only hides that.",
            plan.stable
        ));
    }
    paragraphs.push(
        "Find the cause, and mend it with the smallest change that is right in general. Every test that passes now \
         must still pass. If it is the test or its fixture that is wrong, correct that, and the user will be asked."
            .to_owned(),
    );
    let results = state.latest_results();
    if failing(plan, &results).iter().any(|&(check, test)| check != target.check || test != target.test) {
        paragraphs.push("Other failures that were there before you began are not part of this task.".to_owned());
    }
    if !earlier.is_empty() {
        let fixed = text::listed(earlier.iter().map(|(_, target)| name(plan, target)), 10);
        paragraphs.push(format!("Already fixed in this run: {fixed}."));
    }
    let detail = failure_of(state, &target.check, &target.test).map(|failure| failure.detail.trim());
    let is_shown_anyway = |detail: &str| results.iter().any(|result| result.outcome.excerpt.contains(detail));
    if let Some(detail) = detail.filter(|detail| !is_shown_anyway(detail)) {
        paragraphs.push(format!("How it failed:\n\n{}", text::fenced(&text::first_lines(detail, 80), "text")));
    }
    paragraphs.join("\n\n")
}

/// The last time that a test failed with something to show for it.
pub fn failure_of<'a>(state: &'a RunState, check: &str, test: &str) -> Option<&'a Failure> {
    let trials = state.trials().rev().filter(|it| matches!(it.request.purpose, Purpose::Baseline | Purpose::Snapshot));
    let results = trials.flat_map(|trial| &trial.results).filter(|result| result.name == check);
    results.flat_map(|result| &result.outcome.failures).find(|it| it.id == test && !it.detail.trim().is_empty())
}

/// A target in words that the agent may read.
pub fn name(plan: &Plan, target: &Target) -> String {
    names(plan, &[(&target.check, &target.test)])
}

fn names(plan: &Plan, failing: &[(&str, &str)]) -> String {
    let name = |&(check, test): &(&str, &str)| match test {
        _ if is_hidden(plan, check) => "a hidden check".to_owned(),
        "" => format!("`{}`", one_line(check)),
        _ => one_line(test),
    };
    text::listed(failing.iter().map(name), 10)
}

/// Each check and test that is in the way of a green, in the order that they ran; hidden checks last.
fn failing<'a>(plan: &Plan, results: &[&'a CheckResult]) -> Vec<(&'a str, &'a str)> {
    let mut failing = Vec::new();
    for result in results.iter().filter(|result| result.outcome.verdict == Verdict::Red) {
        let is_expected = |test: &str| match plan.check(&result.name).map(|check| &check.expect_failing) {
            Some(Expectation::Exactly(expected)) => expected.iter().any(|name| is_named(test, name)),
            _ => false,
        };
        let tests = result.outcome.failing().filter(|test| !is_expected(test) && !is_hidden(plan, &result.name));
        let tests: Vec<_> = tests.collect();
        failing.extend(if tests.is_empty() { vec![""] } else { tests }.into_iter().map(|it| (&*result.name, it)));
    }
    failing.sort_by_key(|(check, _)| is_hidden(plan, check));
    failing
}

pub fn is_hidden(plan: &Plan, check: &str) -> bool {
    plan.check(check).is_some_and(|check| check.hidden)
}

fn said(plan: &Plan, result: &CheckResult) -> String {
    if is_hidden(plan, &result.name) { "a hidden check".to_owned() } else { one_line(&result.outcome.summary) }
}

fn wanted_test(state: &RunState) -> Option<&str> {
    match &state.start.goal {
        Goal::Fix { test, .. } => test.as_deref(),
        _ => None,
    }
}

fn aim(check: &str, test: &str) -> Step {
    Step::Aim { check: check.to_owned(), test: test.to_owned() }
}

fn end(exit: Exit, line: String) -> Step {
    Step::Record(Event::Ended(End { exit, line, detail: String::new() }))
}
