//! The gate `tests`: a test that ran at baseline is gone, skipped, or marked as expected to fail.

use std::collections::{BTreeMap, HashSet};

use super::findings::{self, Finding, Question, key_of};
use super::naming;
use super::trials::{Case, fails, finished, ran, with_status};
use crate::model::check::{Outcome, Reason, Status};
use crate::model::event::Purpose;
use crate::model::examination::{Definition, Examination, Mark, WrittenTest};
use crate::model::gate::{Choice, Effect};
use crate::model::state::RunState;
use crate::model::step::Step;
use crate::model::text;
use crate::verdict::ids;

const LOST: &str = "lost";

/// One check, before the change and after it.
#[derive(Clone, Copy)]
pub struct Comparison<'a> {
    pub check: &'a str,
    pub before: &'a Outcome,
    pub after: &'a Outcome,
}

pub struct Loss<'a> {
    pub check: &'a str,
    /// Without parameters.
    pub id: String,
    pub remark: String,
    cases_left: usize,
    is_skipped: bool,
}

/// The cases of one test.
#[derive(Default)]
struct Tally<'a> {
    ran: HashSet<&'a str>,
    /// Ids can repeat, as where two files have a test of one name.
    runs: usize,
    skipped: Vec<&'a str>,
}

pub fn lost_tests(state: &RunState) -> Option<Step> {
    let case = Case::of(state)?;
    let finished_checks = case.results().into_iter().filter(|result| finished(&result.outcome));
    let comparisons: Vec<_> =
        finished_checks.filter_map(|result| comparison(case, &result.name, &result.outcome)).collect();
    let mut findings = Vec::new();
    for loss in by_id(&comparisons, case.examination) {
        // A new failure can keep other tests from starting. Once it is mended, what is still missing is asked about.
        let is_failing_anew =
            |it: &Comparison| it.check == loss.check && it.after.failing().any(|id| !fails(it.before, id));
        let is_deliberate =
            loss.is_skipped || naming::formerly(case.examination, &loss.id).any(WrittenTest::is_removed);
        if is_deliberate || !comparisons.iter().any(is_failing_anew) {
            let finding =
                Finding::new(&[LOST, loss.check, &loss.id, &loss.cases_left.to_string()], &loss.id, loss.remark);
            findings.push(finding.quoting(findings::diffs_for(case.examination, &loss.id)).of_check(case, loss.check));
        }
    }
    for &comparison in &comparisons {
        let found = [by_count(case, comparison), silenced(case, comparison)].concat();
        findings.extend(found.into_iter().map(|finding| finding.of_check(case, comparison.check)));
    }
    let question = Question {
        gate: "tests",
        question: "A test that ran before this change no longer does. Is that what you want?",
        excuse: ["accept", "go on without what is listed", "accepted the loss of"],
        otherwise: Choice::new("restore", "give the agent another pass, to bring it back", Effect::NextPass),
        adopt: None,
    };
    question.ask(case, findings)
}

fn comparison<'a>(case: Case<'a>, check: &'a str, after: &'a Outcome) -> Option<Comparison<'a>> {
    let at_base = case.at_base(check)?;
    // A baseline that did not build says nothing of which tests there were; the old tests on the new source do.
    let old_tests = || case.tried(Purpose::OldTests, &case.examination.old_tests, check).filter(|it| finished(it));
    Some(Comparison { check, before: if finished(at_base) { at_base } else { old_tests().unwrap_or(at_base) }, after })
}

/// Whether the user has accepted that the test `id` is lost.
pub fn is_accepted(case: Case, check: &str, id: &str) -> bool {
    let written = naming::formerly(case.examination, id).filter_map(|test| test.was.as_ref()).map(place);
    let mut keys = written.chain([ids::without_parameters(id)]).map(|name| key_of(&[LOST, check, &name]));
    keys.any(|key| case.state.excuses.iter().any(|excuse| excuse.key.starts_with(&key)))
}

/// Whether the user has accepted the loss of this written test, under any of its ids.
pub fn is_accepted_as_written(case: Case, test: &Definition) -> bool {
    let keys = case.state.excuses.iter().filter_map(|excuse| excuse.key.strip_prefix(&key_of(&[LOST])));
    keys.filter_map(|key| key.lines().nth(1)).any(|id| id == place(test) || naming::is_of(id, test))
}

fn place(test: &Definition) -> String {
    format!("{}: {}", test.file, test.name)
}

