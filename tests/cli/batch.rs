//! Several specs at once, and agents that race.

use crate::harness::*;

const SLEEP: &str = "echo $$ > \"$SCRATCH/pid-$GIT_LOOP_RUN\"; exec sleep 600";

/// Commits `specs/NAME.md` for each pair. Its check adds a line to `baselines` whenever it runs on the base.
pub fn specs(project: &Project, specs: &[(&str, &str)]) {
    let check = format!("grep -q '+ 1' cart/total.py && echo >> $SCRATCH/baselines; {QUICK_CHECK}");
    for (name, settings) in specs {
        let spec = format!("+++\nallow = ['cart/total.py']\ncheck = \"{check}\"\n{settings}\n+++\n# Spec {name}\n");
        project.write(&[(&format!("specs/{name}.md"), &spec)]);
    }
    project.commit(&[]);
}

/// An agent that runs the script for its run's name.
pub fn by_run(scripts: &[(&str, &str)]) -> String {
    let cases: String = scripts.iter().map(|(run, script)| format!("{run}) {script};; ")).collect();
    format!("case $GIT_LOOP_RUN in {cases}esac")
}

fn exits(ran: &Ran) -> Vec<String> {
    let runs = ran["runs"].as_array().unwrap_or_else(|| panic!("no runs in:\n{}", ran.text()));
    runs.iter().map(|run| format!("{} {}", run["run"].as_str().unwrap(), run["exit"].as_str().unwrap_or("-"))).collect()
}

#[test]
fn a_gate_parks_one_run_while_the_rest_go_on() {
    let project = Project::red();
    specs(&project, &[("a", ""), ("b", "max_passes = 1"), ("c", "")]);
    let agent = by_run(&[("a", &format!("{FIX}; {STRAY}")), ("b", &attempt(2)), ("c", FIX)]);
    let before = project.state();

    let ran = project.json(&["start", "specs/a.md", "specs/b.md", "specs/c.md", "./specs/a.md", "--agent-cmd", &agent]);
    let ran = ran.exits(GATE).says("git loop answer a ").says("git loop resume b --max-passes").says("git loop land c");
    assert_eq!(exits(&ran), ["a gate", "b cap", "c green"]);
    assert_eq!(ran["runs"][0]["gate"]["name"], "bounds");
    assert_eq!(project.state(), before);
    project.json(&["answer", "a", "revert", "--why", "not now"]).exits(GREEN);
}

#[test]
fn only_runs_that_are_alike_share_a_baseline_and_only_within_their_batch() {
    let project = Project::red();
    specs(&project, &[("a", "outputs = ['x']"), ("b", "budget = 9\noutputs = ['x']"), ("c", "setup = 'true'")]);
    let args = ["start", "specs/a.md", "specs/b.md", "specs/c.md", "--parallel", "3", "--agent-cmd", FIX];
    let ran = project.json(&args).exits(GREEN);
    assert_eq!(project.count("baselines"), 2);
    assert_eq!(project.sh("cat .git/loop/runs/[ab]/output/* | grep -c 'sum(prices) + 1'"), "2", "{}", ran.text());

    project.json(&["start", "specs/a.md", "--parallel", "1", "--agent-cmd", FIX]).exits(GREEN);
    assert_eq!(project.count("baselines"), 3);
}

#[test]
fn the_first_believed_green_wins_and_the_others_are_stopped() {
    let project = Project::red();
    specs(&project, &[("a", "")]);
    let others_are_ready = "[ -s $SCRATCH/pid-a-cmd1 ] && git loop status a-cmd2 | grep -q Gate:";
    let winner = format!("until {others_are_ready}; do sleep 0.05; done; {FIX}");
    let outside = format!("{FIX}; {STRAY}");
    let ran =
        project.json(&["start", "specs/a.md", "--agent-cmd", SLEEP, "--agent-cmd", &outside, "--agent-cmd", &winner]);

    let ran = ran.exits(GREEN).says("green, won").says("git loop land a-cmd3");
    assert_eq!(exits(&ran), ["a-cmd1 stopped", "a-cmd2 stopped", "a-cmd3 green"]);
    assert_eq!([&ran["runs"][0]["won"], &ran["runs"][2]["won"]], [false, true]);
    assert!(!is_alive(&project.await_file("pid-a-cmd1")));
    assert_eq!(project.count("baselines"), 1);
}

