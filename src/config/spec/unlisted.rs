//! What a spec asks to write, but leaves out of the lists of files that became its bounds.

use super::mentions::{self, Mention};
use super::outline::Shape;
use super::sections::Section;
use super::{Reading, quoted};
use crate::config::settings::Key;
use crate::lang::test_side::is_test_side;
use crate::model::plan::Pattern;

const WRITES: &str = "add|create|write|implement|generate|edit|modify|update|delete";
const UNLISTED: &str = "to be written, but in no list of files";

/// `patterns` are all that the spec allows or denies.
pub fn note(reading: &mut Reading, sections: &[Section], patterns: &[Pattern]) {
    let may_be_a_test =
        |it: &Pattern| !it.is_plain() || it.text.ends_with(['/', '.']) || is_test_side(&it.text.as_str().into());
    let mut has_tests = patterns.iter().any(may_be_a_test);
    for section in sections.iter().filter(|it| it.sets_rules()) {
        let mut written = Vec::new();
        for (at, sentence) in section.sentences().filter(|(_, text)| text.wording().starts(WRITES)) {
            let item = mentions::item(&sentence, reading.project, false);
            if item.lead.ends(WRITES) || item.lead.ends("in|to") {
                written.push((at, item.mentions));
            } else if !has_tests
                && sentence.wording().starts("write test|write tests|write unit tests|add test|add tests")
            {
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
            for Mention { path, .. } in mentions.iter().filter(|it| !patterns.iter().any(|by| may_cover(by, &it.path)))
            {
                reading.note_item(Key::Allow, at, UNLISTED, quoted(path));
            }
        }
    }
}

/// It errs towards yes, since a step often gives only the end of a path.
fn may_cover(pattern: &Pattern, path: &str) -> bool {
    let start = pattern.text.split(['*', '?', '{']).next().unwrap_or_default();
    start == "." || path.starts_with(start) || start.ends_with(&format!("/{path}"))
}
