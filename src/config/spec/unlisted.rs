//! What a spec asks to write, but leaves out of the lists of files that became its bounds.

use super::mentions::{self, Mention};
use super::outline::Shape;
use super::sections::Section;
use super::wording::{Wording, is_in};
use super::{Reading, quoted};
use crate::config::settings::Key;
use crate::lang::test_side::{is_configuration, is_test_side};
use crate::model::plan::Pattern;

const WRITES: &str = "add|create|write|implement|generate|edit|modify|update|delete";
const UNLISTED: &str = "to be written, but in no list of files";

/// `patterns` are all that the spec allows or denies.
pub fn note(reading: &mut Reading, sections: &[Section], patterns: &[Pattern]) {
    let may_be_a_test =
        |it: &Pattern| !it.is_plain() || it.text.ends_with(['/', '.']) || is_test_side(&it.text.as_str().into());
    let allows_tests = reading.reader.runs.as_ref().is_some_and(|runs| runs.allows_tests);
    let is_covered = |path: &str| {
        (allows_tests && is_test_side(&path.into()) && !is_configuration(&path.into()))
            || patterns.iter().any(|pattern| may_cover(pattern, path))
    };
    let mut has_tests = allows_tests || patterns.iter().any(may_be_a_test);
    for section in sections.iter().filter(|it| it.sets_rules()) {
        let mut written = Vec::new();
        for (at, sentence) in section.sentences().filter(|(_, text)| text.wording().starts(WRITES)) {
            let item = mentions::item(&sentence, reading.project, false);
            if item.lead.ends(WRITES) || item.lead.ends("in|to") {
                // "Add `/files/*`" is about a route, and "Add `build/`" may be about a line of a file.
                let takes_directory = item.lead.ends("create|delete|in");
                let is_written = |Mention { path, .. }: &Mention| match path.ends_with('/') {
                    _ if path.starts_with('/') => false,
                    true => takes_directory,
                    false => path.contains('.') || reading.project.has(path),
                };
                written.push((at, item.mentions.into_iter().filter(is_written).collect()));
            } else if !has_tests && asks_for_tests(&sentence.wording()) {
                reading.note_item(Key::Allow, at, UNLISTED, "tests");
                has_tests = true;
            }
        }
        for entry in &section.entries {
            if let Shape::Row { header, cells } = &entry.block.shape {
                let tests = header.iter().zip(cells).filter(|(title, _)| title.wording().is("test file|test files"));
                written
                    .extend(tests.map(|(_, it)| (entry.block.at, mentions::item(it, reading.project, false).mentions)));
            }
        }
        for (at, mentions) in written {
            for Mention { path, .. } in mentions.iter().filter(|it| !is_covered(&it.path)) {
                reading.note_item(Key::Allow, at, UNLISTED, quoted(path));
            }
        }
    }
}

/// "Add tests", "Write a failing integration test".
fn asks_for_tests(step: &Wording) -> bool {
    step.starts("write|add|create") && step.words().take(5).any(|word| is_in(word, "test|tests"))
}

/// It errs towards yes, since a step often gives only the end of a path.
fn may_cover(pattern: &Pattern, path: &str) -> bool {
    let start = pattern.text.split(['*', '?', '{']).next().unwrap_or_default();
    start == "." || path.starts_with(start) || start.ends_with(&format!("/{path}"))
}
