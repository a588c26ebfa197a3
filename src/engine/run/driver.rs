//! Takes a run forward: decide, record, act, and again.

use std::path::PathBuf;
use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;

use anyhow::{Context as _, Result};

use super::overlap::PendingBaseline;
use super::preview::PreviewTrials;
use super::{examine, fix_target, requests, review, trial, turn};
use crate::agent::own_settings;
use crate::engine::workspace::{Workspace, ignored_in};
use crate::engine::worktree::maker::Maker;
use crate::engine::worktree::pool::{self, Checker};
use crate::engine::worktree::provision::{Context, provision};
use crate::engine::worktree::{dependency_watch, sandbox};
use crate::engine::{hook, masking};
use crate::lang::site::{Provisioned, Role};
use crate::model::agent::UsageLimit;
use crate::model::error::Problem;
use crate::model::event::{End, Event, Purpose, Target, Trial, TrialRequest};
use crate::model::examination::Examination;
use crate::model::exit::{Code, Exit};
use crate::model::id::ObjectId;
use crate::model::path::RepoPath;
use crate::model::plan::{Pattern, Plan};
use crate::model::progress::{Observer, Progress};
use crate::model::state::{Phase, RunState};
use crate::model::step::{Rework, Step};
use crate::model::text::{count, shell_word};
use crate::rules::decide::{self, decide};
use crate::rules::{baseline, fallback, withheld};
use crate::store::layout::RunDirectory;
use crate::store::record::Record;
use crate::store::shared_baseline::SharedBaseline;
use crate::sys::lock::{Attempt, Lock};
use crate::sys::thread::joined;
use crate::sys::{disk, signal, survivor};

/// Takes one run forward. It holds the run's lock, so there is one driver at a time.
pub struct Driver<'a> {
    pub workspace: Workspace,
    pub record: Record,
    pub observer: &'a dyn Observer,
    /// The topmost ignored entries of the checkout, once they have been looked at.
    pub checkout_ignored: Option<Vec<RepoPath>>,
    /// In a batch: the directory in which its runs share their baselines.
    pub shared_baselines: Option<PathBuf>,
    /// What `judge` ran for the agent during its latest turn.
    pub(super) previewed: PreviewTrials,
    opening_maker: Option<JoinHandle<Result<Maker>>>,
    maker: Option<Maker>,
    checker: Option<Checker>,
    lock: Arc<Lock>,
}

pub fn claim(workspace: &Workspace, run: &RunDirectory) -> Result<Lock> {
    match Lock::attempt(&run.driver_lock())? {
        Attempt::Taken(lock) => {
            lock.announce(&run.name, workspace.here.root());
            clear_up_after_a_kill(workspace, run)?;
            Ok(lock)
        }
        Attempt::Busy(holder) => {
            let holder = holder.map(|holder| format!(": {holder}")).unwrap_or_default();
            let problem = Problem::new(Code::Busy, format!("{} is already going on{holder}", run.name));
            Err(problem.hint(format!("wait for it, or end it: git loop stop {}", shell_word(&run.name))).into())
        }
    }
}

/// Does what an agent's supervisor does, for when that was killed too. The caller holds the driver's lock.
pub fn clear_up_after_a_kill(workspace: &Workspace, run: &RunDirectory) -> Result<()> {
    pool::relink_idle(workspace)?;
    if !run.last_worktree().exists() {
        return Ok(());
    }
    // A supervisor that is still alive holds this until its command is gone.
    let _worktree = Lock::wait(&run.worktree_lock())?;
    if !survivor::end(&run.agent_lock())? {
        let message = format!("a process that the agent of {} started is still running", run.name);
        let find = format!("lsof {}", shell_word(&run.agent_lock().to_string_lossy()));
        return Err(Problem::new(Code::Busy, message).hint(format!("find it, and end it: {find}")).into());
    }
    workspace.checkout.leave_private_repository(&workspace.layout.maker(run))
}

impl<'a> Driver<'a> {
    /// Fails as busy where another process has the run.
    pub fn open(workspace: &Workspace, run: RunDirectory, observer: &'a dyn Observer) -> Result<Self> {
        let lock = claim(workspace, &run)?;
        Ok(Self::new(workspace.for_run(&run), Record::open(run)?, lock, observer))
    }

