//! C and C++.

pub mod ctest;
