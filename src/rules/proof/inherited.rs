//! Failures that the base already had: which are tolerated, and the gate `inherited`.

use super::findings::{Finding, Question};
use super::trials::{OrTrial, ProofInput, fails, is_red, is_same_test, passes, with_status};
use super::{gate, naming};
use crate::model::check::{CheckResult, Outcome, Status};
use crate::model::event::Purpose;
use crate::model::finding_key::{FindingKey, Subject};
use crate::model::gate::Choice;
use crate::model::state::RunState;
use crate::model::step::Step;
use crate::model::test_id::TestId;
use crate::model::text;

/// A failing test or, where more than tests went wrong, the check as a whole.
#[derive(Clone, Copy, PartialEq)]
struct CheckFailure<'a> {
    check: &'a str,
    test: Option<&'a TestId>,
    signature: &'a str,
    detail: &'a str,
}

fn failures_of<'a>(check: &'a str, outcome: &'a Outcome) -> Vec<CheckFailure<'a>> {
    if outcome.is_green() {
        return Vec::new();
    }
    if !outcome.only_tests_failed || outcome.failures.is_empty() {
        return vec![CheckFailure { check, test: None, signature: &outcome.signature, detail: &outcome.excerpt }];
    }
    let failures = outcome.failures.iter();
    failures
        .map(|it| CheckFailure { check, test: Some(&it.id), signature: &it.signature, detail: &it.detail })
        .collect()
}

fn all_failures<'a>(results: &[&'a CheckResult]) -> Vec<CheckFailure<'a>> {
    results.iter().flat_map(|result| failures_of(&result.name, &result.outcome)).collect()
}

impl CheckFailure<'_> {
    fn key(self) -> FindingKey {
        FindingKey::Waived(Subject::new(self.check, self.test.map_or("", TestId::as_str)), self.signature.into())
    }

    fn finding(self) -> Finding {
        let subject = self.test.map_or(self.check, TestId::as_str);
        Finding::new(self.key(), subject, "fails as it did before this change")
            .quoting([text::first_lines(self.detail, 8)])
    }

    /// It failed at the base; with `alike`, in the same way.
    fn is_inherited(self, input: ProofInput, alike: bool) -> bool {
        input.at_base(self.check).is_some_and(|base| match self.test {
            Some(test) => base
                .failures
                .iter()
                .any(|it| is_same_test(base, &it.id, test) && (!alike || it.signature == self.signature)),
            None => is_red(base) && base.signature == self.signature,
        })
    }

    /// Waiving this would call a change green that no test has seen. A run to the end may yet reach the tests.
    fn hides_every_test(self, input: ProofInput) -> bool {
        input.now(self.check).is_some_and(|now| now.not_run.is_some() && !now.stopped_early)
    }

    /// The baseline gave up before it got this far.
    fn was_never_reached(self, input: ProofInput) -> bool {
        let is_unseen = |base: &Outcome| self.test.is_some_and(|test| !fails(base, test) && !passes(base, test));
        input.at_base(self.check).is_some_and(|base| base.stopped_early && is_unseen(base))
    }

    /// The spec requires it, or `fix` is after it.
    fn must_pass(self, input: ProofInput) -> bool {
        let failing = || input.now(self.check).into_iter().flat_map(Outcome::failing);
        let mut targets =
            input.state.targets.iter().map(|(_, target)| target).filter(|target| target.check == self.check);
        let is_required = |id: &TestId| input.required().any(|name| id.is_named(name));
        match self.test {
            // A hidden check is a target as a whole, since its tests may not be named.
            Some(test) if input.state.plan.hides(self.check) => is_required(test) || targets.next().is_some(),
            Some(test) => is_required(test) || targets.any(|target| target.test == test.as_str()),
            None => targets.next().is_some() || failing().any(is_required),
        }
    }

    fn is_tolerated(self, input: ProofInput) -> bool {
        let is_left_for_later = input.state.is_fix() && self.is_inherited(input, false);
        !self.must_pass(input)
            && (is_left_for_later || (input.state.is_excused(&self.key()) && !self.hides_every_test(input)))
    }
}

/// Whether the snapshot's checks are green, or red only in failures that are tolerated.
pub fn is_settled(state: &RunState) -> Result<bool, Step> {
    let Some(input) = ProofInput::of(state) else { return Ok(false) };
    if state.plan.checks.iter().any(|check| input.now(&check.name).is_none()) {
        return Ok(false);
    }
    let failures = all_failures(&input.results());
    if failures.is_empty() {
        return Ok(true);
    }
    let may_be_tolerated = |failure: &CheckFailure| {
        failure.is_tolerated(input) || (state.is_fix() && !failure.must_pass(input) && failure.was_never_reached(input))
    };
    Ok(failures.iter().all(may_be_tolerated)
        && knows_every_failure(input, &failures)?
        && failures.iter().all(|it| it.is_tolerated(input)))
}

