//! Reading a change for what it did to the tests, and planning the trees that put that to the test.

pub mod code;
pub mod definitions;
mod golden_files;
pub mod manifests;
pub mod outline;
mod pairing;
pub mod part;
mod results;
#[cfg(test)]
mod tests;
mod trees;

use std::collections::BTreeSet;

use crate::lang::test_side;
use crate::model::change::{Change, ChangeKind};
use crate::model::event::Purpose;
use crate::model::examination::{CheckFacts, Examination, Role, TestSideFile};
use crate::model::files::Files;
use crate::model::hash::short_hash;
use crate::model::layout::resolve;
use crate::model::path::RepoPath;
use crate::model::state::RunState;
use crate::shell::scripts::{self, Scripts};
use code::Language;
use pairing::Pair;
use part::{Part, Sorter};
pub use trees::{Content, Edits};

/// An examination, but for its trees: each is given as edits to the snapshot or to the base.
#[derive(Debug, Default)]
pub struct Reading {
    pub examination: Examination,
    /// On the snapshot.
    pub old_tests: Edits,
    pub old_harness: Edits,
    /// On the base.
    pub old_source: Edits,
    pub edited_alone: Edits,
}

/// A changed file whose test side is not as it was.
struct Touched {
    /// Its name at the base, and in the snapshot. They differ only for a renamed file that also holds source.
    old_path: RepoPath,
    path: RepoPath,
    part: Part,
    old: Option<String>,
    new: Option<String>,
}

pub fn read(base: &dyn Files, snapshot: &dyn Files, state: &RunState) -> Reading {
    let scripts_in = |files| state.plan.checks.iter().map(|check| scripts::of(check, files)).collect::<Vec<_>>();
    let (old_scripts, new_scripts) = (scripts_in(base), scripts_in(snapshot));
    let sorter = sorter(base, snapshot, state, old_scripts.iter().chain(&new_scripts));
    let mut touched: Vec<Touched> = state.changes().iter().flat_map(|change| touched(&sorter, change)).collect();
    let added = state.changes().iter().filter(|change| change.kind == ChangeKind::Added).map(|change| &change.path);
    let new_source: Vec<&RepoPath> = added.filter(|path| !test_side::is_test_side(path)).collect();
    touched.retain(|file| {
        let versions = file.old.as_ref().zip(file.new.as_ref()).filter(|_| sorter.scripts.contains(&file.path));
        !versions
            .is_some_and(|(old, new)| !new_source.is_empty() && scripts::only_names_new_source(old, new, &new_source))
    });

    let with_tests = || touched.iter().filter(|file| file.part.role() == Some(Role::Tests));
    let old = with_tests().flat_map(|file| pairing::versions(&file.old_path, &file.path, file.old_text()));
    let new = with_tests().flat_map(|file| pairing::versions(&file.path, &file.path, file.new_text()));
    let pairs = pairing::pair(old.collect(), new.collect());

    let mut awaited = BTreeSet::new();
    let checks = state.plan.checks.iter().zip(old_scripts.iter().zip(&new_scripts)).map(|(check, (old, new))| {
        let named = || {
            old.arguments
                .iter()
                .filter(|path| test_side::is_test_side(path) || test_side::is_test_side(&path.join("a")))
        };
        let new_ones: Vec<_> = named().filter(|path| !base.exists(path) && snapshot.exists(path)).cloned().collect();
        let facts = CheckFacts {
            name: check.name.clone(),
            script_changed: old.package_scripts != new.package_scripts
                || touched.iter().any(|file| old.files.contains(&file.path)),
            runs_tests: old.runs_tests,
            awaits_new_tests: !new_ones.is_empty(),
            only_new_tests: !new_ones.is_empty() && !named().any(|path| base.exists(path)),
        };
        awaited.extend(new_ones.into_iter().filter(|_| !facts.only_new_tests));
        facts
    });
    let checks = checks.collect();

    Reading {
        old_tests: trees::old_tests(&touched, &pairs, &awaited),
        old_harness: trees::old_harness(&touched),
        old_source: trees::old_source(&touched),
        edited_alone: trees::edited_alone(&touched, &pairs, &state.plan),
        examination: Examination {
            test_side: touched.iter().map(Touched::summary).collect(),
            tests: pairs.iter().map(Pair::summary).collect(),
            checks,
            reaches_a_failure: results::reaches_a_failure(snapshot, state),
            skipping_source: results::skipping_source(base, snapshot, state),
            required_and_written: results::required_and_written(snapshot, state),
            hollow_files: results::hollow_files(snapshot, state),
            ..Examination::default()
        },
    }
}

