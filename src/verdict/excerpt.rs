//! The part of an output that shows what went wrong: the first failures, with their assertion and trace.

use super::runner::Runners;
use super::signature::{Masks, is_frame, is_progress};
use crate::model::check::Failure;
use crate::model::text::{clip, count, listed, printable};

/// Failures whose text is kept.
pub const DETAILED: usize = 5;
const FAILURE_LINES: usize = 50;
const OUTPUT_LINES: usize = 70;
const WIDTH: usize = 400;

/// One failure's text, without the frames of libraries and runners.
pub fn detail<'a>(lines: impl Iterator<Item = &'a str>, masks: &Masks) -> String {
    let mut lines: Vec<_> = lines.filter(|line| !is_foreign_frame(line, masks.runners)).collect();
    // The assertion must survive the cut, even with pages of captured output after it.
    if let Some(at) = lines.iter().position(|line| line.starts_with('-') && line.contains(" Captured ")) {
        let captured = shorten(&lines.split_off(at), 3, 12, masks);
        return [shorten(&lines, 15, FAILURE_LINES - 15, masks), captured].join("\n");
    }
    shorten(&lines, FAILURE_LINES / 2, FAILURE_LINES / 2, masks)
}

pub fn of_failures(failures: &[Failure]) -> String {
    let (shown, rest) = failures.split_at(failures.len().min(DETAILED));
    let mut parts: Vec<_> =
        shown.iter().map(|it| format!("FAILED {}\n{}", printable(it.id.as_str()), it.detail)).collect();
    if !rest.is_empty() {
        parts.push(format!("Also failing: {}", printable(&listed(rest.iter().map(|failure| &failure.id), 20))));
    }
    parts.iter().map(|part| part.trim_end()).collect::<Vec<_>>().join("\n\n")
}

/// For output with no failing test to go by: from its first error on, and its end.
pub fn of_output<'a>(lines: impl Iterator<Item = &'a str>, masks: &Masks) -> String {
    let lines: Vec<_> =
        lines.filter(|line| !is_foreign_frame(line, masks.runners) && !is_progress(line, masks.runners)).collect();
    let from = lines.iter().position(|line| is_error(line)).map_or(lines.len(), |at| at.saturating_sub(4));
    shorten(&lines[from.min(lines.len().saturating_sub(OUTPUT_LINES))..], OUTPUT_LINES - 20, 20, masks)
}

fn is_error(line: &str) -> bool {
    ["error:", "error[", "error ", "Error:", "ERROR", "FAIL", "panic", "Traceback", "Exception", "fatal"]
        .iter()
        .any(|word| line.contains(word))
}

fn is_foreign_frame(line: &str, runners: &Runners) -> bool {
    let is_foreign = || runners.any(|runner| runner.foreign_frames.iter().any(|place| line.contains(place)));
    // An error's properties may open with a brace at the end of its last frame.
    is_frame(line, runners) && !line.ends_with('{') && !line.contains('|') && is_foreign()
}

/// The first and last lines, moved to the margin, with relative paths and no runs of blank lines.
fn shorten(lines: &[&str], head: usize, tail: usize, masks: &Masks) -> String {
    let mut lines: Vec<_> = lines.iter().map(|line| line.trim_end()).skip_while(|line| line.is_empty()).collect();
    lines.dedup_by(|line, previous| line.is_empty() && previous.is_empty());
    lines.pop_if(|line| line.is_empty());
    let indents = lines.iter().filter(|it| !it.is_empty()).map(|it| it.len() - it.trim_start_matches(' ').len());
    let margin = indents.min().unwrap_or(0);
    let show = |line: &&str| clip(&printable(&masks.relative(line.get(margin..).unwrap_or_default())), WIDTH);
    if lines.len() <= head + tail + 1 {
        return lines.iter().map(show).collect::<Vec<_>>().join("\n");
    }
    let gap = format!("… {}", count(lines.len() - head - tail, "more line"));
    let shown = lines[..head].iter().map(show).chain([gap]).chain(lines[lines.len() - tail..].iter().map(show));
    shown.collect::<Vec<_>>().join("\n")
}
