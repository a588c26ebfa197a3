//! Reads what the latest snapshot did to the tests, and writes the trees that the proof may need.

use std::collections::BTreeMap;

use anyhow::Result;

use crate::git::{Item, Mode, Repo};
use crate::lang::{self, detection};
use crate::model::event::Snapshot;
use crate::model::examination::Examination;
use crate::model::files::Overlay;
use crate::model::id::ObjectId;
use crate::model::path::RepoPath;
use crate::model::state::RunState;
use crate::rules::likely_failures;
use crate::rules::proof::nested_projects::{self, NestedProjects, Trees};
use crate::rules::proof::reading::{self, Content, Edits};
use crate::sys::disk::Disk;

pub fn examine(repo: &Repo, state: &RunState) -> Result<Examination> {
    let (base, snapshot) = (&state.start.base_tree, state.head_tree());
    let reading = repo.read_files(base, |old| repo.read_files(snapshot, |new| reading::read(old, new, state)))??;
    let mut examination = reading.examination;
    for (spoiling, edits) in examination.spoiling.spoilings.iter_mut().zip(reading.spoiled) {
        spoiling.tree = mix(repo, snapshot, base, edits)?;
    }
    Ok(Examination {
        old_tests: mix(repo, snapshot, base, reading.old_tests)?,
        old_harness: mix(repo, snapshot, base, reading.old_harness)?,
        old_source: mix(repo, base, snapshot, reading.old_source)?,
        edited_alone: mix(repo, base, snapshot, reading.edited_alone)?,
        old_settings: (!reading.old_settings.is_empty())
            .then(|| mix(repo, snapshot, base, reading.old_settings))
            .transpose()?,
        ..examination
    })
}

/// Gives `snapshot` the names of the tests that it wrote, where a first look has use for them.
pub fn with_written_tests(repo: &Repo, state: &RunState, snapshot: Snapshot) -> Result<Snapshot> {
    if !likely_failures::selects_by_name(state) {
        return Ok(snapshot);
    }
    let written_tests = repo.read_files(&state.start.base_tree, |old| {
        repo.read_files(&snapshot.tree, |new| likely_failures::written_tests(old, new, &snapshot.changes))
    })??;
    Ok(Snapshot { written_tests, ..snapshot })
}

pub fn nested_projects(repo: &Repo, state: &RunState) -> Result<NestedProjects> {
    if !state.plan.nested_projects {
        return Ok(NestedProjects::default());
    }
    let disk = Disk(repo.root());
    repo.read_files(&state.start.base_tree, |base| {
        let with_disk = Overlay(base, &disk);
        let installed = detection::folder_at(&with_disk, RepoPath::default());
        repo.read_files(state.head_tree(), |snapshot| {
            nested_projects::find(state, &Trees { base, snapshot, installed })
        })
    })?
}

/// Compiles the queries that [`examine`] will need, while the checks run.
pub fn prepare(state: &RunState) {
    let grammars: Vec<_> = state.changes().iter().filter_map(|change| lang::grammar_of(&change.path)).collect();
    if !grammars.is_empty() {
        std::thread::spawn(move || grammars.iter().for_each(|grammar| grammar.prepare_queries()));
    }
}

fn mix(repo: &Repo, ours: &ObjectId, theirs: &ObjectId, edits: Edits) -> Result<ObjectId> {
    let mut items = BTreeMap::new();
    for (path, content) in edits {
        let item = match content {
            // Where they have a directory in a file's place, its files are edits of their own.
            Content::Theirs => repo.entry(theirs, &path)?.filter(|item| item.mode != Mode::Tree),
            Content::Text(text) => {
                let mode = repo.entry(ours, &path)?.map_or(Mode::File, |item| item.mode);
                Some(Item { mode, id: repo.write_blob(text.as_bytes())? })
            }
        };
        items.insert(path, item);
    }
    repo.edit_tree(ours, &items)
}
