//! Python's imports.

use std::collections::BTreeSet;

use crate::lang::project::{Importer, Links, Project};
use crate::lang::syntax::Capture;
use crate::model::files::{Files, Kind};
use crate::model::layout::{self, is_file, nearest, quoted};
use crate::model::names::Names;
use crate::model::path::RepoPath;

const MANIFESTS: Names = Names("pyproject.toml setup.py setup.cfg manage.py");
/// Signs that a file loads modules whose names it works out as it runs.
const LOADERS: &[&str] = &["import_module(", "__import__(", "iter_modules(", "walk_packages(", "entry_points("];
/// Signs that a test gets at the project through another process, or through a framework's settings.
const DRIVERS: &[&str] = &["subprocess", "runpy", "pexpect", "django", "rest_framework", "pytest_django"];

struct Imports<'a> {
    files: &'a dyn Files,
    /// Where `sys.path` may point.
    roots: BTreeSet<RepoPath>,
    /// The directory of the test's own project.
    home: RepoPath,
}

pub fn importer<'a>(project: &'a Project, test_file: &RepoPath) -> Importer<'a> {
    let files = project.files;
    let projects = test_file.parents().chain(layout::projects(files, MANIFESTS, Names("venv")));
    let roots = projects.flat_map(|it| [it.join("src"), it.join("lib"), it.join("python"), it]);
    let roots = roots.filter(|root| root.is_root() || files.kind(root) == Some(Kind::Directory)).collect();
    let imports = Imports { files, roots, home: nearest(files, test_file, MANIFESTS).unwrap_or_default() };
    Box::new(
        move |file| if Names("py pyx").has(file.extension()) { imports.of(project, file) } else { Links::default() },
    )
}

impl Imports<'_> {
    fn of(&self, project: &Project, file: &RepoPath) -> Links {
        let (mut links, source, is_test) = (Links::default(), project.source(file), (project.is_test_side)(file));
        for import in source.all(Capture::Import) {
            // `from ..a import b` may load `a.b`, from two directories up.
            let module = import.name.trim_start_matches('.');
            let name = format!("{module}.{}", source.slice(&import.body));
            match import.name.len() - module.len() {
                0 => self.absolute(file, &name, &mut links),
                dots => links.files.extend(file.parents().nth(dots - 1).iter().flat_map(|at| self.along(at, &name))),
            }
            if is_test && DRIVERS.contains(&name.split('.').next().unwrap_or_default()) {
                links.packages.push(self.home.clone());
            }
        }
        // `mock.patch("shop.net.ready")`, `pytest_plugins`, `"shop.app:create"`.
        for string in quoted(&source.text) {
            let name = string.split(':').next().unwrap_or_default();
            if name.find('.') > Some(0) && !name.contains('/') {
                self.absolute(file, name, &mut links);
            }
        }
        let packages = file.parents().take_while(|directory| self.files.exists(&directory.join("__init__.py")));
        let packages: Vec<_> = packages.collect();
        links.files.extend(packages.iter().map(|package| package.join("__init__.py")));
        if !source.is_readable() || LOADERS.iter().any(|loader| source.text.contains(loader)) {
            links.packages.push(packages.last().filter(|_| !is_test).unwrap_or(&self.home).clone());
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
