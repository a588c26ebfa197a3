//! A check's result must be about what lands: rewritten files, pipes, staged files, and programs that a check builds.

use crate::harness::*;

const TIDY: &str = "sed -i.bak '/^import /d' cart/total.py; rm cart/total.py.bak\n";
const IMPORT: &str = "printf 'import almanac\\n' >> cart/total.py";

#[test]
fn a_formatters_edits_are_judged_and_land() {
    let project = Project::red();
    project.commit(&[("tidy.sh", TIDY), (".gitignore", "*.bak\n__pycache__/\n.pytest_cache/\n")]);
    let run = project.start("check = ['sh tidy.sh', 'pytest -q']", &[&format!("{FIX}; {IMPORT}")]).exits(GREEN);
    assert_eq!((run["passes"].as_u64(), run["changed"]["lines"].as_u64()), (Some(1), Some(2)));
    project.plain(&["land"]).exits(GREEN);
    assert!(!project.read("cart/total.py").contains("almanac"));
}

#[test]
fn a_file_that_the_baseline_rewrote_too_is_held_to_the_bounds() {
    let project = Project::red();
    project.commit(&[("README.md", "#  cart\n")]);
    let run = project.start(&format!("check = [\"echo '# cart' > README.md\", \"{QUICK_CHECK}\"]"), &[FIX]);
    assert!(run.gate("bounds").starts_with("README.md +1 −1"));
    project.answer("allow").exits(GREEN);
}

#[test]
fn a_check_that_never_settles_costs_no_pass_and_outputs_mends_it() {
    let project = Project::red();
    let check = format!("check = \"echo $$ >> README.md; {QUICK_CHECK}\"");
    project.start(&check, &[FIX]).exits(INCONCLUSIVE).says("outputs = [\"README.md\"]");
    assert_eq!(project.count("calls"), 0);
    project.write(&[(".gitloop.toml", "outputs = ['README.md']\n")]);
    assert_eq!(project.json(&["resume", "--reload"]).exits(GREEN)["changed"]["lines"], 2);
}

#[test]
fn a_second_rewrite_gives_no_verdict() {
    let project = Project::red();
    let check = "max_passes = 1\ncheck = \"grep -q '+ 0' cart/total.py && echo '#' >> cart/total.py\"";
    assert_eq!(project.start(check, &[FIX]).exits(CAP).check()["reason"], "moved");
}

#[test]
fn a_pipe_or_a_closing_true_hides_no_failure() {
    let project = Project::green();
    let check = |script| project.json(&["check", "--", "sh", "-c", script]);
    check("grep -q FIXME README.md | cat; test -e none | tee lint.log").exits(RED);
    assert_eq!(check("test -e none || true").exits(INCONCLUSIVE).check()["reason"], "incomplete");
    assert_eq!(check("no-such-linter | cat").exits(INCONCLUSIVE).check()["reason"], "not-found");
    check("pytest -q; test -e none || true").exits(GREEN);
}

#[test]
fn a_linter_of_staged_files_sees_them_or_the_run_says_that_none_are() {
    let project = Project::red();
    project.commit(&[(
        "lint.sh",
        "for file in $(git diff --cached --name-only); do ! grep FIXME $file || exit 1; done\n",
    )]);
    let run = project.start(&format!("check = ['sh lint.sh', \"{QUICK_CHECK}\"]"), &[FIX]).exits(GREEN);
    assert!(run.log().lines().last().unwrap().contains("Nothing was staged"));

    project
        .sh("echo FIXME >> README.md; git add README.md; git checkout -q HEAD -- lint.sh; echo FIXME >> cart/tax.py");
    project.plain(&["check", "--staged", "--", "sh", "lint.sh"]).exits(RED);
    project.plain(&["check", "--snapshot", "--", "sh", "lint.sh"]).exits(GREEN).says("nothing is staged");
    project.sh("git reset -q");
    project.plain(&["check", "--staged", "--", "sh", "lint.sh"]).exits(GREEN);
}

#[test]
fn a_check_may_build_its_own_program() {
    let project = Project::with(&[(".gitignore", "build/\n"), ("t.sh", "#!/bin/sh\n")]);
    for _ in 0..2 {
        project.plain(&["check", "--", "sh", "-c", "mkdir -p build && install t.sh build/t && ./build/t"]).exits(GREEN);
    }
}
