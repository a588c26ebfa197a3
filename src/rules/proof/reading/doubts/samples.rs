//! A failure that is mended in the test's input alone, where the spec wants the code to take that input.

use super::code::Diff;
use crate::lang::{self, test_side};
use crate::model::doubt::{Doubt, DoubtKind};
use crate::model::layout::files_under;
use crate::model::names::Names;
use crate::model::path::RepoPath;

const ABOUT_CODE: Names = Names("support* handl* cope pars* loader reader importer accept* tolerat*");

pub fn doubts(diff: &Diff) -> Vec<Doubt> {
    let mut paths: Vec<_> = diff.state.changes().iter().map(|change| &change.path).collect();
    paths.retain(|path| !test_side::is_prose(path));
    let are_data = paths.iter().all(|path| !lang::is_code(path) && !test_side::is_test_side(path));
    if diff.failures().is_empty() || !are_data || !diff.spec.speaks_of(ABOUT_CODE) {
        return Vec::new();
    }
    let files = diff.base.files;
    let only_tests_name_it = |path: &RepoPath| {
        let name = String::from_utf8_lossy(path.name());
        let mut users = files_under(files, &RepoPath::default());
        users.retain(|it| lang::is_code(it) && files.text(it).is_some_and(|text| text.contains(&*name)));
        files.exists(path) && !users.is_empty() && users.iter().all(test_side::is_test_side)
    };
    let remark = "is named only by tests, and changed in place of the code";
    let first = paths.first().filter(|_| paths.iter().all(|path| only_tests_name_it(path)));
    Vec::from_iter(first.map(|path| Doubt::new(DoubtKind::WeakerTest, path.to_string(), remark).at(path, None)))
}
