//! What test runners said, and the verdict that follows from it.
//!
//! [`Reader`] cuts output into lines and hands them to a parser per runner. Each parser writes sessions into its
//! log; `reconcile` sets them against one another and against reports; `verdict` judges what is left.
//! A new runner is one file in `formats`, a line in the list there, and its recordings.

pub mod chain;
mod excerpt;
mod formats;
pub mod ids;
mod junit;
mod lines;
mod reader;
mod reconcile;
mod report;
mod session;
mod signature;
#[cfg(test)]
mod tests;
mod verdict;
mod watch;

pub use junit::Dialect;
pub use reader::Reader;
