//! Getting git to run the shim, beside whatever hooks the repository has.
//!
//! The shim goes in `.git/hooks` where it can. Where that would change a tracked or global file, rename a script
//! that may depend on its name, or be undone by husky, git is pointed at a directory of ours, whose shims go on to
//! the real hooks. That is not the default because pre-commit will not install under a `core.hooksPath`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use bstr::ByteSlice;

use super::shim::{HookOwner, OURS, Shim, Slot, hook_owner};
use crate::git::Repo;
use crate::git::command::{Git, in_git_dir};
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

/// How scripts ask what their own file is called.
const OWN_NAME_WORDS: [&str; 7] = ["$0", "${0", "BASH_SOURCE", "__FILE__", "__file__", "PROGRAM_NAME", "argv"];

const FRAMEWORK_FILES: [&str; 3] = [".pre-commit-config.yaml", ".pre-commit-config.yml", "prek.toml"];

fn own_directory(repo: &Repo) -> PathBuf {
    repo.common_dir().join("loop/hooks")
}

/// Where git looks for hooks now.
pub fn hooks_directory(repo: &Repo) -> Result<PathBuf> {
    // Our usual settings would switch hooks off.
    let asked = repo.git_as_configured(&["rev-parse", "--git-path", "hooks"]);
    Ok(repo.root().join(asked.text()?))
}

/// The shim, where it is in the place of the pre-commit hook that git or a framework runs.
pub fn installed_shim(repo: &Repo) -> Option<PathBuf> {
    let shim_path = Slot { directory: &hooks_directory(repo).ok()?, name: OURS[0] }.shim_path();
    (hook_owner(&shim_path) == HookOwner::Shim).then_some(shim_path)
}

/// Whether git runs the shim for a commit. Git is asked only where libgit2, which may miss some config, has a doubt.
pub fn is_connected(repo: &Repo) -> Result<bool> {
    let runs_in = |directory: &Path| OURS[..2].iter().all(|name| Slot { directory, name }.runs_the_shim());
    let configured = repo.config_path("core.hooksPath").unwrap_or_else(|| repo.common_dir().join("hooks"));
    Ok(runs_in(&configured) || runs_in(&hooks_directory(repo)?))
}

/// The hooks that a directory of ours needs in order to stand in for `real`.
pub fn forwarded(real: &Path) -> impl Iterator<Item = &'static str> {
    COMMON_HOOKS.into_iter().chain(RARE_HOOKS.into_iter().filter(|name| real.join(name).exists()))
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n"))
}

/// Writes, inside `directory`, a config file that points git at it.
pub fn point_at(directory: &Path) -> Result<PathBuf> {
    let file = directory.join("hooks-path.config");
    disk::replace(&file, format!("[core]\n\thooksPath = {}\n", quoted(&directory.to_string_lossy())).as_bytes())?;
    Ok(file)
}

/// A config file that can include ours.
struct Config {
    file: PathBuf,
    /// Ours, as seen from there.
    include: String,
}

impl Config {
    fn shared(repo: &Repo) -> Self {
        Self { file: repo.common_dir().join("config"), include: INCLUDE.into() }
    }

    fn of_worktree(repo: &Repo, git_dir: &Path) -> Self {
        let up = if git_dir == repo.common_dir() { "" } else { "../../" };
        Self { file: git_dir.join("config.worktree"), include: format!("{up}{INCLUDE}") }
    }

    fn git(&self, repo: &Repo, flags: &[&str]) -> Git {
        repo.git(&["config", "--file"]).arg(&self.file).args(flags).args([INCLUDE_KEY, &self.include])
    }

    fn has_ours(&self, repo: &Repo) -> Result<bool> {
        Ok(self.file.exists() && self.git(repo, &["--fixed-value", "--get"]).output()?.status.success())
    }

