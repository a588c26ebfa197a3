//! A run as it travels: one commit that holds its journal, and keeps reachable every object that the journal names.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::journal::Journal;
use super::layout::RunDirectory;
use crate::git::{Item, Mode, Repo};
use crate::model::event::{Entry, Event, Goal};
use crate::model::gate::Effect;
use crate::model::id::ObjectId;
use crate::model::path::RepoPath;
use crate::model::text::split_at_path;

const JOURNAL: &str = "journal.jsonl";

impl RunDirectory {
    /// Is there while the run has commands that came from elsewhere, and that nobody here has agreed to.
    pub fn unapproved(&self) -> PathBuf {
        self.path.join("unapproved")
    }
}

/// The entries that mean something on another machine.
pub fn portable(entries: &[Entry]) -> Vec<Entry> {
    entries.iter().filter(|entry| !matches!(entry.event, Event::Cleaned { .. })).cloned().collect()
}

/// How many entries two journals start with alike. Times tell, since paths in the text differ between machines.
pub fn shared_length(one: &[Entry], other: &[Entry]) -> usize {
    one.iter().zip(other).take_while(|(one, other)| one.at == other.at).count()
}

pub fn rename(entries: &mut [Entry], run: &str, branch: &str) {
    if let Some(Event::Started(start)) = entries.first_mut().map(|entry| &mut entry.event) {
        (start.run, start.branch) = (run.to_owned(), branch.to_owned());
    }
}

/// `places` are this machine's directories, each with what stands for it, the innermost first.
pub fn pack(repo: &Repo, entries: &[Entry], places: &[(String, &str)], parents: &[&ObjectId]) -> Result<ObjectId> {
    let mut named = BTreeSet::new();
    let mut value = serde_json::to_value(entries)?;
    each_text(&mut value, &mut |text| {
        if matches!(text.len(), 40 | 64) && text.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            named.insert(ObjectId::new(&*text));
        }
        for (place, stand_in) in places {
            *text = split_at_path(text, place).join(stand_in);
        }
    });
    let entries: Vec<Entry> = serde_json::from_value(value)?;

    let scratch = tempfile::tempdir().context("cannot make a temporary directory")?;
    let path = scratch.path().join(JOURNAL);
    let mut journal = Journal::create(&path, entries.first().context("the journal is empty")?)?;
    entries.into_iter().skip(1).try_for_each(|entry| journal.append(entry))?;

    let trees = named.into_iter().filter(|id| repo.has_object(id) && repo.children(id).is_ok());
    let mut files: BTreeMap<RepoPath, _> =
        trees.map(|id| (format!("trees/{id}").as_str().into(), Some(Item { mode: Mode::Tree, id }))).collect();
    files.insert(JOURNAL.into(), Some(Item { mode: Mode::File, id: repo.write_blob(&std::fs::read(path)?)? }));
    repo.commit(&repo.edit_tree(&repo.empty_tree()?, &files)?, parents, "The record of a git loop run\n")
}

fn each_text(value: &mut Value, visit: &mut impl FnMut(&mut String)) {
    match value {
        Value::String(text) => visit(text),
        Value::Array(items) => items.iter_mut().for_each(|item| each_text(item, visit)),
        Value::Object(fields) => fields.values_mut().for_each(|field| each_text(field, visit)),
        _ => {}
    }
}

/// Reads a journal that somebody else wrote, and so might name a path outside the repository.
pub fn unpack(repo: &Repo, commit: &ObjectId) -> Result<Vec<Entry>> {
    let bytes =
        repo.read_files(&repo.tree_of(commit)?, |files| files.read(&JOURNAL.into()))?.context("it holds no journal")?;
    let scratch = tempfile::tempdir().context("cannot make a temporary directory")?;
    std::fs::write(scratch.path().join(JOURNAL), bytes)?;
    let entries = portable(&Journal::open(&scratch.path().join(JOURNAL))?.entries);

    let is_sound = |(index, entry): (usize, &Entry)| match &entry.event {
        Event::Started(start) => index == 0 && !matches!(start.goal, Goal::Audit { .. }),
        Event::GateOpened(gate) => {
            let is_harmless = |effect: &Effect| match effect {
                Effect::Revert(paths) => paths.iter().all(RepoPath::is_safe_to_write),
                _ => true,
            };
            index > 0 && gate.choices.iter().all(|choice| is_harmless(&choice.effect))
        }
        _ => index > 0,
    };
    ensure!(
        !entries.is_empty() && entries.iter().enumerate().all(is_sound),
        "its journal is not one that git loop wrote"
    );
    Ok(entries)
}
