//! Spoiling, selecting tests and watching lines, with each real runner behind a script.

use std::path::Path;

use serde_json::Value;

use crate::harness::{GREEN, Project, Ran, tools};

/// A project with a passing test that is named `old`.
struct Sample {
    command: &'static str,
    files: &'static [(&'static str, &'static str)],
    /// Adds the function `week`, with a statement on a line of its own that no test reaches.
    feature: &'static str,
    /// Adds the test `fresh`, in which `$1` asserts on the value `n`.
    test: &'static str,
    /// An assertion that any number would pass, and an exact one.
    assertions: [&'static str; 2],
    /// What the report says of the lines that ran.
    lines: &'static str,
}

fn trials(run: &Ran, purpose: &str) -> Vec<Value> {
    let journal = std::fs::read_to_string(Path::new(run.string("log")).with_file_name("journal.jsonl")).unwrap();
    let entries = journal.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    entries
        .map(|entry| entry["event"]["tried"].clone())
        .filter(|trial| trial["request"]["purpose"] == purpose)
        .collect()
}

/// The agent first writes the weak test, is told so, and then makes it exact.
fn a_weak_test_is_sent_back(sample: Sample) {
    let project = Project::with(sample.files);
    project.sh(&format!("ln -s '{}' node_modules", tools().join("node/node_modules").display()));
    let ignored = "node_modules\n__pycache__\n.coverage\n/target\nCargo.lock\n";
    let makefile = format!("test:\n\t{}\n", sample.command);
    project.commit(&[(".gitignore", ignored), ("Makefile", &makefile), ("spec.md", "# Count a week's days\n")]);
    let [weak, exact] = sample.assertions.map(|assertion| {
        format!("git checkout -q main -- .; {}\nadd() {{ {}; }}; add '{assertion}'", sample.feature, sample.test)
    });
    let agent = project.agent(&[&weak, &exact]);
    let run = project.json(&["start", "spec.md", "--check", "make test", "--agent-cmd", agent]).exits(GREEN);

    assert!(project.brief(2).contains("notices nothing when week"), "{}", project.brief(2));
    let spoiled = trials(&run, "spoiled");
    let outcomes: Vec<_> = spoiled.iter().map(|trial| &trial["results"][0]["outcome"]).collect();
    let counts =
        outcomes.iter().map(|it| (it["verdict"].as_str().unwrap(), it["passed"].as_u64(), it["failed"].as_u64()));
    assert_eq!(Vec::from_iter(counts), [("inconclusive", Some(1), Some(0)), ("red", Some(0), Some(1))], "{outcomes:?}");
    project.plain(&["report", "--markdown"]).exits(GREEN).says("it is caught by").says(sample.lines);
}

const PYTHON: Sample = Sample {
    command: "pytest -q",
    files: &[
        ("days.py", "def day():\n    return 1\n"),
        (
            "test_days.py",
            "import unittest\nimport days\n\nclass T(unittest.TestCase):\n    def test_old(self):\n        assert days.day() == 1\n",
        ),
    ],
    feature: r"printf 'def week(odd=False):\n    if odd:\n        return 8\n    return 7\n' >> days.py",
    test: r#"printf '    def test_fresh(self):\n        n = days.week()\n        %s\n' "$1" >> test_days.py"#,
    assertions: ["assert n > 0", "assert n == 7"],
    lines: "No test ran 1 added statement: days.py:5.",
};

#[test]
fn pytest_with_workers_and_a_coverage_threshold() {
    a_weak_test_is_sent_back(Sample { command: "pytest -q -n 2 --cov=days --cov-fail-under=80", ..PYTHON });
}

#[test]
fn unittest() {
    a_weak_test_is_sent_back(Sample { command: "python3 -m unittest", ..PYTHON });
}

const NODE: Sample = Sample {
    command: "node --test",
    files: &[
        ("days.js", "exports.day = () => 1;\n"),
        (
            "days.test.js",
            "const { test } = require('node:test');\nconst assert = require('assert');\nconst days = require('./days');\ntest('old', () => assert.equal(days.day(), 1));\n",
        ),
    ],
    feature: r"printf 'exports.week = function (odd) {\n  if (odd) {\n    return 8;\n  }\n  return 7;\n};\n' >> days.js",
    test: r#"printf 'test("fresh (1)", () => {\n  const n = days.week();\n  %s;\n});\n' "$1" >> days.test.js"#,
    assertions: ["assert.ok(n)", "assert.equal(n, 7)"],
    lines: "No test ran 1 added statement: days.js:4.",
};

#[test]
fn node() {
    a_weak_test_is_sent_back(NODE);
}

#[test]
fn jest() {
    a_weak_test_is_sent_back(Sample {
        command: "npm test",
        files: &[
            ("package.json", r#"{ "scripts": { "test": "jest" } }"#),
            ("days.js", "exports.day = () => 1;\n"),
            ("days.test.js", "const days = require('./days');\ntest('old', () => expect(days.day()).toBe(1));\n"),
        ],
        assertions: ["expect(n).toBeTruthy()", "expect(n).toBe(7)"],
        ..NODE
    });
}

#[test]
fn vitest_with_typescript() {
    a_weak_test_is_sent_back(Sample {
        command: "npm test",
        files: &[
            ("package.json", r#"{ "type": "module", "scripts": { "test": "vitest run" } }"#),
            ("days.ts", "export const day = (): number => 1;\n"),
            (
                "days.test.js",
                "import { expect, test } from 'vitest';\nimport * as days from './days';\ntest('old', () => expect(days.day()).toBe(1));\n",
            ),
        ],
        feature: r"printf 'type N = number;\nexport function week(odd?: boolean): N {\n  if (odd) {\n    return 8;\n  }\n  return 7;\n}\n' >> days.ts",
        assertions: ["expect(n).toBeTruthy()", "expect(n).toBe(7)"],
        lines: "No test ran 1 added statement: days.ts:5.",
        ..NODE
    });
}

#[test]
fn cargo() {
    a_weak_test_is_sent_back(Sample {
        command: "cargo test --offline",
        files: &[
            ("Cargo.toml", "[package]\nname = 'days'\nedition = '2021'\n[lib]\ntest = false\ndoctest = false\n"),
            ("src/lib.rs", "pub fn day() -> u32 {\n    1\n}\n"),
            ("tests/days.rs", "#[test]\nfn old() {\n    assert_eq!(days::day(), 1);\n}\n"),
        ],
        feature: "echo 'pub fn week() -> Option<u32> { Some(7) }' >> src/lib.rs",
        test: r#"printf '#[test]\nfn fresh() {\n    let n = days::week();\n    %s;\n}\n' "$1" >> tests/days.rs"#,
        assertions: ["assert!(n.is_some())", "assert_eq!(n, Some(7))"],
        lines: "It is not known which lines ran in src/lib.rs.",
    });
}

#[test]
fn go() {
    a_weak_test_is_sent_back(Sample {
        command: "go test ./...",
        files: &[
            ("go.mod", "module days\n\ngo 1.20\n"),
            ("days.go", "package days\n\nfunc day() int { return 1 }\n"),
            (
                "days_test.go",
                "package days\n\nimport \"testing\"\n\nfunc TestOld(t *testing.T) {\n\tif day() != 1 {\n\t\tt.Fail()\n\t}\n}\n",
            ),
        ],
        feature: "echo 'func week() (int, error) { return 7, nil }' >> days.go",
        test: r#"printf 'func TestFresh(t *testing.T) {\n\tn, err := week()\n\tif err != nil || %s {\n\t\tt.Fail()\n\t}\n}\n' "$1" >> days_test.go"#,
        assertions: ["n == 0", "n != 7"],
        lines: "It is not known which lines ran in days.go.",
    });
}
