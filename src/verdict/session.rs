//! One session of a runner, from its first line to its closing summary, and the log that a parser writes them into.

use std::collections::{HashMap, VecDeque};

use super::runner::{Runner, Runners};
use super::tasks::{Package, TaskReport};
use crate::model::check::{Status, TestCase};
use crate::model::path::RepoPath;
use crate::model::test_id::TestId;
use crate::model::text::clip;

// Limits that keep memory bounded whatever is printed. Counts come from summaries, so they stay right past these.
const MOST_CASES: usize = 1_000_000;
const MOST_FAILURES: usize = 20_000;
const MOST_SESSIONS: usize = 20_000;
const MOST_NESTED: usize = 64;
const MOST_BYTES: usize = 48 << 20;
/// Of one failure's text, this many lines are kept from the start and as many from the end.
const KEPT_LINES: usize = 120;
const KEPT_WIDTH: usize = 2000;

/// `None` where the runner does not say.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Counts {
    pub passed: Option<u64>,
    pub failed: Option<u64>,
    pub skipped: Option<u64>,
}

#[derive(Clone, Debug, Default)]
pub struct Summary {
    pub line: String,
    pub counts: Counts,
    /// May hold with no failed test, as when a suite's hook fails.
    pub is_failing: bool,
}

/// What is wrong with a session apart from its failing tests, mildest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Trouble {
    /// A line that looks like a build error. It counts if the command fails and nothing else explains that.
    PossibleBuildError,
    /// Such as a coverage threshold or an unhandled error.
    Other,
    Crash,
    BuildError,
}

/// A test's result, while its id may still gain a package or lose a directory.
pub struct PrintedCase {
    pub id: String,
    pub status: Status,
    /// The end of `id` that is the test's own title, where the runner gave that apart.
    title: Option<String>,
}

/// A failing test.
#[derive(Clone, Debug, Default)]
pub struct FailedTest {
    pub id: String,
    pub detail: BoundedLines,
}

/// Lines, of which only the first and the last are kept.
#[derive(Clone, Debug, Default)]
pub struct BoundedLines {
    head: Vec<String>,
    tail: VecDeque<String>,
    has_gap: bool,
    bytes: usize,
}

#[derive(Default)]
pub struct Session {
    /// The default, which has no name, for what is no test run, such as a compiler's error.
    pub runner: &'static Runner,
    /// The numbers of its first and last lines.
    pub span: (u64, u64),
    /// The runner was seen to start, so a missing summary means that it was cut off.
    pub is_announced: bool,
    pub summary: Option<Summary>,
    /// The summary is where the runner prints its own, so no test printed it.
    pub is_sure: bool,
    pub cases: Vec<PrintedCase>,
    /// `cases` is known to be complete, whatever the counts say.
    pub is_listed: bool,
    /// The runner's report was read, and not only its text.
    pub is_reported: bool,
    pub failures: Vec<FailedTest>,
    pub trouble: Option<Trouble>,
    /// What was printed about `trouble`.
    pub notes: BoundedLines,
    pub stopped_early: bool,
    pub is_cached: bool,
    /// What a task runner put before each of its lines.
    pub label: Option<String>,
    /// The package that a task runner named above it.
    pub heading: Option<String>,
    pub package: Option<Package>,
    failure_numbers: HashMap<String, usize>,
    capture: Capture,
    bytes: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Capture {
    #[default]
    Nothing,
    Notes,
    FailedTest(usize),
}

impl Counts {
    pub fn new(passed: u64, failed: u64, skipped: u64) -> Self {
        Self { passed: Some(passed), failed: Some(failed), skipped: Some(skipped) }
    }

    /// For runners that give a total and leave the passes to be worked out.
    pub fn out_of(total: u64, failed: u64, skipped: u64) -> Self {
        Self::new(total.saturating_sub(failed).saturating_sub(skipped), failed, skipped)
    }

    pub fn of(cases: &[PrintedCase]) -> Self {
        let count = |status| cases.iter().filter(|case| case.status == status).count() as u64;
        Self::new(count(Status::Passed), count(Status::Failed), count(Status::Skipped))
    }

    pub fn sum(all: impl IntoIterator<Item = Self>) -> Self {
        let add = |left: Option<u64>, right: Option<u64>| Some(left?.saturating_add(right?));
        all.into_iter().fold(Self::new(0, 0, 0), |sum, next| Self {
            passed: add(sum.passed, next.passed),
            failed: add(sum.failed, next.failed),
            skipped: add(sum.skipped, next.skipped),
        })
    }

