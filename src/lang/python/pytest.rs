//! pytest, with xdist and reruns.

use std::collections::{HashMap, VecDeque};

use crate::verdict::parser::*;

pub const RUNNER: Runner = Runner {
    name: "pytest",
    library_paths: Names("site-packages/ dist-packages/"),
    may_start: |line| {
        let text = line.text;
        text.ends_with("==")
            || text.ends_with(" =")
            || text.ends_with("%]")
            || (starts_with_count(text) && text.ends_with(['s', ')']) && summary(text).is_some())
            || starts_with_any(text, ["no tests ", "FAILED "])
    },
    parser: parser::<PytestParser>(),
    identify,
    printed_counts: PrintedCounts::Overlapping,
    is_unexpected_pass: |detail| opens_with(detail, "[XPASS(strict)]"),
    wrote_junit: |suite| matches!(&*suite("name"), "pytest" | "pytest tests"),
    junit_id: |class, name| Some(junit_id(class, name)),
    junit_load_failure: Some("collection failure"),
    is_missing_program: |line| {
        let module = line.split_once(": No module named ").filter(|(python, _)| python.starts_with('/'));
        line.starts_with("error: Failed to spawn: `")
            || module.is_some_and(|(_, name)| Names("pytest tox nox mypy ruff coverage").has(name))
    },
    died_in_setup,
    path_extensions: Names("py"),
    temporary_names: Names("pytest-* popen-*"),
    varying_number: Some(r"[\[']gw"),
    ..Runner::NONE
};

/// pytest calls any error in a `conftest.py` an ImportError, even one that the file raises for want of a setting.
fn died_in_setup(output: &str) -> bool {
    const OF_AN_IMPORT: Names =
        Names("ImportError* ModuleNotFoundError* SyntaxError* IndentationError* NameError* AttributeError*");
    let last = |holds: fn(&str) -> bool| output.lines().rfind(|line| holds(line)).unwrap_or_default();
    let error = last(|line| starts_with_any(line, ["E   ", "INTERNALERROR> "])).split_whitespace().nth(1);
    let frame = last(|line| line.contains(".py:") && line.contains(": in ") && !line.starts_with(['<', '/', '.']));
    let is_in_conftest = output.contains("ImportError while loading conftest") && frame.contains("conftest.py:");
    let has_died = is_in_conftest || output.contains("INTERNALERROR> ") || output.contains("! _pytest.outcomes.Exit: ");
    has_died && !error.is_some_and(|error| OF_AN_IMPORT.has(error))
}

const MARKS: &[u8] = b".FEsxXRu,";

/// `tests/a.py::Cart::test_total[2]`, or a file. Without the closing list, only a title such as `Cart.test_total`.
fn identify(id: &str) -> TestId {
    match id.split_once("::").filter(|(file, _)| file.contains('.')) {
        Some((file, rest)) => {
            let (path, case) = rest.split_at(rest.find('[').unwrap_or(rest.len()));
            TestId::new(id, file, last_part(last_part(path, "::"), "."), case)
        }
        None if id.ends_with(".py") => TestId::of_file(id),
        None => method_id(id),
    }
}

#[derive(Default)]
pub struct PytestParser {
    state: State,
    /// The sessions around this one.
    outer: Vec<State>,
    /// The last line ended a session.
    follows_summary: bool,
}

#[derive(Default)]
struct State {
    has_header: bool,
    selected: Option<u64>,
    section: Section,
    /// Passes, failures and skips, as the progress lines show them.
    marks: [u64; 3],
    reached_end: bool,
    was_interrupted: bool,
    /// Under a failure, in what its test printed.
    is_in_captured: bool,
    /// From the closing list: each failing test and its message.
    failed: Vec<(String, String)>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Section {
    #[default]
    Progress,
    Failures,
    List,
    Other,
}

impl Parser for PytestParser {
    fn read(&mut self, line: &Line, log: &mut Log) {
        let text = line.text;
        let (heading, follows_summary) = (between(text, '='), std::mem::take(&mut self.follows_summary));
        // Under `-s`, a session that a test starts begins on the test's own line.
        if text.ends_with('=') && text.trim_end_matches('=').ends_with("= test session starts ") {
            self.begin(true, log);
        } else if self.state.is_in_captured && is_progress_line(text) {
            // `-q` prints no header. This is a session that the test started, or the next one.
            self.begin(false, log);
            self.state.read(text, log);
        } else if let Some(counts) = summary(heading.unwrap_or(text)) {
            self.read_summary(Summary::new(heading.unwrap_or(text), counts), heading.is_some(), log);
        } else if let Some(heading) = heading {
            self.state.section = match heading {
                "FAILURES" | "ERRORS" => Section::Failures,
                "short test summary info" => Section::List,
                // A test may print a heading of its own.
                _ if self.state.section == Section::Progress && !self.state.reached_end => return,
                _ => Section::Other,
            };
            self.state.is_in_captured = false;
            log.stop_capture();
        } else if let Some(banner) = between(text, '!') {
            self.read_banner(banner, follows_summary, log);
        } else if text.starts_with("FAIL Required test coverage") {
            log.session().troubled_by(Trouble::Other, text);
        } else if text.starts_with("INTERNALERROR>") && log.is_announced() {
            log.session().troubled_by(Trouble::Crash, text);
        } else {
            self.state.read(text, log);
        }
    }

