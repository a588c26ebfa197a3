//! Making a check run to its end, where as written it stops at the first failure.

use std::path::Path;

use crate::model::plan::CommandLine;
use crate::model::text::shell_word;
use crate::shell::chain;
use crate::sys::environment::Environment;

/// A file that says that a step failed which runs no tests.
pub const OTHER_FAILURE: &str = "other-failure";

/// For the runners that have no probe; a probe does this for its own.
pub fn go_past_failures(probes: &Path, env: &mut Environment) {
    env.prepend("PATH", ":", probes.join("bin"));
    env.append("MAVEN_OPTS", " ", "-Dmaven.test.failure.ignore=true");
    env.append("GRADLE_OPTS", " ", "-Dorg.gradle.continue=true");
}

/// Rewrites `tests && more` so that `more` runs after failing tests, and the whole still fails.
pub fn run_every_step(command: &CommandLine, directory: &Path) -> Option<CommandLine> {
    let steps = chain::steps(command).filter(|_| chain::goes_on_after_tests(command))?;
    let directory = shell_word(&directory.to_string_lossy());
    let steps = steps.into_iter().map(|step| match chain::runs_tests(step) {
        true => format!("{step} || git_loop_status=$?"),
        false => format!("{step} || {{ set -- $?; mkdir -p {directory}; : >{directory}/{OTHER_FAILURE}; exit $1; }}"),
    });
    Some(CommandLine::Shell(steps.chain(["exit ${git_loop_status:-0}".into()]).collect::<Vec<_>>().join("\n")))
}
