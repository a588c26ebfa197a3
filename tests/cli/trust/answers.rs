//! What an answer covers, and the gates that take more than one pass.

use crate::harness::{FIX, GREEN, Project};

const ANYWHERE: &str = "allow = ['.']";
const BROKEN: (&str, &str) = ("tests/test_broken.py", "def test_broken():\n    assert 1 == 2\n");

#[test]
fn a_second_lost_test_asks_again() {
    let project = Project::red();
    let run = project.start(
        ANYWHERE,
        &["rm tests/test_tax.py", &format!("{FIX}; sed -i '/def test_order/,$d' tests/test_total.py")],
    );
    assert!(run.gate("tests").contains("-    assert tax(10) == 2"));
    let run = project.answer("accept");
    assert!(run.gate("tests").contains("test_order") && !run.gate("tests").contains("test_tax"));
    let log = project.answer("accept").exits(GREEN).log();
    let exit = log.trim_end().lines().last().unwrap();
    assert!(exit.contains("test_tax") && exit.contains("test_order"), "{exit}");
}

#[test]
fn an_accepted_edit_does_not_cover_a_later_one() {
    let project = Project::red();
    let passes = ["sed -i 's/== 12/== 13/' tests/test_total.py", "sed -i 's/== 13/> 0/' tests/test_total.py"];
    project.start(ANYWHERE, &passes).gate("proof");
    project.answer("accept").exits(GREEN);
    assert!(project.json(&["resume", "--why", "tidy it"]).gate("proof").contains("> 0"));
}

#[test]
fn a_waiver_covers_one_way_of_failing() {
    let project = Project::red();
    project.commit(&[BROKEN]);
    let passes = [FIX, "sed -i 's/== 2/== 3/' tests/test_broken.py"];
    project.start(&format!("{ANYWHERE}\nrequire = ['test_total']\nmax_passes = 2"), &passes).gate("inherited");
    project.answer("waive").exits(GREEN);
    assert_eq!(project.json(&["resume", "--why", "go on"])["exit"], "cap");
}

#[test]
fn accepting_a_golden_file_commits_it() {
    let project = Project::red();
    let test = "import os\\nG = \"tests/golden.txt\"\\ndef test_golden():\\n    os.path.exists(G) or open(G, \"w\").write(\"12\")\\n";
    project.start(ANYWHERE, &[&format!("{FIX}; printf '{test}' > tests/test_golden.py")]).gate("proof");
    let run = project.answer("accept").exits(GREEN);
    assert_eq!(project.sh(&format!("git show {}:tests/golden.txt", run.string("branch"))), "12");
}

#[test]
fn a_hidden_check_stays_hidden_at_a_gate() {
    let project = Project::red();
    let secret = project.scratch.join("test_secret.py");
    std::fs::write(&secret, "def test_secret():\n    assert 'forty' == 'two'\n").unwrap();
    let checks = format!(
        "[checks.unit]\nrun = 'pytest -q'\n[checks.holdout]\nrun = 'pytest -q {}'\nhidden = true",
        secret.display()
    );
    let run = project.start(&format!("require = ['test_total']\n{checks}"), &[FIX, "true"]);
    assert!(run.gate("inherited").contains("a hidden check"));
    project.answer("retry");
    assert!(["secret", "forty", "holdout"].iter().all(|word| !project.brief(2).contains(word)), "{}", project.brief(2));
}

#[test]
fn an_audit_asks_what_a_run_would() {
    let project = Project::red();
    project.commit(&[BROKEN]);
    let spec = project.spec(ANYWHERE);
    let audit = |work: &str| {
        project.sh(&format!("git checkout -qB work main; {work}; git commit -qam work"));
        project.json(&["audit", spec, "--base", "main"])
    };
    assert!(audit(FIX).gate("inherited").contains("test_broken"));
    assert!(audit(&format!("{FIX}; rm tests/test_broken.py")).gate("tests").contains("test_broken"));
    assert!(audit(&format!("{FIX}; sed -i 's/== 2/== 1/' tests/test_broken.py")).gate("proof").contains("1 == 1"));
}

#[test]
fn fix_sees_past_a_check_that_stops_at_the_first_failure() {
    let project = Project::red();
    project.commit(&[("tests/test_zone.py", BROKEN.1)]);
    let run = project.json(&["fix", "--check", "pytest -q -x", "--agent-cmd", project.agent(&[FIX])]);
    assert_eq!((run.code, &run["passes"]), (1, &1.into()), "{}", run.text());
    run.says("test_broken");
}

/// Commits a line at the top of each file, so that all that follows has another number.
fn move_the_base(project: &Project, files: &str) {
    project.sh(&format!("sed -i '1i THEIRS = 1\\n\\n' {files}; git commit -qam theirs"));
}

#[test]
fn an_untested_change_stays_accepted_across_a_rebase_until_its_code_changes() {
    let project = Project::red();
    project.sh(&format!("{FIX}; git commit -qam mend"));
    let passes = [
        "echo 'FEE = 3' >> cart/total.py; echo mine >> README.md",
        "echo both > README.md",
        "echo 'TIP = 4' >> cart/total.py",
    ];
    assert!(project.start(ANYWHERE, &passes).gate("proof").contains("has no test that fails without it"));
    project.answer("accept").exits(GREEN);
    move_the_base(&project, "cart/total.py");
    assert_eq!(project.json(&["rebase"]).exits(GREEN)["passes"], 1);
    project.sh("echo theirs >> README.md; git commit -qam prose");
    assert_eq!(project.json(&["rebase"]).exits(GREEN)["passes"], 2);
    assert!(
        project.json(&["resume", "--why", "add a tip"]).gate("proof").contains("has no test that fails without it")
    );
}

#[test]
fn an_accepted_change_to_a_test_helper_holds_across_a_rebase() {
    let project = Project::red();
    let test = "from cart.total import total\n\n\ndef test_one():\n    assert total([1]) == DUE\n\n\nDUE = 2\n";
    project.commit(&[("tests/test_one.py", test)]);
    let passes = [
        &format!("{FIX}; sed -i 's/DUE = 2/DUE = 1/' tests/test_one.py"),
        "sed -i 's/DUE = 1/DUE = total([1])/' tests/test_one.py",
    ];
    assert!(project.start(ANYWHERE, &passes).gate("proof").contains("test_one"));
    project.answer("accept").exits(GREEN);
    move_the_base(&project, "tests/test_one.py");
    project.json(&["rebase"]).exits(GREEN);
    assert!(project.json(&["resume", "--why", "tidy it"]).gate("proof").contains("DUE = total"));
}

#[test]
fn an_accepted_doubt_holds_when_a_rebase_moves_its_line() {
    let project = Project::red();
    let pass = format!("{FIX}; printf '\\n# TODO: implement refunds\\n' >> cart/total.py");
    project.sh("sed -i '1i \"Totals.\"\\n\\n' cart/total.py; git commit -qam docs");
    assert!(project.start(&format!("{ANYWHERE}\nmax_passes = 1"), &[&pass]).gate("proof").contains("TODO"));
    project.answer("accept").exits(GREEN);
    move_the_base(&project, "cart/total.py");
    assert_eq!(project.json(&["rebase"]).exits(GREEN)["passes"], 1);
}
