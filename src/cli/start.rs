//! `start`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use super::new_run::{NewRunArgs, begin};
use super::spec_input::SpecInput;
use super::{batch, tasks};
use crate::config::Source;
use crate::model::error::Problem;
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
    /// SPEC is a list of tasks: each open one gets a run, which starts from the green of those that it waits for
    #[arg(long)]
    pub tasks: bool,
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
        [list] if args.tasks => tasks::start(list, args.run, args.parallel, console),
        lists if args.tasks => {
            let problem = Problem::usage(format!("--tasks takes one file, and there are {}", lists.len()));
            Err(problem.hint("start each list by itself").into())
        }
        [spec] if args.parallel.is_none() && !args.run.agent.is_race() => {
            begin(Some(spec), Goal::Spec, args.run, console)
        }
        specs => batch::begin(specs, Goal::Spec, args.run, args.parallel, console),
    }
}
