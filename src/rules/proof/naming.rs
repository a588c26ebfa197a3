//! Matching the ids that runners report with the tests that are written in source.

use crate::lang::RUNNERS;
use crate::model::examination::{Definition, Examination, WrittenTest};
use crate::model::test_id::TestId;
use crate::verdict::runner::Runner;

/// Whether `id` could be this test, or one of its cases.
pub fn could_be(id: &TestId, test: &Definition) -> bool {
    // A title may look like a file's name.
    if id.as_str() == test.name {
        return true;
    }
    if let Some(file) = id.file() {
        if !test.file.as_path().ends_with(file.trim_start_matches("../")) {
            return false;
        }
        if test.name.is_empty() {
            return !id.kind.is_test();
        }
    }
    let before_title = id.as_str().strip_suffix(&test.name);
    id.name() == test.name || before_title.is_some_and(|it| it.ends_with(' ')) || fills(id.as_str(), &test.name)
}

/// Whether a spec that requires `name` could mean this test. The name may be in any runner's spelling.
pub fn answers_to(test: &Definition, name: &str) -> bool {
    let is_spelled_by = |runner: &Runner| could_be(&(runner.identify)(name), test);
    !test.name.is_empty() && (TestId::new(&test.name, "", &test.name, "").is_named(name) || RUNNERS.any(is_spelled_by))
}

/// The tests in the base's changed files that `id` could be.
pub fn written_at_base<'a>(examination: &'a Examination, id: &'a TestId) -> impl Iterator<Item = &'a WrittenTest> {
    examination.tests.iter().filter(move |test| test.was.as_ref().is_some_and(|was| could_be(id, was)))
}

/// Whether `id` names a file or a hook, and is not a test with a title that looks like one.
pub fn is_load_failure(examination: &Examination, id: &TestId) -> bool {
    let mut written = examination.tests.iter().flat_map(|test| test.was.iter().chain(&test.now));
    id.is_load_failure() && !written.any(|test| test.name.ends_with(id.name()) && id.as_str().ends_with(&test.name))
}

/// A title with placeholders, which gives each case an id of its own.
pub fn is_template(title: &str) -> bool {
    fixed_parts(title).len() > 1
}

/// Whether `id` ends in this title, with its placeholders filled in.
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
