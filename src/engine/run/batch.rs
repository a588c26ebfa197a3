//! Many runs at once: several specs, several agents racing on each, or both.
//!
//! An interrupt or a `stop` ends a whole process, so each run is driven by a child process of its own. This process
//! creates the runs, holds the locks of the queued ones, and reads the journals of those that are going on.

use std::path::{Path, PathBuf};
use std::thread::JoinHandle;
use std::time::Duration;

use anyhow::{Result, bail};

use super::start::{self, Origin, Request};
use super::{control, driver};
use crate::engine::workspace::Workspace;
use crate::model::check::Ending;
use crate::model::error::Problem;
use crate::model::event::Event;
use crate::model::exit::{Code, Exit};
use crate::model::plan::CommandLine;
use crate::model::progress::{Observer, Progress, Unobserved};
use crate::model::text::{last_lines, one_line};
use crate::rules::decide;
use crate::store::output::last_words;
use crate::store::record::Record;
use crate::store::summary::{QUEUED, Summary};
use crate::sys::environment::Environment;
use crate::sys::lock::{Attempt, Lock};
use crate::sys::process::{self, Job};
use crate::sys::thread::joined;
use crate::sys::{disk, signal};

/// Each run that waits holds a file open, and macOS allows a process 256.
pub const MOST_RUNS: usize = 200;

/// The runs for one spec. Where there are several they race, each named with its label.
pub type SpecRuns = Vec<(String, Request)>;

pub struct FinishedRun {
    pub record: Record,
    pub summary: Summary,
    pub spec: usize,
    /// It was the first of a race to be green.
    pub won: bool,
    /// The tool's own failure, where that is what ended the run's process.
    pub error: Option<String>,
}

pub struct BatchRun {
    pub record: Record,
    spec: usize,
    stage: Stage,
    pub error: Option<String>,
}

enum Stage {
    Queued {
        _lock: Lock,
    },
    Going(JoinHandle<Result<()>>),
    /// Ended, waiting for other runs, or at a gate that anyone may answer.
    Resting,
}

/// Returns once every run has ended or reached a gate. At most `parallel` go on at a time.
pub fn run(
    workspace: &Workspace,
    specs: Vec<SpecRuns>,
    parallel: usize,
    observer: &dyn Observer,
) -> Result<Vec<FinishedRun>> {
    let members = record_runs(workspace, specs, observer)?;
    let finished = supervise(workspace, members, parallel, observer, &mut |_| Ok(false))?;
    // A bare `git loop land` should mean the winner, and not whichever competing run was created last.
    finished.iter().rfind(|it| it.won).map_or(Ok(()), |winner| workspace.remember(&winner.record.directory))?;
    Ok(finished)
}

/// All of them start from the commit that is there now, however long they wait.
fn record_runs(workspace: &Workspace, specs: Vec<SpecRuns>, observer: &dyn Observer) -> Result<Vec<BatchRun>> {
    let mut requests = Vec::new();
    for (spec, competing) in specs.into_iter().enumerate() {
        for (label, mut request) in competing {
            if let Some(name) = &mut request.name {
                *name = start::labelled(name, &label);
                start::check_name(name)?;
                if !start::is_free(workspace, &workspace.layout.run(name)) {
                    let problem = Problem::usage(format!("there is already a run, or a branch, named `{name}`"));
                    return Err(problem.hint("choose another --name").into());
                }
            }
            requests.push((spec, label, Origin::of(&workspace.here, request.base.as_deref())?, request));
        }
    }
    let recorded = requests.into_iter().map(|(spec, label, origin, request)| {
        let (_, record) = start::start_as(workspace, request, origin, &label, None, &Unobserved)?.release();
        let lock = driver::claim(workspace, &record.directory)?;
        lock.announce(QUEUED, workspace.here.root());
        observer.event(&record.entries()[0].event, &record.state);
        Ok(BatchRun { record, spec, stage: Stage::Queued { _lock: lock }, error: None })
    });
    recorded.collect()
}

