//! Where an interpreter keeps its packages and scripts.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::is_virtualenv;
use crate::model::path::RepoPath;
use crate::sys::disk::entries;
use crate::sys::environment::Environment;
use crate::sys::tool::Tool;

/// Prints a `key path` line for each thing that only the interpreter knows.
const DESCRIBE: &str = "\
import sys
del sys.path[0]
import os, site, sysconfig
print('executable', sys.executable)
print('prefix', sys.prefix)
print('home', os.path.dirname(os.path.realpath(getattr(sys, '_base_executable', sys.executable))))
print('version', '%d.%d.%d' % sys.version_info[:3])
print('library', os.path.basename(sysconfig.get_path('stdlib')))
sites = site.getsitepackages() + [site.getusersitepackages()]
for path in sys.path:
    if path in sites:
        print('site', path)
for path in (site.getuserbase() + '/bin', sysconfig.get_path('scripts'), os.path.dirname(sys.executable)):
    print('scripts', path)
";

/// How a check or an agent comes to run an interpreter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Use {
    /// As plain `python`.
    Active,
    /// By its place in the repository, as in `.venv/bin/pytest` or `uv run`.
    InPlace,
    /// By an absolute path.
    ByPath,
    /// Through `UV_PROJECT_ENVIRONMENT`.
    ByUv,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Interpreter {
    pub prefix: PathBuf,
    pub executable: PathBuf,
    pub is_virtualenv: bool,
    /// The `pyvenv.cfg` of the virtualenv that a worktree gets in its place.
    pub config: String,
    /// Such as `python3.11`.
    pub library: String,
    /// Its `site-packages`, in the order that they are searched.
    pub sites: Vec<PathBuf>,
    pub scripts: Vec<PathBuf>,
    pub uses: Vec<Use>,
    /// For a virtualenv inside the checkout.
    pub place: Option<RepoPath>,
    /// A tool such as Poetry keeps it for this checkout alone.
    pub is_kept_for_the_project: bool,
    /// Where its editable installs point in the checkout.
    pub roots: Vec<RepoPath>,
    /// Where its editable installs of other projects point.
    pub linked: Vec<PathBuf>,
    /// Why some of the project cannot be pointed at a worktree.
    pub stuck: Option<String>,
}

impl Interpreter {
    /// Read from its files, which spares starting it.
    pub fn of_virtualenv(prefix: &Path) -> Option<Self> {
        let config = fs::read_to_string(prefix.join("pyvenv.cfg")).ok()?;
        let executable = prefix.join("bin/python");
        if config.lines().any(|line| line.replace(' ', "") == "include-system-site-packages=true") {
            return Self::asked(&executable, prefix);
        }
        let library = entries(&prefix.join("lib")).into_iter().rfind(|it| it.join("site-packages").is_dir())?;
        Some(Self {
            prefix: prefix.to_owned(),
            executable,
            is_virtualenv: true,
            config,
            library: library.file_name()?.to_str()?.to_owned(),
            sites: vec![library.join("site-packages")],
            scripts: vec![prefix.join("bin")],
            ..Self::default()
        })
    }

    /// The one that `python` starts in `directory`. Without `may_ask`, only a virtualenv is found.
    pub fn on_the_path(directory: &Path, may_ask: bool) -> Option<Self> {
        let executable = which::which("python").or_else(|_| which::which("python3")).ok()?;
        executable
            .ancestors()
            .nth(2)
            .and_then(Self::of_virtualenv)
            .or_else(|| may_ask.then(|| Self::asked(&executable, directory))?)
    }

    fn asked(executable: &Path, directory: &Path) -> Option<Self> {
        let answer = ask(&[executable.to_str()?, "-B", "-c", DESCRIBE], directory)?;
        let all = |key: &'static str| answer.lines().filter_map(move |line| line.strip_prefix(key)?.strip_prefix(' '));
        let one = |key| all(key).next();
        let prefix = PathBuf::from(one("prefix")?);
        let mut scripts: Vec<PathBuf> = all("scripts").map(PathBuf::from).collect();
        scripts.dedup();
        Some(Self {
            is_virtualenv: is_virtualenv(&prefix),
            prefix,
            executable: one("executable")?.into(),
            config: format!(
                "home = {}\ninclude-system-site-packages = false\nversion = {}\n",
                one("home")?,
                one("version")?
            ),
            library: one("library")?.to_owned(),
            sites: all("site").map(PathBuf::from).collect(),
            scripts,
            ..Self::default()
        })
    }

    /// Whether it is a virtualenv that serves no other project.
    pub fn is_the_projects(&self) -> bool {
        self.is_virtualenv && (self.place.is_some() || self.is_kept_for_the_project || !self.roots.is_empty())
    }

    /// The `site-packages` of the worktree's virtualenv at `prefix`.
    pub fn site_in(&self, prefix: &Path) -> PathBuf {
        prefix.join("lib").join(&self.library).join("site-packages")
    }

    /// The directories that its packages come from.
    pub fn sources(&self) -> Vec<PathBuf> {
        let prefix = self.is_virtualenv.then_some(&self.prefix);
        let others = self.sites.iter().chain(&self.linked).filter(|it| prefix.is_none_or(|own| !it.starts_with(own)));
        prefix.into_iter().chain(others).cloned().collect()
    }

    /// Whether `package` is installed, or lies in a directory that a `.pth` file adds.
    pub fn may_import(&self, package: &str) -> bool {
        self.sites.iter().any(|site| {
            let lists = entries(site).into_iter().filter(|path| path.extension().is_some_and(|it| it == "pth"));
            let added = lists.filter_map(|list| fs::read_to_string(list).ok()).collect::<Vec<_>>().join("\n");
            added.lines().chain([""]).any(|line| site.join(line).join(package).exists())
        })
    }
}

/// What a command prints, if it succeeds.
pub fn ask(words: &[&str], directory: &Path) -> Option<String> {
    Tool::new(words[0], directory, &Environment::default()).args(&words[1..]).answer()
}
