//! What a spec asks to write, but leaves out of the lists of files that became its bounds.

use std::collections::HashSet;

use super::mentions::{self, Mention};
use super::outline::{Block, Shape};
use super::sections::Section;
use super::topics;
use super::wording::SpecText;
use super::{Reading, quoted};
use crate::config::settings::Key;
use crate::model::plan::Pattern;

pub const WRITES: &str = "add|create|write|implement|generate|edit|modify|update|delete|remove|move|rename";
const READS: &str =
    "run|verify|check|confirm|ensure|test|read|review|see|look|inspect|search|grep|find|compare|use|follow";
const UNLISTED: &str = "to be written, but in no list of files";

/// `patterns` are all that the spec allows or denies.
pub fn note(reading: &mut Reading, sections: &[Section], patterns: &[Pattern]) {
    let reader = reading.reader;
    let is_covered =
        |path: &str| reader.allows_as_a_test(path) || patterns.iter().any(|pattern| may_cover(pattern, path));
    for section in sections.iter().filter(|it| it.sets_rules()) {
        let mut written = Vec::new();
        let is_step = |block: &&Block| matches!(&block.shape, Shape::Line(line) if line.is_step);
        let steps: HashSet<_> = section.entries.iter().map(|it| &it.block).filter(is_step).map(|it| it.at).collect();
        for (at, sentence) in section.sentences().map(|(at, text)| (at, without_number(text))) {
            let wording = sentence.wording();
            if !wording.starts(WRITES) && (!steps.contains(&at) || wording.starts(READS) || wording.has("not|never")) {
                continue;
            }
            let item = mentions::item(&sentence, reading.project, false);
            let removes = wording.starts("remove|delete") && item.lead.ends("from");
            if item.lead.ends(WRITES) || item.lead.ends("in|into|to") || removes {
                // "Add `/files/*`" is about a route, and "Add `build/`" may be about a line of a file.
                let takes_directory = item.lead.ends("create|delete|in");
                let is_written = |Mention { path, .. }: &Mention| match path.ends_with('/') {
                    _ if path.starts_with('/') || path.contains(' ') || path.ends_with(')') => false,
                    true => takes_directory,
                    false => path.contains('.') || reading.project.has(path),
                };
                written.push((at, item.mentions.into_iter().filter(is_written).collect()));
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

/// "Task 9: Update `CHANGELOG.md`" from its verb on.
fn without_number(step: SpecText) -> SpecText {
    let label = step.mask().split_once(':').map(|(label, _)| label).filter(|it| topics::is_step(it));
    label.map(|label| step.from(label.len() + 1)).unwrap_or(step)
}

/// It errs towards yes, since a step often gives only the end of a path.
fn may_cover(pattern: &Pattern, path: &str) -> bool {
    let start = pattern.text.split(['*', '?', '{']).next().unwrap_or_default();
    let holds_it = path.ends_with('/') && start.starts_with(path);
    start == "." || holds_it || path.starts_with(start) || start.ends_with(&format!("/{path}"))
}
