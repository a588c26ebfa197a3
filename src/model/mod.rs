//! The values that every layer shares. Nothing here touches a file, a process or the terminal.

pub mod agent;
pub mod change;
pub mod check;
pub mod disk_usage;
pub mod error;
pub mod event;
pub mod examination;
pub mod exit;
pub mod files;
pub mod finding_key;
pub mod gate;
pub mod hash;
pub mod health;
pub mod id;
pub mod layout;
pub mod names;
pub mod patch;
pub mod path;
pub mod plan;
pub mod progress;
pub mod review;
pub mod state;
pub mod step;
pub mod test_id;
pub mod text;
pub mod visible;
