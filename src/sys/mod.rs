//! The operating system: the one place that spawns processes, the one that locks, and the one that scans a tree.

pub mod background;
pub mod descendants;
pub mod dirs;
pub mod disk;
pub mod environment;
pub mod ignores;
pub mod keyboard;
pub mod lock;
pub mod mirror;
pub mod ports;
pub mod process;
pub mod relocation;
mod remove_directory;
pub mod requests;
pub mod sandbox;
pub mod sandbox_probe;
pub mod scan;
pub mod signal;
pub mod stat;
pub mod supervisor;
pub mod survivor;
pub mod thread;
pub mod tool;
pub mod user;
