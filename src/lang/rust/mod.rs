//! Rust and cargo.

pub mod build_cache;
pub mod cargo_test;
pub mod crates;
pub mod nextest;
pub mod source;
