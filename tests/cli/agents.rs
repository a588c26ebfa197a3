//! Named agents, played by scripts that replay what the real ones printed; and what keeps a run going unattended.

use std::os::unix::fs::PermissionsExt;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::harness::*;

const AGENTS: [&str; 5] = ["claude", "codex", "opencode", "gemini", "aider"];
const KEY: &str = "sk-live-9fQ2xLm7Zp4Rt8Vb1Nc6Hd3K";

/// Puts `name` on PATH. It runs one script for each call, in which `replay CASE` prints a recording.
fn install(project: &Project, name: &str, calls: &[&str]) {
    let recordings = format!("{}/tests/fixtures/agents/{name}", env!("CARGO_MANIFEST_DIR"));
    let cases: String = calls.iter().zip(1..).map(|(script, call)| format!("{call}) {script} ;;\n")).collect();
    let script = format!(
        "#!/bin/sh\nreplay() {{ sed \"s|/home/dev/wt|$PWD|g\" '{recordings}'/\"$1\".*; }}\n\
         echo >> \"$SCRATCH/calls\"; call=$(($(wc -l < \"$SCRATCH/calls\")))\n\
         cat > \"$SCRATCH/brief-$call\"; printf '%s\\n' \"$@\" > \"$SCRATCH/args-$call\"\n\
         case $call in\n{cases}*) exit 99 ;;\nesac\n"
    );
    std::fs::write(project.bin.join(name), script).unwrap();
    std::fs::set_permissions(project.bin.join(name), PermissionsExt::from_mode(0o755)).unwrap();
}

fn start(name: &str, settings: &str, calls: &[&str]) -> (Project, Ran) {
    let project = Project::red();
    install(&project, name, calls);
    let ran = project.json(&["start", project.quick_spec(settings), "--agent", name]);
    (project, ran)
}

fn arguments(project: &Project, call: u32) -> Vec<String> {
    std::fs::read_to_string(project.scratch.join(format!("args-{call}"))).unwrap().lines().map(String::from).collect()
}

fn edit(extra: u8, case: &str) -> String {
    format!("{}; replay {case}", attempt(extra))
}

#[test]
fn each_agent_reaches_green_with_its_tokens_and_cost_on_record() {
    let used =
        [(3000, json!(0.015)), (3000, Value::Null), (3000, json!(0.01125)), (3000, Value::Null), (1000, json!(0.003))];
    for (name, (tokens, cost)) in AGENTS.into_iter().zip(used) {
        let (project, ran) = start(name, "", &[&edit(2, "edit"), &edit(0, "edit")]);
        let ran = ran.exits(GREEN).says("hello.txt");
        let pass = json!({"pass": 2, "input_tokens": tokens, "output_tokens": tokens / 20, "cost": cost});
        assert_eq!((&ran["usage"]["passes"][1], &ran["usage"]["input_tokens"]), (&pass, &json!(2 * tokens)), "{name}");
        assert!(ran.rows("iteration").iter().all(|row| row.contains(&format!("({tokens} tokens in"))), "{}", ran.log());
        assert!(project.brief(1).contains("Totals are one too high") && !ran.err.contains("{\"type\""));
        assert_eq!(arguments(&project, 1), arguments(&project, 2), "{name} did not start afresh");
    }
}

#[test]
fn a_resumed_session_is_not_counted_twice() {
    for (name, resumes, tokens, cost) in
        [("claude", "--resume", 4000, json!(0.02)), ("codex", "resume", 5000, Value::Null)]
    {
        let (project, ran) = start(name, "continue_session = true", &[&edit(2, "edit"), &edit(0, "resume")]);
        assert_eq!((ran.code, &ran["usage"]["input_tokens"], &ran["usage"]["cost"]), (GREEN, &json!(tokens), &cost));
        assert_eq!([1, 2].map(|call| arguments(&project, call).contains(&resumes.into())), [false, true]);
    }
}

#[test]
fn a_session_that_is_gone_gives_way_to_a_new_one() {
    let calls = [&edit(2, "edit"), "echo 'Session not found' >&2; exit 1", &edit(0, "edit")];
    let (project, ran) = start("opencode", "continue_session = true", &calls);
    assert_eq!(ran.exits(GREEN)["passes"], 2);
    assert!(!arguments(&project, 3).contains(&"--session".into()));
}

