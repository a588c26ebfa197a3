//! `watch`. It reads records, and leaves every change to the commands that a person would type.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::args::RunArg;
use crate::engine::commands::review::Reviewer;
use crate::engine::workspace::Workspace;
use crate::model::error::Problem;
use crate::model::exit::Code;
use crate::store::live;
use crate::store::record::Record;
use crate::store::run_index::RunIndex;
use crate::sys::background::Background;
use crate::sys::{process, signal};
use crate::ui::console::Console;
use crate::ui::watch::{Detail, Order, Pane, Screen, View};

const TICK: Duration = Duration::from_millis(200);
/// Clocks on the screen move on even when nothing else does.
const CLOCK: Duration = Duration::from_secs(1);

pub fn watch(args: RunArg, console: Console) -> Result<Code> {
    let workspace = Workspace::discover()?;
    let first = args.run.map(|name| workspace.find_run_or_list(Some(&name))).transpose()?.or(workspace.run_here());
    if !console.can_ask() || std::env::var_os("TERM").is_some_and(|term| term == "dumb") {
        let cause = if console.json { "has no JSON form" } else { "needs a terminal" };
        let problem = Problem::usage(format!("watch {cause}")).hint("see every run once: git loop list [--json]");
        return Err(problem.hint("see one run, and its gate: git loop status RUN").into());
    }
    signal::catch()?;
    let program = process::own_program()?;
    let mut run_index = RunIndex::new(workspace.layout.clone());
    let mut view = View::new(first.map(|run| run.name));
    let mut commands: Vec<Background> = Vec::new();
    let mut screen = Screen::open()?;
    let mut drawn: Option<Instant> = None;

    while !signal::is_interrupted() && screen.is_there() {
        let mut is_stale = run_index.refresh() | follow(&workspace, &run_index, &mut view);
        commands.retain_mut(|command| {
            let Some((status, said)) = command.ended() else { return true };
            // A gate or the cap is a failing exit too, but only an error writes to stderr.
            if !status.success() && !said.is_empty() {
                view.complain(&said);
                is_stale = true;
            }
            false
        });
        if is_stale || drawn.is_none_or(|drawn| drawn.elapsed() >= CLOCK) {
            screen.draw(&run_index, &mut view)?;
            drawn = Some(Instant::now());
        }
        let Some(event) = screen.next_event(TICK) else { continue };
        drawn = None;
        // The gate may have been answered elsewhere since the last look, and another opened in its place.
        run_index.refresh();
        follow(&workspace, &run_index, &mut view);
        let words = match view.handle(event, &run_index) {
            None => continue,
            Some(Order::Quit) => return Ok(Code::Done),
            Some(Order::Answer { run, choice, why }) => {
                view.detail.iter().for_each(|detail| detail.record.mark_gate_shown());
                vec!["answer".into(), format!("--why={why}"), run, choice]
            }
            Some(Order::Resume(run)) => vec!["resume".into(), run],
            Some(Order::Stop(run)) => vec!["stop".into(), run],
        };
        match Background::start(program.as_os_str(), &words, workspace.checkout.root()) {
            Ok(command) => commands.push(command),
            Err(error) => view.complain(&format!("{error:#}")),
        }
    }
    Ok(Code::Stopped)
}

/// Reads as much of the selected run as its pane shows. Returns whether any of that is new.
fn follow(workspace: &Workspace, run_index: &RunIndex, view: &mut View) -> bool {
    let Some(listing) = view.selected(run_index) else { return view.show(None) };
    let is_it = |detail: &Detail| detail.record.directory.name == listing.summary.run;
    let mut is_new = false;
    if view.detail.as_ref().is_none_or(|detail| !is_it(detail) || detail.journal_length != listing.journal_length) {
        let record = Record::open(workspace.layout.run(&listing.summary.run)).ok();
        is_new = view.show(record.map(|record| Detail::new(record, listing.journal_length)));
    }
    let pane = view.pane();
    let Some(detail) = &mut view.detail else { return is_new };
    match pane {
        Pane::Diff if detail.diff.is_none() => {
            detail.diff = Some(Reviewer::new(workspace, &detail.record).ok().and_then(|it| it.whole_diff()));
            true
        }
        Pane::Output => {
            let (file, heading) = match running_check(&detail.record).filter(|_| listing.activity.is_some()) {
                Some((file, check)) => (file, format!("$ {check}\n")),
                None => (detail.record.directory.live_output(), String::new()),
            };
            let version = file.metadata().and_then(|it| Ok((it.len(), it.modified()?))).ok();
            let has_grown = std::mem::replace(&mut detail.output_version, version) != version;
            if has_grown {
                detail.output = heading + &live::tail(&file);
            }
            is_new || has_grown
        }
        _ => is_new,
    }
}

/// The output file of the last check to have begun since the journal's last entry, and its command.
fn running_check(record: &Record) -> Option<(PathBuf, String)> {
    let checks = record.state.plan.checks.iter().enumerate().rev().filter(|(_, check)| !check.hidden);
    checks.map(|(index, check)| (record.next_output(index), check.run.to_string())).find(|(file, _)| file.exists())
}
