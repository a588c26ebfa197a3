//! The target of `fix`, with the bounds that come with it.

use anyhow::Result;

use crate::git::Repo;
use crate::model::event::Target;
use crate::model::state::RunState;
use crate::rules::fix;
use crate::rules::globs::Globs;
use crate::rules::reach::scope::{self, Scope};

/// `target` names the check and the test.
pub fn with_bounds(repo: &Repo, state: &RunState, target: Target) -> Result<Target> {
    let (check, test, early) = (&*target.check, &*target.test, target.early_failure.as_ref());
    let limits = &state.plan_as_read.limits;
    if !limits.allow.is_empty() {
        return Ok(target);
    }
    let result = state.latest_results().into_iter().find(|result| result.name == check);
    // The bounds are in the brief, so they come only from what the agent may see.
    let excerpt = result.map_or("", |result| &state.plan.visible(result).outcome.excerpt);
    let trace = fix::failure_of(state, check, test).or(early).map_or(excerpt, |failure| &failure.detail);
    let test = &state.test_of(check, test).or(early.map(|failure| &failure.id)).cloned().unwrap_or_default();
    let directory = state.plan.check(check).map(|check| check.cwd.clone()).unwrap_or_default();
    let Scope { mut allow, quota } =
        repo.read_files(state.head_tree(), |files| scope::of_failure(files, &directory, test, trace))?;
    // A file that is allowed by name would beat the user's own `deny`.
    let denied = Globs::floating(&limits.deny);
    // Before the first snapshot, this target replaces any other, and that one's bounds with it.
    let allowed = if state.current().is_none() { limits } else { &state.plan.limits };
    allow.retain(|pattern| {
        let path = pattern.text.as_str().into();
        !denied.covers(&path) && !limits.protected.contains(&path) && !allowed.allow.contains(pattern)
    });
    Ok(Target { allow, quota: Some(quota), ..target })
}
