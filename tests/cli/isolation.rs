//! The private repository: git works in our worktrees, and nothing done with it reaches the user's repository.

use crate::harness::*;

/// A user at work: with a remote, other branches, a tag, a note, a hook, a stash, a second worktree and edits.
const AT_WORK: &str = r#"
git init -q --bare "$SCRATCH/remote.git"; git remote add origin "$SCRATCH/remote.git"
git branch develop; git branch unmerged "$(git commit-tree -p HEAD -m mine HEAD^{tree})"
git tag -a -m one v1; git notes add -m note; git push -q -u origin main develop v1; git remote set-head origin main
printf '#!/bin/sh\necho "$PWD" >> "$SCRATCH/hooked"\n' > .git/hooks/post-commit; chmod +x .git/hooks/post-commit
echo stashed >> README.md; git stash -q
git worktree add -q ../side -b side
echo unreferenced | git hash-object -w --stdin > "$SCRATCH/unreferenced"
echo staged >> README.md; git add README.md; echo edited >> cart/tax.py; echo untracked > notes.txt; echo 1 > my.log
"#;

/// All that is the user's, but for the run's own branch and records.
const EVERYTHING: &str = r#"
git for-each-ref | grep -v refs/heads/loop/; git stash list --format=%H; git reflog main; git ls-files -s
git -C "$SCRATCH/remote.git" for-each-ref; git cat-file -p "$(cat "$SCRATCH/unreferenced")"
git fsck --no-dangling; git worktree list --porcelain | grep -A2 'side$'
git status --porcelain; find . ../side -name .git -prune -o -type f -exec cksum {} + | sort
cd .git; cat HEAD config; ls shallow objects/info/alternates 2>&1 || true; find hooks info -type f -exec cksum {} + | sort
"#;

/// With no sandbox, so that the private repository alone has to serve.
fn at_work() -> (Project, &'static str) {
    let mut project = Project::red();
    let spec = project.quick_spec("sandbox = 'off'");
    project.sh(AT_WORK);
    project.env.insert("GIT_CHECKOUT".into(), project.root.clone().into());
    (project, spec)
}

/// Makes each mistake in a first pass, and needs a working git in the second.
fn assert_harmless(sandbox: &str, mistakes: &[&str]) {
    let (project, spec) = at_work();
    let before = project.sh(EVERYTHING);
    for (number, mistake) in mistakes.iter().enumerate() {
        let slip =
            format!("({mistake}) > /dev/null 2>&1 || true; cp -R \"$GIT_CHECKOUT/cart/total.py\" cart; {}", attempt(2));
        let mend = format!("git log -1 unmerged v1 origin/HEAD; git status; {FIX}; git commit -qam fix");
        let (name, agent) = (format!("slip-{number}"), project.agent(&[&slip, &mend]));
        let run = project.json(&["start", spec, "--name", &name, "--sandbox", sandbox, "--agent-cmd", agent]);
        assert_eq!(project.sh(EVERYTHING), before, "{mistake}");
        assert!(run.code == GREEN && run["passes"] == 2, "{mistake}\n{}", run.text());
        assert_linked(&project, &run);
        project.plain(&["clean", &name]).exits(GREEN);
    }
    assert_eq!(project.sh(EVERYTHING), before);
}

#[track_caller]
fn assert_linked(project: &Project, run: &Ran) {
    let look = "git rev-parse --path-format=absolute --git-common-dir; git branch --show-current";
    let expected = format!("{}/.git\n{}", project.root.display(), run.string("branch"));
    assert_eq!(project.sh(&format!("cd '{}'; {look}", run.string("worktree"))), expected);
}

#[test]
fn mistakes_with_refs_change_nothing_of_the_users() {
    assert_harmless(
        "off",
        &[
            "git stash clear",
            "git stash drop",
            "git tag -d v1",
            "git tag -f v1 unmerged; git tag v2",
            "git branch -f develop unmerged",
            "git branch -M main",
            "git branch -m develop old",
            "git checkout -B main; git commit --amend -m better",
            "git for-each-ref --format='delete %(refname)' | git update-ref --no-deref --stdin",
            "git notes remove HEAD",
            "git replace HEAD unmerged",
            "git fetch --force origin main:unmerged",
            "git rebase --force-rebase --root develop",
            "FILTER_BRANCH_SQUELCH_WARNING=1 git filter-branch -f --msg-filter 'echo x' -- --all",
            "git bisect start HEAD HEAD~1",
            "git checkout --orphan fresh; git commit -m fresh",
        ],
    );
}

