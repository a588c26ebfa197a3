//! Rust and cargo.

pub mod cargo_test;
pub mod crates;
pub mod nextest;
mod selection;
mod source;
mod spoiling;
mod toolchain;

use crate::lang::facts::Facts;
use crate::lang::folder::Folder;
use crate::lang::language::Language;
use crate::lang::part::Part;
use crate::lang::project::{ChangedFile, Importer, Links, Project};
use crate::lang::sandbox_needs::{DaemonVariable, SandboxNeeds};
use crate::lang::syntax::Grammar;
use crate::model::examination::Role;
use crate::model::files::Files;
use crate::model::layout::resolve;
use crate::model::names::Names;
use crate::model::path::RepoPath;
use crate::shell::programs::Programs;
use crate::verdict::runner::Runner;

pub struct Rust;

const FACTS: Facts = Facts {
    name: "Rust",
    sandbox: SandboxNeeds {
        caches: Names(
            "${CARGO_HOME:-~/.cargo}/registry/ ${CARGO_HOME:-~/.cargo}/git/ ${CARGO_HOME:-~/.cargo}/.package-cache \
             ${CARGO_HOME:-~/.cargo}/.package-cache-mutate",
        ),
        daemons: &[
            DaemonVariable::Set("SCCACHE_SERVER_PORT", "{port}"),
            DaemonVariable::Unset("SCCACHE_SERVER_UDS"),
            DaemonVariable::Set("SCCACHE_DIR", "{directory}/sccache"),
        ],
    },
    spec_words: Names("rust"),
    programs: Names("cargo"),
    selectors: selection::SELECTORS,
    narrowed_runs_fail_only_on_tests: true,
    spoilers: &[spoiling::SPOILER],
    extensions: Names("rs"),
    manifests: Names("Cargo.toml"),
    root_files: Names("Cargo.toml"),
    lockfiles: &[("Cargo.toml", Names("Cargo.lock"))],
    install_commands: &["cargo fetch"],
    test_files: Names("tests test *_test *_tests"),
    collects_by_directory: true,
    runner_settings: Names("nextest.toml"),
    caches: &[(Names("target"), Names("Cargo.toml"))],
    foreign_directories: Names("target"),
    test_commands: &[("Cargo.toml", "cargo test --workspace --no-fail-fast")],
    build_inputs: Names("rust-toolchain rust-toolchain.toml .cargo/config.toml"),
    path_manifests: Names("Cargo.toml .cargo/config.toml"),
    programs_that_run_no_code: Names("rustfmt"),
    probe_files: &[("bin/cargo", concat!(include_str!("../leave-path.sh"), include_str!("keep-going.sh")))],
    grammars: &[Grammar {
        examples: source::examples,
        inline_tests: Some(source::INLINE_TESTS),
        ..Grammar::new(
            "rs",
            || tree_sitter_rust::LANGUAGE.into(),
            include_str!("rust.scm"),
            include_str!("rust.doubts.scm"),
        )
    }],
    test_settings: &[
        (Names("Cargo.toml"), Part::Keyed(source::manifest)),
        (Names(".cargo/config .cargo/config.toml"), Part::Whole(Role::Harness)),
    ],
    has_tests_in_source: true,
    commands: Programs {
        test_runners: Names("cargo:test cargo:nextest"),
        need_files: Names("rustfmt"),
        linters: Names("rustfmt cargo:clippy"),
        ..Programs::NONE
    },
    check_settings: &[
        (Names("clippy.toml rustfmt.toml deny.toml"), Part::Whole(Role::Harness)),
        (Names("Cargo.toml"), Part::Keyed(source::lints)),
    ],
    ..Facts::NONE
};

impl Language for Rust {
    fn facts(&self) -> &'static Facts {
        &FACTS
    }

    /// Cargo refuses a package below a workspace unless it is a member, is excluded, or is a workspace itself.
    fn includes(&self, outer: &Folder, inner: &Folder) -> Option<bool> {
        let workspace = |folder: &Folder| folder.text("Cargo.toml").parse::<toml::Table>().ok()?.remove("workspace");
        let covers = |path: &str| resolve(&outer.path, path).is_some_and(|it| inner.path.is_within(&it));
        let Some(around) = workspace(outer).filter(|_| workspace(inner).is_none()) else { return Some(false) };
        let mut excluded = around.get("exclude").and_then(toml::Value::as_array).into_iter().flatten();
        Some(!excluded.any(|path| path.as_str().is_some_and(covers)))
    }

    fn role(&self, file: &ChangedFile) -> Option<Role> {
        source::role(file)
    }

    fn is_product(&self, file: &ChangedFile) -> bool {
        source::is_product(file)
    }

    fn importer<'a>(&self, project: &'a Project, _test_file: &RepoPath) -> Option<Importer<'a>> {
        Some(Box::new(|file| Links {
            packages: Vec::from_iter(crates::crates(project.files, file)),
            files: Vec::new(),
        }))
    }

    fn is_separate_package(&self, files: &dyn Files, directory: &RepoPath) -> bool {
        crates::manifest(files, directory).is_some_and(|manifest| manifest.contains_key("package"))
    }

    fn files_named(&self, option: &str, word: &str) -> Vec<String> {
        Vec::from_iter((option == "--test").then(|| format!("tests/{word}.rs")))
    }

    fn runners(&self) -> &'static [Runner] {
        &[cargo_test::RUNNER, nextest::RUNNER]
    }

    fn with_coverage(&self, command: &str) -> Option<(String, &'static str)> {
        let pattern = r"TOTAL(?:\s+\d+\s+\d+\s+[\d.]+%){2}\s+\d+\s+\d+\s+([\d.]+)%";
        command.contains("cargo test").then(|| (command.replace("cargo test", "cargo llvm-cov"), pattern))
    }
}
