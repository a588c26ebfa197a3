//! Judging the working tree as it is, outside any run. It is an audit of a commit that no ref points at.

use anyhow::Result;

use super::audit::Range;
use crate::engine::workspace::{Workspace, declared_outputs};
use crate::git::snapshot::{SizeLimit, Snapshots, Tracking, Untracked};
use crate::lang::{self, test_side};
use crate::model::id::ObjectId;
use crate::model::path::RepoPath;
use crate::model::plan::{Limits, Plan};
use crate::model::text;
use crate::rules::bounds::Bounds;

/// The files on disk, against a base.
pub struct Work {
    pub base: ObjectId,
    pub tree: ObjectId,
    /// Untracked files that are too large to store, and are no code.
    too_large: Vec<RepoPath>,
}

impl Work {
    /// Where `is_the_users` says so of the spec or the config, its edits are no part of the work, as in a run.
    pub fn look(
        workspace: &Workspace,
        plan: &Plan,
        base: ObjectId,
        is_the_users: impl Fn(&RepoPath) -> Result<bool>,
    ) -> Result<Self> {
        let here = &workspace.here;
        let mut snapshots = Snapshots::open(here.clone(), Tracking::Index, declared_outputs(&plan.outputs));
        snapshots.untracked = Untracked::Store;
        let mut taken = snapshots.take(SizeLimit::HoldBackLarge)?;
        let bounds = Bounds::new(&plan.limits);
        let matters = |path| lang::is_code(path) || test_side::is_test_side(path) || bounds.objection(path).is_some();
        if taken.held_back.iter().any(|(path, _)| matters(path)) {
            taken = snapshots.take(SizeLimit::Any)?;
        }
        snapshots.save();
        let mut rules = Vec::new();
        for path in &plan.limits.protected {
            rules.extend(is_the_users(path)?.then_some(path));
        }
        let tree = here.graft(&taken.tree, &here.tree_of(&base)?, rules)?;
        Ok(Self { base, tree, too_large: taken.held_back.into_iter().map(|(path, _)| path).collect() })
    }

    /// What to audit. Nobody planned this change, so it has only the limits that are written down.
    pub fn to_audit(&self, workspace: &Workspace, mut plan: Plan) -> Result<(Plan, Range)> {
        plan.agent = None;
        plan.refactor |= plan.spec.is_none();
        if plan.limits.budget_is_default {
            (plan.limits.budget, plan.limits.budget_is_default) = (Limits::NO_BUDGET, false);
        }
        if !self.too_large.is_empty() {
            plan.notes.push(format!("untracked, and left out for their size: {}", text::listed(&self.too_large, 5)));
        }
        let (here, base) = (&workspace.here, self.base.clone());
        let head = here.commit(&self.tree, &[&here.resolve("HEAD")?], "Uncommitted work, as git loop found it\n")?;
        let head_name = here.branch().unwrap_or_else(|| "HEAD".into());
        Ok((plan, Range { base_name: base.short().to_owned(), base, head, head_name }))
    }
}
