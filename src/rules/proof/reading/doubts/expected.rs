//! The values that the tests of this change give and expect.

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;

use super::code::{Code, Diff};
use super::wording::mentions;
use crate::lang::syntax::SourceTest;
use crate::lang::syntax::constructs::ConstructKind as Kind;
use crate::lang::{self, test_side};
use crate::model::layout::{files_under, is_file, resolve};
use crate::model::path::RepoPath;
use crate::model::test_id::TestId;
use crate::model::text::words;
use crate::rules::proof::{mended, naming};

/// A suite that failed as a whole need not be read as a whole.
const MOST_FAILURES: usize = 200;

pub struct TestValues {
    pub name: String,
    /// It failed on its own assertion, and was written before the change. Other tests were written to fit the code.
    pub is_mended: bool,
    pub text: String,
    literals: HashSet<String>,
    /// The data files that it names; for a check that names no tests, its output.
    data: String,
}

impl TestValues {
    pub fn has(&self, value: &str) -> bool {
        self.literals.contains(value) || mentions(&self.data, value) || self.has_in_pieces(value)
    }

    /// As `date(2022, 12, 19)` has `2022-12-19`.
    fn has_in_pieces(&self, value: &str) -> bool {
        let numbers = |text| words(text).map(|it| it.parse::<u64>().ok()).collect::<Vec<_>>();
        let pieces = numbers(value);
        pieces.len() > 2
            && value.len() > 7
            && pieces.iter().all(Option::is_some)
            && numbers(&self.text).windows(pieces.len()).any(|it| it == pieces)
    }

    /// Whether one of its literals has `value`, in any case and not inside a longer word.
    pub fn has_as_a_part(&self, value: &str) -> bool {
        self.literals.iter().any(|it| mentions(&it.to_lowercase(), &value.to_lowercase()))
    }

    /// Whether `value` is a word or phrase of a longer text that it has.
    pub fn has_in_a_sentence(&self, value: &str) -> bool {
        let mut sentences = self.literals.iter().filter(|it| it.split(' ').count() > 2);
        words(value).any(|it| it.len() > 3) && sentences.any(|it| mentions(&it.to_lowercase(), &value.to_lowercase()))
    }
}

/// Hidden checks are left out, since the agent reads the doubts.
pub fn tests(diff: &Diff) -> Vec<TestValues> {
    let (state, mut tests) = (diff.state, Vec::new());
    let mut failed: Vec<(&TestId, Option<RepoPath>)> = Vec::new();
    for (then, now) in mended::earlier_failures(state).into_iter().filter(|(it, _)| !state.plan.hides(&it.name)) {
        let in_check = |file: &str| resolve(&state.plan.check(&then.name)?.cwd, file);
        let ids = then.outcome.failing().filter(|id| now.outcome.failing().all(|still| still != *id));
        let file_of = |id: &TestId| in_check(id.file()?).filter(|file| is_file(diff.snapshot.files, file));
        failed.extend(ids.take(MOST_FAILURES).map(|id| (id, file_of(id))));
        if then.outcome.failures.is_empty() {
            let (name, data) = (format!("`{}`", then.name), format!("{}\n{}", then.name, then.outcome.excerpt));
            tests.push(TestValues { name, is_mended: false, text: data.clone(), literals: HashSet::new(), data });
        }
    }

    let written = diff.pairs.iter().filter(|pair| !pair.is_same()).filter_map(|pair| Some((pair, pair.now.as_ref()?)));
    let written: Vec<_> = written.map(|(pair, now)| (&now.definition, pair.was.is_none())).collect();
    let mut files: BTreeSet<RepoPath> = failed.iter().filter_map(|(_, file)| file.clone()).collect();
    files.extend(written.iter().map(|(test, _)| test.file.clone()));
    files.extend(files_that_name(diff, failed.iter().filter(|(_, file)| file.is_none()).map(|(id, _)| *id).collect()));
    for path in files {
        let code = Code::new(&path, diff.snapshot.source(&path), None);
        let in_file = code.source.tests(&path);
        let did_not_load = failed.iter().any(|(id, file)| id.is_load_failure() && file.as_ref() == Some(&path));
        for test in &in_file {
            let is_added = written.iter().find(|(it, _)| **it == test.definition).map(|(_, is_added)| *is_added);
            let has_failed = failed.iter().any(|(id, _)| naming::could_be(id, &test.definition));
            if has_failed || did_not_load || is_added.is_some() {
                tests.push(values(diff, &code, test, &in_file, has_failed && is_added != Some(true)));
            }
        }
    }
    tests.sort_by_key(|test| !test.is_mended);
    tests
}

/// For runners whose ids name no file.
fn files_that_name(diff: &Diff, ids: Vec<&TestId>) -> Vec<RepoPath> {
    if ids.is_empty() {
        return Vec::new();
    }
    let names: BTreeSet<&str> = ids.iter().filter_map(|id| words(id.name()).max_by_key(|it| it.len())).collect();
    let mut files = files_under(diff.snapshot.files, &RepoPath::default());
    files.retain(|path| {
        let has_a_name = |text: String| names.iter().any(|name| text.contains(name));
        (test_side::is_test_file(path) || lang::has_tests_in_source(path))
            && diff.snapshot.files.text(path).is_some_and(has_a_name)
    });
    files
}

fn values(diff: &Diff, code: &Code, test: &SourceTest, all: &[SourceTest], is_mended: bool) -> TestValues {
    let mut literals: HashSet<_> = code.values(&test.range).into_iter().collect();
    literals.extend(tables_used(code, test, all).flat_map(|table| code.values(&table)));
    let places = [code.path.parent().unwrap_or_default(), RepoPath::default()];
    let named = literals.iter().flat_map(|value| places.iter().filter_map(|directory| resolve(directory, value)));
    let data: BTreeSet<_> = named.filter(|path| !lang::is_code(path) && test_side::is_test_side(path)).collect();
    let data = data.iter().filter_map(|path| diff.snapshot.files.text(path)).collect::<Vec<_>>().join("\n");
    TestValues { name: test.definition.name.clone(), is_mended, text: test.text.clone(), literals, data }
}

/// The values outside any test that this one names, or the loop that declares it, such as a list of cases.
fn tables_used<'a>(code: &'a Code, test: &'a SourceTest, all: &'a [SourceTest]) -> impl Iterator<Item = Range<usize>> {
    let looped_over = || code.around(&test.range).filter(|it| it.kind == Kind::Loop).map(|it| it.key.clone());
    let used: HashSet<&str> = looped_over().chain([test.range.clone()]).flat_map(|it| words(code.bare(&it))).collect();
    let assigned = code.all(Kind::Assigned);
    let tables = assigned.filter(move |it| used.contains(code.assigned_name(it))).map(|it| it.range.clone());
    tables.filter(|range| !all.iter().any(|test| test.range.contains(&range.start))).chain(looped_over())
}
