//! A hash of what a change does, which stays when other work changes the lines around it.

use std::collections::HashMap;

use crate::lang::project::Project;
use crate::model::change::Change;
use crate::model::examination::ChangedPart;
use crate::model::hash::hash_parts;
use crate::rules::proof::non_source;

/// Prose is left out, since no finding rests on it. Git's counts tell a line that moved from one that stayed.
pub fn of_change([base, snapshot]: [&Project; 2], changes: &[Change]) -> String {
    let is_prose = |change: &&Change| change.paths().all(|path| non_source::part(path) == Some(ChangedPart::Prose));
    hash_parts(changes.iter().filter(|change| !is_prose(change)).map(|change| {
        let (old, new) = (base.source(change.from.as_ref().unwrap_or(&change.path)), snapshot.source(&change.path));
        format!("{} +{} -{} {}", change.path, change.added, change.deleted, of_texts(&old.text, &new.text))
    }))
}

pub fn of_texts(old: &str, new: &str) -> String {
    hash_parts([lines_only_in(old, new), lines_only_in(new, old)].map(hash_parts))
}

/// In a fixed order, since it is not known which of several equal lines is the extra one.
fn lines_only_in<'a>(text: &'a str, other: &str) -> Vec<&'a str> {
    let mut unmatched: HashMap<&str, isize> = HashMap::new();
    other.lines().for_each(|line| *unmatched.entry(line).or_default() += 1);
    let is_extra = |line: &&'a str| {
        unmatched.get_mut(*line).is_none_or(|count| {
            *count -= 1;
            *count < 0
        })
    };
    let mut lines: Vec<_> = text.lines().filter(is_extra).collect();
    lines.sort_unstable();
    lines
}

#[cfg(test)]
mod tests {
    use super::of_texts;

    #[test]
    fn only_the_lines_of_the_change_count() {
        let id = of_texts("a\nb\n", "a\nc\n");
        assert_eq!(of_texts("c\na\nb\nd\n", "c\na\nc\nd\n"), id);
        for (old, new) in [("a\nb\n", "a\nd\n"), ("a\nb\n", "c\n"), ("a\nc\n", "a\nb\n"), ("b\n", "c\nc\n")] {
            assert_ne!(of_texts(old, new), id, "{old} to {new}");
        }
    }
}
