//! The target of `fix`, with the bounds that come with it.

use anyhow::Result;

use crate::git::Repo;
use crate::model::event::Target;
use crate::model::state::RunState;
use crate::rules::fix;
use crate::rules::globs::Globs;
use crate::rules::reach::scope::{self, Scope};

pub fn fix_target(repo: &Repo, state: &RunState, check: &str, test: &str) -> Result<Target> {
    let target = Target { check: check.to_owned(), test: test.to_owned(), ..Target::default() };
    let limits = &state.start.plan.limits;
    if !limits.allow.is_empty() {
        return Ok(target);
    }
    let results = state.latest_results();
    let trace = match fix::failure_of(state, check, test) {
        // The bounds are in the brief, and must not give a hidden check away.
        _ if fix::is_hidden(&state.plan, check) => "",
        Some(failure) => &failure.detail,
        None => results.iter().find(|result| result.name == check).map_or("", |result| &result.outcome.excerpt),
    };
    let directory = state.plan.check(check).map(|check| check.cwd.clone()).unwrap_or_default();
    let Scope { mut allow, quota } =
        repo.read_files(state.head_tree(), |files| scope::of_failure(files, &directory, test, trace))?;
    // A file that is allowed by name would beat the user's own `deny`.
    let denied = Globs::floating(&limits.deny);
    allow.retain(|pattern| {
        let path = pattern.text.as_str().into();
        !denied.covers(&path) && !limits.protected.contains(&path) && !state.plan.limits.allow.contains(pattern)
    });
    Ok(Target { allow, quota: Some(quota), ..target })
}
