//! The files that are known to be no part of a product. Any other file is taken for source, in whatever language.

use std::collections::BTreeSet;

use bstr::ByteSlice;

use crate::lang::test_side::is_prose;
use crate::lang::{self, is_known, is_lockfile, is_manifest};
use crate::model::examination::ChangedPart;
use crate::model::names::Names;
use crate::model::path::RepoPath;

const PROSE_DIRECTORIES: Names = Names("docs doc documentation man website changelog.d newsfragments");
/// Code that is about the product, and is not shipped as part of it.
const TOOL_DIRECTORIES: Names = Names(".* examples example bench benches benchmark benchmarks fuzz ci requirements");
/// These hold a project's own tools as a rule, and now and then its product.
const SCRIPT_DIRECTORIES: Names = Names("scripts script tools tooling hack devtools");
/// At the top of a repository, these configure tools. Deeper down they may be the product's data.
const TOOL_SETTINGS: Names = Names(
    "*.toml *.cfg *.ini *.in *.yml *.yaml *.lock *config.json *rc.json renovate.json* \
     requirements* makefile justfile codeowners bench.* benchmark.*",
);

/// It only declares the types of other source.
pub fn is_type_stub(path: &RepoPath) -> bool {
    let ends_in = |ending: &str| path.name().ends_with(format!(".{ending}").as_bytes());
    // A header holds macros and inline functions too.
    let languages = lang::facts().filter(|facts| facts.listed_in_builds.is_empty());
    languages.flat_map(|facts| facts.stub_extensions.iter()).any(ends_in) || path.name() == b"py.typed"
}

/// It lies where a project keeps its own tools, and none of the files of `tests` is named after it.
pub fn is_untested_script(path: &RepoPath, tests: &BTreeSet<RepoPath>) -> bool {
    let top = path.parents().filter(|it| !it.is_root()).last();
    let stem = path.as_path().file_stem().unwrap_or_default().as_encoded_bytes();
    top.is_some_and(|top| SCRIPT_DIRECTORIES.has(top.name())) && !tests.iter().any(|it| it.name().contains_str(stem))
}

/// False for the name of a directory in which a project keeps its prose or its tools.
pub fn may_hold_the_product(directory: &[u8]) -> bool {
    ![PROSE_DIRECTORIES, TOOL_DIRECTORIES, SCRIPT_DIRECTORIES].iter().any(|names| names.has(directory))
}

/// `None` for a file of the product.
pub fn part(path: &RepoPath) -> Option<ChangedPart> {
    let name = path.name().to_ascii_lowercase();
    let top = path.parents().filter(|it| !it.is_root()).last();
    let is_under = |names: Names| top.as_ref().is_some_and(|top| names.has(top.name().to_ascii_lowercase()));
    let is_picture = Names("png svg gif jpg").has(path.extension()) && (top.is_none() || is_under(Names("media")));
    if is_prose(path) || is_under(PROSE_DIRECTORIES) || is_picture {
        return Some(ChangedPart::Prose);
    }
    // As in `rollup.config.js`.
    let stem = path.as_path().file_stem().unwrap_or_default().as_encoded_bytes();
    let is_settings = top.is_none() && (TOOL_SETTINGS.has(&name) || Names("*.config *.conf *requirements").has(stem));
    let is_project = is_manifest(path) || is_lockfile(path) || is_known(|facts| facts.build_inputs, path.name());
    (is_project || is_settings || name.starts_with(b".") || is_under(TOOL_DIRECTORIES)).then_some(ChangedPart::Project)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_not_known_to_be_something_else_is_source() {
        for (paths, expected) in [
            ("README.md docs/conf.py a/NOTES.rst LICENSE-MIT logo.svg", Some(ChangedPart::Prose)),
            (
                ".github/workflows/ci.yml a/Cargo.toml uv.lock rollup.config.js examples/a.py",
                Some(ChangedPart::Project),
            ),
            ("a.py src/a.lua shop/rates.yaml rates.json src/docs/page.js license.py src/logo.svg bin/tool", None),
        ] {
            for path in paths.split(' ') {
                assert_eq!(part(&path.into()), expected, "{path}");
            }
        }
    }
}
