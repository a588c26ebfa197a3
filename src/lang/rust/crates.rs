//! A crate and the crates that it depends on by path. Macros, traits and glob imports hide anything finer.

use std::collections::BTreeSet;

use toml::{Table, Value};

use crate::model::files::{Files, Kind};
use crate::model::layout::{nearest, resolve};
use crate::model::names::Names;
use crate::model::path::RepoPath;

pub fn manifest(files: &dyn Files, directory: &RepoPath) -> Option<Table> {
    files.text(&directory.join("Cargo.toml"))?.parse().ok()
}

/// Each dependency's name and specification, for every kind and platform.
pub fn dependencies(manifest: &Table, for_tests: bool) -> impl Iterator<Item = (&String, &Value)> {
    let platforms = manifest.get("target").and_then(Value::as_table).into_iter().flat_map(Table::values);
    let kinds = ["dependencies", "build-dependencies", "dev-dependencies"].into_iter().take(2 + usize::from(for_tests));
    let sections = [manifest].into_iter().chain(platforms.filter_map(Value::as_table));
    sections.flat_map(move |section| kinds.clone().filter_map(|kind| section.get(kind)?.as_table())).flatten()
}

pub fn crates(files: &dyn Files, test_file: &RepoPath) -> BTreeSet<RepoPath> {
    let own = nearest(files, test_file, Names("Cargo.toml")).unwrap_or_default();
    let workspace = test_file.parents().find_map(|directory| {
        Some((manifest(files, &directory).filter(|it| it.contains_key("workspace"))?, directory))
    });
    let from_workspace = |name: &str, specification: &Value| {
        let (manifest, root) = workspace.as_ref()?;
        let shared = specification.get("workspace").and(manifest["workspace"].get("dependencies"));
        let patches = manifest.get("patch").and_then(Value::as_table).into_iter().flat_map(Table::values);
        resolve(root, shared.into_iter().chain(patches).find_map(|table| table.get(name)?.get("path")?.as_str())?)
    };
    let mut found = BTreeSet::from([own.clone()]);
    let mut waiting = vec![own.clone()];
    while let Some(directory) = waiting.pop() {
        let Some(manifest) = manifest(files, &directory) else { continue };
        for (name, specification) in dependencies(&manifest, directory == own) {
            let path = match specification.get("path").and_then(Value::as_str) {
                Some(path) => resolve(&directory, path),
                None => from_workspace(name, specification),
            };
            waiting.extend(path.filter(|path| files.kind(path) == Some(Kind::Directory) && found.insert(path.clone())));
        }
    }
    found
}
