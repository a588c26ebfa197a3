//! Opening a repository, and its config, refs and commits.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result};
use git2::{ErrorCode, Oid, Repository, RepositoryOpenFlags, Signature};

use super::command::Git;
use super::config::Config;
use super::private;
use crate::model::error::Problem;
use crate::model::id::ObjectId;
use crate::model::path::RepoPath;
use crate::sys::{disk, user};

/// One worktree of a repository.
pub struct Repo {
    inner: Mutex<Repository>,
    config: Config,
    root: PathBuf,
    git_dir: PathBuf,
    common_dir: PathBuf,
}

/// Extensions that libgit2 does not know, and that change nothing of what we ask of it. `compatObjectFormat` is not
/// among them: git fails on any object that is written without an entry in its table of the two hashes.
const HARMLESS_EXTENSIONS: [&str; 4] = ["partialclone", "relativeworktrees", "preciousobjects", "submodulepathconfig"];

impl From<Oid> for ObjectId {
    fn from(oid: Oid) -> Self {
        Self::new(oid.to_string())
    }
}

fn open_exactly(path: &Path) -> Result<Repository, git2::Error> {
    Repository::open_ext(path, RepositoryOpenFlags::NO_SEARCH, [""; 0])
}

impl Repo {
    /// The user's repository, also in a worktree of ours that leads to its private one for now. Call this or
    /// [`discover_as_git_does`](Self::discover_as_git_does) first, before any thread starts.
    pub fn discover() -> Result<Self> {
        Self::find(|here| {
            let root = here.ancestors().find(|directory| directory.join(".git").exists())?;
            let (git_dir, named) = (private::usual_git_dir(root)?, std::env::var_os("GIT_DIR"));
            named.is_none_or(|named| here.join(named) == private::directory_in(&git_dir)).then_some(git_dir)
        })
    }

    /// For a hook, which is about the index and the objects of the git that calls it, even a private repository's.
    pub fn discover_as_git_does() -> Result<Self> {
        Self::find(|_| None)
    }

    fn find(other_git_dir: impl FnOnce(&Path) -> Option<PathBuf>) -> Result<Self> {
        // SAFETY: no other thread is using libgit2 yet.
        unsafe {
            git2::opts::set_extensions(&HARMLESS_EXTENSIONS)?;
            // Git does not hash what it reads either, and a partial clone's trees name blobs that are not here.
            git2::opts::strict_hash_verification(false);
            git2::opts::strict_object_creation(false);
            git2::opts::set_mwindow_size(1 << 20)?;
            git2::opts::set_mwindow_mapped_limit(16 << 20)?;
        }
        let here = std::env::current_dir().context("cannot read the current directory")?;
        let other_git_dir = other_git_dir(&here);
        let open = || other_git_dir.as_deref().map_or_else(Repository::open_from_env, open_exactly);
        let mut opened = open();
        if opened.as_ref().is_err_and(|error| error.code() == ErrorCode::Owner) {
            // Git knows more ways than libgit2 to declare a directory safe, and has the better message.
            Git::new(&here, &["rev-parse", "--git-dir"]).run()?;
            // SAFETY: as above.
            unsafe { git2::opts::set_verify_owner_validation(false)? };
            opened = open();
        }
        let repo = match opened {
            Err(error) if error.code() == ErrorCode::NotFound => {
                let message = format!("{} is not in a git repository", here.display());
                return Err(Problem::usage(message).hint("go to your project, or make one here: git init").into());
            }
            Err(error) if error.message().starts_with("unsupported extension") => {
                let message = format!("this repository needs what git loop cannot do: {}", error.message());
                return Err(Problem::usage(message).hint("work in a clone that is made without that extension").into());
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
        disk::never_recreate(repo.common_dir());
        Ok(repo)
    }

    /// The worktree whose root is exactly `root`. One of ours is never opened as its private repository.
    pub fn open(root: &Path) -> Result<Self> {
        let opened = open_exactly(private::usual_git_dir(root).as_deref().unwrap_or(root));
        Self::wrap(opened.with_context(|| format!("cannot open the repository at {}", root.display()))?)
    }

    fn wrap(inner: Repository) -> Result<Self> {
        let tidy = |path: &Path| path.components().collect::<PathBuf>();
        let root = inner.workdir().map(tidy).ok_or_else(|| {
            Problem::usage("this is a bare repository, with no files to work on")
                .hint("go to one of its worktrees, or add one: git worktree add ../work")
        })?;
        let (git_dir, common_dir) = (tidy(inner.path()), tidy(inner.commondir()));
        let config = Config::read(&inner, |args| Git::with_settings(&root, &[], args).in_worktree(&git_dir, &root));
        let config = config.context("cannot read git's config")?;
        Ok(Self { inner: Mutex::new(inner), config, root, git_dir, common_dir })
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
        self.without_hooks(self.pinned(Git::new(&self.root, args)))
    }

    /// For work on an index that is ours, whatever form the user's takes.
    pub fn git_with_plain_index(&self, args: &[&str]) -> Git {
        self.without_hooks(self.pinned(Git::with_plain_index(&self.root, args)))
    }

    /// Without the settings that our own work adds.
    pub fn git_as_configured(&self, args: &[&str]) -> Git {
        self.pinned(Git::with_settings(&self.root, &[], args))
    }

    pub(super) fn without_hooks(&self, git: Git) -> Git {
        git.without_hooks(self.config.hook_names())
    }

    /// A linked worktree's `.git` may lead to its private repository, or to one that an agent made in its place.
    fn pinned(&self, git: Git) -> Git {
        if self.git_dir == self.common_dir { git } else { git.in_worktree(&self.git_dir, &self.root) }
    }

    pub fn config(&self, key: &str) -> Option<String> {
        self.config.values(key).next_back()
    }

    /// Every value of a key, in order.
    pub fn config_values(&self, key: &str) -> Vec<String> {
        self.config.values(key).collect()
    }

    pub fn config_flag(&self, key: &str) -> Option<bool> {
        self.config.flag(key)
    }

    pub fn config_path(&self, key: &str) -> Option<PathBuf> {
        self.config.path(key).map(|path| self.root.join(path))
    }

    /// The permission bits that `core.sharedRepository` asks for.
    pub(super) fn shared_bits(&self) -> Option<u32> {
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
            let [name, email] = ["user.name", "user.email"].map(|key| self.config(key).unwrap_or_default());
            let author = Signature::now(&name, &email).or_else(|_| Signature::now("git loop", "git-loop@localhost"))?;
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
