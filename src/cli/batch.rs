//! `start` with several specs, and `start` or `fix` with several agents.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::Args;
use serde_json::json;

use super::drive;
use super::new_run::{self, NewRunArgs};
use super::planning::{self, AgentArgs};
use super::spec_input::SpecInput;
use crate::engine::run::batch::{self, MOST_RUNS, SpecRuns};
use crate::engine::run::driver::Driver;
use crate::engine::workspace::Workspace;
use crate::model::error::Problem;
use crate::model::event::Goal;
use crate::model::exit::Code;
use crate::model::plan::Amendment;
use crate::model::progress::Unobserved;
use crate::model::text::{count, listed};
use crate::sys::signal;
use crate::ui::batch::{BatchView, Standing};
use crate::ui::console::Console;
use crate::ui::{self, theme};

#[derive(Debug, Args)]
pub struct TurnArgs {
    pub run: String,
    /// The directory of the batch's baselines
    pub baselines: PathBuf,
}

/// `specs` is empty for `fix`.
pub fn begin(
    specs: &[SpecInput],
    goal: Goal,
    args: NewRunArgs,
    parallel: Option<u32>,
    console: Console,
) -> Result<Code> {
    let workspace = Workspace::discover()?;
    let competing = competing(&args.agent)?;
    let specs = plan_all(&workspace, &distinct(specs), &goal, &args, &competing)?;
    let plans = || specs.iter().flatten().map(|(_, request)| &request.plan);
    if args.dry_run {
        match console.json {
            true => {
                let plans: Vec<_> = plans().map(|plan| ui::json::plan(plan)["plan"].take()).collect();
                ui::json::print(json!({ "plans": plans }));
            }
            false => plans().for_each(|plan| new_run::show_plan(plan, goal != Goal::Spec, console)),
        }
        return Ok(Code::Done);
    }
    plans().try_for_each(new_run::require_agent)?;

    signal::catch()?;
    let (runs, parallel) = (plans().count(), parallel.map_or(competing.len(), |it| it as usize));
    let heading = theme::paint(theme::STRONG, format!("{}, {} at a time.", count(runs, "run"), parallel.min(runs)));
    console
        .say(&format!("{heading} To follow them and answer gates: {}", theme::paint(theme::COMMAND, "git loop watch")));
    let finished = batch::run(&workspace, specs, parallel, &BatchView::new(console))?;

    let standings = finished.iter().map(|it| Standing {
        state: &it.record.state,
        summary: &it.summary,
        won: it.won,
        lost: !it.won && finished.iter().any(|rival| rival.spec == it.spec && rival.won),
        error: it.error.as_deref(),
    });
    ui::batch::conclude(&standings.collect::<Vec<_>>(), console);
    finished.iter().for_each(|it| it.record.mark_gate_shown());
    Ok(batch::code(&finished))
}

/// Globs overlap, and a spec named twice would be paid for twice.
fn distinct(specs: &[SpecInput]) -> Vec<Option<&SpecInput>> {
    let mut seen = std::collections::HashSet::new();
    let mut is_new = |path: &Path| seen.insert(path.canonicalize().unwrap_or_else(|_| path.to_owned()));
    let specs: Vec<_> =
        specs.iter().filter(|it| matches!(it, SpecInput::Text(_)) || is_new(it.path())).map(Some).collect();
    if specs.is_empty() { vec![None] } else { specs }
}

/// The flags for each agent alone, with the label that its run's name gets.
fn competing(all: &AgentArgs) -> Result<Vec<(String, AgentArgs)>> {
    if !all.is_race() {
        return Ok(vec![(String::new(), all.clone())]);
    }
    let are_alike = all.agent_cmd.is_empty() && all.agent.iter().all(|name| *name == all.agent[0]);
    if !are_alike && (all.model.is_some() || !all.agent_args.is_empty()) {
        let problem = Problem::usage("--model, and words after --, could be meant for any of the agents in this race");
        return Err(problem.hint("give each its own in .gitloop.toml: [agents.claude] model = \"...\"").into());
    }
    let nobody = AgentArgs { agent: Vec::new(), agent_cmd: Vec::new(), ..all.clone() };
    let named = all.agent.iter().enumerate().map(|(index, name)| {
        let label = match all.agent[..index].iter().filter(|earlier| *earlier == name).count() {
            0 => name.clone(),
            earlier => format!("{name}-{}", earlier + 1),
        };
        (label, AgentArgs { agent: vec![name.clone()], ..nobody.clone() })
    });
    let commands = all.agent_cmd.iter().enumerate().map(|(index, command)| {
        (format!("cmd{}", index + 1), AgentArgs { agent_cmd: vec![command.clone()], ..nobody.clone() })
    });
    Ok(named.chain(commands).collect())
}

/// Every spec is read before any run starts, and all that is wrong is said at once.
fn plan_all(
    workspace: &Workspace,
    specs: &[Option<&SpecInput>],
    goal: &Goal,
    args: &NewRunArgs,
    competing: &[(String, AgentArgs)],
) -> Result<Vec<SpecRuns>> {
    if specs.len() * competing.len() > MOST_RUNS {
        let message = format!("that makes {} runs, and a batch takes {MOST_RUNS}", specs.len() * competing.len());
        return Err(Problem::usage(message).hint("start them in several batches").into());
    }
    if specs.len() > 1 && args.name.is_some() {
        let problem = Problem::usage(format!("--name names one run, and there are {} specs", specs.len()));
        return Err(problem.hint("leave it out: each run is named after its spec").into());
    }
    let (mut planned, mut faults) = (Vec::new(), Vec::new());
    for &spec in specs {
        let request = |(label, agent): &(String, AgentArgs)| {
            let args = NewRunArgs { agent: agent.clone(), ..args.clone() };
            anyhow::Ok((label.clone(), new_run::request(workspace, spec, goal.clone(), args)?))
        };
        match competing.iter().map(request).collect() {
            Ok(runs) => planned.push(runs),
            Err(fault) if specs.len() == 1 => return Err(fault),
            Err(fault) => faults.push((spec.map_or(Path::new(""), SpecInput::path).to_string_lossy(), fault)),
        }
    }
    if faults.is_empty() {
        return Ok(planned);
    }
    let unusable = listed(faults.iter().map(|(spec, _)| spec), 10);
    faults.dedup_by_key(|(_, fault)| fault.to_string());
    faults.iter().for_each(|(_, fault)| _ = ui::error::report(fault));
    Err(Problem::usage(format!("no run was started, because of {unusable}")).into())
}

/// A batch's child: drives one queued run as far as it goes. The batch reads what happened from the journal.
pub fn take_turn(args: TurnArgs, console: Console) -> Result<Code> {
    let workspace = Workspace::discover()?;
    signal::catch()?;
    let mut driver = Driver::open(&workspace, workspace.find_run(Some(&args.run))?, &Unobserved)?;
    if driver.record.state.exit().is_some() {
        return Ok(Code::Done);
    }
    planning::restore_withheld(&driver.workspace.checkout, &mut driver.record)?;
    // Time in the queue does not count toward `max_time`.
    driver.resume(None, Amendment::default())?;
    driver.shared_baselines = Some(args.baselines);
    driver.drive().with_context(|| format!("{} could not go on", args.run))?;
    let (workspace, record) = driver.release();
    if record.state.exit().is_some() {
        drive::announce(&workspace, &record, console);
    }
    Ok(Code::Done)
}
