//! `go test`: a session for each package.

use crate::verdict::parser::*;

pub const RUNNER: Runner = Runner {
    name: "go test",
    may_start: |line| starts_with_any(line.text, ["=== RUN ", "--- FAIL: ", "ok  \t", "FAIL\t", "?   \t", "panic: "]),
    parser: parser::<GoTestParser>(),
    identify,
    is_progress: |line| line.starts_with("go: downloading"),
    starts_stack_dump: |line| line.starts_with("goroutine "),
    varying_number: Some(r"\bgoroutine\ "),
    ..Runner::NONE
};

/// `example.com/cart.TestTotal/two_items`. A test binary that is run directly names no package.
fn identify(id: &str) -> TestId {
    let starts = [0].into_iter().chain(id.match_indices('.').map(|(at, _)| at + 1));
    let mut functions = starts.map(|at| id[at..].split_at(id[at..].find('/').unwrap_or(id.len() - at)));
    let is_test = |name: &str| Names("Test* Example* Fuzz* Benchmark*").has(name) && !name.contains('.');
    let (name, case) = functions.find(|(name, _)| is_test(name)).unwrap_or((id, ""));
    TestId::new(id, "", name, case)
}

#[derive(Default)]
pub struct GoTestParser {
    is_verbose: bool,
    /// With `-v`: tests that have no result yet, and what each has printed. The one that prints now is last.
    running: Vec<(String, BoundedLines)>,
    /// A package's line that came while tests were running: either the process died, or a test printed it.
    doubted: Option<(String, u64)>,
    has_panicked: bool,
    /// The test binary's own last word.
    closing: Option<bool>,
    /// What belongs to no test: the compiler's errors, or without `-v` a dying package's last words.
    outside: BoundedLines,
}

impl Parser for GoTestParser {
    fn read(&mut self, line: &Line, log: &mut Log) {
        let text = line.text;
        if let Some((word, name)) = text.strip_prefix("=== ").and_then(|rest| rest.split_once(' ')) {
            self.read_start(word, name.trim_start(), log);
        } else if let Some((name, status)) = result(line) {
            self.read_result(name, status, log);
        } else if let Some((word, _, rest)) = package_line(text) {
            self.accept_doubted(log);
            if word == "?" || rest.ends_with(" failed]") || self.running.is_empty() {
                self.close(text, log);
            } else {
                self.doubted = Some((text.to_owned(), log.line_number));
            }
        } else if text == "PASS" || text == "FAIL" {
            self.closing = Some(text == "PASS");
            log.stop_capture();
        } else if starts_with_any(text, ["panic: ", "fatal error: "]) && !self.has_panicked {
            self.has_panicked = true;
            if log.session().failures.is_empty() || !self.running.is_empty() {
                log.session().take_notes();
            }
            log.capture(text);
        } else if let Some((_, printed)) = self.running.last_mut().filter(|_| !self.has_panicked) {
            printed.push(text);
        } else {
            self.outside.push(text);
            if line.indent() > 0 || self.has_panicked || !text.starts_with("exit status ") && !self.is_verbose {
                log.capture(text);
            }
        }
    }

    fn end(&mut self, log: &mut Log) {
        self.accept_doubted(log);
        // A test binary that was run directly prints no package line.
        let has_results = log.is_announced() || !log.session().failures.is_empty();
        if let Some(passed) = self.closing.filter(|_| self.running.is_empty() && has_results) {
            let counts = counts(log.session(), self.is_verbose);
            log.close(Summary::new(if passed { "PASS" } else { "FAIL" }, counts));
        }
    }
}

impl GoTestParser {
    fn read_start(&mut self, word: &str, name: &str, log: &mut Log) {
        if word == "RUN" {
            let is_inside = |(outer, _): &(String, _)| name.strip_prefix(outer).is_some_and(|it| it.starts_with('/'));
            if self.doubted.is_some() && !self.running.iter().any(is_inside) {
                self.accept_doubted(log);
            }
            (self.is_verbose, self.doubted, self.closing) = (true, None, None);
            log.announce().stop_capture();
            if self.running.len() < 100_000 {
                self.running.push((name.to_owned(), BoundedLines::default()));
            }
        } else if let Some(at) = self.running.iter().rposition(|(running, _)| running == name) {
            let last = self.running.len() - 1;
            self.running.swap(at, last);
        }
    }

