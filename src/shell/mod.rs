//! Reading shell commands.

pub mod chain;
pub mod scripts;
