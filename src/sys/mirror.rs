//! Making a private copy of a file or a directory, and bringing it up to date.
//!
//! Nothing is hard-linked, since an append would reach the original. `fs::copy` shares blocks where the file system can.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::{self, Metadata};
use std::io;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};

use anyhow::Result;
use rayon::prelude::*;
use rustix::fs::{AtFlags, CWD, Timespec, Timestamps};

use super::disk::remove;
use super::relocation::{Relocation, real, without_dots};
use crate::model::path::RepoPath;

const LARGE_FILE: u64 = 4 << 20;

/// What to do in place of a plain copy.
#[derive(Clone, Copy)]
pub enum CopyRule {
    /// Each tree keeps its own: it is neither copied nor removed.
    Never,
    /// A directory that is copied where it is missing, and then left alone.
    Once,
    LinkIfLarge,
    /// A file whose copy has the content that this returns, given the paths of the source and of the copy.
    Rewrite(fn(&Relocation, &Path, &Path) -> io::Result<Vec<u8>>),
}

type Rules<'a> = &'a (dyn Fn(&Path) -> Option<CopyRule> + Sync);

/// Makes `copy` equal to `source`, except that links into the checkout lead to the worktree.
pub fn mirror(source: &Path, copy: &Path, relocation: &Relocation, rule: Rules) -> Result<()> {
    let (Some(above), Some(name)) = (source.parent(), source.file_name()) else { return Ok(()) };
    // A link to a file would let a write through, so it is the content that comes.
    let root = &if source.is_file() { real(source) } else { real(above).join(name) };
    fs::create_dir_all(copy.parent().unwrap_or(copy))?;
    Mirror { relocation, rule, root }.entry(root, root.symlink_metadata(), copy, copy.symlink_metadata().ok())
}

struct Mirror<'a> {
    relocation: &'a Relocation,
    rule: Rules<'a>,
    root: &'a Path,
}

impl Mirror<'_> {
    fn entry(&self, source: &Path, found: io::Result<Metadata>, copy: &Path, old: Option<Metadata>) -> Result<()> {
        let outcome = found.map_err(Into::into).and_then(|found| {
            let is_kept = match &old {
                Some(old) if found.is_dir() => old.is_dir(),
                Some(old) if old.is_symlink() => Some(copy.read_link()?) == self.link_for(source, &found)?,
                Some(old) => found.is_file() && is_copy_of(old, &found),
                None => false,
            };
            if old.is_some() && !is_kept {
                remove(copy)?;
            }
            if found.is_dir() {
                self.directory(source, copy, is_kept)
            } else if is_kept {
                Ok(())
            } else if let Some(target) = self.link_for(source, &found)? {
                Ok(symlink(target, copy)?)
            } else if found.is_file() {
                self.file(source, &found, copy)
            } else {
                Ok(())
            }
        });
        match outcome {
            // The checkout is in use, and what vanishes from it meanwhile is not needed.
            Err(_) if source.symlink_metadata().is_err() => Ok(()),
            other => other,
        }
    }

    fn directory(&self, source: &Path, copy: &Path, exists: bool) -> Result<()> {
        RepoPath::from(source.strip_prefix(self.root.parent().unwrap_or(self.root))?).check_depth()?;
        let mut old: HashMap<OsString, fs::DirEntry> = HashMap::new();
        if !exists {
            fs::create_dir(copy)?;
        } else if matches!((self.rule)(source), Some(CopyRule::Once)) {
            return Ok(());
        } else {
            old.extend(fs::read_dir(copy)?.flatten().map(|entry| (entry.file_name(), entry)));
        }
        let mut entries = Vec::new();
        for entry in fs::read_dir(source)? {
            let entry = entry?;
            if !matches!((self.rule)(&entry.path()), Some(CopyRule::Never)) {
                entries.push((old.remove(&entry.file_name()), entry));
            }
        }
        let is_left_alone = |name| matches!((self.rule)(&source.join(name)), Some(CopyRule::Never | CopyRule::Once));
        old.keys().filter(|&name| !is_left_alone(name)).try_for_each(|name| remove(&copy.join(name)))?;
        entries.into_par_iter().try_for_each(|(old, entry)| {
            let old = old.and_then(|old| old.metadata().ok());
            self.entry(&entry.path(), entry.metadata(), &copy.join(entry.file_name()), old)
        })
    }

    /// Where the copy of `source` should point, if it is to be a link.
    fn link_for(&self, source: &Path, found: &Metadata) -> io::Result<Option<PathBuf>> {
        if !found.is_symlink() {
            let is_shared = found.len() > LARGE_FILE && matches!((self.rule)(source), Some(CopyRule::LinkIfLarge));
            return Ok(is_shared.then(|| source.to_owned()));
        }
        let written = source.read_link()?;
        let target = without_dots(&source.with_file_name("").join(&written));
        let stays_inside = written.is_relative() && target.starts_with(self.root);
        Ok(Some(if stays_inside { written } else { self.relocation.path(&target).unwrap_or(target) }))
    }

    fn file(&self, source: &Path, found: &Metadata, copy: &Path) -> Result<()> {
        if let Some(CopyRule::Rewrite(rewrite)) = (self.rule)(source) {
            fs::write(copy, rewrite(self.relocation, source, copy)?)?;
            fs::set_permissions(copy, found.permissions())?;
        } else {
            fs::copy(source, copy)?;
        }
        // Last, so that a file that was cut short never passes for a copy.
        let time = Timespec { tv_sec: found.mtime(), tv_nsec: found.mtime_nsec() };
        let times = Timestamps { last_access: time, last_modification: time };
        Ok(rustix::fs::utimensat(CWD, copy, &times, AtFlags::empty())?)
    }
}

/// A write to the copy moves its mtime, and any change to the source makes its ctime the later of the two.
fn is_copy_of(copy: &Metadata, source: &Metadata) -> bool {
    (copy.mode(), copy.mtime(), copy.mtime_nsec()) == (source.mode(), source.mtime(), source.mtime_nsec())
        && (source.ctime(), source.ctime_nsec()) < (copy.ctime(), copy.ctime_nsec())
}
