//! One directory of a project, as the detection of test commands sees it.

use std::path::PathBuf;

use super::facts::Facts;
use crate::model::files::{Files, Kind};
use crate::model::names::Names;
use crate::model::path::RepoPath;

#[derive(Clone)]
pub struct Folder<'a> {
    pub files: &'a dyn Files,
    pub path: RepoPath,
    /// The facts of every language.
    pub languages: &'a [&'static Facts],
    /// Looks a program up on `PATH`.
    pub find_program: fn(&str) -> Option<PathBuf>,
}

pub struct DetectedCommand {
    pub command: String,
    /// The file that the command was inferred from.
    pub manifest: &'static str,
}

pub fn detected(command: impl Into<String>, manifest: &'static str) -> Option<DetectedCommand> {
    Some(DetectedCommand { command: command.into(), manifest })
}

impl Folder<'_> {
    pub fn child(&self, name: impl AsRef<[u8]>) -> Self {
        Self { path: self.path.join(name), ..*self }
    }

    /// The subdirectories that may hold projects of this repository's own.
    pub fn children(&self) -> Vec<Self> {
        let entries = self.files.list(&self.path);
        let own = entries.iter().filter(|(path, kind)| *kind == Kind::Directory && self.may_be_own(path.name()));
        own.map(|(path, _)| self.child(path.name())).collect()
    }

    /// Whether a subdirectory of this name may hold such projects.
    pub fn may_be_own(&self, name: &[u8]) -> bool {
        const NO_PROJECTS: Names = Names(".* examples example docs fixtures testdata templates test tests env");
        !NO_PROJECTS.has(name) && !self.languages.iter().any(|it| it.foreign_directories.has(name))
    }

    /// The languages that have a manifest here.
    pub fn projects(&self) -> impl Iterator<Item = &'static Facts> {
        let entries = self.files.list(&self.path);
        self.languages.iter().copied().filter(move |it| entries.iter().any(|(path, _)| it.manifests.has(path.name())))
    }

    pub fn has(&self, name: &str) -> bool {
        self.files.exists(&self.path.join(name))
    }

    pub fn first_of(&self, names: Names) -> Option<&'static str> {
        names.iter().find(|name| self.has(name))
    }

    /// Empty where there is no such file.
    pub fn text(&self, name: &str) -> String {
        self.files.text(&self.path.join(name)).unwrap_or_default()
    }
}
