//! Which side a changed file is on, by all that is known about the project.

use std::collections::BTreeSet;

use super::misleading_paths;
use crate::lang::part::Part;
use crate::lang::project::ChangedFile;
use crate::lang::syntax::Source;
use crate::lang::{self, test_side};
use crate::model::examination::Role;
use crate::model::layout::{is_file, resolve};
use crate::model::path::RepoPath;

/// `None` for the product. `is_script` is set where a check executes the file.
pub fn of(file: &ChangedFile, is_script: bool) -> Option<Part> {
    let (path, language) = (file.path, lang::of(file.path));
    if let Some(role) = language.and_then(|language| language.role(file)) {
        return Some(Part::Whole(role));
    }
    let is_configuration = test_side::is_configuration(path);
    let is_product =
        || language.is_some_and(|it| it.is_product(file)) || misleading_paths::is_in_a_product_package(file);
    if test_side::is_test_side(path) && (is_configuration || !is_product()) {
        let is_harness = !file.is_collected && (is_configuration || is_script);
        let role = if file.is_collected || test_side::is_test_file(path) { Role::Tests } else { Role::Support };
        return Some(Part::Whole(if is_harness { Role::Harness } else { role }));
    }
    if let Some(part) = lang::test_settings(path).or(is_script.then_some(Part::Whole(Role::Harness))) {
        return Some(part);
    }
    if !file.is_collected && misleading_paths::serves_tests(file.base, path) {
        return Some(Part::Whole(Role::Support));
    }
    let versions = file.versions();
    if language.is_some_and(|it| it.runs_inline_tests(file))
        && versions.iter().any(|it| it.first_inline_test().is_some())
    {
        let is_readable = versions.iter().all(|source| source.is_readable());
        return Some(Part::Outlined(Role::Tests, if is_readable { Source::inline_tests } else { Source::tail }));
    }
    // A suite may be titled after the source file that it tests.
    if file.is_collected && versions.iter().any(|source| source.may_have_tests()) {
        return Some(Part::Whole(Role::Tests));
    }
    is_loaded_by_settings(file).then_some(Part::Whole(Role::Harness))
}

/// Whether the settings in a check's directory name the file as a set-up file or a plugin.
fn is_loaded_by_settings(&ChangedFile { path, base, checks, .. }: &ChangedFile) -> bool {
    let Some(facts) = lang::of(path).map(|language| language.facts()) else { return false };
    let directories: BTreeSet<_> = checks.iter().map(|check| check.cwd.clone()).chain([RepoPath::default()]).collect();
    let module = RepoPath::from(path.as_path().with_extension("").as_path());
    let names_it = |directory: &RepoPath, settings: &RepoPath| {
        let text = match lang::test_settings(settings) {
            // Elsewhere in a manifest, the same words mean other things.
            Some(part @ Part::Keyed(_)) => part.test_side(&base.source(settings)),
            None if !test_side::is_configuration(settings) => return false,
            _ => base.source(settings).text.clone(),
        };
        let values = facts.loading_keys.iter().flat_map(|key| text.split(key).skip(1)).flat_map(|rest| {
            let line = rest.lines().next().unwrap_or_default();
            if line.contains('[') { rest.split(']').next() } else { Some(line) }
        });
        let words = values.flat_map(|value| value.split(|it: char| it.is_whitespace() || "\"'`,[]>".contains(it)));
        let mut named = words.flat_map(|word| [word, &word.replace('.', "/")].map(|word| resolve(directory, word)));
        named.any(|named| named.is_some_and(|named| named == *path || named == module))
    };
    let is_named = |directory| base.files.list(directory).iter().any(|(settings, _)| names_it(directory, settings));
    is_file(base.files, path) && !lang::commands::is_product(base.files, path) && directories.iter().any(is_named)
}
