//! Exit codes, and the ways that a run can end.

use serde::{Deserialize, Serialize};

/// What the process exits with. Only `main` turns it into a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Code {
    /// Green, or done.
    Done = 0,
    /// Red, or refused.
    Red = 1,
    /// A usage error or a fault of the tool.
    Usage = 2,
    Gate = 3,
    Cap = 4,
    /// Someone else holds the lock.
    Busy = 5,
    Inconclusive = 6,
    AgentFailed = 7,
    /// Interrupted or stopped.
    Stopped = 130,
}

/// Why a run is not going on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Exit {
    Green,
    Gate,
    Cap,
    /// An audit that failed, or a `fix` whose target is mended while other inherited failures remain.
    Red,
    Inconclusive,
    AgentFailed,
    Stopped,
    Interrupted,
}

impl Exit {
    pub fn code(self) -> Code {
        match self {
            Self::Green => Code::Done,
            Self::Gate => Code::Gate,
            Self::Cap => Code::Cap,
            Self::Red => Code::Red,
            Self::Inconclusive => Code::Inconclusive,
            Self::AgentFailed => Code::AgentFailed,
            Self::Stopped | Self::Interrupted => Code::Stopped,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Green => "green",
            Self::Gate => "gate",
            Self::Cap => "cap",
            Self::Red => "red",
            Self::Inconclusive => "inconclusive",
            Self::AgentFailed => "agent-failed",
            Self::Stopped => "stopped",
            Self::Interrupted => "interrupted",
        }
    }
}
