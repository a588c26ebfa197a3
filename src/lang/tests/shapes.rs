//! Runners and versions that have no recording, written out from their documented shapes.

use super::{decision, judge};

const XCTEST: &str = "\
Test Suite 'All tests' started at 2026-09-23 10:00:00.000.
Test Case '-[ShopTests.CartTests testEmpty]' started.
Test Case '-[ShopTests.CartTests testEmpty]' passed (0.001 seconds).
Test Case '-[ShopTests.CartTests testTotal]' started.
/src/CartTests.swift:9: error: -[ShopTests.CartTests testTotal] : XCTAssertEqual failed: (\"13\") is not equal to (\"12\")
/src/CartTests.swift:10: error: -[ShopTests.CartTests testTotal] : XCTAssertTrue failed
Test Case '-[ShopTests.CartTests testTotal]' failed (0.002 seconds).
Test Suite 'CartTests' failed at 2026-09-23 10:00:00.100.
\t Executed 2 tests, with 2 failures (0 unexpected) in 0.003 (0.004) seconds
Test Suite 'All tests' failed at 2026-09-23 10:00:00.100.
\t Executed 2 tests, with 2 failures (0 unexpected) in 0.003 (0.005) seconds
◇ Test run started.
✔ Test run with 0 tests passed after 0.001 seconds.
";

const SWIFT_TESTING: &str = "\
Test Suite 'All tests' started at 2026-09-23 10:00:00.000.
Test Suite 'All tests' passed at 2026-09-23 10:00:00.100.
\t Executed 0 tests, with 0 failures (0 unexpected) in 0.0 (0.0) seconds
◇ Test run started.
◇ Test total() started.
✘ Test total() recorded an issue at CartTests.swift:9:5: Expectation failed: (total → 13) == 12
✘ Test total() failed after 0.001 seconds with 1 issue.
✔ Test \"starts empty\" passed after 0.001 seconds.
➜ Test tax() skipped: \"later\"
✘ Test run with 3 tests in 1 suite failed after 0.002 seconds with 1 issue.
";

const VSTEST: &str = "\
Test run for /src/A.dll (.NETCoreApp,Version=v8.0)
Test run for /src/B.dll (.NETCoreApp,Version=v8.0)
  Failed Shop.CartTests.Total(n: 1) [3 ms]
  Error Message:
   Assert.Equal() Failure: 13 is not 12
  Stack Trace:
     at Shop.CartTests.Total() in /src/CartTests.cs:line 9

Failed!  - Failed:     1, Passed:     2, Skipped:     1, Total:     4, Duration: 1 s - A.dll (net8.0)
Passed!  - Failed:     0, Passed:     5, Skipped:     0, Total:     5, Duration: 1 s - B.dll (net8.0)
";

const TESTING_PLATFORM: &str = "\
failed Total (3ms)
  Assert.AreEqual failed. Expected:<12>. Actual:<13>.
Test run summary: Failed! - /src/A.dll (net9.0|x64)
  total: 3
  failed: 1
  succeeded: 2
  skipped: 0
  duration: 512ms
";

const SUREFIRE_3: &str = "\
[INFO]  T E S T S
[INFO] Running shop.CartTest
[ERROR] Tests run: 3, Failures: 1, Errors: 0, Skipped: 0, Time elapsed: 0.05 s <<< FAILURE! -- in shop.CartTest
[ERROR] shop.CartTest.total(int)[2] -- Time elapsed: 0.006 s <<< FAILURE!
org.opentest4j.AssertionFailedError: expected: <12> but was: <13>
\tat shop.CartTest.total(CartTest.java:10)

[INFO] Results:
[ERROR] Failures:
[ERROR]   CartTest.total:10 expected: <12> but was: <13>
[ERROR] Tests run: 3, Failures: 1, Errors: 0, Skipped: 0
";

const PHPUNIT_11: &str = "\
PHPUnit 11.4.3 by Sebastian Bergmann and contributors.

Runtime:       PHP 8.3.6

.F.                                                                 3 / 3 (100%)

Time: 00:00.012, Memory: 8.00 MB

There was 1 PHPUnit test runner warning:

1) No code coverage driver available

--

There was 1 failure:

1) Shop\\CartTest::testTotal
Failed asserting that 13 is identical to 12.

FAILURES!
Tests: 3, Assertions: 3, Failures: 1, Warnings: 1.
";

pub const ALL: [&str; 6] = [XCTEST, SWIFT_TESTING, VSTEST, TESTING_PLATFORM, SUREFIRE_3, PHPUNIT_11];

#[test]
fn failures_are_found_whatever_the_exit_code() {
    for (output, counts, id) in [
        (XCTEST, (1, 1, 0), "CartTests.testTotal"),
        (SWIFT_TESTING, (1, 1, 1), "total()"),
        (VSTEST, (7, 1, 1), "Shop.CartTests.Total(n: 1)"),
        (TESTING_PLATFORM, (2, 1, 0), "Total"),
        (SUREFIRE_3, (2, 1, 0), "CartTest.total(int)[2]"),
        (PHPUNIT_11, (2, 1, 0), "Shop\\CartTest::testTotal"),
    ] {
        let outcome = judge(output, 0);
        assert_eq!(
            (decision(&outcome), outcome.failing().map(|id| id.as_str()).collect::<Vec<_>>()),
            ("red".into(), vec![id])
        );
        assert_eq!((outcome.passed.unwrap(), outcome.failed.unwrap(), outcome.skipped.unwrap()), counts, "{id}");
        assert!(outcome.excerpt.contains("13") && outcome.only_tests_failed, "{id}: {outcome:?}");
    }
}

#[test]
fn other_endings_are_told_apart() {
    let before = |output: &'static str, end: &str| &output[..output.find(end).unwrap()];
    let swift_green =
        before(SWIFT_TESTING, "◇ Test total").to_owned() + "✔ Test run with 20 tests passed after 0.1 seconds.";
    for (output, code, want) in [
        (&*swift_green, 0, "green"),
        (before(SWIFT_TESTING, "✘"), 0, "inconclusive incomplete"),
        (before(XCTEST, "/src/"), 0, "inconclusive incomplete"),
        (before(VSTEST, "  Failed"), 0, "inconclusive incomplete"),
        ("Test summary: total: 11, failed: 0, succeeded: 11, skipped: 0, duration: 1.2s", 0, "green"),
        ("Test run summary: Zero tests ran\n  total: 0\n  failed: 0\n  succeeded: 0\n", 8, "inconclusive no-tests"),
        ("/src/Cart.cs(5,18): error CS1002: ; expected [/src/Shop.csproj]", 1, "red build-error"),
        ("/src/Cart.swift:5:18: error: cannot find 'sum' in scope", 1, "red build-error"),
        ("src/cart.ts(5,18): error TS2304: Cannot find name 'sum'.", 2, "red build-error"),
        (
            "\n----------------------------------------------------------------------\nRan 0 tests in 0.000s\n\nNO TESTS RAN",
            5,
            "inconclusive no-tests",
        ),
        ("1..3\nok 1\nok 2\n", 0, "inconclusive incomplete"),
        ("1..2\nok 1\nBail out! no database\n", 0, "red incomplete"),
        ("TAP version 14\nok - a\nnot ok - b # TODO later\n1..2\n", 0, "green"),
    ] {
        assert_eq!(decision(&judge(output, code)), want, "{output}");
    }
}
