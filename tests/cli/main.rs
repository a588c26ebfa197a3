//! End-to-end tests: the real program, with real git and real test runners. `scripts/test` installs those.

mod agents;
mod audit;
mod batch;
mod check;
mod clean;
mod docs;
mod doctor;
mod fix;
mod gates;
pub mod harness;
mod hook;
mod init;
mod kills;
mod land;
mod projects;
mod properties;
mod report;
mod repositories;
mod runners;
mod runs;
mod screens;
mod share;
mod shells;
mod specs;
mod survival;
mod trust;
mod watch;
