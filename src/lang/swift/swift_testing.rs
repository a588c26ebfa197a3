//! Swift Testing. Each line starts with a symbol that depends on the platform.

use crate::verdict::parser::*;

pub const RUNNER: Runner = Runner {
    name: "swift-testing",
    may_start: |line| event(line).is_some(),
    parser: parser::<SwiftTestingParser>(),
    ..Runner::NONE
};

#[derive(Default)]
pub struct SwiftTestingParser {
    /// It counts unless a summary follows, since a test may print such a line.
    fatal_error: Option<String>,
}

impl Parser for SwiftTestingParser {
    fn read(&mut self, line: &Line, log: &mut Log) {
        let Some(event) = event(line) else {
            if line.body.contains("Fatal error: ") && log.is_announced() {
                self.fatal_error = Some(line.body.to_owned());
            }
            return if line.body.starts_with(['↳', '±']) { log.capture(line.body) } else { log.stop_capture() };
        };
        log.stop_capture();
        if event == "run started." {
            log.begin();
        } else if let Some((total, rest)) = event.strip_prefix("run with ").and_then(leading_number) {
            let has_failed = rest.contains(" failed after ");
            let listed = Counts::of(&log.session().cases);
            let named = (log.session().failures.len() as u64).max(listed.failed.unwrap_or(0));
            let issues = || count_after(rest, "seconds with").unwrap_or(1).min(total);
            let failed = u64::from(has_failed) * if named > 0 { named } else { issues() };
            let counts = Counts::out_of(total, failed, listed.skipped.unwrap_or(0));
            log.close(Summary::new(line.body, counts).failing_if(has_failed));
        } else if let Some((name, issue)) = event.split_once(" recorded an issue") {
            log.session().failure(id(name));
            log.capture(issue.trim_start().trim_start_matches("at "));
        } else if let Some((name, rest)) = event.split_once(" passed after ") {
            // A known issue is a failure that the test expects.
            log.session().case(id(name), if rest.contains(" known issue") { Status::Skipped } else { Status::Passed });
        } else if let Some((name, _)) = event.split_once(" failed after ") {
            log.session().result(id(name), Status::Failed);
        } else if let Some(name) =
            event.split_once(" skipped: ").map(|(name, _)| name).or(event.strip_suffix(" skipped."))
        {
            log.session().case(id(name), Status::Skipped);
        }
    }

    fn end(&mut self, log: &mut Log) {
        if let Some(line) = self.fatal_error.take().filter(|_| log.is_announced()) {
            log.session().troubled_by(Trouble::Crash, &line);
        }
    }
}

/// What follows `✔ Test `.
#[inline]
fn event<'a>(line: &Line<'a>) -> Option<&'a str> {
    let symbol = line.text.chars().next().filter(|symbol| !symbol.is_ascii())?;
    line.text[symbol.len_utf8()..].trim_start().strip_prefix("Test ")
}

fn id(name: &str) -> &str {
    let cases =
        name.rsplit_once(" with ").filter(|(_, rest)| leading_number(rest).is_some() && rest.contains(" test case"));
    cases.map_or(name, |(name, _)| name).trim_matches('"')
}
