//! What a driver does for `judge`, `status` and `diff` while its agent works, and how those commands ask for it.
//!
//! They may run inside a sandbox that lets them write nothing, and start no test.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError, TryRecvError};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::overlap::PendingBaseline;
use super::preview::{Preview, PreviewTrials, Previewer};
use crate::engine::workspace::Workspace;
use crate::engine::worktree::in_progress::WorkInProgress;
use crate::engine::worktree::provision::Context;
use crate::git::Repo;
use crate::git::snapshot::SizeLimit;
use crate::git::worktree::Worktree;
use crate::model::error::Problem;
use crate::model::event::Snapshot;
use crate::model::exit::Code;
use crate::model::progress::{Observer, Progress, Unobserved};
use crate::model::state::{Phase, RunState};
use crate::store::live::LiveOutput;
use crate::store::record::Record;
use crate::sys::environment::Environment;
use crate::sys::lock::Lock;
use crate::sys::requests::{self, Server};
use crate::sys::thread::joined;
use crate::sys::{descendants, disk, process, signal};

const JUDGE: &str = "judge";
const LOOK: &str = "look";
const PROGRAM: &str = "git-loop";
/// A driver that was suspended answers nothing.
const LONGEST_LOOK: Duration = Duration::from_secs(20);
/// How often the files are compared with those being judged, while somebody waits for later ones.
const COMPARING: Duration = Duration::from_secs(2);

/// An error travels as its message and its hints.
type Answer<T> = Result<T, (String, Vec<String>)>;

fn directory(worktree: &Repo, kind: &str) -> PathBuf {
    worktree.memo().join("requests").join(kind)
}

/// Makes `git loop` mean this very program to the agent, however the user started it.
pub fn put_on_path(worktree: &Repo, env: &mut Environment) -> Result<()> {
    // After an upgrade our own file is gone, and the new one has to serve.
    let Ok(own) = process::own_program()?.canonicalize() else { return Ok(()) };
    let found = which::which_in(PROGRAM, env.get("PATH"), worktree.root());
    if !found.is_ok_and(|found| found.canonicalize().is_ok_and(|found| found == own)) {
        let bin = directory(worktree, "bin");
        disk::remove(&bin).and_then(|()| disk::create_directory(&bin))?;
        std::os::unix::fs::symlink(own, bin.join(PROGRAM))?;
        env.prepend("PATH", ":", bin);
    }
    Ok(())
}

/// Answers requests for as long as `turn` takes. Returns also the trials that may stand for the pass.
pub fn serve_during<T>(
    context: Context<'_>,
    record: &Record,
    baseline: Option<&PendingBaseline>,
    worktree: &Worktree,
    turn: impl FnOnce() -> Result<T>,
) -> Result<(T, PreviewTrials)> {
    let (state, work) = (&record.state, &Mutex::new(None));
    let (root, lock) = (worktree.root(), &worktree.lock);
    let look = &|size| {
        let work = &mut *work.lock().unwrap_or_else(PoisonError::into_inner);
        match work {
            Some(work) => work,
            None => work.insert(WorkInProgress::open(Repo::open(root)?, lock.clone(), state)),
        }
        .snapshot(state, size)
    };
    let [judge_server, look_server] = [JUDGE, LOOK].map(|kind| Server::open(directory(worktree.repo(), kind)));
    let (judge_server, look_server) = (judge_server?, look_server?);
    let [(judging, judge_ends), (looking, look_ends)] = [(); 2].map(|()| mpsc::channel::<()>());
    std::thread::scope(|scope| {
        let looks = scope.spawn(move || serve(look_server, &look_ends, |_| look(SizeLimit::HoldBackLarge)));
        let judgements = scope.spawn(move || {
            let mut judge =
                TurnJudge { context, record, baseline, look, ends: &judge_ends, trials: PreviewTrials::default() };
            serve(judge_server, &judge_ends, |server| judge.answer(server)).map(|()| judge.trials)
        });
        let done = turn();
        drop((judging, looking));
        let trials = joined(looks.join()).and(joined(judgements.join())).unwrap_or_else(|error| {
            // The pass is judged all the same.
            context.observer.progress(Progress::Notice(&format!("`git loop judge` was not served: {error:#}")));
            PreviewTrials::default()
        });
        Ok((done?, trials))
    })
}

/// Answers the `judge` commands of one turn.
struct TurnJudge<'a> {
    context: Context<'a>,
    record: &'a Record,
    baseline: Option<&'a PendingBaseline>,
    look: &'a (dyn Fn(SizeLimit) -> Result<Snapshot> + Sync),
    /// Closed when the turn ends.
    ends: &'a mpsc::Receiver<()>,
    trials: PreviewTrials,
}

