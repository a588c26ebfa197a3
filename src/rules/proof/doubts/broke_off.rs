//! An agent that crashed or was ended may have done only the part of the task that the tests cover.

use crate::model::doubt::{Doubt, DoubtKind};
use crate::model::text;
use crate::rules::proof::trials::{OrTrial, ProofInput};

pub fn doubts(ProofInput { state, .. }: ProofInput) -> OrTrial<Vec<Doubt>> {
    let doubt = state.turns_of(state.passes()).last().and_then(|turn| {
        let remark = format!("{}, so its work may be unfinished", turn.failure.as_ref()?);
        let doubt = Doubt::new(DoubtKind::BrokeOff, "the agent's turn", format!("broke off: it {remark}"));
        Some(doubt.quoting(text::last_lines(&turn.last_output, 15)).of_form(state.passes().to_string()))
    });
    Ok(Vec::from_iter(doubt))
}
