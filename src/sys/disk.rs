//! Files on disk: reading a project through [`Files`], and writes that a kill cannot leave half done.

use std::collections::HashSet;
use std::fs;
use std::io::{self, BufRead, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Context, Result, bail};

use crate::model::files::{Files, Kind};
use crate::model::path::RepoPath;

static NEVER_RECREATED: OnceLock<PathBuf> = OnceLock::new();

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
        let entries = entries(&self.0.join(directory.as_path()));
        let names = entries.iter().filter_map(|entry| entry.file_name()).filter(|name| *name != ".git");
        let paths = names.map(|name| directory.join(name.as_encoded_bytes()));
        paths.filter_map(|path| self.kind(&path).map(|kind| (path, kind))).collect()
    }
}

/// What lies in `directory`, sorted; nothing if it cannot be listed.
pub fn entries(directory: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(directory).into_iter().flatten().flatten().map(|it| it.path()).collect();
    paths.sort_by(|left, right| left.as_os_str().cmp(right.as_os_str()));
    paths
}

/// Readers see the old content or the new, never a part.
pub fn replace(path: &Path, content: &[u8]) -> Result<()> {
    replace_as(path, content, None)
}

/// As [`replace`], for a script that every user can run, whatever our umask.
pub fn replace_program(path: &Path, content: &[u8]) -> Result<()> {
    replace_as(path, content, Some(0o755))
}

/// As [`replace`], for a user's file, which keeps its mode and any link to it.
pub fn replace_users_file(path: &Path, content: &[u8]) -> Result<()> {
    let path = path.canonicalize().with_context(|| format!("cannot find {}", path.display()))?;
    replace_as(&path, content, Some(path.metadata()?.mode() & 0o777))
}

