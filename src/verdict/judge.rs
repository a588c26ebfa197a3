//! Green, red or inconclusive, from the sessions, the exit code and the check's own conditions.

use std::collections::{HashMap, HashSet};

use super::patterns::PatternMatches;
use super::reader::CommandQueries;
use super::session::{Counts, FailedTest, Session, Trouble};
use super::signature::Masks;
use super::tasks::TaskReport;
use super::{excerpt, not_run, tally};
use crate::model::check::Verdict::{Green, Inconclusive, Red};
use crate::model::check::{Ending, Failure, NotRun, Outcome, Reason, Status, Verdict, WATCH_MODE};
use crate::model::files::Files;
use crate::model::hash::hash_parts;
use crate::model::names::Names;
use crate::model::plan::{Check, Expectation};
use crate::model::test_id::{TestId, TestKind};
use crate::model::text::{clip, listed, one_line};

/// How a command of several steps was run.
#[derive(Clone, Copy, PartialEq)]
pub enum Steps {
    /// So failing tests may have kept later steps from running.
    AsWritten,
    AllRan,
    /// All ran, and one that runs no tests failed.
    AnotherFailed,
}

pub struct Evidence<'a> {
    pub check: &'a Check,
    pub queries: &'a CommandQueries,
    pub sessions: Vec<Session>,
    pub tasks: TaskReport,
    pub files: &'a dyn Files,
    /// The start and the end of the output.
    pub text: &'a str,
    pub patterns: &'a PatternMatches,
    pub masks: &'a Masks,
    pub steps: Steps,
    /// Something like `|| true` turned a failure into the exit code 0.
    pub is_swallowed: bool,
    pub ending: Ending,
    pub baseline: Option<&'a Outcome>,
}

struct Decision {
    verdict: Verdict,
    reason: Option<Reason>,
    summary: String,
    /// What decided it, where that is not in the output; part of the signature.
    cause: String,
}

pub fn judge(evidence: Evidence) -> Outcome {
    let mut outcome = evidence.facts();
    let mut decision = evidence.decide(&outcome);
    outcome.only_tests_failed = decision.verdict == Red && decision.reason.is_none() && evidence.only_tests_failed();
    if decision.verdict == Red || (decision.reason == Some(Reason::NoTests) && evidence.ending != Ending::Code(0)) {
        outcome.reason = decision.reason;
        outcome.not_run = evidence.not_run(&outcome);
    }
    if let Expectation::Exactly(names) = &evidence.check.expect_failing {
        decision = evidence.with_expected_failures(names, &outcome, decision);
    }
    let missed = evidence.missed_metric();
    outcome.only_tests_failed &= missed.is_none() && decision.verdict == Red && decision.cause.is_empty();
    if decision.verdict == Green {
        if !evidence.patterns.has_succeeded {
            let pattern = evidence.check.success.as_deref().unwrap_or_default();
            let summary = format!("exit 0, but no output matches `{pattern}`");
            decision = Decision { cause: "no match".into(), ..Decision::new(Red, None, summary) };
        } else if let Some(missed) = missed {
            decision = missed;
        }
    }
    if decision.verdict != Green {
        evidence.explain(&decision, &mut outcome);
    }
    let Decision { verdict, reason, summary, .. } = decision;
    Outcome { verdict, reason, summary: clip(&one_line(&summary), 400), ..outcome }
}

/// Whether a task runner is told to pass over packages without the script, and would name each one that has it.
fn skips_missing_tasks(command: &str) -> bool {
    let has = |flags: Names| command.split_whitespace().any(|word| flags.has(word));
    has(Names("--if-present")) && !has(Names("-s --silent --loglevel*")) && !command.contains(['>', '|'])
}

impl Decision {
    fn new(verdict: Verdict, reason: Option<Reason>, summary: String) -> Self {
        Self { verdict, reason, summary, cause: String::new() }
    }

    /// For a summary that is our own finding and not in the output.
    fn found(verdict: Verdict, reason: Option<Reason>, summary: String) -> Self {
        Self { cause: summary.clone(), ..Self::new(verdict, reason, summary) }
    }
}

