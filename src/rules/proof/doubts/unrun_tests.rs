//! New tests that the runner never saw, because of what their file is called.

use std::cell::LazyCell;
use std::collections::BTreeSet;

use crate::model::doubt::{Doubt, DoubtKind};
use crate::model::path::RepoPath;
use crate::rules::proof::reading::results::collected;
use crate::rules::proof::trials::{OrTrial, ProofInput};

pub fn doubts(input: ProofInput) -> OrTrial<Vec<Doubt>> {
    let (results, collected) = (input.results(), LazyCell::new(|| collected(input.state)));
    let ids = || results.iter().flat_map(|result| &result.outcome.tests).map(|test| &test.id);
    let added = input.examination.tests.iter().filter(|test| test.is_added()).filter_map(|test| test.now.as_ref());
    // A shared base class has its tests run under the file that inherits them.
    let unrun = added.filter(|test| is_misnamed(&test.file, &collected) && !ids().any(|id| id.name() == test.name));
    let doubt = |file: &RepoPath| {
        let remark = "is not named as the test files beside it are, and none of its tests ran";
        Doubt::new(DoubtKind::TestNotRun, file.to_string(), remark).at(file, None)
    };
    Ok(BTreeSet::from_iter(unrun.map(|test| &test.file)).into_iter().map(doubt).collect())
}

/// As `b_tests.py` is beside `test_a.py`. A file that is named like those and did not run was left out on purpose.
fn is_misnamed(file: &RepoPath, collected: &BTreeSet<RepoPath>) -> bool {
    let outer_words = |path: &RepoPath| {
        let stem = path.as_path().file_stem().unwrap_or_default().to_string_lossy().into_owned();
        [stem.split(['_', '.', '-']).next(), stem.rsplit(['_', '.', '-']).next()].map(|word| word.map(String::from))
    };
    let is_beside = |other: &&RepoPath| other.parent() == file.parent() && other.extension() == file.extension();
    let mut others = collected.iter().filter(is_beside).peekable();
    others.peek().is_some()
        && others.all(|other| outer_words(other).iter().zip(outer_words(file)).all(|(theirs, own)| *theirs != own))
}
