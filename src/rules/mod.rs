//! The rules, as pure functions from values to values. `start`, `fix`, `step`, `audit` and the hook share them.

pub mod baseline;
pub mod bounds;
pub mod brief;
pub mod budget;
pub mod caps;
pub mod commands;
pub mod criteria;
pub mod decide;
pub mod failure;
pub mod fix;
pub mod gates;
pub mod globs;
pub mod proof;
pub mod question;
pub mod reach;
pub mod rewrites;
#[cfg(test)]
mod tests;
pub mod union_merge;
pub mod withheld;
