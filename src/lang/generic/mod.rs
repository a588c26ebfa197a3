//! What belongs to no one language: shell scripts, TAP, JUnit XML and compilers' errors.

pub mod bats;
pub mod build_errors;
mod detect;
pub mod printed_junit;
pub mod tap;

use std::path::PathBuf;

use crate::lang::check_run::CheckRun;
use crate::lang::facts::Facts;
use crate::lang::folder::{DetectedCommand, Folder};
use crate::lang::language::Language;
use crate::lang::syntax::Grammar;
use crate::lang::toolchain::Toolchain;
use crate::model::names::Names;
use crate::sys::disk::entries;
use crate::verdict::runner::Runner;

pub struct Generic;

const FACTS: Facts = Facts {
    name: "other",
    extensions: Names("sh bats dart lua clj erl hs ml pl zig m r"),
    other_extensions: Names("css scss sql proto j2 jinja bash zsh ps1 bat zon nim jl sol gd tscn"),
    manifests: Names("*.cabal build.zig MODULE.bazel"),
    lockfiles: &[("pubspec.yaml", Names("pubspec.lock")), ("flake.nix", Names("flake.lock"))],
    test_files: Names("*.bats test_* *_test *_tests *_unittest"),
    foreign_directories: Names("third_party build dist"),
    build_inputs: Names(".tool-versions"),
    search_path_variables: Names("PERL5LIB"),
    clutter: Names(
        "coverage coverage.xml lcov.info junit.xml log logs tmp tags TAGS Thumbs.db nohup.out CLAUDE.local.md *.log \
        *.swp *.swo *~ *# *.bak *.orig *.rej *.tmp *.iml .idea/* .vscode/* .claude/* .cursor/*",
    ),
    hidden_settings: Names(".env* .secret*"),
    build_output: Names("dist build lib out"),
    programs_that_run_no_code: Names("true false test [ echo sleep cat grep diff cmp shellcheck"),
    grammars: &[Grammar {
        prepare: bats::as_bash,
        ..Grammar::new("sh bats", || tree_sitter_bash::LANGUAGE.into(), include_str!("bash.scm"))
    }],
    ..Facts::NONE
};

impl Language for Generic {
    fn facts(&self) -> &'static Facts {
        &FACTS
    }

    fn runners(&self) -> &'static [Runner] {
        &[bats::RUNNER, build_errors::RUNNER, printed_junit::RUNNER, tap::RUNNER]
    }

    fn detect_without_manifest(&self, folder: &Folder) -> Option<DetectedCommand> {
        detect::detect(folder)
    }
}

impl Toolchain for Generic {
    /// The usual places, and any that the command names.
    fn junit_reports(&self, run: &CheckRun) -> Vec<(Option<&'static Runner>, PathBuf)> {
        const USUAL: Names = Names("junit.xml report.xml test-results.xml test-results test-reports reports");
        let command = run.setting.check.run.to_string();
        let words = command.split(|it: char| it.is_whitespace() || "=:'\";>".contains(it));
        let given = words.filter(|word| word.ends_with(".xml")).map(|word| run.setting.directory.join(word));
        let places = given.chain(USUAL.iter().map(|name| run.setting.directory.join(name)));
        places.flat_map(|place| [entries(&place), vec![place]]).flatten().map(|file| (None, file)).collect()
    }
}
