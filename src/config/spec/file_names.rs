//! A project's files by their bare names.

use std::cell::RefCell;
use std::collections::{HashMap, VecDeque};
use std::path::PathBuf;

use super::languages::shows_project;
use crate::config::paths::Project;
use crate::lang;
use crate::lang::facts::Facts;
use crate::model::files::{Files, Kind};
use crate::model::path::RepoPath;

const MOST_DIRECTORIES: usize = 3000;

type ByName = HashMap<String, Vec<RepoPath>>;

/// Lists each project of one tree once, and only if a spec needs it.
#[derive(Default)]
pub struct FileNames {
    by_root: RefCell<HashMap<PathBuf, ByName>>,
}

impl FileNames {
    pub fn paths(&self, project: Project, name: &str) -> Vec<RepoPath> {
        self.look_up(project, |by_name| by_name.get(name).cloned().unwrap_or_default())
    }

    pub fn has_manifest(&self, project: Project, facts: &Facts) -> bool {
        facts.manifests.iter().any(|manifest| project.files.exists(&manifest.into()))
            || self.look_up(project, |by_name| by_name.keys().any(|name| shows_project(facts, name.as_bytes())))
    }

    fn look_up<T>(&self, project: Project, find: impl FnOnce(&ByName) -> T) -> T {
        find(self.by_root.borrow_mut().entry(project.root.to_owned()).or_insert_with(|| list(project.files)))
    }
}

/// Nearest the root first, and cut short in a huge tree.
fn list(files: &dyn Files) -> ByName {
    let mut by_name = ByName::new();
    let mut waiting = VecDeque::from([RepoPath::default()]);
    for _ in 0..MOST_DIRECTORIES {
        let Some(directory) = waiting.pop_front() else { break };
        for (path, kind) in files.list(&directory) {
            let name = String::from_utf8_lossy(path.name()).into_owned();
            if kind == Kind::Directory && !name.starts_with('.') && !lang::is_known(|it| it.foreign_directories, &name)
            {
                waiting.push_back(path.clone());
            }
            by_name.entry(name).or_default().push(path);
        }
    }
    by_name
}
