//! A verdict does not depend on where the checks run, nor on the checkout or the agent's worktree.

use crate::harness::*;
use crate::projects::{ONE_PASS, in_checker, workspace};

const FROM_THE_CHECKOUT: &str = "the checkout's code";

/// Its checkout has an edit that no commit has, and `$PROJECT` and `~/link` lead there.
fn edited() -> Project {
    let mut project = Project::red();
    project.commit(&[(".gitignore", "tools/\n.env\ndist/\n")]);
    project.sh(
        "ln -s $PWD ~/link; install /dev/null verify; git add -A; git commit -qm verify; echo edited > cart/tax.py",
    );
    project.write(&[("tools/lint.sh", ""), ("dist/a.js", "")]);
    project.env.insert("PROJECT".into(), project.root.clone().into());
    project
}

#[test]
fn a_command_that_names_the_checkout_gives_no_verdict() {
    let project = edited();
    for script in [
        "cd ~/../cart && pytest",
        "cd \"$HOME/link\"",
        "make -C${HOME}/link",
        "bash -c 'unknown-runner --root=$HOME/link/cart'",
        "PYTHONPATH=lib:$HOME/link pytest",
        "above=~/..; pytest $above/cart",
        "cd; cd link",
        "cd ~/.. && python3 cart/cart/total.py",
        "pytest ~/link/cart/test_*.py",
        "pytest ~/link/cart/total.py::test_a",
        "~/link/verify",
        "node ~/link/dist/a.js",
        "sh $PROJECT/tools/lint.sh; pytest $PROJECT",
        "pytest $HOME/link; if",
    ] {
        in_checker(&project, script).exits(INCONCLUSIVE).says(FROM_THE_CHECKOUT);
    }
    let harmless = "echo $PWD/cart ~; PATH=bin:$PATH sh $PROJECT/tools/lint.sh; cat ~/link/README.md";
    in_checker(&project, harmless).exits(GREEN);
    project.write(&[(".gitloop.toml", "setup = 'cp -R ~/link/dist .'")]);
    in_checker(&project, "true").exits(INCONCLUSIVE).says("`setup` names");
}

#[test]
fn nor_does_a_script_a_runners_settings_or_a_tracked_link() {
    for (make, culprit) in [
        ("echo 'cd ~/link; pytest' > test.sh", "test.sh"),
        ("printf '[pytest]\\npythonpath = %s\\n' $PWD > pytest.ini", "pytest.ini"),
        ("ln -s $PWD/cart lib", "lib is a link"),
    ] {
        let project = edited();
        project.sh(&format!("echo '# in ~/link' > test.sh; {make}; git add -A; git commit -qm more"));
        in_checker(&project, "sh test.sh").exits(INCONCLUSIVE).says(FROM_THE_CHECKOUT).says(culprit);
    }
}

