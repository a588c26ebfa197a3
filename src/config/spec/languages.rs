//! A spec that covers several languages, in a project that has only some of them.

use std::cell::OnceCell;
use std::collections::{HashMap, VecDeque};

use super::wording::{SpecText, Wording, is_in};
use crate::model::files::{Files, Kind};
use crate::model::path::RepoPath;

#[derive(Debug, PartialEq)]
pub struct Ecosystem {
    pub name: &'static str,
    /// What a spec calls it.
    words: &'static str,
    /// A name that starts with a dot is an extension.
    manifests: &'static str,
    programs: &'static str,
    extensions: &'static str,
}

pub type Language = Option<&'static Ecosystem>;

#[rustfmt::skip]
static ECOSYSTEMS: [Ecosystem; 10] = [
    Ecosystem { name: "Swift", words: "swift|ios", manifests: "Package.swift|.xcodeproj", programs: "swift|xcodebuild|swiftlint", extensions: "swift" },
    Ecosystem { name: "JVM", words: "kotlin|java|jvm|android|gradle|maven", manifests: "build.gradle|build.gradle.kts|settings.gradle|settings.gradle.kts|pom.xml", programs: "gradle|gradlew|mvn|mvnw", extensions: "kt|kts|java" },
    Ecosystem { name: "Rust", words: "rust", manifests: "Cargo.toml", programs: "cargo", extensions: "rs" },
    Ecosystem { name: "Go", words: "go|golang", manifests: "go.mod|go.work", programs: "go|gofmt|golangci-lint", extensions: "go" },
    Ecosystem { name: "JavaScript", words: "javascript|typescript|node|js|ts", manifests: "package.json", programs: "npm|npx|pnpm|yarn|jest|vitest|tsc|eslint", extensions: "js|jsx|mjs|cjs|ts|tsx" },
    // Python needs no manifest to run, so its tests stand for one.
    Ecosystem { name: "Python", words: "python", manifests: "pyproject.toml|setup.py|setup.cfg|pytest.ini|tox.ini|requirements.txt|Pipfile|conftest.py|test_*.py", programs: "pytest|unittest|tox|uv|poetry|ruff|mypy", extensions: "py|pyi" },
    Ecosystem { name: ".NET", words: "dotnet|csharp", manifests: ".csproj|.fsproj|.sln|.slnx", programs: "dotnet", extensions: "cs|fs" },
    Ecosystem { name: "Ruby", words: "ruby", manifests: "Gemfile", programs: "bundle|rspec|rake", extensions: "rb" },
    Ecosystem { name: "PHP", words: "php", manifests: "composer.json", programs: "composer|phpunit", extensions: "php" },
    Ecosystem { name: "Elixir", words: "elixir", manifests: "mix.exs", programs: "mix", extensions: "ex|exs" },
];

impl Ecosystem {
    fn is_manifest(&self, name: &str) -> bool {
        self.manifests.split('|').any(|manifest| match manifest.split_once('*') {
            Some((start, end)) => name.starts_with(start) && name.ends_with(end),
            None => name == manifest || (manifest.starts_with('.') && name.ends_with(manifest)),
        })
    }
}

pub fn of_command(command: &str) -> Language {
    let step = command.split("&&").find(|step| !step.trim_start().starts_with("cd "))?;
    let is_launcher = |word: &&str| word.contains('=') || word.starts_with("python") || *word == "-m";
    let program = step.split_whitespace().find(|word| !is_launcher(word))?.rsplit('/').next()?;
    ECOSYSTEMS.iter().find(|ecosystem| is_in(program, ecosystem.programs))
}

/// Also of a test id that starts with its file.
pub fn of_path(path: &str) -> Language {
    let name = path.split("::").next()?.rsplit('/').next()?;
    let extension = name.rsplit_once('.')?.1;
    ECOSYSTEMS.iter().find(|ecosystem| is_in(extension, ecosystem.extensions) || ecosystem.is_manifest(name))
}

/// Of a label such as "Kotlin lane".
pub fn of_label(label: &str) -> Language {
    let wording = Wording::of(label);
    let mut named = ECOSYSTEMS.iter().filter(|ecosystem| wording.has(ecosystem.words));
    named.next().filter(|_| named.next().is_none() && wording.words().count() <= 4)
}

/// Which languages to leave out, and how the spec marks them.
#[derive(Default)]
pub struct LanguageSelection {
    pub absent: Vec<&'static Ecosystem>,
    /// The language written first, and the one that follows it in square brackets.
    pub bracketed: Option<[&'static Ecosystem; 2]>,
}

impl LanguageSelection {
    /// The language of the code at `place`, going by brackets or by a label just after or before it.
    pub fn of_place(&self, text: &SpecText, place: std::ops::Range<usize>) -> Language {
        if let Some(pair) = self.bracketed.filter(|_| text.has_alternative(&place)) {
            return Some(pair[usize::from(text.is_bracketed(place.start))]);
        }
        let after = text.after(place.end).trim_start().strip_prefix('(').and_then(|rest| rest.split_once(')'));
        let before = || text.before(place.start).rsplit_once(':')?.0.rsplit(['`', ';', '\n']).next();
        after.and_then(|(label, _)| of_label(label)).or_else(|| of_label(before()?))
    }

    pub fn leaves_out(&self, language: Language) -> bool {
        language.is_some_and(|ecosystem| self.absent.contains(&ecosystem))
    }
}

/// The project's files by name, listed only if a spec needs them.
pub struct Index<'a> {
    files: &'a dyn Files,
    by_name: OnceCell<HashMap<String, Vec<RepoPath>>>,
}

impl<'a> Index<'a> {
    pub fn new(files: &'a dyn Files) -> Self {
        Self { files, by_name: OnceCell::new() }
    }

    pub fn named(&self, name: &str) -> &[RepoPath] {
        self.all().get(name).map_or(&[], Vec::as_slice)
    }

    pub fn holds(&self, ecosystem: &Ecosystem) -> bool {
        let is_at_root = ecosystem.manifests.split('|').any(|manifest| self.files.exists(&manifest.into()));
        is_at_root || self.all().keys().any(|name| ecosystem.is_manifest(name))
    }

    /// Nearest the root first, and cut short in a huge tree.
    fn all(&self) -> &HashMap<String, Vec<RepoPath>> {
        const MOST_DIRECTORIES: usize = 3000;
        const NOT_SOURCE: &str = "node_modules|target|build|dist|vendor|venv|__pycache__";
        self.by_name.get_or_init(|| {
            let mut by_name = HashMap::<_, Vec<_>>::new();
            let mut waiting = VecDeque::from([RepoPath::default()]);
            for _ in 0..MOST_DIRECTORIES {
                let Some(directory) = waiting.pop_front() else { break };
                for (path, kind) in self.files.list(&directory) {
                    let name = String::from_utf8_lossy(path.name()).into_owned();
                    if kind == Kind::Directory && !name.starts_with('.') && !is_in(&name, NOT_SOURCE) {
                        waiting.push_back(path.clone());
                    }
                    by_name.entry(name).or_default().push(path);
                }
            }
            by_name
        })
    }
}

pub fn is_manifest_of(ecosystem: &Ecosystem, path: &str) -> bool {
    !path.ends_with(".py") && ecosystem.is_manifest(path.rsplit('/').next().unwrap_or(path))
}
