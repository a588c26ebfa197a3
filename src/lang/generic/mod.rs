//! What belongs to no one language: shell scripts, TAP, JUnit XML and compilers' errors.

pub mod arguments;
pub mod bats;
mod bazel;
pub mod build_errors;
mod detect;
pub mod printed_junit;
mod rebuild;
pub mod tap;
mod trust;

use std::path::PathBuf;

use crate::lang::facts::Facts;
use crate::lang::folder::{DetectedCommand, Folder};
use crate::lang::language::Language;
use crate::lang::name_links::NameLinks;
use crate::lang::part::Part;
use crate::lang::syntax::Grammar;
use crate::lang::toolchain::{CheckRun, ProvisionRecord, Provisioned, Site, Toolchain};
use crate::model::examination::Role;
use crate::model::files::Files;
use crate::model::names::Names;
use crate::model::path::RepoPath;
use crate::shell::line;
use crate::shell::programs::Programs;
use crate::sys::disk::entries;
use crate::verdict::runner::Runner;
pub use detect::make_target;

pub struct Generic;

const FACTS: Facts = Facts {
    name: "other",
    extensions: Names("sh bats dart lua clj erl hs ml pl zig m r"),
    other_extensions: Names("css scss sql proto j2 jinja bash zsh ps1 bat zon nim jl sol gd tscn"),
    manifests: Names("*.cabal build.zig MODULE.bazel pubspec.yaml project.godot dune-project Makefile.PL *.rockspec"),
    lockfiles: &[("pubspec.yaml", Names("pubspec.lock")), ("flake.nix", Names("flake.lock"))],
    build_files: Names("Makefile GNUmakefile makefile *.mk justfile Justfile Dockerfile BUILD BUILD.bazel *.bzl"),
    name_links: NameLinks { queries: &[(Names("sh bats"), include_str!("bash_names.scm"))], ..NameLinks::NONE },
    test_files: Names("*.bats test_* *_test *_tests *_unittest"),
    foreign_directories: Names("third_party build dist"),
    build_inputs: Names(".tool-versions"),
    install_commands: &["mise install", "asdf install", "pre-commit install"],
    search_path_variables: Names("PERL5LIB"),
    clutter: Names(
        "coverage coverage.xml lcov.info junit.xml log logs tmp tags TAGS Thumbs.db nohup.out CLAUDE.local.md *.log \
        *.swp *.swo *~ *# *.bak *.orig *.rej *.tmp *.iml .idea/* .vscode/* .claude/* .cursor/*",
    ),
    hidden_settings: Names(".env* .secret*"),
    build_output: Names("dist build lib out gen generated __generated__"),
    programs_that_run_no_code: Names("true false test [ echo sleep cat grep diff cmp shellcheck"),
    probe_files: &[("uncached/bazel", bazel::SHIM), ("uncached/bazelisk", bazel::SHIM)],
    grammars: &[Grammar {
        prepare: bats::as_bash,
        ..Grammar::new(
            "sh bats",
            || tree_sitter_bash::LANGUAGE.into(),
            include_str!("bash.scm"),
            include_str!("bash.doubts.scm"),
        )
    }],
    commands: Programs {
        launchers: Names("perl lua pwsh powershell julia Rscript"),
        test_runners: Names("bats"),
        need_files: Names("shellcheck shfmt markdownlint yamllint docker:build podman:build"),
        linters: Names("shellcheck shfmt actionlint markdownlint yamllint bash:-n sh:-n"),
        utilities: Names(
            "cat cp mv rm ln ls mkdir touch chmod install tar head tail wc sort cut tr sed tee grep rg diff cmp \
            stat dirname basename realpath readlink which git:add git:diff git:grep git:log git:ls-files git:status",
        ),
        task_files: &[(Names("task"), Names("Taskfile.yml Taskfile.yaml"))],
        endless: Names("--watch --serve"),
        reporters: Names("git:status git:log git:show git:diff git:rev-parse git:branch"),
        committers: Names("git:commit git:merge git:rebase git:reset git:stash git:checkout git:switch git:add"),
        publishers: Names("git:push gh:pr"),
        need_a_server: Names("curl wget kill pkill"),
        others: Names(
            "make just mise bazel bazelisk flutter dart zig cabal stack dune forge godot docker docker-compose podman \
            terraform helm nix git bash sh zsh grep rg diff test cd env timeout curl true false",
        ),
        complete_alone: Names("make true false"),
    },
    check_settings: &[
        // Most tools keep theirs in a hidden file. The exceptions pin versions or hold values.
        (
            Names(
                "!.env* !.gitmodules !.gitattributes !.gitloop.toml !.*version !.*versions !.nvmrc .* *.ini *.cfg *rc \
 checkstyle* detekt* spotbugs* pmd* phpstan* psalm* phpcs* *.ruleset",
            ),
            Part::Whole(Role::Harness),
        ),
    ],
    ..Facts::NONE
};

impl Language for Generic {
    fn facts(&self) -> &'static Facts {
        &FACTS
    }

    fn runners(&self) -> &'static [Runner] {
        &[bats::RUNNER, bazel::RUNNER, build_errors::RUNNER, printed_junit::RUNNER, tap::RUNNER]
    }

    fn detect_without_manifest(&self, folder: &Folder) -> Option<DetectedCommand> {
        make_target(folder)
    }
}

impl Toolchain for Generic {
    fn before_check(&self, run: &mut CheckRun) -> anyhow::Result<()> {
        bazel::switch_off_cache(run);
        Ok(())
    }

    fn build_command(&self, files: &dyn Files, built: &RepoPath) -> Option<String> {
        rebuild::command(files, built)
    }

    fn provision(
        &self,
        site: &Site,
        record: &mut ProvisionRecord,
        provisioned: &mut Provisioned,
    ) -> anyhow::Result<()> {
        trust::follow_the_checkouts(site, record, &mut provisioned.env)
    }

    /// The usual places, and any that the command names.
    fn junit_reports(&self, run: &CheckRun) -> Vec<(Option<&'static Runner>, PathBuf)> {
        const USUAL: Names = Names("junit.xml report.xml test-results.xml test-results test-reports reports");
        let commands = line::commands(&run.setting.check.run.to_string()).unwrap_or_default();
        let words = commands.iter().flat_map(|it| {
            let values = it.assignments.iter().flat_map(|(_, values)| values);
            it.words.iter().chain(values).chain(it.redirections.iter().map(|(_, target)| target))
        });
        // As in `--junitxml=a.xml` and `--logger "junit;LogFilePath=a.xml"`.
        let given = words.flat_map(|word| word.text.split(['=', ':', ';', ' '])).filter(|it| it.ends_with(".xml"));
        let within = |name: &str| run.setting.directory.join(name);
        let places = given.map(within).chain(USUAL.iter().map(within));
        places.flat_map(|place| [entries(&place), vec![place]]).flatten().map(|file| (None, file)).collect()
    }
}
