//! Go.

mod detect;
pub mod go_test;
pub mod go_test_json;
mod imports;
mod selection;
mod spoiling;
mod toolchain;

use crate::lang::facts::Facts;
use crate::lang::folder::{DetectedCommand, Folder};
use crate::lang::language::Language;
use crate::lang::project::{Importer, Project};
use crate::lang::sandbox_needs::SandboxNeeds;
use crate::lang::syntax::Grammar;
use crate::model::names::Names;
use crate::model::path::RepoPath;
use crate::shell::programs::Programs;
use crate::verdict::runner::Runner;

pub struct Go;

const FACTS: Facts = Facts {
    name: "Go",
    sandbox: SandboxNeeds::caches("${GOPATH:-~/go}/pkg/ ${GOMODCACHE}/ ${GOCACHE}/"),
    spec_words: Names("go golang"),
    programs: Names("go gofmt golangci-lint"),
    selectors: selection::SELECTORS,
    spoilers: &[spoiling::SPOILER],
    extensions: Names("go"),
    manifests: Names("go.work go.mod"),
    root_files: Names("go.mod"),
    lockfiles: &[("go.mod", Names("go.sum")), ("go.work", Names("go.work.sum"))],
    test_files: Names("*_test"),
    foreign_directories: Names("vendor"),
    build_inputs: Names("go.work"),
    install_commands: &["go mod download"],
    install_records: &[("vendor", Names("modules.txt"))],
    path_manifests: Names("go.mod go.work"),
    search_path_variables: Names("GOWORK"),
    clutter: Names("coverage.out"),
    programs_that_run_no_code: Names("gofmt"),
    probe_files: &[("bin/go", concat!(include_str!("../leave-path.sh"), include_str!("keep-going.sh")))],
    grammars: &[Grammar::new(
        "go",
        || tree_sitter_go::LANGUAGE.into(),
        include_str!("go.scm"),
        include_str!("go.doubts.scm"),
    )],
    commands: Programs {
        test_runners: Names("go:test"),
        need_files: Names("gofmt"),
        reporters: Names("gofmt:-l goimports:-l"),
        linters: Names("gofmt golangci-lint staticcheck go:vet"),
        ..Programs::NONE
    },
    ..Facts::NONE
};

impl Language for Go {
    fn facts(&self) -> &'static Facts {
        &FACTS
    }

    fn importer<'a>(&self, project: &'a Project, _test_file: &RepoPath) -> Option<Importer<'a>> {
        Some(imports::importer(project))
    }

    fn runners(&self) -> &'static [Runner] {
        &[go_test::RUNNER, go_test_json::RUNNER]
    }

    fn detect(&self, folder: &Folder) -> Option<DetectedCommand> {
        detect::detect(folder)
    }

    fn includes(&self, outer: &Folder, inner: &Folder) -> Option<bool> {
        Some(detect::lists(outer, inner))
    }

    fn with_coverage(&self, command: &str) -> Option<(String, &'static str)> {
        let measured = format!("{command} -coverprofile=cover.out && go tool cover -func=cover.out");
        command.split(' ').any(|word| word == "go").then_some((measured, r"total:.*\s([\d.]+)%"))
    }
}
