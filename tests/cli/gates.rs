//! The gates about bounds, budget and progress, and their answers.

use serde_json::json;

use crate::harness::*;

const PAD: &str = "seq 20 | sed 's/^/# /' >> cart/total.py";

#[test]
fn allow_needs_no_new_pass_and_covers_only_what_was_shown() {
    let project = Project::red();
    let run = project.quick_start("", &[&format!("{}; {STRAY}", attempt(2)), &format!("{FIX}; echo x >> README.md")]);
    assert_eq!(run.gate("bounds"), "cart/tax.py +1  not among the allowed paths");
    assert_eq!(project.answer("allow").gate("bounds"), "README.md +1  not among the allowed paths");
    let run = project.answer("a").exits(GREEN);
    assert_eq!((project.count("calls"), run.rows("ANSWER").len()), (2, 2));
}

#[test]
fn revert_puts_back_every_kind_of_change_and_loses_none() {
    let project = Project::red();
    let edits = "echo secret > notes.txt; chmod +x cart/tax.py; ln -s tax.py cart/link.py; mkdir -p a/b; mv README.md a/b/; \
                 rm pytest.ini; mkdir pytest.ini; touch pytest.ini/x";
    project.quick_start("", &[&format!("{FIX}; {edits}")]).gate("bounds");
    let run = project.answer("revert").exits(GREEN);
    assert_eq!(project.sh("git diff --name-only main loop/total"), "cart/total.py");
    assert_eq!(project.sh("git show loop/total~1:notes.txt"), "secret");
    assert_eq!(project.sh(&format!("cd '{}'; git status --short; test ! -e a", run.string("worktree"))), "");
    assert!(run.rows("judged again")[0].ends_with("| green |"));
}

#[test]
fn reverting_one_name_of_a_rename_does_not_lose_the_file() {
    let project = Project::red();
    project.quick_start("allow = ['cart/']", &[&format!("{FIX}; mv cart/tax.py tax.py")]).gate("bounds");
    assert_eq!(project.answer("revert").exits(GREEN)["changed"]["files"], json!(["cart/total.py"]));
}

#[test]
fn the_spec_is_out_of_bounds_even_where_everything_is_allowed() {
    let project = Project::red();
    let run = project.quick_start("allow = []", &[&format!("{FIX}; echo x >> specs/total.md; echo > .gitloop.toml")]);
    assert_eq!(run.gate("bounds").matches("it sets the rules for this change").count(), 2);
}

#[test]
fn edits_made_by_hand_at_a_gate_are_what_is_judged() {
    let project = Project::red();
    let run = project.quick_start("max_passes = 1", &[&format!("{FIX}; {STRAY}")]);
    run.gate("bounds");
    project.sh(&format!("cd '{}'; {}", run.string("worktree"), attempt(4)));
    project.answer("allow").exits(CAP).says("+ 4");
}

#[test]
fn raise_goes_no_higher_than_what_was_shown() {
    let project = Project::red();
    let run = project.quick_start("budget = 10", &[&format!("{}; {PAD}", attempt(2)), &format!("{FIX}; {PAD}")]);
    assert!(run.gate("budget").starts_with("22 changed lines of 10: source 22, tests 0, other 0"));
    assert!(project.answer("raise").gate("budget").starts_with("42 changed lines of 22"));
    assert_eq!(project.json(&["answer", "raise", "--why", "fine", "--budget", "60"]).exits(GREEN)["budget"], 60);
}

#[test]
fn shrink_tells_the_agent_what_was_too_big() {
    let project = Project::red();
    project.quick_start("budget = 10", &[&format!("{FIX}; {PAD}"), "sed -i.log '/^#/d' cart/total.py"]).gate("budget");
    project.answer("shrink").exits(GREEN);
    assert!(project.brief(2).contains("22 changed lines of 10"));
}

#[test]
fn a_binary_file_costs_by_its_size_and_attributes_hide_nothing() {
    let project = Project::red();
    let edits = "head -c 8000 /dev/zero > blob; echo '* -diff' > .gitattributes; seq 5 > five";
    assert_eq!(project.quick_start("allow = []", &[edits])["changed"]["lines"], 106);
}

#[test]
fn a_failure_seen_on_any_earlier_pass_is_a_repeat_unless_the_cap_is_reached() {
    let passes = [attempt(2), attempt(3), attempt(2), FIX.to_owned()];
    let passes = passes.each_ref().map(String::as_str);
    let project = Project::red();
    assert!(project.quick_start("", &passes).gate("repeat").contains("+ 2"));
    project.json(&["answer", "retry", "--why", "try zero"]).exits(GREEN);
    assert!(project.brief(4).contains("try zero"));
    Project::red().quick_start("max_passes = 3", &passes).exits(CAP);
}

