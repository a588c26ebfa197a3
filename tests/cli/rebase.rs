//! `rebase`, merges made in the worktree, and conflict markers.

use serde_json::json;

use crate::harness::*;

/// Conflicts with [`FIX`].
const THEIRS: &str = "sed -i.bak 's/sum(prices)/sum(list(prices))/' cart/total.py; rm cart/total.py.bak; \
                      echo theirs >> README.md; git commit -qam theirs";
const RESOLVE: &str = "git show main:cart/total.py | sed 's/+ 1/+ 0/' > cart/total.py";

fn own_change(ran: Ran) -> Ran {
    assert_eq!(ran["changed"], json!({"files": ["cart/total.py"], "lines": 2}), "{}", ran.text());
    ran
}

#[test]
fn without_a_conflict_no_agent_is_paid_and_answers_hold() {
    let project = Project::red();
    project.quick_start("", &[&format!("{FIX}; {STRAY}")]).gate("bounds");
    project.answer("allow").exits(GREEN);
    project.commit(&[("README.md", "theirs\n")]);
    let before = project.state();
    let run = project.json(&["rebase"]).exits(GREEN);
    assert_eq!((run.string("base"), project.count("calls")), (&*project.sh("git rev-parse main"), 1));
    assert_eq!(run["changed"]["files"], json!(["cart/tax.py", "cart/total.py"]));
    assert_eq!((run.rows("REBASE").len(), project.state()), (1, before));
    project.sh("git merge-base --is-ancestor main loop/total");
    project.plain(&["rebase"]).exits(GREEN).says("already on main");
    assert!(!project.plain(&["land"]).exits(GREEN).text().contains("checks run first"));
    project.plain(&["rebase"]).exits(USAGE).says("already landed");
}

#[test]
fn a_conflict_gets_a_pass_of_its_own() {
    let project = Project::red();
    project
        .start("max_passes = 1", &[FIX, &format!("grep -q '^<<<<<<< .*the new base' cart/total.py; {RESOLVE}")])
        .exits(GREEN);
    project.sh(THEIRS);
    project.plain(&["land"]).exits(RED).says("git loop rebase total\n");
    own_change(project.json(&["rebase"]).exits(GREEN));
    assert!(project.brief(2).contains("hold conflict markers") && !project.brief(2).contains("What fails now"));
    project.plain(&["land"]).exits(GREEN);
    assert_eq!(project.read("cart/total.py"), "def total(prices):\n    return sum(list(prices)) + 0\n");
}

#[test]
fn a_red_on_the_new_base_gets_a_pass_too() {
    let project = Project::red();
    project.start("max_passes = 1", &[FIX, "echo 'EMPTY = total([])' >> cart/total.py"]).exits(GREEN);
    let test = "from cart import total\n\n\ndef test_empty():\n    assert total.total([]) == 1 or total.EMPTY == 0\n";
    project.commit(&[("tests/test_empty.py", test)]);
    project.plain(&["land"]).exits(RED).says("git loop rebase total");
    assert_eq!(project.json(&["rebase"]).exits(GREEN)["passes"], 2);
    assert!(project.brief(2).contains("test_empty") && project.brief(2).contains("on top of main"));
}

#[test]
fn markers_in_a_file_that_no_test_reads_are_never_green() {
    let project = Project::red();
    let passes =
        [&format!("{FIX}; echo mine >> README.md"), "echo '# tidy' >> cart/total.py", "true", "echo both > README.md"];
    project.quick_start("allow = ['cart/', 'README.md']", &passes).exits(GREEN);
    project.sh("echo theirs >> README.md; git commit -qam theirs");
    let run = project.json(&["rebase"]);
    run.gate("no-change");
    assert_eq!(run["gate"]["choices"], json!(["retry", "stop"]));
    assert!(run.rows("iteration")[1].contains("a conflict is not resolved in README.md"), "{}", run.log());
    project.answer("retry").exits(GREEN);
}

#[test]
fn markers_that_are_meant_can_be_accepted_and_a_tests_data_needs_no_answer() {
    let markers = |file| format!("printf '<<<<<<< HEAD\\na\\n=======\\nb\\n>>>>>>> x\\n' > {file}");
    let project = Project::red();
    project.quick_start("allow = ['.']", &[&format!("{FIX}; {}", markers("tests/merge.txt"))]).exits(GREEN);
    let project = Project::red();
    project.quick_start("allow = ['.']", &[&format!("{FIX}; {}", markers("GUIDE.md")), "true"]).gate("no-change");
    assert!(project.answer("accept").exits(GREEN).log().contains("accepted GUIDE.md as no conflict"));
}

#[test]
fn a_conflict_without_markers_is_not_passed_over() {
    let project = Project::red();
    project.quick_start("allow = ['.']", &[&format!("{FIX}; echo mine >> README.md"), "true"]).exits(GREEN);
    project.sh("git rm -q README.md; git commit -qm theirs");
    project.json(&["rebase"]).gate("no-change");
    assert!(project.brief(2).contains("git could not mark") && project.brief(2).contains("README.md"));
    project.commit(&[("NEWS", "more\n")]);
    project.json(&["rebase"]).gate("no-change");
    project.answer("accept").exits(GREEN);
}

