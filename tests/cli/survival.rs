//! Kills, hangs, floods, full disks, power cuts, and things deleted by hand.

use std::path::Path;

use crate::harness::*;
use crate::kills;

/// Leaves one child that ignores TERM and one that has left the process group, and waits.
const HANG: &str = r#"python3 -c 'import os, time; os.setsid(); print(os.getpid(), flush=True); time.sleep(60)' > "$SCRATCH/detached" &
trap '' TERM; sleep 60 & echo $! > "$SCRATCH/child"; wait"#;

fn children(project: &Project) -> [String; 2] {
    ["child", "detached"].map(|name| project.await_file(name))
}

/// A run at its cap, after one wrong pass that added a comment. The next pass is right.
fn capped() -> (Project, Ran) {
    let project = Project::red();
    let first = format!("{}; echo '# kept' >> cart/total.py", attempt(2));
    let run = project.quick_start("max_passes = 1", &[&first, FIX]).exits(CAP);
    (project, run)
}

#[track_caller]
fn assert_finishes(project: &Project) -> Ran {
    let run = project.json(&["resume", "--max-passes", "2"]).exits(GREEN);
    assert_eq!(run["passes"], 2);
    assert!(project.sh("git show loop/total:cart/total.py").ends_with("+ 0\n# kept"));
    run
}

#[test]
fn no_signal_leaves_an_agent_or_loses_an_edit() {
    for kill in ["INT -- -", "TERM ", "HUP ", "QUIT ", "KILL ", "KILL -- -"] {
        let project = Project::red();
        let agent = project.agent(&[&attempt(2), &format!("echo '# kept' >> cart/total.py; {HANG}")]);
        // The tests may run under `nohup`, whose ignored SIGHUP git loop would keep.
        let hears_hangups =
            "import os, signal as s, sys; s.signal(s.SIGHUP, s.SIG_DFL); os.execvp('git-loop', sys.argv[1:])";
        let start = ["python3", "-c", hears_hangups, "git-loop", "start", project.quick_spec(""), "--agent-cmd", agent];
        let runner = project.spawn(&start);
        let children = children(&project);
        project.sh(&format!("kill -s {kill}{}", runner.pid()));
        runner.finish();
        assert_eq!(project.json(&["status"])["exit"], "interrupted");
        // The next turn must not overlap with the dying one.
        project.agent(&["", &format!("if kill -0 {}; then exit 1; fi; {FIX}", children[0])]);
        assert_finishes(&project);
        assert!(!children.iter().any(|pid| is_alive(pid)), "{kill}");
    }
}

#[test]
fn a_killed_check_leaves_no_process_and_no_lock() {
    let project = Project::red();
    let check = format!("test -f \"$SCRATCH/child\" && exit; {HANG}");
    let runner = project.spawn(&["git-loop", "check", "--", "sh", "-c", &check]);
    let children = children(&project);
    runner.signal("KILL");
    runner.finish();
    project.plain(&["check", "--", "sh", "-c", &check]).exits(GREEN);
    assert!(!children.iter().any(|pid| is_alive(pid)));
}

#[test]
fn stop_returns_once_the_agent_is_gone() {
    for is_killed_first in [false, true] {
        let project = Project::red();
        let runner = project.spawn(&["git-loop", "start", project.quick_spec(""), "--agent-cmd", HANG]);
        let children = children(&project);
        if is_killed_first {
            runner.signal("KILL");
        }
        assert_eq!(project.json(&["stop"]).exits(GREEN)["exit"], "stopped");
        assert!(!children.iter().any(|pid| is_alive(pid)));
    }
}

#[test]
fn an_agent_that_hangs_times_out_and_one_that_reads_the_terminal_does_not_hang() {
    let project = Project::red();
    project.quick_start("agent_timeout = '1s'", &["trap '' TERM; sleep 60"]).exits(AGENT_FAILED).says("timed out");
    let agent = format!("(read -r line < /dev/tty); {FIX}");
    let on_a_terminal = "import pty, sys; sys.exit(pty.spawn(sys.argv[1:]))";
    let start = ["python3", "-c", on_a_terminal, "git-loop", "start", project.quick_spec(""), "--agent-cmd", &agent];
    project.spawn(&start).finish().exits(GREEN).says("Exit: green");
}

#[test]
fn a_kill_at_any_point_of_start_is_survived() {
    let prepare = || {
        let project = Project::red();
        project.quick_spec("");
        project
    };
    let start = ["start", "specs/total.md", "--agent-cmd", FIX];
    kills::at_each_point(prepare, &start, |project| {
        let has_run = project.json(&["status"])["run"] == "total";
        let run = project.json(if has_run { &["resume"] } else { &start }).exits(GREEN);
        assert_eq!((run.string("run"), run.rows("iteration").len()), ("total", 1));
        assert_eq!(project.sh("git fsck --no-dangling; git rev-list --count main..loop/total"), "1");
    });
}