#[test]
fn variables_copied_settings_and_setups_links_lead_to_the_worktree() {
    let mut project = edited();
    project.env.insert("THROUGH_A_LINK".into(), project.home.join("link/cart").into());
    project.env.insert("TOOLS".into(), project.root.join("tools").into());
    project.sh(r#"printf 'A=%s/cart\nB=~/link/cart\n' $PWD > .env"#);
    project.write(&[(".gitloop.toml", "copy = ['.env']\nsetup = 'sh tools.sh'")]);
    project.sh("echo 'ln -s ~/link/cart linked' > tools.sh; git add tools.sh; git commit -qm link");
    let script =
        ". ./.env; for place in $PROJECT/cart $THROUGH_A_LINK $A $B linked; do grep -q amount $place/tax.py; done";
    in_checker(&project, &format!("{script}; test -e $TOOLS/lint.sh")).exits(GREEN);
}

#[test]
fn a_program_that_is_linked_into_path_is_the_worktrees() {
    let project = Project::with(&[("cart.sh", "#!/bin/sh\necho it is committed\n")]);
    project.sh("chmod +x cart.sh; git commit -qam program; ln -s $PWD/cart.sh ../bin/cart; echo 'exit 9' >> cart.sh");
    in_checker(&project, "cart").exits(GREEN).says("it is committed");
}

#[test]
fn a_link_to_the_checkouts_packages_becomes_a_copy() {
    let project = workspace();
    let setup = format!("setup = 'rm -rf node_modules; ln -s {}/node_modules .'", project.root.display());
    let edit = "echo 'module.exports = (a, b) => a + b' > packages/total/index.js; node --test";
    project.start(&format!("{ONE_PASS}check = 'node --test'\n{setup}"), &[edit]).exits(GREEN);
}

#[test]
fn the_agent_is_sent_back_for_naming_its_worktree_and_told_of_ignored_files() {
    let project = Project::red();
    project.commit(&[(".gitignore", "lib/\n*.log\n")]);
    let first = format!("{FIX}; echo \"HERE = '$PWD'\" >> cart/total.py; mkdir cart/lib; touch cart/lib/one.py a.log");
    let ran = project.quick_start("", &[&first, "sed -i.bak /HERE/d cart/total.py; rm cart/*.bak"]);
    ran.exits(GREEN).says("in a submodule: cart/lib\n");
    assert!(
        project.brief(2).contains("cart/total.py:3 names a worktree") && project.brief(2).contains("change: cart/lib.")
    );
}

#[test]
fn a_checker_is_on_a_branch_that_the_user_never_sees() {
    let project = Project::red();
    in_checker(&project, "git symbolic-ref HEAD; git diff --quiet HEAD").exits(GREEN).says("refs/heads/loop-check");
    assert_eq!(project.sh("git branch --format='%(refname)'"), "refs/heads/main");
}

#[test]
fn worktrees_of_two_repositories_have_different_names() {
    let names = [Project::red(), Project::red()].map(|project| {
        let note = "basename $PWD >> $SCRATCH/names";
        project.start(&format!("check = \"{note}; {QUICK_CHECK}\""), &[&format!("{note}; {FIX}")]).exits(GREEN);
        project.sh("sort -u $SCRATCH/names")
    });
    assert!(names[0].lines().count() == 2 && names[0].lines().all(|name| !names[1].contains(name)), "{names:?}");
}

#[test]
fn a_checker_is_under_no_dot_directory_and_the_agent_cannot_write_there() {
    let (mut project, plain) = (Project::red(), tempfile::Builder::new().prefix("plain").tempdir().unwrap());
    project.sh(&format!("cp -R . {}", plain.path().display()));
    project.root = plain.path().canonicalize().unwrap();
    let check = format!("check = \"pwd > $SCRATCH/checker; {QUICK_CHECK}\"");
    let ran =
        project.start(&check, &[&format!("{FIX}; touch $(cat $SCRATCH/checker)/../planted || true")]).exits(GREEN);
    let checker = std::path::PathBuf::from(project.await_file("checker"));
    assert!(!checker.to_str().unwrap().contains("/."), "{checker:?}");
    assert!(!checker.with_file_name("planted").exists() || ran.text().contains("no sandbox"), "{}", ran.text());
    project.plain(&["clean", "--all"]).exits(GREEN);
    assert!(!checker.exists());
    std::fs::remove_dir_all(checker.ancestors().nth(2).unwrap()).unwrap();
}

#[test]
fn git_crypts_keys_follow_the_checkouts() {
    let project = Project::with(&[(".gitattributes", "recipe filter=git-crypt\n"), ("recipe", "gulzr\n")]);
    in_checker(&project, "cat recipe").says("gulzr");
    project.sh(r#"cipher='test -e "$(git rev-parse --git-dir)/git-crypt/keys/team" && tr a-z n-za-m'
        for way in clean smudge; do git config filter.git-crypt.$way "$cipher"; done
        git config filter.git-crypt.required true; mkdir -p .git/git-crypt/keys; echo key > .git/git-crypt/keys/team"#);
    in_checker(&project, "cat recipe; git diff --quiet").exits(GREEN).says("thyme");
}

#[test]
fn direnv_and_mise_trust_a_worktree_only_if_they_trust_the_checkout() {
    let project = Project::with(&[(".envrc", ""), ("mise.toml", "")]);
    let is_trusted = "grep -qx \"$PWD\" $SCRATCH/trusted";
    project.write(&[
        (
            "../bin/direnv",
            &format!("#!/bin/sh\n[ $1 = status ] || pwd >> $SCRATCH/trusted\n{is_trusted}; echo Found RC allowed $?"),
        ),
        ("../bin/mise", &format!("#!/bin/sh\n{is_trusted} && echo \"$PWD: trusted\" || echo \"$PWD: untrusted\"")),
    ]);
    project.sh("chmod +x ../bin/direnv ../bin/mise; touch $SCRATCH/trusted");
    let mise = "[ \"$MISE_TRUSTED_CONFIG_PATHS\" = \"$PWD\" ]";
    in_checker(&project, &format!("{is_trusted} || {mise}")).exits(RED);
    project.sh("direnv allow");
    in_checker(&project, &format!("{is_trusted} && {mise}")).exits(GREEN);
}

#[test]
fn an_edit_inside_a_submodule_is_part_of_the_fingerprint() {
    let project = Project::red();
    project.sh("git init -q $SCRATCH/lib; (cd $SCRATCH/lib; echo 0 > value; git add value; git commit -qm value)
        git -c protocol.file.allow=always submodule -q add $SCRATCH/lib lib; git commit -qm lib");
    let rewrite = "echo 1 > lib/value";
    in_checker(&project, rewrite).exits(INCONCLUSIVE).says("lib/value");
    in_checker(&project, "grep 0 lib/value").exits(GREEN);
    project.quick_start("", &[&format!("{FIX}; {rewrite}")]).says("in a submodule: lib/value");

    let moved = project.json(&["check", "--", "sh", "-c", rewrite]).exits(INCONCLUSIVE);
    assert_eq!(moved.check()["moved"][0], "lib/value");
    let ran = project.json(&["check", "--", "grep", "1", "lib/value"]).exits(GREEN);
    assert_eq!(ran.check()["uncommitted"][0], "lib/value");
}
