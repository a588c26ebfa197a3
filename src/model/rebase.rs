//! Moving a run's base: by `rebase`, by a merge made in its worktree, or onto the greens that it waited for.

use serde::{Deserialize, Serialize};

use super::id::ObjectId;
use super::list::Stack;
use super::path::RepoPath;
use super::state::{Judgement, Phase, RunState};
use super::step::Rework;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct NewBase {
    pub commit: ObjectId,
    pub tree: ObjectId,
    /// For people: `main`, or `the green of add-bins`.
    pub name: String,
    /// The full name of the branch that the run follows from now on.
    pub branch: Option<String>,
    /// It is a snapshot of the checkout's uncommitted work.
    pub dirty: bool,
    pub stack: Option<Stack>,
}

/// The worktree's files rest on the new base.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Rebase {
    pub base: NewBase,
    pub conflicts: Vec<RepoPath>,
    /// The new names of files that the run had changed within its bounds, and that the branch has renamed.
    pub renamed: Vec<RepoPath>,
}

/// A rebase, and where in the run it came.
#[derive(Clone, Debug)]
pub struct PastRebase {
    pub rebase: Rebase,
    pub old_base_tree: ObjectId,
    /// The files that the checks wrote on the old base, which may still lie in the worktree.
    pub old_outputs: Vec<RepoPath>,
    pub passes_before: u32,
    pub judgements_before: usize,
}

impl RunState {
    pub(super) fn begin_rebase(&mut self, base: &NewBase, work: &ObjectId) {
        self.reopen(base);
        let (base, work, then_turn) = (Box::new(base.clone()), work.clone(), self.owes_a_turn());
        self.phase = Phase::ReworkDue(Rework::Rebase { base, work, then_turn });
    }

    pub(super) fn rebase(&mut self, rebase: &Rebase) {
        let base = &rebase.base;
        self.reopen(base);
        let then_turn = self.owes_a_turn() || !rebase.conflicts.is_empty();
        self.rebases.push(PastRebase {
            rebase: rebase.clone(),
            old_base_tree: std::mem::replace(&mut self.start.base_tree, base.tree.clone()),
            old_outputs: self.baseline().iter().flat_map(|result| result.wrote.clone()).collect(),
            passes_before: self.passes(),
            judgements_before: self.judgements.len(),
        });
        (self.start.base, self.start.dirty, self.cleaned) = (base.commit.clone(), base.dirty, None);
        self.start.base_branch = base.branch.clone().or(self.start.base_branch.take());
        self.forget_baseline();
        self.plan.limits.granted.extend(rebase.renamed.iter().cloned());
        self.plan.max_passes = self.plan.max_passes.max(self.passes() + 1);
        match self.phase {
            // Each of these ends in a snapshot of its own.
            Phase::AgentWorking
            | Phase::SnapshotDue
            | Phase::ReworkDue(Rework::Revert(_) | Rework::Adopt(_) | Rework::StoreHeldBack) => {}
            _ if self.passes() == 0 => self.phase = Phase::AgentDue,
            _ => self.phase = Phase::ReworkDue(Rework::Retake { then_turn }),
        }
    }

    fn reopen(&mut self, base: &NewBase) {
        self.resume(None);
        self.gate = None;
        if let Some((member, stack)) = self.start.member.as_mut().zip(base.stack.as_ref()) {
            member.restack(stack);
        }
    }

    /// A turn that was cut off, or that the user or a doubt asked for, is still due on the new base. One that a red
    /// asked for may not be.
    fn owes_a_turn(&self) -> bool {
        match &self.phase {
            Phase::AgentDue => !self.is_sent_back || self.current().is_none_or(|it| !it.doubts.is_empty()),
            Phase::AgentWorking | Phase::SnapshotDue => true,
            Phase::ReworkDue(Rework::Rebase { then_turn, .. } | Rework::Retake { then_turn }) => *then_turn,
            Phase::Judging | Phase::ReworkDue(_) | Phase::StopDue => false,
        }
    }

    /// The judgements of snapshots that rest on the base as it is now.
    pub fn judgements_on_this_base(&self) -> &[Judgement] {
        &self.judgements[self.judgements_on_earlier_bases().len()..]
    }

    pub fn judgements_on_earlier_bases(&self) -> &[Judgement] {
        &self.judgements[..self.rebases.last().map_or(0, |last| last.judgements_before)]
    }

    /// The base's tree when the judgement with this index was made.
    pub fn base_tree_of(&self, judgement: usize) -> &ObjectId {
        let next = self.rebases.iter().find(|it| it.judgements_before > judgement);
        next.map_or(&self.start.base_tree, |next| &next.old_base_tree)
    }

    /// The base has moved, or is about to, and no snapshot has followed it yet.
    pub fn is_being_rebased(&self) -> bool {
        matches!(self.phase, Phase::ReworkDue(Rework::Rebase { .. }))
            || (self.current().is_some() && self.judgements_on_this_base().is_empty())
    }
}
