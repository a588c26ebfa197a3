//! `land`.

use anyhow::Result;
use clap::Args;
use serde_json::{Value, json};

use super::approval::{self, TrustArg};
use super::args::RunArg;
use super::planning;
use crate::config::tasks::mark_done;
use crate::engine::commands::land::{self, order};
use crate::engine::run::driver::Driver;
use crate::engine::workspace::Workspace;
use crate::model::error::{Problem, with_hint};
use crate::model::exit::Code;
use crate::model::text;
use crate::store::layout::RunDirectory;
use crate::store::record::Record;
use crate::sys::signal;
use crate::ui::console::Console;
use crate::ui::terminal::Terminal;
use crate::ui::{self, theme};

#[derive(Debug, Args)]
pub struct LandArgs {
    #[command(flatten)]
    pub run: RunArg,
    /// The commit's message, above its trailers [default: the spec's title]
    #[arg(short, long, value_name = "TEXT", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub message: Option<String>,
    /// Land all your green runs, or those of RUN's list, in order and as one commit each
    #[arg(long, conflicts_with = "message")]
    pub all: bool,
    /// Land what was judged green, and leave out edits that were made to the run's files since
    #[arg(long)]
    pub as_judged: bool,
    #[command(flatten)]
    pub trust: TrustArg,
}

pub fn land(args: LandArgs, console: Console) -> Result<Code> {
    let workspace = Workspace::discover()?;
    signal::catch()?;
    let name = args.run.run.as_deref();
    if args.all || (args.message.is_none() && workspace.find_list(name).is_some()) {
        return land_all(&workspace, &args, console);
    }
    let (record, body) = land_one(&workspace, workspace.find_run(name)?, &args, console)?;
    console.say(&match workspace.list_of(&record.state) {
        Some(all) => ui::run_list::line(&all),
        None => ui::outcome::last_line(&record.summary().locate(&workspace.layout, &record.directory)),
    });
    if console.json {
        ui::json::print(body);
    }
    Ok(Code::Done)
}

/// Stops at the first run that cannot land. Repeating the command goes on from there.
fn land_all(workspace: &Workspace, args: &LandArgs, console: Console) -> Result<Code> {
    let named =
        args.run.run.as_deref().map(|name| Record::open(workspace.find_run_or_list(Some(name))?)).transpose()?;
    let order = match named.map(|record| (workspace.list_of(&record.state), record.directory.name)) {
        Some((Some(all), _)) => order::of_list(&all),
        Some((None, run)) => order::Order { runs: vec![run], left: Vec::new() },
        None => order::of_all(workspace)?,
    };
    for (run, why) in &order.left {
        console.say(&theme::paint(theme::WARY, format!("{run} is green, but stays, since {why}")));
    }
    let (mut bodies, mut last) = (Vec::new(), None);
    for run in &order.runs {
        let (record, body) = land_one(workspace, workspace.layout.run(run), args, console).map_err(|error| {
            let landed = text::listed(&order.runs[..bodies.len()], usize::MAX);
            with_hint(error, (!landed.is_empty()).then(|| format!("these landed before it, and stay: {landed}")))
        })?;
        bodies.push(body);
        last = Some(record);
    }
    let Some(last) = last else {
        let problem = Problem::refused("no run is ready to land").hint("see where they stand: git loop list");
        return Err(problem.hint("to land one again that this branch no longer has: git loop land RUN").into());
    };
    console.say(&match workspace.list_of(&last.state) {
        Some(all) => ui::run_list::line(&all),
        None => format!("Next: {}", theme::paint(theme::COMMAND, "git loop clean")),
    });
    if console.json {
        let left = order.left.iter().map(|(run, why)| json!({"run": run, "why": why}));
        ui::json::print(json!({"runs": bodies, "left": left.collect::<Vec<_>>()}));
    }
    Ok(Code::Done)
}

/// Returns also what `--json` says of it.
fn land_one(workspace: &Workspace, run: RunDirectory, args: &LandArgs, console: Console) -> Result<(Record, Value)> {
    let terminal = Terminal::new(console.json);
    let mut driver = Driver::open(workspace, run, &terminal)?;
    land::check_is_landable(&driver.record.state, &workspace.checkout)?;
    order::check_is_next(workspace, &driver.record.state)?;
    // A run that has landed needs no approval to be told so.
    if driver.record.state.landed && !args.trust.trust {
        planning::restore_withheld(&driver.workspace.checkout, &mut driver.record)?;
    } else {
        approval::make_ready(&mut driver, args.trust.trust, console)?;
    }
    let request = land::Request { message: args.message.as_deref(), as_judged: args.as_judged, mark_done };
    let head_before = workspace.checkout.head();
    let landed = land::land(&mut driver, &workspace.checkout, &request);
    terminal.spin("");
    let (landing, (_, record)) = (landed?, driver.release());

    workspace.list_of(&record.state).map_or(Ok(()), |list| workspace.remember_most_urgent(&list))?;
    let how = match &landing.commit {
        None => "as uncommitted edits".into(),
        Some(_) if landing.commit == head_before && record.state.changes().is_empty() => "with no commit".into(),
        Some(commit) => format!("as {}", commit.short()),
    };
    let changes = text::listed(record.state.changes(), 6);
    console.say(&theme::plain(format!(
        "{}{} on {} {how}: {}.",
        if landing.was_already_landed { "Already landed" } else { "Landed" },
        if args.all { format!(" {}", record.directory.name) } else { String::new() },
        landing.onto,
        if changes.is_empty() { "it needed no change" } else { &changes }
    )));
    if !landing.edited_by_hook.is_empty() {
        let edited = text::listed(&landing.edited_by_hook, 6);
        console.say(&theme::plain(format!("The commit also has the pre-commit hook's edits to {edited}.")));
    }
    let mut body = json!(record.summary().locate(&workspace.layout, &record.directory));
    (body["onto"], body["commit"]) = (json!(landing.onto), json!(landing.commit));
    Ok((record, body))
}