    fn end(&mut self, log: &mut Log) {
        // `-qq` prints no summary, so its marks have to do.
        let [passed, failed, skipped] = self.state.marks;
        if self.state.reached_end && !self.state.has_header && log.session().summary.is_none() {
            let counts = Counts::new(passed, failed, skipped);
            log.tentative_summary(Summary::new(&counts.describe(), counts));
        }
        if log.session().summary.is_some() {
            self.state.name_failures(log.session());
        }
    }
}

impl PytestParser {
    fn begin(&mut self, has_header: bool, log: &mut Log) {
        self.outer.truncate(64);
        self.outer.push(std::mem::replace(&mut self.state, State { has_header, ..State::default() }));
        log.begin();
    }

    fn read_banner(&mut self, banner: &str, follows_summary: bool, log: &mut Log) {
        let is_interruption = banner.starts_with("_pytest.outcomes.Exit") || banner.starts_with("KeyboardInterrupt");
        match log.ended().filter(|_| is_interruption && follows_summary) {
            // This one comes after the summary.
            Some(ended) if ended.is_failing() => ended.stopped_early = true,
            Some(ended) => (ended.summary, ended.is_announced) = (None, true),
            None => {
                log.session().stopped_early |= banner.contains("stopping after");
                self.state.was_interrupted |= is_interruption;
            }
        }
    }

    fn read_summary(&mut self, summary: Summary, is_framed: bool, log: &mut Log) {
        let state = &mut self.state;
        let total = summary.counts.total().unwrap_or(0);
        if state.has_header && !is_framed {
            // Only `-q` prints it bare, and `-q` prints no header: this is another session's.
            let mut other = Session::new(&RUNNER);
            other.close(summary);
            return log.add(other);
        }
        let shows_failure = state.marks[1] > 0 || state.section != Section::Progress || !state.failed.is_empty();
        let is_whole = state.reached_end || total == 0 || state.selected.is_none_or(|selected| total >= selected);
        let is_under_way = state.has_header || state.marks != [0; 3];
        // It is the real one only where the closing list is switched off, and then no later one replaces it.
        if state.is_in_captured {
            return log.misplaced_summary(summary);
        }
        let is_sure = match summary.is_failing {
            _ if !is_under_way => true,
            true => shows_failure,
            false => (is_whole || state.was_interrupted) && (state.has_header || !is_framed),
        };
        if !is_sure {
            return log.misplaced_summary(summary);
        }
        state.name_failures(log.session());
        if state.was_interrupted && !summary.is_failing {
            log.announce().summary = None;
            log.leave();
        } else {
            log.session().stopped_early |= state.was_interrupted;
            log.close(summary);
        }
        (self.state, self.follows_summary) = (self.outer.pop().unwrap_or_default(), true);
    }
}

impl State {
    fn read(&mut self, text: &str, log: &mut Log) {
        match self.section {
            Section::Failures => match between(text, '_').filter(|title| !title.starts_with("_ ")) {
                Some(title) if title.starts_with("ERROR collecting ") => {
                    log.session().troubled(Trouble::BuildError);
                    log.capture(title);
                }
                Some(title) => {
                    self.is_in_captured = false;
                    let phase = title.strip_prefix("ERROR at ").and_then(|rest| rest.split_once(" of "));
                    log.session().another_failure(phase.map_or(title, |(_, title)| title));
                }
                None if text.starts_with("[gw") || text.contains("- generated xml file: ") => {}
                None => {
                    self.is_in_captured |= between(text, '-').is_some_and(|title| title.starts_with("Captured "));
                    log.capture(text);
                }
            },
            Section::List => self.read_listed(text, log),
            // With the start cut off, as by `tail`.
            Section::Progress if !log.is_announced() && self.marks == [0; 3] && text.starts_with("FAILED ") => {
                self.read_listed(text, log);
            }
            Section::Progress => self.read_progress(text, log),
            Section::Other => {}
        }
    }

