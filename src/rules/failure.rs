//! What the checks said, in words that the agent may read.

use std::collections::HashSet;

use crate::model::check::{CheckResult, Outcome};
use crate::model::plan::{Check, Plan};
use crate::model::test_id::TestId;
use crate::model::text;
use crate::model::visible::Visible;

/// One line for all of `results`.
pub fn summary(plan: &Plan, results: &[&CheckResult]) -> String {
    let said = results.iter().map(|result| {
        let Visible { name, outcome } = plan.visible(result);
        let name = name.filter(|_| results.len() > 1).map(|name| format!("{}: ", text::clip(name, 40)));
        format!("{}{}{}", name.unwrap_or_default(), outcome.summary, result.extent.remark())
    });
    text::one_line(&said.collect::<Vec<_>>().join("; "))
}

/// The failing tests of the checks that are not green, each named once.
pub fn failing_tests<'a>(plan: &Plan, results: &[&'a CheckResult]) -> Vec<&'a str> {
    let outcomes = results.iter().map(|result| plan.visible(result).outcome).filter(|outcome| !outcome.is_green());
    let mut named = HashSet::new();
    outcomes.flat_map(Outcome::failing).map(TestId::as_str).filter(|id| named.insert(*id)).collect()
}

/// Why each check is not green, in about `most` lines all told.
pub fn describe(plan: &Plan, results: &[&CheckResult], most: usize) -> String {
    let failed: Vec<_> =
        results.iter().map(|result| plan.visible(result)).filter(|it| !it.outcome.is_green()).collect();
    let describe_one = |&Visible { name, outcome }: &Visible| {
        let Some(name) = name else { return "A hidden check failed.".to_owned() };
        let command = plan.check(name).map_or_else(|| name.to_owned(), Check::with_directory);
        let mut lines = vec![format!("$ {}", text::clip(&text::one_line(&command), 200)), outcome.summary.clone()];
        if !outcome.failures.is_empty() {
            lines.push(format!("failing: {}", text::listed(outcome.failing(), 10)));
        }
        let excerpt = outcome.excerpt.strip_prefix(&format!("{}\n", outcome.summary)).unwrap_or(&outcome.excerpt);
        if excerpt.trim() != outcome.summary.trim() {
            lines.push(text::first_lines(excerpt, (most / failed.len()).max(8)));
        }
        lines.join("\n").trim_end().to_owned()
    };
    failed.iter().map(describe_one).collect::<Vec<_>>().join("\n\n")
}
