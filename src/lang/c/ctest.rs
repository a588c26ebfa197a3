//! CTest.

use std::collections::BTreeMap;

use crate::verdict::parser::*;

pub const RUNNER: Runner = Runner {
    name: "ctest",
    may_start: |line| {
        starts_with_any(line.text, ["Test project /", "No tests were found!"])
            || (starts_with_count(line.text) && summary(line.text).is_some())
    },
    parser: parser::<CtestParser>(),
    is_progress: |line| {
        starts_with_any(line, ["Building ", "Consolidate compiler", "Scanning dependencies"])
            || (line.starts_with('[') && line.get(4..6) == Some("%]"))
    },
    ..Runner::NONE
};

#[derive(Default)]
pub struct CtestParser {
    /// The last result has been printed.
    is_over: bool,
    /// With `-V`: what each running test has printed, by its number.
    printed: BTreeMap<u64, BoundedLines>,
    is_in_list: bool,
}

impl Parser for CtestParser {
    fn read(&mut self, line: &Line, log: &mut Log) {
        let text = line.text;
        if text.starts_with("Test project /") {
            *self = Self::default();
            log.begin();
        } else if text.starts_with("No tests were found!") {
            log.close(Summary::empty(text));
        } else if let Some((number, name, word)) = result(line.body) {
            self.read_result(line.body, number, name, word, log);
        } else if let Some((total, failed)) = summary(text) {
            let is_sure = self.is_over || !log.is_announced();
            let session = log.session();
            session.keep_last_of_each_case();
            let listed = Counts::of(&session.cases);
            let is_listed = listed.failed == Some(failed) && listed.total() >= Some(total);
            let counts = if is_listed { listed } else { Counts::out_of(total, failed, 0) };
            session.stopped_early = !is_sure && failed > 0;
            log.close_if(is_sure || is_listed, Summary::new(text, counts));
        } else if text.starts_with("The following tests ") {
            self.is_in_list = text.ends_with("FAILED:");
        } else if self.is_in_list && line.indent() > 0 {
            let name = line.body.split_once(" - ").and_then(|(_, rest)| rest.rsplit_once(" ("));
            if let Some((session, (name, _))) = log.ended().zip(name) {
                session.failure(name);
            }
        } else if line.body.starts_with("Start ") || (text.starts_with("test ") && starts_with_digit(&text[5..])) {
            log.stop_capture();
        } else if let Some((number, rest)) = leading_number(text)
            && let Some(printed) = rest.strip_prefix(": ")
            && self.printed.len() < 1000
        {
            if !starts_with_any(printed, ["Test command: ", "Working Directory: ", "Test timeout "]) {
                self.printed.entry(number).or_default().push(printed);
            }
        } else {
            self.is_in_list = false;
            log.capture(text);
        }
    }
}

impl CtestParser {
    fn read_result(&mut self, body: &str, number: u64, name: &str, word: &str, log: &mut Log) {
        let progress = body.split(' ').next().and_then(|first| first.split_once('/'));
        self.is_over |= progress.is_some_and(|(done, all)| done == all);
        let status = match word {
            "Passed" => Status::Passed,
            "Skipped" | "Not Run (Disabled)" => Status::Skipped,
            _ => Status::Failed,
        };
        let printed = self.printed.remove(&number).unwrap_or_default();
        log.session().result(name, status);
        [word].into_iter().chain(printed.lines()).for_each(|line| log.capture(line));
    }
}

/// `4/6 Test #4: total .....***Failed    0.00 sec`.
fn result(body: &str) -> Option<(u64, &str, &str)> {
    let (start, rest) = body.strip_suffix(" sec")?.split_once('#')?;
    let (number, rest) = leading_number(rest).filter(|_| start.trim_end().ends_with("Test"))?;
    let rest = rest.strip_prefix(": ")?.trim_end_matches(|it: char| it.is_ascii_digit() || it == '.').trim_end();
    let (name, word) = rest.rsplit_once("***").or(rest.rsplit_once("   ")).or(rest.rsplit_once(".."))?;
    Some((number, name.trim_end_matches('.').trim_end(), word))
}

/// The total and the failures in `83% tests passed, 1 tests failed out of 6`.
fn summary(text: &str) -> Option<(u64, u64)> {
    let rest = leading_number(text)?.1.strip_prefix("% tests passed")?;
    Some((count_after(rest, "out of")?, count_after(rest, ",").unwrap_or(0)))
}
