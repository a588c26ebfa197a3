//! Carries steps out, and says what happened through typed events.

pub mod check;
pub mod commands;
pub mod hook;
pub mod masking;
pub mod run;
pub mod workspace;
pub mod worktree;
