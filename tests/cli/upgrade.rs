//! Runs that version 0.1.0 began, taken to their end.
//!
//! Each fixture is a journal as that version wrote it, and its repository as `git fast-export` gives it. They are never
//! recorded again. The project is a cart whose total is one too high; the agent runs `$SCRATCH/pass-N.sh`.

use std::path::Path;

use git_loop::internals::{Journal, RunState};

use crate::harness::*;

const MEND_TAX: &str = "sed -i.bak 's,// [0-9],// 5,' cart/tax.py; rm cart/tax.py.bak";

fn begun_by_the_release(name: &str) -> Project {
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/fixtures/journals/v1-{name}"));
    let run = RunState::replay(&Journal::open(&fixture.with_extension("jsonl")).unwrap().entries).start.run;
    let (project, fixture) = (Project::empty(), fixture.display());
    project.sh(&format!(
        "git init -q; git fast-import --quiet < '{fixture}.history'; git reset -q --hard
        mkdir -p .git/loop/runs/{run}; cp '{fixture}.jsonl' .git/loop/runs/{run}/journal.jsonl
        printf {run} > .git/loop/latest-$(id -u)"
    ));
    project
}

#[test]
fn a_loss_is_accepted_at_the_tests_gate() {
    let project = begun_by_the_release("tests-gate");
    let run = project.answer("accept").exits(GREEN);
    assert!(run.log().contains("accepted the loss of tests/test_total.py::test_order."), "{}", run.log());
    project.plain(&["land"]).exits(0);
    assert!(project.read("cart/total.py").contains("+ 0"));
}

#[test]
fn a_test_is_missed_against_the_old_baseline_until_all_its_cases_are_back() {
    let project = begun_by_the_release("tests-gate");
    let restore = "git checkout main -- tests";
    project.agent(&["", &format!("{restore}; sed -i.bak 's/\\[1, 2\\])$/[1])/' tests/*.py; rm tests/*.bak"), restore]);
    assert!(project.answer("restore").gate("tests").contains("test_order ran 2 cases, and now runs 1"));
    assert_eq!(project.answer("restore").exits(GREEN)["passes"], 3);
}

#[test]
fn the_agent_tries_again_from_the_proof_gate() {
    let project = begun_by_the_release("proof-gate");
    project.agent(&["", &format!("git checkout main -- tests; {FIX}")]);
    assert_eq!(project.answer("retry").exits(GREEN)["passes"], 2);
}

#[test]
fn an_accepted_edit_holds_until_the_test_is_edited_again() {
    let project = begun_by_the_release("proof-gate");
    project.agent(&["", "echo '# a fifth' >> cart/tax.py", "sed -i.bak 's/== 13/> 12/' tests/*.py; rm tests/*.bak"]);
    project.answer("accept").exits(GREEN);
    assert_eq!(project.json(&["resume", "--why", "say why"]).exits(GREEN)["passes"], 2);
    assert!(project.json(&["resume", "--why", "once more"]).gate("proof").contains("test_total fails with"));
}

/// One of the waived tests is `Cart#total rounds`, which that version signed as `total rounds`.
#[test]
fn waivers_and_accepted_losses_hold_for_a_later_pass() {
    let project = begun_by_the_release("waived");
    project.agent(&["", "echo '# exact' >> cart/total.py", &MEND_TAX.replace("// 5", "// 1")]);
    let again = project.json(&["resume", "--why", "say why"]).exits(GREEN);
    assert!(again["passes"] == 2 && again.log().contains("waived Cart#total rounds"), "{}", again.log());
    // A waiver is for one way of failing.
    project.json(&["resume", "--why", "and the tax", "--max-passes", "3"]).exits(CAP);
}

#[test]
fn fix_goes_on_to_the_next_failure_of_the_old_baseline() {
    let project = begun_by_the_release("fix-cap");
    project.agent(&["", MEND_TAX, FIX]);
    let run = project.json(&["resume", "--max-passes", "2"]).exits(GREEN);
    assert_eq!((run.rows("TARGET").len(), &run["passes"]), (2, &3.into()), "{}", run.log());
}
