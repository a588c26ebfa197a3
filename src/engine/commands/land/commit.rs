//! The steps of `git commit`, one by one: the user's hooks, their identity and signature, and the move of the branch.
//!
//! `git commit` itself takes whatever a hook has staged, and puts it on whichever branch is current by then.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use bstr::ByteSlice;

use crate::git::Repo;
use crate::git::command::Git;
use crate::model::error::Problem;
use crate::model::id::ObjectId;
use crate::model::text;
use crate::sys::lock::Lock;
use crate::sys::{disk, signal};

/// In the scratch directory: the index that hooks see, and the commit's message.
pub const INDEX: &str = "index";
pub const MESSAGE: &str = "message";

/// Where HEAD is.
#[derive(PartialEq)]
pub struct Position {
    /// `None` where HEAD is detached.
    pub branch: Option<String>,
    pub commit: ObjectId,
}

impl Position {
    pub fn of(repo: &Repo) -> Result<Self> {
        Ok(Self { branch: repo.branch(), commit: repo.resolve("HEAD")? })
    }

    pub fn name(&self) -> &str {
        self.branch.as_deref().unwrap_or("a detached HEAD")
    }

    fn reference(&self) -> String {
        self.branch.as_ref().map_or("HEAD".into(), |branch| format!("refs/heads/{branch}"))
    }
}

pub struct Committer<'a> {
    repo: &'a Repo,
    scratch: &'a Path,
    /// Held by each hook, so that one which outlives a killed `land` holds up the next.
    lock: &'a Lock,
    author: (String, String),
}

impl<'a> Committer<'a> {
    pub fn new(repo: &'a Repo, scratch: &'a Path, lock: &'a Lock) -> Result<Self> {
        Ok(Self { repo, scratch, lock, author: repo.author()? })
    }

    fn index(&self) -> PathBuf {
        self.scratch.join(INDEX)
    }

    /// Makes the index that hooks see hold just `tree`.
    pub fn stage(&self, tree: &ObjectId) -> Result<()> {
        let (index, users_index) = (self.index(), self.repo.git_dir().join("index"));
        disk::remove(&index.with_added_extension("lock"))?;
        // With a copy's stat data, git need not read every file again.
        if !index.exists() && users_index.exists() {
            disk::replace(&index, &std::fs::read(&users_index).context("cannot read the index")?)?;
        }
        self.repo.git(&["read-tree", "--reset", "-i"]).arg(tree).index(&index).run()?;
        self.repo.git(&["update-index", "-q", "--refresh"]).index(&index).run().map(drop)
    }

    /// What that index holds, now that a hook has been at it.
    pub fn staged_tree(&self) -> Result<ObjectId> {
        self.repo.staged_tree(&self.index())
    }

    /// Returns the refusal, where the hook fails.
    pub fn run_hook(&self, name: &str, args: &[&OsStr]) -> Result<Option<Problem>> {
        self.run_logged(self.hook(name).args(args).index(&self.index()), &format!("the {name} hook"))
    }

    fn hook(&self, name: &str) -> Git {
        let hook = Git::as_user(self.repo.root(), &["hook", "run", "--ignore-missing", name, "--"]);
        hook.env("GIT_EDITOR", ":").env("GIT_AUTHOR_NAME", &self.author.0).env("GIT_AUTHOR_EMAIL", &self.author.1)
    }

    fn run_logged(&self, git: Git, what: &str) -> Result<Option<Problem>> {
        signal::check()?;
        let log = self.scratch.join("log");
        if git.holding(self.lock)?.logged_to(&log)?.success() {
            return Ok(None);
        }
        signal::check()?;
        let said = std::fs::read(&log).with_context(|| format!("cannot read {}", log.display()))?;
        Ok(Some(failure(what, &said)))
    }

    /// The first of `messages` that the hooks take, as they leave it. If they take none, the last refusal is the error.
    pub fn pass_message_hooks(&self, messages: impl Iterator<Item = String>) -> Result<Vec<u8>> {
        let file = self.scratch.join(MESSAGE);
        let read = || std::fs::read(&file).with_context(|| format!("cannot read {}", file.display()));
        let mut refused = failure("the commit-msg hook", b"it left an empty message");
        for message in messages {
            disk::replace(&file, message.as_bytes())?;
            self.run_hook("prepare-commit-msg", &[file.as_ref(), "message".as_ref()])?.map_or(Ok(()), Err)?;
            // Some linters look here, whichever file they are given. Ours is apart, since any other commit overwrites this.
            disk::replace(&self.repo.git_dir().join("COMMIT_EDITMSG"), &read()?)?;
            match self.run_hook("commit-msg", &[file.as_ref()])? {
                Some(refusal) => refused = refusal.hint("to give another message: --message TEXT"),
                None => match self.repo.git(&["stripspace"]).input(read()?).run()? {
                    empty if empty.is_empty() => break,
                    message => return Ok(message),
                },
            }
        }
        Err(refused.into())
    }

    /// Writes a commit that is on no branch yet.
    pub fn write_commit(&self, tree: &ObjectId, parent: &ObjectId, message: &[u8]) -> Result<ObjectId> {
        let signing = (self.repo.config_flag("commit.gpgSign") == Some(true)).then_some("--gpg-sign");
        let args = ["commit-tree", "-p", parent.as_str(), tree.as_str()];
        let output = Git::as_user(self.repo.root(), &args).args(signing).input(message.to_vec()).output()?;
        if !output.status.success() {
            return Err(failure("making the commit", &output.stderr).into());
        }
        Ok(ObjectId::new(output.stdout.trim().to_str_lossy()))
    }

    /// Returns false, with nothing done, where the branch is no longer at `from`.
    pub fn move_branch(&self, from: &Position, commit: &ObjectId, title: &str) -> Result<bool> {
        let (reference, reason) = (from.reference(), format!("commit: {title}"));
        let args = ["update-ref", "--no-deref", "-m", &reason, &reference, commit.as_str(), from.commit.as_str()];
        let refusal = self.run_logged(Git::as_user(self.repo.root(), &args), "moving the branch");
        match self.repo.reference(&reference) {
            // Git may have been interrupted just after it had done so.
            Some(tip) if tip == *commit => Ok(true),
            Some(tip) if tip == from.commit => refusal?.map_or(Ok(true), |refusal| Err(refusal.into())),
            _ => refusal.map(|refusal| refusal.is_none()),
        }
    }

    /// As in git, the commit stands however this hook ends.
    pub fn run_post_commit(&self) -> Result<()> {
        self.hook("post-commit").holding(self.lock)?.logged_to(&self.scratch.join("log")).map(drop)
    }
}

fn failure(what: &str, said: &[u8]) -> Problem {
    Problem::refused(format!("{what} failed\n{}", text::last_lines(&said.to_str_lossy(), 30)).trim_end())
        .hint("it has not landed; mend that, and land again")
}
