//! Jest's default reporter, with or without `--verbose`.

use super::test_ids;
use crate::verdict::parser::*;

pub const RUNNER: Runner = Runner {
    name: "jest",
    may_start: |line| {
        starts_with_any(line.body, ["PASS ", "FAIL ", "● ", "Test Suites: ", "Tests:   ", "No tests found"])
    },
    parser: parser::<JestParser>(),
    identify: |id| test_ids::in_script(id, " › "),
    is_unexpected_pass: |detail| opens_with(detail, "Failing test passed even though"),
    ..Runner::NONE
};

#[derive(Default)]
pub struct JestParser {
    file: String,
    /// Straight under a file's line, where `--verbose` lists its tests.
    outline: Option<Outline>,
    /// Jest is printing every failure a second time.
    is_repeating: bool,
    suites: Option<String>,
    tests: Option<Summary>,
    /// A whole block of counts. On a terminal it may be the live display, which the next line erases.
    block: Option<Summary>,
}

impl Parser for JestParser {
    fn read(&mut self, line: &Line, log: &mut Log) {
        let text = line.text;
        if !text.starts_with('█')
            && let Some(summary) = self.block.take()
            && !line.erases
        {
            self.is_repeating = false;
            log.close(summary);
        }
        let (suites, tests) = (self.suites.take(), self.tests.take());
        if let Some(tally) = text.strip_prefix("Test Suites: ") {
            let count = |labels| count_before(tally, labels);
            let total = tally.trim_end_matches(" total").rsplit(' ').next().and_then(|total| total.parse().ok());
            log.session().stopped_early =
                count(&["failed"]) > 0 && total > Some(count(&["failed", "passed", "skipped"]));
            self.suites = Some(text.to_owned());
            log.stop_capture();
        } else if let Some(summary) = summary(text, suites.as_deref()) {
            self.tests = suites.is_some().then(|| summary.clone());
            if !suites.is_some_and(|suites| suites.contains(" of ")) || summary.is_failing {
                log.misplaced_summary(summary);
            }
        } else if tests.is_some() && text.starts_with("Snapshots: ") {
            self.tests = tests;
        } else if tests.is_some() && text.starts_with("Time: ") {
            log.session().summary = None;
            self.block = tests;
        } else if starts_with_any(text, ["No tests found, exiting", "No tests found related"]) {
            log.close(Summary::empty(text));
        } else if text == "Summary of all failing tests" {
            self.is_repeating = true;
            log.stop_capture();
        } else if text.starts_with("Jest: ") && text.contains("threshold") {
            log.session().troubled_by(Trouble::Other, text);
        } else if !self.is_repeating {
            self.read_file(line, log);
        }
    }

    fn end(&mut self, log: &mut Log) {
        if let Some(summary) = self.block.take() {
            log.close(summary);
        }
    }
}

impl JestParser {
    fn read_file(&mut self, line: &Line, log: &mut Log) {
        if let Some(file) = file(line) {
            (self.file, self.outline) = (file.to_owned(), Some(Outline::default()));
            log.announce().stop_capture();
        } else if let Some(title) = line.text.strip_prefix("  ● ") {
            self.outline = None;
            match title {
                "Console" => log.stop_capture(),
                "Test suite failed to run" => {
                    log.announce().troubled(Trouble::BuildError);
                    log.capture(&format!("{} failed to run", self.file));
                }
                _ if title.starts_with(" process.exit called") => {
                    log.announce().take_notes();
                    log.capture(line.text);
                }
                _ => log.session().failure(&self.id(title)),
            }
        } else if let Some(outline) = self.outline.as_mut().filter(|_| line.indent() >= 2) {
            let status = match line.body.split_once(' ') {
                Some(("✓" | "√", title)) => Some((title, Status::Passed)),
                Some(("✕" | "×", title)) => Some((title, Status::Failed)),
                Some(("○" | "✎", rest)) => rest.split_once(' ').map(|(_, title)| (title, Status::Skipped)),
                _ => None,
            };
            let Some((title, status)) = status else { return outline.enter(line.indent(), line.body) };
            let title = without_duration(title);
            let titles = outline.id(line.indent(), title, " › ");
            log.session().titled_case(self.id(&titles), Some(title), status);
        } else if line.indent() >= 4 || line.is_blank() {
            self.outline = None;
            log.capture(line.text);
            if starts_with_any(line.body, ["Jest worker encountered", "A jest worker process"]) {
                log.session().trouble = Some(Trouble::Crash);
            }
        } else {
            self.outline = None;
            log.stop_capture();
        }
    }

    fn id(&self, title: &str) -> String {
        if self.file.is_empty() { title.to_owned() } else { [&self.file, " › ", title].concat() }
    }
}

/// The path in `PASS project test/a.test.js (5.1 s)`.
fn file<'a>(line: &Line<'a>) -> Option<&'a str> {
    let rest = line.body.strip_prefix("PASS ").or(line.body.strip_prefix("FAIL "))?.trim_start();
    // Vitest's look the same but for a title or a bracket; in colour, Jest pads the word as Vitest does.
    let rest = rest.rsplit_once(" (").filter(|_| rest.ends_with(')')).map_or(rest, |(rest, _)| rest);
    let last = rest.rsplit(' ').next()?;
    let has_project = rest.split(' ').next().is_some_and(|first| !first.contains('/')) && rest.contains(' ');
    let path = if has_project { rest.split_once(' ')?.1.trim_start() } else { rest };
    (test_ids::is_script(last) && line.indent() <= 1 && !rest.contains(" > ")).then_some(path)
}

fn summary(text: &str, suites: Option<&str>) -> Option<Summary> {
    let tally = text.strip_prefix("Tests:  ").filter(|tally| tally.ends_with(" total"))?;
    let count = |labels| count_before(tally, labels);
    let counts = Counts::new(count(&["passed"]), count(&["failed"]), count(&["skipped", "todo"]));
    let failing_suites = suites.filter(|suites| suites.contains(" failed"));
    let line = failing_suites.filter(|_| counts.failed == Some(0)).unwrap_or(text);
    Some(Summary::new(line, counts).failing_if(failing_suites.is_some()))
}