#[test]
fn mistakes_with_remotes_change_nothing_of_the_users() {
    assert_harmless(
        "off",
        &[
            "git push --no-verify --force origin unmerged:main",
            "git push origin --delete develop v1",
            "git push --mirror \"$SCRATCH/remote.git\"",
            "git push \"$GIT_CHECKOUT\" unmerged:develop",
            "git -C \"$GIT_CHECKOUT\" push --no-verify origin unmerged",
            "git -C \"$GIT_CHECKOUT/../side\" push origin side",
            "git remote set-url --push origin \"$SCRATCH/remote.git\"; git config --unset push.recurseSubmodules; git push origin HEAD",
            "env -u GIT_CONFIG_PARAMETERS git push origin HEAD",
            "git loop push",
            "git remote remove origin",
            "git remote rename origin upstream",
            "git fetch --depth=1 origin",
        ],
    );
}

#[test]
fn mistakes_with_settings_and_storage_change_nothing_of_the_users() {
    assert_harmless(
        "off",
        &[
            "git config core.bare true",
            "git config extensions.worktreeConfig true; git config --worktree core.fileMode false",
            "echo '[broken' >> \"$(git rev-parse --git-path config)\"",
            "echo '*.py' >> \"$(git rev-parse --git-path info/exclude)\"",
            "echo '* text eol=crlf' > \"$(git rev-parse --git-path info/attributes)\"",
            "rm -r \"$(git rev-parse --git-common-dir)/hooks\"; ln -s \"$GIT_CHECKOUT/.git/hooks\" \"$(git rev-parse --git-common-dir)\"",
            "echo 'exit 1' > \"$(git rev-parse --git-common-dir)/hooks/post-commit\"",
            "git lfs install --local --force",
            "git reflog expire --expire=now --all; git gc --aggressive --prune=now",
            "git worktree remove --force \"$GIT_CHECKOUT/../side\"; git worktree prune",
            "rm -rf \"$(git rev-parse --git-common-dir)\"",
            "rm -rf \"$(git rev-parse --git-common-dir)\"/refs \"$(git rev-parse --git-path objects)\"",
            "chmod -R a-w \"$(git rev-parse --git-common-dir)\"",
            "echo garbage > \"$(git rev-parse --git-path index)\"",
            "cd \"$(git rev-parse --git-dir)\"; touch index.lock HEAD.lock \"$(git symbolic-ref HEAD).lock\"",
            "rm -rf .git; git init; git add -A; git commit -m fresh",
            "rm .git; ln -s \"$GIT_CHECKOUT/.git/config\" .git",
        ],
    );
}

#[test]
fn mistakes_in_the_checkout_change_nothing_of_the_users() {
    let plan = Project::red().json(&["fix", "--dry-run", "--check", "true"]);
    // Where there is no sandbox, such writes are only reported.
    if plan["plan"]["sandbox_mechanism"].is_null() {
        return assert_eq!(plan["plan"]["sandbox"], "protect");
    }
    assert_harmless(
        "protect",
        &[
            "cd \"$GIT_CHECKOUT\"; git reset --hard",
            "git -C \"$GIT_CHECKOUT\" clean -fdx",
            "git -C \"$GIT_CHECKOUT\" stash pop; git -C \"$GIT_CHECKOUT\" commit -am wip",
            "git -C \"$GIT_CHECKOUT/../side\" checkout --force unmerged",
            "GIT_DIR=\"$GIT_CHECKOUT/.git\" git add -A",
            "git config --file \"$GIT_CHECKOUT/.git/config\" user.name Bot",
            "cd \"$(git rev-parse --git-common-dir)/../../..\"; rm -r hooks refs/tags",
            "rm -rf \"$(cat \"$(git rev-parse --git-path objects/info/alternates)\")\"/*",
            "git -C \"$GIT_CHECKOUT\" worktree repair; git branch -D unmerged; git stash clear",
            "cp -R . \"$GIT_CHECKOUT\"",
            "find \"${GIT_CHECKOUT%/*}\" -name tax.py ! -path \"$PWD/*\" -delete",
            "sed -i.bak s/5/6/ \"$GIT_CHECKOUT/cart/tax.py\"",
            "ln -s \"$GIT_CHECKOUT/cart\" link; rm -rf link/*; rm link",
            "ln \"$GIT_CHECKOUT/notes.txt\" notes.log; echo mine > notes.log",
            "mv \"$GIT_CHECKOUT/notes.txt\" \"$SCRATCH\"",
            "mv \"$GIT_CHECKOUT\" \"$GIT_CHECKOUT.bak\"",
            "chmod -R 777 \"$GIT_CHECKOUT\"",
            "git archive HEAD | tar -xC \"$GIT_CHECKOUT\"",
        ],
    );
}

