//! What has been tried, and asking for what has not.

use crate::model::check::{CheckResult, Outcome, Reason, Status, TestCase, Verdict};
use crate::model::event::{Purpose, Trial, TrialRequest};
use crate::model::examination::Examination;
use crate::model::finding_key::FindingKey;
use crate::model::id::ObjectId;
use crate::model::plan::{Check, Expectation};
use crate::model::state::RunState;
use crate::model::step::Step;
use crate::model::test_id::{TestId, TestKind};

/// A rule's answer, or the trial that it needs first.
pub type OrTrial<T> = Result<T, Step>;

/// What the proof rules look at: the run, and what is known of its latest snapshot.
#[derive(Clone, Copy)]
pub struct ProofInput<'a> {
    pub state: &'a RunState,
    pub examination: &'a Examination,
    trials: &'a [Trial],
}

impl<'a> ProofInput<'a> {
    pub fn of(state: &'a RunState) -> Option<Self> {
        let judgement = state.current()?;
        Some(Self { state, examination: judgement.examination.as_ref()?, trials: &judgement.trials })
    }

    /// Each check's result on the snapshot.
    pub fn results(self) -> Vec<&'a CheckResult> {
        self.state.current().map(|judgement| judgement.results(Purpose::Snapshot)).unwrap_or_default()
    }

    pub fn now(self, check: &str) -> Option<&'a Outcome> {
        outcome_of(self.results(), check)
    }

    /// A check's result on the base: the baseline, or the run to the end if the baseline stopped early.
    pub fn at_base(self, check: &str) -> Option<&'a Outcome> {
        let baseline = outcome_of(self.state.baseline(), check)?;
        let again = || self.tried(Purpose::BaseAgain, &self.state.start.base_tree, check);
        Some(if baseline.stopped_early { again().unwrap_or(baseline) } else { baseline })
    }

    pub fn tried(self, purpose: Purpose, tree: &ObjectId, check: &str) -> Option<&'a Outcome> {
        outcome_of(self.matching(purpose, tree).into_iter().flat_map(|trial| &trial.results), check)
    }

    /// The results of these checks on `tree`, each run to its end.
    pub fn run(self, purpose: Purpose, tree: &ObjectId, checks: &[&str]) -> OrTrial<Vec<&'a CheckResult>> {
        let trials = self.matching(purpose, tree);
        let was_asked = |check: &&&str| trials.iter().any(|trial| trial.request.checks.iter().any(|it| it == **check));
        let missing: Vec<String> = checks.iter().filter(|check| !was_asked(check)).map(|&check| check.into()).collect();
        if !missing.is_empty() {
            return Err(Step::Try(TrialRequest::whole(purpose, tree.clone(), missing, true)));
        }
        let results = trials.into_iter().flat_map(|trial| &trial.results);
        Ok(results.filter(|result| checks.contains(&result.name.as_str())).collect())
    }

    /// The outcome of a run of `check` that is narrowed to these tests.
    pub fn run_only(
        self,
        purpose: Purpose,
        tree: &ObjectId,
        check: &str,
        tests: Vec<TestId>,
    ) -> OrTrial<Option<&'a Outcome>> {
        let request = TrialRequest::narrowed(purpose, tree.clone(), check, tests);
        let trial = self.narrowed(purpose).find(|trial| trial.request == request).ok_or(Step::Try(request))?;
        Ok(outcome_of(&trial.results, check))
    }

    /// As [`tried`](Self::tried), else the first run of a few of its tests.
    pub fn tried_at_all(self, purpose: Purpose, tree: &ObjectId, check: &str) -> Option<&'a Outcome> {
        let mut narrowed = self.narrowed(purpose).filter(|trial| trial.request.tree == *tree);
        self.tried(purpose, tree, check).or_else(|| narrowed.find_map(|trial| outcome_of(&trial.results, check)))
    }

    pub fn narrowed(self, purpose: Purpose) -> impl Iterator<Item = &'a Trial> {
        self.trials.iter().filter(move |trial| trial.request.purpose == purpose && !trial.request.only.is_empty())
    }

    fn matching(self, purpose: Purpose, tree: &ObjectId) -> Vec<&'a Trial> {
        // The base never changes, so one more look at it serves the whole run.
        let trials: Vec<_> =
            if purpose == Purpose::BaseAgain { self.state.trials().collect() } else { self.trials.iter().collect() };
        let matches = |request: &TrialRequest| request.thorough && request.is_whole(purpose) && request.tree == *tree;
        trials.into_iter().filter(|trial| matches(&trial.request)).collect()
    }

    /// The required tests that no answer has let go.
    pub fn required(self) -> impl Iterator<Item = &'a str> {
        let names = self.state.plan.require.iter().map(String::as_str);
        names.filter(move |name| !self.state.is_excused(&FindingKey::Required(name.to_string())))
    }

    /// Another check shows that the tests pass, and this one only that some still fail.
    pub fn must_fail(self, check: &str) -> bool {
        let plan = &self.state.plan;
        let is_to_fail = |check: &Check| check.expect_failing == Expectation::AsAtBaseline;
        plan.check(check).is_some_and(is_to_fail)
            && plan.checks.iter().any(|it| !is_to_fail(it) && self.is_runner(&it.name))
    }

    /// Whether the check runs tests, as opposed to linting or building.
    pub fn is_runner(self, check: &str) -> bool {
        [self.at_base(check), self.now(check)].into_iter().flatten().any(|outcome| !outcome.runners.is_empty())
            || self.state.plan.check(check).is_some_and(|check| check.success.is_some())
            || self.examination.facts(check).runs_tests
    }
}

