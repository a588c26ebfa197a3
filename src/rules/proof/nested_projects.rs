//! The projects inside the repository that a change touches, and whose own tests the checks do not run.

use std::collections::BTreeSet;

use super::reading::results::collected;
use super::{naming, trials};
use crate::lang::detection::{commands, in_folder};
use crate::lang::folder::Folder;
use crate::lang::{self, LANGUAGES, test_side};
use crate::model::change::Change;
use crate::model::files::Files;
use crate::model::layout::files_under;
use crate::model::path::RepoPath;
use crate::model::plan::Check;
use crate::model::state::RunState;

/// How many of a project's tests are looked for among those that ran.
const SAMPLE: usize = 16;

/// The checks of the outermost such projects, which may turn out to run the tests of those inside them.
/// `root` is the base's, with what the checkout has installed.
pub fn missing_checks(state: &RunState, root: &Folder, base: &dyn Files, snapshot: &dyn Files) -> Vec<Check> {
    let changed = state.changes().iter().flat_map(Change::paths).filter(|path| !test_side::is_prose(path));
    let mut checks = Vec::<Check>::new();
    for path in changed.flat_map(RepoPath::parents).collect::<BTreeSet<_>>() {
        let folder = Folder { path: path.clone(), ..*root };
        let is_untested = !path.is_root()
            && path.parents().chain([path.clone()]).all(|it| it.is_root() || root.may_be_own(it.name()))
            && lang::is_project(base, &path)
            && snapshot.exists(&path)
            && checks.iter().all(|it| !path.is_within(&it.cwd))
            && !is_a_module(&folder)
            && lacks_its_tests(state, base, &path);
        if is_untested {
            let own = commands(&folder, true).into_iter().map(|it| Check::shell(it.command));
            checks.extend(own.map(|it| in_folder(&folder, Check { timeout: state.plan.timeout, ..it })));
        }
    }
    checks.retain(|it| state.plan.check(&it.name).is_none());
    checks
}

fn is_a_module(inner: &Folder) -> bool {
    inner.path.parents().map(|path| Folder { path, ..*inner }).any(|outer| {
        let is_in_both = |facts| [&outer, inner].iter().all(|folder| folder.projects().any(|it| it == facts));
        LANGUAGES.iter().any(|language| is_in_both(language.facts()) && language.is_module(&outer, inner))
    })
}

/// Whether the project has tests, and the baseline did not run them. What the runners named decides, and where they
/// name no tests, the places at which the commands start them.
fn lacks_its_tests(state: &RunState, base: &dyn Files, project: &RepoPath) -> bool {
    let baseline = state.baseline();
    let is_reached = |check: &Check| {
        let outcome = baseline.iter().find(|result| result.name == check.name).map(|result| &result.outcome);
        let names_all = outcome.is_some_and(|it| it.lists_every_test && trials::finished(it));
        check.cwd == *project
            || !names_all
                && lang::commands::scripts(check, base).test_directories.iter().any(|it| it.is_within(project))
    };
    if collected(state).iter().any(|file| file.is_within(project)) || state.plan.checks.iter().any(is_reached) {
        return false;
    }
    let (files, sources) = (files_under(base, project), lang::project(base));
    let with_tests = files.iter().filter(|path| test_side::is_test_file(path) || lang::has_tests_in_source(path));
    let tests = with_tests.flat_map(|path| sources.source(path).tests(path)).map(|test| test.definition);
    let sample: Vec<_> = tests.filter(|test| test.mark.is_none()).take(SAMPLE).collect();
    let ids = || baseline.iter().flat_map(|result| &result.outcome.tests).map(|test| &test.id);
    // Two projects may each have a test of the same name, so one match is not enough.
    let named = sample.iter().filter(|test| ids().any(|id| naming::could_be(id, test))).count();
    named * 2 <= sample.len() && (!sample.is_empty() || files.iter().any(test_side::is_test_file))
}
