//! Setting up Maven and Gradle for a check, and finding their reports.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{INIT_SCRIPT, gradle, maven};
use crate::lang::generic::arguments;
use crate::lang::kept_build::KeptBuild;
use crate::lang::toolchain::{CheckRun, CheckSetting, Toolchain, remove_stale};
use crate::model::names::Names;
use crate::shell::line::file_name;
use crate::sys::disk::entries;
use crate::verdict::runner::Runner;

const GRADLE: Names = Names("gradle gradlew");

impl Toolchain for super::Jvm {
    fn before_check(&self, run: &mut CheckRun) -> Result<()> {
        if let Some(workers) = run.workers {
            run.env.prepend("GRADLE_OPTS", " ", format!("-Dorg.gradle.workers.max={workers}"));
        }
        if run.setting.thorough {
            run.env.append("MAVEN_OPTS", " ", "-Dmaven.test.failure.ignore=true");
            run.env.append("GRADLE_OPTS", " ", "-Dorg.gradle.continue=true");
        }
        // Maven's extension for a build cache skips the tests of a module whose sources it has seen.
        run.env.append("MAVEN_OPTS", " ", "-Dmaven.build.cache.enabled=false");
        let (script, is_gradle) = (run.probes.join(INIT_SCRIPT), |it: &String| GRADLE.has(file_name(it)));
        let more = ["--init-script", &script.to_string_lossy()];
        if run.command.to_string().contains("gradle")
            && arguments::append(&mut run.command, &more, |words| words.first().is_some_and(is_gradle))
        {
            return Ok(());
        }
        // Gradle may start behind a script, and no variable can give it an init script.
        run.env.append("GRADLE_OPTS", " ", "-Dorg.gradle.caching=false");
        let tasks = run.setting.ignored_named(Names("build")).flat_map(|it| entries(&it.join("test-results")));
        // Without this output a task is out of date. It is written last, so a task that is running does not mind.
        let mut results =
            tasks.flat_map(|task| entries(&task.join("binary"))).filter(|it| is_named(it, Names("results*")));
        results.try_for_each(|file| remove_stale(&file))
    }

    /// Maven leaves the copy of a deleted resource on the class path, and its plugins may leave old classes there.
    fn prune_build(&self, build: &KeptBuild) -> Result<()> {
        let is_mavens = build.path.name() == b"target" && build.directory().with_file_name("pom.xml").exists();
        let is_stale = is_mavens && build.is_outdated(|path| path.name() == b"pom.xml");
        if is_stale { remove_stale(&build.directory()) } else { Ok(()) }
    }

    fn junit_reports(&self, run: &CheckRun) -> Vec<(Option<&'static Runner>, PathBuf)> {
        let mut directories = Vec::new();
        for module in modules(&run.setting) {
            directories.extend(
                ["surefire-reports", "failsafe-reports"].map(|it| (&maven::RUNNER, module.join("target").join(it))),
            );
            directories.extend(entries(&module.join("build/test-results")).into_iter().map(|it| (&gradle::RUNNER, it)));
        }
        let files =
            directories.iter().flat_map(|(runner, it)| entries(it).into_iter().map(|file| (Some(*runner), file)));
        files.filter(|(_, file)| is_named(file, Names("TEST-*"))).collect()
    }
}

/// Wherever they are in the tree, since a command may change its directory. A module of Gradle's needs no build file.
fn modules(setting: &CheckSetting) -> BTreeSet<PathBuf> {
    let mut modules = (setting.directories_with)(super::FACTS.manifests);
    if !modules.is_empty() {
        modules.extend((setting.directories_with)(Names("src")));
    }
    modules.iter().map(|module| setting.root.join(module.as_path())).collect()
}

fn is_named(path: &Path, names: Names) -> bool {
    names.has(path.file_name().unwrap_or_default().as_encoded_bytes())
}
