//! New tests that the runner never saw, or that hide another, because of what they or their files are called.

use std::collections::{BTreeSet, HashSet};

use crate::lang;
use crate::model::doubt::{Doubt, DoubtKind};
use crate::model::examination::Definition;
use crate::model::path::RepoPath;
use crate::model::test_id::TestId;
use crate::rules::proof::naming;
use crate::rules::proof::reading::results::collected;
use crate::rules::proof::trials::{OrTrial, ProofInput};

pub fn doubts(input: ProofInput) -> OrTrial<Vec<Doubt>> {
    let results = input.results();
    let ids = || results.iter().flat_map(|result| &result.outcome.tests).map(|test| &test.id);
    let written = || input.examination.tests.iter().filter_map(|test| test.now.as_ref());
    let added = input.examination.tests.iter().filter(|test| test.is_added()).filter_map(|test| test.now.as_ref());
    let (collected, mut seen) = (collected(input.state), HashSet::new());
    // Two classes may each have a test of one name, and then the runner lists both.
    let is_redefined = |test: &Definition| {
        let namesakes = written().filter(|it| it.file == test.file && it.name == test.name).count();
        let ran = || ids().filter(|id| naming::could_be(id, test)).map(TestId::without_case).collect::<HashSet<_>>();
        namesakes > 1
            && lang::of(&test.file).is_some_and(|it| it.facts().redefines_tests)
            && test.name.starts_with("test")
            && (1..namesakes).contains(&ran().len())
    };
    // A shared base class has its tests run under the file that inherits them.
    let ran_elsewhere = |test: &Definition| ids().any(|id| id.without_case().ends_with(&test.name));
    let doubt = |test: &Definition| {
        let (subject, remark) = if is_redefined(test) {
            (test.name.clone(), "is defined twice, so only the later one runs")
        } else if is_misnamed(&test.file, &collected) && !ran_elsewhere(test) {
            (test.file.to_string(), "is not named as the test files beside it are, and none of its tests ran")
        } else {
            return None;
        };
        Some(Doubt::new(DoubtKind::TestNotRun, subject, remark).at(&test.file, None))
    };
    Ok(added.filter_map(doubt).filter(|it| seen.insert(it.located_subject())).collect())
}

/// As `b_tests.py` is beside `test_a.py`. A file that is named like those and did not run was left out on purpose.
fn is_misnamed(file: &RepoPath, collected: &BTreeSet<RepoPath>) -> bool {
    let ends = |path: &RepoPath| {
        let stem = path.as_path().file_stem().unwrap_or_default().to_string_lossy().into_owned();
        [stem.split(['_', '.', '-']).next(), stem.rsplit(['_', '.', '-']).next()].map(|word| word.map(String::from))
    };
    let is_beside = |other: &&RepoPath| other.parent() == file.parent() && other.extension() == file.extension();
    let mut others = collected.iter().filter(is_beside).peekable();
    others.peek().is_some()
        && others.all(|other| ends(other).iter().zip(ends(file)).all(|(theirs, own)| *theirs != own))
}
