//! The trait for a parser of a runner's text, and all that such a parser is written with.

pub use super::lines::Line;
pub use super::runner::{PrintedCounts, Runner};
pub use super::session::{BoundedLines, Counts, FailedTest, Log, Session, Summary, Trouble};
pub use crate::model::check::Status;
pub use crate::model::names::Names;
pub use crate::model::test_id::{TestId, TestKind};

pub trait Parser: Send {
    fn read(&mut self, line: &Line, log: &mut Log);

    /// The output is over.
    fn end(&mut self, _log: &mut Log) {}
}

/// For [`Runner::parser`].
pub const fn parser<P: Parser + Default + 'static>() -> Option<fn() -> Box<dyn Parser>> {
    Some(|| Box::<P>::default())
}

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

/// The status that `word` means, given the runner's words for passed, failed and skipped.
pub fn status_of(word: &str, words: [&str; 3]) -> Option<Status> {
    Some([Status::Passed, Status::Failed, Status::Skipped][words.iter().position(|it| *it == word)?])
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

/// Whether one of the first lines of a failure's text holds these words.
pub fn opens_with(detail: &str, words: &str) -> bool {
    detail.lines().take(3).any(|line| line.contains(words))
}

/// What follows the last `separator`; all of `text` if it has none.
pub fn last_part<'a>(text: &'a str, separator: &str) -> &'a str {
    text.rsplit_once(separator).map_or(text, |(_, last)| last)
}

/// An id that is titles, with `separator` between them.
pub fn titled(id: &str, separator: &str) -> TestId {
    TestId::new(id, "", last_part(id, separator), "")
}

/// An id such as `shop.CartTest.total(int)[1]`, `CartTest.test_total (i=1)` or `CartTest.sums the prices`.
pub fn method_id(id: &str) -> TestId {
    let method = id[..id.find(['(', '[']).unwrap_or(id.len())].trim_end();
    let has_case =
        !method.is_empty() && (!method.contains(' ') && id.ends_with([')', ']']) || &id[method.len()..] == "()");
    let (method, case) = id.split_at(if has_case { method.len() } else { id.len() });
    let first_word = method.split(' ').next().unwrap_or(method);
    // In a sentence, only a dot after a class's name divides.
    let divides = |at: &usize| first_word == method || last_part(&method[..*at], ".").starts_with(char::is_uppercase);
    let name = first_word.rfind([':', '.', '#', '/']).filter(divides).map_or(method, |at| &method[at + 1..]);
    TestId::new(id, "", name, case)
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
