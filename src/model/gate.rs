//! A stop with a question, quoted evidence and two or three answers.

use serde::{Deserialize, Serialize};

use super::finding_key::FindingKey;
use super::id::ObjectId;
use super::path::RepoPath;
use super::plan::Amendment;

/// The built-in gates and their choices, in the order shown. `ask` offers the agent's own list where it gave one.
pub const BUILT_IN_GATES: [(&str, &[&str]); 9] = [
    ("ask", &["retry", "stop"]),
    ("bounds", &["allow", "revert", "stop"]),
    ("budget", &["raise", "shrink", "stop"]),
    ("changed-dependencies", &["continue", "stop"]),
    ("tests", &["accept", "restore", "stop"]),
    ("proof", &["accept", "retry", "stop"]),
    ("inherited", &["waive", "retry", "stop"]),
    ("no-change", &["retry", "stop"]),
    ("repeat", &["retry", "stop"]),
];

pub const USER_GATE_CHOICES: &[&str] = &["continue", "stop"];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Gate {
    pub name: String,
    /// One line, for the log.
    pub summary: String,
    pub question: String,
    /// Fits a screen. The next brief quotes it, so it holds nothing of a hidden check.
    pub evidence: String,
    pub choices: Vec<Choice>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Choice {
    pub name: String,
    /// What choosing it does, for the user and for the agent's next brief.
    pub meaning: String,
    pub effect: Effect,
}

/// What a choice does to the run. Each carries just what its gate showed, so an answer covers no more than that.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Effect {
    Allow(Vec<RepoPath>),
    /// The agent asked for these, and gets them with its next pass.
    AllowAndRetry(Vec<RepoPath>),
    Revert(Vec<RepoPath>),
    Raise(u64),
    /// The judgement goes on past these findings, on the `adopt` tree where there is one.
    Excuse {
        excuses: Vec<Excuse>,
        adopt: Option<ObjectId>,
    },
    /// The judgement goes on past this gate of the user's own.
    Continue,
    NextPass,
    Stop,
}

/// A finding that the user waived or accepted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Excuse {
    pub key: FindingKey,
    /// How the `Exit:` line names it, such as `waived test_jpy`.
    pub label: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Answer {
    /// The name of a choice of the open gate.
    pub choice: String,
    pub why: String,
    /// The user who gave it; `None` for a standing answer.
    pub by: Option<String>,
    pub amendment: Amendment,
}

impl Gate {
    /// The choice with this name, or this letter in the order shown.
    pub fn choice(&self, typed: &str) -> Option<&Choice> {
        let typed = typed.trim();
        let by_name = self.choices.iter().find(|choice| choice.name.eq_ignore_ascii_case(typed));
        by_name.or_else(|| self.lettered().find(|(letter, _)| letter.eq_ignore_ascii_case(typed)).map(|(_, it)| it))
    }

    pub fn lettered(&self) -> impl Iterator<Item = (String, &Choice)> {
        ('A'..='Z').map(String::from).zip(&self.choices)
    }
}

impl Choice {
    pub fn new(name: impl Into<String>, meaning: impl Into<String>, effect: Effect) -> Self {
        Self { name: name.into(), meaning: meaning.into(), effect }
    }

    pub fn retry() -> Self {
        Self::new("retry", "give the agent another pass, with your reason", Effect::NextPass)
    }

    pub fn stop() -> Self {
        Self::new("stop", "end the run; the work stays on its branch", Effect::Stop)
    }
}
