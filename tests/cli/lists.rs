//! `start --tasks`, `after`, restacking and `land --all`.

use serde_json::{Value, json};

use crate::harness::*;

/// Each task `Add NAME` writes `NAME.txt`, which names the files that it found. A script for it runs afterwards.
const AGENT: &str = r#"name=${GIT_LOOP_TASK#Add }; cat > "$SCRATCH/brief-$name"; echo "$name" >> "$SCRATCH/calls"
    case $GIT_LOOP_TASK in Add*) [ -e "$name.txt" ] || { found=$(echo *.txt); echo "$found" > "$name.txt"; };; esac
    script="$SCRATCH/$name-$GIT_LOOP_PASS.sh"; if [ -e "$script" ]; then sh -e "$script"; fi"#;
const STALL_ONCE: &str = "[ -e $SCRATCH/began ] || { echo $$ > $SCRATCH/began; exec sleep 60; }";
const VERIFY: &str = "### Task 9: Verify acceptance criteria\r\n* [ ] run the tests\r\n";
const CONFIG: &str = "check = 'echo >> $SCRATCH/checks; ! test -e broken'\nrefactor = true\ndeny = ['README.md']\n";

fn project() -> Project {
    Project::with(&[("README.md", "# shop\n"), ("NEWS", "news\n"), (".gitloop.toml", CONFIG)])
}

fn chain(names: &[&str]) -> String {
    let task = |(index, name)| format!("### Task {}: Add {name}\r\n* [ ] write it\r\n\r\n", index + 1);
    format!("\u{feff}# Stock\r\n\r\n{}", names.iter().enumerate().map(task).collect::<String>())
}

fn graph(tasks: &[(&str, &[&str])]) -> String {
    let story = |(name, after): &(&str, &[&str])| json!({"id": name, "title": format!("Add {name}"), "passes": false, "dependsOn": after});
    json!({"userStories": Vec::from_iter(tasks.iter().map(story))}).to_string()
}

impl Project {
    fn on_pass(&self, name: &str, pass: u32, script: &str) {
        std::fs::write(self.scratch.join(format!("{name}-{pass}.sh")), script).unwrap();
    }

    fn tasks(&self, file: &str, flags: &[&str]) -> Ran {
        self.json(&[&["start", file, "--tasks", "--agent-cmd", AGENT], flags].concat())
    }

    fn calls(&self) -> String {
        self.sh("touch $SCRATCH/calls; xargs < $SCRATCH/calls")
    }
}

fn exits(ran: &Ran) -> Value {
    ran["runs"].as_array().unwrap().iter().map(|run| run["exit"].clone()).collect()
}

#[test]
fn tasks_build_on_each_other_and_land_as_one_commit_each() {
    let project = project();
    let plan = chain(&["bins", "shelf"]) + VERIFY;
    project.commit(&[("plan.md", &plan)]);
    // An agent that ticks every box must not get later tasks marked as done.
    project.on_pass("bins", 1, "sed -i.bak 's/\\[ \\]/[x]/' plan.md; rm plan.md.bak");
    let before = project.state();
    let ran = project.tasks("plan.md", &[]).exits(GREEN);
    assert_eq!((exits(&ran), project.state()), (json!(["green", "green", "green"]), before));
    assert_eq!(ran["lists"][0]["next"], "git loop land --all plan");

    project.plain(&["land", "add-shelf"]).exits(RED).says("built on add-bins");
    let checks = project.count("checks");
    project.plain(&["land", "add-bins"]).exits(GREEN);
    assert_eq!(project.read("plan.md"), plan.replacen("[ ]", "[x]", 1));
    project.plain(&["land", "--all"]).exits(GREEN).says("3 of 3 done, 3 landed");
    assert_eq!(project.sh("git log -3 --format=%s"), "Verify acceptance criteria\nAdd shelf\nAdd bins");
    assert_eq!((project.read("plan.md"), project.read("shelf.txt")), (plan.replace("[ ]", "[x]"), "bins.txt\n".into()));
    assert_eq!((project.count("checks"), &*project.sh("git status --porcelain")), (checks, ""));
    project.plain(&["land", "--all"]).exits(RED).says("no run is ready");
    project.tasks("plan.md", &[]).exits(USAGE);
    project.plain(&["clean", "plan"]).exits(GREEN);
    assert_eq!(project.sh("git branch --list 'loop/*'"), "");
}

