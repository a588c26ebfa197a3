//! Where things live.
//!
//! Records and locks are in the git directory, where all users of the repository see them. Worktrees are in each
//! user's data directory, where no test runner collects them.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::Result;

use crate::model::hash::{hash_parts, short_hash};
use crate::model::plan::{Check, LockScope};
use crate::shell::line;
use crate::sys::{dirs, disk, user};

#[derive(Clone, Debug)]
pub struct Layout {
    /// `<git-common-dir>/loop`
    shared: PathBuf,
    /// `$XDG_DATA_HOME/git-loop/<project>-<hash>`
    private: PathBuf,
    /// That hash. It ends each worktree's name too, since Docker Compose names containers after the directory.
    hash: String,
    pool: OnceLock<PathBuf>,
}

impl Layout {
    pub fn new(common_dir: &Path) -> Result<Self> {
        let named_after = common_dir.parent().filter(|_| common_dir.ends_with(".git")).unwrap_or(common_dir);
        let project = named_after.file_name().unwrap_or_default().to_string_lossy();
        // Virtualenvs and build scripts cope badly with spaces and quotes in a path.
        let project = project.replace(|it: char| !it.is_ascii_alphanumeric(), "-");
        let hash = short_hash(common_dir.as_os_str().as_bytes())[..8].to_owned();
        let data = dirs::data()?;
        // Git records a worktree by its real path, and we compare paths with git's.
        let real = data.ancestors().find_map(|it| Some(it.canonicalize().ok()?.join(data.strip_prefix(it).ok()?)));
        let private = real.unwrap_or(data).join(format!("{project}-{hash}"));
        Ok(Self { shared: common_dir.join("loop"), private, hash, pool: OnceLock::new() })
    }

    pub fn with_private(self, private: PathBuf) -> Self {
        Self { pool: private.join("pool").into(), private, ..self }
    }

    pub fn shared(&self) -> &Path {
        &self.shared
    }

    pub fn private(&self) -> &Path {
        &self.private
    }

    /// A directory of this user's, made if need be.
    pub fn private_directory(&self, name: &str) -> Result<PathBuf> {
        let directory = self.private.join(name);
        disk::create_private_directory(&directory)?;
        Ok(directory)
    }

    /// Holds the checkers. Some tools skip all that is under a directory such as `.local`, so where only our own
    /// directory is under one, they go to `/var/tmp`. Nothing in them is anybody's work.
    pub fn pool(&self) -> &Path {
        self.pool.get_or_init(|| {
            let is_hidden = |path: &Path| path.iter().any(|part| part.as_bytes().starts_with(b"."));
            let above_repository = self.shared.ancestors().nth(2).unwrap_or(&self.shared);
            let top =
                (is_hidden(&self.private) && !is_hidden(above_repository)).then(dirs::lasting_temporary).flatten();
            let own = top.zip(self.private.file_name()).map(|(top, name)| top.join(name));
            own.as_ref().unwrap_or(&self.private).join("pool")
        })
    }

    pub fn checker(&self, number: usize) -> PathBuf {
        self.pool().join(format!("checker-{number}{}", self.suffix()))
    }

    /// The directories that hold this user's worktrees of every repository.
    pub fn tops(&self) -> Vec<&Path> {
        let mut tops: Vec<_> = self.private.parent().into_iter().chain(self.pool().ancestors().nth(2)).collect();
        tops.dedup();
        tops
    }

    /// Whether `root` is one of this user's worktrees of ours.
    pub fn holds(&self, root: &Path) -> bool {
        root.starts_with(&self.private) || root.as_os_str().as_bytes().ends_with(self.suffix().as_bytes())
    }

    /// It is in the path of each of our worktrees, however that is spelled.
    pub fn suffix(&self) -> String {
        format!("-{}", self.hash)
    }

    pub fn runs(&self) -> PathBuf {
        self.shared.join("runs")
    }

    pub fn run(&self, name: &str) -> RunDirectory {
        RunDirectory { name: name.to_owned(), path: self.runs().join(name) }
    }

    /// Every run on record, by name.
    pub fn all_runs(&self) -> Vec<RunDirectory> {
        let entries = std::fs::read_dir(self.runs()).into_iter().flatten().flatten();
        let mut runs: Vec<_> = entries.filter_map(|entry| Some(self.run(entry.file_name().to_str()?))).collect();
        runs.retain(RunDirectory::exists);
        runs.sort_by(|one, other| one.name.cmp(&other.name));
        runs
    }

    /// Holds the name of the run that this user started last.
    pub fn latest_run(&self) -> PathBuf {
        self.shared.join(format!("latest-{}", user::id()))
    }

    /// Held by the one process that takes a list forward.
    pub fn list_lock(&self, name: &str) -> PathBuf {
        self.shared.join("lists").join(format!("{}.lock", short_hash(name)))
    }

    pub fn check_locks(&self) -> PathBuf {
        self.shared.join("locks")
    }

