//! What an agent wrote that no snapshot holds, so that the checks will not see it.

use anyhow::Result;
use walkdir::WalkDir;

use super::provision::is_clutter;
use crate::git::submodule_watch::SubmoduleWatch;
use crate::git::worktree::Worktree;
use crate::lang;
use crate::lang::provision_record::ProvisionRecord;
use crate::model::path::RepoPath;
use crate::sys::disk::{self, Disk};

const MOST_NAMED: usize = 20;
const MOST_SEARCHED: usize = 200;

/// New files that git ignores, and edits inside submodules. The caller has just taken a snapshot.
pub fn find(maker: &Worktree) -> Result<Vec<RepoPath>> {
    let (root, record) = (maker.root(), ProvisionRecord::open(&maker.memo())?);
    let holds = |path: &RepoPath, is_wanted: fn(&RepoPath) -> bool| {
        let entries = WalkDir::new(root.join(path.as_path())).follow_root_links(false).into_iter().flatten();
        entries.take(MOST_SEARCHED).any(|it| !it.file_type().is_dir() && is_wanted(&it.path().into()))
    };
    let mut found = maker.snapshots.manifest().ignored();
    found.retain(|path| {
        // A pattern such as `log` also hides a package of that name.
        let is_package = || path.parents().count() > 1 && !path.name().starts_with(b".") && holds(path, lang::is_code);
        !(maker.snapshots.outputs.covers)(path)
            && !lang::is_made_by_a_tool(&Disk(root), path)
            && !record.has_some_in(path)
            && !disk::has_cache_tag(&root.join(path.as_path()))
            && if is_clutter(path) { is_package() } else { holds(path, |_| true) }
    });
    found.extend(SubmoduleWatch::start(&maker.snapshots)?.uncommitted);
    found.truncate(MOST_NAMED);
    Ok(found)
}