    pub fn total(&self) -> Option<u64> {
        Some(self.passed?.saturating_add(self.failed?).saturating_add(self.skipped?))
    }

    /// `1 failed, 4 passed`, for runners whose own line does not say.
    pub fn describe(&self) -> String {
        let parts = [(self.failed, "failed"), (self.passed, "passed"), (self.skipped, "skipped")];
        let parts = parts.iter().filter_map(|(count, word)| Some(format!("{} {word}", count.filter(|&n| n > 0)?)));
        Some(parts.collect::<Vec<_>>().join(", ")).filter(|text| !text.is_empty()).unwrap_or("no tests ran".into())
    }
}

impl Summary {
    pub fn new(line: &str, counts: Counts) -> Self {
        Self { line: clip(line.trim(), 400), counts, is_failing: counts.failed.is_some_and(|failed| failed > 0) }
    }

    /// No test ran.
    pub fn empty(line: &str) -> Self {
        Self::new(line, Counts::new(0, 0, 0))
    }

    pub fn failing_if(self, fails: bool) -> Self {
        Self { is_failing: self.is_failing || fails, ..self }
    }
}

impl BoundedLines {
    pub fn push(&mut self, line: &str) {
        let line = if line.len() > KEPT_WIDTH { clip(line, KEPT_WIDTH) } else { line.to_owned() };
        self.bytes += line.len() + size_of::<String>();
        if self.head.len() < KEPT_LINES {
            return self.head.push(line);
        }
        self.tail.push_back(line);
        if self.tail.len() > KEPT_LINES {
            self.bytes -= self.tail.pop_front().map_or(0, |gone| gone.len() + size_of::<String>());
            self.has_gap = true;
        }
    }

    pub fn lines(&self) -> impl Iterator<Item = &str> {
        let head = self.head.iter().map(String::as_str);
        head.chain(self.has_gap.then_some("…")).chain(self.tail.iter().map(String::as_str))
    }

    pub fn is_blank(&self) -> bool {
        self.lines().all(|line| line.trim().is_empty())
    }
}

impl Session {
    pub fn new(runner: &'static Runner) -> Self {
        Self { runner, ..Self::default() }
    }

    pub fn counts(&self) -> Counts {
        self.summary.as_ref().map_or_else(Counts::default, |summary| summary.counts)
    }

    pub fn is_failing(&self) -> bool {
        self.trouble > Some(Trouble::PossibleBuildError)
            || self.summary.as_ref().map_or(!self.failures.is_empty(), |summary| summary.is_failing)
    }

    pub fn case(&mut self, id: impl Into<String>, status: Status) {
        self.titled_case(id, None, status);
    }

    pub fn titled_case(&mut self, id: impl Into<String>, title: Option<&str>, status: Status) {
        if self.cases.len() < MOST_CASES && self.bytes < 2 * MOST_BYTES {
            let id = id.into();
            self.bytes += id.len() + title.map_or(0, str::len);
            self.cases.push(PrintedCase { id, status, title: title.map(String::from) });
        }
    }

    /// A test's result. If it failed, what is captured next is about it.
    pub fn result(&mut self, id: &str, status: Status) {
        self.case(id, status);
        if status == Status::Failed { self.failure(id) } else { self.stop_capture() }
    }

    /// Whether this line lies inside a session that ran to its end, and so was printed by a test.
    pub(super) fn encloses(&self, line_number: u64) -> bool {
        self.is_announced && self.is_sure && self.span.0 < line_number && line_number < self.span.1
    }

    /// `cwd` is the check's directory.
    pub(super) fn tests(&self, cwd: &RepoPath) -> impl Iterator<Item = TestCase> {
        let identify = self.identifier(cwd);
        self.cases
            .iter()
            .map(move |case| TestCase { id: identify(&case.id, case.title.as_deref()), status: case.status })
    }

    /// Makes a test's id from the runner's spelling and, where the runner gave that apart, the test's title.
    pub(super) fn identifier(&self, cwd: &RepoPath) -> impl Fn(&str, Option<&str>) -> TestId + use<> {
        let (package, is_directory) = match &self.package {
            Some(Package::Directory(directory)) => (route(cwd, directory), true),
            Some(Package::Label(label)) => (label.clone(), false),
            None => (String::new(), false),
        };
        let identify = self.runner.identify;
        move |spelling, title| {
            title.into_iter().fold(identify(spelling), TestId::with_title).in_package(&package, is_directory)
        }
    }

