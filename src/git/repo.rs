//! Opening a repository, and its config, refs and commits.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result};
use git2::{ErrorCode, Oid, Repository, RepositoryOpenFlags};

use super::command::Git;
use crate::model::error::Problem;
use crate::model::id::ObjectId;
use crate::model::path::RepoPath;
use crate::sys::{disk, user};

/// One worktree of a repository.
pub struct Repo {
    inner: Mutex<Repository>,
    config: Mutex<Settings>,
    root: PathBuf,
    git_dir: PathBuf,
    common_dir: PathBuf,
}

struct Settings(git2::Config);

// SAFETY: a config snapshot is immutable and tied to no thread; the mutex round it allows one user at a time.
unsafe impl Send for Settings {}

impl From<Oid> for ObjectId {
    fn from(oid: Oid) -> Self {
        Self::new(oid.to_string())
    }
}

impl Repo {
    /// The repository that git would use here. Call it first, before any thread starts.
    pub fn discover() -> Result<Self> {
        // SAFETY: no other thread is using libgit2 yet.
        unsafe {
            git2::opts::set_extensions(&["partialclone", "relativeworktrees", "preciousobjects"])?;
            // Git does not hash what it reads either, and a partial clone's trees name blobs that are not here.
            git2::opts::strict_hash_verification(false);
            git2::opts::strict_object_creation(false);
            git2::opts::set_mwindow_size(1 << 20)?;
            git2::opts::set_mwindow_mapped_limit(16 << 20)?;
        }
        let here = std::env::current_dir().context("cannot read the current directory")?;
        let mut opened = Repository::open_from_env();
        if opened.as_ref().is_err_and(|error| error.code() == ErrorCode::Owner) {
            // Git knows more ways than libgit2 to declare a directory safe, and has the better message.
            Git::new(&here, &["rev-parse", "--git-dir"]).run()?;
            // SAFETY: as above.
            unsafe { git2::opts::set_verify_owner_validation(false)? };
            opened = Repository::open_from_env();
        }
        let repo = match opened {
            Err(error) if error.code() == ErrorCode::NotFound => {
                let message = format!("{} is not in a git repository", here.display());
                return Err(Problem::usage(message).hint("go to your project, or make one here: git init").into());
            }
            opened => {
                let mut inner = opened.context("cannot open the git repository")?;
                // So a hook is told of a separate git directory. Git then works here; libgit2, beside that directory.
                let is_set = |name| std::env::var_os(name).is_some();
                if is_set("GIT_DIR") && !is_set("GIT_WORK_TREE") && here.join(".git").is_file() {
                    inner.set_workdir(&here, false)?;
                }
                Self::wrap(inner)?
            }
        };
        // Our worktrees belong to us, but their repository may not.
        // SAFETY: as above.
        unsafe { git2::opts::set_verify_owner_validation(false)? };
        if let Some(bits) = repo.shared_bits() {
            user::share(bits);
        }
        Ok(repo)
    }

    /// The worktree whose root is exactly `root`.
    pub fn open(root: &Path) -> Result<Self> {
        let opened = Repository::open_ext(root, RepositoryOpenFlags::NO_SEARCH, [""; 0]);
        Self::wrap(opened.with_context(|| format!("cannot open the repository at {}", root.display()))?)
    }

    fn wrap(inner: Repository) -> Result<Self> {
        let tidy = |path: &Path| path.components().collect::<PathBuf>();
        let root = inner.workdir().map(tidy).ok_or_else(|| {
            Problem::usage("this is a bare repository, with no files to work on")
                .hint("go to one of its worktrees, or add one: git worktree add ../work")
        })?;
        let config =
            Settings(inner.config().and_then(|mut config| config.snapshot()).context("cannot read git's config")?);
        let (git_dir, common_dir) = (tidy(inner.path()), tidy(inner.commondir()));
        Ok(Self { inner: Mutex::new(inner), config: Mutex::new(config), root, git_dir, common_dir })
    }

