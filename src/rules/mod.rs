//! The rules, as pure functions from values to values. `start`, `fix`, `step`, `audit` and the hook share them.

pub mod agents;
pub mod fix;
pub mod globs;
pub mod reach;
pub mod runners;
pub mod secrets;
pub mod trust;
