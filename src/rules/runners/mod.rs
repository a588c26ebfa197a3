//! What test runners said, and the verdict that follows from it.

pub mod ids;
