//! A parser for each runner's text, and the few helpers that they share.

use super::lines::Line;
use super::session::Log;

pub trait Parser: Send {
    fn read(&mut self, line: &Line, log: &mut Log);

    /// The output is over.
    fn end(&mut self, _log: &mut Log) {}
}

pub struct Format {
    pub runner: &'static str,
    pub parser: fn() -> Box<dyn Parser>,
}

/// Each module has a `RUNNER`, a `Text` that is its parser, and a `may_start` that says cheaply whether a line that is not
/// blank might be its runner's. A parser costs nothing until then, and reads every line afterwards.
macro_rules! formats {
    ($($language:ident $name:ident $parser:ident),*) => {
        pub const FORMATS: &[Format] =
            &[$(Format { runner: crate::lang::$language::$name::RUNNER, parser: || Box::new(crate::lang::$language::$name::$parser::default()) }),*];

        /// A bit for each entry of `FORMATS`.
        pub fn recognized_by(line: &Line) -> u32 {
            if line.body.len() < 4 {
                return 0;
            }
            [$(crate::lang::$language::$name::may_start(line)),*].into_iter().rev().fold(0, |bits, may_start| bits << 1 | u32::from(may_start))
        }
    };
}

formats!(
    generic bats BatsParser,
    generic build_errors BuildErrorsParser,
    rust cargo_test CargoTestParser,
    c ctest CtestParser,
    go go_test GoTestParser,
    go go_test_json GoTestJsonParser,
    jvm gradle GradleParser,
    javascript jest JestParser,
    jvm maven MavenParser,
    ruby minitest MinitestParser,
    javascript mocha MochaParser,
    rust nextest NextestParser,
    javascript node_test NodeTestParser,
    php phpunit PhpunitParser,
    generic printed_junit PrintedJunitParser,
    python pytest PytestParser,
    ruby rspec RspecParser,
    swift swift_testing SwiftTestingParser,
    generic tap TapParser,
    python unittest UnittestParser,
    javascript vitest VitestParser,
    dotnet vstest VstestParser,
    swift xctest XctestParser
);

/// The number that `text` starts with, and the rest.
pub fn leading_number(text: &str) -> Option<(u64, &str)> {
    let digits = text.bytes().take_while(u8::is_ascii_digit).count();
    // No real count is this long, and sums of shorter ones cannot overflow.
    (1..=12).contains(&digits).then(|| Some((text[..digits].parse().ok()?, &text[digits..])))?
}

/// In `1 failed, 4 passed`: the sum of the numbers that stand before one of `labels`.
pub fn count_before(text: &str, labels: &[&str]) -> u64 {
    let parts = text.split([',', ';', '|']).filter_map(|part| leading_number(part.trim()));
    let is_label = |rest: &str, label: &&str| {
        let rest = rest.trim_start().strip_prefix(label).map(|rest| rest.strip_prefix('s').unwrap_or(rest));
        rest.is_some_and(|rest| !rest.starts_with(char::is_alphabetic))
    };
    parts.filter(|(_, rest)| labels.iter().any(|label| is_label(rest, label))).map(|(number, _)| number).sum()
}

/// In `Failures: 1, Errors: 0`: the number after `label`.
pub fn count_after(text: &str, label: &str) -> Option<u64> {
    Some(leading_number(text.split_once(label)?.1.trim_start())?.0)
}

/// `text` from `12) text`.
pub fn numbered(text: &str) -> Option<&str> {
    leading_number(text)?.1.strip_prefix(") ")
}

/// As a summary does, and a log's date does not.
#[inline]
pub fn starts_with_count(text: &str) -> bool {
    starts_with_digit(text) && matches!(text.bytes().find(|byte| !byte.is_ascii_digit()), Some(b' ' | b'/' | b'%'))
}

#[inline]
pub fn starts_with_digit(text: &str) -> bool {
    text.as_bytes().first().is_some_and(u8::is_ascii_digit)
}

#[inline(always)]
pub fn starts_with_any<const N: usize>(text: &str, starts: [&str; N]) -> bool {
    let first = text.as_bytes().first();
    starts.iter().any(|start| start.as_bytes().first() == first && text.starts_with(start))
}

/// `title` from `title (3 ms)`.
pub fn without_duration(text: &str) -> &str {
    let is_duration = |inside: &str| {
        let unit = inside.trim_start_matches(|it: char| it.is_ascii_digit() || it == '.');
        unit.len() < inside.len() && matches!(unit.trim_start(), "ms)" | "s)" | "m)" | "seconds)")
    };
    let timed = text.ends_with(')').then(|| text.rsplit_once('(')).flatten().filter(|(_, inside)| is_duration(inside));
    timed.and_then(|(title, _)| title.strip_suffix(' ')).unwrap_or(text)
}

/// The titles above a test, in output that shows nesting by indent.
#[derive(Default)]
pub struct Outline(pub Vec<(usize, String)>);

impl Outline {
    pub fn enter(&mut self, indent: usize, title: &str) {
        self.leave(indent);
        if self.0.len() < 32 {
            self.0.push((indent, title.to_owned()));
        }
    }

    /// Drops the titles at or under `indent`, and gives the outermost of them.
    pub fn leave(&mut self, indent: usize) -> Option<String> {
        let kept = self.0.partition_point(|(outer, _)| *outer < indent);
        self.0.drain(kept..).next().map(|(_, title)| title)
    }

    pub fn id(&mut self, indent: usize, title: &str, separator: &str) -> String {
        self.leave(indent);
        let mut id = String::with_capacity(title.len() + 32 * self.0.len());
        id.extend(self.0.iter().flat_map(|(_, outer)| [outer, separator]).chain([title]));
        id
    }
}
