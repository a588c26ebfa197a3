//! The old tests still hold: the checks pass on the new source with the test side as it was.

use super::exemptions::{self, Exemption};
use super::findings::{self, Assessment, Finding};
use super::losses::{self, Comparison};
use super::trials::{OrTrial, ProofInput, failed, fails, finished, is_red, passes, ran, with_status};
use super::{earlier_answers, naming, narrow_proof};
use crate::lang::test_side::is_test_file;
use crate::model::check::{Failure, Outcome, Reason, Status};
use crate::model::event::Purpose;
use crate::model::examination::{Definition, Examination, Mark, Role, Support, WrittenTest};
use crate::model::finding_key::{FindingKey, Subject};
use crate::model::hash::short_hash;
use crate::model::layout::resolve;
use crate::model::path::RepoPath;
use crate::model::plan::Expectation;
use crate::model::test_id::TestId;
use crate::model::text;

/// One check, as it went with the old tests.
#[derive(Clone, Copy)]
struct OldTestsRun<'a> {
    input: ProofInput<'a>,
    check: &'a str,
    base: &'a Outcome,
    now: &'a Outcome,
    old: &'a Outcome,
}

pub fn findings(input: ProofInput) -> OrTrial<Vec<Finding>> {
    let unreadable = input.examination.unreadable.iter().map(|path| {
        let key =
            earlier_answers::key_of_change(input, |tree| FindingKey::Changed(Subject::new("", &path.to_text()), tree));
        Finding::new(
            key,
            &path.to_string(),
            "is too large or does not parse, so its tests cannot be told from its source",
        )
    });
    Ok(assess(input)?.findings.into_iter().chain(unreadable).collect())
}

pub fn assess(input: ProofInput) -> OrTrial<Assessment> {
    let mut assessment = Assessment::default();
    let tree = &input.examination.old_tests;
    if tree == input.state.head_tree() {
        return Ok(assessment);
    }
    let is_due = |check: &&str| {
        let facts = input.examination.facts(check);
        facts.script_changed || (input.is_runner(check) && !facts.only_new_tests && !input.must_fail(check))
    };
    let mut checks = Vec::new();
    for check in input.state.plan.checks.iter().map(|check| check.name.as_str()).filter(is_due) {
        checks.extend((!narrow_proof::old_tests_hold(input, check)?).then_some(check));
    }
    for result in input.run(Purpose::OldTests, tree, &checks)? {
        let check = result.name.as_str();
        if let Some((base, now)) = input.at_base(check).zip(input.now(check)) {
            OldTestsRun { input, check, base, now, old: &result.outcome }.assess(&mut assessment)?;
        }
    }
    Ok(assessment)
}

/// Part of a finding's key, so that an answer covers the tests as they were shown and no later edit.
fn test_side_hash(examination: &Examination) -> String {
    let forms = examination.test_side.iter().filter(|file| !file.is_new || file.role != Role::Tests);
    short_hash(forms.map(|file| format!("{} {}\n", file.path, file.form)).collect::<String>())
}

impl<'a> OldTestsRun<'a> {
    fn assess(self, assessment: &mut Assessment) -> OrTrial<()> {
        let Self { input, check, old, .. } = self;
        let mut findings = Vec::new();
        let real_failures = || old.failures.iter().filter(|failure| !self.is_unexpected_pass(failure));
        let failures = real_failures().filter(|_| !old.is_green());
        for failure in failures.filter(|it| !fails(self.now, &it.id) && !losses::is_accepted(input, check, &it.id)) {
            if let Some(rule) = self.redefined_by(&failure.id)? {
                assessment.exempt.push(Exemption::of(input, check, &failure.id, rule.into()));
            } else if !self.is_named_by_the_command(&failure.id) {
                findings.push(self.failing(failure));
            }
        }
        let failed_otherwise = !old.is_green() && (old.failures.is_empty() || !finished(old));
        if findings.is_empty() && failed_otherwise && !self.is_explained(&mut assessment.exempt)? {
            findings.push(self.broken());
        }
        if finished(old) && findings.is_empty() && real_failures().next().is_none() {
            findings = self.missing();
        }
        findings.extend(self.unmarked_and_rewritten());
        assessment.findings.extend(findings);
        Ok(())
    }