    fn read_listed(&mut self, text: &str, log: &mut Log) {
        let Some((word, rest)) = text.split_once(' ') else { return };
        let Some(status) = status(word) else { return };
        // A subtest's parameters come before its id, and may hold spaces.
        let rest = match word.starts_with("SUB") {
            true => rest.find("::").and_then(|at| rest[..at].rfind(' ')).map_or(rest, |at| &rest[at + 1..]),
            false => rest,
        };
        let dash = rest.find(" - ");
        let end = match rest.find('[').filter(|&open| dash.is_none_or(|dash| open < dash)) {
            Some(_) => rest.find("] - ").map(|at| at + 1).or(dash.filter(|_| !rest.ends_with(']'))),
            None => dash,
        };
        let (id, message) = end.map_or((rest, ""), |end| (&rest[..end], &rest[end + 3..]));
        if id.contains("::") && !id.starts_with('[') {
            log.session().case(id, status);
            if status == Status::Failed && self.failed.len() < 20_000 {
                self.failed.push((id.to_owned(), message.to_owned()));
            }
        } else if word == "ERROR" {
            log.session().trouble = Some(Trouble::BuildError);
        }
    }

    fn read_progress(&mut self, text: &str, log: &mut Log) {
        if self.has_header && self.selected.is_none() {
            let count = |text: &str| leading_number(text).map(|(count, _)| count);
            if let Some((_, rest)) = text.split_once("collected ") {
                self.selected =
                    rest.strip_suffix(" selected").and_then(|it| count(it.rsplit(' ').next()?)).or(count(rest));
                return;
            }
            if let Some((_, rest)) = text.split_once(" workers [").or(text.split_once(" worker [")) {
                self.selected = count(rest);
                return;
            }
        }
        let (shown, percent) = match text.strip_suffix("%]").and_then(|rest| rest.rsplit_once('[')) {
            Some((shown, percent)) => (shown.trim_end(), Some(percent)),
            None => (text, None),
        };
        if let Some((id, status)) = verbose(shown).filter(|_| percent.is_some() || self.has_header) {
            self.marks[status as usize] += 1;
            self.reached_end |= percent == Some("100") || (percent.is_none() && text.contains("[100%]"));
            return log.announce().case(id, status);
        }
        if !shown.ends_with(['.', 'F', 'E', 's', 'x', 'X', 'R', 'u', ',']) && percent.is_none() {
            return;
        }
        let marks = if self.has_header { shown.rsplit(' ').next().unwrap_or_default() } else { shown };
        if marks.bytes().all(|mark| MARKS.contains(&mark)) && (percent.is_some() || !marks.is_empty()) {
            for mark in marks.bytes() {
                match mark {
                    b'.' | b'X' => self.marks[0] += 1,
                    b'F' | b'E' => self.marks[1] += 1,
                    b's' | b'x' => self.marks[2] += 1,
                    _ => {}
                }
            }
            if percent.is_some() && self.marks != [0; 3] {
                self.reached_end |= percent == Some("100");
                log.announce();
            }
        }
    }

