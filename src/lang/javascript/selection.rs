//! Selecting JavaScript's tests. The probe does it for every runner.

use crate::lang::selector::{Filter, Selector, literal, started_as};
use crate::model::names::Names;
use crate::model::test_id::{TestId, TestKind};

pub const SELECTORS: &[Selector] = &[
    Selector {
        runner: super::jest::RUNNER.name,
        filter: Filter::in_probe,
        command: |check, test| [started_as(check, Names("jest"), "npx jest", &[]), file_and_title(test)].concat(),
    },
    Selector {
        runner: super::vitest::RUNNER.name,
        filter: Filter::in_probe,
        command: |check, test| {
            [started_as(check, Names("vitest"), "npx vitest", &["run"]), file_and_title(test)].concat()
        },
    },
    Selector {
        runner: super::mocha::RUNNER.name,
        filter: Filter::in_probe,
        command: |check, test| started_as(check, Names("mocha"), "npx mocha", &["--fgrep", test.as_str()]),
    },
    Selector {
        runner: super::node_test::RUNNER.name,
        filter: Filter::in_probe,
        command: |check, test| match test.file() {
            Some(file) => started_as(check, Names("--test"), "node --test", &[file]),
            None => started_as(check, Names("--test"), "node --test", &["--test-name-pattern", &literal(test.name())]),
        },
    },
];

fn file_and_title(test: &TestId) -> Vec<String> {
    let title = (test.kind != TestKind::File).then(|| ["-t".into(), format!("{}$", literal(test.name()))]);
    test.file().map(String::from).into_iter().chain(title.into_iter().flatten()).collect()
}
