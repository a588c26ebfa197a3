//! `start`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use super::batch;
use super::new_run::{NewRunArgs, begin};
use crate::model::event::Goal;
use crate::model::exit::Code;
use crate::ui::console::Console;

#[derive(Debug, Args)]
pub struct StartArgs {
    /// A Markdown file: what to build, where, how big, and how to verify it. Several make a batch
    #[arg(value_name = "SPEC", required = true)]
    pub specs: Vec<PathBuf>,
    /// The most runs that go on at once [default: one for each agent]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub parallel: Option<u32>,
    #[command(flatten)]
    pub run: NewRunArgs,
}

pub fn start(args: StartArgs, console: Console) -> Result<Code> {
    match &args.specs[..] {
        [spec] if args.parallel.is_none() && !args.run.agent.is_race() => {
            begin(Some(spec), Goal::Spec, args.run, console)
        }
        specs => batch::begin(specs, Goal::Spec, args.run, args.parallel, console),
    }
}
