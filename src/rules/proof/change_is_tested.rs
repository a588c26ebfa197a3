//! The change is tested: some test fails without it and passes with it.

use std::collections::HashSet;

use super::findings::{self, Finding};
use super::trials::{OrTrial, ProofInput, failed, fails, finished, is_red, passes, ran, with_status};
use super::{earlier_answers, exemptions, naming, narrow_proof};
use crate::model::check::{Outcome, Reason, Status};
use crate::model::event::Purpose;
use crate::model::examination::{Definition, Role};
use crate::model::finding_key::FindingKey;
use crate::model::state::RunState;
use crate::model::test_id::TestId;
use crate::model::text;

/// Nothing fails at baseline, so only a new or edited test can show the change.
pub fn needs_a_new_test(state: &RunState) -> bool {
    let baseline = state.baseline();
    !state.plan.refactor
        && !state.is_fix()
        && !baseline.is_empty()
        && !baseline.iter().any(|it| is_red(&it.outcome))
        && !exemptions::is_asked_for_a_chore(&state.plan)
}

#[derive(Clone, Copy)]
struct Search<'a> {
    input: ProofInput<'a>,
    /// Where the spec requires tests, only those count.
    required: &'a [&'a str],
}

pub fn findings(input: ProofInput) -> OrTrial<Vec<Finding>> {
    let required: Vec<&str> = input.required().collect();
    let search = Search { input, required: &required };
    let is_shown = input.state.plan.refactor
        || input.state.changes().is_empty()
        || search.a_failure_was_mended()?
        || exemptions::of_chore(input).is_some()
        || search.a_test_needs_the_change()?;
    Ok(if is_shown { Vec::new() } else { vec![search.finding()] })
}

/// The rule by which the change did without a test, if it had to.
pub fn exemption(input: ProofInput) -> Option<String> {
    let required: Vec<&str> = input.required().collect();
    let search = Search { input, required: &required };
    exemptions::of_chore(input)
        .filter(|_| !input.state.plan.refactor && search.a_failure_was_mended().is_ok_and(|it| !it))
}

impl<'a> Search<'a> {
    fn counts(self, id: &TestId) -> bool {
        self.required.is_empty() || self.required.iter().any(|name| id.is_named(name))
    }

