//! The half of a language that touches the system: provisioning a worktree, and setting up a check's process.
//!
//! Every toolchain is asked about every project, since a `Makefile` can start any runner. So each method must be
//! quick and harmless where its language is not in use. Plain lists of names belong in [`Facts`](super::facts::Facts).

use std::path::{Path, PathBuf};

use anyhow::Result;

pub use super::check_run::{CheckRun, CheckSetting, remove_stale};
pub use super::install::{Install, Lockfile};
use super::kept_build::KeptBuild;
pub use super::provision_record::{ProvisionRecord, RefreshPolicy, SetupRun};
pub use super::site::{Provisioned, Role, Site, expanded_commands, from_the_checkout};
use crate::model::error::Problem;
use crate::model::files::Files;
use crate::model::path::RepoPath;
use crate::model::plan::Check;
use crate::sys::environment::Environment;
use crate::sys::mirror::CopyRule;
use crate::verdict::runner::Runner;

pub trait Toolchain: Sync {
    /// Amends the choice of which ignored files the worktree gets, before any is copied.
    fn select_files(&self, _site: &Site, _record: &mut ProvisionRecord, _files: &mut Provisioned) -> Result<()> {
        Ok(())
    }

    /// How to copy an ignored file or directory for which a plain copy would be wrong.
    fn copy_rule(&self, _source: &Path) -> Option<CopyRule> {
        None
    }

    /// Once the files are copied: makes what cannot be copied, and points the environment at the worktree.
    fn provision(&self, _site: &Site, _record: &mut ProvisionRecord, _provisioned: &mut Provisioned) -> Result<()> {
        Ok(())
    }

    /// The install from one of its language's lockfiles, unless the checkout's dependencies match that.
    fn install(&self, _site: &Site, _record: &mut ProvisionRecord, _lockfile: &Lockfile) -> Result<Option<Install>> {
        Ok(None)
    }

    /// Whether one of its `install_commands`, run in `directory`, also builds or copies the project's own code.
    fn install_reads_source(&self, _site: &Site, _directory: &RepoPath, _words: &[String]) -> bool {
        false
    }

    /// The command that probably builds an ignored file or directory, to suggest as `setup`.
    fn build_command(&self, _files: &dyn Files, _built: &RepoPath) -> Option<String> {
        None
    }

    /// Sets variables for `setup` alone.
    fn before_setup(&self, _env: &mut Environment) {}

    /// Files other than lockfiles on whose change `setup` must run again.
    fn setup_inputs(&self, _site: &Site) -> Vec<RepoPath> {
        Vec::new()
    }

    /// Before a checker gets its next tree: removes from an ignored directory what its tool would not see to be stale.
    fn prune_build(&self, _build: &KeptBuild) -> Result<()> {
        Ok(())
    }

    /// Has the runners report every test, keep to the cap on workers, and trust no stale cache.
    fn before_check(&self, _run: &mut CheckRun) -> Result<()> {
        Ok(())
    }

    /// The files in which the runners may have left JUnit XML, each with its runner if the place shows that.
    fn junit_reports(&self, _run: &CheckRun) -> Vec<(Option<&'static Runner>, PathBuf)> {
        Vec::new()
    }

    /// For `doctor`: why `check` cannot work in a provisioned worktree, although its programs are there.
    fn diagnose(&self, _check: &Check, _worktree: &Path, _env: &Environment) -> Option<Problem> {
        None
    }
}
