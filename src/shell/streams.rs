//! Where a command's input comes from, and where its output goes.

use std::collections::BTreeSet;

use super::parser::{Command, Construct};
use super::programs::Languages;
use super::state::ShellState;
use crate::model::files::Files;
use crate::model::layout::files_under;
use crate::model::names::Names;

/// What is redirected to `command`, and what commands such as `cat` and `find` name in its pipeline or loop.
pub fn input(
    command: &Command,
    all: &[Command],
    state: &mut ShellState,
    files: &dyn Files,
    languages: &Languages,
) -> Vec<String> {
    let around = command.within.iter().find(|(it, _)| matches!(it, Construct::Pipeline | Construct::Loop));
    let around = around.map_or(&command.range, |(_, range)| range);
    let mut input = Vec::new();
    for other in all.iter().filter(|other| around.contains(&other.range.start)) {
        for (_, source) in other.redirections.iter().filter(|(operator, _)| operator.starts_with('<')) {
            input.extend(state.expand(std::slice::from_ref(source), languages));
        }
        let is_passed_on = other.is_piped() || other.is_within(&Construct::Substitution);
        if other.program() == "find" {
            input.extend(found_by_find(&state.expand(&other.words[1..], languages), state, files));
        } else if is_passed_on && Names("cat echo printf git grep ls").has(other.program()) {
            input.extend(state.expand(&other.words[1..], languages));
        }
    }
    input
}

/// A pattern for each directory that it searches. Of its conditions, only a single `-name` counts.
fn found_by_find(arguments: &[String], state: &ShellState, files: &dyn Files) -> Vec<String> {
    let is_simple = !arguments.iter().any(|word| matches!(word.as_str(), "-o" | "-or" | "-not" | "!"));
    let pattern = arguments.windows(2).find(|pair| is_simple && pair[0] == "-name").map_or("*", |pair| &pair[1]);
    let starts = arguments.iter().take_while(|word| !word.starts_with('-')).flat_map(|it| state.locate(files, it));
    let directories: BTreeSet<_> = starts.flat_map(|it| files_under(files, &it)).filter_map(|it| it.parent()).collect();
    directories.iter().map(|directory| format!("*/{}", directory.join(pattern))).collect()
}

/// Whether the command's output is kept, or goes to a program that compares it.
pub fn is_compared(command: &Command, all: &[Command]) -> bool {
    let is_kept = |target: &str| !target.starts_with("/dev/") && !target.ends_with(".log");
    let pipeline = command.within.iter().rfind(|(it, _)| *it == Construct::Pipeline).filter(|_| command.is_piped());
    let after = pipeline.map(|(_, range)| command.range.end..range.end);
    let compares = |other: &Command| Names("grep diff cmp").has(other.program());
    command.redirections.iter().any(|(operator, target)| Names("> >> 1> &>").has(operator) && is_kept(&target.text))
        || command.is_within(&Construct::Substitution)
        || after.is_some_and(|after| all.iter().any(|other| after.contains(&other.range.start) && compares(other)))
}
