//! A check that was red, and that still is with the base's settings.

use crate::model::doubt::{Doubt, DoubtKind};
use crate::model::event::Purpose;
use crate::model::text;
use crate::rules::proof::mended;
use crate::rules::proof::trials::{OrTrial, ProofInput, is_red};

pub fn doubts(input: ProofInput) -> OrTrial<Vec<Doubt>> {
    let (state, changed) = (input.state, &input.examination.changed_settings);
    let Some(tree) = input.examination.old_settings.as_ref() else { return Ok(Vec::new()) };
    let results = input.run(Purpose::OldSettings, tree, &mended::checks_beyond_tests(state))?;
    let Some(failed) = results.into_iter().find(|result| is_red(&result.outcome)) else { return Ok(Vec::new()) };
    let said = text::first_lines(&state.plan.visible(failed).outcome.excerpt, 10);
    let doubt = |(path, diff): &(_, String)| {
        let remark = "was changed, and a check that was red passes only with the new settings";
        let doubt = Doubt::new(DoubtKind::ChangedSettings, format!("{path}"), remark).at(path, None);
        doubt.quoting(format!("{diff}\n\n{said}").trim_end()).of_form(diff)
    };
    Ok(changed.iter().map(doubt).collect())
}
