//! Matching the ids that runners report with the tests that are written in source.

use crate::model::examination::{Definition, Examination, WrittenTest};
use crate::verdict::ids;

/// A file or a fixture that failed to load, reported as if it were a test.
pub fn is_load_failure(id: &str) -> bool {
    ids::file_of(id) == Some(id)
        || ["_FailedTest", "setUpClass", "setUpModule", "\" hook"].iter().any(|it| id.contains(it))
}

/// Whether both ids name a doctest of one item. Such an id holds a line number, which any edit above it moves.
pub fn is_same_doctest(id: &str, other: &str) -> bool {
    id.contains("(line ") && ids::without_parameters(id) == ids::without_parameters(other)
}

/// Whether `id` could be this test, or one of its cases.
pub fn is_of(id: &str, test: &Definition) -> bool {
    if let Some(file) = ids::file_of(id) {
        let is_doctest = id[file.len()..].starts_with(" -") || id == file;
        // Cargo names the root of a test's crate, not the test's own file.
        if (is_doctest || !file.ends_with(".rs")) && !test.file.as_path().ends_with(file.trim_start_matches("../")) {
            return false;
        }
        if test.name.is_empty() {
            return is_doctest;
        }
    }
    let is_title = || id.strip_suffix(&test.name).is_some_and(|before| before.is_empty() || before.ends_with(' '));
    ids::own_name(id) == test.name || is_title() || fills(id, &test.name)
}

/// Whether a spec that requires `name` could mean this test.
pub fn answers_to(test: &Definition, name: &str) -> bool {
    !test.name.is_empty() && (ids::is_named(&test.name, name) || is_of(name, test))
}

/// The tests of the base that `id` could be.
pub fn formerly<'a>(examination: &'a Examination, id: &'a str) -> impl Iterator<Item = &'a WrittenTest> {
    examination.tests.iter().filter(move |test| test.was.as_ref().is_some_and(|was| is_of(id, was)))
}

/// A title with placeholders, which gives each case an id of its own.
pub fn is_template(title: &str) -> bool {
    fixed_parts(title).len() > 1
}

fn fills(id: &str, title: &str) -> bool {
    let parts = fixed_parts(title);
    let Some((last, earlier)) = parts.split_last().filter(|_| parts.len() > 1) else { return false };
    let start = id.strip_suffix(last);
    start.and_then(|start| earlier.iter().try_fold(start, |rest, part| Some(rest.split_once(part)?.1))).is_some()
}

/// What lies between `%s`, `$name` and `${value}`.
fn fixed_parts(title: &str) -> Vec<&str> {
    let (mut parts, mut rest) = (Vec::new(), title);
    while let Some((part, after)) = rest.split_once(['%', '$']) {
        let is_percent = rest[part.len()..].starts_with('%');
        parts.push(part);
        rest = match after.split_once('}').filter(|_| after.starts_with('{')) {
            Some((_, after)) => after,
            None if is_percent => after.strip_prefix(|it: char| "psdifjoO#$%".contains(it)).unwrap_or(after),
            None => after.trim_start_matches(|it: char| it.is_alphanumeric() || "_.#".contains(it)),
        };
    }
    parts.push(rest);
    parts
}
