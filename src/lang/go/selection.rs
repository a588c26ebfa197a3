//! Selecting Go's tests, each with all of its subtests.

use crate::lang::selector::{Filter, Selector, joined, started_as, with_plain_names};
use crate::model::names::Names;

pub const SELECTORS: &[Selector] = &[Selector {
    runner: super::go_test::RUNNER.name,
    filter: |tests, _| {
        let names = joined(with_plain_names(tests), "|", |test| test.name().into());
        Filter { options: vec![("GOFLAGS", format!("-test.run=^({names})$"))], ..Filter::default() }
    },
    command: |check, test| {
        let package = test.without_case().strip_suffix(test.name()).and_then(|it| it.strip_suffix('.'));
        let words = ["test", package.unwrap_or("./..."), "-run", &format!("^{}$", test.name())];
        started_as(check, Names("go"), "go", &words)
    },
}];
