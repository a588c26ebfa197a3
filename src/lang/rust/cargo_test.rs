//! `cargo test`: libtest prints a session for each binary.

use std::collections::HashSet;

use crate::verdict::parser::*;

pub const RUNNER: Runner = Runner {
    name: "cargo test",
    may_start: |line| {
        starts_with_any(line.text, ["running ", "test result: ", "error: test f"]) || line.text == "failures:"
    },
    parser: parser::<CargoTestParser>(),
    identify,
    is_missing_program: |line| line.starts_with("error: no such command: `"),
    is_progress: |line| {
        starts_with_any(line, ["Compiling ", "Checking ", "Downloading ", "Downloaded ", "Updating ", "Locking "])
            || starts_with_any(line, ["Blocking waiting", "Finished `", "warning: build failed, waiting"])
    },
    is_frame: |line| line.starts_with("note: run with `RUST_BACKTRACE"),
    starts_stack_dump: |line| line.trim() == "stack backtrace:",
    foreign_frames: Names("/rustc/"),
    path_extensions: Names("rs"),
    ..Runner::NONE
};

/// `cart::total`, rstest's `total::case_2`, nextest's `cart total`, or `src/lib.rs - Cart::total (line 5)`.
pub fn identify(id: &str) -> TestId {
    if let Some((file, _)) = id.split_once(" - ").filter(|(file, _)| Names("*.rs *.md").has(file)) {
        let item = id.rfind("(line ").map_or(id, |at| id[..at].trim_end_matches([' ', '-']));
        let name = last_part(last_part(item, " - "), "::");
        return TestId::new(id, file, name, &id[item.len()..]).with_kind(TestKind::Doctest);
    }
    let case = id.find("::case_").filter(|at| starts_with_digit(&id[at + "::case_".len()..]));
    let (path, case) = id.split_at(case.unwrap_or(id.len()));
    TestId::new(id, "", last_part(last_part(path, " "), "::"), case)
}

#[derive(Default)]
pub struct CargoTestParser {
    /// The crate that cargo said it runs next.
    next_crate: Option<String>,
    binary: Binary,
    outer: Vec<Binary>,
    /// A session has failed since cargo last named a binary.
    has_failed: bool,
    went_on: bool,
    follows_blank: bool,
}

#[derive(Default)]
struct Binary {
    name: Option<String>,
    expected: Option<u64>,
    is_past_tests: bool,
    is_in_list: bool,
    /// The closing list of failures, which tests cannot print into.
    listed: Vec<String>,
}

impl Parser for CargoTestParser {
    fn read(&mut self, line: &Line, log: &mut Log) {
        let (text, binary) = (line.text, &mut self.binary);
        let follows_blank = std::mem::replace(&mut self.follows_blank, line.is_blank());
        // Some other line of libtest's shows that it was libtest that said "running".
        if binary.expected.is_some() && starts_with_any(text, ["test ", "."]) && !log.is_announced() {
            log.session().is_announced = true;
        }
        if let Some(tally) = text.strip_prefix("test result: ") {
            return self.read_result(text, tally, log);
        }
        if let Some((count, " test" | " tests")) = text.strip_prefix("running ").and_then(leading_number) {
            let next = Binary { name: self.next_crate.take(), expected: Some(count), ..Binary::default() };
            self.outer.truncate(64);
            self.outer.push(std::mem::replace(binary, next));
            // libtest prints an empty line first. Without one, this may be any script's own words.
            log.begin().is_announced = follows_blank || binary.name.is_some();
        } else if line.indent() == 5 && line.body.starts_with("Running ") {
            let file = text.trim_end_matches([')', '`']).rsplit('/').next().unwrap_or_default();
            self.next_crate = file.rsplit_once('-').map(|(name, _)| name.to_owned());
            self.has_failed = false;
        } else if text.starts_with("   Doc-tests ") {
            (self.next_crate, self.has_failed) = (None, false);
        } else if starts_with_any(text, ["error: test failed, to rerun", "error: doctest failed, to rerun"]) {
            self.read_error(text, log);
        } else if text.starts_with("error: ")
            && (text.ends_with(" target failed:") || text.ends_with(" targets failed:"))
        {
            self.went_on = true;
        } else if text == "failures:" || text == "successes:" {
            (binary.is_past_tests, binary.is_in_list) = (true, text == "failures:");
            binary.listed.clear();
            log.stop_capture();
        } else if let Some(name) = text.strip_prefix("---- ").and_then(|rest| rest.strip_suffix(" stdout ----")) {
            binary.is_in_list = false;
            log.session().failure(name);
        } else if binary.is_in_list && line.indent() == 4 && binary.listed.len() < 20_000 {
            binary.listed.push(line.body.to_owned());
        } else if binary.is_past_tests {
            log.capture(text);
        } else if binary.expected.is_some() {
            read_progress(text, log);
        }
    }