fn outcome_of<'a>(results: impl IntoIterator<Item = &'a CheckResult>, check: &str) -> Option<&'a Outcome> {
    results.into_iter().filter(|result| result.name == check).last().map(|result| &result.outcome)
}

/// Whether the check got through all of its tests.
pub fn finished(outcome: &Outcome) -> bool {
    !outcome.stopped_early && matches!(outcome.reason, None | Some(Reason::Cached | Reason::NoTests))
}

pub fn is_red(outcome: &Outcome) -> bool {
    outcome.verdict == Verdict::Red
}

/// The ids of the tests that are listed with this status.
pub fn with_status(outcome: &Outcome, status: Status) -> impl Iterator<Item = &TestId> {
    outcome.tests.iter().filter(move |test| test.status == status).map(|test| &test.id)
}

/// Beside a file that did not load, a failing test is listed but not named as a failure.
pub fn failed(outcome: &Outcome) -> impl Iterator<Item = &TestId> {
    outcome.failing().chain(with_status(outcome, Status::Failed).filter(|_| outcome.failures.is_empty()))
}

/// Whether what `outcome` calls `own` is the test that another run called `id`. A doctest's line may have moved.
pub fn is_same_test(outcome: &Outcome, own: &TestId, id: &TestId) -> bool {
    let is_same_item = || id.kind == TestKind::Doctest && id.without_case() == own.without_case();
    own == id || (is_same_item() && outcome.tests.iter().all(|test| test.id != *id))
}

fn listed<'a>(outcome: &'a Outcome, id: &TestId) -> Option<&'a TestCase> {
    outcome.tests.iter().find(|test| is_same_test(outcome, &test.id, id))
}

pub fn fails(outcome: &Outcome, id: &TestId) -> bool {
    failed(outcome).any(|failing| is_same_test(outcome, failing, id))
}

/// By its id where that is listed; else because the check finished without it failing.
pub fn passes(outcome: &Outcome, id: &TestId) -> bool {
    match listed(outcome, id) {
        Some(test) => test.status != Status::Skipped && !fails(outcome, id),
        None => finished(outcome) && !fails(outcome, id) && (!outcome.lists_every_test || id.is_load_failure()),
    }
}

pub fn ran(outcome: &Outcome) -> Option<u64> {
    let none_found = (outcome.reason == Some(Reason::NoTests)).then_some(0);
    outcome.passed.map(|passed| passed + outcome.failed.unwrap_or(0)).or(none_found)
}
