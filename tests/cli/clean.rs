//! `clean` gives disk back, and loses no work.

use std::path::Path;

use crate::harness::*;
use crate::kills;

const DATA: &str = "~/.local/share/git-loop";

fn in_worktree(project: &Project, run: &Ran, script: &str) -> String {
    project.sh(&format!("cd {}; {script}", run.string("worktree")))
}

fn worktrees(project: &Project) -> usize {
    project.sh("git worktree list").lines().count() - 1
}

#[test]
fn the_agents_ignored_files_move_aside_and_a_persons_stay() {
    let project = Project::red();
    project.commit(&[(".gitignore", "*.log\nout/\n__pycache__\n")]);
    let litter = "mkdir -p out/deep __pycache__; echo built > out/deep/a; echo said > agent.log; touch __pycache__/a";
    let run = project.quick_start("", &[&format!("{FIX}; {litter}")]).exits(GREEN);
    in_worktree(&project, &run, "sleep 0.05; echo mine > cart/mine.log; echo '# mine' >> cart/total.py");

    project.plain(&["clean"]).exits(GREEN).says("cart/mine.log").says("set-aside/total/out");
    assert_eq!(in_worktree(&project, &run, "find . -mindepth 1"), "./cart\n./cart/mine.log");
    assert_eq!(
        project.sh(&format!("cd {DATA}/*/set-aside/total; cat agent.log out/deep/a; ls")),
        "said\nbuilt\nagent.log\nout"
    );
    assert!(project.sh("git show loop/total:cart/total.py").ends_with("# mine"));
    project.plain(&["clean", "total"]).exits(GREEN);
    assert_eq!(in_worktree(&project, &run, "cat cart/mine.log"), "mine");
}

#[test]
fn what_was_copied_goes_unless_a_person_changed_it() {
    let project = Project::red();
    project.commit(&[(".gitignore", "data/\n.env\nmade.txt\n")]);
    project.write(&[("data/a", "a"), ("data/b", "b"), (".env", "A=1")]);
    let run = project.quick_start("copy = ['data/', '.env']\nsetup = 'echo x > made.txt'", &[FIX]).exits(GREEN);
    in_worktree(&project, &run, "sleep 0.05; echo mine > data/b; echo new > data/c");
    project.plain(&["clean"]).exits(GREEN);
    assert_eq!(in_worktree(&project, &run, "find . -type f | sort"), "./data/b\n./data/c");
}

/// A manual run whose worktree has copies, and files from `setup`, of which git ignores only some.
fn provisioned_run() -> (Project, Ran) {
    let project = Project::red();
    project.commit(&[(".gitignore", "data/\n.env\nmade.txt\n")]);
    let settings = "copy = ['data/', '.env', 'key.pem']\nsetup = 'echo x > made.txt; echo x > generated.txt'";
    let spec = project.quick_spec(settings);
    project.write(&[("data/a", "a"), ("data/b", "b"), (".env", "A=1"), ("key.pem", "k")]);
    let run = project.json(&["start", spec, "--manual"]).exits(GREEN);
    (project, run)
}

const WITHOUT_HASH: &str = "sed -E 's,-[0-9a-f]{8}/,/,'";
const RECORD: &str = "$(echo .git/worktrees/total-*)/loop/prepared.json";

/// The fixtures are never recorded again: they are what version 0.1 left on users' disks.
#[test]
fn a_worktree_that_version_0_1_provisioned_is_finished_and_cleaned() {
    let (project, run) = provisioned_run();
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/provisioned-v1");
    project.sh(&format!("cp '{}'/*.json $(dirname {RECORD})", fixtures.display()));
    in_worktree(&project, &run, &format!("sleep 0.05; echo mine > data/b; echo A=2 > .env; sleep 0.05; {FIX}"));
    project.plain(&["step"]).exits(GREEN);
    project.plain(&["clean"]).exits(GREEN);
    assert_eq!(project.sh("git diff --name-only main loop/total"), "cart/total.py");
    // That version's record cannot show that nobody has edited what `setup` made.
    assert_eq!(in_worktree(&project, &run, "find . -type f | sort"), "./.env\n./data/b\n./generated.txt\n./made.txt");
}

