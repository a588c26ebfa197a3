//! The checkers' worktrees, kept warm between runs. Every verdict of a run comes from one of them.

use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};

use anyhow::Result;

use super::provision::{Context, ProvisionError, outputs, provision};
use crate::engine::workspace::{Workspace, declared_outputs};
use crate::git::Repo;
use crate::git::snapshot::Tracking;
use crate::git::worktree::Worktree;
use crate::lang;
use crate::lang::toolchain::{ProvisionRecord, Provisioned, Role};
use crate::model::id::ObjectId;
use crate::model::path::RepoPath;
use crate::model::progress::{Observer, Progress};
use crate::sys::disk::Disk;
use crate::sys::lock::Lock;
use crate::sys::scan::Depth;
use crate::sys::stat::{SECOND, Stat, file_clock};
use crate::sys::thread::joined;
use crate::sys::{disk, signal};

/// The most checkers that one user has for one repository. More callers than that take turns.
pub const SIZE: usize = 8;

/// A checker's worktree, ours until it is dropped or lent.
pub struct Checker {
    pub worktree: Worktree,
    /// Dropped as soon as it holds its tree.
    pub until_ready: Option<mpsc::Sender<()>>,
    /// Nothing has run in it since we last looked at every file.
    pub is_scanned: bool,
    /// Set while other runs may use it: the worktree's identity and its lock file's stat when we released it.
    lent: Option<[Option<Stat>; 2]>,
}

/// The root and the lock of each place in the pool.
pub fn places(workspace: &Workspace) -> impl Iterator<Item = (PathBuf, PathBuf)> {
    (1..=SIZE).map(|number| workspace.layout.checker(number)).map(|root| (root.clone(), lock_of(&root)))
}

/// Removes the checkers that nobody is using, and those that an earlier version left under other names.
pub fn remove_idle(workspace: &Workspace) -> Result<()> {
    disk::create_private_directory(workspace.layout.pool())?;
    let old_pool = workspace.layout.private().join("pool");
    let old = disk::entries(&old_pool).into_iter().filter(|root| root.extension().is_none());
    for root in places(workspace).map(|(root, _)| root).chain(old) {
        if let Some(_idle) = Lock::if_free(&lock_of(&root))? {
            workspace.checkout.unregister_worktree(&root)?;
            disk::remove(&root.with_added_extension("aside"))?;
            disk::remove(&root)?;
        }
    }
    Ok(())
}

/// Makes each idle checker an ordinary linked worktree again, after a kill that took its check's supervisor too.
pub fn relink_idle(workspace: &Workspace) -> Result<()> {
    for (root, lock) in places(workspace).filter(|(root, _)| Repo::is_in_private_repository(root)) {
        if let Some(_idle) = Lock::if_free(&lock)? {
            workspace.checkout.leave_private_repository(&root)?;
        }
    }
    Ok(())
}

/// systemd deletes the files in `/var/tmp` that nobody has touched for 30 days, so a checker is made anew before that.
fn is_young(checker: &Repo) -> bool {
    const LONGEST_LIFE: i64 = 28 * 24 * 3600 * SECOND;
    checker.filled().is_some_and(|filled| file_clock() - filled.mtime < LONGEST_LIFE)
}

fn lock_of(root: &Path) -> PathBuf {
    root.with_extension("lock")
}

impl Checker {
    /// Takes the first free checker, since that one is the likeliest to have warm caches.
    pub fn take(workspace: &Workspace, base: &ObjectId, observer: &dyn Observer) -> Result<Self> {
        Self::take_again(None, workspace, base, observer)
    }

    pub fn is_lent(&self) -> bool {
        self.lent.is_some()
    }

    /// Lets others use it, and keeps what we know of its files: the next scan finds whatever they change.
    pub fn lend(&mut self) {
        if self.lent.is_none() {
            self.lent = Some([self.worktree.identity(), Stat::of(&lock_of(self.worktree.root()))]);
            self.worktree.lock.release();
        }
    }

