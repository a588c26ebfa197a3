//! The private repository, to which a worktree of ours leads while somebody else's command runs there.
//!
//! Linked worktrees share the stash, refs, config and hooks, so a slip in one would change the user's repository. For
//! the length of a command, the worktree's `.git` file therefore names `<its git directory>/private`: a repository
//! that borrows the user's objects and has copies of the rest. Nothing comes back from it after a command, since a
//! snapshot is made from the files. It is kept between commands, and only what is out of date is copied again.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::Repo;
use super::private_refs::CopiedRefs;
use super::private_settings::CopiedSettings;
use crate::sys::disk;
use crate::sys::process::Swap;
use crate::sys::stat::Stat;

const DIRECTORY: &str = "private";
/// In the worktree's git directory, where a command in the private repository has no reason to write.
const NOTE: &str = "loop/private-note";

/// Left by a git command that was cut off, or that changes where the repository's parts are. Files such as
/// `MERGE_HEAD` and `index.lock` are known by their form.
const LEFTOVERS: [&str; 5] = ["rebase-merge", "rebase-apply", "sequencer", "commondir", "config.worktree"];

/// Whose command runs in the worktree.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Occupant {
    /// Its stash and its branches last until they are saved.
    Agent,
    /// The config, hooks and refs that it adds stay for the commands that follow.
    Setup,
    /// A check or a user's gate. What it did to the repository is undone before the next command.
    Check,
}

pub struct PrivateRepository<'a> {
    /// The worktree as we use it, linked to the user's repository.
    pub(super) linked: &'a Repo,
    pub(super) directory: PathBuf,
    pub(super) note: Note,
}

/// What the private repository was made from. Without it, everything is copied again.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Note {
    pub settings: CopiedSettings,
    pub refs: CopiedRefs,
}

/// The content of a `.git` file.
fn link_to(git_dir: &Path) -> Vec<u8> {
    [b"gitdir: ", git_dir.as_os_str().as_bytes(), b"\n"].concat()
}

/// If the worktree at `root` leads to its private repository, the git directory that it has otherwise.
pub(super) fn usual_git_dir(root: &Path) -> Option<PathBuf> {
    let link = fs::read(root.join(".git")).ok()?;
    let target = Path::new(OsStr::from_bytes(link.strip_prefix(b"gitdir: ")?.trim_end()));
    target.parent().filter(|it| target.ends_with(DIRECTORY) && it.join("commondir").is_file()).map(Path::to_owned)
}

/// Where the private repository of the worktree with this git directory is, or would be.
pub(super) fn directory_in(git_dir: &Path) -> PathBuf {
    git_dir.join(DIRECTORY)
}

impl Repo {
    /// For a worktree of ours: the only part of the user's git directory that a command there needs to write.
    pub fn private_directory(&self) -> PathBuf {
        directory_in(self.git_dir())
    }

    /// Only its owner can read it, since the config that we copy there may hold credentials. Where the repository is
    /// shared, so is that config, and teammates must be able to remove the worktree.
    pub fn create_private_directory(&self) -> Result<PathBuf> {
        let directory = self.private_directory();
        if directory.symlink_metadata().is_ok_and(|it| it.is_dir() && it.permissions().readonly()) {
            disk::make_writable(&directory)?;
        }
        disk::reclaim_directory(&directory, self.shared_bits().unwrap_or(0o700)).map(|()| directory)
    }

    /// The next command finds the user's config, hooks and refs, without what `setup` added to them.
    pub fn forget_changes_of_setup(&self) -> Result<()> {
        disk::remove(&self.git_dir().join(NOTE))
    }

    pub(super) fn drop_agents_index(&self) -> Result<()> {
        if self.private_index().exists() {
            self.create_private_directory()?;
        }
        disk::remove(&self.private_index())
    }

    /// The index that an agent wrote since ours was last reset, if it did. It may name objects that the user lacks.
    pub(super) fn agents_index(&self) -> Option<PathBuf> {
        let (index, inode) = (self.private_index(), |file: &Path| Stat::of(file).map(|stat| stat.inode));
        (Some(inode(&index)?) != inode(&self.git_dir().join("index"))).then_some(index)
    }

    fn private_index(&self) -> PathBuf {
        self.private_directory().join("index")
    }

    /// Whether the worktree at `root` leads to its private repository now.
    pub fn is_in_private_repository(root: &Path) -> bool {
        usual_git_dir(root).is_some()
    }