    /// For runners that may name a test again, on a retry or in a closing list.
    pub fn keep_last_of_each_case(&mut self) {
        let mut numbers = HashMap::new();
        for case in std::mem::take(&mut self.cases) {
            let number = *numbers.entry(case.id.clone()).or_insert(self.cases.len());
            match self.cases.get_mut(number) {
                Some(earlier) => *earlier = case,
                None => self.cases.push(case),
            }
        }
    }

    /// Names a failing test, or returns to one of that name. What is captured next is about it.
    pub fn failure(&mut self, id: &str) {
        match self.failure_numbers.get(id) {
            Some(&number) => self.capture = Capture::FailedTest(number),
            None => self.another_failure(id),
        }
    }

    /// Like [`Self::failure`], for runners where two tests may share a name.
    pub fn another_failure(&mut self, id: &str) {
        self.capture = Capture::Nothing;
        if self.failures.len() < MOST_FAILURES {
            let id = clip(id, KEPT_WIDTH);
            self.capture = Capture::FailedTest(self.failures.len());
            self.failure_numbers.insert(id.clone(), self.failures.len());
            self.failures.push(FailedTest { id, detail: BoundedLines::default() });
        }
    }

    pub fn has_failure(&self, id: &str) -> bool {
        self.failure_numbers.contains_key(id)
    }

    pub fn take_failures(&mut self) -> Vec<FailedTest> {
        self.failure_numbers.clear();
        self.capture = Capture::Nothing;
        std::mem::take(&mut self.failures)
    }

    /// What is captured next is about the trouble.
    pub fn troubled(&mut self, trouble: Trouble) {
        self.trouble = self.trouble.max(Some(trouble));
        self.take_notes();
    }

    pub fn take_notes(&mut self) {
        self.capture = Capture::Notes;
    }

    /// A trouble that one line describes.
    pub fn troubled_by(&mut self, trouble: Trouble, line: &str) {
        self.trouble = self.trouble.max(Some(trouble));
        self.notes.push(line);
    }

    pub fn capture(&mut self, line: &str) {
        let text = match self.capture {
            Capture::Notes => Some(&mut self.notes),
            Capture::FailedTest(number) if self.bytes < MOST_BYTES => {
                self.failures.get_mut(number).map(|it| &mut it.detail)
            }
            _ => None,
        };
        if let Some(text) = text {
            let before = text.bytes;
            text.push(line);
            self.bytes = (self.bytes + text.bytes).saturating_sub(before);
        }
    }

    pub fn capture_all<'a>(&mut self, lines: impl IntoIterator<Item = &'a str>) {
        lines.into_iter().for_each(|line| self.capture(line));
        self.stop_capture();
    }

    pub fn stop_capture(&mut self) {
        self.capture = Capture::Nothing;
    }

    /// Puts the binary or package before each id, since names repeat across those.
    pub fn qualify(&mut self, prefix: &str) {
        let ids = self.cases.iter_mut().map(|case| &mut case.id);
        ids.chain(self.failures.iter_mut().map(|failure| &mut failure.id)).for_each(|id| id.insert_str(0, prefix));
    }

    pub fn close(&mut self, summary: Summary) {
        self.summary = Some(summary);
        self.is_sure = true;
    }
}

/// The relative path that leads from one directory to another; empty where they are the same.
fn route(from: &RepoPath, to: &RepoPath) -> String {
    let [from, to] = [from, to].map(|path| path.to_text().split_terminator('/').map(String::from).collect::<Vec<_>>());
    let shared = from.iter().zip(&to).take_while(|(left, right)| left == right).count();
    [vec!["..".to_owned(); from.len() - shared], to[shared..].to_vec()].concat().join("/")
}

/// The sessions of one parser. They form a stack, since a test may print a whole session of its own.
pub struct Log {
    runner: &'static Runner,
    /// For a format that several runners print.
    pub runners: &'static Runners,
    /// The number of the line that is being read.
    pub line_number: u64,
    /// What a task runner said, for a parser that reads one.
    pub tasks: TaskReport,
    /// Where it named the package whose output follows. An empty name ends the last one's.
    pub(super) headings: Vec<(u64, String)>,
    open: Vec<Session>,
    done: Vec<Session>,
    bytes: usize,
}

