//! The projects inside the repository that a change touches, and whose own tests the checks do not run.

use std::collections::BTreeSet;

use super::reading::results::{collected, snapshot_results};
use super::{naming, non_source, trials};
use crate::lang::detection::{command_for, in_folder};
use crate::lang::folder::{DetectedCommand, Folder};
use crate::lang::language::Language;
use crate::lang::{self, LANGUAGES, test_side};
use crate::model::change::Change;
use crate::model::check::{CheckResult, Outcome, Verdict};
use crate::model::files::{Files, Overlay};
use crate::model::layout::files_under;
use crate::model::path::RepoPath;
use crate::model::plan::Check;
use crate::model::state::{Judgement, RunState};
use crate::model::test_id::TestId;
use crate::rules::caps;

/// How many of a project's tests are looked for among those that ran.
const SAMPLE: usize = 16;

#[derive(Default)]
pub struct NestedProjects {
    /// The checks that the latest snapshot needs besides the plan's own, whether or not they have joined yet.
    pub checks: Vec<Check>,
    /// Projects that cannot be given a check: they have no command that works, or the change adds or removes them.
    pub unchecked: Vec<RepoPath>,
}

pub struct Trees<'a> {
    pub base: &'a dyn Files,
    pub snapshot: &'a dyn Files,
    /// The base's root, with what the checkout has installed, since a command may name a virtualenv.
    pub installed: Folder<'a>,
}

/// Of projects inside each other only the outermost gets a check, which may turn out to test the others.
pub fn find(state: &RunState, trees: &Trees) -> NestedProjects {
    let changed = || state.changes().iter().flat_map(Change::paths).filter(|path| !test_side::is_prose(path));
    // `packages/env` may be a project, where a top-level `env` is none. Nor is `api/tests`, whatever manifest it has.
    let is_own = |path: &RepoPath| {
        let mut above = path.lineage().filter(|it| !it.is_root()).skip(usize::from(path.parents().count() > 1));
        above.all(|it| trees.installed.may_be_own(it.name())) && !test_side::is_a_directory_of_tests(path)
    };
    let touched: BTreeSet<_> = changed().flat_map(RepoPath::parents).filter(|it| !it.is_root() && is_own(it)).collect();
    let is_in_both = |path: &RepoPath| [trees.base, trees.snapshot].iter().all(|files| lang::is_project(*files, path));
    let was_dropped =
        |path: &RepoPath| state.current().is_some_and(|it| it.dropped_checks.iter().any(|it| it.0.cwd == *path));
    let mut joined = state.joined_checks();
    joined.retain(|check| touched.contains(&check.cwd) && is_in_both(&check.cwd));

    let (mut found, either) = (NestedProjects::default(), Overlay(trees.base, trees.snapshot));
    for path in touched {
        if found.checks.iter().any(|check| path.is_within(&check.cwd)) {
            continue;
        }
        let (project, installed) =
            (Folder { files: &either, path: path.clone(), ..trees.installed }, Folder { path, ..trees.installed });
        for language in project.projects().filter_map(|facts| LANGUAGES.iter().find(|it| it.facts() == facts)) {
            let command =
                command_for(*language, &installed).filter(|_| is_in_both(&project.path) && !was_dropped(&project.path));
            let has_its_check = command.is_some() && state.plan.checks.iter().any(|it| it.cwd == project.path);
            if has_its_check || !has_tests_that_did_not_run(state, *language, &project, trees.base) {
                continue;
            }
            let is_source = |file: &RepoPath| file.is_within(&project.path) && non_source::part(file).is_none();
            if let Some(DetectedCommand { command, .. }) = command {
                let check = in_folder(&project, Check { timeout: state.plan.timeout, ..Check::shell(command) });
                found.checks.extend(state.plan.check(&check.name).is_none().then_some(check));
            } else if was_dropped(&project.path) || changed().any(is_source) {
                found.unchecked.push(project.path.clone());
            }
        }
    }
    // Two languages may share a Makefile.
    found.checks.dedup();
    found.unchecked.dedup();
    NestedProjects { checks: [joined, found.checks].concat(), ..found }
}