#[test]
fn a_gate_quotes_the_tools_that_were_denied() {
    for name in ["claude", "opencode", "gemini"] {
        let (_project, ran) = start(name, "", &["replay denied"]);
        let evidence = ran.gate("no-change");
        assert!(evidence.contains("I was not allowed to commit.") && evidence.contains("git commit --allow-empty"));
    }
}

#[test]
fn a_bad_key_ends_the_run_without_waiting_for_retries() {
    for (name, then) in AGENTS.into_iter().zip(["sleep 170", "sleep 170", "exit 1", "exit 145", "exit 0"]) {
        let (project, ran) = start(name, "agent_timeout = '1m'", &[&format!("replay auth-error | head -12; {then}")]);
        let ran = ran.exits(AGENT_FAILED).says("could not authenticate");
        assert!(ran["passes"] == 0 && project.count("calls") == 1, "{name}");
        let turn =
            project.sh("grep -o '\"seconds\":[0-9]*' .git/loop/runs/total/journal.jsonl | tail -1 | cut -d: -f2");
        assert!(turn.parse::<u32>().unwrap() < 30, "{name} took {turn} s");
    }
}

#[test]
fn a_missing_agent_says_how_to_install_it() {
    let project = Project::red();
    let spec = project.quick_spec("[agents.claude]\nprogram = 'no-such-claude'");
    project.json(&["start", spec, "--agent", "claude"]).exits(AGENT_FAILED).says("npm install -g @anthropic-ai");
    project.json(&["start", spec, "--agent", "cluade"]).exits(USAGE).says("did you mean `claude`");
}

#[test]
fn a_usage_limit_is_waited_out_and_uses_no_pass() {
    let event = r#"{"type":"rate_limit_event","rate_limit_info":{"status":"rejected","resetsAt":%s}}\n"#;
    let limited =
        format!("at=$(($(date +%s) + 1)); echo $at > \"$SCRATCH/at\"; printf '{event}' $at; replay rate-limit; exit 1");
    let on_time = format!("[ $(date +%s) -ge $(cat \"$SCRATCH/at\") ] || exit 1; {}", edit(0, "edit"));
    let (_project, ran) = start("claude", "max_passes = 1", &[&limited, &on_time]);
    let ran = ran.exits(GREEN).says("this uses no pass");
    assert!(ran["passes"] == 1 && ran.rows("WAIT")[0].contains("Rate limit exceeded"));
}

#[test]
fn a_wait_can_be_interrupted_and_resumed() {
    let project = Project::red();
    install(&project, "gemini", &["replay usage-limit; exit 173", &edit(0, "edit")]);
    let running = project.spawn(&["git-loop", "start", project.quick_spec(""), "--agent", "gemini", "--json"]);
    wait_for(|| project.json(&["status"])["limit"]["message"].as_str().is_some_and(|it| it.contains("daily quota")));
    running.signal("INT");
    assert_eq!(running.finish().exits(STOPPED)["passes"], 0);
    assert_eq!(project.json(&["resume"]).exits(GREEN)["passes"], 1);
}

#[test]
fn max_cost_ends_the_run_until_it_is_raised() {
    let (project, ran) = start("claude", "max_cost = 0.02", &[&edit(2, "edit"), &edit(3, "edit"), &edit(0, "edit")]);
    let ran = ran.exits(CAP).says("git loop resume total --max-cost 0.05");
    assert!(ran.log().contains("Exit: cap, after 2 passes: max_cost of $0.02 is used up, with $0.03 spent."));
    assert!(arguments(&project, 2).join(" ").contains("--max-budget-usd 0.005"));
    project.json(&["resume"]).exits(CAP);
    assert_eq!(project.json(&["resume", "--max-cost", "1"]).exits(GREEN)["passes"], 3);
}

