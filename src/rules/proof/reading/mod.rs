//! Reading a change for what it did to the tests, and planning the trees that put that to the test.

pub mod added_lines;
mod behaviour;
mod calls;
mod changed_parts;
mod doubts;
mod misleading_paths;
mod old_forms;
mod pairing;
mod part;
mod patch_id;
mod product;
mod rearranging;
mod restructuring;
pub(super) mod results;
mod rewritten;
mod script_imports;
mod source_names;
mod spoiling;
mod stated_values;
mod surviving;
#[cfg(test)]
mod tests;
mod touched;
mod trees;
mod updating;

use std::collections::{BTreeSet, HashMap};

use crate::lang::part::Part;
use crate::lang::project::ChangedFile;
use crate::lang::{self, test_side};
use crate::model::change::ChangeKind;
use crate::model::examination::{ChangedPart, CheckFacts, Examination, Role, Support, TestSideFile};
use crate::model::files::Files;
use crate::model::hash::short_hash;
use crate::model::path::RepoPath;
use crate::model::state::RunState;
use crate::rules::proof::non_source;
use crate::rules::proof::request::Request;
use doubts::settings::ChangedSettings;
use pairing::Pair;
use restructuring::Occasion;
use source_names::SourceNames;
use touched::{Touched, touched};
pub use trees::{Content, Edits};
use updating::Updater;

/// An examination, but for its trees: each is given as edits to the snapshot or to the base.
#[derive(Debug, Default)]
pub struct Reading {
    pub examination: Examination,
    /// On the snapshot.
    pub old_tests: Edits,
    pub old_harness: Edits,
    pub old_settings: Edits,
    /// One for each spoiling of the examination's plan.
    pub spoiled: Vec<Edits>,
    /// On the base.
    pub old_source: Edits,
    pub edited_alone: Edits,
}

pub fn read(base: &dyn Files, snapshot: &dyn Files, state: &RunState) -> Reading {
    let (old, new, collected) = (&lang::project(base), &lang::project(snapshot), results::collected(state));
    let scripts_in =
        |files| state.plan.checks.iter().map(|check| lang::commands::scripts(check, files)).collect::<Vec<_>>();
    let (mut old_scripts, new_scripts) = (scripts_in(base), scripts_in(snapshot));
    for scripts in &mut old_scripts {
        scripts.files.extend(script_imports::of(old, &scripts.files, state.changes()));
    }
    let scripts: BTreeSet<_> = old_scripts.iter().chain(&new_scripts).flat_map(|scripts| &scripts.files).collect();
    let part_of = |path: &RepoPath| {
        let is_collected = collected.contains(path);
        part::of(
            &ChangedFile { path, base: old, snapshot: new, checks: &state.plan.checks, is_collected },
            scripts.contains(path),
        )
    };
    let mut touched: Vec<_> = state.changes().iter().flat_map(|change| touched(old, new, change, part_of)).collect();
    let added = state.changes().iter().filter(|change| change.kind == ChangeKind::Added).map(|change| &change.path);
    let new_source: Vec<&RepoPath> = added.filter(|path| !test_side::is_test_side(path)).collect();
    touched.retain(|file| {
        let may_list_source =
            scripts.contains(&file.path) && !(file.is_new || file.is_deleted || new_source.is_empty());
        !(may_list_source && lang::commands::only_names_new_source(&file.old.text, &file.new.text, &new_source))
    });

    // A fix that touches only source has no use for any of this.
    let reaches_a_failure = results::reaches_a_failure(new, state);
    let changes = if touched.is_empty() && reaches_a_failure { &[] } else { state.changes() };
    let is_tooling = |path: &RepoPath| state.is_described() && non_source::is_untested_script(path, &collected);
    let (source, mut changed) = product::changed_source([old, new], changes, part_of, is_tooling);
    let texts: Vec<_> = touched.iter().map(|file| [file.old.text.as_str(), &file.new.text]).collect();
    let request = Request::of(&state.plan);
    let names = SourceNames::read(&source, &texts, state, &request);
    let new_texts = texts.iter().map(|[_, new]| *new).chain(source.iter().map(|file| file.new.text.as_str()));
    let updater = Updater::new(&names, new_texts);
    changed.extend(changed_parts::of_source(&source, &updater, &request.title));
    let restructured =
        changed.contains(&ChangedPart::Code).then(|| restructuring::reason(&source, &state.plan, Occasion::of(state)));
    touched.iter_mut().for_each(|file| file.update(&updater));

    let with_tests = || touched.iter().filter(|file| file.part.role() == Role::Tests);
    let pairs = pair(with_tests().collect());
    let tests = old_forms::summaries(&source, &touched, &pairs, &updater, &request);

    // A new package that starts a runner of its own cannot affect the old tests, and may fail without its new ones.
    let with_a_runner = new_scripts.iter().flat_map(|scripts| &scripts.test_directories);
    let mut awaited: BTreeSet<_> = with_a_runner.filter(|it| !it.is_root() && !base.exists(it)).cloned().collect();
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

    let had_a_failing_test =
        super::mended::earlier_failures(state).iter().any(|(then, _)| !then.outcome.failures.is_empty());
    let product = added_lines::product_files([old, new], state.changes(), part_of);
    let (spoiling, spoiled) = spoiling::plan(new, &product, &pairs, &state.plan.require);

    let old_source = |path: &RepoPath| {
        touched.iter().find(|file| file.old_path == *path).map_or_else(|| old.source(path), |file| file.old.clone())
    };
    let settings = doubts::settings::changed(state, old, new, &scripts);
    let put_back = |it: &ChangedSettings| (it.path.clone(), it.restored.clone().map_or(Content::Theirs, Content::Text));

    Reading {
        old_settings: settings.iter().map(put_back).collect(),
        spoiled,
        old_tests: trees::old_tests(&touched, &pairs, &tests, &updater, &awaited),
        old_harness: trees::old_harness(&touched),
        old_source: trees::old_source(&touched),
        edited_alone: trees::edited_alone(&touched, &pairs, state, &request),
        examination: Examination {
            spoiling,
            statements: added_lines::added_statements(state, &product),
            new_state: if had_a_failing_test { added_lines::new_state(&product) } else { Vec::new() },
            test_side: touched.iter().map(|file| summary(file, &updater, &request)).collect(),
            tests,
            patch_id: patch_id::of_change([old, new], state.changes()),
            changed,
            restructured: restructured.flatten(),
            renames: if touched.is_empty() { Vec::new() } else { names.describe_renames() },
            checks,
            reaches_a_failure,
            skipping_source: results::skipping_source(old, new, state),
            unreadable: with_tests().filter(|file| file.is_unreadable()).map(|file| file.path.clone()).collect(),
            required_and_written: results::required_and_written(new, state),
            hollow_files: results::hollow_files(new, state),
            doubts: doubts::read(state, [old, new], &pairs, old_source, part_of),
            changed_settings: settings.into_iter().map(|it| (it.path, it.diff)).collect(),
            ..Examination::default()
        },
    }
}

