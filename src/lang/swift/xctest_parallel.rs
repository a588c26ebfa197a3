//! XCTest under `swift test --parallel`: a line for each test, then the output of those that failed, or of all.

use super::xctest::{case, ends_the_run, progress};
use crate::verdict::parser::*;

pub const RUNNER: Runner = Runner {
    name: "xctest",
    may_start: |line| progress(line.text).is_some(),
    parser: parser::<ParallelParser>(),
    ..Runner::NONE
};

#[derive(Default)]
pub struct ParallelParser {
    /// How many tests have ended, and how many there are.
    progress: Option<(u64, u64)>,
    running: Option<String>,
}

impl Parser for ParallelParser {
    fn read(&mut self, line: &Line, log: &mut Log) {
        if let Some((done, total, id)) = progress(line.text) {
            if self.progress.is_none_or(|(before, _)| done <= before) {
                self.end(log);
                log.begin();
            }
            self.progress = Some((done, total));
            log.session().case(id, Status::Passed);
            return;
        }
        if self.progress.is_none() {
            return;
        }
        if ends_the_run(line.text) {
            self.end(log);
        } else if let Some((id, status)) = case(line.body) {
            match status {
                Some(status) => {
                    self.running = None;
                    log.session().result(&id, status);
                    log.stop_capture();
                }
                None => {
                    self.fail_unfinished(log);
                    self.running = Some(id);
                }
            }
        } else if line.body.starts_with("Test Suite '") {
            self.fail_unfinished(log);
        } else if let Some(running) = &self.running {
            if line.body.contains(": error: ") || line.body.contains("Fatal error: ") {
                log.session().failure(running);
            }
            log.capture(line.text);
        }
    }

    fn end(&mut self, log: &mut Log) {
        let Some((done, total)) = self.progress.take() else { return };
        self.fail_unfinished(log);
        if done < total {
            return log.leave();
        }
        log.session().keep_last_of_each_case();
        // On a terminal, each line of progress overwrites the last.
        let listed = Counts::of(&log.session().cases);
        let counts = Counts::out_of(total, listed.failed.unwrap_or(0), listed.skipped.unwrap_or(0));
        log.close(Summary::new(&counts.describe(), counts));
    }
}

impl ParallelParser {
    /// Each test has a process of its own, so the others are not affected.
    fn fail_unfinished(&mut self, log: &mut Log) {
        if let Some(id) = self.running.take() {
            log.session().result(&id, Status::Failed);
            log.session().capture_all(["its process ended before it did"]);
        }
    }
}
