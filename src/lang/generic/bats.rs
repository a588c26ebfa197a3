//! What bats prints on a terminal. In a pipe it prints TAP.

use crate::verdict::parser::*;

/// The same as in a pipe, so that the two compare.
pub const RUNNER: Runner = Runner {
    may_start: |line| line.indent() == 1 && starts_with_any(line.body, ["✓ ", "✗ ", "- "]),
    parser: parser::<BatsParser>(),
    temporary_names: Names("bats-run-*"),
    ..super::tap::RUNNER
};

#[derive(Default)]
pub struct BatsParser;

impl Parser for BatsParser {
    fn read(&mut self, line: &Line, log: &mut Log) {
        let text = line.text;
        if let Some(title) = text.strip_prefix(" ✓ ") {
            log.session().result(title, Status::Passed);
        } else if let Some(title) = text.strip_prefix(" ✗ ") {
            log.session().another_failure(title);
            log.session().case(title, Status::Failed);
        } else if let Some((title, _)) = text.strip_prefix(" - ").and_then(|rest| rest.split_once(" (skipped")) {
            log.session().result(title, Status::Skipped);
        } else if let Some((total, rest)) = leading_number(text)
            && starts_with_any(rest, [" test, ", " tests, "])
            && rest.contains(" failure")
            && !rest.contains("assertion")
            && !log.session().cases.is_empty()
        {
            let (failed, not_run) = (count_before(text, &["failure"]), count_before(text, &["not run"]));
            let counts = Counts::out_of(total.saturating_sub(not_run), failed, count_before(text, &["skipped"]));
            let is_sure = counts == Counts::of(&log.session().cases);
            log.session().stopped_early = not_run > 0;
            log.close_if(is_sure, Summary::new(text, counts).failing_if(not_run > 0));
        } else if let Some(detail) = text.strip_prefix("   ") {
            log.capture(detail);
        }
    }
}

/// `@test "title" {` is not bash. With a semicolon in place of the last space, it is a command and then a block.
pub fn as_bash(text: &str) -> String {
    let header = regex::Regex::new(r"(?m)^([ \t]*@test[ \t].*\S[ \t]*)[ \t]\{(\s)").expect("a fixed pattern");
    header.replace_all(text, "$1;{$2").into_owned()
}
