//! `check`: one run at a time, on a tree that it can name.

use std::os::unix::fs::MetadataExt;

use crate::harness::*;

/// Says when it has started, then holds until released.
const HOLD: &str = "echo >> $SCRATCH/started; until [ -e $SCRATCH/go ]; do sleep 0.02; done";

fn configured(more: &str) -> Project {
    let project = Project::green();
    let config = format!("[checks.unit]\nrun = '{HOLD}'\n{more}\n[checks.lint]\nrun = 'true'\n");
    project.commit(&[(".gitloop.toml", &config)]);
    project
}

fn hold(project: &Project, flags: &[&str]) -> Running {
    project.sh("rm -f $SCRATCH/started $SCRATCH/go");
    let running = project.spawn(&[&["git-loop", "--json", "check", "unit"], flags].concat());
    project.await_file("started");
    running
}

fn release(project: &Project, running: Running) -> Ran {
    project.sh("touch $SCRATCH/go");
    running.finish()
}

fn quick(project: &Project, flags: &[&str]) -> Ran {
    project.json(&[&["check"], flags, &["--", "sh", "-c", QUICK_CHECK]].concat())
}

#[test]
fn a_detected_check_names_its_tree_and_whose_files_differ() {
    let project = Project::red();
    project.sh(STRAY);
    let ran = project.json(&["check"]).exits(RED);
    assert_eq!(ran.check()["failing"].to_string(), r#"["tests/test_total.py::test_total"]"#);
    let tree = ran.check()["tree"].as_str().unwrap();
    assert_eq!(project.sh(&format!("git diff --name-only HEAD {tree}")), "cart/tax.py");
    ran.says(&format!("cart/tax.py ({})", project.sh("id -un"))).says("git loop check --only PATH");
}

#[test]
fn the_lock_names_its_holder_in_every_worktree_and_in_status() {
    let project = configured("");
    let first = hold(&project, &[]);
    project
        .attempt("git worktree add -q $SCRATCH/other; cd $SCRATCH/other; git loop check unit")
        .exits(BUSY)
        .says(&first.pid());
    project.plain(&["check", "unit", "--commit", "HEAD"]).exits(BUSY);
    project.plain(&["check", "--", "sh", "-c", HOLD]).exits(BUSY);
    project.plain(&["status"]).exits(GREEN).says("unit").says(&first.pid());
    project.plain(&["check", "lint"]).exits(GREEN);
    release(&project, first).exits(GREEN);
}

#[test]
fn a_queued_check_is_about_the_tree_at_its_turn() {
    let project = configured("");
    let first = hold(&project, &["--snapshot"]);
    let second = project.spawn(&["sh", "-c", "git loop --json check --wait unit 2> $SCRATCH/said"]);
    assert!(project.await_file("said").contains("waiting for the lock"));
    project.sh(&format!("{STRAY}; git commit -qam meanwhile"));
    release(&project, first).exits(GREEN);
    let second = second.finish().exits(GREEN);
    assert_eq!(second.check()["tree"], project.sh("git rev-parse HEAD^{tree}"));
    assert_eq!(second.check()["uncommitted"].to_string(), "[]");
}

#[test]
fn what_moves_is_named_even_if_it_moves_back() {
    let project = configured("");
    for (write, moved) in [
        ("cp -p README.md $SCRATCH; echo x >> README.md; cp -p $SCRATCH/README.md .", r#"["README.md"]"#),
        ("echo x > new.py", r#"["new.py"]"#),
        ("git commit -q --allow-empty -m x", r#"["HEAD"]"#),
    ] {
        let running = hold(&project, &[]);
        project.sh(write);
        assert_eq!(
            release(&project, running).exits(INCONCLUSIVE).says("--snapshot").check()["moved"].to_string(),
            moved
        );
    }
}

#[test]
fn a_package_is_checked_in_its_directory_and_by_its_inputs() {
    let project = configured("inputs = ['cart/']\n[checks.place]\nrun = 'test -e total.py'\ncwd = 'cart'");
    let running = hold(&project, &[]);
    project.sh("echo x >> README.md; git commit -qam elsewhere");
    release(&project, running).exits(GREEN);
    project.sh("cd tests; git loop check place; git loop check --snapshot place");
}

#[test]
fn frozen_trees_settle_whose_red_it_is_and_leave_the_checkout_alone() {
    let project = Project::red();
    project.sh(&format!("{FIX}; git add -A; {}; echo x > cart/new.py; touch .git/index.lock", attempt(2)));
    let (before, index) = (project.state(), project.root.join(".git/index").metadata().unwrap().ino());
    quick(&project, &["--staged"]).exits(GREEN);
    quick(&project, &[]).exits(RED).says("+ 2");
    quick(&project, &["--snapshot"]).exits(RED).says("+ 2");
    quick(&project, &["--commit", "main"]).exits(RED).says("+ 1");
    let only = quick(&project, &["--only", "tests/../cart/new.py"]).exits(RED).says("+ 1");
    assert_eq!(only.check()["uncommitted"].to_string(), r#"["cart/new.py"]"#);
    quick(&project, &["--only", "nothing.py"]).exits(USAGE);
    assert_eq!((project.state(), project.root.join(".git/index").metadata().unwrap().ino()), (before, index));
}

#[test]
fn paths_in_a_frozen_checks_output_are_the_checkouts() {
    let project = Project::green();
    assert_eq!(project.sh("cd cart; git loop check --snapshot -- pwd"), project.sh("cd cart; pwd"));
}

#[test]
fn in_a_pre_commit_hook_it_checks_what_is_being_committed_from_the_first_commit_on() {
    let project = Project::empty();
    project.write(PROJECT);
    project.write(&[(".gitloop.toml", &format!("check = \"{QUICK_CHECK}\""))]);
    project.sh("git init -q; printf '#!/bin/sh\\ngit loop check --staged\\n' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit");
    project.plain(&["check"]).exits(RED);
    project.attempt(&format!("git add -A; {FIX}; git commit -qm red")).exits(1).says("+ 1");
    project.plain(&["check", "--snapshot"]).exits(GREEN);
    project.sh("git commit -qam green");
    project.sh(&format!("{}; git add -A; {STRAY}; git commit -qm tax cart/tax.py", attempt(2)));
    project.sh("git worktree add -q $SCRATCH/linked");
    project.attempt(&format!("cd $SCRATCH/linked; {}; git commit -qam red", attempt(3))).exits(1).says("+ 3");
    assert_eq!(project.sh("git log --format=%s; git status --porcelain"), "tax\ngreen\nM  cart/total.py");
}

#[test]
fn a_merge_with_conflicts_can_be_checked_but_has_no_staged_tree() {
    let project = Project::green();
    project.sh("git switch -qc side; echo a > README.md; git commit -qam a; git switch -q main; echo b > README.md; git commit -qam b; ! git merge side");
    let before = project.state();
    for flags in [&[][..], &["--snapshot"]] {
        assert_eq!(quick(&project, flags).exits(GREEN).check()["uncommitted"].to_string(), r#"["README.md"]"#);
    }
    quick(&project, &["--staged"]).exits(USAGE).says("unmerged");
    assert_eq!(project.state(), before);
    project.sh("git commit -qam merged; git rev-parse HEAD^2");
}

#[test]
fn a_look_at_names_alone_hides_no_edit_from_the_next_check() {
    let project = Project::red();
    for _ in 0..2 {
        project.sh("echo more >> cart/tax.py");
        project.json(&["check", "--commit", "HEAD", "--", "true"]).exits(GREEN);
        let tree = project.json(&["check", "--", "true"]).exits(GREEN).check()["tree"].clone();
        assert_eq!(project.sh(&format!("git show {tree}:cart/tax.py")), project.read("cart/tax.py").trim());
    }
}

#[test]
fn git_gets_no_copy_of_an_untracked_file() {
    let project = Project::red();
    project.sh("git lfs install --local; git lfs track '*.bin'");
    let spec = project.quick_spec("");
    project.sh("umask 077; echo secret > private.txt; echo secret too > a.bin; head -c 40000000 /dev/urandom > big");
    let is_seen = "cat private.txt a.bin; test -s big; git ls-files --error-unmatch private.txt";
    for flags in [&[][..], &["--snapshot"], &["--only", "."]] {
        let script = if flags.is_empty() { "true" } else { is_seen };
        let ran = project.json(&[&["check"], flags, &["--", "sh", "-ec", script]].concat()).exits(GREEN);
        assert_eq!(ran.check()["uncommitted"].to_string(), r#"["a.bin","big","private.txt"]"#);
    }
    project.plain(&["check", "--snapshot", "--", "sh", "-c", "echo secret >> private.txt"]).exits(INCONCLUSIVE);
    project.plain(&["check", "--commit", "HEAD", "--", "test", "!", "-e", "private.txt"]).exits(GREEN);
    project.json(&["start", spec, "--agent-cmd", FIX]).exits(GREEN);
    project.plain(&["land"]).exits(GREEN);

    let stored =
        "git cat-file --batch-all-objects --batch | grep -a ^secret; find .git -size +1000k; grep -rl ^secret .git ~";
    assert_eq!(project.sh(&format!("set +e; {stored}; true")), "");
    project.sh("git fsck --full --strict; git gc -q; git fsck; git gc -q --prune=now");
}

#[test]
fn an_untracked_file_is_stored_once_it_is_staged_and_staging_moves_nothing() {
    let project = configured("");
    project.sh("git config core.autocrlf true; printf 'a\\r\\n' > new.txt");
    let running = hold(&project, &[]);
    project.sh("git add -N new.txt");
    release(&project, running).exits(GREEN);
    let tree = project.json(&["check", "lint"]).exits(GREEN).check()["tree"].clone();
    assert_eq!(project.sh(&format!("git cat-file -s {tree}:new.txt")), "2");
    assert_eq!(tree, project.sh("git add -A; git write-tree"));
}

/// On Linux, a hard link stands for the second spelling by which macOS finds a file.
#[test]
fn a_name_that_the_disk_lists_decomposed_is_the_tracked_one() {
    let project = Project::with(&[("caf\u{e9}", "a"), ("\u{2126}", "ohm")]);
    project.sh("git config core.precomposeUnicode true; test -e cafe\u{301} || ln caf\u{e9} cafe\u{301}");
    project.write(&[("te\u{301}", "b")]);
    let composed = if project.root.join("t\u{e9}").exists() { "t\u{e9}" } else { "te\u{301}" };
    assert_eq!(project.json(&["check", "--", "true"]).check()["uncommitted"], serde_json::json!([composed]));
}
