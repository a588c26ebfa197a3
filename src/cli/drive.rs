//! Drives a run in the foreground, asks at its gates, and says how it ended.

use anyhow::Result;

use super::{approval, run_list};
use crate::engine::run::driver::Driver;
use crate::engine::run::notify;
use crate::engine::workspace::Workspace;
use crate::model::exit::{Code, Exit};
use crate::rules::brief;
use crate::store::record::Record;
use crate::store::summary::Summary;
use crate::sys::{process, signal};
use crate::ui::console::Console;
use crate::ui::terminal::Terminal;
use crate::ui::{self, theme};

/// Takes the run that `name` means, lets `first` act on it, and goes on.
pub(super) fn take_over(
    workspace: &Workspace,
    name: Option<&str>,
    trust: bool,
    console: Console,
    first: impl FnOnce(&mut Driver<'_>) -> Result<()>,
) -> Result<Code> {
    signal::catch()?;
    let terminal = Terminal::new(console.json);
    let mut driver = Driver::open(workspace, workspace.find_run_or_list(name)?, &terminal)?;
    approval::make_ready(&mut driver, trust, console)?;
    first(&mut driver)?;
    carry_on(driver, &terminal)
}

/// Drives the run, asking at each gate where a person is there to answer.
pub(super) fn carry_on<'a>(mut driver: Driver<'a>, terminal: &'a Terminal) -> Result<Code> {
    let console = terminal.console;
    process::keep_warm();
    loop {
        let was_at_rest = driver.record.state.exit().is_some();
        let driven = driver.drive();
        terminal.spin("");
        driven?;
        // While a gate waits, anyone may answer it from anywhere.
        let (workspace, record) = driver.release();
        let gate = record.state.gate.as_ref().filter(|_| console.can_ask() && !signal::is_interrupted());
        let is_in_a_list = record.state.start.member.is_some();
        let go_on =
            |code| if is_in_a_list { run_list::go_on_after(&workspace, &record, code, console) } else { Ok(code) };
        // `notify` may be slow, or lead to an answer, so the run's standing is printed first.
        let code = match gate {
            Some(gate) => {
                console.say(&format!("\n{}", ui::gate::describe(&record.state, gate)));
                record.mark_gate_shown();
                Code::Gate
            }
            None if record.state.is_unstacked() => record.state.exit().map_or(Code::Stopped, Exit::code),
            None if is_in_a_list => say_standing(&workspace, &record, console).0,
            None => conclude(&workspace, &record, console),
        };
        if !was_at_rest && record.state.exit().is_some() {
            announce(&workspace, &record, console);
        }
        let Some(gate) = gate else { return go_on(code) };
        let is_answered = || {
            record.is_behind() && Record::open(record.directory.clone()).is_ok_and(|now| !now.is_at_same_gate(&record))
        };
        let reply = ui::gate::prompt(console, gate, &is_answered);
        if is_answered() {
            console.say("The gate was answered elsewhere, and the run goes on there.");
            return Ok(Code::Gate);
        }
        let Some(reply) = reply else {
            let summary = record.summary().locate(&workspace.layout, &record.directory);
            console.say(&ui::gate::answer_commands(&record.state, gate));
            console.say(&ui::outcome::last_line(&summary));
            return go_on(Code::Gate);
        };
        driver = Driver::open(&workspace, record.directory.clone(), terminal)?;
        approval::make_ready(&mut driver, false, console)?;
        driver.answer(&reply.choice, &reply.why, reply.amendment)?;
    }
}

/// Calls the user, who may be away, to a gate or an exit. A `notify` that fails changes nothing about the run.
pub(super) fn announce(workspace: &Workspace, record: &Record, console: Console) {
    console.ring();
    if record.state.plan.notify.is_some() {
        // Its input has the gate.
        record.mark_gate_shown();
    }
    let json = || ui::json::render(record.summary().locate(&workspace.layout, &record.directory));
    if let Err(error) = notify::send(workspace, &record.state, json) {
        ui::console::to_stderr(&theme::paint(theme::WARY, format!("{error:#}")));
    }
}

/// Says how the run stands, and returns the code for that.
pub(super) fn conclude(workspace: &Workspace, record: &Record, console: Console) -> Code {
    let (code, summary) = say_standing(workspace, record, console);
    if console.json {
        ui::json::print(&summary);
    }
    code
}

pub(super) fn say_standing(workspace: &Workspace, record: &Record, console: Console) -> (Code, Summary) {
    let (state, summary) = (&record.state, record.summary().locate(&workspace.layout, &record.directory));
    if summary.awaits_step {
        console.say(&format!("\n{}", ui::plan::field("worktree", &theme::plain(&summary.worktree))));
        console.say(&format!("\n{}", theme::plain(brief::brief(state).trim_end())));
        // The brief has pushed it off the screen.
        let results = state.current().map(|judgement| judgement.verdicts()).unwrap_or_default();
        results.iter().for_each(|result| console.say(&format!("\n{}", ui::terminal::result_line(state, result))));
    }
    console.say(&format!("\n{}", ui::outcome::describe(state, &summary)));
    record.mark_gate_shown();
    (summary.exit.map_or(if state.passes() == 0 { Code::Done } else { Code::Red }, Exit::code), summary)
}
