//! What a path alone says about a file's part in testing.

use bstr::ByteSlice;

use super::facts::Facts;
use super::{is_code, is_known};
use crate::model::names::Names;
use crate::model::path::RepoPath;

/// Directories whose whole content serves tests, wherever they lie.
const TEST_DIRECTORIES: Names = Names(
    "tests test __tests__ __test__ unittests unit_tests unit-tests integration_tests integration-tests \
     integrationtest androidtest e2e",
);
/// Directories of what tests read or use. They hold no tests themselves.
const SUPPORT_DIRECTORIES: Names = Names(
    "testdata test_data test-data testfixtures test_fixtures test-fixtures __fixtures__ __snapshots__ __mocks__ \
     testutil testutils test_utils test-utils test_helpers test-helpers testhelpers",
);
/// A product may have code under these names, so only data in them is taken to serve tests.
const DATA_DIRECTORIES: Names = Names("fixtures snapshots golden goldens cassettes");

const PROSE: Names = Names(
    "*.md *.mdx *.markdown *.rst *.adoc readme readme.* license* licence* copying* notice* authors* contributors* \
     changelog changelog.* changes changes.* history history.txt news news.txt citation.cff",
);

pub fn is_prose(path: &RepoPath) -> bool {
    PROSE.has(path.name().to_ascii_lowercase()) && !is_code(path)
}

/// Tests, their fixtures, helpers and snapshots, and the runner's configuration.
pub fn is_test_side(path: &RepoPath) -> bool {
    let is_named_as_expected = || path.name().split(|byte| b".-_".contains(byte)).any(|word| word == b"expected");
    let is_test_data = || is_in(path, DATA_DIRECTORIES) || is_in(path, Names("expected")) || is_named_as_expected();
    is_in_a_test_directory(path)
        || is_named_as_a_test(path)
        || is_configuration(path)
        || is_in(path, SUPPORT_DIRECTORIES)
        || Names("snap golden ambr").has(path.extension())
        || if is_code(path) {
            Names("testutil testutils test-utils test-helpers").has(stem(path))
        } else {
            is_test_data()
        }
}

/// A file that holds tests, rather than fixtures, helpers or configuration.
pub fn is_test_file(path: &RepoPath) -> bool {
    if is_configuration(path) || is_in(path, SUPPORT_DIRECTORIES) {
        return false;
    }
    let is_support = is_in(path, DATA_DIRECTORIES)
        || is_in(path, Names("helpers support common utils"))
        || Names("mod common helper helpers setup util utils fixtures").has(stem(path));
    is_named_as_a_test(path)
        || (facts_of(path).is_some_and(|it| it.collects_by_directory) && is_in_a_test_directory(path) && !is_support)
}

/// A file that tells the runner what to run, or how.
pub fn is_configuration(path: &RepoPath) -> bool {
    is_known(|facts| facts.runner_settings, path.name())
}

fn facts_of(path: &RepoPath) -> Option<&'static Facts> {
    super::facts().find(|facts| facts.extensions.has(path.extension()))
}

fn stem(path: &RepoPath) -> &[u8] {
    path.name().rsplit_once_str(".").map_or(path.name(), |(stem, _)| stem)
}

fn directories(path: &RepoPath) -> impl Iterator<Item = &[u8]> {
    path.as_bytes().rsplit_once_str("/").into_iter().flat_map(|(above, _)| above.split_str("/"))
}

fn is_in(path: &RepoPath, names: Names) -> bool {
    directories(path).any(|directory| names.iter().any(|name| directory.eq_ignore_ascii_case(name.as_bytes())))
}

pub fn is_a_directory_of_tests(directory: &RepoPath) -> bool {
    TEST_DIRECTORIES.has(directory.name().to_ascii_lowercase())
}

fn is_in_a_test_directory(path: &RepoPath) -> bool {
    let top = directories(path).next().unwrap_or_default();
    is_in(path, TEST_DIRECTORIES)
        // Deeper down, `testing` is usually a library's own public module.
        || top == b"testing"
        // `spec` also holds specifications in prose.
        || (top == b"spec" && path.extension() != b"md")
        || directories(path).any(|directory| Names("*Tests *.Test").has(directory))
        || facts_of(path).is_some_and(|facts| is_in(path, facts.test_directories))
}

fn is_named_as_a_test(path: &RepoPath) -> bool {
    facts_of(path).is_some_and(|facts| facts.test_files.has(stem(path)) || facts.test_files.has(path.name()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_fall_into_tests_their_support_and_the_rest() {
        let tests = "tests/test_a.py app/tests.py a/b_test.go tests/cli.rs src/a/tests.rs src/a.test.tsx test/a.js \
                     test.js src/test/java/CartTest.java spec/cart_spec.rb Tests/CartTests/CartTests.swift a.bats";
        let support = "conftest.py tests/helpers.py tests/data/rate.txt a/testdata/in.go tests/common/mod.rs \
                       src/__snapshots__/a.test.js.snap jest.config.ts .mocharc.yml spec/spec_helper.rb \
                       src/__mocks__/a.js app/fixtures/users.json test/helpers/db.js .config/nextest.toml \
                       examples/expected_sum.txt";
        let rest = "src/contest.py src/latest.rs numpy/testing/utils.py src/fixtures/league.py specs/a.md spec/a.md \
                    src/Contest.java README.md package.json src/attestation.go";
        for (paths, expected) in [(tests, (true, true)), (support, (true, false)), (rest, (false, false))] {
            for path in paths.split_whitespace().map(RepoPath::from) {
                assert_eq!((is_test_side(&path), is_test_file(&path)), expected, "{path}");
            }
        }
    }
}
