//! `git loop` runs a coding agent until the tests are really green, and otherwise stops and asks.
//!
//! `docs/architecture.md` gives the order in which these layers may import each other.

mod agent;
mod cli;
mod config;
mod engine;
mod git;
mod lang;
mod model;
mod rules;
mod secrets;
mod shell;
mod store;
mod sys;
mod ui;
mod verdict;

use std::process::ExitCode;

use sys::supervisor;

/// The whole program.
pub fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().collect();
    if arguments.first().is_some_and(|name| name == supervisor::NAME) {
        return ExitCode::from(u8::from(supervisor::main().is_err()));
    }
    ExitCode::from(cli::main(arguments) as u8)
}

/// What the end-to-end tests call directly. This is no public interface.
#[doc(hidden)]
pub mod internals {
    pub use crate::cli::args::Cli;
    pub use crate::git::Repo;
    pub use crate::git::snapshot::{Outputs, SizeLimit, Snapshots, Tracking, Untracked};
    pub use crate::model::event::Event;
    pub use crate::model::exit::Exit;
    pub use crate::model::id::ObjectId;
    pub use crate::model::state::RunState;
    pub use crate::model::step::Step;
    pub use crate::model::text::is_unsafe;
    pub use crate::rules::decide::decide;
    pub use crate::store::journal::Journal;
    pub use crate::store::layout::RunDirectory;
    pub use crate::store::run_log::render as render_run_log;
    pub use crate::sys::disk::remove;

    pub fn language_facts() -> impl Iterator<Item = &'static crate::lang::facts::Facts> {
        crate::lang::facts()
    }
}
