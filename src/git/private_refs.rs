//! The private repository's refs. The user's are in its `packed-refs`, so a loose ref is one that a command made.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::Result;
use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::private::PrivateRepository;
use super::private_work::{self, OwnObjects};
use crate::sys::disk;
use crate::sys::stat::stamp;

pub(super) const STASH: &[u8] = b"refs/stash";
/// Builds and tests often ask git for the branch. A checker has this one only here, so the user never sees it.
const CHECKERS_BRANCH: &str = "loop-check";

/// Each ref's full name, and an object id or `ref: TARGET`.
pub(super) type Refs = BTreeMap<Vec<u8>, Vec<u8>>;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct CopiedRefs {
    /// Of the user's refs.
    version: String,
    packed_stamp: String,
    /// The user's symbolic refs, which cannot be packed.
    symbolic: Refs,
    made_by_setup: Refs,
}

impl PrivateRepository<'_> {
    /// Makes HEAD and the user's refs as the worktree has them. Of other refs, an agent's and `setup`'s stay.
    pub(super) fn copy_refs(&mut self) -> Result<()> {
        let (linked, packed_file) = (self.linked, self.directory.join("packed-refs"));
        disk::reclaim_directory(&self.directory.join("refs"), 0o777)?;
        let is_repacked = self.note.refs.packed_stamp != stamp([&packed_file]);
        let holds_work = private_work::holds_work(linked.git_dir());
        let loose = loose_refs(&self.directory);
        let mut wanted = match holds_work {
            true => self.agents_refs(&loose, is_repacked)?,
            false => self.note.refs.made_by_setup.clone(),
        };
        let is_the_users = |name: &[u8]| name.to_str().is_ok_and(|name| linked.reference(name).is_some());
        wanted.retain(|name, _| name == STASH || !is_the_users(name));
        // Before `packed-refs` is replaced, which may be all that names an agent's commits.
        wanted.iter().filter(|(name, _)| !loose.contains_key(*name)).try_for_each(|it| self.write_ref(it.0, it.1))?;

        let version = linked.refs_version();
        if is_repacked || version != self.note.refs.version {
            self.note.refs.symbolic = self.pack_users_refs()?;
            (self.note.refs.version, self.note.refs.packed_stamp) = (version, stamp([&packed_file]));
        }
        wanted.extend(self.note.refs.symbolic.clone());
        let tip = linked.head().map(|tip| tip.as_str().as_bytes().to_vec());
        let branch = format!("refs/heads/{}", linked.branch().as_deref().unwrap_or(CHECKERS_BRANCH));
        wanted.extend(tip.map(|tip| (branch.clone().into_bytes(), tip)));

        for name in loose.keys().filter(|name| !wanted.contains_key(*name)) {
            disk::remove(&self.directory.join(OsStr::from_bytes(name)))?;
            disk::remove(&self.directory.join("logs").join(OsStr::from_bytes(name)))?;
        }
        wanted
            .iter()
            .filter(|(name, to)| loose.get(*name) != Some(to))
            .try_for_each(|it| self.write_ref(it.0, it.1))?;
        self.write_ref(b"HEAD", format!("ref: {branch}").as_bytes())
    }

    pub(super) fn keep_refs(&mut self) {
        self.note.refs.made_by_setup = loose_refs(&self.directory);
    }

    /// What agents made, with a new name for each commit of theirs that is about to lose the one it had.
    fn agents_refs(&self, loose: &Refs, is_repacked: bool) -> Result<Refs> {
        let (linked, objects) = (self.linked, OwnObjects::open(&self.directory, self.linked)?);
        let mut refs = if is_repacked { packed_refs(&self.directory) } else { Refs::new() };
        refs.retain(|name, id| name == STASH || objects.is_own(id));
        refs.extend(loose.clone());
        refs.retain(|name, to| !name.ends_with(b".lock") && (to.starts_with(b"ref: ") || objects.exists(to)));
        let mut displaced = private_work::unsaved_commits(&self.directory, &refs, &objects);
        displaced.retain(|(name, id)| {
            let full_name = format!("refs/heads/{name}");
            refs.get(full_name.as_bytes()).is_none_or(|it| it != id.as_str().as_bytes())
                || linked.reference(&full_name).is_some()
        });
        for (name, id) in displaced {
            refs.insert(format!("refs/heads/{name}-at-{}", id.short()).into_bytes(), id.as_str().into());
        }
        Ok(refs)
    }

    /// Returns the symbolic ones. Git lists them in the order that the file needs, from any kind of ref storage.
    fn pack_users_refs(&self) -> Result<Refs> {
        let listed = self.linked.git(&["for-each-ref", "--format=%(objectname) %(refname) %(symref)"]).run()?;
        let (mut packed, mut symbolic) = (b"# pack-refs with: sorted \n".to_vec(), Refs::new());
        for (entry, target) in listed.lines().filter_map(|line| line.rsplit_once_str(" ")) {
            match entry.split_once_str(" ").map_or(entry, |(_, name)| name) {
                // Those under `refs/loop` hold journals, and work saved from other runs.
                name if name == STASH || name.starts_with(b"refs/loop/") => {}
                _ if target.is_empty() => packed.extend(entry.iter().chain(b"\n")),
                name => drop(symbolic.insert(name.into(), [b"ref: ", target].concat())),
            }
        }
        disk::remove(&self.directory.join("packed-refs"))?;
        disk::overwrite(&self.directory.join("packed-refs"), &packed)?;
        Ok(symbolic)
    }

    fn write_ref(&self, name: &[u8], to: &[u8]) -> Result<()> {
        let name = Path::new(OsStr::from_bytes(name));
        let parents: Vec<_> = name.ancestors().skip(1).filter(|it| !it.as_os_str().is_empty()).collect();
        parents.iter().rev().try_for_each(|parent| disk::reclaim_directory(&self.directory.join(parent), 0o777))?;
        disk::overwrite(&self.directory.join(name), &[to, b"\n"].concat())
    }
}

/// Every file under `refs`, so also a lock that was left there.
pub(super) fn loose_refs(git_dir: &Path) -> Refs {
    let entries = walkdir::WalkDir::new(git_dir.join("refs")).follow_root_links(false).min_depth(1).into_iter();
    let read = |entry: walkdir::DirEntry| {
        let name = entry.path().strip_prefix(git_dir).ok()?.as_os_str().as_bytes().to_vec();
        Some((name, read_trimmed(entry.path()).unwrap_or_default()))
    };
    entries.flatten().filter(|entry| !entry.file_type().is_dir()).filter_map(read).collect()
}

pub(super) fn packed_refs(git_dir: &Path) -> Refs {
    let text = read_trimmed(&git_dir.join("packed-refs")).unwrap_or_default();
    let entries = text.lines().filter_map(|line| line.split_once_str(" "));
    entries.filter(|(_, name)| name.starts_with(b"refs/")).map(|(id, name)| (name.into(), id.into())).collect()
}

/// A regular file's content, without its last line end.
pub(super) fn read_trimmed(file: &Path) -> Option<Vec<u8>> {
    file.is_file().then(|| fs::read(file).ok()).flatten().map(|text| text.trim_end().to_vec())
}
