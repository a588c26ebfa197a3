//! A list of runs for a reviewer: one row for each, with how it ended.

use serde::Serialize;

use super::content::{Mark, cell, tone_of};
use super::markdown::{inline, mark, table};
use crate::model::agent::dollars;
use crate::model::review::Review;
use crate::model::state::RunState;
use crate::model::text;
use crate::store::run_list::{ListedRun, RunList};
use crate::store::run_log;
use crate::ui::{outcome, run_list};

#[derive(Serialize)]
pub struct ListReport {
    pub name: String,
    pub title: String,
    pub progress: String,
    pub next: Option<String>,
    pub rows: Vec<TaskRow>,
}

#[derive(Serialize)]
pub struct TaskRow {
    pub title: String,
    pub run: String,
    pub standing: Mark,
    pub lines: u64,
    pub cost: String,
    /// What it waits for, else its `Exit:` line.
    pub remark: String,
}

impl ListReport {
    /// `reviews` has each run as it may leave the machine. With none, the rows have no `Exit:` lines.
    pub fn new(all: &RunList, reviews: &[Review]) -> Self {
        let row = |(index, task): (usize, &ListedRun)| {
            let run = &task.run;
            let state = reviews.get(index).map(|review| RunState::replay(&review.entries));
            let exit_line = state.as_ref().filter(|state| state.exit().is_some()).map(run_log::exit_line);
            let waits =
                (!task.waits_for.is_empty()).then(|| format!("Waits for {}.", text::listed(&task.waits_for, 5)));
            TaskRow {
                title: cell(state.as_ref().map_or(&run.title, |state| &state.plan.title)),
                run: run.run.clone(),
                standing: match task.is_an_outdated_green() {
                    true => Mark { word: run_list::OUTDATED, tone: tone_of(None) },
                    false => Mark { word: outcome::standing(run), tone: tone_of(run.exit) },
                },
                lines: run.changed.lines,
                cost: run.usage.total.cost.map(dollars).unwrap_or_default(),
                remark: cell(&waits.or(exit_line).unwrap_or_default()),
            }
        };
        let is_local = all.most_urgent().run.awaits_step;
        Self {
            name: all.list.name.clone(),
            title: cell(&all.list.title),
            progress: run_list::progress(all),
            // That command has a path of this machine.
            next: run_list::next_command(all).filter(|_| !is_local),
            rows: all.tasks.iter().enumerate().map(row).collect(),
        }
    }

    /// Blocks of Markdown, the first of which is a heading of this level. Each is short enough for a pull request.
    pub(super) fn markdown(&self, level: usize) -> Vec<String> {
        const ROWS_IN_A_BLOCK: usize = 25;
        let next = self.next.as_ref().map(|next| format!(" Next: {}", inline(next))).unwrap_or_default();
        let heading = format!("{} {}\n\n**{}.**{next}", "#".repeat(level), inline(&self.title), inline(&self.progress));
        let row = |it: &TaskRow| {
            [
                inline(&it.title),
                inline(&it.run),
                mark(&it.standing),
                it.lines.to_string(),
                inline(&it.cost),
                inline(&it.remark),
            ]
        };
        let names = ["task", "run", "state", "lines", "cost", "remark"];
        [heading]
            .into_iter()
            .chain(self.rows.chunks(ROWS_IN_A_BLOCK).map(|rows| table(names, rows.iter().map(row))))
            .collect()
    }
}
