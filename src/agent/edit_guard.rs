//! Claude Code's `PreToolUse` hook, which refuses an out-of-bounds edit as it is made.
//!
//! It only spares the agent a wasted pass. It does not see what a shell command writes, so the diff still decides.

use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::git::Repo;
use crate::model::path::RepoPath;
use crate::model::plan::{Limits, Pattern, Plan};
use crate::model::text::shell_word;
use crate::model::ticks::differ_only_in_ticks;
use crate::rules::bounds::Bounds;
use crate::rules::globs::Globs;
use crate::rules::{brief, question};
use crate::sys::{disk, process};

/// What the hook needs to know, so that it need not replay a journal for each edit.
#[derive(Serialize, Deserialize)]
struct GuardRules {
    worktree: PathBuf,
    limits: Limits,
    outputs: Vec<Pattern>,
    /// The user has opened other directories to the agent.
    may_leave: bool,
}

/// Returns the hook's shell command.
pub fn install(plan: &Plan, worktree: &Path, scratch: &Path, may_leave: bool) -> Result<String> {
    let rules =
        GuardRules { worktree: worktree.into(), limits: plan.limits.clone(), outputs: plan.outputs.clone(), may_leave };
    let file = scratch.join("guard.json");
    disk::replace(&file, &serde_json::to_vec(&rules)?)?;
    let [program, file] = [process::own_program()?, file].map(|path| shell_word(&path.to_string_lossy()));
    Ok(format!("{program} guard {file}"))
}

/// The hook's reply to one tool call; `None` leaves the call to Claude Code's own permissions.
pub fn judge(rules: &Path, call: &Value) -> Result<Option<Value>> {
    let rules = std::fs::read(rules).with_context(|| format!("cannot read {}", rules.display()))?;
    let rules: GuardRules = serde_json::from_slice(&rules)?;
    let input = &call["tool_input"];
    let Some(file) = input["file_path"].as_str().or(input["notebook_path"].as_str()) else { return Ok(None) };
    let file = resolved(&rules.worktree.join(call["cwd"].as_str().unwrap_or_default()).join(file));
    let [old, new] = ["old_string", "new_string"].map(|key| input[key].as_str().map(str::as_bytes));
    let only_ticks = old.zip(new).is_some_and(|(old, new)| differ_only_in_ticks(old, new));
    let objection = match file.strip_prefix(&rules.worktree).map(RepoPath::from) {
        Ok(path) if only_ticks && rules.limits.protected.contains(&path) => None,
        Ok(path) => Bounds::new(&rules.limits)
            .objection(&path)
            .filter(|_| can_enter_a_snapshot(&rules, &path))
            .map(|why| format!("{path} is out of bounds: {why}.")),
        Err(_) if rules.may_leave => None,
        Err(_) => Some(format!("{} is outside this run's worktree, {}.", file.display(), rules.worktree.display())),
    };
    Ok(objection.map(|objection| {
        json!({"hookSpecificOutput": {
            "hookEventName": "PreToolUse",
            "permissionDecision": "deny",
            "permissionDecisionReason": format!("{objection} {}", brief::how_to_ask()),
        }})
    }))
}

fn can_enter_a_snapshot(rules: &GuardRules, path: &RepoPath) -> bool {
    let ask_git = |repo: Repo| repo.git(&["check-ignore", "--"]).arg(Path::new(".").join(path.as_path())).run();
    *path != question::FILE.into()
        && !Globs::floating(&rules.outputs).covers(path)
        && Repo::open(&rules.worktree).and_then(ask_git).is_err()
}

/// The file that a write to `path` would reach, though it may not exist yet.
fn resolved(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut so_far, part| {
        match part {
            Component::ParentDir => _ = so_far.pop(),
            part => so_far.push(part),
        }
        so_far.canonicalize().unwrap_or(so_far)
    })
}
