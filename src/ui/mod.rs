//! All that is printed, and all that is asked.

pub mod approval;
pub mod audit;
pub mod batch;
pub mod check;
pub mod console;
pub mod disk_usage;
pub mod doctor;
pub mod error;
pub mod gate;
pub mod hook;
pub mod json;
pub mod outcome;
pub mod plan;
pub mod preview;
pub mod report;
pub mod run_list;
pub mod task_list;
pub mod terminal;
pub mod theme;
pub mod views;
pub mod watch;
