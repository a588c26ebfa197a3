//! `start`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use super::batch;
use super::new_run::{NewRunArgs, begin};
use super::spec_input::SpecInput;
use crate::config::Source;
use crate::model::event::Goal;
use crate::model::exit::Code;
use crate::ui::console::Console;

#[derive(Debug, Args)]
pub struct StartArgs {
    /// A Markdown file: what to build, where, how big, and how to verify it. Several make a batch, and `-` reads one from stdin
    #[arg(value_name = "SPEC", required_unless_present = "message")]
    pub specs: Vec<PathBuf>,
    /// The spec's text, in place of a file. Several are joined as paragraphs
    #[arg(short, long, value_name = "TEXT", conflicts_with = "specs", allow_hyphen_values = true)]
    pub message: Vec<String>,
    /// The most runs that go on at once [default: one for each agent]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub parallel: Option<u32>,
    #[command(flatten)]
    pub run: NewRunArgs,
}

pub fn start(args: StartArgs, console: Console) -> Result<Code> {
    let specs = match args.message.is_empty() {
        true => args.specs.into_iter().map(SpecInput::named).collect::<Result<_>>()?,
        false => vec![SpecInput::Text(Source::typed(args.message.join("\n\n").into_bytes())?)],
    };
    match &specs[..] {
        [spec] if args.parallel.is_none() && !args.run.agent.is_race() => {
            begin(Some(spec), Goal::Spec, args.run, console)
        }
        specs => batch::begin(specs, Goal::Spec, args.run, args.parallel, console),
    }
}
