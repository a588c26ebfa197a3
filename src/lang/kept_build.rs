//! A build directory that a checker has from its last tree.

use std::ops::Deref;
use std::path::{Path, PathBuf};

use crate::model::path::RepoPath;
use crate::shell::scripts::Scripts;

/// Found out only if a toolchain asks.
type OnDemand<'a, T> = &'a dyn Deref<Target = T>;

pub struct KeptBuild<'a> {
    pub root: &'a Path,
    pub path: &'a RepoPath,
    /// How the next tree differs: each path, and whether it is gone. `None` where that is not known, or where other
    /// checks made the directory.
    pub changes: OnDemand<'a, Option<Vec<(RepoPath, bool)>>>,
    /// What `setup` and each check will run on the next tree.
    pub checks: OnDemand<'a, Vec<Scripts>>,
}

impl KeptBuild<'_> {
    pub fn directory(&self) -> PathBuf {
        self.root.join(self.path.as_path())
    }

    /// Whether a file of its project is gone, or a build file has changed. Tools that go by times miss both.
    pub fn is_outdated(&self, is_build_file: impl Fn(&RepoPath) -> bool) -> bool {
        let project = self.path.parent().unwrap_or_default();
        let matters = |(path, is_gone): &(RepoPath, bool)| is_build_file(path) || *is_gone && path.is_within(&project);
        self.changes.as_ref().is_none_or(|changes| changes.iter().any(matters))
    }
}
