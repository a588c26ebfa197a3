//! What the journal holds. Everything known about a run is folded from these.
//!
//! Events hold no path of this machine, so that a run can be pushed and continued elsewhere.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::agent::Turn;
use super::change::{Change, StaleFile};
use super::check::{CheckResult, Failure};
use super::doubt::{Doubt, Opinion};
use super::examination::Examination;
use super::exit::Exit;
use super::gate::{Answer, Excuse, Gate};
use super::id::ObjectId;
use super::lines::FileLines;
use super::list::{Membership, SharedCaps};
use super::path::RepoPath;
use super::plan::{Amendment, Check, Pattern, Plan, Quota};
use super::rebase::{NewBase, Rebase};
use super::test_id::TestId;

impl Event {
    /// The plan that it brings into force.
    pub fn plan(&self) -> Option<&Plan> {
        match self {
            Self::Started(start) => Some(&start.plan),
            Self::Reloaded { plan, .. } => Some(plan),
            _ => None,
        }
    }
}

/// One line of the journal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub at: Timestamp,
    pub event: Event,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Event {
    Started(Box<Start>),
    Tried(Trial),
    /// `fix` chose its next test.
    Aimed(Target),
    PassBegan {
        pass: u32,
    },
    AgentRan(Turn),
    /// The wait for a usage limit is over.
    Waited,
    /// An agent of `fallback` takes over. `summary` says what became of the other.
    FellBack {
        from: String,
        to: String,
        summary: String,
    },
    Snapshotted(Snapshot),
    /// The checks of the nested projects that the snapshot touches, in place of any that joined before.
    ChecksJoined(Vec<Check>),
    /// This joined check ran no test, both at its baseline and now, so the snapshot is judged without it.
    CheckDropped(String),
    Examined(Examination),
    /// A gate of the user's own ran; `evidence` is its output where it fired.
    UserGateRan {
        name: String,
        evidence: Option<String>,
    },
    /// The snapshot is not done, and no gate fired: the agent goes again.
    SentBack,
    /// The checks are green, but the agent goes again, to clear these doubts or to reply.
    Doubted(Vec<Doubt>),
    Reviewed(Opinion),
    GateOpened(Gate),
    Answered(Answer),
    /// A line from the user for the next brief.
    Noted {
        by: String,
        text: String,
    },
    Ended(End),
    /// With `why`, a review comment that earns the agent one more pass.
    Resumed {
        by: String,
        why: Option<String>,
        amendment: Amendment,
    },
    /// The spec and the config were read again, and gave this plan.
    Reloaded {
        by: String,
        plan: Box<Plan>,
    },
    /// The run is to move to this base. `work` has its files as they were.
    RebaseBegan {
        base: NewBase,
        work: ObjectId,
    },
    Rebased(Rebase),
    /// What the user waived for the runs that this one waits for.
    WaiversTaken(Vec<Excuse>),
    CapsShared(SharedCaps),
    /// `commit` is `None` where the change landed as uncommitted edits.
    Landed {
        onto: String,
        commit: Option<ObjectId>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        hook_edits: Vec<HookEdit>,
    },
    /// The worktree is gone; `head` is the branch's tip, with any edits that were left there.
    Cleaned {
        head: ObjectId,
        /// False after `fetch`, and in journals of version 0.1, which did not say.
        #[serde(default)]
        had_worktree: bool,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Start {
    pub run: String,
    pub user: String,
    pub goal: Goal,
    pub plan: Plan,
    pub base: ObjectId,
    pub base_tree: ObjectId,
    pub branch: String,
    /// The full name of the branch that the base is from. `None` for a commit, and in journals of 0.1.0.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base_branch: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub member: Option<Membership>,
    /// The base is a snapshot of the checkout's uncommitted work.
    pub dirty: bool,
    /// Uncommitted files of the checkout that the run does not have.
    pub left_out: Vec<RepoPath>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Goal {
    #[default]
    Spec,
    /// `flaky` is how many times the suite runs to find a target.
    Fix { test: Option<String>, all: bool, flaky: Option<u32> },
    /// One judgement of this commit, with no agent.
    Audit {
        head: ObjectId,
        #[serde(default)]
        spec_is_its_message: bool,
    },
}

/// A file that the pre-commit hook changed while a run landed, with its blob before and after.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HookEdit {
    pub path: RepoPath,
    pub before: ObjectId,
    pub after: ObjectId,
}

/// The test that `fix` is after, and the bounds that come with it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Target {
    pub check: String,
    pub test: String,
    pub allow: Vec<Pattern>,
    pub quota: Option<Quota>,
    /// How it failed, if it was chosen while the baseline was still running.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub early_failure: Option<Failure>,
}

/// One run of the checks on one tree, in a checker's worktree.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Trial {
    pub request: TrialRequest,
    pub results: Vec<CheckResult>,
    /// At baseline: ignored files that the checkout has among its sources, and the worktrees do not.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lacking: Vec<RepoPath>,
    /// On a snapshot: the added lines that the checks ran, of each file for which that is known.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lines_run: Vec<FileLines>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stale: Vec<StaleFile>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TrialRequest {
    pub purpose: Purpose,
    pub tree: ObjectId,
    /// The names of the checks to run.
    pub checks: Vec<String>,
    /// Run to the end, even where the command would stop at the first failure.
    pub thorough: bool,
    /// If not empty, the run is *narrowed* to these tests, and is never green. More of them may run.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub only: Vec<TestId>,
}

