//! Few tests run, and a green still rests on all of them. These count the tests that ran; they time nothing.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::harness::*;

/// Twelve tests that leave a line each, and take as long as `$NAP` says.
const OTHERS: &str = "import os, time, pytest\n\n@pytest.mark.parametrize('part', range(12))\ndef test_other(part):\n    \
    open(os.environ['SCRATCH'] + '/others', 'a').write('\\n')\n    time.sleep(float(os.environ['NAP']))\n";
const FEATURE: &str = "printf 'def double(amount):\\n    return amount * 2\\n' >> cart/tax.py; \
    printf 'def test_double():\\n    from cart.tax import double\\n    assert double(4) == 8\\n' >> tests/test_tax.py";
const ANYWHERE: &str = "allow = []";

fn with_narrowing(mut project: Project, narrowing: &str) -> Project {
    project.env.extend([("GIT_LOOP_NARROW".into(), narrowing.into())]);
    project
}

fn with_others(project: Project, narrowing: &str, nap: &str) -> Project {
    let mut project = with_narrowing(project, narrowing);
    project.env.extend([("NAP".into(), nap.into())]);
    project.commit(&[("tests/test_others.py", OTHERS)]);
    project
}

fn suites(project: &Project) -> usize {
    project.count("others").div_ceil(12)
}

#[test]
fn a_red_pass_goes_back_without_the_whole_suite() {
    let project = with_others(Project::red(), "always", "0");
    let run = project.start("", &[&attempt(2), &attempt(3), FIX]).exits(GREEN);
    assert_eq!((suites(&project), &run.check()["passed"]), (2, &15.into()));
    assert!(run.rows("iteration")[0].contains("of a few tests") && project.brief(3).contains("assert 15 == 12"));
}

#[test]
fn a_new_test_goes_first_under_a_runner_that_cannot_be_given_files() {
    let test_go =
        "printf 'package days\\nimport \"testing\"\\nfunc TestNew(t *testing.T) { t.Fail() }\\n' > new_test.go";
    let test_rs = "mkdir -p tests; printf '#[test]\\nfn brand_new() { panic!() }\\n' > tests/new.rs";
    let test_py = "printf 'import unittest\\nclass New(unittest.TestCase):\\n    def test_new(self):\\n        self.fail()\\n' > test_new.py";
    let go = [
        ("go.mod", "module days\n"),
        ("a_test.go", "package days\nimport \"testing\"\nfunc TestOld(t *testing.T) {}\n"),
    ];
    let cargo = [
        ("Cargo.toml", "[package]\nname = \"days\"\nedition = \"2021\"\n"),
        ("src/lib.rs", "/// ```\n/// days::f();\n/// ```\npub fn f() {}\n#[test]\nfn old() {}\n"),
    ];
    let unittest =
        [DAYS_PY, ("test_old.py", "import unittest\nclass Old(unittest.TestCase):\n    def test_old(self): pass\n")];
    for (check, files, work) in
        [("go test ./...", go, test_go), ("cargo test", cargo, test_rs), ("python3 -m unittest", unittest, test_py)]
    {
        let project = with_narrowing(Project::with(&files), "always");
        project.commit(&[(".gitignore", "target\nCargo.lock\n__pycache__\n")]);
        let run =
            project.start(&format!("allow = []\nmax_passes = 2\ncheck = '{check}'"), &[work, "echo 1 > note.txt"]);
        assert!(run.rows("iteration")[0].contains("of a few tests"), "{}", run.log());
    }
}

#[test]
fn a_first_look_under_cargo_builds_nothing_more_once_a_test_has_failed() {
    let manifest = "[package]\nname = 'days'\nversion = '0.1.0'\nedition = '2021'\n";
    let files =
        [(".gitignore", "target\nCargo.lock\n"), ("Cargo.toml", manifest), ("src/lib.rs", "#[test]\nfn old() {}\n")];
    let project = with_narrowing(Project::with(&files), "always");
    let passes = ["printf '#[test]\\nfn brand_new() { panic!() }\\n' >> src/lib.rs", "false"];
    let check = "cargo test && echo >> $SCRATCH/second && cargo test --release";
    project.json(&["start", "-m", "Days", "--check", check, "--agent-cmd", project.agent(&passes)]).exits(AGENT_FAILED);
    assert!(project.brief(2).contains("brand_new"));
    assert_eq!(project.count("second"), 1);
}

