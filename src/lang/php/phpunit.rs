//! PHPUnit 9 and later.

use crate::verdict::parser::*;

pub const RUNNER: Runner = Runner {
    name: "phpunit",
    may_start: |line| {
        starts_with_any(line.text, ["PHPUnit ", "OK (", "FAILURES!", "ERRORS!", "OK, but", "No tests executed!"])
    },
    parser: parser::<PhpunitParser>(),
    identify: |id| {
        let (method, case) = id.split_at(id.find(" with data set ").unwrap_or(id.len()));
        TestId::new(id, "", last_part(method, "::"), case)
    },
    wrote_junit: |suite| !suite("assertions").is_empty() && suite("file").ends_with(".php"),
    junit_id: |class, name| (!name.starts_with(class)).then(|| format!("{}::{name}", class.replace('.', "\\"))),
    path_extensions: Names("php"),
    ..Runner::NONE
};

#[derive(Default)]
pub struct PhpunitParser {
    /// Only the banner has been printed, which is all that `--version` does.
    is_at_banner: bool,
    has_finished: bool,
    is_in_failures: bool,
    /// From the progress line, `6 / 6 (100%)`.
    is_short_of_end: bool,
}

impl Parser for PhpunitParser {
    fn read(&mut self, line: &Line, log: &mut Log) {
        let text = line.text;
        if text.strip_prefix("PHPUnit ").is_some_and(|rest| starts_with_digit(rest) && rest.contains(" by Sebastian")) {
            if !self.is_at_banner {
                log.begin();
            }
            *self = Self { is_at_banner: true, ..Self::default() };
            return;
        }
        self.is_at_banner &= line.is_blank();
        if text == "No tests executed!" {
            log.close(Summary::empty(text));
        } else if let Some(counts) = counts(text) {
            log.session().stopped_early = self.is_short_of_end && counts.failed > Some(0);
            log.close_if(std::mem::take(&mut self.has_finished), Summary::new(text, counts));
        } else if text.starts_with("Time: ") && text.contains("Memory: ") {
            self.has_finished = true;
        } else if starts_with_any(text, ["There was 1 ", "There were "]) && text.ends_with(':') {
            let kind = text.splitn(4, ' ').last().unwrap_or_default();
            self.is_in_failures = matches!(kind, "failure:" | "failures:" | "error:" | "errors:");
            log.stop_capture();
        } else if let Some(title) = numbered(text).filter(|title| self.is_in_failures && title.contains("::")) {
            // A data set's values follow its name.
            let after_name = |at: usize| {
                title[at..]
                    .find("\" (")
                    .map(|end| end + 1)
                    .or(title[at..].find(" (").filter(|_| title.contains(" set #")))
            };
            let values = title.find(" with data ").and_then(|at| Some(at + after_name(at)?));
            log.session().another_failure(&title[..values.unwrap_or(title.len())]);
        } else if matches!(text, "--" | "FAILURES!" | "ERRORS!") {
            log.stop_capture();
        } else if !self.has_finished && !line.is_blank() {
            self.is_short_of_end = !text.ends_with("(100%)");
        } else {
            log.capture(text);
        }
    }
}

fn counts(text: &str) -> Option<Counts> {
    if text.starts_with("OK (") && text.contains(" assertion") {
        return Some(Counts::new(count_after(text, "(")?, 0, 0));
    }
    let total =
        count_after(text, "Tests:").filter(|_| text.starts_with("Tests: ") && text.contains(", Assertions: "))?;
    let sum = |labels: [&str; 2]| labels.iter().filter_map(|label| count_after(text, label)).sum();
    Some(Counts::out_of(total, sum(["Failures:", "Errors:"]), sum(["Skipped:", "Incomplete:"])))
}
