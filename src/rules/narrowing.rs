//! When a run of a few tests is worth its start-up. A wrong answer here costs time, and never a verdict.

use std::time::Duration;

use crate::lang::selection::selectors;
use crate::model::check::CheckResult;
use crate::model::event::Purpose;
use crate::model::plan::{Check, Expectation, LockScope, Narrowing};
use crate::model::state::{Phase, RunState};

const SECONDS_OF_A_SLOW_SUITE: f64 = 3.0;
/// With fewer, the time goes to the build or to the runner's start, which a narrowed run pays as well.
const TESTS_OF_A_SLOW_SUITE: u64 = 10;
const FEWEST_SECONDS_OF_A_NARROW_PROOF: f64 = 30.0;
const SUITES_IN_A_NARROW_PROOF: f64 = 5.0;

/// When to give up a narrowed trial, if the whole check took `seconds`. Only where a time-out proves nothing.
/// That of a whole run on the old source counts as proof, and others lift a doubt, which a slow build must not do.
pub fn time_limit(purpose: Purpose, seconds: f64) -> Option<Duration> {
    let limit = FEWEST_SECONDS_OF_A_NARROW_PROOF.max(seconds * SUITES_IN_A_NARROW_PROOF);
    matches!(purpose, Purpose::OldSource | Purpose::OldTests).then(|| Duration::from_secs(limit.ceil() as u64))
}

pub fn tests_run(result: &CheckResult) -> u64 {
    result.outcome.passed.unwrap_or(0) + result.outcome.failed.unwrap_or(0)
}

pub fn is_slow(result: &CheckResult) -> bool {
    result.seconds >= SECONDS_OF_A_SLOW_SUITE && tests_run(result) >= TESTS_OF_A_SLOW_SUITE
}

/// The check's latest run that got through its tests.
pub fn last_whole_run<'a>(state: &'a RunState, check: &str) -> Option<&'a CheckResult> {
    let results = state.trials().rev().filter(|trial| trial.request.is_of_the_suite()).flat_map(|it| &it.results);
    results.filter(|result| result.name == check).find(|result| tests_run(result) > 0)
}

/// How long the check took when it last ran in its turn.
pub fn seconds(state: &RunState, check: &str) -> f64 {
    let mut results = state.trials().rev().filter(|trial| trial.request.is_of_the_suite()).flat_map(|it| &it.results);
    results.find(|result| result.name == check).map_or(0.0, |result| result.seconds)
}

/// Whether this much of the checks is worth a run of its own, before all of them.
pub fn is_a_small_part(state: &RunState, part: f64) -> bool {
    let all: f64 = state.plan.checks.iter().map(|check| seconds(state, &check.name)).sum();
    let is_slow = match state.plan.narrowing {
        Narrowing::Never => false,
        Narrowing::Always => true,
        Narrowing::WhereItPays => all >= SECONDS_OF_A_SLOW_SUITE,
    };
    is_slow && part * 4.0 <= all
}

/// Whether the baseline may run beside the first turn. A named lock guards something, such as a database, that the
/// agent's own tests may use too.
pub fn may_overlap(state: &RunState) -> bool {
    let plan = &state.plan;
    !state.is_audit()
        && state.targets.is_empty()
        && state.phase == Phase::AgentDue
        && state.turns.is_empty()
        && state.base_trials.is_empty()
        && plan.narrowing != Narrowing::Never
        && plan.stable == 1
        && !super::caps::is_capped(state)
        && !plan.is_manual()
        && !plan.checks.iter().any(|check| matches!(check.lock, LockScope::Named(_)))
}

pub fn saves_time(state: &RunState, check: &Check) -> bool {
    let Some(whole) = last_whole_run(state, &check.name) else { return false };
    let can_be_narrowed = !check.hidden
        && check.expect_failing == Expectation::None
        && selectors(&whole.outcome.runners).next().is_some();
    let mut narrowed =
        state.trials().filter(|it| it.request.purpose == Purpose::FirstLook).flat_map(|trial| &trial.results);
    let saved_little =
        narrowed.rfind(|result| result.name == check.name).is_some_and(|it| it.seconds > whole.seconds * 0.7);
    match state.plan.narrowing {
        Narrowing::Never => false,
        Narrowing::Always => can_be_narrowed,
        Narrowing::WhereItPays => can_be_narrowed && is_slow(whole) && !saved_little,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_trial_whose_time_out_proves_nothing_is_given_up_early() {
        for (purpose, seconds, limit) in [
            (Purpose::OldSource, 0.2, Some(30)),
            (Purpose::OldTests, 100.1, Some(501)),
            (Purpose::FirstLook, 4.0, None),
            (Purpose::Alone, 4.0, None),
        ] {
            assert_eq!(time_limit(purpose, seconds), limit.map(Duration::from_secs), "{purpose:?}");
        }
    }
}
