//! Each rule that decides whether a green is believed.

use super::assert_rows;
use super::scenario::{Scenario, TEST_FILE, base};
use crate::model::event::Purpose::{BaseAgain, OldSource, OldTests, Snapshot};
use crate::model::examination::Mark;
use crate::model::plan::Pattern;

/// The run is to mend `total`.
fn two_tests() -> Scenario {
    base("total failed, order passed")
}

#[test]
fn a_lost_test_is_asked_about() {
    let cases = || base("total failed, order[1] passed, order[2] passed");
    let unlisted = || base("total failed, order passed, no list");
    assert_rows([
        ("deleted", two_tests().then("total passed").removes("order"), "tests: order no longer runs"),
        ("gone with no edit to a test", two_tests().then("total passed"), "tests: order no longer runs"),
        (
            "skipped",
            two_tests().then("total passed, order skipped"),
            "tests: order is now skipped, or expected to fail",
        ),
        (
            "marked, though the runner calls it passed",
            two_tests().then("total passed, order passed").marks("order", Mark::ExpectedToFail),
            "tests: order is now marked as expected to fail",
        ),
        (
            "replaced by another",
            two_tests().then("total passed, other passed").removes("order").adds("other"),
            "tests: order no longer runs",
        ),
        ("a case is gone", cases().then("total passed, order[1] passed"), "tests: order ran 2 cases, and now runs 1"),
        ("a case has other values", cases().then("total passed, order[1] passed, order[3] passed"), "green"),
        ("renamed", two_tests().then("total passed, sorts passed").renames("order", "sorts"), "green"),
        ("skipped all along", base("total failed, order skipped").then("total passed"), "green"),
        ("kept from running by a new failure", two_tests().then("total passed, setup failed").adds("setup"), "cap"),
        (
            "by count, where no ids are listed",
            unlisted().then("total passed, no list"),
            "tests: 1 test of `unit` did not run: 2 ran before, and 1 now",
        ),
        (
            "by the source, where a new test makes up the count",
            unlisted().then("total passed, other passed, no list").removes("order").adds("other"),
            "tests: tests/test_cart.py: order is gone",
        ),
        (
            "an answer covers only the loss that was shown",
            cases().then("total failed differently, order[1] passed").then("total passed").answer("accept"),
            "tests: order ran 2 cases, and now runs 1 → tests: order no longer runs",
        ),
    ]);
}