#[test]
fn a_kill_at_any_point_of_answer_is_finished_by_a_repeat() {
    let prepare = || {
        let project = Project::red();
        let run = project.quick_start("", &[&format!("{FIX}; {STRAY}")]).exits(GATE);
        project.sh(&format!("echo '# by hand' >> {}/cart/tax.py", run.string("worktree")));
        project
    };
    kills::at_each_point(prepare, &["answer", "revert", "--why", "because"], |project| {
        let is_done = project.json(&["status"])["exit"] == "green";
        let run = if is_done { project.json(&["resume"]) } else { project.answer("revert") }.exits(GREEN);
        assert_eq!((&run["changed"]["lines"], run.rows("ANSWER").len()), (&2.into(), 1));
        assert!(project.sh("git log -p loop/total").contains("+# by hand"));
    });
}

#[test]
fn what_a_killed_setup_made_is_not_the_agents_work() {
    let project = Project::red();
    let in_the_runs_worktree =
        "case $PWD in */runs/*) test -f \"$SCRATCH/slow\" || { echo > \"$SCRATCH/slow\"; sleep 60; } esac";
    let spec = project.quick_spec(&format!("setup = '''echo x > generated.txt; {in_the_runs_worktree}'''"));
    let runner = project.spawn(&["git-loop", "start", spec, "--agent-cmd", FIX]);
    project.await_file("slow");
    runner.signal("KILL");
    runner.finish();
    assert_eq!(project.json(&["resume"]).exits(GREEN)["changed"]["files"], serde_json::json!(["cart/total.py"]));
}

#[test]
fn a_power_cut_that_blanks_the_last_objects_loses_nothing() {
    let objects = "for name in loop/total loop/total^{tree} loop/total:cart loop/total:cart/total.py; do \
                   git rev-parse $name | sed 's|..|.git/objects/&/|'; done";
    for (which, damage) in
        [("1p", "rm -f $f"), ("4p", "rm -f $f; : > $f"), ("3p", "rm -f $f"), ("p", "rm -f $f; : > $f")]
    {
        let (project, _) = capped();
        project
            .sh(&format!("for f in $({objects} | sed -n {which}); do {damage}; done; : > .git/refs/heads/loop/total"));
        assert_finishes(&project).says("had lost");
        project.sh("git reflog expire --expire=now --all; git fsck --no-dangling");
    }
}

#[test]
fn a_blank_object_that_no_snapshot_names_yet_is_written_again() {
    let (project, run) = capped();
    let fixed = format!("sed 's/+ 2/+ 0/' {}/cart/total.py | git hash-object -w --stdin", run.string("worktree"));
    project.sh(&format!("f=$({fixed} | sed 's|..|.git/objects/&/|'); rm -f $f; : > $f"));
    assert_finishes(&project);
    project.sh("git fsck --no-dangling");
}

const FORGET: &str =
    "git update-ref -d refs/heads/loop/total; git reflog expire --expire=now --all; git gc -q --prune=now";

#[test]
fn a_pruned_branch_comes_back_from_the_worktree() {
    let (project, _) = capped();
    project.sh(&format!("git loop check --commit main -- true; {FORGET}"));
    assert_finishes(&project);

    let project = Project::red();
    project.quick_start("", &[FIX]).exits(GREEN);
    project.sh(&format!("git loop check --commit main -- true; rm .git/worktrees/total-*/index; {FORGET}"));
    project.plain(&["land"]).exits(GREEN);
    assert!(project.read("cart/total.py").contains("+ 0"));
}

#[test]
fn what_a_check_wrote_is_accepted_even_after_gc() {
    let project = Project::red();
    let check = format!("({QUICK_CHECK}) && if ! test -e tests/total.golden; then echo 12 > tests/total.golden; fi");
    project.start(&format!("allow = ['cart/', 'tests/']\ncheck = \"{check}\""), &[FIX]).gate("proof");
    project.sh("git gc -q --prune=now");
    project.answer("accept").exits(GREEN);
    assert_eq!(project.sh("git show loop/total:tests/total.golden"), "12");
}

#[test]
fn the_proofs_trees_are_made_again_after_gc() {
    let project = Project::red();
    let new_test = "echo 'def test_none(): assert total([]) == 0' >> tests/test_total.py";
    let settings = "allow = ['cart/', 'tests/']\n[gates.mine]\nrun = 'false'";
    project.start(settings, &[&format!("{FIX}; {new_test}; echo 'x = 1' > tests/conftest.py")]).gate("mine");
    project.sh("git gc -q --prune=now");
    project.answer("continue").exits(GREEN);
}