/// A joined check that runs no test, both at its baseline and now: its runner is not installed, for example. One that is red
/// may be the task itself, so the agent sees it once first.
pub fn unusable_check(state: &RunState) -> Option<String> {
    let may_wait = !state.is_audit() && !caps::is_capped(state);
    let was_seen =
        |now: &CheckResult| state.earlier_passes().flat_map(Judgement::verdicts).any(|it| it.name == now.name);
    let ran_no_test = |it: &Outcome| it.passed.unwrap_or(0) == 0 && it.failing().all(TestId::is_load_failure);
    let is_unusable = |base: &Outcome, now: &CheckResult| {
        let fails_alike = match now.outcome.verdict {
            Verdict::Green => false,
            Verdict::Inconclusive => base.reason == now.outcome.reason,
            Verdict::Red => base.signature == now.outcome.signature && (was_seen(now) || !may_wait),
        };
        fails_alike && base.verdict == now.outcome.verdict && ran_no_test(base) && ran_no_test(&now.outcome)
    };
    let (baseline, results) = (state.baseline(), snapshot_results(state));
    let mut joined = results.into_iter().filter(|result| state.has_joined(&result.name));
    let found = joined.find(|now| baseline.iter().any(|base| base.name == now.name && is_unusable(&base.outcome, now)));
    found.map(|result| result.name.clone())
}

/// The build around the project may settle it. Otherwise the tests that the runners named do, or where a check starts one.
fn has_tests_that_did_not_run(state: &RunState, language: &dyn Language, project: &Folder, base: &dyn Files) -> bool {
    let around = project.path.parents().map(|path| Folder { path, ..*project });
    let builds = around.filter(|outer| outer.projects().any(|it| it == language.facts()));
    let is_included = builds.filter_map(|outer| language.includes(&outer, project)).max();
    let is_its_own = |file: &RepoPath| lang::of(file).is_some_and(|it| it.facts() == language.facts());
    let results = [state.baseline(), snapshot_results(state)].concat();
    if is_included == Some(true)
        || collected(state).iter().any(|file| file.is_within(&project.path) && is_its_own(file))
        || state.plan.checks.iter().any(|check| starts_a_runner_in(&project.path, check, &results, base))
    {
        return false;
    }
    let mut files = files_under(project.files, &project.path);
    files.retain(|path| is_its_own(path) && (test_side::is_test_file(path) || lang::has_tests_in_source(path)));
    let sources = lang::project(project.files);
    let tests = files.iter().flat_map(|path| sources.source(path).tests(path)).map(|test| test.definition);
    let sample: Vec<_> = tests.filter(|it| it.mark.is_none() && !naming::is_template(&it.name)).take(SAMPLE).collect();
    let ids = || results.iter().flat_map(|result| &result.outcome.tests).map(|test| &test.id);
    // Two projects may each have a test of the same name, so one match is not enough.
    let are_named =
        || sample.iter().filter(|test| ids().any(|id| naming::could_be(id, test))).count() * 2 > sample.len();
    (!sample.is_empty() || files.iter().any(test_side::is_test_file)) && (is_included.is_some() || !are_named())
}

/// `npm test -w api` is read as if it tested every package, so this counts only until a green has named all its tests.
fn starts_a_runner_in(project: &RepoPath, check: &Check, results: &[&CheckResult], base: &dyn Files) -> bool {
    let mut outcomes = results.iter().filter(|result| result.name == check.name).map(|result| &result.outcome);
    !outcomes.any(|it| it.is_green() && it.lists_every_test && trials::finished(it))
        && lang::commands::scripts(check, base).test_directories.iter().any(|it| it.is_within(project))
}
