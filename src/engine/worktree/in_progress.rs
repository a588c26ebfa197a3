//! A look at a run's worktree while somebody is working in it. It changes no file, index or branch.

use std::sync::Arc;

use anyhow::Result;

use super::provision::outputs;
use super::{left_out, maker};
use crate::engine::workspace::declared_outputs;
use crate::git::Repo;
use crate::git::snapshot::SizeLimit;
use crate::git::worktree::Worktree;
use crate::lang::provision_record::ProvisionRecord;
use crate::model::event::Snapshot;
use crate::model::state::RunState;
use crate::rules::baseline;
use crate::sys::lock::Lock;

pub struct WorkInProgress(Worktree);

impl WorkInProgress {
    /// `lock` is the worktree's.
    pub fn open(repo: Repo, lock: Arc<Lock>, state: &RunState) -> Self {
        Self(Worktree::new(repo, &state.start.base_tree, declared_outputs(&[]), lock, Vec::new()))
    }

    /// The snapshot that the next pass would get if it ended now. No ref points at its commit.
    pub fn snapshot(&mut self, state: &RunState, size: SizeLimit) -> Result<Snapshot> {
        let (worktree, base_tree) = (&mut self.0, &state.start.base_tree);
        let record = ProvisionRecord::open(&worktree.memo())?;
        worktree.snapshots.outputs = outputs(record, &state.plan, &baseline::learned_outputs(state));
        let taken = worktree.take_with_staged(base_tree, size)?;
        let (repo, pass) = (worktree.repo(), state.passes() + 1);
        let commit = repo.commit(&taken.tree, &[state.head()], &format!("{}: pass {pass}\n", state.start.run))?;
        let changes = maker::changes(repo, base_tree, &taken)?;
        let left_out = left_out::find(worktree)?;
        Ok(Snapshot { pass, commit, tree: taken.tree, changes, left_out, ..Snapshot::default() })
    }
}
