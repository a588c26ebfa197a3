//! Elixir.

use crate::lang::facts::Facts;
use crate::lang::language::Language;
use crate::lang::toolchain::Toolchain;
use crate::model::names::Names;
use crate::shell::programs::Programs;

pub struct Elixir;

const FACTS: Facts = Facts {
    name: "Elixir",
    spec_words: Names("elixir"),
    programs: Names("mix"),
    extensions: Names("ex exs"),
    manifests: Names("mix.exs"),
    lockfiles: &[("mix.exs", Names("mix.lock"))],
    test_files: Names("*_test"),
    test_commands: &[("mix.exs", "mix test")],
    commands: Programs { launchers: Names("elixir"), test_runners: Names("mix:test"), ..Programs::NONE },
    ..Facts::NONE
};

impl Language for Elixir {
    fn facts(&self) -> &'static Facts {
        &FACTS
    }
}

impl Toolchain for Elixir {}
