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

/// A file among the reports, with a line for each task whose failure was kept from its task runner.
pub const FAILED_TASKS: &str = "failed-tasks";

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
    /// Probes report each failure as it happens, besides the whole session at its end.
    pub tells_failures: bool,
    /// A person sees the output as it comes.
    pub is_shown: bool,
    /// The topmost ignored entries of the tree.
    pub ignored: &'a [RepoPath],
    /// It runs in a checker, and only we read its output.
    pub is_for_a_run: bool,
    /// The directories of the tree that hold one of these names.
    pub directories_with: &'a dyn Fn(Names) -> Vec<RepoPath>,
    /// Files whose mtime is well before their last write.
    pub backdated: &'a dyn Fn() -> Vec<RepoPath>,
}

impl CheckSetting<'_> {
    /// Where files of these names would lie: in the check's directory, or above it in the tree.
    fn places(&self, files: Names) -> impl Iterator<Item = PathBuf> {
        let directories = self.directory.ancestors().take_while(|directory| directory.starts_with(self.root));
        directories.flat_map(move |directory| files.iter().map(move |file| directory.join(file)))
    }

    pub fn has(&self, files: Names) -> bool {
        self.places(files).any(|path| path.exists())
    }

    /// Whether one of these files holds `word`.
    pub fn mentions(&self, files: Names, word: &str) -> bool {
        self.places(files).any(|path| holds(&path, word))
    }

    /// Whether `word` is in the command, or in a script that the command names or that a task runner would read.
    pub fn command_mentions(&self, word: &str) -> bool {
        const LARGEST_SCRIPT: u64 = 64 << 10;
        let command = self.check.run.to_string();
        let mut named = command.split_whitespace().map(|word| self.directory.join(word));
        command.contains(word)
            || self.mentions(Names("Makefile GNUmakefile justfile Justfile Taskfile.yml"), word)
            || named
                .any(|it| it.metadata().is_ok_and(|it| it.is_file() && it.len() < LARGEST_SCRIPT) && holds(&it, word))
    }

    /// The absolute paths of the ignored entries with one of these names.
    pub fn ignored_named(&self, names: Names) -> impl Iterator<Item = PathBuf> {
        self.ignored.iter().filter(move |path| names.has(path.name())).map(|path| self.root.join(path.as_path()))
    }
}

fn holds(file: &Path, word: &str) -> bool {
    fs::read(file).is_ok_and(|text| memchr::memmem::find(&text, word.as_bytes()).is_some())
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
