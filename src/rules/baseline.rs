//! What the run learns from its checks before, and apart from, any verdict on the change.

use super::failure;
use crate::lang::ignored_kind::{IgnoredKind, is_build_directory};
use crate::lang::{self, test_side};
use crate::model::check::{CheckResult, NotRun, Reason, WATCH_MODE};
use crate::model::event::{End, Purpose, TrialRequest};
use crate::model::exit::Exit;
use crate::model::path::RepoPath;
use crate::model::plan::{Expectation, Plan};
use crate::model::state::RunState;
use crate::model::text;

/// How programs say that a file is not there, in lower case.
const WORDS_FOR_MISSING: &[&str] = &[
    "no such file",
    "not found",
    "notfound",
    "cannot find",
    "could not find",
    "can't open",
    "couldn't read",
    "does not exist",
    "no module named",
    "enoent",
    "missing",
    "failed to resolve",
    "cannot open",
];

const THEN_RELOAD: &str = "then: git loop resume --reload";

/// Whether the way out of this end is a change to the settings, which a plain `resume` would not read.
pub fn needs_a_reload(end: &End) -> bool {
    end.line.contains(THEN_RELOAD)
}

/// Ends the run, before any agent is paid, where the baseline gives nothing to compare with.
pub fn unusable(state: &RunState) -> Option<End> {
    let lacking: Vec<_> = state.base_trials.iter().flat_map(|trial| &trial.lacking).collect();
    // A joined check that runs no test is asked about at the `proof` gate.
    let own = state.baseline().into_iter().filter(|result| !state.has_joined(&result.name));
    own.filter(|result| !result.outcome.is_green()).find_map(|result| {
        let name = text::one_line(&result.name);
        let line = match result.outcome.reason {
            Some(Reason::NotFound) => format!(
                "`{name}` could not start. Install what it needs and resume, or start again with another --check."
            ),
            Some(Reason::Timeout) if result.outcome.summary.contains(WATCH_MODE) => {
                format!("`{name}` {}. Start again with a --check that runs the tests once.", result.outcome.summary)
            }
            Some(Reason::Timeout) => format!("`{name}` timed out. Raise `timeout` in .gitloop.toml, {THEN_RELOAD}"),
            Some(Reason::Moved) if !result.rewrote.is_empty() => {
                let quoted = result.rewrote.iter().map(|path| format!("\"{path}\""));
                format!(
                    "`{name}` changes tracked files each time that it runs. If they need not land, add `outputs = [{}]` \
                     to .gitloop.toml, {THEN_RELOAD}",
                    text::listed(quoted, 5)
                )
            }
            _ => {
                let Some(needed) = lacking.iter().find(|path| misses(result, path)) else {
                    return never_ran(state, result).map(|line| at_the_baseline(state, result, &line));
                };
                let way_out = IgnoredKind::advice(needed);
                format!("`{name}` needs {needed}, which is ignored, so only the checkout has it: {way_out}, {THEN_RELOAD}")
            }
        };
        Some(at_the_baseline(state, result, &line))
    })
}

fn at_the_baseline(state: &RunState, result: &CheckResult, line: &str) -> End {
    let mut line = format!(", at the baseline. {line}");
    if state.is_audit() {
        line = line.replace(THEN_RELOAD, "and try again.");
    }
    End { exit: Exit::Inconclusive, line, detail: failure::describe(&state.plan, &[result], 30) }
}

/// Why a check that ran no test is not worth an agent's turn.
fn never_ran(state: &RunState, result: &CheckResult) -> Option<String> {
    let (name, not_run) = (text::one_line(&result.name), result.outcome.not_run?);
    if state.plan.check(&result.name)?.expect_failing == Expectation::AsAtBaseline {
        return Some(format!("`{name}` must fail, but it failed before any test ran. Mend that, and resume."));
    }
    // The task may be to write the project's manifest, or to mend the file that the runner complains of.
    let excerpt = &result.outcome.excerpt;
    let mut manifests = lang::facts().flat_map(|facts| facts.manifests.iter());
    let mut allowed = state.plan.limits.allow.iter().filter(|it| it.is_plain() && !it.text.ends_with('/'));
    let is_the_task = manifests.any(|manifest| excerpt.contains(manifest) && misses(result, &manifest.into()))
        || allowed.any(|file| excerpt.contains(file.text.trim_start_matches('/')));
    (not_run == NotRun::RunnerDied && !is_the_task && !state.is_audit()).then(|| {
        format!("The test runner of `{name}` died before any test ran. Mend what it says and resume, or start again.")
    })
}

