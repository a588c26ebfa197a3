//! Where runners leave JUnit XML.

use std::path::{Path, PathBuf};

use super::{Setting, entries};
use crate::lang::jvm::{gradle, maven};
use crate::sys::stat::Stat;
use crate::verdict::runner::Runner;

const LARGEST: u64 = 256 << 20;

pub struct Places {
    /// Directories that may hold a Maven or Gradle build, or modules that do.
    projects: Vec<PathBuf>,
    /// Reports, and directories of them.
    named: Vec<PathBuf>,
}

impl Places {
    pub fn new(setting: &Setting) -> Self {
        let directory = setting.directory();
        let command = setting.check.run.to_string();
        let words = command.split(|it: char| it.is_whitespace() || "=:'\";>".contains(it));
        let given = words.filter(|word| word.ends_with(".xml")).map(|word| directory.join(word));
        let usual = ["junit.xml", "report.xml", "test-results.xml", "test-results", "test-reports", "reports"];
        let mut named: Vec<_> = given.chain(usual.map(|name| directory.join(name))).collect();
        named.sort();
        named.dedup();
        let builds = setting.ignored.iter().filter(|path| matches!(path.name(), b"target" | b"build"));
        let built = builds.filter_map(|path| Some(setting.root.join(path.as_path().parent()?)));
        Self { projects: built.chain([directory]).collect(), named }
    }

    pub fn written_since(&self, started: i64) -> Vec<(Option<&'static Runner>, PathBuf)> {
        let mut modules = Vec::new();
        self.projects.iter().for_each(|project| find_modules(project, 0, &mut modules));
        let mut found = Vec::new();
        for module in modules {
            let surefire = ["target/surefire-reports", "target/failsafe-reports"].map(|it| module.join(it));
            let tasks = entries(&module.join("build/test-results"));
            let directories = surefire
                .map(|it| (Some(&maven::RUNNER), it))
                .into_iter()
                .chain(tasks.map(|it| (Some(&gradle::RUNNER), it)));
            for (writer, directory) in directories {
                let is_report =
                    |file: &PathBuf| file.file_name().is_some_and(|it| it.as_encoded_bytes().starts_with(b"TEST-"));
                found.extend(entries(&directory).filter(is_report).map(|file| (writer, file)));
            }
        }
        let named = self.named.iter().flat_map(|place| entries(place).chain([place.clone()]));
        found.extend(named.map(|file| (None, file)));
        found.retain(|(_, file)| file.extension().is_some_and(|it| it == "xml") && is_fresh(file, started));
        found.sort_by(|left, right| left.1.cmp(&right.1));
        found.dedup_by(|later, earlier| later.1 == earlier.1);
        found
    }
}

fn is_fresh(file: &Path, started: i64) -> bool {
    Stat::of(file).is_some_and(|stat| stat.mtime >= started && stat.size <= LARGEST)
}

/// A first build makes directories that nobody has listed as ignored yet.
fn find_modules(directory: &Path, depth: usize, modules: &mut Vec<PathBuf>) {
    const MANIFESTS: [&str; 5] =
        ["pom.xml", "build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"];
    let is_module = MANIFESTS.iter().any(|name| directory.join(name).exists());
    if modules.iter().any(|known| known == directory) || !(is_module || depth == 1) {
        return;
    }
    if is_module {
        modules.push(directory.to_owned());
    }
    let is_searched = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        !name.starts_with('.')
            && !["src", "build", "target", "node_modules"].contains(&&*name)
            && path.is_dir()
            && !path.is_symlink()
    };
    // One level may only group modules, as in `libs/cart`.
    entries(directory)
        .filter(is_searched)
        .for_each(|child| find_modules(&child, if is_module { 1 } else { 2 }, modules));
}
