//! The lines of one writer, and their parsers: the whole output, or the lines behind one label in it.

use std::collections::BTreeMap;

use super::lines::{Line, Transcript};
use super::parser::Parser;
use super::prefix;
use super::reconcile::without_look_alikes;
use super::runner::{Runner, Runners};
use super::session::{Log, Session};
use super::tasks::TaskReport;

/// A new parser is first shown this many earlier lines, such as the title above a first result.
const REPLAYED_LINES: usize = 24;
/// Other tasks' lines may lie between those of one label.
const SEARCHED_LINES: usize = 2000;
/// One task runner may start another, as in a container.
const DEEPEST: usize = 2;
const MOST_LABELS: usize = 2000;

pub struct Stream {
    /// The labels before each of its lines, the outermost first.
    labels: Vec<String>,
    /// The runners that have no parser in `parsers` yet.
    unseen: Vec<&'static Runner>,
    parsers: Vec<(Box<dyn Parser>, Log)>,
    /// Made at the first line that may be a runner's.
    labelled: BTreeMap<String, Stream>,
    line_count: usize,
}

/// Where a line stands in the whole output.
#[derive(Clone, Copy)]
pub struct Position<'a> {
    pub number: u64,
    pub earlier: &'a Transcript,
    pub runners: &'static Runners,
}

impl Stream {
    pub fn new(labels: Vec<String>, runners: &Runners) -> Self {
        Self { labels, unseen: runners.all.clone(), parsers: Vec::new(), labelled: BTreeMap::new(), line_count: 0 }
    }

    pub fn read(&mut self, line: &Line, position: Position) {
        self.line_count += 1;
        if may_start(&self.unseen, line) {
            self.start_parsers(line, position);
        }
        for (parser, log) in &mut self.parsers {
            log.line_number = position.number;
            parser.read(line, log);
        }
        let Some((label, rest)) = prefix::split(line.text).filter(|_| self.labels.len() < DEEPEST) else { return };
        let rest = Line { erases: line.erases, ..Line::new(rest) };
        if let Some(stream) = self.labelled.get_mut(label) {
            return stream.read(&rest, position);
        }
        let is_a_runners = |line: &Line| may_start(&position.runners.all, line);
        let is_wanted =
            is_a_runners(&rest) || prefix::split(rest.text).is_some_and(|it| is_a_runners(&Line::new(it.1)));
        if is_wanted && self.labelled.len() < MOST_LABELS {
            let stream = Self::new([&self.labels[..], &[label.to_owned()]].concat(), position.runners);
            self.labelled.entry(label.to_owned()).or_insert(stream).read(&rest, position);
        }
    }

    pub fn has_a_runner(&self) -> bool {
        self.parsers.iter().any(|(_, log)| log.has_tests()) || self.labelled.values().any(Self::has_a_runner)
    }

    pub fn tests_listed(&self) -> usize {
        let own = self.parsers.iter().map(|(_, log)| log.tests_listed()).max().unwrap_or(0);
        own.max(self.labelled.values().map(Self::tests_listed).sum())
    }

    #[cold]
    fn start_parsers(&mut self, line: &Line, position: Position) {
        let latest = position.earlier.latest(if self.labels.is_empty() { REPLAYED_LINES } else { SEARCHED_LINES });
        let numbered = (position.number - latest.len() as u64..).zip(latest);
        let own: Vec<_> = numbered.filter_map(|(number, text)| Some((number, self.without_labels(text)?))).collect();
        self.line_count = self.line_count.max(own.len() + 1);
        for runner in self.unseen.extract_if(.., |runner| (runner.may_start)(line)) {
            let Some(new_parser) = runner.parser else { continue };
            let (mut parser, mut log) = (new_parser(), Log::new(runner, position.runners));
            for &(number, text) in &own[own.len().saturating_sub(REPLAYED_LINES)..] {
                log.line_number = number;
                parser.read(&Line::new(text), &mut log);
            }
            self.parsers.push((parser, log));
        }
    }

    fn without_labels<'a>(&self, text: &'a str) -> Option<&'a str> {
        self.labels.iter().try_fold(text, |text, own| prefix::split(text).filter(|it| it.0 == own).map(|it| it.1))
    }

    /// The real sessions of this stream and of those in it, in order. `end` is the number after the last line's.
    pub fn finish(self, end: u64) -> (Vec<Session>, TaskReport) {
        let (mut sessions, mut headings, mut tasks) = (Vec::new(), Vec::new(), TaskReport::default());
        for (mut parser, mut log) in self.parsers {
            log.line_number = end;
            parser.end(&mut log);
            headings.append(&mut log.headings);
            tasks.add(std::mem::take(&mut log.tasks));
            sessions.extend(log.into_sessions());
        }
        let mut sessions = without_look_alikes(sessions);
        headings.retain(|(number, _)| !sessions.iter().any(|session| session.encloses(*number)));
        for session in &mut sessions {
            let start = if session.is_announced { session.span.0 } else { session.span.1.saturating_sub(1) };
            session.heading = headings.iter().rfind(|(number, _)| *number <= start).map(|(_, name)| name.clone());
            session.label = self.labels.last().cloned();
        }

        // One line alone is a message that quotes a runner, and no task's output.
        let streams = self.labelled.into_values().filter(|stream| stream.line_count > 1);
        let (mut inner, has_own_failed) = (Vec::new(), !tasks.failed.is_empty());
        for (sessions, mut report) in streams.map(|stream| stream.finish(end)) {
            // A task runner that another one started names the same failures again.
            report.failed.retain(|_| !has_own_failed);
            tasks.add(report);
            inner.extend(sessions);
        }
        let is_read_twice =
            |own: &Session, it: &Session| own.is_sure && own.runner == it.runner && own.span.1 == it.span.1;
        inner.retain(|it| !sessions.iter().any(|own| own.encloses(it.span.1) || is_read_twice(own, it)));
        // Some parsers find a session's start in spite of the label, and then never its end.
        let is_part_of = |own: &Session, it: &Session| {
            !own.is_sure
                && own.runner == it.runner
                && own.span.0 >= it.span.0
                && (own.span.0 <= it.span.1 || !it.is_sure)
        };
        sessions.retain(|own| own.runner.name.is_empty() || !inner.iter().any(|it| is_part_of(own, it)));
        sessions.extend(inner);
        sessions.sort_by_key(|session| session.span.0);
        (sessions, tasks)
    }
}

fn may_start(runners: &[&Runner], line: &Line) -> bool {
    line.body.len() >= 4 && runners.iter().any(|runner| (runner.may_start)(line))
}
