//! Narrows a run of a check to some of its tests.

use anyhow::Result;

use crate::lang::check_run::CheckRun;
use crate::lang::selection::{Selection, selectors};
use crate::lang::selector::Shim;
use crate::model::check::{Outcome, Reason, Status, Verdict};
use crate::model::plan::{Check, CommandLine, Expectation};
use crate::model::test_id::{TestId, TestKind};
use crate::shell::{line, parser};
use crate::sys::disk;

/// The names travel in variables and arguments, whose size the system limits. With more, all tests run.
const MOST_BYTES: usize = 24_000;

/// Sets up each runner's filter, and returns the tests in the form that the probes read.
pub fn apply(run: &mut CheckRun, selection: Selection) -> Result<serde_json::Value> {
    if selection.tests.iter().map(|test| test.as_str().len() + 16).sum::<usize>() > MOST_BYTES {
        return Ok(serde_json::Value::Null);
    }
    let tests: Vec<_> = selection.tests.iter().map(TestId::without_package).collect();
    let shims = run.reports.join("bin");
    for selector in selectors(selection.runners) {
        let filter = (selector.filter)(&tests, &run.probes);
        filter.variables.iter().for_each(|(name, value)| run.env.set(name, value));
        filter.options.iter().for_each(|(name, value)| run.env.append(name, " ", value));
        let Some(shim) = filter.shim else { continue };
        add_to_wrappers(&mut run.command, &shim);
        // A script may ask whether the program is installed.
        if which::which_in(shim.program, run.env.get("PATH"), run.setting.directory).is_ok() {
            if !shims.exists() {
                disk::create_directory(&shims)?;
                run.env.prepend("PATH", ":", &shims);
            }
            disk::replace_program(&shims.join(shim.program), shim.script().as_bytes())?;
        }
    }
    let tests = tests.iter().map(|test| {
        let name = (test.kind != TestKind::File).then(|| test.name());
        serde_json::json!({ "id": test.without_case(), "file": test.file(), "name": name })
    });
    Ok(tests.collect())
}

fn add_to_wrappers(command: &mut CommandLine, shim: &Shim) {
    let mut script = command.to_string();
    let words = parser::parse(&script).into_iter().flat_map(|it| it.commands).flat_map(|it| it.words);
    let wrappers: Vec<_> = words.filter(|word| shim.wrappers.has(line::file_name(&word.text))).collect();
    for wrapper in wrappers.iter().rev() {
        script.insert_str(wrapper.range.end, &format!(" {}", shim.quoted_arguments()));
    }
    if !wrappers.is_empty() {
        *command = CommandLine::Shell(script);
    }
}

/// The check without those of its conditions that are about a whole run.
pub fn without_conditions(check: &Check) -> Check {
    Check { metric: None, success: None, expect_failing: Expectation::None, ..check.clone() }
}

/// A few tests can show that something is broken, and never that all is well. The exit code says nothing either,
/// since a coverage threshold or a filter that matches no test can set it.
pub fn withhold_verdict(outcome: &mut Outcome) {
    let has_failure = !outcome.failures.is_empty() || outcome.tests.iter().any(|test| test.status == Status::Failed);
    if outcome.verdict == Verdict::Green || !(has_failure || outcome.reason == Some(Reason::BuildError)) {
        outcome.verdict = Verdict::Inconclusive;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::check::Failure;
    use crate::model::names::Names;

    #[test]
    fn only_a_failing_test_or_build_keeps_a_narrowed_run_red() {
        for (verdict, reason, failures, expected) in [
            (Verdict::Green, None, 0, Verdict::Inconclusive),
            (Verdict::Red, None, 0, Verdict::Inconclusive),
            (Verdict::Red, None, 1, Verdict::Red),
            (Verdict::Red, Some(Reason::BuildError), 0, Verdict::Red),
        ] {
            let mut outcome =
                Outcome { verdict, reason, failures: vec![Failure::default(); failures], ..Outcome::default() };
            withhold_verdict(&mut outcome);
            assert_eq!(outcome.verdict, expected);
        }
    }

    #[test]
    fn a_wrapper_in_the_command_gets_the_arguments() {
        let shim = Shim { wrappers: Names("wrap"), arguments: vec!["-I".into(), "a b".into()], ..Shim::default() };
        let mut command = CommandLine::Shell("cd app && ../wrap check".into());
        add_to_wrappers(&mut command, &shim);
        assert_eq!(command.to_string(), "cd app && ../wrap -I 'a b' check");
    }
}
