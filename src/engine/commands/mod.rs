//! The commands that do more than take a run forward.

pub mod audit;
pub mod check;
pub mod clean;
pub mod disk_usage;
pub mod doctor;
pub mod land;
mod outgoing;
pub mod review;
pub mod share;
