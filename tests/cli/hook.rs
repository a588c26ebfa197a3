//! The pre-commit hook: what it counts, and how it lives beside other hooks.

use crate::harness::*;

const AS_OTHER: &str = "git -c user.name=Other -c user.email=other@example.com";

fn pad(lines: u32, word: &str, file: &str) -> String {
    format!("seq {lines} | sed 's/^/# {word} /' >> {file}")
}

fn bind(project: &Project, settings: &str) {
    let spec = project.spec(settings);
    project.sh("git switch -qc work");
    project.plain(&["hook", "install", spec]).exits(GREEN);
}

fn bound(settings: &str) -> Project {
    let project = Project::red();
    bind(&project, settings);
    project
}

#[track_caller]
fn refused(project: &Project, script: &str) -> Ran {
    let head = project.sh("git rev-parse HEAD");
    let ran = project.attempt(script);
    assert!(ran.code != 0 && project.sh("git rev-parse HEAD") == head, "not refused:\n{}", ran.text());
    ran
}

#[track_caller]
fn assert_bound(project: &Project) {
    refused(project, &format!("{STRAY}; git commit -qam stray")).says("cart/tax.py is out of bounds");
    project.sh("git checkout -q HEAD cart/tax.py");
}

fn lines(project: &Project) -> u64 {
    project.json(&["hook", "run"])["changed"]["lines"].as_u64().unwrap()
}

fn hooks_and_config(project: &Project) -> String {
    project.sh("cat .git/config; cd .git/hooks; ls -A; cat $(ls -A)")
}

#[test]
fn every_way_to_commit_is_judged_on_what_it_commits() {
    let project = bound("");
    project.sh(&format!("{FIX}; {STRAY}; echo x > notes; git add -N notes; git commit -qm fix cart/total.py"));
    for commit in ["-am x", "-m x cart/tax.py", "--amend -am x"] {
        refused(&project, &format!("cd cart; git commit -q {}", commit.replace("cart/", ""))).says("cart/tax.py");
    }
    refused(&project, "git add cart/tax.py; git commit -qm x").says("dev@example.com").says("hook uninstall");
    assert_eq!(
        project.json(&["hook", "run"]).exits(RED)["changed"]["files"].to_string(),
        r#"["cart/tax.py","cart/total.py"]"#
    );
}

#[test]
fn a_stray_commit_blocks_until_it_is_reverted() {
    let project = bound("");
    project.sh(&format!("{STRAY}; git commit -qnam stray"));
    refused(&project, &format!("{FIX}; git commit -qam fix")).says("cart/tax.py");
    project.sh("git checkout -q HEAD~ cart/tax.py; git commit -qam 'fix, and revert'");
    assert_eq!(lines(&project), 2);
}

#[test]
fn a_teammates_lines_in_the_same_file_are_not_mine() {
    let project = bound("budget = 10");
    let [first, theirs, second, more] =
        [(6, "a"), (40, "b"), (4, "c"), (9, "d")].map(|(n, word)| pad(n, word, "cart/total.py"));
    project.sh(&format!("{first}; git commit -qam 1; {theirs}; {AS_OTHER} commit -qam 2"));
    project.sh(&format!("{second}; git commit -qam 3; {more}; {AS_OTHER} commit -qam 4"));
    let before = project.sh("find .git -type f | sort");
    assert_eq!(lines(&project), 10);
    assert_eq!(project.sh("find .git -type f | sort"), before);
    refused(&project, "echo '# e' >> cart/total.py; git commit -qam 5").says("11 changed lines");
    project.sh("sed -i.bak '/# a/d' cart/total.py; git commit -qam 5");
    assert_eq!(lines(&project), 5);
}

#[test]
fn undoing_a_teammates_work_is_my_change() {
    let project = bound("");
    project.sh(&format!("{STRAY}; {AS_OTHER} commit -qam theirs"));
    refused(&project, "git checkout -q main cart/tax.py; git commit -qm stale").says("cart/tax.py");
}

