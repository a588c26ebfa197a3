//! A run from `start` to its exit: passes, briefs, the log and the views.

use std::path::Path;

use serde_json::json;

use crate::harness::*;

#[test]
fn a_green_run_leaves_the_checkout_alone() {
    let project = Project::red();
    let spec = project.spec("");
    let before = project.state();
    let run = project.json(&["start", spec, "--agent-cmd", project.agent(&[FIX])]).exits(GREEN);
    assert_eq!((&run["passes"], &run["changed"]), (&json!(1), &json!({"files": ["cart/total.py"], "lines": 2})));
    assert_eq!(project.sh("git diff --name-only main loop/total"), "cart/total.py");
    assert!(!Path::new(run.string("worktree")).starts_with(&project.root));
    assert_eq!(project.state(), before);
    assert!(run.rows("baseline")[0].contains("inherited: tests/test_total.py::test_total"));
    let exit = run.log().lines().last().unwrap().to_owned();
    assert!(exit.starts_with("Exit: green, on pass 1. \"3 passed"), "{exit}");
    assert!(exit.ends_with("2 changed lines of 50, in 1 file, all in bounds."), "{exit}");
}

#[test]
fn each_brief_has_the_spec_the_limits_and_only_the_last_failure() {
    let project = Project::red();
    project.start("", &[&attempt(2), &attempt(3), FIX]).exits(GREEN);
    let brief = project.brief(3);
    for expected in ["Totals are one too high", "in bounds: cart/total.py", "assert 15 == 12", "cart/total.py +1 −1"]
    {
        assert!(brief.contains(expected), "no `{expected}` in:\n{brief}");
    }
    assert!(!brief.contains("assert 14 == 12") && !brief.contains("+++") && !brief.contains(".local/share"), "{brief}");
    assert_eq!(project.sh("git rev-list --count main..loop/total"), "3");
}

#[test]
fn the_cap_prints_the_last_failure_and_can_be_raised() {
    let project = Project::red();
    let run = project.quick_start("max_passes = 2", &[&attempt(2), &attempt(3), FIX]).exits(CAP);
    run.says("sum(prices) + 3").says("Next: git loop resume total --max-passes 5");
    project.json(&["resume"]).exits(CAP);
    assert_eq!(project.count("calls"), 2);
    assert_eq!(project.json(&["resume", "--max-passes", "3"]).exits(GREEN)["passes"], 3);
}

#[test]
fn a_review_comment_earns_a_green_run_one_more_pass() {
    let project = Project::red();
    project.quick_start("max_passes = 1", &[FIX, "echo '# why' >> cart/total.py"]).exits(GREEN);
    project.json(&["resume"]).exits(GREEN);
    let run = project.json(&["resume", "--why", "say why"]).exits(GREEN);
    assert_eq!((&run["passes"], &run["changed"]["lines"]), (&json!(2), &json!(3)));
    assert!(project.brief(2).contains("say why") && run.rows("REVIEW")[0].contains("say why"));
}

#[test]
fn a_failed_agent_uses_no_pass_and_another_can_take_over() {
    let project = Project::red();
    let run = project.quick_start("", &["echo 'no credit' >&2; exit 9"]).exits(AGENT_FAILED).says("no credit");
    assert_eq!(run.says("exited with 9")["passes"], 0);
    assert_eq!(project.json(&["resume", "--agent-cmd", FIX]).exits(GREEN)["passes"], 1);
}

#[test]
fn an_agent_that_fails_after_its_work_gets_a_pass_to_finish_it() {
    let run = Project::red().quick_start("", &[&format!("{FIX}; exit 1"), "true"]).exits(GREEN);
    assert_eq!(run["passes"], 2);
}

#[test]
fn a_baseline_that_cannot_run_costs_no_agent_call_and_can_be_resumed() {
    let project = Project::red();
    project.start("check = 'mytest'", &[FIX]).exits(INCONCLUSIVE).says("mytest");
    assert_eq!(project.count("calls"), 0);
    std::fs::write(project.bin.join("mytest"), format!("#!/bin/sh\n{QUICK_CHECK}\n")).unwrap();
    project.sh("chmod +x ../bin/mytest");
    project.json(&["resume"]).exits(GREEN);
}

