//! Variables, commands and manifests that lead out of the worktree.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::redirect::is_built;
use crate::lang;
use crate::lang::facts::Facts;
use crate::lang::test_side::is_configuration;
use crate::lang::toolchain::{ProvisionRecord, Role, Site, expanded_commands, from_the_checkout};
use crate::model::agent::Agent;
use crate::model::error::Problem;
use crate::model::exit::Code;
use crate::model::files::Files;
use crate::model::names::Names;
use crate::model::path::RepoPath;
use crate::model::plan::Check;
use crate::model::text::clip;
use crate::sys::disk::{self, Disk};
use crate::sys::environment::Environment;
use crate::sys::relocation::{Relocation, real, without_dots};
use crate::sys::stat::Stat;
use crate::sys::stat::stamp;

const SHARED_KEY: &str = "path dependencies";

/// Any program may take the project's code from a path that it is given, so every word counts, as the shell expands it.
pub fn refuse_checks_that_name_the_checkout(site: &Site, env: &Environment) -> Result<()> {
    let named =
        |check: &Check| checkouts_code_in(site, expanded_commands(&check.run.to_string(), env), &check.cwd, env);
    site.plan.checks.iter().find_map(named).map_or(Ok(()), |path| refuse("the check", &path))
}

pub fn refuse_setup_that_names_the_checkout(site: &Site, env: &Environment) -> Result<()> {
    let named = |script: &String| {
        let mut commands = expanded_commands(script, env);
        // `main=~/shop` alone does nothing, and may only serve to find a file such as `.env`.
        commands.retain(|words| words.len() != 1 || !Path::new(&words[0]).is_dir());
        checkouts_code_in(site, commands, &RepoPath::default(), env)
    };
    site.plan.setup.iter().find_map(named).map_or(Ok(()), |path| refuse("`setup`", &path))
}

/// Looks in the scripts that the checks reach, and in their runners' settings.
pub fn refuse_scripts_that_name_the_checkout(site: &Site) -> Result<()> {
    let listed = site.working_directories().into_iter().flat_map(|directory| Disk(site.worktree).list(&directory));
    let settings = listed.map(|(path, _)| path).filter(is_configuration).filter_map(|path| named_text(site, &path));
    for (name, text) in scripts(site).into_iter().chain(settings) {
        let is_code = |inside: &RepoPath| is_the_checkouts_code(site, &site.relocation.checkout.join(inside.as_path()));
        let mut lines = text.lines().map(str::trim).filter(|line| !is_comment(line));
        if let Some(line) = lines.find(|line| site.relocation.in_text(line.as_bytes(), is_code).is_some()) {
            return refuse(&name, &format!("it, in `{}`", clip(line, 100)));
        }
    }
    Ok(())
}

/// The text of the checks, of the scripts that they reach, and of the agent's command.
pub fn commands_and_their_scripts(site: &Site) -> Vec<String> {
    let agent = site.plan.agent.iter().filter(|_| site.role == Role::Maker).filter_map(|agent| match agent {
        Agent::Command(command) => Some(command.clone()),
        _ => agent.definition()?.run.clone(),
    });
    let checks = site.plan.checks.iter().map(|check| check.run.to_string());
    checks.chain(scripts(site).into_iter().map(|(_, text)| text)).chain(agent).collect()
}

/// The name and the text of each.
fn scripts(site: &Site) -> Vec<(String, String)> {
    let reached = site.plan.checks.iter().map(|check| lang::commands::scripts(check, &Disk(site.worktree)));
    let texts = reached.flat_map(|reached| {
        let files: Vec<_> = reached.files.iter().filter_map(|path| named_text(site, path)).collect();
        files.into_iter().chain(reached.package_scripts.into_iter().map(|text| ("a package's script".into(), text)))
    });
    texts.collect()
}

fn named_text(site: &Site, path: &RepoPath) -> Option<(String, String)> {
    Some((path.to_string(), fs::read_to_string(site.in_worktree(path)).ok().filter(|_| !site.is_ignored(path))?))
}

fn is_comment(line: &str) -> bool {
    line.starts_with('#') || line.starts_with("//")
}

fn refuse(culprit: &str, path: &str) -> Result<()> {
    let hint = "commands start in the worktree, so give the path from the repository's root";
    Err(from_the_checkout(format!("{culprit} names {path}")).hint(hint).into())
}

/// The first word that leads to it, for commands that start in `start`.
fn checkouts_code_in(site: &Site, commands: Vec<Vec<String>>, start: &RepoPath, env: &Environment) -> Option<String> {
    let mut directory = site.in_worktree(start);
    for words in commands {
        // Also the paths in `-C/shop`, `--root=/shop`, `lib:/shop/src` and `/shop/test_a.py::test_b`.
        let parts = words.iter().flat_map(|word| word.split(['=', ':']).chain([word.as_str()]));
        let mut paths = parts.map(|part| part.strip_prefix('-').and_then(|it| it.get(1..)).unwrap_or(part));
        if let Some(path) = paths.find(|path| is_the_checkouts_code(site, &directory.join(path))) {
            return Some(path.to_owned());
        }
        match &words[..] {
            [program] if program == "cd" => directory = env.get("HOME").unwrap_or_default().into(),
            [program, .., to] if program == "cd" || program == "pushd" => directory.push(to),
            _ => {}
        }
    }
    None
}

/// An ignored tool, a file of settings or data, and a file that only the checkout has do not count.
pub fn is_the_checkouts_code(site: &Site, path: &Path) -> bool {
    // A pattern stands for the directory in which it starts.
    let path: PathBuf = path.iter().take_while(|part| !part.as_encoded_bytes().contains(&b'*')).collect();
    let inside = if path.exists() { site.relocation.within(&path) } else { None };
    let Some(path) = inside else { return false };
    if site.is_ignored(&path) {
        return is_built(site, &path);
    }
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
