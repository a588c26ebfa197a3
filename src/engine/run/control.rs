//! What a person can do to a run: answer it, resume it, have it judged, stop it.

use anyhow::Result;

use super::driver::{Driver, clear_up_after_a_kill};
use crate::engine::masking;
use crate::engine::workspace::{Workspace, ignored_in};
use crate::engine::worktree::maker;
use crate::model::agent::Turn;
use crate::model::error::Problem;
use crate::model::event::Event;
use crate::model::exit::Exit;
use crate::model::gate::Answer;
use crate::model::plan::{Amendment, Plan};
use crate::model::progress::{Progress, Unobserved};
use crate::model::reload;
use crate::model::state::Phase;
use crate::model::text::shell_word;
use crate::rules::{decide, question};
use crate::store::layout::RunDirectory;
use crate::store::record::Record;
use crate::store::secrets;
use crate::store::summary::Summary;
use crate::sys::lock::Lock;
use crate::sys::{disk, signal, user};

impl Driver<'_> {
    fn command(&self, verb: &str) -> String {
        format!("git loop {verb} {}", shell_word(&self.record.directory.name))
    }

    /// Puts an answer to the open gate on record. `typed` is a choice's name or its letter.
    pub fn answer(&mut self, typed: &str, why: &str, amendment: Amendment) -> Result<()> {
        let Some(gate) = &self.record.state.gate else {
            if self.was_cut_off_after(typed) {
                return self.resume(None, Amendment::default());
            }
            let mut problem = Problem::usage(format!("{} has no open gate", self.record.directory.name));
            let layout = &self.workspace.layout;
            let others = layout.all_runs().into_iter().filter_map(|run| Summary::load(layout, &run).ok());
            for other in others.filter(|other| other.gate.is_some()).take(3) {
                let command = format!("git loop answer {} {} --why TEXT", shell_word(&other.run), shell_word(typed));
                problem = problem.hint(format!("{} has one: {command}", other.run));
            }
            return Err(problem.hint(format!("see where it stands: {}", self.command("status"))).into());
        };
        let Some(choice) = gate.choice(typed) else {
            let names: Vec<_> = gate.choices.iter().map(|choice| choice.name.as_str()).collect();
            let problem = Problem::usage(format!("`{typed}` is not a choice at the {} gate", gate.name));
            return Err(problem.hint(format!("{} {} --why TEXT", self.command("answer"), names.join("|"))).into());
        };
        if why.trim().is_empty() {
            let problem =
                Problem::usage("an answer needs a reason, which goes into the log and the agent's next brief");
            return Err(problem.hint(format!("{} {} --why TEXT", self.command("answer"), choice.name)).into());
        }
        let answer = Answer { choice: choice.name.clone(), why: why.trim().into(), by: Some(user::name()), amendment };
        self.learn_secrets()?;
        self.append(Event::Answered(answer))?;
        self.record.sync()
    }

    /// Whether this very answer is on record, and what follows from it was interrupted.
    fn was_cut_off_after(&self, typed: &str) -> bool {
        let state = &self.record.state;
        let last = state.remarks.last().and_then(|remark| remark.answered.as_ref());
        matches!(state.exit(), None | Some(Exit::Interrupted))
            && last.is_some_and(|(gate, choice)| gate.choice(typed) == Some(choice))
    }

    /// Lets a run that has ended go on. With `why`, the agent gets one more pass even where it was done.
    pub fn resume(&mut self, why: Option<String>, amendment: Amendment) -> Result<()> {
        let state = &self.record.state;
        let why = why.map(|why| why.trim().to_owned()).filter(|why| !why.is_empty());
        let is_bare = why.is_none() && amendment == Amendment::default();
        if state.gate.is_some() && !is_bare {
            let problem = Problem::usage(format!("{} waits at a gate, which only an answer opens", state.start.run));
            return Err(problem.hint(format!("{} CHOICE --why TEXT", self.command("answer"))).into());
        }
        if state.landed && !is_bare {
            return Err(already_landed(&state.start.run).into());
        }
        let is_cleaned_green = state.exit() == Some(Exit::Green) && state.cleaned.is_some();
        let is_at_rest = state.gate.is_some()
            || state.landed
            || (is_cleaned_green && maker::unjudged_commits(&self.workspace.checkout, state)?.is_empty());
        if is_bare && is_at_rest {
            return Ok(());
        }
        if why.is_some() {
            self.learn_secrets()?;
        }
        self.append(Event::Resumed { by: user::name(), why, amendment })
    }

    /// Puts a plan that was read again on record. An open gate closes, and the work is judged by the new plan.
    pub fn reload(&mut self, plan: Plan) -> Result<()> {
        let state = &self.record.state;
        if state.landed {
            return Err(already_landed(&state.start.run).into());
        }
        let plan = Box::new(masking::prepare_plan(&self.workspace.checkout, &state.start, plan));
        // The plan that it is compared with has been through the masker.
        let event = secrets::masked(Event::Reloaded { by: user::name(), plan })?;
        if event.plan().is_some_and(|plan| reload::changes(&state.plan_as_read, plan).is_empty()) {
            self.observer.progress(Progress::Notice("the spec and the config say what they said before"));
            return Ok(());
        }
        self.append(event)
    }

    /// In a manual run: takes the worktree as it is for one pass.
    pub fn step(&mut self) -> Result<()> {
        let state = &self.record.state;
        if !state.plan.is_manual() {
            let problem = Problem::usage(format!("{} has an agent of its own, so it takes no `step`", state.start.run));
            return Err(problem.hint(format!("go on with it: {}", self.command("resume"))).into());
        }
        if state.end.is_some() {
            self.resume(None, Amendment::default())?;
        }
        let state = &self.record.state;
        let is_due = state.exit().is_none() && state.phase == Phase::AgentDue && !state.base_trials.is_empty();
        // A task may only verify, or have been done by an earlier one.
        if is_due && state.passes() == 0 && state.start.member.is_none() && !self.has_begun_work()? {
            let worktree = self.workspace.layout.maker(&self.record.directory);
            let problem = Problem::usage("nothing has been edited yet, so no pass was used");
            return Err(problem.hint(format!("edit in {}, then: {}", worktree.display(), self.command("step"))).into());
        }
        if is_due && state.passes() < state.plan.max_passes {
            self.append(Event::AgentRan(Turn::default()))?;
        }
        Ok(())
    }

    fn has_begun_work(&self) -> Result<bool> {
        let (run, state) = (&self.record.directory, &self.record.state);
        Ok(maker::unjudged_edits(&self.workspace, run, state)?.is_none_or(|edited| !edited.is_empty())
            || self.workspace.layout.maker(run).join(question::FILE).exists())
    }
}

