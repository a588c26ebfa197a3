//! Vitest's default, dot and verbose reporters.

use super::test_ids;
use crate::verdict::parser::*;

pub const RUNNER: Runner = Runner {
    name: "vitest",
    may_start: |line| {
        starts_with_any(line.body, ["RUN  v", "DEV  v", "Test Files  ", "Tests  ", "FAIL  ", "No test files found,"])
    },
    parser: parser::<VitestParser>(),
    identify: |id| test_ids::in_script(id, " > "),
    prints_more_than_it_reports: true,
    is_unexpected_pass: |detail| opens_with(detail, "Expect test to fail"),
    wrote_junit: |suite| suite("name") == "vitest tests",
    died_in_setup: |output| {
        let is_import = Names("SyntaxError resolve Cannot Transform").iter().any(|word| output.contains(word));
        output.contains("_initializeGlobalSetup") || (output.contains("failed to load config from") && !is_import)
    },
    is_frame: |line| line.starts_with("❯ ") && line.contains([':', '(']),
    ..Runner::NONE
};

const DEAD_WORKER: [&str; 4] = ["Worker exited unexpectedly", "[vitest-pool]", "Channel closed", "Worker terminated"];

#[derive(Default)]
pub struct VitestParser {
    /// Among the errors that belong to no test.
    is_in_unhandled: bool,
    is_in_suites: bool,
    /// Tests that fail the same way are listed together, above one error.
    sharing: Vec<String>,
    is_listing: bool,
    files: Option<String>,
    block: Option<Summary>,
}

impl Parser for VitestParser {
    fn read(&mut self, line: &Line, log: &mut Log) {
        let body = line.body;
        let was_listing = std::mem::take(&mut self.is_listing);
        if starts_with_any(body, ["RUN  v", "DEV  v"]) && starts_with_digit(&body[6..]) {
            *self = Self::default();
            log.begin();
        } else if body.starts_with("No test files found, exiting") {
            log.close(Summary::empty(body));
        } else if body.starts_with('⎯') {
            self.read_rule(body, log);
        } else if let Some(title) =
            line.text.strip_prefix(" FAIL  ").filter(|it| it.contains(" > ") || it.ends_with(']'))
        {
            if title.ends_with(" ]") || self.is_in_suites {
                self.sharing.clear();
                log.session().troubled(if title.ends_with(" ]") { Trouble::BuildError } else { Trouble::Other });
                return log.capture(body);
            }
            if !was_listing {
                self.sharing.clear();
            }
            self.is_listing = true;
            let id = without_project(title);
            log.session().failure(id);
            self.sharing.truncate(200);
            self.sharing.push(id.to_owned());
        } else if !self.read_counts(line, log) {
            self.read_other(line, log);
        }
    }
}

impl VitestParser {
    fn read_rule(&mut self, body: &str, log: &mut Log) {
        self.sharing.clear();
        self.is_in_unhandled = body.contains(" Unhandled ");
        match body.trim_matches(['⎯', ' ']) {
            title if title.starts_with("Failed ") => self.is_in_suites = title.starts_with("Failed Suites"),
            "Startup Error" => log.session().troubled(Trouble::BuildError),
            title if starts_with_any(title, ["Unhandled ", "Uncaught "]) => log.session().take_notes(),
            _ => log.stop_capture(),
        }
    }

    /// Whether the line belongs to the closing block.
    fn read_counts(&mut self, line: &Line, log: &mut Log) -> bool {
        let Some((label, tally)) = line.body.split_once("  ").filter(|_| line.indent() > 0) else { return false };
        match (label, self.block.take()) {
            ("Test Files", _) => {
                self.files = Some(line.body.to_owned());
                self.sharing.clear();
                log.stop_capture();
            }
            ("Tests", _) if tally.ends_with(')') || tally == "no tests" => {
                let count = |labels| count_before(tally, labels);
                let skipped = count(&["skipped", "todo", "expected fail"]);
                let counts = Counts::new(count(&["passed"]), count(&["failed"]), skipped);
                let files = self.files.take().filter(|files| files.contains(" failed"));
                let text = files.as_deref().filter(|_| counts.failed == Some(0)).unwrap_or(line.body);
                let summary = Summary::new(text, counts).failing_if(files.is_some());
                let due = tally.rsplit_once('(').and_then(|(_, due)| due.trim_end_matches(')').parse().ok());
                log.session().stopped_early = summary.is_failing && due > counts.total();
                log.misplaced_summary(summary.clone());
                self.block = Some(summary);
            }
            ("Errors" | "Type Errors", Some(block)) if starts_with_digit(tally) => {
                log.session().trouble = log.session().trouble.max(Some(Trouble::Other));
                let text = if block.is_failing { &block.line } else { line.body };
                self.block = Some(Summary::new(text, block.counts).failing_if(true));
            }
            // The live display on a terminal has the same block, without the breakdown in brackets.
            ("Duration", Some(block)) if tally.contains('(') => log.close(block),
            (_, block @ Some(_)) => self.block = block,
            _ => return false,
        }
        true
    }

    fn read_other(&mut self, line: &Line, log: &mut Log) {
        if line.text.starts_with("ERROR: Coverage for ") {
            if let Some(session) = log.ended() {
                session.troubled_by(Trouble::Other, line.text);
            }
            return;
        }
        if line.text.contains("Error: ")
            && DEAD_WORKER.iter().any(|words| line.text.contains(words))
            && log.is_announced()
        {
            log.session().trouble = log.session().trouble.max(self.is_in_unhandled.then_some(Trouble::Crash));
        }
        let status = match line.text.get(..5) {
            Some(" ✓ ") => Some(Status::Passed),
            Some(" ↓ " | " □ ") => Some(Status::Skipped),
            _ => line.text.starts_with(" × ").then_some(Status::Failed),
        };
        if let Some((status, (_, title))) = status.zip(line.body.split_once(' ')).filter(|_| line.body.contains(" > "))
        {
            let title = title.split(" (retry x").next().unwrap_or(title);
            let timed = title.rsplit_once(' ').filter(|(_, last)| starts_with_digit(last) && last.ends_with("ms"));
            return log.session().case(without_project(timed.map_or(title, |(title, _)| title)), status);
        }
        match self.sharing.as_slice() {
            [] | [_] => log.capture(line.text),
            sharing => sharing.iter().for_each(|id| {
                log.session().failure(id);
                log.capture(line.text);
            }),
        }
    }
}

/// A workspace's project comes first, as `|name|` or as a coloured badge.
fn without_project(title: &str) -> &str {
    let badge = title.strip_prefix('|').and_then(|rest| rest.split_once("| "));
    let badge = badge.or_else(|| title.strip_prefix(' ')?.split_once("  "));
    badge.map(|(_, rest)| rest).filter(|rest| (RUNNER.identify)(rest).file().is_some()).unwrap_or(title)
}
