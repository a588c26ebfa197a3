//! C# and .NET.

mod selection;
pub mod vstest;

use crate::lang::facts::Facts;
use crate::lang::language::Language;
use crate::lang::sandbox_needs::{DaemonVariable, SandboxNeeds};
use crate::lang::syntax::Grammar;
use crate::lang::toolchain::Toolchain;
use crate::model::names::Names;
use crate::shell::programs::Programs;
use crate::verdict::runner::Runner;

pub struct Dotnet;

const FACTS: Facts = Facts {
    name: ".NET",
    sandbox: SandboxNeeds {
        caches: Names(
            "~/.nuget/ ${NUGET_PACKAGES} ${DOTNET_CLI_HOME:-~}/.dotnet/ ${XDG_DATA_HOME:-~/.local/share}/NuGet/",
        ),
        daemons: &[
            DaemonVariable::Set("MSBUILDDISABLENODEREUSE", "1"),
            DaemonVariable::Set("DOTNET_CLI_USE_MSBUILD_SERVER", "0"),
            DaemonVariable::Set("UseSharedCompilation", "false"),
        ],
    },
    spec_words: Names("dotnet csharp"),
    programs: Names("dotnet"),
    selectors: selection::SELECTORS,
    extensions: Names("cs fs"),
    manifests: Names("*.csproj *.fsproj *.sln *.slnx"),
    lockfiles: &[("packages.lock.json", Names("packages.lock.json"))],
    test_files: Names("*Test *Tests"),
    runner_settings: Names("*.runsettings"),
    grammars: &[Grammar::new(
        "cs",
        || tree_sitter_c_sharp::LANGUAGE.into(),
        include_str!("csharp.scm"),
        include_str!("csharp.doubts.scm"),
    )],
    commands: Programs { test_runners: Names("dotnet:test"), ..Programs::NONE },
    ..Facts::NONE
};

impl Language for Dotnet {
    fn facts(&self) -> &'static Facts {
        &FACTS
    }

    fn runners(&self) -> &'static [Runner] {
        &[vstest::RUNNER]
    }
}

impl Toolchain for Dotnet {}
