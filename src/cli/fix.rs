//! `fix`.

use anyhow::Result;
use clap::Args;

use super::batch;
use super::new_run::{NewRunArgs, begin};
use crate::model::event::Goal;
use crate::model::exit::Code;
use crate::ui::console::Console;

#[derive(Debug, Args)]
pub struct FixArgs {
    /// Fix this test, rather than the first that fails
    #[arg(long, value_name = "ID")]
    pub test: Option<String>,
    /// Go on to the next failing test, one at a time, until none is left
    #[arg(long)]
    pub all: bool,
    /// Run the suite up to N times to find a flaky test; the fix then needs N greens in a row
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(2..))]
    pub flaky: Option<u32>,
    #[command(flatten)]
    pub run: NewRunArgs,
}

pub fn fix(args: FixArgs, console: Console) -> Result<Code> {
    let goal = Goal::Fix { test: args.test, all: args.all, flaky: args.flaky };
    match args.run.agent.is_race() {
        true => batch::begin(&[], goal, args.run, None, console),
        false => begin(None, goal, args.run, console),
    }
}
