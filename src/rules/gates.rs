//! The gates about where a change went, how big it is, and whether it is getting anywhere.

use std::collections::{BTreeMap, BTreeSet};

use super::bounds::Bounds;
use super::{budget, failure};
use crate::model::change::Change;
use crate::model::event::Purpose;
use crate::model::finding_key::FindingKey;
use crate::model::gate::{Choice, Effect, Excuse, Gate};
use crate::model::path::RepoPath;
use crate::model::plan::{Limits, UserGate};
use crate::model::state::{Judgement, RunState};
use crate::model::text::{self, count};

const FILES_SHOWN: usize = 12;
const LINES_SHOWN: usize = 15;

pub fn bounds(limits: &Limits, changes: &[Change]) -> Option<Gate> {
    let out_of_bounds = Bounds::new(limits).out_of_bounds(changes);
    let first = out_of_bounds.first()?;
    let paths: Vec<RepoPath> = out_of_bounds.iter().map(|outside| outside.path.clone()).collect();
    // A rename is undone whole: putting back one name alone would lose the file or double it.
    let both_names = out_of_bounds.iter().flat_map(|outside| outside.change.paths()).cloned().collect();
    let mut rows: Vec<_> = out_of_bounds.iter().map(|outside| (outside.change, outside.why.as_str())).collect();
    rows.dedup_by_key(|(change, _)| &change.path);
    let (summary, subject, these) = match paths.len() {
        1 => (format!("{} is out of bounds", first.path), "a file that is".to_owned(), "this file"),
        many => {
            (format!("{} are out of bounds", text::listed(&paths, 5)), format!("{many} files that are"), "these files")
        }
    };
    Some(Gate {
        name: "bounds".into(),
        summary,
        question: format!("The change touches {subject} out of bounds. Keep that?"),
        evidence: file_rows(rows),
        choices: vec![
            Choice::new("allow", format!("keep it, and add {these} to the bounds"), Effect::Allow(paths)),
            Choice::new("revert", format!("put {these} back, and judge the rest"), Effect::Revert(both_names)),
            Choice::stop(),
        ],
    })
}

pub fn budget(limits: &Limits, changes: &[Change]) -> Option<Gate> {
    let (lines, budget) = (budget::lines(limits, changes), limits.budget);
    if lines <= budget {
        return None;
    }
    let mut largest: Vec<_> = budget::counted(limits, changes).map(|change| (change, "")).collect();
    largest.sort_by_key(|(change, _)| std::cmp::Reverse(change.lines()));
    let assumed = if limits.budget_is_default { " (the default, since no budget was given)" } else { "" };
    Some(Gate {
        name: "budget".into(),
        summary: format!("{lines} changed lines, over the budget of {budget}"),
        question: format!(
            "The change is {} over its budget of {budget}{assumed}. Raise it?",
            count(lines - budget, "line")
        ),
        evidence: format!(
            "{lines} changed lines of {budget}: {}\n{}",
            budget::breakdown(limits, changes),
            file_rows(largest)
        ),
        choices: vec![
            Choice::new(
                "raise",
                format!("raise the budget to {lines}, or to what --budget says"),
                Effect::Raise(lines),
            ),
            Choice::new("shrink", "have the agent make the change smaller", Effect::NextPass),
            Choice::stop(),
        ],
    })
}

