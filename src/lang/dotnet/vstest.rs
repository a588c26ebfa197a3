//! `dotnet test` in English: VSTest, its terminal logger, and Microsoft.Testing.Platform.

use crate::verdict::parser::*;

pub const RUNNER: Runner = Runner {
    name: "dotnet",
    may_start: |line| {
        starts_with_any(line.body, ["Passed!", "Failed!", "Skipped!", "Test run ", "Test Run ", "Test summary: "])
            || starts_with_any(line.text, ["Running tests from ", "No test is available", "No test matches"])
            || line.text.ends_with(TEST_ERROR)
    },
    is_progress: |line| {
        starts_with_any(line.trim_start(), ["Determining projects to", "All projects are up-to", "Restored "])
    },
    foreign_frames: Names("System.Reflection. System.RuntimeMethodHandle."),
    parser: parser::<VstestParser>(),
    ..Runner::NONE
};

/// How the terminal logger says that the next line names a failing test.
const TEST_ERROR: &str = "error TESTERROR:";
const MOST_ASSEMBLIES: usize = 10_000;

#[derive(Default)]
pub struct VstestParser {
    /// Assemblies that have started and not reported. They run side by side, so they make one session.
    running: u64,
    /// The summaries of those that have reported meanwhile.
    summaries: Vec<Summary>,
    is_after_test_error: bool,
    /// A summary of several lines: its first, and the rest so far.
    block: Option<(String, String)>,
}

impl Parser for VstestParser {
    fn read(&mut self, line: &Line, log: &mut Log) {
        let body = line.body;
        if let Some((_, tally)) = &mut self.block {
            let entry = body.to_ascii_lowercase();
            if starts_with_any(&entry, ["total", "failed:", "succeeded:", "passed:", "skipped:", "error:"]) {
                tally.truncate(tally.len().min(4096));
                return tally.extend([" ".to_owned(), entry.replace(|it: char| !it.is_ascii(), "")]);
            }
            // Another assembly's result may come between the lines.
            if result(line).is_none() {
                if tally.is_empty() && (line.indent() > 0 || line.is_blank()) {
                    return;
                }
                self.end_block(log);
            }
        }
        let is_after_test_error = std::mem::replace(&mut self.is_after_test_error, body.ends_with(TEST_ERROR));
        if let Some((title, message)) = body.split_once(": Error Message:").filter(|_| is_after_test_error) {
            log.session().result(title.rsplit_once(" (").map_or(title, |(id, _)| id), Status::Failed);
            log.capture(message);
        } else if self.is_after_test_error {
            log.stop_capture();
        } else if body.starts_with("Test run for ") {
            self.running += 1;
        } else if starts_with_any(body, ["Passed!", "Failed!", "Skipped!", "Test summary: "]) && body.contains("otal:")
        {
            self.close(body, &body.to_ascii_lowercase(), log);
        } else if starts_with_any(body, ["Test run summary: ", "Test Run Successful.", "Test Run Failed."]) {
            self.block = Some((body.to_owned(), String::new()));
        } else if starts_with_any(body, ["No test is available", "No test matches"]) {
            self.close(body, "", log);
        } else if starts_with_any(body, ["Test Run Aborted", "The active test run was aborted"]) {
            log.session().troubled_by(Trouble::Crash, body);
        } else if let Some((id, status)) = result(line) {
            log.session().result(id, status);
        } else if body.starts_with("[xUnit.net") || body == "Standard Output Messages:" {
            log.stop_capture();
        } else {
            log.capture(line.text);
        }
    }

    fn end(&mut self, log: &mut Log) {
        self.end_block(log);
        if self.running > 0 {
            log.announce();
        }
    }
}

impl VstestParser {
    fn end_block(&mut self, log: &mut Log) {
        if let Some((first, tally)) = self.block.take() {
            self.close(&format!("{first}{tally}"), &tally, log);
        }
    }

    fn close(&mut self, text: &str, tally: &str, log: &mut Log) {
        let count = |label| count_after(tally, label).unwrap_or(0);
        let counts = Counts::new(count("passed:") + count("succeeded:"), count("failed:"), count("skipped:"));
        // Only VSTest's own lines are per assembly.
        self.running = if text.starts_with("Test summary") { 0 } else { self.running.saturating_sub(1) };
        self.summaries
            .push(Summary::new(text, counts).failing_if(text.contains("Failed!") || text.contains("Run Failed")));
        log.stop_capture();
        if self.running > 0 && self.summaries.len() < MOST_ASSEMBLIES {
            return;
        }
        let mut summaries = std::mem::take(&mut self.summaries);
        let counts = Counts::sum(summaries.iter().map(|summary| summary.counts));
        summaries.sort_by_key(|it| std::cmp::Reverse((it.is_failing, it.counts.total())));
        let mut summary = summaries.swap_remove(0);
        if summary.counts != counts {
            (summary.line, summary.counts) = (format!("{} (in all: {})", summary.line, counts.describe()), counts);
        }
        log.close(summary);
    }
}

/// VSTest's `  Failed Name [3 ms]`, or the platform's `failed Name (3ms)`.
fn result<'a>(line: &Line<'a>) -> Option<(&'a str, Status)> {
    let (word, rest) = line.body.split_once(' ')?;
    let status =
        status_of(word, ["Passed", "Failed", "Skipped"]).or(status_of(word, ["passed", "failed", "skipped"]))?;
    let timed = rest
        .rsplit_once(" [")
        .filter(|_| rest.ends_with("s]"))
        .or(rest.rsplit_once(" (").filter(|_| rest.ends_with("s)")));
    timed
        .map(|(id, _)| id)
        .or((matches!(word, "Passed" | "Skipped") && line.indent() == 2).then_some(rest))
        .map(|id| (id, status))
}
