//! Spec, config and flags as one value, frozen when a run starts.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::agent::Agent;
use super::change::Change;
use super::list::GivenTask;
use super::path::RepoPath;
use super::sandbox::{InForce, Sandbox};

/// Stands for a value that stayed on the machine from which the run was pushed. As a command, it fails.
pub const WITHHELD: &str = "[withheld]";
/// The user's own config, within their directory of configs.
pub const OWN_CONFIG: &str = "git-loop/config.toml";
/// The origin of a table that is in the spec or the repository's config.
pub const PROJECT: &str = "the project";

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30 * 60);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Plan {
    pub title: String,
    /// The spec's path from the repository root, or only its file name where it lies outside.
    pub spec: Option<String>,
    /// The spec without its front matter. In a list, the run's own part of it.
    pub prose: String,
    /// What a list says for all its tasks. It may settle a doubt, but asks nothing of this run and lets no test change.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub shared_prose: String,
    /// A list's other tasks and its documents. They are only for the agent to read.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub list_context: String,
    pub criteria: Vec<Criterion>,
    /// With `--tasks`: those of the spec that this run is for, and that `land` marks as done.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tasks: Vec<GivenTask>,
    pub limits: Limits,
    pub max_passes: u32,
    pub checks: Vec<Check>,
    /// `[checks.NAME]` tables that a flag or the spec has overridden. They run only when asked for by name.
    pub other_checks: Vec<Check>,
    /// The checks of a nested project join while the change touches it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub nested_projects: bool,
    /// Tests that must run and pass.
    pub require: Vec<String>,
    /// `None` where no agent was named; only a dry run, a check, an audit or the hook can do without.
    pub agent: Option<Agent>,
    /// Who takes over from an agent that is limited or fails, in order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub fallback: Vec<Agent>,
    /// Reads a green that every rule believes, and may send it back.
    pub review: Option<Agent>,
    /// Shell commands for a new worktree.
    pub setup: Vec<String>,
    /// The files that `setup` reads; empty for any.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub setup_inputs: Vec<Pattern>,
    /// Ignored files to bring from the checkout.
    pub copy: Vec<Pattern>,
    /// Files that checks themselves write.
    pub outputs: Vec<Pattern>,
    /// For `setup`, the user's gates, and a check that names none of its own.
    pub timeout: Duration,
    pub agent_timeout: Duration,
    /// Greens in a row needed, at baseline and on the final snapshot.
    pub stable: u32,
    pub refactor: bool,
    /// Workers that a runner may use; `None` leaves a core free.
    pub jobs: Option<u32>,
    pub gates: Vec<UserGate>,
    /// Standing answers: a gate's name, and its choice.
    pub answers: BTreeMap<String, String>,
    pub continue_session: bool,
    /// In US dollars.
    pub max_cost: Option<f64>,
    pub max_time: Option<Duration>,
    pub notify: Option<String>,
    #[serde(skip_serializing_if = "Narrowing::is_default")]
    pub narrowing: Narrowing,
    pub sandbox: Sandbox,
    /// How that was enforced where the run began. It is for display: each command finds out for itself.
    pub sandbox_in_force: Option<InForce>,
    /// Paths that the sandbox leaves writable: absolute, from `~/`, or from the checkout.
    pub writable: Vec<String>,
    /// Where each setting came from, by its config key: `specs/a.md:12`, `--budget`, `default`.
    pub origins: BTreeMap<String, String>,
    /// What the user should know about how the plan was read, such as a language left out.
    pub notes: Vec<String>,
    /// The specs that this one waits for. They become runs when a batch starts, so they are not stored.
    #[serde(skip)]
    pub after: Vec<Prerequisite>,
    /// What other specs may call this one, besides its file's name.
    #[serde(skip)]
    pub id: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Prerequisite {
    /// A file, or another spec's `id`.
    pub name: String,
    pub origin: String,
    /// YAML front matter is shared with other tools, so there it may name something that is no spec.
    pub is_from_yaml: bool,
}

/// Whether a run may save time with a few tests, a remembered green, or a baseline beside the first turn.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Narrowing {
    #[default]
    WhereItPays,
    Always,
    Never,
}

impl Narrowing {
    fn is_default(&self) -> bool {
        *self == Self::default()
    }
}

/// Where a change may go, and how big it may be.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Limits {
    /// Empty allows everything.
    pub allow: Vec<Pattern>,
    /// `allow` is only a forecast of the files to change, so tests and its manifests' lockfiles are allowed too.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub allows_tests: bool,
    pub deny: Vec<Pattern>,
    /// The spec and `.gitloop.toml`: out of bounds unless allowed by exact name.
    pub protected: Vec<RepoPath>,
    /// Files that the user allowed at a `bounds` gate.
    pub granted: Vec<RepoPath>,
    /// Sets of files of which only a few may change, on top of `allow`.
    pub quotas: Vec<Quota>,
    /// Added plus deleted lines.
    pub budget: u64,
    pub budget_is_default: bool,
    /// Free of the budget; `None` means the well-known lockfiles.
    pub uncounted: Option<Vec<Pattern>>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Quota {
    pub among: Vec<Pattern>,
    /// Never part of the quota, even where `among` covers it.
    pub except: Vec<Pattern>,
    pub most: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, remote = "Self")]
