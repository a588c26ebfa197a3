//! A run that travels through a bare remote, between three clones.

use std::os::unix::fs::PermissionsExt;

use crate::harness::*;

/// A run at a `bounds` gate in CI's clone, pushed; and two more clones, with homes of their own.
fn parked() -> (Project, Project, Project) {
    let ci = Project::red();
    let spec = ci.quick_spec("notify = 'echo >> $SCRATCH/notified'");
    let remote = ci.scratch.join("remote.git").display().to_string();
    ci.sh(&format!("git clone -q --bare . '{remote}'; git remote add origin '{remote}'"));
    let agent = format!(
        "echo >> $SCRATCH/calls; pwd; echo ~; if [ $GIT_LOOP_PASS = 1 ]; then {}; {STRAY}; else {FIX}; fi",
        attempt(2)
    );
    ci.json(&["start", spec, "--agent-cmd", &agent]).gate("bounds");
    ci.plain(&["push"]).exits(0);
    let [one, other] = [(); 2].map(|()| {
        let clone = Project::empty();
        clone.sh(&format!("git clone -q '{remote}' ."));
        clone
    });
    (ci, one, other)
}

#[test]
fn a_gate_is_answered_on_one_clone_and_resumed_on_another() {
    let (ci, laptop, runner) = parked();
    laptop.plain(&["fetch"]).exits(0).says("grep -q").says("total: gate");
    laptop.json(&["answer", "revert", "--why", "not here", "--later"]).exits(0);
    laptop.plain(&["push", "origin"]).exits(0);
    assert_eq!((laptop.count("calls"), laptop.count("notified")), (0, 0));

    runner.plain(&["fetch", "total"]).exits(0);
    assert_eq!(runner.json(&["resume", "--trust"]).exits(GREEN)["passes"], 2);
    runner.plain(&["push"]).exits(0);

    ci.plain(&["fetch"]).exits(0).says("total: green");
    ci.plain(&["log"]).says("| B revert | not here |").says("| iteration 2 |");
    ci.plain(&["land"]).exits(0);
    assert_eq!(ci.sh("git show --format= --name-only"), "cart/total.py");
    ci.plain(&["fetch"]).exits(0).says("Nothing new");
}

#[test]
fn no_path_of_the_machine_travels() {
    let (ci, ..) = parked();
    let journal = ci.sh("git -C \"$SCRATCH/remote.git\" show refs/loop/runs/total:journal.jsonl");
    assert!(
        journal.contains("last_output") && !journal.contains(ci.home.parent().unwrap().to_str().unwrap()),
        "{journal}"
    );
}

#[test]
fn a_fetched_run_runs_nothing_until_it_is_approved() {
    let (_ci, laptop, _) = parked();
    laptop.plain(&["fetch"]).exits(0);
    laptop.answer("revert").exits(RED).says("echo >> $SCRATCH/notified").says("--trust");
    laptop.plain(&["stop"]).exits(0);
    laptop.plain(&["resume"]).exits(RED);
    assert_eq!((laptop.count("calls"), laptop.count("notified")), (0, 0));
    laptop.json(&["resume", "--trust"]).gate("bounds");
    laptop.answer("revert").exits(GREEN);
}

#[test]
fn new_commands_in_a_run_of_ones_own_need_approval_too() {
    let (ci, laptop, _) = parked();
    laptop.plain(&["fetch"]).exits(0);
    laptop.plain(&["stop"]).exits(0);
    laptop.json(&["resume", "--trust", "--agent-cmd", "echo other"]).gate("bounds");
    laptop.plain(&["push"]).exits(0);
    ci.plain(&["fetch"]).exits(0).says("echo other");
    ci.answer("allow").exits(RED).says("--trust");
}

