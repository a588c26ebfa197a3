//! The disk that we use: measuring it, and giving back what holds no work.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use bstr::ByteSlice;

use crate::engine::workspace::Workspace;
use crate::engine::worktree::{pool, set_aside, spares};
use crate::git::Repo;
use crate::model::disk_usage::Part;
use crate::sys::disk;
use crate::sys::lock::Lock;

fn entries(directory: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(directory).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// Everything of this user's and this repository's that takes room. It walks every file.
pub fn measure(workspace: &Workspace) -> Vec<Part> {
    const CLEAN_ALL: &str = "git loop clean --all";
    const BY_HAND: &str = "deleting what you do not need";
    let (layout, private) = (&workspace.layout, workspace.layout.private());
    let mut parts = vec![
        ("runs' worktrees", private.join("runs"), "git loop clean, but for what it keeps"),
        ("checkers", layout.pool().to_owned(), CLEAN_ALL),
        ("spare worktrees", private.join("spares"), CLEAN_ALL),
        ("scratch", private.join("scratch"), CLEAN_ALL),
        ("files set aside", private.join(set_aside::DIRECTORY), BY_HAND),
        ("records", layout.shared().to_owned(), BY_HAND),
    ];
    for orphan in orphans(workspace) {
        let freed_by = if orphan.join("pool").exists() { CLEAN_ALL } else { BY_HAND };
        parts.push(("a moved or deleted repository's", orphan, freed_by));
    }
    let part = |(what, path, freed_by): (_, PathBuf, _)| Part {
        what,
        bytes: disk::room_taken(&path),
        path: path.to_string_lossy().into_owned(),
        freed_by,
    };
    let mut parts: Vec<_> = parts.into_iter().map(part).collect();
    let indexes: u64 = workspace.checkout.own_worktrees().iter().map(|it| disk::room_taken(&it.git_dir)).sum();
    let output: u64 = layout.all_runs().iter().map(|run| disk::room_taken(&run.outputs())).sum();
    for records in parts.iter_mut().filter(|part| part.what == "records") {
        records.bytes = (records.bytes + indexes).saturating_sub(output);
    }
    let path = layout.runs().to_string_lossy().into_owned();
    parts.push(Part { what: "checks' output", bytes: output, path, freed_by: CLEAN_ALL });
    parts.retain(|part| part.bytes > 0);
    parts
}

/// Removes the idle checkers, the spares and the scratch files, here and of repositories that are gone, and the output
/// of cleaned runs' checks.
pub fn free(workspace: &Workspace) -> Result<()> {
    let private = workspace.layout.private();
    pool::remove_idle(workspace)?;
    spares::remove_all(workspace)?;
    let runs = workspace.layout.all_runs();
    let is_a_run_going = runs.iter().any(|run| Lock::holder(&run.driver_lock()).is_some());
    if !is_a_run_going && Lock::holders(&workspace.layout.check_locks()).is_empty() {
        let in_use: Vec<_> = runs.iter().filter(|run| run.last_worktree().exists()).collect();
        entries(&private.join("scratch"))
            .filter(|path| !in_use.iter().any(|run| workspace.layout.agent_scratch(&run.name) == *path))
            .try_for_each(|path| disk::remove(&path))?;
    }
    for run in runs.iter().filter(|run| run.outputs().exists() && !run.has_anybodys_worktree()) {
        if let Some(_lock) = Lock::if_free(&run.driver_lock())? {
            disk::remove(&run.outputs())?;
        }
    }
    drop_stale_registrations(workspace)?;
    for orphan in orphans(workspace) {
        ["pool", "spares", "scratch"].iter().try_for_each(|cache| disk::remove(&orphan.join(cache)))?;
        // A run's worktree, or a file set aside, may be the only copy of some work.
        entries(&orphan).chain([orphan.clone()]).for_each(|directory| drop(fs::remove_dir(directory)));
    }
    Ok(())
}

/// A repository that was moved or copied lists the worktrees that it had before, and git never prunes a locked one.
fn drop_stale_registrations(workspace: &Workspace) -> Result<()> {
    let (checkout, private) = (&workspace.checkout, workspace.layout.private());
    for root in checkout.own_worktrees().into_iter().map(|it| it.root) {
        let is_this_users = workspace.layout.tops().iter().any(|top| root.starts_with(top));
        let is_linked = || Repo::open(&root).is_ok_and(|it| it.common_dir() == checkout.common_dir());
        if is_this_users && !root.starts_with(private) && !is_linked() {
            checkout.unregister_worktree(&root)?;
        }
    }
    Ok(())
}

/// This user's data directories whose worktrees all belong to a repository that is not there any more.
fn orphans(workspace: &Workspace) -> Vec<PathBuf> {
    let private = workspace.layout.private();
    let repository_of = |worktree: PathBuf| {
        let link = fs::read(worktree.join(".git")).ok()?;
        Some(worktree.join(link.strip_prefix(b"gitdir: ")?.trim_end().to_path().ok()?.parent()?.parent()?))
    };
    let is_orphan = |directory: &PathBuf| {
        let spares = entries(&directory.join("spares")).map(|spare| spare.join("files"));
        let worktrees = entries(&directory.join("pool")).chain(entries(&directory.join("runs"))).chain(spares);
        let repositories: Vec<_> = worktrees.filter_map(repository_of).collect();
        !repositories.is_empty() && repositories.iter().all(|it| it.try_exists().is_ok_and(|exists| !exists))
    };
    let mut orphans: Vec<_> = workspace.layout.tops().into_iter().flat_map(entries).collect();
    orphans.retain(|it| it.file_name() != private.file_name() && is_orphan(it));
    orphans.sort();
    orphans
}
