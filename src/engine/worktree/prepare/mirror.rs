//! Making a private copy of a file or a directory, and bringing it up to date.
//!
//! Nothing is hard-linked, since an append would reach the original. `fs::copy` shares blocks where the file system can.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::fs::{self, Metadata};
use std::io;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};

use anyhow::Result;
use rayon::prelude::*;
use rustix::fs::{AtFlags, CWD, Timespec, Timestamps};

use super::ignored::is_dependency_directory;
use crate::lang::javascript::yarn;
use crate::sys::disk::remove;
use crate::sys::relocation::{Relocation, real, without_dots};

/// Tools write these as they run, and each tree keeps its own.
const TOOL_CACHES: &[&str] = &[".cache", ".vite", ".vite-temp", ".vitest", ".tmp"];
/// Package managers write the project's absolute path into these.
const NAMING_THE_PROJECT: &[&str] = &[".modules.yaml", ".pnpm-workspace-state.json", ".pnpm-workspace-state-v1.json"];
const LARGEST_SHIM: u64 = 64 << 10;
const LARGE_LIBRARY: u64 = 4 << 20;

pub struct Mirror<'a> {
    relocation: &'a Relocation,
    /// Link to large compiled libraries. They are most of a virtualenv's gigabytes, and nobody edits one in place.
    pub shares_libraries: bool,
    root: PathBuf,
}

impl<'a> Mirror<'a> {
    pub fn new(relocation: &'a Relocation) -> Self {
        Self { relocation, shares_libraries: false, root: PathBuf::new() }
    }

    pub fn bring(mut self, source: &Path, copy: &Path) -> Result<()> {
        let (Some(above), Some(name)) = (source.parent(), source.file_name()) else { return Ok(()) };
        let (source, target) = (real(above).join(name), real(source));
        // A link to a file or to shared dependencies would let a write through, so it is their content that comes.
        let is_shared = is_dependency_directory(&Path::new(name).into()) && self.relocation.within(&target).is_none();
        self.root = if target.is_file() || is_shared { target } else { source };
        fs::create_dir_all(copy.parent().unwrap_or(copy))?;
        self.entry(&self.root, self.root.symlink_metadata(), copy, copy.symlink_metadata().ok())
    }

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
        let mut old: HashMap<OsString, fs::DirEntry> = HashMap::new();
        if !exists {
            fs::create_dir(copy)?;
        } else if source.ends_with("__pycache__") {
            // Python checks bytecode against its source by itself.
            return Ok(());
        } else {
            old.extend(fs::read_dir(copy)?.flatten().map(|entry| (entry.file_name(), entry)));
        }
        let is_tool_cache = |name: &OsStr| source.ends_with("node_modules") && TOOL_CACHES.iter().any(|it| name == *it);
        let mut entries = Vec::new();
        for entry in fs::read_dir(source)? {
            let entry = entry?;
            if !is_tool_cache(&entry.file_name()) {
                entries.push((old.remove(&entry.file_name()), entry));
            }
        }
        for name in old.keys().filter(|name| !is_tool_cache(name) && *name != "__pycache__") {
            remove(&copy.join(name))?;
        }
        entries.into_par_iter().try_for_each(|(old, entry)| {
            let old = old.and_then(|old| old.metadata().ok());
            self.entry(&entry.path(), entry.metadata(), &copy.join(entry.file_name()), old)
        })
    }

    /// Where the copy of `source` should point, if it is to be a link.
    fn link_for(&self, source: &Path, found: &Metadata) -> io::Result<Option<PathBuf>> {
        if !found.is_symlink() {
            let is_shared = self.shares_libraries && found.len() > LARGE_LIBRARY && is_compiled(source);
            return Ok(is_shared.then(|| source.to_owned()));
        }
        let written = source.read_link()?;
        let target = without_dots(&source.with_file_name("").join(&written));
        let stays_inside = written.is_relative() && target.starts_with(&self.root);
        Ok(Some(if stays_inside { written } else { self.relocation.path(&target).unwrap_or(target) }))
    }

    fn file(&self, source: &Path, found: &Metadata, copy: &Path) -> Result<()> {
        let name = source.file_name().unwrap_or_default();
        let is_shim = found.len() < LARGEST_SHIM && source.parent().is_some_and(|above| above.ends_with(".bin"));
        if yarn::MAPS.iter().any(|map| name == *map) {
            let [from, to] = [source, copy].map(|file| real(&file.with_file_name("")));
            fs::write(copy, yarn::move_map(&fs::read_to_string(source)?, &self.relocation.checkout, &from, &to))?;
            fs::set_permissions(copy, found.permissions())?;
        } else if is_shim || NAMING_THE_PROJECT.iter().any(|known| name == *known) {
            fs::write(copy, self.relocation.text(&fs::read(source)?))?;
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

/// A shared library, such as `_speedups.cpython-311-x86_64-linux-gnu.so` or `libblas.so.3`.
pub fn is_compiled(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.split('.').skip(1).any(|part| matches!(part, "so" | "dylib" | "pyd"))
}
