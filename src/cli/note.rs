//! `note`.

use anyhow::Result;
use clap::Args;

use crate::engine::run::control;
use crate::engine::workspace::Workspace;
use crate::model::exit::Code;
use crate::ui::console::Console;
use crate::ui::{self, theme};

#[derive(Debug, Args)]
#[command(override_usage = "git loop note [RUN] <TEXT>")]
pub struct NoteArgs {
    /// The run, where it is not your latest; then the text, in quotes
    #[arg(value_name = "[RUN] TEXT", num_args = 1..=2, required = true)]
    pub words: Vec<String>,
}

pub fn note(mut args: NoteArgs, console: Console) -> Result<Code> {
    let text = args.words.pop().unwrap_or_default();
    let workspace = Workspace::discover()?;
    let record = control::note(&workspace, workspace.find_run(args.words.first().map(String::as_str))?, &text)?;
    console.say(&theme::plain(format!("{}: noted. The next brief will have it.", record.directory.name)));
    if console.json {
        ui::json::print(record.summary().locate(&workspace.layout, &record.directory));
    }
    Ok(Code::Done)
}
