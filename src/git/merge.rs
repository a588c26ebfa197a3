//! Applying the difference between two trees to a third.

use anyhow::{Context, Result};
use bstr::ByteSlice;

use super::command::fields;
use super::diff::Content;
use super::{Delta, Repo};
use crate::model::id::ObjectId;
use crate::model::path::RepoPath;

#[derive(PartialEq)]
pub enum Merged {
    Tree(ObjectId),
    Conflicts { paths: Vec<RepoPath>, with_markers: ObjectId },
}

impl Repo {
    /// The change from the tree `old` to the tree `new`, on top of the tree `onto`.
    pub fn apply_change(&self, old: &ObjectId, new: &ObjectId, onto: &ObjectId) -> Result<Merged> {
        if onto == old || onto == new {
            return Ok(Merged::Tree(new.clone()));
        }
        // Git merges commits. These three make `old` the merge base, whatever the real history is.
        let base = self.commit(old, &[], "A tree for git loop to merge")?;
        // Git labels each side of a conflict as it was named here, and `ID^{/words}` is ID if its message has them.
        let side = |tree, label: &str| anyhow::Ok(format!("{}^{{/{label}}}", self.commit(tree, &[&base], label)?));
        let merge = self.git(&["merge-tree", "--write-tree", "--name-only", "--no-messages", "-z"]);
        let output = merge.args([side(onto, "the new base")?, side(new, "this change")?]).output()?;
        let mut said = fields(&output.stdout);
        let tree = said.next().with_context(|| format!("git merge-tree failed: {}", output.stderr.trim().as_bstr()))?;
        let tree = ObjectId::new(tree.to_str_lossy());
        Ok(match output.status.success() {
            true => Merged::Tree(tree),
            false => Merged::Conflicts { paths: said.map(RepoPath::from).collect(), with_markers: tree },
        })
    }

    /// Whether `tree` has the whole change from `old` to `new` already.
    pub fn has_change(&self, old: &ObjectId, new: &ObjectId, tree: &ObjectId) -> Result<bool> {
        Ok(self.apply_change(old, new, tree)? == Merged::Tree(tree.clone()))
    }

    /// Whether the tree `files` lacks a part of `change` that would apply to it without a conflict.
    pub fn lacks_part_of(&self, files: &ObjectId, change: &Delta) -> Result<bool> {
        let found = self.file(files, &change.path)?;
        if found == change.new || found == change.old {
            return Ok(found == change.old);
        }
        let [old, ours, theirs] = [&change.old, &found, &change.new].map(|item| self.content(item.as_ref()));
        let (Content::Text(old), Content::Text(ours), Content::Text(theirs)) = (old?, ours?, theirs?) else {
            return Ok(false);
        };
        let inputs = [&old, &ours, &theirs].map(|text| {
            let mut input = git2::MergeFileInput::new();
            input.content(text);
            input
        });
        let mut options = git2::MergeFileOptions::new();
        let merged = git2::merge_file(&inputs[0], &inputs[1], &inputs[2], Some(options.favor(git2::FileFavor::Ours)))?;
        Ok(!ours.is_empty() && merged.content() != ours)
    }
}
