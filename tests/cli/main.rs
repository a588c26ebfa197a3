//! End-to-end tests: the real program, with real git and real test runners. `scripts/test` installs those.

mod doctor;
pub mod harness;
mod init;
mod specs;
