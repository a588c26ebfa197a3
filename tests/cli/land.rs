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
    hook(&project, "commit-msg", "grep -q '^SHOP-[0-9]' \"$1\"");
    assert_refused(&project, "--message");
    project.plain(&["land", "-m", "SHOP-12 Add up"]).exits(GREEN);
    assert_landed_once(&project);
}

#[test]
fn the_subject_takes_the_form_that_the_hook_or_the_history_asks_for() {
    let project = finished("true");
    hook(&project, "commit-msg", "grep -q '^fix: [a-z]' \"$1\"");
    project.plain(&["land"]).exits(GREEN);
    assert_eq!(project.sh("git log -1 --format=%s"), "fix: add up exactly");

    let project = finished("true");
    project.sh("for n in 1 2 3; do git commit -q --allow-empty -m \"chore(ci): step $n\"; done");
    project.plain(&["land"]).exits(GREEN);
    assert_eq!(project.sh("git log -1 --format=%s"), "fix: add up exactly");
}

#[test]
fn a_fix_names_the_file_and_the_test() {
    let project = Project::red();
    project.json(&["fix", "--agent-cmd", FIX]).exits(GREEN);
    project.plain(&["land"]).exits(GREEN);
    let expected =
        "Fix total.py so that test_total passes\n\nFailed before, and passes now:\ntests/test_total.py::test_total\n";
    assert!(project.sh("git log -1 --format=%B").starts_with(expected));

    let project = Project::red();
    project.json(&["fix", "--agent-cmd", FIX]).exits(GREEN);
    project.sh("git mv tests/test_total.py tests/test_sums.py; git commit -qm 'Rename a test file'");
    project.json(&["rebase"]).exits(GREEN);
    project.plain(&["land"]).exits(GREEN);
    assert_eq!(project.sh("git log -1 --format=%s"), "Fix total.py so that test_total passes");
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
    assert_refused(&project, "making the commit failed");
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
    assert_refused(&project, "the pre-commit hook failed");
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

#[test]
fn a_file_with_a_caches_name_is_in_the_way_unless_git_ignores_it() {
    let project = Project::red();
    project.commit(&[("data/a", "1\n")]);
    project.quick_start("allow = ['.']", &[&format!("{FIX}; rm -r data; echo 3 > data")]).exits(GREEN);
    project.write(&[("data/.coverage.toml", "mine")]);
    assert_refused(&project, "uncommitted work in data/.coverage.toml");
}

#[test]
fn a_submodule_that_the_run_made_a_file_of_is_in_the_way() {
    let project = Project::red();
    project.sh("git init -q lib; git -C lib commit -q --allow-empty -m first; git add lib 2>&1; git commit -qm lib");
    project.quick_start("allow = ['.']", &[&format!("{FIX}; rm -rf lib; echo 3 > lib")]).exits(GREEN);
    project.write(&[("lib/mine", "mine")]);
    assert_refused(&project, "uncommitted work in lib/");
}

/// On Linux, a hard link stands for the second name that macOS gives a file when only the case differs.
#[test]
fn a_rename_that_changes_only_the_case_lands() {
    let project = finished("mv README.md x; mv x Readme.md");
    project.sh("echo Readme.md > .git/info/exclude; test -e Readme.md || ln README.md Readme.md");
    project.plain(&["land"]).exits(GREEN);
    assert_eq!(project.sh("git ls-files '*.md' ':!specs'; ls *.md; cat Readme.md"), "Readme.md\nReadme.md\n# cart");
}

#[test]
fn of_what_a_hook_stages_only_the_runs_own_files_are_committed() {
    let project = finished("true");
    project.sh("echo 'half written(' >> cart/tax.py; echo private > notes.txt");
    hook(&project, "pre-commit", "echo '# formatted' >> cart/total.py; git add -A");
    hook(&project, "post-commit", "git show --format= --name-only > \"$SCRATCH/seen\"");
    project.plain(&["land"]).exits(GREEN).says("also staged cart/tax.py, notes.txt");
    assert_eq!(project.await_file("seen"), "cart/total.py");
    assert!(project.sh("git show HEAD:cart/total.py").ends_with("# formatted"));
    assert_eq!(project.sh("git status --porcelain"), "M cart/tax.py\n?? notes.txt");
}

#[test]
fn a_hook_that_fixes_files_and_fails_runs_again() {
    let project = finished("echo '# note  ' >> cart/total.py");
    let fixer = "echo >> \"$SCRATCH/hooked\"; sed -i.bak 's/ *$//' cart/total.py; rm cart/*.bak; git diff --quiet";
    hook(&project, "pre-commit", fixer);
    project.plain(&["land"]).exits(GREEN).says("the checks run first");
    assert_landed_once(&project);
    assert!(project.read("cart/total.py").ends_with("# note\n"));
    assert_eq!(project.count("hooked"), 2);
}

#[test]
fn a_hooks_edit_that_breaks_the_check_does_not_land() {
    for ending in ["git add -u", "git diff --quiet"] {
        let project = finished("true");
        hook(&project, "pre-commit", &format!("{}; {ending}", attempt(7)));
        assert_refused(&project, "with the pre-commit hook's edits, total is not green");
    }
}

#[test]
fn a_hook_that_never_stops_fixing_is_given_up_on() {
    let project = finished("true");
    hook(&project, "pre-commit", "echo '# again' >> cart/total.py; exit 1");
    assert_refused(&project, "the pre-commit hook failed");
}

#[test]
fn hooks_run_as_they_do_for_git_commit() {
    let project = finished("true");
    let log = r#"echo "$(basename "$0") $# $2 $GIT_AUTHOR_EMAIL $GIT_EDITOR $(git branch --show-current)" >> "$SCRATCH/hooks""#;
    for name in ["pre-commit", "prepare-commit-msg", "commit-msg"] {
        hook(&project, name, &format!("{log}; [ -z \"$1\" ] || echo 'Seen-By: {name}  ' >> \"$1\""));
    }
    project.plain(&["land"]).exits(GREEN);
    assert!(project.sh("git log -1 --format=%B").ends_with("\nSeen-By: prepare-commit-msg\nSeen-By: commit-msg"));
    assert_eq!(project.sh("git reflog -1 --format=%gs"), "commit: Add up exactly");
    let ours = project.sh("cat \"$SCRATCH/hooks\"; rm \"$SCRATCH/hooks\"");
    assert_eq!(ours, project.sh("git commit -q --allow-empty -m x; cat \"$SCRATCH/hooks\""));
}

#[test]
fn no_line_of_the_message_is_too_long_but_the_given_title() {
    let project = Project::red();
    project.sh("rm -rf .git; git init -q --object-format=sha256");
    let (spec, name) = (format!("{}/total.md", "folder-".repeat(14)), "n".repeat(70));
    project.sh(&format!("mkdir $(dirname {spec}); cp {} {spec}", project.quick_spec("")));
    project.commit(&[]);
    project.json(&["start", &spec, "--name", &name, "--agent-cmd", FIX]).exits(GREEN);
    let title = "t".repeat(90);
    project.plain(&["land", "-m", &format!("{title}\n\n{}", "because ".repeat(30))]).exits(GREEN);
    let message = project.sh("git log -1 --format=%B");
    assert_eq!(message.lines().filter(|line| line.len() > 72).collect::<Vec<_>>(), [title]);
    let trailer = |key| project.sh(&format!("git log -1 '--format=%(trailers:key={key},valueonly,unfold)'"));
    assert_eq!((trailer("Loop-Run"), trailer("Loop-Spec").replace(' ', "")), (name, spec));
    project.sh("git commit -q --amend --no-edit --date=2001-01-01");
    project.plain(&["land"]).exits(GREEN).says("Already landed");
}

/// Runs `script` in the checkout while `land` waits in its first run of a hook.
fn land_while(project: &Project, slow_hook: &str, script: &str) -> Ran {
    let wait = r#"[ -e "$SCRATCH/in" ] && exit; echo > "$SCRATCH/in"; until [ -e "$SCRATCH/go" ]; do sleep 0.02; done"#;
    hook(project, slow_hook, wait);
    let landing = project.spawn(&["git-loop", "land"]);
    project.await_file("in");
    project.sh(&format!("{script}; touch \"$SCRATCH/go\""));
    landing.finish()
}

#[test]
fn a_commit_made_during_a_hook_is_landed_on() {
    for (slow_hook, add) in [("pre-commit", "README.md"), ("commit-msg", "README.md"), ("pre-commit", "-u")] {
        let project = finished("echo new > cart/new.txt");
        let teammate = format!("echo x >> README.md; git add {add}; git commit -qm teammate");
        land_while(&project, slow_hook, &teammate).exits(GREEN);
        assert_landed_once(&project);
        assert_eq!(
            project.sh("git log -2 --format=%s; git diff --name-only HEAD loop/total"),
            "Add up exactly\nteammate\nREADME.md"
        );
        assert_eq!(project.sh("git show --format= --name-only HEAD^").contains("total.py"), add == "-u");
    }
}

#[test]
fn a_switch_of_branches_during_a_hook_lands_nothing_on_either() {
    for switch in ["-c new", "other", "--force theirs", "--detach"] {
        let project = finished("echo new > cart/new.txt; rm README.md");
        project.sh("git switch -qc other; touch b; git add b; git commit -qm b; git switch -qc theirs");
        project.sh("echo '# theirs' >> cart/total.py; git commit -qam theirs; git switch -q main");
        let commits = || project.sh("git rev-list --branches HEAD | sort");
        let before = commits();
        land_while(&project, "pre-commit", &format!("git switch -q {switch}")).exits(RED).says("left main");
        assert_eq!((commits(), project.sh("git status --porcelain")), (before, String::new()), "{switch}");
    }
}

#[test]
fn a_stash_during_a_hook_leaves_no_revert_behind() {
    let project = finished("echo new > cart/new.txt");
    land_while(&project, "pre-commit", "git stash -qu").exits(GREEN);
    assert_landed_once(&project);
}

#[test]
fn an_edit_during_a_hook_is_neither_committed_nor_lost() {
    let project = finished("true");
    land_while(&project, "pre-commit", "echo '# mine' >> cart/total.py").exits(GREEN);
    assert_eq!(project.sh("git diff -U0 | tail -1; git diff --cached; git diff HEAD loop/total"), "+# mine");

    let project = finished("rm README.md");
    land_while(&project, "pre-commit", "echo mine > README.md; git switch -qc other").exits(RED).says("README.md");
    assert_eq!(project.sh("cat ~/.local/share/git-loop/*/set-aside/total/README.md README.md"), "mine\n# cart");
}

#[test]
fn edits_made_after_the_green_are_judged_or_left_out_by_name() {
    for before_landing in ["true", "git loop clean"] {
        for is_judged in [true, false] {
            let project = finished("echo '# debug' >> cart/total.py");
            let worktree = project.json(&["status"]).string("worktree").to_owned();
            project.sh(&format!("(cd {worktree}; sed -i.bak /debug/d cart/total.py; rm cart/*.bak); {before_landing}"));
            assert_refused(&project, "cart/total.py changed in");
            project.sh(if is_judged { "git loop resume; git loop land" } else { "git loop land --as-judged" });
            assert_eq!(project.read("cart/total.py").contains("debug"), !is_judged);
            project.plain(&["clean", "total"]).exits(GREEN);
            assert_eq!(project.sh("git branch --list loop/total").is_empty(), is_judged);
        }
    }
}

#[test]
fn a_run_that_was_reverted_lands_again() {
    for revert in ["git revert --no-edit HEAD", "git checkout -q HEAD^ .; git commit -qm undo"] {
        let project = finished("true");
        project.sh(&format!("git loop land; {revert}; echo x >> README.md; git commit -qam later"));
        project.plain(&["land"]).exits(GREEN).says("Landed on main");
        assert!(project.read("cart/total.py").contains("+ 0"));
        project.plain(&["land"]).exits(GREEN).says("Already landed");
    }
}

#[test]
fn a_fetched_green_is_checked_here_before_it_lands() {
    let ci = Project::red();
    let spec =
        ci.spec(r#"check = "echo >> $SCRATCH/checked; test ! -e $SCRATCH/broken && grep -q '+ 0' cart/total.py""#);
    let remote = ci.scratch.join("remote.git").display().to_string();
    ci.sh(&format!("git clone -q --bare . '{remote}'; git remote add origin '{remote}'"));
    ci.json(&["start", spec, "--agent-cmd", FIX]).exits(GREEN);
    ci.sh("git loop push; git loop clean; rm \"$SCRATCH/checked\"; git loop land");
    assert_eq!(ci.count("checked"), 0);

    let laptop = Project::empty();
    laptop.sh(&format!("git clone -q '{remote}' .; git loop fetch; touch \"$SCRATCH/broken\""));
    assert_refused(&laptop, "--trust");
    assert_eq!(laptop.count("checked"), 0);
    laptop.plain(&["land", "--trust"]).exits(RED).says("here, total is not green");
    assert_refused(&laptop, "is not green");
    laptop.sh("rm \"$SCRATCH/broken\"; git loop land");
    assert_landed_once(&laptop);
}

/// It needs a mount namespace, which not every machine grants.
#[test]
#[cfg(target_os = "linux")]
fn on_a_full_disk_it_changes_nothing_or_is_finished_by_a_repeat() {
    for full_from in ["the-start", "pre-commit", "commit-msg", "post-commit"] {
        let mut project = Project::red();
        if project.attempt("unshare -Urm mount -t tmpfs none \"$SCRATCH\"").code != 0 {
            return;
        }
        project.quick_spec("allow = ['.']");
        project.env.insert("AGENT".into(), format!("{FIX}; seq 40 > cart/new.txt; rm README.md").into());
        hook(&project, full_from, "cat /dev/zero > ../filler || true");
        let (before, said) = match full_from {
            "the-start" => (".git/hooks/the-start", "repeat the command"),
            _ => ("true", "to finish it, repeat: git loop land total"),
        };
        let script = format!(
            "mkdir ~/disk; mount -t tmpfs -o size=4m none ~/disk; cp -R . ~/disk/cart; cd ~/disk/cart
             git loop start specs/total.md --agent-cmd \"$AGENT\" >&2; {before}
             if git loop land >&2; then exit 1; fi
             rm ../filler .git/hooks/{full_from}; test {full_from} != the-start || git status --porcelain
             git loop land >&2; git status --porcelain; git diff HEAD loop/total; git log --format=%s --grep Loop-Run"
        );
        let ran = project.spawn(&["unshare", "-Urm", "sh", "-ec", &script]).finish().exits(0).says(said);
        assert_eq!(ran.out, "Add up exactly\n", "{full_from}");
    }
}
