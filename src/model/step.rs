//! What a run does next.

use super::event::{Event, TrialRequest};
use super::id::ObjectId;
use super::path::RepoPath;
use super::rebase::NewBase;

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    /// Needs no work, only a line in the journal.
    Record(Event),
    Try(TrialRequest),
    /// Work out the bounds for this failing test of this check.
    Aim {
        check: String,
        test: String,
    },
    RunAgent,
    /// Commit what the agent left.
    Snapshot,
    Rework(Rework),
    /// Read what the snapshot did to the tests.
    Examine,
    RunUserGate(String),
    /// Have the reviewer read the latest snapshot.
    Review,
    /// The run has ended, or waits for an answer or for `step`.
    Rest,
}

/// A new snapshot within the same pass.
#[derive(Clone, Debug, PartialEq)]
pub enum Rework {
    /// Put these paths back as the base has them.
    Revert(Vec<RepoPath>),
    /// Take this tree, which has files that a check wrote.
    Adopt(ObjectId),
    /// Store the files that were held back for their size.
    StoreHeldBack,
    /// Put the change of the commit `work` on this base. With `then_turn`, the agent goes next, whatever comes of it.
    Rebase { base: Box<NewBase>, work: ObjectId, then_turn: bool },
    /// Take the files as they are, against a base that has moved.
    Retake { then_turn: bool },
}
