//! C# and .NET.

pub mod vstest;
