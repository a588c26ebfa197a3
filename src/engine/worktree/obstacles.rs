//! Finds the files that git would destroy in order to write others.

use std::collections::{BTreeSet, HashMap};

use anyhow::{Context, Result};
use walkdir::WalkDir;

use super::caches::{looks_like_a_cache, wholly_ignored};
use crate::git::Repo;
use crate::model::path::RepoPath;
use crate::sys::disk;
use crate::sys::stat::Stat;

/// The files, ignored ones too, that lie at one of `paths`, under it, or in place of a directory above it.
/// Those in `leaving` are about to go anyway, and caches that git ignores do not count.
pub fn obstacles<'a>(
    repo: &Repo,
    paths: impl IntoIterator<Item = &'a RepoPath>,
    leaving: &BTreeSet<&RepoPath>,
) -> Result<BTreeSet<RepoPath>> {
    let root = repo.root();
    let is_file = |path: &RepoPath| Stat::of(&root.join(path.as_path())).is_some_and(|stat| !stat.is_directory());
    let (mut found, mut caches) = (BTreeSet::new(), Vec::new());
    for path in paths {
        if let Some(in_place) = path.lineage().filter(|it| !it.is_root() && is_file(it)).last() {
            found.insert(in_place);
            continue;
        }
        let directory = root.join(path.as_path());
        for entry in WalkDir::new(&directory).into_iter().take_while(|_| directory.exists()) {
            let entry = entry.with_context(|| format!("cannot see what is in {path}"))?;
            let inner = RepoPath::from(entry.path().strip_prefix(root)?);
            caches.extend(looks_like_a_cache(root, &inner).then(|| inner.clone()));
            if !entry.file_type().is_dir() {
                found.insert(inner);
            }
        }
    }
    let caches = wholly_ignored(repo, caches)?;
    found.retain(|path| !leaving.contains(path) && !path.lineage().any(|it| caches.contains(&it)));
    // On macOS, a file that is being renamed from `Readme` to `README` answers to both names.
    let by_lower_case: HashMap<_, _> = leaving.iter().map(|path| (path.to_text().to_lowercase(), path)).collect();
    found.retain(|path| {
        let namesake = by_lower_case.get(&path.to_text().to_lowercase());
        !namesake.is_some_and(|it| disk::have_same_content(&root.join(path.as_path()), &root.join(it.as_path())))
    });
    Ok(found)
}
