//! What the engine tells its reader while it works.

use std::time::Duration;

use super::check::{CheckResult, Failure};
use super::event::Event;
use super::state::RunState;

/// Progress that is shown to the user and is not written to the journal.
#[derive(Clone, Copy, Debug)]
pub enum Progress<'a> {
    /// What is being waited for, such as `pass 2: agent`.
    Doing(&'a str),
    /// The time left until a usage limit lifts.
    Waiting(Duration),
    /// Something that the user should read once.
    Notice(&'a str),
    /// A readable line from the agent.
    AgentSaid(&'a str),
    /// Raw output of a check or of `setup`.
    Output(&'a [u8]),
    /// The tests of the check with this name have begun to report.
    Reporting(&'a str),
    /// A test has failed in the check with this name, which is still running. It may be told many times.
    Failing(&'a str, &'a Failure),
    /// The check that begins had this many tests last time, and took this long.
    Expecting {
        tests: u64,
        seconds: f64,
    },
    /// How many tests the running check has reported so far.
    TestsDone(u64),
    Checked(&'a CheckResult),
}

pub trait Observer: Sync {
    /// `state` already includes `event`.
    fn event(&self, _event: &Event, _state: &RunState) {}

    fn progress(&self, _progress: Progress<'_>) {}
}

/// For work that nobody watches.
pub struct Unobserved;

impl Observer for Unobserved {}
