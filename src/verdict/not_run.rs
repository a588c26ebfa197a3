//! A check that starts a test runner, and failed before any test ran.

use std::sync::LazyLock;

use regex::Regex;

use super::runner::Runners;
use super::signature::is_frame;
use crate::model::check::{NotRun, Outcome, Reason};

/// How a command reaches a test runner whose output we can read.
pub struct TestStep {
    /// Nothing else runs before it.
    pub is_first: bool,
    /// It is told to run the tests again whenever a file changes.
    pub watches: bool,
    /// Its arguments that are no options and name no file of the project. The change may be meant to add them.
    pub unknown_arguments: Vec<String>,
}

/// As in `src/cart.kt:12:5 unused` and `Cart.java:[12,5] missing`, which a compiler or a linter prints.
static PLACE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)\w\.[a-zA-Z]{1,6}[:(]\ ?[\[(]?\d+[\d:,\ ]*[\])]?:?\ +\w").expect("a fixed pattern")
});

/// `step` is asked only where no test ran.
pub fn find(
    outcome: &Outcome,
    output: &str,
    runners: &Runners,
    step: impl FnOnce() -> Option<TestStep>,
) -> Option<NotRun> {
    let counted = outcome.passed.unwrap_or(0) + outcome.failed.unwrap_or(0);
    let is_broken = outcome.reason == Some(Reason::BuildError);
    // A file that does not load may be counted as a failed test.
    let has_run = match is_broken {
        true => outcome.passed > Some(0) || outcome.tests.iter().any(|test| !test.id.is_load_failure()),
        false => counted > 0 || !outcome.tests.is_empty() || !outcome.failures.is_empty() || outcome.counts_tests,
    };
    if has_run {
        return None;
    }
    if runners.any(|runner| (runner.died_in_setup)(output)) {
        return Some(NotRun::RunnerDied);
    }
    if !outcome.runners.is_empty() {
        // It started, and may have got as far as a test.
        return is_broken.then_some(NotRun::Blocked);
    }
    let step = step()?;
    let is_about_the_code = |line: &str| {
        let lower = line.to_ascii_lowercase();
        let mut words = line.split(|it: char| it.is_whitespace() || "'\"`,:()".contains(it));
        lower.contains("assert")
            || (PLACE.is_match(line) && !is_frame(line, runners))
            || words.any(|word| step.unknown_arguments.iter().any(|it| word == it || word.ends_with(&format!("/{it}"))))
    };
    let has_died = step.is_first && !is_broken && !output.trim().is_empty() && !output.lines().any(is_about_the_code);
    Some(if has_died { NotRun::RunnerDied } else { NotRun::Blocked })
}
