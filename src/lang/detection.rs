//! The test commands of one directory, from its manifests.

use std::sync::LazyLock;

use super::facts::Facts;
use super::folder::{DetectedCommand, Folder};
use super::language::Language;
use super::{LANGUAGES, generic};
use crate::model::files::Files;
use crate::model::path::RepoPath;
use crate::model::plan::Check;

pub fn folder_at(files: &dyn Files, path: RepoPath) -> Folder<'_> {
    static FACTS: LazyLock<Vec<&Facts>> = LazyLock::new(|| super::facts().collect());
    Folder { files, path, languages: &FACTS, find_program: |name| which::which(name).ok() }
}

/// One command for each language here, since a green that left out a language would be a false one.
pub fn commands(folder: &Folder, is_one_of_several: bool) -> Vec<DetectedCommand> {
    let all = LANGUAGES.iter().filter_map(|language| Some((language, language.detect(folder)?)));
    // A command that is never green would hold up the projects beside this one.
    let usable = all.filter(|(language, _)| !is_one_of_several || !language.fails_for_lack_of_tests(folder));
    let found = Vec::from_iter(usable.map(|(_, command)| command));
    // The generic language comes last, and its `make test` is the project's own choice.
    let fallback = || LANGUAGES.iter().rev().find_map(|language| language.detect_without_manifest(folder));
    if found.is_empty() { fallback().into_iter().collect() } else { found }
}

/// The command for one language's tests, or else that of a Makefile.
pub fn command_for(language: &dyn Language, folder: &Folder) -> Option<DetectedCommand> {
    language.detect(folder).or_else(|| generic::make_target(folder))
}

/// Below the root, its name says where it runs.
pub fn in_folder(folder: &Folder, check: Check) -> Check {
    let placed = Check { cwd: folder.path.clone(), ..check };
    Check { name: placed.with_directory(), ..placed }
}
