//! How each agent CLI is started, and what its output means.

mod codex_config;
pub mod edit_guard;
mod gemini_policies;
mod launch;
pub mod lines;
mod opencode_rules;
pub mod own_settings;
mod permissions;
mod preset;
mod refusal;
pub mod stop_hook;
mod stream;
mod warnings;

use anyhow::{Result, bail};

use crate::model::agent::Agent;
use crate::model::error::Problem;
use crate::model::plan::Plan;
pub use launch::{Launcher, Setting};
pub use refusal::{Cause, next_try};
pub use stream::{Dialect, StreamReader};
pub use warnings::warnings;

/// The built-in agents. Each one's program has its name.
pub fn preset_names() -> impl Iterator<Item = &'static str> {
    preset::PRESETS.keys().map(String::as_str)
}

/// Where Claude Code looks for the `/run-spec` skill, from the repository's root.
pub const SKILL_PATH: &str = ".claude/skills/run-spec/SKILL.md";
pub const SKILL: &str = include_str!("run-spec.md");

/// Refuses, before anything is paid for, a plan that asks what its agent cannot do.
pub fn validate(plan: &Plan) -> Result<()> {
    plan.agents().try_for_each(|agent| validate_one(agent, plan))
}

fn validate_one(agent: &Agent, plan: &Plan) -> Result<()> {
    let launcher = Launcher::new(agent)?;
    let name = match agent {
        Agent::Manual => "a manual run",
        Agent::Command(_) => "an agent given as a command",
        Agent::Named(agent) => &agent.name,
    };
    if plan.max_cost.is_some() && !launcher.dialect().reports_cost() {
        bail!(
            Problem::usage(format!("max_cost cannot be kept: {name} reports no cost"))
                .hint("drop max_cost and limit the run with --max-time or --max-passes")
                .hint("or use an agent that reports its cost: claude, opencode or aider")
        );
    }
    Ok(())
}