#[test]
fn each_green_is_the_next_baseline() {
    let mut project = project();
    project.env.remove("GIT_LOOP_NARROW");
    project.commit(&[("plan.md", &chain(&["a", "b", "c"]))]);
    project.tasks("plan.md", &[]).exits(GREEN);
    assert_eq!(project.count("checks"), 4);
}

#[test]
fn a_gate_holds_up_only_what_waits_for_it_and_the_answer_takes_the_rest_on() {
    let project = project();
    project.commit(&[("prd.json", &graph(&[("a", &[]), ("b", &["a"]), ("c", &[]), ("d", &["b", "c"])]))]);
    project.on_pass("a", 1, "echo x >> README.md");
    let ran = project.tasks("prd.json", &["--parallel", "2"]).exits(GATE);
    assert_eq!(exits(&ran), json!(["gate", null, "green", null]));
    let listed = project.plain(&["list"]).says("1 of 4 done").says("Next: git loop answer add-a CHOICE");
    assert!(
        listed.out.lines().any(|line| line.starts_with("add-d") && line.contains("waiting") && line.ends_with("add-b"))
    );
    project.plain(&["report", "--markdown"]).says("| Add b | add-b | waiting | 0 |  | Waits for add-a. |");
    project.plain(&["report", "add-c"]).exits(GREEN).says("Waits for add-b.");
    project.plain(&["report", "prd"]).exits(GREEN).says("1 of 4 done");

    let answered = project.answer("revert").exits(GREEN);
    assert_eq!((answered.string("run"), exits(&answered)), ("add-a", json!(["green", "green", "green", "green"])));
    project.plain(&["land", "--all"]).exits(GREEN);
    assert_eq!(project.read("d.txt"), "a.txt b.txt c.txt\n");
    assert!(!project.read("prd.json").contains("false"));
}

#[test]
fn independent_tasks_go_side_by_side() {
    let project = project();
    project.commit(&[("prd.json", &graph(&[("a", &[]), ("b", &[]), ("c", &["a", "b"])]))]);
    for [name, other] in [["a", "b"], ["b", "a"]] {
        let wait = format!("for i in $(seq 600); do [ -e $SCRATCH/{other} ] && exit; sleep 0.05; done; exit 1");
        project.on_pass(name, 1, &format!("touch $SCRATCH/{name}; {wait}"));
    }
    let ran = project.tasks("prd.json", &["--parallel", "2", "--max-passes", "1"]).exits(GREEN);
    assert_eq!(ran["runs"][2]["changed"]["files"], json!(["c.txt"]));
}

#[test]
fn where_two_greens_conflict_the_later_is_put_on_the_earlier() {
    let project = project();
    project.commit(&[("prd.json", &graph(&[("a", &[]), ("b", &[]), ("c", &["a", "b"])]))]);
    project.on_pass("a", 1, "echo a >> NEWS");
    project.on_pass("b", 1, "echo b >> NEWS");
    project.on_pass("b", 2, "grep -q '<<<<<<<' NEWS; printf 'news\\na\\nb\\n' > NEWS");
    let ran = project.tasks("prd.json", &[]).exits(GREEN);
    assert_eq!((&*project.calls(), &ran["lists"][0]["tasks"][1]["after"]), ("a b b c", &json!(["add-a"])));
    project.plain(&["land", "--all"]).exits(GREEN);
    assert_eq!(project.read("NEWS"), "news\na\nb\n");
}

#[test]
fn a_run_that_changes_later_restacks_those_above_it() {
    let project = project();
    project.commit(&[("plan.md", &chain(&["a", "b", "c"]))]);
    project.tasks("plan.md", &[]).exits(GREEN);
    project.on_pass("a", 2, "echo more >> a.txt");
    project.plain(&["resume", "add-a", "--why", "more"]).exits(GREEN).says("rebased onto the green of add-b");
    assert_eq!((&*project.sh("git show loop/add-c:a.txt"), &*project.calls()), ("*.txt\nmore", "a b c a"));

    project.on_pass("a", 3, "echo x >> README.md");
    project.json(&["resume", "add-a", "--why", "more"]).gate("bounds");
    project.plain(&["land", "--all"]).exits(RED).says("add-b is green, but stays, since it waits for add-a");
}

