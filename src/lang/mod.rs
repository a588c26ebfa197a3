//! All that is known about each language: its files, its grammar, its test runners and its toolchain.
//!
//! A language's folder implements [`Language`] and [`Toolchain`]. It never imports this file, which imports it.

pub mod check_run;
pub mod commands;
pub mod detection;
pub mod facts;
pub mod folder;
pub mod ignored_kind;
pub mod install;
pub mod kept_build;
pub mod language;
pub mod name_links;
pub mod part;
pub mod project;
pub mod provision_record;
pub mod sandbox_needs;
pub mod selection;
pub mod selector;
pub mod site;
pub mod spoiler;
pub mod syntax;
pub mod test_side;
#[cfg(test)]
mod tests;
pub mod toolchain;

use std::path::Path;
use std::sync::LazyLock;

use crate::model::files::Files;
use crate::model::names::Names;
use crate::model::path::RepoPath;
use crate::model::plan::Check;
use crate::verdict::runner::Runners;
use crate::verdict::{CommandQueries, OutputReader};
use facts::Facts;
use language::Language;
use toolchain::Toolchain;

/// Declares each folder and registers it, so that a new language takes one line.
macro_rules! languages {
    ($($folder:ident::$name:ident,)*) => {
        $(pub mod $folder;)*
        pub const LANGUAGES: &[&dyn Language] = &[$(&$folder::$name),*];
        pub const TOOLCHAINS: &[&dyn Toolchain] = &[$(&$folder::$name),*];
    };
}

// A project in several languages gets its detected checks in this order.
languages! {
    rust::Rust,
    go::Go,
    python::Python,
    javascript::JavaScript,
    jvm::Jvm,
    swift::Swift,
    elixir::Elixir,
    ruby::Ruby,
    php::Php,
    dotnet::Dotnet,
    c::C,
    generic::Generic,
}

pub static RUNNERS: LazyLock<Runners> = LazyLock::new(|| Runners::new(LANGUAGES.iter().flat_map(|it| it.runners())));

/// A reader of the check's output that knows every language's runners.
pub fn output_reader(check: &Check, roots: &[&Path]) -> anyhow::Result<OutputReader> {
    let queries = CommandQueries {
        is_only: commands::is_only,
        goes_on_after_tests: commands::goes_on_after_tests,
        test_step: commands::test_step,
        packages: |files| LANGUAGES.iter().flat_map(|language| language.packages(files)).collect(),
    };
    OutputReader::new(check, roots, &RUNNERS, queries)
}

pub fn facts() -> impl Iterator<Item = &'static Facts> {
    LANGUAGES.iter().map(|language| language.facts())
}

/// Whether any language has `name` in the chosen list.
pub fn is_known(list: impl Fn(&Facts) -> Names, name: impl AsRef<[u8]>) -> bool {
    facts().any(|facts| list(facts).has(&name))
}

/// The language of a source file.
pub fn of(path: &RepoPath) -> Option<&'static dyn Language> {
    let has_it = |facts: &Facts| facts.extensions.has(path.extension()) || facts.other_extensions.has(path.extension());
    LANGUAGES.iter().copied().find(|language| has_it(language.facts()))
}

pub fn grammar_of(path: &RepoPath) -> Option<&'static syntax::Grammar> {
    facts().flat_map(|facts| facts.grammars).find(|grammar| grammar.extensions.has(path.extension()))
}

pub fn spoiler_of(path: &RepoPath) -> Option<&'static spoiler::Spoiler> {
    facts().flat_map(|facts| facts.spoilers).find(|spoiler| spoiler.extensions.has(path.extension()))
}

pub fn project(files: &dyn Files) -> project::Project<'_> {
    project::Project { files, is_test_side: test_side::is_test_side, grammar_of, sources: Default::default() }
}

/// How much of a file that is not on the test side by its name configures a runner.
pub fn test_settings(path: &RepoPath) -> Option<part::Part> {
    let text = path.to_text();
    let endings = || [&*text].into_iter().chain(text.match_indices('/').map(|(at, _)| &text[at + 1..]));
    facts().flat_map(|facts| facts.test_settings).find(|(names, _)| endings().any(|it| names.has(it))).map(|it| it.1)
}

pub fn has_tests_in_source(path: &RepoPath) -> bool {
    of(path).is_some_and(|language| language.facts().has_tests_in_source)
}

/// A file that can hold tests or the code under test.
pub fn is_code(path: &RepoPath) -> bool {
    is_known(|facts| facts.extensions, path.extension())
}

/// Code, or other source of a product, such as a template.
pub fn is_source(path: &RepoPath) -> bool {
    of(path).is_some()
}

pub fn is_manifest(path: &RepoPath) -> bool {
    is_known(|facts| facts.manifests, path.name())
}

/// The root, or a directory with a manifest.
pub fn is_project(files: &dyn Files, directory: &RepoPath) -> bool {
    directory.is_root() || files.list(directory).iter().any(|(path, _)| is_manifest(path))
}

pub fn is_lockfile(path: &RepoPath) -> bool {
    facts().flat_map(|facts| facts.lockfiles).any(|(_, lockfiles)| lockfiles.has(path.name()))
}

/// The names of the lockfiles that may pin what `manifest` lists, beside it or at the root of its workspace.
pub fn lockfiles_of(manifest: &RepoPath) -> impl Iterator<Item = &'static str> {
    facts().flat_map(move |facts| {
        // A language's manifests share their lockfiles, but not those of a tool that keeps a list of its own.
        let is_shared = move |own: &str, lockfiles: Names| facts.manifests.has(own) || lockfiles.has(own);
        let pins_it = move |(own, lockfiles): &&(&str, Names)| {
            own.as_bytes() == manifest.name() || facts.manifests.has(manifest.name()) && is_shared(own, *lockfiles)
        };
        facts.lockfiles.iter().filter(pins_it).flat_map(|(_, lockfiles)| lockfiles.iter())
    })
}

/// A manifest, a lockfile, or another file that says how the project is built.
pub fn is_build_file(path: &RepoPath) -> bool {
    is_manifest(path) || is_lockfile(path) || is_known(|facts| facts.build_files, path.name())
}

/// A well-known directory of build results or dependencies.
pub fn is_cache(files: &dyn Files, path: &RepoPath) -> bool {
    let is_beside = |name| files.exists(&path.parent().unwrap_or_default().join(name));
    let mut named = facts().flat_map(|facts| facts.caches).filter(|(names, _)| names.has(path.name()));
    named.any(|(_, markers)| markers.is_empty() || markers.iter().any(is_beside))
        || LANGUAGES.iter().any(|language| language.is_build_directory(files, path))
}

pub fn has_cache_marker(files: &dyn Files, directory: &RepoPath) -> bool {
    facts().flat_map(|facts| facts.cache_markers.iter()).any(|marker| files.exists(&directory.join(marker)))
}

/// Whether `path` has a name that tools give to files which they make for themselves.
pub fn is_made_by_a_tool(files: &dyn Files, path: &RepoPath) -> bool {
    is_cache(files, path) || is_known(|facts| facts.temporary_files, path.name())
}
