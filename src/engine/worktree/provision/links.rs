//! Links that lead from a worktree back to the checkout.

use std::env::split_paths;
use std::os::unix::fs::symlink;
use std::path::Path;

use anyhow::{Context, Result};
use walkdir::WalkDir;

use super::ignored::{PACKAGE_DEPTH, is_dependency_directory};
use super::outside::is_the_checkouts_code;
use super::redirect::{Redirector, is_built};
use crate::git::worktree::Worktree;
use crate::lang::toolchain::{ProvisionRecord, Site, from_the_checkout};
use crate::model::names::Names;
use crate::model::path::RepoPath;
use crate::sys::disk;
use crate::sys::environment::Environment;
use crate::sys::relocation::real;
use crate::sys::stat::{Stat, stamp};

/// Points the links that `setup` made at the worktree. One that stands for the checkout's installed packages is
/// removed, since their own links lead to its code. Returns whether a copy has to take the place of such a link.
pub fn redirect_those_of_setup(redirector: Redirector, record: &mut ProvisionRecord) -> Result<bool> {
    let site = redirector.site;
    let places = record.made_paths(&site.relocation.worktree).into_iter();
    let entries = places.flat_map(|it| WalkDir::new(it).follow_root_links(false).max_depth(PACKAGE_DEPTH)).flatten();
    let mut needs_a_copy = false;
    for link in entries.filter(|entry| entry.path_is_symlink()).map(walkdir::DirEntry::into_path) {
        let (Some(target), Ok(own)) =
            (site.relocation.within(&real(&link)), link.strip_prefix(&site.relocation.worktree))
        else {
            continue;
        };
        let own = RepoPath::from(own);
        if own == target && is_dependency_directory(site.checkout, &target) {
            disk::remove(&link)?;
            record.setup_output.made_by_setup.remove(&own);
            record.setup_output.made_by_builds.remove(&own);
            needs_a_copy = true;
        } else if is_built(site, &target) {
            let problem = from_the_checkout(format!("`setup` links {own} to the checkout's {target}"));
            return Err(problem.hint("have `setup` build it instead").into());
        } else if !site.is_ignored(&target) && own != target && redirector.belongs_to_the_worktree(&target) {
            disk::remove(&link)?;
            symlink(site.in_worktree(&target), &link).with_context(|| format!("cannot link {own}"))?;
        }
    }
    Ok(needs_a_copy)
}

/// A program on `PATH` may be a link to a tracked file, as `npm link` or `ln -s ~/shop/bin/shop ~/bin` makes it. A
/// link of the same name to the worktree's file then comes first.
pub fn redirect_programs(site: &Site, record: &mut ProvisionRecord, env: &mut Environment) -> Result<()> {
    const THE_SYSTEMS: Names = Names("/bin /sbin /usr/bin /usr/sbin");
    let mut directories: Vec<_> = split_paths(&std::env::var_os("PATH").unwrap_or_default()).collect();
    directories.retain(|it| !THE_SYSTEMS.has(it.as_os_str().as_encoded_bytes()) && !it.starts_with(site.checkout));
    let programs: Vec<(String, RepoPath)> = record.remembered("linked programs", &stamp(&directories), || {
        let entries = directories.iter().flat_map(|it| it.read_dir().into_iter().flatten().flatten());
        let links = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink()));
        let programs = links.filter_map(|link| {
            let target = site.relocation.within(&real(&link.path())).filter(|it| site.in_worktree(it).is_file())?;
            let is_first = which::which(link.file_name()).is_ok_and(|found| found == link.path());
            Some((link.file_name().into_string().ok()?, target)).filter(|(_, it)| is_first && !site.is_ignored(it))
        });
        programs.collect()
    });
    if programs.is_empty() {
        return Ok(());
    }
    let bin = site.memo.join("bin");
    disk::remove(&bin)?;
    disk::create_directory(&bin)?;
    for (name, target) in programs {
        symlink(site.in_worktree(&target), bin.join(&name)).with_context(|| format!("cannot link {name}"))?;
    }
    env.prepend("PATH", ":", bin);
    Ok(())
}

/// A tracked link cannot be pointed elsewhere, since that would change the tree.
pub fn refuse_tracked(site: &Site, worktree: &Worktree) -> Result<()> {
    let leads_there = |link: &RepoPath| {
        site.in_worktree(link).read_link().is_ok_and(|to| Path::is_absolute(&to) && is_the_checkouts_code(site, &to))
    };
    match worktree.snapshots.manifest().files_where(Stat::is_symlink).into_iter().find(leads_there) {
        Some(link) => Err(from_the_checkout(format!("{link} is a link to it")).hint("make that link relative").into()),
        None => Ok(()),
    }
}
