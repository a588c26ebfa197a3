//! Runs that wait for each other: the tasks of one file, or specs with `after`.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::id::ObjectId;

/// What all the runs of a list have on record about it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct List {
    pub name: String,
    pub title: String,
    /// The file of tasks, from the repository's root.
    pub file: Option<String>,
    /// Tells it from another list of the same name.
    pub started_at: Timestamp,
    /// How many runs it is meant to have. A kill can leave it with fewer.
    pub size: u32,
    pub parallel: u32,
    /// Whether `max_cost` is for all its runs together.
    pub shares_cost: bool,
    pub shares_time: bool,
}

/// A run's place in its list. Runs go by position, since `fetch --as` can rename them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Membership {
    pub list: List,
    pub position: u32,
    /// The runs that it waits for, which all come before it.
    pub after: Vec<u32>,
    /// It can be green with no change.
    pub only_verifies: bool,
    pub stack: Stack,
}

/// A task of a list's file, as its run was given it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct GivenTask {
    pub title: String,
    /// Finds it again in a later version of the file.
    pub key: String,
    /// A step that is added later must not be marked as done.
    pub open_steps: usize,
}

/// What a run's base was made of.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Stack {
    pub root: Root,
    /// Each run that it waits for, with that run's green commit.
    pub greens: Vec<(u32, ObjectId)>,
}

/// The user's commit on which a whole list rests. Of those that its runs have on record, the latest holds.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Root {
    pub commit: ObjectId,
    pub branch: Option<String>,
    pub set_at: Timestamp,
}

/// `max_cost` and `max_time`. As with the root, the latest holds for the list.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Caps {
    pub max_cost: Option<f64>,
    pub max_time: Option<Duration>,
    pub set_at: Timestamp,
}

/// The caps in force, and how much of them the list's other runs have used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SharedCaps {
    pub caps: Caps,
    pub cost: f64,
    pub time: Duration,
}

impl List {
    pub fn is(&self, other: &Self) -> bool {
        self.name == other.name && self.started_at == other.started_at
    }
}

impl Membership {
    /// Whether its base has a green of each run that it waits for. Until then it cannot begin.
    pub fn is_stacked(&self) -> bool {
        self.after.iter().all(|position| self.stack.greens.iter().any(|(green, _)| green == position))
    }

    pub(super) fn restack(&mut self, stack: &Stack) {
        self.after = stack.greens.iter().map(|(position, _)| *position).collect();
        self.stack = stack.clone();
    }
}
