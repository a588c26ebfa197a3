//! The files inside submodules. A tree has only a submodule's commit, so an edit there changes no tree.

use std::sync::Arc;

use anyhow::Result;

use super::snapshot::{Outputs, SizeLimit, Snapshots, Tracking};
use super::{Mode, Repo};
use crate::model::id::ObjectId;
use crate::model::path::RepoPath;

/// Every path is from the root of the outermost repository.
#[derive(Default)]
pub struct SubmoduleWatch {
    /// Files that differed from their submodule's commit at the start.
    pub uncommitted: Vec<RepoPath>,
    submodules: Vec<(RepoPath, Snapshots, ObjectId)>,
}

/// A file that was written while the watch lasted.
pub struct Written {
    pub path: RepoPath,
    /// Its submodule had it at the start, with other content.
    pub is_rewritten: bool,
}

impl SubmoduleWatch {
    /// Looks into the submodules that `outer` found in its last look.
    pub fn start(outer: &Snapshots) -> Result<Self> {
        let mut watch = Self::default();
        watch.add(&RepoPath::default(), outer, &outer.outputs).map(|()| watch)
    }

    fn add(&mut self, at: &RepoPath, outer: &Snapshots, outputs: &Outputs) -> Result<()> {
        for inner in outer.repositories() {
            let is_submodule =
                outer.repo.entry(&outer.repo.head_tree()?, &inner)?.is_some_and(|it| it.mode == Mode::Submodule);
            // Git, too, takes one that it cannot open for an empty directory.
            let Some(repo) = Repo::open(&outer.repo.root().join(inner.as_path())).ok().filter(|_| is_submodule) else {
                continue;
            };
            let path = at.join(inner.as_bytes());
            let (prefix, covers) = (path.clone(), outputs.covers.clone());
            let covers = Arc::new(move |file: &RepoPath| covers(&prefix.join(file.as_bytes())));
            let mut snapshots = Snapshots::open(Arc::new(repo), Tracking::Index, Outputs { covers, ..outputs.clone() });
            let tree = snapshots.take(SizeLimit::HoldBackLarge)?.tree;
            snapshots.save();
            let differing = snapshots.repo.differing_paths(&snapshots.repo.head_tree()?, &tree)?;
            self.uncommitted.extend(differing.iter().map(|file| path.join(file.as_bytes())));
            self.add(&path, &snapshots, outputs)?;
            self.submodules.push((path, snapshots, tree));
        }
        Ok(())
    }

    /// With `put_back`, each rewritten file is made as its submodule's index has it.
    pub fn finish(self, put_back: bool) -> Result<Vec<Written>> {
        let mut written = Vec::new();
        for (at, mut snapshots, before) in self.submodules {
            let after = snapshots.take(SizeLimit::HoldBackLarge)?;
            let (repo, mut rewritten) = (&snapshots.repo, Vec::new());
            for file in after.touched {
                let old = repo.file(&before, &file)?;
                let is_rewritten = old.is_some() && old != repo.file(&after.tree, &file)?;
                rewritten
                    .extend((is_rewritten && repo.file(&repo.head_tree()?, &file)?.is_some()).then(|| file.clone()));
                if !(snapshots.outputs.covers)(&file) {
                    written.push(Written { path: at.join(file.as_bytes()), is_rewritten });
                }
            }
            if put_back && !rewritten.is_empty() {
                repo.git(&["checkout-index", "--force", "-z", "--stdin"]).paths(&rewritten).run()?;
            }
            snapshots.save();
        }
        Ok(written)
    }
}

impl Repo {
    /// For a checker: drops the edits in these submodules, and the new files that git does not ignore.
    pub fn reset_submodules(&self, paths: &[RepoPath]) -> Result<()> {
        for path in paths {
            let submodule = Self::open(&self.root().join(path.as_path()))?;
            submodule.git(&["reset", "--quiet", "--hard"]).run()?;
            submodule.git(&["clean", "--quiet", "-fd"]).run()?;
        }
        Ok(())
    }
}
