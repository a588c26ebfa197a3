//! A git tree, read as a project's files.

use std::cell::OnceCell;

use anyhow::Result;

use super::{Item, Mode, Repo};
use crate::model::files::{Files, Kind};
use crate::model::id::ObjectId;
use crate::model::path::RepoPath;

impl Repo {
    /// Fails if `read` met an object that cannot be read, since it will have taken that for a missing file.
    pub fn read_files<T>(&self, tree: &ObjectId, read: impl FnOnce(&dyn Files) -> T) -> Result<T> {
        let files = TreeFiles { repo: self, tree, failure: OnceCell::new() };
        let answer = read(&files);
        files.failure.into_inner().map_or(Ok(answer), Err)
    }
}

struct TreeFiles<'a> {
    repo: &'a Repo,
    tree: &'a ObjectId,
    failure: OnceCell<anyhow::Error>,
}

impl TreeFiles<'_> {
    fn keep_failure<T>(&self, path: &RepoPath, read: Result<T>) -> Option<T> {
        read.map_err(|error| self.failure.set(error.context(format!("cannot read {path} from git")))).ok()
    }

    fn item(&self, path: &RepoPath) -> Option<Item> {
        self.keep_failure(path, self.repo.entry(self.tree, path))?
    }
}

fn kind_of(item: &Item) -> Kind {
    if matches!(item.mode, Mode::Tree | Mode::Submodule) { Kind::Directory } else { Kind::File }
}

impl Files for TreeFiles<'_> {
    fn kind(&self, path: &RepoPath) -> Option<Kind> {
        self.item(path).as_ref().map(kind_of)
    }

    fn read(&self, path: &RepoPath) -> Option<Vec<u8>> {
        self.keep_failure(path, self.repo.read_blob(&self.item(path).filter(|item| kind_of(item) == Kind::File)?.id))
    }

    fn list(&self, directory: &RepoPath) -> Vec<(RepoPath, Kind)> {
        let tree = self.item(directory).filter(|item| item.mode == Mode::Tree);
        let children = tree.and_then(|tree| self.keep_failure(directory, self.repo.children(&tree.id)));
        let mut listed: Vec<_> =
            children.iter().flatten().map(|(name, it)| (directory.join(name), kind_of(it))).collect();
        listed.sort_by(|one, other| one.0.cmp(&other.0));
        listed
    }
}