#[test]
fn a_list_moves_as_a_whole_when_its_branch_does() {
    let project = project();
    project.commit(&[("plan.md", &chain(&["a", "b", "c"]))]);
    project.on_pass("b", 1, "echo b >> NEWS");
    project.on_pass("b", 2, "printf 'news\\ntheirs\\nb\\n' > NEWS");
    project.tasks("plan.md", &[]).exits(GREEN);
    project.sh("echo theirs >> NEWS; git commit -qam theirs");
    project.plain(&["land", "--all"]).exits(RED).says("Landed add-a").says("git loop rebase add-b");
    let ran = project.json(&["rebase"]).exits(GREEN);
    assert_eq!((ran.string("run"), &*project.calls()), ("add-b", "a b c b"));
    project.plain(&["land", "--all"]).exits(GREEN);
    assert_eq!(project.sh("git log -4 --format=%s"), "Add c\nAdd b\nAdd a\ntheirs");
    assert!(project.read("NEWS") == "news\ntheirs\nb\n" && !project.read("plan.md").contains("[ ]"));
}

#[test]
fn after_a_kill_either_resume_or_the_same_command_goes_on() {
    for again in [&["resume"][..], &["resume", "plan"], &["start", "plan.md", "--tasks", "--agent-cmd", AGENT]] {
        let project = project();
        project.commit(&[("plan.md", &chain(&["a", "b", "c"]))]);
        project.on_pass("b", 1, STALL_ONCE);
        let running = project.spawn(&["git-loop", "start", "plan.md", "--tasks", "--agent-cmd", AGENT]);
        let agent = project.await_file("began");
        project.plain(&["resume", "plan"]).exits(BUSY);
        running.signal("KILL");
        wait_for(|| !is_alive(&agent));
        wait_for(|| project.plain(&["list"]).out.contains("Next: git loop resume plan"));
        assert_eq!(exits(&project.json(again).exits(GREEN)), json!(["green", "green", "green"]));
        assert_eq!(project.calls(), "a b b c");
    }
}

#[test]
fn a_run_that_goes_on_elsewhere_is_waited_for_and_taken_up_if_it_dies() {
    let project = project();
    project.commit(&[("plan.md", &chain(&["a", "b"]))]);
    project.json(&["start", "plan.md", "--tasks", "--agent-cmd", "false"]).exits(AGENT_FAILED);
    let elsewhere = project.spawn(&["git-loop", "resume", "add-a", "--agent-cmd", &format!("{AGENT}; {STALL_ONCE}")]);
    project.await_file("began");
    let list = project.spawn(&["git-loop", "resume", "plan", "--agent-cmd", AGENT]);
    wait_for(|| project.sh("cat .git/loop/lists/*").contains(&format!("\"pid\":{},", list.pid())));
    elsewhere.signal("KILL");
    list.finish().exits(GREEN);
}

#[test]
fn stopping_a_list_stops_all_of_it() {
    let project = project();
    project.commit(&[("plan.md", &chain(&["a", "b"]))]);
    project.on_pass("a", 1, STALL_ONCE);
    let running = project.spawn(&["git-loop", "start", "plan.md", "--tasks", "--agent-cmd", AGENT]);
    project.await_file("began");
    assert_eq!(exits(&project.json(&["stop", "plan"]).exits(GREEN)), json!(["stopped", "stopped"]));
    running.finish().exits(STOPPED);
    project.plain(&["resume", "plan"]).exits(GREEN);
}

#[test]
fn repeating_the_command_takes_a_new_agent_and_new_tasks() {
    let project = project();
    project.write(&[("plan.md", &chain(&["a"]))]);
    project.json(&["start", "plan.md", "--tasks", "--agent-cmd", "false"]).exits(AGENT_FAILED);
    project.tasks("plan.md", &[]).exits(GREEN);
    project.plain(&["land", "--all"]).exits(GREEN).says("marked only on disk");
    assert_eq!(project.sh("git status --porcelain"), "?? plan.md");

    let plan = |names| chain(names).replacen("[ ]", "[x]", 1);
    assert_eq!(project.read("plan.md"), plan(&["a"]));
    project.write(&[("plan.md", &plan(&["a", "b"]))]);
    project.tasks("plan.md", &[]).exits(GREEN);
    project.write(&[("plan.md", &plan(&["a", "b", "c"]))]);
    assert_eq!(project.tasks("plan.md", &[]).exits(GREEN)["lists"][0]["name"], "plan-2");
    assert_eq!((&*project.calls(), &*project.sh("git show loop/add-c:c.txt")), ("a b c", "a.txt b.txt"));
}

