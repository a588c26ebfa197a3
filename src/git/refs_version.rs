//! Tells whether the user's refs have changed, without reading them.
//!
//! Git changes a ref by renaming a file, so the stat of the directories under `refs`, of `packed-refs` and of a
//! reftable's list shows every change. Our own branches move in every pass, and those moves do not count.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Repo;
use crate::sys::disk;
use crate::sys::stat::stamp;

const NOTE: &str = "loop/refs-version";

/// While a thread moves our branch: the version from before, which the others use rather than wait for the disk.
static BEFORE_THE_MOVE: Mutex<Option<String>> = Mutex::new(None);

fn before_the_move() -> MutexGuard<'static, Option<String>> {
    BEFORE_THE_MOVE.lock().unwrap_or_else(PoisonError::into_inner)
}

#[derive(Serialize, Deserialize)]
struct Note {
    /// Listed once, since reading a directory of 20,000 refs takes as long as a pass.
    watched: Vec<OsString>,
    stamp: String,
    version: String,
}

impl Repo {
    /// Differs once a ref has been made, moved or deleted, other than in [`Self::moving_own_branch`].
    pub(super) fn refs_version(&self) -> String {
        let before = before_the_move();
        before.clone().or_else(|| Some(self.current_note()?.version)).unwrap_or_else(|| self.start_version())
    }

    pub(super) fn moving_own_branch(&self, branch: &str, change: impl FnOnce() -> Result<()>) -> Result<()> {
        let note = {
            let mut before = before_the_move();
            self.current_note().inspect(|note| *before = Some(note.version.clone()))
        };
        let changed = change();
        if let Some(mut note) = note {
            let name = Path::new("refs/heads").join(branch);
            for directory in name.ancestors().skip(1).take_while(|it| it.starts_with("refs")) {
                if !note.watched.iter().any(|it| it == directory) {
                    note.watched.push(directory.into());
                }
            }
            self.save_note(&Note { stamp: self.stamp_of(&note.watched), ..note });
        }
        *before_the_move() = None;
        changed
    }

    fn current_note(&self) -> Option<Note> {
        let note: Note = postcard::from_bytes(&std::fs::read(self.common_dir().join(NOTE)).ok()?).ok()?;
        (note.stamp == self.stamp_of(&note.watched)).then_some(note)
    }

    fn start_version(&self) -> String {
        let entries = walkdir::WalkDir::new(self.common_dir().join("refs")).into_iter().flatten();
        let directories = entries.filter(|entry| entry.depth() == 0 || entry.file_type().is_dir());
        let directories = directories.filter_map(|it| Some(it.path().strip_prefix(self.common_dir()).ok()?.to_owned()));
        let files = ["packed-refs", "reftable/tables.list"].map(PathBuf::from);
        let watched: Vec<_> = directories.chain(files).map(PathBuf::into_os_string).collect();
        let stamp = self.stamp_of(&watched);
        self.save_note(&Note { watched, stamp: stamp.clone(), version: stamp.clone() });
        stamp
    }

    fn stamp_of(&self, watched: &[OsString]) -> String {
        stamp(watched.iter().map(|name| self.common_dir().join(name)))
    }

    /// Where this fails, the refs are only copied more often.
    fn save_note(&self, note: &Note) {
        let _ = postcard::to_stdvec(note).map(|bytes| disk::overwrite(&self.common_dir().join(NOTE), &bytes));
    }
}
