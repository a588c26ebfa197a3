//! Bounds an agent's own commits, through its environment alone.

use std::path::Path;

use anyhow::Result;

use super::shim::{OURS, Shim, Slot};
use super::{measure, wiring};
use crate::git::Repo;
use crate::git::command::include_in;
use crate::model::state::RunState;
use crate::rules::question;
use crate::store::binding::{Binding, Finding};
use crate::sys::disk;
use crate::sys::environment::Environment;

/// Returns `env`, with a setting that holds in the maker's private repository and in no other.
pub fn bind(maker: &Repo, state: &RunState, mut env: Environment) -> Result<Environment> {
    let private = maker.create_private_directory()?;
    let directory = &private.join("loop-hooks");
    let orders = directory.join("orders.json");
    let (spec, limits) = (state.plan.spec.clone().unwrap_or_default(), state.plan.limits.clone());
    let (base, upstreams) = (Some(state.start.base.clone()), Vec::from_iter(state.start.base_branch.clone()));
    let binding = Binding { spec, limits, base, upstreams, everyone: true, ..Binding::default() };
    disk::reclaim_directory(directory, 0o777)?;
    disk::replace(&orders, &binding.to_bytes()?)?;

    let real = [private.join("hooks"), maker.common_dir().join("hooks")]
        .into_iter()
        .chain(maker.config_path("core.hooksPath"));
    let real: Vec<_> = real.collect();
    let shim = Shim { orders: Some(&orders), forwards: true };
    let existing = real
        .iter()
        .flat_map(|real| wiring::forwarded(real).chain([OURS[2]]).filter(move |name| real.join(name).exists()));
    for name in existing.chain([OURS[0], OURS[1]]) {
        disk::replace_program(&directory.join(name), shim.text(&Slot { directory, name })?.as_bytes())?;
    }

    include_in(&mut env, &private, &wiring::point_at(directory)?);
    Ok(env)
}

/// A run is judged by how its tree differs from its base, whoever wrote that. A merge of its branch moves the base.
pub fn judge(repo: &Repo, orders: &Path) -> Result<Finding> {
    let binding = Binding::read(orders)?;
    let heads: Vec<_> = repo.head().into_iter().chain(repo.merge_heads()).collect();
    let merged = binding.base.iter().zip(&binding.upstreams).map(|(base, it)| repo.base_after_merge(base, it, &heads));
    let merged = merged.last().transpose()?.flatten();
    let base =
        merged.as_ref().or(binding.base.as_ref()).map_or_else(|| repo.empty_tree(), |base| repo.tree_of(base))?;
    let pairs = measure::staged(repo, &base)?.into_iter().filter(|pair| pair.path != question::FILE.into());
    Ok(Finding::of(binding, pairs.map(|pair| repo.count(pair)).collect::<Result<_>>()?))
}
