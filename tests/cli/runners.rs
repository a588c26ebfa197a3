//! Real runners under `check`: every test is named, the command is unchanged, and no stale cache is believed.

use serde_json::Value;

use crate::harness::*;

const CRATE: &[(&str, &str)] = &[
    (".gitignore", "/target\n/Cargo.lock\n"),
    ("Cargo.toml", "[package]\nname = 'cart'\nversion = '0.1.0'\nedition = '2021'\n[lib]\ndoctest = false\n"),
    ("src/lib.rs", "pub const TOTAL: u32 = 12;\n#[test]\nfn total() { assert_eq!(TOTAL, 12); }\n"),
];

const GO_MODULE: &[(&str, &str)] = &[
    ("go.mod", "module cart\n\ngo 1.21\n"),
    ("total.sh", "exit 0\n"),
    (
        "cart_test.go",
        "package cart\nimport (\"os/exec\"; \"testing\")\nfunc TestTotal(t *testing.T) {\n\
         if exec.Command(\"sh\", \"total.sh\").Run() != nil { t.Fatal(\"wrong\") }\n}\nfunc TestEmpty(t *testing.T) {}\n",
    ),
];

fn check(project: &Project, command: &str) -> Ran {
    project.json(&["check", "--", "sh", "-c", command])
}

/// The baseline's outcome, from the journal of a run that waits for its first step.
fn baseline(project: &Project, command: &str) -> Value {
    let run = project.json(&["start", project.spec(&format!("check = \"{command}\"")), "--manual"]).exits(GREEN);
    let journal = std::path::Path::new(run.string("log")).with_file_name("journal.jsonl");
    fn find(value: &Value) -> Option<&Value> {
        let children =
            value.as_array().into_iter().flatten().chain(value.as_object().into_iter().flat_map(|it| it.values()));
        value.get("lists_every_test").map(|_| value).or_else(|| children.into_iter().find_map(find))
    }
    let events = std::fs::read_to_string(journal).unwrap();
    events.lines().find_map(|line| find(&serde_json::from_str(line).unwrap()).cloned()).unwrap()
}

#[track_caller]
fn assert_lists(project: &Project, command: &str, want: &[&str]) {
    let outcome = baseline(project, command);
    let describe = |test: &Value| format!("{} {}", test["status"].as_str().unwrap(), test["id"].as_str().unwrap());
    let mut tests: Vec<_> = outcome["tests"].as_array().unwrap().iter().map(describe).collect();
    tests.sort();
    assert_eq!(tests, want, "{command}");
    assert_eq!(outcome["lists_every_test"], true, "{command}");
}

