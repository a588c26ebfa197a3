//! `push` and `fetch`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use serde_json::json;

use super::args::RunArg;
use super::planning;
use crate::engine::commands::share::{self, Remote, Transfer};
use crate::engine::run::driver::Driver;
use crate::engine::workspace::Workspace;
use crate::model::error::Problem;
use crate::model::exit::Code;
use crate::model::progress::Unobserved;
use crate::model::text::shell_word;
use crate::sys::signal;
use crate::ui::console::Console;
use crate::ui::{self, theme};

#[derive(Debug, Args)]
pub struct PushArgs {
    #[command(flatten)]
    pub run: RunArg,
    /// A remote's name or URL [default: the current branch's, else origin]
    #[arg(long)]
    pub remote: Option<String>,
    /// The name that the run gets on the remote
    #[arg(long = "as", value_name = "NAME")]
    pub alias: Option<String>,
    /// Send this file or directory, though it is untracked or holds a secret (repeatable)
    #[arg(long, value_name = "PATH")]
    pub include: Vec<PathBuf>,
}

#[derive(Debug, Args)]
pub struct FetchArgs {
    /// The run [default: all that the remote has]
    pub run: Option<String>,
    /// A remote's name or URL [default: the current branch's, else origin]
    #[arg(long)]
    pub remote: Option<String>,
    /// The name that the run gets here
    #[arg(long = "as", value_name = "NAME", requires = "run")]
    pub alias: Option<String>,
}

/// People type `push origin`, as they do with git.
fn run_and_remote(
    workspace: &Workspace,
    run: Option<String>,
    remote: Option<String>,
) -> (Option<String>, Option<String>) {
    let is_remote = |word: &String| {
        workspace.checkout.config(&format!("remote.{word}.url")).is_some() && !workspace.layout.run(word).exists()
    };
    if remote.is_none() && run.as_ref().is_some_and(is_remote) { (None, run) } else { (run, remote) }
}

pub fn push(args: PushArgs, console: Console) -> Result<Code> {
    let workspace = Workspace::discover()?;
    signal::catch()?;
    let (run, remote) = run_and_remote(&workspace, args.run.run, args.remote);
    let mut driver = Driver::open(&workspace, workspace.find_run(run.as_deref())?, &Unobserved)?;
    // What this machine's settings filled in is as private as what they replaced.
    planning::restore_withheld(&driver.workspace.checkout, &mut driver.record)?;
    let there = args.alias.unwrap_or_else(|| driver.record.directory.name.clone());
    let included = args.include.iter().map(|typed| {
        let outside = || Problem::usage(format!("--include {} is outside the repository", typed.display()));
        planning::in_repository(&workspace.here, typed)?.ok_or_else(|| outside().hint("name a file in it").into())
    });
    let included = included.collect::<Result<Vec<_>>>()?;
    let mut remote = Remote::read(&driver.workspace, remote, Some(&there))?;
    let transfer = remote.push(&driver.record, &there, &included)?;

    if share::has_unjudged_edits(&driver)? {
        console.say(&theme::paint(theme::WARY, "The worktree has edits that no pass has taken yet; they stay here."));
    }
    let done = if transfer == Transfer::UpToDate { "was already on" } else { "is pushed to" };
    let next = theme::paint(theme::COMMAND, format!("git loop fetch {}", shell_word(&there)));
    console.say(&format!("{} Next, elsewhere: {next}", theme::plain(format!("{there} {done} {}.", remote.name))));
    if console.json {
        ui::json::print(json!({"run": there, "remote": remote.name, "transfer": transfer}));
    }
    Ok(Code::Done)
}

pub fn fetch(args: FetchArgs, console: Console) -> Result<Code> {
    let workspace = Workspace::discover()?;
    signal::catch()?;
    let (run, remote) = run_and_remote(&workspace, args.run, args.remote);
    let remote = Remote::read(&workspace, remote, run.as_deref())?;
    let names = run.clone().map_or_else(|| remote.runs.iter().map(|(name, _)| name.clone()).collect(), |run| vec![run]);

    let (mut fetched, mut code) = (Vec::new(), Code::Done);
    for name in &names {
        match remote.fetch(name, args.alias.as_ref().unwrap_or(name)) {
            Ok(one) => fetched.push(one),
            Err(error) if run.is_some() || signal::is_interrupted() => return Err(error),
            Err(error) => code = ui::error::report(&error),
        }
    }
    fetched.sort_by_key(|(_, record)| record.entries().iter().rev().nth(1).map(|entry| entry.at));
    let mut runs = Vec::new();
    for (transfer, record) in &fetched {
        let summary = record.summary().locate(&workspace.layout, &record.directory);
        if *transfer != Transfer::UpToDate || run.is_some() {
            workspace.remember(&record.directory)?;
            let commands = record.directory.unapproved().exists().then(|| ui::approval::describe(&record.state));
            commands.inspect(|commands| console.say(commands));
            record.state.gate.iter().for_each(|gate| console.say(&ui::gate::describe(&record.state, gate)));
            console.say(&ui::outcome::last_line(&summary));
            record.mark_gate_shown();
        }
        let mut summary = json!(summary);
        summary["transfer"] = json!(transfer);
        runs.push(summary);
    }
    if code == Code::Done && fetched.iter().all(|(transfer, _)| *transfer == Transfer::UpToDate) {
        console.say(&theme::plain(format!("Nothing new on {}.", remote.name)));
    }
    if console.json {
        ui::json::print(json!({"remote": remote.name, "runs": runs}));
    }
    Ok(code)
}
