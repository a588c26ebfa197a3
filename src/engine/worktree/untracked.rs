//! Sorts what a run's worktree holds beyond its snapshot, by who wrote it.

use std::collections::{BTreeSet, HashMap};
use std::ops::RangeInclusive;
use std::path::Path;

use anyhow::Result;
use walkdir::WalkDir;

use crate::git::snapshot::Taken;
use crate::git::worktree::Worktree;
use crate::git::{Mode, Repo};
use crate::lang;
use crate::lang::provision_record::ProvisionRecord;
use crate::model::event::{Entry, Event};
use crate::model::id::ObjectId;
use crate::model::path::RepoPath;
use crate::model::state::{Phase, RunState};
use crate::sys::disk::{self, Disk};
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
    held_back: BTreeSet<&'a RepoPath>,
    turns: Vec<RangeInclusive<i64>>,
}

/// Removes what tools made and what we brought, and returns the rest of what `taken` lacks.
pub fn sort(worktree: &Worktree, taken: &Taken, checkout: &Path, journal: &[Entry]) -> Result<UntrackedFiles> {
    let sort = UntrackedSorter {
        worktree,
        checkout,
        provisioned: ProvisionRecord::open(&worktree.memo())?,
        held_back: taken.held_back.iter().map(|(path, _)| path).collect(),
        turns: turns(journal),
    };
    sort.directory(&RepoPath::default(), Some(&taken.tree))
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
        let root = self.worktree.root();
        let children = tree.map(|tree| self.worktree.repo().children(tree)).transpose()?;
        let committed: HashMap<_, _> = children.into_iter().flatten().collect();
        let mut found = UntrackedFiles::default();
        for entry in std::fs::read_dir(root.join(at.as_path()))? {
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
                    Ok(_) if std::fs::remove_dir(entry.path()).is_ok() => {}
                    Ok(inner) if inner.persons.is_empty() => found.agents.push(path),
                    Ok(inner) if !inner.agents.is_empty() => found.add(inner),
                    // One that cannot be read, too.
                    _ => found.persons.push(path),
                },
                None if self.is_agents(&entry.path()) => found.agents.push(path),
                None => found.persons.push(path),
            }
        }
        Ok(found)
    }

    fn is_disposable(&self, path: &RepoPath, kind: std::fs::FileType) -> bool {
        let [ours, theirs] = [self.worktree.root(), self.checkout].map(|root| root.join(path.as_path()));
        let is_special = !(kind.is_file() || kind.is_dir() || kind.is_symlink());
        if is_special
            || lang::is_made_by_a_tool(&Disk(self.worktree.root()), path)
            || (kind.is_dir() && ours.join("pyvenv.cfg").is_file())
        {
            return true;
        }
        if !self.provisioned.covers(path) {
            return !self.held_back.contains(path) && (self.worktree.snapshots.outputs.covers)(path);
        }
        let was_written = || Stat::of(&ours).is_some_and(|stat| stat.ctime > self.provisioned.finished_at);
        let is_as_in_checkout = || std::fs::read(&theirs).is_ok_and(|it| std::fs::read(&ours).ok() == Some(it));
        kind.is_symlink() || (kind.is_file() && (!was_written() || is_as_in_checkout()))
    }

    fn is_agents(&self, path: &Path) -> bool {
        let mut files = WalkDir::new(path).follow_root_links(false).into_iter().flatten();
        let is_in_a_turn = |stat: Stat| self.turns.iter().any(|turn| turn.contains(&stat.ctime));
        files.all(|it| it.file_type().is_dir() || Stat::of(it.path()).is_some_and(is_in_a_turn))
    }

    /// A submodule's edits and commits are in no snapshot.
    fn holds_work(&self, path: &RepoPath, commit: &ObjectId) -> bool {
        let root = self.worktree.root().join(path.as_path());
        let Ok(submodule) = Repo::open(&root) else {
            return std::fs::read_dir(root).is_ok_and(|mut entries| entries.next().is_some());
        };
        let theirs = Repo::open(&self.checkout.join(path.as_path()));
        !theirs.is_ok_and(|theirs| theirs.has_object(commit)) || submodule.has_work_of_its_own(lang::is_made_by_a_tool)
    }
}

impl UntrackedFiles {
    fn add(&mut self, other: Self) {
        self.agents.extend(other.agents);
        self.persons.extend(other.persons);
    }
}
