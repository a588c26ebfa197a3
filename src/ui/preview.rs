//! What `judge` prints in a run. It is mostly the agent who reads it.

use super::theme::{self, paint, plain};
use crate::engine::run::preview::Preview;
use crate::model::exit::Exit;
use crate::model::text::one_line;

pub fn describe(preview: &Preview) -> String {
    let exit = preview.summary.exit;
    let mut lines = Vec::from_iter((!preview.account.is_empty()).then(|| plain(&preview.account) + "\n"));
    lines.extend([plain(&preview.limits), paint(theme::for_exit(exit), one_line(&preview.exit_line))]);
    lines.push(match (exit == Some(Exit::Green), preview.is_partial) {
        (true, false) => "No pass was used. If the task is done, end your turn and leave the files as they are.".into(),
        (true, true) => "No pass was used. A hidden check is still to run, once your turn ends.".into(),
        (false, _) => "No pass was used.".into(),
    });
    lines.join("\n")
}
