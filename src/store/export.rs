//! A run as it travels: one commit that holds its journal, and keeps reachable the trees that the journal names.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};

use super::journal::Journal;
use super::secrets::{masked_for_others, with_each_text};
use crate::git::{Item, Mode, Repo};
use crate::model::event::{Entry, Event, Goal};
use crate::model::gate::Effect;
use crate::model::id::ObjectId;
use crate::model::path::RepoPath;
use crate::model::plan::Plan;
use crate::rules::withheld;
use crate::secrets::{Masker, is_object_id};

const JOURNAL: &str = "journal.jsonl";

/// The entries that mean something on another machine.
pub fn portable(entries: &[Entry]) -> Vec<Entry> {
    entries.iter().filter(|entry| !matches!(entry.event, Event::Cleaned { .. })).cloned().collect()
}

/// How many entries two journals start with alike. Times tell, since the text differs between machines.
pub fn shared_length(one: &[Entry], other: &[Entry]) -> usize {
    one.iter().zip(other).take_while(|(one, other)| one.at == other.at).count()
}

pub fn rename(entries: &mut [Entry], run: &str, branch: &str) {
    if let Some(Event::Started(start)) = entries.first_mut().map(|entry| &mut entry.event) {
        (start.run, start.branch) = (run.to_owned(), branch.to_owned());
    }
}

/// The entries with no secret, no path of this machine, and nothing that is [withheld]. The run began with `plan`.
pub fn for_others<'a>(entries: &'a [Entry], plan: &'a Plan, masker: &Masker) -> Result<Vec<Entry>> {
    let (mut plan, mut names) = (plan, BTreeMap::new());
    let clean = |entry: &'a Entry| {
        if let Event::Reloaded { plan: reloaded, .. } = &entry.event {
            plan = reloaded;
        }
        if entry.event.plan().is_some() {
            let sent = withheld::plan_to_send(plan).checks.into_iter().map(|check| masker.command_to_send(&check.name));
            names.extend(plan.checks.iter().map(|check| check.name.clone()).zip(sent));
        }
        let mut event = entry.event.clone();
        withheld::withhold(&mut event, plan);
        withheld::rename_checks(&mut event, &names);
        Ok(Entry { at: entry.at, event: masked_for_others(&event, masker)? })
    };
    entries.iter().map(clean).collect()
}

/// Makes `theirs` call the checks as `ours` does, since a name that is a command changes as it travels.
pub fn adopt_check_names(theirs: &mut [Entry], ours: &[Entry]) -> Result<()> {
    let [from, to] = [&*theirs, ours].map(|entries| {
        let plans = entries[..shared_length(theirs, ours).max(1)].iter().filter_map(|entry| entry.event.plan());
        plans.flat_map(|plan| &plan.checks).map(|check| check.name.clone())
    });
    let names = from.zip(to).collect();
    theirs.iter_mut().for_each(|entry| withheld::rename_checks(&mut entry.event, &names));
    Ok(())
}

/// The trees that the entries name, and that the repository has.
pub fn named_trees(repo: &Repo, entries: &[Entry]) -> Result<BTreeSet<ObjectId>> {
    let mut named = BTreeSet::new();
    for entry in entries {
        with_each_text(&entry.event, |text| {
            named.extend(is_object_id(text).then(|| ObjectId::new(text)));
            text.to_owned()
        })?;
    }
    named.retain(|id| repo.has_object(id) && repo.children(id).is_ok());
    Ok(named)
}

/// Makes the entries name the commits and trees that are sent in the place of ours.
pub fn replace_objects(entries: &mut [Entry], replaced: &BTreeMap<ObjectId, ObjectId>) -> Result<()> {
    for entry in entries {
        entry.event = with_each_text(&entry.event, |text| {
            let new = is_object_id(text).then(|| replaced.get(&ObjectId::new(text))).flatten();
            new.map_or(text, ObjectId::as_str).to_owned()
        })?;
    }
    Ok(())
}

pub fn pack(repo: &Repo, entries: &[Entry], parents: &[&ObjectId]) -> Result<ObjectId> {
    let scratch = tempfile::tempdir().context("cannot make a temporary directory")?;
    let path = scratch.path().join(JOURNAL);
    let mut journal = Journal::create(&path, entries.first().context("the journal is empty")?)?;
    entries.iter().skip(1).try_for_each(|entry| journal.append(entry.clone()))?;

    let trees = named_trees(repo, entries)?.into_iter();
    let mut files: BTreeMap<RepoPath, _> =
        trees.map(|id| (format!("trees/{id}").as_str().into(), Some(Item { mode: Mode::Tree, id }))).collect();
    files.insert(JOURNAL.into(), Some(Item { mode: Mode::File, id: repo.write_blob(&std::fs::read(path)?)? }));
    repo.commit(&repo.edit_tree(&repo.empty_tree()?, &files)?, parents, "The record of a git loop run\n")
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
