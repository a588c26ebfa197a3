//! Narrows the reach of a test from its whole build to the files whose names it uses, directly or not.

use std::collections::BTreeSet;

use super::Reach;
use crate::lang::project::Project;
use crate::lang::test_side::is_test_side;
use crate::lang::{self, is_code};
use crate::model::files::Kind;
use crate::model::layout::files_under;
use crate::model::path::RepoPath;

/// Each source has to be parsed, so a larger build is reached as a whole.
const MOST_SOURCES: usize = 2000;

/// `all` are the tree's files. Leaves `reach` as it is where the test may get at code without naming it.
pub fn narrow<'a>(project: &Project, all: impl Iterator<Item = &'a RepoPath>, test: &RepoPath, reach: &mut Reach) {
    let Some(facts) = lang::of(test).map(|language| language.facts()) else { return };
    let links = &facts.name_links;
    // A script may have no extension.
    let may_be_code = |path: &&RepoPath| (is_code(path) || path.extension().is_empty()) && !lang::is_build_file(path);
    let sources: Vec<_> = all.filter(may_be_code).filter(|path| reach.covers(path)).cloned().collect();
    if !links.can_read(test) || sources.iter().filter(|path| links.can_read(path)).count() > MOST_SOURCES {
        return;
    }
    let Some(reached) = links.follow(project, &sources, test) else { return };
    let product: Vec<_> = reached.iter().filter(|path| !is_test_side(path)).collect();
    if product.is_empty() {
        return;
    }
    // Resources lie beside the sources' directories, as `src/main/resources` does, and are loaded by computed names.
    let is_below_the_top = |directory: &RepoPath| !lang::is_project(project.files, directory);
    let above: BTreeSet<_> = product.iter().flat_map(|path| path.parents().take_while(is_below_the_top)).collect();
    let beside = above.iter().flat_map(|directory| project.files.list(directory));
    let is_data = |(path, kind): &(RepoPath, Kind)| {
        *kind == Kind::Directory
            && !is_test_side(&path.join("a"))
            && !files_under(project.files, path).iter().any(is_code)
    };
    reach.packages = beside.filter(is_data).map(|(path, _)| path).collect();
    // Such as Groovy beside Java, for which there is no grammar.
    reach.files.extend(sources.into_iter().filter(|it| facts.extensions.has(it.extension()) && !links.can_read(it)));
    reach.direct.extend(reached.iter().filter(|path| is_test_side(path) && *path != test).cloned());
    reach.files.extend(reached);
}
