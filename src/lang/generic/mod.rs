//! What belongs to no one language: shell scripts, TAP, JUnit XML and compilers' errors.

pub mod bats;
pub mod build_errors;
mod detect;
pub mod printed_junit;
pub mod tap;

use crate::lang::facts::Facts;
use crate::lang::folder::{DetectedCommand, Folder};
use crate::lang::language::Language;
use crate::lang::toolchain::Toolchain;
use crate::model::names::Names;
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

impl Toolchain for Generic {}
