//! Ruby.

pub mod minitest;
pub mod rspec;

use crate::lang::facts::Facts;
use crate::lang::language::Language;
use crate::lang::name_links::NameLinks;
use crate::lang::sandbox_needs::SandboxNeeds;
use crate::lang::syntax::Grammar;
use crate::lang::toolchain::{CheckRun, Install, Lockfile, ProvisionRecord, Site, Toolchain};
use crate::model::names::Names;
use crate::model::text::shell_word;
use crate::shell::programs::Programs;
use crate::verdict::runner::Runner;

pub struct Ruby;

const FACTS: Facts = Facts {
    name: "Ruby",
    sandbox: SandboxNeeds::caches("${BUNDLE_USER_CACHE:-~/.bundle/cache}/ ${GEM_SPEC_CACHE:-~/.gem/specs}"),
    spec_words: Names("ruby"),
    programs: Names("bundle rspec rake"),
    extensions: Names("rb"),
    other_extensions: Names("erb"),
    manifests: Names("Gemfile"),
    root_files: Names("Gemfile Rakefile"),
    lockfiles: &[("Gemfile", Names("Gemfile.lock"))],
    build_files: Names("Rakefile *.gemspec"),
    name_links: NameLinks {
        queries: &[(Names("rb"), include_str!("names.scm"))],
        starts_anything: Names("Rails const_get constantize Open3 Dir"),
    },
    redefines_tests: true,
    test_files: Names("!test_helper* test_* *_test *_spec"),
    test_directories: Names("spec"),
    runner_settings: Names(".rspec .simplecov"),
    test_commands: &[(".rspec", "bundle exec rspec")],
    install_commands: &["bundle install", "bundle $", "bundle config"],
    build_inputs: Names("vendor/bundle .bundle"),
    search_path_variables: Names("RUBYLIB BUNDLE_GEMFILE"),
    probe_files: &[("probe.rb", include_str!("probe.rb"))],
    grammars: &[Grammar::new(
        "rb",
        || tree_sitter_ruby::LANGUAGE.into(),
        include_str!("ruby.scm"),
        include_str!("ruby.doubts.scm"),
    )],
    commands: Programs {
        launchers: Names("ruby bundle"),
        test_runners: Names("rspec rails:test rake:spec"),
        linters: Names("rubocop ruby:-c"),
        task_files: &[(Names("rake"), Names("Rakefile"))],
        others: Names("rails"),
        complete_alone: Names("rspec rake"),
        ..Programs::NONE
    },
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

impl Toolchain for Ruby {
    fn install(&self, site: &Site, _: &mut ProvisionRecord, lockfile: &Lockfile) -> anyhow::Result<Option<Install>> {
        Ok(lockfile.install_if_changed(site, "vendor/bundle", "bundle install"))
    }

    fn before_check(&self, run: &mut CheckRun) -> anyhow::Result<()> {
        let probe = shell_word(&run.probes.join("probe.rb").to_string_lossy());
        run.probe_options.insert("SPEC_OPTS", format!("--require {probe}"));
        run.env.set_default("TESTOPTS", "-v");
        run.cap_workers("MT_CPU");
        Ok(())
    }
}
