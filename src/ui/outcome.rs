//! How a run stands, ending in a line that names its exit and the next command.

use super::gate;
use super::theme::{self, paint, plain};
use crate::model::exit::Exit;
use crate::model::state::RunState;
use crate::model::text::{one_line, shell_word};
use crate::store::run_log;
use crate::store::summary::Summary;

pub fn describe(state: &RunState, summary: &Summary) -> String {
    let mut lines = Vec::new();
    if let Some(open) = &state.gate {
        lines.extend([gate::describe(state, open), String::new()]);
        lines.extend((!state.is_audit()).then(|| gate::answer_commands(state, open)));
    } else if let Some(end) = &state.end {
        lines.extend((!end.detail.is_empty()).then(|| theme::quoted(&end.detail)));
        lines.push(plain(one_line(&run_log::exit_line(state))));
    }
    lines.extend((!state.is_audit()).then(|| last_line(summary)));
    lines.join("\n")
}

/// A word for where the run stands.
pub fn standing(summary: &Summary) -> &'static str {
    match summary.exit {
        _ if summary.landed => "landed",
        _ if summary.answered => "answered",
        Some(exit) => exit.name(),
        None if summary.awaits_step => "your turn",
        None if summary.queued => "queued",
        None if summary.waiting => "waiting",
        None => "running",
    }
}

pub fn standing_with_gate(summary: &Summary) -> String {
    standing(summary).to_owned() + &summary.gate.as_ref().map(|gate| format!(": {}", gate.name)).unwrap_or_default()
}

pub fn next_command(summary: &Summary) -> Option<String> {
    let run = shell_word(&summary.run);
    let list = summary.member.as_ref().map(|member| shell_word(&member.place.list.name));
    match summary.exit {
        _ if summary.landed && summary.cleaned => None,
        _ if summary.landed => Some(format!("git loop clean {run}")),
        Some(Exit::Green) if list.is_some() => list.map(|list| format!("git loop land --all {list}")),
        None if summary.waiting => list.map(|list| format!("git loop status {list}")),
        Some(Exit::Green | Exit::Red) if summary.changed.files.is_empty() => Some(format!("git loop clean {run}")),
        Some(Exit::Green | Exit::Red) => Some(format!("git loop land {run}")),
        Some(Exit::Gate) => Some(format!("git loop answer {run} CHOICE --why TEXT")),
        Some(_) => Some(format!("git loop resume {run} {}", summary.raise).trim_end().to_owned()),
        None if summary.awaits_step => {
            Some(format!("edit in {}, then: git loop step {run}", shell_word(&summary.worktree)))
        }
        None => Some(format!("wait, or: git loop stop {run}")),
    }
}

pub fn last_line(summary: &Summary) -> String {
    let next = next_command(summary);
    let standing = paint(theme::for_exit(summary.exit), format!("{}: {}.", summary.run, standing(summary)));
    standing + &next.map(|next| format!(" Next: {}", paint(theme::COMMAND, next))).unwrap_or_default()
}
