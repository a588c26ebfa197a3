//! Removes a directory however deep it goes. `fs::remove_dir_all` needs stack and an open file for each level.

use std::ffi::CStr;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::Path;

use rustix::fs::{AtFlags, CWD, Dir, FileType, Mode, OFlags};
use rustix::io::Errno;

/// A directory that lies deeper is moved to the top, and removed from there.
const MOST_LEVELS: usize = 32;

pub fn remove_directory(path: &Path) -> io::Result<()> {
    let top = open_writable(CWD, path)?;
    let mut removal = Removal { top: top.as_fd(), moved: 0 };
    loop {
        let moved_before = removal.moved;
        removal.empty(top.as_fd(), 0)?;
        if removal.moved == moved_before {
            return Ok(unless_gone(rustix::fs::rmdir(path))?);
        }
    }
}

struct Removal<'a> {
    top: BorrowedFd<'a>,
    /// How many directories have been moved to the top.
    moved: usize,
}

impl Removal<'_> {
    fn empty(&mut self, directory: BorrowedFd<'_>, level: usize) -> rustix::io::Result<()> {
        let entries = Dir::read_from(directory)?.collect::<Result<Vec<_>, _>>()?;
        for entry in entries.iter().filter(|entry| !matches!(entry.file_name().to_bytes(), b"." | b"..")) {
            unless_gone(self.remove(directory, entry.file_name(), entry.file_type(), level))?;
        }
        Ok(())
    }

    fn remove(&mut self, parent: BorrowedFd<'_>, name: &CStr, kind: FileType, level: usize) -> rustix::io::Result<()> {
        let kind = match kind {
            FileType::Unknown => {
                FileType::from_raw_mode(rustix::fs::statat(parent, name, AtFlags::SYMLINK_NOFOLLOW)?.st_mode)
            }
            known => known,
        };
        if kind != FileType::Directory {
            return rustix::fs::unlinkat(parent, name, AtFlags::empty());
        }
        let directory = open_writable(parent, name)?;
        if level < MOST_LEVELS {
            self.empty(directory.as_fd(), level + 1)?;
            return rustix::fs::unlinkat(parent, name, AtFlags::REMOVEDIR);
        }
        self.moved += 1;
        rustix::fs::renameat(parent, name, self.top, format!(".deep-{}", rustix::fs::fstat(&directory)?.st_ino))
    }
}

/// Go's module cache, and some tests, leave directories that are read-only.
fn open_writable(parent: BorrowedFd<'_>, name: impl rustix::path::Arg + Copy) -> rustix::io::Result<OwnedFd> {
    let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    let open = || rustix::fs::openat(parent, name, flags, Mode::empty());
    let directory = match open() {
        Err(Errno::ACCESS) => rustix::fs::chmodat(parent, name, Mode::RWXU, AtFlags::empty()).and_then(|()| open())?,
        opened => opened?,
    };
    if !Mode::from_raw_mode(rustix::fs::fstat(&directory)?.st_mode).contains(Mode::RWXU) {
        rustix::fs::fchmod(&directory, Mode::RWXU)?;
    }
    Ok(directory)
}

/// Another process may be removing the same files.
fn unless_gone(removed: rustix::io::Result<()>) -> rustix::io::Result<()> {
    removed.or_else(|error| if error == Errno::NOENT { Ok(()) } else { Err(error) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_very_deep_read_only_directory_goes_and_no_link_is_followed() {
        let scratch = tempfile::tempdir().unwrap();
        let (deep, other) = (scratch.path().join("deep"), scratch.path().join("other"));
        [&deep, &other].iter().for_each(|it| std::fs::create_dir(it).unwrap());
        std::fs::write(other.join("file"), "").unwrap();
        let mut at = open_writable(CWD, deep.as_path()).unwrap();
        rustix::fs::symlinkat(&other, &at, "link").unwrap();
        for _ in 0..5000 {
            rustix::fs::mkdirat(&at, "d", Mode::RWXU).unwrap();
            rustix::fs::fchmod(&at, Mode::RUSR | Mode::XUSR).unwrap();
            at = open_writable(at.as_fd(), "d").unwrap();
        }
        remove_directory(&deep).unwrap();
        assert!(!deep.exists() && other.join("file").exists());
    }
}
