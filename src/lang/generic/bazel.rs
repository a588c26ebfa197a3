//! Bazel's closing list of test targets, and its cache of their results.

use crate::lang::toolchain::CheckRun;
use crate::verdict::parser::*;

pub const SHIM: &str = concat!(include_str!("../leave-path.sh"), include_str!("uncached-bazel.sh"));
const MANIFESTS: Names = Names("MODULE.bazel WORKSPACE WORKSPACE.bazel");

pub const RUNNER: Runner = Runner {
    name: "bazel",
    may_start: |line| target(line.text).is_some() || is_summary(line.text) || finds_no_tests(line.text),
    parser: parser::<BazelParser>(),
    identify: |id| titled(id, ":"),
    ..Runner::NONE
};

pub fn switch_off_cache(run: &mut CheckRun) {
    if run.setting.has(MANIFESTS) {
        run.env.prepend("PATH", ":", run.probes.join("uncached"));
    }
}

#[derive(Default)]
pub struct BazelParser;

impl Parser for BazelParser {
    fn read(&mut self, line: &Line, log: &mut Log) {
        if let Some((name, result)) = target(line.text) {
            let session = log.announce();
            session.is_cached |= result.contains("cached) ");
            match last_part(result, "cached) ") {
                "FAILED TO BUILD" => session.trouble = Some(Trouble::BuildError),
                "NO STATUS" => session.stopped_early = true,
                "SKIPPED" => session.result(name, Status::Skipped),
                word if starts_with_any(word, ["PASSED", "FLAKY"]) => session.result(name, Status::Passed),
                _ => session.result(name, Status::Failed),
            }
        } else if is_summary(line.text) {
            let (executed, total) = (count_after(line.text, "Executed "), count_after(line.text, " out of "));
            let tally =
                last_part(line.text, ": ").replace(" and ", ", ").replace(" tests ", " ").replace(" test ", " ");
            let count = |labels| count_before(&tally, labels);
            let counts = Counts::new(count(&["pass", "passes"]), count(&["fail"]), count(&["was", "were"]));
            // With `--test_summary=terse`, targets that passed are not listed.
            log.session().is_cached |= executed.map(|executed| executed + counts.skipped.unwrap_or(0)) < total;
            log.close(Summary::new(line.text, counts));
        } else if finds_no_tests(line.text) {
            log.close(Summary::empty(line.text));
        }
    }
}

/// `//cart:total_test      (cached) PASSED in 0.1s`.
fn target(text: &str) -> Option<(&str, &str)> {
    let (name, result) = starts_with_any(text, ["//", "@"]).then(|| text.split_once(' ')).flatten()?;
    let results = ["PASSED in ", "FAILED ", "TIMEOUT in ", "FLAKY, ", "NO STATUS", "SKIPPED", "INCOMPLETE"];
    let is_result = starts_with_any(last_part(result.trim_start(), "cached) "), results);
    (is_result && name.contains("//") && name.contains(':') && !name.ends_with(':'))
        .then(|| (name, result.trim_start()))
}

fn is_summary(text: &str) -> bool {
    text.strip_prefix("Executed ").and_then(leading_number).is_some_and(|(_, rest)| rest.starts_with(" out of "))
}

fn finds_no_tests(text: &str) -> bool {
    text.starts_with("ERROR: No test targets were found")
}
