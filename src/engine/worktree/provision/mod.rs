//! Makes a worktree ready to run the project: dependencies, `copy`, `setup`, and an environment that leads to its code.
//!
//! It runs before every turn and every trial, and skips whatever the [`ProvisionRecord`] shows to be done.

mod ignored;
mod outside;
mod setup;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::Result;

use crate::engine::workspace::{Workspace, declared_outputs};
use crate::git::snapshot::{Outputs, SizeLimit};
use crate::git::worktree::Worktree;
use crate::lang::test_side::is_test_side;
use crate::lang::toolchain::{ProvisionRecord, Provisioned, RefreshPolicy, Role, Site};
use crate::lang::{self, TOOLCHAINS};
use crate::model::error::Problem;
use crate::model::path::RepoPath;
use crate::model::plan::Plan;
use crate::model::progress::Observer;
use crate::rules::question;
use crate::sys::relocation::Relocation;
pub use ignored::learn_secrets;

/// What a worktree needs in order to be provisioned.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub workspace: &'a Workspace,
    pub plan: &'a Plan,
    /// The topmost ignored entries of the checkout.
    pub checkout_ignored: &'a [RepoPath],
    /// Files that checks have shown to be their own.
    pub learned_outputs: &'a [RepoPath],
    pub observer: &'a dyn Observer,
}

pub enum ProvisionError {
    /// A command of `setup` ran and failed, which may be the fault of the tree.
    SetupFailed(Problem),
    Other(anyhow::Error),
}

impl From<anyhow::Error> for ProvisionError {
    fn from(error: anyhow::Error) -> Self {
        Self::Other(error)
    }
}

impl From<ProvisionError> for anyhow::Error {
    fn from(error: ProvisionError) -> Self {
        match error {
            ProvisionError::SetupFailed(problem) => problem.into(),
            ProvisionError::Other(error) => error,
        }
    }
}

/// With `setup_may_fail`, the worktree goes to an agent who may have to mend what makes `setup` fail.
pub fn provision(
    context: Context<'_>,
    worktree: &mut Worktree,
    role: Role,
    setup_may_fail: bool,
) -> Result<Provisioned, ProvisionError> {
    let Context { workspace, plan, checkout_ignored, learned_outputs, .. } = context;
    let (checkout, root, memo) = (workspace.checkout.root(), &worktree.root().to_owned(), &worktree.memo());
    let (relocation, is_cache) = (&Relocation::new(checkout, root), lang::is_cache);
    let site =
        &Site { checkout, checkout_ignored, worktree: root, relocation, role, memo, plan, is_cache, is_test_side };
    let mut record = ProvisionRecord::open(memo)?;
    // Since a kill, a person may have edited the files, so only what is surely an installer's is put back.
    setup::record_output(worktree, &mut record, lang::is_lockfile)?;
    outside::refuse_commands_that_name_the_checkout(site)?;
    outside::link_path_dependencies(site, &mut record)?;

    let (commands, is_first) = (setup::commands(site), is_first_use(root));
    record.refresh_policy = match role {
        Role::Maker => RefreshPolicy::KeepEdits,
        Role::Checker if commands != record.setup.commands => RefreshPolicy::Compare,
        Role::Checker if !commands.is_empty() => RefreshPolicy::FollowSource,
        Role::Checker if is_first => RefreshPolicy::Compare,
        Role::Checker => RefreshPolicy::UndoEdits,
    };
    let mut provisioned = bring_files(site, &mut record)?;
    let is_setup_due = setup::is_due(site, &commands, &mut record);
    if is_setup_due {
        match setup::run(context, worktree, &mut record, &provisioned.env, setup_may_fail) {
            // Nobody asked for this install, so where it cannot be done the checkout's dependencies have to serve.
            Err(ProvisionError::SetupFailed(_)) if plan.setup.is_empty() => {
                record.refresh_policy = RefreshPolicy::Compare;
                provisioned = bring_files(site, &mut record)?;
            }
            ran => ran?,
        }
        setup::mark_done(site, &mut record);
    }
    provisioned.lacking.retain(|path| !site.in_worktree(path).exists());
    record.save()?;
    worktree.snapshots.outputs = outputs(record, plan, learned_outputs);
    if is_setup_due && role == Role::Checker {
        // Or the check's fingerprint would take what `setup` wrote for the check's doing.
        worktree.snapshots.take(SizeLimit::HoldBackLarge)?;
    }
    Ok(provisioned)
}

/// All that never enters a snapshot of the worktree.
pub fn outputs(record: ProvisionRecord, plan: &Plan, learned: &[RepoPath]) -> Outputs {
    let declared = declared_outputs(&plan.outputs);
    // What was brought is ignored already, so the manifest holds whether or not it is listed.
    let description = format!("{}{learned:?}{:?}", declared.description, record.setup_output.made_by_setup);
    let named: BTreeSet<RepoPath> = learned.iter().cloned().chain([question::FILE.into()]).collect();
    let covers = move |path: &RepoPath| named.contains(path) || record.covers(path) || (declared.covers)(path);
    Outputs { description, covers: Arc::new(covers), ..declared_outputs(&[]) }
}

fn bring_files(site: &Site, record: &mut ProvisionRecord) -> Result<Provisioned> {
    let mut provisioned = ignored::select(site, record)?;
    record.keep_only(site, provisioned.copied.iter().chain(&provisioned.remade).cloned().collect())?;
    provisioned.copied.iter().try_for_each(|path| ignored::copy(site, record, path))?;
    provisioned.env = outside::redirected_search_paths(site.relocation);
    TOOLCHAINS.iter().try_for_each(|toolchain| toolchain.provision(site, record, &mut provisioned))?;
    Ok(provisioned)
}

/// Whether this process has yet to provision `worktree`.
fn is_first_use(worktree: &Path) -> bool {
    static USED: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());
    USED.lock().map_or(true, |mut used| used.insert(worktree.to_owned()))
}