    pub(super) fn inner(&self) -> MutexGuard<'_, Repository> {
        self.inner.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn oid(id: &ObjectId) -> Result<Oid> {
        Ok(Oid::from_bytes(&hex::decode(id.as_str()).with_context(|| format!("`{id}` is no object id"))?)?)
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn git_dir(&self) -> &Path {
        &self.git_dir
    }

    pub fn common_dir(&self) -> &Path {
        &self.common_dir
    }

    /// Where the command was typed, from the root.
    pub fn current_directory(&self) -> RepoPath {
        let here = std::env::current_dir().unwrap_or_default();
        here.strip_prefix(&self.root).map(RepoPath::from).unwrap_or_default()
    }

    pub fn git(&self, args: &[&str]) -> Git {
        Git::new(&self.root, args)
    }

    fn setting<T>(&self, read: impl FnOnce(&git2::Config) -> Result<T, git2::Error>) -> Option<T> {
        read(&self.config.lock().ok()?.0).ok()
    }

    pub fn config(&self, key: &str) -> Option<String> {
        self.setting(|config| config.get_string(key))
    }

    pub fn config_flag(&self, key: &str) -> Option<bool> {
        self.setting(|config| config.get_bool(key))
    }

    pub fn config_path(&self, key: &str) -> Option<PathBuf> {
        self.setting(|config| config.get_path(key)).map(|path| self.root.join(path))
    }

    /// The permission bits that `core.sharedRepository` asks for.
    fn shared_bits(&self) -> Option<u32> {
        const KEY: &str = "core.sharedRepository";
        let value = self.config(KEY)?;
        match (value.as_str(), u32::from_str_radix(&value, 8)) {
            ("group", _) | (_, Ok(1)) => Some(0o770),
            ("all" | "world" | "everybody", _) | (_, Ok(2)) => Some(0o775),
            (_, Ok(mode @ 3..)) => Some(mode | (mode & 0o444) >> 2),
            _ => self.config_flag(KEY)?.then_some(0o770),
        }
    }

    /// The commit that a full ref name, or `HEAD`, points at.
    pub fn reference(&self, name: &str) -> Option<ObjectId> {
        self.inner().refname_to_id(name).ok().map(ObjectId::from)
    }

    /// `None` before the first commit.
    pub fn head(&self) -> Option<ObjectId> {
        self.reference("HEAD")
    }

    /// The short name of the current branch; `None` where HEAD is detached.
    pub fn branch(&self) -> Option<String> {
        let inner = self.inner();
        let head = inner.find_reference("HEAD").ok()?;
        Some(head.symbolic_target().ok()??.strip_prefix("refs/heads/")?.to_owned())
    }

    pub fn branch_tip(&self, branch: &str) -> Option<ObjectId> {
        self.reference(&format!("refs/heads/{branch}"))
    }

    pub fn is_valid_branch(branch: &str) -> bool {
        git2::Branch::name_is_valid(branch).unwrap_or(false)
    }

    /// The commit that the user means by `revision`.
    pub fn resolve(&self, revision: &str) -> Result<ObjectId> {
        let found = self.inner().revparse_single(revision).and_then(|it| it.peel_to_commit()).map(|it| it.id().into());
        found.map_err(|_| match self.head() {
            None if revision == "HEAD" => Problem::usage("this repository has no commit yet")
                .hint("make one: git add -A && git commit -m 'First commit'")
                .into(),
            _ => {
                Problem::usage(format!("`{revision}` is not a commit")).hint("see what there is: git branch -a").into()
            }
        })
    }

    pub fn set_branch(&self, branch: &str, commit: &ObjectId) -> Result<()> {
        if self.branch_tip(branch).as_ref() != Some(commit) {
            let name = format!("refs/heads/{branch}");
            let set = self.inner().reference(&name, Self::oid(commit)?, true, "git loop").map(drop);
            set.with_context(|| format!("cannot update the branch {branch}"))?;
        }
        Ok(())
    }

    /// Removes what a killed process left on a branch that only the caller may write.
    pub fn unlock_branch(&self, branch: &str) -> Result<()> {
        let file = self.common_dir.join("refs/heads").join(branch);
        // A power cut can leave it blank.
        if self.branch_tip(branch).is_none() && file.is_file() {
            disk::remove(&file)?;
        }
        disk::remove(&file.with_added_extension("lock"))
    }

    /// Puts HEAD on a branch, touching neither the index nor the files.
    pub(super) fn attach_head(&self, branch: &str) -> Result<()> {
        if self.branch().as_deref() != Some(branch) {
            let name = format!("refs/heads/{branch}");
            self.inner().reference_symbolic("HEAD", &name, true, "git loop").context("cannot set HEAD")?;
        }
        Ok(())
    }

    pub(super) fn detach_head(&self, commit: &ObjectId) -> Result<()> {
        if self.branch().is_some() || self.head().as_ref() != Some(commit) {
            self.inner().reference("HEAD", Self::oid(commit)?, true, "git loop").context("cannot set HEAD")?;
        }
        Ok(())
    }

    pub fn tree_of(&self, commit: &ObjectId) -> Result<ObjectId> {
        let tree = self.inner().find_commit(Self::oid(commit)?).map(|commit| commit.tree_id().into());
        tree.with_context(|| format!("cannot read the commit {commit}"))
    }

    /// HEAD's tree, or the empty one before the first commit.
    pub fn head_tree(&self) -> Result<ObjectId> {
        self.head().map_or_else(|| self.empty_tree(), |head| self.tree_of(&head))
    }

    /// Makes a commit that no ref points at, with no hook and no signature.
    pub fn commit(&self, tree: &ObjectId, parents: &[&ObjectId], message: &str) -> Result<ObjectId> {
        let write = || -> Result<Oid> {
            let inner = self.inner();
            let author = inner.signature().or_else(|_| git2::Signature::now("git loop", "git-loop@localhost"))?;
            let parents: Result<Vec<_>> = parents.iter().map(|id| Ok(inner.find_commit(Self::oid(id)?)?)).collect();
            let (parents, tree) = (parents?, inner.find_tree(Self::oid(tree)?)?);
            Ok(inner.commit(None, &author, &author, message, &tree, &parents.iter().collect::<Vec<_>>())?)
        };
        Ok(write().context("cannot write a commit")?.into())
    }

    pub fn merge_base(&self, one: &ObjectId, other: &ObjectId) -> Result<Option<ObjectId>> {
        let output = self.git(&["merge-base"]).args([one, other]).output()?;
        Ok(output.status.success().then(|| ObjectId::new(String::from_utf8_lossy(&output.stdout).trim())))
    }
}
