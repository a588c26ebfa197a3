//! Python.

mod bytecode;
mod detect;
mod imports;
pub mod pytest;
mod selection;
mod source;
mod spoiling;
mod toolchain;
pub mod unittest;
mod virtualenv;

use crate::lang::facts::Facts;
use crate::lang::folder::{DetectedCommand, Folder};
use crate::lang::language::Language;
use crate::lang::part::Part;
use crate::lang::project::{ChangedFile, Importer, Project};
use crate::lang::sandbox_needs::SandboxNeeds;
use crate::lang::syntax::Grammar;
use crate::model::examination::Role;
use crate::model::names::Names;
use crate::model::path::RepoPath;
use crate::shell::programs::Programs;
use crate::verdict::runner::Runner;

pub struct Python;

const FACTS: Facts = Facts {
    name: "Python",
    sandbox: SandboxNeeds::caches("${UV_CACHE_DIR}/ ${PIP_CACHE_DIR}/ ${POETRY_CACHE_DIR}/ ${PRE_COMMIT_HOME}/"),
    spec_words: Names("python"),
    programs: Names("pytest unittest tox uv poetry ruff mypy"),
    selectors: selection::SELECTORS,
    spoilers: &[spoiling::SPOILER],
    lines_variable: "GIT_LOOP_PYTHON_LINES",
    extensions: Names("py"),
    other_extensions: Names("pyi pyx ipynb"),
    manifests: Names("pyproject.toml setup.py setup.cfg requirements.txt Pipfile manage.py"),
    other_project_files: Names("pytest.ini tox.ini conftest.py test_*.py"),
    manifest_may_only_list_tools: true,
    root_files: Names("pyproject.toml setup.py Pipfile"),
    lockfiles: &[
        ("pyproject.toml", Names("uv.lock poetry.lock pdm.lock pylock.toml pixi.lock")),
        ("Pipfile", Names("Pipfile.lock")),
        ("requirements.txt", Names::NONE),
        ("requirements-dev.txt", Names::NONE),
        ("setup.py", Names::NONE),
    ],
    build_files: Names("requirements*.txt"),
    redefines_tests: true,
    test_files: Names("tests test test_* *_test *_tests"),
    runner_settings: Names(
        "conftest.py pytest.ini .pytest.ini pytest.toml .pytest.toml tox.ini tox.toml noxfile.py .coveragerc \
        sitecustomize.py usercustomize.py",
    ),
    caches: &[(Names("__pycache__ .pytest_cache .mypy_cache .ruff_cache .hypothesis .tox .nox .venv"), Names::NONE)],
    cache_markers: Names("pyvenv.cfg"),
    temporary_files: Names(".coverage .coverage.* *.egg-info"),
    foreign_directories: Names("venv __pycache__"),
    build_inputs: Names(".python-version *.egg-info"),
    dependency_markers: Names("pyvenv.cfg"),
    install_commands: &[
        "pip* install",
        "python* pip install",
        "python* venv",
        "uv sync",
        "uv venv",
        "uv pip install",
        "uv pip sync",
        "poetry install",
        "poetry sync",
        "pdm install",
        "pdm sync",
        "pipenv install",
        "pipenv sync",
    ],
    path_manifests: Names("pyproject.toml"),
    search_path_variables: Names("PYTHONPATH MYPYPATH UV_PROJECT"),
    clutter: Names("htmlcov *.pyc *.pyo"),
    hidden_settings: Names(".flaskenv*"),
    programs_that_run_no_code: Names("ruff"),
    probe_files: &[
        ("sitecustomize.py", include_str!("probe/sitecustomize.py")),
        ("git_loop_lines.py", include_str!("probe/git_loop_lines.py")),
        ("git_loop_probe.py", include_str!("probe/git_loop_probe.py")),
    ],
    grammars: &[Grammar {
        examples: source::examples,
        inline_tests: Some(r">>>|(?m)^(async def|def|class) (?i:test)|TestCase"),
        ..Grammar::new(
            "py",
            || tree_sitter_python::LANGUAGE.into(),
            include_str!("python.scm"),
            include_str!("python.doubts.scm"),
        )
    }],
    stub_extensions: Names("pyi pxd"),
    test_settings: &[
        (Names("pyproject.toml"), Part::Keyed(source::pyproject)),
        (Names("setup.cfg"), Part::Outlined(Role::Harness, source::setup_cfg)),
        (Names("entry_points.txt"), Part::Whole(Role::Harness)),
    ],
    loading_keys: &["pytest_plugins", "-p "],
    package_markers: Names("__init__.py"),
    commands: Programs {
        launchers: Names("python python2* python3* pypy3 py uv uvx poetry pdm pipenv hatch coverage"),
        test_runners: Names("pytest py.test unittest tox nox manage.py:test"),
        need_files: Names("black pylint isort"),
        linters: Names("ruff mypy pyright black flake8 pylint isort"),
        utilities: Names("pip pip3 py_compile compileall uv:add poetry:add"),
        task_files: &[(Names("tox"), Names("tox.ini tox.toml")), (Names("nox"), Names("noxfile.py"))],
        endless: Names("runserver"),
        others: Names("pip pre-commit"),
        complete_alone: Names("pytest tox nox mypy pyright"),
        ..Programs::NONE
    },
    check_settings: &[
        (Names("ruff.toml pyrightconfig.json ty.toml"), Part::Whole(Role::Harness)),
        (Names("pyproject.toml"), Part::Keyed(source::linter_settings)),
    ],
    ..Facts::NONE
};

impl Language for Python {
    fn facts(&self) -> &'static Facts {
        &FACTS
    }

    fn role(&self, file: &ChangedFile) -> Option<Role> {
        source::role(file)
    }

    fn is_product(&self, file: &ChangedFile) -> bool {
        source::is_product(file)
    }

    fn runs_inline_tests(&self, file: &ChangedFile) -> bool {
        file.is_collected || file.checks.iter().any(|check| check.run.to_string().contains("doctest"))
    }

    fn importer<'a>(&self, project: &'a Project, test_file: &RepoPath) -> Option<Importer<'a>> {
        Some(imports::importer(project, test_file))
    }

    fn files_named(&self, _option: &str, word: &str) -> Vec<String> {
        [".py", "/__main__.py"].map(|end| word.replace('.', "/") + end).into()
    }

    fn runners(&self) -> &'static [Runner] {
        &[pytest::RUNNER, unittest::RUNNER]
    }

    fn detect(&self, folder: &Folder) -> Option<DetectedCommand> {
        detect::detect(folder)
    }

    fn fails_for_lack_of_tests(&self, folder: &Folder) -> bool {
        !detect::has_tests(folder, u32::MAX)
    }

    fn detect_without_manifest(&self, folder: &Folder) -> Option<DetectedCommand> {
        detect::detect_bare(folder)
    }

    fn with_coverage(&self, command: &str) -> Option<(String, &'static str)> {
        let measured = format!("{command} --cov=. --cov-report=term");
        command.split(' ').any(|word| word == "pytest").then_some((measured, r"TOTAL.* ([\d.]+)%"))
    }
}
