//! All that is known about each language: its files, its grammar, its test runners and its toolchain.

pub mod c;
pub mod dotnet;
pub mod generic;
pub mod go;
pub mod javascript;
pub mod jvm;
pub mod php;
pub mod python;
pub mod ruby;
pub mod rust;
pub mod swift;
pub mod test_side;
#[cfg(test)]
mod tests;