#[test]
fn a_new_test_file_goes_first_whichever_extension_of_the_language_it_has() {
    let files = [(".gitignore", "node_modules\n"), ("package.json", "{}"), ("old.test.ts", "test('old', () => {});\n")];
    let project = with_narrowing(Project::with(&files), "always");
    std::os::unix::fs::symlink(tools().join("node/node_modules"), project.root.join("node_modules")).unwrap();
    let work = "echo 'test(\"new\", () => expect(1).toBe(2))' > new.test.js";
    let settings = "allow = []\nmax_passes = 2\ncheck = 'node_modules/.bin/vitest run --globals'";
    let run = project.start(settings, &[work, "echo 1 > note.txt"]);
    assert!(run.rows("iteration")[0].contains("of a few tests"), "{}", run.log());
}

#[test]
fn a_first_look_loads_no_other_file_under_vitests_own_path_filter() {
    let old = "require('fs').appendFileSync(process.env.SCRATCH + '/loaded', '\\n');\ntest('old', () => {});\n";
    let files = [(".gitignore", "node_modules\n"), ("package.json", "{}"), ("unit/old.test.js", old)];
    let project = with_narrowing(Project::with(&files), "always");
    std::os::unix::fs::symlink(tools().join("node/node_modules"), project.root.join("node_modules")).unwrap();
    let passes = ["echo 'test(\"brand new\", () => expect(1).toBe(2))' > unit/new.test.js", "false"];
    let check = "node_modules/.bin/vitest run --globals unit";
    project.json(&["start", "-m", "Days", "--check", check, "--agent-cmd", project.agent(&passes)]).exits(AGENT_FAILED);
    assert!(project.brief(2).contains("brand new"));
    assert_eq!(project.count("loaded"), 1);
}

#[test]
fn what_the_judge_has_seen_gets_no_first_look() {
    let project = with_others(Project::red(), "always", "0");
    let check = "check = 'echo >> \"$SCRATCH/checks\"; pytest -q'";
    let run = project.start(check, &[&format!("{FIX}; git loop judge")]).exits(GREEN);
    assert_eq!((project.count("checks"), run.rows("iteration").len()), (2, 1));
}

#[test]
fn a_gate_and_the_cap_rest_on_the_whole_suite() {
    let project = with_others(Project::red(), "always", "0");
    let run = project.start("max_passes = 3", &[&attempt(2), "echo >> cart/total.py", &attempt(3)]);
    assert!(run.gate("repeat").contains("1 failed, 14 passed"));
    assert_eq!(project.answer("retry").exits(CAP).check()["passed"], 14);
}

#[test]
fn a_linter_that_failed_goes_first_and_its_repeat_is_still_seen() {
    let project = with_others(Project::red(), "always", "0");
    let (checks, unused) = ("allow = []\ncheck = ['pytest -q', 'ruff check --no-cache --select F401 cart']", |name| {
        format!("git checkout -q main -- cart; {FIX}; echo 'import {name}' >> cart/total.py")
    });
    let run = project.start(checks, &[&unused("os"), &unused("re"), "echo '# x' >> cart/__init__.py"]);
    assert!(run.gate("repeat").contains("`re` imported but unused") && project.brief(3).contains("`re` imported"));
    // The baseline, the first pass, and the one that reaches the user.
    assert_eq!(suites(&project), 3);
}

#[test]
fn the_report_says_where_the_time_went() {
    let project = with_others(Project::red(), "always", "0");
    project.start("", &[&attempt(2), FIX]).exits(GREEN);
    let report = project.plain(&["report", "--markdown"]).exits(GREEN).out;
    let line = report.lines().find(|line| line.starts_with("- time: the agent")).unwrap();
    assert!(["the baseline", "likely failures", "the whole checks"].iter().all(|it| line.contains(it)), "{line}");
}

