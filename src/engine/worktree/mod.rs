//! The worktrees that we own: making them, provisioning them and emptying them.

mod caches;
pub mod dependency_watch;
pub mod in_progress;
pub mod isolation;
mod kept_builds;
mod left_out;
pub mod maker;
pub mod obstacles;
pub mod pool;
pub mod provision;
pub mod sandbox;
pub mod set_aside;
pub mod spares;
pub mod untracked;