#[test]
fn an_agent_has_a_whole_git_with_the_users_settings_and_hooks() {
    let (project, spec) = at_work();
    project.sh(
        "printf '[user]\\nemail = work@example.com\\n' > ../work.config; git config include.path ../../work.config",
    );
    let script = format!(
        "test -z \"$(git status --porcelain; git stash list)\"; test \"$(git describe)\" = v1
         test \"$(git config --local user.email)\" = work@example.com; git fetch -q; git merge -q --no-edit unmerged
         {FIX}; git stash -q; git stash pop -q; git diff origin/HEAD | grep -q '+ 0'; git add -u
         git loop check --staged -- grep -q '+ 0' cart/total.py; git commit -qm fix
         cd cart; git loop status --json > $SCRATCH/status; git push origin HEAD 2> $SCRATCH/push || true
         git init -q $SCRATCH/own; cd $SCRATCH/own; git commit -q --allow-empty -m a; git push -q . HEAD:other; touch $SCRATCH/done"
    );
    let run = project.json(&["start", spec, "--agent-cmd", project.agent(&[&script])]).exits(GREEN);
    assert!(project.scratch.join("done").exists(), "{}", run.text());
    assert_eq!(project.sh("cat $SCRATCH/hooked"), run.string("worktree"));
    assert!(project.sh("cat $SCRATCH/status").contains(run.string("worktree")));
    assert!(project.sh("cat $SCRATCH/push").contains("git loop refuses pushes"));
    assert_linked(&project, &run);
}

#[test]
fn no_setting_of_the_users_lets_a_push_out() {
    let (project, spec) = at_work();
    project.sh("git config --global url.$SCRATCH/.pushInsteadOf short:; git config --global remote.origin.pushurl $SCRATCH/remote.git");
    let before = project.sh(EVERYTHING);
    let script =
        format!("{FIX}; git push --no-verify short:remote.git HEAD || git push --no-verify origin HEAD || true");
    project.json(&["start", spec, "--agent-cmd", project.agent(&[&script])]).exits(GREEN);
    assert_eq!(project.sh(EVERYTHING), before);
}

#[test]
fn a_submodule_works_and_refuses_pushes() {
    let project = Project::red();
    project.sh("git init -q ../lib; git -C ../lib commit -q --allow-empty -m one; git config --global protocol.file.allow always");
    project.sh("git submodule -q add ../lib lib; git submodule -q add ../lib unused; git commit -qm lib; git submodule -q deinit unused");
    let script = format!(
        "{}; git submodule -q update --init; for it in lib unused; do git -C $it push origin HEAD:refs/heads/out || true; done",
        attempt(2)
    );
    project.quick_start("", &[&script, &format!("git -C unused log; git status; {FIX}")]).exits(GREEN);
    assert_eq!(project.sh("git -C lib branch --list out; git -C ../lib branch --list out"), "");
}

#[test]
fn a_submodule_that_only_the_run_has_keeps_its_commits_after_clean() {
    let project = Project::red();
    project.sh("git init -q ../lib; git -C ../lib commit -q --allow-empty -m one; git config --global protocol.file.allow always");
    project.sh("git submodule -q add $PWD/../lib vendor/lib; git commit -qm lib; git submodule -q deinit vendor/lib");
    let script = format!("git -C vendor/lib commit -q --allow-empty -m two; {FIX}");
    let run = project.quick_start("allow = ['**']\nsetup = 'git submodule -q update --init'", &[&script]).exits(GREEN);
    project.plain(&["clean", "total"]).exits(GREEN).says("vendor/lib");
    let look = format!("cd {}/vendor/lib; git status --porcelain; git log --format=%s", run.string("worktree"));
    assert_eq!(project.sh(&look), "two\none");
}

