//! One run of one check: under its lock, between two fingerprints of the tree.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::command::CheckCommand;
use super::failures_so_far::FailuresSoFar;
use super::instrument::Instruments;
use super::obstacles::{Complaints, Executed, Surroundings};
use super::output_paths::Relocator;
use super::submodule_edits;
use super::written::{Programs, fingerprint, mark_moved};
use crate::engine::workspace::Workspace;
use crate::engine::worktree::isolation;
use crate::engine::worktree::sandbox::Policy;
use crate::git::private::Occupant;
use crate::git::snapshot::{SizeLimit, Snapshots};
use crate::git::submodule_watch::SubmoduleWatch;
use crate::lang::check_run::CheckSetting;
use crate::lang::selection::Selection;
use crate::model::check::{CheckResult, Ending, Outcome, Reason};
use crate::model::error::Problem;
use crate::model::exit::Code;
use crate::model::hash::short_hash;
use crate::model::id::ObjectId;
use crate::model::path::RepoPath;
use crate::model::plan::{Check, Plan};
use crate::model::progress::{Observer, Progress};
use crate::shell::exit_code::SWALLOWED;
use crate::store::output::OutputFile;
use crate::sys::disk::Disk;
use crate::sys::environment::Environment;
use crate::sys::lock::{Attempt, Holder, Lock};
use crate::sys::process::{Job, Wiring};
use crate::sys::stat::Stat;

const COUNTING_INTERVAL: Duration = Duration::from_millis(100);

/// Where and how checks run.
pub struct CheckRunner<'a> {
    pub workspace: &'a Workspace,
    pub plan: &'a Plan,
    pub snapshots: &'a mut Snapshots,
    pub place: Place<'a>,
    pub env: &'a Environment,
    pub observer: &'a dyn Observer,
    /// Queue for a lock that is held, rather than give up.
    pub wait: bool,
    /// How output reaches the observer; `None` for not at all.
    pub shown: Option<Wiring>,
}

#[derive(Clone, Copy)]
pub enum Place<'a> {
    /// The user's own worktree, which anyone may be writing.
    Shared,
    /// A checker that holds `tree`, where whatever is written is the check's doing.
    Checker { tree: &'a ObjectId, lock: &'a Lock, is_baseline: bool },
}

/// The options of one run of a check.
#[derive(Clone, Copy, Default)]
pub struct RunOptions<'a> {
    pub thorough: bool,
    /// Tell the observer of failing tests while the check goes on.
    pub tells_failures: bool,
    /// Run just these tests, where the runners can be told so.
    pub only: Option<Selection<'a>>,
    pub baseline: Option<&'a Outcome>,
    pub output_file: Option<&'a Path>,
    /// The check has changed these before, so it may write them again as they are.
    pub rewritten_before: &'a [RepoPath],
}

pub fn busy(check: &Check, holder: Option<Holder>) -> anyhow::Error {
    let message = match holder {
        Some(holder) if holder.what == check.name => format!("`{}` is already running: {holder}", check.name),
        Some(holder) => format!("`{}` shares its lock with `{}`, which is running: {holder}", check.name, holder.what),
        None => format!("`{}` is already running", check.name),
    };
    Problem::new(Code::Busy, message).hint("add --wait to queue behind it").into()
}