#[test]
fn max_time_is_for_the_whole_list() {
    let project = project();
    project.commit(&[("prd.json", &graph(&[("a", &[]), ("b", &[]), ("c", &[])]))]);
    project.on_pass("a", 1, "[ -e $SCRATCH/began ] || { touch $SCRATCH/began; rm a.txt; exec sleep 60; }");
    let ran = project.tasks("prd.json", &["--max-time", "2s"]).exits(CAP).says("the list's max_time of 2s is used up");
    assert_eq!(
        (exits(&ran), &ran["lists"][0]["next"]),
        (json!(["cap", null, null]), &json!("git loop resume prd --max-time 1m"))
    );
    project.plain(&["resume", "add-a", "--max-time", "10m"]).exits(GREEN).says("3 of 3 done");
}

#[test]
fn max_cost_is_for_the_whole_list() {
    let project = project();
    project.commit(&[("plan.md", &chain(&["a", "b", "c"]))]);
    let result =
        r#"{"type":"result","subtype":"success","total_cost_usd":1.0,"usage":{"input_tokens":9,"output_tokens":9}}"#;
    std::fs::write(project.bin.join("claude"), format!("#!/bin/sh\n{AGENT}\necho '{result}'\n")).unwrap();
    project.sh(&format!("chmod +x {}/claude", project.bin.display()));
    let ran = project.json(&["start", "plan.md", "--tasks", "--agent", "claude", "--max-cost", "1.5"]).exits(CAP);
    assert_eq!((exits(&ran), &ran["lists"][0]["cost"]), (json!(["green", "green", "cap"]), &json!(2.0)));
    project.plain(&["list"]).says("2 of 3 done, $2.00 of $1.50. Next: git loop resume plan --max-cost 3.50");
    project.plain(&["resume", "plan", "--max-cost", "3.50"]).exits(GREEN);
    assert_eq!(project.calls(), "a b c");
}

#[test]
fn a_failure_that_was_waived_is_not_asked_about_for_each_task() {
    let project = Project::red();
    project.commit(&[("plan.md", &chain(&["a", "b"]))]);
    for name in ["a", "b"] {
        let test = format!("from cart.{name} import two\\ndef test_{name}():\\n    assert two() == 2\\n");
        let source = format!("printf 'def two():\\n    return 1 + 1\\n' > cart/{name}.py");
        project.on_pass(name, 1, &format!("{source}; printf '{test}' > tests/test_{name}.py"));
    }
    assert_eq!(project.tasks("plan.md", &[]).exits(GATE)["runs"][0]["gate"]["name"], "inherited");
    assert_eq!(exits(&project.answer("waive").exits(GREEN)), json!(["green", "green"]));
    project.plain(&["log", "add-b"]).says("waived tests/test_total.py::test_total");
}

#[test]
fn a_manual_list_goes_on_with_each_step() {
    let project = project();
    project.commit(&[("plan.md", &(chain(&["a", "b"]) + VERIFY))]);
    let ran = project.json(&["start", "plan.md", "--tasks", "--manual"]).exits(GREEN).says("This is pass 1");
    for (index, name) in ["a", "b"].into_iter().enumerate() {
        project.sh(&format!("cd {}; ls > {name}.txt", ran["runs"][index]["worktree"].as_str().unwrap()));
        project.plain(&["step"]).exits(GREEN).says("This is pass 1");
    }
    project.plain(&["step"]).exits(GREEN).says("3 of 3 done");
    project.plain(&["land", "--all"]).exits(GREEN);
    assert!(project.read("b.txt").contains("a.txt"));
}

