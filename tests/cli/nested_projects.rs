//! Detected checks, in a repository that has projects inside its own.

use crate::harness::*;

const MEND_RATE: &str = "echo 'module.exports = 2;' > server/rate.js";
const BREAK_FARE: &str = "echo 'module.exports = 3;' > client/fare.js";
const TIDY_FARE: &str = "echo 'module.exports = 1 + 1;' > client/fare.js";
const CLIENT_CHECK: &str = "cd client && npm test";

fn expects_two(module: &str, titles: &[&str]) -> String {
    let tests = titles.iter().map(|title| format!("test('{title}', () => assert.equal(require('./{module}'), 2));\n"));
    "const test = require('node:test'), assert = require('node:assert');\n".to_owned() + &tests.collect::<String>()
}

/// The server's test fails. The client's pass, and one of them has the same title.
fn shop(root_script: &str) -> Project {
    let manifest = |script: &str| format!(r#"{{"scripts": {{"test": "{script}"}}}}"#);
    Project::with(&[
        ("package.json", &manifest(root_script)),
        ("server/rate.js", "module.exports = 1;\n"),
        ("server/rate.test.js", &expects_two("rate", &["works"])),
        ("client/package.json", &manifest("node --test")),
        ("client/README.md", "The client.\n"),
        ("client/fare.js", "module.exports = 2;\n"),
        ("client/fare.test.js", &expects_two("fare", &["works", "is two"])),
    ])
}

fn start(project: &Project, passes: &[&str]) -> Ran {
    project.json(&["start", "-m", "Mend the rate", "--max-passes", "2", "--agent-cmd", project.agent(passes)])
}

#[test]
fn a_change_that_breaks_a_nested_project_goes_back_to_the_agent() {
    let project = shop("node --test server/rate.test.js");
    let ran = start(&project, &[&format!("{MEND_RATE}; {BREAK_FARE}"), TIDY_FARE]).exits(GREEN);
    assert!(project.brief(2).contains("is two"), "{}", project.brief(2));
    assert_eq!(ran.rows("CHECK").len(), 1, "{}", ran.log());
    assert!(ran.rows("CHECK")[0].contains(CLIENT_CHECK));
}

#[test]
fn audit_and_judge_run_the_nested_projects_tests_too() {
    let project = shop("node --test server/rate.test.js");
    project.commit(&[("spec.md", "# Mend the rate\n")]);
    project.sh(&format!("git switch -qc work; {MEND_RATE}; {BREAK_FARE}"));
    project.plain(&["judge"]).exits(RED).says("is two");
    project.sh("git commit -qam 'Mend the rate'");
    project.plain(&["audit", "spec.md", "--base", "main"]).exits(RED).says("is two");
}

#[test]
fn no_check_joins_where_the_tests_run_already_or_their_project_is_left_alone() {
    for (root_script, work) in [
        ("node --test", TIDY_FARE),
        ("node --test server/rate.test.js && npm test --prefix client", TIDY_FARE),
        ("node --test server/rate.test.js", "echo More. >> client/README.md"),
    ] {
        let project = shop(root_script);
        let ran = start(&project, &[&format!("{MEND_RATE}; {work}")]).exits(GREEN);
        assert_eq!(ran.rows("CHECK"), [""; 0], "{root_script}");
    }
}

#[test]
fn a_joined_check_that_runs_no_test_is_asked_about() {
    for (file, text, said, passes) in [
        ("client/package.json", r#"{"scripts": {"test": "no-such-runner"}}"#, "no-such-runner", 1),
        ("client/fare.test.js", "require('not-installed');\n", "$ cd client && npm test", 2),
    ] {
        let project = shop("node --test server/rate.test.js");
        project.commit(&[(file, text)]);
        let ran = start(&project, &[&format!("{MEND_RATE}; echo >> client/package.json"), "true"]);
        assert!(
            ran.gate("proof").starts_with("client/ is a project") && ran.gate("proof").contains(said),
            "{}",
            ran.text()
        );
        project.write(&[(".gitloop.toml", "nested_projects = false\n")]);
        project.json(&["resume", "--reload"]).exits(GREEN);
        assert_eq!(project.count("calls"), passes);
    }
}

#[test]
fn the_detected_check_is_joined_where_init_wrote_it_down_but_a_narrower_one_is_not() {
    for (set_up, joins) in [
        ("git loop init; echo '# Mend the rate' > spec.md", true),
        ("printf '# Mend the rate\\n## Verification\\n- `npm test`\\n' > spec.md", true),
        ("printf '# Mend the rate\\n## Verification\\n- `node --test server/rate.test.js`\\n' > spec.md", false),
    ] {
        let project = shop("node --test server/rate.test.js");
        project.sh(&format!("{set_up}; git add -A; git commit -qm 'Add a spec'"));
        let agent = project.agent(&[&format!("{MEND_RATE}; {TIDY_FARE}")]);
        let ran = project.json(&["start", "spec.md", "--agent-cmd", agent]).exits(GREEN);
        assert_eq!(ran.rows("CHECK").len(), usize::from(joins), "{set_up}");
    }
}

#[test]
fn a_directory_of_tests_with_a_manifest_is_no_project() {
    let project = shop("node --test server/rate.test.js");
    project.commit(&[("tests/requirements.txt", "pytest\n"), ("tests/test_a.py", "def test_a():\n    assert 1\n")]);
    let ran = start(&project, &[&format!("{MEND_RATE}; echo '# Slow.' >> tests/test_a.py")]).exits(GREEN);
    assert_eq!(ran.rows("CHECK"), [""; 0]);
}

#[test]
fn a_package_may_have_any_name() {
    let project = shop("node --test server/rate.test.js");
    project.sh("mkdir packages; git mv client packages/env; git commit -qm 'Move the client'");
    start(&project, &[&format!("{MEND_RATE}; echo 'module.exports = 3;' > packages/env/fare.js"), "true"]);
    assert!(project.brief(2).contains("is two"), "{}", project.brief(2));
}

#[test]
fn a_crate_brings_its_tests_only_where_the_workspace_leaves_it_out() {
    let manifest = |name: &str| format!("[package]\nname = '{name}'\nversion = '0.1.0'\nedition = '2021'\n");
    let library = |name: &str, value: u8| {
        format!(
            "pub fn {name}() -> u8 {{\n    {value}\n}}\n\n#[test]\nfn {name}_is_two() {{\n    assert_eq!({name}(), 2);\n}}\n"
        )
    };
    for (workspace, joined) in [("members = ['fare']", 0), ("exclude = ['fare']", 1)] {
        let project = Project::with(&[
            (".gitignore", "target\nCargo.lock\n"),
            ("Cargo.toml", &format!("{}[workspace]\n{workspace}\n", manifest("rate"))),
            ("src/lib.rs", &library("rate", 1)),
            ("fare/Cargo.toml", &manifest("fare")),
            ("fare/src/lib.rs", &library("fare", 2)),
        ]);
        let work =
            "sed -i.bak 's/^    1/    2/' src/lib.rs; sed -i.bak 's/^    2/    3/' fare/src/lib.rs; git clean -fq";
        let ran = start(&project, &[work, "echo >> src/lib.rs"]);
        assert!(project.brief(2).contains("fare_is_two"), "{}", ran.log());
        assert_eq!(ran.rows("CHECK").len(), joined, "{}", ran.log());
    }
}

#[test]
fn tests_that_only_seem_to_have_run_are_run() {
    let by_type = r#"{"scripts": {"test": "node --test", "test:types": "node --check fare.js"}}"#;
    let go_test =
        "package m\n\nimport \"testing\"\n\nfunc TestR(t *testing.T) {\n\tif R != 2 {\n\t\tt.Fail()\n\t}\n}\n";
    let server = "node --test server/rate.test.js";
    for (root_script, files, work) in [
        (
            server,
            &[("pytest.ini", ""), ("client/scripts/test_build.py", "def test_build():\n    assert 1\n")][..],
            BREAK_FARE,
        ),
        (
            "node server/rate.test.js >/dev/null && npm run test:types --prefix client",
            &[("client/package.json", by_type)],
            BREAK_FARE,
        ),
        (server, &[("client/fare.test.js", &expects_two("fare", &["T"]).replace("'T'", "`${2}`"))], BREAK_FARE),
        (
            server,
            &[
                ("go.work", "go 1.20\n\nuse .\n"),
                ("go.mod", "module example.com/m\n\ngo 1.20\n"),
                ("m.go", "package m\n\nconst R = 2\n"),
                ("m_test.go", go_test),
                ("v2/go.mod", "module example.com/m/v2\n\ngo 1.20\n"),
                ("v2/m.go", "package m\n\nconst R = 2\n"),
                ("v2/m_test.go", go_test),
            ],
            "printf 'package m\\n\\nconst R = 3\\n' > v2/m.go",
        ),
    ] {
        let project = shop(root_script);
        project.commit(files);
        let ran = start(&project, &[&format!("{MEND_RATE}; {work}"), &format!("git checkout main -- .; {MEND_RATE}")]);
        assert_eq!(project.count("calls"), 2, "{}", ran.log());
        ran.exits(GREEN);
    }
}

#[test]
fn a_project_that_can_have_no_check_is_asked_about() {
    let flutter = [("app/pubspec.yaml", ""), ("app/lib/page.dart", ""), ("app/test/page_test.dart", "")];
    for (work, subject) in
        [("echo 'var a;' > app/lib/page.dart", "app/"), ("git mv client web", "web/"), ("git rm -qr client", "client/")]
    {
        let project = shop("node --test server/rate.test.js");
        project.commit(&flutter);
        let ran = start(&project, &[&format!("{MEND_RATE}; {work}")]);
        assert!(ran.gate("proof").contains(&format!("{subject} is a project with tests of its own")), "{}", ran.text());
        project.answer("accept").exits(GREEN);
    }
}

#[test]
fn a_joined_check_leaves_once_its_project_has_moved_on_the_branch() {
    let project = shop("node --test server/rate.test.js");
    start(&project, &[&format!("{MEND_RATE}; {TIDY_FARE}")]).exits(GREEN);
    project.sh("git mv client web; git commit -qm 'Move the client'");
    project.json(&["rebase"]).exits(GREEN).says("cd web && npm test");
    project.plain(&["land"]).exits(GREEN);
}
