//! Trees and blobs.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use bstr::ByteSlice;
use git2::{ErrorCode, ObjectType, Oid, Repository, Tree, TreeEntry};
use serde::{Deserialize, Serialize};

use super::Repo;
use crate::model::id::ObjectId;
use crate::model::path::RepoPath;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Mode {
    File = 0o100644,
    Executable = 0o100755,
    Symlink = 0o120000,
    Submodule = 0o160000,
    Tree = 0o040000,
}

/// What a tree has at a path.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Item {
    pub mode: Mode,
    pub id: ObjectId,
}

/// A path at which two trees differ. Neither side is a directory.
#[derive(Clone, Debug, PartialEq)]
pub struct Delta {
    pub path: RepoPath,
    pub old: Option<Item>,
    pub new: Option<Item>,
}

impl Mode {
    pub fn from_bits(bits: i32) -> Self {
        [Self::Executable, Self::Symlink, Self::Submodule, Self::Tree]
            .into_iter()
            .find(|mode| *mode as i32 == bits)
            .unwrap_or(Self::File)
    }
}

impl Item {
    /// The content of a file or a link.
    pub fn blob(self) -> Option<ObjectId> {
        (!matches!(self.mode, Mode::Tree | Mode::Submodule)).then_some(self.id)
    }
}

impl From<TreeEntry<'_>> for Item {
    fn from(entry: TreeEntry<'_>) -> Self {
        Self { mode: Mode::from_bits(entry.filemode()), id: entry.id().into() }
    }
}

fn is_tree(entry: &TreeEntry<'_>) -> bool {
    entry.kind() == Some(ObjectType::Tree)
}

impl Repo {
    /// Reads an object, having git fetch it first where a partial clone lacks it.
    fn fetching<T>(&self, oid: Oid, read: impl Fn() -> Result<T, git2::Error>) -> Result<T> {
        let found = match read() {
            Err(error) if error.code() == ErrorCode::NotFound => {
                self.git(&["cat-file", "-e", &oid.to_string()]).output()?;
                read()
            }
            found => found,
        };
        found.with_context(|| format!("cannot read the git object {oid}"))
    }

