//! A checker keeps its build directories. Before it gets another tree, each toolchain takes out what would go stale.

use std::cell::LazyCell;

use anyhow::Result;

use crate::git::worktree::Worktree;
use crate::lang::kept_build::KeptBuild;
use crate::lang::toolchain::ProvisionRecord;
use crate::lang::{self, TOOLCHAINS};
use crate::model::hash::hash_parts;
use crate::model::id::ObjectId;
use crate::model::path::RepoPath;
use crate::model::plan::{Check, Plan};
use crate::shell::scripts::Scripts;
use crate::sys::disk;

/// Holds a hash of the checks that last ran in the worktree.
const FILE: &str = "built-by";

/// It comes before any file is replaced, so after a kill no directory is taken for a build of the new tree.
pub fn prune(worktree: &Worktree, plan: &Plan, record: &ProvisionRecord, tree: &ObjectId) -> Result<()> {
    let (repo, file) = (worktree.repo(), worktree.memo().join(FILE));
    let commands = hash_parts(plan.checks.iter().map(|check| format!("{} {}", check.cwd, check.run)));
    let has_same_checks = std::fs::read(&file).is_ok_and(|last| last == commands.as_bytes());
    // What cannot be read counts as changed, or as running nothing. Either only costs a build.
    let changes = LazyCell::new(|| {
        let deltas = repo.diff_trees(worktree.snapshots.tree().filter(|_| has_same_checks)?, tree).ok()?;
        Some(deltas.into_iter().map(|delta| (delta.path, delta.new.is_none())).collect())
    });
    let checks = LazyCell::new(|| -> Vec<Scripts> {
        let commands = plan.setup.iter().map(Check::shell).chain(plan.checks.iter().cloned());
        let read = repo.read_files(tree, |files| commands.map(|it| lang::commands::scripts(&it, files)).collect());
        read.unwrap_or_default()
    });
    // What `setup` made may be taken out only where `setup` is sure to run again.
    let is_setup_due = plan.setup_inputs.is_empty() && record.setup.tree.as_ref() != Some(tree);
    let is_built_again = |path: &&RepoPath| match record.setup_output.made_by_builds.contains(path) {
        true => is_setup_due,
        false => !record.covers(path) && !record.has_some_in(path),
    };
    for path in worktree.snapshots.manifest().ignored().iter().filter(is_built_again) {
        let build = KeptBuild { root: worktree.root(), path, changes: &changes, checks: &checks };
        TOOLCHAINS.iter().try_for_each(|toolchain| toolchain.prune_build(&build))?;
    }
    if has_same_checks { Ok(()) } else { disk::replace(&file, commands.as_bytes()) }
}