fn sorter<'a, 'b>(
    base: &'a dyn Files,
    snapshot: &'a dyn Files,
    state: &RunState,
    scripts: impl Iterator<Item = &'b Scripts>,
) -> Sorter<'a> {
    let now = state.current().map(|judgement| judgement.results(Purpose::Snapshot)).unwrap_or_default();
    let mut collected = BTreeSet::new();
    for result in state.baseline().into_iter().chain(now) {
        let Some(check) = state.plan.check(&result.name) else { continue };
        let ids = result.outcome.tests.iter().map(|test| &test.id).chain(result.outcome.failing());
        let files: BTreeSet<&str> = ids.filter_map(|id| id.file()).collect();
        collected.extend(files.into_iter().filter_map(|file| resolve(&check.cwd, file)));
    }
    Sorter {
        base,
        snapshot,
        scripts: scripts.flat_map(|scripts| scripts.files.iter().cloned()).collect(),
        directories: state.plan.checks.iter().map(|check| check.cwd.clone()).chain([RepoPath::default()]).collect(),
        collected,
        runs_doctests: state.plan.checks.iter().any(|check| check.run.to_string().contains("doctest")),
        loaded: Default::default(),
    }
}

fn touched(sorter: &Sorter, change: &Change) -> Vec<Touched> {
    let parts: Vec<(&RepoPath, Part)> = change.paths().map(|path| (path, sorter.part(path))).collect();
    let file = |old_path: &RepoPath, path: &RepoPath, part: Part| {
        part.role()?;
        let (old, new) = (sorter.base.text(old_path), sorter.snapshot.text(path));
        let file = Touched { old_path: old_path.clone(), path: path.clone(), part, old, new };
        let differs = || part.test_side(file.old_text()) != part.test_side(file.new_text());
        // Ids hold the module's name, so the tests of a renamed file have moved.
        let moves_tests = || old_path != path && !part.test_side(file.old_text()).is_empty();
        (matches!(part, Part::Whole(_)) || differs() || moves_tests()).then_some(file)
    };
    match parts[..] {
        [(from, Part::Outlined(..)), (to, part @ Part::Outlined(..))] => file(from, to, part).into_iter().collect(),
        _ => parts.iter().filter_map(|&(path, part)| file(path, path, part)).collect(),
    }
}

impl Touched {
    fn old_text(&self) -> &str {
        self.old.as_deref().unwrap_or_default()
    }

    fn new_text(&self) -> &str {
        self.new.as_deref().unwrap_or_default()
    }

    /// The statements of the test side of `text` that are neither tests nor imports.
    fn beside_tests(&self, text: &str) -> Option<BTreeSet<Vec<u8>>> {
        let language = Language::of(&self.path).filter(|_| self.part.role() == Some(Role::Tests))?;
        let text = match self.part {
            Part::Outlined(_, outline) => {
                let blocks = outline(text).pieces.into_iter().filter(|piece| piece.examples.is_none());
                blocks.flat_map(|piece| [&text[piece.range], "\n"]).collect()
            }
            _ => text.to_owned(),
        };
        Some(definitions::beside_tests(&text, language))
    }

    fn summary(&self) -> TestSideFile {
        let (old, new) = (self.part.test_side(self.old_text()), self.part.test_side(self.new_text()));
        let beside = self.beside_tests(self.old_text()).zip(self.beside_tests(self.new_text()));
        TestSideFile {
            path: self.path.clone(),
            role: self.part.role().unwrap_or_default(),
            is_new: self.old.is_none(),
            beyond_tests: beside.is_none_or(|(old, new)| !new.is_subset(&old) || (self.new.is_some() && old != new)),
            diff: pairing::diff(&old, &new),
            form: short_hash(new),
        }
    }
}
