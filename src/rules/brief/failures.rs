//! What fails now, sorted into what is the agent's job and what it is to leave.

use std::collections::HashSet;

use super::bullets;
use crate::lang::selection::command_for;
use crate::model::check::{CheckResult, Failure, Outcome, Reason, Status};
use crate::model::event::Purpose;
use crate::model::finding_key::{FindingKey, Subject};
use crate::model::gate::Effect;
use crate::model::plan::{Check, Expectation};
use crate::model::state::RunState;
use crate::model::test_id::TestId;
use crate::model::text::{self, fenced, one_line};

/// Failures of one check that are shown with their text.
const MOST_DETAILED: usize = 5;
const MOST_NAMED: usize = 40;
/// For all the output that is quoted whole.
const MOST_LINES: usize = 200;

#[derive(Clone, Copy, PartialEq)]
enum Duty {
    Mend,
    /// It failed before the change, and only the task's own words can say whether it belongs to the task.
    MendIfCovered,
    /// The baseline stopped at another failure before it got to this test.
    MendIfCaused,
    Leave,
}

/// A check that is not green, and one of its failing tests unless more than tests went wrong.
#[derive(Clone, Copy)]
struct Item<'a> {
    check: &'a Check,
    outcome: &'a Outcome,
    failure: Option<&'a Failure>,
}

pub fn what_fails(state: &RunState) -> String {
    let items: Vec<_> = state.latest_results().into_iter().flat_map(|result| items(state, result)).collect();
    // Two checks may run the same test.
    let mut named = HashSet::new();
    let is_first = |item: &Item| {
        item.check.hidden || item.failure.is_none_or(|it| named.insert((it.id.to_string(), it.signature.clone())))
    };
    let items: Vec<_> = items.into_iter().filter(is_first).map(|item| (duty(state, item), item)).collect();
    let with = |duty| items.iter().filter(|(it, _)| *it == duty).map(|(_, item)| *item).collect::<Vec<_>>();
    let groups = [
        ("Your job is to mend these.", in_detail(state, &with(Duty::Mend))),
        (
            "These failed before your change. Mend those that the task is about, and leave the others: the user is \
             asked about what stays.",
            in_detail(state, &with(Duty::MendIfCovered)),
        ),
        (
            "These failed before your change and are not your job. They may stay as they are.",
            by_name(&with(Duty::Leave)),
        ),
        (
            "The run before your change stopped early, so these may have failed then too. Mend those that you broke \
             or that the task is about, and leave the others.",
            in_detail(state, &with(Duty::MendIfCaused)),
        ),
    ];
    let groups = groups.iter().filter(|(_, body)| !body.is_empty());
    let groups: Vec<_> = groups.map(|(lead, body)| format!("{lead}\n\n{body}")).collect();
    let is_stale = !groups.is_empty()
        && state.current().is_some_and(|it| it.verdicts().is_empty() && !it.snapshot.changes.is_empty());
    let warning =
        "The checks have not run on your last pass. What follows is from before it, and may be mended already.";
    is_stale.then(|| warning.to_owned()).into_iter().chain(groups).collect::<Vec<_>>().join("\n\n")
}

fn items<'a>(state: &'a RunState, result: &'a CheckResult) -> Vec<Item<'a>> {
    let outcome = state.plan.visible(result).outcome;
    let Some(check) = state.plan.check(&result.name).filter(|_| !outcome.is_green()) else { return Vec::new() };
    if !outcome.only_tests_failed || outcome.failures.is_empty() {
        return vec![Item { check, outcome, failure: None }];
    }
    let is_expected = |failure: &&Failure| match &check.expect_failing {
        Expectation::Exactly(names) => names.iter().any(|name| failure.id.is_named(name)),
        _ => false,
    };
    outcome.failures.iter().filter(|it| !is_expected(it)).map(|it| Item { check, outcome, failure: Some(it) }).collect()
}

