//! The gate `proof`, for checks that ran with a built file from the checkout that the change has put out of date.

use super::findings::{Finding, Question};
use super::trials::ProofInput;
use crate::model::change::StaleFile;
use crate::model::finding_key::FindingKey;
use crate::model::gate::Choice;
use crate::model::state::RunState;
use crate::model::step::Step;

/// Asked of a red too, since no edit of the agent's could mend one that such a file causes.
pub fn stale_files(state: &RunState) -> Option<Step> {
    let finding = |stale: &StaleFile| {
        let path = stale.path.to_string();
        Finding::new(FindingKey::Stale(path.clone()), &path, stale.remark()).quoting([stale.way_out()])
    };
    let findings = state.current()?.trials.iter().flat_map(|trial| &trial.stale).map(finding).collect();
    let question = Question {
        gate: "proof",
        question: "The checks ran with a file that was not built from this change. Believe them anyway?",
        excuse: ["accept", "the checks do not depend on it", "accepted the checkout's"],
        otherwise: Choice::retry(),
        adopt: None,
    };
    question.ask(ProofInput::of(state)?, findings)
}
