//! Selecting Swift's tests. One option serves XCTest and Swift Testing.

use std::path::Path;

use crate::lang::selector::{Filter, Selector, Shim, is_plain, joined, started_as};
use crate::model::names::Names;
use crate::model::plan::CommandLine;
use crate::model::test_id::TestId;

pub const SELECTORS: &[Selector] = &[
    Selector { runner: super::xctest::RUNNER.name, filter, command },
    Selector { runner: super::swift_testing::RUNNER.name, filter, command },
];

/// The option does not match a test's display name, so with one of those all tests run.
fn options(tests: &[TestId]) -> Vec<String> {
    let names = joined(tests, "|", |test| test.name().into());
    if tests.iter().all(|test| is_plain(test.name())) { vec!["--filter".into(), names] } else { Vec::new() }
}

fn filter(tests: &[TestId], _: &Path) -> Filter {
    Filter::of_shim(Shim { program: "swift", subcommands: Names("test"), arguments: options(tests), ..Shim::default() })
}

fn command(check: &CommandLine, test: &TestId) -> Vec<String> {
    [started_as(check, Names("swift"), "swift", &["test"]), options(std::slice::from_ref(test))].concat()
}