impl CheckRunner<'_> {
    pub fn run(&mut self, check: &Check, options: RunOptions<'_>) -> Result<CheckResult> {
        let lock = self.lock(check)?;
        let repo = self.snapshots.repo.clone();
        let (tree, held_back, head) = match self.place {
            Place::Shared => {
                self.snapshots.take(SizeLimit::HoldBackLarge).map(|it| (it.tree, it.held_back, repo.head()))?
            }
            Place::Checker { tree, .. } => (tree.clone(), Vec::new(), None),
        };
        let directory = repo.root().join(check.cwd.as_path()).components().collect::<PathBuf>();
        let programs = Programs::of(check, repo.root(), &directory, self.env);

        let submodules = SubmoduleWatch::start(self.snapshots)?;
        let began = Instant::now();
        // Output that a person has seen is not printed a second time.
        let observer = self.shown.is_none().then_some(self.observer);
        let (outcome, has_output) = Surroundings { check, root: repo.root(), env: self.env, observer }
            .execute(|| self.execute(check, options, &directory, &lock))?;
        let mut result = CheckResult { name: check.name.clone(), outcome, tree, ..CheckResult::default() };
        result.uncommitted = held_back.into_iter().map(|(path, _)| path).collect();
        result.seconds = began.elapsed().as_secs_f64();
        result.output =
            options.output_file.filter(|_| has_output).and_then(|it| Some(it.file_name()?.to_str()?.into()));

        fingerprint(self.snapshots, self.place, self.plan, check, options.rewritten_before, &mut result)?;
        match self.place {
            Place::Shared => submodule_edits::note_shared(submodules, check, &mut result)?,
            Place::Checker { is_baseline, .. } => submodule_edits::note_checkers(submodules, is_baseline, &mut result)?,
        }
        if matches!(self.place, Place::Shared) && check.inputs.is_empty() && repo.head() != head {
            result.moved.push("HEAD".into());
        }
        for program in programs.changed() {
            let shown = program.strip_prefix(repo.root()).unwrap_or(program).to_string_lossy().into_owned();
            if !result.moved.contains(&shown) {
                result.moved.push(shown);
            }
        }
        if !result.moved.is_empty() {
            mark_moved(&mut result, self.place);
        }
        Ok(result)
    }

    fn lock(&self, check: &Check) -> Result<Lock> {
        let path = self.workspace.layout.check_lock(check, self.snapshots.repo.root());
        let lock = match Lock::attempt(&path)? {
            Attempt::Taken(lock) => lock,
            Attempt::Busy(holder) if !self.wait => return Err(busy(check, holder)),
            Attempt::Busy(holder) => {
                let holder = holder.map(|holder| format!(": {holder}")).unwrap_or_default();
                self.observer
                    .progress(Progress::Notice(&format!("waiting for the lock on `{}`{holder}", label(check))));
                Lock::wait(&path)?
            }
        };
        lock.announce(label(check), self.workspace.here.root());
        Ok(lock)
    }

    fn execute(&self, check: &Check, options: RunOptions<'_>, directory: &Path, lock: &Lock) -> Result<Executed> {
        let root = self.snapshots.repo.root();
        if !directory.is_dir() {
            let summary = format!("the check's directory, {}, does not exist", check.cwd);
            let (excerpt, signature) = (summary.clone(), short_hash(&summary));
            return Ok((
                Outcome { reason: Some(Reason::NotFound), summary, excerpt, signature, ..Outcome::default() },
                false,
                Complaints::default(),
            ));
        }
        // A check in place needs no home directory, which a service account may not be able to write.
        let mut temporary = None;
        let scratch = match self.workspace.layout.private_directory("scratch") {
            Ok(scratch) => scratch,
            Err(_) => temporary.insert(tempfile::tempdir()?).path().to_owned(),
        };
        let manifest = self.snapshots.manifest();
        let (ignored, backdated) = (&manifest.ignored(), &|| manifest.files_where(Stat::is_backdated));
        let RunOptions { thorough, tells_failures, only, baseline, output_file, .. } = options;
        let (jobs, is_shown) = (self.plan.jobs, self.shown.is_some());
        let directories_with = &|names| manifest.directories_with(names);
        let is_for_a_run = !is_shown && matches!(self.place, Place::Checker { .. });
        let setting = CheckSetting {
            is_for_a_run,
            directories_with,
            check,
            root,
            directory,
            jobs,
            is_shown,
            thorough,
            tells_failures,
            ignored,
            backdated,
        };
        let instruments = Instruments::prepare(setting, only, &scratch, self.env)?;
        let (command, env) = instruments.as_ref().map_or((&check.run, self.env), |it| (&it.run.command, &it.run.env));
        let mut env = env.clone();

        let wiring = self.shown.unwrap_or(Wiring::Merged);
        if wiring == Wiring::Terminal {
            // Nobody could quit a pager.
            ["PAGER", "GIT_PAGER"].into_iter().for_each(|name| env.set(name, "cat"));
        }
        let mut locks = vec![lock];
        if let Place::Checker { lock, .. } = self.place {
            locks.push(lock);
            // Runners then neither watch, nor write a missing snapshot, nor adopt a server that is already up.
            env.set_default("CI", "true");
        }
        let CheckCommand { line: command, reports_swallowing } = &CheckCommand::new(check, command, &env);
        let job = Job { wiring, spare_detached: true, locks, ..Job::new(command, directory, &env, check.timeout) };

        let roots = &[root, &scratch];
        let mut reader = crate::lang::output_reader(check, roots)?;
        let watched = instruments.as_ref().filter(|_| tells_failures);
        let mut so_far = watched.map(|instruments| FailuresSoFar::new(check, roots, instruments.reports_so_far()));
        let mut file = output_file.map(OutputFile::new);
        let mut relocator = self.shown.map(|_| Relocator::new(root, self.workspace.here.root()));
        let (mut is_reporting, mut counted) = (false, Instant::now());
        let mut listener = |_, chunk: &[u8]| {
            reader.feed(chunk);
            if !is_reporting && reader.is_reporting() {
                is_reporting = true;
                self.observer.progress(Progress::Reporting(&check.name));
            }
            if is_reporting && counted.elapsed() > COUNTING_INTERVAL {
                counted = Instant::now();
                self.observer.progress(Progress::TestsDone(reader.tests_done()));
            }
            for failure in so_far.iter_mut().flat_map(|so_far| so_far.after(chunk)) {
                self.observer.progress(Progress::Failing(&check.name, &failure));
            }
            file.iter_mut().for_each(|file| file.push(chunk));
            relocator.iter_mut().for_each(|it| self.observer.progress(Progress::Output(&it.pass(chunk))));
            ControlFlow::Continue(())
        };
        let ending = match self.place {
            Place::Shared => job.run(&mut listener),
            Place::Checker { .. } => isolation::run(
                &self.snapshots.repo,
                Occupant::Check,
                Policy::new(self.workspace, self.plan),
                job,
                &mut listener,
            ),
        };
        relocator.into_iter().for_each(|it| self.observer.progress(Progress::Output(&it.finish())));
        let mut ending = ending?;
        if *reports_swallowing && ending == Ending::Code(SWALLOWED) {
            ending = Ending::Code(0);
            reader.swallowed_a_failure();
        }
        instruments.map_or(Ok(()), |instruments| instruments.collect(&mut reader))?;
        let complaints = Complaints::of(&mut reader);
        Ok((reader.finish_in(&Disk(root), ending, baseline), file.map_or(Ok(false), OutputFile::finish)?, complaints))
    }
}

/// The name that is shown to other users and to the agent.
pub fn label(check: &Check) -> &str {
    if check.hidden { "a hidden check" } else { &check.name }
}
