//! Taking a list of runs forward, or stopping it, as one thing.

use anyhow::Result;
use serde_json::json;

use super::new_run::NewRunArgs;
use super::{approval, batch as batch_command, drive};
use crate::engine::run::batch::{self, FinishedRun};
use crate::engine::run::driver::Driver;
use crate::engine::run::list::create::{self, PlannedRun};
use crate::engine::run::list::schedule;
use crate::engine::run::start::Origin;
use crate::engine::workspace::Workspace;
use crate::model::error::Problem;
use crate::model::exit::Code;
use crate::model::list::List;
use crate::model::progress::Unobserved;
use crate::model::text::shell_word;
use crate::store::record::Record;
use crate::store::run_list::{ListedRun, RunList};
use crate::sys::signal;
use crate::ui;
use crate::ui::batch::BatchView;
use crate::ui::console::Console;

pub fn check_flags(args: &NewRunArgs) -> Result<(), Problem> {
    if args.agent.is_race() {
        let problem = Problem::usage("runs that wait for each other cannot race");
        return Err(problem.hint("name one agent; `fallback` in .gitloop.toml names who takes over from it"));
    }
    if args.dirty {
        let problem =
            Problem::usage("runs that wait for each other land as commits, so they cannot start with --dirty");
        return Err(problem.hint("commit that work first; the list's own file need not be committed"));
    }
    Ok(())
}

pub fn begin(
    workspace: &Workspace,
    list: List,
    runs: Vec<PlannedRun>,
    args: &NewRunArgs,
    console: Console,
) -> Result<Code> {
    runs.iter().try_for_each(|run| super::new_run::require_agent(&run.request.plan))?;
    signal::catch()?;
    let (view, parallel) = (BatchView::new(console), list.parallel as usize);
    let is_another =
        args.base.is_some() || (args.name.is_some() && workspace.find_list(args.name.as_deref()).is_none());
    let earlier = if is_another { None } else { create::unfinished(workspace, &list, &runs)? };
    let list = match earlier.filter(|earlier| args.name.as_ref().is_none_or(|name| *name == earlier.list.name)) {
        Some(earlier) => {
            console.say(&ui::run_list::goes_on(&earlier));
            create::extend(workspace, &earlier, runs, &view)?
        }
        None => {
            let origin = Origin::of(&workspace.here, args.base.as_deref())?;
            let list = create::create(workspace, list, args.name.is_some(), origin, runs, &view)?;
            console.say(&batch_command::heading(list.size as usize, parallel));
            list
        }
    };
    conclude(workspace, &list, schedule::run(workspace, &list, parallel, &view)?, console)
}

/// Each run that is not green, and not at a gate, is given to `resume`. Then the list goes on.
pub fn resume(
    workspace: &Workspace,
    all: &RunList,
    trust: bool,
    console: Console,
    resume: impl Fn(&mut Driver<'_>) -> Result<()>,
) -> Result<Code> {
    signal::catch()?;
    for task in all.tasks.iter().filter(|task| task.can_be_resumed()) {
        let mut driver = Driver::open(workspace, workspace.layout.run(&task.run.run), &Unobserved)?;
        approval::make_ready(&mut driver, trust, console)?;
        resume(&mut driver)?;
        driver.record.publish()?;
    }
    conclude(workspace, &all.list, schedule_runs(workspace, all, console)?, console)
}

fn schedule_runs(workspace: &Workspace, all: &RunList, console: Console) -> Result<Option<Vec<FinishedRun>>> {
    let view = BatchView::for_names(console, all.tasks.iter().map(|task| &task.run.run));
    schedule::run(workspace, &all.list, all.list.parallel.max(1) as usize, &view)
}

/// Once one of its runs has come to rest with `code`, the list goes on with whatever waited for that.
pub fn go_on_after(workspace: &Workspace, record: &Record, code: Code, console: Console) -> Result<Code> {
    let has_work =
        |all: &RunList| !signal::is_interrupted() && (code == Code::Done || schedule::has_work(&workspace.layout, all));
    let mut finished = None;
    if let Some(all) = workspace.list_of(&record.state).filter(has_work) {
        finished = schedule_runs(workspace, &all, console)?;
    }
    let all = workspace.list_of(&record.state);
    if let Some(all) = &all {
        show(workspace, all, finished.as_deref().unwrap_or_default(), console)?;
    }
    if console.json {
        let own = all.as_ref().and_then(|all| all.task(&record.directory.name)).map(|task| task.run.clone());
        let mut body = json!(own.unwrap_or_else(|| record.summary().locate(&workspace.layout, &record.directory)));
        all.iter().for_each(|all| ui::run_list::add_to_json(&mut body, all, finished.as_deref().unwrap_or_default()));
        ui::json::print(body);
    }
    Ok(finished.map_or(code, |finished| batch::code(&finished)))
}

fn conclude(workspace: &Workspace, list: &List, finished: Option<Vec<FinishedRun>>, console: Console) -> Result<Code> {
    let (Some(finished), Some(all)) = (finished, RunList::load(&workspace.layout, list)) else {
        let problem = Problem::new(Code::Busy, format!("the list {} is already going on", list.name));
        return Err(problem.hint(format!("see where it stands: git loop status {}", shell_word(&list.name))).into());
    };
    show(workspace, &all, &finished, console)?;
    print_json(&all, &finished, console);
    // What is green may be far from all that the file asks for.
    Ok(Some(batch::code(&finished)).filter(|code| *code != Code::Done || !all.lacks_runs()).unwrap_or(Code::Stopped))
}

fn show(workspace: &Workspace, all: &RunList, finished: &[FinishedRun], console: Console) -> Result<()> {
    ui::batch::say_what_needs_a_person(finished, console);
    if let Some(next) = finished.iter().find(|it| it.summary.awaits_step && it.summary.run == all.most_urgent().run.run)
    {
        drive::say_standing(workspace, &next.record, console);
    }
    console.say(&format!("\n{}", ui::run_list::describe(all)));
    finished.iter().for_each(|it| it.record.mark_gate_shown());
    workspace.remember_most_urgent(all)
}

fn print_json(all: &RunList, finished: &[FinishedRun], console: Console) {
    if console.json {
        let mut body = json!({});
        ui::run_list::add_to_json(&mut body, all, finished);
        ui::json::print(body);
    }
}

pub fn status(workspace: &Workspace, all: &RunList, console: Console) -> Result<Code> {
    for task in all.tasks.iter().filter(|task| task.run.gate.is_some()) {
        let record = Record::open(workspace.layout.run(&task.run.run))?;
        record
            .state
            .gate
            .iter()
            .for_each(|gate| console.say(&format!("{}\n", ui::gate::describe(&record.state, gate))));
        record.mark_gate_shown();
    }
    console.say(&ui::run_list::describe(all));
    print_json(all, &[], console);
    Ok(Code::Done)
}

/// A gate stays open.
pub fn stop(workspace: &Workspace, all: &RunList, console: Console) -> Result<Code> {
    schedule::stop(workspace, all, ListedRun::is_unfinished)?;
    let Some(mut now) = RunList::load(&workspace.layout, &all.list) else { return Ok(Code::Done) };
    now.is_going_on = false;
    status(workspace, &now, console)
}
