//! Makes a worktree ready to run the project: dependencies, `setup`, `copy`, and an environment that leads to its code.
//!
//! It runs before every turn and every trial. So each part notes in the memo what it has done, does nothing while
//! that holds, and strikes the note out before it starts work, so that the next call mends what a kill left.

pub mod ignored;
pub mod memo;
pub mod mirror;
pub mod outside;
mod setup;
pub mod variables;

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::{Context, Result};

use crate::lang::javascript::local_packages;
use crate::lang::python::virtualenv;
use crate::model::error::Problem;
use crate::model::exit::Code;
use crate::model::path::RepoPath;
use crate::model::plan::Plan;
use crate::sys::disk::Disk;
use crate::sys::environment::Environment;
use crate::sys::relocation::Relocation;
use ignored::Survey;
pub use ignored::learn_secrets;
use memo::{Memo, RefreshPolicy};
use mirror::Mirror;
use setup::Setup;

/// Deep enough for `packages/name/package.json`.
const MANIFEST_DEPTH: usize = 3;

pub struct Site<'a> {
    pub checkout: &'a Path,
    /// The topmost ignored entries of the user's checkout, well-known caches included.
    pub checkout_ignored: &'a [RepoPath],
    pub worktree: &'a Path,
    pub role: Role,
    /// An existing private directory that lives and dies with this worktree.
    pub memo: &'a Path,
    pub plan: &'a Plan,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Maker,
    Checker,
}

#[derive(Clone, Debug, Default)]
pub struct Prepared {
    /// For the agent or the check.
    pub env: Environment,
    /// What we put there. It never enters a snapshot, is never wiped from the checker, and is not a person's work.
    pub kept: Vec<RepoPath>,
    /// Ignored files that the checkout has among its sources, and that we left out.
    pub lacking: Vec<RepoPath>,
    pub ran_setup: bool,
}

pub fn prepare(site: &Site, run_setup: &mut dyn FnMut(&str, &Environment) -> Result<()>) -> Result<Prepared> {
    let relocation = Relocation::new(site.checkout, site.worktree);
    let mut memo = Memo::open(site.memo);
    outside::refuse_commands_that_enter_the_checkout(site, &relocation)?;
    outside::link_path_dependencies(site, &relocation, &mut memo)?;

    let setup = Setup::of(site);
    let is_first = is_first_use(site.worktree);
    memo.refresh_policy = match site.role {
        Role::Maker => RefreshPolicy::KeepEdits,
        Role::Checker if setup.differs_from_the_last(&memo) || is_first && setup.is_empty() => RefreshPolicy::Compare,
        Role::Checker if setup.is_empty() => RefreshPolicy::UndoEdits,
        Role::Checker => RefreshPolicy::FollowSource,
    };
    let mut prepared = bring_ignored_files(site, &relocation, &mut memo)?;
    match setup.run(site, &prepared.env, &mut memo, run_setup) {
        Ok(ran) => prepared.ran_setup = ran,
        // Nobody asked for this install, so where it cannot be done the checkout's dependencies have to serve.
        Err(error) if setup.is_inferred && !is_interruption(&error) => {
            memo.refresh_policy = RefreshPolicy::Compare;
            prepared = bring_ignored_files(site, &relocation, &mut memo)?;
            setup.run(site, &prepared.env, &mut memo, &mut |_, _| Ok(()))?;
        }
        Err(error) => return Err(error),
    }
    prepared.lacking.retain(|path| !site.in_worktree(path).exists());
    memo.save()?;
    Ok(prepared)
}

