//! Go.

pub mod go_test;
pub mod go_test_json;
pub mod imports;
