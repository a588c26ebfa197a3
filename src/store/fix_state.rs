//! `fix-state.md`: each target, its attempts, and the last error.

use crate::model::event::Target;
use crate::model::exit::Exit;
use crate::model::state::{Judgement, RunState};
use crate::model::text::{self, count, fenced, markdown_inline};
use crate::rules::{failure, fix};

pub fn render(state: &RunState) -> String {
    let mut sections = vec![format!("# Fix: {}", markdown_inline(&state.start.run))];
    for (index, (used_before, target)) in state.targets.iter().enumerate() {
        let used_after = state.targets.get(index + 1).map(|(used, _)| *used);
        let passes = used_before + 1..=used_after.unwrap_or(state.passes());
        let (status, allowed) = match used_after {
            Some(_) => ("fixed", String::new()),
            None => (status(state), format!(" of {}", state.plan.max_passes.saturating_sub(*used_before))),
        };
        sections.push(format!("## Target: {}", markdown_inline(&fix::name(&state.plan, target))));
        sections.push(format!("- Status: {status}\n- Attempts: {}{allowed}", passes.clone().count()));
        let attempts = state.earlier_passes().chain(state.current()).filter(|it| passes.contains(&it.snapshot.pass));
        let rows: Vec<_> = attempts.map(|judgement| row(state, judgement, *used_before)).collect();
        if !rows.is_empty() {
            sections.push(format!("| attempt | changed | tests said |\n|---|---|---|\n{}", rows.join("\n")));
        }
        if let Some(error) = last_error(state, target, status == "fixed") {
            sections.push(format!("Last error:\n\n{}", fenced(&text::first_lines(&error, 60), "text")));
        }
    }
    if state.targets.is_empty() {
        sections.push("No target.".to_owned());
    }
    if let Some(end) = &state.end {
        sections.push(markdown_inline(&format!("Exit: {}{}", end.exit.name(), end.line)));
    }
    sections.join("\n\n") + "\n"
}

fn status(state: &RunState) -> &'static str {
    match state.exit() {
        Some(Exit::Green | Exit::Red) => "fixed",
        Some(Exit::Cap) => "escalated to a person",
        Some(Exit::Gate) => "waiting for an answer",
        Some(other) => other.name(),
        None => "being worked on",
    }
}

fn row(state: &RunState, judgement: &Judgement, used_before: u32) -> String {
    let snapshot = &judgement.snapshot;
    let changed = match snapshot.changes.len() {
        _ if snapshot.unchanged => "nothing".to_owned(),
        0..=4 => text::listed(&snapshot.changes, 4),
        many => count(many, "file"),
    };
    let said = match judgement.verdicts() {
        results if results.is_empty() => "not run".to_owned(),
        results => failure::summary(&state.plan, &results),
    };
    format!("| {} | {} | {} |", snapshot.pass - used_before, markdown_inline(&changed), markdown_inline(&said))
}

/// The target's own error while it fails; else whatever keeps the run from its end.
fn last_error(state: &RunState, target: &Target, is_fixed: bool) -> Option<String> {
    let results = state.latest_results();
    let still_fails = results.iter().any(|result| result.outcome.failing().any(|test| test.as_str() == target.test));
    match fix::failure_of(state, &target.check, &target.test) {
        Some(failure) if is_fixed || still_fails => Some(failure.detail.clone()),
        _ if is_fixed => None,
        _ => Some(failure::describe(&state.plan, &results, 60)).filter(|described| !described.is_empty()),
    }
}
