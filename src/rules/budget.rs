//! How many lines a change costs.

use super::globs::Globs;
use crate::lang::{self, test_side};
use crate::model::change::Change;
use crate::model::plan::Limits;

/// The changes that count toward the budget.
pub fn counted<'a>(limits: &'a Limits, changes: &'a [Change]) -> impl Iterator<Item = &'a Change> {
    let uncounted = limits.uncounted.as_deref().map(Globs::floating);
    changes.iter().filter(|change| !limits.is_ticked_spec(change)).filter(move |change| match &uncounted {
        Some(uncounted) => !uncounted.covers(&change.path),
        None => !lang::is_lockfile(&change.path),
    })
}

pub fn lines(limits: &Limits, changes: &[Change]) -> u64 {
    counted(limits, changes).map(Change::lines).sum()
}

/// `source 12, tests 30, other 0`
pub fn breakdown(limits: &Limits, changes: &[Change]) -> String {
    let [mut source, mut tests, mut other] = [0; 3];
    for change in counted(limits, changes) {
        *match &change.path {
            path if test_side::is_test_side(path) => &mut tests,
            path if lang::is_source(path) => &mut source,
            _ => &mut other,
        } += change.lines();
    }
    format!("source {source}, tests {tests}, other {other}")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::plan::Pattern;

    #[test]
    fn lockfiles_are_free_until_the_user_lists_their_own() {
        let change = |path: &str, added| Change { path: path.into(), added, deleted: 1, ..Change::default() };
        let changes = [change("a.rs", 1), change("tests/t.rs", 9), change("web/yarn.lock", 99), change("a.md", 4)];
        let mut limits = Limits::default();
        assert_eq!(breakdown(&limits, &changes), "source 2, tests 10, other 5");
        limits.uncounted = Some(vec![Pattern::new("*.md")]);
        assert_eq!(lines(&limits, &changes), 112);
    }
}