    /// The same command in the same directory is the same check, whatever it is named and however it was typed.
    pub fn check_lock(&self, check: &Check, worktree: &Path) -> PathBuf {
        let words = line::words(&check.run);
        let command = words.iter().map(String::as_bytes).chain([check.cwd.as_bytes()]);
        let parts: Vec<&[u8]> = match &check.lock {
            LockScope::Repo => command.collect(),
            LockScope::Worktree => command.chain([worktree.as_os_str().as_bytes()]).collect(),
            LockScope::Named(name) => vec![b"", name.as_bytes()],
        };
        self.check_locks().join(hash_parts(parts))
    }

    /// The settings and sessions of a run's agent.
    pub fn agent_scratch(&self, run: &str) -> PathBuf {
        self.private.join("scratch").join(format!("agent-{run}"))
    }

    /// Where this user's worktree for a run is, or would be.
    pub fn maker(&self, run: &RunDirectory) -> PathBuf {
        // A worktree that version 0.1 made stays where it is.
        let old = self.private.join("runs").join(&run.name);
        let is_old = std::fs::read(run.last_worktree()).is_ok_and(|last| last == old.as_os_str().as_bytes());
        if is_old { old } else { old.with_file_name(run.name.clone() + &self.suffix()) }
    }

    /// Where the reviewer of a run works, for the length of its turn.
    pub fn reviewer(&self, run: &RunDirectory) -> PathBuf {
        self.private.join("reviews").join(format!("review-{}{}", run.name, self.suffix()))
    }

    /// The run whose worktree is at `root`.
    pub fn run_at(&self, root: &Path) -> Option<RunDirectory> {
        let name = root.file_name()?.to_str().filter(|_| root.starts_with(&self.private))?;
        let run = self.run(name.strip_suffix(&self.suffix()).unwrap_or(name));
        (self.maker(&run) == root && run.exists()).then_some(run)
    }
}

/// The record of one run.
#[derive(Clone, Debug)]
pub struct RunDirectory {
    pub name: String,
    pub path: PathBuf,
}

impl RunDirectory {
    pub fn exists(&self) -> bool {
        self.journal().exists()
    }

    pub fn sibling(&self, name: &str) -> Self {
        Self { name: name.to_owned(), path: self.path.with_file_name(name) }
    }

    pub fn journal(&self) -> PathBuf {
        self.path.join("journal.jsonl")
    }

    pub fn log(&self) -> PathBuf {
        self.path.join("run-log.md")
    }

    /// The spec's text, or a link to it, where it is no file of the repository.
    pub fn spec_copy(&self) -> PathBuf {
        self.path.join("spec.md")
    }

    pub fn fix_state(&self) -> PathBuf {
        self.path.join("fix-state.md")
    }

    pub fn summary(&self) -> PathBuf {
        self.path.join("summary.json")
    }

    pub fn outputs(&self) -> PathBuf {
        self.path.join("output")
    }

    /// The end of what the agent has said, as it says it.
    pub fn live_output(&self) -> PathBuf {
        self.path.join("agent.log")
    }

    /// Holds the path of the checkout from which this user started the run.
    pub fn checkout(&self) -> PathBuf {
        self.path.join(format!("checkout-{}", user::id()))
    }

    /// Holds the path that this user's worktree for the run had last, for when the repository has been moved.
    pub fn last_worktree(&self) -> PathBuf {
        self.path.join(format!("worktree-{}", user::id()))
    }

    pub fn has_anybodys_worktree(&self) -> bool {
        let mut entries = std::fs::read_dir(&self.path).into_iter().flatten().flatten();
        entries.any(|entry| entry.file_name().as_bytes().starts_with(b"worktree-"))
    }

    /// Held by the one process that takes the run forward.
    pub fn driver_lock(&self) -> PathBuf {
        self.path.join("driver.lock")
    }

    /// Held by each process that writes the run's worktree, including one that briefly outlives a killed driver.
    pub fn worktree_lock(&self) -> PathBuf {
        self.path.join("worktree.lock")
    }

    /// As [`worktree_lock`](Self::worktree_lock), for the reviewer's worktree.
    pub fn review_lock(&self) -> PathBuf {
        self.path.join("review.lock")
    }

    /// Is there while the run has commands that came from elsewhere, and that nobody here has agreed to.
    pub fn unapproved(&self) -> PathBuf {
        self.path.join("unapproved")
    }

    /// Holds the number of the open gate, until that has been shown to somebody.
    pub fn unshown_gate(&self) -> PathBuf {
        self.path.join("unshown-gate")
    }

    /// Says where the run's snapshots hold secrets, and never what they are.
    pub fn sightings(&self) -> PathBuf {
        self.path.join("sightings.json")
    }

    /// Held by the agent itself, even where it outlives every process of ours.
    pub fn agent_lock(&self) -> PathBuf {
        self.path.join("agent.lock")
    }

    /// Asks the driver to end the run.
    pub fn stop_request(&self) -> PathBuf {
        self.path.join("stop")
    }
}