/// Whether the check said that it could not find this file.
fn misses(result: &CheckResult, path: &RepoPath) -> bool {
    let name = String::from_utf8_lossy(path.name());
    let module = name.split('.').next().filter(|stem| !stem.is_empty()).unwrap_or(&name);
    let details = result.outcome.failures.iter().map(|failure| &failure.detail).chain([&result.outcome.excerpt]);
    details.flat_map(|detail| detail.lines()).any(|line| {
        let lower = line.to_lowercase();
        let mut words = line.split(|it: char| it.is_whitespace() || "'\"`/:,()".contains(it));
        let is_import = lower.contains("module") || lower.contains("import");
        is_build_directory(path)
            && lang::facts().flat_map(|facts| facts.missing_build_errors).any(|it| lower.contains(it))
            || WORDS_FOR_MISSING.iter().any(|missing| lower.contains(missing))
                && words.any(|word| word == name || (is_import && word.rsplit('.').next() == Some(module)))
    })
}

/// The trial that shows whether a result's failures are real. `None` where more than tests went wrong.
pub fn confirmation(result: &CheckResult) -> Option<TrialRequest> {
    let failing = result.outcome.failing().cloned().collect();
    let request = TrialRequest::narrowed(Purpose::BaseAgain, result.tree.clone(), &result.name, failing);
    result.outcome.only_tests_failed.then_some(request)
}

pub fn is_confirmed(result: &CheckResult, again: &CheckResult) -> bool {
    let signatures: Vec<_> = again.outcome.failures.iter().map(|failure| &failure.signature).collect();
    result.outcome.failures.iter().all(|failure| signatures.contains(&&failure.signature))
}

/// Files that checks have shown to be their own: all that the baseline wrote, and later ones outside the test side.
pub fn learned_outputs(state: &RunState) -> Vec<RepoPath> {
    let mut outputs: Vec<_> = state.rebases.iter().flat_map(|it| it.old_outputs.clone()).collect();
    // Spoiled code may write anywhere.
    for trial in state.trials().filter(|trial| trial.request.purpose != Purpose::Spoiled) {
        let wrote = trial.results.iter().flat_map(|result| &result.wrote);
        outputs.extend(
            wrote.filter(|path| trial.request.purpose == Purpose::Baseline || !test_side::is_test_side(path)).cloned(),
        );
    }
    outputs.sort();
    outputs.dedup();
    outputs
}

/// For a command that the spec says must fail: the tests that it failed on at baseline, and no other check did.
pub fn expected_failures(plan: &Plan, baseline: &[&CheckResult], name: &str) -> Vec<String> {
    let is_ordinary =
        |result: &&&CheckResult| plan.check(&result.name).is_some_and(|it| it.expect_failing == Expectation::None);
    let elsewhere: Vec<_> = baseline.iter().filter(is_ordinary).flat_map(|result| result.outcome.failing()).collect();
    let own = baseline.iter().filter(|result| result.name == name).flat_map(|result| result.outcome.failing());
    own.filter(|test| !elsewhere.contains(test)).map(ToString::to_string).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_complaint_about_the_file_itself_counts() {
        let said = |excerpt: &str, path: &str| {
            let mut result = CheckResult::default();
            result.outcome.excerpt = excerpt.into();
            misses(&result, &path.into())
        };
        assert!(said("FileNotFoundError: [Errno 2] No such file or directory: 'conf/.env'", "conf/.env"));
        assert!(said("ModuleNotFoundError: No module named 'shop.schema_pb2'", "shop/schema_pb2.py"));
        assert!(!said("assert read('.env') == 2", ".env"));
        assert!(!said("KeyError: user not found in data", "data.db"));
    }
}