#[test]
fn no_change_quotes_the_agent_and_what_it_wrote_in_the_wrong_place() {
    let project = Project::red();
    let run =
        project.quick_start("sandbox = 'off'", &[&format!("cd '{}'; {FIX}; echo 'all done'", project.root.display())]);
    let evidence = run.gate("no-change");
    assert!(evidence.starts_with("all done") && evidence.ends_with("these changed: cart/total.py"), "{evidence}");
}

#[test]
fn undoing_everything_is_no_green() {
    let project = Project::green();
    project.quick_start("refactor = true", &["true"]).gate("no-change");
}

#[test]
fn the_agents_question_is_asked_and_its_answer_comes_back() {
    let project = Project::red();
    let ask = "printf 'Round up?\\n\\n> 12.5\\n\\n- Yes, up\\n- No, down\\n' > LOOP-QUESTION.md";
    let run = project.quick_start("", &[ask, &format!("test ! -e LOOP-QUESTION.md; {FIX}")]);
    assert_eq!((run.gate("ask"), &run["gate"]["choices"]), ("12.5", &json!(["A", "B", "stop"])));
    assert_eq!(project.answer("b").exits(GREEN)["changed"]["files"], json!(["cart/total.py"]));
    assert!(project.brief(2).contains("No, down"));
}

#[test]
fn a_gate_of_the_users_own_sees_each_pass() {
    let project = Project::red();
    let gate =
        "[gates.small]\nrun = '! git diff --name-only $GIT_LOOP_PREVIOUS $GIT_LOOP_HEAD | grep tax'\nquestion = 'Tax?'";
    let run = project.quick_start(&format!("allow = ['cart']\n{gate}"), &[&format!("{}; {STRAY}", attempt(2)), FIX]);
    assert_eq!((run.gate("small"), &run["gate"]["question"]), ("cart/tax.py", &json!("Tax?")));
    assert_eq!(project.answer("continue").exits(GREEN).rows("GATE").len(), 1);
}

#[test]
fn a_standing_answer_is_logged_like_any_other() {
    let project = Project::red();
    let run = project.quick_start("[answers]\nbounds = 'revert'", &[&format!("{FIX}; {STRAY}")]).exits(GREEN);
    assert_eq!(run.rows("ANSWER"), ["| ANSWER | — | B revert | a standing answer |"]);
}

#[test]
fn a_bad_answer_leaves_the_gate_open_and_a_stopped_run_asks_again() {
    let project = Project::red();
    project.quick_start("", &[STRAY]).says("git loop answer total revert --why").gate("bounds");
    project.answer("maybe").exits(USAGE).says("allow|revert|stop");
    project.plain(&["answer", "allow"]).exits(USAGE).says("--why");
    project.plain(&["resume", "--why", "go"]).exits(USAGE).says("git loop answer");
    let run = project.json(&["answer", "total", "stop", "--why", "a | b\n| iteration 9 |"]).exits(STOPPED);
    assert_eq!(run.rows("ANSWER"), [r"| ANSWER | — | C stop | a \| b \| iteration 9 \| |"]);
    project.answer("allow").exits(USAGE).says("no open gate");
    project.json(&["resume"]).gate("bounds");
}

#[test]
fn on_a_terminal_a_gate_prompts_in_place() {
    let project = Project::red();
    let (spec, agent) = (project.quick_spec(""), project.agent(&[&format!("{FIX}; {STRAY}")]));
    std::fs::write(
        project.scratch.join("run"),
        format!("git loop start {spec} --agent-cmd '{agent}'; echo code $?; sleep 60"),
    )
    .unwrap();
    let tmux = |command: &str| project.sh(&format!("tmux -S \"$SCRATCH/tmux\" {command}"));
    let await_screen = |words: &str| wait_for(|| tmux("capture-pane -p").contains(words));
    tmux("new-session -d -x 120 -y 60 'sh \"$SCRATCH/run\"'");
    await_screen("Answer [A/B/C]:");
    tmux("send-keys z Enter");
    await_screen("Type a letter");
    tmux("send-keys b Enter");
    await_screen("Why?");
    tmux("send-keys 'not this change' Enter");
    await_screen("code 0");
    tmux("kill-server");
    project.plain(&["log"]).says("| ANSWER | — | B revert | not this change |");
}
