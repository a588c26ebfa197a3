//! Finds out that somebody has merged a branch in a worktree of ours, or rebased on it.

use std::collections::BTreeSet;

use anyhow::Result;
use bstr::ByteSlice;

use super::Repo;
use super::merge::Merged;
use super::private_refs::{packed_refs, read_trimmed};
use super::private_work::OwnObjects;
use crate::model::id::ObjectId;

impl Repo {
    /// The user's commits on which HEAD, and a merge under way, rest: in this worktree and in its private repository.
    pub fn heads_in_use(&self) -> Result<Vec<ObjectId>> {
        let mut heads: Vec<_> = self.head().into_iter().chain(self.merge_heads()).collect();
        let private = self.private_directory();
        let Some(head) = read_trimmed(&private.join("HEAD")).filter(|_| private.join("objects").is_dir()) else {
            return Ok(heads);
        };
        let tip = |name: &[u8]| {
            read_trimmed(&private.join(name.to_path().ok()?)).or_else(|| packed_refs(&private).remove(name))
        };
        let mut due = Vec::from_iter(head.strip_prefix(b"ref: ").map_or(Some(head.clone()), tip));
        due.extend(read_trimmed(&private.join("MERGE_HEAD")).unwrap_or_default().lines().map(Vec::from));
        // Most turns make no commit.
        due.retain(|id| heads.iter().all(|head| head.as_str().as_bytes() != id));
        if due.is_empty() {
            return Ok(heads);
        }
        let (objects, mut seen) = (OwnObjects::open(&private, self)?, BTreeSet::new());
        while let Some(id) = due.pop() {
            match objects.is_lent(&id) {
                _ if !seen.insert(id.clone()) => {}
                true => heads.push(ObjectId::new(id.to_str_lossy())),
                false => due.extend(objects.parents(&id)),
            }
        }
        Ok(heads)
    }

    /// A commit that has `base`, and as much of `branch` as `heads` have. `None` where they have no more than `base`.
    pub fn base_after_merge(&self, base: &ObjectId, branch: &str, heads: &[ObjectId]) -> Result<Option<ObjectId>> {
        let tips = self.refs_for_branch(Self::bare_name(branch)).into_iter().filter_map(|name| self.reference(&name));
        let merged = tips.filter_map(|tip| self.nearest_merge_base(&tip, heads)).filter(|it| !self.reaches(base, it));
        let Some(merged) = merged.reduce(|one, other| if self.reaches(&one, &other) { one } else { other }) else {
            return Ok(None);
        };
        if self.reaches(&merged, base) {
            return Ok(Some(merged));
        }
        // The base is on no branch: it holds uncommitted work, or the greens of other runs.
        let Some(fork) = self.nearest_merge_base(base, std::slice::from_ref(&merged)) else { return Ok(None) };
        match self.apply_change(&self.tree_of(&fork)?, &self.tree_of(base)?, &self.tree_of(&merged)?)? {
            Merged::Tree(tree) => self.commit(&tree, &[base, &merged], "The run's base, with its branch\n").map(Some),
            Merged::Conflicts { .. } => Ok(None),
        }
    }

    /// Ends a merge that was left under way in this worktree, and keeps its files.
    pub fn forget_merge(&self) -> Result<()> {
        if self.merge_heads().is_empty() { Ok(()) } else { self.git(&["merge", "--quit"]).run().map(drop) }
    }
}
