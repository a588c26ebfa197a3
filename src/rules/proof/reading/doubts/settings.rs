//! The settings of linters and type checkers that the change edits, and the edits that put them back.

use super::wording::Wording;
use crate::lang;
use crate::lang::part::Part;
use crate::lang::project::Project;
use crate::model::names::Names;
use crate::model::path::RepoPath;
use crate::model::state::RunState;
use crate::rules::proof::mended;
use crate::rules::proof::reading::pairing;

const ABOUT_SETTINGS: Names = Names("config configur* reconfigur*");

pub struct ChangedSettings {
    pub path: RepoPath,
    pub diff: String,
    /// The file with the base's settings, where that is not just the base's file.
    pub restored: Option<String>,
}

/// Empty unless a check was red for something other than tests.
pub fn changed(state: &RunState, base: &Project, snapshot: &Project) -> Vec<ChangedSettings> {
    if mended::checks_beyond_tests(state).is_empty() || Wording::of(&state.plan).speaks_of(ABOUT_SETTINGS) {
        return Vec::new();
    }
    let changed = state.changes().iter().flat_map(|change| change.paths()).filter_map(|path| {
        let (_, part) = lang::facts().flat_map(|it| it.check_settings).find(|(names, _)| names.has(path.name()))?;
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