/// Drives the queued runs until none is left. `queue_more` is asked at each look, for runs that wait for others.
/// It says whether any goes on in another process, and so may yet let more begin.
pub(super) fn supervise(
    workspace: &Workspace,
    mut members: Vec<BatchRun>,
    parallel: usize,
    observer: &dyn Observer,
    queue_more: &mut dyn FnMut(&mut [BatchRun]) -> Result<bool>,
) -> Result<Vec<FinishedRun>> {
    let baselines =
        tempfile::Builder::new().prefix("batch-").tempdir_in(workspace.layout.private_directory("scratch")?)?;
    let batch = Batch { workspace, program: process::own_program()?, baselines: baselines.path(), parallel, observer };
    let supervised = batch.take_turns(&mut members, queue_more).inspect_err(|_| signal::interrupt());
    // After a fault of ours, the children have been told to end.
    members.iter_mut().for_each(|member| drop(member.rest()));
    supervised.map(|()| batch.finish(members))
}

struct Batch<'a> {
    workspace: &'a Workspace,
    program: PathBuf,
    baselines: &'a Path,
    parallel: usize,
    observer: &'a dyn Observer,
}

impl Batch<'_> {
    fn take_turns(
        &self,
        members: &mut [BatchRun],
        queue_more: &mut dyn FnMut(&mut [BatchRun]) -> Result<bool>,
    ) -> Result<()> {
        loop {
            members.iter_mut().for_each(|member| member.catch_up(self.observer));
            let decided: Vec<_> = members.iter().filter(|member| member.is_green()).map(|member| member.spec).collect();
            for member in members.iter_mut() {
                self.stop_if_unneeded(member, decided.contains(&member.spec))?;
            }
            let may_get_more = !signal::is_interrupted() && queue_more(members)?;

            let going = members.iter().filter(|member| matches!(member.stage, Stage::Going(_))).count();
            let mut queue: Vec<_> = members.iter_mut().filter(|member| member.is_queued()).collect();
            if going == 0 && !may_get_more && (queue.is_empty() || signal::is_interrupted()) {
                return Ok(());
            }
            self.observer.progress(Progress::Doing(&format!("{going} going on, {} queued", queue.len())));
            queue.truncate(if signal::is_interrupted() { 0 } else { self.parallel - going });
            for member in queue {
                // This gives up the lock, for the child to take.
                member.leave_queue();
                member.stage = Stage::Going(self.drive(&member.record.directory.name));
            }
            // The end of a run is the start of the next, so it is looked for more often than the journals are read.
            let has_ended = |member: &BatchRun| matches!(&member.stage, Stage::Going(child) if child.is_finished());
            let pauses = (0..10).take_while(|_| !members.iter().any(has_ended));
            pauses.for_each(|_| std::thread::sleep(signal::TICK / 10));
        }
    }

    /// Stops a run whose race is `decided`, and lets go of a queued one that someone has asked to stop.
    fn stop_if_unneeded(&self, member: &mut BatchRun, decided: bool) -> Result<()> {
        let (run, state) = (member.record.directory.clone(), &member.record.state);
        let has_lost = decided && state.end.is_none() && !signal::is_interrupted();
        match &member.stage {
            Stage::Queued { .. } if has_lost || run.stop_request().exists() => {
                member.record.append(Event::Ended(decide::stopped(state)), self.observer)?;
                member.record.publish()?;
                member.leave_queue();
            }
            // Repeated, since a driver deletes any stop request when it starts.
            Stage::Going(_) if has_lost => disk::replace(&run.stop_request(), b"")?,
            Stage::Resting if has_lost && member.error.is_none() => {
                control::stop(self.workspace, run)?;
                member.catch_up(self.observer);
            }
            _ => {}
        }
        Ok(())
    }

    fn drive(&self, run: &str) -> JoinHandle<Result<()>> {
        let (program, baselines) = (self.program.to_string_lossy(), self.baselines.to_string_lossy());
        let command = CommandLine::Words([&*program, "take-turn", run, &*baselines].map(String::from).into());
        let root = self.workspace.here.root().to_owned();
        std::thread::spawn(move || {
            let env = Environment::default();
            // The child's own supervisors have decided what may stay, such as a build daemon.
            let job = Job { spare_detached: true, ..Job::new(&command, &root, &env, Duration::MAX) };
            match last_words(|listener| job.run(listener)) {
                Err(_) if signal::is_interrupted() => Ok(()),
                Ok((Ending::Code(code), said)) if [Code::Red, Code::Usage].iter().any(|it| *it as i32 == code) => {
                    bail!("{}", last_lines(&said, 4))
                }
                Ok((Ending::Code(101 | 126 | 127), said)) => bail!("{}", last_lines(&said, 4)),
                ended => ended.map(drop),
            }
        })
    }

    fn finish(&self, members: Vec<BatchRun>) -> Vec<FinishedRun> {
        let competing = |spec: usize| members.iter().enumerate().filter(move |(_, member)| member.spec == spec);
        let winner = |spec: usize| {
            let greens = competing(spec).filter(|(_, member)| member.is_green() && competing(spec).count() > 1);
            greens.min_by_key(|(_, member)| member.record.state.updated_at).map(|(index, _)| index)
        };
        let winners: Vec<_> = members.iter().filter_map(|member| winner(member.spec)).collect();
        let finished_run = |(index, BatchRun { record, spec, error, .. })| {
            let summary = record.summary().locate(&self.workspace.layout, &record.directory);
            FinishedRun { record, summary, spec, won: winners.contains(&index), error }
        };
        members.into_iter().enumerate().map(finished_run).collect()
    }
}

