//! Cleaned worktrees, kept so that a later run has only to write the files that differ.

use std::path::{Path, PathBuf};

use anyhow::Result;
use walkdir::WalkDir;

use crate::engine::workspace::Workspace;
use crate::git::Repo;
use crate::git::command::fields;
use crate::git::snapshot::Tracking;
use crate::git::worktree::Worktree;
use crate::model::id::ObjectId;
use crate::sys::disk;
use crate::sys::lock::Lock;
use crate::sys::stat::Stat;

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

/// Keeps a worktree that holds nothing but tracked files as a spare with `tree` in it, if there is room and it can be
/// made as good as new. Otherwise its files stay where they are.
pub fn retire(workspace: &Workspace, mut worktree: Worktree, tree: &ObjectId, filled_at: i64) -> Result<()> {
    let (_turn, places) = places(workspace)?;
    let Some(place) = places.iter().find(|place| !place.join("files").exists()) else { return Ok(()) };
    if !worktree.repo().submodules(tree)?.is_empty() || has_local_settings(&worktree)? {
        return Ok(());
    }
    // Git keeps a file whose content is right, even if the previous run changed its permissions, links or line ends.
    let touched = worktree.snapshots.manifest().files_where(|stat| stat.ctime >= filled_at);
    touched.iter().try_for_each(|path| disk::remove_and_prune(worktree.root(), path))?;
    worktree.snapshots.tracking = Tracking::Tree(tree.clone());
    // A spare only saves time, so it is not worth an error, least of all on a full disk.
    if worktree.put(tree).and_then(|()| worktree.retire(place)).is_err() {
        disk::remove(place)?;
    }
    Ok(())
}

/// Whether a directory's permissions were changed, or git was told to overlook a file.
fn has_local_settings(worktree: &Worktree) -> Result<bool> {
    let permissions = |path: &Path| Stat::of(path).map(|stat| stat.mode & 0o777);
    let usual = permissions(&worktree.memo());
    let mut directories = WalkDir::new(worktree.root()).into_iter().flatten().filter(|it| it.file_type().is_dir());
    Ok(directories.any(|it| permissions(it.path()) != usual)
        || fields(&worktree.repo().git(&["ls-files", "-v", "-z"]).run()?).any(|line| line[0] != b'H'))
}

pub fn remove_all(workspace: &Workspace) -> Result<()> {
    let (_turn, places) = places(workspace)?;
    places.iter().try_for_each(|place| disk::remove(place))
}