#[test]
fn what_git_no_longer_has_is_named() {
    let project = Project::red();
    let run = project.quick_start("", &[FIX, FIX]).exits(GREEN);
    project.sh(&format!("git loop clean --all; {FORGET}"));
    project.plain(&["land"]).exits(RED).says("git no longer has").says(&run.string("head")[..10]);
    project.json(&["resume", "--why", "again"]).says("git no longer has").gate("no-change");
    project.answer("accept").exits(GREEN);
}

#[test]
fn a_damaged_worktree_is_mended() {
    let (checker, admin) = ("~/.local/share/git-loop/*/pool/checker-1-????????", ".git/worktrees");
    for damage in [
        format!("rm -rf {checker}"),
        format!("rm -rf {checker}/.git {checker}/cart {admin}/checker-1-*/locked"),
        format!("rm -rf {admin}"),
        format!("for f in {admin}/*/HEAD {admin}/*/index {admin}/*/loop/*; do [ -d $f ] || echo junk > $f; done"),
        format!("for f in {admin}/*/commondir {admin}/*/gitdir; do : > $f; done"),
        format!("for d in {admin}/*; do touch $d/index.lock $d/HEAD.lock; done; touch .git/refs/heads/loop/total.lock"),
        "rm -rf ~/.local/share/git-loop".into(),
    ] {
        let (project, _) = capped();
        project.sh(&damage);
        assert_finishes(&project);
        project.sh("git fsck --no-dangling");
    }
}

#[test]
fn a_moved_repository_takes_its_edits_along() {
    for afterwards in ["true", "git worktree repair"] {
        let (mut project, run) = capped();
        let edit = format!("echo by hand > {}/cart/mine.log", run.string("worktree"));
        project.sh(&format!("{edit}; mv ../cart ../moved; cd ../moved; {afterwards}"));
        project.root.set_file_name("moved");
        assert!(Path::new(assert_finishes(&project).string("worktree")).join("cart/mine.log").exists());
    }
}

/// The disk fills up at one moment of a run. It needs a mount namespace, which not every machine grants.
#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_costs_no_pass_and_no_edit() {
    let fill = "test -f \"$SCRATCH/full\" || { touch \"$SCRATCH/full\"; cat /dev/zero > ~/disk/filler || exit; }";
    for (on_it, in_check, in_agent) in
        [("data", fill, "true"), ("data", "true", fill), ("cart", fill, "true"), ("cart", "true", fill)]
    {
        let mut project = Project::red();
        if project.attempt("unshare -Urm mount -t tmpfs none \"$SCRATCH\"").code != 0 {
            return;
        }
        project.spec(&format!("check = '''{in_check}; {QUICK_CHECK}'''"));
        project.env.insert("AGENT".into(), format!("{}; {in_agent}; {FIX}", attempt(2)).into());
        let place =
            if on_it == "data" { "export XDG_DATA_HOME=~/disk/data" } else { "cp -R . ~/disk/cart; cd ~/disk/cart" };
        let script = format!(
            "mkdir ~/disk; mount -t tmpfs -o size=4m none ~/disk; {place}
             if git loop start specs/total.md --agent-cmd \"$AGENT\" >&2; then exit 1; fi
             rm ~/disk/filler; git fsck --no-dangling >&2; git loop resume --json"
        );
        let run = project.spawn(&["unshare", "-Urm", "sh", "-ec", &script]).finish();
        assert_eq!(run.exits(GREEN).says("free some disk space")["passes"], 1);
    }
}

fn repository_kilobytes(project: &Project) -> u32 {
    project.sh("du -sk .git/objects | cut -f1").parse().unwrap()
}

#[test]
fn too_much_to_store_gets_its_gate_and_every_answer_works() {
    let many = "mkdir junk; seq 6000 | (cd junk; split -a 4 -l 1)";
    for (flood, name) in [(many, "junk/"), ("head -c 40000000 /dev/urandom > junk", "junk")] {
        let project = Project::red();
        let passes = [&format!("{FIX}; {flood}"), "rm -r junk"];
        let evidence = project.quick_start("", &passes).gate("bounds").to_owned();
        assert!(evidence.starts_with(name) && evidence.lines().count() == 1, "{evidence}");
        project.answer("revert").exits(GREEN).says("set-aside/total");

        project.quick_start("", &passes).gate("bounds");
        project.answer("allow").gate("budget");
        project.answer("shrink").exits(GREEN);

        let run = project.quick_start("", &passes);
        project.answer("stop").exits(STOPPED);
        project.plain(&["clean"]).exits(GREEN).says("set-aside/total-3/junk");
        assert!(!Path::new(run.string("worktree")).exists() && repository_kilobytes(&project) < 1000);
    }
    let project = Project::red();
    project.quick_start("allow = ['.']", &[&format!("{FIX}; head -c 40000000 /dev/zero > junk")]).gate("budget");
    project.answer("raise").exits(GREEN);
    assert_eq!(project.sh("git cat-file -s loop/total:junk"), "40000000");
}

