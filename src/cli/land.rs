//! `land`.

use anyhow::Result;
use clap::Args;
use serde_json::json;

use super::approval::{self, TrustArg};
use super::args::RunArg;
use super::planning;
use crate::engine::commands::land;
use crate::engine::run::driver::Driver;
use crate::engine::workspace::Workspace;
use crate::model::exit::Code;
use crate::model::text;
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
    /// Land what was judged green, and leave out edits that were made to the run's files since
    #[arg(long)]
    pub as_judged: bool,
    #[command(flatten)]
    pub trust: TrustArg,
}

pub fn land(args: LandArgs, console: Console) -> Result<Code> {
    let workspace = Workspace::discover()?;
    signal::catch()?;
    let terminal = Terminal::new(console.json);
    let mut driver = Driver::open(&workspace, workspace.find_run(args.run.run.as_deref())?, &terminal)?;
    land::check_is_landable(&driver.record.state, &workspace.checkout)?;
    // A run that has landed needs no approval to be told so.
    if driver.record.state.landed && !args.trust.trust {
        planning::restore_withheld(&driver.workspace.checkout, &mut driver.record)?;
    } else {
        approval::make_ready(&mut driver, args.trust.trust, console)?;
    }
    let request = land::Request { message: args.message.as_deref(), as_judged: args.as_judged };
    let landed = land::land(&mut driver, &workspace.checkout, &request);
    terminal.spin("");
    let (landing, (_, record)) = (landed?, driver.release());

    let summary = record.summary().locate(&workspace.layout, &record.directory);
    let how = landing.commit.as_ref().map_or("as uncommitted edits".into(), |commit| format!("as {}", commit.short()));
    console.say(&theme::plain(format!(
        "{} on {} {how}: {}.",
        if landing.was_already_landed { "Already landed" } else { "Landed" },
        landing.onto,
        text::listed(record.state.changes(), 6)
    )));
    console.say(&ui::outcome::last_line(&record.state, &summary));
    if console.json {
        let mut body = json!(summary);
        (body["onto"], body["commit"]) = (json!(landing.onto), json!(landing.commit));
        ui::json::print(body);
    }
    Ok(Code::Done)
}
