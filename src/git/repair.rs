//! What a power cut, or `git gc` after a deleted branch, does to objects that a run wrote.

use std::fs::{self, File};
use std::io::Read;

use anyhow::Result;

use super::{Mode, Repo};
use crate::model::id::ObjectId;
use crate::sys::disk;

impl Repo {
    /// Whether git has every object that `tree` adds to `known`.
    pub fn has_tree(&self, known: &ObjectId, tree: &ObjectId) -> bool {
        self.diff_trees(known, tree).is_ok_and(|deltas| {
            let mut added = deltas.iter().filter_map(|delta| delta.new.as_ref());
            added.all(|item| item.mode == Mode::Submodule || self.has_object(&item.id))
        })
    }

    /// As [`has_tree`](Self::has_tree), for a commit.
    pub fn has_commit(&self, known: &ObjectId, commit: &ObjectId) -> bool {
        self.tree_of(commit).is_ok_and(|tree| self.has_tree(known, &tree))
    }

    /// Removes loose objects whose content never reached the disk. While one is there, git will not write it again.
    pub fn drop_blank_objects(&self) -> Result<()> {
        let numbered = |directory| {
            let entries = fs::read_dir(directory).into_iter().flatten().flatten();
            entries.filter(|it| it.file_name().as_encoded_bytes().iter().all(u8::is_ascii_hexdigit)).map(|it| it.path())
        };
        for object in numbered(self.common_dir().join("objects")).flat_map(numbered) {
            // No zlib stream starts with a zero.
            let mut first = [0];
            if File::open(&object).and_then(|mut file| file.read(&mut first)).is_ok() && first == [0] {
                disk::remove(&object)?;
            }
        }
        Ok(())
    }
}
