//! Running one check.

pub mod execute;
pub mod instrument;
mod output_paths;
