//! `start FILE --tasks`.

use std::path::Path;

use anyhow::Result;

use super::new_run::{self, NewRunArgs};
use super::spec_input::SpecInput;
use super::{planning, run_list};
use crate::config::{self, Flags, Needs};
use crate::engine::run::list::create::PlannedRun;
use crate::engine::run::start;
use crate::engine::workspace::Workspace;
use crate::git::Repo;
use crate::model::error::Problem;
use crate::model::event::Goal;
use crate::model::exit::Code;
use crate::model::list::{GivenTask, List};
use crate::model::plan::Plan;
use crate::ui::console::Console;
use crate::ui::{self, theme};

/// Most tools give the file one of these names, and name its directory after the work.
const GENERIC_NAMES: [&str; 2] = ["tasks", "plan"];
const WORDS_OF_A_NAME: usize = 8;

pub fn start(spec: &SpecInput, args: NewRunArgs, parallel: Option<u32>, console: Console) -> Result<Code> {
    let workspace = Workspace::discover()?;
    run_list::check_flags(&args)?;
    let flags = planning::flags(args.agent.clone(), args.limits.clone(), args.rules.clone());
    let (tasks, plans) = plan(&workspace.here, spec, flags)?;
    let mut runs = Vec::new();
    for (group, plan) in tasks.groups.iter().zip(plans) {
        let (plan, spec_copy) = (new_run::complete(&workspace, plan, &Goal::Spec)?, spec.copy(&workspace.here)?);
        let request = start::Request { plan, goal: Goal::Spec, name: None, base: None, dirty: false, spec_copy };
        let (after, only_verifies) = (group.after.clone(), group.only_verifies);
        runs.push(PlannedRun { request, after, only_verifies });
    }
    let plans: Vec<_> = runs.iter().map(|run| &run.request.plan).collect();
    if args.dry_run {
        ui::task_list::show(&tasks, &plans, console);
        return Ok(Code::Done);
    }
    tasks.notes.iter().for_each(|note| console.say(&ui::plan::field("note", &theme::plain(note))));
    let file = plans.first().and_then(|plan| plan.spec.clone());
    // A cap from a file is each run's own, as it is for any spec.
    let is_shared = |key: &str| plans.iter().all(|plan| plan.is_from_a_flag(key) || !plan.origins.contains_key(key));
    let list = List {
        name: args.name.clone().unwrap_or_else(|| name_after(file.as_deref())),
        title: tasks.title.clone(),
        parallel: parallel.unwrap_or(1),
        shares_cost: is_shared("max_cost"),
        shares_time: is_shared("max_time"),
        file,
        ..List::default()
    };
    run_list::begin(&workspace, list, runs, &args, console)
}

/// The list, and a plan for each of its groups.
fn plan(here: &Repo, spec: &SpecInput, flags: Flags) -> Result<(config::tasks::TaskList, Vec<Plan>)> {
    let source = spec.read(here)?;
    let list = config::tasks::read(&source)?;
    let plans = |request: config::Request<'_>| config::tasks::plans(&list, request);
    let plans = planning::with_request(here, Some(source), flags, Needs::Everything, plans)?;
    Ok((list, plans))
}

/// The plan that the file gives now for the run with these tasks.
pub fn plan_again(here: &Repo, spec: &SpecInput, flags: Flags, tasks: &[GivenTask]) -> Result<Plan> {
    let (list, mut plans) = plan(here, spec, flags)?;
    let first = tasks.iter().find_map(|task| list.find(&task.key).filter(|&index| !list.tasks[index].done));
    let position =
        list.groups.iter().position(|group| first.is_some_and(|it| group.tasks.contains(&it))).ok_or_else(|| {
            Problem::usage(format!("{} no longer has this run's tasks open, under their titles", spec.path().display()))
                .hint("put them back as they were, or start the list again")
        })?;
    Ok(plans.swap_remove(position))
}

fn name_after(file: Option<&str>) -> String {
    let file = Path::new(file.unwrap_or(GENERIC_NAMES[0]));
    let mut names =
        file.file_stem().into_iter().chain(file.parent().and_then(Path::file_name)).filter_map(|it| it.to_str());
    let stem = names.next().unwrap_or_default();
    let directory = names.next().filter(|_| GENERIC_NAMES.contains(&stem));
    start::name_of(&directory.unwrap_or(stem).to_lowercase(), WORDS_OF_A_NAME)
}
