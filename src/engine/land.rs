//! Puts a green run's work on the user's current branch.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use bstr::ByteSlice;

use super::drive::Driver;
use super::trial;
use super::workspace::survey;
use crate::git::command::{Git, fields};
use crate::git::snapshot::Size;
use crate::git::{Delta, Item, Repo};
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
use crate::sys::lock::Lock;

/// Files of the git directory that show an operation which a commit of ours would become part of.
const UNDER_WAY: [(&str, &str); 5] = [
    ("MERGE_HEAD", "merge"),
    ("CHERRY_PICK_HEAD", "cherry-pick"),
    ("REVERT_HEAD", "revert"),
    ("rebase-merge", "rebase"),
    ("rebase-apply", "rebase"),
];

pub struct Landing {
    pub onto: String,
    /// `None` where the work landed as uncommitted edits.
    pub commit: Option<ObjectId>,
}

/// Lands the run, or changes nothing. After a kill, calling it again finishes the job.
pub fn land(driver: &mut Driver<'_>, checkout: &std::sync::Arc<Repo>) -> Result<Landing> {
    let state = driver.record.state.clone();
    check_is_landable(&state, checkout)?;
    let _turn = Lock::wait(&checkout.git_dir().join("loop/land.lock"))?;
    let head = checkout.resolve("HEAD")?;
    let on_disk = survey(checkout, &state.plan.outputs, Size::Any)?.taken.tree;

    // A run from uncommitted work lands on the files as they are; any other, on HEAD.
    let before = if state.start.dirty { on_disk.clone() } else { checkout.tree_of(&head)? };
    let after =
        if state.start.dirty { overlay(&state, checkout, &on_disk)? } else { merge(&state, checkout, &before)? };
    let deltas = checkout.diff_trees(&before, &after)?;
    check_for_overlap(&state, checkout, &on_disk, &deltas)?;
    if !deltas.is_empty() && after != *state.head_tree() {
        check_merged(driver, &after)?;
        let moved_since =
            checkout.differing_paths(&on_disk, &survey(checkout, &state.plan.outputs, Size::Any)?.taken.tree)?;
        if checkout.head().as_ref() != Some(&head) || deltas.iter().any(|delta| moved_since.contains(&delta.path)) {
            return Err(Problem::refused("the checkout changed while the merge was checked").hint("land again").into());
        }
    }

    let scratch = tempfile::Builder::new().prefix("loop-index-").tempfile_in(checkout.git_dir())?.into_temp_path();
    let commit = if state.start.dirty {
        std::fs::remove_file(&scratch)?;
        let git = |args: &[&str]| Git::with_plain_index(checkout.root(), args).index(&scratch).with_own_umask();
        checkout.write_files(&side(&deltas, |delta| &delta.new), git)?;
        None
    } else if deltas.is_empty() {
        Some(head)
    } else {
        driver.observer.progress(Progress::Doing(""));
        Some(commit(&state, checkout, &scratch, &after, &deltas)?)
    };
    let onto = checkout.branch().unwrap_or_else(|| "a detached HEAD".into());
    driver.append(Event::Landed { onto: onto.clone(), commit: commit.clone() })?;
    driver.record.publish()?;
    Ok(Landing { onto, commit })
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
    // A stand-in for HEAD makes the run's base the merge base, even after a rebase.
    let ours = repo.commit(tree, &[&state.start.base], "A tree for git loop to merge")?;
    let output = repo
        .git(&["merge-tree", "--write-tree", "--name-only", "--no-messages", "-z"])
        .args([&ours, state.head()])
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

/// For a run from uncommitted work: its files in place of those on disk, which must be as it found them.
fn overlay(state: &RunState, repo: &Repo, on_disk: &ObjectId) -> Result<ObjectId> {
    let deltas = repo.diff_trees(&state.start.base_tree, state.head_tree())?;
    check_for_overlap(state, repo, on_disk, &deltas)?;
    repo.edit_tree(on_disk, &side(&deltas, |delta| &delta.new).into_iter().collect())
}

fn side(deltas: &[Delta], pick: impl Fn(&Delta) -> &Option<Item>) -> Vec<(RepoPath, Option<Item>)> {
    deltas.iter().map(|delta| (delta.path.clone(), pick(delta).clone())).collect()
}

/// Each path must be as the landing expects it, or already as it would leave it, on disk and in the index.
fn check_for_overlap(state: &RunState, repo: &Repo, on_disk: &ObjectId, deltas: &[Delta]) -> Result<()> {
    let staged = if state.start.dirty { on_disk.clone() } else { repo.staged_tree(&repo.git_dir().join("index"))? };
    let removed: BTreeSet<_> =
        deltas.iter().filter(|delta| delta.new.is_none()).map(|delta| delta.path.clone()).collect();
    let mut in_the_way = BTreeSet::new();
    for Delta { path, old, new } in deltas {
        let found = repo.entry(on_disk, path)?;
        for found in [&found, &repo.entry(&staged, path)?] {
            let found = found.clone().filter(|item| item.mode != crate::git::Mode::Tree);
            in_the_way.extend((found != *old && found != *new).then(|| path.clone()));
        }
        if old.is_none() && found != *new {
            in_the_way.extend(obstacles(repo, path).filter(|obstacle| !removed.contains(obstacle)));
        }
    }
    if in_the_way.is_empty() {
        return Ok(());
    }
    let message = format!("landing would overwrite uncommitted work in {}", text::listed(in_the_way, 10));
    let hint = match state.start.dirty {
        true => format!(
            "they changed after the run started; take what you need from: git loop diff {}",
            shell_word(&state.start.run)
        ),
        false => "commit or move that work, and land again".into(),
    };
    Err(Problem::refused(message).hint(hint).into())
}

/// Files on disk, ignored ones too, that a new file at `path` would replace: at it, under it, or in place of a parent.
fn obstacles(repo: &Repo, path: &RepoPath) -> impl Iterator<Item = RepoPath> {
    let is_file = |path: &RepoPath| repo.root().join(path.as_path()).symlink_metadata().is_ok_and(|it| !it.is_dir());
    let above = std::iter::successors(path.parent(), RepoPath::parent).filter(move |it| !it.is_root() && is_file(it));
    let below = walkdir::WalkDir::new(repo.root().join(path.as_path())).follow_root_links(false).into_iter().flatten();
    above.chain(
        below
            .filter(|it| !it.file_type().is_dir())
            .filter_map(|it| Some(it.path().strip_prefix(repo.root()).ok()?.into())),
    )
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
        let known =
            |test: &str| own.iter().any(|own| own.name == merged.name && own.outcome.failing().any(|it| it == test));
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

/// Commits through `git commit`, for the user's hooks and signing, from a scratch index that holds just our tree.
fn commit(
    state: &RunState,
    repo: &Repo,
    scratch: &std::path::Path,
    tree: &ObjectId,
    deltas: &[Delta],
) -> Result<ObjectId> {
    let in_checkout = |args: &[&str]| repo.git(args).with_own_umask();
    // With a copy's stat data, git need not read every file again.
    std::fs::copy(repo.git_dir().join("index"), scratch).map(drop).or_else(|_| std::fs::remove_file(scratch))?;
    repo.git(&["read-tree", "--reset", "-i"]).arg(tree).index(scratch).run()?;

    let head = repo.head();
    let commit = || -> Result<_> {
        repo.write_files(&side(deltas, |delta| &delta.new), in_checkout)?;
        Git::as_user(repo.root(), &["commit", "--quiet", "--cleanup=whitespace", "--file=-"])
            .index(scratch)
            .input(message(state).into())
            .output()
    };
    let committed = commit();
    let Some(commit) = repo
        .head()
        .filter(|now| Some(now) != head.as_ref() && !committed.as_ref().is_ok_and(|it| !it.status.success()))
    else {
        let undone = repo.write_files(&side(deltas, |delta| &delta.old), in_checkout);
        let output = committed?;
        undone?;
        let said = text::last_lines(&[output.stdout, output.stderr].concat().to_str_lossy(), 30);
        return Err(Problem::refused(format!("git commit failed\n{said}"))
            .hint("nothing was changed; mend that, and land again")
            .into());
    };
    // A hook may have reformatted files and added them to the scratch index.
    let by_hooks = repo.diff_trees(tree, &repo.tree_of(&commit)?)?;
    if !by_hooks.is_empty() {
        repo.stage(&side(&by_hooks, |delta| &delta.new), in_checkout)?;
    }
    Ok(commit)
}

fn message(state: &RunState) -> String {
    let subject = match state.targets.first() {
        Some((_, target)) if state.targets.len() == 1 => format!("Fix {}", target.test),
        Some(_) => format!("Fix {} failing tests", state.targets.len()),
        None if state.plan.title.is_empty() => state.start.run.clone(),
        None => state.plan.title.clone(),
    };
    let verdict = state.end.as_ref().map(|end| format!("{}{}", end.exit.name(), end.line)).unwrap_or_default();
    let mut trailers = vec![("Loop-Run", state.start.run.clone()), ("Loop-Verdict", verdict)];
    trailers.extend(state.plan.spec.clone().map(|spec| ("Loop-Spec", spec)));
    let trailers: String =
        trailers.iter().map(|(name, value)| format!("{name}: {}\n", text::one_line(value))).collect();
    format!("{}\n\n{trailers}", text::one_line(&subject))
}