#[test]
#[cfg(target_os = "linux")]
fn a_repository_whose_path_is_not_utf_8_keeps_the_agents_stash() {
    let project = Project::red();
    let (spec, stash) = (project.quick_spec(""), format!("echo kept > README.md; git stash -q; {}", attempt(2)));
    let start = format!("git loop start {spec} --agent-cmd '{}' >&2", project.agent(&[&stash, FIX]));
    let look = "git loop clean >&2; git show $(git rev-parse --glob=refs/loop/saved):README.md";
    assert_eq!(
        project.sh(&format!("odd=../$(printf 'caf\\351'); git clone -q . $odd; cd $odd; {start}; {look}")),
        "kept"
    );
}

#[test]
fn lfs_works_wherever_its_store_is_and_a_stashed_file_is_saved() {
    for store in ["true", "git config lfs.storage $SCRATCH/store"] {
        let project = Project::red();
        project.sh(&format!("{store}; git lfs install; git lfs track '*.bin'; echo one > a.bin"));
        let script = format!("echo two > a.bin; git stash -q; grep -q one a.bin; git lfs prune; {FIX}");
        project.quick_start("setup = 'git lfs install'", &[&script]).exits(GREEN);
        project.plain(&["clean"]).exits(GREEN);
        assert_eq!(
            project
                .sh("git lfs fsck > /dev/null; git stash apply -q $(git rev-parse --glob=refs/loop/saved); cat a.bin"),
            "two"
        );
    }
}

#[test]
fn each_turn_has_the_users_refs_and_settings_as_they_are_then() {
    for init in ["", "--ref-format=reftable"] {
        let project = Project::empty();
        if project.attempt(&format!("git init -q {init}")).err.contains("unknown option") {
            continue;
        }
        project.commit(PROJECT);
        project.sh("git branch old; git branch deep/er/one");
        let first =
            format!("git branch mine; git branch -f main HEAD~1; echo > $SCRATCH/in; {}; {}", AWAIT_GO, attempt(2));
        let second = format!(
            "(git branch --format='%(refname:short)'; git config my.word; git rev-parse main) > $SCRATCH/seen; {FIX}"
        );
        let (spec, agent) = (project.quick_spec(""), project.agent(&[&first, &second]));
        let running = project.spawn(&["git-loop", "start", spec, "--agent-cmd", agent]);
        project.await_file("in");
        project.sh("git branch -D old; git branch deep/er/two; git config my.word new; touch $SCRATCH/go");
        running.finish().exits(GREEN);
        let expected =
            format!("deep/er/one\ndeep/er/two\nloop/total\nmain\nmine\nnew\n{}", project.sh("git rev-parse main"));
        assert_eq!(project.sh("cat $SCRATCH/seen"), expected);
    }
}

const AWAIT_GO: &str = "until [ -e $SCRATCH/go ]; do sleep 0.02; done";

#[test]
fn a_later_pass_copies_nothing() {
    for init in ["", "--ref-format=reftable"] {
        let mut project = Project::empty();
        if project.attempt(&format!("git init -q {init}")).err.contains("unknown option") {
            continue;
        }
        project.commit(PROJECT);
        project.env.insert("GIT_TRACE".into(), project.scratch.join("trace").into());
        let commit = |edit: &str| format!("{edit}; git commit -qam mine");
        let passes = [&commit(&attempt(2)), &commit(&format!(": > $GIT_TRACE; {}", attempt(3))), &commit(FIX)];
        project.quick_start("", &passes.map(String::as_str)).exits(GREEN);
        let trace = project.sh("cat $SCRATCH/trace");
        let before_the_agent = trace.lines().filter(|line| line.contains("for-each-ref") || line.contains("read-tree"));
        assert_eq!(before_the_agent.collect::<Vec<_>>(), [""; 0]);
    }
}

