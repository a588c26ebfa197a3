//! Running one check.

mod command;
pub mod execute;
mod failures_so_far;
mod instrument;
pub mod lines;
pub mod narrow;
mod obstacles;
mod output_paths;
mod submodule_edits;
pub mod written;
