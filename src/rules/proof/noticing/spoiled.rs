//! What the new tests said on each spoiled tree, and which tree to try next.

use std::time::Duration;

use crate::model::check::{CheckResult, Outcome, Status};
use crate::model::event::{Purpose, TrialRequest};
use crate::model::spoiling::{Spoiling, SpoilingPlan, Use, Way};
use crate::model::state::RunState;
use crate::model::step::Step;
use crate::model::test_id::TestId;
use crate::rules::proof::naming;
use crate::rules::proof::trials::{OrTrial, ProofInput, fails, with_status};

const FEWEST_SECONDS: f64 = 10.0;

/// A fifth of the suite's time, or ten seconds if that is more.
pub fn time_allowed(state: &RunState) -> Duration {
    let suite: f64 =
        state.latest_results().iter().filter(|it| !it.outcome.runners.is_empty()).map(|it| it.seconds).sum();
    Duration::try_from_secs_f64(FEWEST_SECONDS.max(suite / 5.0)).unwrap_or_default()
}

pub struct Spoiled<'a> {
    pub input: ProofInput<'a>,
    pub plan: &'a SpoilingPlan,
    /// For each test of the plan: a check in which it passed on the snapshot, and its ids there.
    pub ids: Vec<Option<(&'a str, Vec<&'a TestId>)>>,
}

impl<'a> Spoiled<'a> {
    pub fn new(input: ProofInput<'a>) -> Self {
        let (plan, mut results) = (&input.examination.spoiling, input.results());
        results.retain(|result| !input.state.plan.hides(&result.name));
        let ids = plan.tests.iter().map(|test| {
            results.iter().find_map(|&result| {
                let passed = with_status(&result.outcome, Status::Passed);
                let ids: Vec<_> = passed.filter(|id| naming::could_be(id, &test.definition)).collect();
                (!ids.is_empty()).then_some((result.name.as_str(), ids))
            })
        });
        Self { input, plan, ids: ids.collect() }
    }

    pub fn results(&self, spoiling: &'a Spoiling) -> impl Iterator<Item = &'a CheckResult> + use<'a> {
        let trials = self.input.narrowed(Purpose::Spoiled).filter(|trial| trial.request.tree == spoiling.tree);
        trials.flat_map(|trial| &trial.results)
    }

    /// `None` where the test did not run to its end.
    pub fn status_in(&self, outcome: &Outcome, test: usize) -> Option<Status> {
        let (_, ids) = self.ids[test].as_ref()?;
        if ids.iter().any(|id| fails(outcome, id)) {
            return Some(Status::Failed);
        }
        ids.iter().all(|id| with_status(outcome, Status::Passed).any(|it| it == *id)).then_some(Status::Passed)
    }

    pub fn status(&self, spoiling: &'a Spoiling, test: usize) -> Option<Status> {
        self.results(spoiling).find_map(|result| self.status_in(&result.outcome, test))
    }

    pub fn catches(&self, spoiling: &'a Spoiling, test: usize) -> bool {
        spoiling.tests.contains(&test) && self.status(spoiling, test) == Some(Status::Failed)
    }

    /// Also where it passed with all the functions spoiled at once.
    pub fn misses(&self, spoiling: &'a Spoiling, test: usize) -> bool {
        let passes = |spoiling| self.status(spoiling, test) == Some(Status::Passed);
        passes(spoiling) || self.together().is_some_and(|all| self.is_part_of(spoiling, all) && passes(all))
    }

    pub fn singles(&self) -> impl Iterator<Item = &'a Spoiling> + use<'a> {
        self.plan.spoilings.iter().filter(|spoiling| spoiling.functions.len() == 1)
    }

