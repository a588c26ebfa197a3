//! Removes a run's worktree, and loses no work.

use std::path::PathBuf;

use anyhow::Result;

use super::land::history;
use crate::engine::run::driver::Driver;
use crate::engine::run::review;
use crate::engine::workspace::Workspace;
use crate::engine::worktree::maker::{self, Maker};
use crate::engine::worktree::set_aside::{DisposableMarker, set_aside};
use crate::engine::worktree::{spares, untracked};
use crate::git::snapshot::SizeLimit;
use crate::model::event::Event;
use crate::model::exit::Exit;
use crate::store::layout::RunDirectory;
use crate::sys::disk;
use crate::sys::stat::Stat;

#[derive(Default, serde::Serialize)]
pub struct Cleaned {
    pub run: String,
    pub branch: String,
    pub had_worktree: bool,
    /// Edits that were left in the worktree went into a commit on the branch.
    pub committed_edits: bool,
    /// The branch held nothing that is not on another.
    pub deleted_branch: bool,
    pub branch_stays: bool,
    /// A person's files that are in no commit. They stay where they were.
    pub kept: Vec<String>,
    /// The agent's files that are in no commit, where they are now.
    pub set_aside: Vec<String>,
    /// The refs that now hold what the agent had stashed, or had committed and left behind.
    pub saved: Vec<String>,
}

/// Whether this user has a worktree for the run, or part of one.
pub fn has_worktree(workspace: &Workspace, run: &RunDirectory) -> bool {
    run.last_worktree().exists() || DisposableMarker::of(&workspace.layout.maker(run)).is_marked()
}

/// After a kill, calling it again finishes the job.
pub fn clean(driver: &mut Driver<'_>) -> Result<Cleaned> {
    let (workspace, run) = (driver.workspace.clone(), driver.record.directory.clone());
    let (checkout, root) = (&workspace.checkout, workspace.layout.maker(&run));
    let (disposable, branch) = (DisposableMarker::of(&root), driver.record.state.start.branch.clone());
    let had_worktree = has_worktree(&workspace, &run);
    let mut cleaned = Cleaned { run: run.name.clone(), branch, had_worktree, ..Cleaned::default() };

    if had_worktree && !disposable.is_marked() && maker::find_files(&workspace, &run)? {
        save_work(driver, &disposable, &mut cleaned)?;
    }
    cleaned.kept = disposable.clear()?.iter().map(|path| shown(root.join(path.as_path()))).collect();
    checkout.unregister_worktree(&root)?;
    review::remove_worktree(&workspace, &run)?;
    cleaned.saved = checkout.saved_work(&root)?;
    disk::remove(&workspace.layout.agent_scratch(&run.name))?;
    if had_worktree && driver.record.state.cleaned.is_none() {
        driver.append(Event::Cleaned { head: driver.record.state.head().clone(), had_worktree })?;
    }

    let state = &driver.record.state;
    let holds_no_more = checkout.branch_tip(&cleaned.branch).as_ref() == Some(state.head());
    let had_nothing_to_do = state.exit() == Some(Exit::Green) && state.passes() == 0 && !state.start.dirty;
    if holds_no_more && (had_nothing_to_do || state.landed) && history::is_work_held(&driver.record, checkout)? {
        let delete = checkout.git(&["branch", "-D", "--", &cleaned.branch]).unbroken();
        cleaned.deleted_branch = delete.output()?.status.success();
    }
    cleaned.branch_stays = checkout.branch_tip(&cleaned.branch).is_some();
    driver.record.publish()?;
    // In this order, since files under neither mark would be taken for a worktree that has lost its link to git.
    disk::remove(&run.last_worktree())?;
    disposable.unmark()?;
    Ok(cleaned)
}

/// Commits the edits and moves the agent's other files aside. Only then does it mark the worktree as disposable.
fn save_work(driver: &mut Driver<'_>, disposable: &DisposableMarker, cleaned: &mut Cleaned) -> Result<()> {
    let (workspace, run) = (driver.workspace.clone(), driver.record.directory.clone());
    let (checkout, state) = (&workspace.checkout, driver.record.state.clone());
    let mut maker = Maker::open(&workspace, &run, &state)?;
    let taken = maker.look(&state, SizeLimit::HoldBackLarge)?;
    maker.commit_if_changed(&taken.tree, &format!("{}: edits left in the worktree\n", run.name))?;
    cleaned.committed_edits = taken.tree != *state.head_tree();
    maker.settle()?;
    let (head, root) = (maker.tip().clone(), maker.root().to_owned());
    let worktree = maker.close()?;
    checkout.fetch_submodule_commits(&root, &taken.tree, &state.start.branch)?;
    driver.append(Event::Cleaned { head, had_worktree: true })?;
    driver.record.sync()?;

    let mut left = untracked::sort(&workspace, &worktree, &taken, &driver.record)?;
    if !left.agents.is_empty() {
        left.agents.sort();
        let to = set_aside(&workspace.layout, &run.name, &root, &left.agents)?;
        cleaned.set_aside = left.agents.iter().map(|path| shown(to.join(path.as_path()))).collect();
    }
    disposable.mark(&left.persons)?;
    if left.persons.is_empty() {
        let filled_at = Stat::of(&run.last_worktree()).map_or(0, |stat| stat.ctime);
        spares::retire(&workspace, worktree, &state.start.base_tree, filled_at)?;
    }
    Ok(())
}

fn shown(path: PathBuf) -> String {
    path.to_string_lossy().into_owned()
}
