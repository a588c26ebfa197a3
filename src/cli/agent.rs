//! `note`, and the hook that an agent calls back.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use crate::agent::edit_guard;
use crate::engine::run::control;
use crate::engine::workspace::Workspace;
use crate::model::exit::Code;
use crate::ui::console::{self, Console};
use crate::ui::{self, theme};

#[derive(Debug, Args)]
#[command(override_usage = "git loop note [RUN] <TEXT>")]
pub struct NoteArgs {
    /// The run, where it is not your latest; then the text, in quotes
    #[arg(value_name = "[RUN] TEXT", num_args = 1..=2, required = true)]
    pub words: Vec<String>,
}

#[derive(Debug, Args)]
pub struct GuardArgs {
    pub rules_file: PathBuf,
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

/// Claude Code takes exit code 2 as a refusal, and a fault of ours must not block every edit.
pub fn guard(args: GuardArgs) -> Result<Code> {
    let judged = serde_json::from_reader(std::io::stdin().lock()).map_err(Into::into);
    match judged.and_then(|call| edit_guard::judge(&args.rules_file, &call)) {
        Ok(reply) => reply.iter().for_each(|reply| console::to_stdout(&reply.to_string())),
        Err(error) => _ = ui::error::report(&error),
    }
    Ok(Code::Done)
}
