//! JavaScript and TypeScript.

pub mod detect;
pub mod imports;
pub mod jest;
pub mod local_packages;
pub mod mocha;
pub mod node_test;
mod tsconfig;
pub mod vitest;
mod workspace_builds;
pub mod yarn;
