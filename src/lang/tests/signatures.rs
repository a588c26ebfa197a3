//! What makes two failures the same, and what makes them differ.

use super::judge;

fn of_a_test(message: &str) -> String {
    judge(format!("--- FAIL: TestTotal (0.00s)\n    {message}\nFAIL\nFAIL\tshop\t0.004s\n"), 1).signature
}

#[test]
fn what_varies_between_runs_is_masked() {
    for (first, second) in [
        ("cart_test.go:19: want 12", "cart_test.go:25: want 12"),
        ("got <Cart object at 0x7f138a2f3e50>", "got <Cart object at 0x10a2f3e50>"),
        ("freed 0x16fdff2a8 twice", "freed 0x16b3a72a8 twice"),
        ("node id=0x55f8d2fd8e80", "node id=0x5630a1b2ce80"),
        ("ptr_0x7FDB5796348C", "ptr_0x7F0A1196348C"),
        ("address 55f8d2fd8e80, or 94527180181120", "address 5630a1b2ce80, or 94766871269376"),
        ("got shop.Cart@1b6d3586", "got shop.Cart@4554617c"),
        ("got <Mock id='140185443964816'>", "got <Mock id='140185444052560'>"),
        ("cannot open /tmp/tmpa1b_c3d/cart.json", "cannot open /tmp/tmpzzkwqpe/cart.json"),
        (
            "cannot open /var/folders/ab/c1d2e3f4/T/pytest-of-dev/pytest-3/a",
            "cannot open /var/folders/ab/c1d2e3f4/T/pytest-of-dev/pytest-4/a",
        ),
        ("dial 127.0.0.1:40123: refused", "dial 127.0.0.1:39877: refused"),
        ("2027/01/01 01:17:17 gave up after 1.52s, seed=41", "2027/01/01 01:18:40 gave up after 1.49s, seed=977"),
    ] {
        assert_eq!(of_a_test(first), of_a_test(second), "{first}");
    }
}

#[test]
fn values_are_kept_whatever_they_look_like() {
    for (first, second) in [
        ("got 0xff00ff, want 0x00ff00", "got 0xff00fe, want 0x00ff00"),
        ("got 0xdeadbeef", "got 0xdeadbeee"),
        ("expected to finish in 3s", "expected to finish in 4s"),
        ("got 2027-01-01 10:00:00", "got 2027-01-01 11:00:00"),
        ("got /tmp/a/cart", "got /tmp/b/cart"),
        ("got '/srv/a/cart.py'", "got '/srv/b/cart.py'"),
        ("got User(name='a', id=7)", "got User(name='a', id=8)"),
        ("got 1798869537476", "got 1798869537478"),
        ("got 555000000010", "got 555000000020"),
        ("total is 1.50", "total is 1.51"),
    ] {
        assert_ne!(of_a_test(first), of_a_test(second), "{first}");
    }
}

#[test]
fn a_command_that_is_no_runner_is_signed_by_its_output() {
    let sign = |output: &str| judge(output, 1).signature;
    let first = sign("a.py:3:1: F401 `os` is unused\nb.py:9:1: E711\nFound 2 errors in 0.31s\n");
    assert_eq!(first, sign("b.py:12:1: E711\n/home/dev/tree/a.py:4:1: F401 `os` is unused\nFound 2 errors in 0.29s\n"));
    assert_ne!(first, sign("a.py:3:1: F401 `sys` is unused\nb.py:9:1: E711\nFound 2 errors in 0.31s\n"));
}

#[test]
fn a_build_error_is_the_same_after_its_line_moves() {
    let error = super::fixture("cargo-test/build-error.log");
    let sign = |output: &str| judge(output, 101).signature;
    assert_eq!(sign(&error), sign(&error.replace("lib.rs:1:", "lib.rs:7:").replace("   Compiling money", "")));
    assert_ne!(sign(&error), sign(&error.replace("mismatched types", "cannot find value")));
}