#[test]
fn a_baseline_that_lacks_an_ignored_file_says_how_to_bring_it() {
    let project = Project::red();
    project.commit(&[
        (".gitignore", "rates.json\n"),
        ("tests/test_rates.py", "def test_rates():\n    open('cart/rates.json')\n"),
    ]);
    project.write(&[("cart/rates.json", "{}")]);
    project.start("", &[FIX]).exits(INCONCLUSIVE).says("copy = [\"cart/rates.json\"]");
    project.start("copy = ['cart/rates.json']", &[FIX]).exits(GREEN);
    assert_eq!(project.count("calls"), 1);
}

#[test]
fn what_the_agent_does_with_git_does_not_matter() {
    for habit in [
        "git commit -qam fix",
        "git checkout -q -b mine",
        "git commit -qa --amend --no-verify -m rewritten",
        "git update-index --skip-worktree cart/total.py",
        "git rm -q --cached README.md",
        "echo junk > \"$(git rev-parse --git-dir)/index\"",
        "touch \"$(git rev-parse --git-dir)/index.lock\"",
    ] {
        let project = Project::red();
        let run = project.quick_start("", &[&format!("{FIX}; {habit}")]).exits(GREEN);
        assert_eq!(run["changed"]["files"], json!(["cart/total.py"]), "{habit}");
        assert_eq!(project.sh("git rev-parse loop/total~1"), project.sh("git rev-parse main"), "{habit}");
        let status = project.sh(&format!("git -C '{}' status --short --branch", run.string("worktree")));
        assert_eq!(status, "## loop/total", "{habit}");
    }
}

#[test]
fn an_ignored_file_in_the_agents_worktree_makes_no_green() {
    let project = Project::red();
    project.start("check = 'test -e ok.log'\nmax_passes = 1", &[&format!("{FIX}; touch ok.log")]).exits(CAP);
}

#[test]
fn what_one_snapshot_left_in_the_checker_is_gone_for_the_next() {
    let project = Project::red();
    let check =
        "check = 'test -e seen.log || test -e seen.txt || { touch seen.log seen.txt; exit 1; }'\nmax_passes = 1";
    project.start(check, &[FIX]).exits(CAP);
}

#[test]
fn a_rewritten_file_gets_a_later_second_in_the_checker() {
    let project = Project::red();
    let check = format!("check = \"date -r cart/total.py +%s >> $SCRATCH/times; {QUICK_CHECK}\"");
    project.start(&check, &[&attempt(2), &attempt(3), FIX]).exits(GREEN);
    assert_eq!(project.sh("sort -uc \"$SCRATCH/times\" && wc -l < \"$SCRATCH/times\""), "4");
}

#[test]
fn files_that_the_baseline_writes_never_enter_a_snapshot() {
    let project = Project::red();
    let run = project
        .start(&format!("check = \"date > report.txt; {QUICK_CHECK}\""), &[&format!("{FIX}; date > report.txt")]);
    assert_eq!(run.exits(GREEN)["changed"]["files"], json!(["cart/total.py"]));
}

#[test]
fn a_check_whose_inputs_were_left_alone_keeps_its_result() {
    let project = Project::red();
    let checks = format!(
        "[checks.cart]\nrun = \"{QUICK_CHECK}\"\n[checks.docs]\nrun = 'echo >> $SCRATCH/docs'\ninputs = ['README.md']"
    );
    let run = project.start(&checks, &[&attempt(2), FIX]).exits(GREEN);
    assert_eq!((project.count("docs"), &run["checks"][1]["verdict"]), (1, &json!("green")));
}

#[test]
fn a_command_that_must_fail_has_to_go_on_failing_alone() {
    let known = "import os, pytest\nfrom cart.tax import tax\n\n@pytest.mark.skipif(not os.getenv('KNOWN'), reason='known')\n\
                 def test_rounding():\n    assert tax(9) == 2\n";
    let spec = "# Totals\n## Verification\n```sh\npytest -q\n```\nThis command must still fail:\n```sh\nKNOWN=1 pytest -q\n```\n";
    for (edit, code) in [("true", GREEN), ("sed -i.log 's|amount // 5|round(amount / 5)|' cart/tax.py", CAP)] {
        let project = Project::red();
        project.commit(&[("tests/test_known.py", known), ("spec.md", spec)]);
        project.json(&["start", "spec.md", "--max-passes", "1", "--agent-cmd", &format!("{FIX}; {edit}")]).exits(code);
    }
}

