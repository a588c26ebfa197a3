//! The part of `land` that writes the user's files and index: all of it or, after an undo, none.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::commit::{self, Committer};
use crate::engine::worktree::obstacles::obstacles;
use crate::engine::worktree::set_aside::set_aside;
use crate::git::{Delta, Item, Mode, Repo};
use crate::model::error::Problem;
use crate::model::id::ObjectId;
use crate::model::path::RepoPath;
use crate::model::progress::{Observer, Progress};
use crate::model::state::RunState;
use crate::model::text::{self, shell_word};
use crate::store::layout::Layout;
use crate::sys::lock::Lock;
use crate::sys::stat::Stat;
use crate::sys::{disk, signal};

/// An editor that runs `git status` holds the index for a moment.
const LOCK_PATIENCE: Duration = Duration::from_secs(1);
/// The room that a file takes beyond its content, at most.
const BLOCK: u64 = 4096;

pub struct LandTransaction<'a> {
    pub repo: &'a Arc<Repo>,
    state: &'a RunState,
    layout: Layout,
    observer: &'a dyn Observer,
    /// Holds our own indexes, the message and hooks' output. It is there just while files are half landed.
    scratch: PathBuf,
    lock: Lock,
}

/// A path that the landing changes, and what an undo puts back there.
pub struct LandedPath {
    pub delta: Delta,
    on_disk: Option<Item>,
    on_disk_before: Option<Item>,
    staged_before: Option<Item>,
}

impl LandedPath {
    /// Whether the run leaves a file or a link here, which a hook may then edit.
    pub fn is_file(&self) -> bool {
        self.delta.new.as_ref().is_some_and(|item| item.mode != Mode::Submodule)
    }
}

type Entries = Vec<(RepoPath, Option<Item>)>;

impl<'a> LandTransaction<'a> {
    /// Waits for any other landing here, and for a hook that outlived a killed one.
    pub fn begin(
        repo: &'a Arc<Repo>,
        state: &'a RunState,
        layout: &Layout,
        observer: &'a dyn Observer,
    ) -> Result<Self> {
        let lock = Lock::wait(&repo.git_dir().join("loop/land.lock"))?;
        let scratch = repo.git_dir().join(format!("loop/landing-{}", state.start.run));
        let transaction = Self { repo, state, layout: layout.clone(), observer, scratch, lock };
        transaction.drop_dead_locks()?;
        Ok(transaction)
    }

    /// Whether this `land`, or an earlier one that was killed or ran out of disk, has begun to write and not finished.
    pub fn is_half_done(&self) -> bool {
        self.scratch.exists()
    }

    pub fn finish(&self) -> Result<()> {
        disk::remove(&self.scratch)
    }