impl BatchRun {
    /// Runs with the same `spec` race.
    pub(super) fn resting(record: Record, spec: usize, error: Option<String>) -> Self {
        Self { record, spec, stage: Stage::Resting, error }
    }

    pub(super) fn is_resting(&self) -> bool {
        matches!(self.stage, Stage::Resting)
    }

    pub(super) fn is_queued(&self) -> bool {
        matches!(self.stage, Stage::Queued { .. })
    }

    /// Returns false where another process has the run.
    pub(super) fn join_queue(&mut self, workspace: &Workspace) -> Result<bool> {
        let Attempt::Taken(lock) = Lock::attempt(&self.record.directory.driver_lock())? else { return Ok(false) };
        lock.announce(QUEUED, workspace.here.root());
        self.stage = Stage::Queued { _lock: lock };
        Ok(true)
    }

    pub(super) fn leave_queue(&mut self) {
        self.stage = Stage::Resting;
    }

    /// Waits for its process, if it has one.
    fn rest(&mut self) -> Result<()> {
        match std::mem::replace(&mut self.stage, Stage::Resting) {
            Stage::Going(child) => joined(child.join()),
            _ => Ok(()),
        }
    }

    fn is_green(&self) -> bool {
        self.record.state.exit() == Some(Exit::Green)
    }

    /// A fault in one run is kept for the table, and leaves the others alone.
    fn catch_up(&mut self, observer: &dyn Observer) {
        let has_ended = matches!(&self.stage, Stage::Going(child) if child.is_finished());
        let mut outcome = if has_ended { self.rest() } else { Ok(()) };
        if self.record.is_behind() {
            outcome = outcome.and(self.record.catch_up(observer));
        }
        if let Err(error) = outcome {
            self.error = Some(one_line(&format!("{error:#}")));
        }
    }
}

/// 0 where every spec has a green run. Otherwise the code of what most needs a person, among the specs that have none.
pub fn code(finished: &[FinishedRun]) -> Code {
    use Code::{AgentFailed, Cap, Done, Gate, Inconclusive, Red, Stopped, Usage};
    let code_of = |it: &FinishedRun| match it.summary.exit {
        _ if it.error.is_some() => Usage,
        Some(exit) => exit.code(),
        None if it.summary.awaits_step => Done,
        // The run that it waits for has more to say.
        None if it.summary.waiting && finished.iter().any(|other| other.summary.awaits_step) => Done,
        None if it.summary.waiting => Stopped,
        // Its gate was answered elsewhere, and it goes on there.
        None => Gate,
    };
    let specs = finished.chunk_by(|one, other| one.spec == other.spec);
    let open: Vec<_> = specs.filter(|spec| !spec.iter().any(|it| code_of(it) == Done)).flatten().map(code_of).collect();
    if signal::is_interrupted() && !open.is_empty() {
        return Stopped;
    }
    [Usage, Gate, AgentFailed, Inconclusive, Cap, Red, Stopped].into_iter().find(|it| open.contains(it)).unwrap_or(Done)
}
