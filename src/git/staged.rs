//! A file that was staged in a worktree of ours is part of its snapshot, even if it is ignored or named like a cache.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Read;

use anyhow::Result;

use super::command::fields;
use super::diff::SNIFFED;
use super::snapshot::{SizeLimit, Taken};
use super::worktree::Worktree;
use crate::model::files::Files;
use crate::model::id::ObjectId;
use crate::model::path::RepoPath;
use crate::sys::disk::{self, Disk};

impl Worktree {
    /// Looks at the disk. `base_tree` has the files that were tracked to begin with.
    pub fn take_with_staged(&mut self, base_tree: &ObjectId, size: SizeLimit) -> Result<Taken> {
        let mut included = self.snapshots.included();
        // An index that git cannot read says nothing new, and is written again after the snapshot.
        let mut staged = self.staged_additions(base_tree)?.unwrap_or_else(|| included.clone());
        staged.retain(|path| !path.lineage().any(|it| (self.snapshots.outputs.covers)(&it)));
        // What is held back is in no commit yet, so our own reset of the index has unstaged it.
        included.retain(|path| staged.contains(path) || self.snapshots.is_held_back(path));
        self.snapshots.include(&included);
        let taken = self.snapshots.take(size)?;
        if staged.is_subset(&included) {
            return Ok(taken);
        }

        let left_out = self.snapshots.manifest().ignored();
        staged.retain(|path| path.lineage().any(|it| left_out.binary_search(&it).is_ok()));
        // `git add -A` sweeps up the caches that a project has forgotten to ignore. An ignored file takes `--force`.
        let forced = self.repo().ignored_among(&staged)?;
        self.repo().read_files(&self.repo().empty_tree()?, |no_files| {
            staged.retain(|path| forced.contains(path) || !self.is_plainly_a_cache(path, no_files));
        })?;
        if staged.is_empty() {
            return Ok(taken);
        }
        self.snapshots.include(&(&included | &staged));
        self.snapshots.take(size)
    }

    /// The files that the index has and `tree` lacks; `None` where git cannot read the index.
    fn staged_additions(&self, tree: &ObjectId) -> Result<Option<BTreeSet<RepoPath>>> {
        let agents_index = self.repo().agents_index();
        if let Some(deltas) = self.index_writer().changes_to(tree).filter(|_| agents_index.is_none()) {
            return Ok(Some(deltas.into_iter().filter(|it| it.new.is_none()).map(|it| it.path).collect()));
        }
        let args = ["diff-index", "--cached", "--name-only", "-z", "--no-renames", "--diff-filter=A"];
        let diff = self.repo().git_with_plain_index(&args).args([tree.as_str(), "--"]);
        let output = agents_index.iter().fold(diff, |diff, index| diff.index(index)).output()?;
        Ok(output.status.success().then(|| fields(&output.stdout).map(RepoPath::from).collect()))
    }

    /// Whether more than its name says so: its directory is tagged as a cache, or it is binary, as bytecode is.
    fn is_plainly_a_cache(&self, path: &RepoPath, no_files: &dyn Files) -> bool {
        let (root, has_cache_name) = (self.root(), self.snapshots.outputs.is_made_by_a_tool);
        let is_tagged =
            |it: RepoPath| has_cache_name(&Disk(root), &it) && disk::has_cache_tag(&root.join(it.as_path()));
        // A name such as `build`, which is a cache's only beside certain files, may well hold somebody's images.
        let is_named_so_anywhere = |it: RepoPath| has_cache_name(no_files, &it);
        let is_binary = || {
            let (file, mut start) = (root.join(path.as_path()), Vec::new());
            file.is_file()
                && File::open(&file).and_then(|it| it.take(SNIFFED as u64).read_to_end(&mut start)).is_ok()
                && start.contains(&0)
        };
        path.parents().any(is_tagged) || path.lineage().any(is_named_so_anywhere) && is_binary()
    }
}
