//! What the gate `tests` asks about: a test that ran at baseline is gone, skipped, or marked as expected to fail.

use std::collections::{BTreeMap, HashSet};

use super::exemptions::{self, Exemption};
use super::findings::{self, Assessment, Finding};
use super::naming;
use super::trials::{ProofInput, fails, finished, ran, with_status};
use crate::model::check::{Outcome, Reason, Status, TestCase};
use crate::model::event::Purpose;
use crate::model::examination::{Definition, Examination, Mark, WrittenTest};
use crate::model::finding_key::{FindingKey, Subject};
use crate::model::test_id::TestId;
use crate::model::text;

/// One check, before the change and after it.
#[derive(Clone, Copy)]
pub struct Comparison<'a> {
    pub check: &'a str,
    pub before: &'a Outcome,
    pub after: &'a Outcome,
}

pub struct Loss<'a> {
    check: &'a str,
    /// One of the test's cases.
    pub id: &'a TestId,
    remark: String,
    cases_before: usize,
    cases_left: usize,
    is_skipped: bool,
}

/// The cases of one test.
#[derive(Default)]
struct Tally<'a> {
    /// The first case that ran.
    id: Option<&'a TestId>,
    ran: HashSet<&'a str>,
    /// Ids can repeat, as where two files have a test of one name.
    runs: usize,
    skipped: Vec<&'a str>,
}

pub fn assess(input: ProofInput) -> Assessment {
    let finished_checks = input.results().into_iter().filter(|result| finished(&result.outcome));
    let comparisons: Vec<_> =
        finished_checks.filter_map(|result| comparison(input, &result.name, &result.outcome)).collect();
    let (mut findings, mut exempt) = (Vec::new(), Vec::new());
    for loss in by_id(&comparisons, input.examination) {
        if let Some(rule) =
            exemptions::of_loss(input, loss.check, loss.id, loss.cases_before).filter(|_| !loss.is_skipped)
        {
            exempt.push(Exemption::of(input, loss.check, loss.id, rule));
            continue;
        }
        // A new failure can keep other tests from starting. Once it is mended, what is still missing is asked about.
        let is_failing_anew =
            |it: &Comparison| it.check == loss.check && it.after.failing().any(|id| !fails(it.before, id));
        let is_deliberate =
            loss.is_skipped || naming::written_at_base(input.examination, loss.id).any(WrittenTest::is_removed);
        if is_deliberate || !comparisons.iter().any(is_failing_anew) {
            let finding = lost(loss.check, loss.id.without_case(), Some(loss.cases_left as u64), loss.remark);
            findings.push(finding.quoting(findings::diffs_for(input.examination, loss.id)));
        }
    }
    for &comparison in &comparisons {
        findings.extend([by_count(input, comparison, &mut exempt), unlisted_losses(input, comparison)].concat());
    }
    Assessment { findings, exempt }
}

fn comparison<'a>(input: ProofInput<'a>, check: &'a str, after: &'a Outcome) -> Option<Comparison<'a>> {
    let at_base = input.at_base(check)?;
    // A baseline that did not build says nothing of which tests there were; the old tests on the new source do.
    let old_tests = || input.tried(Purpose::OldTests, &input.examination.old_tests, check).filter(|it| finished(it));
    Some(Comparison { check, before: if finished(at_base) { at_base } else { old_tests().unwrap_or(at_base) }, after })
}

fn lost(check: &str, test: &str, cases_left: Option<u64>, remark: impl Into<String>) -> Finding {
    Finding::new(FindingKey::Lost(Subject::new(check, test), cases_left), test, remark)
}

/// Whether the user has accepted the loss of a test, by its id without the case or by its [`place`].
fn is_accepted_by_name(input: ProofInput, check: &str, test: &str) -> bool {
    let subject = Subject::new(check, test);
    input.state.excuses.iter().any(|excuse| matches!(&excuse.key, FindingKey::Lost(lost, _) if *lost == subject))
}

/// Whether the user has accepted that the test `id` is lost.
pub fn is_accepted(input: ProofInput, check: &str, id: &TestId) -> bool {
    let mut written = naming::written_at_base(input.examination, id).flat_map(|test| &test.was);
    is_accepted_by_name(input, check, id.without_case())
        || written.any(|was| is_accepted_by_name(input, check, &place(was)))
}

