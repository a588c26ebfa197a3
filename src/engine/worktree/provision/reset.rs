//! Takes out of a checker what `setup` made for another tree.

use anyhow::Result;

use super::ignored::is_dependency_directory;
use super::setup::Due;
use crate::git::worktree::Worktree;
use crate::lang;
use crate::lang::toolchain::{ProvisionRecord, Site};
use crate::model::files::Files;
use crate::model::path::RepoPath;
use crate::sys::disk::{self, Disk};

/// Build caches stay, since their tools know what is out of date in them.
pub fn remove_setup_output(site: &Site, worktree: &Worktree, record: &mut ProvisionRecord, due: Due) -> Result<()> {
    let output = &mut record.setup_output;
    let made = if due == Due::Everything { &output.made_by_setup } else { &output.made_by_builds };
    let is_warm =
        |it: &RepoPath| lang::is_cache(&Disk(site.worktree), it) && !is_dependency_directory(site.worktree, it);
    let (manifest, tree) = (worktree.snapshots.manifest(), worktree.snapshots.tree());
    let is_tracked =
        |path: &RepoPath| anyhow::Ok(tree.map(|it| worktree.repo().entry(it, path)).transpose()?.flatten().is_some());
    let ignored = manifest.ignored();
    for path in made.iter().filter(|path| !is_warm(path)).cloned().collect::<Vec<_>>() {
        if is_tracked(&path)? {
            let mut inside = ignored.iter().filter(|entry| entry.is_within(&path));
            inside.try_for_each(|entry| disk::remove_and_prune(site.worktree, entry))?;
        } else if site.has_room_for(&path) {
            disk::remove_and_prune(site.worktree, &path)?;
        }
        output.made_by_setup.remove(&path);
        output.made_by_builds.remove(&path);
    }
    // What `setup` wrote beside a copied file, in a directory that is ignored as a whole, is on no list.
    for directory in ignored.iter().filter(|path| record.has_some_in(path) && !is_warm(path)) {
        remove_all_but_recorded(site, record, directory)?;
    }
    // Nor is an empty directory, on which a second `mkdir` would fail.
    for directory in manifest.empty_directories() {
        if !is_tracked(&directory)? {
            disk::prune(site.worktree, &directory);
        }
    }
    if due == Due::Everything {
        worktree.repo().forget_changes_of_setup()?;
    }
    worktree.repo().reset_submodules(&worktree.snapshots.repositories())?;
    record.save()
}

fn remove_all_but_recorded(site: &Site, record: &ProvisionRecord, path: &RepoPath) -> Result<()> {
    if record.covers(path) || site.in_worktree(path).is_symlink() {
        return Ok(());
    }
    if !record.has_some_in(path) {
        return disk::remove(&site.in_worktree(path));
    }
    Disk(site.worktree).list(path).iter().try_for_each(|(inner, _)| remove_all_but_recorded(site, record, inner))
}
