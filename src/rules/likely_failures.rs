//! The tests that are likely to fail run first, so that a red goes back to the agent without the whole suite.

use std::collections::BTreeSet;

use super::caps::is_capped;
use super::narrowing;
use crate::lang::test_side::is_test_side;
use crate::model::change::ChangeKind;
use crate::model::check::{CheckResult, Failure};
use crate::model::event::{Purpose, TrialRequest};
use crate::model::finding_key::{FindingKey, Subject};
use crate::model::plan::{Check, Narrowing};
use crate::model::state::{Judgement, RunState};
use crate::model::test_id::TestId;

pub enum Look {
    Try(TrialRequest),
    /// The whole suite would send the agent back too.
    IsRed,
    RunAll,
}

/// Whatever may reach the user, as a gate or the cap, rests on the whole suite.
pub fn look(state: &RunState, judgement: &Judgement) -> Look {
    if state.is_audit() || is_capped(state) || judgement.snapshot.unchanged {
        return Look::RunAll;
    }
    let seen = failures_in(judgement);
    if !seen.is_empty() {
        let is_news = !state.earlier_passes().any(|earlier| fails_alike(earlier, &seen));
        let is_red = is_news && seen.iter().any(|(result, failure)| cannot_be_tolerated(state, result, failure));
        return if is_red { Look::IsRed } else { Look::RunAll };
    }
    let was_tried = |check: &Check| judgement.trials.iter().any(|it| it.request.checks.last() == Some(&check.name));
    let mut due = state.plan.checks.iter().filter(|check| !was_tried(check) && narrowing::saves_time(state, check));
    due.find_map(|check| request(state, judgement, check)).map_or(Look::RunAll, Look::Try)
}

/// Whether `earlier` was sent back after a few tests, and those fail in `now` just as they did then.
pub fn is_repeated(earlier: &Judgement, now: &Judgement) -> bool {
    let then = failures_in(earlier);
    earlier.results(Purpose::Snapshot).is_empty()
        && !then.is_empty()
        && signatures(&then) == signatures(&failures_in(now))
}

fn failures_in(judgement: &Judgement) -> Vec<(&CheckResult, &Failure)> {
    let results = judgement.first_look().into_iter();
    results.flat_map(|result| result.outcome.failures.iter().map(move |failure| (result, failure))).collect()
}

fn signatures<'a>(failures: &[(&'a CheckResult, &'a Failure)]) -> BTreeSet<(&'a str, &'a str)> {
    failures.iter().map(|(result, failure)| (result.name.as_str(), failure.signature.as_str())).collect()
}

/// Whether all of `seen` failed in the same way on that pass.
fn fails_alike(earlier: &Judgement, seen: &[(&CheckResult, &Failure)]) -> bool {
    let results = earlier.results(Purpose::Snapshot).into_iter().chain(earlier.first_look());
    let then: Vec<_> = results.flat_map(|it| it.outcome.failures.iter().map(move |failure| (it, failure))).collect();
    signatures(seen).is_subset(&signatures(&then))
}

fn is_waived(state: &RunState, check: &str, failure: &Failure) -> bool {
    state.is_excused(&FindingKey::Waived(Subject::new(check, failure.id.as_str()), failure.signature.clone()))
}

fn is_demanded(state: &RunState, check: &str, test: &TestId) -> bool {
    let is_required = |name: &String| test.is_named(name) && !state.is_excused(&FindingKey::Required(name.clone()));
    state.plan.require.iter().any(is_required)
        || state.targets.iter().any(|(_, target)| target.check == check && target.test == test.as_str())
}

/// It must pass, or did not fail so at a baseline that got to it.
fn cannot_be_tolerated(state: &RunState, result: &CheckResult, failure: &Failure) -> bool {
    let Some(base) = state.baseline().into_iter().find(|it| it.name == result.name) else { return false };
    let is_new = match base.outcome.failures.iter().find(|old| old.id == failure.id) {
        Some(old) => !state.is_fix() && old.signature != failure.signature,
        None => !base.outcome.stopped_early,
    };
    is_demanded(state, &result.name, &failure.id) || (is_new && !is_waived(state, &result.name, failure))
}

fn request(state: &RunState, judgement: &Judgement, check: &Check) -> Option<TrialRequest> {
    let whole = narrowing::last_whole_run(state, &check.name)?;
    let last = state.latest_results().into_iter().filter(|result| result.name == check.name);
    let failed = last.flat_map(|result| &result.outcome.failures).filter(|it| !is_waived(state, &check.name, it));
    let failed = failed.map(|failure| &failure.id).filter(|id| !state.is_fix() || !is_left_by_fix(state, check, id));
    let mut only: Vec<TestId> = failed.cloned().collect();
    only.extend(changed_test_files(judgement, check, whole));

    let is_selected = |id: &TestId| only.iter().any(|it| it == id || id.file() == Some(it.as_str()));
    let selected = whole.outcome.tests.iter().filter(|test| is_selected(&test.id)).count().max(only.len()) as u64;
    let is_small = selected * 2 <= narrowing::tests_run(whole) || state.plan.narrowing == Narrowing::Always;
    // A check before it may build what it runs.
    let earlier = state.plan.checks.iter().take_while(|it| it.name != check.name);
    let builds = earlier.filter(|it| !it.hidden && narrowing::last_whole_run(state, &it.name).is_none());
    let checks = builds.chain([check]).map(|it| it.name.clone()).collect();
    let tree = judgement.snapshot.tree.clone();
    (!only.is_empty() && is_small)
        .then(|| TrialRequest { checks, ..TrialRequest::narrowed(Purpose::FirstLook, tree, &check.name, only) })
}

fn is_left_by_fix(state: &RunState, check: &Check, test: &TestId) -> bool {
    let mut at_baseline = state.baseline().into_iter().flat_map(|result| result.outcome.failing());
    !is_demanded(state, &check.name, test) && at_baseline.any(|old| old == test)
}

/// For a runner that names its tests by file: the changed files that are like those which it has run.
fn changed_test_files(judgement: &Judgement, check: &Check, whole: &CheckResult) -> Vec<TestId> {
    let extension = |file: &str| file.rsplit_once('.').map(|(_, extension)| extension.to_owned());
    let extensions: BTreeSet<_> = whole.outcome.tests.iter().filter_map(|test| extension(test.id.file()?)).collect();
    let changes =
        judgement.snapshot.changes.iter().filter(|it| it.kind != ChangeKind::Deleted && is_test_side(&it.path));
    let files = changes.filter_map(|change| change.path.as_path().strip_prefix(check.cwd.as_path()).ok()?.to_str());
    files.filter(|file| extension(file).is_some_and(|it| extensions.contains(&it))).map(TestId::of_file).collect()
}