#[test]
fn a_large_file_of_the_users_or_of_a_check_is_never_stored() {
    let project = Project::red();
    let big = "head -c 40000000 /dev/urandom >";
    let spec = project.spec(&format!("check = '''{big} dump; {QUICK_CHECK}'''"));
    project.sh(&format!("{big} mine"));
    assert_eq!(project.json(&["check", "--", "true"]).exits(GREEN).check()["uncommitted"], serde_json::json!(["mine"]));
    project.json(&["start", spec, "--agent-cmd", FIX]).exits(GREEN);
    project.plain(&["land"]).exits(GREEN);
    project.plain(&["check", "--only", "README.md", "--", "sh", "-c", &format!("{big} other")]).exits(GREEN);
    project.plain(&["check", "--staged", "--", "test", "!", "-e", "other"]).exits(GREEN);
    assert!(repository_kilobytes(&project) < 1000);
}

#[test]
fn nobody_elses_escape_sequence_reaches_the_terminal() {
    const EVIL: &str = "\x1b[2J\x1b]0;x\x07\x1b[1A\r\x08\u{9b}2K\u{202e}";
    let mut project = Project::red();
    project.env.extend([("EVIL".into(), EVIL.into()), ("CLICOLOR_FORCE".into(), "1".into())]);
    let test =
        "import os, pytest\n@pytest.mark.parametrize('x', [os.environ['EVIL']])\ndef test_x(x): raise Exception(x)\n";
    let option =
        "[pytest]\npythonpath = .\ndisable_test_id_escaping_and_forfeit_all_rights_to_community_support = true\n";
    let settings = "+++\ncheck = 'pytest -q'\nallow = ['cart/']\n[gates.own]\nrun = 'echo \"$EVIL\"; false'\n+++";
    let spec = format!("{settings}\n# Title {EVIL} here\n");
    project.commit(&[("tests/test_x.py", test), ("pytest.ini", option), ("spec.md", &spec)]);
    project.sh("touch \"left out $EVIL\"");
    let ask = "printf 'Which%s?\\n\\n> %s\\n\\n- one%s\\n- two\\n' \"$EVIL\" \"$EVIL\" \"$EVIL\" > LOOP-QUESTION.md";
    let agent = project.agent(&[
        &format!("echo \"$EVIL\"; {ask}"),
        "echo x > \"a$EVIL\"; echo x > \"b$EVIL.log\"; echo x > \"cart/$EVIL\"",
    ]);
    let why = format!("why {EVIL}");
    let colours = regex::Regex::new("\x1b\\[[0-9;]*m").unwrap();
    for (args, code) in [
        (&["start", "spec.md", "--agent-cmd", agent][..], GATE),
        (&["note", &why], GREEN),
        (&["answer", EVIL, "--why", &why], USAGE),
        (&["answer", "A", "--why", &why], GATE),
        (&["status"], GREEN),
        (&["status", "--json"], GREEN),
        (&["answer", "revert", "--why", &why], GATE),
        (&["answer", "stop", "--why", &why], STOPPED),
        (&["status", EVIL], USAGE),
        (&["list"], GREEN),
        (&["log"], GREEN),
        (&["diff", "--stat"], GREEN),
        (&["clean"], GREEN),
    ] {
        let shown = project.plain(args).exits(code).text();
        let is_unsafe = |it: char| !matches!(it, '\n' | '\t') && git_loop::internals::is_unsafe(it);
        assert!(!colours.replace_all(&shown, "").contains(is_unsafe), "{args:?}: {shown:?}");
    }
}

#[test]
fn a_torn_journal_is_mended_and_a_damaged_or_newer_one_is_refused() {
    let journal = ".git/loop/runs/total/journal.jsonl";
    let (project, _) = capped();
    let whole = project.read(journal);
    let mut lines: Vec<_> = whole.split_inclusive('\n').collect();
    lines[3] = "{\"at\": \n";
    let newer = whole.replacen("\"journal\":1", "\"journal\":2", 1).replacen("git-loop 0.", "git-loop 9.", 1) + "{}\n";
    for (text, words) in [(lines.concat(), "line 4 of the journal is damaged"), (newer, "git-loop 9.")] {
        project.write(&[(journal, &text)]);
        for command in ["status", "resume", "land", "stop"] {
            project.plain(&[command]).exits(USAGE).says(words);
        }
        project.plain(&["list"]).exits(GREEN).says(words);
        assert_eq!(project.read(journal), text);
    }
    project.write(&[(journal, &format!("{whole}{{\"at\": \"20\0\0\0"))]);
    assert_finishes(&project);
}
