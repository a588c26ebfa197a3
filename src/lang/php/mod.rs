//! PHP.

mod commands;
pub mod phpunit;

use crate::lang::facts::Facts;
use crate::lang::language::Language;
use crate::lang::name_links::NameLinks;
use crate::lang::part::{Part, splice_json};
use crate::lang::sandbox_needs::SandboxNeeds;
use crate::lang::syntax::Grammar;
use crate::lang::toolchain::{Install, Lockfile, ProvisionRecord, Site, Toolchain};
use crate::model::names::Names;
use crate::shell::programs::{Call, Tasks};
use crate::verdict::runner::Runner;

pub struct Php;

const FACTS: Facts = Facts {
    name: "PHP",
    sandbox: SandboxNeeds::caches("${COMPOSER_CACHE_DIR} ${COMPOSER_HOME:-~/.composer}/cache"),
    spec_words: Names("php"),
    programs: Names("composer phpunit"),
    extensions: Names("php"),
    manifests: Names("composer.json"),
    lockfiles: &[("composer.json", Names("composer.lock"))],
    name_links: NameLinks {
        queries: &[(Names("php"), include_str!("names.scm"))],
        starts_anything: Names("Illuminate KernelTestCase WebTestCase proc_open shell_exec"),
    },
    test_files: Names("*Test *Tests"),
    runner_settings: Names("phpunit.xml* phpunit.dist.*"),
    temporary_files: Names(".phpunit.result.cache .phpunit.cache"),
    foreign_directories: Names("vendor"),
    test_commands: &[("phpunit.xml", "vendor/bin/phpunit"), ("phpunit.xml.dist", "vendor/bin/phpunit")],
    install_commands: &["composer install"],
    install_records: &[("vendor", Names("autoload.php composer"))],
    grammars: &[Grammar::new(
        "php",
        || tree_sitter_php::LANGUAGE_PHP.into(),
        include_str!("php.scm"),
        include_str!("php.doubts.scm"),
    )],
    commands: commands::PROGRAMS,
    test_settings: &[(
        Names("composer.json"),
        Part::Keyed(|host, donor, _| splice_json(host, donor, Names("scripts"))),
    )],
    ..Facts::NONE
};

impl Language for Php {
    fn facts(&self) -> &'static Facts {
        &FACTS
    }

    fn tasks(&self, call: &Call) -> Option<Tasks> {
        commands::tasks(call)
    }

    fn runners(&self) -> &'static [Runner] {
        &[phpunit::RUNNER]
    }
}

impl Toolchain for Php {
    fn install(&self, site: &Site, _: &mut ProvisionRecord, lockfile: &Lockfile) -> anyhow::Result<Option<Install>> {
        Ok(lockfile.install_if_changed(site, "vendor", "composer install --no-interaction"))
    }
}
