//! What a path alone says about a file's part in testing.

use crate::model::path::RepoPath;

/// Directories whose whole content serves tests, wherever they lie.
const TEST_DIRECTORIES: &[&str] = &[
    "tests",
    "test",
    "__tests__",
    "__test__",
    "unittests",
    "unit_tests",
    "unit-tests",
    "integration_tests",
    "integration-tests",
    "integrationtest",
    "androidtest",
    "e2e",
];

/// Directories of what tests read or lean on. They hold no tests themselves.
const SUPPORT_DIRECTORIES: &[&str] = &[
    "testdata",
    "test_data",
    "test-data",
    "testfixtures",
    "test_fixtures",
    "test-fixtures",
    "__fixtures__",
    "__snapshots__",
    "__mocks__",
    "testutil",
    "testutils",
    "test_utils",
    "test-utils",
    "test_helpers",
    "test-helpers",
    "testhelpers",
];

/// A product may have code under these names, so only data in them is taken to serve tests.
const DATA_DIRECTORIES: &[&str] = &["fixtures", "snapshots", "golden", "goldens", "cassettes"];

const CODE_EXTENSIONS: &[&str] = &[
    "py", "rs", "go", "js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts", "java", "kt", "scala", "groovy", "rb",
    "php", "cs", "fs", "swift", "c", "cc", "cpp", "cxx", "h", "hpp", "ex", "exs", "dart", "lua", "sh", "bats",
];

/// Files that a runner, or the program that starts it, reads or executes unasked.
const CONFIGURATION_NAMES: &[&str] = &[
    "conftest.py",
    "pytest.ini",
    ".pytest.ini",
    "pytest.toml",
    ".pytest.toml",
    "tox.ini",
    "tox.toml",
    "noxfile.py",
    ".coveragerc",
    "sitecustomize.py",
    "usercustomize.py",
    "nextest.toml",
    "mocha.opts",
    ".rspec",
    ".simplecov",
    "junit-platform.properties",
    "testng.xml",
    "CTestCustom.cmake",
    "CTestConfig.cmake",
];

const CONFIGURATION_PREFIXES: &[&str] = &[
    "jest.config.",
    "jest.setup.",
    "jest-setup.",
    "vitest.config.",
    "vitest.setup.",
    "vitest.workspace.",
    "setupTests.",
    "test-setup.",
    "karma.conf.",
    "playwright.config.",
    "ava.config.",
    "phpunit.xml",
    "phpunit.dist.",
    ".mocharc",
    ".nycrc",
    ".c8rc",
    ".taprc",
];

/// Tests, their fixtures, helpers and snapshots, and the runner's configuration.
pub fn is_test_side(path: &RepoPath) -> bool {
    let text = path.to_text();
    let parts = Parts::of(&text);
    parts.is_named_as_a_test()
        || parts.is_configuration()
        || parts.is_in_a_test_directory()
        || parts.is_in(SUPPORT_DIRECTORIES)
        || ((parts.is_in(DATA_DIRECTORIES) || parts.is_named_as_expected()) && !parts.is_code())
        || matches!(parts.extension, "snap" | "golden" | "ambr")
        || (parts.is_code() && matches!(parts.stem, "testutil" | "testutils" | "test-utils" | "test-helpers"))
}

/// A file that holds tests, rather than fixtures, helpers or configuration.
pub fn is_test_file(path: &RepoPath) -> bool {
    let text = path.to_text();
    let parts = Parts::of(&text);
    if parts.is_configuration() || parts.is_in(SUPPORT_DIRECTORIES) {
        return false;
    }
    // Cargo, mocha, node and jest collect by directory; the other runners go by the file's name.
    let is_collected_by_directory = parts.is_script() || parts.extension == "rs";
    let is_support = parts.is_in(DATA_DIRECTORIES)
        || parts.is_in(&["helpers", "support", "common", "utils"])
        || matches!(parts.stem, "mod" | "common" | "helper" | "helpers" | "setup" | "util" | "utils" | "fixtures");
    parts.is_named_as_a_test() || (is_collected_by_directory && parts.is_in_a_test_directory() && !is_support)
}

/// A file that tells the runner what to run, or how.
pub fn is_configuration(path: &RepoPath) -> bool {
    Parts::of(&path.to_text()).is_configuration()
}

/// A file in a programming language, rather than data or prose.
pub fn is_code(path: &RepoPath) -> bool {
    Parts::of(&path.to_text()).is_code()
}

struct Parts<'a> {
    directory: &'a str,
    name: &'a str,
    stem: &'a str,
    extension: &'a str,
}

impl<'a> Parts<'a> {
    fn of(path: &'a str) -> Self {
        let (directory, name) = path.rsplit_once('/').unwrap_or(("", path));
        let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
        Self { directory, name, stem, extension }
    }

    fn is_in(&self, names: &[&str]) -> bool {
        self.directory.split('/').any(|part| names.iter().any(|name| part.eq_ignore_ascii_case(name)))
    }

    fn is_code(&self) -> bool {
        CODE_EXTENSIONS.contains(&self.extension)
    }

    fn is_script(&self) -> bool {
        matches!(self.extension, "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "mts" | "cts")
    }

    fn is_in_a_test_directory(&self) -> bool {
        let top = self.directory.split('/').next().unwrap_or_default();
        self.is_in(TEST_DIRECTORIES)
            // Deeper down, `testing` is usually a library's own public module.
            || top == "testing"
            // `spec` also holds specifications in prose.
            || (top == "spec" && self.extension != "md")
            || (self.is_in(&["spec"]) && self.extension == "rb")
            || self.directory.split('/').any(|part| part.ends_with("Tests") || part.ends_with(".Test"))
    }

    fn is_configuration(&self) -> bool {
        CONFIGURATION_NAMES.contains(&self.name)
            || CONFIGURATION_PREFIXES.iter().any(|prefix| self.name.starts_with(prefix))
            || self.extension == "runsettings"
    }

    fn is_named_as_expected(&self) -> bool {
        self.name.split(['.', '-', '_']).any(|word| word == "expected") || self.is_in(&["expected"])
    }

    fn is_named_as_a_test(&self) -> bool {
        let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| self.stem.starts_with(prefix));
        let ends = |suffixes: &[&str]| suffixes.iter().any(|suffix| self.stem.ends_with(suffix));
        match self.extension {
            "bats" => true,
            "go" => ends(&["_test"]),
            "rs" => matches!(self.stem, "tests" | "test") || ends(&["_test", "_tests"]),
            "py" => matches!(self.stem, "tests" | "test") || starts(&["test_"]) || ends(&["_test", "_tests"]),
            "rb" => starts(&["test_"]) && self.stem != "test_helper" || ends(&["_test", "_spec"]),
            "java" | "kt" | "scala" | "groovy" | "php" | "cs" | "fs" | "swift" => ends(&["Test", "Tests"]),
            _ if self.is_script() => {
                self.stem == "test" || starts(&["test-"]) || ends(&[".test", ".spec", "-test", "_test", ".test-d"])
            }
            _ => self.is_code() && (starts(&["test_"]) || ends(&["_test", "_tests", "_unittest"])),
        }
    }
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