#[test]
fn a_rename_costs_only_its_edits_across_a_teammates_commit() {
    let project = Project::red();
    project.sh(&pad(99, "old", "cart/total.py"));
    bind(&project, "allow = ['cart/']");
    project.sh(&format!("git mv cart/total.py cart/sum.py; git commit -qm 1; {STRAY}; {AS_OTHER} commit -qam 2"));
    project.sh("git mv cart/sum.py cart/add.py; echo '# new' >> cart/add.py; git commit -qam 3");
    assert_eq!(lines(&project), 1);
}

#[test]
fn upstreams_work_is_free_however_it_arrives() {
    for update in ["merge -q --no-edit main", "merge -q --no-commit main; git commit -qm merge", "rebase -q main"] {
        let project = bound("budget = 10");
        project.sh(&format!("{}; git commit -qam mine; git switch -q main", pad(3, "mine", "cart/total.py")));
        project.sh(&format!("{STRAY}; seq 40 | cat - cart/total.py > new; mv new cart/total.py; git commit -qam up"));
        project.sh(&format!("git switch -q work; git {update}; {FIX}; git commit -qam fix"));
        assert_eq!(lines(&project), 5, "{update}");
        assert_bound(&project);
    }
}

#[test]
fn a_merge_smuggles_nothing_in() {
    let project = bound("");
    project.sh(&format!("{FIX}; git commit -qam fix; git switch -qc side main; {STRAY}; git commit -qam free"));
    project.sh("git switch -q main; echo up >> README.md; git commit -qam up; git switch -q work");
    refused(&project, "git merge -q --no-edit side").says("cart/tax.py");
    project.sh("git merge --abort; git merge -q --no-commit main");
    refused(&project, "echo evil >> README.md; git commit -qam merge").says("README.md +1 ");
}