impl Evidence<'_> {
    fn test_runs(&self) -> impl Iterator<Item = &Session> {
        self.sessions.iter().filter(|session| !session.runner.name.is_empty())
    }

    fn has(&self, trouble: Trouble) -> bool {
        self.sessions.iter().any(|session| session.trouble == Some(trouble))
    }

    fn cut_off(&self) -> Option<&Session> {
        self.test_runs().find(|session| session.summary.is_none() && session.trouble < Some(Trouble::Crash))
    }

    /// The counts, tests and failures, which do not depend on the verdict.
    fn facts(&self) -> Outcome {
        let mut seen = HashSet::new();
        let names = self.test_runs().map(|session| session.runner.name);
        let runners: Vec<_> = names.filter(|name| seen.insert(*name)).map(String::from).collect();
        let counts =
            if runners.is_empty() { Counts::default() } else { Counts::sum(self.test_runs().map(Session::counts)) };
        let is_listed = |session: &Session| {
            session.summary.is_some() && (session.is_listed || session.counts() == Counts::of(&session.cases))
        };
        let tests: Vec<_> = self.sessions.iter().flat_map(|session| session.tests(&self.check.cwd)).collect();
        let failed = tests.iter().filter(|test| test.status == Status::Failed);
        let listed: HashMap<_, _> = failed.map(|test| (test.id.as_str(), &test.id)).collect();
        let at_baseline: HashMap<_, _> =
            self.baseline.iter().flat_map(|it| &it.failures).map(|failure| (failure.id.as_str(), failure)).collect();
        let failures = self.sessions.iter().flat_map(|session| {
            let identify = session.identifier(&self.check.cwd);
            session.failures.iter().map(move |failure| (identify(&failure.id, None), failure))
        });
        let (mut new_ones, mut named) = (0, HashSet::new());
        let failures = failures.enumerate().map(|(number, (id, failure))| {
            let is_first_case = named.insert(id.without_case().to_owned());
            let is_new = is_first_case && (self.baseline.is_none() || !at_baseline.contains_key(id.as_str()));
            new_ones += usize::from(is_new);
            let is_detailed = number < excerpt::DETAILED || (is_new && new_ones <= excerpt::DETAILED);
            let detail = is_detailed.then(|| excerpt::detail(failure.detail.lines(), self.masks));
            Failure {
                signature: self.signature(&id, failure, at_baseline.get(id.as_str()).copied()),
                id: listed.get(id.as_str()).map_or(id, |&with_title| with_title.clone()),
                detail: detail.unwrap_or_default(),
            }
        });
        let failures: Vec<_> = failures.collect();
        let skipped_steps = self.steps == Steps::AsWritten
            && !failures.is_empty()
            && self.ending != Ending::Code(0)
            && (self.queries.goes_on_after_tests)(&self.check.run);
        Outcome {
            passed: counts.passed,
            failed: counts.failed,
            skipped: counts.skipped,
            lists_every_test: !runners.is_empty() && self.test_runs().all(is_listed),
            stopped_early: skipped_steps
                || self.tasks.stopped_early
                || self.sessions.iter().any(|session| session.stopped_early),
            metric: self.patterns.value,
            reported: runners.iter().filter(|name| self.is_reported(name)).cloned().collect(),
            counts_tests: runners.is_empty() && tally::find(self.text).is_some(),
            runners,
            tests,
            failures,
            ..Outcome::default()
        }
    }

    /// A task runner may replay one package's text, so in a workspace every package needs its report.
    fn is_reported(&self, runner: &str) -> bool {
        let sessions = || self.test_runs().filter(|session| session.runner.name == runner);
        let may_be_replayed = |it: &Session| it.package.is_some() && !it.is_reported && it.counts().passed > Some(0);
        sessions().any(|session| session.is_reported) && !sessions().any(may_be_replayed)
    }

    fn not_run(&self, outcome: &Outcome) -> Option<NotRun> {
        not_run::find(outcome, self.text, self.masks.runners, || {
            let mut step = (self.queries.test_step)(self.check, self.files)?;
            // A task runner may first run tasks that the command does not name.
            step.is_first &= !self.tasks.is_workspace;
            Some(step)
        })
    }

    /// Of the id it takes the name and the case, which are the same whether or not the output named a binary or a file.
    fn signature(&self, id: &TestId, failure: &FailedTest, at_baseline: Option<&Failure>) -> String {
        let lines = self.masks.normalized(failure.detail.lines());
        let sign = |name: &str| hash_parts([name].into_iter().chain(lines.iter().map(String::as_str)));
        let own = sign(&[id.name(), if id.kind == TestKind::Doctest { "" } else { id.case() }].concat());
        // 0.1.0 cut some ids at another word, and the waivers of a run that it began hold its signatures.
        let word_starts = failure.id.match_indices([' ', ':', '.', '#', '/']).map(|(at, _)| at + 1);
        let mut tails = word_starts.chain([0]).map(|at| &failure.id[at..]);
        let stored = at_baseline.filter(|old| old.signature != own && tails.any(|tail| sign(tail) == old.signature));
        stored.map_or(own, |old| old.signature.clone())
    }

    fn decide(&self, facts: &Outcome) -> Decision {
        let code = match self.ending {
            Ending::Code(code) => code,
            Ending::TimedOut => {
                let limit = humantime::format_duration(self.check.timeout);
                let watches = || (self.queries.test_step)(self.check, self.files).is_some_and(|step| step.watches);
                let is_waiting = self.text.lines().rev().take(20).any(|line| {
                    let line = line.to_ascii_lowercase();
                    ["waiting for file changes", "watch usage", "watching for"].iter().any(|it| line.contains(it))
                });
                let why = if is_waiting || watches() { format!(", {WATCH_MODE}") } else { String::new() };
                return Decision::found(Inconclusive, Some(Reason::Timeout), format!("timed out after {limit}{why}"));
            }
            Ending::Cancelled => return Decision::found(Inconclusive, Some(Reason::Incomplete), "ended early".into()),
            Ending::Signal(signal) => {
                return Decision::found(Red, Some(Reason::Incomplete), format!("killed by signal {signal}"));
            }
        };
        let is_failing = self.sessions.iter().any(Session::is_failing);
        if self.has(Trouble::BuildError)
            || (self.has(Trouble::PossibleBuildError) && !matches!(code, 0 | 126 | 127) && !is_failing)
        {
            return Decision::new(Red, Some(Reason::BuildError), self.trouble_line());
        }
        if self.has(Trouble::Crash) {
            return Decision::new(Red, Some(Reason::Incomplete), format!("the tests crashed: {}", self.trouble_line()));
        }
        if let Some(session) = self.cut_off().filter(|session| session.is_announced) {
            let verdict = if code != 0 || is_failing { Red } else { Inconclusive };
            let summary = format!("{} started and did not finish (exit {code})", session.runner.name);
            return Decision::found(verdict, Some(Reason::Incomplete), summary);
        }
        if is_failing {
            return Decision::new(Red, None, self.summary_line());
        }
        if let Some(line) = self.missing_program(code) {
            return Decision::new(Inconclusive, Some(Reason::NotFound), line);
        }
        if !facts.runners.is_empty() && facts.passed == Some(0) {
            return Decision::new(Inconclusive, Some(Reason::NoTests), self.summary_line());
        }
        if let Some(line) = self.tasks.ran_nothing.as_ref().filter(|_| facts.runners.is_empty()) {
            return Decision::new(Inconclusive, Some(Reason::NoTests), self.masks.relative(line));
        }
        if code == 0 && self.text.trim().is_empty() && skips_missing_tasks(&self.check.run.to_string()) {
            return Decision::new(Inconclusive, Some(Reason::NoTests), "no package has that script".into());
        }
        if code != 0 {
            // A shell reports a child's death by signal so.
            let reason = [132, 134, 135, 136, 137, 139].contains(&code).then_some(Reason::Incomplete);
            let summary = match facts.runners.is_empty() {
                true => self.last_line().map_or(format!("exit {code}"), |line| format!("exit {code}: {line}")),
                false => format!("exit {code}, after {}", self.summary_line()),
            };
            return Decision { cause: format!("exit {code}"), ..Decision::new(Red, reason, summary) };
        }
        if self.is_swallowed && facts.runners.is_empty() {
            let summary = "its last command failed, and the rest of the line hides that from the exit code";
            return Decision::new(Inconclusive, Some(Reason::Incomplete), summary.into());
        }
        let is_cached = self.tasks.is_replayed || self.sessions.iter().any(|session| session.is_cached);
        if let Some(summary) = self.runner_gone_silent(facts, is_cached) {
            return Decision::found(Inconclusive, Some(Reason::Incomplete), summary);
        }
        let summary = match facts.counts_tests.then(|| tally::find(self.text)).flatten() {
            Some(line) if tally::is_zero(line) && self.baseline.is_some_and(|it| it.counts_tests) => {
                return Decision::new(Inconclusive, Some(Reason::NoTests), self.masks.relative(line));
            }
            _ if facts.runners.is_empty() => "exit 0".into(),
            _ => self.summary_line(),
        };
        Decision::new(Green, is_cached.then_some(Reason::Cached), summary)
    }

    fn runner_gone_silent(&self, facts: &Outcome, is_cached: bool) -> Option<String> {
        let baseline = self.baseline?;
        if let Some(runner) = baseline.runners.iter().find(|runner| !facts.runners.contains(runner)) {
            return Some(format!("{runner} reported at baseline, and gave no summary now"));
        }
        if baseline.counts_tests
            && facts.runners.is_empty()
            && !facts.counts_tests
            && !tally::says_all_passed(self.text)
        {
            return Some("a line counted the tests at baseline, and none does now".into());
        }
        let runner = baseline.reported.iter().find(|runner| !facts.reported.contains(runner) && !is_cached)?;
        Some(format!(
            "{runner} was seen to run at baseline, and now there is only its text, which a cache may have replayed"
        ))
    }

    /// The line that says that a program is missing, which wrappers hide from the exit code.
    fn missing_program(&self, code: i32) -> Option<String> {
        let is_certain = matches!(code, 126 | 127);
        if !is_certain && (code == 0 || self.test_runs().next().is_some()) {
            return None;
        }
        let says_so = |line: &&str| {
            let is_the_shells = line.ends_with(": not found") || line.ends_with(": command not found");
            (is_certain && is_the_shells) || self.masks.runners.any(|runner| (runner.is_missing_program)(line))
        };
        let line = self.text.lines().rev().take(12).find(says_so).map(|line| self.masks.relative(line));
        let fallback = || self.last_line().unwrap_or(format!("the command could not be started (exit {code})"));
        line.or_else(|| is_certain.then(fallback))
    }

    fn only_tests_failed(&self) -> bool {
        let is_accounted = |session: &Session| {
            let named = session.failures.len() as u64;
            let failed = session.counts().failed.unwrap_or(0);
            !session.is_failing() || (named > 0 && (session.is_listed || named >= failed))
        };
        self.steps != Steps::AnotherFailed
            && !matches!(self.ending, Ending::Code(126 | 127))
            && self.sessions.iter().any(|session| !session.failures.is_empty())
            && self
                .sessions
                .iter()
                .all(|session| session.trouble <= Some(Trouble::PossibleBuildError) && is_accounted(session))
    }

    fn with_expected_failures(&self, names: &[String], facts: &Outcome, decision: Decision) -> Decision {
        let is_plain = decision.verdict != Inconclusive && matches!(decision.reason, None | Some(Reason::Cached));
        if names.is_empty() && facts.runners.is_empty() && is_plain {
            // A command that must fail, and has no tests to name.
            return match decision.verdict {
                Red if facts.not_run.is_some() => decision,
                Red => Decision::new(Green, None, format!("failed as expected: {}", decision.summary)),
                _ => Decision::found(Red, None, "expected to fail, and did not".into()),
            };
        }
        if !is_plain || names.is_empty() || (decision.verdict == Red && !facts.only_tests_failed) {
            return decision;
        }
        let expected: Vec<_> = facts.failing().filter(|id| names.iter().any(|name| id.is_named(name))).collect();
        // A test fails along with its subtest.
        let is_expected = |id: &TestId| expected.iter().any(|it| *it == id || it.is_subtest_of(id));
        let unexpected: Vec<_> = facts.failing().filter(|id| !is_expected(id)).collect();
        let missing: Vec<_> = names.iter().filter(|name| !facts.failing().any(|id| id.is_named(name))).collect();
        if !unexpected.is_empty() {
            Decision::new(Red, None, format!("{}; not expected: {}", decision.summary, listed(unexpected, 3)))
        } else if !missing.is_empty() {
            Decision::found(Red, None, format!("expected to fail, and did not: {}", listed(missing, 3)))
        } else if facts.stopped_early {
            let summary = "stopped at an expected failure, so later tests never ran";
            Decision::found(Inconclusive, Some(Reason::Incomplete), summary.into())
        } else {
            Decision::new(Green, None, format!("failed as expected: {}", decision.summary))
        }
    }

    fn missed_metric(&self) -> Option<Decision> {
        let metric = self.check.metric.as_ref()?;
        let Some(value) = self.patterns.value else {
            let summary = format!("no number in the output matches `{}`", metric.pattern);
            return Some(Decision { cause: "no number".into(), ..Decision::new(Red, None, summary) });
        };
        let below = metric.at_least.filter(|&least| value < least).map(|least| format!("at least {least}"));
        let goal = below.or(metric.at_most.filter(|&most| value > most).map(|most| format!("at most {most}")))?;
        Some(Decision::found(Red, None, format!("the metric is {value}, and must be {goal}")))
    }

    /// Fills in the excerpt and the signature.
    fn explain(&self, decision: &Decision, outcome: &mut Outcome) {
        let mut signed: Vec<_> = outcome.failures.iter().map(|failure| failure.signature.clone()).collect();
        signed.sort_unstable();
        signed.extend([decision.cause.clone(), format!("{:?}", outcome.failed)]);
        signed.extend(self.tasks.failed.iter().filter(|_| self.steps == Steps::AnotherFailed).cloned());
        signed.extend(outcome.metric.map(|value| value.to_string()));
        let is_troubled = |it: &&Session| it.trouble > Some(Trouble::PossibleBuildError) && !it.notes.is_blank();
        let notes = || self.sessions.iter().filter(is_troubled).flat_map(|session| session.notes.lines());
        let mut parts = vec![if decision.cause.is_empty() { String::new() } else { decision.summary.clone() }];
        let is_explained = outcome.failures.iter().any(|failure| !failure.detail.is_empty())
            && self.cut_off().is_none()
            && self.steps != Steps::AnotherFailed;
        let mut output = String::new();
        if notes().nth(1).is_some() || (is_explained && notes().next().is_some()) {
            output = excerpt::of_output(notes(), self.masks);
            signed.extend(self.masks.normalized_unordered(notes()));
        } else if !is_explained {
            output = excerpt::of_output(self.text.lines(), self.masks);
            // What tests print varies too much for a signature, so only what follows the last session is used.
            if outcome.failures.is_empty() && self.cut_off().is_none() && decision.cause != decision.summary {
                let lines: Vec<_> = self.text.lines().map(|line| line.get(..2000).unwrap_or(line)).collect();
                let from = self.test_runs().map(|session| session.span.1 as usize).max().unwrap_or(0).min(lines.len());
                let lines = if from < lines.len() { &lines[from..] } else { &lines[..] };
                signed.extend(self.masks.normalized_unordered(lines.iter().rev().take(2000).copied()));
            }
        }
        let failures = excerpt::of_failures(&outcome.failures);
        let is_broken = matches!(decision.reason, Some(Reason::BuildError | Reason::Incomplete));
        parts.extend(if is_broken { [output, failures] } else { [failures, output] });
        parts.retain(|part| !part.is_empty());
        outcome.excerpt = if parts.is_empty() { decision.summary.clone() } else { parts.join("\n\n") };
        outcome.signature = hash_parts(signed);
        if is_broken && decision.verdict == Red {
            // Part of the suite never ran, so a list of failing tests would mislead.
            outcome.failures.clear();
        }
    }

    /// The first summary that fails; else that of the largest session.
    fn summary_line(&self) -> String {
        let summaries = || self.sessions.iter().filter_map(|session| Some((session, session.summary.as_ref()?)));
        let size = |session: &Session| (session.counts().total().unwrap_or(1), session.is_cached);
        let failing = summaries().find(|(_, summary)| summary.is_failing);
        let Some((session, summary)) = failing.or_else(|| summaries().max_by_key(|(session, _)| size(session))) else {
            return self.trouble_line();
        };
        let mut line = summary.line.clone();
        let all = Counts::sum(self.test_runs().map(Session::counts));
        if all.total().is_some() && all != session.counts() {
            line = format!("{line} (in all: {})", all.describe());
        }
        if failing.is_none() && self.has(Trouble::Other) { format!("{line}; {}", self.trouble_line()) } else { line }
    }

    /// One line about the worst trouble.
    fn trouble_line(&self) -> String {
        let Some(session) = self.sessions.iter().rev().max_by_key(|session| session.trouble) else {
            return String::new();
        };
        let own = session.summary.as_ref().filter(|summary| summary.is_failing).map(|summary| summary.line.as_str());
        let notes = || session.notes.lines().filter(|line| !line.trim().is_empty());
        let error = || notes().find(|line| line.to_ascii_lowercase().contains("error")).or(notes().next());
        own.or_else(error).map(|line| self.masks.relative(line)).or_else(|| self.last_line()).unwrap_or_default()
    }

    fn last_line(&self) -> Option<String> {
        self.text.lines().rev().find(|line| !line.trim().is_empty()).map(|line| self.masks.relative(line))
    }
}
