//! The commands that do more than take a run forward.

pub mod audit;
pub mod check;
pub mod clean;
pub mod disk_usage;
pub mod doctor;
pub mod install_stop_hook;
pub mod judge;
pub mod land;
mod outgoing;
pub mod rebase;
pub mod review;
pub mod share;
pub mod stop_hook;
