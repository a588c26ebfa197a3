//! One tree's files, each parsed at most once, and what a language is told and asked about them.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use super::syntax::{Grammar, Source};
use crate::model::files::Files;
use crate::model::path::RepoPath;
use crate::model::plan::Check;

/// It carries two answers of the registry, which a language's folder cannot import.
pub struct Project<'a> {
    pub files: &'a dyn Files,
    pub is_test_side: fn(&RepoPath) -> bool,
    pub(super) grammar_of: fn(&RepoPath) -> Option<&'static Grammar>,
    pub(super) sources: RefCell<HashMap<RepoPath, Rc<Source>>>,
}

impl Project<'_> {
    /// Empty where there is no such file.
    pub fn source(&self, path: &RepoPath) -> Rc<Source> {
        let read = || Rc::new(Source::new(self.files.text(path).unwrap_or_default(), (self.grammar_of)(path)));
        self.sources.borrow_mut().entry(path.clone()).or_insert_with(read).clone()
    }
}

pub struct ChangedFile<'a> {
    pub path: &'a RepoPath,
    pub base: &'a Project<'a>,
    pub snapshot: &'a Project<'a>,
    pub checks: &'a [Check],
    /// A test's id names it.
    pub is_collected: bool,
}

impl ChangedFile<'_> {
    pub fn versions(&self) -> [Rc<Source>; 2] {
        [self.base.source(self.path), self.snapshot.source(self.path)]
    }

    /// The base, unless the file is new.
    pub fn home(&self) -> &Project<'_> {
        if self.base.files.exists(self.path) { self.base } else { self.snapshot }
    }
}

/// What one file leads to.
#[derive(Default)]
pub struct Links {
    pub files: Vec<RepoPath>,
    /// Directories that are reached as a whole.
    pub packages: Vec<RepoPath>,
}

pub type Importer<'a> = Box<dyn FnMut(&RepoPath) -> Links + 'a>;
