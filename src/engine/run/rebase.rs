//! Putting a run's work on a new base, and following a merge that was made in its worktree.

use anyhow::Result;

use super::driver::Driver;
use crate::git::Repo;
use crate::git::merge::Merged;
use crate::git::snapshot::SizeLimit;
use crate::model::event::Event;
use crate::model::id::ObjectId;
use crate::model::path::RepoPath;
use crate::model::rebase::{NewBase, Rebase};
use crate::model::state::{Phase, RunState};
use crate::model::step::Rework;
use crate::rules::bounds::Bounds;

/// An answer that has yet to be carried out, or a question that has yet to be answered, would be lost in a rebase.
pub fn has_pending_answer(state: &RunState) -> bool {
    matches!(state.phase, Phase::ReworkDue(Rework::Revert(_) | Rework::Adopt(_) | Rework::Rebase { .. }))
        || state.gate.as_ref().is_some_and(|gate| gate.name == "ask")
}

impl Driver<'_> {
    /// Puts the move on record. The files follow when the run is driven, so that a kill at any moment loses nothing.
    pub fn rebase(&mut self, base: NewBase) -> Result<()> {
        let state = &self.record.state;
        let has_work = state.passes() > 0
            || state.cleaned.as_ref().is_some_and(|head| *head != state.start.base)
            || self.record.directory.last_worktree().exists();
        if !has_work {
            return self.append(Event::Rebased(Rebase { base, ..Rebase::default() }));
        }
        // Otherwise conflicts that were resolved there would come back.
        if self.follow_merge()? && base.commit == self.record.state.start.base && base.stack.is_none() {
            return self.close();
        }
        let (_, state, maker) = self.maker()?;
        let taken = maker.look(state, SizeLimit::HoldBackLarge)?;
        maker.commit_if_changed(&taken.tree, &format!("{}: edits made before the rebase\n", state.start.run))?;
        maker.settle()?;
        let work = maker.tip().clone();
        self.close()?;
        self.append(Event::RebaseBegan { base, work })?;
        self.record.sync()
    }

    /// Gives the worktree the change of the commit `work`, on top of `base`.
    pub(super) fn move_files(&mut self, base: NewBase, work: &ObjectId) -> Result<()> {
        let observer = self.observer;
        let (workspace, state, maker) = self.maker()?;
        let repo = &workspace.checkout;
        let (tree, conflicts) = match repo.apply_change(&state.start.base_tree, &repo.tree_of(work)?, &base.tree)? {
            Merged::Tree(tree) => (tree, Vec::new()),
            Merged::Conflicts { paths, with_markers } => (with_markers, paths),
        };
        maker.replace_files(workspace, state, &tree, observer)?;
        let renamed = renamed(repo, state, &base.tree)?;
        self.record_rebase(Rebase { base, conflicts, renamed })
    }

    /// Moves the base if its branch has been merged in the worktree. Returns whether it did.
    pub(super) fn follow_merge(&mut self) -> Result<bool> {
        if matches!(self.record.state.phase, Phase::StopDue | Phase::ReworkDue(Rework::Rebase { .. })) {
            return Ok(false);
        }
        let (workspace, state, maker) = self.maker()?;
        maker.finish_refresh()?;
        let repo = maker.worktree.snapshots.repo.clone();
        let files = || Ok(maker.look(state, SizeLimit::HoldBackLarge)?.tree);
        let Some(rebase) = merge_in(&repo, &workspace.checkout, state, files)? else { return Ok(false) };
        self.record_rebase(rebase)?;
        repo.forget_merge().map(|()| true)
    }

    fn record_rebase(&mut self, rebase: Rebase) -> Result<()> {
        self.append(Event::Rebased(rebase))?;
        self.record.sync()?;
        // The worktree was opened for the old base.
        self.close_maker()?;
        let (_, state, maker) = self.maker()?;
        if state.passes() == 0 && state.phase != Phase::SnapshotDue { maker.settle() } else { Ok(()) }
    }
}

/// The move that a merge in `worktree` amounts to. `files` gives the tree of what is on disk there.
pub(super) fn merge_in(
    worktree: &Repo,
    checkout: &Repo,
    state: &RunState,
    files: impl FnOnce() -> Result<ObjectId>,
) -> Result<Option<Rebase>> {
    let start = &state.start;
    let mut heads = worktree.heads_in_use()?;
    heads.retain(|head| *head != start.base && state.judgements.iter().all(|it| it.snapshot.commit != *head));
    let branch = start.base_branch.clone().or_else(|| checkout.full_branch_name()).filter(|_| !heads.is_empty());
    let Some(branch) = branch else { return Ok(None) };
    let Some(commit) = checkout.base_after_merge(&start.base, &branch, &heads)? else { return Ok(None) };
    let (tree, files) = (checkout.tree_of(&commit)?, files()?);
    // After `git merge -s ours`, say, the run's change against the new base would undo other people's work.
    for delta in checkout.diff_trees(&start.base_tree, &tree)? {
        if checkout.lacks_part_of(&files, &delta)? {
            return Ok(None);
        }
    }
    let (name, renamed) =
        (format!("{}, merged in the worktree", Repo::bare_name(&branch)), renamed(checkout, state, &tree)?);
    let dirty = start.dirty && !checkout.reference(&branch).is_some_and(|tip| checkout.reaches(&tip, &commit));
    let base = NewBase { commit, tree, name, branch: None, dirty, stack: None };
    Ok(Some(Rebase { base, conflicts: Vec::new(), renamed }))
}

fn renamed(repo: &Repo, state: &RunState, new_base: &ObjectId) -> Result<Vec<RepoPath>> {
    let bounds = Bounds::new(&state.plan.limits);
    let was_ours = |old: &RepoPath| state.changes().iter().any(|it| it.path == *old) && bounds.objection(old).is_none();
    let pairs = repo.pairs(&state.start.base_tree, new_base)?;
    let followed = pairs.iter().filter(|pair| pair.from.as_ref().is_some_and(was_ours)).map(|pair| &pair.path);
    Ok(followed.filter(|path| bounds.objection(path).is_some()).cloned().collect())
}
