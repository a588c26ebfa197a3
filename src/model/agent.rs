//! Who makes the change, and how a turn of theirs went.

use std::collections::BTreeMap;
use std::fmt;
use std::iter::Sum;
use std::ops::Add;

use jiff::Timestamp;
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
    /// A shell command that reads the brief on stdin. Without it, the table adjusts a preset.
    pub run: Option<String>,
    /// The preset to build on, or with `run` the one whose output it prints. Defaults to the table's name.
    pub preset: Option<String>,
    /// Runs instead of the preset's program.
    pub program: Option<String>,
    pub model: Option<String>,
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    /// It comes from the user's own config, which no teammate sees.
    #[serde(skip)]
    pub is_private: bool,
}

impl Agent {
    pub fn definition(&self) -> Option<&AgentDefinition> {
        match self {
            Self::Named(agent) => agent.definition.as_ref(),
            _ => None,
        }
    }

    /// As [`label`](Self::label), but never a command, which may be private.
    pub fn name(&self) -> &str {
        if matches!(self, Self::Command(_)) { "your command" } else { self.label() }
    }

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
    /// The user's dependencies that were written meanwhile, where no sandbox could prevent that.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub changed_dependencies: Vec<String>,
    /// A usage limit cut the turn short, so the same pass goes on once it lifts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<UsageLimit>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct UsageLimit {
    /// In the agent's own words.
    pub message: String,
    /// When the agent is tried again.
    pub until: Timestamp,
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

impl Usage {
    /// Whether the agent reported no tokens at all.
    pub fn is_idle(&self) -> bool {
        self.input_tokens.unwrap_or(0) == 0 && self.output_tokens.unwrap_or(0) == 0
    }
}

/// A figure that neither side reports stays unknown.
impl Add for Usage {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        fn both<T: Add<Output = T>>(one: Option<T>, other: Option<T>) -> Option<T> {
            one.into_iter().chain(other).reduce(T::add)
        }
        Self {
            input_tokens: both(self.input_tokens, other.input_tokens),
            output_tokens: both(self.output_tokens, other.output_tokens),
            // Rounded, so that three steps of $0.00375 make $0.01125.
            cost: both(self.cost, other.cost).map(|cost| (cost * 1e9).round() / 1e9),
        }
    }
}

impl Sum for Usage {
    fn sum<I: Iterator<Item = Self>>(usages: I) -> Self {
        usages.fold(Self::default(), Self::add)
    }
}

/// `3000 tokens in, 150 out, $0.015`; empty where nothing was reported.
impl fmt::Display for Usage {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = [
            self.input_tokens.map(|tokens| format!("{tokens} tokens in")),
            self.output_tokens.map(|tokens| format!("{tokens} out")),
            self.cost.map(dollars),
        ];
        formatter.write_str(&parts.into_iter().flatten().collect::<Vec<_>>().join(", "))
    }
}

/// Cents, and up to two more places where they are not zero.
pub fn dollars(amount: f64) -> String {
    let precise = format!("${amount:.4}");
    let spare = precise.bytes().rev().take(2).take_while(|&digit| digit == b'0').count();
    precise[..precise.len() - spare].to_owned()
}