fn duty(state: &RunState, Item { check, outcome, failure }: Item) -> Duty {
    let (test, signature) = (failure.map(|it| &it.id), failure.map_or(&outcome.signature, |it| &it.signature));
    let spelling = test.map_or("", TestId::as_str);
    let is_a_target =
        state.targets.iter().any(|(_, it)| it.check == check.name && (test.is_none() || it.test == spelling));
    let is_required = test.is_some_and(|test| state.plan.require.iter().any(|name| test.is_named(name)));
    if is_a_target || is_required || check.hidden {
        return Duty::Mend;
    }
    if state.is_excused(&FindingKey::Waived(Subject::new(&check.name, spelling), signature.clone())) {
        return Duty::Leave;
    }
    let baseline = state.baseline().into_iter().find(|it| it.name == check.name).map(|it| &it.outcome);
    let again = state.trials().filter(|it| it.request.purpose == Purpose::BaseAgain && it.request.only.is_empty());
    let to_the_end = again.flat_map(|trial| &trial.results).find(|it| it.name == check.name).map(|it| &it.outcome);
    let baseline = baseline.map(|base| to_the_end.filter(|_| base.stopped_early).unwrap_or(base));
    let was_never_reached =
        |base: &Outcome| base.stopped_early && test.is_some_and(|test| base.tests.iter().all(|it| it.id != *test));
    let at_baseline = baseline.and_then(|base| match test {
        Some(test) => base.failures.iter().find(|it| it.id == *test).map(|it| &it.signature),
        None => Some(&base.signature).filter(|old| *old == signature),
    });
    let mut answers = state.remarks.iter().filter_map(|remark| remark.answered.as_ref());
    let is_insisted_on = answers.any(|(gate, choice)| gate.name == "inherited" && choice.effect == Effect::NextPass);
    // A file that does not load may hold the tests that are required.
    let is_beside_the_required = |test: &TestId| {
        !state.plan.require.is_empty() && !test.is_load_failure() && !state.plan.whole_text().contains(test.name())
    };
    let has_a_mended_case = |test: &TestId| {
        let mut cases =
            baseline.into_iter().flat_map(Outcome::failing).filter(|old| old.without_case() == test.without_case());
        cases.any(|old| outcome.failing().all(|now| now != old))
    };
    let is_in_the_way = outcome.reason == Some(Reason::BuildError) || test.is_some_and(has_a_mended_case);
    match at_baseline {
        Some(_) if state.is_fix() => Duty::Leave,
        Some(old) if old == signature && !is_insisted_on && !is_in_the_way => {
            if test.is_some_and(is_beside_the_required) { Duty::Leave } else { Duty::MendIfCovered }
        }
        None if baseline.is_some_and(was_never_reached) => Duty::MendIfCaused,
        _ => Duty::Mend,
    }
}

fn command(check: &Check) -> String {
    format!("`{}`", text::clip(&one_line(&check.with_directory()), 200))
}

fn by_name(items: &[Item]) -> String {
    at_most(items.iter().map(|item| match item.failure {
        None => format!("{}: {}", command(item.check), item.outcome.summary),
        Some(failure) => one_line(failure.id.as_str()),
    }))
}

fn at_most(lines: impl ExactSizeIterator<Item = String>) -> String {
    let more = lines.len().checked_sub(MOST_NAMED + 1).map(|more| format!("and {} more", more + 1));
    bullets(lines.take(MOST_NAMED).chain(more))
}

fn in_detail(state: &RunState, items: &[Item]) -> String {
    let checks: Vec<_> = items.chunk_by(|one, next| one.check.name == next.check.name).collect();
    checks.iter().map(|items| of_one_check(state, items, MOST_LINES / checks.len())).collect::<Vec<_>>().join("\n\n")
}

fn of_one_check(state: &RunState, items: &[Item], most_lines: usize) -> String {
    let Item { check, outcome, .. } = items[0];
    if check.hidden {
        return "A hidden check failed.".into();
    }
    let mut parts = vec![format!("{} said: {}", command(check), outcome.summary)];
    let baseline = state.baseline().into_iter().find(|it| it.name == check.name).map(|it| &it.outcome);
    if outcome.runners.is_empty() && baseline.is_some_and(|base| !base.runners.is_empty()) {
        parts.push("It did not get as far as the tests.".into());
    }
    let failures: Vec<_> = items.iter().filter_map(|item| item.failure).collect();
    // The cases of one test mostly fail alike, so one of each is shown.
    let mut tests = HashSet::new();
    let (shown, rest): (Vec<&Failure>, Vec<_>) = failures.iter().partition(|failure| {
        let has_text = !failure.detail.trim().is_empty() || failures.len() <= MOST_DETAILED;
        has_text && tests.len() < MOST_DETAILED && tests.insert(failure.id.without_case())
    });
    for failure in shown {
        let mut listed = baseline.into_iter().flat_map(|base| &base.tests);
        let has_passed = listed.any(|test| test.id == failure.id && test.status == Status::Passed);
        parts.push(of_one_test(failure, has_passed, command_for(check, outcome, &failure.id)));
    }
    if !rest.is_empty() {
        parts.push(format!("Also failing:\n\n{}", at_most(rest.iter().map(|it| one_line(it.id.as_str())))));
    }
    let says_more = failures.is_empty() || outcome.failures.iter().all(|failure| failure.detail.trim().is_empty());
    if says_more && outcome.excerpt.trim() != outcome.summary.trim() {
        parts.push(fenced(&text::first_lines(&outcome.excerpt, most_lines.max(20)), "text"));
    }
    parts.join("\n\n")
}

fn of_one_test(failure: &Failure, has_passed: bool, command: Option<String>) -> String {
    let mut parts = vec![format!("## {}", one_line(failure.id.as_str()))];
    parts.extend(has_passed.then(|| "It passed before your change.".to_owned()));
    parts.extend(failure.id.package().map(|package| format!("It is in the package {package}.")));
    parts.extend(Some(&failure.detail).filter(|it| !it.trim().is_empty()).map(|detail| fenced(detail, "text")));
    parts.extend(command.map(|command| format!("To run it alone:\n\n{}", fenced(&command, "sh"))));
    parts.join("\n\n")
}