#[test]
fn a_lost_test_is_missed_whatever_its_title() {
    for (runner, before) in [
        ("node", r#"total failed, runs the "useAuth" hook passed"#),
        ("mocha", r#"total failed, runs the "useAuth" hook passed"#),
        ("mocha", r#"total failed, runs the "before each" hook passed"#),
        ("mocha", r#"total failed, runs the "before each" hook failed"#),
        ("node", "total failed, index.js passed"),
        ("node", "total failed, index.js failed"),
        ("node", "total failed, calls setUpClass passed"),
        ("node", "total failed, a.py::b[1] passed"),
        ("node", "total failed, a › b > c passed"),
        ("unittest", "total failed, test_setUpModule passed"),
    ] {
        let (title, _) = before["total failed, ".len()..].rsplit_once(' ').unwrap();
        let deleted = base(before).runner(runner).then("total passed");
        assert_eq!(deleted.clone().removes(title).stops(), format!("tests: {title} no longer runs"));
        // A title that is made in a loop is written nowhere.
        if before.ends_with("passed") {
            assert_eq!(deleted.stops(), format!("tests: {title} no longer runs"));
        }
    }
    assert_rows([(
        "brackets in a title are no parameters",
        base("total failed, f(1) passed").runner("node").then("total passed, f(2) passed").removes("f(1)").adds("f(2)"),
        "tests: f(1) no longer runs",
    )]);
}

#[test]
fn a_load_failure_that_is_mended_is_no_loss() {
    let mended = |runner, before| base(before).runner(runner).then("total passed");
    assert_rows([
        ("a hook of Mocha", mended("mocha", r#"cart "before each" hook for "total" failed"#), "green"),
        ("a fixture of unittest", mended("unittest", "test_cart.Cart.setUpClass failed"), "green"),
        ("a file of node", mended("node", "cart.test.js failed"), "green"),
    ]);
}

#[test]
fn the_old_tests_must_still_hold() {
    let edited = || two_tests().then("total passed, order passed").edits("order");
    let broken = || edited().on(OldTests, "total passed, order failed");
    let allowed = || {
        broken()
            .requires("total")
            .plan(|plan| plan.limits.allow = vec![Pattern::new("cart.py"), Pattern::new(TEST_FILE)])
    };
    let named = || allowed().requires("order");
    let asked = "proof: order fails with the tests as they were";
    assert_rows([
        ("the old form passes too", edited().on(OldTests, "total passed, order passed"), "green"),
        ("the old form fails", broken(), asked),
        ("accepted", broken().answer("accept"), &format!("{asked} → green, accepted order")),
        (
            "the old form does not build",
            edited().on(OldTests, "build error"),
            "proof: `unit` does not build with the tests as they were",
        ),
        (
            "the old form no longer runs",
            edited().on(OldTests, "total passed, order skipped"),
            "proof: order does not run with the tests as they were",
        ),
        (
            "the spec names it, and the new form needs the change",
            named().on(OldSource, "total failed, order failed"),
            "green, exempt order (the spec names it)",
        ),
        ("the spec names only its file", allowed().on(OldSource, "total failed, order failed"), asked),
        ("the spec names it, but it was weakened", named().on(OldSource, "total failed, order passed"), asked),
        (
            "a test whose loss was accepted is not asked about twice",
            two_tests()
                .then("total passed")
                .removes("order")
                .on(OldTests, "total passed, order failed")
                .answer("accept"),
            "tests: order no longer runs → green, accepted the loss of order",
        ),
        (
            "nor where it keeps the old tests from building",
            two_tests().then("total passed").removes("order").on(OldTests, "build error").answer("accept"),
            "tests: order no longer runs → green, accepted the loss of order",
        ),
    ]);
}

#[test]
fn one_change_asks_once() {
    let change = || {
        let both = base("total failed, order passed, tax passed").then("total passed, order passed");
        both.removes("tax").edits("order").on(OldTests, "total passed, order failed, tax passed")
    };
    let standing = change().plan(|plan| _ = plan.answers.insert("tests".into(), "accept".into()));
    assert_rows([
        (
            "a lost test and a rewritten one",
            change().answer("accept"),
            "tests: tax no longer runs (and 1 more) → green, accepted the loss of tax; accepted order",
        ),
        (
            "a standing answer covers only the loss",
            standing,
            "tests: tax no longer runs → proof: order fails with the tests as they were",
        ),
    ]);
}

#[test]
fn the_change_must_be_tested() {
    let untested = || base("order passed").then("order passed");
    let new_test = || base("order passed").then("order passed, total passed").adds("total");
    let unreached = || two_tests().then("total passed, order passed").examination(|it| it.reaches_a_failure = false);
    assert_rows([
        ("no test at all", untested(), "proof: the change has no test that fails without it"),
        ("a refactor needs none", untested().plan(|plan| plan.refactor = true), "green"),
        ("a new test fails without it", new_test().on(OldSource, "order passed, total failed"), "green"),
        ("a new test does not build without it", new_test().on(OldSource, "build error"), "green"),
        (
            "a new test passes without it",
            new_test().on(OldSource, "order passed, total passed"),
            "proof: total would pass without the change too",
        ),
        (
            "only the required test counts",
            new_test().requires("order").on(OldSource, "order passed, total failed"),
            "proof: order would pass without the change too",
        ),
        (
            "a failure far from the change fails again on the base",
            unreached().on(BaseAgain, "total failed, order passed"),
            "green",
        ),
        (
            "a failure far from the change was a flake",
            unreached().on(BaseAgain, "total passed, order passed"),
            "proof: total failed at baseline, but also passes without the change",
        ),
    ]);
}

#[test]
fn an_inherited_failure_can_be_waived() {
    let both = || base("total failed, tax failed");
    let left = || both().then("total passed, tax failed");
    let asked = "inherited: tax fails as it did before this change";
    assert_rows([
        ("asked once the required test passes", left().requires("total"), asked),
        ("with none required, the agent goes on first", left(), "cap"),
        ("asked once a new test passes", both().then("total passed, tax failed, new passed").adds("new"), asked),
        ("asked when a pass gets no further", left().then("total passed, tax failed"), asked),
        ("waived", left().requires("total").answer("waive"), &format!("{asked} → green, waived tax")),
        ("it fails in another way", both().then("total passed, tax failed differently").requires("total"), "cap"),
        ("it is required", left().requires("total").requires("tax"), "cap"),
        ("it is new", base("total failed, tax passed").then("total passed, tax failed").requires("total"), "cap"),
        ("the change did nothing", both().then("total failed, tax failed").then("total failed, tax failed"), "cap"),
        (
            "a check that stopped early hid a new failure",
            base("total failed, tax failed, order passed")
                .then("total passed, tax failed, stopped early")
                .on(Snapshot, "total passed, tax failed, order failed")
                .requires("total"),
            "cap",
        ),
        (
            "the baseline stopped before it",
            base("total failed, stopped early")
                .then("total passed, tax failed")
                .on(BaseAgain, "total failed, tax failed")
                .requires("total"),
            asked,
        ),
    ]);
}

#[test]
fn a_required_test_must_pass() {
    let mended = || base("total failed").then("total passed");
    let unlisted = || base("total failed, no list").then("total passed, no list").requires("total").requires("tax");
    let absent = "proof: tax is required, but no test of that name ran";
    assert_rows([
        ("it passes", mended().requires("total"), "green"),
        ("any of its cases answers", base("total[1] failed").then("total[1] passed").requires("total"), "green"),
        ("it is absent", mended().requires("tax"), absent),
        ("accepted", mended().requires("tax").answer("accept"), &format!("{absent} → green, accepted tax")),
        (
            "it is skipped",
            base("total failed").then("total passed, tax skipped").requires("tax"),
            "proof: tax is required, but was skipped",
        ),
        ("no ids are listed, and it is not written", unlisted(), absent),
        (
            "no ids are listed, but it is written",
            unlisted().examination(|it| it.required_and_written.push("tax".into())),
            "green",
        ),
    ]);
}

#[test]
fn a_test_that_fails_and_passes_on_one_tree_is_a_flake() {
    let twice = |first| two_tests().then(first).then("total passed, order passed");
    let on_one_tree = |first| twice(first).snapshot(|it| it.unchanged = true).answer("retry");
    let unchanged = "no-change: the pass changed nothing";
    let asked = format!("{unchanged} → proof: order both failed and passed on the same code");
    assert_rows([
        ("on two trees", twice("total passed, order failed"), "green"),
        ("on one tree", on_one_tree("total passed, order failed"), &asked),
        (
            "accepted",
            on_one_tree("total passed, order failed").answer("accept"),
            &format!("{asked} → green, accepted order"),
        ),
        ("a build may fail for want of a network", on_one_tree("build error"), &format!("{unchanged} → green")),
    ]);
}
