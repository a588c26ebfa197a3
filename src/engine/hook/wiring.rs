//! Getting git to run the shim, beside whatever hooks the repository has.
//!
//! The shim goes in `.git/hooks` where it can. Where that would change a tracked or global file, rename a script
//! that may depend on its name, or be undone by husky, git is pointed at a directory of ours, whose shims go on to
//! the real hooks. That is not the default because pre-commit will not install under a `core.hooksPath`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::shim::{OURS, Occupant, Shim, Slot, occupant};
use crate::git::Repo;
use crate::git::command::Git;
use crate::model::error::Problem;
use crate::sys::disk;

/// A section of its own, so that it comes after `[core]`, where other tools set their path.
const INCLUDE_KEY: &str = "includeIf.gitdir:/.path";
const INCLUDE: &str = "loop/hooks.config";

/// Always forwarded, since a tool may add them later.
const COMMON_HOOKS: [&str; 12] = [
    "applypatch-msg",
    "pre-applypatch",
    "post-applypatch",
    "prepare-commit-msg",
    "commit-msg",
    "post-commit",
    "pre-rebase",
    "post-checkout",
    "post-merge",
    "pre-push",
    "post-rewrite",
    "pre-auto-gc",
];

/// Forwarded only where they exist: they run often, or git acts differently once they are there.
const RARE_HOOKS: [&str; 12] = [
    "reference-transaction",
    "pre-receive",
    "update",
    "proc-receive",
    "post-receive",
    "post-update",
    "push-to-checkout",
    "sendemail-validate",
    "p4-changelist",
    "p4-prepare-changelist",
    "p4-post-changelist",
    "p4-pre-submit",
];

const FRAMEWORK_FILES: [&str; 3] = [".pre-commit-config.yaml", ".pre-commit-config.yml", "prek.toml"];

fn own_directory(repo: &Repo) -> PathBuf {
    repo.common_dir().join("loop/hooks")
}

/// Where git looks for hooks now.
pub fn hooks_directory(repo: &Repo) -> Result<PathBuf> {
    // Our usual settings would switch hooks off.
    let asked = Git::with_settings(repo.root(), &[], &["rev-parse", "--git-path", "hooks"]);
    Ok(repo.root().join(asked.text()?))
}

/// The hooks that a directory of ours needs in order to stand in for `real`.
pub fn forwarded(real: &Path) -> impl Iterator<Item = &'static str> {
    COMMON_HOOKS.into_iter().chain(RARE_HOOKS.into_iter().filter(|name| real.join(name).exists()))
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n"))
}

/// The condition that holds in this git directory alone.
pub fn in_git_dir(git_dir: &Path) -> String {
    let escape = |it: char| if matches!(it, '*' | '?' | '[' | '\\') { format!("\\{it}") } else { it.to_string() };
    format!("gitdir:{}", git_dir.to_string_lossy().chars().map(escape).collect::<String>())
}

/// Writes, inside `directory`, a config file that points git at it.
pub fn point_at(directory: &Path) -> Result<PathBuf> {
    let file = directory.join("hooks-path.config");
    disk::replace(&file, format!("[core]\n\thooksPath = {}\n", quoted(&directory.to_string_lossy())).as_bytes())?;
    Ok(file)
}

fn is_included(repo: &Repo) -> Result<bool> {
    Ok(repo.git(&["config", "--local", "--fixed-value", "--get", INCLUDE_KEY, INCLUDE]).output()?.status.success())
}

fn needs_own_directory(repo: &Repo, real: &Path) -> bool {
    let usual = repo.common_dir().join("hooks");
    if real != usual || usual.is_symlink() {
        return true;
    }
    let has = |name: &str| repo.root().join(name).exists();
    let seated = |name| occupant(&Slot { directory: real, name }.seat());
    let is_framed = FRAMEWORK_FILES.into_iter().any(has) || occupant(&real.join(OURS[0])) == Occupant::Framework;
    let may_get_husky = (has("package.json") || has(".husky")) && seated(OURS[0]) != Occupant::Lefthook;
    !is_framed && (may_get_husky || OURS.into_iter().any(|name| seated(name) == Occupant::Other))
}

/// Makes sure that the shim runs, and returns the file that does so.
pub fn connect(repo: &Repo) -> Result<PathBuf> {
    let (real, own) = (hooks_directory(repo)?, own_directory(repo));
    if !is_included(repo)? && !needs_own_directory(repo, &real) {
        disk::create_directory(&real)?;
        OURS.into_iter().try_for_each(|name| Slot { directory: &real, name }.put(&Shim::default()))?;
        return Ok(Slot { directory: &real, name: OURS[0] }.seat());
    }

    disk::create_directory(&own)?;
    let shim = Shim { forwards: true, orders: None };
    forwarded(&real).chain(OURS).try_for_each(|name| Slot { directory: &own, name }.put(&shim))?;
    // Once the repository is moved or copied, the conditions fail and its own hooks run as before.
    let (target, here) = (quoted(&point_at(&own)?.to_string_lossy()), in_git_dir(repo.common_dir()));
    let section = |suffix| format!("[includeIf {}]\n\tpath = {target}\n", quoted(&format!("{here}{suffix}")));
    disk::replace(&repo.common_dir().join(INCLUDE), ["", "/worktrees/*"].map(section).concat().as_bytes())?;
    if !is_included(repo)? {
        repo.git(&["config", "--local", "--add", INCLUDE_KEY, INCLUDE]).run()?;
    }
    take_out_of(&repo.common_dir().join("hooks"), OURS)?;
    let now = hooks_directory(repo)?;
    if now != own {
        let message = format!("core.hooksPath is set to {} in a way that outranks .git/config", now.display());
        return Err(Problem::usage(message).hint("see where: git config --show-origin core.hooksPath").into());
    }
    Ok(Slot { directory: &own, name: OURS[0] }.seat())
}

fn take_out_of<'a>(
    directory: &Path,
    names: impl IntoIterator<Item = &'a str, IntoIter: DoubleEndedIterator>,
) -> Result<Vec<PathBuf>> {
    let set_aside: Result<Vec<_>> = names.into_iter().rev().map(|name| Slot { directory, name }.take_out()).collect();
    Ok(set_aside?.concat())
}

/// Puts everything back. Returns the files that hold lines which somebody had added to a shim.
pub fn disconnect(repo: &Repo) -> Result<Vec<PathBuf>> {
    let (usual, own) = (repo.common_dir().join("hooks"), own_directory(repo));
    let set_aside = take_out_of(&usual, OURS)?;
    if is_included(repo)? {
        repo.git(&["config", "--local", "--fixed-value", "--unset-all", INCLUDE_KEY, INCLUDE]).run()?;
    }
    disk::remove(&repo.common_dir().join(INCLUDE))?;
    if own.exists() {
        take_out_of(&own, COMMON_HOOKS.into_iter().chain(RARE_HOOKS).chain(OURS))?;
        disk::remove(&own.join("hooks-path.config"))?;
        let left = std::fs::read_dir(&own)?.flatten().filter_map(|entry| entry.file_name().into_string().ok());
        for name in left.filter(|name| !name.starts_with(".tmp")).collect::<BTreeSet<_>>() {
            Slot { directory: &own, name: &name }.hand_over(&usual)?;
        }
        disk::remove(&own)?;
    }
    Ok(set_aside)
}
