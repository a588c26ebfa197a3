//! Spec, config files and flags, resolved into a plan.

pub mod after;
pub mod detect;
mod file;
pub mod missing;
mod paths;
pub mod resolve;
mod settings;
mod source;
mod spec;
pub mod starters;
pub mod tasks;
#[cfg(test)]
mod tests;

use std::path::Path;
use std::time::Duration;

use crate::model::files::Files;
use crate::model::path::RepoPath;
use crate::model::sandbox::Sandbox;
pub use paths::patterns;
pub use resolve::resolve;
pub use source::{REPO_CONFIG, Source, repo_config, user_config};

/// The settings that were typed on the command line.
#[derive(Clone, Debug, Default)]
pub struct Flags {
    pub agent: Option<String>,
    pub agent_cmd: Option<String>,
    pub manual: bool,
    pub model: Option<String>,
    pub agent_args: Vec<String>,
    pub checks: Vec<String>,
    pub allow: Vec<String>,
    pub deny: Vec<String>,
    pub budget: Option<u64>,
    pub max_passes: Option<u32>,
    pub refactor: bool,
    pub max_cost: Option<f64>,
    pub max_time: Option<Duration>,
    pub sandbox: Option<Sandbox>,
}

pub struct Request<'a> {
    /// The project: a git tree or the disk. `.gitloop.toml` is not read from here.
    pub files: &'a dyn Files,
    pub spec: Option<Source>,
    pub repo_config: Option<Source>,
    pub user_config: Option<Source>,
    pub flags: Flags,
    pub root: &'a Path,
    /// Where the command was typed, for paths in flags.
    pub cwd: RepoPath,
    pub needs: Needs,
}

/// What the command cannot do without, so that it is not refused over something that it never uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Needs {
    /// Limits, and a check that is given or detected. A missing agent is for the caller to refuse.
    Everything,
    /// The checks that are given, else the detected ones.
    Checks,
    /// Only what is written down: nothing is detected.
    Settings,
    /// Bounds and budget.
    Limits,
}

impl Needs {
    fn has_checks(self) -> bool {
        matches!(self, Self::Everything | Self::Checks)
    }
}
