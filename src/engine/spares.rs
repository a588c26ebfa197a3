//! Cleaned worktrees, kept so that a later run has only to write the files that differ.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::workspace::Workspace;
use crate::git::Repo;
use crate::git::snapshot::Tracking;
use crate::git::worktree::Worktree;
use crate::model::id::ObjectId;
use crate::sys::disk;
use crate::sys::lock::Lock;

const MOST: usize = 2;

fn places(workspace: &Workspace) -> Result<(Lock, Vec<PathBuf>)> {
    let directory = workspace.layout.private_directory("spares")?;
    Ok((Lock::wait(&directory.join("lock"))?, (1..=MOST).map(|number| directory.join(number.to_string())).collect()))
}

/// Registers a worktree at `root`, with a spare's files where there is one. They are right only after a `put`.
pub fn reuse_or_add(
    workspace: &Workspace,
    root: &Path,
    commit: &ObjectId,
    wrap: impl Fn(Repo) -> Worktree,
) -> Result<Worktree> {
    disk::remove(root)?;
    let (_turn, places) = places(workspace)?;
    let spare = places.iter().find(|place| place.join("files").exists());
    if let Some(spare) = spare {
        disk::rename(&spare.join("files"), root)?;
    }
    let mut worktree = wrap(workspace.checkout.add_worktree(root, commit)?);
    if let Some(spare) = spare {
        worktree.inherit(spare)?;
        disk::remove(spare)?;
    }
    Ok(worktree)
}

/// Ends a worktree that holds nothing but tracked files, keeping it as a spare with `tree` in it if there is room.
pub fn retire(workspace: &Workspace, mut worktree: Worktree, tree: &ObjectId) -> Result<()> {
    let (_turn, places) = places(workspace)?;
    let free = places.iter().find(|place| !place.join("files").exists());
    match free.filter(|_| worktree.repo().submodules(tree).is_ok_and(|submodules| submodules.is_empty())) {
        Some(place) => {
            worktree.snapshots.tracking = Tracking::Tree(tree.clone());
            worktree.put(tree)?;
            worktree.retire(place)
        }
        None => {
            disk::remove(worktree.root())?;
            workspace.checkout.unregister_worktree(worktree.root())
        }
    }
}

pub fn remove_all(workspace: &Workspace) -> Result<()> {
    let (_turn, places) = places(workspace)?;
    places.iter().try_for_each(|place| disk::remove(place))
}
