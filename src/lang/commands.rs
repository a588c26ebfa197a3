//! What a command does, as the shell layer reads it with what every language knows.

use std::sync::LazyLock;

use super::{LANGUAGES, facts, is_code, is_known, test_side};
use crate::model::files::{Files, NoFiles};
use crate::model::layout::{is_file, resolve};
use crate::model::names::Names;
use crate::model::path::RepoPath;
use crate::model::plan::{Check, CommandLine};
use crate::shell::line;
use crate::shell::programs::Languages;
use crate::shell::scripts::{self, Scripts};
use crate::verdict::not_run::TestStep;

pub static PROGRAMS: LazyLock<Languages> = LazyLock::new(|| Languages {
    programs: facts().map(|facts| &facts.commands).collect(),
    tasks: |call| LANGUAGES.iter().find_map(|language| language.tasks(call)),
    files_named,
    is_code,
    is_test_side: test_side::is_test_side,
    is_in_a_package: |files, path| {
        let mut markers = facts().flat_map(|facts| facts.package_markers.iter());
        markers.any(|name| is_file(files, &path.parent().unwrap_or_default().join(name)))
    },
});

pub fn scripts(check: &Check, files: &dyn Files) -> Scripts {
    scripts::of(&check.run.to_string(), &check.cwd, files, &PROGRAMS)
}

pub fn nothing_is_staged(check: &Check) -> String {
    let name = crate::model::text::one_line(&check.name);
    format!("`{name}` looks at staged files, and nothing is staged where it runs; have it check all files")
}

pub fn test_step(check: &Check, files: &dyn Files) -> Option<TestStep> {
    let Scripts { runner_arguments, has_earlier_steps, .. } = scripts(check, files);
    let is_unknown = |word: &&str| {
        let is_option = word.starts_with('-') || word.parse::<u32>().is_ok() || Names("test run auto").has(word);
        !is_option && resolve(&check.cwd, word).is_some_and(|path| !path.is_root() && !files.exists(&path))
    };
    let arguments = runner_arguments?;
    let paths = arguments.iter().filter_map(|word| word.split("::").next());
    Some(TestStep {
        is_first: !has_earlier_steps,
        watches: arguments.iter().any(|word| Names("!*=false --watch* --looponfail").has(word)),
        unknown_arguments: paths.filter(is_unknown).map(String::from).collect(),
    })
}

/// Going by its words alone.
pub fn runs_tests(command: &str) -> bool {
    scripts::of(command, &RepoPath::default(), &NoFiles, &PROGRAMS).runs_tests
}

/// Whether something comes after a step that runs tests, in a chain such as `pytest && mypy`.
pub fn goes_on_after_tests(command: &CommandLine) -> bool {
    line::steps(command).is_some_and(|steps| steps[..steps.len() - 1].iter().any(|step| runs_tests(step)))
}

/// Whether the command starts this runner and nothing else, as `uv run python -m pytest -q` does.
pub fn is_only(command: &CommandLine, runner: &str) -> bool {
    let words = line::plain_words(command).unwrap_or_default();
    let mut names = words.iter().filter(|word| !word.contains('=')).map(|word| line::file_name(word));
    names.find(|name| !Names("env run exec -m").has(name) && !PROGRAMS.lists(|it| it.launchers, name, &[]))
        == Some(runner)
}

/// The files that `word` may name after `option`: itself, or a module of some language.
fn files_named(directory: &RepoPath, option: &str, word: &str) -> Vec<RepoPath> {
    if word.is_empty() || word.starts_with('/') {
        return Vec::new();
    }
    let spellings = LANGUAGES.iter().flat_map(|language| language.files_named(option, word));
    spellings.chain([word.to_owned()]).filter_map(|spelling| resolve(directory, &spelling)).collect()
}

/// A program that a check runs because it is the thing being built.
pub fn is_product(files: &dyn Files, path: &RepoPath) -> bool {
    scripts::is_product(files, &PROGRAMS, path)
}

/// Whether a script's `new` text differs from `old` only by naming the source files in `added`, as a build must.
pub fn only_names_new_source(old: &str, new: &str, added: &[&RepoPath]) -> bool {
    let names_one = |word: RepoPath| {
        let is_named = |path: &&RepoPath| path.as_path().file_stem() == word.as_path().file_stem();
        is_known(|facts| facts.listed_in_builds, word.extension()) && added.iter().any(is_named)
    };
    let words = |text| str::split_whitespace(text).filter(|&word| word != "\\" && !names_one(word.into()));
    words(old).eq(words(new))
}
