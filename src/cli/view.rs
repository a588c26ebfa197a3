//! `status`, `list`, `log` and `diff`, which change nothing.

use anyhow::Result;
use bstr::ByteSlice;
use clap::Args;
use serde_json::json;

use super::args::RunArg;
use crate::engine::commands::disk_usage;
use crate::engine::workspace::Workspace;
use crate::model::exit::Code;
use crate::store::record::Record;
use crate::store::summary::Summary;
use crate::sys::lock::Lock;
use crate::sys::user;
use crate::ui::console::Console;
use crate::ui::{self, views};

#[derive(Debug, Args)]
pub struct DiffArgs {
    #[command(flatten)]
    pub run: RunArg,
    /// Show only how much each file changed
    #[arg(long)]
    pub stat: bool,
}

#[derive(Debug, Args)]
pub struct ListArgs {
    /// Also measure the disk that worktrees, caches and records take
    #[arg(long)]
    pub disk: bool,
}

pub fn status(args: RunArg, console: Console) -> Result<Code> {
    let workspace = Workspace::discover()?;
    let holders = Lock::holders(&workspace.layout.check_locks());
    let run = if args.run.is_some() { Some(workspace.find_run(args.run.as_deref())?) } else { workspace.default_run() };
    let record = run.map(Record::open).transpose()?;
    let summary = record.as_ref().map(|record| record.summary().locate(&workspace.layout, &record.directory));

    if console.json {
        let running = holders.iter().map(|it| {
            json!({"name": it.what, "user": user::name_of(it.uid), "pid": it.pid, "directory": it.directory, "since": it.since})
        });
        let mut body = summary.map_or_else(|| json!({"run": null, "exit": null}), |summary| json!(summary));
        body["running_checks"] = running.collect();
        ui::json::print(body);
        record.iter().for_each(Record::mark_gate_shown);
        return Ok(Code::Done);
    }
    let checks =
        (record.is_none() || (args.run.is_none() && !holders.is_empty())).then(|| views::running_checks(&holders));
    let run = record.as_ref().zip(summary).map(|(record, summary)| views::status(&record.state, &summary));
    console.say(&checks.into_iter().chain(run).collect::<Vec<_>>().join("\n\n"));
    record.iter().for_each(Record::mark_gate_shown);
    Ok(Code::Done)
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
    let disk = args.disk.then(|| disk_usage::measure(&workspace));
    match console.json {
        true => {
            // Only the JSON has each gate's evidence.
            let at_gates = runs.iter().filter(|run| run.gate.is_some()).map(|run| layout.run(&run.run));
            let records = at_gates.map(Record::open).collect::<Result<Vec<_>>>()?;
            ui::json::print(ui::json::Runs { runs: &runs, disk });
            records.iter().for_each(Record::mark_gate_shown);
        }
        false => console.say(&(views::list(&runs) + &ui::disk_usage::under_list(disk.as_deref(), !runs.is_empty()))),
    }
    Ok(Code::Done)
}

pub fn log(args: RunArg, console: Console) -> Result<Code> {
    let record = Record::open(Workspace::discover()?.find_run(args.run.as_deref())?)?;
    match console.json {
        true => ui::json::print(
            json!({"run": record.directory.name, "log": record.directory.log().to_string_lossy(), "text": record.log()}),
        ),
        false => console.document(&record.log()),
    }
    Ok(Code::Done)
}

pub fn diff(args: DiffArgs, console: Console) -> Result<Code> {
    let workspace = Workspace::discover()?;
    let state = Record::open(workspace.find_run(args.run.run.as_deref())?)?.state;
    let (base, head) = (&state.start.base, state.head());
    let stat = args.stat.then_some("--stat");
    if console.json {
        let diff =
            workspace.here.git(&["diff-tree", "-r", "-M", stat.unwrap_or("--patch")]).args([base, head]).run()?;
        ui::json::print(json!({"run": state.start.run, "base": base, "head": head, "diff": diff.to_str_lossy()}));
        return Ok(Code::Done);
    }
    // Git's own diff, for the user's pager and colours.
    let shown = workspace
        .here
        .git_as_configured(&["diff"])
        .with_own_umask()
        .args(stat)
        .args([base, head])
        .arg("--")
        .interactively()?;
    Ok(if shown.code().is_none_or(|code| matches!(code, 0 | 141)) { Code::Done } else { Code::Usage })
}
