//! `judge` in a run: what the rules would say if the turn ended now, as far as the agent may know it.

use super::decide;
use crate::model::check::Verdict;
use crate::model::event::{End, Event};
use crate::model::exit::Exit;
use crate::model::gate::{Answer, Effect};
use crate::model::state::RunState;
use crate::model::step::Step;

/// A copy of the run with no trace of its hidden checks, and with one pass left, so that nothing is put off.
pub fn fork(state: &RunState) -> RunState {
    let mut fork = RunState { gate: None, end: None, turns: Vec::new(), ..state.clone() };
    fork.plan.max_passes = state.passes() + 1;
    fork.plan.checks.retain(|check| !check.hidden);
    fork.plan.other_checks.clear();
    fork.plan.review = None;
    // Otherwise the agent's ticks would be taken back in mid-turn.
    fork.plan.tasks.clear();
    for hidden in state.baseline().into_iter().filter(|result| state.plan.hides(&result.name)) {
        // It may be a hidden test that shows the change, or that the spec requires.
        fork.plan.refactor |= hidden.outcome.verdict == Verdict::Red;
        fork.plan.require.retain(|name| !hidden.outcome.tests.iter().any(|test| test.id.is_named(name)));
    }
    for trial in fork.base_trials.iter_mut().chain(fork.judgements.iter_mut().flat_map(|it| &mut it.trials)) {
        trial.results.retain(|result| !state.plan.hides(&result.name));
    }
    fork.start.plan = fork.plan.clone();
    fork
}

/// The run's own next step, up to where the agent would get another turn.
pub fn decide(fork: &RunState) -> Step {
    let end = |end| Step::Record(Event::Ended(end));
    match decide::decide(fork) {
        Step::Record(Event::SentBack) => end(decide::not_green(fork)),
        Step::Record(Event::Answered(answer)) if !lets_the_work_stand(fork, &answer) => Step::Rest,
        // In `fix`, the other failures are not this turn's job.
        Step::Aim { .. } | Step::Record(Event::Ended(End { exit: Exit::Red, .. })) if fork.is_fix() => {
            let line = ". The target passes. What still fails was failing before.".into();
            end(End { exit: Exit::Green, line, detail: String::new() })
        }
        step => step,
    }
}

fn lets_the_work_stand(fork: &RunState, answer: &Answer) -> bool {
    let choice = fork.gate.as_ref().and_then(|gate| gate.choice(&answer.choice));
    choice.is_some_and(|choice| !matches!(choice.effect, Effect::Revert(_) | Effect::NextPass | Effect::Stop))
}
