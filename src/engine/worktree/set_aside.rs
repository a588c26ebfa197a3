//! Getting files out of a worktree's way without losing any.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::git::command::fields;
use crate::model::path::RepoPath;
use crate::store::layout::Layout;
use crate::sys::disk;
use crate::sys::stat::Stat;

pub const DIRECTORY: &str = "set-aside";

/// Moves `paths`, from under `root`, to a new directory that only a person ever deletes, and returns that.
pub fn set_aside<'a>(
    layout: &Layout,
    run: &str,
    root: &Path,
    paths: impl IntoIterator<Item = &'a RepoPath>,
) -> Result<PathBuf> {
    let directory = layout.private_directory(DIRECTORY)?;
    let mut places = (1..).map(|n| directory.join(if n == 1 { run.to_owned() } else { format!("{run}.{n}") }));
    let to = places.find(|place| !place.exists()).unwrap_or(directory);
    let mut parents = BTreeSet::new();
    for path in paths {
        let is_first_there = parents.insert(path.parent().unwrap_or_default());
        let [from, to] = [root, &to].map(|it| it.join(path.as_path()).components().collect::<PathBuf>());
        if is_first_there || std::fs::rename(&from, &to).is_err() {
            disk::rename(&from, &to)?;
        }
    }
    parents.iter().rev().for_each(|parent| disk::prune(root, parent));
    Ok(to)
}

/// A marker file beside a run's worktree while we fill or empty it. While it exists, every file in the worktree may be
/// deleted, except those that the marker lists.
pub struct DisposableMarker {
    root: PathBuf,
    mark: PathBuf,
}

impl DisposableMarker {
    pub fn of(root: &Path) -> Self {
        Self { root: root.to_owned(), mark: root.with_added_extension("filling") }
    }

    pub fn is_marked(&self) -> bool {
        self.mark.exists()
    }

    pub fn mark(&self, kept: &[RepoPath]) -> Result<()> {
        disk::replace(&self.mark, &kept.iter().map(RepoPath::as_bytes).collect::<Vec<_>>().join(&0))
    }

    pub fn unmark(&self) -> Result<()> {
        disk::remove(&self.mark)
    }

    /// Removes what the mark gives up, and returns what is left.
    pub fn clear(&self) -> Result<Vec<RepoPath>> {
        let Some(mark) = Stat::of(&self.mark) else { return Ok(Vec::new()) };
        let kept: BTreeSet<RepoPath> = fields(&std::fs::read(&self.mark)?).map(RepoPath::from).collect();
        disk::remove(&self.root.with_added_extension("aside"))?;
        let mut left = Vec::new();
        if kept.is_empty() {
            disk::remove(&self.root)?;
        } else {
            self.clear_in(&RepoPath::default(), &kept, mark.ctime, &mut left)?;
        }
        left.sort();
        Ok(left)
    }

    fn clear_in(&self, at: &RepoPath, kept: &BTreeSet<RepoPath>, marked: i64, left: &mut Vec<RepoPath>) -> Result<()> {
        let directory = self.root.join(at.as_path());
        for entry in std::fs::read_dir(&directory).into_iter().flatten() {
            let entry = entry?;
            let is_new = Stat::of(&entry.path()).is_some_and(|stat| stat.ctime > marked);
            let path = at.join(entry.file_name().as_encoded_bytes());
            let is_directory = entry.file_type()?.is_dir();
            // Whoever left files here may have gone on working since a `clean` that was killed.
            if kept.contains(&path) || (is_new && !is_directory) {
                left.push(path);
            } else if is_directory {
                self.clear_in(&path, kept, marked, left)?;
            } else {
                disk::remove(&entry.path())?;
            }
        }
        let _ = std::fs::remove_dir(directory);
        Ok(())
    }
}
