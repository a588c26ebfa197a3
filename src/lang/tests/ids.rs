//! How each runner takes its own ids apart, and the names that they answer to.

use super::{decision, judge, reader};
use crate::lang::RUNNERS;
use crate::model::check::{Ending, Outcome};
use crate::model::plan::Check;
use crate::model::test_id::{TestId, TestKind};

fn id(runner: &str, spelling: &str) -> TestId {
    (RUNNERS.named(runner).unwrap().identify)(spelling)
}

#[test]
fn ids_come_apart_into_file_name_and_case() {
    for (runner, spelling, parts) in [
        ("pytest", "tests/a.py::Cart::test_x[a > b::c/d.py]", ["tests/a.py", "test_x", "[a > b::c/d.py]"]),
        ("pytest", "my tests/[x]/a.py::test_x", ["my tests/[x]/a.py", "test_x", ""]),
        ("pytest", "Cart.test_x[1]", ["", "test_x", "[1]"]),
        ("unittest", "test_cart.CartTest.test_x (i=1)", ["", "test_x", " (i=1)"]),
        ("cargo test", "src/lib.rs - Cart::count (line 5)", ["src/lib.rs", "count", " (line 5)"]),
        ("cargo test", "tests::sums::case_2_big", ["", "sums", "::case_2_big"]),
        ("nextest", "cart::checkout total", ["", "total", ""]),
        ("node", "cart › sums (all) prices", ["", "sums (all) prices", ""]),
        ("node", "cart.js › a::b[1]", ["", "a::b[1]", ""]),
        ("node", "f(1)", ["", "f(1)", ""]),
        ("node", "works in node.js", ["", "works in node.js", ""]),
        ("vitest", "a.test.ts > cart > has f(x)", ["a.test.ts", "has f(x)", ""]),
        ("jest", "my tests/a.test.js › cart › 2 > 1", ["my tests/a.test.js", "2 > 1", ""]),
        ("go test", "TestTotal/two_items#01", ["", "TestTotal", "/two_items#01"]),
        ("go test", "example.com/cart.TestTotal/a/b.js", ["", "TestTotal", "/a/b.js"]),
        ("maven", "CartTest.total(int)[1]", ["", "total", "(int)[1]"]),
        ("maven", "CartTest.days come first", ["", "days come first", ""]),
        ("gradle", "CartTest > total(int) > [1] 5", ["", "total", "(int) > [1] 5"]),
        ("gradle", "CartTest > days come first()", ["", "days come first", "()"]),
        ("minitest", "Shop::CartTest#test_total", ["", "test_total", ""]),
        ("phpunit", "CartTest::testTotal with data set #0", ["", "testTotal", " with data set #0"]),
        ("dotnet", "Shop.CartTests.Total(a: 1.5)", ["", "Total", "(a: 1.5)"]),
        ("junit", "test/a.test.js > sums", ["test/a.test.js", "sums", ""]),
    ] {
        let id = id(runner, spelling);
        assert_eq!([id.file().unwrap_or_default(), id.name(), id.case()], parts, "{spelling}");
    }
}

