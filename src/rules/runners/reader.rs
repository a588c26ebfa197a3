//! Reads a check's output as it streams by, and its reports afterwards.

use std::path::Path;

use super::formats::{self, FORMATS, Parser};
use super::junit::{self, Dialect};
use super::lines::{Line, Splitter, Transcript};
use super::reconcile::{self, Reports};
use super::report;
use super::session::Log;
use super::signature::Masks;
use super::verdict::{self, Evidence, Steps};
use super::watch::Watch;
use crate::model::check::{Ending, Outcome};
use crate::model::plan::Check;

/// A parser that wakes is first shown this many earlier lines, such as the title above a first result.
const REPLAYED_LINES: usize = 24;

pub struct Reader {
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
    awake: u32,
    parsers: Vec<(Box<dyn Parser>, Log)>,
    transcript: Transcript,
    watch: Watch,
}

impl Reader {
    /// `roots` are the absolute directories to take out of paths, the worktree first.
    pub fn new(check: &Check, roots: &[&Path]) -> Self {
        Self {
            check: check.clone(),
            masks: Masks::new(roots, &check.cwd),
            splitter: Splitter::default(),
            output: Output {
                line_count: 0,
                awake: 0,
                parsers: Vec::new(),
                transcript: Transcript::default(),
                watch: Watch::new(check),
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
        self.reports.probed.extend(report::read(runner, json));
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
        let Output { parsers, transcript, mut watch, line_count, .. } = self.output;
        let mut sessions = Vec::new();
        for (mut parser, mut log) in parsers {
            log.line_number = line_count + 1;
            parser.end(&mut log);
            sessions.extend(log.into_sessions());
        }
        let text = transcript.into_text();
        watch.read_whole(&text);
        verdict::judge(Evidence {
            check: &self.check,
            sessions: reconcile::settle(sessions, self.reports, &self.check.run, &self.masks),
            text: &text,
            watch: &watch,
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
        let waking = formats::woken_by(line) & !self.awake;
        if waking != 0 {
            self.wake(waking);
        }
        for (parser, log) in &mut self.parsers {
            log.line_number = self.line_count;
            parser.read(line, log);
        }
        self.watch.read(line.text);
        self.transcript.push(line.text);
    }

    #[cold]
    fn wake(&mut self, waking: u32) {
        self.awake |= waking;
        let earlier = self.transcript.latest(REPLAYED_LINES);
        for (_, format) in FORMATS.iter().enumerate().filter(|(bit, _)| waking & (1 << bit) != 0) {
            let (mut parser, mut log) = ((format.parser)(), Log::new(format.runner));
            for (number, text) in (self.line_count - earlier.len() as u64..).zip(&earlier) {
                log.line_number = number;
                parser.read(&Line::new(text), &mut log);
            }
            self.parsers.push((parser, log));
        }
    }
}
