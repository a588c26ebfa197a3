//! `stop`.

use anyhow::Result;

use super::args::RunArg;
use super::drive::{announce, conclude};
use crate::engine::run::control;
use crate::engine::workspace::Workspace;
use crate::model::exit::Code;
use crate::sys::signal;
use crate::ui::console::Console;

pub fn stop(args: RunArg, console: Console) -> Result<Code> {
    let workspace = Workspace::discover()?;
    signal::catch()?;
    if let Some(all) = workspace.find_list(args.run.as_deref()) {
        return super::run_list::stop(&workspace, &all, console);
    }
    let (record, is_news) = control::stop(&workspace, workspace.find_run(args.run.as_deref())?)?;
    if is_news && !record.directory.unapproved().exists() {
        announce(&workspace, &record, console);
    }
    conclude(&workspace, &record, console);
    Ok(Code::Done)
}