    fn checks(self) -> impl Iterator<Item = &'a str> {
        self.input.state.plan.checks.iter().map(|check| check.name.as_str())
    }

    /// The tests that count, and that the change adds or edits.
    fn fresh_tests(self) -> impl Iterator<Item = &'a Definition> {
        let fresh = self.input.examination.tests.iter().filter(|test| test.is_added() || test.is_edited());
        let counts = move |test: &&Definition| self.required.is_empty() || self.is_required(test);
        fresh.filter_map(|test| test.now.as_ref()).filter(counts)
    }

    fn is_required(self, test: &Definition) -> bool {
        let passed = self.input.results().into_iter().flat_map(|result| with_status(&result.outcome, Status::Passed));
        self.required.iter().any(|name| naming::answers_to(test, name))
            || passed.filter(|id| naming::could_be(id, test)).any(|id| self.counts(id))
    }

    /// Whether something that counts failed in `before`, and passes on the snapshot.
    fn mends(self, check: &str, before: &Outcome) -> bool {
        let Some(now) = self.input.now(check).filter(|_| is_red(before)) else { return false };
        let renamed = |id: &TestId| {
            !fails(now, id) && naming::written_at_base(self.input.examination, id).any(|it| it.keeps_its_body())
        };
        if failed(before).any(|id| self.counts(id) && !self.is_only_edited(id) && (passes(now, id) || renamed(id))) {
            return true;
        }
        if self.input.examination.facts(check).awaits_new_tests {
            return false;
        }
        let did_not_run = matches!(before.reason, Some(Reason::BuildError | Reason::Incomplete));
        if self.required.is_empty() {
            return (now.is_green() && (before.failures.is_empty() || !before.only_tests_failed))
                || (did_not_run && finished(now));
        }
        // A required test that was there all along, but could not be built or loaded.
        let was_kept_out =
            |id: &TestId| !passes(before, id) && !self.fresh_tests().any(|test| naming::could_be(id, test));
        let mut required_now = with_status(now, Status::Passed).filter(|id| self.counts(id));
        (did_not_run || before.failing().any(TestId::is_load_failure))
            && (required_now.any(was_kept_out) || (!now.lists_every_test && self.fresh_tests().next().is_none()))
    }

    /// The test was edited and the source was not, and its old form has passed by chance. One that fails is asked about
    /// as an old test.
    fn is_only_edited(self, id: &TestId) -> bool {
        let examination = self.input.examination;
        let as_it_was = |check| self.input.tried_at_all(Purpose::OldTests, &examination.old_tests, check);
        examination.old_source == *self.input.state.head_tree()
            && self.checks().filter_map(as_it_was).any(|old| passes(old, id))
            && naming::written_at_base(examination, id).any(|test| test.is_edited())
    }

    fn a_failure_was_mended(self) -> OrTrial<bool> {
        let (state, base) = (self.input.state, &self.input.state.start.base_tree);
        let failed = state.base_trials.iter().flat_map(|trial| &trial.results);
        let mut mended: Vec<&str> =
            failed.filter(|it| self.mends(&it.name, &it.outcome)).map(|it| it.name.as_str()).collect();
        if !mended.is_empty() && self.input.examination.reaches_a_failure {
            return Ok(true);
        }
        // Either the failure may have been a flake, or the baseline stopped before it got to what was mended.
        let baseline = state.baseline();
        mended.extend(baseline.iter().filter(|result| result.outcome.stopped_early).map(|result| result.name.as_str()));
        let checks: Vec<&str> = self.checks().filter(|check| mended.contains(check)).collect();
        Ok(self.input.run(Purpose::BaseAgain, base, &checks)?.iter().any(|it| self.mends(&it.name, &it.outcome)))
    }

    fn a_test_needs_the_change(self) -> OrTrial<bool> {
        let Self { input, .. } = self;
        let tree = &input.examination.old_source;
        if tree == input.state.head_tree() {
            return Ok(false);
        }
        if *tree == input.state.start.base_tree {
            return Ok(self
                .checks()
                .any(|check| input.at_base(check).is_some_and(|base| self.runs_only_now(check, base))));
        }
        let is_due = |check: &&str| {
            input.is_runner(check) && !input.must_fail(check) || input.examination.facts(check).script_changed
        };
        let mut checks: Vec<&str> = self.checks().filter(is_due).collect();
        if checks.is_empty() {
            checks = self.checks().collect();
        }
        let fresh: Vec<_> = self.fresh_tests().collect();
        for check in &checks {
            if narrow_proof::failure_on_old_source(input, check, &fresh)?
                .is_some_and(|it| self.fails_on_old_source(check, it))
            {
                return Ok(true);
            }
        }
        let results = input.run(Purpose::OldSource, tree, &checks)?;
        Ok(results
            .iter()
            .any(|it| self.fails_on_old_source(&it.name, &it.outcome) || self.runs_only_now(&it.name, &it.outcome)))
    }

    /// Whether a test that counts fails, or cannot be built, on the base's source.
    fn fails_on_old_source(self, check: &str, old: &Outcome) -> bool {
        let Some((base, now)) = self.input.at_base(check).zip(self.input.now(check)) else { return false };
        // A test that failed at baseline and was not edited has been considered already, and may be a flake.
        let is_fresh = |id: &TestId| !fails(base, id) || self.fresh_tests().any(|test| naming::could_be(id, test));
        if failed(old).any(|id| self.counts(id) && is_fresh(id) && !fails(now, id)) {
            return true;
        }
        if old.is_green() || (old.signature == base.signature && !self.input.examination.facts(check).awaits_new_tests)
        {
            return false;
        }
        let could_not_run = matches!(old.reason, Some(Reason::BuildError | Reason::Incomplete | Reason::Timeout))
            || old.failing().any(|id| id.is_load_failure() && !fails(base, id))
            || (is_red(old) && old.runners.is_empty());
        if self.required.is_empty() {
            let now_passes = is_red(old) && old.failures.is_empty() && now.is_green();
            return could_not_run || (now_passes && old.metric.is_none());
        }
        let ran_anyway = |test: &Definition| with_status(old, Status::Passed).any(|id| naming::could_be(id, test));
        // A macro or a build file can make tests that the source does not spell out, so the runner's list counts too.
        let is_listed = |outcome: &Outcome, id: &TestId| outcome.tests.iter().any(|test| test.id == *id);
        let is_new = |id: &TestId| base.lists_every_test && !is_listed(base, id) && !is_listed(old, id);
        could_not_run
            && (self.fresh_tests().any(|test| !ran_anyway(test))
                || with_status(now, Status::Passed).any(|id| self.counts(id) && is_new(id)))
    }

    /// Whether a test passes on the snapshot that does not exist with the base's source, or is skipped there.
    fn runs_only_now(self, check: &str, old: &Outcome) -> bool {
        let Some(now) = self.input.now(check).filter(|_| finished(old)) else { return false };
        // By file as well as by test, since a macro can write tests that the source does not spell out.
        let mut files = self.input.examination.test_side.iter().filter(|file| file.role == Role::Tests);
        let has_more_inline = files.any(|file| file.is_inline) && ran(old) < ran(now);
        if !(old.lists_every_test && now.lists_every_test) {
            return has_more_inline || (old.skipped > now.skipped && ran(old) < ran(now));
        }
        let known: HashSet<&str> = old.tests.iter().map(|test| test.id.as_str()).collect();
        let is_new_and_counts = |id: &TestId| !known.contains(id.as_str()) && self.counts(id);
        (has_more_inline && with_status(now, Status::Passed).any(is_new_and_counts))
            || with_status(old, Status::Skipped).any(|skipped| {
                // A whole file may be skipped for want of a module.
                let is_it = |id: &TestId| id == skipped || id.file() == Some(skipped.as_str());
                with_status(now, Status::Passed).any(|id| is_it(id) && self.counts(id))
            })
    }

    fn finding(self) -> Finding {
        let Self { input, .. } = self;
        let examination = input.examination;
        let fresh: Vec<&str> = self.fresh_tests().map(|test| test.name.as_str()).collect();
        let mended = input.state.baseline().into_iter().flat_map(|result| {
            input
                .state
                .plan
                .visible(result)
                .outcome
                .failing()
                .filter(|id| input.now(&result.name).is_some_and(|now| passes(now, id)))
        });
        let flaky: Vec<_> = mended.filter(|id| self.counts(id)).collect();
        let (subject, remark) = if flaky.iter().any(|id| self.is_only_edited(id)) {
            (text::listed(flaky, 3), "failed at baseline, and only the tests have changed")
        } else if !flaky.is_empty() {
            (text::listed(flaky, 3), "failed at baseline, but also passes without the change")
        } else if !self.required.is_empty() {
            (text::listed(self.required, 3), "would pass without the change too")
        } else if !fresh.is_empty() {
            (text::listed(fresh, 3), "would pass without the change too")
        } else {
            ("the change".to_owned(), "has no test that fails without it")
        };
        let changed = format!("Changed: {}", text::listed(input.state.changes(), 4));
        let way_out = "Where no behaviour is meant to change, `--refactor` does without such a test.".to_owned();
        let finding = Finding::new(earlier_answers::key_of_change(input, FindingKey::Untested), &subject, remark);
        finding.quoting([format!("{changed}\n{way_out}")]).quoting(findings::test_side_diffs(examination))
    }
}
