//! The half of a language that touches the system: preparing a worktree, and setting up a check's process.

pub trait Toolchain: Sync {}
