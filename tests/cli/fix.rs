//! `git loop fix`, and the other goals that the loop serves: stability and metrics.

use std::path::Path;

use crate::harness::*;

const BROKEN_TAX: (&str, &str) = ("cart/tax.py", "def tax(amount):\n    return amount // 4 + 1\n");
const MEND_TAX: &str = "printf 'def tax(amount):\\n    return amount // 5\\n' > cart/tax.py";

fn fix(project: &Project, flags: &[&str], passes: &[&str]) -> Ran {
    project.json(&[&["fix", "--agent-cmd", project.agent(passes)], flags].concat())
}

fn fix_state(run: &Ran) -> String {
    std::fs::read_to_string(Path::new(run.string("log")).with_file_name("fix-state.md")).unwrap()
}

#[test]
fn the_first_failing_test_is_fixed_with_no_configuration() {
    let project = Project::red();
    let run = fix(&project, &[], &[&attempt(2), FIX]).exits(GREEN);
    assert!(project.brief(1).contains("tests/test_total.py::test_total"));
    let state = fix_state(&run);
    assert!(state.contains("Status: fixed\n- Attempts: 2 of 5") && state.contains("14 == 12"), "{state}");
}

#[test]
fn a_green_suite_needs_no_agent() {
    let project = Project::green();
    assert_eq!(fix(&project, &[], &[]).exits(GREEN)["passes"], 0);
    assert_eq!(project.count("calls"), 0);
}

#[test]
fn what_the_test_cannot_reach_is_out_of_bounds() {
    let edit = format!("{FIX}; {STRAY}; echo >> tests/test_tax.py; touch cart/rounding.py CHANGELOG.md");
    let run = fix(&Project::red(), &[], &[&edit]);
    let out_of_bounds: Vec<_> = run.gate("bounds").lines().filter_map(|line| line.split_whitespace().next()).collect();
    assert_eq!(out_of_bounds, ["cart/tax.py", "tests/test_tax.py"]);
}

#[test]
fn a_fourth_source_file_asks() {
    let run = fix(&Project::red(), &[], &[&format!("{FIX}; cd cart; touch x.py y.py z.py")]);
    assert!(run.gate("bounds").contains("more than 3"));
}

#[test]
fn the_users_bounds_outrank_derived_ones() {
    fix(&Project::red(), &["--allow", "cart/"], &[&format!("{FIX}; {STRAY}")]).exits(GREEN);
    let run = fix(&Project::red(), &["--deny", "tests/"], &[&format!("{FIX}; echo >> tests/test_total.py")]);
    assert!(run.gate("bounds").contains("tests/test_total.py"));
}

#[test]
fn the_cap_is_an_escalation() {
    let project = Project::red();
    let run = fix(&project, &["--max-passes", "2"], &[&attempt(2), &attempt(3)]).exits(CAP);
    let state = fix_state(&run);
    assert!(state.contains("Status: escalated") && state.contains("15 == 12"), "{state}");
}

#[test]
fn other_failures_are_named_and_the_run_can_land() {
    let project = Project::red();
    project.commit(&[BROKEN_TAX]);
    fix(&project, &["--test", "test_total"], &[FIX]).exits(RED).says("tests/test_tax.py::test_tax");
    project.plain(&["land"]).exits(0);
    assert!(project.read("cart/total.py").contains("+ 0"));
}

#[test]
fn all_gives_each_target_its_own_attempts() {
    let project = Project::red();
    project.commit(&[BROKEN_TAX]);
    let run = fix(&project, &["--all", "--max-passes", "1"], &[MEND_TAX, FIX]).exits(GREEN);
    assert_eq!(fix_state(&run).matches("Status: fixed").count(), 2);
}

#[test]
fn a_named_test_that_does_not_fail_costs_no_pass() {
    let project = Project::red();
    fix(&project, &["--test", "test_tax"], &[]).exits(RED).says("test_tax already passes");
    fix(&project, &["--test", "test_totl"], &[]).exits(INCONCLUSIVE).says("mean tests/test_total.py::test_total?");
    assert_eq!(project.count("calls"), 0);
}

#[test]
fn a_named_test_is_sought_past_the_failure_that_stops_the_runner() {
    let project = Project::red();
    project.commit(&[BROKEN_TAX]);
    fix(&project, &["--check", "pytest -qx", "--test", "test_total"], &[FIX]).exits(RED).says("Fixed tests/test_total");
}

#[test]
fn a_module_that_does_not_load_can_be_fixed() {
    let project = Project::green();
    project.commit(&[("cart/tax.py", "def tax(amount:\n")]);
    fix(&project, &[], &[MEND_TAX]).exits(GREEN);
}

#[test]
fn a_check_that_names_no_test_can_be_fixed() {
    let run = fix(&Project::red(), &["--check", QUICK_CHECK], &[FIX]).exits(GREEN);
    assert_eq!(run["changed"]["files"][0], "cart/total.py");
}

#[test]
fn a_build_error_can_be_fixed() {
    let project = Project::with(&[
        ("go.mod", "module cart\ngo 1.21\n"),
        ("total.go", "package cart\nfunc Total() int { return one }\n"),
        ("total_test.go", "package cart\nimport \"testing\"\nfunc TestTotal(t *testing.T) { Total() }\n"),
    ]);
    fix(&project, &[], &["echo 'const one = 1' >> total.go"]).exits(GREEN);
}

#[test]
fn flaky_finds_a_test_that_fails_now_and_then_and_one_lucky_run_is_no_fix() {
    let project = Project::green();
    let flaky = "import os\ndef ready():\n    with open(os.environ['SCRATCH'] + '/runs', 'a') as runs:\n        \
                 runs.write('x')\n        return runs.tell() % 3 != 0\n";
    let test = "from cart.net import ready\ndef test_ready():\n    assert ready()\n";
    project.commit(&[("cart/net.py", flaky), ("tests/test_net.py", test)]);
    let passes = ["echo '# retry' >> cart/net.py", "echo 'ready = lambda: True' >> cart/net.py"];
    assert_eq!(fix(&project, &["--flaky", "3"], &passes).exits(GREEN)["passes"], 2);
    assert!(project.brief(1).contains("test_ready") && project.brief(1).contains("3 times in a row"));
}

#[test]
fn coverage_can_be_the_goal() {
    let project = Project::green();
    project.commit(&[("cart/fees.py", "def low():\n    return 1\n\n\ndef high():\n    return 2\n")]);
    let settings = "allow = ['tests/']\n[checks.coverage]\nrun = 'pytest -q --cov=cart'\nmetric = 'TOTAL.* (\\d+)%'\nat_least = 100";
    let cover = |name: &str, fee: u8| {
        format!(
            "printf 'from cart import fees\\ndef test_it(): assert fees.{name}() == {fee}\\n' > tests/test_{name}.py"
        )
    };
    let run = project.start(settings, &[&cover("low", 1), &cover("high", 2)]).exits(GREEN);
    assert_eq!((&run["passes"], run["changed"]["files"].as_array().unwrap().len()), (&2.into(), 2));
    assert!(project.brief(2).contains("88"), "{}", project.brief(2));
}
