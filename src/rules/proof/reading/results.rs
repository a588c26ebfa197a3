//! Questions about the checks' results that only the files can answer.

use std::collections::BTreeSet;

use bstr::ByteSlice;

use super::pairing;
use crate::lang::test_side;
use crate::model::check::{CheckResult, Status};
use crate::model::event::Purpose;
use crate::model::files::Files;
use crate::model::layout::{extension, files_under, is_file, resolve};
use crate::model::path::RepoPath;
use crate::model::state::RunState;
use crate::rules::proof::naming;
use crate::rules::reach;

/// Following imports takes time, and one reached failure is all that is needed.
const FILES_FOLLOWED: usize = 8;

fn snapshot_results(state: &RunState) -> Vec<&CheckResult> {
    state.current().map(|judgement| judgement.results(Purpose::Snapshot)).unwrap_or_default()
}

fn in_check(state: &RunState, result: &CheckResult, file: &str) -> Option<RepoPath> {
    resolve(&state.plan.check(&result.name)?.cwd, file)
}

pub fn reaches_a_failure(snapshot: &dyn Files, state: &RunState) -> bool {
    let is_prose = |path: &RepoPath| {
        matches!(extension(path).as_str(), "md" | "rst" | "adoc") || path.name().starts_with(b"LICENSE")
    };
    let changed: Vec<&RepoPath> = state.changes().iter().flat_map(|change| change.paths()).collect();
    let now = snapshot_results(state);
    let mut followed = BTreeSet::new();
    for result in state.base_trials.iter().flat_map(|trial| &trial.results).filter(|it| !it.outcome.is_green()) {
        let Some(later) = now.iter().find(|later| later.name == result.name) else { continue };
        let mended = result.outcome.failing().filter(|id| later.outcome.failing().all(|still| still != *id));
        let mut files: Vec<_> = mended.map(|id| in_check(state, result, id.file()?)).collect();
        if result.outcome.failures.is_empty() && later.outcome.signature != result.outcome.signature {
            files.push(None);
        }
        for file in files {
            let reaches = match file.filter(|file| is_file(snapshot, file)) {
                Some(file) if followed.len() < FILES_FOLLOWED && followed.insert(file.clone()) => {
                    let reach = reach::from_test(snapshot, &file);
                    changed.iter().any(|path| reach.files.contains(path) || (reach.covers(path) && !is_prose(path)))
                }
                Some(_) => false,
                None => changed.iter().any(|path| !is_prose(path)),
            };
            if reaches {
                return true;
            }
        }
    }
    false
}

pub fn skipping_source(base: &dyn Files, snapshot: &dyn Files, state: &RunState) -> Vec<RepoPath> {
    if snapshot_results(state).iter().all(|result| result.outcome.skipped.unwrap_or(0) == 0) {
        return Vec::new();
    }
    let skips = |files: &dyn Files, path: &RepoPath| {
        let bytes = files.read(path).unwrap_or_default();
        let calls = ["pytest.skip", "pytest.xfail", "importorskip", "SkipTest", "Assumptions.", "Assume."];
        calls.iter().map(|call| bytes.find_iter(call).count()).sum::<usize>()
    };
    let source = state
        .changes()
        .iter()
        .map(|change| &change.path)
        .filter(|it| crate::lang::is_code(it) && !test_side::is_test_side(it));
    source.filter(|path| skips(snapshot, path) > skips(base, path)).cloned().collect()
}

pub fn required_and_written(snapshot: &dyn Files, state: &RunState) -> Vec<String> {
    let results = snapshot_results(state);
    let is_listed = |name: &&String| results.iter().flat_map(|it| &it.outcome.tests).any(|test| test.id.is_named(name));
    let mut unseen: Vec<&String> = state.plan.require.iter().filter(|name| !is_listed(name)).collect();
    if unseen.is_empty() || results.iter().all(|result| result.outcome.lists_every_test) {
        return Vec::new();
    }
    let mut written = Vec::new();
    let changed = state.changes().iter().map(|change| change.path.clone());
    let everything = std::iter::once_with(|| files_under(snapshot, &RepoPath::default())).flatten();
    for path in changed.chain(everything).filter(|path| test_side::is_test_file(path) || extension(path) == "rs") {
        let tests = pairing::versions(&path, &path, &snapshot.text(&path).unwrap_or_default());
        let running: Vec<_> = tests.iter().map(|test| &test.definition).filter(|test| test.mark.is_none()).collect();
        let found = unseen.extract_if(.., |name| running.iter().any(|test| naming::answers_to(test, name)));
        written.extend(found.cloned());
        if unseen.is_empty() {
            break;
        }
    }
    written
}

pub fn hollow_files(snapshot: &dyn Files, state: &RunState) -> Vec<String> {
    let mut without_results = Vec::new();
    for result in snapshot_results(state) {
        let passed = result.outcome.tests.iter().filter(|test| test.status == Status::Passed);
        for test in passed.filter(|test| test.id.kind == crate::model::test_id::TestKind::File) {
            let Some(path) = in_check(state, result, test.id.as_str()) else { continue };
            let text = snapshot.text(&path).filter(|text| text.contains("node:test")).unwrap_or_default();
            if !pairing::versions(&path, &path, &text).is_empty() {
                without_results.push(test.id.to_string());
            }
        }
    }
    without_results
}
