//! Built extensions come from the checkout, so they serve only while their sources are the checkout's too.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::Result;

use super::{MANIFESTS, REBUILD, may_install};
use crate::engine::worktree::prepare::Site;
use crate::engine::worktree::prepare::mirror::is_compiled;
use crate::engine::worktree::prepare::outside::from_the_checkout;
use crate::lang::test_side::is_test_side;
use crate::model::layout::nearest;
use crate::model::path::RepoPath;
use crate::sys::disk::Disk;

const NATIVE: &[&str] = &["pyx", "pxd", "pxi", "c", "cc", "cpp", "cxx", "h", "hpp", "rs", "f", "f90", "cu"];

/// The tracked files that the checkout's built extensions may have been compiled from.
pub fn sources(site: &Site) -> BTreeSet<RepoPath> {
    let built = site.checkout_ignored.iter().filter(|path| is_compiled(path.as_path()));
    let projects: BTreeSet<_> = built.filter_map(|path| nearest(&Disk(site.worktree), path, MANIFESTS)).collect();
    let is_native = |path: &Path| path.extension().is_some_and(|own| NATIVE.iter().any(|it| own == *it));
    let native = projects.iter().flat_map(|project| site.files_under(project, usize::MAX, &is_native));
    native.filter(|path| !is_test_side(path)).collect()
}

pub fn refuse_stale(site: &Site, brought: &[RepoPath]) -> Result<()> {
    let Some(built) = brought.iter().find(|path| is_compiled(path.as_path())).filter(|_| !may_install(site)) else {
        return Ok(());
    };
    let differs = |path: &RepoPath| fs::read(site.in_worktree(path)).ok() != fs::read(site.in_checkout(path)).ok();
    match sources(site).into_iter().find(differs) {
        Some(source) => Err(from_the_checkout(format!("{built} was built with another {source}")).hint(REBUILD).into()),
        None => Ok(()),
    }
}
