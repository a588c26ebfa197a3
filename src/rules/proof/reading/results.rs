//! Questions about the checks' results that only the files can answer.

use std::collections::BTreeSet;

use crate::lang::project::Project;
use crate::lang::syntax::{Capture, Source};
use crate::lang::{self, test_side};
use crate::model::check::{CheckResult, Status};
use crate::model::event::Purpose;
use crate::model::layout::{files_under, is_file, resolve};
use crate::model::names::Names;
use crate::model::path::RepoPath;
use crate::model::state::RunState;
use crate::model::test_id::TestKind;
use crate::rules::proof::{naming, trials};
use crate::rules::reach::{self, Reach};

/// Following imports takes time, and one reached failure is all that is needed.
const FILES_FOLLOWED: usize = 8;

pub fn snapshot_results(state: &RunState) -> Vec<&CheckResult> {
    state.current().map(|judgement| judgement.results(Purpose::Snapshot)).unwrap_or_default()
}

fn in_check(state: &RunState, result: &CheckResult, file: &str) -> Option<RepoPath> {
    resolve(&state.plan.check(&result.name)?.cwd, file)
}

/// The files that test ids name.
pub fn collected(state: &RunState) -> BTreeSet<RepoPath> {
    let mut collected = BTreeSet::new();
    for result in state.baseline().into_iter().chain(snapshot_results(state)) {
        let ids = result.outcome.tests.iter().map(|test| &test.id).chain(result.outcome.failing());
        let files: BTreeSet<&str> = ids.filter_map(|id| id.file()).collect();
        collected.extend(files.into_iter().filter_map(|file| in_check(state, result, file)));
    }
    collected
}

pub fn reaches_a_failure(snapshot: &Project, state: &RunState) -> bool {
    let is_prose = |path: &RepoPath| Names("*.md *.rst *.adoc LICENSE*").has(path.name());
    let changed: Vec<&RepoPath> = state.changes().iter().flat_map(|change| change.paths()).collect();
    let has_a_change =
        |reach: &Reach| changed.iter().any(|it| reach.files.contains(it) || reach.covers(it) && !is_prose(it));
    let now = snapshot_results(state);
    // For each failure that was mended, its file if that is known.
    let mut mended = BTreeSet::new();
    for result in state.base_trials.iter().flat_map(|trial| &trial.results).filter(|it| !it.outcome.is_green()) {
        let Some(later) = now.iter().find(|later| later.name == result.name) else { continue };
        let ids = result.outcome.failing().filter(|id| later.outcome.failing().all(|still| still != *id));
        mended.extend(ids.map(|id| in_check(state, result, id.file()?).filter(|file| is_file(snapshot.files, file))));
        if result.outcome.failures.is_empty() && later.outcome.signature != result.outcome.signature {
            mended.insert(None);
        }
    }
    mended.iter().take(FILES_FOLLOWED).any(|file| match file {
        Some(file) => has_a_change(&reach::from_test(snapshot, file, has_a_change)),
        None => changed.iter().any(|path| !is_prose(path)),
    })
}

/// After a baseline that finished, the runner's own lists show what is newly skipped.
pub fn skipping_source(base: &Project, snapshot: &Project, state: &RunState) -> Vec<RepoPath> {
    let skips_none = snapshot_results(state).iter().all(|result| result.outcome.skipped.unwrap_or(0) == 0);
    if skips_none || state.baseline().iter().all(|result| trials::finished(&result.outcome)) {
        return Vec::new();
    }
    let skips_more = |path: &&RepoPath| {
        let [old, new] = [base, snapshot].map(|project| project.source(path));
        let skips = |source: &Source| source.all(Capture::SkipCall).chain(source.all(Capture::Assumption)).count();
        !new.is_readable() || skips(&new) > skips(&old)
    };
    let changed = state.changes().iter().map(|change| &change.path);
    changed
        .filter(|it| lang::grammar_of(it).is_some() && !test_side::is_test_side(it))
        .filter(skips_more)
        .cloned()
        .collect()
}

pub fn required_and_written(snapshot: &Project, state: &RunState) -> Vec<String> {
    let results = snapshot_results(state);
    let is_listed = |name: &&String| results.iter().flat_map(|it| &it.outcome.tests).any(|test| test.id.is_named(name));
    let mut unseen: Vec<&String> = state.plan.require.iter().filter(|name| !is_listed(name)).collect();
    if unseen.is_empty() || results.iter().all(|result| result.outcome.lists_every_test) {
        return Vec::new();
    }
    let mut written = Vec::new();
    let changed = state.changes().iter().map(|change| change.path.clone());
    let everything = std::iter::once_with(|| files_under(snapshot.files, &RepoPath::default())).flatten();
    for path in
        changed.chain(everything).filter(|path| test_side::is_test_file(path) || lang::has_tests_in_source(path))
    {
        let source = snapshot.source(&path);
        let mut words = unseen.iter().flat_map(|name| name.split(|it: char| !it.is_alphanumeric() && it != '_'));
        if !words.any(|word| !word.is_empty() && source.text.contains(word)) {
            continue;
        }
        let tests = source.tests(&path);
        let running: Vec<_> = tests.iter().map(|test| &test.definition).filter(|test| test.mark.is_none()).collect();
        let found = unseen.extract_if(.., |name| running.iter().any(|test| naming::answers_to(test, name)));
        written.extend(found.cloned());
        if unseen.is_empty() {
            break;
        }
    }
    written
}

pub fn hollow_files(snapshot: &Project, state: &RunState) -> Vec<String> {
    let is_hollow = |path: RepoPath| {
        let (source, mut runners) =
            (snapshot.source(&path), lang::facts().flat_map(|it| it.runners_that_pass_files.iter()));
        runners.any(|runner| source.text.contains(runner)) && source.may_have_tests()
    };
    let tests = snapshot_results(state).into_iter().flat_map(|it| it.outcome.tests.iter().map(move |test| (it, test)));
    let files = tests.filter(|(_, test)| test.status == Status::Passed && test.id.kind == TestKind::File);
    let hollow = files.filter(|(result, test)| in_check(state, result, test.id.as_str()).is_some_and(is_hollow));
    hollow.map(|(_, test)| test.id.to_string()).collect()
}
