//! Python's imports.

use crate::lang::test_side::is_test_side;
use crate::model::files::{Files, Kind};
use crate::model::layout::{self, extension, is_file, nearest, quoted};
use crate::model::path::RepoPath;
use crate::rules::reach::Links;

pub const MANIFESTS: &[&str] = &["pyproject.toml", "setup.py", "setup.cfg", "manage.py"];
const SOURCE_DIRECTORIES: &[&str] = &["src", "lib", "python"];
/// Signs that a file loads modules whose names it works out as it runs.
const LOADERS: &[&str] = &["import_module(", "__import__(", "iter_modules(", "walk_packages(", "entry_points("];
/// Signs that a test gets at the project through another process, or through a framework's settings.
const DRIVERS: &[&str] = &["subprocess", "runpy", "pexpect", "django", "rest_framework", "pytest_django"];

pub struct Imports<'a> {
    files: &'a dyn Files,
    /// Where `sys.path` may point, nearest to the test first.
    roots: Vec<RepoPath>,
    project: RepoPath,
}

impl<'a> Imports<'a> {
    pub fn new(files: &'a dyn Files, test_file: &RepoPath) -> Self {
        let mut roots = Vec::new();
        for directory in test_file.parents().chain(layout::projects(files, MANIFESTS)) {
            let sources = SOURCE_DIRECTORIES.iter().map(|name| directory.join(name));
            for root in sources.filter(|path| files.kind(path) == Some(Kind::Directory)).chain([directory.clone()]) {
                if !roots.contains(&root) {
                    roots.push(root);
                }
            }
        }
        Self { files, roots, project: nearest(files, test_file, MANIFESTS).unwrap_or_default() }
    }

    pub fn of(&mut self, file: &RepoPath) -> Links {
        let mut links = Links::default();
        if !matches!(extension(file).as_str(), "py" | "pyx") {
            return links;
        }
        let text = self.files.text(file).unwrap_or_default();
        let is_test = is_test_side(file);
        for module in imported(&text) {
            let name = module.trim_start_matches('.');
            match module.len() - name.len() {
                0 => self.absolute(file, name, &mut links),
                dots => links.files.extend(file.parents().nth(dots - 1).iter().flat_map(|at| self.along(at, name))),
            }
            if is_test && DRIVERS.contains(&name.split('.').next().unwrap_or_default()) {
                links.packages.push(self.project.clone());
            }
        }
        // `mock.patch("shop.net.ready")`, `pytest_plugins`, `"shop.app:create"`.
        for (_, string) in quoted(&text) {
            let name = string.split(':').next().unwrap_or_default();
            if name.contains('.') && name.split('.').all(is_identifier) {
                self.absolute(file, name, &mut links);
            }
        }
        let packages = file.parents().take_while(|directory| self.files.exists(&directory.join("__init__.py")));
        let packages: Vec<_> = packages.collect();
        links.files.extend(packages.iter().map(|package| package.join("__init__.py")));
        if LOADERS.iter().any(|loader| text.contains(loader)) {
            links.packages.push(packages.last().filter(|_| !is_test).unwrap_or(&self.project).clone());
        }
        if is_test {
            let conftests = file.parents().map(|directory| directory.join("conftest.py"));
            links.files.extend(conftests.filter(|conftest| is_file(self.files, conftest)));
        }
        links
    }

    fn absolute(&self, importer: &RepoPath, name: &str, links: &mut Links) {
        // A script, or a test outside any package, also sees the modules beside it.
        let beside = importer.parent().filter(|directory| !self.files.exists(&directory.join("__init__.py")));
        // Every root, since a namespace package spans several and a test directory may borrow the package's name.
        links.files.extend(beside.iter().chain(&self.roots).flat_map(|root| self.along(root, name)));
    }

    /// The files that run when `name` is imported from `root`: each package on the way, and the module.
    fn along(&self, root: &RepoPath, name: &str) -> Vec<RepoPath> {
        let mut found = Vec::new();
        let mut directory = root.clone();
        for part in name.split('.').filter(|part| !part.is_empty()) {
            let spellings = ["/__init__.py", ".py", ".pyi", ".pyx"].map(|end| directory.join(format!("{part}{end}")));
            found.extend(spellings.into_iter().filter(|path| is_file(self.files, path)));
            directory = directory.join(part);
            if self.files.kind(&directory) != Some(Kind::Directory) {
                break;
            }
        }
        found
    }
}

fn is_identifier(word: &str) -> bool {
    !word.is_empty() && word.chars().all(|character| character.is_alphanumeric() || character == '_')
}

/// Dotted names, with a leading dot for each level of a relative import. `from a import b` gives `a.b`.
fn imported(text: &str) -> Vec<String> {
    let mut modules = Vec::new();
    let mut lines = text.trim_start_matches('\u{feff}').lines().map(|line| line.split('#').next().unwrap_or(line));
    while let Some(line) = lines.next() {
        if !line.contains("import") {
            continue;
        }
        let mut statement = line.trim().to_owned();
        let is_open = |text: &str| text.starts_with("from ") && text.contains('(') && !text.contains(')');
        while let Some(more) = (statement.ends_with('\\') || is_open(&statement)).then(|| lines.next()).flatten() {
            statement = format!("{} {}", statement.trim_end_matches('\\'), more.trim());
        }
        for part in statement.split([';', ':']).map(str::trim) {
            let (package, names) = match part.strip_prefix("from ").and_then(|rest| rest.split_once(" import")) {
                Some((package, names)) => (package.trim(), names),
                None => ("", part.strip_prefix("import ").unwrap_or_default()),
            };
            let dot = if package.is_empty() || package.ends_with('.') { "" } else { "." };
            let names = names.split([',', '(', ')']).filter_map(|name| name.split_whitespace().next());
            modules.extend(names.map(|name| format!("{package}{dot}{name}")));
        }
    }
    modules
}
