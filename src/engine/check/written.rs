//! What was written while a check ran, and what that means for its result.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::execute::Place;
use crate::engine::workspace::declared_outputs;
use crate::git::snapshot::{SizeLimit, Snapshots};
use crate::model::check::{CheckResult, Reason, Verdict};
use crate::model::hash::short_hash;
use crate::model::path::RepoPath;
use crate::model::plan::{Check, Plan};
use crate::model::text;
use crate::rules::globs::Globs;
use crate::shell::line;
use crate::sys::environment::Environment;
use crate::sys::stat::Stat;

/// Sorts what was written since the last look into `moved`, `wrote` and `rewrote`.
pub fn fingerprint(
    snapshots: &mut Snapshots,
    place: Place<'_>,
    plan: &Plan,
    check: &Check,
    rewritten_before: &[RepoPath],
    result: &mut CheckResult,
) -> Result<()> {
    let before = snapshots.tree().unwrap_or(&result.tree).clone();
    let after = snapshots.take(SizeLimit::HoldBackLarge)?;
    if after.touched.is_empty() {
        return Ok(());
    }
    let repo = &snapshots.repo;
    let (inputs, declared) = (Globs::anchored(&check.inputs), declared_outputs(&plan.outputs));
    for path in after.touched.into_iter().filter(|path| !(declared.covers)(path)) {
        let Place::Checker { is_baseline, .. } = place else {
            let counts = !(snapshots.outputs.covers)(&path) && (check.inputs.is_empty() || inputs.covers(&path));
            result.moved.extend(counts.then(|| path.to_text().into_owned()));
            continue;
        };
        let is_tracked = repo.file(&result.tree, &path)?.is_some();
        if is_tracked && repo.file(&before, &path)? != repo.file(&after.tree, &path)? {
            result.rewrote.push(path.clone());
        } else if rewritten_before.contains(&path) {
            continue;
        }
        // A directory's permissions, or an earlier check's file that this one removed.
        let is_no_file = repo.root().join(path.as_path()).symlink_metadata().map_or(!is_tracked, |it| it.is_dir());
        if is_no_file || (snapshots.outputs.covers)(&path) {
            continue;
        }
        if is_baseline || !is_tracked {
            result.wrote.push(path);
        } else if check.inputs.is_empty() || inputs.covers(&path) {
            result.moved.push(path.to_text().into_owned());
        }
    }
    if let Some(paths) = [&result.rewrote, &result.wrote].into_iter().find(|paths| !paths.is_empty()) {
        result.tree_after = Some(repo.graft(&result.tree, &after.tree, paths)?);
    }
    Ok(())
}

/// A result that rests on other content than the tree has does not count.
pub fn count_rewrites_as_moved(result: &mut CheckResult, place: Place<'_>) {
    let was_marked = !result.moved.is_empty();
    result.moved.extend(result.rewrote.iter().map(|path| path.to_text().into_owned()));
    result.moved.sort();
    result.moved.dedup();
    if !was_marked && !result.moved.is_empty() {
        mark_moved(result, place);
    }
}

/// Files changed while the check ran, so its result belongs to no single tree and becomes inconclusive.
pub fn mark_moved(result: &mut CheckResult, place: Place<'_>) {
    let moved = text::listed(result.moved.iter().map(|path| RepoPath::from(path.as_str())), 10);
    let outcome = &mut result.outcome;
    (outcome.verdict, outcome.reason, outcome.only_tests_failed) = (Verdict::Inconclusive, Some(Reason::Moved), false);
    outcome.signature = short_hash(format!("{moved}{}", outcome.signature));
    if matches!(place, Place::Checker { .. }) {
        outcome.summary = format!("the check rewrote {moved}; {}", outcome.summary);
        outcome.excerpt = format!(
            "Running the check changed {moved}, so its result does not count. A check must leave tracked files as \
             they are, apart from those that `outputs` names in .gitloop.toml.\n{}",
            outcome.excerpt
        );
    }
}

/// The programs that a command starts by name, each as it was before the command ran.
pub struct Programs(Vec<(PathBuf, Option<Stat>)>);

impl Programs {
    /// Leaves out a program in the worktree that an earlier step may build, as in `make && ./build/tests`.
    pub fn of(check: &Check, root: &Path, directory: &Path, env: &Environment) -> Self {
        let find = |(step, name)| {
            let program: PathBuf = which::which_in(name, env.get("PATH"), directory).ok()?.components().collect();
            (step == 0 || !program.starts_with(root)).then(|| (program.clone(), stat_of(&program)))
        };
        Self(line::programs(&check.run).into_iter().enumerate().filter_map(find).collect())
    }

    /// The state of those that lie in none of these directories, as text.
    pub fn outside(&self, directories: &[&Path]) -> String {
        let is_outside = |program: &Path| !directories.iter().any(|directory| program.starts_with(directory));
        format!("{:?}", self.0.iter().filter(|(program, _)| is_outside(program)).collect::<Vec<_>>())
    }

    pub fn changed(&self) -> impl Iterator<Item = &Path> {
        self.0.iter().filter(|(program, before)| stat_of(program) != *before).map(|(program, _)| program.as_path())
    }
}

fn stat_of(program: &Path) -> Option<Stat> {
    Stat::of(&program.canonicalize().ok()?)
}