#[test]
fn specs_wait_for_each_other_by_file_or_by_id() {
    let project = project();
    project.commit(&[
        ("specs/a.md", "+++\nafter = 'b.md'\n+++\n# Add a\n"),
        ("specs/b.md", "---\ndepends_on:\n  - T-1\n---\n# Add b\n"),
        ("specs/c.md", "---\nid: T-1\n---\n# Add c\n"),
    ]);
    let start = |specs: &[&str]| project.plain(&[&["start", "--agent-cmd", AGENT], specs].concat());
    start(&["specs/a.md", "specs/b.md"]).exits(USAGE).says("specs/b.md:3: it waits for `T-1`");
    start(&["specs/b.md", "--dry-run"]).exits(GREEN).says("`T-1` is no file here, nor the id of a spec being started");
    start(&["specs/a.md", "--dry-run"]).exits(GREEN).says("b.md is not among the specs being started");
    start(&["specs/a.md", "specs/b.md", "specs/c.md", "--dirty"]).exits(USAGE);
    start(&["specs/a.md", "specs/b.md", "specs/c.md"]).exits(GREEN);
    assert_eq!((&*project.calls(), &*project.sh("git show loop/a:a.txt")), ("c b a", "b.txt c.txt"));
    start(&["specs/a.md"]).exits(USAGE).says("specs/b.md, whose run has not landed");

    project.write(&[("specs/c.md", "---\nid: T-1\ndepends_on: [a]\n---\n# Add c\n")]);
    start(&["specs/a.md", "specs/b.md", "specs/c.md"])
        .exits(USAGE)
        .says("specs/a.md → specs/b.md → specs/c.md → specs/a.md");
}

#[test]
fn land_all_leaves_what_was_cleaned_and_what_has_a_rival() {
    let project = project();
    project.commit(&[("a.md", "# Add a\n"), ("b.md", "# Add b\n"), ("c.md", "# Add c\n")]);
    project.plain(&["start", "a.md", "b.md", "c.md", "--agent-cmd", AGENT]).exits(GREEN);
    project.plain(&["start", "b.md", "--agent-cmd", AGENT]).exits(GREEN);
    project.plain(&["clean", "c"]).exits(GREEN);
    project.plain(&["land", "--all"]).exits(GREEN).says("b-2 is for the same task").says("c is green, but stays");
    project.plain(&["clean", "b"]).exits(GREEN);
    project.plain(&["land", "--all"]).exits(GREEN);
    assert_eq!(project.sh("git log -2 --format='%(trailers:key=Loop-Run,valueonly,separator=)'"), "b-2\na");
}

#[test]
fn without_the_flag_the_file_is_one_spec_and_the_plan_says_so() {
    let project = project();
    project.commit(&[("plan.md", &chain(&["a", "b"]))]);
    project.plain(&["start", "plan.md", "--dry-run"]).exits(GREEN).says("2 open tasks; --tasks");
    let ran = project.tasks("plan.md", &["--dry-run"]).exits(GREEN);
    assert_eq!((&ran["tasks"][1]["after"], &ran["runs"][1]["tasks"]), (&json!([0]), &json!([1])));
    assert_eq!(project.json(&["list"])["runs"], json!([]));
}

#[test]
fn push_treats_the_work_of_earlier_tasks_as_an_agents() {
    const TOKEN: &str = "tok-4f9c2a7e81d3b6c5";
    let project = project();
    let config = format!("{CONFIG}copy = ['.env']\n");
    project.commit(&[("plan.md", &chain(&["a", "b"])), (".gitignore", ".env\n"), (".gitloop.toml", &config)]);
    project.write(&[(".env", &format!("API_TOKEN={TOKEN}\n"))]);
    project.on_pass("a", 1, "cp .env leak");
    project.on_pass("a", 2, "rm leak");
    project.tasks("plan.md", &[]).exits(GREEN);
    project.sh("git init -q --bare $SCRATCH/remote; git remote add origin $SCRATCH/remote");
    project.plain(&["push", "plan"]).exits(USAGE).says("add-a, add-b");
    project.plain(&["push", "add-b"]).exits(RED).says("leak is from an earlier run of the list");

    project.plain(&["resume", "add-a", "--why", "remove it"]).exits(GREEN);
    project.sh("git loop push add-b; git push -q origin main; git clone -q -b main $SCRATCH/remote $SCRATCH/other");
    assert!(!project.sh("git -C $SCRATCH/remote cat-file --batch-all-objects --batch | tr -d '\\0'").contains(TOKEN));
    for command in ["land", "rebase --onto origin/main~0"] {
        let script = format!(
            "cd $SCRATCH/other; git commit -q --allow-empty -m x; git push -q; git loop fetch; git loop {command} add-b --trust"
        );
        project.attempt(&script).exits(RED).says("a run that was not fetched");
    }
}

