//! Python: which runner, and which interpreter holds the project's dependencies.

use crate::lang::folder::{DetectedCommand, Folder, detected};
use crate::lang::generic;
use crate::lang::language::Language;
use crate::model::files::Kind;
use crate::model::names::Names;
use crate::model::path::RepoPath;
use crate::model::text::shell_word;

const MANIFESTS: Names =
    Names("pyproject.toml pytest.ini pytest.toml setup.cfg tox.ini setup.py requirements.txt Pipfile manage.py");
const OTHER_MENTIONS: Names =
    Names("requirements-dev.txt requirements-test.txt dev-requirements.txt test-requirements.txt .pytest.ini");

pub fn detect(folder: &Folder) -> Option<DetectedCommand> {
    let manifest = folder.first_of(MANIFESTS)?;
    // Projects in other languages keep a Python manifest for their docs or their packaging.
    let is_for_another = || folder.projects().any(|facts| facts.name != "Python");
    if is_for_another() && !has_tests(folder, 3) {
        return None;
    }
    detected(command(folder), manifest)
}

/// Tests with no manifest at all.
pub fn detect_bare(folder: &Folder) -> Option<DetectedCommand> {
    // Beside the manifest of a language that we cannot test, they would stand for that project's own.
    let is_for_another = folder.projects().any(|facts| facts == generic::Generic.facts());
    detected((!is_for_another && has_tests(folder, 0)).then(|| command(folder))?, "test_*.py")
}

/// In a test directory, or up to `depth` directories down.
pub fn has_tests(folder: &Folder, depth: u32) -> bool {
    let is_test = |(path, kind): &(RepoPath, Kind)| {
        let name = path.name();
        *kind == Kind::File && name.ends_with(b".py") && (name.starts_with(b"test") || name.ends_with(b"_test.py"))
    };
    let holds_test = |directory: &RepoPath| folder.files.list(directory).iter().any(is_test);
    let suites = ["tests", "test"].map(|name| folder.child(name));
    holds_test(&folder.path)
        || suites
            .iter()
            .any(|suite| holds_test(&suite.path) || suite.children().iter().any(|it| has_tests(it, u32::MAX)))
        || (depth > 0 && folder.children().iter().any(|child| has_tests(child, depth - 1)))
}

fn command(folder: &Folder) -> String {
    let settings: String = MANIFESTS.iter().chain(OTHER_MENTIONS.iter()).map(|name| folder.text(name) + "\n").collect();
    let names_pytest =
        settings.contains("pytest") || folder.first_of(Names("conftest.py tests/conftest.py pytest.ini")).is_some();
    let environment = [".venv", "venv", "env"].into_iter().find(|name| folder.has(&format!("{name}/pyvenv.cfg")));
    let managers = [("uv.lock", "uv"), ("poetry.lock", "poetry"), ("pdm.lock", "pdm"), ("Pipfile", "pipenv")];
    let manager = managers.into_iter().find(|(lockfile, _)| folder.has(lockfile)).map(|(_, manager)| manager);
    let installed = (folder.find_program)("pytest");
    let (python, has_pytest) = match (environment, manager) {
        (Some(name), _) => (format!("{name}/bin/python"), folder.has(&format!("{name}/bin/pytest"))),
        (None, Some("uv")) => (format!("uv run{} python", uv_selection(folder).unwrap_or_default()), false),
        (None, Some(manager)) => (format!("{manager} run python"), false),
        (None, None) => ("python3".to_owned(), installed.is_some()),
    };
    if !names_pytest && folder.has("manage.py") {
        return format!("{python} manage.py test --noinput -v 2");
    }
    if !names_pytest && !has_pytest {
        let is_loose =
            |name: &&str| has_tests(&folder.child(name), u32::MAX) && !folder.has(&format!("{name}/__init__.py"));
        let start = ["tests", "test"].into_iter().find(is_loose).map(|name| format!(" -s {name}")).unwrap_or_default();
        return format!("{python} -m unittest discover -v{start}");
    }
    // pipx and `uv tool` install pytest where `python3` cannot import it.
    let is_apart = python == "python3"
        && installed
            .zip((folder.find_program)("python3"))
            .is_some_and(|(pytest, python)| pytest.parent() != python.parent());
    let runner = if is_apart { "pytest".to_owned() } else { format!("{python} -m pytest") };
    let quiet = if options(&settings).any(|option| has_short(option, 'q') || option == "--quiet") { "" } else { " -q" };
    let stops = |option: &str| has_short(option, 'x') || option.starts_with("--maxfail") || option == "--exitfirst";
    let go_on = if options(&settings).any(stops) { " --maxfail=0" } else { "" };
    format!("{runner}{quiet} --continue-on-collection-errors{go_on}")
}

/// uv installs only the `dev` group unasked, and pytest may be in another, or in an extra.
fn uv_selection(folder: &Folder) -> Option<String> {
    let manifest: toml::Table = folder.text("pyproject.toml").parse().ok()?;
    let is_pytest = |item: &toml::Value| item.as_str().is_some_and(|requirement| requirement.starts_with("pytest"));
    let holder = |groups: Option<&toml::Value>| {
        let mut groups = groups?.as_table()?.iter();
        groups
            .find(|(_, list)| list.as_array().is_some_and(|list| list.iter().any(is_pytest)))
            .map(|it| shell_word(it.0))
    };
    match holder(manifest.get("dependency-groups")) {
        Some(group) => (group != "dev").then(|| format!(" --group {group}")),
        None => Some(format!(" --extra {}", holder(manifest.get("project")?.get("optional-dependencies"))?)),
    }
}

/// The words that follow `addopts`, up to the next section.
fn options(settings: &str) -> impl Iterator<Item = &str> {
    let values = settings.split("addopts").skip(1).filter_map(|rest| rest.split("\n[").next());
    values.flat_map(|value| value.split(|it: char| it.is_whitespace() || "\"',[]=".contains(it)))
}

/// Whether `option` is a bundle of switches, such as `-xvs`, that holds `letter`.
fn has_short(option: &str, letter: char) -> bool {
    option
        .strip_prefix('-')
        .is_some_and(|letters| letters.contains(letter) && letters.chars().all(|it| "xvsql".contains(it)))
}
