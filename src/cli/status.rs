//! `status`.

use anyhow::Result;
use serde_json::json;

use super::args::RunArg;
use crate::engine::run::requests;
use crate::engine::workspace::Workspace;
use crate::model::event::Snapshot;
use crate::model::exit::Code;
use crate::store::record::Record;
use crate::store::summary::Changed;
use crate::sys::lock::Lock;
use crate::sys::user;
use crate::ui::console::Console;
use crate::ui::{self, views};

/// A failure to look is only noted, since the last snapshot can still be shown.
pub(super) fn edits_so_far(workspace: &Workspace, record: &Record) -> Option<Snapshot> {
    requests::edits_so_far(workspace, record).unwrap_or_else(|error| {
        ui::console::to_stderr(&ui::theme::plain(format!("note: this is without the present turn's edits: {error:#}")));
        None
    })
}

pub fn status(args: RunArg, console: Console) -> Result<Code> {
    let workspace = Workspace::discover()?;
    if let Some(all) = workspace.find_list(args.run.as_deref()) {
        return super::run_list::status(&workspace, &all, console);
    }
    let holders = Lock::holders(&workspace.layout.check_locks());
    let run = if args.run.is_some() { Some(workspace.find_run(args.run.as_deref())?) } else { workspace.default_run() };
    let record = run.map(Record::open).transpose()?;
    let edits = record.as_ref().and_then(|record| edits_so_far(&workspace, record));
    let summary = record.as_ref().map(|record| {
        let mut summary = record.summary().locate(&workspace.layout, &record.directory);
        edits.iter().for_each(|edits| summary.changed = Changed::of(&record.state, &edits.changes));
        summary
    });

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
    let run =
        record.as_ref().zip(summary).map(|(record, summary)| views::status(&record.state, &summary, edits.as_ref()));
    let list = record.as_ref().and_then(|record| workspace.list_of(&record.state)).map(|all| ui::run_list::line(&all));
    console.say(&checks.into_iter().chain(run).chain(list).collect::<Vec<_>>().join("\n\n"));
    record.iter().for_each(Record::mark_gate_shown);
    Ok(Code::Done)
}
