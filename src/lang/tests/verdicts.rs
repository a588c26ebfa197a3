//! The verdict's other sources: the ending, the baseline, reports, and the check's own conditions.

use super::{decision, fixture, judge, reader};
use crate::model::check::{Ending, NotRun, Outcome};
use crate::model::plan::{Check, Expectation, Metric};

fn finish(check: &Check, output: &str, code: i32) -> Outcome {
    reader(check, output).finish(Ending::Code(code), None)
}

#[test]
fn a_command_that_is_no_runner_is_judged_by_its_exit_code() {
    for output in [
        "ERROR: 3 failed uploads were retried\nFAILED to reach the mirror, using the cache\n",
        "running 3 migrations\nok 1 file checked\n[ 50%] Built target cart\nDownloading [100%]\n",
        "▶ Building\n  ✔ bundled (31ms)\n ✓ 12 modules\nPASS lint\n3 files reformatted in 0.21s\n",
        "Traceback (most recent call last):\nImportError: optional module, going on without\n",
        "> Task :compileJava\n> Task :compileTestJava\nBUILD SUCCESSFUL in 1s\n",
    ] {
        let outcome = judge(output, 0);
        assert_eq!((decision(&outcome), outcome.runners), ("green".into(), vec![]), "{output}");
        assert!(decision(&judge(output, 3)).starts_with("red"), "{output}");
    }
}

#[test]
fn an_unknown_runner_must_go_on_counting_its_tests() {
    let baseline = judge("Running 3 tests\nFAIL total\n3 tests, 1 failure\n", 1);
    for (output, want) in [
        ("Running 3 tests\n3 tests, 0 failures\n", "green"),
        ("All tests passed!\n", "green"),
        ("Running 3 tests\n", "inconclusive incomplete"),
        ("0 tests, 0 failures\n", "inconclusive no-tests"),
    ] {
        let outcome = reader(&Check::shell("./t"), output).finish(Ending::Code(0), Some(&baseline));
        assert_eq!(decision(&outcome), want, "{output}");
    }
}

#[test]
fn a_runner_that_died_is_told_from_one_that_a_change_may_unblock() {
    let (died, blocked) = (Some(NotRun::RunnerDied), Some(NotRun::Blocked));
    let conftest = "ImportError while loading conftest '/t/conftest.py'.\nconftest.py:2: in <module>\n";
    for (command, output, want) in [
        ("pytest --cov", "pytest: error: unrecognized arguments: --cov\n", died),
        ("direnv exec . pytest", "direnv: error .envrc is blocked\n", died),
        ("pytest", &format!("{conftest}E   KeyError: 'DATABASE_URL'\n"), died),
        ("pytest", &format!("{conftest}E   ModuleNotFoundError: No module named 'cart'\n"), blocked),
        ("pytest", &format!("{conftest}cart.py:1: in <module>\nE   TypeError: no\n"), blocked),
        ("npx jest", "Error: Jest: Got error running globalSetup\n    at run (/t/s.js:2:9)\n", died),
        ("cargo test --test dates", "error: no test target named `dates`\n", blocked),
        ("cargo test", &fixture("cargo-test/build-error.log"), blocked),
        ("gradle check", "src/Cart.kt:3:1 Unused import\n", blocked),
        ("./generate && pytest", "generate: no input\n", blocked),
        ("go test ./... >log", "", blocked),
        ("pytest", &fixture("pytest/red.log"), None),
        ("playwright test", "1 failed\n2 passed (3s)\n", None),
        ("make test", "wrong total\n", None),
        ("tox -e lint", "would reformat cart.py\n", None),
    ] {
        assert_eq!(finish(&Check::shell(command), output, 1).not_run, want, "{command}: {output}");
    }
    let must_fail = Check { expect_failing: Expectation::Exactly(Vec::new()), ..Check::shell("./generate && pytest") };
    assert_eq!(decision(&finish(&must_fail, "generate: no input\n", 1)), "red");
}