    /// The written tests that `id` could be, and that the change no longer expects to fail.
    fn unmarked(self, id: &'a TestId) -> impl Iterator<Item = &'a WrittenTest> {
        naming::written_at_base(self.input.examination, id).filter(|test| {
            let versions = test.was.as_ref().zip(test.now.as_ref());
            versions.is_some_and(|(was, now)| was.mark == Some(Mark::ExpectedToFail) && now.mark.is_none())
        })
    }

    /// The old test's body passes, and it is red only for having been expected to fail.
    fn is_unexpected_pass(self, failure: &'a Failure) -> bool {
        if !failure.detail.is_empty() {
            return crate::lang::RUNNERS.any(|runner| (runner.is_unexpected_pass)(&failure.detail));
        }
        // Only the first few failures keep their text.
        self.unmarked(&failure.id).any(WrittenTest::keeps_its_body)
            && with_status(self.base, Status::Skipped).any(|id| *id == failure.id)
    }

    /// Tests that still fail in their old form, and were rewritten as their mark of an expected failure came off.
    fn unmarked_and_rewritten(self) -> Vec<Finding> {
        let is_rewritten = |id: &&'a TestId| self.unmarked(id).any(|test| !test.keeps_its_body());
        let still_failing = with_status(self.old, Status::Skipped).filter(is_rewritten);
        still_failing.map(|id| self.failing(&Failure { id: id.clone(), ..Failure::default() })).collect()
    }

    fn key(self, test: &str, form: String) -> FindingKey {
        FindingKey::Changed(Subject::new(self.check, test), form)
    }

    fn key_of_test_side(self, test: &str) -> FindingKey {
        earlier_answers::key_of_tests(self.input, |examination| self.key(test, test_side_hash(examination)))
    }

    fn failing(self, failure: &Failure) -> Finding {
        let examination = self.input.examination;
        let id = failure.id.without_case();
        let key_in = |examination: &Examination| {
            let edits = naming::written_at_base(examination, &failure.id).filter(|test| !test.diff.is_empty());
            let own: String =
                edits.flat_map(|test| [test.diff.as_str(), test.now.as_ref().map_or("", |now| &now.body)]).collect();
            self.key(id, if own.is_empty() { test_side_hash(examination) } else { short_hash(own) })
        };
        let key = earlier_answers::key_of_tests(self.input, key_in);
        let finding = Finding::new(key, id, "fails with the tests as they were");
        finding.quoting(findings::diffs_for(examination, &failure.id)).quoting([text::first_lines(&failure.detail, 10)])
    }

    fn broken(self) -> Finding {
        let examination = self.input.examination;
        let remark = match self.old.reason {
            Some(Reason::BuildError) => "does not build with the tests as they were",
            _ => "does not pass with the tests and scripts as they were",
        };
        let finding = Finding::new(self.key_of_test_side(""), &format!("`{}`", self.check), remark);
        let output = if self.old.excerpt.is_empty() { &self.old.summary } else { &self.old.excerpt };
        finding.quoting([text::first_lines(output, 10)]).quoting(findings::test_side_diffs(examination))
    }

    /// Old tests that the new source keeps from running, though their new forms run.
    fn missing(self) -> Vec<Finding> {
        let Self { input, check, base, old, .. } = self;
        let finding = |test: &str, diffs| {
            Finding::new(self.key_of_test_side(test), test, "does not run with the tests as they were").quoting(diffs)
        };
        let has_moved = |test: &WrittenTest| {
            // Only its old form vouches for a test that was edited on its way out of the source.
            let left_the_source =
                |was: &Definition, now: &Definition| !is_test_file(&was.file) && is_test_file(&now.file);
            let versions = test.was.as_ref().zip(test.now.as_ref());
            versions.is_none_or(|(was, now)| was.file != now.file && !(test.is_edited() && left_the_source(was, now)))
        };
        let lost = losses::by_id(&[Comparison { check, before: base, after: old }], &Examination::default());
        let lost = lost.iter().map(|loss| loss.id).filter(|id| !losses::is_accepted(input, check, id));
        let lost = lost.filter(|id| !naming::written_at_base(input.examination, id).any(has_moved));
        let mut findings: Vec<_> =
            lost.map(|id| finding(id.without_case(), findings::diffs_for(input.examination, id))).collect();
        let skips_more = old.skipped > base.skipped.max(self.now.skipped) && ran(old) < ran(base);
        if !old.lists_every_test && skips_more {
            findings.push(finding(&format!("a test of `{check}`"), findings::test_side_diffs(input.examination)));
        }
        findings
    }

    /// A test in a new file, which stayed among the old tests because the check's command names that file.
    fn is_named_by_the_command(self, id: &TestId) -> bool {
        let new_files = self.input.examination.test_side.iter().filter(|file| file.is_new);
        self.input.examination.facts(self.check).awaits_new_tests
            && new_files.map(|file| &file.path).any(|new| self.file(id).as_ref() == Some(new))
    }

    fn file(self, id: &TestId) -> Option<RepoPath> {
        let written =
            naming::written_at_base(self.input.examination, id).find_map(|test| Some(test.was.as_ref()?.file.clone()));
        written.or_else(|| resolve(&self.input.state.plan.check(self.check)?.cwd, id.file()?))
    }

    /// The rule that lets this test change, given that it passed at baseline and its new form fails on the base's source.
    fn redefined_by(self, id: &TestId) -> OrTrial<Option<&'static str>> {
        let written: Vec<_> = naming::written_at_base(self.input.examination, id).collect();
        let rule = exemptions::of_change(self.input, Some(id), &written);
        if rule.is_none()
            || naming::is_load_failure(self.input.examination, id)
            || !(passes(self.base, id) || self.passes_in_a_full_baseline(id)?)
        {
            return Ok(None);
        }
        let forms: Vec<&Definition> = written.iter().filter_map(|it| it.now.as_ref()).collect();
        let is_new_form = |other: &TestId| {
            other.without_case() == id.without_case()
                || forms.iter().any(|form| {
                    (naming::is_template(&form.name) || !naming::could_be(id, form)) && naming::could_be(other, form)
                })
        };
        let fails = self.fails_on_old_source(is_new_form, !forms.is_empty())?;
        Ok(rule.filter(|_| fails))
    }

