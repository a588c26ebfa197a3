//! From all that is known about a run to its next step.

use super::bounds::Bounds;
use super::caps::is_capped;
use super::likely_failures::{self, Look};
use super::{baseline, budget, caps, conflicts, criteria, failure, fix, gates, proof, question, rewrites, unread};
use crate::model::event::{End, Event, Purpose, TrialRequest};
use crate::model::exit::Exit;
use crate::model::gate::{Answer, Gate};
use crate::model::id::ObjectId;
use crate::model::state::{Judgement, Phase, RunState};
use crate::model::step::{Rework, Step};
use crate::model::text::{self, count};

pub fn decide(state: &RunState) -> Step {
    let mut step = next_step(state);
    if let Step::Record(Event::GateOpened(gate)) = &mut step {
        gate.evidence += &gates::denials(state, state.passes());
    }
    step
}

fn next_step(state: &RunState) -> Step {
    if state.end.is_some() {
        return Step::Rest;
    }
    if let Some(gate) = &state.gate {
        return standing_answer(state, gate).map_or(Step::Rest, |answer| Step::Record(Event::Answered(answer)));
    }
    if let Phase::ReworkDue(rework @ (Rework::Rebase { .. } | Rework::Retake { .. })) = &state.phase {
        return Step::Rework(rework.clone());
    }
    if state.is_unstacked() {
        return Step::Rest;
    }
    let has_baseline = |name: &String| state.baseline().iter().any(|result| result.name == *name);
    let checks: Vec<_> = state.plan.checks.iter().map(|it| it.name.clone()).filter(|it| !has_baseline(it)).collect();
    // An audit has a snapshot before any baseline only where its bounds or its budget decide it.
    let is_decided = state.is_audit() && state.current().is_some() && state.base_trials.is_empty();
    if !checks.is_empty() && !is_decided {
        let tree = state.start.base_tree.clone();
        return Step::Try(TrialRequest::whole(Purpose::Baseline, tree, checks, false));
    }
    if state.is_baseline_in_doubt() {
        if let Some(end) = baseline::unusable(state) {
            return Step::Record(Event::Ended(end));
        }
        if fix::needs_a_first_target(state) {
            return fix::first_target(state);
        }
    }
    match (&state.phase, state.current()) {
        (Phase::Judging, Some(judgement)) => judge(state, judgement),
        (Phase::AgentDue | Phase::Judging, _) => next_pass(state),
        (Phase::AgentWorking, _) if is_capped(state) => Step::Record(Event::Ended(cap(state))),
        (Phase::AgentWorking, _) => Step::RunAgent,
        (Phase::SnapshotDue, _) => Step::Snapshot,
        (Phase::ReworkDue(rework), _) => Step::Rework(rework.clone()),
        (Phase::StopDue, _) => Step::Record(Event::Ended(stopped(state))),
    }
}

fn try_all(state: &RunState, purpose: Purpose, tree: &ObjectId) -> Step {
    let checks = state.plan.checks.iter().map(|check| check.name.clone()).collect();
    Step::Try(TrialRequest::whole(purpose, tree.clone(), checks, false))
}

fn standing_answer(state: &RunState, gate: &Gate) -> Option<Answer> {
    let choice = gate.choice(state.plan.answers.get(&gate.name)?)?;
    // An answer that did not make its gate go away would be given for ever.
    let mut this_pass = state.remarks.iter().filter(|remark| remark.pass == state.passes());
    let was_tried = this_pass.any(|remark| remark.answered.as_ref().is_some_and(|(earlier, _)| earlier == gate));
    let answer = || Answer { choice: choice.name.clone(), why: "a standing answer".into(), ..Answer::default() };
    (!was_tried && !state.is_audit()).then(answer)
}

fn next_pass(state: &RunState) -> Step {
    if state.is_audit() {
        Step::Snapshot
    } else if is_capped(state) {
        Step::Record(Event::Ended(cap(state)))
    } else if state.plan.is_manual() {
        Step::Rest
    } else {
        Step::Record(Event::PassBegan { pass: state.passes() + 1 })
    }
}

fn open(gate: Gate) -> Step {
    Step::Record(Event::GateOpened(gate))
}

