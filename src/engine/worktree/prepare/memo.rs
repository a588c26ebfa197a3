//! What earlier calls did to this worktree.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Role, Site, setup};
use crate::lang::python::virtualenv;
use crate::model::hash::hash_parts;
use crate::model::path::RepoPath;
use crate::sys::disk;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Notes {
    /// Paths in the worktree that are ours, finished or not.
    pub brought: Vec<RepoPath>,
    /// For each finished copy: the stamps of its source and of itself.
    copies: BTreeMap<String, [String; 2]>,
    pub setup: setup::Done,
    pub python: virtualenv::KnownInterpreters,
    /// The stamp of the manifests when their path dependencies were last linked.
    pub manifests: String,
}

/// When a copy is made again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RefreshPolicy {
    /// When its source has changed, unless that would undo an agent's work.
    KeepEdits,
    /// When its source has changed. Other changes are `setup`'s.
    FollowSource,
    /// When it or its source has changed.
    UndoEdits,
    /// Now, file by file: a stamp cannot see an edit deep inside a directory.
    Compare,
}

pub struct Memo {
    file: PathBuf,
    saved: Notes,
    pub notes: Notes,
    pub refresh_policy: RefreshPolicy,
}

impl Memo {
    pub fn open(directory: &Path) -> Self {
        let file = directory.join("prepared.json");
        let notes: Notes = fs::read(&file).ok().and_then(|json| serde_json::from_slice(&json).ok()).unwrap_or_default();
        Self { file, saved: notes.clone(), notes, refresh_policy: RefreshPolicy::KeepEdits }
    }

    pub fn save(&mut self) -> Result<()> {
        if self.notes != self.saved {
            disk::replace(&self.file, &serde_json::to_vec(&self.notes)?)?;
            self.saved = self.notes.clone();
        }
        Ok(())
    }

    /// Removes what was brought for an earlier plan, and claims `wanted`.
    pub fn keep_only(&mut self, site: &Site, wanted: &[RepoPath]) -> Result<()> {
        for path in self.notes.brought.iter().filter(|path| !wanted.contains(path)) {
            let copy = site.in_worktree(path);
            let stamps = self.notes.copies.remove(&*path.to_text());
            // A file that has changed since may be the agent's, or one that the snapshot tracks.
            let is_spare = site.role == Role::Checker && site.is_ignored(path);
            let is_replaced = !is_spare && copy.is_file() && stamps.is_some_and(|[_, made]| made != stamp([&copy]));
            if !is_replaced && site.has_room_for(path) {
                disk::remove(&copy)?;
            }
            self.notes.setup.forget();
        }
        self.notes.brought = wanted.to_vec();
        Ok(())
    }

    /// Calls `make` unless the copy named `key` is still good. The first of `copies` is there in any finished copy.
    pub fn refresh(
        &mut self,
        key: &str,
        sources: &[PathBuf],
        copies: &[PathBuf],
        make: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let source = stamp(sources);
        if let Some([old_source, old_copy]) = self.notes.copies.get(key)
            && copies[0].symlink_metadata().is_ok()
        {
            let (is_outdated, is_edited) = (*old_source != source, || *old_copy != stamp(copies));
            match self.refresh_policy {
                RefreshPolicy::KeepEdits if !is_outdated || is_edited() => return Ok(()),
                RefreshPolicy::FollowSource if !is_outdated => return Ok(()),
                RefreshPolicy::UndoEdits if !is_outdated && !is_edited() => return Ok(()),
                _ => {}
            }
        }
        self.notes.copies.remove(key);
        self.notes.setup.forget();
        self.save()?;
        make()?;
        self.notes.copies.insert(key.to_owned(), [source, stamp(copies)]);
        Ok(())
    }
}

/// Differs once any of these is written, replaced, made or removed.
pub fn stamp(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> String {
    hash_parts(paths.into_iter().map(|path| {
        let found = path.as_ref().metadata().ok();
        let stat = found.map(|it| (it.ino(), it.len(), it.mtime(), it.mtime_nsec(), it.ctime(), it.ctime_nsec()));
        format!("{:?} {stat:?}", path.as_ref())
    }))
}
