//! The command line: each command reads its arguments, calls the engine and hands the result to `ui`.

mod after;
mod answer;
mod approval;
pub mod args;
mod audit;
mod batch;
mod check;
mod clean;
mod completions;
mod diff;
mod doctor;
mod drive;
mod fix;
mod guard;
mod hook;
mod init;
mod judge;
mod land;
mod list;
mod log;
mod man;
mod new_run;
mod note;
mod planning;
mod rebase;
mod reload;
mod report;
mod resume;
mod run_list;
mod share;
mod spec_input;
mod start;
mod status;
mod step;
mod stop;
mod tasks;
mod watch;

use std::ffi::OsString;

use anyhow::Result;
use clap::{CommandFactory, Parser};

use crate::model::exit::Code;
use crate::ui;
use crate::ui::console::Console;
use args::{Cli, Command};

pub fn main(arguments: Vec<OsString>) -> Code {
    // Every commit runs this, and need not wait for the parser of all commands to be built.
    let parsed = match &arguments[..] {
        [_, first, second] if first == "hook" && second == "run" => {
            Ok(Cli { json: false, command: Command::Hook(hook::HookCommand::Run { orders: None }) })
        }
        _ => Cli::try_parse_from(&arguments),
    };
    match parsed {
        Ok(cli) => {
            let json = cli.json;
            dispatch(cli)
                .inspect_err(|error| ui::error::as_json(error, json))
                .unwrap_or_else(|error| ui::error::report(&error))
        }
        Err(error) => {
            let _ = error.print();
            // An agent takes exit code 2 from its stop hook as an order to go on.
            let is_stop_hook = arguments.iter().any(|argument| argument == crate::agent::stop_hook::FLAG);
            if error.use_stderr() && !is_stop_hook { Code::Usage } else { Code::Done }
        }
    }
}

fn dispatch(cli: Cli) -> Result<Code> {
    let console = Console { json: cli.json };
    use Command::{Complete, Completions, Doctor, Guard, Hook, Judge, Man, TakeTurn};
    // These see to the hook themselves, or are called by other programs.
    if !matches!(
        cli.command,
        Hook(_) | Doctor(_) | Judge(_) | Guard(_) | TakeTurn(_) | Complete(_) | Completions(_) | Man(_)
    ) {
        hook::restore();
    }
    match cli.command {
        Command::Start(args) => start::start(args, console),
        Command::Fix(args) => fix::fix(args, console),
        Command::Answer(args) => answer::answer(args, console),
        Command::Resume(args) => resume::resume(args, console),
        Command::Rebase(args) => rebase::rebase(args, console),
        Command::Step(args) => step::step(args, console),
        Command::Note(args) => note::note(args, console),
        Command::Guard(args) => guard::guard(args),
        Command::Stop(args) => stop::stop(args, console),
        Command::Status(args) => status::status(args, console),
        Command::List(args) => list::list(args, console),
        Command::Log(args) => log::log(args, console),
        Command::Diff(args) => diff::diff(args, console),
        Command::Watch(args) => watch::watch(args, console),
        Command::TakeTurn(args) => batch::take_turn(args, console),
        Command::Report(args) => report::report(args, console),
        Command::Land(args) => land::land(args, console),
        Command::Clean(args) => clean::clean(args, console),
        Command::Check(args) => check::check(args, console),
        Command::Judge(args) => judge::judge(args, console),
        Command::Audit(args) => audit::audit(args, console),
        Command::Hook(command) => hook::hook(command, console),
        Command::Init(args) => init::init(args, console),
        Command::Doctor(args) => doctor::doctor(args, console),
        Command::Push(args) => share::push(args, console),
        Command::Fetch(args) => share::fetch(args, console),
        Command::Completions(args) => completions::completions(args),
        Command::Complete(args) => completions::complete(args, Cli::command()),
        Command::Man(args) => man::man(args, console),
    }
}