impl TrialRequest {
    pub fn whole(purpose: Purpose, tree: ObjectId, checks: Vec<String>, thorough: bool) -> Self {
        Self { purpose, tree, checks, thorough, only: Vec::new() }
    }

    pub fn narrowed(purpose: Purpose, tree: ObjectId, check: &str, only: Vec<TestId>) -> Self {
        Self { purpose, tree, checks: vec![check.into()], thorough: true, only }
    }

    /// Whether it asks for all the tests, of the base or of a snapshot as it is.
    pub fn is_of_the_suite(&self) -> bool {
        self.is_whole(Purpose::Baseline) || self.is_whole(Purpose::Snapshot)
    }

    /// Whether it asks for all the tests, for this purpose.
    pub fn is_whole(&self, purpose: Purpose) -> bool {
        self.purpose == purpose && self.only.is_empty()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Purpose {
    Baseline,
    Snapshot,
    /// The snapshot's source under the base's tests.
    OldTests,
    /// The snapshot's tests on the base's source.
    OldSource,
    /// The snapshot with the base's settings for linters and type checkers.
    OldSettings,
    /// The base once more.
    BaseAgain,
    /// What `land` would commit, where the branch has moved.
    Merged,
    /// A few tests of the snapshot, such as those that are likely to fail.
    FirstLook,
    /// The snapshot with some of its functions spoiled.
    Spoiled,
    /// One test of the snapshot, without the others.
    Alone,
}

impl Purpose {
    pub fn describe(self) -> &'static str {
        match self {
            Self::Baseline => "the baseline",
            Self::Snapshot => "the change",
            Self::OldTests => "the old tests on the new source",
            Self::OldSource => "the new tests on the old source",
            Self::OldSettings => "the change with the old settings",
            Self::BaseAgain => "the base, again",
            Self::Merged => "the merge",
            Self::FirstLook => "a few tests of the change",
            Self::Spoiled => "the new tests on spoiled code",
            Self::Alone => "a mended test alone",
        }
    }
}

/// A commit on the run's branch, ready to be judged.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Snapshot {
    pub pass: u32,
    /// Made after an answer such as `revert`, within the same pass, and not after a turn of the agent.
    pub reworked: bool,
    pub commit: ObjectId,
    pub tree: ObjectId,
    /// Against the base.
    pub changes: Vec<Change>,
    /// Against the snapshot before it. `None` for the first, and in journals of 0.1.0.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub since_last: Option<Vec<Change>>,
    /// The agent left the tree as the last snapshot had it.
    pub unchanged: bool,
    /// The text of `LOOP-QUESTION.md`.
    pub question: Option<String>,
    /// What the agent wrote and the tree lacks: new files that git ignores, and edits inside submodules.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub left_out: Vec<RepoPath>,
    /// The files that the question names.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub asked_about: Vec<RepoPath>,
    /// For an unchanged pass, or where no sandbox is to be had: files that changed in the user's checkout meanwhile.
    pub checkout_moved: Vec<RepoPath>,
    /// The new and edited tests, named from the source. Read only for a slow suite whose runner cannot select by file.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub written_tests: Vec<TestId>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct End {
    pub exit: Exit,
    /// What follows `Exit: green` and the like, starting with its punctuation.
    pub line: String,
    /// Shown under the line: the last failure, or the agent's last output.
    #[serde(default)]
    pub detail: String,
}