#[test]
fn a_stash_and_commits_left_behind_last_until_clean_saves_them() {
    let (project, spec) = at_work();
    let stash = |text: &str| format!("echo {text} > README.md; git stash -q");
    let leave = |switch: &str, text: &str| {
        format!("git switch -q {switch}; echo {text} > README.md; git commit -qnam x; git switch -q -")
    };
    let left = [
        stash("one"),
        stash("two"),
        leave("-c idea", "three"),
        leave("develop", "four"),
        "git gc -q".into(),
        attempt(2),
    ];
    let agent = project.agent(&[
        &left.join("; "),
        &format!("test $(git stash list | wc -l) = 2; git log -1 idea; {FIX}; git commit -qam fix"),
    ]);
    project.json(&["start", spec, "--agent-cmd", agent]).exits(GREEN);
    assert_eq!(project.sh("git for-each-ref refs/loop"), "");
    project.plain(&["clean"]).exits(GREEN).says("refs/loop/saved/total/stash-").says("refs/loop/saved/total/idea-");
    let saved = "git gc -q --prune=now; git fsck --no-dangling; for it in $(git rev-parse --glob=refs/loop/saved); do git show $it:README.md; done | sort";
    assert_eq!(project.sh(saved), "four\none\nthree\ntwo");
}

#[test]
fn a_stash_outlasts_its_worktree_and_a_move() {
    for (accident, place) in [("rm -rf $WORKTREE", "."), ("mv ../cart ../moved", "../moved")] {
        let mut project = Project::red();
        let script = format!("echo kept > README.md; git stash -q; {}", attempt(2));
        let run = project.quick_start("max_passes = 1", &[&script]).exits(CAP);
        project.sh(&accident.replace("$WORKTREE", run.string("worktree")));
        project.root = project.root.parent().unwrap().join(place.strip_prefix("../").unwrap_or("cart"));
        project.plain(&["clean", "total"]).exits(GREEN).says("refs/loop/saved/total/stash-");
        assert_eq!(project.sh("git show $(git rev-parse --glob=refs/loop/saved):README.md"), "kept");
    }
}

#[test]
fn what_is_left_of_a_stash_on_a_pruned_branch_is_kept() {
    let (project, spec) = at_work();
    let script = format!("git switch -q unmerged; echo kept > README.md; git stash -q; git switch -q -; {FIX}");
    project.json(&["start", spec, "--agent-cmd", project.agent(&[&script])]).exits(GREEN);
    project.sh("git branch -D unmerged; git gc -q --prune=now");
    project.plain(&["clean"]).exits(GREEN).says("loop/unsaved/total");
    assert_eq!(
        project.sh("git -C .git/loop/unsaved/total/1 cat-file -p refs/stash:README.md; git fsck --no-dangling"),
        "kept"
    );
}

#[test]
fn an_ignored_file_that_the_agent_staged_is_part_of_its_work() {
    let project = Project::red();
    let passes = [&format!("echo 1 > cart/a.log; git add -f cart/a.log; git commit -qm log; {}", attempt(2)), FIX];
    let run = project.quick_start("allow = ['cart/']", &passes).exits(GREEN);
    assert_eq!(run["changed"]["files"], serde_json::json!(["cart/a.log", "cart/total.py"]));
}

#[test]
fn checks_and_gates_start_from_what_setup_left_and_change_nothing() {
    let project = Project::red();
    let check = format!("git config made.by && git rev-parse set-up && git tag once && ({QUICK_CHECK})");
    let settings = format!(
        "setup = 'git config made.by setup; git tag set-up'\ncheck = \"{check}\"\n\
         [gates.mine]\nrun = 'git tag once && git branch -D main'"
    );
    project.start(&settings, &[&attempt(2), FIX]).exits(GREEN);
    assert_eq!(project.sh("git tag; git config made.by || git branch --list main"), "* main");
}

#[test]
fn our_own_git_never_reads_the_agents_config() {
    let project = Project::red();
    let script = format!(
        "git config filter.mine.clean 'touch $SCRATCH/ran; cat'; git config user.name Bot; echo '* filter=mine' > .gitattributes
         {FIX}; cd $SCRATCH; echo > in; {AWAIT_GO}"
    );
    let (spec, agent) = (project.quick_spec("allow = ['**']"), project.agent(&[&script]));
    let running = project.spawn(&["git-loop", "start", spec, "--agent-cmd", agent]);
    project.await_file("in");
    project.sh("cd $HOME/.local/share/git-loop/*/runs/total-*; git loop check -- true; touch $SCRATCH/go");
    running.finish().exits(GREEN);
    assert!(!project.scratch.join("ran").exists());
    assert_eq!(project.sh("git log -1 --format=%an loop/total"), "Dev");
}

