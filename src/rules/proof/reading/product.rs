//! Sorts the changed files into the product's source and the rest.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::source_names::SourceFile;
use crate::lang;
use crate::lang::part::Part;
use crate::lang::project::Project;
use crate::lang::syntax::Source;
use crate::model::change::Change;
use crate::model::examination::{ChangedPart, Role};
use crate::model::path::RepoPath;
use crate::rules::proof::non_source;

/// The changed source, and the parts of the project that the other changed files belong to.
pub fn changed_source(
    [base, snapshot]: [&Project; 2],
    changes: &[Change],
    part_of: impl Fn(&RepoPath) -> Option<Part>,
    is_tooling: impl Fn(&RepoPath) -> bool,
) -> (Vec<SourceFile>, BTreeSet<ChangedPart>) {
    let (mut files, mut others) = (Vec::new(), BTreeSet::new());
    for (path, change) in changes.iter().flat_map(|change| change.paths().map(move |path| (path, change))) {
        let part = part_of(path);
        let other = match part {
            Some(part) if part.role() == Role::Harness => Some(ChangedPart::Project),
            Some(Part::Whole(_)) => Some(ChangedPart::Tests),
            _ => non_source::part(path).or_else(|| is_tooling(path).then_some(ChangedPart::Project)),
        };
        if let Some(other) = other {
            others.insert(other);
            continue;
        }
        let whole = [base, snapshot].map(|project| project.source(path));
        let [old, new] = whole.clone().map(|source| match part {
            Some(part) => Rc::new(Source::new(part.splice(&source, &Source::default(), false), lang::grammar_of(path))),
            None => source,
        });
        if part.is_some_and(|part| part.test_side(&whole[0]) != part.test_side(&whole[1])) {
            others.insert(ChangedPart::Tests);
        }
        // With the same text, only its mode changed.
        if old.text != new.text || whole[0].text == whole[1].text {
            let renamed_to = (*path != change.path).then(|| change.path.clone());
            files.push(SourceFile { path: path.clone(), old, new, renamed_to });
        }
    }
    (files, others)
}
