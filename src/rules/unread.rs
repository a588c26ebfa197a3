//! Saying so where no test runner is recognised, and a verdict rests on an exit code alone.

use crate::lang::commands;
use crate::model::check::CheckResult;
use crate::model::files::Files;
use crate::model::plan::Plan;
use crate::model::text;

/// For the plan. A linter beside a known runner is left out, since it has no tests to read.
pub fn note(plan: &Plan, files: &dyn Files) -> Option<String> {
    let checks = plan.checks.iter().filter(|check| !check.hidden && check.success.is_none() && check.metric.is_none());
    let reached: Vec<_> = checks.map(|check| (check, commands::scripts(check, files))).collect();
    let has_a_runner = reached.iter().any(|(_, scripts)| scripts.runner_arguments.is_some());
    let unread = reached.iter().filter(|(_, it)| it.runner_arguments.is_none() && (it.runs_tests || !has_a_runner));
    let names: Vec<_> = unread.map(|(check, _)| format!("`{}`", text::clip(&check.name, 40))).collect();
    let says = "names no known test runner; unless one shows in its output, only its exit code is read";
    (!names.is_empty())
        .then(|| format!("{}{} {says}", if names.len() > 1 { "each of " } else { "" }, text::listed(&names, 3)))
}

/// For the end of a green run.
pub fn remark(plan: &Plan, results: &[&CheckResult]) -> &'static str {
    let has_a_pattern = plan.checks.iter().any(|check| check.success.is_some() || check.metric.is_some());
    let is_unread = !has_a_pattern && results.iter().all(|result| result.outcome.runners.is_empty());
    if is_unread { " Only the exit code was read." } else { "" }
}