    /// Failures are headed by a title such as `Class.test`; only the closing list or `-v` gives their ids.
    fn name_failures(&mut self, session: &mut Session) {
        session.cases.sort_by_key(|case| case.status == Status::Failed);
        session.keep_last_of_each_case();
        let mut failed = std::mem::take(&mut self.failed);
        if failed.is_empty() {
            let cases = session.cases.iter().filter(|case| case.status == Status::Failed);
            failed = cases.map(|case| (case.id.clone(), String::new())).collect();
        }
        if failed.is_empty() {
            return;
        }
        let mut titled = HashMap::<_, VecDeque<_>>::new();
        for failure in session.take_failures() {
            titled.entry(failure.id).or_default().push_back(failure.detail);
        }
        for (id, message) in failed {
            let name = id.split_once("::").map_or(id.as_str(), |(_, name)| name);
            let (path, parameters) = name.split_at(name.find('[').unwrap_or(name.len()));
            let titles = [path.replace("::", ".") + parameters, format!("[doctest] {name}")];
            let detail = titles.iter().find_map(|title| titled.get_mut(title)?.pop_front());
            session.failure(&id);
            match detail {
                Some(detail) => session.capture_all(detail.lines()),
                None => session.capture_all([message.as_str()]),
            }
        }
    }
}

/// As in `.F.   [100%]`.
fn is_progress_line(text: &str) -> bool {
    let marks = text.strip_suffix("%]").and_then(|rest| rest.rsplit_once('[')).map(|(marks, _)| marks.trim_end());
    marks.is_some_and(|marks| !marks.is_empty() && marks.bytes().all(|mark| MARKS.contains(&mark)))
}

/// `title` from `=== title ===`.
fn between(text: &str, rule: char) -> Option<&str> {
    let inside = text.strip_prefix(rule)?.strip_suffix(rule)?.trim_matches(rule);
    inside.strip_prefix(' ')?.strip_suffix(' ')
}

fn summary(text: &str) -> Option<Counts> {
    if !starts_with_count(text) && !text.starts_with("no tests ") {
        return None;
    }
    let (tally, time) = text.rsplit_once(" in ")?;
    let (whole, fraction) = time.split_once('.')?;
    let (_, unit) = leading_number(fraction).filter(|_| leading_number(whole).is_some())?;
    if !(unit == "s" || unit == " seconds" || unit.starts_with("s (")) {
        return None;
    }
    let counts = Counts::new(
        count_before(tally, &["passed", "xpassed"]),
        count_before(tally, &["failed", "error"]),
        count_before(tally, &["skipped", "xfailed"]),
    );
    let is_tally = tally.split(", ").all(|part| leading_number(part).is_some_and(|(count, _)| count > 0));
    let is_empty_run = tally.starts_with("no tests ran")
        || tally.contains(" collected") && tally.contains(" test")
        || is_tally && tally.contains(" deselected")
        || is_tally && !tally.contains(',') && count_before(tally, &["warning"]) > 0 && fraction.find('s') == Some(2);
    (is_empty_run || (is_tally && counts.total() > Some(0))).then_some(counts)
}

fn status(word: &str) -> Option<Status> {
    match word {
        "PASSED" | "XPASS" => Some(Status::Passed),
        "FAILED" | "ERROR" => Some(Status::Failed),
        "SKIPPED" | "XFAIL" => Some(Status::Skipped),
        _ => word.starts_with("SUBFAIL").then_some(Status::Failed),
    }
}

/// `id PASSED`, `id SKIPPED (why)`, or xdist's `[gw0] [ 50%] PASSED id`.
fn verbose(text: &str) -> Option<(&str, Status)> {
    let (id, word) = match text.strip_prefix("[gw") {
        Some(rest) => {
            let rest = rest.split_once("%] ").or(rest.split_once("] "))?.1;
            rest.split_once(' ').map(|(word, id)| (id, word))?
        }
        None => {
            let reason = || text.find(" SKIPPED (").or(text.find(" XFAIL (")).or(text.find(" XPASS ("));
            let reason = text.ends_with(')').then(reason).flatten();
            let end = reason.and_then(|at| Some(at + 1 + text[at + 1..].find(' ')?));
            text[..end.unwrap_or(text.len())].rsplit_once(' ')?
        }
    };
    let status = status(word).filter(|_| !word.starts_with("SUB") && id.contains("::"))?;
    // `-vv` says where an inherited test was defined.
    Some((if id.ends_with(".py") { id.split(" <- ").next()? } else { id }, status))
}

/// The report has `tests/test_a.py::TestCart` as `tests.test_a.TestCart`; classes are told by their capital.
fn junit_id(class: &str, name: &str) -> String {
    if class.is_empty() {
        return format!("{}.py", name.replace('.', "/"));
    }
    let parts: Vec<_> = class.split('.').collect();
    let module = parts.iter().rposition(|part| !part.starts_with(char::is_uppercase)).unwrap_or(0);
    let file = format!("{}.py", parts[..=module].join("/"));
    [&[file.as_str()], &parts[module + 1..], &[name]].concat().join("::")
}
