//! JavaScript and TypeScript.

mod detect;
pub mod imports;
pub mod jest;
pub mod local_packages;
pub mod mocha;
pub mod node_test;
mod tsconfig;
pub mod vitest;
mod workspace_builds;
pub mod yarn;

use crate::lang::facts::Facts;
use crate::lang::folder::{DetectedCommand, Folder};
use crate::lang::language::Language;
use crate::lang::toolchain::Toolchain;
use crate::model::names::Names;
use crate::verdict::runner::Runner;

pub struct JavaScript;

const FACTS: Facts = Facts {
    name: "JavaScript",
    spec_words: Names("javascript typescript node js ts"),
    programs: Names("npm npx pnpm yarn jest vitest tsc eslint"),
    extensions: Names("ts tsx js jsx mts cts mjs cjs"),
    other_extensions: Names("vue svelte astro"),
    manifests: Names("package.json"),
    manifest_may_only_list_tools: true,
    root_files: Names("package.json package-lock.json"),
    product_names: Names("*.js"),
    lockfiles: &[
        ("package.json", Names("package-lock.json npm-shrinkwrap.json pnpm-lock.yaml yarn.lock bun.lock bun.lockb")),
        ("deno.json", Names("deno.lock")),
    ],
    test_files: Names("test test-* *.test *.spec *-test *_test *.test-d"),
    collects_by_directory: true,
    runner_settings: Names(
        "jest.config.* jest.setup.* jest-setup.* vitest.config.* vitest.setup.* vitest.workspace.* setupTests.* \
        test-setup.* karma.conf.* playwright.config.* ava.config.* .mocharc* mocha.opts .nycrc* .c8rc* .taprc*",
    ),
    caches: &[(Names("node_modules"), Names::NONE)],
    temporary_files: Names(".nyc_output .eslintcache"),
    foreign_directories: Names("node_modules"),
    hook_installer_files: Names("package.json .husky"),
    ..Facts::NONE
};

impl Language for JavaScript {
    fn facts(&self) -> &'static Facts {
        &FACTS
    }

    fn runners(&self) -> &'static [Runner] {
        &[jest::RUNNER, mocha::RUNNER, node_test::RUNNER, vitest::RUNNER]
    }

    fn detect(&self, folder: &Folder) -> Option<DetectedCommand> {
        detect::detect(folder)
    }

    fn with_coverage(&self, command: &str) -> Option<(String, &'static str)> {
        // Detection gives these flags to Jest and Vitest, whose names a script hides.
        let is_known = command.split(' ').any(|word| matches!(word, "--verbose" | "--reporter=verbose"));
        is_known.then(|| (format!("{command} --coverage"), r"All files\s*\|(?:[^|]*\|){3}\s*([\d.]+)"))
    }
}

impl Toolchain for JavaScript {}
