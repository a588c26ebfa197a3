//! The rules, as pure functions from values to values. `start`, `fix`, `step`, `audit` and the hook share them.

pub mod account;
pub mod baseline;
pub mod bounds;
pub mod brief;
pub mod budget;
pub mod caps;
pub mod commands;
pub mod conflicts;
pub mod criteria;
pub mod decide;
pub mod failure;
pub mod fallback;
pub mod fix;
pub mod gates;
pub mod globs;
pub mod likely_failures;
pub mod narrowing;
pub mod preview;
pub mod proof;
pub mod question;
pub mod reach;
pub mod rewrites;
pub mod session;
#[cfg(test)]
mod tests;
pub mod union_merge;
pub mod unread;
pub mod withheld;