    fn passes_in_a_full_baseline(self, id: &TestId) -> OrTrial<bool> {
        if !self.base.stopped_early || fails(self.base, id) {
            return Ok(false);
        }
        let again = self.input.run(Purpose::BaseAgain, &self.input.state.start.base_tree, &[self.check])?;
        Ok(again.iter().any(|result| passes(&result.outcome, id)))
    }

    fn fails_on_old_source(self, is_the_test: impl Fn(&TestId) -> bool, is_written: bool) -> OrTrial<bool> {
        let examination = self.input.examination;
        let on =
            |tree| Ok(self.input.run(Purpose::OldSource, tree, &[self.check])?.pop().map(|result| &result.outcome));
        let Some(whole) = on(&examination.old_source)? else { return Ok(false) };
        if failed(whole).any(&is_the_test) {
            return Ok(true);
        }
        if whole.reason != Some(Reason::BuildError) || examination.edited_alone == self.input.state.start.base_tree {
            return Ok(false);
        }
        let breaks = |alone: &Outcome| alone.reason == Some(Reason::BuildError) && self.base.reason != alone.reason;
        Ok(on(&examination.edited_alone)?
            .is_some_and(|alone| failed(alone).any(&is_the_test) || (is_written && breaks(alone))))
    }

    /// Whether there is an innocent reason why the check is not green, though no old test failed.
    fn is_explained(self, exempt: &mut Vec<Exemption>) -> OrTrial<bool> {
        let Self { input, base, now, old, .. } = self;
        let no_tests = Some(Reason::NoTests);
        if (base.reason == no_tests && old.reason == no_tests) || (is_red(now) && old.signature == now.signature) {
            return Ok(true);
        }
        if old.reason == Some(Reason::BuildError) || old.runners.is_empty() {
            return self.is_explained_by_the_edits(exempt);
        }
        if !is_red(old) || !finished(old) || old.failed > Some(0) {
            return Ok(false);
        }
        // Every old test passed, and something else is red: coverage that takes the new tests, or a later command.
        let check = input.state.plan.check(self.check);
        let needs_the_new_tests = check.is_some_and(|it| it.metric.is_some() || it.expect_failing != Expectation::None)
            || [&old.excerpt, &old.summary].iter().any(|said| said.to_lowercase().contains("coverage"));
        let mut tests_and_support = input.examination.test_side.iter().filter(|file| file.role != Role::Harness);
        if !needs_the_new_tests && tests_and_support.any(|file| file.beyond_tests) {
            return Ok(false);
        }
        if input.examination.old_harness == *input.state.head_tree() {
            return Ok(true);
        }
        let harnessed = input.run(Purpose::OldTests, &input.examination.old_harness, &[self.check])?;
        Ok(harnessed.iter().any(|result| result.outcome.is_green()))
    }

