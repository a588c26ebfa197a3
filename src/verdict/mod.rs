//! What test runners said, and the verdict that follows from it.
//!
//! [`OutputReader`] cuts output into lines and hands them to a parser per runner. Each parser writes sessions into its
//! log; `reconcile` sets them against one another and against reports; `verdict` judges what is left.
//! A new runner is one file in `formats`, a line in the list there, and its recordings.

mod excerpt;
pub mod ids;
mod judge;
pub mod junit;
pub mod lines;
pub mod parser;
mod patterns;
mod probe_report;
mod reader;
mod reconcile;
pub mod session;
mod signature;

pub use junit::Dialect;
pub use reader::OutputReader;