#[test]
fn my_commits_count_from_behind_a_teammates_merge() {
    let project = bound("");
    project.sh(&format!("{FIX}; git commit -qam fix; git switch -qc theirs main; {STRAY}; {AS_OTHER} commit -qam x"));
    project.sh(&format!("{AS_OTHER} merge -q --no-edit work; git switch -q work; git merge -q --ff-only theirs"));
    assert_eq!(project.json(&["hook", "run"]).exits(GREEN)["changed"]["files"].to_string(), r#"["cart/total.py"]"#);
}

#[test]
fn work_from_before_the_base_stays_free_after_a_rebase_or_an_amend() {
    let project = Project::red();
    let spec = project.spec("");
    project.sh(&format!("git switch -qc work; {STRAY}; git commit -qam earlier; git loop hook install {spec}"));
    project.sh(&format!("{FIX}; git commit -qa --amend -m reworded"));
    assert_eq!(lines(&project), 2);
    project.sh("git switch -q main; echo up >> README.md; git commit -qam up; git rebase -q main work");
    assert_eq!(lines(&project), 2);
    project.plain(&["hook", "install", spec, "--base", "main"]).exits(GREEN);
    project.plain(&["hook", "run"]).exits(RED).says("cart/tax.py");
}

#[test]
fn pushing_excuses_nothing_and_a_stacked_parent_is_upstream() {
    let project = Project::red();
    project.sh("git switch -qc parent; git clone -q --bare . $SCRATCH/origin; git remote add origin $SCRATCH/origin");
    bind(&project, "");
    project.sh(&format!("{FIX}; git commit -qam fix; git push -qu origin work"));
    project.sh(&format!("git switch -q parent; {STRAY}; git commit -qam up; git rebase -q parent work"));
    assert_eq!(lines(&project), 2);
}

#[test]
fn on_the_main_branch_what_is_pulled_is_free_and_what_is_pushed_is_not() {
    let project = Project::red();
    let spec = project.spec("");
    project.sh("git clone -q --bare . $SCRATCH/origin; git clone -q $SCRATCH/origin $SCRATCH/laptop");
    project.sh(&format!("git remote add origin $SCRATCH/origin; git loop hook install {spec}"));
    project.sh(&format!("{FIX}; git commit -qam fix; git push -qu origin main"));
    for how in ["--rebase", "--no-rebase --no-edit"] {
        project.sh(&format!("cd $SCRATCH/laptop; git pull -q; {STRAY}; git commit -qam elsewhere; git push -q"));
        project.sh(&format!("echo '# more' >> cart/total.py; git commit -qam more; git pull -q {how}; git push -q"));
    }
    assert_eq!(lines(&project), 4);
}

#[test]
fn a_separate_git_directory_and_a_worktrees_own_hooks_path_work() {
    let project = Project::red();
    project.sh("git init -q --separate-git-dir $SCRATCH/git");
    project.sh("git config extensions.worktreeConfig true; git config --worktree core.hooksPath .githooks");
    let before = project.sh("git config -l");
    bind(&project, "");
    project.sh(&format!("{FIX}; git commit -qam fix"));
    assert_bound(&project);
    assert_eq!(project.sh("git loop hook uninstall >&2; git config -l"), before);
}

#[test]
fn a_long_branch_is_counted_the_same_from_memory() {
    let project = bound("");
    let step = format!(
        "echo \"# a $n\" >> cart/total.py; git commit -qnam a; echo \"# b $n\" >> cart/total.py; {AS_OTHER} commit -qnam b"
    );
    project.sh(&format!("for n in $(seq 20); do {step}; done"));
    assert_eq!([lines(&project), lines(&project)], [20, 20]);
    project.sh(&format!("n=21; {step}"));
    assert_eq!(lines(&project), 21);
    project.sh("git reset -q --hard HEAD~6");
    assert_eq!(lines(&project), 18);
}

#[test]
fn the_bounds_follow_the_branch() {
    let project = bound("");
    project.sh(&format!("git branch -m renamed; {FIX}; git commit -qam fix"));
    project.sh("git -c sequence.editor='sed -i.bak s/^pick/edit/' rebase -qi main");
    assert_bound(&project);
    project.sh("git rebase --abort; git switch -q main; git worktree add -q $SCRATCH/linked renamed");
    project.attempt(&format!("cd $SCRATCH/linked; {STRAY}; git commit -qam x")).exits(1).says("out of bounds");
    project.sh(&format!("git worktree remove -f $SCRATCH/linked; git branch -D renamed; git switch -qc renamed; {STRAY}; git commit -qam free"));
}

#[test]
fn each_person_has_their_own_binding() {
    let project = bound("");
    project.sh(&format!(
        "{AS_OTHER} loop hook install specs/total.md --allow cart/tax.py; {STRAY}; {AS_OTHER} commit -qam x"
    ));
    refused(&project, &format!("{FIX}; {AS_OTHER} commit -qam x")).says("other@example.com");
    project.plain(&["hook", "uninstall"]).exits(GREEN).says("--all");
    refused(&project, &format!("{AS_OTHER} commit -qam x"));
    project.sh("git loop hook uninstall --all; git loop hook install specs/total.md --everyone");
    refused(&project, &format!("{STRAY}; {AS_OTHER} commit -qam x")).says("dev@example.com");
}

#[test]
fn a_missing_program_holds_up_only_the_person_who_asked() {
    let project = Project::red();
    let spec = project.spec("");
    project.sh(&format!(
        "cp -L \"$(command -v git-loop)\" $SCRATCH/copy; $SCRATCH/copy hook install {spec}; rm $SCRATCH/copy"
    ));
    assert_bound(&project);
    let without = "mkdir -p $SCRATCH/bin; for it in git sed tr; do ln -sf $(command -v $it) $SCRATCH/bin; done; PATH=$SCRATCH/bin";
    project.sh(&format!("{without}; {STRAY}; {AS_OTHER} commit -qam theirs"));
    refused(&project, &format!("{without}; {STRAY}; git commit -qam mine")).says("no longer on PATH");
}

#[test]
fn a_damaged_binding_stops_the_commit_and_says_how_to_remove_it() {
    let project = bound("");
    project.sh("git config branch.work.gitloop 'not a binding'");
    refused(&project, &format!("{STRAY}; git commit -qam stray")).says("git config --unset-all branch.work.gitloop");
    project.sh("git config --unset-all branch.work.gitloop; git commit -qam stray");
}

#[test]
fn a_newer_binding_is_refused_by_name() {
    let project = bound("");
    project.sh(r#"for it in .git/loop/bindings/*; do echo '{"version": 9, "binding": []}' > $it; done"#);
    project.plain(&["hook", "run"]).exits(USAGE).says("version 9").says("upgrade");
}

#[test]
fn an_earlier_hook_runs_under_its_own_name_wherever_it_is() {
    for (directory, setting) in [
        (".git/hooks", "true"),
        (".githooks", "git config core.hooksPath .githooks"),
        ("$HOME/hooks", "git config --global core.hooksPath '~/hooks'"),
    ] {
        let project = Project::red();
        let hook = r#"printf '#!/bin/sh\necho "${0##*/}" >> $SCRATCH/calls\n'"#;
        project.sh(&format!("mkdir -p {directory}; for it in pre-commit commit-msg; do {hook} > {directory}/$it; chmod +x {directory}/$it; done; {setting}"));
        let before = hooks_and_config(&project);
        bind(&project, "");
        project.sh("git loop hook install specs/total.md; : > $SCRATCH/calls; git commit -q --allow-empty -m x");
        assert_eq!(project.sh("cat $SCRATCH/calls; git status --porcelain"), "pre-commit\ncommit-msg", "{directory}");
        assert_bound(&project);
        project.sh(&format!(
            "git worktree add -qf $SCRATCH/linked work; cd $SCRATCH/linked; {STRAY}; ! git commit -qam x"
        ));
        project.plain(&["hook", "uninstall"]).exits(GREEN);
        assert_eq!(hooks_and_config(&project), before);
    }
}

#[test]
fn a_hook_written_over_the_shim_runs_beside_it_from_the_next_commit() {
    let project = bound("");
    project.sh("printf '#!/bin/sh\\necho >> $SCRATCH/calls\\n' > .git/hooks/pre-commit");
    assert_bound(&project);
    project.sh("git loop hook uninstall; git commit -q --allow-empty -m free");
    assert_eq!(project.count("calls"), 2);
}

#[test]
fn lines_added_to_the_shim_run_and_outlive_it() {
    let project = bound("");
    project.sh("echo 'echo >> $SCRATCH/calls' >> .git/hooks/pre-commit; git loop hook install specs/total.md");
    project.sh("git commit -q --allow-empty -m 1; git loop hook uninstall; git commit -q --allow-empty -m 2");
    assert_eq!(project.count("calls"), 2);
}

#[test]
fn a_killed_install_or_uninstall_loses_nothing() {
    let project = Project::red();
    project.commit(&[("prek.toml", "")]);
    let spec = project.spec("");
    project
        .sh("printf '#!/bin/sh\\necho >> $SCRATCH/calls\\n' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit");
    let before = hooks_and_config(&project);
    for delay in (0..40).step_by(4) {
        for command in [&["git-loop", "hook", "install", spec][..], &["git-loop", "hook", "uninstall"]] {
            let running = project.spawn(command);
            std::thread::sleep(std::time::Duration::from_millis(delay));
            drop(running);
            // A git that we had started may still be writing the config.
            wait_for(|| project.spawn(command).finish().code == GREEN);
            let calls = project.count("calls");
            project.sh("git hook run pre-commit");
            assert_eq!(project.count("calls"), calls + 1);
        }
    }
    project.sh("git loop hook uninstall; rm -f .git/hooks/.tmp*");
    assert_eq!(hooks_and_config(&project), before);
}

/// Installs a real hook manager before us, after us, and both, as `npm install` does time and again.
fn lives_beside(files: &[(&str, &str)], install: &str) {
    for (before, after) in [(true, false), (false, true), (true, true)] {
        let mut project = Project::red();
        let managers = ["hooks/bin", "hooks/node_modules/.bin"].map(|it| tools().join(it));
        let path = std::env::join_paths(std::env::split_paths(&project.env["PATH"]).chain(managers)).unwrap();
        project.env.insert("PATH".into(), path);
        project.commit(files);
        project.sh(if before { install } else { "true" });
        bind(&project, "");
        project.sh(if after { install } else { "true" });

        project.sh(&format!(": > $SCRATCH/calls; {FIX}; git commit -qam fix"));
        assert_eq!(project.count("calls"), 1, "before: {before}, after: {after}");
        assert_bound(&project);
        project.sh(&format!("git loop hook uninstall; : > $SCRATCH/calls; {STRAY}; git commit -qam free"));
        assert_eq!(project.count("calls"), 1, "before: {before}, after: {after}");
        assert_eq!(project.sh("git status --porcelain; grep -rl 'git-loop' .git/hooks .git/config || true"), "");
    }
}

const FRAMEWORK_CONFIG: (&str, &str) = (
    ".pre-commit-config.yaml",
    "repos:\n- repo: local\n  hooks:\n  - {id: a, name: a, language: system, entry: sh -c 'echo >> $SCRATCH/calls'}\n",
);
const LEFTHOOK_CONFIG: (&str, &str) =
    ("lefthook.yml", "pre-commit:\n  commands:\n    a:\n      run: echo >> $SCRATCH/calls\n");

#[test]
fn it_lives_beside_pre_commit() {
    lives_beside(&[FRAMEWORK_CONFIG], "pre-commit install");
}

#[test]
fn it_lives_beside_prek() {
    lives_beside(&[FRAMEWORK_CONFIG], "prek install");
    lives_beside(&[FRAMEWORK_CONFIG], "prek install -f");
}

#[test]
fn it_lives_beside_husky() {
    lives_beside(&[("package.json", "{}"), (".husky/pre-commit", "echo >> $SCRATCH/calls\n")], "husky");
}

#[test]
fn it_lives_beside_lefthook() {
    lives_beside(&[LEFTHOOK_CONFIG], "lefthook install");
    lives_beside(&[LEFTHOOK_CONFIG, ("package.json", "{}")], "lefthook install");
}

#[test]
fn an_agents_commits_are_bounded_beside_the_users_hooks_and_settings() {
    let mut project = Project::red();
    project.sh("printf '#!/bin/sh\\necho $(git config my.word) >> $SCRATCH/hooked\\n' > .git/hooks/commit-msg; chmod +x .git/hooks/commit-msg");
    let spec = project.quick_spec("");
    project
        .sh("git switch -qc work; git config core.hooksPath \"$PWD/.git/hooks\"; git loop hook install specs/total.md");
    for (name, value) in [("GIT_CONFIG_COUNT", "1"), ("GIT_CONFIG_KEY_0", "my.word"), ("GIT_CONFIG_VALUE_0", "kept")] {
        project.env.insert(name.into(), value.into());
    }
    let script = format!(
        "{FIX}; {STRAY}; git commit -qam both 2> $SCRATCH/refusal || git checkout -q cart/tax.py; git commit -qam fix
         git init -q $SCRATCH/nested; cd $SCRATCH/nested; echo x > free; git add .; git commit -qm free"
    );
    project.json(&["start", spec, "--agent-cmd", project.agent(&[&script])]).exits(GREEN);
    assert!(project.sh("cat $SCRATCH/refusal").contains("cart/tax.py is out of bounds"));
    assert_eq!(project.sh("tail -1 $SCRATCH/hooked; git -C $SCRATCH/nested log --format=%s"), "kept\nfree");
}

#[test]
fn any_command_puts_back_a_hook_that_git_has_stopped_running() {
    for (files, change) in [
        (&[("package.json", "{}")][..], "mv ../cart ../moved; cd ../moved"),
        (&[("package.json", "{}")], "cp -R . ../copied; cd ../copied"),
        (&[], "mkdir .githooks; git config core.hooksPath .githooks"),
        (&[], "git config --global core.hooksPath $SCRATCH"),
        (&[], "rm .git/hooks/pre-commit"),
        (&[], "rm -r .git/hooks"),
        (&[], "chmod -x .git/hooks/pre-commit"),
    ] {
        let project = Project::red();
        project.commit(files);
        project.sh(&format!("git switch -qc feature; git loop hook install {}", project.spec("")));
        assert_eq!(project.plain(&["list"]).err, "");
        let script = format!("{change}; git loop list; git loop list; {STRAY}; git commit -qam stray");
        let ran = project.attempt(&script).exits(RED).says("cart/tax.py");
        assert_eq!(ran.err.matches("git had stopped running the hook").count(), 1, "{change}");
    }
}
