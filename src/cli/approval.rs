//! The approval that a fetched run needs before its commands run here.

use anyhow::Result;
use clap::Args;

use super::planning;
use crate::engine::run::driver::Driver;
use crate::model::error::Problem;
use crate::model::text::shell_word;
use crate::store::record::Record;
use crate::sys::disk;
use crate::ui;
use crate::ui::console::Console;

#[derive(Debug, Args)]
pub struct TrustArg {
    /// Let a fetched run's commands run here, without asking
    #[arg(long)]
    pub trust: bool,
}

/// Readies a run whose commands are about to run: it gets back what its record lacks, and is approved if it was fetched.
pub fn make_ready(driver: &mut Driver<'_>, trust: bool, console: Console) -> Result<()> {
    planning::restore_withheld(&driver.workspace.checkout, &mut driver.record)?;
    approve(&driver.record, trust, console)
}

/// Shows a fetched run's commands, and goes on only once this user has agreed to them.
fn approve(record: &Record, trust: bool, console: Console) -> Result<()> {
    let marker = record.directory.unapproved();
    if !marker.exists() {
        return Ok(());
    }
    console.say(&ui::approval::describe(&record.state));
    if trust || (console.can_ask() && ui::approval::prompt(console)) {
        return disk::remove(&marker);
    }
    let run = shell_word(&record.directory.name);
    let mut problem = Problem::refused(format!(
        "{} was fetched, and its commands have not been approved here",
        record.directory.name
    ))
    .hint("read them, and repeat this command with --trust");
    if record.state.gate.is_some() {
        problem = problem.hint(format!("or answer and run nothing: git loop answer {run} CHOICE --why TEXT --later"));
    }
    Err(problem.into())
}
