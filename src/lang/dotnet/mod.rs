//! C# and .NET.

mod projects;
mod selection;
pub mod vstest;

use anyhow::Result;

use crate::lang::facts::Facts;
use crate::lang::folder::{DetectedCommand, Folder};
use crate::lang::generic;
use crate::lang::kept_build::KeptBuild;
use crate::lang::language::Language;
use crate::lang::name_links::NameLinks;
use crate::lang::sandbox_needs::{DaemonVariable, SandboxNeeds};
use crate::lang::syntax::Grammar;
use crate::lang::toolchain::{CheckRun, Toolchain, remove_stale};
use crate::model::files::Files;
use crate::model::names::Names;
use crate::model::path::RepoPath;
use crate::shell::programs::Programs;
use crate::sys::disk::Disk;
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
    build_files: Names("*.vbproj *.props *.targets global.json NuGet.config NuGet.Config nuget.config"),
    name_links: NameLinks {
        queries: &[(Names("cs"), include_str!("names.scm"))],
        starts_anything: Names("WebApplicationFactory TestServer ProcessStartInfo GetTypes"),
    },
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

    fn includes(&self, _outer: &Folder, _inner: &Folder) -> Option<bool> {
        Some(true)
    }

    fn detect(&self, folder: &Folder) -> Option<DetectedCommand> {
        projects::detect(folder).filter(|_| generic::make_target(folder).is_none())
    }

    fn detect_without_manifest(&self, folder: &Folder) -> Option<DetectedCommand> {
        projects::detect_lone_project(folder)
    }

    fn is_build_directory(&self, files: &dyn Files, path: &RepoPath) -> bool {
        projects::is_build_directory(files, path)
    }
}

impl Toolchain for Dotnet {
    fn before_check(&self, run: &mut CheckRun) -> Result<()> {
        // Only English is read.
        run.env.set_default("DOTNET_CLI_UI_LANGUAGE", "en");
        // Or each project holds the commit's id, and is compiled again for every snapshot.
        for name in ["IncludeSourceRevisionInInformationalVersion", "EnableSourceLink"] {
            run.env.set_default(name, "false");
        }
        // That names each test that passed, and words the summary otherwise, which the check may be looking for.
        let check = run.setting.check;
        if run.setting.is_for_a_run && check.success.is_none() && !check.run.to_string().contains('|') {
            run.env.set_default("VSTestVerbosity", "normal");
        }
        Ok(())
    }

    /// `bin` is where tests write, and what `--no-build` runs. A build fills it from `obj`, and compiles nothing for that.
    fn prune_build(&self, build: &KeptBuild) -> Result<()> {
        let is_output = build.path.name() == b"bin" && projects::is_build_directory(&Disk(build.root), build.path);
        if is_output { remove_stale(&build.directory()) } else { Ok(()) }
    }
}
