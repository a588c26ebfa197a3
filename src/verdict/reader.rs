//! Reads a check's output as it streams by, and its reports afterwards.

use std::path::Path;

use anyhow::Result;

use super::judge::{self, Evidence, Steps};
use super::junit;
use super::lines::{Line, Splitter, Transcript};
use super::parser::Parser;
use super::patterns::PatternMatches;
use super::probe_report;
use super::reconcile::{Reports, reconcile};
use super::runner::{Runner, Runners};
use super::session::Log;
use super::signature::Masks;
use crate::model::check::{Ending, Outcome};
use crate::model::plan::{Check, CommandLine};

/// A new parser is first shown this many earlier lines, such as the title above a first result.
const REPLAYED_LINES: usize = 24;

/// What the verdict needs to know about a command. Asked only when it matters, since it takes parsing the command.
pub struct CommandQueries {
    /// Whether it starts the runner of this name and nothing else.
    pub is_only: fn(&CommandLine, &str) -> bool,
    /// Whether it has steps that failing tests keep from running.
    pub goes_on_after_tests: fn(&CommandLine) -> bool,
}

pub struct OutputReader {
    check: Check,
    queries: CommandQueries,
    masks: Masks,
    splitter: Splitter,
    output: Output,
    reports: Reports,
    steps: Steps,
    is_swallowed: bool,
}

struct Output {
    line_count: u64,
    runners: &'static Runners,
    /// The runners that have no parser in `parsers` yet.
    unseen: Vec<&'static Runner>,
    parsers: Vec<(Box<dyn Parser>, Log)>,
    transcript: Transcript,
    patterns: PatternMatches,
}

impl OutputReader {
    /// `roots` are the absolute directories to take out of paths, the worktree first.
    pub fn new(check: &Check, roots: &[&Path], runners: &'static Runners, queries: CommandQueries) -> Result<Self> {
        Ok(Self {
            queries,
            check: check.clone(),
            masks: Masks::new(roots, &check.cwd, runners),
            splitter: Splitter::default(),
            output: Output {
                line_count: 0,
                runners,
                unseen: runners.all.clone(),
                parsers: Vec::new(),
                transcript: Transcript::default(),
                patterns: PatternMatches::new(check)?,
            },
            reports: Reports::default(),
            steps: Steps::AsWritten,
            is_swallowed: false,
        })
    }

    /// Takes any bytes, cut anywhere.
    pub fn feed(&mut self, chunk: &[u8]) {
        self.splitter.feed(chunk, |line| self.output.read(line));
    }

    /// What one of our probes wrote about one session; an empty file if the session never ended.
    pub fn feed_report(&mut self, runner: &str, json: &[u8]) {
        self.reports.probed.extend(self.output.runners.named(runner).map(|runner| probe_report::read(runner, json)));
    }

    /// A JUnit XML file that was written during the run. `writer` is given where the file's place shows who wrote it.
    pub fn feed_junit(&mut self, writer: Option<&'static Runner>, xml: &[u8]) {
        junit::read(writer, self.output.runners, xml, &mut self.reports.junit);
    }

    /// Says that the command was rewritten to go on past failing tests, and whether another step of it failed.
    pub fn ran_every_step(&mut self, another_failed: bool) {
        self.steps = if another_failed { Steps::AnotherFailed } else { Steps::AllRan };
    }

    /// Says that the command exited 0 only because something like `|| true` followed a failure.
    pub fn swallowed_a_failure(&mut self) {
        self.is_swallowed = true;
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
        let is_only = |runner: &str| (self.queries.is_only)(&self.check.run, runner);
        judge::judge(Evidence {
            check: &self.check,
            sessions: reconcile(sessions, self.reports, is_only, &self.masks),
            queries: &self.queries,
            text: &text,
            patterns: &patterns,
            masks: &self.masks,
            steps: self.steps,
            is_swallowed: self.is_swallowed,
            ending,
            baseline,
        })
    }
}

impl Output {
    fn read(&mut self, line: &Line) {
        self.line_count += 1;
        if line.body.len() >= 4 && self.unseen.iter().any(|runner| (runner.may_start)(line)) {
            self.start_parsers(line);
        }
        for (parser, log) in &mut self.parsers {
            log.line_number = self.line_count;
            parser.read(line, log);
        }
        self.patterns.read(line.text);
        self.transcript.push(line.text);
    }

    #[cold]
    fn start_parsers(&mut self, line: &Line) {
        let earlier = self.transcript.latest(REPLAYED_LINES);
        for runner in self.unseen.extract_if(.., |runner| (runner.may_start)(line)) {
            let Some(new_parser) = runner.parser else { continue };
            let (mut parser, mut log) = (new_parser(), Log::new(runner, self.runners));
            for (number, text) in (self.line_count - earlier.len() as u64..).zip(&earlier) {
                log.line_number = number;
                parser.read(&Line::new(text), &mut log);
            }
            self.parsers.push((parser, log));
        }
    }
}
