//! The hook that an agent calls before an edit.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use crate::agent::edit_guard;
use crate::model::exit::Code;
use crate::ui;
use crate::ui::console;

#[derive(Debug, Args)]
pub struct GuardArgs {
    pub rules_file: PathBuf,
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