impl Log {
    pub fn new(runner: &'static Runner, runners: &'static Runners) -> Self {
        let (tasks, headings) = Default::default();
        Self { runner, runners, line_number: 0, tasks, headings, open: Vec::new(), done: Vec::new(), bytes: 0 }
    }

    /// The sessions that follow, of any runner, are this package's.
    pub fn enter_package(&mut self, name: &str) {
        if self.headings.len() < MOST_SESSIONS {
            self.headings.push((self.line_number, clip(name, 200)));
        }
    }

    /// The runner has started, perhaps inside a test.
    pub fn begin(&mut self) -> &mut Session {
        if self.open.len() >= MOST_NESTED {
            let oldest = self.open.remove(0);
            self.keep(oldest);
        }
        self.open.push(Session::new(self.runner));
        self.announce()
    }

    /// The runner has started, if it had not yet.
    pub fn announce(&mut self) -> &mut Session {
        let number = self.line_number;
        let session = self.session();
        if !session.is_announced {
            session.is_announced = true;
            session.span = (number, number);
        }
        session
    }

    /// The innermost open session; a new one if there is none, as when the output's start was cut off.
    pub fn session(&mut self) -> &mut Session {
        if self.open.is_empty() {
            self.open.push(Session { span: (self.line_number, self.line_number), ..Session::new(self.runner) });
        }
        let last = self.open.len() - 1;
        &mut self.open[last]
    }

    pub fn has_tests(&self) -> bool {
        let has_begun = |session: &Session| session.is_announced || !session.cases.is_empty();
        !self.runner.name.is_empty() && self.open.iter().chain(&self.done).any(has_begun)
    }

    pub fn tests_listed(&self) -> usize {
        self.open.iter().chain(&self.done).map(|session| session.cases.len()).sum()
    }

    pub fn is_announced(&self) -> bool {
        self.open.last().is_some_and(|session| session.is_announced)
    }

    pub fn capture(&mut self, line: &str) {
        if let Some(session) = self.open.last_mut() {
            session.capture(line);
        }
    }

    pub fn stop_capture(&mut self) {
        if let Some(session) = self.open.last_mut() {
            session.stop_capture();
        }
    }

    /// A summary that a test may have printed. It is used only if no later one replaces it.
    pub fn tentative_summary(&mut self, summary: Summary) {
        let number = self.line_number;
        let session = self.session();
        session.summary = Some(summary);
        session.span.1 = number;
    }

    /// A summary that is not where the runner prints its own. Once the runner has started, only a failing one counts.
    pub fn misplaced_summary(&mut self, summary: Summary) {
        if summary.is_failing || !self.is_announced() {
            self.tentative_summary(summary);
        }
    }

    pub fn close(&mut self, summary: Summary) {
        self.session().close(summary);
        self.leave();
    }

    pub fn close_if(&mut self, is_sure: bool, summary: Summary) {
        if is_sure { self.close(summary) } else { self.misplaced_summary(summary) }
    }

    /// Ends the innermost session as it stands.
    pub fn leave(&mut self) {
        if let Some(mut session) = self.open.pop() {
            session.span.1 = self.line_number;
            self.keep(session);
        }
    }

    /// A session that is over as soon as it is seen.
    pub fn add(&mut self, session: Session) {
        self.keep(Session { span: (self.line_number, self.line_number), ..session });
    }

    /// The session that ended last, for what a runner prints after its summary.
    pub fn ended(&mut self) -> Option<&mut Session> {
        self.done.last_mut()
    }

    fn keep(&mut self, mut session: Session) {
        if self.bytes > MOST_BYTES {
            session.failures.iter_mut().for_each(|failure| failure.detail = BoundedLines::default());
            session.notes = BoundedLines::default();
        }
        if self.bytes > 2 * MOST_BYTES {
            (session.cases, session.is_listed) = (Vec::new(), false);
            session.take_failures();
        }
        self.bytes += session.bytes + session.cases.len() * size_of::<PrintedCase>();
        let is_plain_pass = session.is_sure && !session.is_failing();
        if self.done.len() < if is_plain_pass { MOST_SESSIONS } else { 2 * MOST_SESSIONS } {
            self.done.push(session);
        }
    }

    pub fn into_sessions(self) -> impl Iterator<Item = Session> {
        self.done.into_iter().chain(self.open)
    }
}