#[test]
fn resolving_one_conflict_does_not_settle_another() {
    let project = Project::red();
    project.sh("printf 'a\\0' > logo.bin; git add logo.bin; git commit -qm logo");
    project.quick_start("allow = ['.']", &[&format!("{FIX}; printf 'b\\0' > logo.bin"), RESOLVE]).exits(GREEN);
    project.sh(&format!("printf 'c\\0' > logo.bin; {THEIRS}"));
    let run = project.json(&["rebase"]);
    run.gate("no-change");
    assert!(run["gate"]["question"].as_str().unwrap().contains("not resolved in logo.bin."));
}

#[test]
fn a_merge_that_drops_part_of_a_file_never_lands_as_a_revert() {
    let project = Project::red();
    project.sh("seq 9 > numbers; git add numbers; git commit -qm numbers");
    let run = project.quick_start("allow = ['.']", &[&format!("{FIX}; (echo mine; seq 2 9) > numbers")]).exits(GREEN);
    project.sh("(seq 8; echo theirs) > numbers; git commit -qam theirs");
    project.sh(&format!("git -C {} merge -q -s ours main", run.string("worktree")));
    project.json(&["resume"]).exits(GREEN);
    project.plain(&["land"]).exits(GREEN);
    assert_eq!(project.sh("xargs < numbers"), "mine 2 3 4 5 6 7 8 theirs");
}

#[test]
fn bounds_follow_a_file_that_the_branch_renamed() {
    let project = Project::red();
    project.quick_start("allow = ['cart/total.py', 'cart/tax.py']", &[&format!("{FIX}; {STRAY}")]).exits(GREEN);
    project.sh("git mv cart/tax.py cart/vat.py; git commit -qm rename");
    assert_eq!(project.json(&["rebase"]).exits(GREEN)["changed"]["files"], json!(["cart/total.py", "cart/vat.py"]));
}

#[test]
fn a_change_that_the_branch_has_already_needs_nothing_more() {
    let project = Project::red();
    project.start("", &[FIX]).exits(GREEN);
    project.sh(&format!("{FIX}; git commit -qam same"));
    let run = project.json(&["rebase"]).exits(GREEN).says("The new base has all of the change already");
    assert_eq!((&run["changed"]["lines"], project.count("calls")), (&json!(0), 1));
}

#[test]
fn it_follows_the_branch_that_it_started_from_unless_told() {
    let project = Project::red();
    project.quick_start("", &[FIX, RESOLVE.replace("main", "release").as_str()]).exits(GREEN);
    project.sh(&format!("git switch -qc release; {THEIRS}"));
    project.plain(&["rebase"]).exits(GREEN).says("already on main");
    project.plain(&["land"]).exits(RED).says("git loop rebase total --onto release");
    project.plain(&["rebase", "--onto", "nowhere"]).exits(USAGE).says("`nowhere` is not a commit");
    own_change(project.json(&["rebase", "--onto", "release"]).exits(GREEN));
    project.commit(&[("NEWS", "x\n")]);
    assert_eq!(project.json(&["rebase"]).exits(GREEN).string("base"), project.sh("git rev-parse release"));
}

#[test]
fn edits_in_the_worktree_and_a_cleaned_run_come_along() {
    let project = Project::red();
    let run = project.quick_start("", &[FIX]).exits(GREEN);
    project.sh(&format!("echo '# mine' >> {}/cart/total.py", run.string("worktree")));
    project.commit(&[("README.md", "one\n")]);
    assert_eq!(project.json(&["rebase"]).exits(GREEN)["changed"]["lines"], 3);
    project.plain(&["clean"]).exits(GREEN);
    project.commit(&[("README.md", "two\n")]);
    assert_eq!(project.json(&["rebase"]).exits(GREEN)["changed"]["lines"], 3);
}

#[test]
fn what_a_check_writes_is_still_no_part_of_the_change() {
    let project = Project::red();
    let settings = format!("check = \"grep -q '+ 0' cart/total.py || touch tests/failed.out; {QUICK_CHECK}\"");
    project.start(&settings, &[&format!("touch tests/failed.out; {FIX}")]).exits(GREEN);
    project.commit(&[("README.md", "theirs\n")]);
    own_change(project.json(&["rebase"]).exits(GREEN));
}

#[test]
fn a_manual_run_that_has_had_no_pass_keeps_its_edits() {
    let project = Project::red();
    let run = project.json(&["start", project.quick_spec(""), "--manual"]).exits(GREEN);
    let worktree = run.string("worktree");
    project.sh(&format!("cd {worktree}; {FIX}"));
    project.commit(&[("README.md", "theirs\n")]);
    assert_eq!(project.json(&["rebase"]).exits(GREEN)["awaits_step"], true);
    assert_eq!(
        project.sh(&format!("cd {worktree}; cat README.md; git status --porcelain")),
        "theirs\n M cart/total.py"
    );
    own_change(project.json(&["step"]).exits(GREEN));
}

