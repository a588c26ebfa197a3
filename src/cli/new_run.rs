//! What `start` and `fix` share: planning one new run, and beginning it.

use std::path::Path;

use anyhow::Result;
use clap::Args;

use super::drive::carry_on;
use super::planning::{self, AgentArgs, LimitArgs, RuleArgs};
use crate::agent;
use crate::config::Needs;
use crate::engine::run::start;
use crate::engine::workspace::Workspace;
use crate::engine::worktree::sandbox;
use crate::model::error::Problem;
use crate::model::event::Goal;
use crate::model::exit::Code;
use crate::model::plan::Plan;
use crate::sys::signal;
use crate::ui::console::Console;
use crate::ui::terminal::Terminal;
use crate::ui::{self, theme};

#[derive(Clone, Debug, Args)]
pub struct NewRunArgs {
    #[command(flatten)]
    pub agent: AgentArgs,
    #[command(flatten)]
    pub limits: LimitArgs,
    #[command(flatten)]
    pub rules: RuleArgs,
    /// The run's name [default: the spec's]
    #[arg(long, value_name = "RUN")]
    pub name: Option<String>,
    /// The commit to start from [default: HEAD]
    #[arg(long, value_name = "REF", conflicts_with = "dirty")]
    pub base: Option<String>,
    /// Start from the working tree as it is, uncommitted work included
    #[arg(long)]
    pub dirty: bool,
    /// Show the plan, and where each value came from; run nothing
    #[arg(long)]
    pub dry_run: bool,
}

pub(super) fn begin(spec: Option<&Path>, goal: Goal, args: NewRunArgs, console: Console) -> Result<Code> {
    let workspace = Workspace::discover()?;
    let plan = plan(&workspace, spec, &goal, &args)?;
    let NewRunArgs { name, base, dirty, dry_run, .. } = args;
    if dry_run {
        show_plan(&plan, console);
        return Ok(Code::Done);
    }
    require_agent(&plan)?;
    signal::catch()?;
    let terminal = Terminal::new(console.json);
    let driver = start::start(&workspace, start::Request { plan, goal, name, base, dirty }, &terminal)?;
    carry_on(driver, &terminal)
}

pub(super) fn plan(workspace: &Workspace, spec: Option<&Path>, goal: &Goal, args: &NewRunArgs) -> Result<Plan> {
    let NewRunArgs { agent, limits, rules, .. } = args.clone();
    let mut plan =
        planning::plan_here(&workspace.here, spec, planning::flags(agent, limits, rules), Needs::Everything)?;
    if let Goal::Fix { flaky: Some(runs), .. } = *goal {
        plan.stable = plan.stable.max(runs);
    }
    agent::validate(&plan)?;
    plan.notes.extend(agent::warnings(&plan));
    plan.sandbox_in_force = Some(sandbox::in_force(plan.sandbox)?);
    plan.notes.extend(sandbox::missing_writable(&plan, workspace.checkout.root()));
    Ok(plan)
}

pub(super) fn show_plan(plan: &Plan, console: Console) {
    match console.json {
        true => ui::json::print(ui::json::plan(plan)),
        false => {
            let title = theme::paint(theme::STRONG, if plan.title.is_empty() { "The plan" } else { &plan.title });
            let lines = ui::plan::describe(plan, plan.spec.is_none() && plan.limits.allow.is_empty(), true);
            console.say(&format!("{title}\n{}", lines.join("\n")));
        }
    }
}

pub(super) fn require_agent(plan: &Plan) -> Result<()> {
    if plan.agent.is_none() {
        return Err(Problem::usage("no agent is named, and none is ever guessed, since agents cost money")
            .hint("add --agent NAME (claude, codex, opencode, gemini, aider), --agent-cmd CMD, or --manual")
            .hint("or set it once, in .gitloop.toml: agent = \"claude\"")
            .into());
    }
    Ok(())
}