    /// Makes our worktree at `root` an ordinary linked one, if a kill left it leading to its private repository.
    pub fn leave_private_repository(&self, root: &Path) -> Result<()> {
        let git_dir = usual_git_dir(root).filter(|git_dir| git_dir.starts_with(self.common_dir()));
        git_dir.map_or(Ok(()), |git_dir| disk::overwrite(&root.join(".git"), &link_to(&git_dir)))
    }

    /// Makes a worktree of ours an ordinary linked one, whatever was done to its `.git`.
    pub fn restore_link(&self) -> Result<()> {
        disk::overwrite(&self.root().join(".git"), &link_to(self.git_dir()))
    }
}

impl<'a> PrivateRepository<'a> {
    /// Makes the worktree's private repository, or brings it up to date. The caller holds the worktree's lock.
    pub fn prepare(linked: &'a Repo) -> Result<Self> {
        let stored = fs::read(linked.git_dir().join(NOTE)).ok().and_then(|it| postcard::from_bytes(&it).ok());
        let mut private = Self { linked, directory: linked.private_directory(), note: stored.unwrap_or_default() };
        private.update().context("cannot prepare the worktree's private repository")?;
        Ok(private)
    }

    fn update(&mut self) -> Result<()> {
        self.linked.create_private_directory()?;
        borrow_objects(&self.directory, self.linked)?;
        self.copy_settings()?;
        self.copy_refs()?;
        self.remove_leftovers()?;
        self.link_index()?;
        self.save_note()
    }

    /// The change to the worktree's `.git` file that makes git lead here while `occupant` runs.
    pub fn link_for(&self, occupant: Occupant) -> Result<Swap> {
        if occupant == Occupant::Agent {
            self.mark_as_holding_work()?;
        }
        let (during, after) = (link_to(&self.directory), link_to(self.linked.git_dir()));
        Ok(Swap { file: self.linked.root().join(".git").into(), during, after })
    }

    /// Takes the config, hooks and refs as they are now for the ones that later commands are to find.
    pub fn keep_changes(&mut self) -> Result<()> {
        self.keep_settings()?;
        self.keep_refs();
        self.save_note()
    }

    fn save_note(&self) -> Result<()> {
        disk::overwrite(&self.linked.git_dir().join(NOTE), &postcard::to_stdvec(&self.note)?)
    }

    /// HEAD and the index are about to be ours again, so an unfinished merge or rebase has nothing to go on from.
    fn remove_leftovers(&self) -> Result<()> {
        for entry in fs::read_dir(&self.directory)? {
            let name = entry?.file_name();
            let is_state = name != "HEAD" && name.as_bytes().iter().all(|it| it.is_ascii_uppercase() || *it == b'_');
            if is_state || name.as_bytes().ends_with(b".lock") || LEFTOVERS.iter().any(|it| name == *it) {
                disk::remove(&self.directory.join(name))?;
            }
        }
        Ok(())
    }

    /// Git replaces an index rather than writing into it, so a hard link is as good as a copy.
    fn link_index(&self) -> Result<()> {
        let (git_dir, index) = (self.linked.git_dir(), self.linked.private_index());
        if index.exists() && self.linked.agents_index().is_none() {
            return Ok(());
        }
        disk::remove(&index)?;
        for entry in fs::read_dir(git_dir)? {
            let name = entry?.file_name();
            if name == "index" || name.as_bytes().starts_with(b"sharedindex.") {
                disk::link_or_copy(&git_dir.join(&name), &self.directory.join(&name))?;
            }
        }
        Ok(())
    }
}

/// Lets the private repository in `directory` read the objects of `lender`, and its LFS files.
pub(super) fn borrow_objects(directory: &Path, lender: &Repo) -> Result<()> {
    for name in ["objects", "objects/info", "objects/pack"] {
        disk::reclaim_directory(&directory.join(name), 0o777)?;
    }
    let mut alternates = vec![lender.common_dir().join("objects")];
    // LFS looks for files in the `lfs` beside each alternate, so a store that is elsewhere needs an empty alternate.
    if lender.config("lfs.storage").is_some() {
        let (beside, store) = (directory.join("borrowed"), lender.lfs_store());
        disk::create_directory(&beside.join("objects"))?;
        disk::remove(&beside.join("lfs"))?;
        std::os::unix::fs::symlink(store, beside.join("lfs"))?;
        alternates.push(beside.join("objects"));
    }
    let lines: Vec<_> = alternates.iter().flat_map(|path| [path.as_os_str().as_bytes(), b"\n"]).collect();
    disk::overwrite(&directory.join("objects/info/alternates"), &lines.concat())
}
