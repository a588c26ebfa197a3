//! Sorts what a run's worktree holds beyond its snapshot, by who wrote it.

use std::collections::{BTreeSet, HashMap};
use std::fs::{self, FileType};
use std::ops::RangeInclusive;
use std::path::Path;

use anyhow::Result;
use walkdir::WalkDir;

use super::caches::{looks_like_a_cache, wholly_ignored};
use super::pool;
use crate::engine::workspace::Workspace;
use crate::git::snapshot::Taken;
use crate::git::worktree::Worktree;
use crate::git::{Mode, Repo};
use crate::lang::provision_record::ProvisionRecord;
use crate::model::event::{Entry, Event};
use crate::model::id::ObjectId;
use crate::model::path::RepoPath;
use crate::model::state::{Phase, RunState};
use crate::rules::baseline;
use crate::store::record::Record;
use crate::sys::disk;
use crate::sys::stat::{SECOND, Stat};

/// The clock that stamps files lags the journal's by up to a tick.
const CLOCK_LAG: i64 = SECOND / 100;

/// Each is a file, or a directory that is all one author's.
#[derive(Default)]
pub struct UntrackedFiles {
    pub agents: Vec<RepoPath>,
    pub persons: Vec<RepoPath>,
}

struct UntrackedSorter<'a> {
    worktree: &'a Worktree,
    checkout: &'a Path,
    provisioned: ProvisionRecord,
    /// Files and directories that git ignores, each with all that is in it.
    ignored: BTreeSet<RepoPath>,
    /// Files that the run's checks are on record as having written.
    learned_outputs: Vec<RepoPath>,
    /// Each with the tree that it was given. What else is in one, a check wrote.
    checkers: Vec<(Repo, ObjectId)>,
    held_back: BTreeSet<&'a RepoPath>,
    turns: Vec<RangeInclusive<i64>>,
}

/// Removes what can be made again, and returns the rest of what `taken` lacks.
pub fn sort(workspace: &Workspace, worktree: &Worktree, taken: &Taken, record: &Record) -> Result<UntrackedFiles> {
    let checkers = pool::places(workspace).filter_map(|(root, _)| workspace.checkout.open_worktree(&root));
    let sorter = UntrackedSorter {
        worktree,
        checkout: workspace.checkout.root(),
        provisioned: ProvisionRecord::open(&worktree.memo())?,
        ignored: wholly_ignored(worktree.repo(), worktree.snapshots.manifest().ignored())?,
        learned_outputs: baseline::learned_outputs(&record.state),
        checkers: checkers.filter_map(|it| it.head_tree().ok().map(|tree| (it, tree))).collect(),
        held_back: taken.held_back.iter().map(|(path, _)| path).collect(),
        turns: turns(record.entries()),
    };
    sorter.directory(&RepoPath::default(), Some(&taken.tree))
}

/// When an agent was at work. A turn that a kill cut off has no known end, so what it wrote passes for a person's.
fn turns(journal: &[Entry]) -> Vec<RangeInclusive<i64>> {
    let (mut state, mut turns, mut began) = (RunState::default(), Vec::new(), None);
    for entry in journal {
        let at = entry.at.as_nanosecond() as i64;
        match entry.event {
            Event::Noted { .. } => continue,
            Event::AgentRan(_) | Event::Ended(_) => turns.extend(began.map(|began| began - CLOCK_LAG..=at)),
            _ => {}
        }
        state.apply(entry);
        let is_working = state.phase == Phase::AgentWorking && state.exit().is_none() && state.limit.is_none();
        began = is_working.then_some(at);
    }
    turns
}

