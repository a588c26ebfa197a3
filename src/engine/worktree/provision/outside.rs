//! Variables, commands and manifests that lead out of the worktree.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

use crate::lang::facts::Facts;
use crate::lang::provision_record::{ProvisionRecord, stamp};
use crate::lang::site::{Site, from_the_checkout, words};
use crate::lang::toolchain::Toolchain;
use crate::lang::{self, TOOLCHAINS};
use crate::model::error::Problem;
use crate::model::exit::Code;
use crate::model::path::RepoPath;
use crate::sys::disk;
use crate::sys::environment::Environment;
use crate::sys::relocation::{Relocation, real, without_dots};

/// direnv and the like often point lists of places where code is looked for into the checkout.
pub fn redirected_search_paths(relocation: &Relocation) -> Environment {
    let mut env = Environment::default();
    for name in lang::facts().flat_map(|facts| facts.search_path_variables.iter()) {
        env.edit_paths(name, |entry| vec![relocation.path(&entry).unwrap_or(entry)]);
    }
    // An ignored program in the checkout is a tool, not the project's code, so it can still be found.
    env.edit_paths("PATH", |entry| relocation.path(&entry).into_iter().chain([entry]).collect());
    env
}

pub fn refuse_commands_that_name_the_checkout(site: &Site) -> Result<()> {
    for word in site.plan.checks.iter().flat_map(|check| words(&check.run.to_string())) {
        let path = site.relocation.within(Path::new(&word)).filter(|path| !site.is_ignored(path));
        if path.is_some_and(|path| holds_code(site, &path)) {
            let hint = "a check starts in the worktree, so give the path from the repository's root";
            return Err(from_the_checkout(format!("the check names {word}")).hint(hint).into());
        }
    }
    Ok(())
}

/// Whether a program that is given `path` may take the project's code from there.
fn holds_code(site: &Site, path: &RepoPath) -> bool {
    let ours = site.in_worktree(path);
    ours.is_dir() || ours.exists() && (lang::is_code(path) || lang::is_manifest(path))
}

/// Makes `../library` in a manifest mean, from the worktree, what it means from the checkout.
pub fn link_path_dependencies(site: &Site, record: &mut ProvisionRecord) -> Result<()> {
    let top = || lang::facts().flat_map(|facts| site.top_files(facts.path_manifests));
    // A member's new dependency shows in the workspace's lockfile.
    let lockfiles = |manifest: RepoPath| {
        let known = lang::facts().flat_map(|facts| facts.lockfiles).find(|(it, _)| it.as_bytes() == manifest.name());
        let (names, file) = (known.into_iter().flat_map(|(_, names)| names.iter()), site.in_worktree(&manifest));
        names.map(|name| file.with_file_name(name)).chain([file.clone()]).collect::<Vec<_>>()
    };
    let watched: Vec<_> = top().flat_map(lockfiles).collect();
    let now = stamp(&watched);
    if watched.is_empty() || record.manifests == now {
        return Ok(());
    }
    let nearby = site.nearby_files(&|path| lang::is_known(|facts| facts.path_manifests, path.name()));
    for (facts, &toolchain) in lang::facts().zip(TOOLCHAINS) {
        let at_the_root = facts.path_manifests.iter().map(RepoPath::from);
        for manifest in nearby.iter().filter(|it| facts.path_manifests.has(it.name())).cloned().chain(at_the_root) {
            // An ignored one has yet to be brought.
            let is_ignored = site.checkout_ignored.contains(&manifest);
            let file = if is_ignored { site.in_checkout(&manifest) } else { site.in_worktree(&manifest) };
            // Paths in `.cargo/config.toml` start at the directory that holds `.cargo`.
            let directory = manifest.parents().find(|it| !it.name().starts_with(b".")).unwrap_or_default();
            for path in outward_paths(toolchain, &file) {
                link(site, facts, &manifest, &directory.as_path().join(path))?;
            }
        }
    }
    record.manifests = now;
    Ok(())
}

/// The paths in a manifest that are absolute or start by going up.
fn outward_paths(toolchain: &dyn Toolchain, manifest: &Path) -> Vec<String> {
    let text = fs::read_to_string(manifest).unwrap_or_default();
    let lines = text.lines().map(str::trim).filter(|line| !line.starts_with('#') && !line.starts_with("//"));
    let paths = lines.flat_map(|line| toolchain.dependency_paths(line));
    paths.filter(|path| path.starts_with("../") || path.starts_with('/') && path.len() > 2).map(String::from).collect()
}

/// `path` is absolute, or from the repository's root.
fn link(site: &Site, language: &Facts, manifest: &RepoPath, path: &Path) -> Result<()> {
    let relocation = site.relocation;
    let (theirs, ours) = (without_dots(&relocation.checkout.join(path)), without_dots(&relocation.worktree.join(path)));
    let is_project = lang::facts().flat_map(|it| it.path_manifests.iter()).any(|name| theirs.join(name).is_file());
    if ours.starts_with(&relocation.worktree) || !is_project {
        return Ok(());
    }
    if let Some(inside) = relocation.within(&theirs) {
        // Such a language reaches it through a link among its packages, and the copy of that link leads to the worktree.
        if site.is_ignored(&inside) || !language.package_directories.is_empty() {
            return Ok(());
        }
        let why = format!("{manifest} depends on {}", theirs.display());
        return Err(from_the_checkout(why).hint("write it as a relative path that stays in the repository").into());
    }
    if real(&ours) == real(&theirs) {
        return Ok(());
    }
    let is_in_our_directory = ours.ancestors().skip(1).any(|above| above.ends_with("git-loop"));
    if !is_in_our_directory || ours.exists() {
        let message = format!("{manifest} depends on {}, which a worktree cannot reach that way", theirs.display());
        return Err(Problem::new(Code::Inconclusive, message).hint("give that dependency an absolute path").into());
    }
    // The topmost link, so that the dependency's own `../` and its workspace work too.
    let apart = |(ours, theirs): &(&Path, &Path)| !ours.exists() && !relocation.checkout.starts_with(theirs);
    let (ours, theirs) = ours.ancestors().zip(theirs.ancestors()).take_while(apart).last().unwrap_or((&ours, &theirs));
    disk::create_directory(ours.parent().unwrap_or(ours))?;
    if ours.is_symlink() && !ours.exists() {
        disk::remove(ours)?;
    }
    std::os::unix::fs::symlink(theirs, ours)
        // Another worktree beside this one may have got there first.
        .or_else(|error| if real(ours) == real(theirs) { Ok(()) } else { Err(error) })
        .with_context(|| format!("cannot link {} to {}", ours.display(), theirs.display()))?;
    // It may have path dependencies of its own.
    for (facts, &toolchain) in lang::facts().zip(TOOLCHAINS) {
        let manifests = facts.path_manifests.iter().map(|name| relocation.checkout.join(path).join(name));
        for next in manifests.flat_map(|file| outward_paths(toolchain, &file)) {
            link(site, language, manifest, &path.join(next))?;
        }
    }
    Ok(())
}