#[test]
fn rivals_that_wait_their_turn_are_not_paid_once_one_has_won() {
    let project = Project::red();
    specs(&project, &[("a", "")]);
    project.commit(&[(".gitloop.toml", "[agents.broken]\nrun = 'exit 3'\n")]);
    let agents = ["--agent", "broken", "--agent-cmd", FIX, "--agent-cmd", project.agent(&[FIX])];
    let ran = project.json(&[&["start", "specs/a.md", "--parallel", "1", "--name", "try"][..], &agents].concat());
    assert_eq!(exits(&ran.exits(GREEN)), ["try-broken agent-failed", "try-cmd1 green", "try-cmd2 stopped"]);
    assert_eq!(project.count("calls"), 0);
    assert_eq!(project.json(&["status"])["run"], "try-cmd1");
}

#[test]
fn agents_can_race_to_fix_a_test() {
    let project = Project::red();
    let ran = project.json(&["fix", "--check", "pytest -q", "--agent-cmd", SLEEP, "--agent-cmd", FIX]).exits(GREEN);
    assert_eq!(exits(&ran), ["fix-cmd1 stopped", "fix-cmd2 green"]);
    project.plain(&["resume", "fix-cmd1", "--agent-cmd", FIX, "--agent-cmd", FIX]).exits(USAGE).says("one agent");
}

#[test]
fn nothing_starts_unless_every_spec_is_usable() {
    let project = Project::red();
    specs(&project, &[("a", ""), ("b", "bugdet = 3")]);
    let start = |args: &[&str]| project.plain(&[&["start", "specs/a.md", "--agent-cmd", FIX], args].concat());
    start(&["specs/b.md", "specs/gone.md"]).exits(USAGE).says("bugdet").says("specs/b.md, specs/gone.md");
    start(&["specs/b.md", "--name", "one"]).exits(USAGE).says("--name");
    start(&["--parallel", "0"]).exits(USAGE);
    start(&["--agent", "claude", "--model", "big"]).exits(USAGE).says("[agents.claude]");
    start(&["--agent-cmd", "true", "--dry-run"]).exits(0).says("Spec a");
    assert_eq!(exits(&project.json(&["list"])), [""; 0]);
}

#[test]
fn stop_ends_one_run_and_later_ones_keep_the_batchs_base() {
    let project = Project::red();
    specs(&project, &[("a", ""), ("b", ""), ("c", "")]);
    let (agent, base) = (by_run(&[("a", SLEEP), ("*", FIX)]), project.sh("git rev-parse HEAD"));
    let words = ["git-loop", "--json", "start", "specs/a.md", "specs/b.md", "specs/c.md", "--agent-cmd", &agent];
    let batch = project.spawn(&words);
    project.await_file("pid-a");
    project.plain(&["status", "b"]).says("b: queued");
    project.commit(&[("README.md", "moved on\n")]);
    project.sh("git loop stop b; git loop stop a");

    let ran = batch.finish().exits(STOPPED);
    assert_eq!(exits(&ran), ["a stopped", "b stopped", "c green"]);
    assert_eq!(ran["runs"][2]["base"], base);
}

#[test]
fn no_agent_outlives_the_batch_and_every_run_can_be_resumed() {
    for (signal, code) in [("INT", STOPPED), ("KILL", -1)] {
        let project = Project::red();
        specs(&project, &[("a", ""), ("b", ""), ("c", "")]);
        let agent = format!("if [ -e $SCRATCH/again ]; then {FIX}; else {SLEEP}; fi");
        let specs = ["specs/a.md", "specs/b.md", "specs/c.md"];
        let batch =
            project.spawn(&[&["git-loop", "start", "--parallel", "2", "--agent-cmd", &agent][..], &specs].concat());
        let agents = ["pid-a", "pid-b"].map(|name| project.await_file(name));
        batch.signal(signal);
        batch.finish().exits(code);

        wait_for(|| !agents.iter().any(|pid| is_alive(pid)));
        wait_for(|| exits(&project.json(&["list"])) == ["a interrupted", "b interrupted", "c interrupted"]);
        project.sh("touch $SCRATCH/again; git loop resume c; git loop resume a");
    }
}