fn pair(files: Vec<&Touched>) -> Vec<Pair> {
    let was = files.iter().flat_map(|file| file.old.tests(&file.old_path)).collect();
    let now = files.iter().flat_map(|file| file.new.tests(&file.path)).collect();
    let homes: HashMap<_, _> = files.iter().map(|file| (&file.old_path, &file.path)).collect();
    let mut pairs = pairing::pair(was, now, |file| homes.get(file).copied().unwrap_or(file).clone());
    pairing::follow_out_of_source(&mut pairs, |path| files.iter().any(|it| it.path == *path && !it.is_deleted));
    // The baseline knows each test by the name that it had before any rename.
    for file in files.iter().filter(|file| file.old.text != file.original.text) {
        let own = pairs.iter_mut().flat_map(|pair| &mut pair.was).filter(|was| was.definition.file == file.old_path);
        own.zip(file.original.tests(&file.old_path)).for_each(|(was, it)| was.definition.name = it.definition.name);
    }
    pairs
}

fn summary(file: &Touched, updater: &Updater, request: &Request) -> TestSideFile {
    let (old, new) = (file.part.test_side(&file.old), file.part.test_side(&file.new));
    let beside = file.beside_tests(&file.old).zip(file.beside_tests(&file.new));
    let beyond_tests = beside.is_none_or(|(old, new)| !new.is_subset(&old) || (!file.is_deleted && old != new));
    TestSideFile {
        path: file.path.clone(),
        role: file.part.role(),
        is_new: file.is_new,
        is_inline: matches!(file.part, Part::Outlined(..)) || lang::has_tests_in_source(&file.path),
        beyond_tests,
        support: if beyond_tests && !file.is_new {
            old_forms::support(file, updater, request)
        } else {
            Support::Changed
        },
        diff: pairing::diff(&old, &new),
        patch_id: patch_id::of_texts(&old, &new),
        form: short_hash(new),
    }
}
