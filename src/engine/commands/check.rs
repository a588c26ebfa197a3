//! `git loop check`: checks on the user's own tree, or on a frozen variant of it.

use std::path::PathBuf;

use anyhow::Result;

use crate::engine::check::execute::{CheckRunner, Place, RunOptions, busy};
use crate::engine::workspace::{Workspace, declared_outputs, ignored_in, survey};
use crate::engine::worktree::pool::Checker;
use crate::engine::worktree::provision::Context;
use crate::git::Repo;
use crate::git::snapshot::{SizeLimit, Snapshots, Tracking};
use crate::model::check::CheckResult;
use crate::model::error::Problem;
use crate::model::id::ObjectId;
use crate::model::path::RepoPath;
use crate::model::plan::{Check, Plan};
use crate::model::progress::{Observer, Progress};
use crate::sys::environment::Environment;
use crate::sys::lock::Lock;
use crate::sys::process::Wiring;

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
        if let Some(holder) = Lock::holder(&workspace.layout.check_lock(check, std::path::Path::new(""))) {
            return Err(busy(check, Some(holder)));
        }
    }
    // A worktree needs a commit, even before the branch has one.
    let head = here.head().map_or_else(|| here.commit(&here.empty_tree()?, &[], "Nothing yet\n"), Ok)?;
    let on_disk = || {
        let seen = survey(here, &plan.outputs, SizeLimit::HoldBackLarge)?.taken;
        // Large untracked files are stored only where they are part of what is checked.
        let is_needed = |path: &RepoPath| match subject {
            Subject::Only(paths) => paths.iter().any(|only| path.is_within(only)),
            _ => true,
        };
        match seen.held_back.iter().any(|(path, _)| is_needed(path)) {
            true => Ok(survey(here, &plan.outputs, SizeLimit::Any)?.taken.tree),
            false => anyhow::Ok(seen.tree),
        }
    };
    let commit_of = |tree: ObjectId| match here.tree_of(&head)? == tree {
        true => Ok(head.clone()),
        false => here.commit(&tree, &[&head], "A tree for git loop to check\n"),
    };
    let commit = match subject {
        Subject::InPlace | Subject::Snapshot => commit_of(on_disk()?)?,
        Subject::Only(paths) => commit_of(only(here, &here.tree_of(&head)?, &on_disk()?, paths)?)?,
        Subject::Staged(index) => commit_of(here.staged_tree(index)?)?,
        Subject::Commit(commit) => commit.clone(),
    };

    let mut checker = Checker::take(workspace, &head, observer)?;
    // What a worktree needs depends on the checks that are to run there.
    let plan = &Plan { checks: checks.to_vec(), ..plan.clone() };
    let checkout_ignored = &ignored_in(&workspace.checkout, &plan.outputs)?;
    let context = Context { workspace, plan, checkout_ignored, learned_outputs: &[], observer };
    let provisioned = checker.hold(context, &commit)?;
    let (tree, worktree) = (here.tree_of(&commit)?, &mut checker.worktree);
    run_all(
        &mut worktree.snapshots,
        Place::Checker { tree: &tree, lock: &worktree.lock, is_baseline: false },
        &provisioned.env,
        Some(&head),
    )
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