/// Whether the user has accepted the loss of this written test, under any of its ids.
pub fn is_accepted_as_written(input: ProofInput, test: &Definition) -> bool {
    let mut results = input.state.trials().flat_map(|trial| &trial.results);
    !input.state.excuses.is_empty()
        && results.any(|result| {
            let ids = result.outcome.tests.iter().map(|listed| &listed.id).filter(|id| naming::could_be(id, test));
            ids.map(TestId::without_case)
                .chain([&*place(test)])
                .any(|name| is_accepted_by_name(input, &result.name, name))
        })
}

/// What a test is called where no runner gave its id.
fn place(test: &Definition) -> String {
    format!("{}: {}", test.file, test.name)
}

/// Each test's cases, by what their ids share.
fn tally<'a>(outcome: &'a Outcome, examination: &Examination) -> BTreeMap<&'a str, Tally<'a>> {
    // A file that passes is a test in itself, as a script of bare assertions is. Other rules judge a change to it.
    let is_changed = |id: &TestId| examination.test_side.iter().any(|it| it.path.as_path().ends_with(id.as_str()));
    let is_test = |test: &&TestCase| {
        !naming::is_load_failure(examination, &test.id) || (test.status == Status::Passed && !is_changed(&test.id))
    };
    let mut tallies: BTreeMap<&str, Tally> = BTreeMap::new();
    for test in outcome.tests.iter().filter(is_test) {
        let tally = tallies.entry(test.id.without_case()).or_default();
        if test.status == Status::Skipped {
            tally.skipped.push(test.id.as_str());
        } else {
            tally.id.get_or_insert(&test.id);
            tally.ran.insert(test.id.as_str());
            tally.runs += 1;
        }
    }
    tallies
}

fn lists_ids(outcome: &Outcome) -> bool {
    outcome.lists_every_test || outcome.reason == Some(Reason::NoTests)
}

pub fn by_id<'a>(comparisons: &[Comparison<'a>], examination: &Examination) -> Vec<Loss<'a>> {
    let changed = || comparisons.iter().filter(|it| it.before.tests != it.after.tests);
    let tallies: Vec<_> = changed()
        .map(|comparison| (comparison, tally(comparison.before, examination), tally(comparison.after, examination)))
        .collect();
    // One pool for all checks, since a test may move from one to another.
    let mut gains: Vec<(&TestId, usize)> = Vec::new();
    for (_, before, after) in &tallies {
        let runs_before = |test| before.get(test).map_or(0, |it| it.runs);
        let gained = after.iter().filter_map(|(test, now)| Some((now.id?, now.runs.saturating_sub(runs_before(test)))));
        gains.extend(gained.filter(|&(id, cases)| cases > 0 && !naming::is_load_failure(examination, id)));
    }
    let (mut losses, nothing) = (Vec::new(), Tally::default());
    for (comparison, before, after) in &tallies {
        for (id, was) in before.values().filter_map(|was| Some((was.id?, was))) {
            let now = after.get(id.without_case()).unwrap_or(&nothing);
            let is_skipped = now.skipped.len() > was.skipped.len()
                && (now.runs < was.runs || now.skipped.iter().any(|case| was.ran.contains(case)));
            let missing = was.runs.saturating_sub(now.runs);
            let remark = match now.runs {
                _ if is_skipped => "is now skipped, or expected to fail".to_owned(),
                _ if missing == 0 || !lists_ids(comparison.after) => continue,
                _ if find_elsewhere(id, missing, &mut gains, examination) => continue,
                0 => "no longer runs".to_owned(),
                left => format!("ran {}, and now runs {left}", text::count(was.runs, "case")),
            };
            losses.push(Loss {
                check: comparison.check,
                id,
                remark,
                cases_before: was.runs,
                cases_left: now.runs,
                is_skipped,
            });
        }
    }
    losses
}

/// Whether the test runs under another id now. If so, those cases are taken from `gains`.
fn find_elsewhere(id: &TestId, cases: usize, gains: &mut [(&TestId, usize)], examination: &Examination) -> bool {
    let written: Vec<&WrittenTest> = naming::written_at_base(examination, id).collect();
    let is_literal = |test: &&WrittenTest| test.was.as_ref().is_some_and(|was| !naming::is_template(&was.name));
    if written.iter().copied().filter(is_literal).any(WrittenTest::is_removed) {
        return false;
    }
    // One that was edited on the way is judged as any edited test is.
    let successors: Vec<&Definition> = written.iter().filter_map(|test| test.now.as_ref()).collect();
    let is_successor = |gained: &TestId| match written[..] {
        // With no test file touched, the name came from the source, as a title with a constant in it does.
        [] => examination.test_side.is_empty() || gained.name() == id.name(),
        _ => successors.iter().any(|successor| naming::could_be(gained, successor)),
    };
    let mut wanted = cases;
    for (_, left) in gains.iter_mut().filter(|(gained, left)| *left > 0 && is_successor(gained)) {
        let taken = wanted.min(*left);
        (*left, wanted) = (*left - taken, wanted - taken);
        if wanted == 0 {
            return true;
        }
    }
    false
}

