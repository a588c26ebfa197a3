//! A worktree that is being provisioned, and the checkout from which it gets what git does not track.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use crate::model::error::Problem;
use crate::model::exit::Code;
use crate::model::files::Files;
use crate::model::names::Names;
use crate::model::path::RepoPath;
use crate::model::plan::Plan;
use crate::shell::line;
use crate::sys::disk::Disk;
use crate::sys::environment::Environment;
use crate::sys::relocation::Relocation;

/// Deep enough for `packages/name/package.json`.
const MANIFEST_DEPTH: usize = 3;

pub struct Site<'a> {
    pub checkout: &'a Path,
    /// The topmost ignored entries of the checkout, well-known caches included.
    pub checkout_ignored: &'a [RepoPath],
    pub worktree: &'a Path,
    pub relocation: &'a Relocation,
    pub role: Role,
    /// An existing private directory outside the worktree, which is removed with it.
    pub memo: &'a Path,
    pub plan: &'a Plan,
    /// These two take all languages to answer, so they are passed in.
    pub is_cache: fn(&dyn Files, &RepoPath) -> bool,
    pub is_test_side: fn(&RepoPath) -> bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Maker,
    Checker,
}

/// What a worktree has been given.
#[derive(Default)]
pub struct Provisioned {
    /// For the agent, `setup` and the checks.
    pub env: Environment,
    /// Ignored files and directories that are copied from the checkout.
    pub copied: Vec<RepoPath>,
    /// Ignored directories of the checkout in whose place a toolchain makes its own, such as a virtualenv.
    pub remade: Vec<RepoPath>,
    /// Ignored files that the checkout has among its sources, and that are left out.
    pub lacking: Vec<RepoPath>,
    /// Where the worktree's builds go, if that is outside it. A sandbox must leave it writable.
    pub build_directory: Option<PathBuf>,
}

/// The error for a check that cannot be kept from running the checkout's code.
pub fn from_the_checkout(why: String) -> Problem {
    Problem::new(Code::Inconclusive, format!("the tests would run the checkout's code, not the worktree's: {why}"))
}

impl Site<'_> {
    pub fn in_checkout(&self, path: &RepoPath) -> PathBuf {
        self.checkout.join(path.as_path())
    }

    pub fn in_worktree(&self, path: &RepoPath) -> PathBuf {
        self.worktree.join(path.as_path())
    }

    /// Whether the checkout has `path` among its ignored files.
    pub fn is_ignored(&self, path: &RepoPath) -> bool {
        self.checkout_ignored.iter().any(|entry| path.is_within(entry))
    }

    /// Whether somebody may have edited the copy at `path` by hand, which must then be neither refreshed nor removed.
    pub fn may_hold_work(&self, path: &RepoPath) -> bool {
        self.role == Role::Maker && !(self.is_cache)(&Disk(self.worktree), path)
    }

    /// Whether `path` can be written without going through a link or a file.
    pub fn has_room_for(&self, path: &RepoPath) -> bool {
        let above = path.parents().filter(|directory| !directory.is_root());
        above.filter_map(|directory| self.in_worktree(&directory).symlink_metadata().ok()).all(|found| found.is_dir())
    }

    /// The root, and each directory that a check runs in.
    pub fn working_directories(&self) -> BTreeSet<RepoPath> {
        self.plan.checks.iter().map(|check| check.cwd.clone()).chain([RepoPath::default()]).collect()
    }

    /// The files with one of these names in the working directories.
    pub fn top_files(&self, names: Names) -> Vec<RepoPath> {
        let directories = self.working_directories();
        let paths = directories.iter().flat_map(|directory| names.iter().map(|name| directory.join(name)));
        paths.filter(|path| self.in_worktree(path).exists()).collect()
    }

    /// The wanted files in and near the working directories. It reads many directories.
    pub fn nearby_files(&self, is_wanted: &dyn Fn(&RepoPath) -> bool) -> BTreeSet<RepoPath> {
        self.working_directories().iter().flat_map(|it| self.files_under(it, MANIFEST_DEPTH, is_wanted)).collect()
    }

    /// The wanted files under `directory` in the worktree, apart from hidden and ignored ones and caches.
    pub fn files_under(
        &self,
        directory: &RepoPath,
        depth: usize,
        is_wanted: &dyn Fn(&RepoPath) -> bool,
    ) -> Vec<RepoPath> {
        let relative = |entry: &walkdir::DirEntry| entry.path().strip_prefix(self.worktree).ok().map(RepoPath::from);
        let ignored: HashSet<_> = self.checkout_ignored.iter().collect();
        let is_own = |path: &RepoPath| {
            !path.name().starts_with(b".") && !(self.is_cache)(&Disk(self.worktree), path) && !ignored.contains(path)
        };
        let walk = walkdir::WalkDir::new(self.in_worktree(directory)).min_depth(1).max_depth(depth).into_iter();
        let entries = walk.filter_entry(|entry| {
            relative(entry).is_some_and(|path| (entry.file_type().is_dir() || is_wanted(&path)) && is_own(&path))
        });
        entries.flatten().filter(|entry| !entry.file_type().is_dir()).filter_map(|entry| relative(&entry)).collect()
    }

    /// The words of every check's command, where `NAME=value` and `--option=value` are two words.
    pub fn check_words(&self) -> Vec<String> {
        let env = Environment::default();
        let commands = self.plan.checks.iter().flat_map(|check| expanded_commands(&check.run.to_string(), &env));
        commands.flatten().flat_map(|word| word.split('=').map(String::from).collect::<Vec<_>>()).collect()
    }
}

/// Each simple command in `script`, as its words and then the values that it assigns, with `~` and variables filled in.
pub fn expanded_commands(script: &str, env: &Environment) -> Vec<Vec<String>> {
    let mut env = env.clone();
    // The shell sets the first two itself. The third is a list of tools, and never one path.
    ["PWD", "OLDPWD", "PATH"].into_iter().for_each(|name| env.set(name, "."));
    // What the grammar cannot read may still run, so its words are read without the syntax around them.
    let bare = || line::commands(&format!(": {}", script.replace(|it| "\"'`()[]{};&|<>#\\\n".contains(it), " ")));
    let commands = line::commands(script).or_else(bare).into_iter().flatten().map(|command| {
        let words = command.words.iter().map(|word| (None, word));
        let values =
            command.assignments.iter().flat_map(|(name, values)| values.iter().map(move |it| (Some(name), it)));
        let expanded = words.chain(values).map(|(name, word)| {
            let value = word.expand(|variable| Some(env.get(variable)?.to_string_lossy().into_owned()));
            name.into_iter().for_each(|name| env.set(name, &value));
            value
        });
        expanded.collect()
    });
    commands.collect()
}
