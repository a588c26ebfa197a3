//! `fix`: which test to go after, and what follows once it is mended.
//!
//! A check that is red with no test to name, as for a build error, is a target whose `test` is empty.

use crate::model::check::{CheckResult, Failure, Status, Verdict};
use crate::model::event::{End, Event, Goal, Purpose, Target, TrialRequest};
use crate::model::exit::Exit;
use crate::model::plan::{Check, Expectation, Plan};
use crate::model::state::RunState;
use crate::model::step::Step;
use crate::model::test_id::TestId;
use crate::model::text::{self, count, one_line};
use crate::model::visible::HIDDEN_CHECK;

/// A red check, and one of its failing tests if it names any.
#[derive(Clone, Copy)]
struct Candidate<'a> {
    check: &'a str,
    test: Option<&'a TestId>,
}

impl Candidate<'_> {
    fn spelling(&self) -> &str {
        self.test.map_or("", TestId::as_str)
    }

    fn is(&self, target: &Target) -> bool {
        self.check == target.check && self.spelling() == target.test
    }

    fn is_named(&self, name: &str) -> bool {
        self.test.is_some_and(|test| test.is_named(name))
    }

    fn aim(&self) -> Step {
        Step::Aim { check: self.check.to_owned(), test: self.spelling().to_owned() }
    }
}

/// Whether a failure in this check can become the first target while the baseline is still running.
pub fn may_aim_early(state: &RunState, check: &Check) -> bool {
    state.is_fix()
        && super::narrowing::may_overlap(state)
        && state.plan.checks.last() == Some(check)
        && !check.hidden
        && check.expect_failing == Expectation::None
}

pub fn is_wanted_first(state: &RunState, test: &TestId) -> bool {
    wanted_test(state).is_none_or(|name| test.is_named(name))
}

/// A target that was chosen early gives way if the finished baseline fails on other tests only.
pub fn needs_a_first_target(state: &RunState) -> bool {
    let Some((_, target)) = state.targets.first() else { return state.is_fix() };
    let baseline = state.baseline();
    let failing = failing(&state.plan, &baseline);
    target.early_failure.is_some()
        && state.current().is_none()
        && !failing.is_empty()
        && !failing.iter().any(|it| it.is(target))
}