/// Asks for a run to the end wherever a check stopped early: on the snapshot, and on the base where that matters.
fn knows_every_failure(input: ProofInput, failures: &[CheckFailure]) -> OrTrial<bool> {
    let failing: Vec<_> = input.results().into_iter().filter(|result| !result.outcome.is_green()).collect();
    if failing.iter().any(|result| !is_red(&result.outcome)) {
        return Ok(false);
    }
    let cut_short: Vec<&str> =
        failing.iter().filter(|it| it.outcome.stopped_early).map(|it| it.name.as_str()).collect();
    input.run(Purpose::Snapshot, input.state.head_tree(), &cut_short)?;
    let mut unreached: Vec<&str> =
        failures.iter().filter(|it| it.was_never_reached(input)).map(|it| it.check).collect();
    unreached.dedup();
    input.run(Purpose::BaseAgain, &input.state.start.base_tree, &unreached)?;
    Ok(cut_short.is_empty())
}

pub fn inherited(state: &RunState) -> Option<Step> {
    let input = ProofInput::of(state)?;
    let failures = all_failures(&input.results());
    let open: Vec<CheckFailure> = failures.iter().copied().filter(|failure| !failure.is_tolerated(input)).collect();
    let could_be_old = |it: &CheckFailure| {
        !it.must_pass(input)
            && !it.hides_every_test(input)
            && (it.is_inherited(input, true) || it.was_never_reached(input))
    };
    if open.is_empty() || !open.iter().all(could_be_old) {
        return None;
    }
    // What a check that stopped early never ran may be what the change mended, or what the spec requires.
    let stopped_early = input.results().iter().any(|result| result.outcome.stopped_early);
    let requires = input.required().next().is_some();
    let has_what_it_requires = requires && (stopped_early || gate::unmet(input).is_empty());
    let is_ready = has_what_it_requires || (!requires && a_new_test_passes(input));
    if !(is_ready || state.is_audit() || same_failures_as_last_pass(state, &failures)) {
        return None;
    }
    match knows_every_failure(input, &failures)
        .and_then(|knows_every_failure| Ok(knows_every_failure && improves_a_test(input)?))
    {
        Err(trial) => return Some(trial),
        Ok(is_due) if !is_due || !open.iter().all(|failure| failure.is_inherited(input, true)) => return None,
        Ok(_) => {}
    }
    let question = Question {
        gate: "inherited",
        question: "All that still fails was failing before this change. Leave it failing?",
        excuse: ["waive", "leave what is listed as it is, and judge the rest", "waived"],
        otherwise: Choice::retry(),
        adopt: None,
    };
    question.ask(input, open.iter().map(|failure| failure.finding()).collect())
}

fn a_new_test_passes(input: ProofInput) -> bool {
    let added = input.examination.tests.iter().filter(|test| test.is_added()).flat_map(|test| &test.now);
    added.filter(|test| test.mark.is_none()).any(|test| {
        input.results().iter().map(|result| &result.outcome).any(|now| match now.lists_every_test {
            true => with_status(now, Status::Passed).any(|id| naming::could_be(id, test)),
            false => !now.runners.is_empty() && !now.failing().any(|id| naming::could_be(id, test)),
        })
    })
}

fn same_failures_as_last_pass(state: &RunState, failures: &[CheckFailure]) -> bool {
    let mut checked = state.earlier_passes().rev().map(|judgement| judgement.verdicts());
    let still_fails = |old: &CheckFailure| {
        failures.iter().any(|new| (new.check, new.test, new.signature) == (old.check, old.test, old.signature))
    };
    checked.find(|results| !results.is_empty()).is_some_and(|last| all_failures(&last).iter().all(still_fails))
}

/// Whether the change adds or edits a test, or makes one pass.
fn improves_a_test(input: ProofInput) -> OrTrial<bool> {
    if input.examination.tests.iter().any(|test| test.is_added() || test.is_edited()) {
        return Ok(true);
    }
    let compared = || input.results().into_iter().filter_map(|now| Some((now, input.at_base(&now.name)?)));
    let is_better = |(now, base): (&CheckResult, &Outcome)| {
        let now = &now.outcome;
        (is_red(base) && now.is_green())
            || base.failing().any(|id| passes(now, id) || (id.is_load_failure() && !fails(now, id)))
            || (!base.stopped_early && now.passed > base.passed)
    };
    if compared().any(is_better) {
        return Ok(true);
    }
    let cut_short: Vec<&str> =
        compared().filter(|(_, base)| base.stopped_early).map(|(now, _)| now.name.as_str()).collect();
    input.run(Purpose::BaseAgain, &input.state.start.base_tree, &cut_short).map(|_| false)
}
