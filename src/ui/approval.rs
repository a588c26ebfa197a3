//! Asking before somebody else's commands run.

use super::console::Console;
use super::plan::field;
use super::theme::{self, paint};
use crate::model::path::RepoPath;
use crate::model::state::RunState;
use crate::rules::commands;
use crate::sys::keyboard;

pub fn describe(state: &RunState) -> String {
    let heading = format!(
        "{} was started elsewhere. Going on with it here runs, on the code in {}:",
        state.start.run, state.start.branch
    );
    // Control characters are spelled out rather than dropped, since the shell would not drop them.
    let lines = commands::listed(&state.plan)
        .into_iter()
        .map(|(kind, it)| field(kind, &RepoPath::from(it.as_str()).to_string()));
    [paint(theme::WARY, heading)].into_iter().chain(lines).collect::<Vec<_>>().join("\n")
}

pub fn prompt(console: Console) -> bool {
    keyboard::discard_typeahead();
    console.relay(b"Run these? [y/N] ");
    keyboard::read_line(&|| false).is_some_and(|typed| matches!(typed.to_lowercase().as_str(), "y" | "yes"))
}
