//! `start` with several specs, and `start` or `fix` with several agents.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::Args;
use serde_json::json;

use super::new_run::{self, NewRunArgs};
use super::planning::{self, AgentArgs};
use super::spec_input::SpecInput;
use super::{after, drive, run_list};
use crate::engine::run::batch::{self, MOST_RUNS, SpecRuns};
use crate::engine::run::driver::Driver;
use crate::engine::run::list::create::PlannedRun;
use crate::engine::run::list::stack;
use crate::engine::workspace::Workspace;
use crate::model::error::Problem;
use crate::model::event::Goal;
use crate::model::exit::{Code, Exit};
use crate::model::list::List;
use crate::model::plan::Amendment;
use crate::model::progress::Unobserved;
use crate::model::text::{count, listed};
use crate::sys::signal;
use crate::ui::batch::BatchView;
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
    let inputs = distinct(specs);
    let mut specs = plan_all(&workspace, &inputs, &goal, &args, &competing)?;
    let order =
        after::order_specs(&workspace, &inputs, &mut Vec::from_iter(specs.iter_mut().map(|it| &mut it[0].1.plan)))?;
    let is_a_list = order.iter().any(|(_, waits)| !waits.is_empty());
    if is_a_list {
        run_list::check_flags(&args)?;
    }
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
    if is_a_list {
        let (name, title) = ("batch".into(), listed(plans().filter_map(|plan| plan.spec.as_ref()), 3));
        let list = List { name, title, parallel: parallel.unwrap_or(1), ..List::default() };
        return run_list::begin(&workspace, list, in_order(specs, &order), &args, console);
    }
    plans().try_for_each(new_run::require_agent)?;

    signal::catch()?;
    let (runs, parallel) = (plans().count(), parallel.map_or(competing.len(), |it| it as usize));
    console.say(&heading(runs, parallel));
    let finished = batch::run(&workspace, specs, parallel, &BatchView::new(console))?;
    ui::batch::conclude(&finished, console);
    finished.iter().for_each(|it| it.record.mark_gate_shown());
    Ok(batch::code(&finished))
}

pub fn heading(runs: usize, parallel: usize) -> String {
    let heading = theme::paint(theme::STRONG, format!("{}, {} at a time.", count(runs, "run"), parallel.min(runs)));
    format!("{heading} To follow them and answer gates: {}", theme::paint(theme::COMMAND, "git loop watch"))
}

/// `order` has each spec's index with those that it waits for. No spec has more than one run.
fn in_order(mut specs: Vec<SpecRuns>, order: &[(usize, Vec<usize>)]) -> Vec<PlannedRun> {
    let place = |index: &usize| order.iter().position(|(other, _)| other == index);
    let planned = |(index, waits): &(usize, Vec<usize>)| {
        let after = waits.iter().filter_map(place).collect();
        PlannedRun { request: specs[*index].remove(0).1, after, only_verifies: false }
    };
    order.iter().map(planned).collect()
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
    let state = &driver.record.state;
    // A list also takes up a run that was interrupted, whose cap was raised, or whose base is out of date.
    let is_for_the_list = |exit| state.start.member.is_some() && exit != Exit::Stopped;
    if state.landed || !state.exit().is_none_or(is_for_the_list) || !stack::restack(&mut driver)? {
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
