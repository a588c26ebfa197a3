//! Writes the index and HEAD of a worktree of ours, which another thread can do while the files are only read.

use std::fs;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use anyhow::Result;

use super::command::Git;
use super::{Delta, Repo};
use crate::model::id::ObjectId;
use crate::model::path::RepoPath;
use crate::sys::lock::Lock;
use crate::sys::stat::Stat;
use crate::sys::{disk, signal};

/// Names the tree that we last put in the index, with the index's stat at that time.
const NOTE: &str = "loop/indexed";
/// More paths than this are no quicker one by one, and might not fit a command line.
const MOST_UPDATED: usize = 200;

pub struct IndexWriter {
    pub(super) repo: Arc<Repo>,
    pub(super) lock: Arc<Lock>,
}

impl IndexWriter {
    /// Points `branch` at `commit` and HEAD at `branch`, whatever was done to either meanwhile.
    pub fn settle_on(&self, branch: &str, commit: &ObjectId) -> Result<()> {
        self.repo.unlock_branch(branch)?;
        self.repo.moving_own_branch(branch, || self.repo.set_branch(branch, commit))?;
        disk::remove(&self.repo.git_dir().join("HEAD.lock"))?;
        self.repo.attach_head(branch)
    }

    pub fn detach_head(&self, commit: &ObjectId) -> Result<()> {
        disk::remove(&self.repo.git_dir().join("HEAD.lock"))?;
        self.repo.detach_head(commit)
    }

    /// Makes the index hold `tree`, which is what the files on disk amount to, and drops what an agent staged.
    pub fn reset(&self, tree: &ObjectId) -> Result<()> {
        self.repo.drop_agents_index()?;
        let is_on_disk_as_said =
            |delta: &Delta| delta.new.is_some() == Stat::of(&self.repo.root().join(delta.path.as_path())).is_some();
        match self.few_changes_to(tree).filter(|deltas| deltas.iter().all(is_on_disk_as_said)) {
            Some(deltas) => self.update(&deltas, tree).or_else(|_| self.read_tree(&[], tree)),
            None => self.read_tree(&[], tree),
        }
    }

    /// Lists the files in the index without storing their content.
    pub fn intend_to_add<'a>(&self, paths: impl IntoIterator<Item = &'a RepoPath>) -> Result<()> {
        disk::remove(&self.repo.git_dir().join("index.lock"))?;
        let add = self.git(&["add", "--intent-to-add", "--force", "--pathspec-from-file=-", "--pathspec-file-nul"]);
        add.env("GIT_LITERAL_PATHSPECS", "1").paths(paths).run().map(drop)
    }

    /// Without the ctime, which moves whenever the private repository takes or drops its link to the file.
    fn index_stat(&self) -> String {
        format!("{:?}", Stat::of(&self.repo.git_dir().join("index")).map(|stat| Stat { ctime: 0, ..stat }))
    }

    /// How the index differs from `tree`, where nobody else has written it.
    pub(super) fn changes_to(&self, tree: &ObjectId) -> Option<Vec<Delta>> {
        let note = fs::read_to_string(self.repo.git_dir().join(NOTE)).ok()?;
        let (indexed, _) = note.lines().next()?.split_once(' ').filter(|(_, stat)| *stat == self.index_stat())?;
        self.repo.diff_trees(&ObjectId::new(indexed), tree).ok()
    }

    pub(super) fn few_changes_to(&self, tree: &ObjectId) -> Option<Vec<Delta>> {
        self.changes_to(tree).filter(|deltas| deltas.len() <= MOST_UPDATED)
    }

    /// Takes just these files from the disk, where `read-tree` would read every tree and stat every file.
    pub(super) fn update(&self, deltas: &[Delta], tree: &ObjectId) -> Result<()> {
        if deltas.is_empty() {
            return Ok(());
        }
        let paths = deltas.iter().map(|delta| delta.path.as_path());
        self.write(self.git(&["update-index", "--add", "--remove", "--replace", "--"]).args(paths), tree)
    }

    pub(super) fn read_tree(&self, flags: &[&str], tree: &ObjectId) -> Result<()> {
        let read = || self.write(self.git(&["read-tree", "--reset"]).args(flags).arg(tree), tree);
        read().or_else(|_| {
            signal::check()?;
            disk::remove(&self.repo.git_dir().join("index"))?;
            read()
        })
    }

    fn git(&self, args: &[&str]) -> Git {
        self.repo.git_with_plain_index(args)
    }

    fn write(&self, git: Git, tree: &ObjectId) -> Result<()> {
        // We hold the worktree's lock, so a lock on its index was left by a process that was killed.
        disk::remove(&self.repo.git_dir().join("index.lock"))?;
        git.holding(&self.lock)?.run()?;
        let note = fs::File::options().write(true).create(true).truncate(false).open(self.repo.git_dir().join(NOTE));
        // Without the note, the next write only takes longer.
        let _ = note.and_then(|note| note.write_all_at(format!("{tree} {}\n", self.index_stat()).as_bytes(), 0));
        Ok(())
    }
}
