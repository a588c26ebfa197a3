//! `dotnet test` in English: VSTest, its terminal logger, and Microsoft.Testing.Platform.

use crate::verdict::parser::*;

pub const RUNNER: Runner = Runner {
    name: "dotnet",
    may_start: |line| {
        starts_with_any(line.body, ["Passed!", "Failed!", "Skipped!", "Test run ", "Test Run ", "Test summary: "])
            || starts_with_any(line.text, ["Running tests from ", "No test is available", "No test matches"])
    },
    parser: parser::<VstestParser>(),
    ..Runner::NONE
};

#[derive(Default)]
pub struct VstestParser {
    /// Assemblies that have started and not reported. They run side by side.
    running: u64,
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
            if tally.is_empty() && (line.indent() > 0 || line.is_blank()) {
                return;
            }
            self.end_block(log);
        }
        if body.starts_with("Test run for ") {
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
            log.begin();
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
        log.close(Summary::new(text, counts).failing_if(text.contains("Failed!") || text.contains("Run Failed")));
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
    timed.map(|(id, _)| id).or((word == "Skipped" && line.indent() == 2).then_some(rest)).map(|id| (id, status))
}
