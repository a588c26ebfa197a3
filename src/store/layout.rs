//! Where things live.
//!
//! Records and locks are in the git directory, where all users of the repository see them. Worktrees are in each
//! user's data directory, where no test runner collects them.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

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
}

impl Layout {
    pub fn new(common_dir: &Path) -> Result<Self> {
        let named_after = common_dir.parent().filter(|_| common_dir.ends_with(".git")).unwrap_or(common_dir);
        let project = named_after.file_name().unwrap_or_default().to_string_lossy();
        // Virtualenvs and build scripts cope badly with spaces and quotes in a path.
        let project = project.replace(|it: char| !it.is_ascii_alphanumeric(), "-");
        let hash = short_hash(common_dir.as_os_str().as_bytes());
        let data = dirs::data()?;
        // Git records a worktree by its real path, and we compare paths with git's.
        let real = data.ancestors().find_map(|it| Some(it.canonicalize().ok()?.join(data.strip_prefix(it).ok()?)));
        let private = real.unwrap_or(data).join(format!("{project}-{}", &hash[..8]));
        Ok(Self { shared: common_dir.join("loop"), private })
    }

    pub fn with_private(self, private: PathBuf) -> Self {
        Self { private, ..self }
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
        self.private.join("runs").join(&run.name)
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