impl UntrackedSorter<'_> {
    /// `tree` is what the snapshot has here.
    fn directory(&self, at: &RepoPath, tree: Option<&ObjectId>) -> Result<UntrackedFiles> {
        at.check_depth()?;
        let root = self.worktree.root();
        let children = tree.map(|tree| self.worktree.repo().children(tree)).transpose()?;
        let committed: HashMap<_, _> = children.into_iter().flatten().collect();
        let mut found = UntrackedFiles::default();
        for entry in fs::read_dir(root.join(at.as_path()))? {
            let entry = entry?;
            let (path, kind) = (at.join(entry.file_name().as_encoded_bytes()), entry.file_type()?);
            match committed.get(path.name()).filter(|_| !self.held_back.contains(&path)) {
                Some(item) if item.mode == Mode::Tree && kind.is_dir() => {
                    found.add(self.directory(&path, Some(&item.id))?)
                }
                Some(item) if item.mode == Mode::Submodule && self.holds_work(&path, &item.id) => {
                    found.persons.push(path);
                }
                Some(_) => {}
                None if path.as_bytes() == b".git" => {}
                None if self.is_disposable(&path, kind) => disk::remove(&entry.path())?,
                None if kind.is_dir() && path.name() != b".git" => match self.directory(&path, None) {
                    Ok(_) if fs::remove_dir(entry.path()).is_ok() => {}
                    Ok(inner) if inner.persons.is_empty() => found.agents.push(path),
                    Ok(inner) if !inner.agents.is_empty() => found.add(inner),
                    // Also one that cannot be read, or is too deep.
                    _ => found.persons.push(path),
                },
                None if self.is_agents(&entry.path()) => found.agents.push(path),
                None => found.persons.push(path),
            }
        }
        Ok(found)
    }

    fn is_disposable(&self, path: &RepoPath, kind: FileType) -> bool {
        let is_special = !(kind.is_file() || kind.is_dir() || kind.is_symlink());
        let is_ignored = path.lineage().any(|it| self.ignored.contains(&it));
        is_special
            || (is_ignored && looks_like_a_cache(self.worktree.root(), path))
            || (!kind.is_dir() && (self.is_as_provisioned(path) || self.is_a_checks_file(path)))
    }

    fn is_as_provisioned(&self, path: &RepoPath) -> bool {
        let [ours, theirs] = [self.worktree.root(), self.checkout].map(|root| root.join(path.as_path()));
        let is_unwritten = || Stat::of(&ours).is_some_and(|stat| self.provisioned.writes.include(&stat));
        self.provisioned.covers(path) && (is_unwritten() || disk::have_same_content(&ours, &theirs))
    }

    /// Whether running the checks makes this file again. A person may have edited one that is no cache.
    fn is_a_checks_file(&self, path: &RepoPath) -> bool {
        let is_cache = path.lineage().any(|it| looks_like_a_cache(self.worktree.root(), &it));
        let ours = self.worktree.root().join(path.as_path());
        let is_output = path.lineage().any(|it| (self.worktree.snapshots.outputs.covers)(&it));
        if self.provisioned.covers(path) || self.held_back.contains(path) || !(is_cache || is_output) {
            return false;
        }
        let written_by_checks =
            self.checkers.iter().filter(|(checker, tree)| matches!(checker.entry(tree, path), Ok(None)));
        let mut theirs =
            written_by_checks.map(|(checker, _)| checker.root().join(path.as_path())).filter(|it| it.is_file());
        match is_cache || self.is_agents(&ours) {
            true => self.learned_outputs.contains(path) || theirs.next().is_some(),
            false => theirs.any(|theirs| disk::have_same_content(&ours, &theirs)),
        }
    }

    fn is_agents(&self, path: &Path) -> bool {
        let is_in_a_turn = |stat: Stat| self.turns.iter().any(|turn| turn.contains(&stat.ctime));
        let is_agents =
            |it: walkdir::DirEntry| it.file_type().is_dir() || Stat::of(it.path()).is_some_and(is_in_a_turn);
        WalkDir::new(path).follow_root_links(false).into_iter().all(|entry| entry.is_ok_and(is_agents))
    }

    /// A submodule's edits and commits are in no snapshot. One that cannot be examined may have some.
    fn holds_work(&self, path: &RepoPath, commit: &ObjectId) -> bool {
        let root = self.worktree.root().join(path.as_path());
        let Ok(submodule) = Repo::open(&root) else {
            return fs::read_dir(root).is_ok_and(|mut entries| entries.next().is_some());
        };
        let is_disposable = |repo: &Repo, inner: &RepoPath, is_ignored: bool| {
            let from_top = repo.root().join(inner.as_path()).strip_prefix(self.worktree.root()).map(RepoPath::from);
            (is_ignored && looks_like_a_cache(repo.root(), inner))
                || from_top.is_ok_and(|it| self.is_a_checks_file(&it))
        };
        !Repo::open(&self.checkout.join(path.as_path())).is_ok_and(|theirs| theirs.has_object(commit))
            || submodule.has_work_of_its_own(&is_disposable).unwrap_or(true)
    }
}

impl UntrackedFiles {
    fn add(&mut self, other: Self) {
        self.agents.extend(other.agents);
        self.persons.extend(other.persons);
    }
}
