//! What was red earlier in the run, and is not any more.

use crate::model::check::CheckResult;
use crate::model::event::Purpose;
use crate::model::state::RunState;

/// Each result at baseline or after an earlier pass that was not green, with that check's result now.
pub fn earlier_failures(state: &RunState) -> Vec<(&CheckResult, &CheckResult)> {
    let now = state.current().map(|judgement| judgement.results(Purpose::Snapshot)).unwrap_or_default();
    let passes = state.earlier_passes().flat_map(|judgement| judgement.results(Purpose::Snapshot));
    let failed = state.baseline().into_iter().chain(passes).filter(|result| !result.outcome.is_green());
    failed.filter_map(|then| Some((then, *now.iter().find(|now| now.name == then.name)?))).collect()
}

/// The checks that are green now, and that failed on something other than tests: lint, types, a build or coverage.
pub fn checks_beyond_tests(state: &RunState) -> Vec<&str> {
    let mut mended = earlier_failures(state);
    mended.retain(|(then, now)| !then.outcome.only_tests_failed && now.outcome.is_green());
    let names = state.plan.checks.iter().map(|check| check.name.as_str());
    names.filter(|name| mended.iter().any(|(then, _)| then.name == *name)).collect()
}