/// A line for each file or, where those would not fit a screen, for each directory.
fn file_rows(rows: Vec<(&Change, &str)>) -> String {
    let row = |change: &Change, note: &str| {
        let size = if change.held_back { "  (too much to store; counted by size)" } else { "" };
        format!("{change}  {note}{size}").trim_end().to_owned()
    };
    if rows.len() <= FILES_SHOWN {
        return rows.iter().map(|(change, note)| row(change, note)).collect::<Vec<_>>().join("\n");
    }
    let group_at = |depth: usize| {
        let mut groups: BTreeMap<RepoPath, Vec<(&Change, &str)>> = BTreeMap::new();
        for &(change, note) in &rows {
            let directory = change.path.parent().unwrap_or_default();
            let prefix: std::path::PathBuf = directory.as_path().components().take(depth).collect();
            groups.entry(prefix.as_path().into()).or_default().push((change, note));
        }
        groups
    };
    let groups =
        [4, 2].into_iter().map(group_at).find(|groups| groups.len() <= FILES_SHOWN).unwrap_or_else(|| group_at(1));
    let mut groups: Vec<_> =
        groups.into_iter().map(|(at, rows)| (rows.iter().map(|it| it.0.lines()).sum::<u64>(), at, rows)).collect();
    groups.sort_by_key(|(lines, ..)| std::cmp::Reverse(*lines));
    let shown = groups.iter().map(|(lines, directory, rows)| match rows[..] {
        [(change, note)] => row(change, note),
        _ => {
            let directory = if directory.is_root() { "./".to_owned() } else { format!("{directory}/") };
            let sizes = format!("{}, {}", count(rows.len(), "file"), count(lines, "line"));
            format!("{directory}  {sizes}, such as {}  {}", rows[0].0.path, rows[0].1).trim_end().to_owned()
        }
    });
    text::first_lines(&shown.collect::<Vec<_>>().join("\n"), FILES_SHOWN)
}

/// The end of what the agent printed in its latest turn.
pub fn agents_last_words(state: &RunState) -> String {
    match state.turns.last().map(|(_, turn)| text::last_lines(&turn.last_output, LINES_SHOWN)) {
        Some(words) if !words.trim().is_empty() => words,
        _ if state.plan.is_manual() => "(the worktree is as it was)".into(),
        _ => "(the agent printed nothing)".into(),
    }
}

/// A paragraph to add to evidence, on the tool calls that the agent was refused in this pass.
pub fn denials(state: &RunState, pass: u32) -> String {
    let calls: String = state.turns_of(pass).flat_map(|turn| &turn.denied).map(|call| format!("  {call}\n")).collect();
    if calls.is_empty() { calls } else { format!("\n\nThe agent was denied:\n{}", text::first_lines(&calls, 5)) }
}

/// Asked before the checks run, so that they see whatever the user puts back.
pub fn changed_dependencies(state: &RunState) -> Option<Gate> {
    let key = FindingKey::Dependencies;
    let turns = state.turns.iter().map(|(_, turn)| &turn.changed_dependencies).enumerate();
    let open: Vec<_> = turns.filter(|(turn, changed)| !changed.is_empty() && !state.is_excused(&key(*turn))).collect();
    let changed: BTreeSet<_> = open.iter().flat_map(|(_, changed)| changed.iter().map(String::as_str)).collect();
    let summary = format!("{} changed during a turn", text::listed(&changed, 5));
    let excuses = open.iter().map(|(turn, _)| Excuse { key: key(*turn), label: summary.clone() }).collect();
    let go_on = Effect::Excuse { excuses, adopt: None };
    (!open.is_empty()).then(|| Gate {
        name: "changed-dependencies".into(),
        summary,
        question: "Your own dependencies changed while the agent worked. If that was not you, reinstall them first. \
                   Go on?"
            .into(),
        evidence: text::first_lines(&Vec::from_iter(changed).join("\n"), FILES_SHOWN),
        choices: vec![Choice::new("continue", "judge the change with them as they are now", go_on), Choice::stop()],
    })
}

pub fn no_change(state: &RunState, judgement: &Judgement) -> Gate {
    let snapshot = &judgement.snapshot;
    let mut evidence = agents_last_words(state);
    if !snapshot.left_out.is_empty() {
        let left_out = text::listed(&snapshot.left_out, FILES_SHOWN);
        evidence += &format!("\n\nThe agent wrote these, which git ignores or which lie in a submodule: {left_out}");
    }
    if !snapshot.checkout_moved.is_empty() {
        let moved = text::listed(&snapshot.checkout_moved, FILES_SHOWN);
        evidence += &format!("\n\nMeanwhile, in the checkout rather than the run's worktree, these changed: {moved}");
    }
    let failing = failure::describe(&state.plan, &judgement.verdicts(), LINES_SHOWN);
    if !failing.is_empty() {
        evidence = format!("{evidence}\n\n{failing}").trim_start().to_owned();
    }
    let (summary, question) = match snapshot.changes.is_empty() {
        true => ("nothing differs from the base", "Nothing differs from the base, so there is no work to judge."),
        false => ("the pass changed nothing", "This pass changed nothing, and the checks are still not green."),
    };
    let mut choices = vec![Choice::retry(), Choice::stop()];
    // An earlier task may have done it, and the rest of the list waits.
    if snapshot.changes.is_empty() && state.start.member.is_some() && !state.is_excused(&done_already()) {
        let excuses = vec![Excuse { key: done_already(), label: String::new() }];
        choices.push(Choice::new("accept", "the task is done already", Effect::Excuse { excuses, adopt: None }));
    }
    Gate {
        name: "no-change".into(),
        summary: summary.into(),
        question: format!("{question} Try again?"),
        evidence,
        choices,
    }
}

