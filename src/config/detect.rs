//! The test commands of a project that names none, from its manifests.

use super::settings::{Setting, given, shell_check, unique};
use crate::lang::detection::{commands, folder_at, in_folder};
use crate::lang::facts::Facts;
use crate::lang::folder::{DetectedCommand, Folder};
use crate::lang::{self, test_side};
use crate::model::files::{Files, Kind};
use crate::model::path::RepoPath;
use crate::model::plan::Check;
use crate::rules::proof::non_source;

pub fn checks(files: &dyn Files) -> Setting<Vec<Check>> {
    checks_in(files, RepoPath::default())
}

/// Those from `home` on. A spec that lies in a project which they pass over is about that one, so its checks join them.
pub(super) fn checks_for(files: &dyn Files, home: &RepoPath, spec: Option<&RepoPath>) -> Setting<Vec<Check>> {
    let found = checks_in(files, home.clone());
    let is_checked = |project: &RepoPath| found.iter().flat_map(|it| &it.value).any(|it| project.is_within(&it.cwd));
    let mut unchecked = spec.into_iter().flat_map(RepoPath::parents).take_while(|it| it != home && !is_checked(it));
    let own = unchecked.find(|it| is_project(&folder_at(files, it.clone()))).and_then(|it| checks_in(files, it));
    let all = Vec::from_iter(own.into_iter().chain(found));
    let checks = unique(all.iter().flat_map(|it| it.value.clone()), |check| check.name.clone());
    given(checks, Vec::from_iter(all.iter().map(|it| &*it.origin)).join(", ")).filter(|_| !all.is_empty())
}

fn checks_in(files: &dyn Files, path: RepoPath) -> Setting<Vec<Check>> {
    let mut folders = vec![folder_at(files, path)];
    // A repository with no manifest at its root keeps its projects in `backend/` or `services/api/`.
    for _ in 0..3 {
        let (mut checks, mut manifests) = (Vec::new(), Vec::new());
        let are_several = folders.iter().filter(|it| it.projects().next().is_some()).nth(1).is_some();
        for folder in &folders {
            for DetectedCommand { command, manifest } in commands(folder, are_several) {
                manifests.push(folder.path.join(manifest).to_string());
                checks.push(in_folder(folder, shell_check(command)));
            }
        }
        if !checks.is_empty() {
            return given(checks, format!("detected from {}", manifests.join(", ")));
        }
        // Do not look inside a project whose tests we cannot run: those of its Android wrapper would stand for the whole.
        folders.retain(|folder| !is_unknown_project(folder));
        folders = folders.iter().flat_map(Folder::children).collect();
    }
    None
}

/// Whether `folder`, in which no command was detected, is a project of its own all the same.
fn is_unknown_project(folder: &Folder) -> bool {
    let is_a_project = |facts: &Facts| !facts.manifest_may_only_list_tools || has_own_source(folder, facts);
    // Whatever the language, and whether or not we know its manifest.
    let sources = folder.child("src");
    folder.projects().any(is_a_project) || !folder.files.list(&sources.path).is_empty() && !holds_a_project(&sources)
}

fn is_project(folder: &Folder) -> bool {
    folder.projects().next().is_some() || !commands(folder, false).is_empty()
}

fn holds_a_project(folder: &Folder) -> bool {
    is_project(folder) || folder.children().iter().any(holds_a_project)
}

/// Source in this language that is neither a tool's nor a nested project's.
fn has_own_source(folder: &Folder, facts: &Facts) -> bool {
    let is_source = |path: &RepoPath| {
        lang::of(path).is_some_and(|language| language.facts() == facts)
            && !test_side::is_test_side(path)
            && non_source::part(&path.name().into()).is_none()
    };
    let is_own = |child: &&Folder| non_source::may_hold_the_product(child.path.name()) && !is_project(child);
    folder.files.list(&folder.path).iter().any(|(path, kind)| *kind == Kind::File && is_source(path))
        || folder.children().iter().filter(is_own).any(|child| has_own_source(child, facts))
}
