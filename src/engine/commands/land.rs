//! Puts a green run's work on the user's current branch.

use std::sync::Arc;

use anyhow::{Context, Result};
use bstr::ByteSlice;

use super::land_transaction::LandTransaction;
use crate::engine::run::driver::Driver;
use crate::engine::run::trial;
use crate::engine::workspace::survey;
use crate::engine::worktree::maker::{self, Maker};
use crate::git::Repo;
use crate::git::command::fields;
use crate::git::snapshot::Untracked;
use crate::model::check::CheckResult;
use crate::model::error::Problem;
use crate::model::event::{Event, Purpose, TrialRequest};
use crate::model::exit::Exit;
use crate::model::id::ObjectId;
use crate::model::path::RepoPath;
use crate::model::progress::Progress;
use crate::model::state::RunState;
use crate::model::text::{self, shell_word};
use crate::rules::failure;
use crate::store::record::Record;

/// Files of the git directory that show an operation which a commit of ours would become part of.
const UNDER_WAY: [(&str, &str); 5] = [
    ("MERGE_HEAD", "merge"),
    ("CHERRY_PICK_HEAD", "cherry-pick"),
    ("REVERT_HEAD", "revert"),
    ("rebase-merge", "rebase"),
    ("rebase-apply", "rebase"),
];

/// Tells this run's commit from that of another run with the same name.
const SNAPSHOT_TRAILER: &str = "Loop-Snapshot";

pub struct Landing {
    pub onto: String,
    /// `None` where the work landed as uncommitted edits.
    pub commit: Option<ObjectId>,
    /// It had landed here before, and nothing was done.
    pub was_already_landed: bool,
}

/// Lands the run, or changes nothing. After a kill, calling it again finishes the job.
pub fn land(driver: &mut Driver<'_>, checkout: &Arc<Repo>, subject: Option<&str>) -> Result<Landing> {
    let state = driver.record.state.clone();
    check_is_landable(&state, checkout)?;
    let transaction = LandTransaction::begin(checkout, &state, &driver.workspace.layout, driver.observer)?;
    let onto = checkout.branch().unwrap_or_else(|| "a detached HEAD".into());
    let earlier = match state.landed || transaction.was_cut_off {
        true => landed_commit(&state, checkout, "HEAD")?,
        false => None,
    };
    let was_already_landed = state.landed && earlier.is_some();
    let commit = match earlier {
        Some(commit) => {
            transaction.catch_up_with(&commit)?;
            Some(commit)
        }
        None => apply(driver, &state, &transaction, subject)?,
    };
    if !was_already_landed {
        driver.append(Event::Landed { onto: onto.clone(), commit: commit.clone() })?;
        driver.record.publish()?;
    }
    transaction.finish()?;
    Ok(Landing { onto, commit, was_already_landed })
}

fn apply(
    driver: &mut Driver<'_>,
    state: &RunState,
    transaction: &LandTransaction<'_>,
    subject: Option<&str>,
) -> Result<Option<ObjectId>> {
    let checkout = transaction.repo;
    recover_snapshot(driver, state)?;
    let head = checkout.resolve("HEAD")?;
    // The base of a run from uncommitted work has every untracked file, however large.
    let look = || {
        survey(checkout, &state.plan.outputs, if state.start.dirty { Untracked::Store } else { Untracked::HashOnly })
    };
    let on_disk = look()?.taken.tree;

    // A run from uncommitted work lands on the files as they are; any other, on HEAD.
    let (deltas, after) = if state.start.dirty {
        let deltas = checkout.diff_trees(&state.start.base_tree, state.head_tree())?;
        let after = checkout.graft(&on_disk, state.head_tree(), deltas.iter().map(|delta| &delta.path))?;
        (deltas, after)
    } else {
        let before = checkout.tree_of(&head)?;
        let after = merge(state, checkout, &before)?;
        (checkout.diff_trees(&before, &after)?, after)
    };
    if deltas.is_empty() || (state.start.dirty && after == on_disk) {
        return Ok((!state.start.dirty).then_some(head));
    }
    let mut found = transaction.inspect(&on_disk, &deltas)?;
    if after != *state.head_tree() {
        check_merged(driver, &after)?;
        found = transaction.inspect(&look()?.taken.tree, &deltas)?;
    }
    driver.observer.progress(Progress::Doing(""));
    let worktree = driver.workspace.layout.maker(&driver.record.directory);
    checkout.fetch_submodule_commits(&worktree, &after, &state.start.branch)?;
    if state.start.dirty {
        return transaction.write(&found).map(|()| None);
    }
    let is_made = || landed_commit(state, checkout, "HEAD");
    transaction.commit(&found, &head, &after, &message(state, subject), is_made).map(Some)
}

