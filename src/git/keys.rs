//! git-crypt looks for its keys in the git directory of the worktree that it runs in, so ours need a copy.

use std::path::{Path, PathBuf};

use anyhow::Result;
use walkdir::WalkDir;

use super::Repo;
use crate::sys::disk;

const DIRECTORY: &str = "git-crypt";

impl Repo {
    fn keys(&self) -> PathBuf {
        Some(self.git_dir().join(DIRECTORY)).filter(|own| own.exists()).unwrap_or(self.common_dir().join(DIRECTORY))
    }

    /// A copy, since `git-crypt lock` would delete the user's keys through a link.
    pub(super) fn copy_keys_to(&self, worktree: &Self) -> Result<()> {
        disk::copy_all(&self.keys(), &worktree.git_dir().join(DIRECTORY))
    }

    /// False once the repository has been locked or unlocked. The worktree's files are then in the wrong form.
    pub fn has_given_its_keys_to(&self, worktree: &Self) -> bool {
        contents(&self.keys()) == contents(&worktree.git_dir().join(DIRECTORY))
    }
}

fn contents(directory: &Path) -> Vec<Vec<u8>> {
    let entries = WalkDir::new(directory).sort_by_file_name().into_iter().flatten();
    entries.filter_map(|entry| std::fs::read(entry.path()).ok()).collect()
}
