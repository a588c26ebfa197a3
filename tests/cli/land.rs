//! `land` commits a run whole, or changes nothing.

use crate::harness::*;
use crate::kills;

/// A green run that also makes these edits.
fn finished(edits: &str) -> Project {
    let project = Project::red();
    project.quick_start("allow = ['.']", &[&format!("{FIX}; {edits}")]).exits(GREEN);
    project
}

fn hook(project: &Project, name: &str, script: &str) {
    project.write(&[(&format!(".git/hooks/{name}"), &format!("#!/bin/sh\n{script}\n"))]);
    project.sh(&format!("chmod +x .git/hooks/{name}"));
}

#[track_caller]
fn assert_landed_once(project: &Project) {
    assert_eq!(project.sh("git log --format=%s --grep '^Loop-Run: total'").lines().count(), 1);
    assert!(project.read("cart/total.py").contains("+ 0"));
    assert_eq!(project.sh("git status --porcelain; find .git -name 'landing*' -o -name index.lock"), "");
    assert_eq!(project.json(&["status"])["landed"], true);
}

#[track_caller]
fn assert_refused(project: &Project, words: &str) {
    let before = project.state();
    project.plain(&["land"]).exits(RED).says(words);
    assert_eq!(project.state(), before);
}

#[test]
fn a_kill_at_any_point_is_finished_by_a_repeat() {
    let prepare = || {
        let project = finished("rm README.md; echo new > cart/new.txt");
        hook(&project, "pre-commit", "echo formatted > cart/new.txt; git add cart/new.txt");
        project
    };
    kills::at_each_point(prepare, &["land"], |project| {
        project.plain(&["land"]).exits(GREEN);
        assert_landed_once(project);
        assert_eq!(project.sh("git show HEAD:cart/new.txt; git ls-files README.md"), "formatted");
    });
}

#[test]
fn a_kill_in_a_slow_hook_is_finished_by_a_repeat() {
    for (name, kill) in [("pre-commit", "KILL -- -"), ("pre-commit", "KILL "), ("post-commit", "INT -- -")] {
        let project = finished("true");
        let slow = "echo '# formatted' >> cart/total.py; git add cart/total.py; echo > \"$SCRATCH/slow\"; sleep 1";
        let slow = if name == "pre-commit" { slow } else { "echo > \"$SCRATCH/slow\"; sleep 60" };
        hook(&project, name, slow);
        let landing = project.spawn(&["git-loop", "land"]);
        project.await_file("slow");
        project.sh(&format!("kill -s {kill}{}", landing.pid()));
        landing.finish();
        project.plain(&["land"]).exits(GREEN);
        assert_landed_once(&project);
    }
}

#[test]
fn locks_that_a_killed_commit_left_go_and_older_ones_stay() {
    let project = finished("true");
    hook(&project, "reference-transaction", "kill -s KILL 0");
    project.sh("touch .git/MERGE_RR.lock; sleep 0.05");
    project.spawn(&["git-loop", "land"]).finish().exits(-1);
    project.sh("rm .git/hooks/reference-transaction; test -f .git/HEAD.lock || touch .git/HEAD.lock");
    project.plain(&["land"]).exits(GREEN);
    assert_landed_once(&project);
    assert_eq!(project.sh("ls .git/*.lock"), ".git/MERGE_RR.lock");
}

#[test]
fn ctrl_c_in_a_hook_changes_nothing() {
    let project = finished("rm README.md; mkdir docs; echo new > docs/new.txt");
    hook(&project, "pre-commit", "echo > \"$SCRATCH/slow\"; sleep 60");
    let before = project.state();
    let landing = project.spawn(&["git-loop", "land"]);
    project.await_file("slow");
    project.sh(&format!("kill -s INT -- -{}", landing.pid()));
    landing.finish().exits(STOPPED);
    assert_eq!(project.state(), before);
    assert!(!project.root.join("docs").exists());
}

#[test]
fn a_file_torn_by_a_kill_is_written_again_but_a_later_edit_is_not() {
    let project = finished("true");
    hook(&project, "pre-commit", "kill -s KILL 0");
    project.spawn(&["git-loop", "land"]).finish().exits(-1);
    project.sh("rm .git/hooks/pre-commit; echo mine > cart/total.py");
    assert_refused(&project, "cart/total.py");
    project.sh("printf 'def tot' > cart/total.py");
    project.plain(&["land"]).exits(GREEN);
    assert_landed_once(&project);
}

#[test]
fn a_failing_hook_changes_nothing_and_what_it_wrote_is_kept() {
    let project = finished("echo new > cart/new.txt");
    project.sh("git show loop/total:cart/total.py > cart/total.py");
    hook(&project, "pre-commit", "echo reformatted > cart/new.txt; printf 'lint\\033[2J says no\\n'; exit 1");
    assert_refused(&project, "lint says no");
    assert_eq!(project.sh("cat ~/.local/share/git-loop/*/set-aside/total/cart/new.txt"), "reformatted");
}

#[test]
fn a_message_can_be_given_to_satisfy_a_hook() {
    let project = finished("true");
    hook(&project, "commit-msg", "grep -q '^fix: ' \"$1\"");
    assert_refused(&project, "--message");
    project.plain(&["land", "-m", "fix: add up"]).exits(GREEN);
    assert_landed_once(&project);
}

