//! Python's unittest, and runners built on it such as Django's.

use crate::verdict::parser::*;

pub const RUNNER: Runner = Runner {
    name: "unittest",
    may_start: |line| {
        starts_with_any(line.text, ["Ran ", "FAIL: ", "ERROR: ", "UNEXPECTED "])
            || (line.text.starts_with("test") && verbose(line.text).is_some())
    },
    parser: parser::<UnittestParser>(),
    identify,
    // Inside a longer message, these words would be the test's own.
    is_unexpected_pass: |detail| detail.trim() == "unexpected success",
    ..Runner::NONE
};

fn identify(id: &str) -> TestId {
    let test = method_id(id);
    let is_hook = Names("setUpClass setUpModule tearDownClass tearDownModule").has(test.name());
    if is_hook || id.starts_with("unittest.loader._FailedTest") { test.with_kind(TestKind::Hook) } else { test }
}

#[derive(Default)]
pub struct UnittestParser {
    /// The character that the line before was a rule of.
    rule: Option<u8>,
    /// The `Ran` line, its count, and whether the runner's rule was above it.
    ran: Option<(String, u64, bool)>,
    /// With `-v`: the test whose result is still to come.
    running: Option<String>,
}

impl Parser for UnittestParser {
    fn read(&mut self, line: &Line, log: &mut Log) {
        let text = line.text;
        let is_rule = |rule: &u8| text.len() == 70 && b"=-".contains(rule) && text.bytes().all(|byte| byte == *rule);
        let rule = std::mem::replace(&mut self.rule, text.bytes().next().filter(is_rule));
        if self.rule.is_some() {
            return;
        }
        if let Some((total, rest)) = text.strip_prefix("Ran ").and_then(leading_number)
            && starts_with_any(rest, [" test in ", " tests in "])
        {
            self.ran = Some((text.to_owned(), total, rule == Some(b'-')));
            return log.stop_capture();
        }
        if !line.is_blank()
            && let Some((ran, total, is_ruled)) = self.ran.take()
        {
            if starts_with_any(text, ["OK", "FAILED", "NO TESTS RAN"]) {
                return close(&ran, total, is_ruled, text, log);
            }
            self.ran = Some((ran, total, false)).filter(|_| is_ruled);
        }
        if rule == Some(b'=')
            && let Some(("FAIL" | "ERROR" | "UNEXPECTED SUCCESS", title)) = text.split_once(": ")
        {
            if title.contains("unittest.loader.") {
                return log.session().troubled(Trouble::BuildError);
            }
            return log.session().another_failure(&id(title).map_or(title.to_owned(), |(id, rest)| id + rest));
        }
        if let Some(id) = verbose(text) {
            self.running = Some(id);
        }
        if self.running.is_some()
            && let Some(status) = status(text.rsplit_once(" ... ").map_or(text, |(_, word)| word))
        {
            log.announce().case(self.running.take().unwrap_or_default(), status);
        }
        log.capture(text);
    }
}

fn close(ran: &str, total: u64, is_ruled: bool, text: &str, log: &mut Log) {
    let count = |label: &str| count_after(text, &format!("({label}=")).or(count_after(text, &format!(", {label}=")));
    let sum = |labels: &[&str]| labels.iter().filter_map(|label| count(label)).sum();
    let failed = sum(&["failures", "errors", "unexpected successes"]);
    let counts = Counts::out_of(total, failed, sum(&["skipped", "expected failures"]));
    log.close_if(is_ruled, Summary::new(&format!("{ran}: {text}"), counts).failing_if(text.starts_with("FAILED")));
}

/// The id in `test_a (module.Class.test_a)`, or in `test_a (module.Class)` before Python 3.11; and what follows.
fn id(title: &str) -> Option<(String, &str)> {
    let (name, rest) = title.split_once(" (")?;
    let (path, rest) = rest.split_once(')')?;
    let is_path = |text: &str| !text.is_empty() && text.chars().all(|it| it.is_alphanumeric() || "._".contains(it));
    let is_whole = path.rsplit('.').next() == Some(name);
    (is_path(name) && is_path(path)).then(|| (if is_whole { path.to_owned() } else { format!("{path}.{name}") }, rest))
}

fn verbose(text: &str) -> Option<String> {
    let (id, rest) = text.starts_with("test").then(|| id(text))??;
    (id.matches('.').count() > 1 && (rest.is_empty() || rest.starts_with(" ..."))).then_some(id)
}

fn status(word: &str) -> Option<Status> {
    match word {
        "ok" => Some(Status::Passed),
        "FAIL" | "ERROR" | "unexpected success" => Some(Status::Failed),
        _ => (word == "expected failure" || word.starts_with("skipped ")).then_some(Status::Skipped),
    }
}
