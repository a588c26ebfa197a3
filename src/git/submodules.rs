//! Fills a worktree's submodules from objects that are already on this machine.

use std::path::{Path, PathBuf};

use anyhow::Result;
use bstr::ByteSlice;

use super::command::{Git, fields};
use super::{Mode, Repo};
use crate::model::error::Problem;
use crate::model::exit::Code;
use crate::model::id::ObjectId;
use crate::model::path::RepoPath;
use crate::sys::disk;

impl Repo {
    /// The submodules of `tree` that `.gitmodules` names, with their commits.
    pub fn submodules(&self, tree: &ObjectId) -> Result<Vec<(RepoPath, ObjectId)>> {
        let Some(file) = self.entry(tree, &".gitmodules".into())? else { return Ok(Vec::new()) };
        let listed = self.git(&["config", "-z", "--blob", file.id.as_str(), "--get-regexp", r"^submodule\..*\.path$"]);
        let mut submodules = Vec::new();
        for (_, path) in fields(&listed.output()?.stdout).filter_map(|field| field.split_once_str("\n")) {
            let item = self.entry(tree, &path.into())?.filter(|item| item.mode == Mode::Submodule);
            submodules.extend(item.map(|item| (path.into(), item.id)));
        }
        Ok(submodules)
    }

    /// Gives this worktree's submodules the commits that `tree` points at and only those of `from` have, on `branch`.
    pub fn fetch_submodule_commits(&self, from: &Path, tree: &ObjectId, branch: &str) -> Result<()> {
        for (path, commit) in self.submodules(tree)? {
            let from = from.join(path.as_path());
            let Ok(ours) = Self::open(&self.root().join(path.as_path())) else { continue };
            if !ours.has_object(&commit) && from.join(".git").exists() {
                let args = ["fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules"];
                local(&ours, &args).arg(&from).arg(format!("+{commit}:refs/heads/{branch}")).run()?;
                ours.fetch_submodule_commits(&from, &ours.tree_of(&commit)?, branch)?;
            }
        }
        Ok(())
    }

    /// For a submodule that we filled: whether it has commits that are neither under HEAD nor its source's, edits, or
    /// other files that are not disposable. `is_disposable` is told whether git ignores the file.
    pub fn has_work_of_its_own(&self, is_disposable: &dyn Fn(&Self, &RepoPath, bool) -> bool) -> Result<bool> {
        // A directory in which all is ignored takes one line. Untracked files are listed one by one, below.
        let status = ["status", "--porcelain", "-z", "--ignored", "-unormal", "--ignore-submodules=untracked"];
        let untracked = ["ls-files", "-z", "--others", "--exclude-standard"];
        let commits = ["rev-list", "-1", "--all", "--not", "HEAD", "--remotes", "--tags", "--alternate-refs"];
        let is_work = |line: &[u8]| match line.strip_prefix(b"!! ") {
            Some(path) => !is_disposable(self, &path.strip_suffix(b"/").unwrap_or(path).into(), true),
            None => !line.starts_with(b"?? "),
        };
        if fields(&self.git(&status).run()?).any(is_work)
            || fields(&self.git(&untracked).run()?).any(|path| !is_disposable(self, &path.into(), false))
            || !self.git(&commits).run()?.is_empty()
        {
            return Ok(true);
        }
        for (path, _) in self.submodules(&self.head_tree()?)? {
            let root = self.root().join(path.as_path());
            if root.read_dir()?.next().is_some() && Self::open(&root)?.has_work_of_its_own(is_disposable)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// `submodule_sources` are other worktrees of this repository. A submodule that none of them has filled stays empty.
    pub(super) fn fill_submodules(
        &self,
        tree: &ObjectId,
        submodule_sources: &[PathBuf],
        only: Option<&[RepoPath]>,
    ) -> Result<()> {
        for (path, commit) in
            self.submodules(tree)?.into_iter().filter(|(path, _)| only.is_none_or(|it| it.contains(path)))
        {
            let target = self.root().join(path.as_path());
            let inner_sources = submodule_sources.iter().map(|source| source.join(path.as_path()));
            let inner_sources: Vec<_> = inner_sources.filter(|source| source.join(".git").exists()).collect();
            if !target.join(".git").exists() {
                let Some(source) = inner_sources.first() else { continue };
                local(self, &["clone", "--quiet", "--shared", "--no-checkout"]).args([source, &target]).run()?;
            }
            let submodule = Self::open(&target)?;
            for source in &inner_sources {
                if !submodule.has_object(&commit) {
                    local(&submodule, &["fetch", "--quiet", "--no-tags"]).arg(source).arg("HEAD").output()?;
                }
            }
            if !submodule.has_object(&commit) {
                let problem =
                    Problem::new(Code::Inconclusive, format!("the submodule {path} lacks the commit {commit}"));
                return Err(problem.hint("fetch it: git submodule update --init --recursive").into());
            }
            submodule.git(&["checkout", "--quiet", "--force", "--detach"]).arg(&commit).run()?;
            submodule.fill_submodules(&submodule.tree_of(&commit)?, &inner_sources, None)?;
        }
        Ok(())
    }
}

/// Gives each submodule that is left in the worktree at `root` its repository, where git keeps that in `modules`.
///
/// `git submodule update --init` puts it under the worktree's git directory, which is about to be removed.
pub(super) fn move_repositories_into_submodules(modules: &Path, root: &Path) -> Result<()> {
    for entry in std::fs::read_dir(modules).into_iter().flatten() {
        let git_dir = entry?.path();
        if !git_dir.join("config").is_file() {
            // The submodule's name has a slash in it.
            move_repositories_into_submodules(&git_dir, root)?;
            continue;
        }
        move_repositories_into_submodules(&git_dir.join("modules"), root)?;
        let Some(submodule) = files_of(&git_dir, root).filter(|it| it.is_dir() && !it.join(".git").is_dir()) else {
            continue;
        };
        // By a copy, since the two may be on different file systems, and in steps that can be repeated after a kill.
        let copy = submodule.join(".git.copy");
        disk::copy_all(&git_dir, &copy)?;
        disk::remove(&copy.join("config.lock"))?;
        git2::Config::open(&copy.join("config"))?.remove("core.worktree")?;
        disk::remove(&submodule.join(".git"))?;
        disk::rename(&copy, &submodule.join(".git"))?;
    }
    Ok(())
}

/// Where under `root` a submodule's files are. Its `core.worktree` is relative, and wrong once the repository has moved.
fn files_of(git_dir: &Path, root: &Path) -> Option<PathBuf> {
    let recorded = git2::Config::open(&git_dir.join("config")).ok()?.get_path("core.worktree").ok()?;
    let end_of_root = root.strip_prefix(root.ancestors().nth(2)?).ok()?;
    let recorded_root = recorded.ancestors().filter(|it| it.ends_with(end_of_root)).last()?;
    Some(root.join(recorded.strip_prefix(recorded_root).ok()?)).filter(|files| files != root)
}

/// A command that reads another repository on this machine.
fn local(repo: &Repo, args: &[&str]) -> Git {
    // Not `repo.git`, which names a git directory that `clone` would take for its own.
    repo.without_hooks(Git::new(repo.root(), args)).env("GIT_ALLOW_PROTOCOL", "file")
}
