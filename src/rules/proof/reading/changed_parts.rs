//! Which parts of a project a change touched, in order to tell a chore from a change of behaviour.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use super::source_names::SourceFile;
use super::updating::Updater;
use crate::lang;
use crate::lang::syntax::Source;
use crate::model::examination::ChangedPart;
use crate::rules::proof::non_source;
use crate::rules::proof::request::title::Title;

/// A file that grew or shrank by this many bytes has more than a new version, and is not searched for one.
const MOST_FOR_A_VERSION: usize = 32;

/// The project's own version, where its source spells that out.
static VERSION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?i)((?:\bversion|__version__|root_url)[^\n"'(]*["'][^\n"'\d]*)\d+\.\d+[a-z0-9.+-]*"#)
        .expect("a fixed pattern")
});

/// What the change did to the files of the product. It stops at the first that changed in its code.
pub fn of_source(files: &[SourceFile], updater: &Updater, title: &Title) -> BTreeSet<ChangedPart> {
    let may_shrink = !updater.names.removed.is_empty() || title.removes_unused_code();
    let mut parts = BTreeSet::new();
    for file in files {
        parts.insert(match part(file) {
            ChangedPart::Code if may_shrink && only_shrank(file) => ChangedPart::Removals,
            other => other,
        });
        if parts.contains(&ChangedPart::Code) {
            return [if is_only_renamed(files, updater) { ChangedPart::Names } else { ChangedPart::Code }].into();
        }
    }
    parts
}

fn part(SourceFile { path, old, new, .. }: &SourceFile) -> ChangedPart {
    let alike = |read: fn(&Source) -> Option<String>| {
        old.bare_code() == new.bare_code() && read(old).is_some_and(|old| Some(old) == read(new))
    };
    let without_versions = |source: &Source| VERSION.replace_all(&source.text, "$1").into_owned();
    if non_source::is_type_stub(path) {
        ChangedPart::Annotations
    } else if lang::grammar_of(path).is_none() || old.text == new.text {
        ChangedPart::Code
    } else if alike(Source::meaning) {
        ChangedPart::Comments
    } else if alike(Source::meaning_without_annotations) {
        ChangedPart::Annotations
    } else if old.text.len().abs_diff(new.text.len()) < MOST_FOR_A_VERSION
        && without_versions(old) == without_versions(new)
    {
        ChangedPart::Project
    } else {
        ChangedPart::Code
    }
}

fn only_shrank(SourceFile { old, new, .. }: &SourceFile) -> bool {
    let mut was = old.code(&old.whole()).into_iter();
    old.is_readable() && new.is_readable() && new.code(&new.whole()).iter().all(|token| was.any(|it| it == *token))
}

/// Whether the source has the same statements as before, under their new names and wherever they now are.
fn is_only_renamed(files: &[SourceFile], updater: &Updater) -> bool {
    let statements = |version: &dyn Fn(&SourceFile) -> String| -> Option<BTreeSet<String>> {
        let sources = files.iter().map(|file| Source::new(version(file), lang::grammar_of(&file.path)));
        let each: Option<Vec<_>> = sources.map(|it| it.beside_tests(std::iter::once(it.whole()))).collect();
        Some(each?.into_iter().flatten().collect())
    };
    updater.names.has_renames()
        && statements(&|file| updater.renamed(&file.old))
            .is_some_and(|old| Some(old) == statements(&|file| file.new.text.clone()))
}
