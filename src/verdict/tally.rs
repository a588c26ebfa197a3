//! The line in which a runner that we do not know counts its tests.

use std::sync::LazyLock;

use regex::Regex;

/// A closing count may have a trace or a table after it.
const SEARCHED_LINES: usize = 400;

/// `3 tests`, `2 of 3 passed`, `Tests: 3`, `passed=3`.
static COUNT: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?xi-u)
        (?:^|[\ \t(\[,/|]) \d+ \ (?:[a-z]+\ )? (?:tests?|specs?|examples?|scenarios?|assertions?|checks?|cases?|passed|passing|pass)
            (?:$|[\ ,.;:!)\]|])
      | \b(?:tests?|specs?|examples?|scenarios?|assertions?|checks?|cases?|passed|pass) (?:\ run|\ total)? \ *[:=]\ * \d+\b
      | \b(?:tests|passed)\ +\d+\b
    ";
    Regex::new(pattern).expect("the pattern is valid")
});

/// The last line that counts tests.
pub fn find(output: &str) -> Option<&str> {
    output.lines().rev().take(SEARCHED_LINES).map(str::trim).find(|line| counts_tests(line))
}

fn counts_tests(line: &str) -> bool {
    if line.len() > 200 || !line.contains(|it: char| it.is_ascii_digit()) {
        return false;
    }
    let line = line.to_ascii_lowercase();
    let has = |words: &[&str]| words.iter().any(|word| line.contains(word));
    // What is printed before the tests run says nothing of how they ended.
    has(&["test", "spec", "example", "scenario", "assertion", "check", "case", "pass"])
        && !has(&["running ", "collected ", "discovered ", "compiling ", "building ", "assertionerror"])
        && COUNT.is_match(&line)
}

/// Some runners give numbers only when something fails.
pub fn says_all_passed(output: &str) -> bool {
    let says_so = |line: String| line.contains("all ") && ["pass", "succe", " ok"].iter().any(|it| line.contains(it));
    output.lines().rev().take(10).map(str::to_ascii_lowercase).any(says_so)
}

/// Whether a line that counts tests counts none.
pub fn is_zero(line: &str) -> bool {
    let is_all_zeros = |text: &str| !text.contains(|it: char| ('1'..='9').contains(&it));
    COUNT.find_iter(line).all(|count| is_all_zeros(count.as_str()))
        && !line.to_ascii_lowercase().contains("0 tests fail")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_count_of_tests_is_told_from_other_numbers() {
        for line in ["Ran 1 test across 1 file.", "3 checks, 1 failed", "2/3 passed", "Tests: 4", "ok (12 unit tests)"]
        {
            assert_eq!(find(&format!("start\n{line}\ndone in 3s\n")), Some(line));
            assert!(!is_zero(line), "{line}");
        }
        for line in ["Running 3 tests", "Found 2 errors", "a.sh:3 test failed", "1 failed", "test_2 passed", "test 2"] {
            assert_eq!(find(line), None, "{line}");
        }
        assert!(is_zero("0 tests, 0 failures in 0.3s") && !is_zero("0 tests failed out of 6"));
    }
}
