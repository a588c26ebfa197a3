//! End-to-end tests: the real program, with real git and real test runners. `scripts/test` installs those.

mod agents;
mod audit;
mod batch;
mod check;
mod doctor;
mod fix;
mod gates;
pub mod harness;
mod hook;
mod init;
mod projects;
mod report;
mod runs;
mod share;
mod shells;
mod specs;
mod watch;