    fn end(&mut self, log: &mut Log) {
        // Without `--no-fail-fast`, cargo stops at the first binary that fails.
        if let Some(last) = log.ended().filter(|last| last.is_failing()) {
            last.stopped_early |= !self.went_on;
        }
    }
}

impl CargoTestParser {
    fn read_result(&mut self, text: &str, tally: &str, log: &mut Log) {
        let Some((word @ ("ok" | "FAILED"), tally)) = tally.split_once(". ") else { return };
        let passed = count_before(tally, &["passed", "measured"]);
        let counts = Counts::new(passed, count_before(tally, &["failed"]), count_before(tally, &["ignored"]));
        let summary = Summary::new(text, counts).failing_if(word == "FAILED");
        let is_whole = self.binary.expected.is_none_or(|expected| counts.total() == Some(expected));
        let is_listed = self.binary.expected.is_none() || !self.binary.listed.is_empty();
        if !(if summary.is_failing { is_listed } else { is_whole }) {
            return log.misplaced_summary(summary);
        }
        let binary = std::mem::replace(&mut self.binary, self.outer.pop().unwrap_or_default());
        let session = log.session();
        let mut details = session.take_failures();
        for name in &binary.listed {
            session.failure(name);
            if let Some(at) = details.iter().position(|failure| failure.id == *name) {
                session.capture_all(details.remove(at).detail.lines());
            }
        }
        // What tests print can break into a result's line, so the list has the last word.
        let listed: HashSet<_> = binary.listed.iter().collect();
        session.cases.retain(|case| case.status != Status::Failed || listed.contains(&case.id));
        session.cases.iter_mut().filter(|case| listed.contains(&case.id)).for_each(|it| it.status = Status::Failed);
        if let Some(name) = binary.name {
            session.qualify(&format!("{name}::"));
        }
        self.has_failed |= summary.is_failing;
        self.went_on &= !summary.is_failing;
        log.close(summary);
    }

    fn read_error(&mut self, text: &str, log: &mut Log) {
        if self.binary.expected.is_some() {
            log.session().troubled_by(Trouble::Crash, text);
            log.leave();
            self.binary = self.outer.pop().unwrap_or_default();
        } else if !self.has_failed {
            // A binary with a harness of its own.
            let mut session = Session::default();
            session.troubled_by(Trouble::Other, text);
            log.add(session);
        }
    }
}

fn read_progress(text: &str, log: &mut Log) {
    if let Some(name) =
        text.strip_suffix(" ... ok").and_then(|rest| rest.strip_prefix("test ")).filter(|name| !name.contains(' '))
    {
        log.stop_capture();
        return log.session().case(name, Status::Passed);
    }
    let mut rest = text;
    if let Some((name, result)) = text.strip_prefix("test ").and_then(|rest| rest.split_once(" ...")) {
        let modes = [" - should panic", " - compile fail", " - compile"];
        let name = modes.iter().find_map(|mode| name.strip_suffix(mode)).unwrap_or(name);
        let status = match result {
            _ if result.starts_with(" ignored") => Status::Skipped,
            " FAILED" => Status::Failed,
            _ => Status::Passed,
        };
        log.session().case(name.trim_end(), status);
        log.stop_capture();
        rest = result.trim_start();
    }
    // With `--nocapture` a panic is printed as it happens.
    if let Some((name, _)) = rest.strip_prefix("thread '").and_then(|rest| rest.split_once('\'')) {
        log.session().failure(name);
    }
    if rest != "FAILED" {
        log.capture(rest);
    }
    if rest.starts_with("note: run with") {
        log.stop_capture();
    }
}
