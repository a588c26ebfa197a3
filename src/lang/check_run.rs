//! One run of a check, as the toolchains set it up.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::model::error::Problem;
use crate::model::exit::Code;
use crate::model::names::Names;
use crate::model::path::RepoPath;
use crate::model::plan::{Check, CommandLine};
use crate::sys::disk;
use crate::sys::environment::Environment;

pub struct CheckRun<'a> {
    pub setting: CheckSetting<'a>,
    /// What will really run.
    pub command: CommandLine,
    pub env: Environment,
    /// Holds every language's probe files. Its `bin` comes first on `PATH` in a thorough run.
    pub probes: PathBuf,
    /// This run's own directory, made by whoever first writes to it.
    pub reports: PathBuf,
    /// Options to put in front of each variable's value. A probe takes them out again before tests start.
    pub probe_options: BTreeMap<&'static str, String>,
    /// How many workers a runner may use.
    pub workers: Option<usize>,
}

pub struct CheckSetting<'a> {
    pub check: &'a Check,
    pub root: &'a Path,
    /// Where the check runs.
    pub directory: &'a Path,
    /// The number of workers that the user asked for.
    pub jobs: Option<u32>,
    /// Run to the end, even where the command would stop at a failure.
    pub thorough: bool,
    /// A person sees the output as it comes.
    pub is_shown: bool,
    /// The topmost ignored entries of the tree.
    pub ignored: &'a [RepoPath],
    /// Files whose mtime is well before their last write.
    pub backdated: &'a dyn Fn() -> Vec<RepoPath>,
}

impl CheckSetting<'_> {
    /// Whether one of these files, in the check's directory or above it in the tree, holds `word`.
    pub fn mentions(&self, files: Names, word: &str) -> bool {
        let directories = self.directory.ancestors().take_while(|directory| directory.starts_with(self.root));
        let mut paths = directories.flat_map(|directory| files.iter().map(|file| directory.join(file)));
        paths.any(|path| fs::read(path).is_ok_and(|text| memchr::memmem::find(&text, word.as_bytes()).is_some()))
    }

    /// The absolute paths of the ignored entries with one of these names.
    pub fn ignored_named(&self, names: Names) -> impl Iterator<Item = PathBuf> {
        self.ignored.iter().filter(move |path| names.has(path.name())).map(|path| self.root.join(path.as_path()))
    }
}

impl CheckRun<'_> {
    /// Leaves alone a value that the user has set.
    pub fn cap_workers(&mut self, variable: &str) {
        self.workers.iter().for_each(|workers| self.env.set_default(variable, workers.to_string()));
    }
}

/// Deletes an entry of a cache that could make the check pass on old code. While it is there, no verdict is safe.
pub fn remove_stale(path: &Path) -> Result<()> {
    disk::remove(path).map_err(|error| {
        let message = format!("the check could use a stale build or result: {error:#}");
        Problem::new(Code::Inconclusive, message).hint("delete it, and try again").into()
    })
}
