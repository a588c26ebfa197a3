//! `doctor`.

use crate::harness::*;

/// The finding on `subject`, as `health: detail | mend`.
#[track_caller]
fn assert_finds(ran: &Ran, subject: &str, parts: &[&str]) {
    let finding = ran["findings"].as_array().unwrap().iter().find(|finding| finding["subject"] == subject);
    let finding = finding.unwrap_or_else(|| panic!("nothing on {subject} in:\n{}", ran.text()));
    let said = format!("{}: {} | {}", finding["health"].as_str().unwrap(), finding["detail"], finding["mend"]);
    assert!(parts.iter().all(|part| said.contains(part)), "{said}");
}

fn with_config(settings: &str) -> Project {
    let project = Project::red();
    project.commit(&[(".gitloop.toml", settings)]);
    project
}

#[test]
fn a_sound_project_passes_and_no_agent_or_test_is_run() {
    let project = with_config("agent_cmd = 'helper --go'\ncheck = 'cd cart && if helper --test; then exit 0; fi'\n");
    project.sh(&format!(
        "cd {}; printf '#!/bin/sh\\necho >> $SCRATCH/calls\\n' > helper; chmod +x helper",
        project.bin.display()
    ));
    let before = project.state();
    let ran = project.json(&["doctor"]).exits(0);
    for subject in ["git", "repository", "agent", "worktree", "check", "hook"] {
        assert_finds(&ran, subject, &["ok: "]);
    }
    assert_eq!((project.count("calls"), project.state()), (0, before));
}

#[test]
fn each_fault_comes_with_its_mend() {
    for (settings, subject, parts) in [
        ("bugdet = 1", "settings", ["unknown key", "did you mean `budget`?"]),
        ("check = 'no-such-runner -q'", "check", ["no-such-runner was not found", "install it"]),
        ("check = 'python3 -m no_such_module'", "check", ["no module no_such_module", "pip install"]),
        ("agent = 'claude'\n[agents.claude]\nprogram = 'no-such-claude'", "agent", ["not on PATH", "install"]),
        ("agent_cmd = 'no-such-agent'", "agent", ["no-such-agent", "correct"]),
        ("setup = 'echo broken; exit 3'", "worktree", ["broken", "fresh clone"]),
    ] {
        assert_finds(&with_config(settings).json(&["doctor"]).exits(RED), subject, &["fail: ", parts[0], parts[1]]);
    }
}

#[test]
fn what_only_the_checkout_has_is_pointed_out() {
    let project = with_config("check = './prove.sh'\ncopy = ['.env']\n");
    project.sh("printf '#!/bin/sh\\n' > prove.sh; chmod +x prove.sh");
    let ran = project.json(&["doctor"]).exits(RED);
    assert_finds(&ran, "check", &["not in a worktree", "commit it"]);
    assert_finds(&ran, "worktree", &["warn: ", ".env"]);
}

#[test]
fn packages_that_were_never_installed_are_a_fault() {
    let project =
        Project::with(&[("package.json", r#"{"scripts": {"test": "jest"}, "devDependencies": {"jest": "29"}}"#)]);
    assert_finds(&project.json(&["doctor"]).exits(RED), "check", &["not installed", "npm install"]);
}

#[test]
fn it_works_where_nothing_else_does() {
    let project = Project::empty();
    assert_finds(&project.json(&["doctor"]).exits(RED), "repository", &["git init"]);
    project.sh("git init -q");
    let ran = project.json(&["doctor"]).exits(RED);
    assert_finds(&ran, "repository", &["no commit"]);
    assert_finds(&ran, "check", &["no test command"]);
    project.sh(&format!(
        "cd {}; printf '#!/bin/sh\\necho git version 2.9.5\\n' > git; chmod +x git",
        project.bin.display()
    ));
    assert_finds(&project.attempt("git-loop doctor --json").exits(RED), "git", &["2.9.5 is too old", "2.39"]);
}

#[test]
fn a_hook_that_git_would_not_run_is_a_fault() {
    let project = with_config("check = 'true'\n");
    project.sh("git config branch.main.gitloop bound; git config core.hooksPath mine; mkdir mine");
    assert_finds(&project.json(&["doctor"]).exits(RED), "hook", &["no longer runs", "hook install"]);
    project.write(&[("mine/pre-commit", "#!/bin/sh\n# git-loop hook shim, version 1.\n")]);
    assert_finds(&project.json(&["doctor"]).exits(RED), "hook", &["not executable", "chmod +x"]);
    project.sh("chmod +x mine/pre-commit");
    assert_finds(&project.json(&["doctor"]).exits(0), "hook", &["ok: ", "mine/pre-commit"]);
}
