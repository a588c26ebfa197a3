//! `check`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use serde_json::json;

use super::planning;
use crate::config::{Flags, Needs};
use crate::engine::commands::check::{self, Request, Subject};
use crate::engine::workspace::Workspace;
use crate::git::Repo;
use crate::model::check::Verdict;
use crate::model::error::Problem;
use crate::model::exit::Code;
use crate::model::plan::{Check, CommandLine, Plan};
use crate::model::text::{self, shell_word};
use crate::shell::line;
use crate::store::summary::CheckSummary;
use crate::sys::process::{self, Wiring};
use crate::sys::signal;
use crate::ui;
use crate::ui::check::CheckView;
use crate::ui::console::Console;

#[derive(Debug, Args)]
pub struct CheckArgs {
    /// Checks from .gitloop.toml [default: all of them, else the project's test command]
    #[arg(value_name = "NAME", conflicts_with = "command")]
    pub names: Vec<String>,
    /// Queue behind another run of the same check, rather than exit 5
    #[arg(long)]
    pub wait: bool,
    /// Check a frozen copy of the working tree
    #[arg(long, group = "subject")]
    pub snapshot: bool,
    /// Check HEAD plus just this file or directory (repeatable)
    #[arg(long, value_name = "PATH", group = "subject")]
    pub only: Vec<PathBuf>,
    /// Check what is staged
    #[arg(long, group = "subject")]
    pub staged: bool,
    /// Check this commit
    #[arg(long, value_name = "REF", group = "subject")]
    pub commit: Option<String>,
    /// A command to run as the check, in this directory
    #[arg(last = true, value_name = "CMD")]
    pub command: Vec<String>,
}

pub fn check(args: CheckArgs, console: Console) -> Result<Code> {
    process::warm_up();
    let workspace = Workspace::discover_writable()?;
    let here = &workspace.here;
    let needs = if args.command.is_empty() { Needs::Checks } else { Needs::Settings };
    let plan = planning::plan_here(here, None, Flags::default(), needs)?;
    let (checks, subject) = (choose(&args, &plan, here)?, subject(&args, here)?);

    let typed = args
        .names
        .iter()
        .map(String::as_str)
        .chain(args.command.first().map(|_| "--"))
        .chain(args.command.iter().map(String::as_str));
    let again = (subject == Subject::InPlace).then(|| typed.map(|word| format!(" {}", shell_word(word))).collect());
    let wiring = if console.is_terminal() { Wiring::Terminal } else { Wiring::Merged };
    signal::catch()?;
    let request = Request { plan: &plan, checks: &checks, subject: &subject, wait: args.wait, wiring };
    let results = check::check_now(&workspace, &request, &CheckView::new(console, here.root(), again))?;

    if console.json {
        ui::json::print(json!({"checks": results.iter().map(CheckSummary::from).collect::<Vec<_>>()}));
    }
    let any = |verdict| results.iter().any(|result| result.outcome.verdict == verdict);
    Ok(match (any(Verdict::Red), any(Verdict::Inconclusive)) {
        (true, _) => Code::Red,
        (_, true) => Code::Inconclusive,
        _ => Code::Done,
    })
}

fn choose(args: &CheckArgs, plan: &Plan, here: &Repo) -> Result<Vec<Check>> {
    let configured = || plan.checks.iter().chain(&plan.other_checks);
    if !args.command.is_empty() {
        // `check -- "pytest -q"` means a command line, not a program with a space in its name.
        let run = match &args.command[..] {
            [line] if line.contains(char::is_whitespace) && !Path::new(line).exists() => {
                CommandLine::Shell(line.clone())
            }
            words => CommandLine::Words(words.to_vec()),
        };
        let typed = Check { cwd: here.current_directory(), timeout: plan.timeout, ..Check::new(run) };
        // The same command is the same check, so it takes the same lock.
        let twin =
            configured().find(|check| check.cwd == typed.cwd && line::words(&check.run) == line::words(&typed.run));
        return Ok(vec![Check { lock: twin.map(|twin| twin.lock.clone()).unwrap_or_default(), ..typed }]);
    }
    if args.names.is_empty() {
        return Ok(plan.checks.clone());
    }
    let named = |name: &String| {
        configured().find(|check| check.name == *name).cloned().ok_or_else(|| {
            Problem::usage(format!("there is no check named `{name}`"))
                .hint(format!("the checks are: {}", text::listed(configured().map(|check| &check.name), 20)))
                .hint(format!("to run a command, put `--` before it: git loop check -- {}", args.names.join(" ")))
                .into()
        })
    };
    args.names.iter().map(named).collect()
}

fn subject(args: &CheckArgs, here: &Repo) -> Result<Subject> {
    Ok(if let Some(revision) = &args.commit {
        Subject::Commit(here.resolve(revision)?)
    } else if args.staged {
        Subject::Staged(here.index_being_committed())
    } else if !args.only.is_empty() {
        let inside = |typed: &PathBuf| {
            let outside =
                || Problem::usage(format!("--only {}: that is outside the repository", typed.display())).into();
            planning::in_repository(here, typed)?.ok_or_else(outside)
        };
        Subject::Only(args.only.iter().map(inside).collect::<Result<_>>()?)
    } else if args.snapshot {
        Subject::Snapshot
    } else {
        Subject::InPlace
    })
}