    /// As [`take`](Self::take), unless `last` is still ours or is the one that is free.
    pub fn take_again(
        last: Option<Self>,
        workspace: &Workspace,
        base: &ObjectId,
        observer: &dyn Observer,
    ) -> Result<Self> {
        let mut lent = match last {
            Some(ours) if ours.lent.is_none() => return Ok(ours),
            lent => lent,
        };
        disk::create_private_directory(workspace.layout.pool())?;
        loop {
            for (root, lock) in places(workspace) {
                let Some(lock) = Lock::if_free(&lock)? else { continue };
                if let Some(mut same) = lent.take_if(|it| it.worktree.root() == root && it.is_as_we_left_it()) {
                    same.is_scanned &= same.lent.is_some_and(|[_, lock]| lock == Stat::of(&lock_of(&root)));
                    lock.mark_use();
                    (same.worktree.lock, same.lent) = (Arc::new(lock), None);
                    return Ok(same);
                }
                lock.mark_use();
                let checkout = &workspace.checkout;
                let warm =
                    checkout.open_worktree(&root).filter(|it| is_young(it) && checkout.has_given_its_keys_to(it));
                let repo = warm.map_or_else(|| checkout.add_worktree(&root, base), Ok)?;
                repo.restore_link()?;
                let (tree, submodule_sources) = (checkout.tree_of(base)?, vec![checkout.root().to_owned()]);
                return Ok(Self {
                    worktree: Worktree::new(repo, &tree, declared_outputs(&[]), Arc::new(lock), submodule_sources),
                    until_ready: None,
                    is_scanned: false,
                    lent: None,
                });
            }
            observer.progress(Progress::Doing("waiting for a free checker"));
            signal::sleep(signal::TICK)?;
        }
    }

    fn is_as_we_left_it(&self) -> bool {
        self.lent.is_none_or(|[identity, _]| identity.is_some() && identity == self.worktree.identity())
    }

    /// Leaves it with the files of `commit`, and of ignored files only those that we provisioned, and build caches.
    pub fn hold(&mut self, context: Context<'_>, commit: &ObjectId) -> Result<Provisioned, ProvisionError> {
        self.hold_with(context, commit, |_| Ok(()))
    }

    /// As [`hold`](Self::hold). `add_files` runs before `setup` does.
    pub fn hold_with(
        &mut self,
        context: Context<'_>,
        commit: &ObjectId,
        add_files: impl FnOnce(&mut Worktree) -> Result<()>,
    ) -> Result<Provisioned, ProvisionError> {
        let (worktree, _until_ready) = (&mut self.worktree, self.until_ready.take());
        let (root, tree) = (worktree.root().to_owned(), worktree.repo().tree_of(commit)?);
        // Nothing in a checker is anybody's work, so where its record is damaged it is emptied and starts again.
        let record = ProvisionRecord::open(&worktree.memo());
        let (is_damaged, record) = (record.is_err(), record.unwrap_or_default());
        super::kept_builds::prune(worktree, context.plan, &record, &tree)?;
        worktree.snapshots.tracking = Tracking::Tree(tree.clone());
        worktree.snapshots.outputs = outputs(record.clone(), context.plan, context.learned_outputs);
        if std::mem::take(&mut self.is_scanned) {
            // The quick scan misses a file that was edited in place, but the check's fingerprint then finds it.
            worktree.snapshots.next_depth = Depth::NamesOnly;
        }
        let head = worktree.index_writer();
        let detached = std::thread::scope(|scope| {
            let detaching = scope.spawn(|| head.detach_head(commit));
            worktree.put(&tree).map(|()| detaching.join())
        })?;
        joined(detached)?;

        let mut leftovers = worktree.snapshots.manifest().ignored();
        // A cache would keep a deleted directory alive, and Python imports even an empty one.
        let is_tracked = |it: RepoPath| it.is_root() || !matches!(worktree.repo().entry(&tree, &it), Ok(None));
        let is_warm = |path: &RepoPath| lang::is_cache(&Disk(&root), path) && path.parent().is_some_and(is_tracked);
        leftovers.retain(|path| is_damaged || !record.covers(path) && !record.has_some_in(path) && !is_warm(path));
        leftovers.iter().try_for_each(|path| disk::remove_and_prune(&root, path))?;
        if is_damaged {
            ProvisionRecord::remove(&worktree.memo())?;
        }
        add_files(worktree)?;
        provision(context, worktree, Role::Checker, false)
    }
}

impl Drop for Checker {
    fn drop(&mut self) {
        if self.is_as_we_left_it() {
            self.worktree.snapshots.save();
        }
    }
}
