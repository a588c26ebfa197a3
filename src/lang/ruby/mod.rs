//! Ruby.

pub mod minitest;
pub mod rspec;

use crate::lang::facts::Facts;
use crate::lang::language::Language;
use crate::lang::toolchain::Toolchain;
use crate::model::names::Names;
use crate::verdict::runner::Runner;

pub struct Ruby;

const FACTS: Facts = Facts {
    name: "Ruby",
    spec_words: Names("ruby"),
    programs: Names("bundle rspec rake"),
    extensions: Names("rb"),
    other_extensions: Names("erb"),
    manifests: Names("Gemfile"),
    root_files: Names("Gemfile Rakefile"),
    lockfiles: &[("Gemfile", Names("Gemfile.lock"))],
    test_files: Names("!test_helper* test_* *_test *_spec"),
    test_directories: Names("spec"),
    runner_settings: Names(".rspec .simplecov"),
    test_commands: &[(".rspec", "bundle exec rspec")],
    ..Facts::NONE
};

impl Language for Ruby {
    fn facts(&self) -> &'static Facts {
        &FACTS
    }

    fn runners(&self) -> &'static [Runner] {
        &[minitest::RUNNER, rspec::RUNNER]
    }
}

impl Toolchain for Ruby {}