/// Where git has lost the run's last snapshot, the worktree may still have its files.
fn recover_snapshot(driver: &Driver<'_>, state: &RunState) -> Result<()> {
    let (workspace, run) = (&driver.workspace, &driver.record.directory);
    let is_whole = || workspace.checkout.has_tree(&state.start.base_tree, state.head_tree());
    if !is_whole() && maker::find_files(workspace, run)? {
        Maker::open(workspace, run, state)?.close()?;
    }
    if is_whole() {
        return Ok(());
    }
    let message = format!("git no longer has the work of {}, the commit {}", run.name, state.head().short());
    let hint = format!("have it done again: git loop resume {} --why TEXT", shell_word(&run.name));
    Err(Problem::refused(message).hint(hint).into())
}

/// The commit that `land` made for this run, also once it has been amended or rebased.
fn landed_commit(state: &RunState, repo: &Repo, within: &str) -> Result<Option<ObjectId>> {
    let search = repo.git(&["rev-list", "-1", "--ignore-missing", "--fixed-strings", within]);
    let trailer = format!("--grep={SNAPSHOT_TRAILER}: {}", state.head());
    let found = search.args([trailer, format!("^{}", state.start.base), "--".into()]).text()?;
    Ok((!found.is_empty()).then(|| ObjectId::new(found)))
}

/// False where the commit has been reset away since, so that the run's branch is the only copy again.
pub fn is_still_landed(record: &Record, repo: &Repo) -> Result<bool> {
    let landed_as = record.entries().iter().rev().find_map(|entry| match &entry.event {
        Event::Landed { commit, .. } => Some(commit),
        _ => None,
    });
    let Some(Some(commit)) = landed_as else { return Ok(landed_as.is_some()) };
    let holders = repo.git(&["for-each-ref", "--count=1", "--contains", commit.as_str(), "refs/heads", "refs/remotes"]);
    Ok(repo.head().as_ref() == Some(commit)
        || !holders.output()?.stdout.is_empty()
        || landed_commit(&record.state, repo, "--branches")?.is_some())
}

fn check_is_landable(state: &RunState, checkout: &Repo) -> Result<()> {
    let (run, word) = (&state.start.run, shell_word(&state.start.run));
    let problem = if !matches!(state.exit(), Some(Exit::Green | Exit::Red)) {
        let exit = state.exit().map_or("unfinished", Exit::name);
        Problem::refused(format!("{run} is not green ({exit}), so it cannot land"))
            .hint(format!("see where it stands: git loop status {word}"))
    } else if state.changes().is_empty() {
        Problem::refused(format!("{run} changed nothing, so there is nothing to land"))
            .hint(format!("tidy up: git loop clean {word}"))
    } else if checkout.branch().as_ref() == Some(&state.start.branch) {
        Problem::refused("the current branch is the run's own").hint("switch to the branch that it should land on")
    } else if let Some((_, operation)) = UNDER_WAY.iter().find(|(file, _)| checkout.git_dir().join(file).exists()) {
        Problem::refused(format!("a {operation} is under way here"))
            .hint(format!("finish it, or: git {operation} --abort"))
    } else {
        return Ok(());
    };
    Err(problem.into())
}

