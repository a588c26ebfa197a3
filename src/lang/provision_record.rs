//! The record of what we, and `setup`, have put in a worktree.
//!
//! Each step of provisioning does nothing while its entry holds, and strikes the entry out before it starts work. So
//! the next call mends whatever a kill left half done.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::site::{Role, Site};
use crate::model::error::Problem;
use crate::model::exit::Code;
use crate::model::id::ObjectId;
use crate::model::path::RepoPath;
use crate::sys::disk;
use crate::sys::relocation::real;
use crate::sys::stat::{Stat, stamp};

const FILE: &str = "prepared.json";
/// Version 0.1 kept [`SetupOutput`] in this file.
const OLD_FILE: &str = "furniture.json";

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ProvisionRecord {
    /// Paths in the worktree that are ours, finished or not.
    pub brought: BTreeSet<RepoPath>,
    /// For each finished copy: the stamps of its source and of itself.
    copies: BTreeMap<String, [String; 2]>,
    /// Directories of the user's that the worktree takes dependencies from, under the key of the step that found them.
    pub shared: BTreeMap<String, Vec<PathBuf>>,
    pub setup: SetupRun,
    pub setup_output: SetupOutput,
    /// The stamp of the manifests when their path dependencies were last linked.
    pub manifests: String,
    /// When we or `setup` were writing files.
    pub writes: WriteTimes,
    /// What each toolchain has found out and need not look for again, under a key of its own.
    #[serde(flatten)]
    pub notes: serde_json::Map<String, serde_json::Value>,
    #[serde(skip)]
    pub refresh_policy: RefreshPolicy,
    #[serde(skip)]
    file: PathBuf,
}

/// Spans of time, by the clock that stamps files. A file that was last written at any other time is somebody's edit.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct WriteTimes(Vec<(i64, i64)>);

impl WriteTimes {
    pub fn include(&self, stat: &Stat) -> bool {
        self.0.iter().any(|(began, ended)| (began..=ended).contains(&&stat.ctime))
    }

    /// Whether somebody has written a file at or under `path`.
    pub fn miss_a_file_in(&self, path: &Path) -> bool {
        let is_ours = |file: &Path| Stat::of(file).is_none_or(|stat| stat.is_directory() || self.include(&stat));
        path.exists() && !WalkDir::new(path).into_iter().all(|entry| entry.is_ok_and(|it| is_ours(it.path())))
    }
}

/// The last run of `setup` in the worktree.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct SetupRun {
    pub commands: Vec<String>,
    pub lockfiles: Vec<RepoPath>,
    /// The lockfiles' stamp, and the digest of their content. The digest is empty while `setup` is due.
    pub stamp: String,
    pub content: String,
    /// The tree for which the steps that do more than install last ran.
    pub tree: Option<ObjectId>,
    /// Those steps wrote nothing among the dependencies, so they can run again without a new install.
    pub builds_keep_dependencies: bool,
    /// Git does not see these, so they go when the last file that a check put there is removed.
    pub empty_directories: Vec<RepoPath>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct SetupOutput {
    pub made_by_setup: BTreeSet<RepoPath>,
    /// Those of them that no install made.
    pub made_by_builds: BTreeSet<RepoPath>,
    /// While `setup` runs, and after it was killed: the snapshot and the ignored entries from before it.
    pub before_setup: Option<(ObjectId, Vec<RepoPath>)>,
}

/// When a copy is made again.
#[derive(Clone, Copy, Default)]
pub enum RefreshPolicy {
    /// When its source has changed, unless that would undo an agent's work.
    #[default]
    KeepEdits,
    /// When its source has changed. Other changes are `setup`'s.
    FollowSource,
    /// When it or its source has changed.
    UndoEdits,
    /// Now, file by file: a stamp cannot see an edit deep inside a directory.
    Compare,
}

impl ProvisionRecord {
    /// The caller holds the worktree's lock.
    pub fn open(memo: &Path) -> Result<Self> {
        let (file, old_file) = (memo.join(FILE), memo.join(OLD_FILE));
        let mut record = Self { file: file.clone(), ..read(&file)? };
        if old_file.exists() {
            record.setup_output = read(&old_file)?;
            record.save()?;
            disk::remove(&old_file)?;
        }
        Ok(record)
    }

    /// For a worktree that holds none of the recorded files any more.
    pub fn remove(memo: &Path) -> Result<()> {
        [FILE, OLD_FILE].iter().try_for_each(|name| disk::remove(&memo.join(name)))
    }

    pub fn save(&self) -> Result<()> {
        disk::replace(&self.file, &serde_json::to_vec(self)?)
    }

    /// A new file's own stamp is never earlier than that of a file written before it, as the clock's reading can be.
    pub fn now(&self) -> Result<i64> {
        Ok(Stat::from(rustix::fs::fstat(tempfile::tempfile_in(self.file.with_file_name(""))?)?).ctime)
    }

