//! Completions and manual pages.

use crate::harness::*;

#[test]
fn completion_knows_commands_flags_runs_and_choices() {
    let project = Project::red();
    project.commit(&[(".gitloop.toml", "[checks.unit]\nrun = 'true'\n")]);
    project.quick_start("", &[STRAY]).gate("bounds");
    let offered = |line: &str| {
        let script = format!(
            "source <(git loop completions bash); COMP_WORDS=({line}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); \
             _git_loop; echo \"${{COMPREPLY[*]}}\""
        );
        project.spawn(&["bash", "-c", &script]).finish().exits(0).out.trim().to_owned()
    };
    assert_eq!(offered("git loop sta"), "start status");
    assert_eq!(offered("git -C . loop land ''"), "total");
    assert_eq!(offered("git-loop answer ''"), "allow revert stop total");
    assert_eq!(offered("git loop answer --why loop total re"), "revert");
    assert_eq!(offered("git loop start --dr"), "--dry-run");
    assert_eq!(offered("git loop start --agent co"), "codex");
    assert_eq!(offered("git loop audit spec --base m"), "main");
    assert_eq!(offered("git loop check ''"), "unit");
    assert_eq!(offered("git loop start ''"), "");
}

#[test]
fn there_is_a_manual_page_for_each_command() {
    let project = Project::empty();
    project.plain(&["man"]).exits(0).says(".TH git-loop 1");
    project.plain(&["man", "man1"]).exits(0);
    assert!(project.read("man1/git-loop-start.1").contains("\\-\\-max\\-passes"));
    assert!(!project.root.join("man1/git-loop-complete.1").exists());
}
