//! The commands that a text names, whatever it says of them, and that are no checks.

use std::collections::HashMap;

use super::commands::{Mention, is_shell};
use super::outline::{Block, Shape};
use super::wording::SpecText;
use super::{Reading, languages, quoted, shell};
use crate::config::settings::Key;

/// A command, and its place.
pub type Named = (usize, String);

/// Each code span, line of a shell block or run of words that tests, lints, builds or starts a script.
pub fn find(reading: &Reading, blocks: &[Block]) -> Vec<Named> {
    let mut found = Vec::new();
    for Block { at, shape, .. } in blocks {
        let texts = match shape {
            Shape::Heading(_, text) => vec![text.clone()],
            Shape::Line(line) => vec![line.text.clone()],
            Shape::Row { cells, .. } => cells.clone(),
            Shape::Value(value) => vec![SpecText::with_spans(value)],
            Shape::Code { language, text } if is_shell(language, text) => {
                let commands = shell::commands(text).into_iter().filter(|it| shell::does_work(&it.text));
                found.extend(commands.map(|it| (reading.document.below(*at, it.line), it.text)));
                continue;
            }
            _ => continue,
        };
        for text in texts {
            let spans = text.spans().map(|(code, _)| code.trim_start_matches("$ ").to_owned());
            // One word is as often the name of a tool or of a file.
            let spans = spans.filter(|it| it.contains(' ') && shell::does_work(it));
            found.extend(spans.chain(text.sentences().iter().flat_map(unmarked)).map(|it| (*at, it)));
        }
    }
    found
}

/// With no backticks to say where a command ends, it is the fewest words that name a task.
fn unmarked(sentence: &SpecText) -> Vec<String> {
    let wording = sentence.wording();
    let says_run = wording.has("run");
    if !says_run && !wording.has(shell::TASKS) {
        return Vec::new();
    }
    let words = sentence.mask().split_whitespace().map(|it| it.trim_matches(|it| "(),.:;'\"".contains(it)));
    let words: Vec<_> = words.collect();
    let starting_at = |first: usize| {
        let phrases = (first..words.len()).take(3).map(|last| words[first..=last].join(" "));
        let mut commands = phrases.filter(|it| !it.contains('`') && shell::is_bare_command(it));
        commands.find(|it| shell::has_task(it) || says_run && shell::runs_whole_suite(it))
    };
    (0..words.len()).filter(|it| words[*it].starts_with(char::is_lowercase)).filter_map(starting_at).collect()
}

/// One note for those of `named` and `mentions` that are not `taken`. Tests, linters and builds come first in it.
pub fn note(reading: &mut Reading, key: Key, named: Vec<Named>, mentions: &[Mention], taken: &[&str]) {
    let is_wanted = |it: &&Mention| {
        let is_asked = it.said.is_asked && shell::unfit(&it.command).is_none() && !shell::may_be_a_piece(&it.command);
        (is_asked || shell::verifies(&it.command)) && it.section.sets_rules()
    };
    let asked = mentions.iter().filter(is_wanted).map(|it| (it.at, it.command.clone()));
    // "`make test` in `web/`" is the check `cd web && make test`.
    let is_taken = |command: &str| taken.iter().any(|it| *it == command || it.ends_with(&format!("&& {command}")));
    // A part of a command that was read whole in that place is no other command.
    let read: HashMap<_, _> = mentions.iter().map(|it| (it.at, &it.command)).collect();
    let is_a_part = |(at, command): &Named| read.get(at).is_some_and(|it| *it != command && it.contains(command));
    let named = named.into_iter().filter(|it| !is_a_part(it));
    let mut left: Vec<_> = asked.chain(named).filter(|(_, command)| !is_taken(command)).collect();
    left.retain(|(_, command)| !reading.languages.leaves_out(languages::of_command(command)));
    left.sort_by_cached_key(|(at, command)| (!shell::verifies(command), *at));
    for (at, command) in left {
        reading.note_item(key, at, "not taken as a check, so left to the agent", quoted(&command));
    }
}
