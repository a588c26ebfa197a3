//! Tells the caches that may be deleted unasked: those that git ignores as a whole.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use walkdir::WalkDir;

use crate::git::Repo;
use crate::lang;
use crate::model::path::RepoPath;
use crate::sys::disk::{self, Disk};

/// To go by its name, or by a marker in it. That alone is no reason to delete it.
pub fn looks_like_a_cache(root: &Path, path: &RepoPath) -> bool {
    !path.is_root()
        && (lang::is_made_by_a_tool(&Disk(root), path)
            || lang::has_cache_marker(&Disk(root), path)
            || disk::has_cache_tag(&root.join(path.as_path())))
}

/// Those of `paths` that git ignores, and the directories of which it ignores every entry, as `*.pyc` may.
pub fn wholly_ignored(repo: &Repo, paths: impl IntoIterator<Item = RepoPath>) -> Result<BTreeSet<RepoPath>> {
    let with_entries = |path: RepoPath| {
        let inside = WalkDir::new(repo.root().join(path.as_path())).follow_root_links(false).min_depth(1).max_depth(1);
        let entries = inside.into_iter().map(|entry| entry.map(|it| path.join(it.file_name().as_encoded_bytes())));
        // What cannot be listed is not known to be ignored.
        let entries: Vec<_> = entries.collect::<Result<_, _>>().unwrap_or_default();
        (path, entries)
    };
    let listed: Vec<_> = paths.into_iter().map(with_entries).collect();
    let ignored = repo.ignored_among(listed.iter().flat_map(|(path, entries)| entries.iter().chain([path])))?;
    let is_whole = |(path, entries): &(RepoPath, Vec<RepoPath>)| {
        ignored.contains(path) || !entries.is_empty() && entries.iter().all(|entry| ignored.contains(entry))
    };
    Ok(listed.into_iter().filter(is_whole).map(|(path, _)| path).collect())
}
