//! `start`, `fix`, `answer`, `resume`, `step` and `stop`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;

use super::args::RunArg;
use super::batch;
use super::planning::{self, AgentArgs, LimitArgs, RuleArgs};
use super::share::{self, TrustArg};
use crate::agent;
use crate::config::Needs;
use crate::engine::run::driver::Driver;
use crate::engine::run::{control, notify, start};
use crate::engine::workspace::Workspace;
use crate::engine::worktree::sandbox;
use crate::model::error::Problem;
use crate::model::event::Goal;
use crate::model::exit::{Code, Exit};
use crate::model::plan::{Amendment, Plan};
use crate::rules::brief;
use crate::store::record::Record;
use crate::sys::signal;
use crate::ui::console::Console;
use crate::ui::terminal::Terminal;
use crate::ui::{self, theme};

#[derive(Debug, Args)]
pub struct StartArgs {
    /// A Markdown file: what to build, where, how big, and how to verify it. Several make a batch
    #[arg(value_name = "SPEC", required = true)]
    pub specs: Vec<PathBuf>,
    /// The most runs that go on at once [default: one for each agent]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub parallel: Option<u32>,
    #[command(flatten)]
    pub run: NewRunArgs,
}

#[derive(Debug, Args)]
pub struct FixArgs {
    /// Fix this test, rather than the first that fails
    #[arg(long, value_name = "ID")]
    pub test: Option<String>,
    /// Go on to the next failing test, one at a time, until none is left
    #[arg(long)]
    pub all: bool,
    /// Run the suite up to N times to find a flaky test; the fix then needs N greens in a row
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(2..))]
    pub flaky: Option<u32>,
    #[command(flatten)]
    pub run: NewRunArgs,
}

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

#[derive(Debug, Args)]
#[command(override_usage = "git loop answer [OPTIONS] [RUN] <CHOICE> --why <TEXT>")]
pub struct AnswerArgs {
    /// The run, where it is not your latest; then the choice, by name or by letter
    #[arg(value_name = "[RUN] CHOICE", num_args = 1..=2, required = true)]
    pub words: Vec<String>,
    /// Your reason, for the log and the agent's next brief
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub why: Option<String>,
    #[command(flatten)]
    pub limits: LimitArgs,
    /// Only put the answer on record; `resume` goes on, here or wherever the run is pushed to
    #[arg(long)]
    pub later: bool,
    #[command(flatten)]
    pub trust: TrustArg,
}

#[derive(Debug, Args)]
pub struct ResumeArgs {
    #[command(flatten)]
    pub run: RunArg,
    /// A review comment: the agent gets it with one more pass, even in a green run
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub why: Option<String>,
    #[command(flatten)]
    pub limits: LimitArgs,
    #[command(flatten)]
    pub trust: TrustArg,
    #[command(flatten)]
    pub agent: AgentArgs,
}

pub fn start(args: StartArgs, console: Console) -> Result<Code> {
    match &args.specs[..] {
        [spec] if args.parallel.is_none() && !args.run.agent.is_race() => {
            begin(Some(spec), Goal::Spec, args.run, console)
        }
        specs => batch::begin(specs, Goal::Spec, args.run, args.parallel, console),
    }
}

pub fn fix(args: FixArgs, console: Console) -> Result<Code> {
    let goal = Goal::Fix { test: args.test, all: args.all, flaky: args.flaky };
    match args.run.agent.is_race() {
        true => batch::begin(&[], goal, args.run, None, console),
        false => begin(None, goal, args.run, console),
    }
}

