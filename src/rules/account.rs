//! What an agent is told of a judgement that it is waiting for: by `judge` in a run, or by the stop hook.

use super::proof::doubts;
use super::{bounds, brief, budget, conflicts};
use crate::model::exit::Exit;
use crate::model::finding_key::FindingKey;
use crate::model::gate::{Effect, Excuse, Gate};
use crate::model::state::RunState;
use crate::model::text::{count, fenced};

/// What stands between the latest snapshot and a green, and what to do about it. Empty for a green.
pub fn whats_wrong(state: &RunState) -> String {
    match &state.gate {
        Some(_) if state.changes().is_empty() => "Nothing has changed yet.".into(),
        Some(gate) if gate.name == "no-change" => format!("Not done yet: {}.", gate.summary),
        Some(gate) if is_about_doubts(gate) => doubts::account(&doubts::known(state)),
        Some(gate) => format!("{}\n\n{}\n\n{}", heading(gate), fenced(&gate.evidence, "text"), remedy(gate)),
        None if !conflicts::unresolved(state).is_empty() => conflicts::account(state),
        None if state.exit() == Some(Exit::Green) => String::new(),
        None => format!("{}\n\n{}", brief::what_fails(state), brief::left_out(state)).trim_end().into(),
    }
}

fn is_about_doubts(gate: &Gate) -> bool {
    let is_a_doubt = |excuse: &Excuse| matches!(excuse.key, FindingKey::Doubt(..));
    gate.choices.iter().any(|it| matches!(&it.effect, Effect::Excuse { excuses, .. } if excuses.iter().all(is_a_doubt)))
}

fn heading(gate: &Gate) -> String {
    format!("As it is, the change needs the user's consent: {}.", gate.summary.trim_end_matches('.'))
}

fn remedy(gate: &Gate) -> String {
    match gate.name.as_str() {
        "bounds" => "Put those files back as they were. The checks have not been run.".into(),
        "budget" => "Make the change smaller. The checks have not been run.".into(),
        "tests" => "Put those tests back as they were, and make the code pass them.".into(),
        "inherited" => "Those failed before your change. Leave them, unless your task is to mend them.".into(),
        _ => format!("The user would be asked: \"{}\" Mend what you can, so that they need not be.", gate.question),
    }
}

/// The bounds, and how much of the budget is used.
pub fn limits(state: &RunState) -> String {
    let limits = &state.plan.limits;
    let used = count(budget::lines(limits, state.changes()), "changed line");
    let bounds = bounds::describe(limits, 20).into_iter().map(|(kind, paths)| format!("{kind}: {paths}\n"));
    format!("{}budget: {used}{}", bounds.collect::<String>(), limits.of_budget())
}