#[test]
fn the_proof_runs_only_the_tests_that_it_is_about() {
    let project = with_others(Project::green(), "always", "0");
    project.start(ANYWHERE, &[FEATURE]).exits(GREEN);
    assert_eq!(suites(&project), 2);
}

#[test]
fn a_new_test_that_fails_only_alone_proves_nothing() {
    let project = with_others(Project::green(), "always", "0");
    project.commit(&[("tests/test_a.py", "import os\ndef test_log_in():\n    os.environ['IS_IN'] = '1'\n")]);
    let work = "echo 'RATE = 5' >> cart/tax.py; printf 'import os\\ndef test_z():\\n    assert os.getenv(\"IS_IN\")\\n' > tests/test_z.py";
    project.start("allow = []\nmax_passes = 1", &[work]).says("would pass without the change too").gate("proof");
}

#[test]
fn the_agent_starts_beside_a_long_baseline_and_its_green_is_the_next_one() {
    let project = with_others(Project::red(), "", "0.4");
    let first = format!("git loop judge > \"$SCRATCH/said\" 2>&1 || :; {FIX}");
    let run = project.start("", &[&first]).exits(GREEN);
    assert!(run.text().contains("the baseline goes on") && run.rows("baseline")[0].contains("1 failed, 14 passed"));
    assert!(!std::fs::read_to_string(project.scratch.join("said")).unwrap().contains("no baseline"));
    assert_eq!(
        project.sh("git worktree list | grep -c checker-"),
        "1",
        "`judge` must have the baseline's warm checker"
    );
    project.plain(&["land"]).exits(GREEN);

    let (before, next) = (suites(&project), ["start", "-m", "Double", "--check", "pytest -q", "--agent-cmd", FEATURE]);
    assert!(project.json(&next).exits(GREEN).rows("baseline")[0].contains("remembered"));
    assert_eq!(suites(&project), before + 1);
    let mut changed = project.command(&[&["git", "loop"], &next[..5], &["--manual"]].concat());
    changed.env("NAP", "0");
    assert!(!Running::of(changed).finish().exits(GREEN).text().contains("remembered"));
}

const EDITS: [&str; 7] = [
    FIX,
    "sed -i.bak 's/+ [0-9]/+ 2/' cart/total.py; rm cart/total.py.bak",
    "echo '# tidy' >> cart/total.py",
    "echo 'def tax(amount): return 0' > cart/tax.py",
    "git checkout -q main -- cart/tax.py",
    "printf 'def test_none():\\n    assert total([]) == 0\\n' >> tests/test_total.py",
    "true",
];

proptest! {
    #![proptest_config(Config { cases: 3, rng_seed: RngSeed::Fixed(17), failure_persistence: None, max_shrink_iters: 0, ..Config::default() })]

    #[test]
    fn narrowing_does_not_change_the_exit(edits in proptest::collection::vec(proptest::sample::select(&EDITS[..]), 3)) {
        let [on, off] = ["always", "never"].map(|narrowing| {
            let run = with_others(Project::red(), narrowing, "0").start("allow = []\nmax_passes = 3", &edits);
            (run["exit"].clone(), run["gate"]["name"].clone(), run["passes"].clone())
        });
        prop_assert_eq!(on, off);
    }
}

/// A test that fails, and then tests that dawdle until the agent has begun.
fn fix_starts_at_the_first_failure(check: &str, source: (&str, &str), others: &[(&str, &str)]) {
    let project = with_narrowing(Project::with(&[&[source], others].concat()), "");
    project.commit(&[(".gitignore", "node_modules\n__pycache__\n")]);
    std::os::unix::fs::symlink(tools().join("node/node_modules"), project.root.join("node_modules")).unwrap();
    let work = format!("touch \"$SCRATCH/began\"; sed -i.bak 's/+ 0/+ 1/' {0}; rm {0}.bak", source.0);
    let run = project.json(&["fix", "--check", check, "--agent-cmd", project.agent(&[&work])]);
    let run = run.exits(GREEN).says("the baseline goes on");
    assert_eq!((run.rows("baseline").len(), project.count("calls")), (1, 1));
    let brief = project.brief(1);
    assert!(brief.contains("How it failed") && brief.to_lowercase().contains("end"), "{brief}");
}

