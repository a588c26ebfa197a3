//! The screen: the runs, the selected one's pane, and the keys.

use std::time::Duration;

use jiff::Timestamp;
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Paragraph, Row, Table};

use super::panes::{self, for_exit, for_verdict};
use super::view::{Mode, Order, PANES, Pane, View, can_resume};
use crate::model::agent::dollars;
use crate::model::check::Verdict;
use crate::model::text::{count, one_line};
use crate::store::run_index::{AGENT_AT_WORK, Listing, RunIndex};
use crate::store::run_list::RunList;
use crate::store::summary::Summary;
use crate::ui::{outcome, run_list, theme};

const BAR: u64 = 6;
const MESSAGE_STAYS: Duration = Duration::from_secs(15);

pub fn draw(frame: &mut Frame<'_>, run_index: &RunIndex, view: &mut View) {
    let area = frame.area();
    let asking = if area.height < 4 { Vec::new() } else { asking(view, area) };
    let wanted = run_index.runs.len().max(1).min(usize::from(area.height) * 3 / 10).max(1) as u16 + 1;
    // In a small window, the question being answered matters more than the other runs.
    let runs = if area.height < 16 && !asking.is_empty() { 0 } else { wanted };
    let last_lines = message(view, area).unwrap_or_else(|| vec![keys(run_index, view, area.width)]);
    let list = view.selected(run_index).and_then(|listing| run_index.list_of(&listing.summary));
    let heading: Vec<_> = [headline(run_index)].into_iter().chain(list.as_ref().map(list_line)).collect();
    let heights = [
        if area.height >= 8 { heading.len() as u16 } else { 0 },
        runs,
        u16::from(area.height >= 6),
        0,
        asking.len() as u16,
        last_lines.len() as u16,
    ];
    let mut constraints = heights.map(Constraint::Length);
    constraints[3] = Constraint::Fill(1);
    let [title, runs, tabs, pane, question, footer] = Layout::vertical(constraints).areas(area);

    frame.render_widget(Paragraph::new(heading), title);
    if run_index.runs.is_empty() {
        let empty = Line::from_iter([" No runs yet. Start one: ".into(), "git loop start SPEC --agent NAME".cyan()]);
        frame.render_widget(empty, runs);
    } else {
        draw_runs(frame, runs, run_index, list.as_ref(), view);
    }
    if let Some(listing) = view.selected(run_index) {
        let waits_for =
            list.as_ref().and_then(|all| all.task(&listing.summary.run)).map_or(&[][..], |it| &it.waits_for);
        draw_pane(frame, [tabs, pane], listing, waits_for, view);
    }
    if let (Mode::Answering { .. }, Some(typed), true) = (&view.mode, asking.last(), question.height > 0) {
        frame.set_cursor_position((question.x + typed.width() as u16, question.bottom() - 1));
    }
    frame.render_widget(Paragraph::new(asking), question);
    frame.render_widget(Paragraph::new(last_lines), footer);
}

fn headline(run_index: &RunIndex) -> Line<'static> {
    let summaries = || run_index.runs.iter().map(|listing| &listing.summary);
    let mut spans = vec![" git loop".bold(), format!("  {}", count(run_index.runs.len(), "run")).into()];
    let tallies = [
        (run_index.runs.iter().filter(|it| it.activity.is_some()).count(), "going on", Style::new()),
        (summaries().filter(|it| it.queued).count(), "queued", Style::new()),
        (summaries().filter(|it| it.waiting).count(), "waiting", Style::new()),
        (summaries().filter(|it| it.gate.is_some()).count(), "at a gate", Style::new().yellow().bold()),
        (run_index.damaged.len(), "unreadable (see git loop list)", Style::new().red()),
    ];
    for (number, what, style) in tallies.into_iter().filter(|(number, ..)| *number > 0) {
        spans.extend([" · ".dim(), Span::styled(format!("{number} {what}"), style)]);
    }
    if let Some(cost) = summaries().filter_map(|it| it.usage.total.cost).reduce(|sum, cost| sum + cost) {
        spans.extend([" · ".dim(), cents(cost).into()]);
    }
    spans.into()
}

/// The selected run's list.
fn list_line(all: &RunList) -> Line<'static> {
    let mut line = Line::from_iter([
        format!(" {}", one_line(&all.list.name)).bold(),
        format!("  {}", run_list::progress(all)).into(),
    ]);
    line.extend(run_list::next_command(all).into_iter().flat_map(|next| [" · ".dim(), one_line(&next).cyan()]));
    line
}