#[test]
fn a_summary_in_a_failing_tests_captured_output_is_not_counted() {
    let failure = ".F   [100%]\n=== FAILURES ===\n___ test_a ___\nE   assert 1 == 2\n--- Captured stdout call ---\n";
    let list = "=== short test summary info ===\nFAILED a.py::test_a - assert 1 == 2\n";
    for printed in [
        "3 failed, 7 passed in 0.50s\n",
        "=== 1 failed, 1 passed in 0.50s ===\n",
        "9 passed in 0.50s\n",
        "..F   [100%]\n=== FAILURES ===\n___ test_b ___\nE   no\n=== short test summary info ===\nFAILED b.py::test_b\n1 failed, 2 passed in 0.50s\n",
    ] {
        let outcome = judge(format!("{failure}{printed}{list}1 failed, 1 passed in 0.01s\n"), 1);
        let ids: Vec<_> = outcome.failing().map(|id| id.as_str()).collect();
        assert_eq!((outcome.passed, outcome.failed, ids), (Some(1), Some(1), vec!["a.py::test_a"]), "{printed}");
    }
    // Without the closing list, the real summary follows what was captured.
    let outcome = judge(format!("{failure}hello\n1 failed, 1 passed in 0.01s\n..   [100%]\n2 passed in 0.01s\n"), 0);
    assert_eq!((decision(&outcome), outcome.passed, outcome.failed), ("red".into(), Some(3), Some(1)));
}

#[test]
fn a_missing_program_is_no_verdict() {
    for (command, output, code) in [
        ("pytset", "sh: 1: pytset: not found", 127),
        ("pytset -q | tee log", "sh: 1: pytset: not found", 127),
        ("python -m pytest", "/usr/bin/python3: No module named pytest", 1),
        ("make test", "make: pytest: No such file or directory\nmake: *** [Makefile:2: test] Error 127", 2),
        ("./check", "", 126),
    ] {
        assert_eq!(decision(&finish(&Check::shell(command), output, code)), "inconclusive not-found", "{command}");
    }
    assert_eq!(decision(&finish(&Check::shell("lint || true"), "sh: 1: lint: not found", 0)), "green");
}

#[test]
fn a_passing_summary_does_not_outweigh_the_ending() {
    let end = |ending| decision(&reader(&Check::default(), fixture("pytest/green.log")).finish(ending, None));
    assert_eq!([end(Ending::TimedOut), end(Ending::Signal(11))], ["inconclusive timeout", "red incomplete"]);
}