    fn together(&self) -> Option<&'a Spoiling> {
        self.plan.spoilings.last().filter(|spoiling| spoiling.functions.len() > 1)
    }

    fn is_part_of(&self, spoiling: &Spoiling, all: &Spoiling) -> bool {
        let main = self.singles().find(|it| it.functions == spoiling.functions);
        main == Some(spoiling) && spoiling.way != Way::Raise && all.functions.contains(&spoiling.functions[0])
    }

    /// Asks for the next run in which a test that `is_wanted` for a spoiling has yet to give a result. Once the time is
    /// too short for the functions that are left, one last run spoils them all.
    pub fn run(&self, is_wanted: impl Fn(&'a Spoiling, usize) -> bool) -> OrTrial<()> {
        let request =
            |spoiling| self.request(spoiling, |test| is_wanted(spoiling, test) && !self.misses(spoiling, test));
        let due: Vec<_> = self.singles().filter_map(|spoiling| Some((spoiling, request(spoiling)?))).collect();
        let runs: Vec<f64> =
            self.input.narrowed(Purpose::Spoiled).flat_map(|it| &it.results).map(|it| it.seconds).collect();
        let time_left = time_allowed(self.input.state).as_secs_f64() - runs.iter().sum::<f64>();
        let time_for_one = runs.iter().copied().reduce(f64::min).unwrap_or(0.0);
        let all = self.together().filter(|all| {
            let parts = due.iter().filter(|(spoiling, _)| self.is_part_of(spoiling, all)).count();
            parts > 0 && time_for_one * parts as f64 > time_left && self.results(all).next().is_none()
        });
        let next = due.into_iter().map(|(_, request)| request).next().filter(|_| time_for_one <= time_left);
        all.and_then(request).or(next).map_or(Ok(()), |request| Err(Step::Try(request)))
    }

    /// A test that gave no result is asked again only after another ended the run by crashing.
    fn request(&self, spoiling: &'a Spoiling, is_wanted: impl Fn(usize) -> bool) -> Option<TrialRequest> {
        let due =
            spoiling.tests.iter().copied().filter(|&test| self.status(spoiling, test).is_none() && is_wanted(test));
        let due: Vec<_> = due.filter_map(|test| self.ids[test].as_ref()).collect();
        due.iter().find_map(|(check, _)| {
            let last = self.results(spoiling).filter(|result| result.name == *check).last();
            let got_somewhere = |it: &CheckResult| it.outcome.tests.iter().any(|test| test.status == Status::Failed);
            let ids = due.iter().filter(|(it, _)| it == check).flat_map(|(_, ids)| ids).map(|&id| id.clone());
            let request = TrialRequest::narrowed(Purpose::Spoiled, spoiling.tree.clone(), check, ids.collect());
            let was_asked = self.input.narrowed(Purpose::Spoiled).any(|trial| trial.request == request);
            let is_new_to_it = || {
                let mut earlier = self.input.narrowed(Purpose::Spoiled).filter(|it| it.request.tree == spoiling.tree);
                !earlier.any(|trial| trial.request.only.contains(&request.only[0]))
            };
            (!was_asked && (last.is_none_or(got_somewhere) || is_new_to_it())).then_some(request)
        })
    }

    /// The spoilings, among those that `count`, which show that this test notices nothing. `None` where they do not.
    pub fn missed_by(&self, test: usize, counts: impl Fn(&Spoiling) -> bool) -> Option<Vec<&'a Spoiling>> {
        let written = &self.plan.tests[test];
        let own: Vec<_> = self.singles().filter(|it| it.tests.contains(&test) && counts(it)).collect();
        let (confirmations, mut own): (Vec<_>, Vec<_>) =
            own.into_iter().partition(|it| it.used_to == Use::ConfirmTheCall);
        let is_named = |spoiling: &&Spoiling| written.calls.contains(&spoiling.functions[0].name);
        if own.iter().any(is_named) {
            own.retain(is_named);
        }
        // A name that a test calls may be a library's, and only happen to be the name of a function of the product too.
        let is_about_them = match own.is_empty() {
            true => !written.asserts && !written.calls.is_empty(),
            false => {
                !written.asserts
                    || own.iter().any(|it| it.is_changed)
                    || confirmations.iter().any(|it| self.catches(it, test))
            }
        };
        (is_about_them && self.ids[test].is_some() && own.iter().all(|it| self.misses(it, test))).then_some(own)
    }
}