    fn set(&self, repo: &Repo, is_wanted: bool) -> Result<()> {
        if self.has_ours(repo)? != is_wanted {
            self.git(repo, if is_wanted { &["--add"] } else { &["--fixed-value", "--unset-all"] }).run()?;
        }
        Ok(())
    }
}

fn needs_own_directory(repo: &Repo, real: &Path) -> bool {
    let usual = repo.common_dir().join("hooks");
    if real != usual || usual.is_symlink() {
        return true;
    }
    let has = |name: &str| repo.root().join(name).exists();
    let owner_of = |name| hook_owner(&Slot { directory: real, name }.shim_path());
    let is_framed = FRAMEWORK_FILES.into_iter().any(has) || hook_owner(&real.join(OURS[0])) == HookOwner::Framework;
    let may_get_husky = (crate::lang::facts().flat_map(|facts| facts.hook_installer_files.iter()).any(has))
        && owner_of(OURS[0]) != HookOwner::Lefthook;
    !is_framed && (may_get_husky || OURS.into_iter().any(|name| owner_of(name) == HookOwner::Other))
}

fn put_in(directory: &Path) -> Result<PathBuf> {
    disk::create_directory(directory)?;
    OURS.into_iter().try_for_each(|name| Slot { directory, name }.put(&Shim::default()))?;
    Ok(Slot { directory, name: OURS[0] }.shim_path())
}

/// A commit that is under way has read its config already, so the shim stays in its directory where it can.
pub fn reconnect(repo: &Repo) -> Result<PathBuf> {
    let usual = repo.common_dir().join("hooks");
    let newcomer = std::fs::read(usual.join(OURS[0])).unwrap_or_default();
    let may_use_its_name = OWN_NAME_WORDS.iter().any(|word| newcomer.contains_str(word));
    if !may_use_its_name && hooks_directory(repo)? == usual { put_in(&usual) } else { connect(repo) }
}

/// Makes sure that the shim runs, and returns the file that does so.
pub fn connect(repo: &Repo) -> Result<PathBuf> {
    let (real, own) = (hooks_directory(repo)?, own_directory(repo));
    if !Config::shared(repo).has_ours(repo)? && !needs_own_directory(repo, &real) {
        return put_in(&real);
    }

    disk::create_directory(&own)?;
    let shim = Shim { forwards: true, orders: None };
    forwarded(&real).chain(OURS).try_for_each(|name| Slot { directory: &own, name }.put(&shim))?;
    // Once the repository is moved or copied, the conditions fail, and its own hooks run until we connect again.
    let (target, here) = (quoted(&point_at(&own)?.to_string_lossy()), in_git_dir(repo.common_dir()));
    let section = |suffix| format!("[includeIf {}]\n\tpath = {target}\n", quoted(&format!("{here}{suffix}")));
    disk::replace(&repo.common_dir().join(INCLUDE), ["", "/worktrees/*"].map(section).concat().as_bytes())?;
    Config::shared(repo).set(repo, true)?;
    if hooks_directory(repo)? != own && repo.config_flag("extensions.worktreeConfig") == Some(true) {
        Config::of_worktree(repo, repo.git_dir()).set(repo, true)?;
    }
    take_out_of(&repo.common_dir().join("hooks"), OURS)?;
    let now = hooks_directory(repo)?;
    if now != own {
        let message = format!("core.hooksPath is set to {} in a way that outranks .git/config", now.display());
        return Err(Problem::usage(message)
            .hint("see where, and set it in .git/config instead: git config --show-origin core.hooksPath")
            .into());
    }
    Ok(Slot { directory: &own, name: OURS[0] }.shim_path())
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
    let linked = std::fs::read_dir(repo.common_dir().join("worktrees")).into_iter().flatten().flatten();
    for git_dir in linked.map(|entry| entry.path()).chain([repo.common_dir().to_owned()]) {
        Config::of_worktree(repo, &git_dir).set(repo, false)?;
    }
    Config::shared(repo).set(repo, false)?;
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