fn judge(state: &RunState, judgement: &Judgement) -> Step {
    let snapshot = &judgement.snapshot;
    let limits = &state.plan.limits;
    let wanted = || {
        let bounds = Bounds::new(limits);
        snapshot.asked_about.iter().filter(|path| bounds.objection(path).is_some()).cloned().collect::<Vec<_>>()
    };
    let asked =
        || snapshot.question.as_ref().map(|asked| question::gate(asked, &wanted(), gates::agents_last_words(state)));
    let out_of_limits =
        || gates::bounds(limits, &snapshot.changes).or_else(|| gates::budget(limits, &snapshot.changes));
    if let Some(step) = asked().map(open).or_else(|| conflicts::next_step(state, judgement)) {
        return step;
    }
    let (ticked, work): (Vec<_>, Vec<_>) = snapshot.changes.iter().partition(|change| limits.is_ticked_spec(change));
    // `land` marks a list's tasks. An agent's own ticks could be of the wrong ones, and would conflict with others'.
    if !ticked.is_empty() && !state.plan.tasks.is_empty() {
        return Step::Rework(Rework::Revert(ticked.iter().map(|change| change.path.clone()).collect()));
    }
    if let Some(gate) = out_of_limits().or_else(|| gates::changed_dependencies(state)) {
        return open(gate);
    }
    if snapshot.changes.iter().any(|change| change.held_back) {
        return Step::Rework(Rework::StoreHeldBack);
    }
    if work.is_empty() && why_no_change_is_needed(state).is_none() && (ticked.is_empty() || !state.is_audit()) {
        return open(gates::no_change(state, judgement));
    }
    if let Some(gate) = gates::comment_ignored(state, judgement) {
        return open(gate);
    }
    if !judgement.trials.iter().any(|trial| trial.request.purpose == Purpose::Snapshot) {
        return match likely_failures::look(state, judgement) {
            Look::Try(request) => Step::Try(request),
            Look::IsRed => users_gates(state, judgement).unwrap_or(Step::Record(Event::SentBack)),
            Look::RunAll => try_all(state, Purpose::Snapshot, &snapshot.tree),
        };
    }
    if let Some(step) = rewrites::adopt(state) {
        return step;
    }
    if let Some(name) = proof::nested_projects::unusable_check(state) {
        return Step::Record(Event::CheckDropped(name));
    }
    if judgement.examination.is_none() {
        return Step::Examine;
    }
    if let Some(step) =
        proof::stale_files(state).or_else(|| proof::lost_tests(state)).or_else(|| users_gates(state, judgement))
    {
        return step;
    }
    match proof::is_settled(state) {
        Err(step) => step,
        Ok(true) => proof::proof(state)
            .or_else(|| proof::doubts::next_step(state))
            .or_else(|| state.is_fix().then(|| fix::after_target(state)).flatten())
            .or_else(|| proof::doubts::review_step(state))
            .unwrap_or_else(|| Step::Record(Event::Ended(green(state)))),
        Ok(false) => proof::inherited(state).unwrap_or_else(|| not_done(state, judgement)),
    }
}

/// For the `Exit:` line of a green with no change.
fn why_no_change_is_needed(state: &RunState) -> Option<&'static str> {
    // Nothing but moves of the base has come since there was a change.
    let is_a_move = |index: &usize| {
        state.judgements[*index].snapshot.reworked && state.rebases.iter().any(|it| it.judgements_before == *index)
    };
    let before_the_moves = (0..state.judgements.len()).rfind(|index| !is_a_move(index));
    let is_in_the_base = before_the_moves.is_some_and(|index| !state.judgements[index].snapshot.changes.is_empty())
        && state.changes().is_empty();
    match state.start.member.as_ref().is_some_and(|member| member.only_verifies) {
        true => Some("The task only verifies."),
        false if state.is_excused(&gates::done_already()) => Some("The user says that the task was done already."),
        false => is_in_the_base.then_some("The new base has all of the change already."),
    }
}

fn users_gates(state: &RunState, judgement: &Judgement) -> Option<Step> {
    state.plan.gates.iter().find_map(|gate| match judgement.user_gates.iter().find(|(name, _)| *name == gate.name) {
        None => Some(Step::RunUserGate(gate.name.clone())),
        Some((_, evidence)) => evidence.as_ref().map(|evidence| open(gates::users_own(gate, evidence))),
    })
}

