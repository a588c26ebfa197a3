//! Rust's tests lie among the source: in test modules and in documentation.

use crate::lang::part::splice_toml;
use crate::lang::project::{ChangedFile, Project};
use crate::lang::syntax::Capture;
use crate::model::examination::Role;
use crate::model::path::RepoPath;

pub const INLINE_TESTS: &str = r"#!?\[[^\]]*(test|quickcheck)|```|macro_rules!\s*(assert|panic)";

pub fn role(file: &ChangedFile) -> Option<Role> {
    let says_so = file.versions().iter().any(|source| source.text.lines().any(|line| line.trim() == "#![cfg(test)]"));
    let is_for_tests = || says_so || is_test_module(file.home(), file.path) == Some(true);
    (!(file.base.is_test_side)(file.path) && is_for_tests()).then_some(Role::Tests)
}

/// Such as a crate's public `test_utils`.
pub fn is_product(file: &ChangedFile) -> bool {
    file.path.parents().any(|directory| directory.name() == b"src")
        && file.path.parent().is_some_and(|directory| !(file.base.is_test_side)(&directory.join("lib.rs")))
        && is_test_module(file.home(), file.path) == Some(false)
}

/// Whether the file is compiled for tests alone, as the `mod` line that brings it in says. `None` where there is none.
fn is_test_module(project: &Project, path: &RepoPath) -> Option<bool> {
    let module =
        if path.name() == b"mod.rs" { path.parent()? } else { path.as_path().with_extension("").as_path().into() };
    let (directory, name) = (module.parent()?, String::from_utf8_lossy(module.name()));
    let beside = RepoPath::from([directory.as_bytes(), b".rs"].concat().as_slice());
    let parents = ["lib.rs", "main.rs", "mod.rs"].map(|parent| directory.join(parent));
    parents.iter().chain([&beside]).filter(|parent| *parent != path).find_map(|parent| {
        let source = Some(project.source(parent)).filter(|source| source.text.contains(&format!("mod {name};")))?;
        // In a file that cannot be parsed, the line before tells.
        let is_marked = source.text.contains(&format!("#[cfg(test)]\nmod {name};"))
            || source.first_inline_test().is_some()
                && source.all(Capture::Group).any(|it| it.name == name && it.sign(Capture::TestSide).is_some());
        Some(is_marked || is_test_module(project, parent) == Some(true))
    })
}

/// The code blocks of a doc comment that rustdoc builds, each under its opening fence.
pub fn examples(comments: &str) -> String {
    let lines = comments.lines().map(str::trim_start);
    let (mut examples, mut open) = (String::new(), None);
    for line in lines.filter_map(|line| line.strip_prefix("///").or(line.strip_prefix("//!"))) {
        if let Some(tags) = line.trim_start().strip_prefix("```") {
            let is_rust = |tag: &str| {
                matches!(tag, "" | "rust" | "should_panic" | "no_run" | "compile_fail") || tag.starts_with("edition")
            };
            open = open.is_none().then(|| tags.trim_start_matches('`').split([',', ' ']).all(is_rust));
        }
        if open == Some(true) {
            examples.extend([line.trim(), "\n"]);
        }
    }
    examples
}

pub fn manifest(host: &str, donor: &str, forward: bool) -> String {
    // With the profiles' checks off, an overflow or a `debug_assert!` no longer fails a test.
    let keys = "test package.autotests lib.test lib.doctest lib.harness \
                profile.test profile.dev.overflow-checks profile.dev.debug-assertions";
    // New tests may need new packages.
    splice_toml(&splice_toml(host, donor, keys), donor, if forward { "dev-dependencies" } else { "" })
}

pub fn lints(host: &str, donor: &str, _forward: bool) -> String {
    splice_toml(host, donor, "lints workspace.lints")
}