#[test]
fn an_edit_to_a_copy_is_kept_although_the_record_was_written_again() {
    let (project, run) = provisioned_run();
    in_worktree(&project, &run, "sleep 0.05; echo mine > data/b; sleep 0.05");
    project.sh(&format!("echo >> {RECORD}"));
    project.plain(&["stop"]);
    project.plain(&["clean", "total"]).exits(GREEN);
    assert_eq!(in_worktree(&project, &run, "find . -type f"), "./data/b");
}

#[test]
fn with_a_damaged_record_no_copy_is_committed_or_deleted() {
    let (project, run) = provisioned_run();
    in_worktree(&project, &run, FIX);
    project.sh(&format!(": > {RECORD}"));
    project.plain(&["step"]).exits(INCONCLUSIVE).says("prepared.json");
    project.plain(&["clean", "total"]).exits(INCONCLUSIVE).says("prepared.json");
    assert_eq!(project.sh("git diff --name-only main loop/total"), "");
    assert_eq!(in_worktree(&project, &run, "cat key.pem"), "k");
}

#[test]
fn a_recycled_worktree_shows_nothing_of_its_last_tenant() {
    let listing = "find . ! -name .git -exec ls -ld {} + | awk '{ print $1, $2, $NF }' | sort; git ls-files -v; git status --porcelain --ignored";
    let project = Project::red();
    let spec = project.quick_spec("allow = ['.']");
    let fresh = in_worktree(&project, &project.json(&["start", spec, "--manual"]).exits(GREEN), listing);
    for (marks, is_recycled) in [
        (
            "echo x > a.log; echo x > new; mkdir -p empty/er; chmod 400 README.md; ln cart/tax.py \"$SCRATCH\"; mkfifo pipe",
            true,
        ),
        ("mkdir own; echo '*' > own/.gitignore; git init -q nested; rm pytest.ini", true),
        ("chmod 700 cart", false),
        ("git update-index --skip-worktree README.md", true),
    ] {
        let run = project.json(&["start", spec, "--agent-cmd", &format!("{FIX}; {marks}")]);
        project.plain(&["clean", run.string("run")]).exits(GREEN);
        assert!(!Path::new(run.string("worktree")).exists());
        assert_eq!(project.attempt(&format!("ls {DATA}/*/spares/1/files")).code == 0, is_recycled, "{marks}");
        assert_eq!(in_worktree(&project, &project.json(&["start", spec, "--manual"]).exits(GREEN), listing), fresh);
    }
}

#[test]
fn a_kill_at_any_point_is_finished_by_a_repeat() {
    for persons in ["true", "echo mine > mine.log"] {
        let prepare = || {
            let project = Project::red();
            let run = project.quick_start("", &[&format!("{FIX}; echo said > agent.log")]).exits(GREEN);
            project.plain(&["land"]).exits(GREEN);
            in_worktree(&project, &run, &format!("sleep 0.05; echo left > README.md; {persons}"));
            project
        };
        kills::at_each_point(prepare, &["clean"], |project| {
            project.plain(&["clean"]).exits(GREEN);
            assert_eq!(project.sh("git show loop/total:README.md; git rev-list --count main..loop/total"), "left\n2");
            assert_eq!(project.sh(&format!("cat {DATA}/*/set-aside/total/agent.log")), "said");
            let left = project.sh(&format!("cd {DATA}/*/runs; find . -type f | {WITHOUT_HASH}"));
            assert_eq!(left, if persons == "true" { "" } else { "./total/mine.log" });
            assert_eq!(worktrees(project), 1);
        });
    }
}

#[test]
fn a_run_goes_on_after_clean_with_all_its_work() {
    let project = Project::red();
    let run = project.quick_start("max_passes = 1", &[&attempt(2), FIX]).exits(CAP);
    let by_hand = "echo '# committed' >> cart/total.py; git commit -qam 'By hand'; echo '# left' >> cart/total.py";
    in_worktree(&project, &run, &format!("sleep 0.05; {by_hand}; echo mine > mine.log"));
    project.plain(&["clean"]).exits(GREEN);
    project.json(&["resume", "--max-passes", "2"]).exits(GREEN).says("set-aside/total");
    assert!(project.sh("git show loop/total:cart/total.py").ends_with("+ 0\n# committed\n# left"));
    assert!(project.sh("git log --format=%s loop/total").contains("By hand"));
    assert_eq!(project.sh(&format!("cat {DATA}/*/set-aside/total/mine.log")), "mine");
}

