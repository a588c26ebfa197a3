//! What came of running a check.

use serde::{Deserialize, Serialize};

use super::id::ObjectId;
use super::path::RepoPath;
use super::test_id::TestId;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Green,
    Red,
    #[default]
    Inconclusive,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reason {
    BuildError,
    Incomplete,
    NoTests,
    Moved,
    Timeout,
    NotFound,
    Cached,
    PortInUse,
    DiskFull,
}

/// Ends the summary of a timeout, where the runner was waiting for files to change.
pub const WATCH_MODE: &str = "in watch mode";

/// Why a check that starts a test runner ran no test.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum NotRun {
    /// By something that a change may mend: a build error, an earlier step, or a file that is yet to be written.
    Blocked,
    RunnerDied,
}

/// How a process ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// A program that could not be started gives 127 or 126, as in a shell.
    Code(i32),
    Signal(i32),
    TimedOut,
    /// We ended it, because of what it printed.
    Cancelled,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Passed,
    Failed,
    /// Also pending, todo, ignored, and expected to fail.
    Skipped,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TestCase {
    #[serde(flatten)]
    pub id: TestId,
    pub status: Status,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Failure {
    #[serde(flatten)]
    pub id: TestId,
    /// The assertion and trace, trimmed, with relative paths. Only the first few failures keep theirs.
    pub detail: String,
    /// Equal when this test fails the same way again.
    pub signature: String,
}

/// What the output and the exit code say, with no regard to the tree.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Outcome {
    pub verdict: Verdict,
    pub reason: Option<Reason>,
    /// One line: the runner's own summary, or ours where it gave none or the verdict rests on something else.
    pub summary: String,
    /// The runners that were recognised. Empty for a command that is no test runner.
    pub runners: Vec<String>,
    /// Those of `runners` that wrote a per-test report, which printed text cannot imitate.
    pub reported: Vec<String>,
    pub passed: Option<u64>,
    pub failed: Option<u64>,
    pub skipped: Option<u64>,
    /// Every test whose id could be had.
    pub tests: Vec<TestCase>,
    /// Whether `tests` accounts for every test that ran or was skipped.
    pub lists_every_test: bool,
    /// Failing tests, in the order that they ran.
    pub failures: Vec<Failure>,
    /// The failing tests are all that keeps this from green: no build error, crash, missed metric or later command.
    pub only_tests_failed: bool,
    /// The runner gave up at a failure, so later tests never ran.
    pub stopped_early: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub not_run: Option<NotRun>,
    /// No runner was recognised, but a line of the output counts tests.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub counts_tests: bool,
    /// What the agent needs in order to see what went wrong; empty for a green.
    pub excerpt: String,
    /// Equal when the check fails the same way again; empty for a green.
    pub signature: String,
    pub metric: Option<f64>,
}

/// An outcome, and the tree that it is about.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CheckResult {
    pub name: String,
    pub outcome: Outcome,
    pub tree: ObjectId,
    /// What was written while the check ran: files, `HEAD`, or the check's own program.
    pub moved: Vec<String>,
    /// Where `tree` differs from `HEAD`.
    pub uncommitted: Vec<RepoPath>,
    /// In a checker's worktree: files that the check wrote, apart from ignored ones and known outputs.
    pub wrote: Vec<RepoPath>,
    /// In a checker's worktree: tracked files whose content the check changed, apart from declared outputs.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rewrote: Vec<RepoPath>,
    /// `tree` with `rewrote` as the check left them or, if there are none, with `wrote`.
    pub tree_after: Option<ObjectId>,
    pub seconds: f64,
    #[serde(skip_serializing_if = "Extent::is_whole")]
    pub extent: Extent,
    /// The name of the file, in the run's record, that holds the output.
    pub output: Option<String>,
    /// It is a hidden check's result from another machine, of which only the verdict was sent.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub withheld: bool,
}

/// How much ran for a result.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Extent {
    #[default]
    Whole,
    Narrowed,
    /// The whole check ran on this tree within the hour, for this run or another.
    Remembered,
}

impl Extent {
    pub fn is_whole(&self) -> bool {
        *self == Self::Whole
    }

    /// Follows a summary.
    pub fn remark(self) -> &'static str {
        match self {
            Self::Whole => "",
            Self::Narrowed => " (of a few tests)",
            Self::Remembered => " (remembered)",
        }
    }
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Self::Green => "green",
            Self::Red => "red",
            Self::Inconclusive => "inconclusive",
        }
    }
}

impl Reason {
    pub fn name(self) -> &'static str {
        match self {
            Self::BuildError => "build-error",
            Self::Incomplete => "incomplete",
            Self::NoTests => "no-tests",
            Self::Moved => "moved",
            Self::Timeout => "timeout",
            Self::NotFound => "not-found",
            Self::Cached => "cached",
            Self::PortInUse => "port-in-use",
            Self::DiskFull => "disk-full",
        }
    }
}

impl Outcome {
    pub fn is_green(&self) -> bool {
        self.verdict == Verdict::Green
    }

    pub fn failing(&self) -> impl Iterator<Item = &TestId> {
        self.failures.iter().map(|failure| &failure.id)
    }
}

/// Completes a sentence that starts with the command's name.
impl std::fmt::Display for Ending {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Code(code) => write!(formatter, "exited with {code}"),
            Self::Signal(signal) => write!(formatter, "was killed by signal {signal}"),
            Self::TimedOut => formatter.write_str("timed out"),
            Self::Cancelled => formatter.write_str("was ended"),
        }
    }
}
