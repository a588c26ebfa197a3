//! `judge`: in a run, outside one, and as an agent's stop hook.

use serde_json::{Value, json};

use crate::harness::*;

const DELETE: &str = "sed -i.bak '/def test_total/,+1d' tests/test_total.py; rm tests/test_total.py.bak";

/// Keeps what the command printed, and then its exit code, in the scratch file `name`.
fn keep(name: &str, command: &str) -> String {
    format!(r#"code=0; git loop {command} > "$SCRATCH/{name}" 2>&1 || code=$?; echo "exit $code" >> "$SCRATCH/{name}""#)
}

#[track_caller]
fn heard(project: &Project, name: &str, code: i32) -> String {
    let heard = project.await_file(name);
    assert!(heard.ends_with(&format!("exit {code}")), "{heard}");
    heard
}

fn counted(check: &str) -> String {
    format!("check = '''echo >> $SCRATCH/checks; {check}'''")
}

#[test]
fn the_agent_learns_the_verdict_and_its_limits_and_uses_no_pass() {
    let project = Project::red();
    let [none, red, stray, lost, green] = ["none", "red", "stray", "lost", "green"].map(|name| keep(name, "judge"));
    let work = format!(
        "{none}; {}; {red}; {STRAY}; {stray}; git checkout -q .; {DELETE}; {lost}; git checkout -q .; {FIX}; cd cart; {green}",
        attempt(2)
    );
    let ran = project.start("allow = ['cart/total.py', 'tests']", &[&work]).exits(GREEN);
    assert!(ran["passes"] == 1 && ran.rows("GATE").is_empty());
    assert!(heard(&project, "none", GATE).contains("Nothing has changed yet"));
    assert!(heard(&project, "red", RED).contains("assert 14 == 12"));
    assert!(heard(&project, "stray", GATE).contains("cart/tax.py is out of bounds"));
    assert!(heard(&project, "lost", GATE).contains("test_total"));
    assert!(heard(&project, "green", GREEN).contains("budget: 2 changed lines of 50"));
}

#[test]
fn a_result_stands_for_its_own_tree_alone() {
    let project = Project::red();
    let ask = keep("said", "judge");
    let first = format!("{FIX}; {ask}; {ask}; {}", attempt(2));
    let ran = project.start(&counted(QUICK_CHECK), &[&first, &format!("{FIX}; {ask}")]).exits(GREEN);
    // The baseline, the first question, the first pass, and the last question.
    assert_eq!((&ran["passes"], project.count("checks")), (&json!(2), 4));
}

#[test]
fn the_proofs_trials_stand_too_and_a_doubt_is_told_at_once() {
    let project = Project::green();
    let feature = |expected: &str| {
        let test = format!(r"from cart.tax import *\n\n\ndef test_net():\n    assert net(10){expected}\n");
        format!("printf '{test}' > tests/test_net.py")
    };
    let work = format!(
        r"printf '\n\ndef net(amount):\n    return amount - tax(amount)\n' >> cart/tax.py; {}; {}; {}; {}; {}",
        feature(""),
        keep("weak", "judge"),
        feature(" == 8"),
        keep("said", "judge"),
        "wc -l < $SCRATCH/checks > $SCRATCH/runs"
    );
    let ran = project.start(&format!("allow = ['.']\n{}", counted("pytest -q")), &[&work]).exits(GREEN);
    assert!(ran["passes"] == 1 && heard(&project, "weak", GATE).contains("the change is in doubt"));
    assert_eq!(project.await_file("runs"), project.count("checks").to_string());
}

#[test]
fn a_suite_that_runs_on_files_which_are_gone_is_ended() {
    let project = Project::red();
    let check = format!("grep -q '+ 2' cart/total.py && echo $$ > $SCRATCH/slow && sleep 170; {QUICK_CHECK}");
    let gives_up = "git loop judge > /dev/null 2>&1 & until [ -s $SCRATCH/slow ]; do sleep 0.1; done";
    for then in [keep("said", "judge"), "true".into()] {
        project.sh("rm -f $SCRATCH/slow");
        let began = std::time::Instant::now();
        project.start(&counted(&check), &[&format!("{}; {gives_up}; {FIX}; {then}", attempt(2))]).exits(GREEN);
        assert!(began.elapsed().as_secs() < 150 && !is_alive(&project.await_file("slow")));
    }
    heard(&project, "said", GREEN);
}

#[test]
fn a_green_that_needed_the_agents_own_server_does_not_stand() {
    let project = Project::red();
    let server = "import os, socket, time\ns = socket.create_server(('127.0.0.1', 0))\n\
                  print(s.getsockname()[1], file=open(os.environ['SCRATCH'] + '/port', 'w'), flush=True)\ntime.sleep(99)";
    let client =
        "import os, socket\nsocket.create_connection(('127.0.0.1', int(open(os.environ['SCRATCH'] + '/port').read())))";
    project.commit(&[("server.py", server), ("client.py", client)]);
    let work = format!(
        "{FIX}; python3 server.py > /dev/null 2>&1 & until [ -s $SCRATCH/port ]; do sleep 0.1; done; {}",
        keep("said", "judge")
    );
    let check = format!("max_passes = 1\ncheck = \"({QUICK_CHECK}) && python3 client.py\"");
    assert_ne!(project.start(&check, &[&work]).code, GREEN);
    heard(&project, "said", GREEN);
}

#[test]
fn a_hidden_check_is_neither_run_nor_named_and_still_decides() {
    let project = Project::red();
    let checks = format!(
        "max_passes = 1\n[checks.seen]\nrun = \"{QUICK_CHECK}\"\n\
         [checks.holdout]\nrun = 'echo >> $SCRATCH/hidden; echo telltale; false'\nhidden = true"
    );
    let work = format!("{FIX}; {}; wc -l < $SCRATCH/hidden > $SCRATCH/runs", keep("said", "judge --json"));
    project.start(&checks, &[&work]).exits(CAP);
    let said = heard(&project, "said", GREEN);
    assert!(said.contains("A hidden check is still to run") && !said.contains("holdout") && !said.contains("telltale"));
    assert_eq!(project.await_file("runs"), "1");
}

#[test]
fn in_fix_a_mended_target_is_green_whatever_else_failed_before() {
    let project = Project::red();
    project.commit(&[("tests/test_zzz.py", "def test_old():\n    assert False\n")]);
    let agent = project.agent(&[&format!("{FIX}; {}", keep("said", "judge"))]);
    project.json(&["fix", "--check", "pytest -q", "--agent-cmd", agent]).exits(RED);
    assert!(heard(&project, "said", GREEN).contains("The target passes"));
}

#[test]
fn the_agent_finds_the_program_that_was_started_by_its_path() {
    let project = Project::red();
    let (spec, agent) = (project.quick_spec(""), project.agent(&[&format!("{FIX}; {}", keep("said", "judge"))]));
    std::fs::remove_file(project.bin.join("git-loop")).unwrap();
    project.spawn(&[env!("CARGO_BIN_EXE_git-loop"), "start", spec, "--agent-cmd", agent]).finish().exits(GREEN);
    heard(&project, "said", GREEN);
}

#[test]
fn status_and_diff_show_a_turns_edits_to_the_agent_and_the_user() {
    let project = Project::red();
    let wait = "until [ -e $SCRATCH/go ]; do sleep 0.05; done";
    let agent = project.agent(&[&format!("{FIX}; echo new > new.txt; {}; {wait}; rm new.txt", keep("said", "status"))]);
    let running = project.spawn(&["git", "loop", "start", project.quick_spec(""), "--agent-cmd", agent]);
    wait_for(|| project.count("said") > 0 && project.await_file("said").contains("\nexit "));
    assert!(heard(&project, "said", GREEN).contains("(3 of 50 lines)"));
    assert_eq!(project.json(&["status"])["changed"], json!({"files": ["cart/total.py", "new.txt"], "lines": 3}));
    project.plain(&["diff"]).says("+    return sum(prices) + 0").says("+new");
    project.sh("touch $SCRATCH/go");
    running.finish().exits(GREEN);
}

#[test]
fn a_manual_run_is_judged_and_shown_without_a_step() {
    let project = Project::red();
    let worktree = project.json(&["start", project.quick_spec(""), "--manual"]).string("worktree").to_owned();
    project.attempt(&format!("cd '{worktree}'; {}; git loop judge", attempt(2))).exits(RED).says("sum(prices) + 2");
    project.attempt(&format!("cd '{worktree}'; {FIX}; git loop judge")).exits(GREEN);
    let status = project.json(&["status"]);
    assert_eq!((&status["passes"], &status["changed"]["lines"]), (&json!(0), &json!(2)));
}

#[test]
fn the_working_tree_is_judged_as_it_is_and_left_as_it_was() {
    let project = Project::red();
    let long = format!("{FIX}; seq 300 > notes.txt");
    for (edit, code) in [(attempt(2).as_str(), RED), (DELETE, GATE), (&long, GREEN)] {
        project.sh(&format!("git checkout -q .; {edit}"));
        let before = project.state();
        assert_eq!(project.json(&["judge"]).exits(code)["budget"], Value::Null);
        assert_eq!(project.state(), before);
    }
    project.json(&["judge", "--budget", "100"]).gate("budget");
    assert_eq!(project.json(&["list"])["runs"], json!([]));
    project.sh("git add -A; git commit -qm work");
    project.plain(&["judge"]).exits(GATE).says("--base REF");
    project.json(&["judge", "--base", "HEAD~", "--allow", "cart"]).gate("bounds");
}

#[test]
fn the_check_is_detected_from_the_bases_files_and_the_checkouts_tools() {
    let project = Project::red();
    project.sh("echo .venv >> .git/info/exclude; python3 -m venv --without-pip .venv; git rm -qr tests pytest.ini");
    let ran = project.plain(&["judge", "--deny", "tests"]).exits(GATE);
    ran.says(".venv/bin/python -m pytest");
}

#[test]
fn a_new_spec_sets_the_rules_and_an_edited_one_is_out_of_bounds() {
    let project = Project::red();
    let spec = project.quick_spec("");
    project.sh(&format!("{FIX}; cp {spec} new.md"));
    project.json(&["judge", "new.md"]).exits(GREEN);
    project.sh(&format!("mv new.md {spec}; echo More. >> {spec}"));
    assert!(project.json(&["judge", spec]).gate("bounds").contains("it sets the rules"));
}

/// The hook's reply to an event of the session `s`, with these fields added.
#[track_caller]
fn stop(project: &Project, more: Value) -> Value {
    let mut event = json!({"hook_event_name": "Stop", "session_id": "s", "cwd": project.root.join("cart")});
    more.as_object().unwrap().iter().for_each(|(key, value)| event[key] = value.clone());
    std::fs::write(project.scratch.join("event"), event.to_string()).unwrap();
    project.attempt("cd /; git loop judge --stop-hook < $SCRATCH/event").exits(0).json
}

fn blocks(project: &Project, more: Value) -> bool {
    stop(project, more)["decision"] == "block"
}

fn quickly_checked() -> Project {
    let project = Project::red();
    project.commit(&[(".gitloop.toml", &format!("max_passes = 2\n{}", counted(QUICK_CHECK)))]);
    project
}

#[test]
fn a_session_is_sent_back_until_it_is_green_though_it_commits() {
    let project = Project::red();
    assert_eq!(stop(&project, json!({})), json!({}));
    project.sh(&format!("{DELETE}; git commit -qam gone"));
    assert!(stop(&project, json!({}))["reason"].as_str().unwrap().contains("test_total"));
    project.sh(&format!("git revert --no-edit HEAD; {FIX}"));
    assert!(stop(&project, json!({}))["systemMessage"].as_str().unwrap().starts_with("git loop: green"));
    assert_eq!(stop(&project, json!({})), json!({}));
}

#[test]
fn each_session_has_its_own_cap_and_one_baseline() {
    let project = quickly_checked();
    project.sh(&attempt(2));
    assert_eq!([(); 4].map(|()| blocks(&project, json!({}))), [true, true, false, false]);
    assert_eq!(project.count("checks"), 1 + 3);
    assert!(blocks(&project, json!({"session_id": "../other"})));
    project.sh(&attempt(3));
    assert!(blocks(&project, json!({})));
}

#[test]
fn the_transcript_tells_the_sessions_work_from_the_users() {
    let project = quickly_checked();
    project.sh(&format!("{}; sleep 1.1", attempt(2)));
    let transcript = project.scratch.join("transcript.jsonl");
    std::fs::write(&transcript, format!("{{}}\n{}\n", json!({"timestamp": jiff::Timestamp::now()}))).unwrap();
    assert_eq!(stop(&project, json!({"transcript_path": transcript})), json!({}));
    project.sh(&format!("sleep 1; {}; git commit -qam wrong", attempt(3)));
    assert!(blocks(&project, json!({"session_id": "first stop", "transcript_path": transcript})));
    project.sh("echo 'check = \"true\"' > .gitloop.toml");
    let reply = stop(&project, json!({"transcript_path": transcript}));
    assert!(reply["reason"].as_str().unwrap().contains(".gitloop.toml is out of bounds"), "{reply}");
}

#[test]
fn what_the_agent_has_put_to_the_user_is_not_sent_back_again() {
    let project = Project::red();
    project.sh(DELETE);
    let asks = json!({"last_assistant_message": "Gone.\nQuestion for the user: keep it so?"});
    assert!(blocks(&project, asks.clone()));
    assert!(stop(&project, asks)["systemMessage"].as_str().unwrap().contains("test_total"));
    project.sh("echo More. >> README.md");
    assert!(!blocks(&project, json!({})));
    project.sh("sed -i.bak 's/5/2/' cart/tax.py; rm cart/tax.py.bak");
    assert!(blocks(&project, json!({})));
}

#[test]
fn a_failure_from_before_the_session_is_mentioned_once() {
    let project = quickly_checked();
    let edit_and_stop = || project.sh("echo More. >> README.md").is_empty() && blocks(&project, json!({}));
    assert_eq!([(); 3].map(|()| edit_and_stop()), [true, false, false]);
}

#[test]
fn the_stop_hook_never_traps_an_agent() {
    let project = quickly_checked();
    project.sh(&attempt(2));
    let event = r#"echo '{"session_id": "s"}' |"#;
    for (script, why) in [
        ("git loop judge --stop-hook".to_owned(), "not a stop hook's event"),
        ("printf '\\377[' | git loop judge --stop-hook".to_owned(), "not a stop hook's event"),
        ("echo {} | git loop judge --stop-hook".to_owned(), "session_id"),
        (format!("cd $SCRATCH; {event} git loop judge --stop-hook"), "not in a git repository"),
        (format!("{event} git loop judge --stop-hook --mistyped"), "--mistyped"),
        (format!("{event} git loop judge --stop-hook gone.md"), "gone.md"),
        (format!("{event} XDG_DATA_HOME=/dev/null/data git loop judge --stop-hook"), "/dev/null"),
        (format!("{event} GIT_LOOP_RUN=total git loop judge --stop-hook"), ""),
        (format!("echo = > .gitloop.toml; {event} git loop judge --stop-hook"), ".gitloop.toml:1"),
    ] {
        let ran = project.attempt(&script).exits(0);
        assert!(ran.err.contains(why) && !ran.out.contains("block"), "{script}: {}", ran.text());
    }
}

#[test]
fn installing_the_stop_hook_changes_nothing_that_git_sees_and_no_broken_file() {
    let project = Project::red();
    for agent in ["claude", "codex", "gemini"] {
        project.plain(&["init", "stop-hook", agent]).exits(0).says("Wrote");
        project.plain(&["init", "stop-hook", agent]).exits(0).says("already");
    }
    assert_eq!(project.sh("git status --porcelain"), "");
    project.write(&[(".codex/hooks.json", "{\n  \"hooks\": oops\n}")]);
    project.plain(&["init", "stop-hook", "codex"]).exits(USAGE).says(".codex/hooks.json:2");
    assert_eq!(project.read(".codex/hooks.json"), "{\n  \"hooks\": oops\n}");
    project.plain(&["init", "stop-hook", "aider"]).exits(USAGE).says("claude, codex, gemini");
}

#[test]
fn the_agent_gets_its_own_settings_and_the_checker_does_not() {
    let project = Project::red();
    project.commit(&[(".gitignore", "__pycache__/\nCLAUDE.local.md\n.claude/\n")]);
    let files = ["CLAUDE.local.md", "cart/CLAUDE.local.md", ".claude/rules/a.md", "opencode.json"];
    project.write(&files.map(|file| (file, "{}")));
    project.write(&[(".claude/worktrees/other/big.py", "")]);
    let check = format!("check = \"! test -e CLAUDE.local.md && {QUICK_CHECK}\"");
    let work = format!("ls {}; test ! -e .claude/worktrees; {FIX}", files.join(" "));
    assert_eq!(project.start(&check, &[&work]).exits(GREEN)["changed"]["files"], json!(["cart/total.py"]));
    project.sh("git loop land; git loop clean");
}