impl TurnJudge<'_> {
    fn answer(&mut self, server: &Server) -> Result<Preview> {
        // The tests may be talking to a server that the agent started, and that ends with its turn.
        let (had_a_server, mut trials) = (descendants::has_a_server(), self.trials.clone());
        let preview = self.judge_while_wanted(server, &mut trials);
        if !had_a_server && !descendants::has_a_server() {
            self.trials = trials;
        }
        if let Ok(preview) = &preview {
            let line = format!("judge: {}", preview.exit_line.trim_start_matches("Exit: "));
            self.context.observer.progress(Progress::AgentSaid(&line));
            LiveOutput::of(&self.record.directory).add(&[line]);
        }
        preview
    }

    /// An agent whose tool gave up waiting may edit on. Neither its next question nor its pass should wait for a
    /// suite that runs on files which are gone.
    fn judge_while_wanted(&self, server: &Server, trials: &mut PreviewTrials) -> Result<Preview> {
        let mut state = self.record.state.clone();
        state.base_trials.extend(self.baseline.and_then(|pending| pending.wait().clone()));
        let (workspace, state, look) = (self.context.workspace, &state, self.look);
        let (judged, is_stale) = (&Mutex::new(None), &Arc::new(AtomicBool::new(false)));
        let judged = || judged.lock().unwrap_or_else(PoisonError::into_inner);
        let (working, work_ends) = mpsc::channel::<()>();
        let preview = std::thread::scope(|scope| {
            let work = scope.spawn(|| {
                let _working = working;
                signal::cancel_this_thread_by(is_stale.clone());
                let look = &|size| look(size).inspect(|snapshot| *judged() = Some(snapshot.tree.clone()));
                Previewer { workspace, state, observer: &Unobserved, look }.judge(trials)
            });
            let mut compared: Option<Instant> = None;
            while work_ends.recv_timeout(signal::TICK) == Err(RecvTimeoutError::Timeout) {
                let is_awaited = self.ends.try_recv() == Err(TryRecvError::Disconnected) || server.is_asked()?;
                let is_due = is_awaited && compared.is_none_or(|time| time.elapsed() > COMPARING);
                let Some(tree) = judged().clone().filter(|_| is_due) else { continue };
                is_stale.fetch_or(look(SizeLimit::HoldBackLarge)?.tree != tree, Ordering::SeqCst);
                compared = Some(Instant::now());
            }
            joined(work.join())
        });
        match is_stale.load(Ordering::SeqCst) {
            true => Err(Problem::usage("the files changed while they were being judged").hint("ask again").into()),
            false => preview,
        }
    }
}

fn serve<T: Serialize>(
    mut server: Server,
    ends: &mpsc::Receiver<()>,
    mut work: impl FnMut(&Server) -> Result<T>,
) -> Result<()> {
    while ends.recv_timeout(signal::TICK) == Err(RecvTimeoutError::Timeout) {
        let Some(request) = server.next_request()? else { continue };
        let answer: Answer<T> = work(&server).map_err(|error| {
            (format!("{error:#}"), error.downcast::<Problem>().map(|problem| problem.hints).unwrap_or_default())
        });
        request.answer(&serde_json::to_vec(&answer)?)?;
    }
    Ok(())
}

fn ask<T: DeserializeOwned>(directory: &Path, keep_waiting: impl FnMut(Duration) -> bool) -> Result<Option<T>> {
    let Some(answer) = requests::ask(directory, keep_waiting)? else { return Ok(None) };
    let answer: Answer<T> = serde_json::from_slice(&answer)?;
    answer.map(Some).map_err(|(message, hints)| Problem { code: Code::Inconclusive, message, hints }.into())
}

/// `None` where `here` is in no worktree whose agent is at work. `waited` is told how long it has taken so far.
pub fn ask_the_judge(here: &Repo, mut waited: impl FnMut(Duration)) -> Result<Option<Preview>> {
    // The agent may stand in a submodule.
    let above = here.root().ancestors().skip(1).filter(|root| root.join(".git").is_file());
    let above = above.filter_map(|root| Some(directory(&Repo::open(root).ok()?, JUDGE)));
    let Some(served) = [directory(here, JUDGE)].into_iter().chain(above).find(|it| it.exists()) else {
        return Ok(None);
    };
    ask(&served, |time| {
        waited(time);
        true
    })
}

/// For a run with no agent at work, such as a manual one.
pub fn judge_between_turns(workspace: &Workspace, record: &Record, observer: &dyn Observer) -> Result<Preview> {
    let (state, run) = (&record.state, &record.directory);
    if run.unapproved().exists() {
        let problem = Problem::refused("the run was fetched, and its checks have not been approved here");
        return Err(problem.hint(format!("read and approve them: git loop resume {}", run.name)).into());
    }
    let look = &|size| {
        look_unless_busy(workspace, record, size)?.ok_or_else(|| {
            let problem = Problem::new(Code::Busy, format!("{} is being judged already", run.name));
            problem.hint("see how that goes: git loop status").into()
        })
    };
    Previewer { workspace, state, observer, look }.judge(&mut PreviewTrials::default())
}

fn look_unless_busy(workspace: &Workspace, record: &Record, size: SizeLimit) -> Result<Option<Snapshot>> {
    let Some(lock) = Lock::if_free(&record.directory.worktree_lock())? else { return Ok(None) };
    let repo = Repo::open(&workspace.layout.maker(&record.directory))?;
    WorkInProgress::open(repo, Arc::new(lock), &record.state).snapshot(&record.state, size).map(Some)
}

/// The edits of a turn that has not been handed in, against the base. `None` where the last snapshot is the latest word.
pub fn edits_so_far(workspace: &Workspace, record: &Record) -> Result<Option<Snapshot>> {
    let worktree = || workspace.checkout.open_worktree(&workspace.layout.maker(&record.directory));
    let Some(worktree) = is_mid_turn(&record.state).then(worktree).flatten() else { return Ok(None) };
    match ask(&directory(&worktree, LOOK), |time| time < LONGEST_LOOK)? {
        None => look_unless_busy(workspace, record, SizeLimit::HoldBackLarge),
        served => Ok(served),
    }
}

fn is_mid_turn(state: &RunState) -> bool {
    let awaits_step = state.plan.is_manual() && state.phase == Phase::AgentDue && state.exit().is_none();
    state.cleaned.is_none() && (awaits_step || state.phase == Phase::AgentWorking)
}