#[test]
fn a_branch_that_was_rewritten_after_clean_is_not_overwritten() {
    let project = Project::red();
    project.quick_start("max_passes = 1", &[&attempt(2), FIX]).exits(CAP);
    project.plain(&["clean"]).exits(GREEN);
    let amended = project.sh("git switch -q loop/total; git commit -q --amend -m mine; git rev-parse HEAD");
    project.plain(&["resume", "--max-passes", "2"]).exits(USAGE).says("is checked out");
    project.sh("git switch -q main");
    project.plain(&["resume"]).exits(GREEN).says("had been rewritten");
    assert_eq!(project.sh(&format!("git branch --contains {amended}")), format!("loop/total-at-{}", &amended[..10]));
}

#[test]
fn a_branch_goes_only_while_its_landing_stands() {
    for (afterwards, is_deleted) in [
        ("true", true),
        ("git commit -q --amend --no-edit --date=2001-01-01", true),
        ("git reset -q --hard HEAD^", false),
        ("git tag kept; git reset -q --hard HEAD^", true),
        ("git branch loop/another; git reset -q --hard HEAD^", false),
        ("git switch -q --detach; git branch -qf main HEAD^", false),
        ("git checkout -q HEAD^ cart; git commit -q --amend --no-edit --allow-empty", false),
    ] {
        let project = Project::red();
        project.quick_start("", &[FIX]).exits(GREEN);
        project.plain(&["land"]).exits(GREEN);
        project.sh(afterwards);
        project.plain(&["clean"]).exits(GREEN);
        assert_eq!(project.sh("git branch --list loop/total").is_empty(), is_deleted, "{afterwards}");
    }
}

#[test]
fn edits_in_a_worktree_that_lost_its_link_are_committed() {
    let project = Project::red();
    let run = project.quick_start("", &[FIX]).exits(GREEN);
    in_worktree(&project, &run, "echo left > README.md; rm .git");
    project.plain(&["clean"]).exits(GREEN);
    assert_eq!(project.sh("git show loop/total:README.md"), "left");
    assert!(!Path::new(run.string("worktree")).exists());
}

