//! End-to-end tests: the real program, with real git and real test runners. `scripts/test` installs those.

mod doctor;
mod fix;
pub mod harness;
mod init;
mod projects;
mod gates;
mod gates;
pub mod harness;
pub mod harness;
pub mod harness;
pub mod harness;
mod init;
mod init;
mod projects;
mod runs;
mod specs;
