//! `cargo nextest run`.

use crate::verdict::parser::*;

pub const RUNNER: Runner = Runner {
    name: "nextest",
    may_start: |line| line.indent() > 0 && starts_with_any(line.body, ["Starting ", "Summary [", "FAIL ["]),
    parser: parser::<NextestParser>(),
    identify: super::cargo_test::identify,
    ..Runner::NONE
};

#[derive(Default)]
pub struct NextestParser {
    expected: Option<u64>,
    /// The summary has been printed, and failures may be listed again.
    is_recalling: bool,
    /// Inside libtest's own lines, which only say that the test failed.
    is_in_libtest_list: bool,
}

impl Parser for NextestParser {
    fn read(&mut self, line: &Line, log: &mut Log) {
        if let Some((count, rest)) = line.text.strip_prefix("    Starting ").and_then(leading_number)
            && starts_with_any(rest, [" test across ", " tests across "])
        {
            (self.expected, self.is_recalling) = (Some(count), false);
            log.begin();
        } else if let Some((word, rest)) = status_line(line) {
            self.read_status(line.body, word, rest, log);
        } else if self.is_recalling {
            let number = log.line_number;
            let Some(session) = log.ended() else { return };
            if line.text.starts_with("error: test run failed") {
                (session.span.1, self.is_recalling) = (number, false);
            } else if self.is_worth_keeping(line) {
                session.capture(line.text);
            }
        } else if starts_with_any(line.body, ["Cancelling due to", "Canceling due to", "──────"]) {
            log.stop_capture();
        } else if self.is_worth_keeping(line) {
            log.capture(line.text);
        }
    }
}

impl NextestParser {
    fn read_status(&mut self, body: &str, word: &str, rest: &str, log: &mut Log) {
        if word == "Summary" {
            return self.read_summary(body, rest, log);
        }
        let id = rest.strip_prefix('(').and_then(|rest| rest.split_once(") ")).map_or(rest, |(_, id)| id);
        let id = id.split_whitespace().collect::<Vec<_>>().join(" ");
        let word = if word.starts_with("TRY ") { word.splitn(3, ' ').last().unwrap_or(word) } else { word };
        let status = match word {
            "PASS" | "LEAK" | "TIMEOUT-PASS" | "TMPASS" => Some(Status::Passed),
            "SKIP" => Some(Status::Skipped),
            _ if starts_with_any(word, ["START", "SLOW", "RETRY", "DELAY", "SETUP", "TERMIN", "TRMNTG", "FLAKY"]) => {
                None
            }
            _ => Some(Status::Failed),
        };
        self.is_in_libtest_list = false;
        let session = if self.is_recalling { log.ended() } else { Some(log.session()) };
        let Some(session) = session else { return };
        session.stop_capture();
        let is_known = session.has_failure(&id);
        if status == Some(Status::Failed) {
            session.failure(&id);
            // Only the last try counts, however many there were.
            if let Some(failure) =
                session.failures.iter_mut().rev().find(|failure| failure.id == id && !self.is_recalling)
            {
                failure.detail = Default::default();
            }
            if word != "FAIL" && !self.is_recalling {
                session.capture(word);
            }
        }
        if let Some(status) = status.filter(|&status| !self.is_recalling || (status == Status::Failed && !is_known)) {
            session.case(id, status);
        }
    }

    fn read_summary(&mut self, body: &str, rest: &str, log: &mut Log) {
        let Some((ran, tally)) = rest.split_once(" run: ") else { return };
        let due = ran.rsplit('/').next().and_then(leading_number).map(|(due, _)| due);
        // Brackets hold counts of their own, such as `(1 slow, 1 flaky)`.
        let failed = count_before(tally, &["failed", "timed out", "exec failed"]);
        let counts = Counts::new(count_before(tally, &["passed"]), failed, count_before(tally, &["skipped"]));
        let summary = Summary::new(body, counts);
        if self.expected.is_some_and(|expected| Some(expected) != due) {
            return log.misplaced_summary(summary);
        }
        let session = log.session();
        session.keep_last_of_each_case();
        for failure in session.take_failures() {
            if session.cases.iter().any(|case| case.status == Status::Failed && case.id == failure.id) {
                session.failure(&failure.id);
                session.capture_all(failure.detail.lines());
            }
        }
        session.stopped_early = ran.contains('/');
        (self.expected, self.is_recalling) = (None, summary.is_failing);
        let is_failing = summary.is_failing;
        log.close(summary.failing_if(!is_failing && ran.contains('/')));
    }

    fn is_worth_keeping(&mut self, line: &Line) -> bool {
        let body = line.body;
        let is_heading =
            body.ends_with(" ───") || starts_with_any(body, ["--- STD", "──── STD", "--- TRY", "──── TRY"]);
        let is_result = body.starts_with("test result: ");
        self.is_in_libtest_list = (self.is_in_libtest_list || body == "failures:") && !is_result && !is_heading;
        let is_libtest =
            is_result || body == "running 1 test" || (body.starts_with("test ") && body.ends_with("FAILED"));
        !(is_heading || is_libtest || self.is_in_libtest_list)
    }
}

/// `PASS` and what follows the time in `        PASS [   0.006s] (1/4) cart empty`.
fn status_line<'a>(line: &Line<'a>) -> Option<(&'a str, &'a str)> {
    let (word, rest) = line.text.split_at_checked(12)?;
    let (_, rest) = rest.strip_prefix(" [")?.split_once("] ")?;
    let word = word.trim_start();
    let is_word = word == "Summary" || word.starts_with(char::is_uppercase) && !word.contains(char::is_lowercase);
    is_word.then_some((word, rest))
}
