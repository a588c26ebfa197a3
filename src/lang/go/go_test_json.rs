//! `go test -json`, where packages run side by side and each event names its own.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::go_test;
use crate::verdict::parser::*;

pub const RUNNER: Runner = Runner { may_start, parser: parser::<GoTestJsonParser>(), ..go_test::RUNNER };

fn may_start(line: &Line) -> bool {
    starts_with_any(line.text, ["{\"Time\":", "{\"Action\":", "{\"ImportPath\":"])
}

#[derive(Default)]
pub struct GoTestJsonParser {
    packages: BTreeMap<String, Package>,
    compiler: BoundedLines,
}

#[derive(Default)]
struct Package {
    session: Session,
    running: BTreeMap<String, BoundedLines>,
    closing_line: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Event {
    action: String,
    package: String,
    test: String,
    output: String,
}

impl Parser for GoTestJsonParser {
    fn read(&mut self, line: &Line, log: &mut Log) {
        let Some(event) = may_start(line).then(|| serde_json::from_str::<Event>(line.text).ok()).flatten() else {
            return;
        };
        let output = event.output.trim_end();
        if event.action == "build-output" {
            return self.compiler.push(output);
        }
        if event.package.is_empty() || self.packages.len() > 1000 {
            return;
        }
        let status = status_of(&event.action, ["pass", "fail", "skip"]);
        if let Some(status) = status.filter(|_| event.test.is_empty()) {
            let package = self.packages.remove(&event.package).unwrap_or_default();
            return log.add(self.close(package, &event.package, status, line.text));
        }
        let package = self.packages.entry(event.package).or_default();
        if let Some(status) = status {
            let printed = package.running.remove(&event.test).unwrap_or_default();
            package.session.result(&event.test, status);
            package.session.capture_all(printed.lines());
        } else if event.action == "run" && package.running.len() < 100_000 && !event.test.starts_with("Benchmark") {
            package.running.insert(event.test, BoundedLines::default());
        } else if go_test::package_line(output).is_some() && event.test.is_empty() {
            package.closing_line = output.to_owned();
        } else if event.action == "output" && !starts_with_any(output.trim_start(), ["=== ", "--- "]) {
            if output.starts_with("panic: ") {
                package.session.stopped_early = true;
            }
            package.running.get_mut(&event.test).unwrap_or(&mut package.session.notes).push(output);
        }
    }

    fn end(&mut self, log: &mut Log) {
        for package in std::mem::take(&mut self.packages).into_values() {
            let mut session = package.session;
            (session.runner, session.is_announced) = (&RUNNER, true);
            log.add(session);
        }
    }
}

impl GoTestJsonParser {
    fn close(&mut self, package: Package, name: &str, status: Status, line: &str) -> Session {
        let Package { mut session, running, closing_line } = package;
        session.runner = &RUNNER;
        session.stopped_early &= status == Status::Failed;
        session.trouble = session.stopped_early.then_some(Trouble::Other);
        running.values().flat_map(BoundedLines::lines).for_each(|line| session.notes.push(line));
        let word = if status == Status::Failed { "FAIL" } else { "ok  " };
        let closing_line = match closing_line {
            _ if line.contains("\"FailedBuild\"") => format!("FAIL\t{name} [build failed]"),
            line if line.starts_with(word) || line.starts_with('?') && status != Status::Failed => line,
            _ => format!("{word}\t{name}\t(no time given)"),
        };
        if closing_line.ends_with(" failed]") {
            session.notes = std::mem::take(&mut self.compiler);
        }
        go_test::conclude(&mut session, &closing_line, true, !running.is_empty());
        session
    }
}