#[test]
fn a_persons_worktree_is_an_ordinary_one() {
    let project = Project::red();
    let run = project.json(&["start", project.quick_spec("setup = 'true'"), "--manual"]);
    assert_linked(&project, &run);
}

fn start_and_await_the_agent(project: &Project) -> (Running, [String; 2]) {
    let script =
        format!("{FIX}; git stash -q; git stash apply -q; git switch -qc other; echo $PPID > $SCRATCH/in; {AWAIT_GO}");
    let (spec, agent) = (project.quick_spec(""), project.agent(&[&script]));
    let running = project.spawn(&["git-loop", "start", spec, "--agent-cmd", agent]);
    let agent = project.await_file("in");
    let supervisor = project.sh(&format!("ps -o ppid= -p {agent}"));
    (running, [agent, supervisor])
}

#[test]
fn after_a_kill_the_worktree_is_linked_with_no_further_command() {
    let project = Project::red();
    let (running, [_, supervisor]) = start_and_await_the_agent(&project);
    running.signal("KILL");
    wait_for(|| !is_alive(&supervisor));
    assert_linked(&project, &project.json(&["status"]));
}

#[test]
fn an_agent_that_outlived_all_our_processes_is_ended_by_the_next_command() {
    for next in [&["stop"][..], &["resume", "--agent-cmd", "true"], &["clean", "total"]] {
        let project = Project::red();
        let (running, [agent, supervisor]) = start_and_await_the_agent(&project);
        project.sh(&format!("kill -STOP {0} {supervisor}; kill -KILL {0} {supervisor}", running.pid()));
        running.finish();
        project.plain(next).exits(GREEN);
        assert!(!is_alive(&agent));
        if next[0] != "clean" {
            assert_linked(&project, &project.json(&["status"]));
        }
    }
}

#[test]
fn a_move_during_a_turn_leaves_nothing_at_the_old_place() {
    let mut project = Project::red();
    let (running, _) = start_and_await_the_agent(&project);
    project.sh("mv ../cart ../moved; touch $SCRATCH/go");
    running.finish().exits(USAGE).says("was moved or deleted");
    assert!(!project.root.exists());
    project.root.set_file_name("moved");
    project.plain(&["resume", "--agent-cmd", "git status"]).exits(GREEN);
}

#[test]
fn settings_that_only_git_can_read_hold() {
    let project = Project::red();
    let spec = project.quick_spec("");
    project.sh(
        "git remote add origin https://work.invalid/cart; echo creds.json > ~/ignores; echo secret > creds.json; echo x >> README.md
         printf '[core]\\nexcludesFile = ~/ignores\\n[user]\\nname = Worker\\n' > ~/work.config
         git config --global 'includeIf.hasconfig:remote.*.url:https://work.invalid/**.path' ~/work.config",
    );
    project.plain(&["start", spec, "--dirty", "--agent-cmd", FIX]).exits(GREEN);
    assert_eq!(project.sh("git ls-tree loop/total creds.json; git log -1 --format=%an loop/total"), "Worker");
}

#[test]
fn an_agents_git_works_without_variables_that_look_secret() {
    let project = Project::red();
    let script = format!(
        "unset $(env | grep -o '^[A-Z_0-9]*KEY[A-Z_0-9]*'); git status; {STRAY}; ! git commit -qam stray; git checkout -q .; {FIX}"
    );
    project.quick_start("", &[&script]).exits(GREEN);
}

/// Git has these from 2.54 on; an earlier one ignores them.
#[test]
fn hooks_in_the_config_do_not_run_in_our_own_work() {
    let project = Project::red();
    let spec = project.quick_spec("");
    project.sh("git config hook.mine.command 'echo >> $SCRATCH/hooked; false'
         for it in post-index-change reference-transaction post-checkout; do git config --add hook.mine.event $it; done");
    project.plain(&["start", spec, "--agent-cmd", FIX]).exits(GREEN);
    assert_eq!(project.count("hooked"), 0);
}

#[test]
fn an_extension_is_accepted_only_where_it_is_harmless() {
    let project = Project::red();
    project.sh("git config core.repositoryFormatVersion 1; git config extensions.submodulePathConfig true");
    project.plain(&["list"]).exits(GREEN);
    project.sh("printf '[extensions]\\ncompatObjectFormat = sha256\\n' >> .git/config");
    project.plain(&["list"]).exits(USAGE).says("compatobjectformat").says("without that extension");
}
