//! The one way from a check's result to words that the agent may read.

use std::sync::LazyLock;

use super::check::{CheckResult, Outcome, Verdict};
use super::plan::Plan;

pub const HIDDEN_CHECK: &str = "a hidden check";

/// A check's result as the agent may see it. Of a hidden check, it has the verdict and nothing else.
#[derive(Clone, Copy)]
pub struct Visible<'a> {
    /// `None` for a hidden check.
    pub name: Option<&'a str>,
    pub outcome: &'a Outcome,
}

static HIDDEN_OUTCOMES: LazyLock<[Outcome; 3]> = LazyLock::new(|| {
    [Verdict::Green, Verdict::Red, Verdict::Inconclusive].map(|verdict| {
        let summary = format!("{HIDDEN_CHECK} {}", if verdict == Verdict::Green { "passed" } else { "failed" });
        Outcome { verdict, summary, ..Outcome::default() }
    })
});

impl Plan {
    pub fn hides(&self, check: &str) -> bool {
        self.check(check).is_some_and(|check| check.hidden)
    }

    pub fn visible<'a>(&self, result: &'a CheckResult) -> Visible<'a> {
        match self.hides(&result.name) {
            true => Visible { name: None, outcome: &HIDDEN_OUTCOMES[result.outcome.verdict as usize] },
            false => Visible { name: Some(&result.name), outcome: &result.outcome },
        }
    }
}
