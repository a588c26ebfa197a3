//! What a spec says that it waits for, outside the keys of the front matter that set a wait.

use super::outline::Shape;
use super::sections::{Entry, Section};
use super::wording::Wording;
use super::{Reading, quoted};
use crate::config::settings::Key;

const WAITS: &str = "depends on|dependencies|blocked by|must run after";

pub fn note(reading: &mut Reading, sections: &[Section]) {
    let is_list = reading.reader.is_for_list;
    // A label whose list is still to come, with its depth.
    let mut above = None;
    for Entry { block, subheading } in sections.iter().flat_map(|section| &section.entries) {
        let text = match &block.shape {
            Shape::Line(line) => line.text.plain(),
            Shape::Value(value) => value,
            _ => continue,
        };
        above = above.filter(|(depth, _)| block.depth > *depth);
        let own = text.lines().filter_map(|line| line.split_once(':')).find(|(it, _)| Wording::of(it).is(WAITS));
        // A list has such a heading over the order of its own tasks.
        let heading = Some(&**subheading).filter(|it| !is_list && Wording::of(it).is(WAITS));
        let listed = above.map(|(_, label)| label).or(heading).map(|label| (label, text));
        let Some((label, wait)) = own.or(listed).map(|(label, wait)| (label, wait.trim())) else { continue };
        above = above.or(wait.is_empty().then_some((block.depth, label)));
        // In prose these are as often libraries, where a task has a number.
        let is_code = matches!(block.shape, Shape::Line(_))
            && Wording::of(label).is("dependencies")
            && !wait.contains(char::is_numeric);
        let origin = reading.document.origin(block.at);
        let is_of_a_task =
            is_list && !reading.reader.runs.as_ref().is_some_and(|it| it.shared_origins.contains(&origin));
        let is_set = reading.settings.after.iter().take(100).any(|it| it.name == wait);
        if !is_code && !is_of_a_task && !is_set && !Wording::of(wait).says_nothing() {
            let why = "not waited for, as only `after` in the front matter sets a wait";
            reading.note_item(Key::Deny, block.at, why, quoted(wait));
        }
    }
}
