//! Conflicts that are not resolved yet. They go to the agent before any check runs, since no test need read the file.

use super::gates;
use crate::lang::test_side::is_test_side;
use crate::model::event::Event;
use crate::model::finding_key::FindingKey;
use crate::model::gate::{Choice, Effect, Excuse, Gate};
use crate::model::path::RepoPath;
use crate::model::state::{Judgement, RunState};
use crate::model::step::Step;
use crate::model::text;

const MOST_NAMED: usize = 20;

fn key(path: &RepoPath) -> FindingKey {
    FindingKey::Doubt(format!("conflict in {path}"))
}

/// A test's data may hold markers on purpose, unless something was merged.
fn with_markers(state: &RunState) -> Vec<&RepoPath> {
    let was_merged = state.rebases.iter().any(|it| it.passes_before > 0 || it.rebase.base.stack.is_none());
    let marked = state.changes().iter().filter(|change| change.gains_conflict_markers).map(|change| &change.path);
    marked.filter(|path| was_merged || !is_test_side(path)).collect()
}

/// The last rebase's conflicts, while no file has been touched since. Some have no markers, as where one side deleted
/// a file.
fn untouched(state: &RunState) -> &[RepoPath] {
    let is_as_merged = |first: &Judgement| first.snapshot.reworked && first.snapshot.tree == *state.head_tree();
    let last = state.rebases.last().filter(|_| state.judgements_on_this_base().first().is_none_or(is_as_merged));
    last.map_or(&[], |last| &last.rebase.conflicts)
}

fn was_in_conflict(state: &RunState, path: &RepoPath) -> bool {
    state.rebases.iter().any(|it| it.rebase.conflicts.contains(path))
}

/// Markers that git itself wrote cannot be accepted.
fn is_certain(state: &RunState, path: &RepoPath) -> bool {
    was_in_conflict(state, path) && with_markers(state).contains(&path)
}

pub fn unresolved(state: &RunState) -> Vec<&RepoPath> {
    let mut paths = with_markers(state);
    paths.extend(untouched(state));
    paths.sort();
    paths.dedup();
    paths.retain(|path| is_certain(state, path) || !state.is_excused(&key(path)));
    paths
}

/// For the `Exit:` line and the log.
pub fn summary(state: &RunState) -> Option<String> {
    let paths = unresolved(state);
    (!paths.is_empty()).then(|| format!("a conflict is not resolved in {}", text::listed(paths, 5)))
}

pub fn next_step(state: &RunState, judgement: &Judgement) -> Option<Step> {
    let (summary, paths) = (summary(state)?, unresolved(state));
    if !judgement.snapshot.unchanged && !state.is_audit() {
        return Some(Step::Record(Event::SentBack));
    }
    let excuse = |path: &&RepoPath| Excuse { key: key(path), label: format!("accepted {path} as no conflict") };
    let accept = Effect::Excuse { excuses: paths.iter().map(excuse).collect(), adopt: None };
    let mut choices = vec![Choice::retry(), Choice::stop()];
    if !paths.iter().any(|path| is_certain(state, path)) {
        choices.push(Choice::new("accept", "take those files as they are, and judge the change", accept));
    }
    let gate = match state.is_audit() {
        true => {
            let (question, evidence) = ("Are those conflict markers meant?".into(), text::listed(paths, MOST_NAMED));
            Gate { name: "proof".into(), summary, question, evidence, choices }
        }
        false => {
            let question = format!("This pass changed nothing, and {summary}. Try again?");
            Gate { summary, question, choices, ..gates::no_change(state, judgement) }
        }
    };
    Some(Step::Record(Event::GateOpened(gate)))
}

/// What the agent is told, in Markdown. Empty where nothing is unresolved.
pub fn account(state: &RunState) -> String {
    let (paths, marked) = (unresolved(state), with_markers(state));
    let (with, without): (Vec<_>, Vec<_>) = paths.into_iter().partition(|path| marked.contains(path));
    let mut paragraphs = Vec::new();
    if !with.is_empty() {
        paragraphs.push(format!(
            "These files hold conflict markers (`<<<<<<<`, `=======`, `>>>>>>>`): {}. Resolve each conflict so that \
             what both sides meant is kept, and remove the markers. No check runs until they are gone. If they are \
             meant as text, leave them and say so.",
            text::listed(with, MOST_NAMED)
        ));
    }
    if !without.is_empty() {
        paragraphs.push(format!(
            "These are in a conflict that git could not mark, as when one side deleted or renamed a file, or it is \
             binary: {}. Each is as one side had it, so make sure that what the other side meant is not lost.",
            text::listed(without, MOST_NAMED)
        ));
    }
    paragraphs.join("\n\n")
}
