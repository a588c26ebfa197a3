//! What the checks said, in words that the agent may read: a hidden check gives away nothing but its verdict.

use std::collections::HashSet;

use crate::model::check::CheckResult;
use crate::model::plan::Plan;
use crate::model::text;

pub fn is_hidden(plan: &Plan, result: &CheckResult) -> bool {
    plan.check(&result.name).is_some_and(|check| check.hidden)
}

/// One line for all of `results`.
pub fn summary(plan: &Plan, results: &[&CheckResult]) -> String {
    let said = |result: &&CheckResult| match (is_hidden(plan, result), result.outcome.is_green()) {
        (true, true) => "a hidden check passed".to_owned(),
        (true, false) => "a hidden check failed".to_owned(),
        (false, _) if results.len() > 1 => format!("{}: {}", text::clip(&result.name, 40), result.outcome.summary),
        (false, _) => result.outcome.summary.clone(),
    };
    text::one_line(&results.iter().map(said).collect::<Vec<_>>().join("; "))
}

/// The failing tests of the checks that are not green and not hidden, each named once.
pub fn failing_tests<'a>(plan: &Plan, results: &[&'a CheckResult]) -> Vec<&'a str> {
    let shown = results.iter().filter(|result| !result.outcome.is_green() && !is_hidden(plan, result));
    let mut named = HashSet::new();
    shown.flat_map(|result| result.outcome.failing()).filter(|id| named.insert(*id)).collect()
}

/// Why each check is not green, in about `most` lines all told.
pub fn describe(plan: &Plan, results: &[&CheckResult], most: usize) -> String {
    let failed: Vec<_> = results.iter().filter(|result| !result.outcome.is_green()).collect();
    let describe_one = |result: &&&CheckResult| {
        if is_hidden(plan, result) {
            return "A hidden check failed.".to_owned();
        }
        let command = plan.check(&result.name).map_or_else(|| result.name.clone(), |check| check.run.to_string());
        let outcome = &result.outcome;
        let mut lines = vec![format!("$ {}", text::clip(&text::one_line(&command), 200)), outcome.summary.clone()];
        if !outcome.failures.is_empty() {
            lines.push(format!("failing: {}", text::listed(outcome.failing(), 10)));
        }
        if outcome.excerpt.trim() != outcome.summary.trim() {
            lines.push(text::first_lines(&outcome.excerpt, (most / failed.len()).max(8)));
        }
        lines.join("\n").trim_end().to_owned()
    };
    failed.iter().map(describe_one).collect::<Vec<_>>().join("\n\n")
}
