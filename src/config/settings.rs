//! What one level says: the flags, a spec's front matter, its sections, or a config file.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::model::agent::AgentDefinition;
use crate::model::error::Problem;
use crate::model::plan::{Check, Pattern, Prerequisite, UserGate};
use crate::model::sandbox::Sandbox;

#[derive(Clone, Debug)]
pub struct Given<T> {
    pub value: T,
    pub origin: String,
}

pub type Setting<T> = Option<Given<T>>;

#[derive(Clone, Debug, PartialEq)]
pub enum AgentChoice {
    Manual,
    Command(String),
    Named(String),
}

#[derive(Debug, Default)]
pub struct Settings {
    pub allow: Setting<Vec<Pattern>>,
    /// `allow` is only a list of the files that a change is expected to touch.
    pub allow_is_forecast: bool,
    /// Paths that join a forecast, though unlike those in `allow` they lift no denial.
    pub git_add_paths: Vec<Pattern>,
    pub deny: Setting<Vec<Pattern>>,
    pub budget: Setting<u64>,
    pub uncounted: Setting<Vec<Pattern>>,
    pub max_passes: Setting<u32>,
    pub check: Setting<Vec<Check>>,
    /// The `[checks.NAME]` tables, in the order written.
    pub named_checks: Setting<Vec<Check>>,
    pub require: Setting<Vec<String>>,
    pub agent: Setting<AgentChoice>,
    pub model: Setting<String>,
    /// The reviewer's name. An empty one switches off a weaker level's.
    pub review: Setting<String>,
    pub fallback: Setting<Vec<String>>,
    pub agents: BTreeMap<String, AgentDefinition>,
    pub setup: Setting<Vec<String>>,
    pub setup_inputs: Setting<Vec<Pattern>>,
    pub copy: Setting<Vec<Pattern>>,
    pub outputs: Setting<Vec<Pattern>>,
    pub timeout: Setting<Duration>,
    pub agent_timeout: Setting<Duration>,
    pub stable: Setting<u32>,
    pub refactor: Setting<bool>,
    pub jobs: Setting<u32>,
    pub nested_projects: Setting<bool>,
    pub continue_session: Setting<bool>,
    pub max_cost: Setting<f64>,
    pub max_time: Setting<Duration>,
    pub notify: Setting<String>,
    pub sandbox: Setting<Sandbox>,
    pub writable: Setting<Vec<String>>,
    pub after: Vec<Prerequisite>,
    pub id: Option<String>,
    pub gates: Vec<Given<UserGate>>,
    /// By gate. They are checked once every level's gates are known.
    pub answers: BTreeMap<String, Given<String>>,
    /// What this level names but leaves undecided. Each is an error unless a stronger level gives that key.
    pub doubts: Vec<(Key, Problem)>,
    /// Remarks on how a key was read, shown if this level's value is used. Denials add up, so theirs always are.
    pub notes: Vec<(Key, String)>,
}

/// The settings that a spec can give in its own words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Key {
    Allow,
    Deny,
    Budget,
    Check,
    Require,
}

impl Settings {
    pub fn tables(&self) -> impl Iterator<Item = &Check> {
        self.named_checks.iter().flat_map(|tables| &tables.value)
    }

    pub fn gives(&self, key: Key) -> bool {
        match key {
            Key::Allow => self.allow.is_some(),
            Key::Deny => self.deny.is_some(),
            Key::Budget => self.budget.is_some(),
            Key::Check => self.check.is_some() || self.tables().any(|table| !table.always),
            Key::Require => self.require.is_some(),
        }
    }
}

impl AgentChoice {
    pub fn named(name: String) -> Self {
        if name == "manual" { Self::Manual } else { Self::Named(name) }
    }
}

pub fn given<T>(value: T, origin: impl Into<String>) -> Setting<T> {
    Some(Given { value, origin: origin.into() })
}

/// Marks a check that has no timeout of its own, until the plan's is known. No user can give this value.
pub const INHERITED_TIMEOUT: Duration = Duration::ZERO;

pub fn shell_check(command: impl Into<String>) -> Check {
    Check { timeout: INHERITED_TIMEOUT, ..Check::shell(command) }
}

/// Keeps the first item of each key, in order.
pub(super) fn unique<T>(items: impl IntoIterator<Item = T>, key: impl Fn(&T) -> String) -> Vec<T> {
    let mut seen = std::collections::HashSet::new();
    items.into_iter().filter(|item| seen.insert(key(item))).collect()
}
