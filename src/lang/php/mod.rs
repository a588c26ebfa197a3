//! PHP.

pub mod phpunit;
