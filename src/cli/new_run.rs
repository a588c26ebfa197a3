//! What `start` and `fix` share: planning one new run, and beginning it.

use anyhow::Result;
use clap::Args;

use super::after;
use super::drive::carry_on;
use super::planning::{self, AgentArgs, LimitArgs, RuleArgs};
use super::spec_input::SpecInput;
use crate::agent;
use crate::config::{self, Needs};
use crate::engine::run::start;
use crate::engine::workspace::Workspace;
use crate::engine::worktree::sandbox;
use crate::model::error::{Problem, with_hint};
use crate::model::event::Goal;
use crate::model::exit::Code;
use crate::model::plan::{Narrowing, Plan};
use crate::model::text::count;
use crate::rules::unread;
use crate::sys::disk::Disk;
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

pub(super) fn begin(spec: Option<&SpecInput>, goal: Goal, args: NewRunArgs, console: Console) -> Result<Code> {
    let workspace = Workspace::discover()?;
    let mut request = request(&workspace, spec, goal, args.clone())?;
    after::order_specs(&workspace, &[spec], &mut [&mut request.plan])?;
    if args.dry_run {
        show_plan(&request.plan, spec.is_none(), console);
        return Ok(Code::Done);
    }
    require_agent(&request.plan)?;
    signal::catch()?;
    let terminal = Terminal::new(console.json);
    carry_on(start::start(&workspace, request, &terminal)?, &terminal)
}

pub(super) fn request(
    workspace: &Workspace,
    spec: Option<&SpecInput>,
    goal: Goal,
    args: NewRunArgs,
) -> Result<start::Request> {
    let (here, NewRunArgs { agent, limits, rules, name, base, dirty, .. }) = (&workspace.here, args);
    let source = spec.map(|spec| spec.read(here)).transpose()?;
    let open_tasks = source.as_ref().and_then(config::tasks::open_tasks);
    let hint =
        open_tasks.map(|open| format!("it lists {}; --tasks gives them runs of their own", count(open, "open task")));
    let planned = planning::plan_from(here, source, planning::flags(agent, limits, rules), Needs::Everything);
    let mut plan = planned.map_err(|error| with_hint(error, hint.clone()))?;
    plan.notes.extend(hint);
    let spec_copy = spec.map(|spec| spec.copy(here)).transpose()?.flatten();
    Ok(start::Request { plan: complete(workspace, plan, &goal)?, goal, name, base, dirty, spec_copy })
}

/// Adds what the goal and this machine have to say.
pub(super) fn complete(workspace: &Workspace, mut plan: Plan, goal: &Goal) -> Result<Plan> {
    if let Goal::Fix { flaky: Some(runs), .. } = *goal {
        plan.stable = plan.stable.max(runs);
    }
    plan.narrowing = match std::env::var("GIT_LOOP_NARROW").unwrap_or_default().as_str() {
        "" => Narrowing::WhereItPays,
        "always" => Narrowing::Always,
        "never" => Narrowing::Never,
        _ => return Err(Problem::usage("GIT_LOOP_NARROW is neither `always` nor `never`").hint("unset it").into()),
    };
    agent::validate(&plan)?;
    plan.notes.extend(agent::warnings(&plan, workspace.checkout.root()));
    plan.notes.extend(unread::note(&plan, &Disk(workspace.here.root())));
    plan.sandbox_in_force = Some(sandbox::in_force(plan.sandbox)?);
    plan.notes.extend(sandbox::missing_writable(&plan, workspace.checkout.root()));
    Ok(plan)
}

pub(super) fn show_plan(plan: &Plan, is_fix: bool, console: Console) {
    match console.json {
        true => ui::json::print(ui::json::plan(plan)),
        false => {
            let title = theme::paint(theme::STRONG, if plan.title.is_empty() { "The plan" } else { &plan.title });
            let lines = ui::plan::describe(plan, is_fix && plan.limits.allow.is_empty(), true);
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