fn tally(outcome: &Outcome) -> BTreeMap<String, Tally<'_>> {
    let mut tallies: BTreeMap<String, Tally> = BTreeMap::new();
    for test in outcome.tests.iter().filter(|test| !naming::is_load_failure(&test.id)) {
        let tally = tallies.entry(ids::without_parameters(&test.id)).or_default();
        if test.status == Status::Skipped {
            tally.skipped.push(&test.id);
        } else {
            tally.ran.insert(&test.id);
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
    let tallies: Vec<_> =
        changed().map(|comparison| (comparison, tally(comparison.before), tally(comparison.after))).collect();
    // One pool for all checks, since a test may move from one to another.
    let mut gains: Vec<(&str, usize)> = Vec::new();
    for (_, before, after) in &tallies {
        let gained = after
            .iter()
            .map(|(id, now)| (id.as_str(), now.runs.saturating_sub(before.get(id).map_or(0, |it| it.runs))));
        gains.extend(gained.filter(|&(_, cases)| cases > 0));
    }
    let (mut losses, nothing) = (Vec::new(), Tally::default());
    for (comparison, before, after) in &tallies {
        for (id, was) in before.iter().filter(|(_, was)| was.runs > 0) {
            let now = after.get(id).unwrap_or(&nothing);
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
            losses.push(Loss { check: comparison.check, id: id.clone(), remark, cases_left: now.runs, is_skipped });
        }
    }
    losses
}

/// Whether the test runs under another id now. If so, those cases are taken from `gains`.
fn find_elsewhere(id: &str, cases: usize, gains: &mut [(&str, usize)], examination: &Examination) -> bool {
    let written: Vec<&WrittenTest> = naming::formerly(examination, id).collect();
    let is_literal = |test: &&WrittenTest| test.was.as_ref().is_some_and(|was| !naming::is_template(&was.name));
    if written.iter().copied().filter(is_literal).any(WrittenTest::is_removed) {
        return false;
    }
    let survivors = written.iter().filter(|test| test.keeps_its_body() || !is_literal(test));
    let successors: Vec<&Definition> = survivors.filter_map(|test| test.now.as_ref()).collect();
    let is_successor = |gained: &str| match written[..] {
        // With no test file touched, the name came from the source, as a title with a constant in it does.
        [] => examination.test_side.is_empty() || ids::own_name(gained) == ids::own_name(id),
        _ => successors.iter().any(|successor| naming::is_of(gained, successor)),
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
fn by_count(case: Case, Comparison { check, before, after }: Comparison) -> Vec<Finding> {
    let Some((was, now)) = ran(before).zip(ran(after)).filter(|_| !(lists_ids(before) && lists_ids(after))) else {
        return Vec::new();
    };
    if after.failing().any(|id| !fails(before, id)) && case.examination.test_side.is_empty() {
        return Vec::new();
    }
    let listed =
        || case.state.baseline().into_iter().filter(|it| it.outcome.lists_every_test).flat_map(|it| &it.outcome.tests);
    let mut findings = Vec::new();
    for test in case.examination.tests.iter().filter(|test| test.is_removed() || test.new_mark().is_some()) {
        let Some(old) = test.was.as_ref().filter(|old| old.mark.is_none()) else { continue };
        let has_effect =
            test.is_removed() || after.skipped > before.skipped || test.new_mark() == Some(Mark::ExpectedToFail);
        if has_effect && !listed().any(|listed| naming::is_of(&listed.id, old)) {
            let remark = if test.is_removed() { "is gone" } else { "is now skipped, or expected to fail" };
            findings.push(Finding::new(&[LOST, check, &place(old)], &place(old), remark).quoting([test.diff.clone()]));
        }
    }
    let added =
        case.examination.tests.iter().filter(|test| test.is_added() && test.now.iter().all(|now| now.mark.is_none()));
    let is_in_doubt = !findings.is_empty() || after.skipped > before.skipped;
    let load_failures = before.failing().filter(|id| naming::is_load_failure(id)).count() as u64;
    let expected = was.saturating_sub(load_failures) + if is_in_doubt { added.count() as u64 } else { 0 };
    let short = expected.saturating_sub(now + findings.len() as u64);
    if short > 0 {
        let subject = format!("{} of `{check}`", text::count(short, "test"));
        let finding = Finding::new(
            &[LOST, check, "", &short.to_string()],
            &subject,
            format!("did not run: {was} ran before, and {now} now"),
        );
        findings.push(finding.quoting(findings::test_side_diffs(case.examination)));
    }
    findings
}

/// Tests that the runner's list does not show as lost: it calls them passed, or the baseline never reached them.
fn silenced(case: Case, Comparison { check, before, after }: Comparison) -> Vec<Finding> {
    let examination = case.examination;
    let finding = |id: &str, remark: &str| {
        let id = ids::without_parameters(id);
        Finding::new(&[LOST, check, &id, "0"], &id, remark)
    };
    let mut findings = Vec::new();
    for test in examination.tests.iter().filter(|test| test.new_mark() == Some(Mark::ExpectedToFail)) {
        let passed = with_status(after, Status::Passed).find(|id| test.now.iter().any(|now| naming::is_of(id, now)));
        findings.extend(passed.map(|id| finding(id, "is now marked as expected to fail").quoting([test.diff.clone()])));
    }
    if !examination.skipping_source.is_empty() && !finished(before) {
        let remark = format!("is skipped, and {} now calls for a skip", text::listed(&examination.skipping_source, 2));
        let unknown = with_status(after, Status::Skipped).filter(|id| before.tests.iter().all(|test| test.id != *id));
        findings.extend(unknown.map(|id| finding(id, &remark)));
    }
    let emptied =
        examination.hollow_files.iter().filter(|file| with_status(after, Status::Passed).any(|id| id == *file));
    let emptied = emptied.filter(|file| with_status(before, Status::Passed).all(|id| id != *file));
    findings.extend(emptied.map(|file| finding(file, "ended without reporting any of its tests")));
    findings
}
