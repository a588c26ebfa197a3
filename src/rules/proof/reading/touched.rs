//! The changed files whose test side is not as it was.

use std::collections::BTreeSet;
use std::ops::Range;
use std::rc::Rc;

use super::updating::Updater;
use crate::lang;
use crate::lang::part::Part;
use crate::lang::project::Project;
use crate::lang::syntax::Source;
use crate::model::change::Change;
use crate::model::examination::Role;
use crate::model::layout::is_file;
use crate::model::path::RepoPath;

pub struct Touched {
    /// Its name at the base, and in the snapshot. They differ only for a renamed file that also holds source.
    pub old_path: RepoPath,
    pub path: RepoPath,
    pub part: Part,
    pub original: Rc<Source>,
    /// The original, with the renames and removals that the spec asks for.
    pub old: Rc<Source>,
    pub new: Rc<Source>,
    pub is_new: bool,
    pub is_deleted: bool,
}

pub fn touched(
    base: &Project,
    snapshot: &Project,
    change: &Change,
    part_of: impl Fn(&RepoPath) -> Option<Part>,
) -> Vec<Touched> {
    let parts: Vec<(&RepoPath, Part)> = change.paths().filter_map(|path| Some((path, part_of(path)?))).collect();
    let file = |old_path: &RepoPath, path: &RepoPath, part: Part| {
        let (old, new) = (base.source(old_path), snapshot.source(path));
        let (is_new, is_deleted) = (!is_file(base.files, old_path), !is_file(snapshot.files, path));
        let sides = [&old, &new].map(|source| part.test_side(source));
        // Ids hold the module's name, so the tests of a renamed file have moved.
        let is_touched =
            matches!(part, Part::Whole(_)) || sides[0] != sides[1] || old_path != path && !sides[0].is_empty();
        let (old_path, path) = (old_path.clone(), path.clone());
        is_touched.then_some(Touched { old_path, path, part, original: old.clone(), old, new, is_new, is_deleted })
    };
    match parts[..] {
        [(from, Part::Outlined(..)), (to, part @ Part::Outlined(..))] => file(from, to, part).into_iter().collect(),
        _ => parts.iter().filter_map(|&(path, part)| file(path, path, part)).collect(),
    }
}

impl Touched {
    pub fn with_text(&self, text: String) -> Source {
        Source::new(text, lang::grammar_of(&self.path))
    }

    pub fn update(&mut self, updater: &Updater) {
        let mut old = self.with_text(updater.renamed(&self.original));
        if !updater.names.removed.is_empty() {
            old = self.with_text(updater.without_removed_assertions(&old, &self.new));
        }
        if old.text != self.original.text && old.tests(&self.path).len() == self.original.tests(&self.path).len() {
            self.old = Rc::new(old);
        }
    }

    /// Where the test side's code lies in `source`.
    pub fn test_code(&self, source: &Source) -> Vec<Range<usize>> {
        let Part::Outlined(_, outline) = self.part else { return vec![source.whole()] };
        outline(source).pieces.into_iter().filter(|piece| piece.examples.is_none()).map(|piece| piece.range).collect()
    }

    /// The statements of the test side of `source` that are neither tests nor imports.
    pub fn support_in(&self, source: &Source) -> Option<Vec<Range<usize>>> {
        let is_code = self.part.role() != Role::Harness && lang::grammar_of(&self.path).is_some();
        source.statements_beside_tests(self.test_code(source).into_iter()).filter(|_| is_code)
    }

    /// A hash of each of those, in a file of tests.
    pub fn beside_tests(&self, source: &Source) -> Option<BTreeSet<String>> {
        (self.part.role() == Role::Tests).then(|| source.beside_tests(self.test_code(source).into_iter()))?
    }

    /// Without a parse, all from the first test on is taken for tests. That is safe only where it is a single block.
    pub fn is_unreadable(&self) -> bool {
        let blocks = || self.part.test_side(&self.old).lines().filter(|it| it.starts_with(char::is_alphabetic)).count();
        matches!(self.part, Part::Outlined(..)) && !(self.old.is_readable() && self.new.is_readable()) && blocks() > 1
    }
}
