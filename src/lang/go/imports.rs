//! Go's imports. A package is a directory, and each of its files sees all the others.

use std::collections::BTreeSet;

use crate::model::files::{Files, Kind};
use crate::model::layout::{self, extension, quoted, resolve};
use crate::model::path::RepoPath;
use crate::rules::reach::Links;

pub struct Imports<'a> {
    files: &'a dyn Files,
    /// Each module's import path and directory.
    modules: Vec<(String, RepoPath)>,
    listed: BTreeSet<RepoPath>,
}

impl<'a> Imports<'a> {
    pub fn new(files: &'a dyn Files) -> Self {
        let modules = layout::projects(files, &["go.mod"]).into_iter().filter_map(|directory| {
            let manifest = files.text(&directory.join("go.mod"))?;
            let name = manifest.lines().find_map(|line| line.trim().strip_prefix("module")?.split_whitespace().next());
            Some((name?.trim_matches('"').to_owned(), directory))
        });
        Self { files, modules: modules.collect(), listed: BTreeSet::new() }
    }

    pub fn of(&mut self, file: &RepoPath) -> Links {
        let mut links = Links::default();
        let Some(directory) = file.parent().filter(|_| extension(file) == "go") else { return links };
        let text = self.files.text(file).unwrap_or_default();
        let mut packages = vec![directory.clone()];
        for (_, path) in quoted(&text) {
            if path == "os/exec" && file.name().ends_with(b"_test.go") {
                links.packages.extend(layout::nearest(self.files, file, &["go.mod"]));
            }
            for (module, root) in &self.modules {
                let below = path.strip_prefix(module.as_str()).filter(|rest| rest.is_empty() || rest.starts_with('/'));
                packages.extend(below.and_then(|below| resolve(root, below)));
            }
        }
        for package in packages.into_iter().filter(|package| self.listed.insert(package.clone())) {
            let entries = self.files.list(&package).into_iter().filter(|(_, kind)| *kind == Kind::File);
            let is_compiled = |path: &RepoPath| {
                matches!(extension(path).as_str(), "go" | "s" | "c" | "h") && !path.name().ends_with(b"_test.go")
            };
            links.files.extend(entries.map(|(path, _)| path).filter(is_compiled));
        }
        let embedded = text.lines().filter_map(|line| line.strip_prefix("//go:embed ")).flat_map(str::split_whitespace);
        for pattern in embedded.map(|pattern| pattern.trim_matches('"').trim_start_matches("all:")) {
            let fixed: Vec<_> = pattern.split('/').take_while(|part| !part.contains(['*', '?', '['])).collect();
            match resolve(&directory, &fixed.join("/")) {
                Some(path) if layout::is_file(self.files, &path) => links.files.push(path),
                other => links.packages.extend(other),
            }
        }
        links
    }
}
