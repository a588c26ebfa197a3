//! An error as the user sees it: what happened, then the way out.

use super::console::to_stderr;
use super::theme::{self, paint, plain};
use crate::model::error::Problem;
use crate::model::exit::Code;

/// With `--json`, a command that fails still prints its one object.
pub fn as_json(error: &anyhow::Error, is_wanted: bool) {
    if is_wanted {
        let hints = error.downcast_ref::<Problem>().map(|problem| problem.hints.clone()).unwrap_or_default();
        super::json::print(serde_json::json!({"error": {"message": format!("{error:#}"), "hints": hints}}));
    }
}

/// Returns the code to exit with.
pub fn report(error: &anyhow::Error) -> Code {
    let problem = error.downcast_ref::<Problem>();
    let code = problem.map_or(Code::Usage, |problem| problem.code);
    let label = match code {
        Code::Red | Code::Gate => "refused:",
        Code::Busy => "busy:",
        Code::Inconclusive => "inconclusive:",
        Code::Stopped => "stopped:",
        _ => "error:",
    };
    let message = format!("{error:#}");
    to_stderr(&format!("{} {}", paint(theme::BAD, label), plain(&message)));
    let mut hints = problem.map(|problem| problem.hints.clone()).unwrap_or_default();
    if ["No space left on device", "Out of diskspace"].iter().any(|words| message.contains(words)) {
        hints.push("free some disk space, and repeat the command or resume the run; nothing is lost".into());
    }
    hints.iter().for_each(|hint| to_stderr(&format!("{} {}", paint(theme::COMMAND, "hint:"), plain(hint))));
    code
}
