//! `bun test`, in a pipe and on a terminal.

use super::test_ids;
use crate::verdict::parser::*;

pub const RUNNER: Runner = Runner {
    name: "bun",
    may_start: |line| line.text.starts_with("bun test v") || total(line.text).is_some(),
    parser: parser::<BunTestParser>(),
    identify,
    is_frame: |line| line == "^",
    ..Runner::NONE
};

fn identify(id: &str) -> TestId {
    let id = test_ids::in_script(id, " > ");
    if id.name() == "(unnamed)" { id.with_kind(TestKind::Hook) } else { id }
}

#[derive(Default)]
pub struct BunTestParser {
    file: String,
    /// A failure's text comes before its result.
    printed: BoundedLines,
    /// The rules that are yet to come, above and below an error outside any test.
    rules_left: u8,
    has_results_in_file: bool,
    /// In the closing lists, which name tests a second time.
    is_repeating: bool,
    /// The lines of counts so far, with commas between them.
    tally: String,
    /// A summary that a test may have printed: it is bun's own unless a result follows.
    held: Option<(Summary, u64)>,
}

impl Parser for BunTestParser {
    fn read(&mut self, line: &Line, log: &mut Log) {
        let text = line.text.strip_prefix("::group::").unwrap_or(line.text);
        let tally = std::mem::take(&mut self.tally);
        if text.starts_with("bun test v") {
            self.end(log);
            log.begin();
        } else if self.rules_left > 0 {
            self.rules_left -= u8::from(text.starts_with("-------"));
            log.capture(text);
        } else if let Some((title, status)) = result(text) {
            self.read_result(title, status, log);
        } else if let Some(total) = total(text) {
            self.read_total(text, total, &tally, log);
        } else if text.starts_with("Bailed out after ") {
            log.session().stopped_early = true;
        } else if self.held.is_some() {
            // Whatever comes next may be another program's.
        } else if starts_with_count(line.body) && !text.contains('|') {
            self.is_repeating |= text.ends_with(':') && text.contains(" tests ");
            self.tally = if tally.is_empty() { line.body.to_owned() } else { format!("{tally}, {}", line.body) };
        } else if text == "# Unhandled error between tests" {
            self.rules_left = 2;
            log.session().troubled(if self.has_results_in_file { Trouble::Other } else { Trouble::BuildError });
            log.capture(&self.file);
        } else if text == "No tests found!"
            || text.contains(" matched 0 tests")
            || text.contains("did not match any test")
        {
            log.close(Summary::empty(text));
        } else if let Some(file) = text.strip_suffix(':').filter(|file| test_ids::is_script(file) && line.indent() == 0)
        {
            *self = Self { file: file.to_owned(), ..Self::default() };
            log.stop_capture();
        } else if text.starts_with("  ^ this test ") {
            log.capture(text);
        } else if !text.starts_with("::") {
            self.printed.push(text);
        }
    }

    fn end(&mut self, log: &mut Log) {
        if let Some((summary, number)) = std::mem::take(self).held {
            let now = std::mem::replace(&mut log.line_number, number);
            log.close(summary);
            log.line_number = now;
        }
    }
}

impl BunTestParser {
    fn read_result(&mut self, title: &str, status: Status, log: &mut Log) {
        // Another runner's ticks may follow the end of the session.
        if self.is_repeating || !log.is_announced() {
            return;
        }
        (self.held, self.has_results_in_file) = (None, true);
        let id = if self.file.is_empty() { title.to_owned() } else { [&self.file, " > ", title].concat() };
        log.session().result(&id, status);
        let printed = std::mem::take(&mut self.printed);
        // The quoted source starts the error. What comes before it, the test printed.
        let is_source = |line: &str| leading_number(line.trim_start()).is_some_and(|(_, rest)| rest.starts_with(" |"));
        let start = printed.lines().position(|line| is_source(line) || line.starts_with("error: "));
        printed.lines().skip(start.unwrap_or(0)).for_each(|line| log.capture(line));
    }

    fn read_total(&mut self, text: &str, total: u64, tally: &str, log: &mut Log) {
        let count = |labels| count_before(tally, labels);
        let listed = Counts::of(&log.session().cases);
        // After `--bail` there are no counts.
        let counts = match tally.contains(" pass") {
            true => Counts::new(count(&["pass"]), count(&["fail"]), count(&["skip", "todo"])),
            false if listed.failed > Some(0) => {
                Counts::out_of(total, listed.failed.unwrap_or(0), listed.skipped.unwrap_or(0))
            }
            false => return,
        };
        let summary = Summary::new(&format!("{}. {text}", counts.describe()), counts).failing_if(count(&["error"]) > 0);
        if counts == listed && !tally.is_empty() {
            *self = Self::default();
            log.close(summary);
        } else if counts.total() >= listed.total() {
            self.held = Some((summary, log.line_number));
        }
    }
}

/// `(pass) cart > sums prices [0.32ms]`.
fn result(text: &str) -> Option<(&str, Status)> {
    let (mark, title) = text.split_once(' ')?;
    let status = match mark {
        "(pass)" | "✓" => Status::Passed,
        "(fail)" | "✗" => Status::Failed,
        "(skip)" | "(todo)" | "»" | "✎" => Status::Skipped,
        _ => return None,
    };
    let timed = title.rsplit_once(" [").filter(|(_, time)| starts_with_digit(time) && time.ends_with("s]"));
    Some((timed.map_or(title, |(title, _)| title), status))
}

/// `Ran 4 tests across 2 files.`
fn total(text: &str) -> Option<u64> {
    let (count, rest) = leading_number(text.strip_prefix("Ran ")?)?;
    starts_with_any(rest, [" test across ", " tests across "]).then_some(count)
}
