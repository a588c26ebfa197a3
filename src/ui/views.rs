//! `status` and `list`.

use jiff::Timestamp;

use super::plan::field;
use super::terminal::result_line;
use super::theme::{self, paint, plain};
use super::{outcome, run_list};
use crate::model::agent::dollars;
use crate::model::event::Snapshot;
use crate::model::state::RunState;
use crate::model::text::{self, one_line};
use crate::store::run_list::RunList;
use crate::store::summary::Summary;
use crate::sys::lock::Holder;

/// `edits` are those of a turn that has not been handed in.
pub fn status(state: &RunState, summary: &Summary, edits: Option<&Snapshot>) -> String {
    let title = if summary.title.is_empty() { String::new() } else { format!(": {}", one_line(&summary.title)) };
    let changes = edits.map_or(state.changes(), |edits| &edits.changes);
    let changed = if changes.is_empty() { "nothing".to_owned() } else { text::listed(changes, 8) };
    let is_unjudged = edits.is_some_and(|edits| edits.tree != *state.head_tree());
    let changed = changed + if is_unjudged { ", not judged yet" } else { "" };
    let mut lines = vec![
        paint(theme::STRONG, format!("{}{title}", summary.run)),
        field("started", &plain(format!("{} ago, by {}", ago(summary.started_at), summary.user))),
        field("branch", &plain(format!("{}, from {}", summary.branch, summary.base.short()))),
        field("worktree", &plain(if summary.cleaned { "none here" } else { &summary.worktree })),
        field("passes", &format!("{} of {}", summary.passes, summary.max_passes)),
        field("changed", &plain(format!("{changed}  ({} of {} lines)", summary.changed.lines, summary.budget))),
    ];
    lines.extend(state.latest_results().iter().map(|result| result_line(state, result)));
    lines.extend([String::new(), outcome::describe(state, summary)]);
    lines.join("\n")
}

pub fn running_checks(holders: &[Holder]) -> String {
    if holders.is_empty() {
        return "No check is running here.".into();
    }
    let lines = holders.iter().map(|holder| {
        format!("\n  {}  {}", paint(theme::STRONG, one_line(&holder.what)), plain(one_line(&holder.to_string())))
    });
    format!("Checks running now:{}", lines.collect::<String>())
}

fn ago(time: Timestamp) -> String {
    theme::duration(Timestamp::now().duration_since(time).as_secs_f64())
}

/// Columns as wide as their widest cell. The first row is the heading.
pub fn table(rows: &[Vec<(anstyle::Style, String)>]) -> String {
    let columns = rows.first().map_or(0, Vec::len);
    let widths: Vec<_> =
        (0..columns).map(|at| rows.iter().map(|row| row[at].1.chars().count()).max().unwrap_or(0)).collect();
    let line = |row: &Vec<(anstyle::Style, String)>| {
        let cell = |(at, (style, text)): (usize, &(anstyle::Style, String))| {
            paint(*style, format!("{text:<0$}", if at + 1 == columns { 0 } else { widths[at] + 2 }))
        };
        row.iter().enumerate().map(cell).collect::<String>()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}

type Row = Vec<(anstyle::Style, String)>;

/// The rows under their heading, without the columns in which no row has anything.
pub fn with_heading(names: &[&str], rows: impl Iterator<Item = Row>) -> Vec<Row> {
    let rows: Vec<_> = rows.collect();
    let used: Vec<_> = (0..names.len()).filter(|&at| rows.iter().any(|row| !row[at].1.is_empty())).collect();
    let heading: Row = names.iter().map(|name| (theme::FAINT, (*name).to_owned())).collect();
    [heading].iter().chain(&rows).map(|row| used.iter().map(|&at| row[at].clone()).collect()).collect()
}

/// The cells for its passes, lines and cost.
pub fn figures(run: &Summary) -> [(anstyle::Style, String); 3] {
    let cost = run.usage.total.cost.map(dollars).unwrap_or_default();
    let (passes, lines) =
        (format!("{}/{}", run.passes, run.max_passes), format!("{}/{}", run.changed.lines, run.budget));
    [passes, lines, cost].map(|figure| (theme::PLAIN, figure))
}

/// The runs that are in no list, and then each list.
pub fn list(runs: &[Summary], lists: &[RunList]) -> String {
    if runs.is_empty() {
        return format!("No runs yet. Start one: {}", paint(theme::COMMAND, "git loop start SPEC --agent NAME"));
    }
    let row = |run: &Summary| {
        let [passes, lines, _] = figures(run);
        let (user, updated) =
            ((theme::PLAIN, run.user.clone()), (theme::PLAIN, format!("{} ago", ago(run.updated_at))));
        let state = (theme::for_exit(run.exit), outcome::standing_with_gate(run));
        vec![(theme::STRONG, run.run.clone()), state, passes, lines, user, updated]
    };
    let alone = runs.iter().filter(|run| run.member.is_none()).map(row);
    let alone = table(&with_heading(&["run", "state", "passes", "lines", "user", "updated"], alone));
    let parts = [alone].into_iter().chain(lists.iter().map(run_list::with_title)).filter(|part| !part.is_empty());
    parts.collect::<Vec<_>>().join("\n\n")
}
