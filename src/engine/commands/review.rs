//! Reads a run for others to see: its diffs, in bounded memory, and nothing that must stay on this machine.

use std::sync::Arc;

use anyhow::Result;

use crate::engine::masking::{self, MaskedRun};
use crate::engine::workspace::Workspace;
use crate::git::Repo;
use crate::model::change::Change;
use crate::model::event::Entry;
use crate::model::id::ObjectId;
use crate::model::patch::Diff;
use crate::model::review::Review;
use crate::model::text;
use crate::rules::budget;
use crate::store::record::Record;
use crate::store::secrets;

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
    masked: MaskedRun,
}

impl<'a> Reviewer<'a> {
    pub fn new(workspace: &Workspace, record: &'a Record) -> Result<Self> {
        let repo = workspace.for_run(&record.directory).checkout;
        Ok(Self { record, repo, masked: masking::for_others(workspace, record)? })
    }

    pub fn review(&self) -> Result<Review> {
        let state = &self.record.state;
        let step = |index: usize| {
            let (base, new) = (state.base_tree_of(index), &state.judgements[index].snapshot.tree);
            let last = index.checked_sub(1).filter(|&last| state.base_tree_of(last) == base);
            let old = last.map_or(base, |last| &state.judgements[last].snapshot.tree);
            Some((index, self.diff(old, new, &self.repo.changes(old, new).ok()?, STEP).ok()?))
        };
        let snapshots = state.judgements.len();
        let steps = (snapshots.saturating_sub(MOST_STEPS)..snapshots).filter(|_| snapshots > 1).filter_map(step);
        Ok(Review { diff: self.whole_diff(), steps: steps.collect(), ..self.without_diffs()? })
    }

    pub fn without_diffs(&self) -> Result<Review> {
        let entries =
            self.masked.entries.iter().map(|entry| {
                Ok(Entry { at: entry.at, event: secrets::with_each_text(&entry.event, text::printable)? })
            });
        Ok(Review { entries: entries.collect::<Result<_>>()?, diff: None, steps: Vec::new() })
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
            patch.name = self.masked.masker.name(&patch.name);
            for line in &mut patch.lines {
                line.text = text::clip(&spelled_out(&self.masked.masker.text(&line.text)), LONGEST_LINE);
            }
            lines_left = lines_left.saturating_sub(patch.lines.len());
            files[index] = patch;
        }
        Ok(Diff { files, more_files: changes.len() - shown.len() })
    }
}

/// A reviewer should see that code holds a character which would hide or reorder its neighbours.
fn spelled_out(line: &str) -> String {
    let spell = |it: char| if it != '\t' && text::is_unsafe(it) { it.escape_default().to_string() } else { it.into() };
    if line.contains(text::is_unsafe) { line.chars().map(spell).collect() } else { line.to_owned() }
}