fn replace_as(path: &Path, content: &[u8], mode: Option<u32>) -> Result<()> {
    // Replacing a file makes ext4 go to the disk, which costs far more than a look at what is there.
    let is_alike = |found: fs::Metadata| {
        found.is_file() && found.len() == content.len() as u64 && mode.is_none_or(|mode| found.mode() & 0o777 == mode)
    };
    if path.symlink_metadata().is_ok_and(is_alike) && fs::read(path).is_ok_and(|found| found == content) {
        return Ok(());
    }
    let write = || -> io::Result<()> {
        let directory = path.parent().unwrap_or(Path::new("."));
        let mut file =
            tempfile::Builder::new().permissions(fs::Permissions::from_mode(0o666)).tempfile_in(directory)?;
        file.write_all(content)?;
        mode.map_or(Ok(()), |mode| file.as_file().set_permissions(fs::Permissions::from_mode(mode)))?;
        file.persist(path)?;
        Ok(())
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// Writes a small file in place, where [`replace`] would cost a trip to the disk. Whatever else has its name, such as
/// a link or a directory, is removed first. After a kill it is as before, or new with perhaps blank lines at its end.
pub fn overwrite(path: &Path, content: &[u8]) -> Result<()> {
    let is_plain = |it: &fs::Metadata| it.is_file() && it.nlink() == 1 && it.mode() & 0o600 == 0o600;
    let old_length = path.symlink_metadata().ok().filter(is_plain).map(|it| it.len() as usize);
    match old_length {
        Some(length) if length == content.len() && fs::read(path).is_ok_and(|found| found == content) => return Ok(()),
        Some(_) => {}
        None => remove(path)?,
    }
    let mut padded = content.to_vec();
    padded.resize(content.len().max(old_length.unwrap_or(0)), b'\n');
    let write = || -> io::Result<()> {
        let mut file = fs::File::options().write(true).create(true).truncate(false).open(path)?;
        file.write_all(&padded)?;
        if padded.len() > content.len() { file.set_len(content.len() as u64) } else { Ok(()) }
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// For a file that nobody writes in place. Some file systems have no hard links.
pub fn link_or_copy(from: &Path, to: &Path) -> Result<()> {
    remove(to)?;
    let linked = fs::hard_link(from, to).or_else(|_| fs::copy(from, to).map(drop));
    linked.with_context(|| format!("cannot copy {} to {}", from.display(), to.display()))
}

/// Makes `to` a copy of the file or directory `from`, following links. Where `from` is missing, so is `to`.
pub fn copy_all(from: &Path, to: &Path) -> Result<()> {
    remove(to)?;
    if from.is_dir() {
        create_directory(to)?;
        for entry in fs::read_dir(from).with_context(|| format!("cannot read {}", from.display()))? {
            let name = entry?.file_name();
            copy_all(&from.join(&name), &to.join(&name))?;
        }
    } else if from.is_file() {
        fs::copy(from, to).with_context(|| format!("cannot copy {}", from.display()))?;
    }
    Ok(())
}

/// Undoes a `chmod -R a-w`, for the owner.
pub fn make_writable(directory: &Path) -> Result<()> {
    for entry in walkdir::WalkDir::new(directory).into_iter().flatten().filter(|it| !it.path_is_symlink()) {
        let permissions = fs::Permissions::from_mode(entry.path().metadata()?.mode() | 0o200);
        fs::set_permissions(entry.path(), permissions)
            .with_context(|| format!("cannot change {}", entry.path().display()))?;
    }
    Ok(())
}

/// Makes `path` a directory that we can write, whatever somebody has put in its place. Its parent must exist.
pub fn reclaim_directory(path: &Path, mode: u32) -> Result<()> {
    let reclaimed = match path.symlink_metadata() {
        Ok(found) if found.is_dir() && found.mode() & 0o700 == 0o700 => Ok(()),
        Ok(found) if found.is_dir() => fs::set_permissions(path, fs::Permissions::from_mode(found.mode() | 0o700)),
        _ => remove(path).map(|()| fs::DirBuilder::new().mode(mode).create(path))?,
    };
    reclaimed.with_context(|| format!("cannot create {}", path.display()))
}

/// From now on nothing is created under `directory` once it is gone. Otherwise a repository that is moved while we
/// run would come back as a few empty folders, and moving it back would put it inside them.
pub fn never_recreate(directory: &Path) {
    NEVER_RECREATED.get_or_init(|| directory.to_owned());
}

pub fn create_directory(path: &Path) -> Result<()> {
    if let Some(gone) = NEVER_RECREATED.get().filter(|it| path.starts_with(it) && !it.exists()) {
        bail!("{} has been moved or deleted", gone.display());
    }
    fs::create_dir_all(path).with_context(|| format!("cannot create {}", path.display()))
}

/// For what holds the user's code and copied secrets.
pub fn create_private_directory(path: &Path) -> Result<()> {
    let created = fs::DirBuilder::new().recursive(true).mode(0o700).create(path);
    created.with_context(|| format!("cannot create {}", path.display()))
}

pub fn rename(from: &Path, to: &Path) -> Result<()> {
    to.parent().map_or(Ok(()), create_directory)?;
    match fs::rename(from, to) {
        Err(error) if error.kind() == io::ErrorKind::CrossesDevices && (from.is_symlink() || from.is_file()) => {
            copy(from, to).and_then(|()| remove(from))
        }
        moved => moved.with_context(|| format!("cannot move {} to {}", from.display(), to.display())),
    }
}

/// Copies a file with its permissions, or a link as a link, in place of whatever is at `to`.
pub fn copy(from: &Path, to: &Path) -> Result<()> {
    remove(to)?;
    to.parent().map_or(Ok(()), create_directory)?;
    let copied = match from.read_link() {
        Ok(target) => std::os::unix::fs::symlink(target, to),
        Err(_) => fs::copy(from, to).map(drop),
    };
    copied.with_context(|| format!("cannot copy {} to {}", from.display(), to.display()))
}

/// Removes a file, a link or a whole directory, if it is there.
pub fn remove(path: &Path) -> Result<()> {
    let removed = match path.symlink_metadata() {
        Ok(metadata) if metadata.is_dir() => super::remove_directory::remove_directory(path),
        Ok(_) => fs::remove_file(path),
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => Ok(()),
        Err(error) => Err(error),
    };
    removed.with_context(|| format!("cannot remove {}", path.display()))
}

/// Removes `path` under `root`, and then the directories that this leaves empty.
pub fn remove_and_prune(root: &Path, path: &RepoPath) -> Result<()> {
    remove(&root.join(path.as_path()))?;
    prune(root, &path.parent().unwrap_or_default());
    Ok(())
}

/// Removes `directory` under `root` if it is empty, and so on upwards.
pub fn prune(root: &Path, directory: &RepoPath) {
    let lineage = directory.lineage().take_while(|it| !it.is_root());
    lineage.map(|it| fs::remove_dir(root.join(it.as_path()))).take_while(Result::is_ok).for_each(drop);
}

/// Whether both are links to one target, or readable files with the same bytes. Neither is held in memory.
pub fn have_same_content(one: &Path, other: &Path) -> bool {
    if let Ok(target) = one.read_link() {
        return other.read_link().is_ok_and(|it| it == target);
    }
    let compare = || -> io::Result<bool> {
        if !other.is_file() || one.metadata()?.len() != other.metadata()?.len() {
            return Ok(false);
        }
        let (mut one, mut other) = (io::BufReader::new(fs::File::open(one)?), fs::File::open(other)?);
        loop {
            let chunk = one.fill_buf()?;
            let mut theirs = vec![0; chunk.len()];
            other.read_exact(&mut theirs)?;
            if chunk.is_empty() || chunk != theirs {
                return Ok(chunk.is_empty());
            }
            one.consume(theirs.len());
        }
    };
    compare().unwrap_or(false)
}

/// Whether the tool that made the directory has marked it as a cache, as <https://bford.info/cachedir/> describes.
pub fn has_cache_tag(directory: &Path) -> bool {
    directory.join("CACHEDIR.TAG").is_file()
}

/// The bytes of disk that the files under `path` take, with hard links counted once.
pub fn room_taken(path: &Path) -> u64 {
    let mut linked = HashSet::new();
    let files =
        walkdir::WalkDir::new(path).into_iter().flatten().filter_map(|entry| entry.path().symlink_metadata().ok());
    files.filter(|it| !it.is_dir() && (it.nlink() == 1 || linked.insert(it.ino()))).map(|it| it.blocks() * 512).sum()
}

/// Fails where the disk under `path` is full, since a failure of what ran there then says nothing about the code.
pub fn check_room(path: &Path) -> Result<()> {
    check_room_for(path, 0)
}

/// Fails where writing `bytes` would fill the disk under `path`.
pub fn check_room_for(path: &Path, bytes: u64) -> Result<()> {
    const LEAST_BYTES: u64 = 64 * 1024;
    let Ok(disk) = rustix::fs::statvfs(path) else { return Ok(()) };
    let blocks = if super::user::id() == 0 { disk.f_bfree } else { disk.f_bavail };
    // Some file systems have no totals, and report nothing free.
    if (disk.f_blocks > 0 && blocks.saturating_mul(disk.f_frsize) < LEAST_BYTES.saturating_add(bytes))
        || (disk.f_files > 0 && disk.f_ffree == 0)
    {
        return Err(io::Error::from(rustix::io::Errno::NOSPC))
            .with_context(|| format!("the disk under {} is full", path.display()));
    }
    Ok(())
}
