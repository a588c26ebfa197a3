//! Selecting tests in Gradle and Maven. Where an id has a display name, its whole class is selected.

use std::path::Path;

use crate::lang::selector::{Filter, Selector, Shim, is_plain, joined, started_as};
use crate::model::names::Names;
use crate::model::test_id::TestId;

pub const GRADLE_SCRIPT: (&str, &str) = ("gradle/select.gradle", include_str!("select.gradle"));

pub const SELECTORS: &[Selector] = &[
    Selector {
        runner: super::gradle::RUNNER.name,
        filter: gradle_filter,
        command: |check, test| {
            started_as(check, Names("gradle gradlew"), "./gradlew", &["test", "--tests", &gradle_pattern(test)])
        },
    },
    Selector {
        runner: super::maven::RUNNER.name,
        filter: maven_filter,
        command: |check, test| {
            let (phase, key) = if is_integration_test(test) { ("verify", "it.test") } else { ("test", "test") };
            started_as(check, Names("mvn mvnw"), "mvn", &[phase, &format!("-D{key}={}", maven_pattern(test))])
        },
    },
];

fn gradle_filter(tests: &[TestId], probes: &Path) -> Filter {
    let arguments = vec!["--init-script".into(), probes.join(GRADLE_SCRIPT.0).to_string_lossy().into_owned()];
    let shim = Shim { program: "gradle", wrappers: Names("gradlew"), arguments, ..Shim::default() };
    Filter { variables: vec![("GIT_LOOP_GRADLE_TESTS", joined(tests, "\n", gradle_pattern))], ..Filter::of_shim(shim) }
}

/// `*CartTest.total`, of `CartTest > total()`.
fn gradle_pattern(test: &TestId) -> String {
    let class = test.as_str().split(" > ").next().unwrap_or_default();
    let is_nested = test.without_case().matches(" > ").count() > 1;
    if test.case().starts_with('(') && !is_nested { format!("*{class}.{}", test.name()) } else { format!("*{class}*") }
}

/// Surefire would run whatever it is given, so an integration test is named to Failsafe alone.
fn maven_filter(tests: &[TestId], _: &Path) -> Filter {
    let option = |key, are_integration_tests| {
        let own = tests.iter().filter(|test| is_plain(&class(test).replace('$', "_")));
        let patterns =
            joined(own.filter(|test| is_integration_test(test) == are_integration_tests), ",", maven_pattern);
        format!("-D{key}={}", if patterns.is_empty() { "NoSuchClass" } else { &patterns })
    };
    let options = [
        &option("test", false),
        &option("it.test", true),
        "-DfailIfNoTests=false -Dsurefire.failIfNoSpecifiedTests=false -Dfailsafe.failIfNoSpecifiedTests=false",
        "-Dit.failIfNoSpecifiedTests=false -Djacoco.skip=true -Dcheckstyle.skip=true -Dspotless.check.skip=true",
    ];
    Filter { options: vec![("MAVEN_OPTS", options.join(" "))], ..Filter::default() }
}

fn class(test: &TestId) -> &str {
    let before_name = test.without_case().strip_suffix(test.name()).unwrap_or_default();
    before_name.trim_end_matches('.').rsplit('.').next().unwrap_or_default()
}

fn is_integration_test(test: &TestId) -> bool {
    let class = class(test).split('$').next().unwrap_or_default();
    Names("*IT *ITCase").has(class)
}

/// `CartTest#total`, of `CartTest.total`.
fn maven_pattern(test: &TestId) -> String {
    match (is_plain(test.name()), test.case()) {
        (true, "") => format!("{}#{}", class(test), test.name()),
        (true, _) => format!("{}#{}*", class(test), test.name()),
        (false, _) => class(test).into(),
    }
}
