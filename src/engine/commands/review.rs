//! Reads a run for others to see: its diffs, in bounded memory, and nothing that must stay on this machine.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use serde_json::Value;

use crate::engine::workspace::{Workspace, ignored_in};
use crate::engine::worktree::pool;
use crate::engine::worktree::provision::learn_secrets;
use crate::git::Repo;
use crate::model::change::Change;
use crate::model::event::Entry;
use crate::model::id::ObjectId;
use crate::model::patch::Diff;
use crate::model::review::Review;
use crate::model::state::RunState;
use crate::model::text;
use crate::rules::budget;
use crate::secrets::{Masker, is_token};
use crate::store::record::Record;
use crate::store::secrets;
use crate::sys::dirs;

/// The most that one diff shows.
#[derive(Clone, Copy)]
struct DiffLimits {
    files: usize,
    lines: usize,
    lines_of_a_file: usize,
}

const WHOLE: DiffLimits = DiffLimits { files: 300, lines: 4000, lines_of_a_file: 800 };
const STEP: DiffLimits = DiffLimits { files: 20, lines: 200, lines_of_a_file: 100 };
const MOST_STEPS: usize = 10;
const LONGEST_LINE: usize = 300;
/// Of a lockfile, which nobody reads and which would crowd the rest out.
const LINES_OF_AN_UNCOUNTED_FILE: usize = 40;

pub struct Reviewer<'a> {
    record: &'a Record,
    repo: Arc<Repo>,
    masker: Arc<Masker>,
    /// Directories of this machine, innermost first, each with what stands in for it.
    places: Vec<(String, &'static str)>,
    hidden_commands: Vec<String>,
}

impl<'a> Reviewer<'a> {
    pub fn new(workspace: &Workspace, record: &'a Record) -> Result<Self> {
        let (plan, layout) = (&record.state.plan, &workspace.layout);
        let repo = workspace.for_run(&record.directory).checkout;
        learn_secrets(repo.root(), &ignored_in(&repo, &plan.outputs)?, plan);

        let worktrees = pool::places(workspace).map(|(root, _)| root);
        let roots = [layout.maker(&record.directory), repo.root().to_owned(), workspace.here.root().to_owned()];
        let mut places: Vec<(PathBuf, _)> = worktrees.chain(roots).map(|root| (root, ".")).collect();
        places.extend([(repo.common_dir().to_owned(), ".git"), (layout.private().to_owned(), "…")]);
        places.extend(dirs::home().map(|home| (home, "~")));
        places.retain(|(place, _)| place != Path::new("/"));
        places.sort_by_key(|(place, _)| std::cmp::Reverse(place.as_os_str().len()));
        let spelled = |place: &Path| place.to_string_lossy().trim_end_matches('/').to_owned();

        let commands = |hidden: bool| {
            plan.checks
                .iter()
                .chain(&plan.other_checks)
                .filter(move |it| it.hidden == hidden)
                .map(|it| it.run.to_string())
        };
        // A bare program's name, or the start of a visible command, gives nothing away.
        let is_telling = |it: &String| it.contains([' ', '/']) && !commands(false).any(|visible| visible.contains(it));
        Ok(Self {
            record,
            masker: secrets::masker(),
            places: places.iter().map(|(place, shown)| (spelled(place), *shown)).collect(),
            hidden_commands: commands(true).filter(is_telling).collect(),
            repo,
        })
    }

    pub fn review(&self) -> Result<Review> {
        let state = &self.record.state;
        let trees = trees(state);
        let step = |index: usize| {
            let (old, new) = (trees[index], trees[index + 1]);
            Some((index, self.diff(old, new, &self.repo.changes(old, new).ok()?, STEP).ok()?))
        };
        let snapshots = state.judgements.len();
        let steps = (snapshots.saturating_sub(MOST_STEPS)..snapshots).filter(|_| snapshots > 1).filter_map(step);
        let entries = self.record.entries().iter().map(|entry| {
            let mut event = serde_json::to_value(&entry.event)?;
            self.scrub_all(&mut event);
            Ok(Entry { at: entry.at, event: serde_json::from_value(event)? })
        });
        Ok(Review { entries: entries.collect::<Result<_>>()?, diff: self.whole_diff(), steps: steps.collect() })
    }

