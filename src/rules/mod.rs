//! The rules, as pure functions from values to values. `start`, `fix`, `step`, `audit` and the hook share them.

pub mod agents;
pub mod baseline;
pub mod bounds;
pub mod brief;
pub mod budget;
pub mod commands;
pub mod criteria;
pub mod decide;
pub mod failure;
pub mod fix;
pub mod gates;
pub mod globs;
pub mod question;
pub mod reach;
pub mod runners;
pub mod secrets;
pub mod trust;
pub mod weave;
