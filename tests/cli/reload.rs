//! Specs without a file, corrected specs, and checks that join every spec's.

use serde_json::json;

use crate::harness::*;

#[test]
fn a_task_needs_no_file() {
    let project = Project::red();
    let run = project.json(&["start", "-m", "Add up $prices; rightly", "--check", QUICK_CHECK, "--agent-cmd", FIX]);
    assert_eq!(run.exits(GREEN)["run"], "add-up-prices-rightly");
    project.plain(&["land"]).exits(GREEN);
    assert_eq!(project.sh("git log -1 --format=%s"), "Add up $prices; rightly");

    let start = "git loop start - --check true --agent-cmd 'seq 3 > new'";
    project
        .attempt(&format!("printf '# New\\r\\n## Budget\\r\\n1 line\\r\\n' | {start}"))
        .exits(GATE)
        .says("budget of 1");
    project.attempt(&format!(": | {start}")).exits(USAGE).says("the spec is empty");
}

#[test]
fn a_corrected_check_judges_the_work_that_is_there() {
    let project = Project::red();
    project.start("check = 'test -e missing'\nmax_passes = 1", &[&format!("{FIX}; {STRAY}")]).gate("bounds");
    project.answer("allow").exits(CAP);
    project.quick_spec("max_passes = 1");
    let run = project.json(&["resume", "--reload"]).exits(GREEN);
    assert_eq!((project.count("calls"), run.rows("baseline").len()), (1, 2));
    assert!(run.rows("RELOAD")[0].contains("test -e missing"), "{}", run.log());
    project.plain(&["resume", "--reload"]).exits(GREEN).says("what they said before");
}

#[test]
fn a_reload_keeps_the_flags_and_can_take_a_green_back() {
    let project = Project::red();
    let agent = project.agent(&[FIX]);
    project
        .json(&["start", "-m", "Add up", "--check", QUICK_CHECK, "--budget", "7", "--agent-cmd", agent])
        .exits(GREEN);
    project.write(&[(".gitloop.toml", "deny = ['cart/']\nbudget = 1\n")]);
    let run = project.json(&["resume", "--reload"]);
    assert!(run.gate("bounds").contains("denied by `cart/`") && run["budget"] == 7);

    project.write(&[(".gitloop.toml", "deny = [\n")]);
    project.plain(&["resume", "--reload"]).exits(USAGE).says(".gitloop.toml:");
    project.write(&[(".gitloop.toml", "")]);
    project.json(&["resume", "--reload"]).exits(GREEN);
}

#[test]
fn a_hidden_check_that_a_reload_brought_is_not_pushed() {
    let project = Project::red();
    project.quick_start("", &[FIX]).exits(GREEN);
    project.write(&[(".gitloop.toml", "[checks.exam]\nrun = 'echo the answer'\nhidden = true\nalways = true\n")]);
    assert_eq!(project.json(&["resume", "--reload"]).exits(GREEN)["checks"].as_array().unwrap().len(), 2);
    project.sh("git init -q --bare \"$SCRATCH/remote\"; git remote add origin \"$SCRATCH/remote\"; git loop push");
    let sent = project.sh("git -C \"$SCRATCH/remote\" show refs/loop/runs/total:journal.jsonl");
    assert!(sent.contains("reloaded") && !sent.contains("the answer"), "{sent}");
}

#[test]
fn a_check_can_join_every_specs_and_one_that_is_replaced_is_named() {
    let project = Project::red();
    let checks = |spec: &[&str]| {
        let plan = project.json(&[&["start", "--dry-run"], spec].concat()).exits(GREEN)["plan"].clone();
        (plan["checks"].as_array().unwrap().len(), plan["notes"].clone())
    };
    project.commit(&[(".gitloop.toml", "[checks.tabs]\nrun = '! grep -r TAB cart'\nalways = true\n")]);
    assert_eq!(checks(&["-m", "Add up"]), (2, json!([])));
    project.commit(&[(".gitloop.toml", &format!("check = 'make lint'\n{}", project.read(".gitloop.toml")))]);
    let (count, notes) = checks(&[project.quick_spec("")]);
    assert!(count == 2 && notes.to_string().contains("replace `make lint`"), "{notes}");
}

#[test]
fn a_step_before_any_edit_uses_no_pass() {
    let project = Project::red();
    project.json(&["start", project.quick_spec(""), "--manual"]).exits(GREEN);
    project.plain(&["step"]).exits(USAGE).says("nothing has been edited yet");
    assert_eq!(project.json(&["status"])["passes"], 0);
}

#[test]
fn where_the_settings_must_change_the_next_command_reads_them_again() {
    let project = Project::red();
    project.commit(&[("total.md", "# Add up exactly\n")]);
    let config = |timeout| format!("check = \"sleep 2; {QUICK_CHECK}\"\ntimeout = '{timeout}'\n");
    project.write(&[(".gitloop.toml", &config("1s"))]);
    let ran = project.plain(&["start", "total.md", "--agent-cmd", project.agent(&[FIX])]).exits(INCONCLUSIVE);
    ran.says("Next: git loop resume total --reload");
    project.write(&[(".gitloop.toml", &config("1m"))]);
    project.plain(&["resume", "total", "--reload"]).exits(GREEN);
}
