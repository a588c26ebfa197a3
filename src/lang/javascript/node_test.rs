//! The spec reporter of `node --test`. Its TAP reporter is read by `tap`.

use super::test_ids;
use crate::lang::generic::tap::{self, Tally};
use crate::verdict::parser::*;

pub const RUNNER: Runner = Runner {
    name: "node",
    may_start: |line| {
        line.text.starts_with("ℹ tests ")
            || (starts_with_any(line.body, ["✔", "✖", "▶", "﹣", "⚠"]) && result(line.body).is_some())
    },
    parser: parser::<NodeTestParser>(),
    identify: |id| if test_ids::is_whole_file(id) { TestId::of_file(id) } else { titled(id, " › ") },
    ends_tap_with_a_tally: true,
    foreign_frames: Names("node: node_modules/ (<anonymous>)"),
    path_extensions: test_ids::SCRIPT_EXTENSIONS,
    varying_number: Some(r"\(node:"),
    ..Runner::NONE
};

#[derive(Default)]
pub struct NodeTestParser {
    outline: Outline,
    /// Results that had others under them: suites, which node does not count, or tests with subtests, which it does.
    parents: Vec<(String, Status)>,
    /// A failing test's text lies further in than this.
    failure_indent: usize,
    /// Node printed an uncaught error, as when a file does not load.
    has_thrown: bool,
    tally: Option<Tally>,
    /// After the summary: the failures whose text is yet to come.
    recalled: Option<Vec<FailedTest>>,
}

impl Parser for NodeTestParser {
    fn read(&mut self, line: &Line, log: &mut Log) {
        if self.recalled.is_some() && self.read_recalled(line, log) {
            return;
        }
        if let Some(entry) = line.text.strip_prefix("ℹ ") {
            if let Some(tally) = Tally::read(&mut self.tally, entry) {
                self.close(&tally, log);
            }
        } else if line.text == "✖ failing tests:" {
            self.recalled = log.ended().map(|session| session.failures.clone());
        } else if let Some((title, status)) = result(line.body) {
            let is_parent = self.outline.leave(line.indent()).is_some_and(|opened| opened == title);
            let id = self.outline.id(line.indent(), title, " › ");
            let session = log.announce();
            session.stop_capture();
            self.failure_indent = line.indent();
            if is_parent {
                self.parents.truncate(100_000);
                return self.parents.push((id, status));
            }
            if status == Status::Failed {
                tap::fail(session, &(RUNNER.identify)(&id), std::mem::take(&mut self.has_thrown));
            }
            session.titled_case(id, Some(title), status);
        } else if let Some(title) = line.body.strip_prefix("▶ ") {
            self.outline.enter(line.indent(), title);
            log.stop_capture();
        } else if line.indent() > self.failure_indent || line.is_blank() {
            log.capture(line.text);
        } else {
            self.has_thrown |= line.text.starts_with("Node.js v");
            log.stop_capture();
        }
    }
}

impl NodeTestParser {
    fn close(&mut self, tally: &Tally, log: &mut Log) {
        let parents = std::mem::take(&mut self.parents);
        let session = log.session();
        session.is_listed = (session.cases.len() + parents.len()) as u64 == tally.tests + tally.suites;
        let failed_parents = parents.iter().filter(|(_, status)| *status == Status::Failed).count();
        // The text does not tell a suite from a test with subtests, but the count of failures may.
        let are_tests = (session.failures.len() + failed_parents) as u64 == tally.failed;
        for (id, status) in parents {
            if status == Status::Failed && are_tests {
                session.another_failure(&id);
            }
            session.case(id, status);
        }
        log.close(tally.summary("ℹ").failing_if(failed_parents > 0));
        *self = Self::default();
    }

    /// Whether the line belongs to the list of failures after the summary.
    fn read_recalled(&mut self, line: &Line, log: &mut Log) -> bool {
        let (Some(session), Some(waiting)) = (log.ended(), &mut self.recalled) else { return false };
        if let Some((title, status)) = result(line.text).filter(|_| starts_with_any(line.text, ["✖", "⚠"])) {
            session.stop_capture();
            let is_it = |failure: &FailedTest| {
                failure.id.strip_suffix(title).is_some_and(|it| it.is_empty() || it.ends_with("› "))
            };
            match waiting.iter().position(is_it).map(|at| waiting.remove(at)) {
                // Older versions have printed it already, under the test.
                Some(failure) if failure.detail.is_blank() => session.failure(&failure.id),
                None if status == Status::Failed && session.trouble.is_none() && !session.is_announced => {
                    session.another_failure(title);
                }
                None if status == Status::Failed && session.trouble.is_none() => {
                    session.troubled(Trouble::Other);
                    session.capture(title);
                }
                _ => {}
            }
        } else if line.indent() > 0 || line.is_blank() {
            session.capture(line.text);
        } else if !line.text.starts_with("test at ") {
            self.recalled = None;
        }
        self.recalled.is_some()
    }
}

/// `✔ title (1.3ms) # SKIP`. The fraction tells it from mocha's.
fn result(body: &str) -> Option<(&str, Status)> {
    let (mark, rest) = body.split_at_checked(3)?;
    let status = match mark {
        "✔" | "▶" => Status::Passed,
        "✖" => Status::Failed,
        "﹣" | "⚠" => Status::Skipped,
        _ => return None,
    };
    let (timed, directive) = rest
        .strip_suffix("ms)")
        .map(|timed| (timed, ""))
        .or_else(|| rest.rsplit_once("ms) #"))
        .or_else(|| (mark == "﹣").then_some((rest, "")))?;
    let is_time = |time: &str| time.parse::<f64>().is_ok() && (time.len() > 4 && time.contains('.') || mark == "﹣");
    match timed.rsplit_once(" (").filter(|(_, time)| is_time(time)) {
        Some((title, _)) => Some((title.trim_start(), if directive.is_empty() { status } else { Status::Skipped })),
        None => (mark == "﹣").then(|| (rest.split(" # ").next().unwrap_or(rest).trim_start(), status)),
    }
}
