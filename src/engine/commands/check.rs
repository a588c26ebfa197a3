//! `git loop check`: checks on the user's own tree, or on a frozen variant of it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;

use crate::engine::check::execute::{CheckRunner, Place, RunOptions, busy};
use crate::engine::workspace::{Survey, Workspace, declared_outputs, ignored_in, survey};
use crate::engine::worktree::pool::Checker;
use crate::engine::worktree::provision::Context;
use crate::engine::worktree::provision::stale::{self, Roots};
use crate::git::snapshot::{SizeLimit, Snapshots, Tracking, Untracked};
use crate::git::worktree::Worktree;
use crate::git::{Item, Mode, Repo};
use crate::lang::commands::{nothing_is_staged, scripts};
use crate::model::check::CheckResult;
use crate::model::error::Problem;
use crate::model::exit::Code;
use crate::model::id::ObjectId;
use crate::model::path::RepoPath;
use crate::model::plan::{Check, Plan};
use crate::model::progress::{Observer, Progress};
use crate::sys::disk::Disk;
use crate::sys::environment::Environment;
use crate::sys::lock::Lock;
use crate::sys::process::Wiring;
use crate::sys::{disk, signal};

/// What is checked.
#[derive(Clone, Debug, PartialEq)]
pub enum Subject {
    /// The files as they are, where they are.
    InPlace,
    /// A frozen copy of the working tree.
    Snapshot,
    /// HEAD, with just these paths as the working tree has them.
    Only(Vec<RepoPath>),
    /// This index file.
    Staged(PathBuf),
    Commit(ObjectId),
}

pub struct Request<'a> {
    pub plan: &'a Plan,
    pub checks: &'a [Check],
    pub subject: &'a Subject,
    pub wait: bool,
    pub wiring: Wiring,
}

pub fn check_now(workspace: &Workspace, request: &Request<'_>, observer: &dyn Observer) -> Result<Vec<CheckResult>> {
    let &Request { plan, checks, subject, wait, wiring } = request;
    let here = &workspace.here;
    let run_all = |snapshots: &mut Snapshots, place: Place<'_>, env: &Environment, head: Option<&ObjectId>| {
        let mut runner = CheckRunner { workspace, plan, snapshots, place, env, observer, wait, shown: Some(wiring) };
        let run = |check| {
            let mut result = runner.run(check, RunOptions::default())?;
            if !matches!(subject, Subject::Commit(_)) {
                // In place, HEAD may have moved while we queued.
                let head_tree = head.map_or_else(|| here.head_tree(), |head| here.tree_of(head))?;
                result.uncommitted.extend(here.differing_paths(&head_tree, &result.tree)?);
                result.uncommitted.sort();
            }
            observer.progress(Progress::Checked(&result));
            Ok(result)
        };
        checks.iter().map(run).collect::<Result<Vec<_>>>()
    };

    if *subject == Subject::InPlace && workspace.run_here().is_none() {
        let mut snapshots = Snapshots::open(here.clone(), Tracking::Index, declared_outputs(&plan.outputs));
        let results = run_all(&mut snapshots, Place::Shared, &Environment::default(), None);
        snapshots.save();
        return results;
    }

    // Nobody should wait for a checkout only to be told that the check is busy.
    for check in checks.iter().filter(|_| !wait) {
        if let Some(holder) = Lock::holder(&workspace.layout.check_lock(check, Path::new(""))) {
            return Err(busy(check, Some(holder)));
        }
    }
    // A worktree needs a commit, even before the branch has one.
    let head = here.head().map_or_else(|| here.commit(&here.empty_tree()?, &[], "Nothing yet\n"), Ok)?;
    let frozen = FrozenTree::of(here, plan, subject, &head)?;

    let mut checker = Checker::take(workspace, &head, observer)?;
    checker.worktree.snapshots.untracked = Untracked::HashOnly;
    // What a worktree needs depends on the checks that are to run there.
    let plan = &Plan { checks: checks.to_vec(), ..plan.clone() };
    let checkout_ignored = &ignored_in(&workspace.checkout, &plan.outputs)?;
    let context = Context { workspace, plan, checkout_ignored, learned_outputs: &[], observer };
    let provisioned = checker.hold_with(context, &frozen.commit, |worktree| frozen.copy_untracked(here, worktree));
    let worktree = &mut checker.worktree;
    let results = provisioned.map_err(Into::into).and_then(|provisioned| {
        let tree = frozen.tree_in(worktree)?;
        if let Subject::Staged(_) = subject {
            // The index keeps the frozen tree, so what differs from the user's HEAD shows as staged.
            worktree.index_writer().detach_head(&head)?;
        } else {
            let reads_staged = |check: &&Check| scripts(check, &Disk(worktree.root())).reads_staged_files;
            checks
                .iter()
                .filter(reads_staged)
                .for_each(|it| observer.progress(Progress::Notice(&nothing_is_staged(it))));
        }
        let place = Place::Checker { tree: &tree, lock: &worktree.lock, is_baseline: false };
        let results = run_all(&mut worktree.snapshots, place, &provisioned.env, Some(&head))?;
        refuse_stale_copies(&workspace.checkout, worktree.root(), &frozen, &provisioned.copied).map(|()| results)
    });
    let removed = signal::despite_interrupt(|| frozen.remove_untracked(worktree));
    results.and_then(|results| removed.map(|()| results))
}