fn not_done(state: &RunState, judgement: &Judgement) -> Step {
    if state.is_audit() {
        Step::Record(Event::Ended(not_green(state)))
    } else if judgement.snapshot.unchanged {
        open(gates::no_change(state, judgement))
    } else if is_capped(state) {
        Step::Record(Event::SentBack)
    } else {
        gates::repeat(state, judgement).map_or(Step::Record(Event::SentBack), open)
    }
}

/// For a judgement after which no agent is sent back.
pub fn not_green(state: &RunState) -> End {
    if let Some(conflict) = conflicts::summary(state) {
        return End { exit: Exit::Red, line: format!(", since {conflict}."), detail: String::new() };
    }
    let is_red = state.latest_results().iter().any(|it| it.outcome.verdict == crate::model::check::Verdict::Red);
    let exit = if is_red { Exit::Red } else { Exit::Inconclusive };
    End { exit, line: format!(". {}", tests_said(state)), detail: last_failure(state) }
}

fn tests_said(state: &RunState) -> String {
    format!("\"{}\".", failure::summary(&state.plan, &state.latest_results()))
}

fn last_failure(state: &RunState) -> String {
    failure::describe(&state.plan, &state.latest_results(), 40)
}

fn green(state: &RunState) -> End {
    let limits = &state.plan.limits;
    let when = if state.is_audit() { String::new() } else { format!(", on pass {}", state.passes()) };
    let lines = count(budget::lines(limits, state.changes()), "changed line");
    let files = count(state.changes().len(), "file");
    let mut line = format!("{when}. {} {lines}{}, in {files}, all in bounds.", tests_said(state), limits.of_budget());
    line.extend(why_no_change_is_needed(state).filter(|_| state.changes().is_empty()).map(|why| format!(" {why}")));
    line.extend(criteria::untested_count(state).map(|count| format!(" {count}.")));
    let mut excused: Vec<_> =
        state.excuses.iter().map(|excuse| excuse.label.clone()).chain(proof::exempted(state)).collect();
    // Several checks may have lost the same tests.
    let mut named = std::collections::HashSet::new();
    excused.retain(|label| !label.is_empty() && named.insert(label.clone()));
    if !excused.is_empty() {
        line += &format!(" Let through: {}.", excused.join("; "));
    }
    line += unread::remark(&state.plan, &state.latest_results());
    for check in state.plan.checks.iter().filter(|check| check.reads_staged_files) {
        line += &format!(" Nothing was staged for `{}` to look at.", text::one_line(&check.name));
    }
    line.extend(proof::noticing::what_is_unsettled(state).map(|sentence| format!(" {sentence}")));
    End { exit: Exit::Green, line, detail: String::new() }
}

fn cap(state: &RunState) -> End {
    let which = caps::reached(state).map(|reached| format!(": {}", reached.why)).unwrap_or_default();
    let mut line = format!(", after {}{which}. {}", count(state.passes(), "pass"), tests_said(state));
    let failing = failure::failing_tests(&state.plan, &state.latest_results());
    if !failing.is_empty() {
        line += &format!(" Still failing: {}.", text::listed(failing, 5));
    }
    line.extend(conflicts::summary(state).map(|conflict| format!(" Also, {conflict}.")));
    if state.is_fix() {
        line += " Escalated to a person.";
    }
    End { exit: Exit::Cap, line, detail: last_failure(state) }
}

pub fn stopped(state: &RunState) -> End {
    let line = format!(", after {}. The work stays on {}.", count(state.passes(), "pass"), state.start.branch);
    End { exit: Exit::Stopped, line, detail: String::new() }
}

/// For a turn that ended badly and changed nothing.
pub fn agent_failed(state: &RunState, how: &str) -> End {
    if is_capped(state) {
        return cap(state);
    }
    let line = format!(". The agent {how}, and changed nothing. No pass was used.");
    End {
        exit: Exit::AgentFailed,
        line,
        detail: gates::agents_last_words(state) + &gates::denials(state, state.passes() + 1),
    }
}
