//! Proof from just the tests that a rule is about. Where that shows nothing, the rule goes on with the whole suite.

use super::naming;
use super::trials::{OrTrial, ProofInput, failed, passes, with_status};
use crate::model::check::{Outcome, Reason, Status};
use crate::model::event::Purpose;
use crate::model::examination::{Definition, Role};
use crate::model::test_id::TestId;
use crate::rules::narrowing;

fn saves_time(input: ProofInput, check: &str) -> bool {
    input.state.plan.check(check).is_some_and(|check| narrowing::saves_time(input.state, check))
}

/// One id for each test, since a runner selects all the cases of a test together.
fn distinct<'a>(ids: impl Iterator<Item = &'a TestId>) -> Vec<TestId> {
    let mut ids: Vec<_> = ids.cloned().collect();
    ids.dedup_by(|later, earlier| later.without_case() == earlier.without_case());
    ids
}

fn have_passed(outcome: &Outcome, tests: &[TestId]) -> bool {
    failed(outcome).next().is_none()
        && tests.iter().all(|test| with_status(outcome, Status::Passed).any(|it| it == test))
}

/// What `fresh` tests say on the base's source, where they fail or cannot be built there.
pub fn failure_on_old_source<'a>(
    input: ProofInput<'a>,
    check: &str,
    fresh: &[&Definition],
) -> OrTrial<Option<&'a Outcome>> {
    let (tree, passed) =
        (&input.examination.old_source, input.now(check).into_iter().flat_map(|it| with_status(it, Status::Passed)));
    let tests = distinct(passed.filter(|id| fresh.iter().any(|test| naming::could_be(id, test))));
    let was_begun = input.narrowed(Purpose::OldSource).any(|trial| trial.request.only == tests);
    if tests.is_empty() || !(was_begun || saves_time(input, check)) {
        return Ok(None);
    }
    let Some(old) = input.run_only(Purpose::OldSource, tree, check, tests.clone())? else { return Ok(None) };
    if old.reason == Some(Reason::BuildError) || old.failing().any(TestId::is_load_failure) {
        return Ok(Some(old));
    }
    // A test that needs others to run before it fails alone whatever the source.
    let pass_alone = || {
        let alone = input.run_only(Purpose::FirstLook, input.state.head_tree(), check, tests.clone())?;
        OrTrial::Ok(alone.is_some_and(|alone| have_passed(alone, &tests)))
    };
    Ok((failed(old).next().is_some() && pass_alone()?).then_some(old))
}

/// Where tests were only added, the old ones ran on the snapshot as they were. Those that the change mended run once
/// more without the additions, which might be what mends them.
pub fn old_tests_hold(input: ProofInput, check: &str) -> OrTrial<bool> {
    let examination = input.examination;
    let has_only_additions = examination.test_side.iter().all(|file| file.role == Role::Tests && !file.beyond_tests)
        && examination.tests.iter().all(|test| test.is_added() || test.was == test.now)
        && examination.unreadable.is_empty()
        && !examination.facts(check).script_changed;
    let Some((base, now)) = input.at_base(check).zip(input.now(check)) else { return Ok(false) };
    let has_seen_every_test = base.lists_every_test
        && base.reason.is_none()
        && !base.stopped_early
        && !base.failing().any(TestId::is_load_failure);
    let was_begun = input.narrowed(Purpose::OldTests).any(|trial| trial.request.checks == [check]);
    if !has_only_additions || !has_seen_every_test || !(was_begun || saves_time(input, check)) {
        return Ok(false);
    }
    let mended = distinct(base.failing().filter(|id| passes(now, id)));
    if mended.is_empty() {
        return Ok(true);
    }
    let old = input.run_only(Purpose::OldTests, &examination.old_tests, check, mended.clone())?;
    Ok(old.is_some_and(|old| have_passed(old, &mended)))
}
