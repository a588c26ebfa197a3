//! The test command of a project that names none, from its manifests.
//!
//! Each command runs every test even after a failure, never waits for changes, and works both in the checkout and in a
//! worktree.

use super::settings::{Setting, given, shell_check};
use crate::lang::{javascript, python};
use crate::model::files::{Files, Kind};
use crate::model::path::RepoPath;
use crate::model::plan::Check;
use crate::model::text::shell_word;

/// Directories whose manifests are not the project's own.
const FOREIGN: [&str; 16] = [
    "node_modules",
    "vendor",
    "third_party",
    "target",
    "build",
    "dist",
    "venv",
    "env",
    "examples",
    "example",
    "docs",
    "fixtures",
    "testdata",
    "templates",
    "test",
    "tests",
];

/// One directory of the project.
pub struct Folder<'a> {
    pub files: &'a dyn Files,
    pub path: RepoPath,
}

pub struct DetectedCommand {
    pub command: String,
    /// The file that gave it away.
    manifest: &'static str,
}

pub fn checks(files: &dyn Files) -> Setting<Vec<Check>> {
    let mut folders = vec![Folder { files, path: RepoPath::default() }];
    // A repository with no manifest at its root keeps its projects in `backend/` or `services/api/`.
    for _ in 0..3 {
        let (mut checks, mut manifests) = (Vec::new(), Vec::new());

        for folder in &folders {
            for DetectedCommand { command, manifest } in folder.commands() {
                manifests.push(folder.path.join(manifest).to_string());
                let name = match folder.path.is_root() {
                    true => command.clone(),
                    false => format!("cd {} && {command}", shell_word(&folder.path.to_text())),
                };
                checks.push(Check { name, cwd: folder.path.clone(), ..shell_check(command) });
            }
        }
        if !checks.is_empty() {
            return given(checks, format!("detected from {}", manifests.join(", ")));
        }
        // The tests of a web client below it would pass for those of a project whose own we cannot run.
        folders.retain(|folder| !folder.is_unknown_project());
        folders = folders.iter().flat_map(Folder::children).collect();
    }
    None
}

impl<'a> Folder<'a> {
    /// One command for each ecosystem here, since a green that left out a language would be a false one.
    pub fn commands(&self) -> Vec<DetectedCommand> {
        let ecosystems = [cargo, go, python::detect::detect, javascript::detect::detect, jvm, others];
        let detected: Vec<_> = ecosystems.iter().filter_map(|detect| detect(self)).collect();
        if detected.is_empty() {
            make(self).or_else(|| python::detect::detect_bare(self)).into_iter().collect()
        } else {
            detected
        }
    }

    pub fn is_unknown_project(&self) -> bool {
        const SIGNS: [&str; 11] = [
            ".sln",
            ".slnx",
            ".csproj",
            ".cabal",
            "build.sbt",
            "build.zig",
            "CMakeLists.txt",
            "meson.build",
            "MODULE.bazel",
            "composer.json",
            "Gemfile",
        ];
        self.files
            .list(&self.path)
            .iter()
            .any(|(path, _)| SIGNS.iter().any(|sign| path.name().ends_with(sign.as_bytes())))
    }

    pub fn children(&self) -> Vec<Folder<'a>> {
        let is_own =
            |path: &RepoPath| !path.name().starts_with(b".") && !FOREIGN.iter().any(|it| it.as_bytes() == path.name());
        let entries = self.files.list(&self.path).into_iter();
        let own = entries.filter(|(path, kind)| *kind == Kind::Directory && is_own(path));
        own.map(|(path, _)| Folder { files: self.files, path }).collect()
    }

    pub fn has(&self, name: &str) -> bool {
        self.files.exists(&self.path.join(name))
    }

    pub fn first_of(&self, names: &[&'static str]) -> Option<&'static str> {
        names.iter().copied().find(|name| self.has(name))
    }

    /// Empty where there is no such file.
    pub fn text(&self, name: &str) -> String {
        self.files.text(&self.path.join(name)).unwrap_or_default()
    }
}

pub fn detected(command: impl Into<String>, manifest: &'static str) -> Option<DetectedCommand> {
    Some(DetectedCommand { command: command.into(), manifest })
}

pub fn cargo(folder: &Folder) -> Option<DetectedCommand> {
    detected("cargo test --workspace --no-fail-fast", folder.first_of(&["Cargo.toml"])?)
}

pub fn go(folder: &Folder) -> Option<DetectedCommand> {
    let manifest = folder.first_of(&["go.work", "go.mod"])?;
    // `./...` stops at a module's edge, so a workspace's modules are named one by one.
    let work = folder.text("go.work");
    let lines =
        work.lines().map(|line| line.split("//").next().unwrap_or_default()).filter(|line| !line.contains("=>"));
    let words =
        lines.flat_map(str::split_whitespace).map(|word| word.trim_matches(['"', '(', ')']).trim_end_matches('/'));
    let modules = words.filter(|word| !word.is_empty() && !word.starts_with(".."));
    let modules = modules.map(|word| word.trim_start_matches("./")).filter_map(|module| match module {
        "." => Some("./...".to_owned()),
        _ => folder.has(&format!("{module}/go.mod")).then(|| shell_word(&format!("./{module}/..."))),
    });
    let packages = modules.collect::<Vec<_>>().join(" ");
    detected(format!("go test {}", if packages.is_empty() { "./..." } else { &packages }), manifest)
}

pub fn jvm(folder: &Folder) -> Option<DetectedCommand> {
    let program = |wrapper: &str, installed: &str| {
        if folder.has(wrapper) { format!("./{wrapper}") } else { installed.to_owned() }
    };
    let gradle = folder.first_of(&["build.gradle.kts", "build.gradle", "settings.gradle.kts", "settings.gradle"]);
    match gradle.filter(|_| folder.has("gradlew") || !folder.has("pom.xml")) {
        Some(manifest) => detected(format!("{} test --continue", program("gradlew", "gradle")), manifest),
        None => detected(format!("{} -B --fail-at-end test", program("mvnw", "mvn")), folder.first_of(&["pom.xml"])?),
    }
}

/// Ecosystems with one usual way to run their tests.
pub fn others(folder: &Folder) -> Option<DetectedCommand> {
    const COMMANDS: [(&str, &str); 5] = [
        ("Package.swift", "swift test"),
        ("mix.exs", "mix test"),
        (".rspec", "bundle exec rspec"),
        ("phpunit.xml", "vendor/bin/phpunit"),
        ("phpunit.xml.dist", "vendor/bin/phpunit"),
    ];
    COMMANDS
        .into_iter()
        .find(|(manifest, _)| folder.has(manifest))
        .and_then(|(manifest, command)| detected(command, manifest))
}

pub fn make(folder: &Folder) -> Option<DetectedCommand> {
    let manifest = folder.first_of(&["GNUmakefile", "makefile", "Makefile"])?;
    let text = folder.text(manifest);
    let rules = text.lines().filter(|line| !line.starts_with(['\t', '#'])).filter_map(|line| line.split_once(':'));
    let targets = rules.filter(|(left, right)| !left.contains('=') && !right.trim_start_matches(':').starts_with('='));
    let targets: Vec<_> = targets.flat_map(|(left, _)| left.split_whitespace()).collect();
    let target = ["test", "tests", "check"].into_iter().find(|name| targets.contains(name))?;
    detected(format!("make -k {target}"), manifest)
}