    fn read_result(&mut self, name: &str, status: Status, log: &mut Log) {
        let printed = match self.running.iter().rposition(|(running, _)| running == name) {
            Some(at) => self.running.swap_remove(at).1,
            None if self.running.is_empty() => BoundedLines::default(),
            None => return,
        };
        (self.doubted, self.has_panicked) = (None, false);
        log.session().result(name, status);
        printed.lines().for_each(|line| log.capture(line));
    }

    fn accept_doubted(&mut self, log: &mut Log) {
        if let Some((text, number)) = self.doubted.take() {
            let now = std::mem::replace(&mut log.line_number, number);
            self.close(&text, log);
            log.line_number = now;
        }
    }

    fn close(&mut self, text: &str, log: &mut Log) {
        if text.starts_with('?') || text.ends_with(" failed]") {
            // Nothing ran, so the lines before it belong to no session.
            let mut session = Session::new(&RUNNER);
            if !text.starts_with('?') {
                session.notes = std::mem::take(&mut self.outside);
            }
            conclude(&mut session, text, false, false);
            return log.add(session);
        }
        let session = log.session();
        let mut outside = std::mem::take(&mut self.outside);
        if text.starts_with("FAIL") && session.failures.is_empty() && session.notes.is_blank() {
            session.notes = std::mem::take(&mut outside);
        } else if !outside.lines().any(|line| line.starts_with("# ")) {
            // A compiler's errors may come long before their package's line; the rest is of no more use.
            outside = BoundedLines::default();
        }
        for (name, printed) in &self.running {
            [name.as_str()].into_iter().chain(printed.lines()).for_each(|line| session.notes.push(line));
        }
        if self.has_panicked && text.starts_with("FAIL") {
            // A panic ends the package's other tests too.
            (session.trouble, session.stopped_early) = (Some(Trouble::Other), true);
        }
        conclude(session, text, self.is_verbose, !self.running.is_empty());
        log.leave();
        *self = Self { outside, ..Self::default() };
    }
}

/// Ends a package's session by its closing line.
pub fn conclude(session: &mut Session, text: &str, is_verbose: bool, has_running_tests: bool) {
    let Some((word, package, rest)) = package_line(text) else { return };
    session.qualify(&format!("{package}."));
    session.is_cached = rest.starts_with("(cached)");
    if rest.ends_with(" failed]") {
        session.trouble = Some(Trouble::BuildError);
    } else if word == "FAIL" && session.failures.is_empty() {
        session.trouble = Some(Trouble::Crash);
    } else if word == "ok" && has_running_tests {
        session.is_announced = true;
        return;
    }
    let is_empty = word == "?" || rest.ends_with("[no tests to run]");
    session.is_cached &= !is_empty;
    let mut counts = counts(session, is_verbose || is_empty);
    if word == "ok" {
        counts.failed = Some(0);
    }
    session.close(Summary::new(text, counts).failing_if(word == "FAIL"));
}

fn counts(session: &Session, is_verbose: bool) -> Counts {
    let counts = Counts::of(&session.cases);
    if is_verbose { counts } else { Counts { failed: counts.failed, ..Counts::default() } }
}

fn result<'a>(line: &Line<'a>) -> Option<(&'a str, Status)> {
    // A test's last words may lack their newline.
    let body = line.body.ends_with("s)").then_some(line.body)?;
    let (word, rest) = body.strip_prefix("--- ").or_else(|| Some(body.split_once("--- ")?.1))?.split_once(' ')?;
    Some((without_duration(rest), status_of(word, ["PASS:", "FAIL:", "SKIP:"])?))
}

/// The word, the package and the rest of `ok  \tpackage\t0.1s`.
pub fn package_line(text: &str) -> Option<(&str, &str, &str)> {
    let (word @ ("ok  " | "FAIL" | "?   "), rest) = (text.get(..4)?, text[4..].strip_prefix('\t')?) else {
        return None;
    };
    let (package, rest) = rest.split_once(['\t', ' '])?;
    (starts_with_digit(rest) || rest.starts_with(['(', '['])).then_some((word.trim_end(), package, rest))
}
