//! Running the installs and `setup`, and telling when they are due.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;

use super::ignored::is_dependency_directory;
use super::steps::Steps;
use super::{Context, ProvisionError};
use crate::engine::worktree::sandbox::Policy;
use crate::engine::worktree::{dependency_watch, isolation};
use crate::git::private::Occupant;
use crate::git::snapshot::SizeLimit;
use crate::git::worktree::Worktree;
use crate::lang::install::Install;
use crate::lang::toolchain::{ProvisionRecord, Role, Site};
use crate::lang::{self, TOOLCHAINS};
use crate::model::check::Ending;
use crate::model::error::Problem;
use crate::model::exit::Code;
use crate::model::hash::hash_parts;
use crate::model::path::RepoPath;
use crate::model::plan::{Check, CommandLine};
use crate::model::progress::Progress;
use crate::model::text::last_lines;
use crate::rules::globs::Globs;
use crate::store::output::last_words;
use crate::sys::disk::{self, Disk};
use crate::sys::environment::Environment;
use crate::sys::process::Job;
use crate::sys::stat::{Stat, stamp};

/// Which of the [`Steps`] have to run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Due {
    Nothing,
    Builds,
    Everything,
}

/// An agent builds for itself, so in its worktree only other commands or lockfiles count.
pub fn due(site: &Site, steps: &Steps, worktree: &Worktree, record: &mut ProvisionRecord) -> Due {
    let (last, commands) = (&mut record.setup, steps.all());
    let paths = in_worktree(site, &last.lockfiles);
    let old_stamp = std::mem::replace(&mut last.stamp, stamp(&paths));
    let is_installed = || !last.content.is_empty() && (old_stamp == last.stamp || last.content == digest(&paths));
    if last.commands != commands || !commands.is_empty() && !is_installed() {
        return Due::Everything;
    }
    if site.role == Role::Maker
        || steps.builds.is_empty() && (steps.installs.is_empty() || site.plan.setup_inputs.is_empty())
    {
        return Due::Nothing;
    }
    let is_built = match (&last.tree, worktree.snapshots.tree()) {
        (Some(last), Some(now)) if last == now => true,
        // `git gc` may have taken the last tree.
        (Some(last), Some(now)) if !site.plan.setup_inputs.is_empty() => {
            worktree.repo().differing_paths(last, now).is_ok_and(|paths| !has_an_input(site, &paths))
        }
        _ => false,
    };
    let is_there = |path: &RepoPath| Stat::of(&site.in_worktree(path)).is_some();
    match is_built && record.setup_output.made_by_builds.iter().all(is_there) {
        true => Due::Nothing,
        false if last.builds_keep_dependencies => Due::Builds,
        false => Due::Everything,
    }
}

/// One that `setup_inputs` names, or a script that `setup` runs.
fn has_an_input(site: &Site, paths: &[RepoPath]) -> bool {
    let inputs = Globs::floating(&site.plan.setup_inputs);
    let scripts = |command| lang::commands::scripts(&Check::shell(command), &Disk(site.worktree)).files;
    let scripts: Vec<_> = site.plan.setup.iter().flat_map(scripts).collect();
    paths.iter().any(|path| inputs.covers(path) || scripts.contains(path))
}

pub struct SetupRunner<'a> {
    pub context: Context<'a>,
    pub site: &'a Site<'a>,
    pub worktree: &'a mut Worktree,
    pub record: &'a mut ProvisionRecord,
    pub env: Environment,
    /// The worktree goes to an agent, who may have to mend what makes a command fail.
    pub may_fail: bool,
}

