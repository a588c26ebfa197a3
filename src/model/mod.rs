//! The values that every layer shares. Nothing here touches a file, a process or the terminal.

pub mod agent;
pub mod change;
pub mod check;
pub mod error;
pub mod event;
pub mod examination;
pub mod exit;
pub mod files;
pub mod footprint;
pub mod gate;
pub mod hash;
pub mod health;
pub mod id;
pub mod patch;
pub mod path;
pub mod plan;
pub mod progress;
pub mod review;
pub mod state;
pub mod step;
pub mod text;