#[test]
fn what_reported_at_baseline_must_report_again() {
    let run = |output: &str, report: Option<&str>, baseline: Option<&Outcome>| {
        let mut reader = reader(&Check::shell("make test"), output);
        report.inspect(|report| reader.feed_report("pytest", report.as_bytes()));
        reader.finish(Ending::Code(0), baseline)
    };
    let (summary, report) = ("1 passed in 0.01s\n", r#"{"tests": [{"id": "a.py::test_a", "status": "passed"}]}"#);
    let baseline = run(summary, Some(report), None);
    assert!(baseline.is_green() && baseline.lists_every_test);
    assert_eq!(decision(&run(summary, Some(report), Some(&baseline))), "green");
    for (output, report) in [("", None), (summary, None), (summary, Some(""))] {
        assert_eq!(decision(&run(output, report, Some(&baseline))), "inconclusive incomplete", "{output} {report:?}");
    }
    let did_not_build = judge(fixture("cargo-test/build-error.log"), 101);
    assert_eq!(decision(&run("Finished\n", None, Some(&did_not_build))), "green");
}

#[test]
fn a_passing_report_cannot_hide_a_session_that_had_no_probe() {
    let mut reader = reader(&Check::shell("tox; pytest"), fixture("pytest/red.log") + "1 passed in 0.01s\n");
    reader.feed_report("pytest", br#"{"tests": [{"id": "a.py::test_a", "status": "passed"}]}"#);
    assert_eq!(decision(&reader.finish(Ending::Code(0), None)), "red");
}

#[test]
fn junit_reports_spell_ids_as_the_text_does() {
    for runner in ["pytest", "vitest"] {
        let output = fixture(&format!("{runner}/red-junit.log"));
        let mut reader = reader(&Check::default(), &output);
        reader.feed_junit(None, fixture(&format!("{runner}/red.junit.xml")).as_bytes());
        let outcome = reader.finish(Ending::Code(1), None);
        assert!(outcome.lists_every_test && outcome.tests.len() == 6, "{outcome:?}");
        assert!(outcome.failing().eq(judge(output, 1).failing()));
    }
}

#[test]
fn gradle_takes_its_counts_and_values_from_its_report() {
    let run = |log: &str, failure: &str, code| {
        let mut reader = reader(&Check::default(), fixture(log));
        let xml = format!(
            r#"<testsuite name="shop.CartTest"><testcase name="empty" classname="shop.CartTest"/>
            <testcase name="total" classname="shop.CartTest">{failure}</testcase></testsuite>"#
        );
        reader.feed_junit(Some(&crate::lang::jvm::gradle::RUNNER), xml.as_bytes());
        reader.finish(Ending::Code(code), None)
    };
    assert_eq!(run("gradle/green.log", "", 0).passed, Some(2));
    let red = run("gradle/red.log", "<failure>expected:&lt;12&gt; but was:&lt;13&gt;</failure>", 1);
    assert_eq!(red.excerpt, "FAILED CartTest > total\nexpected:<12> but was:<13>");
}

#[test]
fn any_runner_is_judged_by_its_junit_report() {
    let run = |xml: &str| {
        let mut reader = reader(&Check::default(), "done\n");
        reader.feed_junit(None, xml.as_bytes());
        decision(&reader.finish(Ending::Code(0), None))
    };
    assert_eq!(run(r#"<testsuite><testcase name="a"><error message="bad"/></testcase></testsuite>"#), "red");
    assert_eq!(run(r#"<testsuite><testcase name="a"><skipped/></testcase></testsuite>"#), "inconclusive no-tests");
    assert_eq!(run(r#"<testsuites><testsuite><testcase name="a"/>"#), "inconclusive incomplete");
    assert_eq!([run("<project><testcase/></project>"), run("<testsuites/>")], ["green", "green"]);
}

#[test]
fn success_must_match_as_well() {
    let check = Check { success: Some(r"^checked\n\d+ good$".into()), ..Check::default() };
    let rulings = [("checked\r\n3 good\r\n", 0), ("checked\n3 good\n", 1), ("3 good\n", 0)];
    assert_eq!(rulings.map(|(output, code)| decision(&finish(&check, output, code))), ["green", "red", "red"]);
}

#[test]
fn a_metric_is_a_goal_and_part_of_the_signature() {
    let metric = Metric { pattern: r"TOTAL.* ([\d,.]+)%".into(), at_least: Some(90.0), at_most: None };
    let check = Check { metric: Some(metric), ..Check::default() };
    let run = |percent: &str| finish(&check, &format!("TOTAL 1 5%\nTOTAL 44 {percent}%\n"), 0);
    assert_eq!((decision(&run("90")), run("89,5").metric), ("green".into(), Some(89.5)));
    assert_eq!(
        (decision(&run("50")), run("50").summary),
        ("red".into(), "the metric is 50, and must be at least 90".into())
    );
    assert_ne!(run("50").signature, run("60").signature);
    assert_eq!(decision(&finish(&check, "no table\n", 0)), "red");
}

#[test]
fn expected_failures_must_be_exactly_those_that_fail() {
    let run = |names: &[&str], log: &str, code| {
        let expect_failing = Expectation::Exactly(names.iter().map(|name| name.to_string()).collect());
        decision(&finish(&Check { expect_failing, ..Check::default() }, &fixture(log), code))
    };
    assert_eq!(run(&["test_total"], "pytest/red.log", 1), "green");
    assert_eq!(run(&["TestTable/two_items"], "go-test/wide.log", 1), "green");
    assert_eq!(run(&["test_total"], "pytest/green.log", 0), "red");
    assert_eq!(run(&["test_total", "test_tax"], "pytest/red.log", 1), "red");
    assert_eq!(run(&["test_price"], "pytest/wide.log", 1), "red");
    assert_eq!(run(&["test_total"], "pytest/build-error.log", 2), "red build-error");
    assert_eq!(run(&["test_price"], "pytest/fail-fast.log", 1), "inconclusive incomplete");
}

#[test]
fn stopping_early_and_other_failures_are_noticed() {
    for (log, stopped_early, only_tests_failed) in [
        ("pytest/red.log", false, true),
        ("pytest/fail-fast.log", true, true),
        ("cargo-test/wide.log", true, true),
        ("cargo-test/wide-all.log", false, true),
        ("cargo-nextest/wide.log", true, true),
        ("jest/bail.log", true, true),
        ("vitest/bail.log", true, true),
        ("maven/modules.log", true, true),
        ("go-test/panic.log", true, false),
        ("vitest/unhandled.log", false, false),
        ("pytest/coverage-gate.log", false, false),
    ] {
        let outcome = judge(fixture(log), 1);
        assert_eq!((outcome.stopped_early, outcome.only_tests_failed), (stopped_early, only_tests_failed), "{log}");
    }
    assert!(finish(&Check::shell("pytest && ruff check"), &fixture("pytest/red.log"), 1).stopped_early);
}

#[test]
fn a_pattern_that_does_not_compile_is_an_error() {
    let metric = Metric { pattern: "(".into(), ..Metric::default() };
    for (setting, check) in [
        ("`success` of `lint`", Check { success: Some("(".into()), ..Check::shell("lint") }),
        ("`metric` of `lint`", Check { metric: Some(metric), ..Check::shell("lint") }),
    ] {
        let error = crate::lang::output_reader(&check, &[]).err().unwrap();
        assert!(error.to_string().contains(setting), "{error}");
    }
}
