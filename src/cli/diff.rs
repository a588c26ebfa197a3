//! `diff`.

use anyhow::Result;
use bstr::ByteSlice;
use clap::Args;
use serde_json::json;

use super::args::RunArg;
use crate::engine::workspace::Workspace;
use crate::model::exit::Code;
use crate::store::record::Record;
use crate::ui;
use crate::ui::console::Console;

#[derive(Debug, Args)]
pub struct DiffArgs {
    #[command(flatten)]
    pub run: RunArg,
    /// Show only how much each file changed
    #[arg(long)]
    pub stat: bool,
}

pub fn diff(args: DiffArgs, console: Console) -> Result<Code> {
    let workspace = Workspace::discover()?;
    let record = Record::open(workspace.find_run(args.run.run.as_deref())?)?;
    let (state, edits) = (&record.state, super::status::edits_so_far(&workspace, &record));
    let (base, head) = (&state.start.base, edits.as_ref().map_or(state.head(), |edits| &edits.commit));
    let stat = args.stat.then_some("--stat");
    if console.json {
        let diff =
            workspace.here.git(&["diff-tree", "-r", "-M", stat.unwrap_or("--patch")]).args([base, head]).run()?;
        ui::json::print(json!({"run": state.start.run, "base": base, "head": head, "diff": diff.to_str_lossy()}));
        return Ok(Code::Done);
    }
    // Git's own diff, for the user's pager and colours.
    let shown = workspace
        .here
        .git_as_configured(&["diff"])
        .with_own_umask()
        .args(stat)
        .args([base, head])
        .arg("--")
        .interactively()?;
    Ok(if shown.code().is_none_or(|code| matches!(code, 0 | 141)) { Code::Done } else { Code::Usage })
}