/// The first target, chosen from a usable baseline.
pub fn first_target(state: &RunState) -> Step {
    let baseline = state.baseline();
    let failing = failing(&state.plan, &baseline);
    let wanted = wanted_test(state);
    if let Some(first) = failing.iter().find(|it| wanted.is_none_or(|name| it.is_named(name))) {
        return first.aim();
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
fn without_the_wanted_test(state: &RunState, name: &str, failing: &[Candidate]) -> Step {
    let baseline = state.baseline();
    let shown = || baseline.iter().map(|result| state.plan.visible(result));
    let tests = || shown().flat_map(|result| &result.outcome.tests);
    let statuses: Vec<_> = tests().filter(|test| test.id.is_named(name)).map(|test| test.status).collect();
    let cut_short: Vec<_> =
        shown().filter(|it| it.outcome.stopped_early).filter_map(|it| it.name.map(String::from)).collect();
    if statuses.is_empty() && !cut_short.is_empty() && !state.base_trials.iter().any(|trial| trial.request.thorough) {
        let tree = state.start.base_tree.clone();
        return Step::Try(TrialRequest::whole(Purpose::Baseline, tree, cut_short, true));
    }
    // A build error, or a file that does not load, may be what keeps it from running.
    let is_in_the_way = |it: &&Candidate| match it.test {
        Some(test) => name.starts_with(&format!("{test}::")),
        None => !state.plan.hides(it.check),
    };
    if let Some(obstacle) = failing.iter().find(is_in_the_way).filter(|_| statuses.is_empty()) {
        return obstacle.aim();
    }
    let others = if failing.is_empty() { String::new() } else { format!(" Failing: {}.", names(&state.plan, failing)) };
    let name = one_line(name);
    if statuses.contains(&Status::Passed) {
        let exit = if failing.is_empty() { Exit::Green } else { Exit::Red };
        return end(exit, format!(", with no pass. {name} already passes.{others}"));
    }
    let nearness = |id: &TestId| (strsim::jaro_winkler(id.name(), &name) * 1000.0) as u32;
    let nearest = tests().map(|test| &test.id).max_by_key(|id| nearness(id)).filter(|id| nearness(id) > 850);
    let why = match nearest {
        _ if !statuses.is_empty() => format!("{name} is skipped, so there is no failure to fix."),
        Some(nearest) => format!("No test is named {name}. Did you mean {}?", one_line(nearest.as_str())),
        None => format!("No failing test is named {name}."),
    };
    end(Exit::Inconclusive, format!(", at the baseline. {why}{others}"))
}

/// The next step once a target is mended and proven. `None` means that all is green.
pub fn after_target(state: &RunState) -> Option<Step> {
    let results = state.latest_results();
    let failing = failing(&state.plan, &results);
    let wants_all = matches!(state.start.goal, Goal::Fix { all: true, .. });
    let is_wanted = |it: &Candidate| wants_all || wanted_test(state).is_some_and(|name| it.is_named(name));
    let is_new = |it: &Candidate| !state.targets.iter().any(|(_, target)| it.is(target));
    if let Some(next) = failing.iter().find(|it| is_wanted(it) && is_new(it)) {
        return Some(next.aim());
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
    let results = state.latest_results();
    let has_finished = |it: &&CheckResult| it.name == target.check && it.outcome.reason.is_none();
    let is_mended = results.iter().any(has_finished) && !failing(plan, &results).iter().any(|it| it.is(target));
    let mut paragraphs = vec![match target.test.is_empty() {
        _ if is_mended => format!(
            "The task was to make {} pass, and it passes now. Keep it so, and deal with what is said below.",
            name(plan, target)
        ),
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
    if !earlier.is_empty() {
        let fixed = text::listed(earlier.iter().map(|(_, target)| name(plan, target)), 10);
        paragraphs.push(format!("Already fixed in this run: {fixed}."));
    }
    let detail = failure_of(state, &target.check, &target.test).map(|failure| failure.detail.trim());
    let is_shown_anyway =
        |detail: &str| results.iter().flat_map(|it| &it.outcome.failures).any(|it| it.detail.contains(detail));
    if let Some(detail) = detail.filter(|detail| !is_mended && !is_shown_anyway(detail)) {
        paragraphs.push(format!("How it failed:\n\n{}", text::fenced(&text::first_lines(detail, 80), "text")));
    }
    paragraphs.join("\n\n")
}

/// The test's latest failure that has any text.
pub fn failure_of<'a>(state: &'a RunState, check: &str, test: &str) -> Option<&'a Failure> {
    let trials =
        state.trials().rev().filter(|it| it.request.is_of_the_suite() || it.request.purpose == Purpose::FirstLook);
    let results = trials.flat_map(|trial| &trial.results).filter(|result| result.name == check);
    let failures = results.flat_map(|result| &state.plan.visible(result).outcome.failures);
    failures.chain(state.early_failure(check)).find(|it| it.id.as_str() == test && !it.detail.trim().is_empty())
}

/// A target in words that the agent may read.
pub fn name(plan: &Plan, target: &Target) -> String {
    describe(plan, &target.check, &target.test)
}

fn describe(plan: &Plan, check: &str, test: &str) -> String {
    match test {
        _ if plan.hides(check) => HIDDEN_CHECK.to_owned(),
        "" => format!("`{}`", one_line(check)),
        _ => one_line(test),
    }
}

fn names(plan: &Plan, failing: &[Candidate]) -> String {
    text::listed(failing.iter().map(|it| describe(plan, it.check, it.spelling())), 10)
}

/// Each check and test that is in the way of a green, in the order that they ran; hidden checks last.
fn failing<'a>(plan: &Plan, results: &[&'a CheckResult]) -> Vec<Candidate<'a>> {
    let mut failing = Vec::new();
    for result in results.iter().filter(|result| result.outcome.verdict == Verdict::Red) {
        let is_expected = |test: &TestId| match plan.check(&result.name).map(|check| &check.expect_failing) {
            Some(Expectation::Exactly(expected)) => expected.iter().any(|name| test.is_named(name)),
            _ => false,
        };
        let mut tests = plan.visible(result).outcome.failing().filter(|test| !is_expected(test));
        let first = tests.next();
        failing.extend([first].into_iter().chain(tests.map(Some)).map(|test| Candidate { check: &result.name, test }));
    }
    failing.sort_by_key(|it| plan.hides(it.check));
    failing
}

fn said(plan: &Plan, result: &CheckResult) -> String {
    let visible = plan.visible(result);
    one_line(visible.name.map_or(HIDDEN_CHECK, |_| &visible.outcome.summary))
}

fn wanted_test(state: &RunState) -> Option<&str> {
    match &state.start.goal {
        Goal::Fix { test, .. } => test.as_deref(),
        _ => None,
    }
}

fn end(exit: Exit, line: String) -> Step {
    Step::Record(Event::Ended(End { exit, line, detail: String::new() }))
}