#[test]
fn list_accounts_for_the_disk_and_clean_all_frees_it() {
    let project = Project::red();
    project.quick_start("", &[&format!("{FIX}; {STRAY}; echo said > agent.log")]).exits(GATE);
    project.plain(&["list"]).says("git loop list --disk");
    let parts = |ran: Ran| {
        ran["disk"].as_array().unwrap().iter().map(|it| it["what"].to_string()).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(
        parts(project.json(&["list", "--disk"])),
        r#""runs' worktrees" "checkers" "scratch" "records" "checks' output""#
    );
    assert_eq!(parts(project.json(&["clean", "--all"])), r#""files set aside" "records""#);
    assert_eq!(worktrees(&project), 0);
}

#[test]
fn clean_all_tidies_up_after_a_move() {
    let mut project = Project::red();
    let run = project.quick_start("", &[FIX]).exits(GREEN);
    in_worktree(&project, &run, "echo left > README.md");
    project.sh("mv ../cart ../moved");
    project.root.set_file_name("moved");
    project.plain(&["clean", "--all"]).exits(GREEN);
    assert_eq!(project.sh("git show loop/total:README.md"), "left");
    assert_eq!(worktrees(&project), 0);
    assert!(!project.sh(&format!("ls {DATA}")).contains("cart"));
}

#[test]
fn clean_all_keeps_only_the_work_of_a_deleted_repository() {
    let mut project = Project::red();
    let run = project.quick_start("", &[FIX]).exits(GREEN);
    project.sh("git init -q ../other; rm -rf ../cart");
    project.root.set_file_name("other");
    project.plain(&["clean", "--all"]).exits(GREEN).says("a moved or deleted repository's");
    assert_eq!(project.sh(&format!("ls {DATA}/cart-*")), "runs");
    assert!(in_worktree(&project, &run, "cat cart/total.py").contains("+ 0"));
}

#[test]
fn clean_all_in_a_copy_leaves_the_original_alone() {
    let project = Project::red();
    let run = project.quick_start("", &[FIX]).exits(GREEN);
    in_worktree(&project, &run, "echo left > README.md");
    assert_eq!(
        project.sh("cp -R . ../copy; cd ../copy; git loop clean --all >&2; git worktree list").lines().count(),
        1
    );
    assert_eq!(in_worktree(&project, &run, "git status --porcelain"), "M README.md");
    assert_eq!(worktrees(&project), 2);
}

#[test]
fn the_branch_of_a_run_that_landed_as_edits_stays_until_they_are_committed() {
    for (afterwards, is_deleted) in [("true", false), ("git checkout -q .", false), ("git commit -qam all", true)] {
        let project = Project::red();
        let spec = project.quick_spec("");
        project.sh("echo mine >> README.md");
        project.json(&["start", spec, "--dirty", "--agent-cmd", FIX]).exits(GREEN);
        project.sh(&format!("git loop land; {afterwards}; git loop clean"));
        assert_eq!(project.sh("git branch --list loop/total").is_empty(), is_deleted, "{afterwards}");
    }
}

/// The files under the data directory that have the words `by hand`.
fn by_hand(project: &Project) -> String {
    project.sh(&format!("cd {DATA}/*; grep -rl 'by hand' . | {WITHOUT_HASH} | sort"))
}

#[test]
fn a_name_alone_gets_no_file_deleted() {
    let project = Project::red();
    project.commit(&[("build.gradle", ""), ("app/build.gradle", ""), ("app/build/tracked.sh", "")]);
    let run = project.quick_start("outputs = ['reports/']", &[&format!("{FIX}; echo by hand > .coverage.toml")]);
    let files = [
        "app/build/ignored.log",
        "build/release.sh",
        "fixtures/node_modules/a.js",
        "fixtures/x.egg-info/PKG-INFO",
        "reports/notes.md",
    ];
    let write = files.map(|file| format!("mkdir -p $(dirname {file}); echo by hand > {file}")).join("; ");
    in_worktree(&project, &run.exits(GREEN), &format!("sleep 0.05; {write}"));
    project.plain(&["clean"]).exits(GREEN);
    let kept = files.map(|file| format!("./runs/total/{file}\n")).concat();
    assert_eq!(by_hand(&project), kept + "./set-aside/total/.coverage.toml");
}

#[test]
fn caches_go_where_git_ignores_them_or_a_check_wrote_them() {
    for ignored in ["", "*.pyc", "__pycache__/"] {
        let project = Project::red();
        project.commit(&[(".gitignore", &format!("{ignored}\nvenv\nout\n"))]);
        let marked = "mkdir venv out; touch venv/pyvenv.cfg venv/a out/CACHEDIR.TAG out/b";
        let run = project.start("", &[&format!("{FIX}; pytest -q; {marked}; git add -A")]).exits(GREEN);
        assert_eq!(run["changed"]["files"].to_string(), r#"["cart/total.py"]"#);
        let cleaned = project.json(&["clean"]).exits(GREEN)["cleaned"][0].clone();
        assert_eq!(format!("{} {}", cleaned["kept"], cleaned["set_aside"]), "[] []", "{ignored}");
    }
}

#[test]
fn a_staged_file_lands_whatever_its_name() {
    let stage = "mkdir -p build a/node_modules; echo 1 | tee .coverage.toml a/node_modules/i.js a.log; \
                 printf '\\0' > build/icon; git add -A; git add -f a.log; echo 2 | tee b.log build/unstaged";
    let expected = ".coverage.toml\na.log\na/node_modules/i.js\nbuild/icon\ncart/total.py";
    for is_manual in [false, true] {
        let project = Project::red();
        project.commit(&[("build.gradle", "")]);
        if is_manual {
            let run =
                project.json(&["start", project.quick_spec("allow = ['.']\nsetup = 'true'"), "--manual"]).exits(GREEN);
            in_worktree(&project, &run, &format!("{stage}; {}", attempt(2)));
            project.plain(&["step"]).exits(RED);
            project.plain(&["clean", "total"]).exits(GREEN);
            project.plain(&["resume"]).exits(RED);
            in_worktree(&project, &run, FIX);
            project.plain(&["step"]).exits(GREEN);
        } else {
            project.quick_start("allow = ['.']", &[&format!("{stage}; {}", attempt(2)), FIX]).exits(GREEN);
        }
        project.plain(&["land"]).exits(GREEN);
        assert_eq!(project.sh("git show --format= --name-only"), expected);
    }
}

#[test]
fn an_edited_copy_outlasts_later_copying() {
    let project = Project::red();
    project.commit(&[(".gitignore", ".env*\ndata/\nold/\n")]);
    project.write(&[(".env", "A=1"), (".env.same", "A=1"), ("data/deep/a", "a"), ("old/deep/a", "a")]);
    let run = project.json(&["start", project.quick_spec("copy = ['.env*', 'data/', 'old/']"), "--manual"]);
    in_worktree(&project, &run, "sleep 0.05; echo by hand | tee -a .env data/deep/a old/deep/a; sleep 0.05");
    project.sh("echo B=1 | tee .env.test .env.same data/b; rm -r old");
    project.plain(&["step"]);
    project.sh("echo C=1 | tee .env.test .env.same");
    project.plain(&["clean", "total"]).exits(GREEN);
    assert_eq!(in_worktree(&project, &run, "find . -type f | sort"), "./.env\n./data/deep/a\n./old/deep/a");
    assert_eq!(by_hand(&project).lines().count(), 3);
}

#[test]
fn a_submodule_stays_for_any_file_but_an_ignored_cache() {
    for (file, is_kept) in [("__pycache__/a.pyc", false), (".env", true), (".coverage.toml", true)] {
        let project = Project::red();
        project.sh(
            "git init -q ../lib; cd ../lib; printf '.env\\n__pycache__\\n' > .gitignore; git add -A; git commit -qm a",
        );
        project.sh("git -c protocol.file.allow=always submodule -q add ../lib");
        let run = project.quick_start("", &[FIX]).exits(GREEN);
        in_worktree(&project, &run, &format!("cd lib; mkdir __pycache__; echo by hand > {file}"));
        project.plain(&["clean"]).exits(GREEN);
        assert_eq!(!by_hand(&project).is_empty(), is_kept, "{file}");
    }
}

#[test]
fn a_revert_sets_aside_the_ignored_files_in_its_way() {
    let project = Project::red();
    let swap = "rm README.md; mkdir README.md; echo a > README.md/a; echo by hand > README.md/notes.log";
    project.quick_start("", &[&format!("{FIX}; {swap}")]).gate("bounds");
    project.answer("revert").exits(GREEN).says("README.md/notes.log");
    assert_eq!(by_hand(&project), "./set-aside/total/README.md/notes.log");
}

fn dig(directory: &str, depth: usize) -> String {
    let python = format!("import os\nfor _ in range({depth}): os.mkdir('d'); os.chdir('d')\nopen('f', 'w')");
    format!("mkdir -p {directory}; (cd {directory}; python3 -c \"{python}\")")
}

#[test]
fn directories_that_are_too_deep_are_refused_or_removed() {
    let project = Project::red();
    let caches = [dig("__pycache__", 5000), dig("deep.log", 5000), dig("cart", 127)].join("; ");
    let run = project.quick_start("allow = ['cart/']", &[&format!("{FIX}; {caches}")]).exits(GREEN);
    project.plain(&["land"]).exits(GREEN);
    in_worktree(&project, &run, &dig("more", 128));
    project.plain(&["clean"]).exits(USAGE).says("more than 128 deep at more/d/d");
    in_worktree(&project, &run, "rm -r more");
    project.plain(&["clean", "--all"]).exits(GREEN).says("deep.log");
    assert_eq!(in_worktree(&project, &run, "ls; rm -r deep.log"), "deep.log");

    project.plain(&["check", "--snapshot", "--", "sh", "-c", &dig("more", 5000)]).exits(USAGE).says("128 deep");
    project.plain(&["check", "--snapshot", "--", "test", "!", "-e", "more"]).exits(GREEN);
    project.sh(&format!("{}; echo \"copy = ['deep.log']\" > .gitloop.toml", dig("deep.log", 1500)));
    project.plain(&["check", "--snapshot", "--", "true"]).exits(USAGE).says("128 deep");
    project.sh("rm -r deep.log");
}