    pub fn note_writes_since(&mut self, began: i64) -> Result<()> {
        // A checker is provisioned without end. Forgetting a span only makes files count as edited, and so be kept.
        const MOST_SPANS: usize = 500;
        let spans = &mut self.writes.0;
        spans.drain(..spans.len().saturating_sub(MOST_SPANS));
        let ended = self.now()?;
        self.writes.0.push((began, ended));
        // An edit in the same tick of the clock would pass for ours.
        while self.now()? == ended {
            std::thread::sleep(Duration::from_millis(1));
        }
        Ok(())
    }

    /// What `find` returned when it was last called for `key`, unless that was with other `inputs`.
    pub fn remembered<T: Serialize + DeserializeOwned>(
        &mut self,
        key: &str,
        inputs: &str,
        find: impl FnOnce() -> T,
    ) -> T {
        let note = self.notes.get(key).and_then(|note| <(String, T)>::deserialize(note).ok());
        note.filter(|(known, _)| known == inputs).map(|(_, found)| found).unwrap_or_else(|| {
            let found = find();
            self.notes.insert(key.to_owned(), serde_json::json!([inputs, found]));
            found
        })
    }

    /// Whether the copy named `key` was once made to the end.
    pub fn has_copy(&self, key: &str) -> bool {
        self.copies.contains_key(key)
    }

    /// Whether `path` was provisioned, or lies in a directory that was.
    pub fn covers(&self, path: &RepoPath) -> bool {
        path.lineage().any(|path| self.brought.contains(&path) || self.setup_output.made_by_setup.contains(&path))
    }

    /// What an agent could write to change a verdict, although it is outside the worktree.
    pub fn shared_dependencies(&self) -> impl Iterator<Item = PathBuf> {
        self.shared.values().flatten().cloned()
    }

    /// All that we and `setup` made for the worktree at `root`. The key of a copy that lies elsewhere is its path.
    pub fn made_paths(&self, root: &Path) -> BTreeSet<PathBuf> {
        let inside = self.brought.iter().chain(&self.setup_output.made_by_setup).map(|path| root.join(path.as_path()));
        // A snapshot may have put a link above one, and what that leads to is not ours.
        let inside = inside.filter(|path| path.parent().is_some_and(|above| real(above) == above));
        inside.chain(self.copies.keys().map(PathBuf::from).filter(|path| path.is_absolute())).collect()
    }

    /// Changes whenever what a copy or an install was made from does.
    pub fn sources(&self) -> String {
        self.copies.values().map(|[source, _]| source.as_str()).chain([self.setup.content.as_str()]).collect()
    }

    pub fn has_some_in(&self, directory: &RepoPath) -> bool {
        self.brought.iter().chain(&self.setup_output.made_by_setup).any(|path| path.is_within(directory))
    }

    /// Removes what was brought for an earlier plan, and claims `wanted`.
    pub fn keep_only(&mut self, site: &Site, wanted: BTreeSet<RepoPath>) -> Result<()> {
        for path in self.brought.difference(&wanted) {
            let copy = site.in_worktree(path);
            self.shared.remove(&*path.to_text());
            let stamps = self.copies.remove(&*path.to_text());
            // A file that has changed since may be the agent's, or one that the snapshot tracks.
            let is_spare = site.role == Role::Checker && site.is_ignored(path);
            let is_replaced = !is_spare && copy.is_file() && stamps.is_some_and(|[_, made]| made != stamp([&copy]));
            let is_edited = || site.may_hold_work(path) && self.writes.miss_a_file_in(&copy);
            if !is_replaced && site.has_room_for(path) && !is_edited() {
                disk::remove(&copy)?;
            }
            self.setup.content.clear();
        }
        self.brought = wanted;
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
        if let Some([old_source, old_copy]) = self.copies.get(key)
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
        self.copies.remove(key);
        self.setup.content.clear();
        self.save()?;
        let began = self.now()?;
        make()?;
        self.note_writes_since(began)?;
        self.copies.insert(key.to_owned(), [source, stamp(copies)]);
        Ok(())
    }
}

/// Only a missing file counts as empty. Otherwise a copied secret could pass for the agent's work, and be committed.
fn read<T: DeserializeOwned + Default>(file: &Path) -> Result<T, Problem> {
    let parsed = match fs::read(file) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(T::default()),
        json => json.and_then(|json| Ok(serde_json::from_slice(&json)?)),
    };
    parsed.map_err(|error| {
        let message = format!("cannot read {}, the list of what was put in a worktree: {error}", file.display());
        let hint = "delete it and try again; what `copy` and `setup` put in that worktree then counts as work";
        Problem::new(Code::Inconclusive, message).hint(hint)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_right_after_our_writes_is_not_ours() {
        let memo = tempfile::tempdir().unwrap();
        let (mut record, file) = (ProvisionRecord::open(memo.path()).unwrap(), memo.path().join(".env"));
        for _ in 0..5 {
            let began = record.now().unwrap();
            fs::write(&file, "A=1").unwrap();
            record.note_writes_since(began).unwrap();
            assert!(!record.writes.miss_a_file_in(&file));
            fs::write(&file, "A=2").unwrap();
            assert!(record.writes.miss_a_file_in(&file));
        }
    }
}