/// A built file from the checkout says nothing about a commit that has other sources.
fn refuse_stale_copies(checkout: &Repo, checker: &Path, frozen: &FrozenTree, copied: &[RepoPath]) -> Result<()> {
    if copied.is_empty() {
        return Ok(());
    }
    let changed = checkout.differing_paths(&checkout.head_tree()?, &checkout.tree_of(&frozen.commit)?)?;
    match stale::find(&Roots { checkout: checkout.root(), checker, maker: None }, copied, &changed)?.first() {
        Some(it) => {
            Err(Problem::new(Code::Inconclusive, format!("{} {}", it.path, it.remark())).hint(it.way_out()).into())
        }
        None => Ok(()),
    }
}

/// What a checker is to hold. Untracked files get there as plain copies, so that git never has their content.
struct FrozenTree {
    /// All but the untracked files.
    commit: ObjectId,
    /// With the untracked files, as they were first seen.
    tree: ObjectId,
    untracked: BTreeSet<RepoPath>,
}

impl FrozenTree {
    fn of(here: &Arc<Repo>, plan: &Plan, subject: &Subject, head: &ObjectId) -> Result<Self> {
        let head_tree = here.tree_of(head)?;
        let (tree, untracked) = match subject {
            Subject::Commit(commit) => {
                return Ok(Self { commit: commit.clone(), tree: here.tree_of(commit)?, untracked: BTreeSet::new() });
            }
            Subject::Staged(index) => (here.staged_tree(index)?, BTreeSet::new()),
            Subject::InPlace | Subject::Snapshot => working_tree(here, plan)?,
            Subject::Only(paths) => {
                let (on_disk, mut untracked) = working_tree(here, plan)?;
                untracked.retain(|path| paths.iter().any(|only| path.is_within(only)));
                (only(here, &head_tree, &on_disk, paths)?, untracked)
            }
        };
        let stored = here.edit_tree(&tree, &untracked.iter().map(|path| (path.clone(), None)).collect())?;
        let commit = match stored == head_tree {
            true => head.clone(),
            false => here.commit(&stored, &[head], "A tree for git loop to check\n")?,
        };
        Ok(Self { commit, tree, untracked })
    }

    fn copy_untracked(&self, here: &Repo, worktree: &mut Worktree) -> Result<()> {
        if self.untracked.is_empty() {
            return Ok(());
        }
        let mut copied = Vec::new();
        for path in &self.untracked {
            let [from, to] = [here.root(), worktree.root()].map(|root| root.join(path.as_path()));
            match disk::copy(&from, &to) {
                Ok(()) => copied.push(path),
                // The checkout is in use. What has gone from it, or is not ours to read, is left out.
                Err(_) if std::fs::File::open(&from).is_err() => {}
                Err(error) => return Err(error),
            }
        }
        worktree.snapshots.include(&self.untracked);
        worktree.snapshots.take(SizeLimit::Any)?;
        // Linters ask git which files there are.
        worktree.index_writer().intend_to_add(copied)
    }

    /// The tree that the verdict is about: an untracked file may have changed before it was copied.
    fn tree_in(&self, worktree: &Worktree) -> Result<ObjectId> {
        worktree.repo().graft(&self.tree, worktree.snapshots.tree().unwrap_or(&self.tree), &self.untracked)
    }

    fn remove_untracked(&self, worktree: &mut Worktree) -> Result<()> {
        if self.untracked.is_empty() {
            return Ok(());
        }
        self.untracked.iter().try_for_each(|path| disk::remove_and_prune(worktree.root(), path))?;
        worktree.snapshots.include(&BTreeSet::new());
        worktree.snapshots.take(SizeLimit::HoldBackLarge)?;
        worktree.index_writer().reset(&worktree.repo().tree_of(&self.commit)?)
    }
}

/// The files on disk, and which of them are untracked. Those that are too large to hash here are listed as empty.
fn working_tree(here: &Arc<Repo>, plan: &Plan) -> Result<(ObjectId, BTreeSet<RepoPath>)> {
    let Survey { taken, unstored, .. } = survey(here, &plan.outputs, Untracked::HashOnly)?;
    let empty = Item { mode: Mode::File, id: here.hash_blob(b"")? };
    let large: BTreeMap<_, _> = taken.held_back.into_iter().map(|(path, _)| (path, Some(empty.clone()))).collect();
    Ok((here.edit_tree(&taken.tree, &large)?, unstored.into_iter().chain(large.into_keys()).collect()))
}

fn only(here: &Repo, head: &ObjectId, on_disk: &ObjectId, paths: &[RepoPath]) -> Result<ObjectId> {
    for path in paths {
        if here.entry(on_disk, path)?.is_none() && here.entry(head, path)?.is_none() {
            let problem =
                Problem::usage(format!("--only {path}: no such file in HEAD or the working tree, or it is ignored"));
            return Err(problem.hint("see what differs from HEAD: git status").into());
        }
    }
    let differing = here.differing_paths(head, on_disk)?;
    here.graft(head, on_disk, differing.iter().filter(|changed| paths.iter().any(|path| changed.is_within(path))))
}
