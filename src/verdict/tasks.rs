//! Sessions that a task runner started: what it said of its tasks, and which package each session belongs to.

use std::cell::LazyCell;
use std::collections::{BTreeSet, HashSet};

use super::session::Session;
use crate::model::check::Outcome;
use crate::model::files::{Files, Kind};
use crate::model::layout::resolve;
use crate::model::path::RepoPath;

#[derive(Default)]
pub struct TaskReport {
    /// It runs tasks in a workspace's packages.
    pub is_workspace: bool,
    /// The line in which it said that there was no task to run.
    pub ran_nothing: Option<String>,
    pub is_replayed: bool,
    /// It gave up at a failure, and ended other tasks or never started them.
    pub stopped_early: bool,
    pub failed: BTreeSet<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Package {
    Directory(RepoPath),
    /// Such as a container's name.
    Label(String),
}

impl TaskReport {
    pub fn add(&mut self, other: Self) {
        self.is_workspace |= other.is_workspace;
        self.ran_nothing = self.ran_nothing.take().or(other.ran_nothing);
        self.is_replayed |= other.is_replayed;
        self.stopped_early |= other.stopped_early;
        self.failed.extend(other.failed);
    }

    /// Whether more tasks failed than sessions did, as when one package does not build.
    pub fn has_another_failure(&self, sessions: &[Session]) -> bool {
        self.failed.len() > sessions.iter().filter(|session| session.is_failing()).count()
    }
}

/// Gives each session the package that its heading or its label names. `named` lists the packages' names and places.
pub fn find_packages(
    sessions: &mut [Session],
    cwd: &RepoPath,
    files: &dyn Files,
    named: impl FnOnce() -> Vec<(String, RepoPath)>,
) {
    let named = LazyCell::new(named);
    let by_name = |name: &str| named.iter().find(|(known, _)| known == name).map(|(_, directory)| directory.clone());
    let by_path = |path: &str| resolve(cwd, path).filter(|it| it == cwd || files.kind(it) == Some(Kind::Directory));
    for session in sessions.iter_mut().filter(|session| !session.runner.name.is_empty()) {
        // A task's name follows the package's, as in `web:test` and `packages/web test`.
        let by_label = |label: &String| match label.split_once(' ') {
            Some((package, _)) => by_path(package).or_else(|| by_name(package)),
            None => by_name(label).or_else(|| by_name(label.split_once(':')?.0)),
        };
        let heading = session.heading.as_deref().filter(|name| !name.is_empty());
        session.package = match heading.and_then(by_name).or_else(|| session.label.as_ref().and_then(by_label)) {
            Some(directory) => (directory != *cwd).then_some(Package::Directory(directory)),
            None => session.label.clone().map(Package::Label),
        };
    }
}

/// Version 0.1.0 put no package in an id, and a run that it began has to go on with the ids of its baseline.
pub fn keep_ids_of(baseline: &Outcome, sessions: &mut [Session]) {
    if sessions.iter().all(|it| it.package.is_none()) || baseline.tests.iter().any(|it| it.id.package().is_some()) {
        return;
    }
    let known: HashSet<_> = baseline.tests.iter().map(|test| test.id.as_str()).collect();
    for session in sessions.iter_mut().filter(|it| it.cases.iter().any(|case| known.contains(case.id.as_str()))) {
        session.package = None;
    }
}