pub struct Pattern {
    /// From the repository root, with no leading `./`.
    pub text: String,
    /// It equals an existing path, so `*` and `[` in it mean themselves.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub literal: bool,
    /// Such as `specs/a.md:12` or `--allow`.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub origin: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Criterion {
    pub text: String,
    pub tests: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Check {
    /// Unique in its plan: the key of `[checks.NAME]`, else the command itself.
    pub name: String,
    pub run: CommandLine,
    /// It comes from a `bash` block, so bash runs it in place of `sh`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub bash: bool,
    pub lock: LockScope,
    pub cwd: RepoPath,
    /// Empty means the whole tree.
    pub inputs: Vec<Pattern>,
    /// A regular expression that the output must match.
    pub success: Option<String>,
    pub expect_failing: Expectation,
    pub hidden: bool,
    /// It runs beside whichever checks a spec or a flag gives.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub always: bool,
    /// It looks at staged files, of which a checker has none.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub reads_staged_files: bool,
    pub metric: Option<Metric>,
    pub timeout: Duration,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum CommandLine {
    /// Runs with `sh -c`.
    Shell(String),
    /// Runs directly.
    Words(Vec<String>),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum LockScope {
    #[default]
    Repo,
    Worktree,
    Named(String),
}

/// Which tests of a check are meant to fail.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Expectation {
    #[default]
    None,
    Exactly(Vec<String>),
    /// The spec says that this command must fail, on exactly the tests that failed in it, and in no other check, at baseline.
    AsAtBaseline,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Metric {
    /// A regular expression whose first group is the number.
    pub pattern: String,
    pub at_least: Option<f64>,
    pub at_most: Option<f64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct UserGate {
    pub name: String,
    pub run: String,
    pub question: String,
}

/// What an answer, or `resume`, changes in the plan.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Amendment {
    pub allow: Vec<Pattern>,
    pub budget: Option<u64>,
    pub max_passes: Option<u32>,
    pub max_cost: Option<f64>,
    pub max_time: Option<Duration>,
    pub agent: Option<Agent>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sandbox: Option<Sandbox>,
    /// Where the agent's settings came from, as in [`Plan::origins`].
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub origins: BTreeMap<String, String>,
}

impl Default for Plan {
    fn default() -> Self {
        Self {
            title: String::new(),
            spec: None,
            prose: String::new(),
            shared_prose: String::new(),
            list_context: String::new(),
            criteria: Vec::new(),
            tasks: Vec::new(),
            limits: Limits::default(),
            max_passes: 5,
            checks: Vec::new(),
            other_checks: Vec::new(),
            nested_projects: false,
            require: Vec::new(),
            agent: None,
            fallback: Vec::new(),
            review: None,
            setup: Vec::new(),
            setup_inputs: Vec::new(),
            copy: Vec::new(),
            outputs: Vec::new(),
            timeout: DEFAULT_TIMEOUT,
            agent_timeout: Duration::from_secs(60 * 60),
            stable: 1,
            refactor: false,
            jobs: None,
            gates: Vec::new(),
            answers: BTreeMap::new(),
            continue_session: false,
            max_cost: None,
            max_time: None,
            notify: None,
            narrowing: Narrowing::default(),
            sandbox: Sandbox::default(),
            sandbox_in_force: None,
            writable: Vec::new(),
            origins: BTreeMap::new(),
            notes: Vec::new(),
            after: Vec::new(),
            id: None,
        }
    }
}

impl Plan {
    pub fn amend(&mut self, amendment: &Amendment) {
        if self.limits.allow.is_empty() && !amendment.allow.is_empty() {
            // An empty list allows everything, so adding to it would otherwise allow less.
            self.limits.allow.push(Pattern::new("."));
        }
        self.limits.allow.extend(amendment.allow.iter().cloned());
        if let Some(budget) = amendment.budget {
            self.limits.budget = budget;
            self.limits.budget_is_default = false;
        }
        self.max_passes = amendment.max_passes.unwrap_or(self.max_passes);
        self.max_cost = amendment.max_cost.or(self.max_cost);
        self.max_time = amendment.max_time.or(self.max_time);
        self.sandbox = amendment.sandbox.unwrap_or(self.sandbox);
        if amendment.agent.is_some() {
            self.agent.clone_from(&amendment.agent);
            let is_anothers =
                |key: &str| self.fallback.iter().chain(&self.review).any(|it| key == format!("agents.{}", it.label()));
            self.origins.retain(|key, _| !is_about_the_agent(key) || is_anothers(key));
            self.origins.extend(amendment.origins.clone());
        }
    }

    /// All that the agent is given to read.
    pub fn whole_text(&self) -> String {
        let parts = [&self.prose, &self.shared_prose, &self.list_context].map(String::as_str);
        Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join("\n\n")
    }

    /// Every agent that the run may start.
    pub fn agents(&self) -> impl Iterator<Item = &Agent> {
        self.agent.iter().chain(&self.fallback).chain(&self.review)
    }

    pub fn agents_mut(&mut self) -> impl Iterator<Item = &mut Agent> {
        self.agent.iter_mut().chain(&mut self.fallback).chain(&mut self.review)
    }

    pub fn agent_origins(&self) -> BTreeMap<String, String> {
        self.origins.clone().into_iter().filter(|(key, _)| is_about_the_agent(key)).collect()
    }

    pub fn check(&self, name: &str) -> Option<&Check> {
        self.checks.iter().find(|check| check.name == name)
    }

    /// Whether a flag gave the setting with this key.
    pub fn is_from_a_flag(&self, key: &str) -> bool {
        self.origins.get(key).is_some_and(|origin| origin.starts_with("--"))
    }

    pub fn is_manual(&self) -> bool {
        self.agent == Some(Agent::Manual)
    }
}

fn is_about_the_agent(key: &str) -> bool {
    matches!(key, "agent" | "model") || key.starts_with("agents.")
}

impl Limits {
    /// The budget of a change for which none applies.
    pub const NO_BUDGET: u64 = u64::MAX;

    /// Ticking a box in the spec is no part of the work: it is in bounds, and costs no lines.
    pub fn is_ticked_spec(&self, change: &Change) -> bool {
        change.only_ticks && self.protected.contains(&change.path)
    }

    /// What follows a count of changed lines: ` of 200`, or nothing.
    pub fn of_budget(&self) -> String {
        if self.budget == Self::NO_BUDGET { String::new() } else { format!(" of {}", self.budget) }
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            allow: Vec::new(),
            allows_tests: false,
            deny: Vec::new(),
            protected: Vec::new(),
            granted: Vec::new(),
            quotas: Vec::new(),
            budget: 200,
            budget_is_default: true,
            uncounted: None,
        }
    }
}

impl Pattern {
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub fn literal(text: impl Into<String>) -> Self {
        Self { literal: true, ..Self::new(text) }
    }

    /// Whether it is just a path, with no wildcard.
    pub fn is_plain(&self) -> bool {
        self.literal || !self.text.contains(['*', '?', '[', '{', '\\'])
    }

    /// Every pattern passes this as it is read, from the user or from a record, so that none fails to compile later.
    pub fn validate(&self) -> Result<(), String> {
        const MOST_BRACES: usize = 50;
        let fault = match self.is_plain() {
            true => return Ok(()),
            false if self.text.matches('{').count() > MOST_BRACES => format!("it has over {MOST_BRACES} braces"),
            false => match globset::Glob::new(self.text.trim_matches('/')) {
                Ok(_) => return Ok(()),
                Err(error) => error.kind().to_string(),
            },
        };
        Err(format!("`{}` is not a valid glob: {fault}", super::text::one_line(&self.text)))
    }
}

impl Serialize for Pattern {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Self::serialize(self, serializer)
    }
}

impl<'de> Deserialize<'de> for Pattern {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let pattern = Self::deserialize(deserializer)?;
        pattern.validate().map(|()| pattern).map_err(serde::de::Error::custom)
    }
}

impl Check {
    pub fn new(run: CommandLine) -> Self {
        Self {
            name: run.to_string(),
            run,
            bash: false,
            lock: LockScope::Repo,
            cwd: RepoPath::default(),
            inputs: Vec::new(),
            success: None,
            expect_failing: Expectation::None,
            hidden: false,
            always: false,
            reads_staged_files: false,
            metric: None,
            timeout: DEFAULT_TIMEOUT,
        }
    }

    pub fn shell(command: impl Into<String>) -> Self {
        Self::new(CommandLine::Shell(command.into()))
    }

    /// Its command as one would type it at the root.
    pub fn with_directory(&self) -> String {
        match self.cwd.is_root() {
            true => self.run.to_string(),
            false => super::text::after_cd(&self.cwd.to_text(), &self.run.to_string()),
        }
    }
}

impl Default for Check {
    fn default() -> Self {
        Self::shell("")
    }
}

/// The command as it would be typed in a shell.
impl std::fmt::Display for CommandLine {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Shell(command) => formatter.write_str(command),
            Self::Words(words) => formatter
                .write_str(&words.iter().map(|word| super::text::shell_word(word)).collect::<Vec<_>>().join(" ")),
        }
    }
}
