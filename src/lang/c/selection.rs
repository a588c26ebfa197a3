//! Selecting ctest's tests.

use crate::lang::selector::{Filter, Selector, Shim, joined, literal};
use crate::model::test_id::TestId;
use crate::shell::line;

pub const SELECTORS: &[Selector] = &[Selector {
    runner: super::ctest::RUNNER.name,
    filter: |tests, _| {
        let arguments = vec!["-R".into(), joined(tests, "|", pattern), "--no-tests=ignore".into()];
        Filter::of_shim(Shim { program: "ctest", arguments, ..Shim::default() })
    },
    command: |check, test| {
        // Its own options say where the build is.
        let own = line::commands(&check.to_string()).into_iter().flatten().find(|it| it.program() == "ctest");
        [own.map_or(vec!["ctest".into()], |it| it.texts()), vec!["-R".into(), pattern(test)]].concat()
    },
}];

fn pattern(test: &TestId) -> String {
    format!("^{}$", literal(test.as_str()))
}
