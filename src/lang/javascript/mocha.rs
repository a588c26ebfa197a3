//! Mocha's reporters that end in `N passing`.

use crate::verdict::parser::*;

pub const RUNNER: Runner = Runner {
    name: "mocha",
    may_start: |line| {
        (line.indent() >= 2 && starts_with_any(line.body, ["✔ ", "✓ "]))
            || (line.indent() == 2
                && matches!(leading_number(line.body), Some((_, rest)) if rest.starts_with(" passing")))
            || line.text.starts_with("Error: No test files found")
    },
    parser: parser::<MochaParser>(),
    identify,
    prints_more_than_it_reports: true,
    ..Runner::NONE
};

/// Titles with only spaces between them. A failing hook's title starts as in `"before each" hook: fills the cart`.
fn identify(id: &str) -> TestId {
    let hooks = ["before all", "before each", "after all", "after each"];
    match hooks.iter().filter_map(|hook| id.find(&format!("\"{hook}\" hook"))).min() {
        Some(at) => TestId::new(id, "", &id[at..], "").with_kind(TestKind::Hook),
        None => TestId::new(id, "", id, ""),
    }
}

#[derive(Default)]
pub struct MochaParser {
    outline: Outline,
    follows_blank: bool,
    /// The line of the first tick, which is as early as the session can be said to start.
    first_tick: Option<u64>,
    /// The lines of counts so far. What follows them shows whether they are mocha's own.
    block: Option<(String, [u64; 3])>,
    details: Option<Details>,
}

/// The failures, which come after the counts.
#[derive(Default)]
struct Details {
    left: u64,
    /// A title runs over several lines, up to a colon.
    title: Option<String>,
    is_in_stack: bool,
}

impl Parser for MochaParser {
    fn read(&mut self, line: &Line, log: &mut Log) {
        let follows_blank = std::mem::replace(&mut self.follows_blank, line.is_blank());
        let count = (line.indent() == 2).then(|| leading_number(line.body)).flatten();
        match (count, &mut self.block) {
            (Some((passed, rest)), _) if rest.starts_with(" passing (") => {
                self.settle(false, log);
                (self.block, self.details) = (Some((line.body.to_owned(), [passed, 0, 0])), None);
                return;
            }
            (Some((count, word @ (" failing" | " pending"))), Some((text, counts))) => {
                counts[if word == " failing" { 1 } else { 2 }] = count;
                text.extend([", ", line.body]);
                return;
            }
            _ if !line.is_blank() => self.settle(line.text.starts_with("  1) "), log),
            _ => {}
        }
        if self.details.is_some() {
            self.read_details(line, log);
        } else if line.text.starts_with("Error: No test files found") {
            log.close(Summary::empty(line.text));
        } else if line.indent() >= 2 && line.indent().is_multiple_of(2) {
            let (title, status) = match line.body.split_once(' ') {
                Some(("✔" | "✓", title)) => (without_duration(title), Status::Passed),
                Some(("-", title)) => (title, Status::Skipped),
                _ => match numbered(line.body) {
                    Some(title) => (title, Status::Failed),
                    // A blank line ends each outermost suite, so without one this came from a test.
                    None if line.indent() == 2 && !follows_blank && !self.outline.0.is_empty() => return,
                    None => return self.outline.enter(line.indent(), line.body),
                },
            };
            if status == Status::Passed {
                self.first_tick.get_or_insert(log.line_number);
            }
            log.session().titled_case(self.outline.id(line.indent(), title, " "), Some(title), status);
        }
    }

    fn end(&mut self, log: &mut Log) {
        self.settle(false, log);
    }
}

impl MochaParser {
    fn settle(&mut self, has_details: bool, log: &mut Log) {
        let Some((text, [passed, failed, skipped])) = self.block.take() else { return };
        let summary = Summary::new(&text, Counts::new(passed, failed, skipped));
        let session = log.session();
        let ticks = Counts::of(&session.cases).passed;
        if !(if failed > 0 { has_details } else { ticks == Some(0) || ticks >= Some(passed) }) {
            return log.tentative_summary(summary);
        }
        // Ticks alone could be anyone's; now that they add up, what lies between them came from tests.
        session.is_announced = passed > 0 && ticks == Some(passed);
        session.span.0 = self.first_tick.take().unwrap_or(session.span.0);
        self.outline = Outline::default();
        self.details = (failed > 0).then(|| Details { left: failed, ..Details::default() });
        log.line_number -= 1;
        log.close(summary);
        log.line_number += 1;
    }

    fn read_details(&mut self, line: &Line, log: &mut Log) {
        let (Some(details), Some(session)) = (&mut self.details, log.ended()) else { return };
        let first = numbered(line.text.strip_prefix("  ").unwrap_or_default()).filter(|_| details.left > 0);
        if first.is_some() {
            *details = Details { left: details.left - 1, title: Some(String::new()), is_in_stack: false };
        }
        if let Some(mut title) = details.title.take() {
            title.extend([if title.is_empty() { "" } else { " " }, first.unwrap_or(line.body)]);
            if title.ends_with(':') || line.is_blank() || title.len() > 2000 {
                session.another_failure(title.trim_end().strip_suffix(':').unwrap_or(&title));
            } else {
                details.title = Some(title);
            }
        } else if details.is_in_stack && line.is_blank() && details.left == 0 {
            self.details = None;
        } else {
            details.is_in_stack = line.body.starts_with("at ");
            session.capture(line.text);
        }
    }
}
