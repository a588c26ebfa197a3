//! Setting up Maven and Gradle for a check, and finding their reports.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::{gradle, maven};
use crate::lang::toolchain::{CheckRun, Toolchain, remove_stale};
use crate::model::names::Names;
use crate::sys::disk::entries;
use crate::verdict::runner::Runner;

impl Toolchain for super::Jvm {
    fn before_check(&self, run: &mut CheckRun) -> anyhow::Result<()> {
        if let Some(workers) = run.workers {
            run.env.prepend("GRADLE_OPTS", " ", format!("-Dorg.gradle.workers.max={workers}"));
        }
        if run.setting.thorough {
            run.env.append("MAVEN_OPTS", " ", "-Dmaven.test.failure.ignore=true");
            run.env.append("GRADLE_OPTS", " ", "-Dorg.gradle.continue=true");
        }
        // Gradle skips a test task whose declared inputs and outputs are unchanged, whatever else its tests read.
        if run.command.to_string().contains("gradle") {
            let mut tasks = run.setting.ignored_named(Names("build")).flat_map(|it| entries(&it.join("test-results")));
            tasks.try_for_each(|task| remove_stale(&task.join("binary")))?;
        }
        Ok(())
    }

    fn junit_reports(&self, run: &CheckRun) -> Vec<(Option<&'static Runner>, PathBuf)> {
        let (mut modules, mut directories) = (BTreeSet::new(), Vec::new());
        for build in run.setting.ignored_named(Names("target build")) {
            find_modules(&build.with_file_name(""), false, &mut modules);
        }
        // A first build makes directories that nobody has listed as ignored yet.
        find_modules(run.setting.directory, false, &mut modules);
        for module in modules {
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

/// One level below a module may only group further modules, as in `libs/cart`.
fn find_modules(directory: &Path, may_be_a_group: bool, modules: &mut BTreeSet<PathBuf>) {
    let is_module = super::FACTS.manifests.iter().any(|name| directory.join(name).exists());
    if if is_module { modules.insert(directory.to_owned()) } else { may_be_a_group } {
        let mut children = entries(directory);
        children
            .retain(|it| !is_named(it, Names(".* src build target node_modules")) && it.is_dir() && !it.is_symlink());
        children.iter().for_each(|child| find_modules(child, is_module, modules));
    }
}

fn is_named(path: &Path, names: Names) -> bool {
    names.has(path.file_name().unwrap_or_default().as_encoded_bytes())
}
