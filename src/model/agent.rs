//! Who makes the change, and how a turn of theirs went.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Agent {
    /// A person, or an agent already in a session, who calls `step`.
    Manual,
    /// A shell command that reads the brief on stdin.
    Command(String),
    Named(NamedAgent),
}

/// A preset, or an `[agents.NAME]` table.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct NamedAgent {
    pub name: String,
    pub model: Option<String>,
    /// What followed `--` on the command line.
    pub args: Vec<String>,
    /// The `[agents.NAME]` table, where there is one.
    pub definition: Option<AgentDefinition>,
}

/// An `[agents.NAME]` table, as the user writes it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AgentDefinition {
    pub run: Option<String>,
    pub env: BTreeMap<String, String>,
}

impl Agent {
    pub fn label(&self) -> &str {
        match self {
            Self::Manual => "manual",
            Self::Command(command) => command,
            Self::Named(agent) => &agent.name,
        }
    }
}

/// One turn of the agent. None of it is evidence for a green.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Turn {
    /// Why the agent did not end well, such as `exited with 1`.
    pub failure: Option<String>,
    pub last_output: String,
    pub seconds: f64,
    pub usage: Usage,
    /// Tool calls that the agent was refused.
    pub denied: Vec<String>,
    /// The id that resumes the agent's session.
    pub session: Option<String>,
}

/// What one turn used, never a session's total.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    pub input_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
    /// In US dollars.
    pub cost: Option<f64>,
}
