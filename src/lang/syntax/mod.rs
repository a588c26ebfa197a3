//! Reads source with tree-sitter. What differs by language is a [`Grammar`] and its query.

pub mod constructs;
mod elements;
mod grammar;
pub mod matches;
pub mod outline;
mod source;
mod statements;
#[cfg(test)]
mod tests;
mod tokens;

pub use elements::Element;
pub use grammar::{Capture, Grammar};
pub use source::{Source, SourceTest};
pub use statements::Declaration;
