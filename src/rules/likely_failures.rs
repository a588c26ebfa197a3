//! The tests and checks that are likely to fail run first, so that a red goes back to the agent without the whole suite.

use std::collections::BTreeSet;

use super::caps::is_capped;
use super::narrowing;
use crate::lang;
use crate::lang::syntax::SourceTest;
use crate::lang::test_side::is_test_side;
use crate::model::change::{Change, ChangeKind};
use crate::model::check::{CheckResult, Failure, Verdict};
use crate::model::event::{Purpose, TrialRequest};
use crate::model::files::Files;
use crate::model::finding_key::{FindingKey, Subject};
use crate::model::plan::{Check, Expectation, Narrowing};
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
    let seen = judgement.first_look();
    if !seen.is_empty() {
        let is_news = !state.earlier_passes().any(|earlier| fails_alike(earlier, &seen));
        let is_red = is_news && seen.iter().any(|result| sends_back(state, judgement, result));
        return if is_red { Look::IsRed } else { Look::RunAll };
    }
    let was_tried = |check: &Check| judgement.trials.iter().any(|it| it.request.checks.contains(&check.name));
    let mut due: Vec<_> = state.plan.checks.iter().filter(|check| !was_tried(check)).collect();
    due.sort_by(|one, other| seconds_with_builds(state, one).total_cmp(&seconds_with_builds(state, other)));
    due.sort_by_key(|check| !failed_last_time(state, check));
    let request = |check| quick_check(state, judgement, check).or_else(|| few_tests(state, judgement, check));
    due.into_iter().find_map(request).map_or(Look::RunAll, Look::Try)
}

/// Whether `earlier` was sent back after a first look, and that fails in `now` just as it did then.
pub fn is_repeated(earlier: &Judgement, now: &Judgement) -> bool {
    let then = signatures(&earlier.first_look());
    earlier.results(Purpose::Snapshot).is_empty() && !then.is_empty() && then == signatures(&now.first_look())
}

/// Of each failing test, or of the check as a whole where it names none.
fn signatures<'a>(results: &[&'a CheckResult]) -> BTreeSet<(&'a str, &'a str)> {
    let of_one = |&CheckResult { name, outcome, .. }: &&'a CheckResult| {
        let whole = outcome.failures.is_empty().then_some(&outcome.signature);
        outcome.failures.iter().map(|failure| &failure.signature).chain(whole).map(|it| (name.as_str(), it.as_str()))
    };
    results.iter().flat_map(of_one).collect()
}

/// Whether all of `seen` failed in the same way on that pass.
fn fails_alike(earlier: &Judgement, seen: &[&CheckResult]) -> bool {
    signatures(seen).is_subset(&signatures(&[earlier.results(Purpose::Snapshot), earlier.first_look()].concat()))
}

fn sends_back(state: &RunState, judgement: &Judgement, result: &CheckResult) -> bool {
    let outcome = &result.outcome;
    if !outcome.failures.is_empty() {
        return outcome.failures.iter().any(|failure| cannot_be_tolerated(state, result, failure));
    }
    // Out of its turn, a check such as `coverage report` fails for want of the tests. It then names no changed file.
    let is_named = |change: &Change| outcome.excerpt.contains(&*String::from_utf8_lossy(change.path.name()));
    state.baseline().iter().any(|base| base.name == result.name && base.outcome.is_green())
        && result.rewrote.is_empty()
        && judgement.snapshot.changes.iter().any(is_named)
}

fn failed_last_time(state: &RunState, check: &Check) -> bool {
    let last = state.earlier_passes().next_back().map_or_else(|| state.baseline(), Judgement::verdicts);
    last.iter().any(|result| result.name == check.name && result.outcome.verdict == Verdict::Red)
}

/// The check, after the earlier ones that run no tests, since they may build what it runs.
fn with_builds(state: &RunState, check: &Check) -> Vec<String> {
    let earlier = state.plan.checks.iter().take_while(|it| it.name != check.name);
    let builds = earlier.filter(|it| !it.hidden && narrowing::last_whole_run(state, &it.name).is_none());
    builds.chain([check]).map(|it| it.name.clone()).collect()
}

fn seconds_with_builds(state: &RunState, check: &Check) -> f64 {
    with_builds(state, check).iter().map(|name| narrowing::seconds(state, name)).sum()
}

