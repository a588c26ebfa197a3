//! Ruby.

pub mod minitest;
pub mod rspec;