    fn tree<'a>(&self, inner: &'a Repository, oid: Oid) -> Result<Tree<'a>> {
        self.fetching(oid, || inner.find_tree(oid))
    }

    pub fn has_object(&self, id: &ObjectId) -> bool {
        Self::oid(id).is_ok_and(|oid| self.inner().odb().is_ok_and(|odb| odb.read_header(oid).is_ok()))
    }

    pub fn read_blob(&self, id: &ObjectId) -> Result<Vec<u8>> {
        let (inner, oid) = (self.inner(), Self::oid(id)?);
        self.fetching(oid, || Ok(inner.find_blob(oid)?.content().to_vec()))
    }

    pub fn blob_size(&self, id: &ObjectId) -> Result<u64> {
        let (inner, oid) = (self.inner(), Self::oid(id)?);
        self.fetching(oid, || Ok(inner.odb()?.read_header(oid)?.0 as u64))
    }

    pub fn write_blob(&self, content: &[u8]) -> Result<ObjectId> {
        Ok(self.inner().odb()?.write(ObjectType::Blob, content).context("cannot write a git object")?.into())
    }

    /// The id that `content` would have.
    pub fn hash_blob(&self, content: &[u8]) -> Result<ObjectId> {
        let format = self.inner().object_format();
        Ok(Oid::hash_object_ext(ObjectType::Blob, content, format)?.into())
    }

    /// The id that the file's bytes would have. It is not held in memory.
    pub(super) fn hash_file(&self, file: &std::path::Path) -> Result<ObjectId> {
        let format = self.inner().object_format();
        Ok(Oid::hash_file_ext(ObjectType::Blob, file, format)?.into())
    }

    pub fn empty_tree(&self) -> Result<ObjectId> {
        Ok(self.inner().treebuilder(None)?.write().context("cannot write a git tree")?.into())
    }

    pub fn entry(&self, tree: &ObjectId, path: &RepoPath) -> Result<Option<Item>> {
        let inner = self.inner();
        let (mut mode, mut oid) = (Mode::Tree, Self::oid(tree)?);
        for name in path.as_bytes().split_str("/").filter(|name| !name.is_empty()) {
            if mode != Mode::Tree {
                return Ok(None);
            }
            let tree = self.tree(&inner, oid)?;
            let Some(entry) = tree.get_name_bytes(name) else { return Ok(None) };
            (mode, oid) = (Mode::from_bits(entry.filemode()), entry.id());
        }
        Ok(Some(Item { mode, id: oid.into() }))
    }

    /// As [`entry`](Self::entry), but a directory counts as nothing.
    pub fn file(&self, tree: &ObjectId, path: &RepoPath) -> Result<Option<Item>> {
        Ok(self.entry(tree, path)?.filter(|item| item.mode != Mode::Tree))
    }

    /// What lies directly in a tree.
    pub fn children(&self, tree: &ObjectId) -> Result<Vec<(Vec<u8>, Item)>> {
        let inner = self.inner();
        let tree = self.tree(&inner, Self::oid(tree)?)?;
        Ok(tree.iter().map(|entry| (entry.name_bytes().to_vec(), entry.into())).collect())
    }

    /// A new tree with each path set or, for `None`, removed. Only the trees along those paths are written.
    pub fn edit_tree(&self, tree: &ObjectId, edits: &BTreeMap<RepoPath, Option<Item>>) -> Result<ObjectId> {
        if edits.is_empty() {
            return Ok(tree.clone());
        }
        edits.keys().filter_map(RepoPath::parent).try_for_each(|directory| directory.check_depth())?;
        let edits = edits.iter().map(|(path, item)| (path.as_bytes(), item.as_ref())).collect();
        let edited = self.edit(&self.inner(), Some(Self::oid(tree)?), edits).context("cannot write a git tree")?;
        edited.map_or_else(|| self.empty_tree(), |oid| Ok(oid.into()))
    }

    /// Returns `None` for a tree that is left empty.
    fn edit(&self, inner: &Repository, tree: Option<Oid>, edits: Vec<(&[u8], Option<&Item>)>) -> Result<Option<Oid>> {
        let tree = tree.map(|oid| self.tree(inner, oid)).transpose()?;
        let mut builder = inner.treebuilder(tree.as_ref())?;
        let mut below: BTreeMap<&[u8], Vec<_>> = BTreeMap::new();
        for (path, item) in edits {
            match (path.split_once_str("/"), item) {
                (Some((name, rest)), _) => below.entry(name).or_default().push((rest, item)),
                (None, Some(item)) => drop(builder.insert(path, Self::oid(&item.id)?, item.mode as i32)?),
                (None, None) => drop(builder.remove(path)),
            }
        }
        for (name, edits) in below {
            let subtree = builder.get(name)?.filter(is_tree).map(|entry| entry.id());
            match self.edit(inner, subtree, edits)? {
                Some(edited) => drop(builder.insert(name, edited, Mode::Tree as i32)?),
                // Where there was no subtree, a file may have taken the name.
                None if subtree.is_some() => builder.remove(name)?,
                None => {}
            }
        }
        Ok(if builder.is_empty() { None } else { Some(builder.write()?) })
    }

    /// `tree`, with each of `paths` as `source` has it.
    pub fn graft<'a>(
        &self,
        tree: &ObjectId,
        source: &ObjectId,
        paths: impl IntoIterator<Item = &'a RepoPath>,
    ) -> Result<ObjectId> {
        let edits: Result<_> = paths.into_iter().map(|path| Ok((path.clone(), self.entry(source, path)?))).collect();
        self.edit_tree(tree, &edits?)
    }

    /// Where two trees differ, sorted by path. Subtrees with equal ids are never read.
    pub fn diff_trees(&self, old: &ObjectId, new: &ObjectId) -> Result<Vec<Delta>> {
        let mut deltas = Vec::new();
        let trees = [Some(Self::oid(old)?), Some(Self::oid(new)?)];
        self.compare(&self.inner(), &RepoPath::default(), trees, &mut deltas)?;
        deltas.sort_by(|one, other| one.path.cmp(&other.path));
        Ok(deltas)
    }

    /// The paths of [`diff_trees`](Self::diff_trees).
    pub fn differing_paths(&self, old: &ObjectId, new: &ObjectId) -> Result<Vec<RepoPath>> {
        Ok(self.diff_trees(old, new)?.into_iter().map(|delta| delta.path).collect())
    }

    fn compare(
        &self,
        inner: &Repository,
        at: &RepoPath,
        trees: [Option<Oid>; 2],
        deltas: &mut Vec<Delta>,
    ) -> Result<()> {
        if trees[0] == trees[1] {
            return Ok(());
        }
        at.check_depth()?;
        let [old, new] = trees.map(|oid| oid.map(|oid| self.tree(inner, oid)).transpose());
        let (old, new) = (old?, new?);
        let pairs = old.iter().flatten().map(|entry| {
            let other = new.as_ref().and_then(|new| new.get_name_bytes(entry.name_bytes()));
            [Some(entry), other]
        });
        let is_added =
            |entry: &TreeEntry<'_>| old.as_ref().is_none_or(|old| old.get_name_bytes(entry.name_bytes()).is_none());
        for pair in pairs.chain(new.iter().flatten().filter(is_added).map(|entry| [None, Some(entry)])) {
            if matches!(&pair, [Some(old), Some(new)] if old.id() == new.id() && old.filemode() == new.filemode()) {
                continue;
            }
            let path = at.join(pair.iter().flatten().next().map_or(&[][..], TreeEntry::name_bytes));
            let subtrees = pair.each_ref().map(|entry| entry.as_ref().filter(|it| is_tree(it)).map(TreeEntry::id));
            self.compare(inner, &path, subtrees, deltas)?;
            let [old, new] = pair.map(|entry| entry.filter(|entry| !is_tree(entry)).map(Item::from));
            if old != new {
                deltas.push(Delta { path, old, new });
            }
        }
        Ok(())
    }
}
