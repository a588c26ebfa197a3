//! Selecting Rust's tests. Both runners take parts of test names after `--`.

use std::path::Path;

use crate::lang::selector::{Filter, Selector, Shim, is_plain, started_as};
use crate::model::names::Names;
use crate::model::test_id::{TestId, TestKind};

pub const SELECTORS: &[Selector] = &[
    Selector {
        runner: super::cargo_test::RUNNER.name,
        filter,
        command: |check, test| {
            let doc = (test.kind == TestKind::Doctest).then_some("--doc");
            let words = Vec::from_iter(["test", "--workspace"].into_iter().chain(doc).chain([part_of_name(test)]));
            started_as(check, Names("cargo"), "cargo", &words)
        },
    },
    Selector {
        runner: super::nextest::RUNNER.name,
        filter,
        command: |check, test| {
            started_as(check, Names("cargo"), "cargo", &["nextest", "run", "--workspace", test.name()])
        },
    },
];

/// An id may start with its crate, which is no part of the name that the runner matches.
fn part_of_name(test: &TestId) -> &str {
    test.file().filter(|_| !is_plain(test.name())).unwrap_or(test.name())
}

fn filter(tests: &[TestId], _: &Path) -> Filter {
    let shim = Shim {
        program: "cargo",
        subcommands: Names("test t nextest"),
        linters: Names("clippy fmt"),
        arguments: tests.iter().map(part_of_name).filter(|name| !name.starts_with('-')).map(String::from).collect(),
        follow_dashes: true,
        ..Shim::default()
    };
    Filter { variables: vec![("NEXTEST_NO_TESTS", "pass".into())], ..Filter::of_shim(shim) }
}