impl SetupRunner<'_> {
    /// Returns the installs that failed while `setup` had yet to run, since it may provide what they need.
    pub fn run<'s>(&mut self, steps: &'s Steps, due: Due) -> Result<Vec<&'s Install>, ProvisionError> {
        let mut failed = Vec::new();
        if due == Due::Everything {
            for install in &steps.from_lockfiles {
                match self.install(install) {
                    Err(_) if !self.site.plan.setup.is_empty() => failed.push(install),
                    installed => installed?,
                }
            }
            self.run_recorded(&steps.installs, "setup")?;
        }
        let (made_before, began) = (self.record.setup_output.made_by_setup.clone(), self.record.now()?);
        self.run_recorded(&steps.builds, "setup")?;
        let output = &mut self.record.setup_output;
        output.made_by_builds.extend(output.made_by_setup.difference(&made_before).cloned());
        self.record.setup.builds_keep_dependencies =
            self.site.role == Role::Checker && !steps.builds.is_empty() && !self.wrote_dependencies_since(began);
        Ok(failed)
    }

    pub fn install(&mut self, install: &Install) -> Result<(), ProvisionError> {
        if which::which_in(install.program, self.env.get("PATH"), self.site.worktree).is_err() && !self.may_fail {
            let message = format!(
                "the lockfile has to be installed with `{}`, but {} is not on PATH",
                install.command, install.program
            );
            let hint = "install that program, or put a command that installs it in `setup`";
            return Err(ProvisionError::Other(Problem::new(Code::Inconclusive, message).hint(hint).into()));
        }
        self.run_recorded(std::slice::from_ref(&install.command), "installing from the lockfile")
    }

    fn wrote_dependencies_since(&self, began: i64) -> bool {
        let mut places = self.record.made_paths(&self.site.relocation.worktree).into_iter().filter(|place| {
            let (above, name) = (place.parent().unwrap_or(place), place.file_name().unwrap_or_default());
            is_dependency_directory(above, &name.as_encoded_bytes().into())
        });
        places.any(|place| dependency_watch::files(&place).any(|it| Stat::of(&it).is_none_or(|it| it.ctime >= began)))
    }

    fn run_recorded(&mut self, commands: &[String], what: &str) -> Result<(), ProvisionError> {
        if commands.is_empty() {
            return Ok(());
        }
        let tree = self.worktree.snapshots.take(SizeLimit::HoldBackLarge)?.tree;
        self.record.setup_output.before_setup = Some((tree, self.worktree.snapshots.manifest().ignored()));
        self.record.save()?;
        let began = self.record.now()?;
        let ran = commands.iter().try_for_each(|command| self.run_one(command, what));
        let recorded = self.record.note_writes_since(began);
        let recorded = recorded.and_then(|()| record_output(self.worktree, self.record, |_| true));
        ran.and(recorded.map_err(Into::into))
    }

    fn run_one(&self, command: &str, what: &str) -> Result<(), ProvisionError> {
        let (context, worktree) = (self.context, &*self.worktree);
        context.observer.progress(Progress::Doing(&format!("setup: {command}")));
        let line = CommandLine::Shell(command.into());
        let job = Job::new(&line, worktree.root(), &self.env, context.plan.timeout);
        let job = Job { spare_detached: true, locks: vec![&worktree.lock], ..job };
        let policy = Policy::new(context.workspace, context.plan);
        let (ending, said) =
            last_words(|listener| isolation::run(worktree.repo(), Occupant::Setup, policy, job, listener))?;
        if ending == Ending::Code(0) || self.may_fail {
            return Ok(());
        }
        disk::check_room(worktree.root())?;
        let message = format!("{what} `{command}` {ending}\n{}", last_lines(&said, 20));
        let hint = match what {
            "setup" => "make that command work in a fresh clone, and try again",
            _ => "make that command work in a fresh clone, or put the install that works in `setup`",
        };
        Err(ProvisionError::SetupFailed(Problem::new(Code::Inconclusive, message.trim_end()).hint(hint)))
    }
}

/// Notes what `setup` made, however it ended. Of the tracked files that it rewrote, it puts back the chosen ones.
pub fn record_output(
    worktree: &mut Worktree,
    record: &mut ProvisionRecord,
    is_put_back: fn(&RepoPath) -> bool,
) -> Result<()> {
    let Some((tree, ignored)) = record.setup_output.before_setup.take() else { return Ok(()) };
    if worktree.repo().has_object(&tree) {
        let after = worktree.snapshots.take(SizeLimit::HoldBackLarge)?;
        let deltas = worktree.repo().diff_trees(&tree, &after.tree)?;
        let (new, rewritten): (Vec<_>, Vec<_>) = deltas.into_iter().partition(|delta| delta.old.is_none());
        let put_back: Vec<_> = rewritten.into_iter().map(|delta| delta.path).filter(is_put_back).collect();
        worktree.restore(&tree, &put_back)?;
        let mut made = worktree.snapshots.manifest().ignored();
        made.retain(|path| ignored.binary_search(path).is_err());
        made.extend(new.into_iter().map(|delta| delta.path).chain(after.held_back.into_iter().map(|(path, _)| path)));
        record.setup_output.made_by_setup.extend(made);
    }
    record.save()
}

/// Notes the files that decide what `setup` installs, some of which may not be there yet.
pub fn mark_done(site: &Site, steps: &Steps, record: &mut ProvisionRecord) {
    let known = || lang::facts().flat_map(|facts| facts.lockfiles);
    let is_known = |it: &RepoPath| lang::is_lockfile(it) || known().any(|(name, _)| name.as_bytes() == it.name());
    let mut directories = site.working_directories();
    directories.extend(steps.from_lockfiles.iter().map(|install| install.directory.clone()));
    directories.extend(site.nearby_files(&is_known).iter().filter_map(RepoPath::parent));
    let mut watched: Vec<_> = TOOLCHAINS.iter().flat_map(|toolchain| toolchain.setup_inputs(site)).collect();
    for directory in directories {
        let is_there = |name: &str| site.in_worktree(&directory.join(name)).exists();
        let in_use =
            known().filter(|(manifest, locks)| directory.is_root() || is_there(manifest) || locks.iter().any(is_there));
        watched.extend(
            in_use.flat_map(|(manifest, locks)| locks.iter().chain([*manifest])).map(|name| directory.join(name)),
        );
    }
    let paths = in_worktree(site, &watched);
    (record.setup.stamp, record.setup.content, record.setup.lockfiles) = (stamp(&paths), digest(&paths), watched);
}

fn in_worktree(site: &Site, files: &[RepoPath]) -> Vec<PathBuf> {
    files.iter().map(|file| site.in_worktree(file)).collect()
}

/// A file that is missing counts as empty.
fn digest(files: &[PathBuf]) -> String {
    hash_parts(files.iter().map(|file| fs::read(file).unwrap_or_default()))
}