fn already_landed(run: &str) -> Problem {
    Problem::usage(format!("{run} has already landed")).hint("start a new run for further changes: git loop start SPEC")
}

/// Puts a line into the run's next brief. Whoever drives the run picks it up from the journal.
pub fn note(workspace: &Workspace, run: RunDirectory, text: &str) -> Result<Record> {
    let (checkout, name) = (workspace.for_run(&run).checkout, shell_word(&run.name));
    let mut record = Record::open(run)?;
    let state = &record.state;
    if text.trim().is_empty() || workspace.layout.all_runs().iter().any(|run| run.name == text) {
        return Err(Problem::usage("a note needs some text").hint(format!("git loop note {name} TEXT")).into());
    }
    if let Some(exit @ (Exit::Green | Exit::Red)) = state.exit() {
        let problem = Problem::usage(format!("{} has ended {}, so it has no next brief", state.start.run, exit.name()));
        return Err(problem.hint(format!("send it back with a comment: git loop resume {name} --why TEXT")).into());
    }
    masking::learn(&checkout, &ignored_in(&checkout, &state.plan.outputs)?, &record);
    record.append(Event::Noted { by: user::name(), text: text.trim().into() }, &Unobserved)?;
    record.publish()?;
    Ok(record)
}

/// Ends a run from anywhere, and returns once its agent or check is gone; also whether no driver was there to do it.
pub fn stop(workspace: &Workspace, run: RunDirectory) -> Result<(Record, bool)> {
    let lock = ask_to_stop(&run);
    disk::remove(&run.stop_request())?;
    let lock = lock?;
    clear_up_after_a_kill(workspace, &run)?;
    let mut driver = Driver::new(workspace.clone(), Record::open(run)?, lock, &Unobserved);
    let is_ours_to_end = matches!(driver.record.state.exit(), None | Some(Exit::Gate | Exit::Interrupted));
    if is_ours_to_end {
        driver.append(Event::Ended(decide::stopped(&driver.record.state)))?;
        driver.record.publish()?;
    }
    Ok((driver.record, is_ours_to_end))
}

/// Asks again and again, since a driver that is just starting takes a request for a stale one.
fn ask_to_stop(run: &RunDirectory) -> Result<Lock> {
    loop {
        if let Some(lock) = Lock::if_free(&run.driver_lock())? {
            return Ok(lock);
        }
        if !run.stop_request().exists() {
            disk::replace(&run.stop_request(), b"")?;
        }
        signal::sleep(signal::TICK / 5)?;
    }
}
