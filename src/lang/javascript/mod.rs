//! JavaScript and TypeScript.

mod bun_test;
mod commands;
mod deno_test;
mod detect;
mod imports;
mod install;
pub mod jest;
mod local_packages;
pub mod mocha;
pub mod node_test;
mod selection;
mod settings;
mod spoiling;
mod task_output;
mod test_ids;
mod toolchain;
mod tsconfig;
pub mod vitest;
mod workspace;
mod workspace_builds;
mod yarn;

use crate::lang::facts::Facts;
use crate::lang::folder::{DetectedCommand, Folder};
use crate::lang::language::Language;
use crate::lang::part::Part;
use crate::lang::project::{Importer, Project};
use crate::lang::sandbox_needs::SandboxNeeds;
use crate::lang::syntax::Grammar;
use crate::model::examination::Role;
use crate::model::files::Files;
use crate::model::names::Names;
use crate::model::path::RepoPath;
use crate::shell::programs::{Call, Tasks};
use crate::verdict::runner::Runner;

pub struct JavaScript;

const FACTS: Facts = Facts {
    name: "JavaScript",
    sandbox: SandboxNeeds::caches(
        "${npm_config_cache:-~/.npm}/ ${NPM_CONFIG_CACHE} ${XDG_DATA_HOME:-~/.local/share}/pnpm/store/ \
         ~/Library/pnpm/store ${PNPM_HOME}/store ${YARN_CACHE_FOLDER} ~/.yarn/berry/ ~/.bun/install/cache ${DENO_DIR}",
    ),
    spec_words: Names("javascript typescript node js ts"),
    programs: Names("npm npx pnpm yarn jest vitest tsc eslint"),
    selectors: selection::SELECTORS,
    spoilers: &[spoiling::SPOILER],
    lines_variable: "GIT_LOOP_NODE_LINES",
    extensions: Names("ts tsx js jsx mts cts mjs cjs"),
    other_extensions: Names("vue svelte astro"),
    manifests: Names("package.json deno.json deno.jsonc"),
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
        test-setup.* karma.conf.* playwright.config.* ava.config.* .mocharc* mocha.opts .nycrc* .c8rc* .taprc* \
        bunfig.toml",
    ),
    caches: &[(Names("node_modules"), Names::NONE)],
    temporary_files: Names(".nyc_output .eslintcache"),
    foreign_directories: Names("node_modules"),
    hook_installer_files: Names("package.json .husky"),
    // Yarn's Plug'n'Play keeps its files in place of `node_modules`.
    build_inputs: Names(".nvmrc .pnp.cjs .pnp.js .pnp.loader.mjs .pnp.data.json .yarn/*"),
    package_directories: Names("node_modules"),
    install_records: &[("node_modules", Names(".package-lock.json .modules.yaml .yarn-integrity .yarn-state.yml"))],
    install_commands: &[
        "npm ci",
        "npm install",
        "npm i",
        "pnpm install",
        "pnpm i",
        "yarn install",
        "yarn $",
        "bun install",
        "bun ci",
        "corepack",
        "npx playwright install",
    ],
    path_manifests: Names("package.json"),
    search_path_variables: Names("NODE_PATH"),
    clutter: Names("*.tsbuildinfo .husky/* .next/* .turbo/*"),
    hidden_settings: Names(".npmrc* .dev.vars*"),
    build_output: Names("esm cjs"),
    missing_build_errors: &["failed to resolve entry for package"],
    probe_files: &[
        (toolchain::PROBE, include_str!("probe.cjs")),
        (toolchain::LINES_PROBE, include_str!("lines.cjs")),
        (workspace::SCRIPT_SHELL, include_str!("script-shell.sh")),
    ],
    grammars: &[
        grammar("js jsx mjs cjs", || tree_sitter_javascript::LANGUAGE.into(), [QUERY, DOUBTS]),
        grammar("ts mts cts", || tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into(), [TYPED_QUERY, TYPED_DOUBTS]),
        grammar("tsx", || tree_sitter_typescript::LANGUAGE_TSX.into(), [TYPED_QUERY, TYPED_DOUBTS]),
    ],
    stub_extensions: Names("d.ts d.mts d.cts"),
    test_settings: &[
        (Names("package.json"), Part::Keyed(settings::package_json)),
        (Names("vite.config.*"), Part::Outlined(Role::Harness, settings::vite_config)),
        (Names(".npmrc .env.test node_modules/*"), Part::Whole(Role::Harness)),
    ],
    loading_keys: &["setupFiles", "globalSetup", "testEnvironment", "testRunner", "require\":", "require:"],
    runners_that_pass_files: Names("node:test"),
    commands: commands::PROGRAMS,
    check_settings: &[
        (
            Names("tsconfig* jsconfig* eslint.config.* prettier.config.* stylelint.config.* biome.json*"),
            Part::Whole(Role::Harness),
        ),
        (Names("package.json"), Part::Keyed(settings::linter_settings)),
    ],
    ..Facts::NONE
};

const QUERY: &str = include_str!("javascript.scm");
const TYPED_QUERY: &str = concat!(include_str!("javascript.scm"), include_str!("typescript.scm"));

const DOUBTS: &str = include_str!("javascript.doubts.scm");
const TYPED_DOUBTS: &str = concat!(include_str!("javascript.doubts.scm"), include_str!("typescript.doubts.scm"));

const fn grammar(
    extensions: &'static str,
    language: fn() -> tree_sitter::Language,
    [query, doubts]: [&'static str; 2],
) -> Grammar {
    Grammar { inline_tests: Some(r"import\.meta\.vitest"), ..Grammar::new(extensions, language, query, doubts) }
}

impl Language for JavaScript {
    fn facts(&self) -> &'static Facts {
        &FACTS
    }

    fn importer<'a>(&self, project: &'a Project, _test_file: &RepoPath) -> Option<Importer<'a>> {
        Some(imports::importer(project))
    }

    fn files_named(&self, _option: &str, word: &str) -> Vec<String> {
        vec![format!("{word}.js"), format!("{word}.ts")]
    }

    fn tasks(&self, call: &Call) -> Option<Tasks> {
        commands::tasks(call)
    }

    fn packages(&self, files: &dyn Files) -> Vec<(String, RepoPath)> {
        workspace::packages(files)
    }

    fn runners(&self) -> &'static [Runner] {
        &[
            bun_test::RUNNER,
            deno_test::RUNNER,
            jest::RUNNER,
            mocha::RUNNER,
            node_test::RUNNER,
            task_output::RUNNER,
            vitest::RUNNER,
        ]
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
