//! `list`.

use anyhow::Result;
use clap::Args;

use crate::engine::commands::disk_usage;
use crate::engine::workspace::Workspace;
use crate::model::exit::Code;
use crate::store::record::Record;
use crate::store::run_list::RunList;
use crate::store::summary::Summary;
use crate::ui::console::Console;
use crate::ui::{self, views};

#[derive(Debug, Args)]
pub struct ListArgs {
    /// Also measure the disk that worktrees, caches and records take
    #[arg(long)]
    pub disk: bool,
}

pub fn list(args: ListArgs, console: Console) -> Result<Code> {
    let workspace = Workspace::discover()?;
    let layout = &workspace.layout;
    let mut runs = Vec::new();
    for run in layout.all_runs() {
        // One damaged record must not hide the others.
        runs.extend(Summary::load(layout, &run).inspect_err(|error| _ = ui::error::report(error)));
    }
    runs.sort_by_key(|run| run.started_at);
    let lists = RunList::among(layout, runs.iter().filter(|run| run.member.is_some()).cloned());
    let disk = args.disk.then(|| disk_usage::measure(&workspace));
    match console.json {
        true => {
            // Only the JSON has each gate's evidence.
            let at_gates = runs.iter().filter(|run| run.gate.is_some()).map(|run| layout.run(&run.run));
            let records = at_gates.map(Record::open).collect::<Result<Vec<_>>>()?;
            ui::json::print(ui::json::Runs {
                runs: &runs,
                lists: lists.iter().map(ui::run_list::json).collect(),
                disk,
            });
            records.iter().for_each(Record::mark_gate_shown);
        }
        false => {
            console.say(&(views::list(&runs, &lists) + &ui::disk_usage::under_list(disk.as_deref(), !runs.is_empty())))
        }
    }
    Ok(Code::Done)
}
