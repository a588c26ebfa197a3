//! Selecting Python's tests. The probe does it for both runners.

use crate::lang::selector::{Filter, Selector, started_as};
use crate::model::names::Names;
use crate::model::plan::CommandLine;
use crate::model::test_id::TestId;
use crate::shell::line;

pub const SELECTORS: &[Selector] = &[
    Selector {
        runner: super::pytest::RUNNER.name,
        filter: Filter::in_probe,
        command: |check, test| started_as(check, Names("pytest py.test"), "pytest", &[test.as_str()]),
    },
    Selector { runner: super::unittest::RUNNER.name, filter: Filter::in_probe, command: unittest_command },
];

fn unittest_command(check: &CommandLine, test: &TestId) -> Vec<String> {
    let (words, id) = (line::plain_words(check).unwrap_or_default(), test.without_case().trim_end());
    if check.to_string().contains("manage.py") {
        started_as(check, Names("manage.py"), "python manage.py", &["test", id])
    } else if words.iter().any(|word| word == "discover") {
        // Ids start at the directory that `discover` was given, so they cannot be imported from here.
        [words, vec!["-k".into(), id.into()]].concat()
    } else {
        started_as(check, Names("unittest"), "python -m unittest", &[id])
    }
}