#[test]
fn max_cost_is_never_silently_ignored() {
    start("codex", "max_cost = 1", &[]).1.exits(USAGE).says("codex reports no cost");
    Project::red().quick_start("max_cost = 1", &[FIX]).exits(USAGE).says("reports no cost");
    let unpriced = format!("{} | sed 's/ Cost.*//'", edit(2, "edit"));
    start("aider", "max_cost = 1", &[&unpriced]).1.exits(CAP).says("the last turn reported no cost");
    start("opencode", "max_cost = 0.001", &["replay edit | head -4; sleep 170"]).1.exits(CAP).says("ended at max_cost");
}

#[test]
fn max_time_ends_a_turn_and_a_wait() {
    let began = Instant::now();
    for first in ["sleep 170", "replay usage-limit; exit 1"] {
        let (project, ran) = start("codex", "max_time = '2s'", &[first, &edit(0, "edit")]);
        let ran = ran.exits(CAP).says("max_time of 2s is used up");
        assert_eq!(ran["passes"], 0);
        // On a busy machine, the time can be up before the first turn.
        std::fs::write(project.scratch.join("calls"), "\n").unwrap();
        assert_eq!(project.json(&["resume", "--max-time", "1h"]).exits(GREEN)["passes"], 1);
    }
    assert!(began.elapsed() < Duration::from_secs(120));
}

#[test]
fn an_agent_of_ones_own_gets_the_model_and_the_arguments() {
    let project = Project::red();
    install(&project, "bot", &[&format!("[ \"$MOOD\" = calm ] && {FIX}")]);
    let spec = project.quick_spec("[agents.mine]\nrun = 'bot go'\nenv = { MOOD = 'calm' }");
    project.json(&["start", spec, "--agent", "mine", "--model", "m1", "--", "-x", "a b; c"]).exits(GREEN);
    assert_eq!(arguments(&project, 1), ["go", "--model", "m1", "-x", "a b; c"]);
}

#[test]
fn claudes_hook_refuses_just_the_edits_that_a_gate_would() {
    let (project, ran) = start("claude", "", &["ln -s cart/tax.py link.log; replay edit"]);
    let arguments = arguments(&project, 1);
    let settings: Value = serde_json::from_str(arguments.iter().find(|it| it.contains("PreToolUse")).unwrap()).unwrap();
    let hook = settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"].as_str().unwrap();
    let reason = |path: &str| {
        let worktree = ran.string("worktree");
        let call =
            json!({"cwd": worktree, "tool_name": "Write", "tool_input": {"file_path": format!("{worktree}/{path}")}});
        let reply = project.attempt(&format!("echo '{call}' | {hook}")).exits(0);
        reply["hookSpecificOutput"]["permissionDecisionReason"].as_str().map(String::from)
    };
    for refused in ["cart/tax.py", "new/../cart/tax.py", "link.log"] {
        let reason = reason(refused).unwrap();
        assert!(reason.starts_with("cart/tax.py is out of bounds") && reason.contains("LOOP-QUESTION.md"), "{reason}");
    }
    assert!(reason("../elsewhere.py").unwrap().contains("outside this run's worktree"));
    assert_eq!(["cart/total.py", "LOOP-QUESTION.md", "scratch.log"].map(reason), [None, None, None]);
}

#[test]
fn aiders_cache_is_no_part_of_the_change() {
    let call = format!("mkdir .aider.tags.cache.v4; echo x > .aider.tags.cache.v4/cache.db; {}", edit(0, "edit"));
    assert_eq!(start("aider", "", &[&call]).1.exits(GREEN)["changed"]["files"], json!(["cart/total.py"]));
}

#[test]
fn a_note_reaches_the_next_brief_and_the_log() {
    let project = Project::red();
    let noting = format!("git loop note 'mind the | cents'; {}", attempt(2));
    let ran = project.quick_start("sandbox = 'off'", &[&noting, FIX]).exits(GREEN);
    assert!(!project.brief(1).contains("cents") && project.brief(2).contains("mind the | cents"));
    assert!(ran.rows("NOTE")[0].contains(r"mind the \| cents"));
    project.plain(&["note", "total", "too late"]).exits(USAGE).says("resume total --why");
    project.plain(&["note", "total"]).exits(USAGE).says("needs some text");
}

