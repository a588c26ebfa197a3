//! Built extensions come from the checkout, so they serve only while their sources are the checkout's too.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::Result;

use super::{REBUILD, is_project, may_install};
use crate::lang::site::{Site, from_the_checkout};
use crate::model::names::Names;
use crate::model::path::RepoPath;

const NATIVE: Names = Names("pyx pxd pxi c cc cpp cxx h hpp rs f f90 cu");

/// A shared library, such as `_speedups.cpython-311-x86_64-linux-gnu.so` or `libblas.so.3`.
pub fn is_compiled(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.split('.').skip(1).any(|part| matches!(part, "so" | "dylib" | "pyd"))
}

/// The tracked files that the checkout's built extensions may have been compiled from.
pub fn sources(site: &Site) -> BTreeSet<RepoPath> {
    let built = site.checkout_ignored.iter().filter(|path| is_compiled(path.as_path()));
    let projects: BTreeSet<_> = built.filter_map(|path| path.parents().find(|it| is_project(site, it))).collect();
    let is_native = |path: &RepoPath| NATIVE.has(path.extension()) && !(site.is_test_side)(path);
    projects.iter().flat_map(|project| site.files_under(project, usize::MAX, &is_native)).collect()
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
