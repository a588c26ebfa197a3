//! Runners and versions that have no recording, written out from their documented shapes.

use super::{decision, judge};

/// As it is on macOS. The recordings are from Linux.
const XCTEST: &str = "\
Test Suite 'All tests' started at 2026-09-23 10:00:00.000.
Test Case '-[ShopTests.CartTests testEmpty]' started.
Test Case '-[ShopTests.CartTests testEmpty]' passed (0.001 seconds).
Test Case '-[ShopTests.CartTests testTotal]' started.
/src/CartTests.swift:9: error: -[ShopTests.CartTests testTotal] : XCTAssertEqual failed: (\"13\") is not equal to (\"12\")
Test Case '-[ShopTests.CartTests testTotal]' failed (0.002 seconds).
Test Suite 'All tests' failed at 2026-09-23 10:00:00.100.
\t Executed 2 tests, with 1 failure (0 unexpected) in 0.003 (0.005) seconds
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

pub const ALL: [&str; 4] = [XCTEST, TESTING_PLATFORM, SUREFIRE_3, PHPUNIT_11];

#[test]
fn failures_are_found_whatever_the_exit_code() {
    for (output, counts, id) in [
        (XCTEST, (1, 1, 0), "CartTests.testTotal"),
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
    for (output, code, want) in [
        ("Test run summary: Zero tests ran\n  total: 0\n  failed: 0\n  succeeded: 0\n", 8, "inconclusive no-tests"),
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
