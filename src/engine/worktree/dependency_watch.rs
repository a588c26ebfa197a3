//! Where no sandbox can refuse a write to dependencies, this finds it afterwards.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use walkdir::{DirEntry, WalkDir};

use crate::git::worktree::Worktree;
use crate::lang::TOOLCHAINS;
use crate::lang::provision_record::ProvisionRecord;
use crate::model::hash::hash_parts;
use crate::sys::mirror::CopyRule;
use crate::sys::stat::Stat;
use crate::sys::{dirs, disk};

/// In a worktree's memo. It outlasts a kill, so that a turn which was cut off is still answered for.
const FILE: &str = "watched.json";

/// A digest of the files under each path.
type Digests = BTreeMap<PathBuf, String>;

/// Notes the state of the user's own dependencies, unless that of an unfinished turn is still on file.
pub fn before_turn(maker: &Worktree) -> Result<()> {
    let mut digests = load(maker)?;
    for path in ProvisionRecord::open(&maker.memo())?.shared_dependencies() {
        digests.entry(path).or_insert_with_key(|path| digest(path));
    }
    save(maker, &digests)
}

/// The dependencies that have changed since [`before_turn`], each named from `checkout` or `~` where it can be.
pub fn after_turn(maker: &Worktree, checkout: &Path) -> Result<Vec<String>> {
    let home = dirs::home()?;
    let name = |path: PathBuf| match (path.strip_prefix(checkout), path.strip_prefix(&home)) {
        (Ok(inside), _) => inside.display().to_string(),
        (_, Ok(inside)) => format!("~/{}", inside.display()),
        _ => path.display().to_string(),
    };
    Ok(load(maker)?.into_iter().filter(|(path, before)| digest(path) != *before).map(|(path, _)| name(path)).collect())
}

pub fn is_on_file(worktree: &Worktree) -> bool {
    worktree.memo().join(FILE).exists()
}

/// Once what [`after_turn`] found is on record.
pub fn forget(maker: &Worktree) -> Result<()> {
    disk::remove(&maker.memo().join(FILE))
}

/// Notes the state of a checker's own copies, before it is left where an agent could reach it.
pub fn before_idle(checker: &Worktree) -> Result<()> {
    let copies = ProvisionRecord::open(&checker.memo())?.made_paths(checker.root());
    save(checker, &copies.into_iter().map(|path| (path.clone(), digest(&path))).collect())
}

/// Removes the copies that are not as [`before_idle`] saw them, so that provisioning makes them again.
pub fn after_idle(checker: &Worktree) -> Result<()> {
    // With no digests to go by, every copy is made again.
    let (noted, mut record) = (load(checker).unwrap_or_default(), ProvisionRecord::open(&checker.memo())?);
    let mut changed = record.made_paths(checker.root());
    changed.retain(|path| noted.get(path) != Some(&digest(path)));
    if !changed.is_empty() {
        record.setup.content.clear();
        record.save()?;
    }
    changed.iter().try_for_each(|path| disk::remove(path))
}

pub fn digest(root: &Path) -> String {
    hash_parts(files(root).map(|file| format!("{file:?} {:?}", Stat::of(&file))))
}

/// Leaves out the caches that tools write as they run, and the directories, whose stat those caches move.
pub fn files(root: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let is_cache = |path: &Path| {
        TOOLCHAINS.iter().any(|toolchain| matches!(toolchain.copy_rule(path), Some(CopyRule::Never | CopyRule::Once)))
    };
    // A path dependency is a whole project, with a git directory and builds of its own.
    let is_no_source = |entry: &DirEntry| {
        entry.file_name() == ".git" || entry.file_type().is_dir() && entry.path().join("CACHEDIR.TAG").exists()
    };
    let is_wanted = move |entry: &DirEntry| entry.depth() == 0 || !is_cache(entry.path()) && !is_no_source(entry);
    let entries = WalkDir::new(root).sort_by_file_name().into_iter().filter_entry(is_wanted);
    entries.flatten().filter(|entry| !entry.file_type().is_dir()).map(DirEntry::into_path)
}

fn load(worktree: &Worktree) -> Result<Digests> {
    if !is_on_file(worktree) {
        return Ok(Digests::new());
    }
    let file = worktree.memo().join(FILE);
    let read = || anyhow::Ok(serde_json::from_slice(&std::fs::read(&file)?)?);
    read().with_context(|| {
        format!("cannot read {}; delete it if your dependencies are as they should be", file.display())
    })
}

fn save(worktree: &Worktree, digests: &Digests) -> Result<()> {
    disk::replace(&worktree.memo().join(FILE), &serde_json::to_vec(digests)?)
}
