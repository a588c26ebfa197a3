//! Doubts go to the agent first and to the user only if they stay. The reviewer's comments are doubts too.

use serde_json::json;

use crate::harness::*;

const NOTE: &str = "echo '# TODO: discounts' >> cart/total.py";
const DROP_THE_NOTE: &str = "sed -i.bak '/TODO/d' cart/total.py; rm cart/total.py.bak";

fn fix_with_a_note() -> String {
    format!("{FIX}; {NOTE}")
}

/// Settings for a reviewer that keeps its brief, counts its calls, and then runs `script`.
fn reviewer(project: &Project, script: &str) -> &'static str {
    project.sh(&format!("cat > \"$SCRATCH/review.sh\" <<'END'\n{script}\nEND"));
    "review = 'critic'\n\
     agents.critic.run = 'cat > \"$SCRATCH/review-brief\"; echo >> \"$SCRATCH/reviews\"; sh \"$SCRATCH/review.sh\"'"
}

#[test]
fn the_agent_may_clear_a_doubt_and_the_report_says_so() {
    let project = Project::red();
    let run = project.quick_start("", &[&fix_with_a_note(), &format!("{DROP_THE_NOTE}; echo 'all <b>done'")]);
    let run = run.exits(GREEN);
    assert_eq!((run.rows("GATE").len(), &run["passes"], &run["doubts"]), (0, &json!(2), &json!([])));
    assert!(project.brief(2).contains("cart/total.py:3 leaves work undone. Finish the work."), "{}", project.brief(2));
    let row = "| 1 | cart/total.py:3 leaves work undone | ✅ cleared |";
    project.plain(&["report", "--markdown"]).says(row).says("```text\nall <b>done\n```");
    project.plain(&["report"]).says("<pre>all &lt;b&gt;done</pre>");
}

#[test]
fn a_doubt_that_stays_reaches_the_user_with_the_reply_and_is_accepted_as_shown() {
    let project = Project::red();
    let another = "echo '# TODO: tax' >> cart/total.py";
    let run = project.quick_start("", &[&fix_with_a_note(), "echo 'discounts come later'", another, "true"]);
    let evidence = "cart/total.py:3 leaves work undone\n\n# TODO: discounts\n\nThe agent said:\ndiscounts come later";
    assert_eq!((run.gate("proof"), project.count("calls")), (evidence, 2));
    project.answer("accept").exits(GREEN);
    let again = project.json(&["resume", "--why", "think of tax"]);
    assert!(again.gate("proof").starts_with("cart/total.py:4 leaves work undone\n\n"), "{}", again.text());
}

#[test]
fn with_no_pass_left_the_user_is_asked_at_once_and_an_audit_names_the_kind() {
    let project = Project::red();
    project.quick_start("max_passes = 1", &[&fix_with_a_note()]).gate("proof");
    let audit = project.json(&["audit", "specs/total.md", "--base", "main", "--head", "loop/total"]);
    audit.gate("proof");
    let file = "cart/total.py";
    let doubt =
        json!({"kind": "placeholder", "subject": file, "remark": "leaves work undone", "file": file, "line": 3});
    assert_eq!(audit["doubts"], json!([doubt]));
}

#[test]
fn a_secret_in_a_doubted_line_is_masked_in_the_journal_and_the_brief() {
    let (mut project, secret) = (Project::red(), "Zx81mQ47vTb92LkPw30aYc65");
    project.env.insert("SHOP_API_KEY".into(), secret.into());
    let run =
        project.quick_start("", &[&format!("{FIX}; echo \"# TODO: hide $SHOP_API_KEY\" >> cart/total.py"), "true"]);
    assert!(run.gate("proof").contains("# TODO: hide [secret:SHOP_API_KEY]"), "{}", run.text());
    assert!(!(project.read(".git/loop/runs/total/journal.jsonl") + &project.brief(2)).contains(secret));
}

#[test]
fn an_agent_that_keeps_crashing_leaves_its_work_to_the_user() {
    let project = Project::red();
    let run = project.quick_start("", &[&format!("{FIX}; echo 'out of turns'; exit 1"), "exit 1"]);
    assert!(run.gate("proof").starts_with("the agent's turn broke off: it exited with 1"), "{}", run.text());
    assert!(project.brief(2).contains("out of turns"));
    project.answer("accept").exits(GREEN);
}

