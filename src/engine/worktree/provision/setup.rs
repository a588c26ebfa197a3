//! Running `setup`: in a new worktree, and again when a lockfile or the command changes.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;

use super::{Context, ProvisionError};
use crate::engine::worktree::isolation;
use crate::engine::worktree::sandbox::Policy;
use crate::git::private::Occupant;
use crate::git::snapshot::SizeLimit;
use crate::git::worktree::Worktree;
use crate::lang::toolchain::{ProvisionRecord, Role, SetupRun, Site};
use crate::lang::{self, TOOLCHAINS};
use crate::model::check::Ending;
use crate::model::error::Problem;
use crate::model::exit::Code;
use crate::model::hash::hash_parts;
use crate::model::path::RepoPath;
use crate::model::plan::CommandLine;
use crate::model::progress::Progress;
use crate::model::text::{last_lines, shell_word};
use crate::store::output::last_words;
use crate::sys::environment::Environment;
use crate::sys::process::Job;
use crate::sys::stat::stamp;

/// The plan's. Without one, a checker installs from each lockfile that differs from the checkout's.
pub fn commands(site: &Site) -> Vec<String> {
    if !site.plan.setup.is_empty() || site.role == Role::Maker {
        return site.plan.setup.clone();
    }
    let installers: Vec<_> = lang::facts().flat_map(|facts| facts.installers).collect();
    let mut commands = Vec::new();
    for entry in site.checkout_ignored {
        let Some(directory) = entry.parent() else { continue };
        for (sign, lockfile, command) in &installers {
            let is_installed = sign.split('/').next().is_some_and(|name| name.as_bytes() == entry.name())
                && site.in_checkout(&directory.join(sign)).exists();
            if is_installed && differs(site, &directory.join(lockfile)) {
                commands.push(format!("cd ./{} && {command}", shell_word(&directory.to_text())));
            }
        }
    }
    commands
}

/// Whether `commands` have yet to run on these lockfiles. If so, they go on record as the next to [`run`].
pub fn is_due(site: &Site, commands: &[String], record: &mut ProvisionRecord) -> bool {
    let last = &mut record.setup;
    let paths = in_worktree(site, &last.lockfiles);
    let old_stamp = std::mem::replace(&mut last.stamp, stamp(&paths));
    let is_done = last.commands == commands
        && !last.content.is_empty()
        && (old_stamp == last.stamp || last.content == digest(&paths));
    if !is_done {
        *last = SetupRun { commands: commands.to_vec(), ..SetupRun::default() };
    }
    !is_done && !commands.is_empty()
}

pub fn run(
    context: Context<'_>,
    worktree: &mut Worktree,
    record: &mut ProvisionRecord,
    env: &Environment,
    may_fail: bool,
) -> Result<(), ProvisionError> {
    let tree = worktree.snapshots.take(SizeLimit::HoldBackLarge)?.tree;
    record.setup_output.before_setup = Some((tree, worktree.snapshots.manifest().ignored()));
    record.setup_output.setup = context.plan.setup.clone();
    record.save()?;
    let mut env = env.clone();
    TOOLCHAINS.iter().for_each(|toolchain| toolchain.before_setup(&mut env));
    let began = record.now()?;
    let ran = record.setup.commands.iter().try_for_each(|command| {
        context.observer.progress(Progress::Doing(&format!("setup: {command}")));
        let line = CommandLine::Shell(command.into());
        let job = Job::new(&line, worktree.root(), &env, context.plan.timeout);
        let job = Job { spare_detached: true, locks: vec![&worktree.lock], ..job };
        let policy = Policy::new(context.workspace, context.plan);
        let (ending, said) =
            last_words(|listener| isolation::run(worktree.repo(), Occupant::Setup, policy, job, listener))?;
        if ending == Ending::Code(0) || may_fail {
            return Ok(());
        }
        let message = format!("setup `{command}` {ending}\n{}", last_lines(&said, 20));
        let hint = "make that command work in a fresh clone, and try again";
        Err(ProvisionError::SetupFailed(Problem::new(Code::Inconclusive, message.trim_end()).hint(hint)))
    });
    let recorded = record.note_writes_since(began).and_then(|()| record_output(worktree, record, |_| true));
    ran.and(recorded.map_err(Into::into))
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
pub fn mark_done(site: &Site, record: &mut ProvisionRecord) {
    let known = || lang::facts().flat_map(|facts| facts.lockfiles);
    let is_known = |it: &RepoPath| lang::is_lockfile(it) || known().any(|(name, _)| name.as_bytes() == it.name());
    let mut directories = site.working_directories();
    directories.extend(site.nearby_files(&is_known).iter().filter_map(RepoPath::parent));
    let mut watched: Vec<_> = TOOLCHAINS.iter().flat_map(|toolchain| toolchain.setup_inputs(site)).collect();
    for directory in directories {
        let is_there = |name: &&str| site.in_worktree(&directory.join(name)).exists();
        for (manifest, locks) in known() {
            if locks.iter().any(|lock| is_there(&lock)) {
                watched.extend(locks.iter().filter(is_there).map(|lock| directory.join(lock)));
            } else if directory.is_root() || is_there(manifest) {
                watched.extend(locks.iter().chain([*manifest]).map(|name| directory.join(name)));
            }
        }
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

fn differs(site: &Site, lockfile: &RepoPath) -> bool {
    match (fs::read(site.in_worktree(lockfile)), fs::read(site.in_checkout(lockfile))) {
        (Ok(ours), Ok(theirs)) => ours != theirs && !site.checkout_ignored.contains(lockfile),
        _ => false,
    }
}
