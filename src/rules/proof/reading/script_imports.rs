//! The modules that a check's script imports from its own directory. They decide what the check does, as it does.

use std::collections::BTreeSet;

use crate::lang::project::Project;
use crate::lang::{self, test_side};
use crate::model::change::Change;
use crate::model::layout::is_file;
use crate::model::path::RepoPath;
use crate::rules::reach;

/// At the top of the repository, its place does not tell a script's helper from the product that it checks.
pub fn of(project: &Project, scripts: &BTreeSet<RepoPath>, changes: &[Change]) -> Vec<RepoPath> {
    let helpers = |script: &RepoPath| {
        let home = script.parent().filter(|it| !it.is_root() && !test_side::is_test_side(script))?;
        let may_help = |path: &RepoPath| {
            path.is_within(&home) && lang::is_code(path) && !lang::commands::is_product(project.files, path)
        };
        let is_concerned = changes.iter().flat_map(Change::paths).any(&may_help) && is_file(project.files, script);
        let reach = is_concerned.then(|| reach::from_test(project, script, |_| false))?;
        Some(Vec::from_iter(reach.files.into_iter().filter(may_help)))
    };
    scripts.iter().filter_map(helpers).flatten().collect()
}