#[test]
fn uncommitted_work_is_left_out_unless_asked_for() {
    let project = Project::red();
    let spec = project.quick_spec("");
    project.write(&[("cart/tax.py", "# mine\n")]);
    let before = project.state();
    let agent = format!("cat cart/tax.py; {FIX}");
    project.json(&["start", spec, "--agent-cmd", &agent]).exits(GREEN).says("uncommitted: cart/tax.py").says("def tax");
    let dirty = project.json(&["start", spec, "--dirty", "--agent-cmd", &agent]).exits(GREEN).says("# mine");
    assert_eq!((dirty.string("run"), &dirty["changed"]["files"]), ("total-2", &json!(["cart/total.py"])));
    assert_eq!(project.state(), before);
}

#[test]
fn a_manual_run_is_judged_by_step_from_its_own_worktree() {
    let project = Project::red();
    let run = project.json(&["start", project.quick_spec(""), "--manual"]).exits(0).says("Totals are one too high");
    let within = |script: &str| project.attempt(&format!("cd '{}/cart/..'; {script}", run.string("worktree")));
    project.json(&["start", "specs/total.md", "--manual"]).exits(0);
    assert!(within(&format!("{}; git loop step", attempt(2))).exits(RED).out.contains("sum(prices) + 2"));
    within(&format!("{FIX}; git loop step")).exits(GREEN);
    within("git loop land").exits(0);
    assert!(project.read("cart/total.py").contains("+ 0"));
    assert_eq!(project.json(&["status"])["exit"], json!(null));
}

#[test]
fn the_views_agree_with_the_run() {
    let project = Project::red();
    project.plain(&["list"]).exits(0).says("No runs yet");
    project.plain(&["status"]).exits(0).says("No check is running");
    let run = project.json(&["start", project.quick_spec(""), "--name", "sums", "--agent-cmd", FIX]).exits(GREEN);
    assert_eq!(project.json(&["list"])["runs"][0]["head"], run["head"]);
    assert_eq!(project.json(&["status", "sums"])["checks"], run["checks"]);
    assert_eq!(project.plain(&["log"]).out, run.log());
    project.plain(&["diff"]).exits(0).says("+    return sum(prices) + 0");
    project.plain(&["status"]).says("sums: green. Next: git loop land sums");
    project.plain(&["status", "sumz"]).exits(USAGE).says("did you mean sums?");
}

#[test]
fn a_pipe_gets_no_colour_and_no_spinner() {
    let project = Project::red();
    let said =
        project.plain(&["start", project.quick_spec(""), "--agent-cmd", &format!("printf '\\033[31mhi\\r\\n'; {FIX}")]);
    assert!(!said.exits(GREEN).says("│ hi\n").text().contains(['\x1b', '\r']));
}

#[test]
fn a_refused_start_names_the_way_out_and_leaves_nothing() {
    let project = Project::empty();
    project.write(&[("spec.md", "# x\n")]);
    let start = |more: &[&str]| project.plain(&[&["start", "spec.md", "--check", "true"], more].concat()).exits(USAGE);
    start(&["--agent-cmd", "true"]).says("git init");
    project.sh("git init -q");
    start(&["--agent-cmd", "true"]).says("git commit");
    project.commit(&[]);
    start(&[]).says("--agent NAME");
    start(&["--agent-cmd", "true", "--name", "../up"]).says("`../up` cannot name a run");
    start(&["--agent-cmd", "true", "--base", "nowhere"]).says("`nowhere` is not a commit");
    project.plain(&["start", "gone.md", "--manual"]).exits(USAGE).says("gone.md");
    project.plain(&["answer", "allow", "--why", "x"]).exits(USAGE).says("no run");
    assert_eq!(
        project.sh("git branch --format='%(refname)'; git worktree list | wc -l | tr -d ' '"),
        "refs/heads/main\n1"
    );
}

#[test]
fn a_check_may_tidy_up_in_the_checker() {
    let project = Project::red();
    let checks = format!("check = ['touch made', 'rm made; chmod 750 cart', \"{QUICK_CHECK}\"]");
    project.start(&checks, &[FIX]).exits(GREEN);
}

#[test]
fn a_check_in_a_subdirectory_names_tests_as_pytest_does() {
    let project = Project::red();
    let run = project.start("[checks.unit]\nrun = 'pytest -q'\ncwd = 'tests'", &[FIX]).exits(GREEN);
    assert!(run.rows("baseline")[0].contains("inherited: test_total.py::test_total"));
}