fn begin(spec: Option<&Path>, goal: Goal, args: NewRunArgs, console: Console) -> Result<Code> {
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

/// Takes the run that `name` means, lets `first` act on it, and goes on.
fn take_over(
    name: Option<&str>,
    trust: bool,
    console: Console,
    first: impl FnOnce(&mut Driver<'_>) -> Result<()>,
) -> Result<Code> {
    let workspace = Workspace::discover()?;
    signal::catch()?;
    let terminal = Terminal::new(console.json);
    let mut driver = Driver::open(&workspace, workspace.find_run(name)?, &terminal)?;
    share::make_ready(&mut driver, trust, console)?;
    first(&mut driver)?;
    carry_on(driver, &terminal)
}

pub fn answer(mut args: AnswerArgs, console: Console) -> Result<Code> {
    let choice = args.words.pop().unwrap_or_default();
    let name = args.words.first().map(String::as_str);
    let put_on_record = |driver: &mut Driver<'_>| {
        refuse_unshown_gate(&driver.record, console)?;
        let amendment = args.limits.amendment(&driver.workspace.here)?;
        driver.answer(&choice, &args.why.unwrap_or_default(), amendment)
    };
    if !args.later {
        return take_over(name, args.trust.trust, console, put_on_record);
    }
    let (workspace, terminal) = (Workspace::discover()?, Terminal::new(console.json));
    let mut driver = Driver::open(&workspace, workspace.find_run(name)?, &terminal)?;
    put_on_record(&mut driver)?;
    driver.pause()?;
    conclude(&workspace, &driver.record, console);
    Ok(Code::Done)
}

/// An answer that is repeated after a kill was meant for the gate before, so it must not settle the next.
fn refuse_unshown_gate(record: &Record, console: Console) -> Result<()> {
    let Some(gate) = record.state.gate.as_ref().filter(|_| record.has_unshown_gate()) else { return Ok(()) };
    console.say(&format!(
        "{}\n\n{}",
        ui::gate::describe(&record.state, gate),
        ui::gate::answer_commands(&record.state, gate)
    ));
    record.mark_gate_shown();
    let problem = Problem::new(Code::Gate, format!("nobody had seen this {} gate, so it is not answered", gate.name));
    Err(problem.hint("read it, and answer again").into())
}

pub fn resume(args: ResumeArgs, console: Console) -> Result<Code> {
    take_over(args.run.run.as_deref(), args.trust.trust, console, |driver| {
        let (here, mut plan) = (&driver.workspace.here, driver.record.state.plan.clone());
        let amendment = Amendment { sandbox: args.agent.sandbox, ..args.limits.amendment(here)? };
        let amendment = args.agent.successor(here, &plan, amendment)?;
        plan.amend(&amendment);
        agent::validate(&plan)?;
        sandbox::in_force(plan.sandbox)?;
        driver.resume(args.why, amendment)
    })
}

pub fn step(args: RunArg, console: Console) -> Result<Code> {
    take_over(args.run.as_deref(), false, console, |driver| driver.step())
}

pub fn stop(args: RunArg, console: Console) -> Result<Code> {
    let workspace = Workspace::discover()?;
    signal::catch()?;
    let (record, is_news) = control::stop(&workspace, workspace.find_run(args.run.as_deref())?)?;
    if is_news && !record.directory.unapproved().exists() {
        announce(&workspace, &record, console);
    }
    conclude(&workspace, &record, console);
    Ok(Code::Done)
}

/// Drives the run, asking at each gate where a person is there to answer.
fn carry_on<'a>(mut driver: Driver<'a>, terminal: &'a Terminal) -> Result<Code> {
    let console = terminal.console;
    loop {
        let was_at_rest = driver.record.state.exit().is_some();
        let driven = driver.drive();
        terminal.spin("");
        driven?;
        // While a gate waits, anyone may answer it from anywhere.
        let (workspace, record) = driver.release();
        let gate = record.state.gate.as_ref().filter(|_| console.can_ask() && !signal::is_interrupted());
        // `notify` may be slow, or lead to an answer, so the run's standing is printed first.
        let code = match gate {
            Some(gate) => {
                console.say(&format!("\n{}", ui::gate::describe(&record.state, gate)));
                record.mark_gate_shown();
                Code::Gate
            }
            None => conclude(&workspace, &record, console),
        };
        if !was_at_rest && record.state.exit().is_some() {
            announce(&workspace, &record, console);
        }
        let Some(gate) = gate else { return Ok(code) };
        let is_answered = || {
            record.is_behind() && Record::open(record.directory.clone()).is_ok_and(|now| !now.is_at_same_gate(&record))
        };
        let reply = ui::gate::prompt(console, gate, &is_answered);
        if is_answered() {
            console.say("The gate was answered elsewhere, and the run goes on there.");
            return Ok(Code::Gate);
        }
        let Some(reply) = reply else {
            let summary = record.summary().locate(&workspace.layout, &record.directory);
            console.say(&ui::gate::answer_commands(&record.state, gate));
            console.say(&ui::outcome::last_line(&record.state, &summary));
            return Ok(Code::Gate);
        };
        driver = Driver::open(&workspace, record.directory.clone(), terminal)?;
        share::make_ready(&mut driver, false, console)?;
        driver.answer(&reply.choice, &reply.why, reply.amendment)?;
    }
}

/// Calls the user, who may be away, to a gate or an exit. A `notify` that fails changes nothing about the run.
pub(super) fn announce(workspace: &Workspace, record: &Record, console: Console) {
    console.ring();
    if record.state.plan.notify.is_some() {
        // Its input has the gate.
        record.mark_gate_shown();
    }
    let json = || ui::json::render(record.summary().locate(&workspace.layout, &record.directory));
    if let Err(error) = notify::send(workspace, &record.state, json) {
        ui::console::to_stderr(&theme::paint(theme::WARY, format!("{error:#}")));
    }
}

/// Says how the run stands, and returns the code for that.
pub(super) fn conclude(workspace: &Workspace, record: &Record, console: Console) -> Code {
    let (state, summary) = (&record.state, record.summary().locate(&workspace.layout, &record.directory));
    if summary.awaits_step {
        console.say(&format!("\n{}", theme::plain(brief::brief(state).trim_end())));
    }
    console.say(&format!("\n{}", ui::outcome::describe(state, &summary)));
    if console.json {
        ui::json::print(&summary);
    }
    record.mark_gate_shown();
    summary.exit.map_or(if state.passes() == 0 { Code::Done } else { Code::Red }, Exit::code)
}