#[test]
fn the_skill_is_installed_once_and_never_over_an_edited_one() {
    let (project, path) = (Project::red(), ".claude/skills/run-spec/SKILL.md");
    project.sh("cd cart; git loop init skill; git loop init skill");
    let skill = project.read(path);
    assert!(skill.starts_with("---\nname: run-spec\n") && skill.contains("--manual") && skill.contains("loop step"));
    project.write(&[(path, "mine")]);
    project.plain(&["init", "skill"]).exits(RED).says("already there");
    assert_eq!(project.read(path), "mine");
}

#[test]
fn notify_runs_once_at_each_gate_and_exit_and_cannot_change_it() {
    let project = Project::red();
    let settings = "notify = 'cat >> \"$SCRATCH/told\"; echo no network; exit 9'";
    project.quick_start(settings, &[&format!("{FIX}; {STRAY}")]).exits(GATE).says("notify exited with 9. no network");
    project.json(&["resume"]).exits(GATE);
    project.answer("revert").exits(GREEN);

    let sleeper = "echo > \"$SCRATCH/began\"; sleep 170";
    let running = project.spawn(&["git-loop", "start", "specs/total.md", "--agent-cmd", sleeper]);
    project.await_file("began");
    project.plain(&["stop"]).exits(0);
    running.finish().exits(STOPPED);
    let told = std::fs::read_to_string(project.scratch.join("told")).unwrap();
    let exits: Vec<_> = told.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["exit"].take()).collect();
    assert_eq!(exits, ["gate", "green", "stopped"]);
}

#[test]
fn secrets_reach_neither_the_record_nor_a_brief() {
    let mut project = Project::red();
    project.env.insert("SHOP_API_KEY".into(), KEY.into());
    // An ordinary value under a secret's name, which is also a required test's.
    project.env.insert("SMOKE_TEST_KEY".into(), "test_total".into());
    let test = "import os, pytest\nfrom cart.total import total\n\n\n\
                @pytest.mark.parametrize('key', [os.environ['SHOP_API_KEY']])\ndef test_leak(key):\n    \
                print(open('.env').read())\n    assert total([]) == 0, key\n";
    project.commit(&[(".gitignore", "__pycache__/\n.pytest_cache/\n.env\n"), ("tests/test_leak.py", test)]);
    project.write(&[(".env", "DB_PASSWORD='open sesame'\r\nSTAGE=development\r\n")]);

    let split = "printf %.9s $SHOP_API_KEY; sleep 0.1; echo $SHOP_API_KEY | cut -c10-; cat .env";
    let asks = format!("{split}; echo \"Is $SHOP_API_KEY right?\" > LOOP-QUESTION.md; {}", attempt(2));
    let spec = project.spec("copy = ['.env']\nrequire = ['test_total']");
    let agent = format!("typed={KEY}; [ $typed = $SHOP_API_KEY ] || exit 1; {}", project.agent(&[&asks, FIX]));
    let first =
        project.json(&["start", spec, "--agent-cmd", &agent]).exits(GATE).says("Is [secret:SHOP_API_KEY] right?");
    project.plain(&["note", "try open sesame"]).exits(0);
    let last = project.json(&["answer", "retry", "--why", "it is open sesame"]).exits(GREEN);

    let record = project.sh("find .git/loop -type f -exec cat {} +");
    assert!(record.contains("DB_PASSWORD='[secret:DB_PASSWORD]'") && record.contains("STAGE=development"));
    assert!(project.brief(2).contains("run and pass: test_total") && !record.contains("SMOKE"));
    for text in [record, project.brief(1), project.brief(2), first.text(), last.text()] {
        assert_eq!(text.lines().find(|line| line.contains(&KEY[9..]) || line.contains("open sesame")), None);
    }
}

#[test]
fn an_agents_variables_reach_it_in_every_pass_and_never_the_record() {
    let table = |env: &str| format!("[agents.mine]\nrun = 'bot'\nenv = {{ {env} }}\n");
    let project = Project::red();
    let has_them = |value: &str| format!("[ \"$BOT\" = '{value}' ] || exit 1");
    std::fs::create_dir_all(project.home.join(".config/git-loop")).unwrap();
    std::fs::write(project.home.join(".config/git-loop/config.toml"), table("BOT = 'open sesame'")).unwrap();
    let private = (project, String::new(), "open sesame");
    for (project, settings, value) in [private, (Project::red(), table(&format!("BOT = '{KEY}'")), KEY)] {
        let asks = format!("{}; echo 'Which way?' > LOOP-QUESTION.md", has_them(value));
        install(&project, "bot", &[&asks, &format!("{}; {FIX}", has_them(value))]);
        project.json(&["start", project.quick_spec(&settings), "--agent", "mine"]).exits(GATE);
        project.answer("retry").exits(GREEN);
        let record = project.sh("find .git/loop -type f -exec cat {} +");
        assert!(record.contains("[secret=BOT]") && !record.contains(value));
    }
}