    pub fn committer(&self) -> Result<Committer<'_>> {
        Committer::new(self.repo, &self.scratch, &self.lock)
    }

    /// Hooks need the terminal, so git dies with our process group, and can leave its locks on the user's refs.
    /// A live git holds one for a moment only, so one that dates from our commit and stays is the dead one's.
    fn drop_dead_locks(&self) -> Result<()> {
        let Some(began) = Stat::of(&self.scratch.join(commit::MESSAGE)) else { return Ok(()) };
        let branch = format!("refs/heads/{}", self.repo.branch().unwrap_or_default());
        let own = ["HEAD", "AUTO_MERGE", "CHERRY_PICK_HEAD", "REVERT_HEAD", "MERGE_RR", "reftable/tables.list"];
        let shared = [&branch, "packed-refs", "reftable/tables.list"];
        let own = own.into_iter().map(|name| self.repo.git_dir().join(name));
        let files = own.chain(shared.into_iter().map(|name| self.repo.common_dir().join(name)));
        let locks = files.map(|file| file.with_added_extension("lock")).filter_map(|it| Some((Stat::of(&it)?, it)));
        let locks: Vec<_> = locks.filter(|(stat, _)| stat.ctime >= began.mtime).collect();
        if !locks.is_empty() {
            signal::sleep(LOCK_PATIENCE)?;
        }
        locks.iter().filter(|(stat, it)| Stat::of(it) == Some(*stat)).try_for_each(|(_, lock)| disk::remove(lock))
    }

    fn await_index(&self) -> Result<()> {
        let (lock, began) = (self.repo.git_dir().join("index.lock"), Instant::now());
        while lock.exists() {
            if began.elapsed() > LOCK_PATIENCE {
                let hint = format!("let the other git command finish; if there is none, remove {}", lock.display());
                return Err(Problem::refused("the index is locked").hint(hint).into());
            }
            signal::sleep(signal::TICK)?;
        }
        Ok(())
    }

    fn users_staged_tree(&self) -> Result<ObjectId> {
        self.repo.staged_tree(&self.repo.git_dir().join("index"))
    }

    fn hooks_staged_tree(&self) -> Result<Option<ObjectId>> {
        let index = self.scratch.join(commit::INDEX);
        index.exists().then(|| self.repo.staged_tree(&index)).transpose()
    }

    fn stat(&self, path: &RepoPath) -> Option<Stat> {
        Stat::of(&self.repo.root().join(path.as_path()))
    }

    /// Each path must be as the landing expects it, or already as it would leave it, on disk and in the index.
    pub fn inspect(&self, on_disk: &ObjectId, deltas: &[Delta]) -> Result<Vec<LandedPath>> {
        let (repo, is_dirty, was_cut_off) = (self.repo, self.state.start.dirty, self.is_half_done());
        // A run from uncommitted work leaves the user's index alone.
        let staged = if is_dirty { None } else { Some(self.await_index().and_then(|()| self.users_staged_tree())?) };
        let by_hooks = self.hooks_staged_tree()?;
        let is_absent = |path| anyhow::Ok(repo.file(on_disk, path)?.is_none_or(|item| item.mode == Mode::Submodule));

        let (mut removed, mut added) = (BTreeSet::new(), Vec::new());
        for Delta { path, new, .. } in deltas {
            match new {
                None if !is_absent(path)? => drop(removed.insert(path)),
                Some(item) if item.mode == Mode::Submodule && repo.file(on_disk, path)?.is_some() => {}
                Some(_) if is_absent(path)? => added.push(path),
                _ => {}
            }
        }
        let mut in_the_way = obstacles(repo, added, &removed)?;
        let mut on_disk = on_disk.clone();
        if was_cut_off {
            // What we wrote is still untracked, so the look at the checkout may have skipped it, or its filters.
            let is_seen = |path| anyhow::Ok(in_the_way.contains(path) || !is_absent(path)?);
            let mut new = Vec::new();
            for delta in deltas.iter().filter(|delta| delta.old.is_none()) {
                new.extend(is_seen(&delta.path)?.then_some(&delta.path));
            }
            on_disk = self.with_files_on_disk(&on_disk, new.iter().copied())?;
            in_the_way.retain(|path| !new.contains(&path));
        }

        let mut found = Vec::new();
        for delta @ Delta { path, old, new } in deltas {
            let in_index = staged.as_ref().map_or(Ok(old.clone()), |staged| repo.file(staged, path))?;
            let (found_on_disk, by_a_hook) =
                (repo.file(&on_disk, path)?, by_hooks.as_ref().map(|it| repo.file(it, path)));
            let by_a_hook = by_a_hook.transpose()?;
            let is_expected = |item: &Option<Item>| item == old || item == new || Some(item) == by_a_hook.as_ref();
            if !is_expected(&in_index) || !(is_expected(&found_on_disk) || was_cut_off && self.is_torn(delta)) {
                in_the_way.insert(path.clone());
            }
            let [on_disk_before, staged_before] =
                if was_cut_off { [old.clone(), old.clone()] } else { [found_on_disk.clone(), in_index] };
            found.push(LandedPath { delta: delta.clone(), on_disk: found_on_disk, on_disk_before, staged_before });
        }
        self.refuse_to_overwrite(in_the_way).map(|()| found)
    }

    fn refuse_to_overwrite(&self, paths: BTreeSet<RepoPath>) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        let message = format!("landing would overwrite uncommitted work in {}", text::listed(paths, 10));
        let run = shell_word(&self.state.start.run);
        let hint = match self.state.start.dirty {
            true => format!("they changed after the run started; take what you need from: git loop diff {run}"),
            false => "commit or move that work, and land again".into(),
        };
        Err(Problem::refused(message).hint(hint).into())
    }

    /// Whether the file is missing, or is only the start of one that we were writing.
    fn is_torn(&self, delta: &Delta) -> bool {
        let path = self.repo.root().join(delta.path.as_path());
        let is_start_of = |item: &Item| {
            std::fs::read(&path).is_ok_and(|part| self.repo.read_blob(&item.id).is_ok_and(|it| it.starts_with(&part)))
        };
        Stat::of(&path).is_none() || delta.old.iter().chain(&delta.new).any(is_start_of)
    }

    /// `tree`, with each of `paths` as `git add` would take it from the disk now.
    pub fn with_files_on_disk<'p>(
        &self,
        tree: &ObjectId,
        paths: impl IntoIterator<Item = &'p RepoPath>,
    ) -> Result<ObjectId> {
        let (mut files, mut edits) = (Vec::new(), BTreeMap::new());
        for path in paths {
            match self.stat(path).filter(|stat| stat.is_file() || stat.is_symlink()) {
                Some(stat) => files.push((path.clone(), stat)),
                None => edits.extend(self.repo.file(tree, path)?.map(|_| (path.clone(), None))),
            }
        }
        edits.append(&mut self.repo.store_files(tree, &files)?);
        self.repo.edit_tree(tree, &edits)
    }

    /// Refuses a landing for which the disk has no room, since undoing one takes room too.
    pub fn check_room(&self, found: &[LandedPath]) -> Result<()> {
        let mut bytes = 0;
        for item in found.iter().flat_map(|it| it.delta.old.iter().chain(&it.delta.new)) {
            bytes += BLOCK + if item.mode == Mode::Submodule { 0 } else { self.repo.blob_size(&item.id)? };
        }
        disk::check_room_for(self.repo.root(), bytes)?;
        // The index that hooks see, and a new copy of each index while it is rewritten.
        let index = Stat::of(&self.repo.git_dir().join("index")).map_or(0, |stat| stat.size);
        disk::check_room_for(self.repo.git_dir(), 3 * index)
    }

    /// Writes the run's files. The user's index stays as it is, or a commit made meanwhile would take them.
    pub fn write(&self, found: &[LandedPath]) -> Result<()> {
        disk::create_directory(&self.scratch)?;
        let unwritten = found.iter().filter(|it| it.on_disk != it.delta.new);
        let edited = unwritten.clone().filter(|it| it.on_disk != it.delta.old && !self.is_torn(&it.delta));
        self.set_aside(edited.map(|it| it.delta.path.clone()).collect())?;
        self.write_files(&unwritten.map(|it| (it.delta.path.clone(), it.delta.new.clone())).collect())
    }

    fn write_files(&self, files: &Entries) -> Result<()> {
        let index = self.scratch.join("files-index");
        [&index, &index.with_added_extension("lock")].into_iter().try_for_each(|file| disk::remove(file))?;
        let git = |args: &[&str]| self.repo.git_with_plain_index(args).index(&index).with_own_umask().unbroken();
        self.repo.write_files(files, git)
    }

    fn stage(&self, entries: &Entries) -> Result<()> {
        if entries.is_empty() {
            return Ok(());
        }
        self.await_index()?;
        self.repo.stage(entries, |args| self.repo.git(args).with_own_umask().unbroken())
    }

    /// Puts the run's paths in the user's index as `tree` has them, just before it is committed.
    pub fn stage_for_commit(&self, found: &[LandedPath], tree: &ObjectId) -> Result<()> {
        let staged = self.users_staged_tree()?;
        let on_disk = self.with_files_on_disk(tree, found.iter().filter(|it| it.is_file()).map(|it| &it.delta.path))?;
        let (mut entries, mut taken_back, mut in_the_way) = (Vec::new(), Vec::new(), BTreeSet::new());
        for it @ LandedPath { delta: Delta { path, old, new }, .. } in found {
            let (item, in_index) = (self.repo.file(tree, path)?, self.repo.file(&staged, path)?);
            if ![old, new, &item].contains(&&in_index) {
                in_the_way.insert(path.clone());
            }
            // `git stash` during a hook puts the old file back, which would then show as undoing the commit.
            if it.is_file() && item != *old && self.repo.file(&on_disk, path)? == *old && self.is_file_or_absent(path) {
                taken_back.push((path.clone(), item.clone()));
            }
            entries.push((path.clone(), item));
        }
        self.refuse_to_overwrite(in_the_way)?;
        self.write_files(&taken_back)?;
        self.stage(&entries)
    }

    fn is_file_or_absent(&self, path: &RepoPath) -> bool {
        self.stat(path).is_none_or(|stat| stat.is_file() || stat.is_symlink())
    }

    /// Takes the run's files out of the checkout again. What anybody wrote to them meanwhile is set aside.
    pub fn undo(&self, found: &[LandedPath]) -> Result<()> {
        if !self.is_half_done() {
            return Ok(());
        }
        let (repo, head) = (self.repo, self.repo.head_tree()?);
        let written: BTreeSet<_> = found.iter().filter(|it| it.is_file()).map(|it| &it.delta.path).collect();
        let on_disk = self.with_files_on_disk(self.state.head_tree(), written.iter().copied())?;
        let (mut files, mut edited, mut uncommitted) = (Vec::new(), BTreeSet::new(), Vec::new());
        for it @ LandedPath { delta: delta @ Delta { path, old, new }, .. } in found {
            let now = if it.is_file() { repo.file(&on_disk, path)? } else { new.clone() };
            let committed = repo.file(&head, path)?;
            if !self.state.start.dirty && committed != *old {
                // A commit or a switch of branches has changed this path, and has the last word on it.
                files.extend((now == *new && committed != *new).then(|| (path.clone(), committed)));
                continue;
            }
            uncommitted.push(it);
            if now != it.on_disk_before {
                edited.extend((now != *new && now.is_some() && !self.is_torn(delta)).then(|| path.clone()));
                files.push((path.clone(), it.on_disk_before.clone()));
            }
        }
        // A file that the landing removed may be back, as it was or with somebody's new content.
        let is_a_file = |item: &Option<Item>| item.as_ref().is_some_and(|item| item.mode != Mode::Submodule);
        let is_vacant = |path| !written.contains(path) || !self.is_file_or_absent(path);
        let removed = files.iter().filter(|(path, item)| is_a_file(item) && is_vacant(path));
        let returned = obstacles(repo, removed.map(|(path, _)| path), &written)?;
        let as_returned = self.with_files_on_disk(&head, &returned)?;
        edited.extend(repo.differing_paths(&head, &as_returned)?);
        self.set_aside(edited)?;
        self.write_files(&files)?;
        self.unstage(&uncommitted)?;
        self.finish()
    }

    /// We cannot tell a formatter's edit from one that the user made while a slow hook ran.
    fn set_aside(&self, edited: BTreeSet<RepoPath>) -> Result<()> {
        if !edited.is_empty() {
            let to = set_aside(&self.layout, &self.state.start.run, self.repo.root(), &edited)?;
            let edited = text::listed(edited, 5);
            self.notice(&format!("{edited} changed during the landing; that version is in {}", to.display()));
        }
        Ok(())
    }

    /// Puts back the entries of the user's index that hold the run's version, or a hook's.
    fn unstage(&self, found: &[&LandedPath]) -> Result<()> {
        if self.state.start.dirty {
            return Ok(());
        }
        let (staged, mut entries) = (self.users_staged_tree()?, Vec::new());
        let by_hooks = self.hooks_staged_tree()?;
        for LandedPath { delta: Delta { path, new, .. }, staged_before, .. } in found {
            let now = self.repo.file(&staged, path)?;
            let by_a_hook = by_hooks.as_ref().map(|tree| self.repo.file(tree, path)).transpose()?;
            if now != *staged_before && (now == *new || Some(&now) == by_a_hook.as_ref()) {
                entries.push((path.clone(), staged_before.clone()));
            }
        }
        self.stage(&entries)
    }

    /// Brings the rest of the checkout in line with `commit`, where that is HEAD. A repeat does no harm.
    pub fn follow(&self, commit: &ObjectId) -> Result<()> {
        let Some(parent) = self.repo.read_commit(commit)?.parents.into_iter().next() else { return Ok(()) };
        if self.repo.head().as_ref() != Some(commit) {
            return Ok(());
        }
        // Only stat data is missing, which the next `git status` fills in if the index is locked now.
        self.repo.git(&["update-index", "-q", "--refresh"]).with_own_umask().unbroken().output()?;
        for Delta { path, new, .. } in
            self.repo.diff_trees(&self.repo.tree_of(&parent)?, &self.repo.tree_of(commit)?)?
        {
            // Left behind, a submodule would show as a change that undoes the run's.
            let Some(pointer) = new.filter(|item| item.mode == Mode::Submodule) else { continue };
            let Ok(submodule) = Repo::open(&self.repo.root().join(path.as_path())) else { continue };
            let switch = submodule.git(&["checkout", "--quiet", "--detach", "--no-overwrite-ignore"]).arg(&pointer.id);
            if !switch.with_own_umask().unbroken().output()?.status.success() {
                self.notice(&format!("the submodule {path} is still where it was; move it: git submodule update"));
            }
        }
        Ok(())
    }

    pub fn notice(&self, text: &str) {
        self.observer.progress(Progress::Notice(text));
    }
}
