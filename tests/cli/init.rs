//! `init` and `init spec`.

use serde_json::json;

use crate::harness::*;

fn fill_in(project: &Project, path: &str) {
    let blanks = [
        ("<source file>", "cart/total.py"),
        ("<test file>", "tests/test_total.py"),
        ("<test directory>", "tests/"),
        ("<name of the test>", "test_total"),
    ];
    project
        .commit(&[(path, &blanks.iter().fold(project.read(path), |text, (blank, value)| text.replace(blank, value)))]);
}

#[test]
fn the_config_holds_the_detected_check_and_is_never_overwritten() {
    let project = Project::green();
    project.sh("cd cart; git loop init");
    let written = project.read(".gitloop.toml");
    assert!(written.lines().any(|line| line.starts_with("check = ") && line.contains("pytest")), "{written}");
    assert_eq!(project.json(&["check"]).exits(GREEN).check()["passed"], 3);
    project.write(&[(".gitloop.toml", "budget = 3\n")]);
    project.plain(&["init"]).exits(RED).says("already there");
    assert_eq!(project.read(".gitloop.toml"), "budget = 3\n");
}

#[test]
fn every_commented_setting_is_a_real_one() {
    let project = Project::with(&[("a.md", "# A\n")]);
    project.plain(&["init"]).exits(0).says("No test command");
    project.sh("sed -i.bak -E '/agent_cmd/d; s/^# ([a-z_]+ = |\\[)/\\1/' .gitloop.toml");
    assert_eq!(
        project.json(&["start", "a.md", "--dry-run"]).exits(0)["plan"]["checks"],
        json!(["make test", "make lint"])
    );
}

#[test]
fn projects_below_the_root_become_named_checks() {
    let project =
        Project::with(&[("api/test_a.py", "def test_a():\n    assert open('pytest.ini')\n"), ("api/pytest.ini", "")]);
    project.plain(&["init"]).exits(0);
    assert_eq!(project.json(&["check", "api"]).exits(GREEN).check()["passed"], 1);
}

#[test]
fn a_new_spec_runs_only_once_it_is_filled_in() {
    let project = Project::red();
    assert!(project.json(&["init", "spec", "exact-totals"]).exits(0).string("path").ends_with("specs/exact-totals.md"));
    let start = ["start", "specs/exact-totals.md", "--agent-cmd", project.agent(&[FIX])];
    project.plain(&start).exits(USAGE).says("placeholder");
    fill_in(&project, start[1]);
    project.json(&start).exits(GREEN);
    project.plain(&["init", "spec", "exact-totals"]).exits(RED);
    project.plain(&["init", "spec", ".."]).exits(USAGE);
}

#[test]
fn a_flaky_spec_asks_for_greens_in_a_row_and_keeps_the_configured_checks() {
    let project = Project::red();
    project.write(&[(".gitloop.toml", "check = 'make test'\n")]);
    project.plain(&["init", "spec", "docs/wobbly.md", "--kind", "flaky"]).exits(0);
    fill_in(&project, "docs/wobbly.md");
    let ran = project.json(&["start", "docs/wobbly.md", "--dry-run"]).exits(0);
    let plan = &ran["plan"];
    assert_eq!(
        [&plan["stable"], &plan["require"], &plan["checks"]],
        [&json!(20), &json!(["test_total"]), &json!(["make test"])]
    );
}

#[test]
fn a_coverage_spec_goes_green_when_the_figure_is_reached() {
    let project = Project::green();
    project.commit(&[(
        "cart/tax.py",
        &format!("{}\n\ndef rate():\n{}    return 5\n", project.read("cart/tax.py"), "    print()\n".repeat(9)),
    )]);
    project.plain(&["init", "spec", "cover", "--kind", "coverage"]).exits(0);
    fill_in(&project, "specs/cover.md");
    let add = "printf 'from cart.tax import rate\\ndef test_rate():\\n    assert rate() == 5\\n' > tests/test_rate.py";
    project.json(&["start", "specs/cover.md", "--agent-cmd", project.agent(&[add])]).exits(GREEN);
}
