//! Reads a check's output as it streams by, and its reports afterwards.

use std::path::Path;

use super::judge::{self, Evidence, Steps};
use super::junit::{self, Dialect};
use super::lines::{Line, Splitter, Transcript};
use super::parser::{self, FORMATS, Parser};
use super::patterns::PatternMatches;
use super::probe_report;
use super::reconcile::{self, Reports};
use super::session::Log;
use super::signature::Masks;
use crate::model::check::{Ending, Outcome};
use crate::model::plan::Check;

/// A parser that wakes is first shown this many earlier lines, such as the title above a first result.
const REPLAYED_LINES: usize = 24;

pub struct OutputReader {
    check: Check,
    masks: Masks,
    splitter: Splitter,
    output: Output,
    reports: Reports,
    steps: Steps,
}

struct Output {
    line_count: u64,
    /// A bit for each entry of `FORMATS` whose parser is in `parsers`.
    active: u32,
    parsers: Vec<(Box<dyn Parser>, Log)>,
    transcript: Transcript,
    patterns: PatternMatches,
}

impl OutputReader {
    /// `roots` are the absolute directories to take out of paths, the worktree first.
    pub fn new(check: &Check, roots: &[&Path]) -> Self {
        Self {
            check: check.clone(),
            masks: Masks::new(roots, &check.cwd),
            splitter: Splitter::default(),
            output: Output {
                line_count: 0,
                active: 0,
                parsers: Vec::new(),
                transcript: Transcript::default(),
                patterns: PatternMatches::new(check),
            },
            reports: Reports::default(),
            steps: Steps::AsWritten,
        }
    }

    /// Takes any bytes, cut anywhere.
    pub fn feed(&mut self, chunk: &[u8]) {
        self.splitter.feed(chunk, |line| self.output.read(line));
    }

    /// What one of our probes wrote about one session; an empty file if the session never ended.
    pub fn feed_report(&mut self, runner: &str, json: &[u8]) {
        self.reports.probed.extend(probe_report::read(runner, json));
    }

    /// A JUnit XML file that was written during the run.
    pub fn feed_junit(&mut self, dialect: Dialect, xml: &[u8]) {
        junit::read(dialect, xml, &mut self.reports.junit);
    }

    /// Says that the command was rewritten to go on past failing tests, and whether another step of it failed.
    pub fn ran_every_step(&mut self, another_failed: bool) {
        self.steps = if another_failed { Steps::AnotherFailed } else { Steps::AllRan };
    }

    pub fn finish(mut self, ending: Ending, baseline: Option<&Outcome>) -> Outcome {
        self.splitter.finish(|line| self.output.read(line));
        let Output { parsers, transcript, mut patterns, line_count, .. } = self.output;
        let mut sessions = Vec::new();
        for (mut parser, mut log) in parsers {
            log.line_number = line_count + 1;
            parser.end(&mut log);
            sessions.extend(log.into_sessions());
        }
        let text = transcript.into_text();
        patterns.read_whole(&text);
        judge::judge(Evidence {
            check: &self.check,
            sessions: reconcile::settle(sessions, self.reports, &self.check.run, &self.masks),
            text: &text,
            patterns: &patterns,
            masks: &self.masks,
            steps: self.steps,
            ending,
            baseline,
        })
    }
}

impl Output {
    fn read(&mut self, line: &Line) {
        self.line_count += 1;
        let starting = parser::recognized_by(line) & !self.active;
        if starting != 0 {
            self.activate(starting);
        }
        for (parser, log) in &mut self.parsers {
            log.line_number = self.line_count;
            parser.read(line, log);
        }
        self.patterns.read(line.text);
        self.transcript.push(line.text);
    }

    #[cold]
    fn activate(&mut self, starting: u32) {
        self.active |= starting;
        let earlier = self.transcript.latest(REPLAYED_LINES);
        for (_, format) in FORMATS.iter().enumerate().filter(|(bit, _)| starting & (1 << bit) != 0) {
            let (mut parser, mut log) = ((format.parser)(), Log::new(format.runner));
            for (number, text) in (self.line_count - earlier.len() as u64..).zip(&earlier) {
                log.line_number = number;
                parser.read(&Line::new(text), &mut log);
            }
            self.parsers.push((parser, log));
        }
    }
}