    pub fn new(workspace: Workspace, record: Record, lock: Lock, observer: &'a dyn Observer) -> Self {
        let (checkout_ignored, opening_maker, maker, checker) = (None, None, None, None);
        Self {
            workspace,
            record,
            observer,
            checkout_ignored,
            shared_baselines: None,
            previewed: PreviewTrials::default(),
            opening_maker,
            maker,
            checker,
            lock: Arc::new(lock),
        }
    }

    /// A driver of the same run that can make a trial on another thread. It must record nothing.
    pub(super) fn second<'b>(&mut self, observer: &'b dyn Observer) -> Result<Driver<'b>> {
        self.record.sync()?;
        let mut record = Record::open(self.record.directory.clone())?;
        record.state = self.record.state.clone();
        Ok(Driver {
            workspace: self.workspace.clone(),
            record,
            observer,
            checkout_ignored: self.checkout_ignored.clone(),
            shared_baselines: self.shared_baselines.clone(),
            previewed: PreviewTrials::default(),
            opening_maker: None,
            maker: None,
            checker: self.checker.take(),
            lock: self.lock.clone(),
        })
    }

    pub(super) fn take_back(&mut self, second: Driver<'_>) {
        self.checker = second.checker;
    }

    pub fn release(self) -> (Workspace, Record) {
        (self.workspace, self.record)
    }

    pub fn append(&mut self, event: Event) -> Result<()> {
        self.record.append(event, self.observer)
    }

    /// Goes on until the run ends, reaches a gate, waits for `step`, or is interrupted.
    pub fn drive(&mut self) -> Result<()> {
        let stop_request = self.record.directory.stop_request();
        disk::remove(&stop_request)?;
        let (done, watch) = mpsc::channel::<()>();
        let request = stop_request.clone();
        // A file, not a signal, since the user who asks may not be the one whose process this is.
        std::thread::spawn(move || {
            while watch.recv_timeout(signal::TICK) == Err(mpsc::RecvTimeoutError::Timeout) {
                if request.exists() {
                    signal::interrupt();
                }
            }
        });
        let driven = self.take_steps();
        drop(done);
        let closed = self.close();

        let state = &self.record.state;
        let driven = match driven {
            Err(_) if signal::is_interrupted() && state.exit().is_some() => Ok(()),
            Err(_) if signal::is_interrupted() && stop_request.exists() => {
                self.append(Event::Ended(decide::stopped(state)))
            }
            Err(_) if signal::is_interrupted() => {
                let line = format!(", after {}. No edit is lost.", count(state.passes(), "pass"));
                self.append(Event::Ended(End { exit: Exit::Interrupted, line, detail: String::new() }))
            }
            Err(error) => match error.downcast::<Problem>() {
                Ok(problem) if problem.code == Code::Inconclusive => {
                    self.append(Event::Ended(could_not_check(problem)))
                }
                Ok(problem) => Err(problem.into()),
                Err(error) => Err(error),
            },
            Ok(()) => closed,
        };
        driven.and(self.record.publish())
    }

    fn take_steps(&mut self) -> Result<()> {
        let state = &self.record.state;
        if state.is_unstacked() {
            return Ok(());
        }
        let is_a_run = !state.is_audit();
        if state.exit().is_none() && is_a_run {
            withheld::require_checks(&state.plan)?;
            let had_worktree = self.record.directory.last_worktree().exists();
            // The maker's checkout overlaps with the baseline.
            self.begin_opening_maker();
            if had_worktree {
                self.follow_merge()?;
            }
            self.repeat_withheld_baseline()?;
            self.take_in_edits()?;
            self.update_shared_caps()?;
        }
        loop {
            signal::check()?;
            self.record.catch_up(self.observer)?;
            match decide(&self.record.state) {
                Step::Rest => return self.rest(),
                // Each of these may have put something on record that changes the step.
                Step::Snapshot if is_a_run && self.follow_merge()? => {}
                Step::Record(Event::PassBegan { .. }) if self.update_shared_caps()? => {}
                Step::RunAgent if self.record.state.limit.is_some() && self.follow_merge()? => {}
                Step::Record(event) => self.append(event)?,
                step => self.act(step)?,
            }
        }
    }

    /// A hidden check's baseline from another machine names no tests, so there is nothing to compare a result with.
    fn repeat_withheld_baseline(&mut self) -> Result<()> {
        let state = &self.record.state;
        let checks: Vec<_> = state.baseline().into_iter().filter(|it| it.withheld).map(|it| it.name.clone()).collect();
        if checks.is_empty() || state.phase == Phase::StopDue {
            return Ok(());
        }
        let tree = state.start.base_tree.clone();
        let trial = self.try_or_share(TrialRequest::whole(Purpose::Baseline, tree, checks, false))?;
        withheld::require_same_start(&self.record.state.baseline(), &trial.results)?;
        self.append(Event::Tried(trial))
    }

    pub(super) fn act(&mut self, step: Step) -> Result<()> {
        match step {
            Step::Aim { check, test } => self.aim(Target { check, test, ..Target::default() }),
            Step::Examine => {
                let Some(unchecked_projects) = self.join_checks()? else { return Ok(()) };
                let examination = examine::examine(&self.workspace.checkout, &self.record.state)?;
                self.append(Event::Examined(Examination { unchecked_projects, ..examination }))
            }
            Step::Try(request) if self.may_overlap(&request)? => self.try_beside_first_turn(request),
            Step::Try(request) => {
                // Most often the baseline shows already which checks must join, and the others need not run twice.
                let is_first = matches!(request.purpose, Purpose::FirstLook | Purpose::Snapshot)
                    && self.record.state.current().is_some_and(|it| it.trials.is_empty());
                if is_first && self.join_checks()?.is_none() {
                    return Ok(());
                }
                if request.purpose == Purpose::Snapshot {
                    examine::prepare(&self.record.state);
                }
                if self.is_pruned(&request.tree) {
                    // That writes the same trees again.
                    examine::examine(&self.workspace.checkout, &self.record.state)?;
                }
                let trial = self.try_unless_previewed(request)?;
                self.append(Event::Tried(trial))
            }
            Step::RunUserGate(name) => {
                let ran =
                    self.with_checker(|context, checker, it| trial::run_user_gate(context, checker, &it.state, name))?;
                self.append(ran)
            }
            Step::Review => {
                self.lend_checker()?;
                self.record.sync()?;
                let opinion = self.with_context(review::run)?;
                self.append(Event::Reviewed(opinion))
            }
            Step::RunAgent => self.run_agent(None),
            Step::Snapshot => self.snapshot(),
            Step::Rework(Rework::Rebase { base, work, .. }) => self.move_files(*base, &work),
            Step::Rework(Rework::Adopt(tree)) if self.is_pruned(&tree) => {
                let tree = self.write_again(&tree)?;
                self.rework(&Rework::Adopt(tree))
            }
            Step::Rework(rework) => self.rework(&rework),
            Step::Record(_) | Step::Rest => Ok(()),
        }
    }

    /// Returns the nested projects that can have no check, or `None` if the checks changed and the step no longer holds.
    fn join_checks(&mut self) -> Result<Option<Vec<RepoPath>>> {
        let found = examine::nested_projects(&self.workspace.checkout, &self.record.state)?;
        if found.checks == self.record.state.joined_checks() {
            return Ok(Some(found.unchecked));
        }
        self.append(Event::ChecksJoined(found.checks)).map(|()| None)
    }

    pub(super) fn aim(&mut self, target: Target) -> Result<()> {
        self.append(Event::Aimed(fix_target::with_bounds(&self.workspace.checkout, &self.record.state, target)?))
    }

    /// No ref holds a tree that was made for the proof or by a check, so `git gc` can take it while the run waits.
    fn is_pruned(&self, tree: &ObjectId) -> bool {
        let state = &self.record.state;
        let is_on_a_branch = tree == state.head_tree() || *tree == state.start.base_tree;
        !is_on_a_branch && !self.workspace.checkout.has_tree(&state.start.base_tree, tree)
    }

    /// Runs the check that left `tree` behind, and returns what it leaves this time.
    fn write_again(&mut self, tree: &ObjectId) -> Result<ObjectId> {
        let (checks, snapshot) = {
            let mut results = self.record.state.trials().flat_map(|trial| &trial.results);
            let writer = results.rfind(|result| result.tree_after.as_ref() == Some(tree));
            (writer.map(|result| result.name.clone()).into_iter().collect(), self.record.state.head_tree().clone())
        };
        // A thorough run keeps no earlier result.
        let request = TrialRequest::whole(Purpose::Snapshot, snapshot.clone(), checks, true);
        Ok(self.try_or_share(request)?.results.pop().and_then(|result| result.tree_after).unwrap_or(snapshot))
    }

    pub(super) fn try_or_share(&mut self, request: TrialRequest) -> Result<Trial> {
        let directory = self.shared_baselines.as_deref().filter(|_| request.purpose == Purpose::Baseline);
        let shared =
            directory.map(|it| SharedBaseline::await_turn(it, &self.record.state.plan, &request)).transpose()?;
        if let Some(trial) = shared.as_ref().map_or(Ok(None), |shared| shared.take(&self.record))? {
            return Ok(trial);
        }
        let trial = self.with_checker(|context, checker, record| trial::run(context, checker, record, request))?;
        if trial.results.iter().any(|result| !result.outcome.is_green()) {
            self.check_room()?;
        }
        shared.map_or(Ok(()), |shared| shared.keep(&self.record, &trial))?;
        Ok(trial)
    }

    fn begin_opening_maker(&mut self) {
        let (workspace, run, state) =
            (self.workspace.clone(), self.record.directory.clone(), self.record.state.clone());
        self.opening_maker = Some(std::thread::spawn(move || Maker::open(&workspace, &run, &state)));
    }

    /// The run's worktree, opened or made if need be, with what working on it takes.
    pub(super) fn maker(&mut self) -> Result<(&Workspace, &RunState, &mut Maker)> {
        if self.maker.is_none() && self.opening_maker.is_none() {
            self.begin_opening_maker();
        }
        self.await_maker()?;
        Ok((&self.workspace, &self.record.state, self.maker.as_mut().context("the run has no worktree")?))
    }

    fn await_maker(&mut self) -> Result<()> {
        if let Some(opening) = self.opening_maker.take() {
            if !opening.is_finished() {
                self.observer.progress(Progress::Doing("preparing the run's worktree"));
            }
            let maker = self.maker.insert(joined(opening.join())?);
            maker.notices.drain(..).for_each(|notice| self.observer.progress(Progress::Notice(&notice)));
        }
        Ok(())
    }

    fn with_context<T>(&mut self, work: impl FnOnce(Context<'_>, &Record) -> Result<T>) -> Result<T> {
        let (workspace, state) = (&self.workspace, &self.record.state);
        let checkout_ignored = match &mut self.checkout_ignored {
            Some(ignored) => ignored,
            unknown => unknown.insert(ignored_in(&workspace.checkout, &state.plan.outputs)?),
        };
        masking::learn(&workspace.checkout, checkout_ignored, &self.record);
        let learned_outputs = &baseline::learned_outputs(state);
        work(
            Context { workspace, plan: &state.plan, checkout_ignored, learned_outputs, observer: self.observer },
            &self.record,
        )
    }

    /// Call this before recording text that the user typed, since it may quote a secret from a `copy` file.
    pub fn learn_secrets(&mut self) -> Result<()> {
        self.with_context(|_, _| Ok(()))
    }

    pub fn with_checker<T>(&mut self, work: impl FnOnce(Context<'_>, &mut Checker, &Record) -> Result<T>) -> Result<T> {
        self.record.sync()?;
        let base = &self.record.state.start.base;
        let was_idle = self.checker.as_ref().is_none_or(Checker::is_lent);
        let mut checker = Checker::take_again(self.checker.take(), &self.workspace, base, self.observer)?;
        if was_idle && self.only_detects_writes()? {
            dependency_watch::after_idle(&checker.worktree)?;
        }
        checker.worktree.submodule_sources =
            vec![self.workspace.checkout.root().to_owned(), self.workspace.layout.maker(&self.record.directory)];
        checker.until_ready = self.maker.as_mut().and_then(|maker| maker.index_delay.take());
        let done = self.with_context(|context, record| work(context, &mut checker, record));
        checker.until_ready = None;
        self.checker = Some(checker);
        done
    }

    pub(super) fn only_detects_writes(&self) -> Result<bool> {
        let state = &self.record.state;
        Ok(!state.is_audit() && !state.plan.is_manual() && sandbox::in_force(state.plan.sandbox)?.only_detects())
    }

    pub(super) fn lend_checker(&mut self) -> Result<()> {
        if let Some(checker) = self.checker.as_ref().filter(|checker| !checker.is_lent())
            && self.only_detects_writes()?
        {
            dependency_watch::before_idle(&checker.worktree)?;
        }
        self.checker.iter_mut().for_each(Checker::lend);
        Ok(())
    }

    /// Makes the worktree ready for whoever works in it next, and gives the checker back meanwhile.
    fn hand_over<T>(&mut self, work: impl FnOnce(Context<'_>, &Record, &Maker, Provisioned) -> Result<T>) -> Result<T> {
        self.lend_checker()?;
        self.record.sync()?;
        self.await_maker()?;
        let mut maker = self.maker.take().context("the run has no worktree")?;
        let done = self.with_context(|context, record| {
            std::thread::scope(|scope| {
                // The log is rendered again when the run comes to rest, and a failure is reported then.
                scope.spawn(|| record.render());
                maker.finish_refresh()?;
                if maker.worktree.repo().branch_tip(&record.state.start.branch).is_none() {
                    maker.settle().and_then(|()| maker.finish_refresh())?;
                }
                let plan = &with_agents_settings(context, &record.state)?;
                let provisioned = provision(
                    Context { plan, ..context },
                    &mut maker.worktree,
                    Role::Maker,
                    record.state.passes() > 0,
                )?;
                work(context, record, &maker, provisioned)
            })
        });
        self.maker = Some(maker);
        done
    }

    pub(super) fn run_agent(&mut self, baseline: Option<&PendingBaseline>) -> Result<()> {
        if let Some(limit) = self.record.state.limit.clone() {
            return self.get_past(&limit);
        }
        withheld::require_agent(&self.record.state.plan)?;
        let (turn, previewed) = self.hand_over(|context, record, maker, provisioned| {
            let env = hook::agent::bind(maker.worktree.repo(), &record.state, provisioned.env)?;
            requests::serve_during(context, record, baseline, &maker.worktree, || {
                turn::take_turn(context, &record.state, &maker.worktree, env, provisioned.build_directory.as_deref())
            })
        })?;
        // On a full disk the turn may be half written, so it is taken again rather than judged.
        self.check_room()?;
        self.previewed = if turn.changed_dependencies.is_empty() { previewed } else { PreviewTrials::default() };
        self.append(Event::AgentRan(turn))?;
        if let Some(maker) = self.maker.as_ref().filter(|maker| dependency_watch::is_on_file(&maker.worktree)) {
            self.record.sync()?;
            dependency_watch::forget(&maker.worktree)?;
        }
        Ok(())
    }

    fn get_past(&mut self, limit: &UsageLimit) -> Result<()> {
        if let Some(takeover) = fallback::successor(&self.record.state, "hit a usage limit") {
            return self.append(takeover);
        }
        self.record.publish()?;
        turn::wait_out(limit, &self.record.state, self.observer)?;
        // The wait counts as time used, so `max_time` may be reached now.
        self.append(Event::Waited)
    }

    fn check_room(&self) -> Result<()> {
        [self.workspace.layout.private(), self.workspace.layout.shared()].into_iter().try_for_each(disk::check_room)
    }

    fn rest(&mut self) -> Result<()> {
        if self.record.state.exit().is_none() { self.hand_over(|_, _, _, _| Ok(())) } else { Ok(()) }
    }

    pub(super) fn close(&mut self) -> Result<()> {
        let lent = signal::despite_interrupt(|| self.lend_checker());
        self.checker = None;
        self.close_maker().and(lent)
    }

    pub(super) fn close_maker(&mut self) -> Result<()> {
        self.await_maker()?;
        self.maker.take().map_or(Ok(()), |maker| maker.close().map(drop))
    }
}

/// The plan, with the user's own settings for their agent among the files to bring. Only the maker gets those.
fn with_agents_settings(context: Context<'_>, state: &RunState) -> Result<Plan> {
    let checkout = &context.workspace.checkout;
    let tracked = [&checkout.head_tree()?, &state.start.base_tree, state.head_tree()];
    let files = own_settings::find(checkout, context.checkout_ignored, &tracked)?;
    let mut plan = context.plan.clone();
    plan.copy.extend(files.iter().map(|file| Pattern::literal(file.to_text())));
    Ok(plan)
}

/// A worktree that cannot be made to run the project gives no verdict.
fn could_not_check(problem: Problem) -> End {
    let (first_line, rest) = problem.message.split_once('\n').unwrap_or((&problem.message, ""));
    let hints: String = problem.hints.iter().map(|hint| format!("; {hint}")).collect();
    End { exit: Exit::Inconclusive, line: format!(": {first_line}{hints}."), detail: rest.to_owned() }
}
