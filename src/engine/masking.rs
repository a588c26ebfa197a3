//! Telling the masker all that is private to a run: its files, its commands and this machine's directories.

use std::cell::LazyCell;
use std::ops::Range;

use anyhow::{Context, Result};
use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::workspace::{Workspace, ignored_in};
use super::worktree::pool;
use super::worktree::provision::learn_secrets;
use crate::agent::own_settings;
use crate::git::Repo;
use crate::model::event::{Entry, Event, Start};
use crate::model::files::Files;
use crate::model::id::ObjectId;
use crate::model::path::RepoPath;
use crate::model::plan::{Plan, WITHHELD};
use crate::rules::withheld;
use crate::secrets::{Masker, Private};
use crate::store::layout::RunDirectory;
use crate::store::record::Record;
use crate::store::{export, secrets};
use crate::sys::{dirs, disk};

/// A larger file is not searched on every pass, but only when it is pushed.
const LARGEST_SEARCHED: u64 = 1 << 20;

/// Where a snapshot holds a secret. It lets a later process, which may lack the variable, mask that value.
#[derive(Serialize, Deserialize)]
struct Sighting {
    name: String,
    blob: ObjectId,
    bytes: Range<usize>,
}

/// The user's commit that the run rests on: without the uncommitted work that `--dirty` added, or other runs' greens.
pub fn committed_base(repo: &Repo, start: &Start) -> Result<ObjectId> {
    match start.dirty {
        true => repo.read_commit(&start.base)?.parents.pop().context("the run's base has no parent"),
        false => Ok(start.member.as_ref().map_or(&start.base, |member| &member.stack.root.commit).clone()),
    }
}

/// The text of the spec and the project's config, as far as they are committed. What cannot be read counts as private.
fn committed_settings(repo: &Repo, start: &Start) -> Vec<u8> {
    let paths = &start.plan.limits.protected;
    let read = |files: &dyn Files| paths.iter().filter_map(|path| files.read(path)).flatten().collect();
    let tree = committed_base(repo, start).and_then(|base| repo.tree_of(&base));
    tree.and_then(|tree| repo.read_files(&tree, read)).unwrap_or_default()
}

/// Takes in the keys that are typed in `commands`.
fn learn_commands(repo: &Repo, start: &Start, commands: &[String]) {
    let committed = LazyCell::new(|| committed_settings(repo, start));
    let is_committed = |value: &str| committed.contains_str(value);
    secrets::update(|secrets| commands.iter().for_each(|command| secrets.add_command(command, &is_committed)));
}

/// For a plan that is about to go on record. A check is named after its command, and names are shown everywhere.
pub fn prepare_plan(repo: &Repo, start: &Start, mut plan: Plan) -> Plan {
    learn_commands(repo, start, &withheld::commands(&plan));
    secrets::spare_names_in(&plan);
    let masker = secrets::masker();
    for check in plan.checks.iter_mut().filter(|check| check.name.contains(&check.run.to_string())) {
        check.name = masker.command_to_send(&check.name);
    }
    plan
}

/// Takes in the secrets of the run's commands, and of the files that are brought to its worktrees.
pub fn learn(checkout: &Repo, checkout_ignored: &[RepoPath], record: &Record) {
    let mut commands = Vec::new();
    for entry in record.entries() {
        commands.extend(entry.event.plan().into_iter().flat_map(withheld::commands));
        if let Event::Resumed { amendment, .. } = &entry.event {
            commands.extend(amendment.agent.iter().flat_map(withheld::agent_commands));
        }
    }
    commands.extend(withheld::commands(&record.state.plan));
    learn_commands(checkout, &record.state.start, &commands);
    own_settings::files(checkout.root(), checkout_ignored)
        .filter(|file| checkout_ignored.iter().any(|ignored| file.is_within(ignored)))
        .for_each(|file| secrets::learn(&checkout.root().join(file.as_path()), 0));
    learn_secrets(checkout.root(), checkout_ignored, &record.state.plan);
}

fn sightings(run: &RunDirectory) -> Result<Vec<Sighting>> {
    let path = run.sightings();
    let read = || anyhow::Ok(serde_json::from_slice(&std::fs::read(&path)?)?);
    if path.exists() { read().with_context(|| format!("cannot read {}", path.display())) } else { Ok(Vec::new()) }
}

