//! The pre-commit hook: binding a branch to a spec's limits, and judging a commit by them.

pub mod agent;
mod ledger;
mod measure;
mod shim;
mod wiring;

use std::path::PathBuf;

use anyhow::Result;
use bstr::ByteSlice;

use crate::git::Repo;
use crate::git::command::fields;
use crate::model::error::Problem;
use crate::model::plan::Plan;
use crate::store::binding::{Binding, Bindings, Finding, Installed, Label, Uninstalled};
use crate::sys::disk;
use crate::sys::lock::Lock;
pub use wiring::installed_shim;

/// One finding for each binding that holds this author on this branch.
pub fn judge(repo: &Repo) -> Result<Vec<Finding>> {
    let Some(branch) = repo.branch_being_committed_to() else { return Ok(Vec::new()) };
    let values = repo.config_values(&Label::key(&branch));
    let mut labels = values.iter().map(|value| Label::parse(&branch, value)).collect::<Result<Vec<_>>>()?;
    if labels.iter().any(|label| !label.everyone) {
        let author = author(repo, &labels)?;
        labels.retain(|label| label.binds(&author));
    }
    repo.keep_writes_in_memory()?;
    let judge = |label: &Label| {
        let binding = Bindings::of(repo.common_dir()).load(label)?;
        let changes = measure::measure(repo, &binding, &label.id)?;
        Ok(Finding::of(binding, changes))
    };
    labels.iter().map(judge).collect()
}

/// `git commit` tells its hook the author. Otherwise git is asked, unless the config names one who is bound.
fn author(repo: &Repo, labels: &[Label]) -> Result<String> {
    let configured = || {
        let email = repo.config("author.email").or_else(|| repo.config("user.email"))?;
        labels.iter().any(|label| label.is_by(&email)).then_some(email)
    };
    std::env::var("GIT_AUTHOR_EMAIL").ok().or_else(configured).map_or_else(|| Ok(repo.author()?.1), Ok)
}

/// Replaces what this person had frozen for the current branch.
pub fn install(repo: &Repo, plan: Plan, base: Option<&str>, everyone: bool) -> Result<Installed> {
    let branch = repo.branch().ok_or_else(|| {
        Problem::usage("HEAD is detached, and bounds belong to a branch").hint("make one: git switch -c NAME")
    })?;
    let (name, email) = repo.author()?;
    let upstreams = upstreams(repo, &branch, base);
    let base = match base {
        Some(typed) => {
            Some(repo.nearest_merge_base(&repo.resolve(typed)?, &[repo.resolve("HEAD")?]).ok_or_else(|| {
                Problem::usage(format!("--base {typed} has no history in common with {branch}"))
                    .hint("name the branch that this one came from, or leave --base out to measure from HEAD")
            })?)
        }
        None => repo.head(),
    };
    let tips: Vec<_> = upstreams.iter().filter_map(|name| repo.reference(name)).collect();
    let fork = base.as_ref().and_then(|base| repo.nearest_merge_base(base, &tips));
    let mut remotes = if upstreams.is_empty() { repo.refs_for_branch(&branch) } else { Vec::new() };
    remotes.retain(|name| name.starts_with("refs/remotes/"));
    let (spec, limits) = (plan.spec.unwrap_or_default(), plan.limits);
    let binding = Binding { spec, limits, base, upstreams, fork, remotes, name, email, everyone };

    let bindings = Bindings::of(repo.common_dir());
    let _lock = Lock::wait(&bindings.lock())?;
    let bind = || {
        let (label, hook) = (bindings.store(&binding)?, wiring::connect(repo)?);
        let mut earlier = all_labels(repo)?;
        earlier.retain(|(on, earlier)| *on == branch && earlier.is_by(&label.email));
        if !earlier.iter().any(|(_, earlier)| *earlier == label) {
            repo.git(&["config", "--local", "--add", &Label::key(&branch), &label.to_string()]).run()?;
        }
        earlier.iter().filter(|(_, earlier)| *earlier != label).try_for_each(|it| lift(repo, it))?;
        anyhow::Ok(hook)
    };
    let (hook, tidied) = (bind(), tidy(repo, &bindings));
    let hook = hook?;
    tidied.map(|_| Installed { branch, binding, hook })
}