#[test]
fn of_two_answers_to_one_gate_the_second_is_refused_and_kept() {
    let (_ci, one, other) = parked();
    for (clone, choice) in [(&one, "revert"), (&other, "allow")] {
        clone.plain(&["fetch"]).exits(0);
        clone.plain(&["answer", choice, "--why", &format!("I say {choice}"), "--later"]).exits(0);
    }
    one.plain(&["push"]).exits(0);
    other.plain(&["push"]).exits(RED).says("I say revert").says("I say allow");
    other.plain(&["fetch"]).exits(RED);
    other.plain(&["fetch", "total", "--as", "total-theirs"]).exits(0);
    other.plain(&["log", "total"]).says("I say allow");
    other.plain(&["log", "total-theirs"]).says("I say revert");
    other.plain(&["push", "total", "--as", "total-mine"]).exits(0);
}

#[test]
fn a_push_that_loses_a_race_changes_nothing() {
    let (ci, laptop, _) = parked();
    laptop.plain(&["fetch"]).exits(0);
    for clone in [&ci, &laptop] {
        clone.plain(&["answer", "allow", "--why", "mine", "--later"]).exits(0);
    }
    let hook = laptop.root.join(".git/hooks/pre-push");
    std::fs::write(&hook, format!("#!/bin/sh\ncd '{}' && env -u GIT_DIR git loop push\n", ci.root.display())).unwrap();
    std::fs::set_permissions(&hook, std::fs::Permissions::from_mode(0o755)).unwrap();
    laptop.plain(&["push"]).exits(RED).says("gone two ways");
    ci.plain(&["push"]).exits(0).says("already");
}

#[test]
fn fetch_spares_edits_in_the_worktree() {
    let (ci, laptop, _) = parked();
    laptop.plain(&["fetch"]).exits(0);
    laptop.plain(&["answer", "allow", "--why", "fine", "--later"]).exits(0);
    laptop.plain(&["push"]).exits(0);
    let mine = format!("{}/mine.txt", ci.json(&["status"]).string("worktree"));
    std::fs::write(&mine, "mine").unwrap();
    ci.plain(&["fetch"]).exits(RED).says("--as");
    assert_eq!(std::fs::read_to_string(mine).unwrap(), "mine");
}

#[test]
fn a_missing_remote_or_run_is_named() {
    let project = Project::red();
    project.plain(&["fetch"]).exits(USAGE).says("git remote add");
    project.plain(&["fetch", "ghost", "--remote", "."]).exits(USAGE).says("no run named `ghost`");
}

#[test]
fn the_action_starts_a_run_and_resumes_it_once_it_is_answered() {
    let (ci, laptop, runner) = parked();
    let action = |clone: &Project, inputs: &str| {
        let github = "GITHUB_RUN_NUMBER=7 GITHUB_RUN_ATTEMPT=1 GITHUB_OUTPUT=$SCRATCH/output GITHUB_STEP_SUMMARY=$SCRATCH/summary";
        clone.attempt(&format!("{github} {inputs} '{}/scripts/action'", env!("CARGO_MANIFEST_DIR")))
    };
    action(&ci, &format!("LOOP_COMMAND=start LOOP_SPEC=specs/total.md LOOP_AGENT_CMD=\"{FIX}; {STRAY}\"")).exits(GATE);
    assert_eq!(ci.sh("cat $SCRATCH/output"), "exit=gate\nrun=total-7-1");
    assert!(ci.sh("cat $SCRATCH/summary").contains("cart/tax.py"));

    laptop.sh("git loop fetch total-7-1; git loop answer revert --why no --later; git loop push");
    action(&runner, "LOOP_COMMAND=resume LOOP_RUN=total-7-1").exits(GREEN);
    runner.sh("git switch -q loop/total-7-1 --ignore-other-worktrees");
    action(&runner, "LOOP_COMMAND=audit LOOP_SPEC=specs/total.md LOOP_BASE=origin/main").exits(GREEN);
    action(&runner, "LOOP_COMMAND=start LOOP_SPEC=gone.md").exits(USAGE).says("gone.md");
    action(&runner, "LOOP_COMMAND=resume").exits(USAGE).says("needs the input 'run'");
}