    /// The old tests could not even start, so each difference from them has to be accounted for on its own.
    fn is_explained_by_the_edits(self, exempt: &mut Vec<Exemption>) -> OrTrial<bool> {
        let Self { input, base, .. } = self;
        let examination = input.examination;
        let is_beyond_tests = examination.test_side.iter().any(|file| file.beyond_tests);
        let Some(support) = exemptions::of_support(input).filter(|_| base.is_green() || !is_beyond_tests) else {
            return Ok(false);
        };
        let changed =
            examination.tests.iter().filter(|it| it.is_edited() || it.is_removed() && it.removed_with.is_none());
        let (accepted, edited): (Vec<_>, Vec<_>) =
            changed.partition(|test| test.was.iter().any(|was| losses::is_accepted_as_written(input, was)));
        if accepted.is_empty() && edited.is_empty() {
            if let Some(&rule) = support.first().filter(|_| self.old.reason == Some(Reason::BuildError)) {
                let on_old_source = input.run(Purpose::OldSource, &examination.old_source, &[self.check])?;
                exempt.push(Exemption { rule: rule.into(), test: "the tests' helpers".into() });
                let calls_changed = examination.test_side.iter().any(|file| file.support == Support::CallsChanged);
                return Ok(calls_changed && on_old_source.iter().any(|result| is_red(&result.outcome)));
            }
            // Only imports and layout differ. That can satisfy a linter that runs first, but it must not be what builds.
            let is_lint = self.old.runners.is_empty() && self.old.reason.is_none() && !self.now.runners.is_empty();
            return Ok(is_lint && !is_beyond_tests);
        }
        let mut redefined = Vec::new();
        for test in edited {
            let Some((was, now)) = test.was.as_ref().zip(test.now.as_ref()) else { return Ok(false) };
            let passed = finished(base) && !base.failing().any(|id| naming::could_be(id, was));
            let Some(rule) = exemptions::of_change(input, None, &[test]).filter(|_| passed) else { return Ok(false) };
            if !self.fails_on_old_source(|id| naming::could_be(id, now), true)? {
                return Ok(false);
            }
            redefined.push(Exemption { rule: rule.into(), test: was.name.clone() });
        }
        exempt.extend(redefined);
        Ok(true)
    }
}
