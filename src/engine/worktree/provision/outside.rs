//! Variables, commands and manifests that lead out of the worktree.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::lang;
use crate::lang::facts::Facts;
use crate::lang::toolchain::{ProvisionRecord, Site, expanded_commands, from_the_checkout};
use crate::model::error::Problem;
use crate::model::exit::Code;
use crate::model::path::RepoPath;
use crate::sys::disk;
use crate::sys::environment::Environment;
use crate::sys::relocation::{Relocation, real, without_dots};
use crate::sys::stat::Stat;
use crate::sys::stat::stamp;

const SHARED_KEY: &str = "path dependencies";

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

/// Any program may take the project's code from a path that it is given, so every word counts, as the shell expands it.
pub fn refuse_commands_that_name_the_checkout(site: &Site) -> Result<()> {
    let env = redirected_search_paths(site.relocation);
    for check in &site.plan.checks {
        let mut directory = site.in_worktree(&check.cwd);
        for words in expanded_commands(&check.run.to_string(), &env) {
            // Also the paths in `-C/shop`, `--root=/shop`, `lib:/shop/src` and `/shop/test_a.py::test_b`.
            let parts = words.iter().flat_map(|word| word.split(['=', ':']).chain([word.as_str()]));
            let mut paths = parts.map(|part| part.strip_prefix('-').and_then(|it| it.get(1..)).unwrap_or(part));
            if let Some(path) = paths.find(|path| is_the_checkouts_code(site, &directory.join(path))) {
                let hint = "a check starts in the worktree, so give the path from the repository's root";
                return Err(from_the_checkout(format!("the check names {path}")).hint(hint).into());
            }
            match &words[..] {
                [program] if program == "cd" => directory = env.get("HOME").unwrap_or_default().into(),
                [program, .., to] if program == "cd" || program == "pushd" => directory.push(to),
                _ => {}
            }
        }
    }
    Ok(())
}

/// An ignored tool, a file of settings or data, and a file that only the checkout has do not count.
fn is_the_checkouts_code(site: &Site, path: &Path) -> bool {
    // A pattern stands for the directory in which it starts.
    let path: PathBuf = path.iter().take_while(|part| !part.as_encoded_bytes().contains(&b'*')).collect();
    let inside = if path.exists() { site.relocation.within(&path) } else { None };
    let Some(path) = inside.filter(|path| !site.is_ignored(path)) else { return false };
    // Directories are executable too.
    let holds_code = |ours: Stat| ours.is_executable() || lang::is_code(&path) || lang::is_manifest(&path);
    Stat::of(&site.in_worktree(&path)).is_some_and(holds_code)
}

/// Makes `../library` in a manifest mean, from the worktree, what it means from the checkout.
pub fn link_path_dependencies(site: &Site, record: &mut ProvisionRecord) -> Result<()> {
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
    let lines = text.lines().map(str::trim).filter(|line| !line.starts_with('#') && !line.starts_with("//"));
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
    let is_in_our_directory = ours.ancestors().skip(1).any(|above| above.ends_with("git-loop"));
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
