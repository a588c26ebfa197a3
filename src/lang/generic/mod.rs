//! What belongs to no one language: shell scripts, TAP, JUnit XML and compilers' errors.

pub mod bats;
pub mod build_errors;
pub mod printed_junit;
pub mod tap;
