//! Selecting tests in `dotnet test`.

use crate::lang::selector::{Filter, Selector, is_plain, joined, started_as};
use crate::model::names::Names;
use crate::model::test_id::TestId;

pub const SELECTORS: &[Selector] = &[Selector {
    runner: super::vstest::RUNNER.name,
    filter: |tests, _| {
        // `--filter` sets this property, and MSBuild reads properties from the environment too.
        let conditions: Option<Vec<_>> = tests.iter().map(condition).collect();
        let variable = conditions.map(|all| ("VSTestTestCaseFilter", joined(all, "|", |it| it)));
        Filter { variables: variable.into_iter().collect(), ..Filter::default() }
    },
    command: |check, test| match condition(test) {
        Some(condition) => started_as(check, Names("dotnet"), "dotnet", &["test", "--filter", &condition]),
        None => started_as(check, Names("dotnet"), "dotnet", &["test"]),
    },
}];

/// `None` for a display name, which not every adapter can filter by.
fn condition(test: &TestId) -> Option<String> {
    let method = test.as_str().split('(').next().unwrap_or_default().trim_end();
    method.split(['.', '+']).all(is_plain).then(|| format!("FullyQualifiedName~{method}"))
}
