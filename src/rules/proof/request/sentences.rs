//! A spec cut into sentences and words, and the words that both its title and its text are read by.

use crate::model::names::Names;
use crate::model::plan::Plan;
use crate::model::text::words;

pub const REMOVE: Names =
    Names("remove removes removing delete deletes deleting drop drops dropping retire sunset rid revert");
/// These end the first thing that a title asks for.
pub const JOINERS: Names = Names("and with so that when for to in into out under on of from by");
pub const TESTS: Names = Names("test tests");

/// The title and the prose outside code blocks, cut at the ends of sentences and items.
pub fn of(plan: &Plan) -> Vec<String> {
    let mut text = format!("{}\n", plan.title);
    let mut is_fenced = false;
    for line in plan.prose.lines().map(str::trim) {
        let is_fence = line.starts_with("```") || line.starts_with("~~~");
        is_fenced ^= is_fence;
        if !is_fenced && !is_fence {
            let is_continued = line.starts_with(|it: char| it.is_alphabetic() || it == '`');
            text.extend([if is_continued { " " } else { "\n" }, line, if line.starts_with('#') { "\n" } else { "" }]);
        }
    }
    text.replace(". ", "\n").replace("; ", "\n").lines().map(String::from).collect()
}

pub fn lower(text: &str) -> Vec<String> {
    words(text).map(str::to_lowercase).collect()
}

/// A plan whose title is the first line of `spec`.
#[cfg(test)]
pub fn plan(spec: &str) -> Plan {
    let title = spec.lines().next().unwrap().into();
    Plan { title, prose: format!("# {spec}"), ..Plan::default() }
}