#[test]
fn a_daemon_that_a_hook_leaves_holds_nothing_up() {
    let project = finished("true");
    hook(&project, "post-commit", "sleep 120 & echo $! > \"$SCRATCH/daemon\"");
    project.plain(&["land"]).exits(GREEN);
    project.plain(&["land"]).exits(GREEN);
    project.sh("kill $(cat \"$SCRATCH/daemon\")");
}

#[test]
fn the_commit_is_signed_or_not_made() {
    let project = finished("true");
    project.sh("git config commit.gpgSign true; git config gpg.format ssh; git config user.signingKey ~/key");
    assert_refused(&project, "git commit failed");
    project.sh("ssh-keygen -q -t ed25519 -N '' -f ~/key");
    project.plain(&["land"]).exits(GREEN);
    assert!(project.sh("git cat-file commit HEAD").contains("BEGIN SSH SIGNATURE"));
}

#[test]
fn a_locked_index_is_refused_and_left_locked() {
    let project = finished("true");
    project.sh("touch .git/index.lock");
    assert_refused(&project, "index.lock");
    assert!(project.root.join(".git/index.lock").exists());
}

#[test]
fn work_in_other_files_stays_as_it_was() {
    let project = finished("true");
    project
        .sh("echo staged >> README.md; echo a > a; git add -A; echo unstaged >> README.md; echo b > b; git add -N b");
    let others = || project.sh("git status --porcelain; git diff; git diff --cached");
    let before = others();
    project.plain(&["land"]).exits(GREEN);
    assert_eq!(others(), before);
    assert_eq!(project.sh("git show --format= --name-only"), "cart/total.py");
}

#[test]
fn anything_in_the_way_is_refused() {
    let project = finished("mkdir docs; echo new > docs/new.txt");
    for (work, path) in [
        ("echo '# mine' >> cart/total.py; git add -u; git restore -s HEAD cart/total.py", "cart/total.py"),
        ("rm cart/total.py", "cart/total.py"),
        ("echo mine > docs", "docs"),
        ("ln -s cart docs", "docs"),
        ("mkdir docs; echo mine > docs/new.txt; echo new.txt > .git/info/exclude", "docs/new.txt"),
        ("mkdir -p docs/new.txt; echo mine > docs/new.txt/a.log", "docs/new.txt/a.log"),
    ] {
        project.sh(work);
        assert_refused(&project, &format!("uncommitted work in {path}"));
        project.sh("git reset -q --hard; git clean -qfdx");
    }
}

#[test]
fn files_and_directories_swap() {
    let project = Project::red();
    project.commit(&[("data/a", "1\n"), ("notes", "2\n")]);
    let swap = "rm -r data notes; echo 3 > data; mkdir notes; echo 4 > notes/b";
    project.quick_start("allow = ['.']", &[&format!("{FIX}; {swap}")]).exits(GREEN);
    hook(&project, "pre-commit", "exit 1");
    assert_refused(&project, "git commit failed");
    project.sh("rm .git/hooks/pre-commit; mkdir data/__pycache__; touch data/__pycache__/a.pyc");
    project.plain(&["land"]).exits(GREEN);
    assert_landed_once(&project);
    assert_eq!(project.sh("cat data notes/b"), "3\n4");
}

#[test]
fn landing_twice_makes_one_commit() {
    let project = finished("true");
    project.plain(&["land"]).exits(GREEN);
    project.sh("sed -i.bak 's/+ 0/+ 00/' cart/total.py; rm cart/*.bak; git commit -qam later");
    project.plain(&["land"]).exits(GREEN).says("Already landed");
    assert_landed_once(&project);
    assert_eq!(project.json(&["status"]).rows("LANDED").len(), 1);
}

#[test]
fn a_dirty_run_lands_as_edits_whatever_kills_it() {
    let prepare = || {
        let project = Project::red();
        let spec = project.quick_spec("");
        project.sh("echo '# mine' >> cart/total.py; echo staged >> README.md; git add README.md");
        project.json(&["start", spec, "--dirty", "--agent-cmd", FIX]).exits(GREEN);
        project
    };
    kills::at_each_point(prepare, &["land"], |project| {
        project.plain(&["land"]).exits(GREEN);
        assert_eq!(project.sh("git status --porcelain"), "M  README.md\n M cart/total.py");
        assert!(project.read("cart/total.py").ends_with("+ 0\n# mine\n"));
    });
    let project = prepare();
    project.sh("echo '# later' >> cart/total.py");
    assert_refused(&project, "changed after the run started");
}

#[test]
fn a_file_outside_a_sparse_checkout_lands_too() {
    let project = finished("echo more >> tests/notes.txt; echo '# tidy' >> specs/notes.txt");
    project.sh("git sparse-checkout set --sparse-index cart");
    project.plain(&["land"]).exits(GREEN);
    assert_landed_once(&project);
    assert_eq!(project.sh("git diff HEAD loop/total"), "");
    assert!(!project.root.join("tests/test_tax.py").exists());
}
