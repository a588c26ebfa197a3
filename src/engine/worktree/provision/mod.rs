//! Makes a worktree ready to run the project: dependencies, `copy`, `setup`, and an environment that leads to its code.
//!
//! It runs before every turn and every trial, and skips whatever the [`ProvisionRecord`] shows to be done.

mod ignored;
mod links;
mod outside;
mod path_dependencies;
mod redirect;
mod reset;
mod setup;
pub mod stale;
mod steps;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::Result;

use crate::engine::workspace::{Workspace, declared_outputs};
use crate::git::snapshot::{Outputs, SizeLimit};
use crate::git::worktree::Worktree;
use crate::lang::test_side::is_test_side;
use crate::lang::toolchain::{ProvisionRecord, Provisioned, RefreshPolicy, Role, SetupRun, Site};
use crate::lang::{self, TOOLCHAINS};
use crate::model::error::Problem;
use crate::model::path::RepoPath;
use crate::model::plan::Plan;
use crate::model::progress::Observer;
use crate::rules::question;
use crate::sys::disk;
use crate::sys::relocation::Relocation;
use crate::sys::stat::Stat;
pub use ignored::{is_clutter, learn_secrets};
use redirect::{Redirector, keep_variables_needed_by};
use setup::{Due, SetupRunner};
use steps::Steps;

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
    /// An install or a command of `setup` ran and failed, which may be the fault of the tree.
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
    path_dependencies::link_all(site, &mut record)?;

    let (steps, is_first) = (&Steps::of(site, &mut record)?, is_first_use(root));
    let due = setup::due(site, steps, worktree, &mut record);
    let mut provisioner =
        Provisioner { context, site, steps, worktree, record, is_first, setup_may_fail, has_written: false };
    let mut provisioned = provisioner.prepare(due)?;
    let Provisioner { worktree, mut record, has_written, .. } = provisioner;
    provisioned.lacking.retain(|path| !site.in_worktree(path).exists());
    links::redirect_programs(site, &mut record, &mut provisioned.env)?;
    worktree.snapshots.outputs = outputs(record.clone(), plan, learned_outputs);
    if role == Role::Checker && has_written {
        // Or the check's fingerprint would take what `setup` wrote for the check's doing.
        worktree.snapshots.take(SizeLimit::HoldBackLarge)?;
        let empty = worktree.snapshots.manifest().empty_directories();
        record.setup.empty_directories = if plan.setup.is_empty() { Vec::new() } else { empty };
    }
    record.save()?;
    let lost = record.setup.empty_directories.iter().filter(|it| site.has_room_for(it)).map(|it| site.in_worktree(it));
    lost.filter(|it| Stat::of(it).is_none()).try_for_each(|it| disk::create_directory(&it))?;

    keep_variables_needed_by(|| outside::commands_and_their_scripts(site), site, &mut provisioned.env);
    outside::refuse_checks_that_name_the_checkout(site, &provisioned.env)?;
    if is_first && role == Role::Checker {
        outside::refuse_scripts_that_name_the_checkout(site)?;
        links::refuse_tracked(site, worktree)?;
    }
    Ok(provisioned)
}

struct Provisioner<'a> {
    context: Context<'a>,
    site: &'a Site<'a>,
    steps: &'a Steps,
    worktree: &'a mut Worktree,
    record: ProvisionRecord,
    is_first: bool,
    setup_may_fail: bool,
    /// `setup` ran, or its output was removed.
    has_written: bool,
}

impl<'a> Provisioner<'a> {
    fn prepare(&mut self, due: Due) -> Result<Provisioned, ProvisionError> {
        let (site, commands) = (self.site, self.steps.all());
        self.record.refresh_policy = match site.role {
            Role::Maker => RefreshPolicy::KeepEdits,
            Role::Checker if due == Due::Everything => RefreshPolicy::Compare,
            Role::Checker if !commands.is_empty() => RefreshPolicy::FollowSource,
            Role::Checker if self.is_first => RefreshPolicy::Compare,
            Role::Checker => RefreshPolicy::UndoEdits,
        };
        let has_steps = !commands.is_empty();
        self.has_written |= due != Due::Nothing;
        match due {
            Due::Nothing => {}
            Due::Builds => (self.record.setup.tree, self.record.setup.builds_keep_dependencies) = (None, false),
            Due::Everything => self.record.setup = SetupRun { commands, ..SetupRun::default() },
        }
        if due != Due::Nothing && site.role == Role::Checker {
            reset::remove_setup_output(site, self.worktree, &mut self.record, due)?;
        }
        let provisioned = self.bring_files()?;
        // A copy that was made again has lost what the steps did to it.
        if has_steps && due != Due::Everything && self.record.setup.content.is_empty() {
            return self.prepare(Due::Everything);
        }
        if !has_steps || due == Due::Nothing {
            return Ok(provisioned);
        }
        match self.run_steps(due, provisioned) {
            // Only a failure from a fresh start is the fault of the tree.
            Err(ProvisionError::SetupFailed(_)) if due == Due::Builds => self.prepare(Due::Everything),
            ran => ran,
        }
    }

    fn run_steps(&mut self, due: Due, mut provisioned: Provisioned) -> Result<Provisioned, ProvisionError> {
        let (site, steps, tree) = (self.site, self.steps, self.worktree.snapshots.tree().cloned());
        if due == Due::Builds {
            ignored::restore_all_but_dependencies(self.redirector(&provisioned.copied))?;
        }
        let mut again = self.runner(&provisioned)?.run(steps, due)?;
        if links::redirect_those_of_setup(self.redirector(&provisioned.copied), &mut self.record)? {
            self.record.refresh_policy = RefreshPolicy::KeepEdits;
            (provisioned, again) = (self.bring_files()?, steps.from_lockfiles.iter().collect());
        }
        for install in again {
            self.runner(&provisioned)?.install(install)?;
        }
        setup::mark_done(site, steps, &mut self.record);
        self.record.setup.tree = tree;
        Ok(provisioned)
    }

    fn runner(&mut self, provisioned: &Provisioned) -> Result<SetupRunner<'_>> {
        let Self { context, site, setup_may_fail: may_fail, .. } = *self;
        let mut env = provisioned.env.clone();
        keep_variables_needed_by(|| site.plan.setup.clone(), site, &mut env);
        outside::refuse_setup_that_names_the_checkout(site, &env)?;
        TOOLCHAINS.iter().for_each(|toolchain| toolchain.before_setup(&mut env));
        Ok(SetupRunner { context, site, worktree: self.worktree, record: &mut self.record, env, may_fail })
    }

    fn redirector<'b>(&self, copied: &'b [RepoPath]) -> Redirector<'b>
    where
        'a: 'b,
    {
        Redirector { site: self.site, checkout: &self.context.workspace.checkout, copied }
    }

    fn bring_files(&mut self) -> Result<Provisioned> {
        let site = self.site;
        let mut provisioned = ignored::select(site, &mut self.record)?;
        self.record.keep_only(site, provisioned.copied.iter().chain(&provisioned.remade).cloned().collect())?;
        let redirector = self.redirector(&provisioned.copied);
        provisioned.copied.iter().try_for_each(|path| ignored::copy(redirector, &mut self.record, path))?;
        provisioned.env = redirector.variables();
        TOOLCHAINS.iter().try_for_each(|toolchain| toolchain.provision(site, &mut self.record, &mut provisioned))?;
        Ok(provisioned)
    }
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

/// Whether this process has yet to provision `worktree`.
fn is_first_use(worktree: &Path) -> bool {
    static USED: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());
    USED.lock().map_or(true, |mut used| used.insert(worktree.to_owned()))
}
