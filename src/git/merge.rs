//! Applying the difference between two trees to a third.

use anyhow::{Context, Result};
use bstr::ByteSlice;

use super::Repo;
use super::command::fields;
use crate::model::id::ObjectId;
use crate::model::path::RepoPath;

#[derive(PartialEq)]
pub enum Merged {
    Tree(ObjectId),
    Conflicts(Vec<RepoPath>),
}

impl Repo {
    /// The change from the tree `old` to the tree `new`, on top of the tree `onto`.
    pub fn apply_change(&self, old: &ObjectId, new: &ObjectId, onto: &ObjectId) -> Result<Merged> {
        if onto == old || onto == new {
            return Ok(Merged::Tree(new.clone()));
        }
        // Git merges commits. These three make `old` the merge base, whatever the real history is.
        let commit = |tree, parents: &[&ObjectId]| self.commit(tree, parents, "A tree for git loop to merge");
        let base = commit(old, &[])?;
        let merge = self.git(&["merge-tree", "--write-tree", "--name-only", "--no-messages", "-z"]);
        let output = merge.args([commit(onto, &[&base])?, commit(new, &[&base])?]).output()?;
        let mut said = fields(&output.stdout);
        let tree = said.next().with_context(|| format!("git merge-tree failed: {}", output.stderr.trim().as_bstr()))?;
        Ok(match output.status.success() {
            true => Merged::Tree(ObjectId::new(tree.to_str_lossy())),
            false => Merged::Conflicts(said.map(RepoPath::from).collect()),
        })
    }

    /// Whether `tree` has the whole change from `old` to `new` already.
    pub fn has_change(&self, old: &ObjectId, new: &ObjectId, tree: &ObjectId) -> Result<bool> {
        Ok(self.apply_change(old, new, tree)? == Merged::Tree(tree.clone()))
    }
}
