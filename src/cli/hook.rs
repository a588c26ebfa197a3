//! `hook install`, `hook uninstall` and `hook run`.

use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, Subcommand};

use super::planning;
use crate::config::{Flags, Needs};
use crate::engine::hook;
use crate::engine::workspace::Workspace;
use crate::git::Repo;
use crate::model::exit::Code;
use crate::ui;
use crate::ui::console::Console;

#[derive(Debug, Subcommand)]
pub enum HookCommand {
    /// Freeze a spec's bounds and budget for this branch, and refuse commits that break them
    Install(InstallArgs),
    /// Lift the bounds that hold you on this branch; with the last of them, put the earlier hooks back
    Uninstall {
        /// Lift everyone's bounds, on every branch
        #[arg(long)]
        all: bool,
    },
    /// Judge what is staged, as the hook does
    Run {
        /// Judge an agent's commit, by the limits in this file
        #[arg(long, hide = true)]
        orders: Option<PathBuf>,
    },
    /// Put the hook back after another tool has replaced it
    #[command(hide = true)]
    Mend,
}

#[derive(Debug, Args)]
pub struct InstallArgs {
    /// The spec whose bounds and budget are to hold
    pub spec: PathBuf,
    /// Measure from where this branch left REF [default: from HEAD]
    #[arg(long, value_name = "REF")]
    pub base: Option<String>,
    /// Bind and count everyone's commits, not only yours
    #[arg(long)]
    pub everyone: bool,
    /// A path or glob that may change, in place of the spec's (repeatable)
    #[arg(long, value_name = "PATH")]
    pub allow: Vec<String>,
    /// A path or glob that must not change (repeatable)
    #[arg(long, value_name = "PATH")]
    pub deny: Vec<String>,
    /// The most lines that may be added plus deleted
    #[arg(long, value_name = "N")]
    pub budget: Option<u64>,
}

pub fn hook(command: HookCommand, console: Console) -> Result<Code> {
    let repo = Repo::discover_as_git_does()?;
    match command {
        HookCommand::Install(args) => {
            let flags = Flags { allow: args.allow, deny: args.deny, budget: args.budget, ..Flags::default() };
            let plan = planning::plan_here(&repo, Some(&args.spec), flags, Needs::Limits)?;
            let notes = plan.notes.clone();
            ui::hook::installed(console, &hook::install(&repo, plan, args.base.as_deref(), args.everyone)?, &notes);
        }
        HookCommand::Uninstall { all } => ui::hook::uninstalled(console, &hook::uninstall(&repo, all)?),
        HookCommand::Mend => hook::mend(&repo)?,
        HookCommand::Run { orders } => {
            let findings = match &orders {
                Some(orders) => vec![hook::agent::judge(&repo, orders)?],
                None => hook::judge(&repo)?,
            };
            ui::hook::judged(console, &findings, orders.is_some());
            if findings.iter().any(|finding| !finding.broken.is_empty()) {
                return Ok(Code::Red);
            }
        }
    }
    Ok(Code::Done)
}

/// Before another command: puts the hook back if git has stopped running it, and says so. A failure stops no command.
pub fn restore() {
    // What runs for a run has hooks of its own, and may not change the user's.
    if std::env::var_os("GIT_LOOP_RUN").is_some() || !hook::may_be_installed() {
        return;
    }
    // The command itself reports a repository that cannot be opened.
    let Ok(workspace) = Workspace::discover() else { return };
    if !workspace.layout.holds(workspace.here.root()) {
        ui::hook::restored(&hook::restore(&workspace.here));
    }
}
