//! The part of an output that shows what went wrong: the first failures, with their assertion and trace.

use std::sync::LazyLock;

use regex::Regex;

use super::runner::Runners;
use super::signature::{Masks, is_frame, is_progress};
use crate::model::check::Failure;
use crate::model::text::{clip, count, listed, printable};

/// Failures whose text is kept: this many in all, and as many again that are new or are the first of their test.
pub const DETAILED: usize = 15;
const FAILURES_SHOWN: usize = 5;
/// Of the frames in the part of a trace that is cut.
const MOST_FRAMES_KEPT: usize = 20;
const FAILURE_LINES: usize = 50;
const LISTED_LINES: usize = 10;
const OUTPUT_LINES: usize = 70;
const WIDTH: usize = 400;

/// One failure's text, without the frames of libraries and runners.
pub fn detail<'a>(lines: impl Iterator<Item = &'a str>, masks: &Masks) -> String {
    let mut lines: Vec<_> = lines.filter(|line| !is_foreign_frame(line, masks.runners)).collect();
    if lines.len() > FAILURE_LINES / 2 {
        lines = without_long_listings(&lines);
    }
    // The assertion must survive the cut, even with pages of captured output after it.
    if let Some(at) = lines.iter().position(|line| line.starts_with('-') && line.contains(" Captured ")) {
        let captured = shorten(&lines.split_off(at), 3, 12, masks);
        return [shorten(&lines, 15, FAILURE_LINES - 15, masks), captured].join("\n");
    }
    shorten(&lines, FAILURE_LINES / 2, FAILURE_LINES / 2, masks)
}

/// Where `>` marks the failing line in a listing of source, keeps only the last few lines above it.
fn without_long_listings<'a>(lines: &[&'a str]) -> Vec<&'a str> {
    let mut kept: Vec<&str> = Vec::new();
    for &line in lines {
        if line.starts_with("> ") {
            let listing = kept.iter().rev().take_while(|it| it.is_empty() || it.starts_with("    ")).count();
            if listing > LISTED_LINES + 2 {
                kept.splice(kept.len() - listing..kept.len() - LISTED_LINES, ["    …"]);
            }
        }
        kept.push(line);
    }
    kept
}

pub fn of_failures(failures: &[Failure]) -> String {
    let (shown, rest) = failures.split_at(failures.len().min(FAILURES_SHOWN));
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
    let cut = &lines[head..lines.len() - tail];
    let frames: Vec<_> = project_frames(cut, masks).iter().map(|&at| show(&cut[at])).collect();
    let apart = if frames.is_empty() { "" } else { ", with these frames of the project:" };
    let gap = [format!("… {}{apart}", count(cut.len(), "more line"))].into_iter().chain(frames);
    let gap = gap.chain((!apart.is_empty()).then(|| "…".to_owned()));
    let shown = lines[..head].iter().map(show).chain(gap).chain(lines[lines.len() - tail..].iter().map(show));
    shown.collect::<Vec<_>>().join("\n")
}

/// The lines that name a place in the project, each with its line of source: the one that `>` marks above it, else the
/// one that is indented below it.
fn project_frames(lines: &[&str], masks: &Masks) -> Vec<usize> {
    static PLACE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?-u)(?:^|[ ("])[\w-][\w./-]*\.[a-z]{1,6}(?::[0-9]+|", line [0-9]+)"#).expect("a valid pattern")
    });
    let is_a_librarys =
        |line: &str| masks.runners.any(|runner| runner.library_paths.iter().any(|it| line.contains(it)));
    let indent = |line: &str| line.len() - line.trim_start().len();
    let (mut kept, mut frames, mut marked) = (Vec::new(), 0, None);
    for (at, line) in lines.iter().enumerate() {
        if is_a_librarys(line) {
            marked = None;
        } else if line.starts_with('>') {
            marked = Some(at);
        } else if frames < MOST_FRAMES_KEPT && PLACE.is_match(&masks.relative(line)) {
            let is_source_below = marked.is_none() && lines.get(at + 1).is_some_and(|next| indent(next) > indent(line));
            kept.extend(marked.take().into_iter().chain([at]).chain(is_source_below.then_some(at + 1)));
            frames += 1;
        }
    }
    kept.dedup();
    kept
}