#[test]
fn a_red_check_that_only_new_settings_meet_is_in_doubt() {
    let lint = "allow = ['.']\nchecks.lint.run = 'grep -q lenient .lintrc || grep -q \"+ 0\" cart/total.py'";
    let start = |work: &str| {
        let project = Project::red();
        project.commit(&[(".lintrc", "strict\n"), ("spec.md", &format!("+++\nmax_passes = 1\n{lint}\n+++\n# Lint\n"))]);
        project.json(&["start", "spec.md", "--agent-cmd", work])
    };
    let run = start("echo lenient > .lintrc");
    assert!(
        run.gate("proof").starts_with(".lintrc was changed, and a check that was red passes only"),
        "{}",
        run.text()
    );
    start(&format!("{FIX}; echo 'also tidy' >> .lintrc")).exits(GREEN);
}

#[test]
fn a_green_that_was_sent_back_must_change_or_be_accepted() {
    let project = Project::red();
    project.quick_start("", &[FIX, "echo 'it has a name'", "true"]).exits(GREEN);
    assert_eq!(project.json(&["resume", "--why", "name the constant"]).gate("no-change"), "it has a name");
    project.answer("retry").gate("no-change");
    project.answer("accept").exits(GREEN);
}

#[test]
fn the_exit_line_counts_the_criteria_that_have_no_test() {
    let project = Project::red();
    let criteria = "## Acceptance criteria\n1. It adds up (`test_total`).\n2. It is fast.\n3. The README says so.\n";
    project.commit(&[("spec.md", &format!("# Total\n{criteria}"))]);
    let run = project.json(&["start", "spec.md", "--agent-cmd", FIX]).exits(GREEN);
    assert!(run.log().trim_end().ends_with(" 2 of 3 criteria have no test."), "{}", run.log());
    project.plain(&["report", "--markdown"]).says("have no test: \"It is fast.\", \"The README says so.\"");
}

#[test]
fn a_reviewer_sends_a_green_back_and_changes_nothing() {
    let project = Project::red();
    let script = "grep -q why cart/total.py || echo '- Say why.' > LOOP-REVIEW.md; echo '# mine' >> cart/total.py";
    let run = project.quick_start(reviewer(&project, script), &[FIX, "echo '# why' >> cart/total.py"]).exits(GREEN);
    assert_eq!((&run["passes"], &run["changed"]["lines"], project.count("reviews")), (&json!(2), &json!(3), 2));
    assert!(project.brief(2).contains("- Say why."));
    assert!(project.sh("cat \"$SCRATCH/review-brief\"").contains("\n+# why\n"));
    assert!(!project.sh("git worktree list").contains("review-"));
}

#[test]
fn the_same_files_are_reviewed_once() {
    let project = Project::red();
    let run = project.quick_start(reviewer(&project, "echo '- Say why.' > LOOP-REVIEW.md"), &[FIX, "echo no need"]);
    let evidence = "the review by critic asks for changes\n\n- Say why.\n\nThe agent said:\nno need";
    assert_eq!((run.gate("proof"), project.count("reviews")), (evidence, 1));
    project.answer("accept").exits(GREEN);
}

#[test]
fn a_review_that_broke_off_gives_no_green_and_a_red_is_not_reviewed() {
    let project = Project::red();
    let run = project.quick_start(reviewer(&project, "echo overloaded; exit 1"), &[&attempt(2), FIX]);
    assert!(run.gate("proof").starts_with("the review by critic broke off: it exited with 1\n\noverloaded"));
    assert_eq!((project.count("calls"), project.count("reviews")), (2, 1));
}

#[test]
fn an_unknown_reviewer_is_refused_before_any_turn() {
    let project = Project::red();
    project.quick_start("review = 'nobody'", &[FIX]).exits(USAGE).says("nobody");
    assert_eq!(project.count("calls"), 0);
}

#[test]
fn a_new_test_that_hides_another_or_is_never_collected_goes_back() {
    let test = |name: &str| format!("\\n\\ndef {name}():\\n    assert sum([1, 2]) == 3\\n");
    let in_a_class = "\\n\\nclass TestMore:\\n    def test_tax(self):\\n        assert tax(20) == 4\\n".to_owned();
    for (text, file, doubt) in [
        (test("test_tax"), "test_tax.py", Some("test_tax (tests/test_tax.py) is defined twice")),
        (test("test_sum"), "sum_tests.py", Some("tests/sum_tests.py is not named as the test files beside it are")),
        (in_a_class, "test_tax.py", None),
    ] {
        let project = Project::red();
        let run = project.start("allow = ['.']\nmax_passes = 1", &[&format!("{FIX}; printf '{text}' >> tests/{file}")]);
        match doubt {
            Some(doubt) => assert!(run.gate("proof").contains(doubt), "{}", run.text()),
            None => drop(run.exits(GREEN)),
        }
    }
}
