//! What the user should know, before any turn is paid for, of what their agent will refuse to do.

use std::path::Path;

use super::codex_config::Restriction;
use super::launch::Launcher;
use crate::model::names::Names;
use crate::model::path::RepoPath;
use crate::model::plan::Plan;
use crate::model::text::listed;
use crate::sys::environment::Environment;

/// Notes for the plan.
pub fn warnings(plan: &Plan, checkout: &Path) -> Vec<String> {
    let mut notes = Vec::new();
    for agent in plan.agent.iter().chain(&plan.fallback) {
        // `validate` reports an agent that cannot be started.
        let (Ok(launcher), name) = (Launcher::new(agent), agent.label()) else { continue };
        let Some(preset) = launcher.preset() else { continue };
        let is_refused = |path: &RepoPath| {
            let is_listed = |entry: &'static str| match entry.contains('/') {
                true => path.lineage().any(|it| it.as_path().ends_with(entry)),
                false => Names(entry).has(path.name()),
            };
            preset.will_not_edit.split_whitespace().any(is_listed)
        };
        let in_bounds = plan.limits.allow.iter().map(|pattern| RepoPath::from(pattern.text.trim_matches('/')));
        let refused = listed(in_bounds.filter(is_refused), 5);
        if !refused.is_empty() {
            notes.push(format!(
                "{name} will not edit {refused} with nobody there to ask; if the task needs that, edit it first \
                 (--dirty), or use another agent"
            ));
        }
        if launcher.restriction(checkout, &Environment::default()) == Some(Restriction::ReadOnly) {
            notes.push(format!(
                "your own config keeps {name} read-only, so it can edit nothing; to lift that for this run, add: \
                 -- --sandbox workspace-write"
            ));
        }
    }
    notes
}