#[test]
fn a_limit_that_opencode_only_logs_ends_its_turn_and_the_fallback_takes_over() {
    let project = Project::red();
    let logged = r#"timestamp=2027-01-02T06:05:37.317Z level=ERROR message=\"stream error\" small=false error.error=\"AI_APICallError: This request would exceed your account's rate limit.\""#;
    install(&project, "opencode", &[&format!("echo \"{logged}\" >&2; sleep 170")]);
    let spec = project.quick_spec(&format!("fallback = ['second']\n[agents.second]\nrun = \"{FIX}\""));
    let ran = project.json(&["start", spec, "--agent", "opencode"]).exits(GREEN);
    assert!(ran["passes"] == 1 && ran.rows("WAIT")[0].contains("your account's rate limit"), "{}", ran.log());
    assert!(ran.rows("AGENT")[0].contains("opencode hit a usage limit | second takes over"));
}

#[test]
fn each_fallback_is_tried_once_and_keeps_its_key_off_the_record() {
    let project = Project::red();
    let agents = format!(
        "agent = 'a'\nfallback = ['a', 'b', 'c']\n[agents.a]\nrun = 'exit 1'\n[agents.b]\nrun = 'no-such-program'\n\
         [agents.c]\nrun = 'test $BOT_KEY = $(cat $SCRATCH/key) && sh $SCRATCH/work'\nenv = {{ BOT_KEY = '{KEY}' }}"
    );
    project.sh(&format!("echo {KEY} > $SCRATCH/key; echo false > $SCRATCH/work"));
    project.json(&["start", project.quick_spec(&agents)]).exits(AGENT_FAILED).says("c takes over, since b could not");
    std::fs::write(project.scratch.join("work"), FIX).unwrap();
    assert_eq!(project.json(&["resume"]).exits(GREEN)["passes"], 1);
    project.attempt(&format!("grep -r {KEY} .git/loop")).exits(1);
    std::fs::write(project.scratch.join("work"), "false").unwrap();
    project.json(&["resume", "--why", "more"]).exits(AGENT_FAILED).says("a takes over, since c");
    let mistyped = project.quick_spec("fallback = 'codx'");
    project.json(&["start", mistyped, "--agent", "claude"]).exits(USAGE).says("did you mean `codex`");
}

#[test]
fn the_plan_names_what_the_agent_will_refuse_to_edit() {
    let project = Project::red();
    let spec = project.quick_spec("allow = ['cart', 'web/package.json', '.husky/pre-push']");
    let plan = |agent| project.plain(&["start", spec, "--dry-run", "--agent", agent]).exits(0);
    plan("gemini").says("gemini will not edit web/package.json with");
    plan("claude").says("claude will not edit .husky/pre-push with");
    assert!(!plan("codex").out.contains("read-only"));
    project.sh("mkdir ~/.codex; echo 'sandbox_mode = \"read-only\"' > ~/.codex/config.toml");
    plan("codex").says("your own config keeps codex read-only");
}

#[test]
fn gemini_gets_its_own_key_from_the_checkouts_dotenv_and_no_other() {
    let project = Project::red();
    project.sh("echo .env >> .git/info/exclude");
    project.write(&[(".env", &format!("\u{feff}export GEMINI_API_KEY=\"{KEY}\" # mine\r\nDATABASE_URL=live\r\n"))]);
    let work = format!("[ \"$GEMINI_API_KEY$DATABASE_URL\" = {KEY} ] && [ ! -e .env ] && {{ {}; }}", edit(0, "edit"));
    install(&project, "gemini", &[&work]);
    project.json(&["start", project.quick_spec(""), "--agent", "gemini"]).exits(GREEN);
}