/// Brings what the worktree needs of the checkout's ignored files.
pub fn bring_ignored_files(site: &Site, relocation: &Relocation, memo: &mut Memo) -> Result<Prepared> {
    let mut env = Environment::default();
    let interpreters = virtualenv::discover(site, relocation, memo);
    let places = interpreters.iter().filter_map(|interpreter| interpreter.place.clone());
    let mut kept: Vec<RepoPath> = places.filter(|place| site.has_room_for(place)).collect();
    let Survey { mut wanted, lacking } = Survey::of(site, &kept, &virtualenv::source_roots(&interpreters));
    // What is there, and not by our doing, belongs to the snapshot.
    wanted.retain(|path| {
        let is_ours = memo.notes.brought.contains(path) || ignored::is_dependency_directory(path);
        site.has_room_for(path) && (is_ours || site.in_worktree(path).symlink_metadata().is_err())
    });
    kept.extend(wanted.iter().cloned());
    memo.keep_only(site, &kept)?;

    for path in &wanted {
        let (source, copy) = (site.in_checkout(path), site.in_worktree(path));
        let [sources, copies] = [&source, &copy].map(|root| ignored::signs_of_change(path, root));
        let bring = || Mirror::new(relocation).bring(&source, &copy).with_context(|| format!("cannot copy {path}"));
        memo.refresh(&path.to_text(), &sources, &copies, bring)?;
    }
    local_packages::refresh(site, relocation, &wanted)?;
    if site.role == Role::Checker {
        virtualenv::extensions::refuse_stale(site, &wanted)?;
    }
    variables::redirect(site, relocation, &mut env);
    virtualenv::make_virtualenvs(site, relocation, &interpreters, memo, &mut env)?;
    Ok(Prepared { env, kept, lacking, ran_setup: false })
}

/// Whether this process has yet to prepare `worktree`.
pub fn is_first_use(worktree: &Path) -> bool {
    static USED: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());
    USED.lock().map_or(true, |mut used| used.insert(worktree.to_owned()))
}

pub fn is_interruption(error: &anyhow::Error) -> bool {
    error.downcast_ref::<Problem>().is_some_and(|problem| problem.code == Code::Stopped)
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
    pub fn top_files(&self, names: &[&str]) -> Vec<RepoPath> {
        let directories = self.working_directories();
        let paths = directories.iter().flat_map(|directory| names.iter().map(|name| directory.join(name)));
        paths.filter(|path| self.in_worktree(path).exists()).collect()
    }

    /// The files with one of these names in and near the working directories. It reads many directories.
    pub fn nearby_files(&self, names: &[&str]) -> BTreeSet<RepoPath> {
        let is_named = |path: &Path| names.iter().any(|name| path.file_name().is_some_and(|own| own == *name));
        self.working_directories().iter().flat_map(|it| self.files_under(it, MANIFEST_DEPTH, &is_named)).collect()
    }

    /// The project's own files in the worktree, of those that are wanted.
    pub fn files_under(&self, directory: &RepoPath, depth: usize, is_wanted: &dyn Fn(&Path) -> bool) -> Vec<RepoPath> {
        let relative = |entry: &walkdir::DirEntry| entry.path().strip_prefix(self.worktree).ok().map(RepoPath::from);
        let ignored: HashSet<_> = self.checkout_ignored.iter().collect();
        let is_own = |path: RepoPath| {
            !path.name().starts_with(b".")
                && !crate::lang::is_cache(&Disk(self.worktree), &path)
                && !ignored.contains(&path)
        };
        let walk = walkdir::WalkDir::new(self.in_worktree(directory)).min_depth(1).max_depth(depth).into_iter();
        let entries = walk.filter_entry(|entry| {
            (entry.file_type().is_dir() || is_wanted(entry.path())) && relative(entry).is_some_and(is_own)
        });
        entries.flatten().filter(|entry| !entry.file_type().is_dir()).filter_map(|entry| relative(&entry)).collect()
    }

    /// The words of every check's command.
    pub fn check_words(&self) -> Vec<String> {
        self.plan.checks.iter().flat_map(|check| words(&check.run.to_string())).collect()
    }
}

/// A shell command's words, apart from operators and from the names of assignments and options.
pub fn words(command: &str) -> Vec<String> {
    let mut words: Vec<String> = Vec::new();
    for word in shlex::split(command).unwrap_or_default() {
        if words.ends_with(&["sh".into(), "-c".into()]) || words.ends_with(&["bash".into(), "-c".into()]) {
            words.extend(self::words(&word));
        } else {
            words.extend(word.split([';', '&', '|', '(', ')', '=']).filter(|part| !part.is_empty()).map(String::from));
        }
    }
    words
}