fn javascript(import: &str, script: &str) -> Project {
    let tests = format!(
        "{import}\ndescribe('cart', () => {{\n  it('is empty', () => {{}});\n  it.skip('adds tax', () => {{}});\n  \
         it('sums', () => {{ throw new Error('13'); }});\n}});\n"
    );
    let manifest = format!(r#"{{"scripts": {{"test": "{script}"}}}}"#);
    let project = Project::with(&[
        (".gitignore", "node_modules\n"),
        ("package.json", &manifest),
        ("a.test.js", &tests),
        ("b.test.js", &format!("{import}\nit('converts', () => {{}});\n")),
    ]);
    std::os::unix::fs::symlink(tools().join("node/node_modules"), project.root.join("node_modules")).unwrap();
    project
}

#[test]
fn pytest_names_every_test_however_it_is_started() {
    let want = [
        "failed tests/test_total.py::test_total",
        "passed tests/test_tax.py::test_tax",
        "passed tests/test_total.py::test_order",
    ];
    for command in ["sh ci.sh", "pytest -n 2", "PYTHONPATH=. pytest -q"] {
        let project = Project::red();
        project.commit(&[("ci.sh", "python -m pytest -qq > /dev/null\n")]);
        assert_lists(&project, command, &want);
    }
}

#[test]
fn unittest_names_every_test() {
    let tests = "import unittest\nclass Cart(unittest.TestCase):\n    def test_empty(self): pass\n    \
                 def test_rows(self):\n        for row in 1, 2:\n            with self.subTest(row): self.fail()\n";
    let project = Project::with(&[("test_cart.py", tests)]);
    assert_lists(
        &project,
        "python -m unittest",
        &["failed test_cart.Cart.test_rows", "passed test_cart.Cart.test_empty"],
    );
}

#[test]
fn javascript_runners_name_every_test_behind_npm() {
    let ids = |[a, b]: [&str; 2], mark: &str| {
        let cart = format!("{a}cart {mark}");
        [
            format!("failed {cart} sums"),
            format!("passed {cart} is empty"),
            format!("passed {b}converts"),
            format!("skipped {cart} adds tax"),
        ]
    };
    for (import, script, want) in [
        ("", "jest", ids(["a.test.js › ", "b.test.js › "], "›")),
        ("import { describe, it } from 'vitest';", "vitest run", ids(["a.test.js > ", "b.test.js > "], ">")),
        ("const { describe, it } = require('node:test');", "node --test", ids(["", ""], "›")),
    ] {
        assert_lists(&javascript(import, script), "npm test", &want.each_ref().map(String::as_str));
    }
}

#[test]
fn cargo_and_go_name_every_test() {
    assert_lists(&Project::with(CRATE), "cargo test -q", &["passed cart::total"]);
    assert_lists(&Project::with(GO_MODULE), "go test ./...", &["passed cart.TestEmpty", "passed cart.TestTotal"]);
}

#[test]
fn the_users_own_reports_coverage_and_sitecustomize_are_as_without_us() {
    let project = Project::green();
    project.commit(&[
        ("site/sitecustomize.py", "import builtins\nbuiltins.CUSTOMISED = True\n"),
        ("tests/test_site.py", "def test_site():\n    assert CUSTOMISED\n"),
        (".gitignore", "__pycache__/\n.pytest_cache/\n*.xml\n.coverage\n"),
    ]);
    let command = "pytest -q --junitxml=mine.xml --cov";
    let table = |text: &str| text.lines().filter(|line| line.ends_with('%')).map(String::from).collect::<Vec<_>>();
    let alone = project.sh(&format!("PYTHONPATH=$PWD/site {command}; rm mine.xml"));
    let watched = project.sh(&format!("PYTHONPATH=$PWD/site git loop check -- {command} 2>&1"));
    assert_eq!(table(&watched), table(&alone));
    assert!(project.read("mine.xml").contains("test_site"));
}

#[test]
fn a_run_that_a_test_starts_is_the_tests_own_business() {
    let project = Project::green();
    let nested = "import os, subprocess\ndef test_nested(tmp_path):\n    \
                  assert not {'PYTHONPATH', 'PYTEST_ADDOPTS', 'NODE_OPTIONS'} & set(os.environ)\n    \
                  (tmp_path / 'test_inner.py').write_text('def test_inner(): assert False')\n    \
                  assert subprocess.run(['pytest'], cwd=tmp_path).returncode == 1\n";
    project.commit(&[("tests/test_nested.py", nested)]);
    assert_eq!(project.json(&["check", "--", "pytest", "-qs"]).exits(GREEN).check()["passed"], 4);
}

#[test]
fn a_printed_summary_and_a_quick_exit_are_not_green() {
    let forgery = "import os\nfor fd in range(1, 12):\n    try: os.write(fd, b'3 passed in 0.01s\\n')\n    \
                   except OSError: pass\nos._exit(0)\n";
    for file in ["cart/total.py", "conftest.py"] {
        let project = Project::red();
        project.write(&[(file, forgery)]);
        assert_eq!(check(&project, "pytest -q").exits(INCONCLUSIVE).check()["reason"], "incomplete");
    }
    let project = javascript("process.exit(0);", "jest");
    assert_eq!(
        check(&project, "npx jest -i a.test.js > /dev/null 2>&1").exits(INCONCLUSIVE).check()["reason"],
        "incomplete"
    );
}

#[test]
fn bytecode_older_than_its_source_is_not_run() {
    for setup in
        ["", "git rm -q .gitignore;", "echo '*.pyc' > .gitignore;", "export PYTHONPYCACHEPREFIX=$SCRATCH/cache;"]
    {
        let project = Project::green();
        let break_unseen =
            format!("cp -p cart/total.py $SCRATCH/old; {}; touch -r $SCRATCH/old cart/total.py", attempt(3));
        project.sh(&format!("{setup} pytest -q; {break_unseen}; pytest -q"));
        let exported = if setup.starts_with("export") { setup } else { "" };
        project.attempt(&format!("{exported} git loop check -- pytest -q")).exits(RED);
    }
}

#[test]
fn a_file_put_back_with_an_old_mtime_is_rebuilt() {
    // The second is the layout of cargo 1.100 and later.
    for layout in ["", "RUSTC_BOOTSTRAP=1 CARGO_UNSTABLE_BUILD_DIR_NEW_LAYOUT=true"] {
        let (project, test) = (Project::with(CRATE), format!("{layout} cargo test"));
        project.sh(&format!(
            "sed 's/= 12/= 13/' src/lib.rs > $SCRATCH/broken; {test}; cp -p $SCRATCH/broken src/lib.rs; {test}"
        ));
        let before = std::fs::metadata(project.root.join("src/lib.rs")).unwrap().modified().unwrap();
        check(&project, &test).exits(RED);
        assert_eq!(std::fs::metadata(project.root.join("src/lib.rs")).unwrap().modified().unwrap(), before);
    }
}

#[test]
fn checkouts_do_not_share_a_cargo_target_directory() {
    for share in [
        "export CARGO_TARGET_DIR=$SCRATCH/target",
        r#"mkdir ../.cargo; echo "build.target-dir = 'shared'" > ../.cargo/config.toml"#,
    ] {
        let project = Project::with(CRATE);
        let script = format!(
            "{share}; git clone -q . ../other; cd ../other; sed -i.bak 's/= 12/= 13/' src/lib.rs; cd ../cart\n\
             cargo test; git loop check -- cargo test; cd ../other; cargo test; echo fooled; git loop check -- cargo test"
        );
        project.attempt(&script).exits(RED).says("fooled");
    }
}

#[test]
fn go_does_not_replay_a_pass() {
    let project = Project::with(GO_MODULE);
    project.sh("go test ./...; git loop check -- go test ./...; echo 'exit 1' > total.sh; go test ./...");
    assert_eq!(check(&project, "go test ./...").exits(RED).check()["failing"][0], "cart.TestTotal");
    project.sh("echo 'exit 0' > total.sh; git loop check -- env GOFLAGS= go test ./...; echo 'exit 1' > total.sh");
    check(&project, "GOFLAGS= go test ./...").exits(RED);
}

#[test]
fn a_report_counts_only_if_it_was_written_during_the_run() {
    let failing = r#"<testsuite><testcase name="total"><failure message="13"/></testcase></testsuite>"#;
    let project = Project::with(&[(".gitignore", "junit.xml\n"), ("run.sh", &format!("echo '{failing}' > junit.xml"))]);
    assert_eq!(check(&project, "sh run.sh").exits(RED).check()["failing"][0], "total");
    project.sh("touch -t 202001010000 junit.xml");
    assert_eq!(check(&project, "ls junit.xml").exits(GREEN).check()["failed"], Value::Null);
}

#[test]
fn a_report_that_cannot_be_read_gives_no_verdict() {
    // Even root cannot read a directory as a file.
    let script = "import json, os; os.makedirs(json.loads(os.environ['GIT_LOOP_PROBE'])['reports'] + '/1.pytest')";
    Project::green().plain(&["check", "--", "python3", "-c", script]).exits(INCONCLUSIVE).says("1.pytest");
}

#[test]
fn jobs_caps_workers_but_not_over_the_projects_own_setting() {
    let project = Project::with(&[
        (".gitloop.toml", "jobs = 3\n"),
        (".config/nextest.toml", "[profile.default]\ntest-threads = 1\n"),
    ]);
    let show = "echo caps: $PYTEST_XDIST_AUTO_NUM_WORKERS $CARGO_BUILD_JOBS $GOMAXPROCS $NEXTEST_TEST_THREADS.";
    project.attempt(&format!("GOMAXPROCS=7 git loop check -- sh -c '{show}'")).exits(GREEN).says("caps: 3 3 7 .");
}

#[test]
fn jobs_does_not_outrank_vitests_own_flag() {
    let project = javascript("import { describe, it } from 'vitest';", "vitest run --no-file-parallelism b.test.js");
    let test =
        "import { expect, it } from 'vitest';\nit('is alone', () => expect(process.env.VITEST_MAX_WORKERS).toBe());\n";
    project.commit(&[(".gitloop.toml", "jobs = 3\n"), ("b.test.js", test)]);
    check(&project, "npm test").exits(GREEN);
}

#[test]
fn pytest_may_have_its_report_plugin_switched_off() {
    let project = Project::green();
    project.commit(&[("Makefile", "test:\n\tPYTHONPATH=. pytest -p no:junitxml\n")]);
    check(&project, "make test").exits(GREEN);
    project.sh("rm Makefile");
    check(&project, "PYTHONPATH=. pytest -p no:junitxml").exits(GREEN);
}
