//! Python.

pub mod bytecode;
pub mod detect;
pub mod imports;
pub mod pytest;
pub mod source;
pub mod unittest;
pub mod virtualenv;
