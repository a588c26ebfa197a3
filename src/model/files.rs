//! A read-only view of a project's files, whether they are on disk, in a git tree or in a test's table.

use std::collections::BTreeMap;
#[cfg(test)]
use std::collections::BTreeSet;

use bstr::ByteSlice;

use super::path::RepoPath;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    File,
    Directory,
}

pub trait Files {
    fn kind(&self, path: &RepoPath) -> Option<Kind>;

    fn read(&self, path: &RepoPath) -> Option<Vec<u8>>;

    /// What lies directly in `directory`, sorted.
    fn list(&self, directory: &RepoPath) -> Vec<(RepoPath, Kind)>;

    fn exists(&self, path: &RepoPath) -> bool {
        self.kind(path).is_some()
    }

    fn text(&self, path: &RepoPath) -> Option<String> {
        self.read(path).map(|bytes| bytes.to_str_lossy().into_owned())
    }
}

/// A project without any file.
pub struct NoFiles;

impl Files for NoFiles {
    fn kind(&self, _path: &RepoPath) -> Option<Kind> {
        None
    }

    fn read(&self, _path: &RepoPath) -> Option<Vec<u8>> {
        None
    }

    fn list(&self, _directory: &RepoPath) -> Vec<(RepoPath, Kind)> {
        Vec::new()
    }
}

/// The files of the first view, and those of the second where the first has none.
pub struct Overlay<'a>(pub &'a dyn Files, pub &'a dyn Files);

impl Files for Overlay<'_> {
    fn kind(&self, path: &RepoPath) -> Option<Kind> {
        self.0.kind(path).or_else(|| self.1.kind(path))
    }

    fn read(&self, path: &RepoPath) -> Option<Vec<u8>> {
        self.0.read(path).or_else(|| self.1.read(path))
    }

    fn list(&self, directory: &RepoPath) -> Vec<(RepoPath, Kind)> {
        let both = self.1.list(directory).into_iter().chain(self.0.list(directory));
        both.collect::<BTreeMap<_, _>>().into_iter().collect()
    }
}

/// Files held in memory, by path.
#[cfg(test)]
#[derive(Clone, Debug, Default)]
pub struct FileTable(pub BTreeMap<RepoPath, Vec<u8>>);

#[cfg(test)]
impl FileTable {
    pub fn of(files: &[(&str, &str)]) -> Self {
        Self(files.iter().map(|&(path, text)| (path.into(), text.into())).collect())
    }
}

#[cfg(test)]
impl Files for FileTable {
    fn kind(&self, path: &RepoPath) -> Option<Kind> {
        if self.0.contains_key(path) {
            return Some(Kind::File);
        }
        self.0.keys().any(|file| file.is_within(path)).then_some(Kind::Directory)
    }

    fn read(&self, path: &RepoPath) -> Option<Vec<u8>> {
        self.0.get(path).cloned()
    }

    fn list(&self, directory: &RepoPath) -> Vec<(RepoPath, Kind)> {
        let lineages = self.0.keys().flat_map(RepoPath::lineage);
        let children: BTreeSet<_> = lineages.filter(|path| path.parent().as_ref() == Some(directory)).collect();
        children.into_iter().filter_map(|child| self.kind(&child).map(|kind| (child, kind))).collect()
    }
}
