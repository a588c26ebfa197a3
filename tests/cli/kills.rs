//! Killing a command at each of its calls to git, in turn.

use crate::harness::Project;

/// Stands in for git. At the call numbered `$KILL_AT`, it kills the process group of the `git-loop` that made it:
/// before the real git runs for an even number, and after it for an odd one.
const SHIM: &str = r#"#!/bin/sh
[ -z "$KILL_AT" ] || [ -n "$INSIDE_GIT" ] && exec "$REAL_GIT" "$@"
export INSIDE_GIT=1
echo >> "$SCRATCH/git-calls"
point=$(( $(wc -l < "$SCRATCH/git-calls") * 2 - 2 ))
[ "$point" != "$KILL_AT" ] || { kill -s KILL -- "-$PPID"; exit 1; }
"$REAL_GIT" "$@"; code=$?
[ $((point + 1)) != "$KILL_AT" ] || kill -s KILL -- "-$PPID"
exit "$code"
"#;

/// For each point: prepares a project, kills `git loop ARGS` there, and has `verify` finish the job.
pub fn at_each_point(prepare: impl Fn() -> Project, args: &[&str], verify: impl Fn(&Project)) {
    for point in 0.. {
        let mut project = prepare();
        project.env.insert("REAL_GIT".into(), project.sh("command -v git").into());
        std::fs::write(project.scratch.join("shim"), SHIM).unwrap();
        project.sh(&format!("install \"$SCRATCH/shim\" {}/git", project.bin.display()));

        project.env.insert("KILL_AT".into(), point.to_string().into());
        let killed = project.spawn(&[&["git-loop"], args].concat()).finish();
        project.env.remove("KILL_AT");
        if killed.code != -1 {
            return assert!(point > 0, "it was never killed:\n{}", killed.text());
        }
        std::fs::remove_file(project.bin.join("git")).unwrap();
        verify(&project);
    }
}
