//! Works out which changes on a shared branch are one person's.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::git::diff::Pair;
use crate::git::{Item, Mode, Repo};
use crate::model::change::Change;
use crate::model::id::ObjectId;
use crate::model::path::RepoPath;
use crate::rules::union_merge::union_merge;

/// A larger file is attributed whole, and not line by line.
const LARGEST_MERGED: u64 = 4 << 20;

/// The tree as it would be without the person's commits: `anchor`, with the paths in `without` replaced.
///
/// It is only updated when someone else's commit follows theirs, so a branch with one author costs one diff.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Ledger {
    pub anchor: ObjectId,
    #[serde(with = "pairs")]
    pub without: BTreeMap<RepoPath, Option<Item>>,
    /// Each renamed file's first name.
    #[serde(with = "pairs")]
    renamed: BTreeMap<RepoPath, RepoPath>,
}

/// JSON's keys are text, which a path need not be.
mod pairs {
    use super::*;

    pub fn serialize<V: Serialize, S: serde::Serializer>(
        map: &BTreeMap<RepoPath, V>,
        to: S,
    ) -> Result<S::Ok, S::Error> {
        to.collect_seq(map)
    }

    pub fn deserialize<'a, V: Deserialize<'a>, D: serde::Deserializer<'a>>(
        from: D,
    ) -> Result<BTreeMap<RepoPath, V>, D::Error> {
        Ok(Vec::deserialize(from)?.into_iter().collect())
    }
}

fn file(repo: &Repo, tree: &ObjectId, path: &RepoPath) -> Result<Option<Item>> {
    Ok(repo.entry(tree, path)?.filter(|item| item.mode != Mode::Tree))
}

impl Ledger {
    /// For a tree that holds none of the person's changes.
    pub fn at(anchor: ObjectId) -> Self {
        Self { anchor, ..Self::default() }
    }

    fn version(&self, repo: &Repo, path: &RepoPath) -> Result<Option<Item>> {
        self.without.get(path).map_or_else(|| file(repo, &self.anchor, path), |item| Ok(item.clone()))
    }

    /// Enters the person's own changes to `anchor`, and returns what each of those paths has become.
    fn enter(&mut self, pairs: Vec<Pair>) -> BTreeMap<RepoPath, Option<Item>> {
        let mut now = BTreeMap::new();
        for Pair { path, from, mut old, new } in pairs {
            if let Some(from) = from {
                self.without.entry(from.clone()).or_insert(old.take());
                now.insert(from.clone(), None);
                let first_name = self.renamed.remove(&from).unwrap_or(from);
                self.renamed.insert(path.clone(), first_name);
            }
            self.without.entry(path.clone()).or_insert(old);
            now.insert(path, new);
        }
        now
    }

    /// Moves the anchor over changes that are the person's own.
    pub fn advance(&mut self, repo: &Repo, tree: &ObjectId) -> Result<()> {
        if self.anchor != *tree {
            let now = self.enter(repo.pairs(&self.anchor, tree)?);
            self.without.retain(|path, item| now.get(path) != Some(item));
            self.anchor = tree.clone();
        }
        Ok(())
    }

    /// Moves the anchor over changes that are someone else's.
    pub fn follow(&mut self, repo: &Repo, tree: &ObjectId) -> Result<()> {
        self.absorb(repo, &self.anchor.clone(), tree)?;
        self.anchor = tree.clone();
        Ok(())
    }

    /// Counts the change between two trees as someone else's, in the files that the person has also touched.
    pub fn absorb(&mut self, repo: &Repo, from: &ObjectId, to: &ObjectId) -> Result<()> {
        if self.without.is_empty() {
            return Ok(());
        }
        for delta in repo.diff_trees(from, to)? {
            if let Some(item) = self.without.get_mut(&delta.path) {
                *item = combine(repo, delta.old, item.take(), delta.new)?;
            }
        }
        Ok(())
    }

    /// Takes in what others did on a side that is being merged, since it left `fork`.
    pub fn merge(&mut self, repo: &Repo, fork: &Self, side: &Self) -> Result<()> {
        let mut paths = repo.differing_paths(&fork.anchor, &side.anchor)?;
        paths.extend(fork.without.keys().chain(side.without.keys()).cloned());
        paths.sort();
        paths.dedup();
        for path in paths {
            let [ancestor, ours, theirs] = [fork, &*self, side].map(|ledger| ledger.version(repo, &path));
            self.without.insert(path, combine(repo, ancestor?, ours?, theirs?)?);
        }
        self.renamed.extend(side.renamed.clone());
        Ok(())
    }

    /// The person's part of the tree that `pairs` make of `anchor`. The step in `excused` is not theirs.
    pub fn changes(mut self, repo: &Repo, pairs: Vec<Pair>, excused: Option<&[ObjectId; 2]>) -> Result<Vec<Change>> {
        let mut now = self.enter(pairs);
        if let Some([from, to]) = excused {
            self.absorb(repo, from, to)?;
        }
        let mut pairs = BTreeMap::new();
        for (path, old) in self.without {
            let new = now.remove(&path).map_or_else(|| file(repo, &self.anchor, &path), Ok)?;
            if old != new {
                pairs.insert(path.clone(), Pair { path, from: None, old, new });
            }
        }
        for (path, from) in self.renamed {
            let is_gone = pairs.get(&from).is_some_and(|pair| pair.new.is_none());
            if is_gone && pairs.get(&path).is_some_and(|pair| pair.old.is_none()) {
                let old = pairs.remove(&from).and_then(|pair| pair.old);
                pairs.entry(path).and_modify(|pair| (pair.from, pair.old) = (Some(from), old));
            }
        }
        pairs.into_values().map(|pair| repo.count(pair)).collect()
    }
}

/// Applies the change from `ancestor` to `theirs` to `ours`. A binary or very large file becomes `theirs`.
fn combine(repo: &Repo, ancestor: Option<Item>, ours: Option<Item>, theirs: Option<Item>) -> Result<Option<Item>> {
    if ancestor == theirs {
        return Ok(ours);
    }
    let Some(new) = theirs.as_ref().filter(|_| ours != ancestor && ours != theirs) else { return Ok(theirs) };
    let text = |item: Option<&Item>| match item {
        None => anyhow::Ok(Some(Vec::new())),
        Some(Item { mode: Mode::File | Mode::Executable, id }) if repo.blob_size(id)? <= LARGEST_MERGED => {
            Ok(Some(repo.read_blob(id)?).filter(|bytes| !bytes.contains(&0)))
        }
        Some(_) => Ok(None),
    };
    let (Some(before), Some(one), Some(other)) = (text(ancestor.as_ref())?, text(ours.as_ref())?, text(Some(new))?)
    else {
        return Ok(theirs);
    };
    let keeps_mode = ancestor.is_some_and(|ancestor| ancestor.mode == new.mode);
    let mode = ours.filter(|_| keeps_mode).map_or(new.mode, |ours| ours.mode);
    Ok(Some(Item { mode, id: repo.write_blob(&union_merge(&before, &one, &other))? }))
}
