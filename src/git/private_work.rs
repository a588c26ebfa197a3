//! Work that only a private repository holds: an agent's stash, and commits that it left behind.

use std::collections::BTreeSet;
use std::fs::File;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use bstr::ByteSlice;
use git2::{ObjectType, Odb, Oid};

use super::Repo;
use super::private::{self, PrivateRepository};
use super::private_refs::{Refs, STASH, loose_refs, packed_refs, read_trimmed};
use super::worktree::Registration;
use crate::model::id::ObjectId;
use crate::sys::disk;

/// Made in the worktree's git directory before an agent's first turn.
pub(super) const HOLDS_WORK: &str = "loop/had-agent";

/// Not under `refs/heads`, where `git push --all` would send a stash that took in ignored files.
const SAVED: &str = "refs/loop/saved";

/// Where git puts changes away during a merge or a rebase.
const AUTOSTASHES: [&str; 3] = ["MERGE_AUTOSTASH", "rebase-merge/autostash", "rebase-apply/autostash"];

pub(super) fn holds_work(git_dir: &Path) -> bool {
    git_dir.join(HOLDS_WORK).exists()
}

impl PrivateRepository<'_> {
    pub(super) fn mark_as_holding_work(&self) -> Result<()> {
        disk::overwrite(&self.linked.git_dir().join(HOLDS_WORK), b"")
    }
}

/// A private repository's objects, read without opening it, since that would read its config.
pub(super) struct OwnObjects<'a> {
    objects: Odb<'static>,
    /// Open for as long as `objects` may name it by its descriptor.
    _directory: File,
    lender: &'a Repo,
}

impl<'a> OwnObjects<'a> {
    pub fn open(directory: &Path, lender: &'a Repo) -> Result<Self> {
        let objects = Odb::new_ext(lender.inner().object_format())?;
        let path = directory.join("objects");
        let opened = File::open(&path).with_context(|| format!("cannot read {}", path.display()))?;
        // git2 takes only UTF-8 here. Other names occur only on Linux.
        objects.add_disk_alternate(path.to_str().unwrap_or(&format!("/proc/self/fd/{}", opened.as_raw_fd())))?;
        Ok(Self { objects, _directory: opened, lender })
    }

    fn oid(hex: &[u8]) -> Option<Oid> {
        Oid::from_bytes(&hex::decode(hex).ok()?).ok()
    }

    pub fn is_lent(&self, hex: &[u8]) -> bool {
        self.lender.has_object(&ObjectId::new(hex.to_str_lossy()))
    }

    pub fn exists(&self, hex: &[u8]) -> bool {
        self.is_lent(hex) || Self::oid(hex).is_some_and(|oid| self.objects.exists(oid))
    }

    /// Whether the private repository has it, and the user's does not.
    pub fn is_own(&self, hex: &[u8]) -> bool {
        !self.is_lent(hex) && self.exists(hex)
    }

    /// Empty for anything but a commit.
    pub fn parents(&self, hex: &[u8]) -> Vec<Vec<u8>> {
        let object = Self::oid(hex).and_then(|oid| self.objects.read(oid).ok());
        let headers = object.iter().flat_map(|commit| commit.data().lines().take_while(|line| !line.is_empty()));
        headers.filter_map(|line| line.strip_prefix(b"parent ")).map(Vec::from).collect()
    }

    /// Whether this is a commit with files that the user's repository has in no commit or snapshot.
    fn is_unsaved_commit(&self, hex: &[u8]) -> bool {
        let object = Self::oid(hex).filter(|_| !self.is_lent(hex)).and_then(|oid| self.objects.read(oid).ok());
        object.filter(|object| object.kind() == ObjectType::Commit).is_some_and(|commit| {
            let tree = commit.data().lines().next().and_then(|line| line.strip_prefix(b"tree "));
            tree.is_some_and(|tree| !self.is_lent(tree))
        })
    }
}

/// The agent's commits that no snapshot stands for, each with the name of its branch, or `autostash`.
///
/// A snapshot stands for the commit that is checked out. A commit that was fetched is its remote's to keep.
pub(super) fn unsaved_commits(directory: &Path, refs: &Refs, objects: &OwnObjects<'_>) -> Vec<(String, ObjectId)> {
    let head = read_trimmed(&directory.join("HEAD")).unwrap_or_default();
    let checked_out = head.strip_prefix(b"ref: ").map_or(Some(&head), |branch| refs.get(branch));
    let is_fetched = |id: &[u8]| refs.iter().any(|(name, to)| name.starts_with(b"refs/remotes/") && to == id);
    let branches = refs.iter().filter_map(|(name, id)| Some((name.strip_prefix(b"refs/heads/")?, id.clone())));
    let autostashes = AUTOSTASHES.iter().filter_map(|it| Some((&b"autostash"[..], read_trimmed(&directory.join(it))?)));
    branches
        .chain(autostashes)
        .filter(|(name, id)| !name.ends_with(b".lock") && Some(id) != checked_out)
        .filter(|(_, id)| objects.is_unsaved_commit(id) && !is_fetched(id))
        .map(|(name, id)| (name.to_str_lossy().into_owned(), ObjectId::new(id.to_str_lossy())))
        .collect()
}

