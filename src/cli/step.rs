//! `step`.

use anyhow::Result;

use super::args::RunArg;
use super::drive::take_over;
use crate::engine::workspace::Workspace;
use crate::model::exit::Code;
use crate::ui::console::Console;

pub fn step(args: RunArg, console: Console) -> Result<Code> {
    take_over(&Workspace::discover()?, args.run.as_deref(), false, console, |driver| driver.step())
}