fn draw_runs(frame: &mut Frame<'_>, area: Rect, run_index: &RunIndex, list: Option<&RunList>, view: &mut View) {
    // Only the rows in sight are built, since there may be thousands.
    let (height, selected) = (usize::from(area.height.saturating_sub(1)).max(1), view.table.selected().unwrap_or(0));
    let latest_start = selected.min(run_index.runs.len().saturating_sub(height));
    let first = view.table.offset().min(latest_start).max((selected + 1).saturating_sub(height));
    *view.table.offset_mut() = first;

    let longest = run_index.runs.iter().map(|listing| listing.summary.run.len()).max().unwrap_or(0);
    let name = (longest as u16).clamp(4, (area.width / 4).max(8)) + 2;
    // Columns that do not fit are dropped from the right.
    let columns = [("  run", name), ("state", 15), ("pass", 5), ("tests", 10), ("budget", 16), ("cost", 7), ("for", 7)];
    let ends = columns.iter().scan(0, |end, (_, width)| Some(std::mem::replace(end, *end + width + 1) + width));
    let fitting = ends.filter(|end| *end <= area.width).count().max(2);
    let columns = columns.iter().copied().take(fitting).chain([("spec", 0)].into_iter().filter(|_| area.width >= 100));
    let widths = columns.clone().map(|(_, it)| if it == 0 { Constraint::Fill(1) } else { Constraint::Length(it) });

    let rows = run_index.runs.iter().enumerate().skip(first).take(height).map(|(index, listing)| {
        let summary = &listing.summary;
        let name = match index == selected {
            true => Line::from_iter(["▸ ".cyan(), shortened(&summary.run, name - 2).bold().reversed()]),
            false => format!("  {}", shortened(&summary.run, name - 2)).into(),
        };
        let task = list.and_then(|all| all.task(&summary.run));
        let standing = || task.map_or_else(|| outcome::standing_with_gate(summary), run_list::standing);
        let state = listing.activity.map_or_else(|| one_line(&standing()), String::from);
        let since = Timestamp::now().duration_since(summary.updated_at).as_secs().max(0);
        let cells: [Line<'_>; 7] = [
            name,
            Span::styled(
                state,
                if summary.queued || summary.waiting { Style::new().dim() } else { for_exit(summary.exit) },
            )
            .into(),
            format!("{}/{}", pass_under_way(listing), summary.max_passes).into(),
            tests(summary).into(),
            budget_bar(summary),
            summary.usage.total.cost.map(cents).unwrap_or_default().into(),
            if since < 10 { format!("{since}s") } else { theme::duration(since as f64) }.dim().into(),
        ];
        Row::new(cells.into_iter().take(fitting).chain([one_line(&summary.title).dim().into()]))
    });
    frame.render_widget(Table::new(rows, widths).header(Row::new(columns.map(|(name, _)| name)).dim()), area);
}

/// Cut in the middle, since the runs of a race differ only at the end.
fn shortened(name: &str, most: u16) -> String {
    let (name, most): (Vec<char>, usize) = (one_line(name).chars().collect(), most.into());
    if name.len() <= most {
        return name.into_iter().collect();
    }
    name[..(most - 1) / 2].iter().chain(&['…']).chain(&name[name.len() - most / 2..]).collect()
}

fn cents(cost: f64) -> String {
    dollars(if cost < 0.1 { cost } else { (cost * 100.0).round() / 100.0 })
}

fn pass_under_way(listing: &Listing) -> u32 {
    listing.summary.passes + u32::from(listing.activity == Some(AGENT_AT_WORK))
}

/// The worst verdict among the latest results.
fn tests(summary: &Summary) -> Span<'static> {
    let with = |verdict| summary.checks.iter().filter(move |check| check.verdict == verdict);
    let verdicts = [Verdict::Red, Verdict::Inconclusive, Verdict::Green];
    let Some(worst) = verdicts.into_iter().find(|&verdict| with(verdict).next().is_some()) else { return "".into() };
    let said = match (worst, with(Verdict::Red).filter_map(|check| check.failed).sum::<u64>()) {
        (Verdict::Inconclusive, _) => "no verdict".to_owned(),
        (verdict, 0) => verdict.name().to_owned(),
        (_, failed) => format!("{failed} failing"),
    };
    Span::styled(said, for_verdict(worst))
}

fn budget_bar(summary: &Summary) -> Line<'static> {
    let (used, budget) = (summary.changed.lines, summary.budget);
    let filled = used.saturating_mul(BAR).div_ceil(budget.max(1)).min(BAR) as usize;
    let style = if used > budget { Style::new().red() } else { Style::new().cyan() };
    let empty = "░".repeat(BAR as usize - filled);
    Line::from_iter([Span::styled("█".repeat(filled), style), empty.dim(), format!(" {used}/{budget}").into()])
}

