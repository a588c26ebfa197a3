//! A spec's criteria, and how the tests that they name went.

use crate::model::check::{CheckResult, Status};
use crate::model::plan::{Criterion, Plan};
use crate::model::state::RunState;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Showing {
    Passed,
    Failed,
    Skipped,
    /// Every test that ran is known, and this is not among them.
    Absent,
    /// It may have run in a hidden check, or under a runner that names only its failures.
    Unlisted,
}

impl Showing {
    pub fn name(self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Failed => "failed",
            Self::Skipped => "skipped",
            Self::Absent => "did not run",
            Self::Unlisted => "not listed",
        }
    }
}

/// The spec's criteria, and then the required tests that none of them names.
pub fn all(plan: &Plan) -> Vec<Criterion> {
    let is_named = |test: &&String| plan.criteria.iter().any(|criterion| criterion.tests.contains(test));
    let tests: Vec<_> = plan.require.iter().filter(|test| !is_named(test)).cloned().collect();
    let others = (!tests.is_empty()).then(|| Criterion { text: "Required by name".into(), tests });
    plan.criteria.iter().cloned().chain(others).collect()
}

/// The spec's criteria that name no test, or only tests that did not run on the latest snapshot.
pub fn untested(state: &RunState) -> Vec<&Criterion> {
    let results = state.latest_results();
    let ran = |name: &String| !matches!(showing(&state.plan, &results, name), Showing::Absent | Showing::Skipped);
    state.plan.criteria.iter().filter(|criterion| !criterion.tests.iter().any(ran)).collect()
}

/// As in `2 of 3 criteria have no test`. `None` where each has one.
pub fn untested_count(state: &RunState) -> Option<String> {
    let (untested, all) = (untested(state).len(), state.plan.criteria.len());
    (untested > 0)
        .then(|| format!("{untested} of {all} criteria {} no test", if untested == 1 { "has" } else { "have" }))
}

/// What the checks that are not hidden say of the test with this name.
pub fn showing(plan: &Plan, results: &[&CheckResult], name: &str) -> Showing {
    let outcomes = || results.iter().map(|result| plan.visible(result).outcome);
    let any_with =
        |status| outcomes().flat_map(|it| &it.tests).any(|test| test.status == status && test.id.is_named(name));
    if outcomes().flat_map(|it| it.failing()).any(|id| id.is_named(name)) {
        Showing::Failed
    } else if any_with(Status::Passed) {
        Showing::Passed
    } else if any_with(Status::Skipped) {
        Showing::Skipped
    } else if results.iter().any(|result| plan.hides(&result.name))
        || outcomes().any(|it| !it.runners.is_empty() && !it.lists_every_test)
    {
        Showing::Unlisted
    } else {
        Showing::Absent
    }
}
