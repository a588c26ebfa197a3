//! A translation that is another language's text, copied.

use std::collections::HashSet;

use super::code::Diff;
use crate::lang::test_side;
use crate::model::doubt::{Doubt, DoubtKind};
use crate::model::layout::files_under;
use crate::model::names::Names;
use crate::model::path::RepoPath;
use crate::model::text::words;

const ABOUT_TRANSLATING: Names = Names("translat* localis* localiz*");
const CATALOGUES: Names = Names("locale locales i18n l10n lang langs translations messages");

/// Each text that a catalogue gains stands in another catalogue too.
pub fn doubts(diff: &Diff) -> Vec<Doubt> {
    if !diff.spec.speaks_of(ABOUT_TRANSLATING) {
        return Vec::new();
    }
    let doubt = |path: &RepoPath| {
        let home = path.parents().find(|it| CATALOGUES.has(it.name())).filter(|_| !test_side::is_test_side(path))?;
        let (old, new) = (texts(diff.base.files.text(path)), texts(diff.snapshot.files.text(path)));
        let gained = Vec::from_iter(new.difference(&old));
        // It may have been given a tag, as in "[fr] Save changes".
        let has_them = |other: &RepoPath| {
            let theirs = texts(diff.base.files.text(other));
            other != path && gained.iter().all(|own| theirs.iter().any(|it| it.iter().all(|word| own.contains(word))))
        };
        let other = files_under(diff.base.files, &home).into_iter().find(|it| !gained.is_empty() && has_them(it))?;
        let remark = format!("gains only the text of {other}, untranslated");
        Some(Doubt::new(DoubtKind::Placeholder, path.to_string(), remark).at(path, None))
    };
    diff.state.changes().iter().filter_map(|change| doubt(&change.path)).collect()
}

/// The words of each entry that has a key and more than one word. A single word may be the same in two languages.
fn texts(file: Option<String>) -> HashSet<Vec<String>> {
    let file = file.unwrap_or_default();
    file.lines()
        .flat_map(|line| line.split("\","))
        .map(|entry| Vec::from_iter(words(entry).map(String::from)))
        .filter(|it| it.len() > 2)
        .collect()
}
