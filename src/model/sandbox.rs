//! What the commands of a run may write, and what enforces that.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// Holds the setting's name, for a command that runs in a sandbox.
pub const VARIABLE: &str = "GIT_LOOP_SANDBOX";

/// The `sandbox` setting, from weakest to strongest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Sandbox {
    Off,
    #[default]
    Protect,
    Strict,
}

/// The part of the operating system that refuses the writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Mechanism {
    Namespace,
    Bubblewrap,
    Landlock,
    SandboxExec,
}

/// A setting, and what enforces it on this machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct InForce {
    pub sandbox: Sandbox,
    pub mechanism: Option<Mechanism>,
}

impl Sandbox {
    pub fn name(self) -> &'static str {
        match self {
            Self::Off => "off",
            Self::Protect => "protect",
            Self::Strict => "strict",
        }
    }
}

impl FromStr for Sandbox {
    type Err = &'static str;

    fn from_str(typed: &str) -> Result<Self, Self::Err> {
        let found = [Self::Off, Self::Protect, Self::Strict].into_iter().find(|it| it.name() == typed);
        found.ok_or(r#"choose "protect", "strict" or "off""#)
    }
}

impl fmt::Display for Mechanism {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Namespace => "a mount namespace",
            Self::Bubblewrap => "bubblewrap",
            Self::Landlock => "Landlock",
            Self::SandboxExec => "sandbox-exec",
        })
    }
}

impl InForce {
    /// Whether writes cannot be refused here, so that we have to look for them after each turn.
    pub fn only_detects(self) -> bool {
        self.sandbox == Sandbox::Protect && self.mechanism.is_none()
    }
}

impl fmt::Display for InForce {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.sandbox.name();
        match (self.sandbox, self.mechanism) {
            (Sandbox::Off, _) => write!(formatter, "{name}: the agent can write your checkout"),
            (_, Some(mechanism)) => write!(formatter, "{name}, by {mechanism}"),
            (_, None) => write!(formatter, "{name}, not enforced here: writes are only detected"),
        }
    }
}
