//! Where a run's spec can be read again, if it is no file of the repository. This stays on the machine.

use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

use anyhow::Result;

use super::layout::RunDirectory;
use crate::sys::disk;

#[derive(Clone, Debug)]
pub enum SpecCopy {
    /// An absolute path.
    Outside(PathBuf),
    Typed(Vec<u8>),
}

pub fn keep(run: &RunDirectory, copy: Option<&SpecCopy>) -> Result<()> {
    let path = run.spec_copy();
    disk::remove(&path)?;
    match copy {
        None => {}
        Some(SpecCopy::Outside(file)) => std::os::unix::fs::symlink(file, path)?,
        // Its front matter may hold a key, which the journal masks.
        Some(SpecCopy::Typed(text)) => {
            std::fs::File::options().write(true).create_new(true).mode(0o600).open(path)?.write_all(text)?
        }
    }
    Ok(())
}

/// `None` also where it is another user's.
pub fn find(run: &RunDirectory) -> Option<SpecCopy> {
    let path = run.spec_copy();
    path.read_link().map(SpecCopy::Outside).or_else(|_| std::fs::read(&path).map(SpecCopy::Typed)).ok()
}