#[test]
fn a_run_from_uncommitted_work_moves_to_the_files_as_they_are() {
    let project = Project::red();
    let spec = project.quick_spec("");
    project.write(&[("NOTES", "one\n")]);
    project.json(&["start", spec, "--dirty", "--agent-cmd", FIX]).exits(GREEN);
    project.write(&[("NOTES", "two\n")]);
    own_change(project.json(&["rebase"]).exits(GREEN));
    assert_eq!(project.sh("git show loop/total:NOTES"), "two");
    project.plain(&["land"]).exits(GREEN).says("as uncommitted edits");
}

#[test]
fn a_kill_between_any_two_lines_of_the_journal_loses_nothing() {
    for event in ["rebase-began", "rebased"] {
        let project = Project::red();
        project.quick_start("", &[FIX]).exits(GREEN);
        project.commit(&[("README.md", "theirs\n")]);
        project.json(&["rebase"]).exits(GREEN);
        let journal = ".git/loop/runs/total/journal.jsonl";
        project.sh(&format!("sed '/\"event\":{{\"{event}\"/q' {journal} > $SCRATCH/cut; cp $SCRATCH/cut {journal}"));
        let run = own_change(project.json(&["resume"]).exits(GREEN));
        assert_eq!((run.string("base"), project.count("calls")), (&*project.sh("git rev-parse main"), 1));
    }
}

#[test]
fn an_agents_merge_or_rebase_moves_the_base() {
    for merge in [
        format!("git merge -q main || {{ {RESOLVE}; git commit -qam merge; }}"),
        format!("git merge -q main || {RESOLVE}"),
        format!("git rebase -q main || {{ {RESOLVE}; git add -A; GIT_EDITOR=true git rebase --continue; }}"),
    ] {
        let project = Project::red();
        project.quick_start("", &[FIX, &format!("{merge}; git loop judge")]).exits(GREEN);
        project.sh(THEIRS);
        let run = own_change(project.json(&["resume", "--why", "merge main"]).exits(GREEN));
        assert_eq!((run.string("base"), &run["passes"]), (&*project.sh("git rev-parse main"), &json!(2)), "{merge}");
        project.sh("git merge-base --is-ancestor main loop/total");
        project.plain(&["land"]).exits(GREEN);
    }
}

#[test]
fn a_persons_merge_moves_the_base() {
    for finish in ["git commit -qam merge", "git add -A", "true"] {
        let project = Project::red();
        let run = project.quick_start("", &[FIX]).exits(GREEN);
        project.sh(THEIRS);
        project.sh(&format!("cd {}; git merge -q main || {{ {RESOLVE}; {finish}; }}", run.string("worktree")));
        own_change(project.json(&["resume"]).exits(GREEN));
        assert_eq!(project.sh(&format!("git -C {} status --porcelain", run.string("worktree"))), "");
        project.plain(&["land"]).exits(GREEN);
    }
}

#[test]
fn other_merges_leave_the_base_alone() {
    let project = Project::red();
    let passes =
        [FIX, "git merge -q --no-verify -s ours main; echo '# a' >> cart/total.py", "git merge -q --no-verify other"];
    let base = project.quick_start("", &passes).exits(GREEN).string("base").to_owned();
    project.sh("git switch -qc other; echo x > OTHER; git add OTHER; git commit -qm other; git switch -q main");
    project.commit(&[("README.md", "theirs\n")]);
    assert_eq!(project.json(&["resume", "--why", "again"]).exits(GREEN).string("base"), base);
    assert!(project.json(&["resume", "--why", "again"]).gate("bounds").contains("OTHER"));
}

#[test]
fn a_rebased_run_can_be_pushed_and_landed_elsewhere() {
    let project = Project::red();
    project.quick_start("", &[FIX, RESOLVE]).exits(GREEN);
    project.sh("git init -q --bare $SCRATCH/remote; git remote add origin $SCRATCH/remote; git loop push");
    project.sh(THEIRS);
    project.json(&["rebase"]).exits(GREEN);
    project.sh("git loop push; git push -q origin main; git clone -q -b main $SCRATCH/remote $SCRATCH/other");
    let landed =
        project.sh("cd $SCRATCH/other; git loop fetch >&2; git loop land total --trust >&2; git show --stat --format=");
    assert!(landed.starts_with("cart/total.py | 2") && landed.contains("1 file changed"), "{landed}");
}

#[test]
fn ticking_a_box_in_the_spec_is_no_change_and_in_bounds() {
    const TICK: &str = "sed -i.bak 's/\\[ \\]/[x]/' spec.md; rm spec.md.bak";
    let project = Project::red();
    project.commit(&[("spec.md", "# Add up\n\n- [ ] exactly\n")]);
    let start = |agent: &str| {
        project.json(&[
            "start",
            "spec.md",
            "--check",
            QUICK_CHECK,
            "--deny",
            "*.md",
            "--budget",
            "2",
            "--agent-cmd",
            agent,
        ])
    };
    start(&format!("{FIX}; {TICK}")).exits(GREEN);
    start(TICK).gate("no-change");
    start(&format!("{FIX}; {TICK}; echo more >> spec.md")).gate("bounds");
}
