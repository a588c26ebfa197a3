//! The plan, as it is shown before anything runs.

use super::theme::{self, paint, plain};
use crate::model::agent::dollars;
use crate::model::plan::{Expectation, Limits, Plan};
use crate::model::text::{self, count};
use crate::rules::bounds;

/// A label and its value, in columns.
pub fn field(label: &str, value: &str) -> String {
    format!("  {} {value}", paint(theme::FAINT, format!("{label:<13}")))
}

/// `in_full` lists every path, and says where each value came from.
pub fn describe(plan: &Plan, bounds_are_derived: bool, in_full: bool) -> Vec<String> {
    let most = if in_full { usize::MAX } else { 8 };
    let mut rows: Vec<(&str, String, &str)> = Vec::new();
    for (label, paths) in bounds::describe(&plan.limits, most) {
        rows.push(match label {
            "in bounds" if bounds_are_derived => (label, "the failing test, and the source that it reaches".into(), ""),
            "in bounds" => (label, paths, "allow"),
            _ => (label, paths, "deny"),
        });
    }
    let assumed = if plan.limits.budget_is_default && !in_full { " (the default)" } else { "" };
    if plan.limits.budget != Limits::NO_BUDGET {
        rows.push(("budget", format!("{}{assumed}", count(plan.limits.budget, "changed line")), "budget"));
    }
    if in_full || plan.agent.is_some() {
        rows.push(("passes", format!("at most {}", plan.max_passes), "max_passes"));
    }
    for (position, check) in plan.checks.iter().enumerate() {
        let label = match check.expect_failing {
            Expectation::AsAtBaseline => "must fail",
            _ if check.hidden => "hidden check",
            _ => "check",
        };
        let place = if check.cwd.is_root() { String::new() } else { format!("  (in {}/)", check.cwd) };
        // In a manual run, it is the agent who reads this.
        let command = if check.hidden && !in_full { check.name.clone() } else { format!("{}{place}", check.run) };
        // The origin is that of all the checks.
        rows.push((label, command, if position + 1 == plan.checks.len() { "check" } else { "" }));
    }
    rows.push(("must pass", text::listed(&plan.require, most), "require"));
    rows.push((
        "stable",
        if plan.stable > 1 { format!("{} greens in a row", plan.stable) } else { String::new() },
        "stable",
    ));
    rows.extend(plan.setup.iter().map(|command| ("setup", command.clone(), "setup")));
    rows.push(("setup reads", text::listed(plan.setup_inputs.iter().map(|it| &it.text), most), "setup_inputs"));
    rows.push(("copy", text::listed(plan.copy.iter().map(|pattern| &pattern.text), most), "copy"));
    rows.extend(plan.gates.iter().map(|gate| ("gate", format!("{}: {}", gate.name, gate.run), "gates")));
    rows.push((
        "answers",
        text::listed(plan.answers.iter().map(|(gate, it)| format!("{gate} = {it}")), most),
        "answers",
    ));
    rows.extend(plan.agent.iter().map(|agent| ("agent", agent.label().to_owned(), "agent")));
    rows.push(("fallback", text::listed(plan.fallback.iter().map(|agent| agent.label()), most), "fallback"));
    rows.extend(plan.review.iter().map(|agent| ("reviewer", agent.label().to_owned(), "review")));
    rows.extend(plan.sandbox_in_force.map(|in_force| match plan.is_manual() {
        true => ("sandbox", format!("{in_force} (a manual agent is outside it)"), "sandbox"),
        false => ("sandbox", in_force.to_string(), "sandbox"),
    }));
    rows.push(("writable", text::listed(&plan.writable, usize::MAX), "writable"));
    rows.extend(plan.max_cost.map(|cost| ("cost", format!("at most {}", dollars(cost)), "max_cost")));
    rows.extend(
        plan.max_time.map(|time| ("time", format!("at most {}", humantime::format_duration(time)), "max_time")),
    );
    rows.extend(plan.notes.iter().map(|note| ("note", note.clone(), "")));

    let line = |(label, value, key): (&str, String, &str)| {
        let value = if in_full { text::one_line(&value) } else { text::clip(&text::one_line(&value), 300) };
        let origin =
            plan.origins.get(key).filter(|_| in_full).map(|origin| paint(theme::FAINT, format!("  ← {origin}")));
        field(label, &(plain(value) + &origin.unwrap_or_default()))
    };
    rows.into_iter().filter(|(_, value, _)| !value.is_empty()).map(line).collect()
}