/// Notes where the files that changed between two trees hold a known secret.
pub fn note_secrets_in(repo: &Repo, run: &RunDirectory, old: &ObjectId, new: &ObjectId) -> Result<()> {
    let (masker, mut found) = (secrets::masker(), Vec::new());
    let deltas = if masker.knows_secrets() { repo.diff_trees(old, new)? } else { Vec::new() };
    for blob in deltas.into_iter().filter_map(|delta| delta.new?.blob()) {
        if repo.blob_size(&blob)? <= LARGEST_SEARCHED {
            let mut known = masker.known_in(&repo.read_blob(&blob)?);
            known.dedup_by_key(|(_, name)| *name);
            found.extend(known.into_iter().map(|(bytes, name)| Sighting {
                name: name.into(),
                blob: blob.clone(),
                bytes,
            }));
        }
    }
    if found.is_empty() {
        return Ok(());
    }
    let mut all = sightings(run)?;
    found.retain(|new| !all.iter().any(|old| old.blob == new.blob));
    all.extend(found);
    disk::replace(&run.sightings(), &serde_json::to_vec(&all)?)
}

/// A run as it may leave the machine, in a report or by `push`.
pub struct MaskedRun {
    pub entries: Vec<Entry>,
    /// For the run's files.
    pub masker: Masker,
}

pub fn for_others(workspace: &Workspace, record: &Record) -> Result<MaskedRun> {
    let (repo, start) = (workspace.for_run(&record.directory).checkout, &record.state.start);
    let settings = committed_settings(&repo, start);
    let [plan, restored] = [&start.plan, &record.state.plan].map(|plan| withheld::with_origins(plan, &settings));
    // Its base may hold the work of the others.
    let others = workspace.list_of(&record.state).into_iter().flat_map(|list| list.tasks).map(|it| it.run.run);
    let runs = others.map(|run| workspace.layout.run(&run)).chain([record.directory.clone()]);
    let seen = runs.map(|run| sightings(&run)).collect::<Result<Vec<_>>>()?;
    for Sighting { name, blob, bytes } in seen.into_iter().flatten().filter(|it| repo.has_object(&it.blob)) {
        let content = repo.read_blob(&blob)?;
        secrets::update(|secrets| secrets.add(&name, &content.get(bytes).unwrap_or_default().to_str_lossy()));
    }
    learn(&repo, &ignored_in(&repo, &plan.outputs)?, record);

    let layout = &workspace.layout;
    let roots = [layout.maker(&record.directory), repo.root().to_owned(), workspace.here.root().to_owned()];
    let roots = pool::places(workspace).map(|(root, _)| root).chain(roots).map(|root| (root, "."));
    let others = [(repo.common_dir().to_owned(), ".git"), (layout.private().to_owned(), "$XDG_DATA_HOME/git-loop")];
    let directories = roots.chain(others).chain(dirs::home().map(|home| (home, "~"))).filter_map(|(path, shown)| {
        let path = path.to_string_lossy().trim_end_matches('/').to_owned();
        (!path.is_empty()).then(|| Private::Directory { path, shown: shown.into() })
    });
    let reloaded = record.entries().iter().skip(1).filter_map(|entry| entry.event.plan());
    let private = [&plan, &restored].into_iter().chain(reloaded).flat_map(private_commands);
    let masker = secrets::masker_with(private.chain(directories).collect());
    Ok(MaskedRun { entries: export::for_others(record.entries(), &plan, &masker)?, masker })
}

/// The commands that stay behind, for where a message or an agent quotes one.
fn private_commands(plan: &Plan) -> Vec<Private> {
    let sent = withheld::commands(&withheld::plan_to_send(plan));
    let checks = || plan.checks.iter().chain(&plan.other_checks);
    let is_hidden = |command: &String| checks().any(|check| check.hidden && check.run.to_string() == *command);
    let shown: Vec<_> = plan.checks.iter().filter(|it| !it.hidden).map(|check| check.run.to_string()).collect();
    // A bare program's name, or a part of what is sent or shown anyway, gives nothing away.
    let is_telling = |it: &String| it.contains([' ', '/']) && !sent.iter().any(|other| other.contains(it));
    let text = plan.whole_text();
    let private =
        withheld::commands(plan).into_iter().filter(is_telling).filter_map(|command| match is_hidden(&command) {
            true => (!shown.iter().any(|it| it.contains(&command))).then_some(Private::HiddenCommand(command)),
            false => (!text.contains(&command)).then(|| Private::OwnCommand { command, shown: WITHHELD.into() }),
        });
    private.collect()
}
