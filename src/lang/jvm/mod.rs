//! Java, Kotlin and the other languages of the JVM.

pub mod gradle;
pub mod maven;
