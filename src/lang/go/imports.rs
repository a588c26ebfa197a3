//! Go's imports. A package is a directory, and each of its files sees all the others.

use std::collections::BTreeSet;

use crate::lang::project::{Importer, Links, Project};
use crate::lang::syntax::Capture;
use crate::model::layout::{self, is_file, resolve};
use crate::model::names::Names;

pub fn importer<'a>(project: &'a Project) -> Importer<'a> {
    let (files, mut listed) = (project.files, BTreeSet::new());
    // Each module's import path and directory.
    let modules = layout::projects(files, Names("go.mod"), Names("vendor")).into_iter().filter_map(|directory| {
        let manifest = files.text(&directory.join("go.mod"))?;
        let name = manifest.lines().find_map(|line| line.trim().strip_prefix("module")?.split_whitespace().next());
        Some((name?.trim_matches('"').to_owned(), directory))
    });
    let modules: Vec<_> = modules.collect();
    Box::new(move |file| {
        let mut links = Links::default();
        let Some(directory) = file.parent().filter(|_| file.extension() == b"go") else { return links };
        let source = project.source(file);
        let mut packages = vec![directory.clone()];
        for path in source.all(Capture::Import).map(|import| &import.name) {
            if path == "os/exec" && file.name().ends_with(b"_test.go") {
                links.packages.extend(layout::nearest(files, file, Names("go.mod")));
            }
            for (module, root) in &modules {
                let below = path.strip_prefix(module.as_str()).filter(|rest| rest.is_empty() || rest.starts_with('/'));
                packages.extend(below.and_then(|below| resolve(root, below)));
            }
        }
        for package in packages.into_iter().filter(|package| listed.insert(package.clone())) {
            let entries = files.list(&package).into_iter().map(|(path, _)| path);
            links.files.extend(entries.filter(|path| Names("!*_test.go *.go *.s *.c *.h").has(path.name())));
        }
        let embedded =
            source.text.lines().filter_map(|line| line.strip_prefix("//go:embed ")).flat_map(str::split_whitespace);
        for pattern in embedded.map(|pattern| pattern.trim_matches('"').trim_start_matches("all:")) {
            let fixed: Vec<_> = pattern.split('/').take_while(|part| !part.contains(['*', '?', '['])).collect();
            match resolve(&directory, &fixed.join("/")) {
                Some(path) if is_file(files, &path) => links.files.push(path),
                other => links.packages.extend(other),
            }
        }
        links
    })
}
