//! `deno test`, with its default and dot reporters. A step counts as a test.

use super::test_ids;
use crate::verdict::parser::*;

pub const RUNNER: Runner = Runner {
    name: "deno",
    may_start: |line| {
        let text = line.text;
        file_heading(text).is_some()
            || (text.starts_with("./") && text.contains(" => "))
            || starts_with_any(text, ["ok | ", "FAILED | ", " ERRORS", "Uncaught error from ", "note ./", NO_TESTS])
            || starts_with_any(text, BUILD_ERRORS)
    },
    parser: parser::<DenoTestParser>(),
    identify: |id| test_ids::in_script(id, " > "),
    is_frame: |line| line == "^",
    foreign_frames: Names("ext:cli/ ext:deno_ ext:core/"),
    ..Runner::NONE
};

const NO_TESTS: &str = "error: No test modules found";
const BUILD_ERRORS: [&str; 4] = [
    "error: Type checking failed",
    "error: SyntaxError: ",
    "error: Module not found \"",
    "error: The module's source code could not be parsed",
];

#[derive(Default)]
pub struct DenoTestParser {
    file: String,
    /// How many tests the files' headings have announced.
    due: u64,
    outline: Outline,
    section: Section,
    /// Some file left before its tests had run.
    has_exited: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Section {
    #[default]
    Results,
    Printed,
    Errors,
    List,
}

impl Parser for DenoTestParser {
    fn read(&mut self, line: &Line, log: &mut Log) {
        let text = line.text;
        if self.section == Section::Printed {
            if text.starts_with("----- ") && text.ends_with("output end -----") {
                self.section = Section::Results;
            }
        } else if text.starts_with("------- ") && text.ends_with("output -------") {
            self.section = Section::Printed;
        } else if let Some((count, file)) = file_heading(text) {
            (self.file, self.due) = (file.trim_start_matches("./").to_owned(), self.due + count);
            log.announce();
        } else if starts_with_any(text, ["ok | ", "FAILED | "]) && text.contains(" passed") {
            self.read_summary(text, log);
        } else if text == " ERRORS" || text == " FAILURES" {
            self.section = if text == " ERRORS" { Section::Errors } else { Section::List };
            log.stop_capture();
        } else if self.section == Section::Errors {
            read_error(text, log);
        } else if text.starts_with(NO_TESTS) {
            log.close(Summary::empty(text));
        } else if starts_with_any(text, BUILD_ERRORS) && !log.is_announced() {
            let mut session = Session::default();
            session.troubled_by(Trouble::PossibleBuildError, text);
            log.add(session);
        } else if text.starts_with("note ") && text.contains(" called `Deno.exit(") {
            self.has_exited = true;
        } else if self.section == Section::Results {
            self.read_result(line, log);
        }
    }
}

impl DenoTestParser {
    fn read_result(&mut self, line: &Line, log: &mut Log) {
        if let Some(title) = line.body.strip_suffix(" ...").filter(|_| log.is_announced()) {
            return self.outline.enter(line.indent(), title);
        }
        let Some((title, rest)) = line.body.ends_with(')').then(|| line.body.rsplit_once(" ... ")).flatten() else {
            return;
        };
        let word = rest.split(' ').next().unwrap_or_default();
        let Some(status) = status_of(word, ["ok", "FAILED", "ignored"]) else { return };
        // With `--parallel`, each line has its file and the tests around it.
        let id = match title.strip_prefix("./").and_then(|title| title.split_once(" => ")) {
            Some((file, titles)) if test_ids::is_script(file) => id(file, titles),
            _ if self.file.is_empty() => return,
            _ => id(&self.file, &self.outline.id(line.indent(), title, " > ")),
        };
        log.announce().result(&id, status);
    }

    fn read_summary(&mut self, text: &str, log: &mut Log) {
        let with_steps = |word: &str| {
            let steps = text.split_once(&format!(" {word} (")).and_then(|(_, rest)| leading_number(rest));
            count_before(text, &[word]) + steps.filter(|(_, rest)| rest.starts_with(" step")).map_or(0, |it| it.0)
        };
        let counts = Counts::new(with_steps("passed"), with_steps("failed"), with_steps("ignored"));
        let summary = Summary::new(text, counts).failing_if(text.starts_with("FAILED"));
        let is_short = self.has_exited || count_before(text, &["passed", "failed", "ignored"]) < self.due;
        *self = Self::default();
        if is_short && !summary.is_failing {
            log.announce();
            return log.leave();
        }
        log.session().stopped_early = is_short;
        log.close(summary);
    }
}

/// Each error is headed by `checkout ... pays => ./cart.test.js:10:11`.
fn read_error(text: &str, log: &mut Log) {
    let place = text.rsplit_once(" => ").and_then(|(titles, place)| Some((titles, place.split_once(':')?.0)));
    if text.ends_with(" (uncaught error)") {
        log.session().troubled(Trouble::BuildError);
    } else if let Some((titles, file)) = place.filter(|(_, file)| file.starts_with('.') || file.starts_with("http")) {
        // The place is that of the call, which may be in a helper or a library.
        let (session, end) = (log.session(), id("", titles));
        let own = id(file.trim_start_matches("./"), titles);
        let is_unexplained = |it: &&FailedTest| it.id.ends_with(&end) && it.detail.is_blank();
        let listed = session.failures.iter().find(is_unexplained).filter(|_| !session.has_failure(&own));
        return session.failure(&listed.map_or(own, |failure| failure.id.clone()));
    }
    log.capture(text);
}

fn id(file: &str, titles: &str) -> String {
    [file, " > ", &titles.replace(" ... ", " > ")].concat()
}

/// `running 3 tests from ./cart.test.js`.
fn file_heading(text: &str) -> Option<(u64, &str)> {
    let (count, rest) = leading_number(text.strip_prefix("running ")?)?;
    let file = rest.strip_prefix(" tests from ").or(rest.strip_prefix(" test from "))?;
    (file.starts_with('.') || file.contains("://")).then_some((count, file))
}
