//! `answer`.

use anyhow::Result;
use clap::Args;

use super::approval::TrustArg;
use super::drive::{conclude, take_over};
use super::planning::LimitArgs;
use crate::engine::run::driver::Driver;
use crate::engine::workspace::Workspace;
use crate::model::error::Problem;
use crate::model::exit::Code;
use crate::store::record::Record;
use crate::ui;
use crate::ui::console::Console;
use crate::ui::terminal::Terminal;

#[derive(Debug, Args)]
#[command(override_usage = "git loop answer [OPTIONS] [RUN] <CHOICE> --why <TEXT>")]
pub struct AnswerArgs {
    /// The run, where it is not your latest; then the choice, by name or by letter
    #[arg(value_name = "[RUN] CHOICE", num_args = 1..=2, required = true)]
    pub words: Vec<String>,
    /// Your reason, for the log and the agent's next brief
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub why: Option<String>,
    #[command(flatten)]
    pub limits: LimitArgs,
    /// Only put the answer on record; `resume` goes on, here or wherever the run is pushed to
    #[arg(long)]
    pub later: bool,
    #[command(flatten)]
    pub trust: TrustArg,
}

pub fn answer(mut args: AnswerArgs, console: Console) -> Result<Code> {
    let choice = args.words.pop().unwrap_or_default();
    let name = args.words.first().map(String::as_str);
    let put_on_record = |driver: &mut Driver<'_>| {
        refuse_unshown_gate(&driver.record, console)?;
        let amendment = args.limits.amendment(&driver.workspace.here)?;
        driver.answer(&choice, &args.why.unwrap_or_default(), amendment)
    };
    let (workspace, terminal) = (Workspace::discover()?, Terminal::new(console.json));
    if !args.later {
        return take_over(&workspace, name, args.trust.trust, console, put_on_record);
    }
    let mut driver = Driver::open(&workspace, workspace.find_run_or_list(name)?, &terminal)?;
    put_on_record(&mut driver)?;
    driver.pause()?;
    conclude(&workspace, &driver.record, console);
    Ok(Code::Done)
}

/// An answer that is repeated after a kill was meant for the gate before, so it must not settle the next.
fn refuse_unshown_gate(record: &Record, console: Console) -> Result<()> {
    let Some(gate) = record.state.gate.as_ref().filter(|_| record.has_unshown_gate()) else { return Ok(()) };
    console.say(&format!(
        "{}\n\n{}",
        ui::gate::describe(&record.state, gate),
        ui::gate::answer_commands(&record.state, gate)
    ));
    record.mark_gate_shown();
    let problem = Problem::new(Code::Gate, format!("nobody had seen this {} gate, so it is not answered", gate.name));
    Err(problem.hint("read it, and answer again").into())
}