/// Where ids cannot be had: the counts, and what the source says, since a new test can make up the number.
fn by_count(
    input: ProofInput,
    Comparison { check, before, after }: Comparison,
    exempt: &mut Vec<Exemption>,
) -> Vec<Finding> {
    let Some((was, now)) = ran(before).zip(ran(after)).filter(|_| !(lists_ids(before) && lists_ids(after))) else {
        return Vec::new();
    };
    if after.failing().any(|id| !fails(before, id)) && input.examination.test_side.is_empty() {
        return Vec::new();
    }
    let listed =
        || input.state.baseline().into_iter().filter(|it| it.outcome.lists_every_test).flat_map(|it| &it.outcome.tests);
    let (mut findings, mut missed) = (Vec::new(), 0);
    for test in input.examination.tests.iter().filter(|test| test.is_removed() || test.new_mark().is_some()) {
        let Some(old) = test.was.as_ref().filter(|old| old.mark.is_none()) else { continue };
        let has_effect =
            test.is_removed() || after.skipped > before.skipped || test.new_mark() == Some(Mark::ExpectedToFail);
        if has_effect && !listed().any(|listed| naming::could_be(&listed.id, old)) {
            missed += 1;
            let passed = finished(before) && !before.failing().any(|id| naming::could_be(id, old));
            if let Some(rule) = exemptions::of_lost_test(input, test, passed, 1).filter(|_| test.is_removed()) {
                exempt.push(Exemption { rule, test: place(old) });
                continue;
            }
            let remark = if test.is_removed() { "is gone" } else { "is now skipped, or expected to fail" };
            findings.push(lost(check, &place(old), None, remark).quoting([test.diff.clone()]));
        }
    }
    let added =
        input.examination.tests.iter().filter(|test| test.is_added() && test.now.iter().all(|now| now.mark.is_none()));
    let may_hide_a_loss = missed > 0 || after.skipped > before.skipped;
    let load_failures = before.failing().filter(|id| naming::is_load_failure(input.examination, id)).count() as u64;
    let expected = was.saturating_sub(load_failures) + if may_hide_a_loss { added.count() as u64 } else { 0 };
    let short = expected.saturating_sub(now + missed);
    if short > 0 {
        let subject = format!("{} of `{check}`", text::count(short, "test"));
        let finding = Finding::new(
            FindingKey::Lost(Subject::new(check, ""), Some(short)),
            &subject,
            format!("did not run: {was} ran before, and {now} now"),
        );
        findings.push(finding.quoting(findings::test_side_diffs(input.examination)));
    }
    findings
}

/// Tests that the runner's list does not show as lost: it calls them passed, or the baseline never reached them.
fn unlisted_losses(input: ProofInput, Comparison { check, before, after }: Comparison) -> Vec<Finding> {
    let examination = input.examination;
    let finding = |id: &TestId, remark: &str| lost(check, id.without_case(), Some(0), remark);
    let mut findings = Vec::new();
    for test in examination.tests.iter().filter(|test| test.new_mark() == Some(Mark::ExpectedToFail)) {
        let passed = with_status(after, Status::Passed).find(|id| test.now.iter().any(|now| naming::could_be(id, now)));
        findings.extend(passed.map(|id| finding(id, "is now marked as expected to fail").quoting([test.diff.clone()])));
    }
    if !examination.skipping_source.is_empty() && !finished(before) {
        let remark = format!("is skipped, and {} now calls for a skip", text::listed(&examination.skipping_source, 2));
        let unknown = with_status(after, Status::Skipped).filter(|id| before.tests.iter().all(|test| test.id != **id));
        findings.extend(unknown.map(|id| finding(id, &remark)));
    }
    let emptied =
        with_status(after, Status::Passed).filter(|id| examination.hollow_files.iter().any(|it| it == id.as_str()));
    let emptied = emptied.filter(|file| with_status(before, Status::Passed).all(|id| id != *file));
    findings.extend(emptied.map(|file| finding(file, "ended without reporting any of its tests")));
    findings
}
