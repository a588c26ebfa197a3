//! The operating system: the one place that spawns processes, the one that locks, and the one that scans a tree.

pub mod environment;
