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
    /// It counts if the running test never ends.
    fatal_error: Option<String>,
    is_parallel: bool,
}

impl Parser for XctestParser {
    fn read(&mut self, line: &Line, log: &mut Log) {
        let body = line.body;
        // What follows the progress of `--parallel` is another parser's.
        self.is_parallel = progress(body).is_some() || self.is_parallel && !ends_the_run(body);
        if self.is_parallel {
            return;
        }
        let is_under_total = std::mem::take(&mut self.is_under_total);
        if let Some((suite, state)) = body.strip_prefix("Test Suite '").and_then(|rest| rest.split_once("' ")) {
            if matches!(suite, "All tests" | "Selected tests") {
                self.is_under_total = !state.starts_with("started");
                if !self.is_under_total {
                    log.begin();
                }
            }
        } else if let Some((id, status)) = case(body) {
            let Some(status) = status else { return self.running = Some(id) };
            log.session().result(&id, status);
            log.stop_capture();
            (self.running, self.fatal_error) = (None, None);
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
            if body.contains("Fatal error: ") {
                self.fatal_error = Some(format!("{running}: {body}"));
            } else if body.contains(": error: ") {
                log.session().failure(running);
            }
            log.capture(line.text);
        }
    }

    fn end(&mut self, log: &mut Log) {
        if let Some(line) = self.fatal_error.take() {
            log.session().troubled_by(Trouble::Crash, &line);
        }
    }
}

/// The test that the line is about, and its status unless it has only started.
pub fn case(line: &str) -> Option<(String, Option<Status>)> {
    let (name, state) = line.strip_prefix("Test Case '")?.split_once("' ")?;
    Some((id(name), status_of(state.split([' ', '.']).next()?, ["passed", "failed", "skipped"])))
}

/// `Class.test` from macOS's `-[Module.Class test]`, which is how Linux spells it.
fn id(name: &str) -> String {
    let parts = name.strip_prefix("-[").and_then(|rest| rest.strip_suffix(']')?.split_once(' '));
    parts.map_or(name.to_owned(), |(class, test)| format!("{}.{test}", class.rsplit('.').next().unwrap_or(class)))
}

/// `[2/4] Testing Module.CartTests/testTotal`, with the id as XCTest itself spells it.
pub fn progress(text: &str) -> Option<(u64, u64, String)> {
    let (done, rest) = leading_number(text.strip_prefix('[')?)?;
    let (total, rest) = leading_number(rest.strip_prefix('/')?)?;
    let (class, test) = rest.strip_prefix("] Testing ")?.split_once('/')?;
    Some((done, total, format!("{}.{test}", last_part(class, "."))))
}

/// Swift Testing runs after XCTest, and a further command starts with a build.
pub fn ends_the_run(line: &str) -> bool {
    line.ends_with(" Test run started.") || line.starts_with("Build complete!")
}
