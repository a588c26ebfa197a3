//! The settings that a user keeps for an agent in the checkout, and that git would not bring to a worktree.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use walkdir::WalkDir;

use super::preset::PRESETS;
use crate::git::Repo;
use crate::model::id::ObjectId;
use crate::model::path::RepoPath;

/// Those of every preset, since a command of the user's own may start any of them.
fn places() -> impl Iterator<Item = &'static str> {
    PRESETS.values().flat_map(|preset| &preset.settings).map(String::as_str)
}

/// Whether an ignored entry is among them, so that no check can be expected to need it.
pub fn covers(path: &RepoPath) -> bool {
    places().any(|place| place.as_bytes() == path.name() || path.is_within(&place.into()))
}

/// All of them, tracked or not. `ignored` has the checkout's topmost ignored entries.
pub fn files(checkout: &Path, ignored: &[RepoPath]) -> impl Iterator<Item = RepoPath> {
    let is_nested_project = |path: &Path| path.ends_with("worktrees") || path.join(".git").exists();
    // A file of instructions may lie in any directory.
    let nested = ignored.iter().filter(|path| places().any(|place| place.as_bytes() == path.name()));
    let entries = places().map(RepoPath::from).chain(nested.cloned()).flat_map(move |place| {
        let entries = WalkDir::new(checkout.join(place.as_path())).follow_links(true).into_iter();
        entries.filter_entry(move |entry| !is_nested_project(entry.path()) && !is_installed(entry.path())).flatten()
    });
    let files = entries.filter(|entry| entry.file_type().is_file());
    files.filter_map(move |file| file.path().strip_prefix(checkout).ok().map(RepoPath::from))
}

/// Those to bring to the agent's worktree: the ones that are in none of the `tracked` trees.
pub fn find(checkout: &Repo, ignored: &[RepoPath], tracked: &[&ObjectId]) -> Result<BTreeSet<RepoPath>> {
    let mut found = BTreeSet::new();
    for path in files(checkout.root(), ignored) {
        // Prose that git does not ignore may be what the task is about, and a brought file is in no snapshot.
        let mut is_wanted = path.extension() != b"md" || ignored.iter().any(|it| path.is_within(it));
        for tree in tracked {
            // A directory above it may be a tracked link.
            for part in path.lineage().filter(|part| !part.is_root()) {
                is_wanted &= checkout.file(tree, &part)?.is_none();
            }
        }
        found.extend(is_wanted.then_some(path));
    }
    Ok(found)
}

/// An agent installs its plugins' packages again by itself.
fn is_installed(path: &Path) -> bool {
    path.file_name()
        .is_some_and(|name| crate::lang::is_known(|facts| facts.package_directories, name.as_encoded_bytes()))
}
