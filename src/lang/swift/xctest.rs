//! XCTest, under `swift test` or `xcodebuild`: a session for each test bundle.

use crate::verdict::parser::*;

pub const RUNNER: Runner = Runner {
    name: "xctest",
    may_start: |line| starts_with_any(line.body, ["Test Suite '", "Test Case '", "Executed "]),
    parser: parser::<XctestParser>(),
    ..Runner::NONE
};

#[derive(Default)]
pub struct XctestParser {
    /// Every suite prints its counts; those under the outermost one are the total.
    is_under_total: bool,
    running: Option<String>,
}

impl Parser for XctestParser {
    fn read(&mut self, line: &Line, log: &mut Log) {
        let body = line.body;
        let is_under_total = std::mem::take(&mut self.is_under_total);
        if let Some((suite, state)) = body.strip_prefix("Test Suite '").and_then(|rest| rest.split_once("' ")) {
            if matches!(suite, "All tests" | "Selected tests") {
                self.is_under_total = !state.starts_with("started");
                if !self.is_under_total {
                    log.begin();
                }
            }
        } else if let Some((name, state)) = body.strip_prefix("Test Case '").and_then(|rest| rest.split_once("' ")) {
            let word = state.split([' ', '.']).next().unwrap_or(state);
            let Some(status) = status_of(word, ["passed", "failed", "skipped"]) else {
                return self.running = Some(id(name));
            };
            log.session().result(&id(name), status);
            log.stop_capture();
            self.running = None;
        } else if let Some((total, rest)) = body.strip_prefix("Executed ").and_then(leading_number)
            && rest.contains(" unexpected)")
        {
            let skipped = if rest.contains(" skipped") { count_after(rest, "with") } else { None };
            // These are assertions, of which one test can fail several.
            let failures = count_after(rest, if skipped.is_some() { " and" } else { "with" }).unwrap_or(0);
            let named = log.session().failures.len() as u64;
            let failed = if named > 0 { named.min(failures) } else { failures.min(total.max(1)) };
            log.close_if(is_under_total, Summary::new(body, Counts::out_of(total, failed, skipped.unwrap_or(0))));
        } else if let Some(running) = &self.running {
            if body.contains(": error: ") {
                log.session().failure(running);
            }
            log.capture(line.text);
        }
    }
}

/// `Class.test` from macOS's `-[Module.Class test]`, which is how Linux spells it.
fn id(name: &str) -> String {
    let parts = name.strip_prefix("-[").and_then(|rest| rest.strip_suffix(']')?.split_once(' '));
    parts.map_or(name.to_owned(), |(class, test)| format!("{}.{test}", class.rsplit('.').next().unwrap_or(class)))
}
