//! The baseline runs beside the agent's first turn, once it is plain that the checks work. In `fix`, that
//! is at the first failure.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{OnceLock, mpsc};
use std::time::Duration;

use anyhow::Result;

use super::driver::Driver;
use crate::engine::worktree::sandbox;
use crate::model::check::Reason;
use crate::model::event::{Event, Purpose, Target, Trial, TrialRequest};
use crate::model::progress::{Observer, Progress};
use crate::model::state::RunState;
use crate::rules::{baseline, fix, narrowing};
use crate::sys::signal;
use crate::sys::thread::joined;

/// How long the last check must go on after the sign that the agent could start.
const PATIENCE: Duration = Duration::from_secs(2);

/// The baseline that is running beside the turn. It is `None` where that gave no result.
pub type PendingBaseline = OnceLock<Option<Trial>>;

/// Watches the baseline for the moment at which the agent can start, and leaves the screen to the agent from then on.
struct BaselineObserver<'a> {
    screen: &'a dyn Observer,
    state: &'a RunState,
    has_trouble: AtomicBool,
    is_hidden: AtomicBool,
    first_target: OnceLock<Target>,
    signs: mpsc::Sender<()>,
}

impl Observer for BaselineObserver<'_> {
    fn progress(&self, progress: Progress<'_>) {
        match progress {
            Progress::Checked(result) => {
                let outcome = &result.outcome;
                let is_sound =
                    outcome.is_green() || outcome.only_tests_failed || outcome.reason == Some(Reason::BuildError);
                // `fix` goes after the first check that fails.
                let comes_first = self.state.is_fix() && !outcome.is_green();
                self.has_trouble.fetch_or(!is_sound || comes_first || !result.rewrote.is_empty(), Ordering::Relaxed);
            }
            Progress::Reporting(check) => {
                let is_last = self.state.plan.checks.last().is_some_and(|last| last.name == check);
                if is_last && !self.state.is_fix() && !self.has_trouble.load(Ordering::Relaxed) {
                    let _ = self.signs.send(());
                }
            }
            Progress::Failing(check, failure) => {
                if fix::is_wanted_first(self.state, &failure.id) && !self.has_trouble.load(Ordering::Relaxed) {
                    self.first_target.get_or_init(|| {
                        let _ = self.signs.send(());
                        let (check, test) = (check.to_owned(), failure.id.to_string());
                        Target { check, test, early_failure: Some(failure.clone()), ..Target::default() }
                    });
                }
            }
            Progress::Doing(_) if self.is_hidden.load(Ordering::Relaxed) => {}
            other => self.screen.progress(other),
        }
    }
}

impl Driver<'_> {
    pub(super) fn may_overlap(&self, request: &TrialRequest) -> Result<bool> {
        let state = &self.record.state;
        Ok(request.purpose == Purpose::Baseline
            && narrowing::may_overlap(state)
            && !sandbox::in_force(state.plan.sandbox)?.only_detects())
    }

    /// After a kill the journal has no baseline, so `resume` runs that alone, and then goes on with the turn.
    pub(super) fn try_beside_first_turn(&mut self, request: TrialRequest) -> Result<()> {
        let (state, (sender, signs)) = (self.record.state.clone(), mpsc::channel());
        let [has_trouble, is_hidden] = [false; 2].map(AtomicBool::new);
        let (has_ended, first_target) = (sender.clone(), OnceLock::new());
        let observer = BaselineObserver {
            screen: self.observer,
            state: &state,
            has_trouble,
            is_hidden,
            first_target,
            signs: sender,
        };
        let (mut second, pending) = (self.second(&observer)?, PendingBaseline::new());

        let (tried, turn) = std::thread::scope(|scope| {
            let running = scope.spawn(|| {
                // The agent's `judge` then finds this checker free, with its warm build.
                let tried = second.try_or_share(request).and_then(|trial| second.lend_checker().map(|()| trial));
                pending.get_or_init(|| tried.as_ref().ok().cloned());
                let _ = has_ended.send(());
                tried
            });
            let is_over = || pending.get().is_some();
            let is_long = signs.recv().is_ok() && !is_over() && signs.recv_timeout(PATIENCE).is_err();
            let turn = is_long.then(|| {
                observer.is_hidden.store(true, Ordering::Relaxed);
                self.observer.progress(Progress::Notice("the baseline goes on while the agent works"));
                observer.first_target.get().map_or(Ok(()), |target| self.aim(target.clone()))?;
                self.append(Event::PassBegan { pass: 1 })?;
                self.run_agent(Some(&pending))?;
                self.observer.progress(Progress::Doing("the rest of the baseline"));
                Ok(())
            });
            (joined(running.join()), turn)
        });
        self.take_back(second);
        let Some(turn) = turn else { return self.append(Event::Tried(tried?)) };
        signal::check()?;
        // Otherwise `decide` asks for the baseline again, and it runs alone.
        if let Ok(trial) = tried
            && self.stands_alone(&trial)?
        {
            self.append(Event::Tried(trial))?;
        }
        turn
    }

    /// The agent's own tests may have held a port or a file, so what failed meanwhile must fail again.
    fn stands_alone(&mut self, trial: &Trial) -> Result<bool> {
        for result in trial.results.iter().filter(|result| !result.outcome.is_green()) {
            let mut result = result.clone();
            // This one failed before the agent began.
            if let Some(early) = self.record.state.early_failure(&result.name) {
                result.outcome.failures.retain(|failure| failure.id != early.id);
                if result.outcome.only_tests_failed && result.outcome.failures.is_empty() {
                    continue;
                }
            }
            let Some(request) = baseline::confirmation(&result) else { return Ok(false) };
            let mut state = self.record.state.clone();
            state.base_trials.push(trial.clone());
            // A narrowed run learns from the baseline which runner it has to tell.
            let recorded = std::mem::replace(&mut self.record.state, state);
            let again = self.try_or_share(request);
            self.record.state = recorded;
            if !again?.results.iter().all(|again| baseline::is_confirmed(&result, again)) {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