    /// `None` where the run's commits are gone.
    pub fn whole_diff(&self) -> Option<Diff> {
        let state = &self.record.state;
        self.diff(&state.start.base_tree, state.head_tree(), state.changes(), WHOLE).ok()
    }

    fn diff(&self, old: &ObjectId, new: &ObjectId, changes: &[Change], limits: DiffLimits) -> Result<Diff> {
        let shown = &changes[..changes.len().min(limits.files)];
        let counted: Vec<_> = budget::counted(&self.record.state.plan.limits, shown).map(|it| &it.path).collect();
        // The smallest first, so that a few huge files cannot push the others out.
        let mut by_size: Vec<_> = shown.iter().enumerate().collect();
        by_size.sort_by_key(|(_, change)| change.lines());
        let (mut files, mut lines_left) = (vec![Default::default(); shown.len()], limits.lines);
        for (index, change) in by_size {
            let most =
                if counted.contains(&&change.path) { limits.lines_of_a_file } else { LINES_OF_AN_UNCOUNTED_FILE };
            let mut patch = self.repo.patch(old, new, change, most.min(lines_left))?;
            if patch.lines.iter().any(|line| line.text.contains("PRIVATE KEY") && line.text.contains("-----")) {
                patch.lines.clear();
                patch.notes.push("not shown, since it holds a private key".into());
            }
            patch.name = self.scrub(&patch.name);
            for line in &mut patch.lines {
                line.text = text::clip(&spelled_out(&self.scrub(&line.text)), LONGEST_LINE);
            }
            lines_left = lines_left.saturating_sub(patch.lines.len());
            files[index] = patch;
        }
        Ok(Diff { files, more_files: changes.len() - shown.len() })
    }

    fn scrub_all(&self, value: &mut Value) {
        // Ids and the names of variants must still parse, and a secret that stood alone was masked as it was stored.
        let is_keyword =
            |text: &str| text.bytes().all(|it| it.is_ascii_lowercase() || it.is_ascii_digit() || it == b'-');
        match value {
            Value::String(text) if !is_keyword(text) => *text = text::printable(&self.scrub(text)),
            Value::Array(items) => items.iter_mut().for_each(|item| self.scrub_all(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.scrub_all(field)),
            _ => {}
        }
    }

    fn scrub(&self, text: &str) -> String {
        let text = self.hidden_commands.iter().fold(text.to_owned(), |text, it| text.replace(it, "[a hidden check]"));
        let text = self.places.iter().fold(text, |text, (place, shown)| without_place(&text, place, shown));
        without_tokens(&self.masker.text(&text))
    }
}

/// The base's tree, then each snapshot's.
fn trees(state: &RunState) -> Vec<&ObjectId> {
    [&state.start.base_tree].into_iter().chain(state.judgements.iter().map(|it| &it.snapshot.tree)).collect()
}

/// A reviewer should see that code holds a character which would hide or reorder its neighbours.
fn spelled_out(line: &str) -> String {
    let spell = |it: char| if it != '\t' && text::is_unsafe(it) { it.escape_default().to_string() } else { it.into() };
    if line.contains(text::is_unsafe) { line.chars().map(spell).collect() } else { line.to_owned() }
}

fn is_word_part(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '-')
}

/// Only where `place` starts a path and is whole in it: `/root` is not in `src/root` or `/rooted`.
fn without_place(text: &str, place: &str, shown: &str) -> String {
    let (mut kept, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once(place) {
        let is_inside_a_path = before.ends_with(is_word_part) && place.matches('/').count() == 1;
        kept += before;
        kept += if is_inside_a_path || after.starts_with(is_word_part) { place } else { shown };
        rest = after;
    }
    kept + rest
}

/// The report may be made where the run's variables are not set, so keys are also known by their shape.
fn without_tokens(text: &str) -> String {
    let pieces = text.split_inclusive(|it| !is_word_part(it) && it != '.').flat_map(|piece| {
        let (word, after) = piece.split_at(piece.trim_end_matches(|it| !is_word_part(it)).len());
        [if is_token(word) && word.contains(|it: char| it.is_ascii_digit()) { "[secret]" } else { word }, after]
    });
    pieces.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_directory_is_replaced_only_where_it_is_one() {
        assert_eq!(without_place("/root/a src/root /rooted '/root'", "/root", "~"), "~/a src/root /rooted '~'");
        assert_eq!(without_place("-I/home/dev/include", "/home/dev", "~"), "-I~/include");
    }
}
