//! Solutions and projects: the command that runs their tests, and their build directories.

use std::cmp::Reverse;

use crate::lang::folder::{DetectedCommand, Folder, detected};
use crate::model::files::{Files, Kind};
use crate::model::names::Names;
use crate::model::path::RepoPath;
use crate::model::text::shell_word;

const SOLUTIONS: Names = Names("*.slnx *.sln");
const PROJECTS: Names = Names("*.csproj *.fsproj *.vbproj");
const TEST_PACKAGES: Names = Names("microsoft.net.test.sdk <istestproject>true \"xunit \"nunit \"mstest \"tunit");
/// Deep enough for `tests/Shop.Tests/`.
const PROJECT_DEPTH: usize = 2;

pub fn detect(folder: &Folder) -> Option<DetectedCommand> {
    let (solutions, projects) = (named(folder, SOLUTIONS), named(folder, PROJECTS));
    // A second solution most often holds a part of the first.
    let size = |path: &&RepoPath| Reverse(folder.files.text(path).unwrap_or_default().matches("proj\"").count());
    let (kinds, chosen) = match solutions.iter().min_by_key(size) {
        Some(solution) => (SOLUTIONS, vec![solution.clone()]),
        None if projects.is_empty() => (
            PROJECTS,
            ["test", "tests"].iter().flat_map(|name| test_projects(&folder.child(name), PROJECT_DEPTH)).collect(),
        ),
        None => (PROJECTS, test_projects(folder, PROJECT_DEPTH)),
    };
    let manifest = kinds.iter().find(|&kind| chosen.iter().any(|path| Names(kind).has(path.name())))?;
    if chosen == [solutions, projects].concat() && chosen.len() == 1 {
        return detected("dotnet test", manifest);
    }
    let relative = chosen.iter().filter_map(|path| path.as_path().strip_prefix(folder.path.as_path()).ok());
    let commands: Vec<_> =
        relative.map(|path| format!("dotnet test {}", shell_word(&path.to_string_lossy()))).collect();
    detected(commands.join(" && "), manifest)
}

/// A project at the root that does not look like tests may still get its test packages from an imported file.
pub fn detect_lone_project(folder: &Folder) -> Option<DetectedCommand> {
    (folder.path.is_root() && named(folder, PROJECTS).len() == 1).then(|| detected("dotnet test", "*proj"))?
}

fn named(folder: &Folder, names: Names) -> Vec<RepoPath> {
    folder.files.list(&folder.path).into_iter().map(|(path, _)| path).filter(|path| names.has(path.name())).collect()
}

fn test_projects(folder: &Folder, depth: usize) -> Vec<RepoPath> {
    let mut found = Vec::new();
    for (path, kind) in folder.files.list(&folder.path) {
        if kind == Kind::File && PROJECTS.has(path.name()) && has_tests(folder.files, &path) {
            found.push(path);
        } else if kind == Kind::Directory && depth > 0 && !Names(".* bin obj node_modules").has(path.name()) {
            found.extend(test_projects(&folder.child(path.name()), depth - 1));
        }
    }
    found
}

fn has_tests(files: &dyn Files, project: &RepoPath) -> bool {
    let text = files.text(project).unwrap_or_default().to_lowercase();
    let stem = project.as_path().file_stem().unwrap_or_default();
    Names("*Test *Tests").has(stem.as_encoded_bytes()) || TEST_PACKAGES.iter().any(|word| text.contains(word))
}

/// `obj` or `bin` beside a project. A `bin` may hold the project's own scripts, so it has to look built.
pub fn is_build_directory(files: &dyn Files, path: &RepoPath) -> bool {
    let has = |directory: &RepoPath, names: Names| files.list(directory).iter().any(|(it, _)| names.has(it.name()));
    Names("obj bin").has(path.name())
        && has(path, Names("Debug Release project.assets.json"))
        && has(&path.parent().unwrap_or_default(), PROJECTS)
}