/// All of a check that failed last time, where it is quick beside the others.
fn quick_check(state: &RunState, judgement: &Judgement, check: &Check) -> Option<TrialRequest> {
    let checks = with_builds(state, check);
    let is_due = failed_last_time(state, check)
        && !check.hidden
        && check.expect_failing == Expectation::None
        && checks.len() < state.plan.checks.len()
        && narrowing::is_a_small_part(state, seconds_with_builds(state, check));
    is_due.then(|| TrialRequest::whole(Purpose::FirstLook, judgement.snapshot.tree.clone(), checks, true))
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

fn few_tests(state: &RunState, judgement: &Judgement, check: &Check) -> Option<TrialRequest> {
    let whole = narrowing::last_whole_run(state, &check.name).filter(|_| narrowing::saves_time(state, check))?;
    let last = state.latest_results().into_iter().filter(|result| result.name == check.name);
    let failed = last.flat_map(|result| &result.outcome.failures).filter(|it| !is_waived(state, &check.name, it));
    let failed = failed.map(|failure| &failure.id).filter(|id| !state.is_fix() || !is_left_by_fix(state, check, id));
    let mut only: Vec<TestId> = failed.cloned().collect();
    if names_files(whole) {
        only.extend(changed_test_files(judgement, check, whole));
    } else {
        let is_new = |test: &&TestId| only.iter().all(|failed| failed.name() != test.name());
        only.extend(judgement.snapshot.written_tests.iter().filter(is_new).cloned().collect::<Vec<_>>());
    }

    let is_selected = |id: &TestId| only.iter().any(|it| it == id || id.file() == Some(it.as_str()));
    let selected = whole.outcome.tests.iter().filter(|test| is_selected(&test.id)).count().max(only.len()) as u64;
    let is_small = selected * 2 <= narrowing::tests_run(whole) || state.plan.narrowing == Narrowing::Always;
    let (checks, tree) = (with_builds(state, check), judgement.snapshot.tree.clone());
    (!only.is_empty() && is_small)
        .then(|| TrialRequest { checks, ..TrialRequest::narrowed(Purpose::FirstLook, tree, &check.name, only) })
}

fn is_left_by_fix(state: &RunState, check: &Check, test: &TestId) -> bool {
    let mut at_baseline = state.baseline().into_iter().flat_map(|result| result.outcome.failing());
    !is_demanded(state, &check.name, test) && at_baseline.any(|old| old == test)
}

/// Whether each test's id has the path of its file, so that the runner can be given files.
fn names_files(whole: &CheckResult) -> bool {
    whole.outcome.tests.iter().all(|test| test.id.file().is_some_and(|file| file.contains('.')))
}

pub fn selects_by_name(state: &RunState) -> bool {
    let slow = state.plan.checks.iter().filter(|check| narrowing::saves_time(state, check));
    slow.filter_map(|check| narrowing::last_whole_run(state, &check.name)).any(|whole| !names_files(whole))
}

/// The tests that are new or edited. Each id has its file's stem, which is the class for runners that want one.
pub fn written_tests(base: &dyn Files, snapshot: &dyn Files, changes: &[Change]) -> Vec<TestId> {
    let (old, new, mut written) = (lang::project(base), lang::project(snapshot), Vec::new());
    for Change { path, from, .. } in changes.iter().filter(|change| !change.held_back) {
        let source = new.source(path);
        if !is_test_side(path) && source.first_inline_test().is_none() {
            continue;
        }
        let before = old.source(from.as_ref().unwrap_or(path)).tests(path);
        let is_old = |test: &SourceTest| before.iter().any(|old| old.definition == test.definition);
        let stem = path.as_path().file_stem().unwrap_or_default().to_string_lossy();
        let names = source.tests(path).into_iter().filter(|test| !is_old(test)).map(|test| test.definition.name);
        written.extend(names.map(|name| TestId::new(&format!("{stem}.{name}"), "", &name, "")));
    }
    written
}

/// For a runner that names its tests by file: the changed files that are like those which it has run.
fn changed_test_files(judgement: &Judgement, check: &Check, whole: &CheckResult) -> Vec<TestId> {
    // All the extensions of its language, so that a first `.tsx` file counts among `.ts` files.
    let kind = |file: &str| {
        let extension = file.rsplit_once('.')?.1;
        let language = lang::facts().find(|facts| facts.extensions.has(extension));
        Some(language.map_or(extension, |facts| facts.extensions.0).to_owned())
    };
    let kinds: BTreeSet<_> = whole.outcome.tests.iter().filter_map(|test| kind(test.id.file()?)).collect();
    let changes =
        judgement.snapshot.changes.iter().filter(|it| it.kind != ChangeKind::Deleted && is_test_side(&it.path));
    let files = changes.filter_map(|change| change.path.as_path().strip_prefix(check.cwd.as_path()).ok()?.to_str());
    files.filter(|file| kind(file).is_some_and(|it| kinds.contains(&it))).map(TestId::of_file).collect()
}
