//! Conflicts that are not resolved yet. They go to the agent before any check runs, since no test need read the file.

use super::gates;
use crate::lang::test_side::is_test_side;
use crate::model::event::{Event, Snapshot};
use crate::model::finding_key::FindingKey;
use crate::model::gate::{Choice, Effect, Excuse, Gate};
use crate::model::path::RepoPath;
use crate::model::state::{Judgement, RunState};
use crate::model::step::Step;
use crate::model::text;

const MOST_NAMED: usize = 20;

/// An answer about a conflict without markers covers only the rebase that made it.
fn key(state: &RunState, path: &RepoPath) -> FindingKey {
    let rebase = state.rebases.iter().rposition(|it| it.rebase.conflicts.contains(path));
    FindingKey::Doubt(format!("conflict {} in {path}", rebase.map_or(0, |index| index + 1)))
}

/// A test's data may hold markers on purpose, unless something was merged.
fn with_markers(state: &RunState) -> Vec<&RepoPath> {
    let was_merged = state.rebases.iter().any(|it| it.passes_before > 0 || it.rebase.base.stack.is_none());
    let marked = state.changes().iter().filter(|change| change.gains_conflict_markers).map(|change| &change.path);
    marked.filter(|path| was_merged || !is_test_side(path)).collect()
}

/// Conflicts that git could not mark, as where one side deleted a file, in files that nobody has touched since.
fn without_markers(state: &RunState) -> impl Iterator<Item = &RepoPath> {
    state.rebases.iter().flat_map(|past| {
        let mut snapshots = state.judgements[past.judgements_before..].iter().map(|judgement| &judgement.snapshot);
        let as_merged = snapshots.next();
        let later_changes: Vec<_> = snapshots.flat_map(|snapshot| snapshot.since_last.iter().flatten()).collect();
        past.rebase.conflicts.iter().filter(move |path| {
            let is_unmarked = |merged: &Snapshot| {
                merged.reworked && !merged.changes.iter().any(|it| it.path == **path && it.gains_conflict_markers)
            };
            as_merged.is_none_or(is_unmarked) && !later_changes.iter().flat_map(|it| it.paths()).any(|it| it == *path)
        })
    })
}

/// Those cannot be accepted.
fn has_markers_of_a_rebase(state: &RunState, path: &RepoPath) -> bool {
    state.rebases.iter().any(|it| it.rebase.conflicts.contains(path)) && with_markers(state).contains(&path)
}

pub fn unresolved(state: &RunState) -> Vec<&RepoPath> {
    let mut paths = with_markers(state);
    paths.extend(without_markers(state));
    paths.sort();
    paths.dedup();
    paths.retain(|path| has_markers_of_a_rebase(state, path) || !state.is_excused(&key(state, path)));
    paths
}

/// For the `Exit:` line and the log.
pub fn summary(state: &RunState) -> Option<String> {
    let paths = unresolved(state);
    (!paths.is_empty()).then(|| format!("a conflict is not resolved in {}", text::listed(paths, 5)))
}

pub fn next_step(state: &RunState, judgement: &Judgement) -> Option<Step> {
    let (summary, paths) = (summary(state)?, unresolved(state));
    // The agent has been told of a conflict without markers, and may have been right to leave the file.
    let has_markers = with_markers(state).iter().any(|path| paths.contains(path));
    if has_markers && !judgement.snapshot.unchanged && !state.is_audit() {
        return Some(Step::Record(Event::SentBack));
    }
    let excuse = |path: &&RepoPath| Excuse { key: key(state, path), label: format!("accepted {path} as no conflict") };
    let accept = Effect::Excuse { excuses: paths.iter().map(excuse).collect(), adopt: None };
    let mut choices = vec![Choice::retry(), Choice::stop()];
    if !paths.iter().any(|path| has_markers_of_a_rebase(state, path)) {
        choices.push(Choice::new("accept", "take those files as they are, and judge the change", accept));
    }
    let gate = match state.is_audit() {
        true => {
            let (question, evidence) = ("Are those conflict markers meant?".into(), text::listed(paths, MOST_NAMED));
            Gate { name: "proof".into(), summary, question, evidence, choices }
        }
        false => {
            let question = format!("The agent has had its turn, and {summary}. Try again?");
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
