//! Files on disk: reading a project through [`Files`], and writes that a kill cannot leave half done.

use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::Path;

use anyhow::{Context, Result};

use crate::model::files::{Files, Kind};
use crate::model::path::RepoPath;

/// The files under a directory, ignored ones included.
pub struct Disk<'a>(pub &'a Path);

impl Files for Disk<'_> {
    fn kind(&self, path: &RepoPath) -> Option<Kind> {
        let metadata = self.0.join(path.as_path()).metadata().ok()?;
        Some(if metadata.is_dir() { Kind::Directory } else { Kind::File })
    }

    fn read(&self, path: &RepoPath) -> Option<Vec<u8>> {
        fs::read(self.0.join(path.as_path())).ok()
    }

    fn list(&self, directory: &RepoPath) -> Vec<(RepoPath, Kind)> {
        let entries = fs::read_dir(self.0.join(directory.as_path())).into_iter().flatten().flatten();
        let names = entries.map(|entry| entry.file_name()).filter(|name| name != ".git");
        let mut paths: Vec<_> = names.map(|name| directory.join(name.as_encoded_bytes())).collect();
        paths.sort();
        paths.into_iter().filter_map(|path| self.kind(&path).map(|kind| (path, kind))).collect()
    }
}

/// Readers see the old content or the new, never a part.
pub fn replace(path: &Path, content: &[u8]) -> Result<()> {
    let write = || -> io::Result<()> {
        let directory = path.parent().unwrap_or(Path::new("."));
        let mut file =
            tempfile::Builder::new().permissions(fs::Permissions::from_mode(0o666)).tempfile_in(directory)?;
        file.write_all(content)?;
        file.persist(path)?;
        Ok(())
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

pub fn create_directory(path: &Path) -> Result<()> {
    fs::create_dir_all(path).with_context(|| format!("cannot create {}", path.display()))
}

/// For what holds the user's code and copied secrets.
pub fn create_private_directory(path: &Path) -> Result<()> {
    let created = fs::DirBuilder::new().recursive(true).mode(0o700).create(path);
    created.with_context(|| format!("cannot create {}", path.display()))
}

pub fn rename(from: &Path, to: &Path) -> Result<()> {
    to.parent().map_or(Ok(()), create_directory)?;
    fs::rename(from, to).with_context(|| format!("cannot move {} to {}", from.display(), to.display()))
}

/// Removes a file, a link or a whole directory, if it is there.
pub fn remove(path: &Path) -> Result<()> {
    let removed = match path.symlink_metadata() {
        Ok(metadata) if metadata.is_dir() => fs::remove_dir_all(path).or_else(|_| {
            // Go's module cache, and some tests, leave directories that are read-only.
            let directories = walkdir::WalkDir::new(path).into_iter().flatten().filter(|it| it.file_type().is_dir());
            directories.for_each(|it| drop(fs::set_permissions(it.path(), fs::Permissions::from_mode(0o700))));
            fs::remove_dir_all(path)
        }),
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    };
    removed.with_context(|| format!("cannot remove {}", path.display()))
}

/// Removes `path` under `root`, and then the directories that this leaves empty.
pub fn remove_and_prune(root: &Path, path: &RepoPath) -> Result<()> {
    remove(&root.join(path.as_path()))?;
    let parents = std::iter::successors(path.parent(), RepoPath::parent).take_while(|parent| !parent.is_root());
    parents.map(|parent| fs::remove_dir(root.join(parent.as_path()))).take_while(Result::is_ok).for_each(drop);
    Ok(())
}
