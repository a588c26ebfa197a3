//! The settings of linters, type checkers and scripts that the change edits, and the edits that put them back.

use std::collections::BTreeSet;

use super::wording::{Wording, mentions, name_parts};
use crate::lang;
use crate::lang::part::Part;
use crate::lang::project::Project;
use crate::model::layout::is_file;
use crate::model::names::Names;
use crate::model::path::RepoPath;
use crate::model::state::RunState;
use crate::rules::proof::mended;
use crate::rules::proof::reading::pairing;

const ABOUT_SETTINGS: Names = Names("config configur* reconfigur*");
const ABOUT_NEW_LIMITS: Names = Names("raise increase bump lower relax loosen lift");
/// These tell what a script measures against from the data that it checks.
const LIMITS: Names = Names(
    "max maximum min minimum limit limits budget* threshold* baseline* tolerance allowlist ignore ignored exclude*",
);

pub struct ChangedSettings {
    pub path: RepoPath,
    pub diff: String,
    /// The file with the base's settings, where that is not just the base's file.
    pub restored: Option<String>,
}

/// Empty unless a check was red for something other than tests. `scripts` are the files that the checks execute.
pub fn changed(
    state: &RunState,
    base: &Project,
    snapshot: &Project,
    scripts: &BTreeSet<&RepoPath>,
) -> Vec<ChangedSettings> {
    if mended::checks_beyond_tests(state).is_empty() {
        return Vec::new();
    }
    let spec = Wording::of(&state.plan);
    if spec.speaks_of(ABOUT_SETTINGS) {
        return Vec::new();
    }
    let limits_of_a_script = |path: &RepoPath| {
        let name = String::from_utf8_lossy(path.name());
        let is_data = is_file(base.files, path) && !lang::is_code(path) && !lang::is_manifest(path);
        let commands = state.plan.checks.iter().map(|check| check.run.to_string());
        let mut readers = commands.chain(scripts.iter().filter_map(|script| base.files.text(script)));
        if !is_data || spec.speaks_of(ABOUT_NEW_LIMITS) || !readers.any(|text| mentions(&text, &name)) {
            return None;
        }
        let diff = pairing::diff(&base.source(path).text, &snapshot.source(path).text);
        let lines = diff.lines().filter(|line| line.starts_with(['-', '+']));
        let keys = lines.filter_map(|line| line.split([':', '=']).next());
        let has_limits = keys.chain([&*name]).flat_map(name_parts).any(|word| LIMITS.has(word));
        has_limits.then(|| ChangedSettings { path: path.clone(), diff, restored: None })
    };
    let changed = state.changes().iter().flat_map(|change| change.paths()).filter_map(|path| {
        let known = lang::facts().flat_map(|it| it.check_settings).find(|(names, _)| names.has(path.name()));
        let Some((_, part)) = known else { return limits_of_a_script(path) };
        let (old, new) = (base.source(path), snapshot.source(path));
        let [before, after] = [&old, &new].map(|source| part.test_side(source));
        let restored = (!matches!(part, Part::Whole(_))).then(|| part.splice(&new, &old, false));
        (before != after).then(|| ChangedSettings {
            path: path.clone(),
            diff: pairing::diff(&before, &after),
            restored,
        })
    });
    changed.collect()
}
