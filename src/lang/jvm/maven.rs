//! Maven's Surefire and Failsafe: a session for each module.

use crate::verdict::parser::*;

pub const RUNNER: Runner = Runner {
    name: "maven",
    may_start: |line| {
        starts_with_any(line.text, ["[INFO] ", "[ERROR] ", "[WARNING] Tests", "Tests run: ", " T E S T S"])
    },
    parser: parser::<MavenParser>(),
    printed_counts: PrintedCounts::Partial,
    junit_id: |class, name| (!name.starts_with(class)).then(|| format!("{}.{name}", last_part(class, "."))),
    is_progress: |line| line.starts_with("[INFO]"),
    is_frame: |line| line.starts_with("... ") && line.ends_with(" more"),
    foreign_frames: Names("org.junit. org.opentest4j. org.apache.maven. java.base/ jdk.proxy"),
    ..Runner::NONE
};

#[derive(Default)]
pub struct MavenParser {
    /// The class whose counts came last, since JUnit 5's failures may not name it.
    class: String,
    section: Section,
    compiler: Option<Session>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Section {
    #[default]
    Tests,
    Results,
    Failures,
    Flakes,
}

impl Parser for MavenParser {
    fn read(&mut self, line: &Line, log: &mut Log) {
        let labelled = ["[INFO]", "[ERROR]", "[WARNING]"].iter().find_map(|label| line.text.strip_prefix(label));
        let text = labelled.unwrap_or(line.text).trim_start();
        if labelled.is_some() {
            log.stop_capture();
        }
        match text {
            "T E S T S" => {
                self.section = Section::Tests;
                log.begin();
            }
            "Results:" | "Results :" => self.section = Section::Results,
            "Failures:" | "Errors:" if labelled.is_some() => self.section = Section::Failures,
            "Flakes:" => self.section = Section::Flakes,
            "No tests to run." | "Tests are skipped." if labelled.is_some() => {
                let mut session = Session::new(&RUNNER);
                session.close(Summary::empty(line.text));
                log.add(session);
            }
            "COMPILATION ERROR :" => self.compiler = Some(Session::default()),
            _ if text.starts_with("Tests run: ") && line.indent() == 0 => self.read_counts(line.text, log),
            _ if labelled.is_some() && text.starts_with("Failed to execute goal") => self.read_goal(line.text, log),
            _ if text.ends_with("<<< FAILURE!") || text.ends_with("<<< ERROR!") => {
                log.session().failure(&self.id(text))
            }
            _ if labelled.is_none() && line.is_blank() => log.stop_capture(),
            _ if labelled.is_none() => log.capture(line.text),
            _ => self.read_labelled(line.text, text, log),
        }
    }
}

impl MavenParser {
    fn read_counts(&mut self, text: &str, log: &mut Log) {
        if text.contains("Time elapsed") {
            self.class = text.rsplit_once(" in ").map(|(_, class)| class.to_owned()).unwrap_or_default();
            return;
        }
        let count = |label| count_after(text, label);
        let (Some(total), Some(failures), Some(errors)) = (count("Tests run:"), count("Failures:"), count("Errors:"))
        else {
            return;
        };
        let counts = Counts::out_of(total, failures + errors, count("Skipped:").unwrap_or(0));
        log.close_if(std::mem::take(&mut self.section) != Section::Tests, Summary::new(text, counts));
    }

    fn read_goal(&mut self, text: &str, log: &mut Log) {
        if text.contains("No tests were executed") || text.contains("No tests matching pattern") {
            return log.close(Summary::empty(text));
        }
        let is_test_goal = text.contains("surefire-plugin") || text.contains("failsafe-plugin");
        if is_test_goal && log.ended().is_some_and(|session| session.is_failing()) {
            return;
        }
        let is_compiler = self.compiler.is_some() || text.contains("ompilation failure") || text.contains("compile (");
        let mut session = self.compiler.take().unwrap_or_default();
        session.troubled_by(if is_compiler { Trouble::BuildError } else { Trouble::Other }, text);
        log.add(session);
    }

    fn read_labelled(&mut self, line: &str, text: &str, log: &mut Log) {
        if let Some(compiler) = self.compiler.as_mut().filter(|_| line.starts_with("[ERROR]")) {
            compiler.notes.push(line);
        } else if let Some(session) = log.ended().filter(|_| text.contains("forked VM terminated without")) {
            session.troubled_by(Trouble::Crash, line);
        } else if let Some(session) = log.ended().filter(|_| text.ends_with(". SKIPPED")) {
            // The modules after a failing one are not built.
            session.stopped_early = true;
        } else if self.section == Section::Flakes && !text.starts_with("Run ") {
            let (flaky, session) = (self.id(text), log.session());
            for failure in session.take_failures().into_iter().filter(|failure| failure.id != flaky) {
                session.failure(&failure.id);
                session.capture_all(failure.detail.lines());
            }
        } else if self.section == Section::Failures && line.starts_with("[ERROR]   ") && self.class.is_empty() {
            // The start was cut off, so this list is all there is.
            let (test, message) = text.split_once(' ').unwrap_or((text, ""));
            log.session().failure(test.split([':', '>']).next().unwrap_or(test).trim_end_matches('-'));
            log.session().capture_all([message]);
        }
    }

    /// `CartTest.total` from `total(shop.CartTest)`, `shop.CartTest.total` or a bare `total`.
    fn id(&self, text: &str) -> String {
        let title = text.split("Time elapsed").next().unwrap_or(text).trim_end_matches([' ', '-']);
        let (path, parameters) = title.split_at(title.find(['(', '[', '{']).unwrap_or(title.len()));
        match (path.rsplit_once('.'), title.strip_suffix(')').and_then(|title| title.rsplit_once('('))) {
            (Some((class, method)), _) => format!("{}.{method}{parameters}", last_part(class, ".")),
            (None, Some((method, class))) if class == self.class || class.contains('.') => {
                format!("{}.{method}", last_part(class, "."))
            }
            _ => format!("{}.{title}", last_part(&self.class, ".")),
        }
    }
}