#[test]
fn a_new_index_in_a_sparse_checkout_is_no_move() {
    let project = Project::red();
    project.sh("git sparse-checkout set cart; echo '# mine' >> cart/tax.py");
    let checked = project.json(&["check", "--", "git", "add", "cart/tax.py"]).exits(GREEN);
    assert_eq!(checked.check()["uncommitted"], json!(["cart/tax.py"]));
}

#[test]
fn a_test_that_fails_in_two_checks_is_inherited_once() {
    let project = Project::red();
    let (spec, agent) = (project.spec(""), project.agent(&[FIX]));
    let checks = ["--check", "python3 -m pytest -q", "--check", "python3 -m pytest -v"];
    project.json(&[&["start", spec, "--agent-cmd", agent], &checks[..]].concat()).exits(GREEN);
    let brief = project.brief(1);
    assert_eq!(brief.matches("## tests/test_total.py::test_total").count(), 1, "{brief}");
}

#[test]
fn what_is_planted_in_the_checker_between_passes_makes_no_green() {
    let checker = "$(echo ../../pool/checker-1-????????)";
    for plant in [format!("echo '# + 0' >> {checker}/README.md"), format!("echo '+ 0' > {checker}/tests/a.log")] {
        let check = "check = \"cat README.md tests/*.log | grep '+ 0'\"\nmax_passes = 1";
        Project::red().start(check, &[&format!("{}; {plant}", attempt(2))]).exits(CAP);
    }
}

#[test]
fn the_checkers_index_and_head_agree_with_its_files() {
    let project = Project::red();
    let is_clean = "git diff-index --quiet HEAD && test -z \\\"$(git --no-optional-locks status --short)\\\"";
    let edits = "mkdir -p a/b; echo x > a/b/new; chmod +x cart/tax.py; rm README.md";
    let swaps = "rm -r a; echo x > a; rm pytest.ini; mkdir pytest.ini; echo x > pytest.ini/x";
    let passes = [format!("{}; {edits}", attempt(2)), format!("{FIX}; {swaps}")];
    let settings = format!("allow = []\ncheck = [\"{is_clean} || echo >> $SCRATCH/dirty\", \"{QUICK_CHECK}\"]");
    project.start(&settings, &passes.each_ref().map(String::as_str));
    assert_eq!((project.count("calls"), project.count("dirty")), (2, 0));
}

#[test]
fn a_newcomers_slips_are_named_with_their_way_out() {
    let project = Project::green();
    let spec = project.spec("allow = ['cart/total.py', 'cart/totl.py']");
    project.plain(&["start", spec, "--dry-run"]).says("not there yet: cart/totl.py");
    project
        .plain(&["start", spec, "--agent-cmd", "./agent.sh"])
        .exits(AGENT_FAILED)
        .says("no test file is in bounds")
        .says("absolute path");
    project.json(&["resume", "--agent-cmd", STRAY]).gate("bounds");

    project.sh(&attempt(2));
    project.plain(&["fix", "--agent-cmd", "true"]).exits(GREEN).says("git loop fix --dirty");
    project.answer("revert").exits(USAGE).says("git loop answer total revert");
    project.plain(&["clean", "fix"]).exits(0);
    assert_eq!(project.sh("git branch --list --format='%(refname:short)' 'loop/*'"), "loop/total");
}

#[test]
fn a_change_that_breaks_setup_is_just_a_bad_pass() {
    let project = Project::red();
    project.commit(&[("uv.lock", "one\n")]);
    let passes = [&format!("{FIX}; echo torn > uv.lock"), "echo two > uv.lock"];
    let run = project.quick_start("allow = []\nsetup = '! grep torn uv.lock'", &passes).exits(GREEN);
    assert!(run["passes"] == 2 && project.brief(2).contains("setup `! grep torn uv.lock` exited with 1"));
}

#[test]
fn a_refusal_is_json_too() {
    let project = Project::red();
    project.quick_start("max_passes = 1", &[&attempt(2)]).exits(CAP);
    let refused = project.json(&["land"]).exits(RED);
    assert_eq!(
        (&refused["schema"], &refused["error"]["hints"][0]),
        (&json!(1), &json!("see where it stands: git loop status total"))
    );
}
