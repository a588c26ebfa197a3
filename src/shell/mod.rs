//! Reading shell commands.

pub mod chain;
pub mod line;
pub mod parser;
pub mod scripts;
#[cfg(test)]
mod tests;
pub mod word;
