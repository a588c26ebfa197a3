//! The imports of JavaScript and TypeScript.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::tsconfig::{self, Aliases, strings, substitute};
use crate::lang::project::{Importer, Links, Project};
use crate::lang::syntax::Capture;
use crate::model::files::Files;
use crate::model::layout::{self, is_file, nearest, quoted, resolve};
use crate::model::names::Names;
use crate::model::path::RepoPath;

const EXTENSIONS: Names = Names("ts tsx js jsx mts cts mjs cjs vue svelte");
const MANIFEST: Names = Names("package.json");
const DEPENDENCY_KINDS: &[&str] = &["dependencies", "devDependencies", "peerDependencies", "optionalDependencies"];

struct Imports<'a> {
    files: &'a dyn Files,
    aliases: BTreeMap<RepoPath, Aliases>,
    /// The repository's own packages, by name.
    workspace: OnceCell<BTreeMap<String, (RepoPath, Value)>>,
}

pub fn importer<'a>(project: &'a Project) -> Importer<'a> {
    let mut imports = Imports { files: project.files, aliases: BTreeMap::new(), workspace: OnceCell::new() };
    Box::new(move |file| if EXTENSIONS.has(file.extension()) { imports.of(project, file) } else { Links::default() })
}

impl Imports<'_> {
    fn of(&mut self, project: &Project, file: &RepoPath) -> Links {
        let (mut links, source) = (Links::default(), project.source(file));
        let mut is_untold = !source.is_readable() || source.text.contains("import.meta.glob");
        for specifier in source.all(Capture::Import).filter_map(|import| import.name.split('?').next()) {
            let starts_processes = Names("*child_process execa @playwright/test").has(specifier);
            is_untold |= starts_processes && (project.is_test_side)(file);
            is_untold |= specifier.contains("${") || !self.link(file, specifier, &mut links);
        }
        // `new Worker("./worker.js")`
        let relative = quoted(&source.text).filter(|string| Names("./* ../*").has(string));
        let paths = relative.filter_map(|string| resolve(&file.parent()?, string));
        links.files.extend(paths.filter(|path| is_file(self.files, path)));
        if is_untold {
            self.whole(nearest(self.files, file, MANIFEST).unwrap_or_default(), &mut links);
        }
        links
    }

    /// False where `specifier` looks like the project's own, and we cannot say which file it is.
    fn link(&mut self, file: &RepoPath, specifier: &str, links: &mut Links) -> bool {
        let files = self.files;
        let known = links.files.len();
        if specifier.starts_with('.') {
            let path = file.parent().and_then(|directory| resolve(&directory, specifier));
            links.files.extend(path.iter().flat_map(|path| self.module(path)));
            return links.files.len() > known;
        }
        if let Some(home) = nearest(files, file, tsconfig::NAMES) {
            let aliases = self.aliases.entry(home).or_insert_with_key(|home| Aliases::read(files, home));
            links.files.extend(aliases.expand(specifier).iter().flat_map(|path| self.module(path)));
        }
        if let Some(home) = nearest(files, file, MANIFEST).filter(|_| specifier.starts_with('#')) {
            let targets = self.manifest(&home)["imports"].as_object().map(|map| substitute(map, specifier));
            let paths = targets.into_iter().flatten().filter_map(|target| resolve(&home, &target));
            links.files.extend(paths.flat_map(|path| self.module(&path)));
        }
        if links.files.len() > known {
            return true;
        }
        let parts = if specifier.starts_with('@') { 2 } else { 1 };
        let name = specifier.split('/').take(parts).collect::<Vec<_>>().join("/");
        let Some((directory, manifest)) = self.workspace().get(&name) else {
            return self.is_external(file, &name, specifier);
        };
        let entries = entry_points(manifest, &format!(".{}", &specifier[name.len()..]));
        let paths = entries.iter().filter_map(|entry| resolve(directory, entry));
        links.files.extend(paths.flat_map(|path| self.module(&path)).filter(|it| !it.name().ends_with(b".d.ts")));
        if links.files.len() == known {
            // Its entry point is built, and the build could draw on any of its files.
            self.whole(directory.clone(), links);
        }
        true
    }

    /// A declared dependency or one of Node's own, rather than an alias from a bundler's or a runner's configuration.
    fn is_external(&self, file: &RepoPath, name: &str, specifier: &str) -> bool {
        let is_declared = |directory: RepoPath| {
            let manifest = self.manifest(&directory);
            DEPENDENCY_KINDS.iter().any(|kind| manifest[kind].get(name).is_some())
        };
        let names_directory = || file.parents().any(|directory| self.files.exists(&directory.join(name)));
        let may_be_alias = specifier.starts_with(['@', '~', '#', '$', '/']) || name != specifier && names_directory();
        !may_be_alias || name.starts_with("@jest/") || file.parents().any(is_declared)
    }

    /// A package, and the workspace's packages that it depends on.
    fn whole(&self, directory: RepoPath, links: &mut Links) {
        let mut seen = BTreeSet::new();
        let mut waiting = vec![directory];
        while let Some(directory) = waiting.pop() {
            if seen.insert(directory.clone()) {
                let manifest = self.manifest(&directory);
                let names = DEPENDENCY_KINDS.iter().filter_map(|kind| manifest[kind].as_object()).flatten();
                waiting.extend(names.filter_map(|(name, _)| Some(self.workspace().get(name)?.0.clone())));
            }
        }
        links.packages.extend(seen);
    }

    /// The files that an import of `path` may load.
    fn module(&self, path: &RepoPath) -> Vec<RepoPath> {
        let text = path.to_text();
        // TypeScript has its own files imported by the names that they will have once compiled.
        let stem = [".js", ".jsx", ".mjs", ".cjs"].iter().find_map(|end| text.strip_suffix(end)).unwrap_or(&text);
        let spellings = |stem: &str| {
            let ends = EXTENSIONS.iter().chain(["json", "d.ts"]);
            let paths = ends.map(|end| RepoPath::from(format!("{stem}.{end}").as_str()));
            paths.filter(|path| is_file(self.files, path)).collect::<Vec<_>>()
        };
        let mut found = if is_file(self.files, path) { vec![path.clone()] } else { spellings(stem) };
        if found.is_empty() {
            let manifest = self.manifest(path);
            let main = manifest["main"].as_str().and_then(|main| resolve(path, main));
            found = main.filter(|main| main != path && main.is_within(path)).map_or(found, |main| self.module(&main));
            found.extend(spellings(&path.join("index").to_text()));
        }
        found
    }

    fn manifest(&self, directory: &RepoPath) -> Value {
        let text = self.files.text(&directory.join("package.json")).unwrap_or_default();
        serde_json::from_str(text.trim_start_matches('\u{feff}')).unwrap_or_default()
    }

    fn workspace(&self) -> &BTreeMap<String, (RepoPath, Value)> {
        self.workspace.get_or_init(|| {
            let packages = layout::projects(self.files, MANIFEST, Names("node_modules")).into_iter().rev().filter_map(
                |directory| {
                    let manifest = self.manifest(&directory);
                    Some((manifest["name"].as_str()?.to_owned(), (directory, manifest)))
                },
            );
            packages.collect()
        })
    }
}

/// Where a package's manifest sends `subpath`, which is `.` or starts with `./`.
fn entry_points(manifest: &Value, subpath: &str) -> Vec<String> {
    let exports = &manifest["exports"];
    match exports.as_object().filter(|map| map.keys().any(|key| key.starts_with('.'))) {
        Some(map) => substitute(map, subpath),
        None if subpath != "." => vec![subpath.to_owned()],
        None => {
            let entries = [exports, &manifest["module"], &manifest["main"]].into_iter().flat_map(strings);
            entries.chain(["index"]).map(String::from).collect()
        }
    }
}
