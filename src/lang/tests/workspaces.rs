//! Runners under a task runner: their output behind labels, and the packages in their ids.

use super::{decision, fixture, judge, reader};
use crate::model::check::{Ending, Outcome};
use crate::model::files::FileTable;
use crate::model::plan::Check;
use crate::verdict::OutputReader;

fn finish(reader: OutputReader, code: i32, baseline: Option<&Outcome>) -> Outcome {
    let files = FileTable::of(&[
        ("package.json", r#"{"name": "inn"}"#),
        ("packages/fees/package.json", r#"{"name": "@inn/fees"}"#),
        ("packages/nights/package.json", r#"{"name": "@inn/nights"}"#),
        ("packages/rooms/project.json", r#"{"name": "@inn/rooms"}"#),
    ]);
    reader.finish_in(&files, Ending::Code(code), baseline)
}

fn in_workspace(output: &str, code: i32) -> Outcome {
    finish(reader(&Check::shell("check"), output), code, None)
}

fn failing(outcome: &Outcome) -> Vec<&str> {
    let mut ids: Vec<_> = outcome.failing().map(|id| id.as_str()).collect();
    ids.sort_unstable();
    ids
}

fn behind(prefix: &str, output: &str) -> String {
    output.lines().map(|line| format!("{prefix}{line}\n")).collect()
}

#[test]
fn ids_carry_their_package_and_an_early_stop_is_noticed() {
    let (fees, nights) = ("packages/fees: adds up", "packages/nights: adds up");
    for (log, ids, stopped_early) in [
        ("pnpm-stopped", vec![nights], true),
        ("pnpm-no-bail", vec![nights], true),
        ("turbo-stopped", vec![nights], true),
        ("turbo-actions", vec![fees, nights], false),
        ("nx-stopped", vec![nights], true),
        ("nx-stream", vec![nights], true),
        ("lerna-stopped", vec![nights], true),
        ("npm-workspaces", vec![fees, nights], false),
        ("bun-filter", vec![fees, nights], false),
    ] {
        let outcome = in_workspace(&fixture(&format!("workspaces/{log}.log")), 1);
        assert_eq!((failing(&outcome), outcome.stopped_early), (ids, stopped_early), "{log}");
        assert!(outcome.only_tests_failed && outcome.lists_every_test, "{log}");
        assert!(outcome.failing().all(|id| id.is_named("adds up") && id.local() == "adds up"), "{log}");
    }
}

#[test]
fn a_directory_becomes_part_of_a_tests_file_and_a_label_does_not() {
    for (prefix, id, file) in [
        ("@inn/fees:test: ", "packages/fees/tests/test_cart.py::test_total", "packages/fees/tests/test_cart.py"),
        ("api-1  | ", "api-1: tests/test_cart.py::test_total", "tests/test_cart.py"),
        ("//:test: ", "tests/test_cart.py::test_total", "tests/test_cart.py"),
    ] {
        let outcome = in_workspace(&behind(prefix, &fixture("pytest/red.log")), 1);
        let got = &outcome.failures[0].id;
        assert_eq!((got.as_str(), got.file(), got.name()), (id, Some(file), "test_total"));
        assert!(got.is_named("tests/test_cart.py::test_total") && got.is_named("tests/test_cart.py"), "{id}");
    }
    let alone = format!("> inn@1.0.0 test\n> pytest\n{}", fixture("pytest/red.log"));
    assert_eq!(failing(&in_workspace(&alone, 1)), ["tests/test_cart.py::test_total"]);
}

#[test]
fn a_failed_task_without_a_failing_test_is_not_hidden_by_one() {
    let output = fixture("workspaces/turbo-actions.log");
    let (plain, with_build) =
        (in_workspace(&output, 1), in_workspace(&output.replace("#test, ", "#test, web#build, "), 1));
    assert!(!with_build.only_tests_failed && with_build.signature != plain.signature);

    let mut reader = reader(&Check::shell("check"), fixture("workspaces/pnpm-packages.log"));
    reader.went_past("@inn/fees test\n");
    assert_eq!(decision(&finish(reader, 0, None)), "red");
}

#[test]
fn a_workspace_in_which_no_package_has_the_script_ran_no_tests() {
    for (command, output, want) in [
        ("pnpm -r test", "Scope: 3 of 4 workspace projects\n", "inconclusive no-tests"),
        ("pnpm -r test", "Scope: 3 of 4 workspace projects\nweb test$ true\nweb test: Done\n", "green"),
        ("npm test --workspaces --if-present", "", "inconclusive no-tests"),
        ("npm -s run lint --workspaces --if-present", "", "green"),
    ] {
        assert_eq!(decision(&finish(reader(&Check::shell(command), output), 0, None)), want, "{command}");
    }
}

/// Written out from Bazel's documented output.
#[test]
fn bazels_targets_are_tests_and_a_replayed_one_is_noticed() {
    let red = "//cart:tax_test   PASSED in 0.1s\n//cart:total_test   FAILED in 0.2s\n  /tmp/test.log\n\n\
               Executed 2 out of 2 tests: 1 test passes and 1 fails locally.\n";
    let outcome = judge(red, 3);
    assert_eq!(
        (failing(&outcome), outcome.passed, outcome.lists_every_test),
        (vec!["//cart:total_test"], Some(1), true)
    );
    for (output, want) in [
        ("//cart:tax_test   PASSED in 0.1s\nExecuted 1 out of 1 test: 1 test passes.\n", "green"),
        ("//cart:tax_test   (cached) PASSED in 0.1s\nExecuted 0 out of 1 test: 1 test passes.\n", "green cached"),
        ("Executed 1 out of 2 tests: 2 tests pass.\n", "green cached"),
    ] {
        assert_eq!(decision(&judge(output, 0)), want, "{output}");
    }
}

#[test]
fn each_report_goes_to_its_own_package() {
    let text = ".   [100%]\n1 passed in 0.01s\n";
    let run = |packages: &[&str], baseline| {
        let mut reader = reader(&Check::shell("check"), behind("@inn/fees: ", text) + &behind("@inn/nights: ", text));
        for name in packages {
            let test = format!(r#"{{"id": "a.py::test_{name}", "status": "passed"}}"#);
            reader
                .feed_report("pytest", format!(r#"{{"directory": "packages/{name}", "tests": [{test}]}}"#).as_bytes());
        }
        finish(reader, 0, baseline)
    };
    let baseline = run(&["nights", "fees"], None);
    let ids: Vec<_> = baseline.tests.iter().map(|test| test.id.as_str()).collect();
    assert_eq!(ids, ["packages/fees/a.py::test_fees", "packages/nights/a.py::test_nights"]);
    // A task runner that we do not know has replayed one package's text.
    assert_eq!(decision(&run(&["fees"], Some(&baseline))), "inconclusive incomplete");
}

#[test]
fn a_baseline_without_packages_keeps_its_ids() {
    let output = fixture("workspaces/npm-workspaces.log");
    let outcome = finish(reader(&Check::shell("check"), &output), 1, Some(&judge(&output, 1)));
    assert_eq!(failing(&outcome), ["adds up", "adds up"]);
}

#[test]
fn a_labelled_summary_that_a_test_or_a_logger_printed_is_no_session() {
    let printed = behind("child: ", "F   [100%]\n1 failed in 0.01s\n");
    let inside = fixture("pytest/green.log").replacen("collected", &format!("\n{printed}collected"), 1);
    for output in [&*inside, "last run: 1 failed in 0.01s\n", &printed.replace("child", "INFO")] {
        assert_eq!(decision(&judge(output, 0)), "green", "{output}");
    }
}