const DAYS_PY: (&str, &str) = ("days.py", "def days(start, end):\n    return end - start + 0\n");
const TEST_DAYS_PY: &str = "import os, time, unittest\nfrom days import days\n\nclass Days(unittest.TestCase):\n    \
    def test_end(self):\n        self.assertEqual(days(1, 3), 3)\n\n\
    def dawdle(self):\n    time.sleep(0 if os.path.exists(os.environ['SCRATCH'] + '/began') else 0.3)\n\n\
    for part in range(60):\n    setattr(Days, f'test_other_{part}', dawdle)\n";

#[test]
fn fix_starts_at_the_first_failure_of_pytest_and_unittest() {
    for check in ["pytest -q", "python3 -m unittest"] {
        fix_starts_at_the_first_failure(check, DAYS_PY, &[("test_days.py", TEST_DAYS_PY)]);
    }
}

#[test]
fn fix_starts_at_the_first_failure_of_jest_and_vitest() {
    let source = ("days.js", "exports.days = (start, end) => end - start + 0;\n");
    // Jest starts with the largest file.
    let failing = format!("test('end', () => expect(require('./days.js').days(1, 3)).toBe(3));\n//{:300}\n", "");
    let dawdling = "test('other', () => new Promise((done) => setTimeout(done, \
        require('fs').existsSync(`${process.env.SCRATCH}/began`) ? 0 : 1500)));\n";
    let names: Vec<_> = (0..8).map(|part| format!("other{part}.test.js")).collect();
    let mut files = vec![("package.json", "{}"), ("days.test.js", &*failing)];
    files.extend(names.iter().map(|name| (&**name, dawdling)));
    for check in ["node_modules/.bin/jest -i", "node_modules/.bin/vitest run --globals --maxWorkers=1"] {
        fix_starts_at_the_first_failure(check, source, &files);
    }
}

#[test]
fn fix_starts_at_the_first_failing_package_of_go() {
    let source = ("days/days.go", "package days\n\nfunc Days(start, end int) int { return end - start + 0 }\n");
    let failing = "package days\n\nimport \"testing\"\n\n\
        func TestEnd(t *testing.T) {\n\tif got := Days(1, 3); got != 3 {\n\t\tt.Fatal(got)\n\t}\n}\n";
    let dawdling = "package other\n\nimport (\n\t\"os\"\n\t\"testing\"\n\t\"time\"\n)\n\n\
        func TestOther(t *testing.T) {\n\tfor range [300]int{} {\n\
        \t\tif _, err := os.Stat(os.Getenv(\"SCRATCH\") + \"/began\"); err != nil {\n\
        \t\t\ttime.Sleep(100 * time.Millisecond)\n\t\t}\n\t}\n}\n";
    let files = [("go.mod", "module shop\n"), ("days/days_test.go", failing), ("other/other_test.go", dawdling)];
    fix_starts_at_the_first_failure("go test ./...", source, &files);
}

#[test]
fn an_early_target_that_a_second_baseline_does_not_bear_out_gives_way() {
    let once = "import os\nfrom rates import RATE\n\ndef test_once():\n    assert os.path.exists(os.environ['SCRATCH'] + '/began')\n";
    let files = [DAYS_PY, ("test_days.py", TEST_DAYS_PY), ("test_a.py", once), ("rates.py", "RATE = 1\n")];
    let project = with_narrowing(Project::with(&files), "");
    project.commit(&[(".gitignore", "__pycache__\n")]);
    let agent = "if [ -e \"$SCRATCH/began\" ]; then sed -i.bak 's/+ 0/+ 1/' days.py; rm days.py.bak; \
        else echo > \"$SCRATCH/began\"; sleep 60; fi";
    let first = project.spawn(&["git-loop", "fix", "--check", "pytest -q", "--agent-cmd", agent]);
    project.await_file("began");
    first.signal("KILL");
    first.finish();
    let run = project.json(&["resume"]).exits(GREEN);
    assert!(run.log().contains("test_once"), "{}", run.log());
    project.plain(&["land"]).exits(GREEN);
    let subject = project.sh("git log -1 --format=%s");
    assert!(subject.contains("test_end") && !subject.contains("test_once"), "{subject}");
}
