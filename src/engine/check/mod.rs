//! Running one check.

pub mod execute;
mod instrument;
mod obstacles;
mod output_paths;
mod submodule_edits;