fn stash_entries(directory: &Path, refs: &Refs, objects: &OwnObjects<'_>) -> BTreeSet<ObjectId> {
    let log = read_trimmed(&directory.join("logs/refs/stash")).unwrap_or_default();
    let ids = log.lines().filter_map(|line| line.fields().nth(1)).chain(refs.get(STASH).map(Vec::as_slice));
    ids.filter(|id| objects.exists(id)).map(|id| ObjectId::new(id.to_str_lossy())).collect()
}

impl Repo {
    /// Saves what only the private repository of this worktree holds, before that is removed.
    pub(super) fn save_private_work(&self, worktree: &Registration) -> Result<()> {
        let (directory, (prefix, unsaved)) = (private::directory_in(&worktree.git_dir), self.places(&worktree.root));
        if holds_work(&worktree.git_dir) && directory.is_dir() && !self.save_commits(&directory, &prefix)? {
            // `git gc` has taken objects that the commits need. What is left of them is kept as it is.
            let free = (1..).map(|number| unsaved.join(number.to_string())).find(|it| !it.exists());
            disk::rename(&directory, &free.unwrap_or_default())?;
        }
        Ok(())
    }

    /// The refs that hold what was saved from our worktree at `root`, and any directory that is kept in their place.
    pub fn saved_work(&self, root: &Path) -> Result<Vec<String>> {
        let (prefix, unsaved) = self.places(root);
        let inner = self.inner();
        let refs = inner.references_glob(&format!("{prefix}*"))?.map(|it| Ok(it?.name_bytes().as_bstr().to_string()));
        refs.chain(unsaved.exists().then(|| Ok(unsaved.display().to_string()))).collect()
    }

    /// How the names of the saved refs begin, and where a private repository goes that cannot be saved.
    fn places(&self, root: &Path) -> (String, PathBuf) {
        // `<project>-<hash>/runs/<run>-<hash>` goes by the name of its run.
        let [name, _, project] = [0, 1, 2].map(|up| root.iter().nth_back(up).unwrap_or_default().to_string_lossy());
        let hash = project.rfind('-').map_or("", |at| &project[at..]);
        let name = name.strip_suffix(hash).unwrap_or(&name);
        (format!("{SAVED}/{name}/"), self.common_dir().join("loop/unsaved").join(name))
    }

    /// Whether git could read them all.
    fn save_commits(&self, directory: &Path, prefix: &str) -> Result<bool> {
        // The repository may have been moved since the last turn.
        private::borrow_objects(directory, self)?;
        let objects = OwnObjects::open(directory, self)?;
        let mut refs = packed_refs(directory);
        refs.extend(loose_refs(directory));
        let mut commits = unsaved_commits(directory, &refs, &objects);
        commits.extend(stash_entries(directory, &refs, &objects).into_iter().map(|id| ("stash".to_owned(), id)));
        if commits.is_empty() {
            return Ok(true);
        }
        if !self.import(directory, commits.iter().map(|(_, id)| id))? {
            return Ok(false);
        }
        for (name, id) in commits {
            let name = name.strip_suffix(&format!("-at-{}", id.short())).unwrap_or(&name).replace('/', "-");
            let name = format!("{prefix}{name}-{}", id.short());
            // Only a killed save can have left a lock on this name.
            disk::remove(&self.common_dir().join(format!("{name}.lock")))?;
            let saved = self.inner().reference(&name, Self::oid(&id)?, true, "git loop").map(drop);
            saved.with_context(|| format!("cannot write {name}"))?;
        }
        Ok(true)
    }

    /// Copies what `tips` need from the private repository in `directory`. Returns whether git found all of it.
    pub(super) fn import<'a>(&self, directory: &Path, tips: impl Iterator<Item = &'a ObjectId>) -> Result<bool> {
        let lfs_objects = directory.join("lfs/objects");
        for file in walkdir::WalkDir::new(&lfs_objects).into_iter().flatten().filter(|it| it.file_type().is_file()) {
            let to = self.lfs_store().join("objects").join(file.path().strip_prefix(&lfs_objects)?);
            if !to.exists() {
                to.parent().map_or(Ok(()), disk::create_directory)?;
                disk::link_or_copy(file.path(), &to)?;
            }
        }
        let known = self.head().map(|head| format!("^{head}\n"));
        let revisions: String = tips.map(|tip| format!("{tip}\n")).chain(known).collect();
        let pack = self.git(&["pack-objects", "--quiet", "--revs", "--local", "--missing=allow-promisor"]);
        let pack = pack.arg(self.common_dir().join("objects/pack/pack")).input(revisions.into_bytes()).unbroken();
        let is_packed = pack.env("GIT_OBJECT_DIRECTORY", directory.join("objects")).output()?.status.success();
        disk::check_room(self.common_dir())?;
        Ok(is_packed)
    }

    pub(super) fn lfs_store(&self) -> PathBuf {
        self.common_dir().join(self.config("lfs.storage").unwrap_or("lfs".into()))
    }
}
