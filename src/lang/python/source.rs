//! What serves tests in a Python project without being named so: settings, hooks and doctests.

use bstr::ByteSlice;
use regex::Regex;

use crate::lang::part::splice_toml;
use crate::lang::project::ChangedFile;
use crate::lang::syntax::Source;
use crate::lang::syntax::outline::Outline;
use crate::model::examination::Role;
use crate::model::names::Names;
use crate::model::path::RepoPath;

/// Top-level modules that would be imported in place of a runner's own.
const RUNNER_MODULES: Names = Names("pytest _pytest pluggy unittest doctest pytest_cov coverage");

pub fn role(file: &ChangedFile) -> Option<Role> {
    if file.path.name() == b"conftest.py" {
        let [old, new] = file.versions().map(|source| source.text.matches("def pytest_").count());
        return Some(if old == new { Role::Support } else { Role::Harness });
    }
    let is_searched =
        |it: RepoPath| it.is_root() || it.name() == b"src" || file.checks.iter().any(|check| check.cwd == it);
    let hides_a_runner = |module: RepoPath| {
        RUNNER_MODULES.has(module.name().strip_suffix(b".py").unwrap_or(module.name()))
            && module.parent().is_some_and(is_searched)
            && !file.base.files.exists(&module)
    };
    // A collected module may also be the product, with doctests.
    let is_named_for_tests = ["check", "spec", "test"].iter().any(|word| file.path.name().contains_str(word));
    let has_tests = || file.versions().iter().any(|source| source.text.contains("def test"));
    let is_tests = file.is_collected && is_named_for_tests && has_tests();
    file.path.lineage().any(hides_a_runner).then_some(Role::Harness).or(is_tests.then_some(Role::Tests))
}

/// Such as Jinja's `tests.py`, which a module beside it imports.
pub fn is_product(file: &ChangedFile) -> bool {
    let (base, module) = (file.base, file.path.name().strip_suffix(b".py").unwrap_or_default());
    let import = [b".", module, b" import"].concat();
    let siblings = base.files.list(&file.path.parent().unwrap_or_default()).into_iter().map(|(path, _)| path);
    let mut product = siblings.filter(|path| path.extension() == b"py" && !(base.is_test_side)(path));
    !file.is_collected
        && base.files.exists(file.path)
        && product.any(|it| base.source(&it).text.as_bytes().contains_str(&import))
}

/// Each `>>>` line, and what follows it up to a blank one.
pub fn examples(docstring: &str) -> String {
    let mut is_example = false;
    let lines = docstring.trim_end_matches(['"', '\'']).lines().map(str::trim).filter(|line| {
        is_example = line.contains(">>>") || (is_example && !line.is_empty());
        is_example
    });
    lines.flat_map(|line| [line, "\n"]).collect()
}

pub fn pyproject(host: &str, donor: &str, _forward: bool) -> String {
    let keys = "tool.pytest tool.coverage tool.tox tool.poe tool.taskipy tool.pdm.scripts tool.hatch.envs.default.scripts \
                tool.hatch.envs.test.scripts project.entry-points.pytest11";
    splice_toml(host, donor, keys)
}

pub fn setup_cfg(Source { text, .. }: &Source) -> Outline {
    let mut outline = Outline::appending(text);
    let sections =
        Regex::new(r"(?m)^\[(tool:pytest|coverage:|tox:|testenv).*(\n+[^\[\n].*)*").expect("a fixed pattern");
    sections.captures_iter(text).for_each(|it| outline.add("", &it[1], it.get_match().range(), None));
    outline
}

pub fn linter_settings(host: &str, donor: &str, _forward: bool) -> String {
    let keys = "tool.ruff tool.mypy tool.pyright tool.basedpyright tool.ty tool.pyrefly tool.pylint tool.flake8 tool.black \
                tool.isort tool.bandit tool.codespell tool.pydocstyle tool.vulture";
    splice_toml(host, donor, keys)
}