#[test]
fn only_a_runners_own_form_is_a_load_failure() {
    for (runner, spelling, kind) in [
        ("mocha", r#"cart "before each" hook for "sums""#, TestKind::Hook),
        ("unittest", "test_cart.CartTest.setUpClass", TestKind::Hook),
        ("unittest", "unittest.loader._FailedTest.test_cart", TestKind::Hook),
        ("pytest", "tests/test_cart.py", TestKind::File),
        ("node", "test/cart.test.js", TestKind::File),
        ("mocha", r#"runs the "useAuth" hook"#, TestKind::Test),
        ("mocha", "cart.js", TestKind::Test),
        ("node", r#"runs the "before each" hook"#, TestKind::Test),
        ("node", "setup.py", TestKind::Test),
        ("unittest", "test_cart.CartTest.test_setUpClass_ran", TestKind::Test),
        ("pytest", "a.py::test_hooks[setUpModule]", TestKind::Test),
        ("tap", "install.js", TestKind::Test),
        ("cargo test", "cart - sums prices", TestKind::Test),
    ] {
        assert_eq!(id(runner, spelling).kind, kind, "{spelling}");
    }
}

#[test]
fn a_title_that_the_runner_gives_is_the_name() {
    let printed = judge("▶ cart\n  ✔ a › b (1.234ms)\n✔ cart (2.345ms)\nℹ tests 1\nℹ pass 1\nℹ duration_ms 3\n", 0);
    assert_eq!(printed.tests[0].id.name(), "a › b");

    let mut reader = reader(&Check::shell("mocha"), "");
    let title = r#"skips the "after all" hook"#;
    let test = serde_json::json!({"id": format!("cart {title}"), "title": title, "status": "failed"});
    reader.feed_report("mocha", serde_json::json!({"tests": [test]}).to_string().as_bytes());
    let id = &reader.finish(Ending::Code(1), None).failures[0].id;
    assert_eq!((id.name(), id.kind), (title, TestKind::Test));
}

#[test]
fn stored_ids_keep_their_parts_and_those_of_the_first_release_get_theirs() {
    let stored = r#"{"runners": ["unittest", "pytest", "mocha"], "tests": [
        {"id": "a.py::test_x[1]", "status": "passed"},
        {"id": "cart \"before all\" hook", "status": "failed"},
        {"id": "cart sums prices", "at": [0, 5, 16], "status": "passed"},
        {"id": "é", "at": [1, 40, 9], "status": "passed"}
    ]}"#;
    let mut outcome: Outcome = serde_json::from_str(stored).unwrap();
    RUNNERS.identify_stored(&mut outcome);
    let parts: Vec<_> = outcome.tests.iter().map(|it| (it.id.file(), it.id.name(), it.id.kind)).collect();
    let expected = [
        (Some("a.py"), "test_x", TestKind::Test),
        (None, "\"before all\" hook", TestKind::Hook),
        (None, "sums prices", TestKind::Test),
        (None, "", TestKind::Test),
    ];
    assert_eq!(parts, expected);
    let again = serde_json::to_string(&outcome.tests[0]).unwrap();
    assert_eq!(again, r#"{"id":"a.py::test_x[1]","at":[4,6,12],"status":"passed"}"#);
}

#[test]
fn a_test_answers_to_the_names_that_people_give_it() {
    for (runner, spelling, name) in [
        ("pytest", "tests/a.py::Cart::test_x[1]", "test_x"),
        ("pytest", "tests/a.py::Cart::test_x[1]", "test_x[1]"),
        ("pytest", "tests/a.py::Cart::test_x[1]", "Cart.test_x"),
        ("pytest", "tests/a.py::Cart::test_x", "tests.a.Cart.test_x"),
        ("pytest", "tests/a.py::Cart::test_x", "./tests/a.py"),
        ("unittest", "tests.a.Cart.test_x", "tests/a.py::Cart::test_x"),
        ("gradle", "CartTest > days come first()", "CartTest.\"days come first\""),
        ("mocha", "cart sums prices", "sums prices"),
        ("node", "cart › sums prices", "cart > sums prices"),
        ("tap", "sums prices", "cart > sums prices"),
        ("nextest", "cart::checkout sums_prices", "sums_prices"),
        ("go test", "TestTotal/two_items", "TestTotal"),
        ("go test", "example.com/cart.TestTotal/two_items", "TestTotal/two items"),
        ("go test", "example.com/cart.TestTotal/two_items", "cart.TestTotal"),
        ("maven", "CartTest.total", "CartTest#total()"),
    ] {
        assert!(id(runner, spelling).is_named(name), "{spelling} is {name}");
    }
}

#[test]
fn a_test_does_not_answer_to_another_name() {
    for (runner, spelling, name) in [
        ("pytest", "tests/a.py::test_x_too", "test_x"),
        ("pytest", "tests/a.py::not_test_x", "test_x"),
        ("pytest", "tests/a.py::test_y[test_x]", "test_x"),
        ("pytest", "tests/a.py::test_x[1]", "test_x[2]"),
        ("pytest", "tests/a.py::Other::test_x", "Cart.test_x"),
        ("pytest", "tests/a.py::test_x", "tests/b.py::test_x"),
        ("node", "cart › never sums prices", "sums prices"),
        ("mocha", "cart sums prices", "prices"),
        ("go test", "TestTotalTax", "TestTotal"),
        ("go test", "TestTotal", "TestTotal/two_items"),
        ("tap", "test_x", ""),
    ] {
        assert!(!id(runner, spelling).is_named(name), "{spelling} is not {name}");
    }
}

#[test]
fn a_failure_keeps_the_signature_that_the_first_release_gave_it_at_baseline() {
    let output = |value| format!("1..1\nnot ok 1 Cart#total sums\n#   got {value}\n");
    let mut baseline = judge(output(13), 1);
    // That release signed this failure under the name `total sums`.
    baseline.failures[0].signature = crate::model::hash::hash_parts(["total sums", "got 13"]);
    let again = |value| reader(&Check::default(), output(value)).finish(Ending::Code(1), Some(&baseline)).failures;
    assert_eq!(again(13)[0].signature, baseline.failures[0].signature);
    assert_ne!(again(14)[0].signature, baseline.failures[0].signature);
}

#[test]
fn words_like_a_runners_first_line_are_not_a_run() {
    for (output, expected) in [
        ("running 3 tests\n", "green"),
        ("checking\nrunning 3 tests\nall good\n", "green"),
        ("\nrunning 3 tests\n", "inconclusive incomplete"),
        (
            "     Running unittests src/lib.rs (target/debug/deps/cart-0a1b)\nrunning 3 tests\n",
            "inconclusive incomplete",
        ),
        ("running 3 tests\ntest total ... ok\n", "inconclusive incomplete"),
        ("running 3 tests\n..", "inconclusive incomplete"),
    ] {
        assert_eq!(decision(&judge(output, 0)), expected, "{output}");
    }
}
