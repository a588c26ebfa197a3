//! `rebase`.

use anyhow::Result;
use clap::Args;

use super::approval::TrustArg;
use super::args::RunArg;
use super::drive::take_over;
use crate::engine::commands::rebase;
use crate::engine::workspace::Workspace;
use crate::model::exit::Code;
use crate::store::record::Record;
use crate::ui::console::Console;

#[derive(Debug, Args)]
pub struct RebaseArgs {
    #[command(flatten)]
    pub run: RunArg,
    /// The branch or commit to move to [default: the branch that the run started from]
    #[arg(long, value_name = "REF")]
    pub onto: Option<String>,
    #[command(flatten)]
    pub trust: TrustArg,
}

pub fn rebase(args: RebaseArgs, console: Console) -> Result<Code> {
    let workspace = Workspace::discover()?;
    let state = Record::open(workspace.find_run_or_list(args.run.run.as_deref())?)?.state;
    // A list moves as a whole, from the bottom up.
    let lowest = workspace.list_of(&state).zip(state.start.member.as_ref()).and_then(|(list, member)| {
        let mut runs = list.with_all_below(&[member.position]).into_iter().chain(&list.tasks);
        runs.find(|task| !task.run.landed).map(|task| task.run.run.clone())
    });
    let name = lowest.unwrap_or(state.start.run);
    take_over(&workspace, Some(&name), args.trust.trust, console, |driver| rebase::rebase(driver, args.onto.as_deref()))
}
