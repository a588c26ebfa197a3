//! Removes worktrees, and loses no work.

use anyhow::Result;
use walkdir::WalkDir;

use super::drive::Driver;
use super::furnish::Furniture;
use super::maker::{Maker, left_by_a_move};
use super::workspace::Workspace;
use super::{pool, spares};
use crate::git::Repo;
use crate::git::snapshot::Size;
use crate::git::worktree::Worktree;
use crate::model::error::Problem;
use crate::model::event::Event;
use crate::model::path::RepoPath;
use crate::model::state::RunState;
use crate::sys::lock::Lock;
use crate::sys::{disk, ignores};

#[derive(Default, serde::Serialize)]
pub struct Cleaned {
    pub run: String,
    pub branch: String,
    /// Edits that were left in the worktree went into a commit on the branch.
    pub committed_edits: bool,
    /// The run had landed, and its branch held nothing more.
    pub deleted_branch: bool,
    /// Files that are in no commit, and where they are now.
    pub kept: Vec<String>,
}

/// After a kill, calling it again finishes the job.
pub fn clean(driver: &mut Driver<'_>) -> Result<Cleaned> {
    let (workspace, run, state) =
        (driver.workspace.clone(), driver.record.directory.clone(), driver.record.state.clone());
    let (checkout, root) = (&workspace.checkout, workspace.layout.maker(&run));
    let mut cleaned = Cleaned { run: run.name.clone(), branch: state.start.branch.clone(), ..Cleaned::default() };
    // Once this is there, everything worth keeping is safe, and the files are no longer the run's.
    let emptying = root.with_added_extension("filling");

    if (root.join(".git").exists() || left_by_a_move(&run, &root).is_some()) && !emptying.exists() {
        let mut maker = Maker::open(&workspace, &run, &state)?;
        check_submodules(maker.worktree.repo(), &state)?;
        let taken = maker.look(&state, Size::Modest)?;
        let mut head = state.cleaned.clone().unwrap_or_else(|| state.head().clone());
        if taken.tree != *state.head_tree() {
            head = maker.commit(&taken.tree, &format!("{}: edits left in the worktree\n", run.name))?;
            cleaned.committed_edits = true;
        }
        maker.settle()?;
        let worktree = maker.close()?;
        driver.append(Event::Cleaned { head })?;
        driver.record.sync()?;

        let mut keep: Vec<_> = taken.held_back.into_iter().map(|(path, _)| path).collect();
        keep.extend(sweep(&workspace, &worktree)?);
        cleaned.kept = keep.iter().map(|path| root.join(path.as_path()).display().to_string()).collect();
        if keep.is_empty() {
            disk::replace(&emptying, b"")?;
            spares::retire(&workspace, worktree, &state.start.base_tree)?;
        } else {
            let tracked = worktree.snapshots.manifest().files_where(|_| true);
            disk::remove(&root.join(".git"))?;
            keep.sort();
            tracked
                .iter()
                .filter(|it| keep.binary_search(it).is_err())
                .try_for_each(|it| disk::remove_and_prune(&root, it))?;
        }
    } else if emptying.exists() {
        disk::remove(&root)?;
    }
    disk::remove(&emptying)?;
    checkout.unregister_worktree(&root)?;
    disk::remove(&run.last_worktree())?;
    if driver.record.state.cleaned.is_none() {
        driver.append(Event::Cleaned { head: state.head().clone() })?;
    }
    if state.landed && checkout.branch_tip(&cleaned.branch).as_ref() == Some(state.head()) {
        cleaned.deleted_branch = checkout.git(&["branch", "-D", "--", &cleaned.branch]).output()?.status.success();
    }
    driver.record.publish()?;
    Ok(cleaned)
}

/// A submodule's edits and commits are in no snapshot, and would go with the worktree.
fn check_submodules(worktree: &Repo, state: &RunState) -> Result<()> {
    for (path, commit) in worktree.submodules(&state.start.base_tree)? {
        let Ok(submodule) = Repo::open(&worktree.root().join(path.as_path())) else { continue };
        if submodule.head() != Some(commit) || !submodule.git(&["status", "--porcelain"]).run()?.is_empty() {
            let message = format!("{} holds work that is nowhere else", submodule.root().display());
            return Err(Problem::refused(message)
                .hint("push or copy what you need, remove that directory, and clean again")
                .into());
        }
    }
    Ok(())
}

/// Removes what tools made, and returns the rest of what no commit holds: ignored files, and nested repositories.
fn sweep(workspace: &Workspace, worktree: &Worktree) -> Result<Vec<RepoPath>> {
    let (root, furniture) = (worktree.root(), Furniture::of(worktree));
    let ignored = worktree.snapshots.manifest().ignored();
    let is_edited_copy = |path: &RepoPath| {
        let [ours, theirs] = [root, workspace.checkout.root()].map(|root| root.join(path.as_path()));
        furniture.was_brought(path)
            && ours.symlink_metadata().is_ok_and(|it| it.is_file())
            && std::fs::read(ours).ok() != std::fs::read(theirs).ok()
    };
    let mut keep = Vec::new();
    let mut entries = WalkDir::new(root).min_depth(1).into_iter();
    let mut directories = Vec::new();
    while let Some(entry) = entries.next() {
        let entry = entry?;
        let path = RepoPath::from(entry.path().strip_prefix(root)?);
        let is_directory = entry.file_type().is_dir();
        let is_ignored =
            std::iter::successors(Some(path.clone()), RepoPath::parent).any(|it| ignored.binary_search(&it).is_ok());
        let is_disposable = ignores::is_made_by_a_tool(root, &path) || (worktree.snapshots.outputs.covers)(&path);
        if is_ignored && is_disposable && !is_edited_copy(&path) {
            disk::remove(entry.path())?;
        } else if path.name() == b".git" {
            let is_submodule = || {
                worktree
                    .repo()
                    .entry(worktree.snapshots.tree()?, &path.parent()?)
                    .ok()?
                    .filter(|it| it.mode == crate::git::Mode::Submodule)
            };
            keep.extend((entry.depth() > 1 && is_submodule().is_none()).then_some(path));
        } else if is_directory {
            directories.push(entry.into_path());
            continue;
        } else if !entry.file_type().is_file() && !entry.file_type().is_symlink() {
            disk::remove(entry.path())?;
        } else if is_ignored {
            keep.push(path);
        }
        if is_directory {
            entries.skip_current_dir();
        }
    }
    directories.iter().rev().for_each(|directory| drop(std::fs::remove_dir(directory)));
    Ok(keep)
}

/// Removes the checkers that are not in use, and the spare worktrees.
pub fn clean_caches(workspace: &Workspace) -> Result<()> {
    workspace.layout.private_directory("pool")?;
    for (root, lock) in pool::places(workspace) {
        if let Some(_lock) = Lock::if_free(&lock)? {
            workspace.checkout.unregister_worktree(&root)?;
            disk::remove(&root)?;
        }
    }
    spares::remove_all(workspace)
}