#[test]
fn a_step_that_was_added_after_the_run_is_not_ticked() {
    let project = project();
    project.commit(&[("plan.md", &chain(&["a", "b"]))]);
    project.tasks("plan.md", &[]).exits(GREEN);
    let plan = chain(&["a", "b"]).replacen("write it", "write it\r\n* [ ] migrate", 1);
    project.commit(&[("plan.md", &plan)]);
    project.plain(&["land", "add-a"]).exits(GREEN).says("steps in plan.md that its run was not given");
    assert_eq!(project.read("plan.md"), plan);
    project.sh("git mv plan.md other.md; git commit -qm move");
    project.plain(&["land", "--all"]).exits(GREEN).says("plan.md is not here");
}

#[test]
fn a_task_that_only_verifies_does_not_land_on_a_red_branch() {
    let project = project();
    project.commit(&[("plan.md", &(chain(&["a"]) + VERIFY))]);
    project.tasks("plan.md", &[]).exits(GREEN);
    project.plain(&["land", "add-a"]).exits(GREEN);
    project.commit(&[("broken", "")]);
    project.plain(&["land", "--all"]).exits(RED).says("is not green");
}

#[test]
fn a_task_lands_only_where_those_under_it_are_unless_it_is_rebased() {
    let project = project();
    project.commit(&[("plan.md", &chain(&["a", "b"]))]);
    project.tasks("plan.md", &[]).exits(GREEN);
    project.plain(&["land", "add-a"]).exits(GREEN);
    project.sh("git reset -q --hard HEAD~");
    project.plain(&["land", "--all"]).exits(RED).says("git loop land add-a");
    project.plain(&["land", "add-a"]).exits(GREEN);
    project.sh("echo edited > a.txt; git commit -qa --amend -m reworded");
    project.plain(&["rebase", "plan"]).exits(GREEN);
    project.plain(&["land", "--all"]).exits(GREEN);
    assert_eq!(project.sh("git show loop/add-b:a.txt main:a.txt"), "edited\nedited");
}

#[test]
fn rebase_moves_a_run_at_a_gate_too() {
    let project = project();
    project.commit(&[("plan.md", &chain(&["a", "b"]))]);
    project.on_pass("b", 1, "echo x >> README.md");
    project.tasks("plan.md", &[]).exits(GATE);
    project.commit(&[("NEWS", "theirs\n")]);
    assert_eq!(exits(&project.json(&["rebase", "plan"]).exits(GATE)), json!(["green", "gate"]));
    assert_eq!((&*project.sh("git show loop/add-b:NEWS"), &*project.calls()), ("theirs", "a b"));
}

#[test]
fn a_task_that_was_done_already_can_be_accepted() {
    let project = project();
    project.commit(&[("plan.md", &chain(&["a", "b", "c"]))]);
    project.on_pass("a", 1, "touch b.txt");
    project.tasks("plan.md", &[]).exits(GATE);
    project.answer("accept").exits(GREEN).says("the task was done already");
    project.plain(&["land", "--all"]).exits(GREEN).says("3 landed");
}

#[test]
fn a_changed_list_is_not_paid_for_again_in_silence() {
    let project = project();
    project.commit(&[("plan.md", &chain(&["a", "b", "c"]))]);
    project.on_pass("b", 1, "[ -e $SCRATCH/began ] || { touch $SCRATCH/began; echo x >> README.md; }");
    project.tasks("plan.md", &[]).exits(GATE);
    project.plain(&["clean"]).exits(GREEN);
    project.tasks("plan.md", &[]).exits(GATE);
    project.commit(&[("plan.md", &chain(&["a", "new", "b", "c"]))]);
    project.tasks("plan.md", &[]).exits(USAGE).says("git loop land --all plan; git loop clean plan");
    project.sh("git loop land --all plan; git loop clean plan");
    project.tasks("plan.md", &[]).exits(GREEN);
    assert_eq!(project.calls(), "a b new b c");
}

#[test]
fn an_agent_can_take_over_a_manual_list() {
    let project = project();
    project.commit(&[("plan.md", &chain(&["a", "b"]))]);
    project.json(&["start", "plan.md", "--tasks", "--manual"]).exits(GREEN);
    project.plain(&["resume", "plan", "--agent-cmd", AGENT]).exits(GREEN).says("2 of 2 done");
}

