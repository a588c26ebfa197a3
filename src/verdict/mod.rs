//! What test runners said, and the verdict that follows from it. Nothing here knows any one runner.
//!
//! [`OutputReader`] cuts output into lines and hands them to each runner's parser, which writes sessions into its log.
//! The lines behind each label of a task runner are a `Stream` with parsers of its own.
//! `reconcile` drops the sessions that a test printed and joins the rest with their reports. `judge` gives the verdict.

mod excerpt;
mod judge;
pub mod junit;
pub mod lines;
pub mod not_run;
pub mod parser;
mod patterns;
mod prefix;
mod probe_report;
mod reader;
mod reconcile;
pub mod runner;
pub mod session;
mod signature;
mod stream;
mod tally;
pub mod tasks;

pub use reader::{CommandQueries, OutputReader};
