//! Swift.

pub mod swift_testing;
pub mod xctest;
