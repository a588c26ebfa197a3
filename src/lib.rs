//! `git loop` runs a coding agent until the tests are really green, and otherwise stops and asks.
//!
//! Imports go one way: `cli → {engine, ui, config} → {git, store, rules} → {sys, model}`.

pub mod cli;
pub mod config;
pub mod engine;
pub mod git;
pub mod model;
pub mod rules;
pub mod store;
pub mod sys;
pub mod ui;

#[cfg(test)]
mod layers;
