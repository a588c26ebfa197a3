//! What build tools print around their tests.

use super::{decision, fixture, judge};

#[test]
fn only_a_gradle_task_with_tests_of_its_own_is_a_replay() {
    for (tasks, expected) in [
        (":testClasses UP-TO-DATE,:test UP-TO-DATE", "green cached"),
        (":test,:itTestClasses,:itTest FROM-CACHE", "green cached"),
        (":app:testDebugUnitTest FROM-CACHE,:app:test UP-TO-DATE", "green cached"),
        (":cleanTest UP-TO-DATE,:test", "green"),
        (":ui:testDebugUnitTest NO-SOURCE,:ui:test UP-TO-DATE,:app:testDebugUnitTest,:app:test", "green"),
        (":app:copySchemasToAndroidTest UP-TO-DATE,:app:testDebugUnitTest", "green"),
    ] {
        let lines: String = tasks.split(',').map(|task| format!("> Task {task}\n")).collect();
        assert_eq!(decision(&judge(lines + "\nBUILD SUCCESSFUL in 1s\n", 0)), expected, "{tasks}");
    }
}

#[test]
fn kotlins_first_error_is_the_summary() {
    let outcome = judge(fixture("gradle/kotlin-error.log"), 1);
    assert_eq!(outcome.summary, "e: src/main/kotlin/ledgerkit/Money.kt:6:25 Unresolved reference 'absolute'.");
}

#[test]
fn assemblies_that_run_side_by_side_are_one_session() {
    let [red, green] = ["red-v", "green-v"].map(|case| fixture(&format!("vstest/{case}.log")));
    let (start, rest) = red.split_at(red.find("  Skipped").unwrap());
    let outcome = judge([start, &green.replace("Cart", "Bill"), rest].concat(), 1);
    assert_eq!(outcome.failing().map(|id| id.as_str()).collect::<Vec<_>>(), ["Shop.CartTests.Total"]);
    assert_eq!((outcome.passed, outcome.lists_every_test), (Some(3), true));
    assert_eq!(
        decision(&judge([&red[..red.find("  Passed").unwrap()], &green].concat(), 0)),
        "inconclusive incomplete"
    );
}

#[test]
fn a_crash_in_swift_is_named_by_its_message() {
    for case in ["xctest/crash.log", "swift-testing/crash.log"] {
        assert!(judge(fixture(case), 1).summary.ends_with("Fatal error: Index out of range"), "{case}");
    }
}