/// Lifts what binds this person on this branch, or else everything. The shim goes with the last binding.
pub fn uninstall(repo: &Repo, all: bool) -> Result<Uninstalled> {
    let bindings = Bindings::of(repo.common_dir());
    let _lock = Lock::wait(&bindings.lock())?;
    let (branch, me) = (repo.branch_being_committed_to(), repo.author().unwrap_or_default().1);
    let is_lifted = |(on, label): &(String, Label)| all || Some(on) == branch.as_ref() && label.binds(&me);
    let (lifted, left): (Vec<_>, Vec<_>) = all_labels(repo)?.into_iter().partition(is_lifted);
    lifted.iter().try_for_each(|it| lift(repo, it))?;
    Ok(Uninstalled { lifted, left, set_aside: tidy(repo, &bindings)? })
}

/// Puts the shim back in front of a hook that has replaced it.
pub fn mend(repo: &Repo) -> Result<()> {
    let bindings = Bindings::of(repo.common_dir());
    match Lock::if_free(&bindings.lock())? {
        Some(_lock) if all_labels(repo)?.is_empty() => tidy(repo, &bindings).map(drop),
        Some(_lock) => wiring::reconnect(repo).map(drop),
        None => Ok(()),
    }
}

/// Connects the hook again where a branch is bound and git would no longer run it, as after a move of the repository
/// or a new `core.hooksPath`. Returns the hook's file where it did so.
pub fn restore(repo: &Repo) -> Result<Option<PathBuf>> {
    let bindings = Bindings::of(repo.common_dir());
    if !bindings.exist() || wiring::is_connected(repo)? {
        return Ok(None);
    }
    match Lock::if_free(&bindings.lock())? {
        Some(_lock) if all_labels(repo)?.is_empty() => tidy(repo, &bindings).map(|_| None),
        Some(_lock) => wiring::connect(repo).map(Some),
        None => Ok(None),
    }
}

/// A look that is quick enough for the start of every command, and that may say yes in error.
pub fn may_be_installed() -> bool {
    let here = std::env::current_dir().unwrap_or_default();
    let git_dir = here.ancestors().map(|directory| directory.join(".git")).find(|it| it.exists());
    git_dir.is_none_or(|git_dir| !git_dir.is_dir() || Bindings::of(&git_dir).exist())
}

/// The branch that the base came from, and the project's main one. Pushing the bound branch excuses nothing.
fn upstreams(repo: &Repo, branch: &str, base: Option<&str>) -> Vec<String> {
    let is_other = |name: &String| Repo::bare_name(name) != branch;
    let parent = base.and_then(|it| repo.branch_named(it)).filter(is_other).or_else(|| repo.parent_branch(branch));
    let mut names: Vec<_> = parent.into_iter().chain(repo.trunk()).filter(is_other).collect();
    names.dedup_by(|one, other| Repo::bare_name(one) == Repo::bare_name(other));
    names.iter().flat_map(|name| repo.refs_for_branch(Repo::bare_name(name))).collect()
}

fn all_labels(repo: &Repo) -> Result<Vec<(String, Label)>> {
    let listed = repo.git(&["config", "--local", "-z", "--get-regexp", Label::KEY_PATTERN]).output()?.stdout;
    let parse = |entry: &[u8]| {
        let entry = entry.to_str_lossy();
        let (key, value) = entry.split_once('\n').unwrap_or((&entry, ""));
        let branch = Label::branch_of(key).unwrap_or(key);
        Ok((branch.to_owned(), Label::parse(branch, value)?))
    };
    fields(&listed).map(parse).collect()
}

fn lift(repo: &Repo, (branch, label): &(String, Label)) -> Result<()> {
    repo.git(&["config", "--local", "--fixed-value", "--unset-all", &Label::key(branch), &label.to_string()]).run()?;
    measure::memo_path(repo, &label.id).map_or(Ok(()), |memo| disk::remove(&memo))
}

/// Removes whatever no branch needs any more.
fn tidy(repo: &Repo, bindings: &Bindings) -> Result<Vec<PathBuf>> {
    let labels = all_labels(repo)?;
    bindings.sweep(|id| labels.iter().any(|(_, label)| label.id == id))?;
    if labels.is_empty() { wiring::disconnect(repo) } else { Ok(Vec::new()) }
}