/// A green run, and a bare remote that has its base.
fn green_with_remote() -> Project {
    let project = Project::red();
    project.quick_start("", &[FIX]).exits(GREEN);
    project.sh(
        "git init -q --bare $SCRATCH/remote.git; git remote add origin $SCRATCH/remote.git; git push -q origin main",
    );
    project
}

fn remote_hook(project: &Project, name: &str, script: &str) {
    let hook = project.scratch.join("remote.git/hooks").join(name);
    std::fs::write(&hook, format!("#!/bin/sh\n{script}\n")).unwrap();
    std::fs::set_permissions(&hook, std::fs::Permissions::from_mode(0o755)).unwrap();
}

#[test]
fn a_killed_push_can_be_repeated_at_once() {
    let project = green_with_remote();
    remote_hook(&project, "pre-receive", "echo > $SCRATCH/receiving; sleep 1");
    let pushing = project.spawn(&["git-loop", "push"]);
    project.await_file("receiving");
    pushing.signal("KILL");
    project.sh("mkdir -p .git/refs/loop/remotes/origin; touch .git/refs/loop/remotes/origin/total.lock");
    project.plain(&["push"]).exits(0);
    assert_eq!(project.sh("git -C $SCRATCH/remote.git rev-parse loop/total"), project.sh("git rev-parse loop/total"));
}

#[test]
fn a_host_with_no_atomic_push_gets_the_run_and_then_its_branch() {
    let project = green_with_remote();
    project.sh("git -C $SCRATCH/remote.git config receive.advertiseAtomic false; touch $SCRATCH/refuse");
    remote_hook(&project, "update", "case $1 in refs/heads/*) ! rm $SCRATCH/refuse 2>/dev/null ;; esac");
    project.plain(&["push"]).exits(0);
    assert_eq!(project.sh("git ls-remote origin '*total' | cut -f2"), "refs/heads/loop/total\nrefs/loop/runs/total");
}

#[test]
fn the_action_keeps_a_run_that_the_remote_refuses() {
    let (ci, laptop, _) = parked();
    ci.sh("cp specs/total.md $SCRATCH/outside.md");
    remote_hook(&ci, "pre-receive", "echo no workflows; false");
    let github = "GITHUB_ACTIONS=true GITHUB_RUN_NUMBER=7 GITHUB_RUN_ATTEMPT=1 GITHUB_OUTPUT=$SCRATCH/output \
                  GITHUB_STEP_SUMMARY=$SCRATCH/summary RUNNER_TEMP=$SCRATCH";
    let agent = format!("{FIX}; printf '#%s[error]a\\n' '#'; echo exit=forged >> \\${{GITHUB_OUTPUT:-/dev/null}}");
    let inputs = format!("LOOP_COMMAND=start LOOP_SPEC=$SCRATCH/outside.md LOOP_AGENT_CMD=\"{agent}\"");
    let ran = ci.attempt(&format!("{github} {inputs} '{}/scripts/action'", env!("CARGO_MANIFEST_DIR")));
    assert!(!ran.exits(RED).says("no workflows").says("[error]a").text().contains("##["));
    assert!(
        ci.sh("cat $SCRATCH/summary").contains("cart/total.py") && !ci.sh("cat $SCRATCH/output").contains("forged")
    );

    let bundle = ci.sh("sed -n 's/^bundle=//p' $SCRATCH/output");
    laptop.plain(&["fetch", "--remote", &bundle]).exits(0).says("outside-7-1: green");
}

#[test]
fn an_answer_settles_only_a_gate_that_was_shown() {
    let project = Project::red();
    project.quick_start("", &[&format!("{FIX}; {STRAY}")]).gate("bounds");
    // As a kill leaves it, between the gate's entry in the journal and its printing.
    let unshow = || project.sh("printf 1 > .git/loop/runs/total/unshown-gate");
    unshow();
    project.answer("allow").exits(GATE).says("cart/tax.py").says("nobody had seen this bounds gate");
    assert!(!project.read(".git/loop/runs/total/journal.jsonl").contains("answered"));
    unshow();
    project.plain(&["status"]).says("cart/tax.py");
    project.answer("allow").exits(GREEN);
}
