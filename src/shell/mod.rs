//! Reading shell commands.

pub mod block;
pub mod exit_code;
pub mod line;
pub mod make;
pub mod parser;
pub mod programs;
pub mod scripts;
mod staged;
mod state;
mod streams;
#[cfg(test)]
mod tests;
mod unparsed;
pub mod word;