pub fn done_already() -> FindingKey {
    FindingKey::Doubt("done already".into())
}

/// A green that the user sent back, and that the agent left as it was.
pub fn comment_ignored(state: &RunState, judgement: &Judgement) -> Option<Gate> {
    let now = &judgement.snapshot;
    let sent_back = state.earlier_passes().rfind(|earlier| earlier.is_sent_back_by_the_user)?;
    let key = FindingKey::Doubt(format!("pass {} left as it was", sent_back.snapshot.pass));
    (sent_back.snapshot.tree == now.tree && !state.is_excused(&key)).then(|| {
        let excuses = vec![Excuse { key, label: "accepted with no change after the review comment".into() }];
        let accept = Choice::new("accept", "take the change as it was", Effect::Excuse { excuses, adopt: None });
        Gate {
            summary: "the change is as it was when it was sent back".into(),
            question: "You sent this change back, and the agent left it as it was. Try again?".into(),
            choices: vec![Choice::retry(), Choice::stop(), accept],
            ..no_change(state, judgement)
        }
    })
}

pub fn repeat(state: &RunState, judgement: &Judgement) -> Option<Gate> {
    let signature = |judgement: &Judgement| {
        let results = judgement.results(Purpose::Snapshot).into_iter().filter(|result| !result.outcome.is_green());
        results.map(|result| (result.name.clone(), result.outcome.signature.clone())).collect::<Vec<_>>()
    };
    let now = signature(judgement);
    let is_alike = |earlier: &&Judgement| {
        !now.is_empty() && (signature(earlier) == now || super::likely_failures::is_repeated(earlier, judgement))
    };
    let earlier = state.earlier_passes().rfind(is_alike)?.snapshot.pass;
    Some(Gate {
        name: "repeat".into(),
        summary: format!("the same failure as on pass {earlier}"),
        question: format!("Pass {} failed just as pass {earlier} did. Try again?", judgement.snapshot.pass),
        evidence: failure::describe(&state.plan, &judgement.results(Purpose::Snapshot), 2 * LINES_SHOWN),
        choices: vec![Choice::retry(), Choice::stop()],
    })
}

pub fn users_own(gate: &UserGate, evidence: &str) -> Gate {
    let fired = format!("`{}` did not exit 0", text::clip(&text::one_line(&gate.run), 100));
    Gate {
        name: gate.name.clone(),
        summary: if gate.question.is_empty() { fired.clone() } else { gate.question.clone() },
        question: if gate.question.is_empty() { format!("{fired}. Go on?") } else { gate.question.clone() },
        evidence: if evidence.trim().is_empty() { fired } else { text::last_lines(evidence, 2 * LINES_SHOWN) },
        choices: vec![Choice::new("continue", "go on with the judgement", Effect::Continue), Choice::stop()],
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::plan::Pattern;

    #[test]
    fn a_flood_of_files_fits_a_screen() {
        let file = |number| Change {
            path: format!("junk/{}/{number}", number % 100).as_str().into(),
            added: 1,
            ..Change::default()
        };
        let mut changes: Vec<_> = (0..10_000).map(file).collect();
        changes.push(Change { path: "notes.txt".into(), added: 2, ..Change::default() });
        let gate = bounds(&Limits { allow: vec![Pattern::new("src")], ..Limits::default() }, &changes).unwrap();
        assert_eq!(
            gate.evidence,
            "junk/  10000 files, 10000 lines, such as junk/0/0  not among the allowed paths\n\
             notes.txt +2  not among the allowed paths"
        );
    }
}
