//! Dependencies that a manifest names by a path which leads out of the worktree.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::outside::is_comment;
use crate::lang;
use crate::lang::facts::Facts;
use crate::lang::toolchain::{ProvisionRecord, Site, from_the_checkout};
use crate::model::error::Problem;
use crate::model::exit::Code;
use crate::model::names::Names;
use crate::model::path::RepoPath;
use crate::sys::disk;
use crate::sys::relocation::{Relocation, real, without_dots};
use crate::sys::stat::stamp;

const SHARED_KEY: &str = "path dependencies";

/// Makes `../library` in a manifest mean, from the worktree, what it means from the checkout.
pub fn link_all(site: &Site, record: &mut ProvisionRecord) -> Result<()> {
    let top: Vec<_> = lang::facts().flat_map(|facts| site.top_files(facts.path_manifests)).collect();
    if top.is_empty() {
        return Ok(());
    }
    // A new dependency of a workspace's member shows in the lockfile.
    let lockfiles = lang::facts().flat_map(|facts| facts.lockfiles).flat_map(|(_, names)| site.top_files(*names));
    let now = stamp(top.into_iter().chain(lockfiles).map(|file| site.in_worktree(&file)));
    if record.manifests == now && record.shared.contains_key(SHARED_KEY) {
        return Ok(());
    }
    let mut manifests = site.nearby_files(&|path| lang::is_known(|facts| facts.path_manifests, path.name()));
    manifests.extend(manifest_names().map(RepoPath::from));
    let mut found = Vec::new();
    for manifest in manifests {
        // An ignored one has yet to be brought.
        let is_ignored = site.checkout_ignored.contains(&manifest);
        let file = if is_ignored { site.in_checkout(&manifest) } else { site.in_worktree(&manifest) };
        // Paths in `.cargo/config.toml` start at the directory that holds `.cargo`.
        let directory = manifest.parents().find(|it| !it.name().starts_with(b".")).unwrap_or_default();
        for path in outward_paths(&file) {
            link(site, &manifest, &directory.as_path().join(path), &mut found)?;
        }
    }
    record.shared.insert(SHARED_KEY.into(), found);
    record.manifests = now;
    Ok(())
}

fn manifest_names() -> impl Iterator<Item = &'static str> {
    lang::facts().flat_map(|facts| facts.path_manifests.iter())
}

/// The paths in a manifest that are absolute or start by going up. They are in quotes, unless their line has none.
fn outward_paths(manifest: &Path) -> Vec<String> {
    let text = fs::read_to_string(manifest).unwrap_or_default();
    let lines = text.lines().map(str::trim).filter(|line| !is_comment(line));
    let strings = lines.flat_map(|line| line.split(if line.contains(['"', '\'']) { ['"', '\''] } else { [' ', '\t'] }));
    let paths = strings.map(|it| ["file:", "link:", "portal:"].iter().fold(it, |it, kind| it.trim_start_matches(kind)));
    paths.filter(|path| path.starts_with("../") || path.starts_with('/') && path.len() > 2).map(String::from).collect()
}

/// `path` is absolute, or from the repository's root. Each dependency outside the checkout is added to `found`.
fn link(site: &Site, manifest: &RepoPath, path: &Path, found: &mut Vec<PathBuf>) -> Result<()> {
    let relocation = site.relocation;
    let (theirs, ours) = (without_dots(&relocation.checkout.join(path)), without_dots(&relocation.worktree.join(path)));
    let is_project = manifest_names().any(|name| theirs.join(name).is_file());
    if ours.starts_with(&relocation.worktree) || !is_project {
        return Ok(());
    }
    if let Some(inside) = relocation.within(&theirs) {
        // A link among the copied packages leads to it, and that link is pointed at the worktree.
        let is_linked = |it: &Facts| it.path_manifests.has(manifest.name()) && !it.package_directories.is_empty();
        if site.is_ignored(&inside) || lang::facts().any(is_linked) {
            return Ok(());
        }
        let why = format!("{manifest} depends on {}", theirs.display());
        return Err(from_the_checkout(why).hint("write it as a relative path that stays in the repository").into());
    }
    if found.contains(&real(&theirs)) && real(&ours) == real(&theirs) {
        return Ok(());
    }
    found.push(real(&theirs));
    if real(&ours) != real(&theirs) {
        make_link(relocation, manifest, &ours, &theirs)?;
    }
    // It may have path dependencies of its own.
    let mut further = manifest_names().flat_map(|name| outward_paths(&relocation.checkout.join(path).join(name)));
    further.try_for_each(|next| link(site, manifest, &path.join(next), found))
}

fn make_link(relocation: &Relocation, manifest: &RepoPath, ours: &Path, theirs: &Path) -> Result<()> {
    let is_in_our_directory = ours
        .ancestors()
        .skip(1)
        .any(|above| above.file_name().is_some_and(|it| Names("git-loop git-loop-*").has(it.as_encoded_bytes())));
    if !is_in_our_directory || ours.exists() {
        let message = format!("{manifest} depends on {}, which a worktree cannot reach that way", theirs.display());
        return Err(Problem::new(Code::Inconclusive, message).hint("give that dependency an absolute path").into());
    }
    // The topmost link, so that the dependency's own `../` and its workspace work too.
    let apart = |(ours, theirs): &(&Path, &Path)| !ours.exists() && !relocation.checkout.starts_with(theirs);
    let (ours, theirs) = ours.ancestors().zip(theirs.ancestors()).take_while(apart).last().unwrap_or((ours, theirs));
    disk::create_directory(ours.parent().unwrap_or(ours))?;
    if ours.is_symlink() && !ours.exists() {
        disk::remove(ours)?;
    }
    std::os::unix::fs::symlink(theirs, ours)
        // Another worktree beside this one may have got there first.
        .or_else(|error| if real(ours) == real(theirs) { Ok(()) } else { Err(error) })
        .with_context(|| format!("cannot link {} to {}", ours.display(), theirs.display()))
}