fn draw_pane(frame: &mut Frame<'_>, [tabs, area]: [Rect; 2], listing: &Listing, waits_for: &[String], view: &mut View) {
    let (pane, height) = (view.pane(), usize::from(area.height));
    let is_answering = matches!(view.mode, Mode::Answering { .. });
    let width = usize::from(area.width.saturating_sub(1));
    let lines = view.detail.as_ref().map_or_else(Vec::new, |detail| match pane {
        Pane::Status => panes::status(detail, &listing.summary, waits_for, !is_answering, width),
        Pane::Output => panes::output(detail, view.scroll + height + 1, width),
        Pane::Diff => panes::diff(detail, width),
    });
    let spare = lines.len().saturating_sub(height);
    (view.scroll, view.page) = (view.scroll.min(spare), height.saturating_sub(1).max(1));
    let first = if pane == Pane::Output { spare - view.scroll } else { view.scroll };

    let mut heading = Line::from("─".dim());
    for tab in PANES {
        let name = match tab {
            Pane::Status if listing.summary.gate.is_some() => " Gate ".to_owned(),
            _ => format!(" {tab:?} "),
        };
        heading.extend([if tab == pane { name.bold().reversed() } else { name.into() }, "─".dim()]);
    }
    heading.push_span(format!("─ {} ", one_line(&listing.summary.run)).dim());
    let more =
        [(first > 0, " ↑ PgUp "), (first < spare, " ↓ PgDn ")].map(|(is, more)| if is { more } else { "" }).concat();
    let rule = usize::from(tabs.width).saturating_sub(heading.width() + more.chars().count());
    heading.extend(["─".repeat(rule).dim(), more.cyan()]);
    frame.render_widget(heading, tabs);
    let area = Rect { x: area.x + 1, width: width as u16, ..area };
    frame.render_widget(Paragraph::new(lines.into_iter().skip(first).take(height).collect::<Vec<_>>()), area);
}

/// While a gate is being answered: its choices, and the reason so far.
fn asking(view: &View, area: Rect) -> Vec<Line<'static>> {
    let (Mode::Answering { choice: chosen, why }, Some(gate)) = (&view.mode, view.gate()) else { return Vec::new() };
    let has_room = gate.choices.len() * 3 <= usize::from(area.height);
    let choices = panes::choices(gate).into_iter().enumerate().filter(|(index, _)| has_room || index == chosen);
    let mut lines = vec![Line::from("─".repeat(area.width.into()).dim())];
    // Without their letters, since a letter that is typed now goes into the reason.
    let choices = choices.map(|(index, line)| (index, Line::from(line.spans[1..].to_vec())));
    lines.extend(choices.map(|(index, line)| match index == *chosen {
        true => Line::from_iter([" ▸ ".cyan(), line.to_string().bold()]),
        false => format!("   {line}").dim().into(),
    }));
    // The end of a long reason stays in sight.
    let room = usize::from(area.width).saturating_sub(7);
    let mut widths = why.char_indices().rev().scan(0, |used, (at, it)| {
        *used += Span::raw(it.to_string()).width();
        (*used <= room).then_some(at)
    });
    let start = widths.by_ref().last().unwrap_or(why.len());
    lines.push(Line::from_iter([" Why? ".yellow().bold(), why[start..].to_owned().into()]));
    lines
}

/// It takes the place of the keys for a while.
fn message(view: &View, area: Rect) -> Option<Vec<Line<'static>>> {
    let (text, is_bad, _) = view.message.as_ref().filter(|(.., since)| since.elapsed() < MESSAGE_STAYS)?;
    let style = if *is_bad { Style::new().red() } else { Style::new().green() };
    let mut lines = panes::hanging(" ".into(), " ".into(), text, style, area.width.into());
    lines.truncate(usize::from(area.height / 6).max(1));
    Some(lines)
}

fn keys(run_index: &RunIndex, view: &View, width: u16) -> Line<'static> {
    let ask = |question: String| Line::from(format!(" {}", one_line(&question)).yellow().bold());
    let listing = view.table.selected().and_then(|row| run_index.runs.get(row));
    let at_gate = view.gate().is_some();
    let keys = match &view.mode {
        Mode::Confirming(Order::Stop(run)) => return ask(format!("Stop {run}? Its work stays on its branch. [y/N]")),
        Mode::Confirming(Order::Resume(run)) => return ask(format!("Resume {run}? [y/N]")),
        Mode::Overtaken => return ask("That gate was answered elsewhere, so your answer was not sent. [Enter]".into()),
        Mode::Answering { .. } => {
            vec![
                ("Enter", "send", true),
                ("Esc", "cancel", true),
                ("↑↓", "change the choice", true),
                ("Tab", "pane", true),
            ]
        }
        _ => vec![
            ("q", "quit", true),
            ("Enter", "answer", at_gate),
            ("↑↓", "run", listing.is_some()),
            ("Tab", "pane", listing.is_some()),
            (
                "n",
                "next gate",
                run_index.runs.iter().filter(|it| it.summary.gate.is_some()).count() > usize::from(at_gate),
            ),
            ("s", "stop", listing.is_some_and(Listing::is_active)),
            ("r", "resume", listing.is_some_and(can_resume)),
        ],
    };
    let mut line = Line::default();
    for (key, meaning, _) in keys.into_iter().filter(|(.., applies)| *applies) {
        if line.width() + key.chars().count() + meaning.len() + 2 <= width.into() {
            line.extend([format!(" {key} ").cyan(), format!("{meaning}  ").dim()]);
        }
    }
    line
}
