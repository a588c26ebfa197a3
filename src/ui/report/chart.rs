//! Bar charts by pass, as the coordinates that the page draws.

use serde::Serialize;

use super::content::Tone;
use crate::model::check::CheckResult;
use crate::model::state::RunState;
use crate::rules::budget;

const WIDTH: f64 = 400.0;
const FLOOR: f64 = 120.0;
const TALLEST: f64 = 96.0;
/// With more, their labels would run together; the latest are shown.
const MOST_PASSES: usize = 14;

#[derive(Serialize)]
pub struct Chart {
    title: String,
    bars: Vec<Bar>,
    /// The height at which the budget is drawn.
    limit: Option<i64>,
}

#[derive(Serialize)]
struct Bar {
    label: String,
    value: String,
    tone: Tone,
    middle: i64,
    left: i64,
    width: i64,
    top: i64,
    height: i64,
}

/// A bar before it is placed. A height of `None` was not measured, and `word` says why.
struct Reading {
    label: String,
    height: Option<u64>,
    word: &'static str,
    tone: Tone,
}

pub fn of(state: &RunState) -> Vec<Chart> {
    let passes: Vec<_> = state.earlier_passes().chain(state.current()).collect();
    let passes = &passes[passes.len().saturating_sub(MOST_PASSES)..];
    if passes.is_empty() {
        return Vec::new();
    }
    let limits = &state.plan.limits;
    let mut failing = vec![failures(state, "base".into(), &state.baseline())];
    let mut lines = vec![Reading { label: "base".into(), height: Some(0), word: "", tone: Tone::Quiet }];
    for judgement in passes {
        let label = judgement.snapshot.pass.to_string();
        failing.push(failures(state, label.clone(), &judgement.verdicts()));
        let used = budget::lines(limits, &judgement.snapshot.changes);
        let tone = if used > limits.budget { Tone::Bad } else { Tone::Quiet };
        lines.push(Reading { label, height: Some(used), word: "", tone });
    }
    vec![
        place("Failing tests, by pass".into(), failing, None),
        place(format!("Changed lines, against the budget of {}", limits.budget), lines, Some(limits.budget)),
    ]
}

fn failures(state: &RunState, label: String, results: &[&CheckResult]) -> Reading {
    let not_green = || results.iter().filter(|result| !result.outcome.is_green());
    let visible = not_green().map(|result| state.plan.visible(result));
    let failed: u64 = visible.map(|it| it.outcome.failed.unwrap_or(0).max(it.outcome.failures.len() as u64)).sum();
    let (height, word, tone) = match (failed, not_green().count()) {
        _ if results.is_empty() => (None, if state.passes() < 6 { "not run" } else { "–" }, Tone::Quiet),
        (_, 0) => (Some(0), "", Tone::Good),
        // A build error or a linter: a zero here would read as a pass.
        (0, _) => (None, "✗", Tone::Bad),
        _ => (Some(failed), "", Tone::Bad),
    };
    Reading { label, height, word, tone }
}

fn place(title: String, readings: Vec<Reading>, limit: Option<u64>) -> Chart {
    let highest = readings.iter().filter_map(|reading| reading.height).chain(limit).max().unwrap_or(0).max(1);
    let scaled = |value: u64| (value as f64 / highest as f64 * TALLEST).round();
    let slot = WIDTH / readings.len() as f64;
    let width = (slot * 0.6).min(44.0);
    let bars = readings.into_iter().enumerate().map(|(index, reading)| {
        let (middle, height) = (slot * (index as f64 + 0.5), reading.height.map_or(0.0, |it| scaled(it).max(2.0)));
        Bar {
            label: reading.label,
            value: reading.height.map_or(reading.word.into(), |value| value.to_string()),
            tone: reading.tone,
            middle: middle as i64,
            left: (middle - width / 2.0) as i64,
            width: width as i64,
            top: (FLOOR - height) as i64,
            height: height as i64,
        }
    });
    Chart { title, bars: bars.collect(), limit: limit.map(|limit| (FLOOR - scaled(limit)) as i64) }
}