/// The run's changes, and only those, on top of `tree`.
fn merge(state: &RunState, repo: &Repo, tree: &ObjectId) -> Result<ObjectId> {
    if *tree == state.start.base_tree {
        return Ok(state.head_tree().clone());
    }
    // Stand-ins make the run's base the merge base, even after a rebase.
    let stand_in = |tree| repo.commit(tree, &[&state.start.base], "A tree for git loop to merge");
    let output = repo
        .git(&["merge-tree", "--write-tree", "--name-only", "--no-messages", "-z"])
        .args([stand_in(tree)?, stand_in(state.head_tree())?])
        .output()?;
    let mut said = fields(&output.stdout);
    let merged = said.next().with_context(|| format!("git merge-tree failed: {}", output.stderr.trim().as_bstr()))?;
    if !output.status.success() {
        let message = format!(
            "{} conflicts with the current branch in {}",
            state.start.run,
            text::listed(said.map(RepoPath::from), 10)
        );
        return Err(Problem::refused(message)
            .hint(format!("resolve it by hand: git merge --squash {}", shell_word(&state.start.branch)))
            .into());
    }
    Ok(ObjectId::new(merged.to_str_lossy()))
}

/// The merged tree must do as well as the run's own did: green, but for failures that were let through.
fn check_merged(driver: &mut Driver<'_>, tree: &ObjectId) -> Result<()> {
    driver
        .observer
        .progress(Progress::Notice("the checkout has moved on since the run started, so the merge is checked first"));
    let state = &driver.record.state;
    let checks = state.plan.checks.iter().map(|check| check.name.clone()).collect();
    let thorough = state.latest_results().iter().any(|result| !result.outcome.is_green());
    let request = TrialRequest { purpose: Purpose::Merged, tree: tree.clone(), checks, thorough };
    let trial = driver.with_checker(|context, checker, record| trial::run(context, checker, record, request))?;

    let state = &driver.record.state;
    let own = state.latest_results();
    let is_no_worse = |merged: &&CheckResult| {
        let known = |test| own.iter().any(|own| own.name == merged.name && own.outcome.failing().any(|it| it == test));
        merged.outcome.is_green() || (merged.outcome.only_tests_failed && merged.outcome.failing().all(known))
    };
    let worse: Vec<_> = trial.results.iter().filter(|result| !is_no_worse(result)).collect();
    if worse.is_empty() {
        return Ok(());
    }
    let message = format!(
        "merged with the current branch, {} is not green\n{}",
        state.start.run,
        failure::describe(&state.plan, &worse, 30)
    );
    Err(Problem::refused(message).hint("nothing was changed; start a new run from here, or merge by hand").into())
}

fn message(state: &RunState, given: Option<&str>) -> String {
    let subject = match state.targets.first() {
        Some((_, target)) if state.targets.len() == 1 => format!("Fix {}", target.test),
        Some(_) => format!("Fix {} failing tests", state.targets.len()),
        None if state.plan.title.is_empty() => state.start.run.clone(),
        None => state.plan.title.clone(),
    };
    let verdict = state.end.as_ref().map(|end| format!("{}{}", end.exit.name(), end.line)).unwrap_or_default();
    let mut trailers = vec![("Loop-Run", state.start.run.clone()), ("Loop-Verdict", verdict)];
    trailers.extend(state.plan.spec.clone().map(|spec| ("Loop-Spec", spec)));
    trailers.push((SNAPSHOT_TRAILER, state.head().to_string()));
    let trailers: String =
        trailers.iter().map(|(name, value)| format!("{name}: {}\n", text::one_line(value))).collect();
    format!("{}\n\n{trailers}", given.map_or_else(|| text::one_line(&subject), |given| given.trim().into()))
}
