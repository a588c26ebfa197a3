//! Bounds an agent's own commits, through its environment alone.

use std::path::Path;

use anyhow::Result;

use super::shim::{OURS, Shim, Slot};
use super::{measure, wiring};
use crate::git::Repo;
use crate::model::state::RunState;
use crate::rules::question;
use crate::store::binding::{Binding, Finding};
use crate::sys::disk;
use crate::sys::environment::Environment;

/// Returns `env`, with a setting that holds in the maker's worktree and in no other repository.
pub fn bind(maker: &Repo, state: &RunState, mut env: Environment) -> Result<Environment> {
    // Git removes this along with the worktree.
    let directory = &maker.git_dir().join("loop-hooks");
    let orders = directory.join("orders.json");
    let (spec, limits) = (state.plan.spec.clone().unwrap_or_default(), state.plan.limits.clone());
    let binding = Binding { spec, limits, base: Some(state.start.base.clone()), everyone: true, ..Binding::default() };
    disk::create_directory(directory)?;
    disk::replace(&orders, &binding.to_bytes()?)?;

    let real = maker.config_path("core.hooksPath").unwrap_or_else(|| maker.common_dir().join("hooks"));
    let shim = Shim { orders: Some(&orders), forwards: true };
    let existing = wiring::forwarded(&real).chain([OURS[2]]).filter(|name| real.join(name).exists());
    for name in existing.chain([OURS[0], OURS[1]]) {
        disk::replace_program(&directory.join(name), shim.text(&Slot { directory, name })?.as_bytes())?;
    }

    let count = env.get("GIT_CONFIG_COUNT").and_then(|count| count.to_str()?.parse().ok()).unwrap_or(0_usize);
    env.set(&format!("GIT_CONFIG_KEY_{count}"), format!("includeIf.{}.path", wiring::in_git_dir(maker.git_dir())));
    env.set(&format!("GIT_CONFIG_VALUE_{count}"), wiring::point_at(directory)?);
    env.set("GIT_CONFIG_COUNT", (count + 1).to_string());
    Ok(env)
}

/// A run is judged by how its tree differs from its base, whoever wrote that.
pub fn judge(repo: &Repo, orders: &Path) -> Result<Finding> {
    let binding = Binding::read(orders)?;
    let base = binding.base.as_ref().map_or_else(|| repo.empty_tree(), |base| repo.tree_of(base))?;
    let pairs = measure::staged(repo, &base)?.into_iter().filter(|pair| pair.path != question::FILE.into());
    Ok(Finding::of(binding, pairs.map(|pair| repo.count(pair)).collect::<Result<_>>()?))
}
