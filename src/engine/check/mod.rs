//! Running one check.

mod command;
pub mod execute;
mod instrument;
mod obstacles;
mod output_paths;
mod submodule_edits;
pub mod written;
