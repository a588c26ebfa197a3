//! Reads a check's output as it streams by, and its reports afterwards.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;

use super::judge::{self, Evidence, Steps};
use super::junit;
use super::lines::{Line, Splitter, Transcript, dots_at_the_end};
use super::not_run::TestStep;
use super::patterns::PatternMatches;
use super::probe_report;
use super::reconcile::{Reports, reconcile};
use super::runner::{Runner, Runners};
use super::signature::Masks;
use super::stream::{Position, Stream};
use super::tasks;
use crate::model::check::{Ending, Outcome};
use crate::model::files::Files;
use crate::model::path::RepoPath;
use crate::model::plan::{Check, CommandLine};

/// What the verdict needs to know about a command. Asked only when it matters, since it takes parsing the command.
pub struct CommandQueries {
    /// Whether it starts the runner of this name and nothing else.
    pub is_only: fn(&CommandLine, &str) -> bool,
    /// Whether it has steps that failing tests keep from running.
    pub goes_on_after_tests: fn(&CommandLine) -> bool,
    /// How it reaches a runner that we can read, if it does.
    pub test_step: fn(&Check, &dyn Files) -> Option<TestStep>,
    /// The names that task runners give to the project's packages, each with its directory.
    pub packages: fn(&dyn Files) -> Vec<(String, RepoPath)>,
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
    hidden_failures: BTreeSet<String>,
}

struct Output {
    line_count: u64,
    /// In the finished lines that end in a percentage.
    dots: usize,
    runners: &'static Runners,
    stream: Stream,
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
                dots: 0,
                runners,
                stream: Stream::new(Vec::new(), runners),
                transcript: Transcript::default(),
                patterns: PatternMatches::new(check)?,
            },
            reports: Reports::default(),
            steps: Steps::AsWritten,
            is_swallowed: false,
            hidden_failures: BTreeSet::new(),
        })
    }

    /// Takes any bytes, cut anywhere.
    pub fn feed(&mut self, chunk: &[u8]) {
        self.splitter.feed(chunk, |line| self.output.read(line));
    }

    /// Whether tests have begun to report.
    pub fn is_reporting(&self) -> bool {
        self.output.stream.has_a_runner() || self.splitter.dots() > 1
    }

    /// A rough count, for a person who waits. It is 0 for a runner that prints nothing for each test.
    pub fn tests_done(&self) -> u64 {
        self.output.stream.tests_listed().max(self.output.dots + self.splitter.dots()) as u64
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

    /// Names, one to a line, the tasks that failed while their task runner was told that they had passed.
    pub fn went_past(&mut self, tasks: &str) {
        self.hidden_failures.extend(tasks.lines().map(String::from));
    }

    /// The first few lines that hold one of `words`. Call it once the output is over.
    pub fn lines_with(&mut self, words: &[&str]) -> Vec<String> {
        self.splitter.finish(|line| self.output.read(line));
        words.iter().flat_map(|words| self.output.transcript.lines_with(words).take(20)).map(String::from).collect()
    }

    #[cfg(test)]
    pub fn finish(self, ending: Ending, baseline: Option<&Outcome>) -> Outcome {
        self.finish_in(&crate::model::files::NoFiles, ending, baseline)
    }

    /// `files` are those of the tree that was checked.
    pub fn finish_in(mut self, files: &dyn Files, ending: Ending, baseline: Option<&Outcome>) -> Outcome {
        self.splitter.finish(|line| self.output.read(line));
        let Output { stream, transcript, mut patterns, line_count, .. } = self.output;
        let (mut sessions, mut tasks) = stream.finish(line_count + 1);
        let ending = match ending {
            _ if self.hidden_failures.is_empty() => ending,
            Ending::Code(0) => {
                tasks.failed = self.hidden_failures;
                Ending::Code(1)
            }
            // Something else failed as well.
            _ => {
                tasks.failed.extend(self.hidden_failures.into_iter().chain([String::new()]));
                ending
            }
        };
        tasks::find_packages(&mut sessions, &self.check.cwd, files, || (self.queries.packages)(files));
        let text = transcript.into_text();
        patterns.read_whole(&text);
        let is_only = |runner: &str| (self.queries.is_only)(&self.check.run, runner);
        let mut sessions = reconcile(sessions, self.reports, &tasks, is_only, &self.masks);
        baseline.inspect(|baseline| tasks::keep_ids_of(baseline, &mut sessions));
        let is_another_failing = tasks.has_another_failure(&sessions);
        judge::judge(Evidence {
            check: &self.check,
            sessions,
            tasks,
            files,
            queries: &self.queries,
            text: &text,
            patterns: &patterns,
            masks: &self.masks,
            is_swallowed: self.is_swallowed,
            steps: if is_another_failing { Steps::AnotherFailed } else { self.steps },
            ending,
            baseline,
        })
    }
}

impl Output {
    fn read(&mut self, line: &Line) {
        self.line_count += 1;
        self.stream.read(line, Position { number: self.line_count, earlier: &self.transcript, runners: self.runners });
        if let Some((marks, _)) = line.text.strip_suffix("%]").and_then(|it| it.rsplit_once('[')) {
            self.dots += dots_at_the_end(marks.trim_end().as_bytes());
        }
        self.patterns.read(line.text);
        self.transcript.push(line.text);
    }
}
