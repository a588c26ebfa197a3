//! Installing a worktree's dependencies from its own lockfile, where the checkout's do not match that.

use super::site::Site;
use crate::model::path::RepoPath;
use crate::model::text::shell_word;

/// A lockfile of the worktree that has its manifest beside it, or a manifest that has no tracked lockfile.
pub struct Lockfile {
    pub path: RepoPath,
    pub directory: RepoPath,
    pub is_manifest: bool,
    /// The checkout has another, or none.
    pub is_changed: bool,
    pub usage: Usage,
}

/// Whether the checks use the project that a lockfile belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Usage {
    /// They run in it, and name a program of its language.
    Certain,
    /// They run in it, and name no language's program, as with `make test`.
    Possible,
    Unlikely,
}

pub struct Install {
    pub directory: RepoPath,
    /// How a command starts that does all of this install already, such as `uv sync`.
    pub done_by: Option<&'static str>,
    /// The program that has to be on `PATH`.
    pub program: &'static str,
    pub command: String,
}

impl Lockfile {
    /// Empty where it cannot be read.
    pub fn text(&self, site: &Site) -> String {
        std::fs::read_to_string(site.in_worktree(&self.path)).unwrap_or_default()
    }

    /// Runs `command` in the lockfile's directory. The first word of `done_by` is the package manager.
    pub fn install(&self, done_by: &'static str, command: &str) -> Install {
        let command = match self.directory.is_root() {
            true => command.to_owned(),
            false => format!("cd ./{} && {command}", shell_word(&self.directory.to_text())),
        };
        let program = done_by.split(' ').next().unwrap_or_default();
        Install { directory: self.directory.clone(), done_by: Some(done_by), program, command }
    }

    /// For packages that the checkout keeps in the ignored `place`, and that serve until the lockfile changes.
    pub fn install_if_changed(&self, site: &Site, place: &str, command: &'static str) -> Option<Install> {
        let place = self.directory.join(place);
        let is_due =
            self.is_changed && !self.is_manifest && site.is_ignored(&place) && site.in_checkout(&place).exists();
        is_due.then(|| self.install(command.split(" -").next().unwrap_or(command), command))
    }
}