#[test]
fn a_formatters_hook_does_not_make_a_list_conflict_with_itself() {
    let project = project();
    project.commit(&[("plan.md", &chain(&["a", "b", "c"]))]);
    for name in ["a", "b", "c"] {
        project.on_pass(name, 1, &format!("echo '{name}  ' >> NEWS"));
    }
    project.tasks("plan.md", &[]).exits(GREEN);
    project.write(&[(
        ".git/hooks/pre-commit",
        "#!/bin/sh\ntr -d ' ' < NEWS > .git/tidy; cp .git/tidy NEWS; git add NEWS\n",
    )]);
    project.sh("chmod +x .git/hooks/pre-commit");
    project.plain(&["land"]).exits(GREEN).says("the pre-commit hook's edits to NEWS");
    assert_eq!(project.json(&["status"]).string("run"), "add-b");
    project.plain(&["land", "--all"]).exits(GREEN);
    assert_eq!((&*project.read("NEWS"), &*project.calls()), ("news\na\nb\nc\n", "a b c"));
}

#[test]
fn a_list_whose_commits_were_reset_lands_again_by_name() {
    let project = project();
    project.commit(&[("plan.md", &chain(&["a", "b"]))]);
    project.tasks("plan.md", &[]).exits(GREEN);
    project.plain(&["land", "--all"]).exits(GREEN);
    let landed = project.sh("git rev-parse 'HEAD^{tree}'; git reset -q --hard HEAD~2");
    project.plain(&["land", "--all"]).exits(RED).says("no longer has: git loop land RUN");
    for run in ["add-a", "add-b"] {
        project.plain(&["land", run]).exits(GREEN);
    }
    assert_eq!(project.sh("git rev-parse 'HEAD^{tree}'"), landed);
}

#[test]
fn a_tasks_manifest_brings_its_lockfile_but_an_allowed_one_does_not() {
    for (flags, exit) in [(&[][..], GREEN), (&["--allow", "a.txt", "--allow", "web/package.json"], GATE)] {
        let project = project();
        let files = "**Files:**\n- Create: `a.txt`\n- Modify: `web/package.json`\n\n* [ ]";
        project.commit(&[("plan.md", &chain(&["a"]).replace("* [ ]", files)), ("web/package.json", "{}\n")]);
        project.on_pass("a", 1, "echo '{ }' > web/package.json; echo {} > package-lock.json");
        let ran = project.tasks("plan.md", flags).exits(exit);
        let evidence = (exit == GATE).then_some("package-lock.json +1  not among the allowed paths");
        assert_eq!(ran["runs"][0]["gate"]["evidence"].as_str(), evidence);
    }
}

#[test]
fn a_tasks_files_bound_it_but_for_its_tests() {
    let project = project();
    project.commit(&[("plan.md", &chain(&["a"]).replace("* [ ]", "**Files:**\n- Create: `a.txt`\n\n* [ ]"))]);
    project.on_pass("a", 1, "mkdir tests; echo x > tests/a.txt; echo x >> NEWS");
    let ran = project.tasks("plan.md", &[]).exits(GATE);
    assert_eq!(ran["runs"][0]["gate"]["evidence"], "NEWS +1  not among the allowed paths");
}

#[test]
fn the_other_tasks_of_a_list_neither_ask_for_anything_nor_permit_it() {
    let task = |number, title: &str, step: &str| format!("### Task {number}: {title}\n- [ ] {step}\n");
    let later = task(2, "Add the `--weekly` flag for 7 days", "Write it") + &task(3, "Update `test_tax`", "Edit it");
    let first = task(1, "Add half", "Write `half`, which halves an amount");
    let plan = format!(
        "# Cart\n- Halves come first\n- Then `quarter` gives a 4th\n- Update `test_tax` in Task 3\n\n{first}{later}"
    );
    let half = "printf '\\n\\ndef half(amount):\\n    return amount / 2\\n' >> cart/tax.py
        printf 'from cart.tax import half\\n\\n\\ndef test_half():\\n    assert half(8) == 4\\n' > tests/test_half.py";
    let other_rate = "sed -i.bak 's,// 5,// 2,' cart/tax.py; sed -i.bak 's/== 2/== 5/' tests/test_tax.py; rm */*.bak";
    for (work, exit) in [(half.to_owned(), "green"), (format!("{half}; {other_rate}"), "gate")] {
        let project = Project::green();
        project.commit(&[("plan.md", &plan)]);
        let agent = format!("[ \"$GIT_LOOP_TASK\" = 'Add half' ] || exit 0; {work}");
        let ran = project.json(&["start", "plan.md", "--tasks", "--agent-cmd", &agent]);
        assert_eq!((&exits(&ran)[0], &ran["runs"][0]["passes"]), (&json!(exit), &json!(1)), "{}", ran.text());
    }
}
