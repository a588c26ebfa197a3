//! Doubts about a green. Each goes to the agent first, and to the user only if it stays or no pass is left.

mod broke_off;
mod changed_settings;
mod last_words;
pub mod review;
mod unrun_tests;

use super::exemptions;
use super::findings::{Finding, Question};
use super::noticing;
use super::trials::{OrTrial, ProofInput};
use crate::model::doubt::{Doubt, DoubtKind};
use crate::model::event::Event;
use crate::model::gate::Choice;
use crate::model::state::RunState;
use crate::model::step::Step;
use crate::model::text::{self, fenced};
use crate::rules::caps;

type Rule = fn(ProofInput) -> OrTrial<Vec<Doubt>>;

/// All are asked before the agent hears of any, so that one pass can clear them all.
const RULES: &[Rule] = &[
    broke_off::doubts,
    last_words::doubts,
    read_from_the_diff,
    unrun_tests::doubts,
    changed_settings::doubts,
    noticing::of_code_not_run,
    noticing::of_new_tests,
    noticing::of_new_state,
];

/// Of the gate's 30 lines, those that the doubts may take, and those for the agent's reply.
const EVIDENCE_LINES: usize = 20;
const REPLY_LINES: usize = 7;
const MOST_IN_A_BRIEF: usize = 20;

fn read_from_the_diff(input: ProofInput) -> OrTrial<Vec<Doubt>> {
    Ok(input.examination.doubts.clone())
}

/// Those of `doubts` that no answer and no exemption has covered.
fn open(input: ProofInput, mut doubts: Vec<Doubt>) -> Vec<Doubt> {
    doubts.retain(|doubt| !input.state.is_excused(&doubt.key()) && !exemptions::lifts(input, doubt));
    doubts
}

pub fn weakened_tests(input: ProofInput) -> Vec<Doubt> {
    open(input, input.examination.doubts.iter().filter(|it| it.kind == DoubtKind::WeakerTest).cloned().collect())
}

/// The next step for a green that the other rules believe: a trial, another pass or the gate. `None` with no doubt.
pub fn next_step(state: &RunState) -> Option<Step> {
    let input = ProofInput::of(state)?;
    match RULES.iter().map(|rule| rule(input)).collect::<OrTrial<Vec<_>>>() {
        Ok(found) => raise(input, found.concat()),
        Err(trial) => Some(trial),
    }
}

/// As [`next_step`], for the reviewer. It comes last, since it is the only one that is paid for.
pub fn review_step(state: &RunState) -> Option<Step> {
    let input = ProofInput::of(state)?;
    review::doubts(input).map_or_else(Some, |doubts| raise(input, doubts))
}

/// The doubts about the latest snapshot, as far as they are known without another trial. Accepted ones are included.
pub fn found(state: &RunState) -> Vec<Doubt> {
    let Some(input) = ProofInput::of(state) else { return Vec::new() };
    let review = review::opinion(state).map(|_| review::doubts as Rule);
    RULES.iter().chain(&review).flat_map(|rule| rule(input).unwrap_or_default()).collect()
}

/// Those of [`found`] that are still open.
pub fn known(state: &RunState) -> Vec<Doubt> {
    ProofInput::of(state).map(|input| open(input, found(state))).unwrap_or_default()
}

fn raise(input: ProofInput, doubts: Vec<Doubt>) -> Option<Step> {
    let (state, doubts) = (input.state, open(input, doubts));
    let was_sent = |doubt: &Doubt| state.judgements.iter().flat_map(|it| &it.doubts).any(|sent| doubt.repeats(sent));
    // The agent can do nothing about a reviewer that failed.
    let is_for_the_agent = |doubt: &Doubt| doubt.kind != DoubtKind::ReviewBrokeOff && !was_sent(doubt);
    if doubts.iter().any(is_for_the_agent) && !state.is_audit() && !caps::is_capped(state) {
        return Some(Step::Record(Event::Doubted(doubts)));
    }
    let question = Question {
        gate: "proof",
        question: match doubts.iter().any(was_sent) {
            true => "The checks pass, but a doubt stays, though the agent was told of it. Take the change anyway?",
            false => "The checks pass, but there is a doubt that the work is done. Take the change anyway?",
        },
        excuse: ["accept", "take the change as it is", "accepted"],
        otherwise: Choice::retry(),
        adopt: None,
    };
    let mut step = question.ask(input, doubts.iter().map(Finding::from).collect())?;
    let reply = state.turns.last().map(|(_, turn)| text::last_lines(&turn.last_output, REPLY_LINES));
    if let (Step::Record(Event::GateOpened(gate)), Some(reply)) = (&mut step, reply)
        && !reply.trim().is_empty()
        && !gate.evidence.contains(&reply)
    {
        gate.evidence = format!("{}\n\nThe agent said:\n{reply}", text::first_lines(&gate.evidence, EVIDENCE_LINES));
    }
    Some(step)
}

/// What the agent is told of these doubts, in Markdown. Empty where there are none.
pub fn account(doubts: &[Doubt]) -> String {
    let opening = "The checks pass, but the change is in doubt. Clear each doubt below. If one is mistaken, leave that \
                   code as it is and say why at the end of your turn: the user will read your reply, and decide.";
    let told = doubts.iter().take(MOST_IN_A_BRIEF).map(|doubt| {
        let quote = text::first_lines(doubt.quote.trim_end(), 200);
        let quote = if quote.is_empty() { quote } else { format!("\n\n{}", fenced(&quote, "text")) };
        format!("\n\n{}. {}{quote}", doubt.sentence(), doubt.kind.advice())
    });
    let more = doubts.iter().skip(MOST_IN_A_BRIEF).map(Doubt::located_subject);
    let more = (doubts.len() > MOST_IN_A_BRIEF).then(|| format!("\n\nAlso in doubt: {}.", text::listed(more, 30)));
    if doubts.is_empty() { String::new() } else { opening.to_owned() + &told.chain(more).collect::<String>() }
}
