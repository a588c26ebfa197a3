//! `init stop-hook`: putting the stop hook into an agent's settings for this project.

use std::io::ErrorKind;
use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::agent::stop_hook::StopHook;
use crate::git::Repo;
use crate::sys::disk;

pub struct Installed {
    pub path: PathBuf,
    pub was_there: bool,
    /// Git tracks the file, so the hook is a change that others get once it is committed.
    pub is_shared: bool,
}

pub fn install(here: &Repo, hook: &StopHook) -> Result<Installed> {
    let path = here.root().join(&hook.file);
    let before = match std::fs::read_to_string(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        read => Some(read.with_context(|| format!("cannot read {}", hook.file))?),
    };
    let after = hook.added_to(before.as_deref().unwrap_or_default())?;
    if let Some(after) = &after {
        if before.is_none() {
            path.parent().map_or(Ok(()), disk::create_directory)?;
            exclude(here, &hook.file)?;
        }
        // In place, which keeps a link, the owner and the permissions.
        std::fs::write(&path, after).with_context(|| format!("cannot write {}", hook.file))?;
    }
    let is_shared = here.file(&here.head_tree()?, &hook.file.as_str().into())?.is_some();
    Ok(Installed { path, was_there: after.is_none(), is_shared })
}

/// A file that we made is no part of anybody's change, and teammates may not have `git loop`.
fn exclude(here: &Repo, file: &str) -> Result<()> {
    if here.git(&["check-ignore", "--", file]).output()?.status.success() {
        return Ok(());
    }
    let path = here.common_dir().join("info/exclude");
    disk::create_directory(&here.common_dir().join("info"))?;
    let list = std::fs::File::options().append(true).create(true).open(&path);
    let written = list.and_then(|mut list| std::io::Write::write_all(&mut list, format!("\n/{file}\n").as_bytes()));
    written.with_context(|| format!("cannot write {}", path.display()))
}
