//! What is shown of the selected run, as lines that fit the window.

use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};

use super::view::Detail;
use crate::model::check::Verdict;
use crate::model::exit::Exit;
use crate::model::gate::{Choice, Gate};
use crate::model::patch::LineKind;
use crate::model::text::{clip, count, listed, one_line, printable};
use crate::store::run_log;
use crate::store::summary::Summary;
use crate::ui::outcome;

const LONGEST_LINE: usize = 2000;

pub fn for_exit(exit: Option<Exit>) -> Style {
    match exit {
        Some(Exit::Green) => for_verdict(Verdict::Green).bold(),
        Some(Exit::Cap | Exit::Red | Exit::AgentFailed) => for_verdict(Verdict::Red).bold(),
        Some(_) => for_verdict(Verdict::Inconclusive).bold(),
        None => Style::new(),
    }
}

pub fn for_verdict(verdict: Verdict) -> Style {
    match verdict {
        Verdict::Green => Style::new().green(),
        Verdict::Red => Style::new().red(),
        Verdict::Inconclusive => Style::new().yellow(),
    }
}

/// Other people's text, made safe and broken to `width`, at spaces where it can be.
fn broken(text: &str, width: usize) -> Vec<String> {
    let mut rows = Vec::new();
    for line in printable(text).split('\n') {
        let (mut row, mut used) = (String::new(), 0);
        for character in clip(line, LONGEST_LINE).replace('\t', "    ").chars() {
            let cells = if character.is_ascii() { 1 } else { Span::raw(character.to_string()).width() };
            if used + cells > width && !row.is_empty() {
                let space = row.rfind(' ').filter(|&space| space > row.len() / 2);
                let carried = row.split_off(space.map_or(row.len(), |space| space + 1));
                used = Span::raw(&carried).width();
                rows.push(std::mem::replace(&mut row, carried));
            }
            row.push(character);
            used += cells;
        }
        rows.push(row);
    }
    rows
}

/// `lead` starts the first line and `indent`, of the same width, each further one.
pub fn hanging(
    lead: Span<'static>,
    indent: Span<'static>,
    text: &str,
    style: Style,
    width: usize,
) -> Vec<Line<'static>> {
    let rows = broken(text, width.saturating_sub(lead.width())).into_iter().enumerate();
    rows.map(|(index, row)| {
        Line::from_iter([if index == 0 { &lead } else { &indent }.clone(), Span::styled(row, style)])
    })
    .collect()
}

fn paragraph(text: &str, style: Style, width: usize) -> Vec<Line<'static>> {
    hanging("".into(), "".into(), text, style, width)
}

fn quoted(text: &str, width: usize) -> Vec<Line<'static>> {
    if text.is_empty() { Vec::new() } else { hanging("│ ".dim(), "│ ".dim(), text, Style::new(), width) }
}

pub fn choices(gate: &Gate) -> Vec<Line<'static>> {
    let width = gate.choices.iter().map(|choice| choice.name.len()).max().unwrap_or(0);
    let line = |(letter, choice): (String, &Choice)| {
        let name = if choice.name == letter { String::new() } else { format!("{:<width$}  ", one_line(&choice.name)) };
        Line::from_iter([format!("{letter}  ").cyan().bold(), name.bold(), one_line(&choice.meaning).into()])
    };
    gate.lettered().map(line).collect()
}

/// The open gate or the exit, then the log.
pub fn status(
    detail: &Detail,
    summary: &Summary,
    waits_for: &[String],
    with_choices: bool,
    width: usize,
) -> Vec<Line<'static>> {
    let state = &detail.record.state;
    let mut lines = Vec::new();
    if !waits_for.is_empty() {
        lines.extend(paragraph(&format!("It waits for {}.", listed(waits_for, 8)), Style::new(), width));
    }
    if let Some(gate) = &state.gate {
        // The question and its answers come first, so that long evidence cannot push them out of sight.
        lines.extend(paragraph(&one_line(&gate.question), Style::new().bold(), width));
        for mut choice in choices(gate).into_iter().filter(|_| with_choices) {
            let letter = choice.spans.remove(0);
            lines.extend(hanging(letter, "   ".into(), &choice.to_string(), Style::new(), width));
        }
        lines.extend([Line::default()].into_iter().chain(quoted(&gate.evidence, width)));
    } else {
        let exit = if state.end.is_some() { run_log::exit_line(state) } else { outcome::standing(summary).to_owned() };
        lines.extend(paragraph(&one_line(&exit), for_exit(summary.exit), width));
        if let Some(next) = outcome::next_command(summary).filter(|_| summary.exit.is_some() || summary.awaits_step) {
            lines.extend(hanging("Next: ".into(), "      ".into(), &next, Style::new().cyan(), width));
        }
        lines.extend(state.end.iter().flat_map(|end| quoted(&end.detail, width)));
    }
    lines.push(Line::default());
    for row in run_log::rows(detail.record.entries()).0 {
        let cells: Vec<_> = [row.changed, row.said, row.next].into_iter().filter(|cell| cell != "—").collect();
        let lead = format!("{:<13}", row.pass).dim();
        lines.extend(hanging(lead, " ".repeat(13).into(), &one_line(&cells.join(" · ")), Style::new(), width));
    }
    lines
}

/// The last `most` lines, or a few more.
pub fn output(detail: &Detail, most: usize, width: usize) -> Vec<Line<'static>> {
    if detail.output.is_empty() {
        return vec!["Nothing has been printed yet.".dim().into()];
    }
    let last: Vec<_> = detail.output.lines().rev().take(most).collect();
    // A progress bar redraws its line after a carriage return.
    let as_last_drawn = last.iter().rev().map(|line| line.rsplit('\r').next().unwrap_or_default());
    as_last_drawn.flat_map(|line| paragraph(line, Style::new(), width)).collect()
}

pub fn diff(detail: &Detail, width: usize) -> Vec<Line<'static>> {
    let Some(Some(diff)) = &detail.diff else { return vec!["The run's commits are not here.".dim().into()] };
    if diff.files.is_empty() {
        return vec!["Nothing has changed so far. A pass's edits show here once the agent is done.".dim().into()];
    }
    let mut lines = Vec::new();
    for file in &diff.files {
        lines.push(Line::from_iter([
            one_line(&file.name).bold(),
            format!("  +{}", file.added).green(),
            format!(" −{}  ", file.deleted).red(),
            file.notes.join("; ").dim(),
        ]));
        for line in &file.lines {
            let (sign, style) = match line.kind {
                LineKind::Hunk => ("", Style::new().cyan()),
                LineKind::Context => (" ", Style::new()),
                LineKind::Added => ("+", Style::new().green()),
                LineKind::Deleted => ("-", Style::new().red()),
            };
            lines.extend(hanging(Span::styled(sign, style), " ".into(), &line.text, style, width));
        }
        lines.push(Line::default());
    }
    lines.extend((diff.more_files > 0).then(|| format!("And {}.", count(diff.more_files, "more file")).dim().into()));
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_broken_by_the_cells_that_it_takes() {
        assert_eq!(broken("one two three\x1b[2J", 9), ["one two ", "three"]);
        assert_eq!(broken("日本語です", 5), ["日本", "語で", "す"]);
        assert_eq!(broken("ab", 0), ["a", "b"]);
    }
}
