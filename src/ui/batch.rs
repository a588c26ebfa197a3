//! A batch as it goes, a line for each thing that happens, and the table that closes it.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::json;

use super::console::Console;
use super::terminal::Terminal;
use super::theme::{self, paint, plain};
use super::{gate, outcome, views};
use crate::model::agent::dollars;
use crate::model::event::{Event, Purpose};
use crate::model::exit::Exit;
use crate::model::progress::{Observer, Progress};
use crate::model::state::RunState;
use crate::model::text::{self, clip, one_line, shell_word};
use crate::rules::failure;
use crate::store::summary::Summary;

pub struct BatchView {
    terminal: Terminal,
    longest_name: AtomicUsize,
}

impl BatchView {
    pub fn new(console: Console) -> Self {
        Self { terminal: Terminal::new(console.json), longest_name: AtomicUsize::new(0) }
    }
}

impl Observer for BatchView {
    fn event(&self, event: &Event, state: &RunState) {
        let run = &state.start.run;
        let short = |text: &str| plain(clip(&one_line(text), 200));
        let news = match event {
            Event::Started(start) => {
                let is_first = self.longest_name.fetch_max(run.chars().count(), Ordering::Relaxed) == 0;
                if is_first && !start.left_out.is_empty() {
                    let left_out = text::listed(&start.left_out, 8);
                    let warning = format!("Left out, as uncommitted: {left_out} (--dirty takes them in)");
                    self.terminal.say(&paint(theme::WARY, warning));
                }
                for note in &start.plan.notes {
                    self.terminal.say(&short(&format!("{run}: {note}")));
                }
                return;
            }
            Event::Tried(trial) if matches!(trial.request.purpose, Purpose::Baseline | Purpose::Snapshot) => {
                let when = if state.passes() == 0 { "baseline".into() } else { format!("pass {}", state.passes()) };
                short(&format!("{when}: {}", failure::summary(&state.plan, &trial.results.iter().collect::<Vec<_>>())))
            }
            Event::PassBegan { pass } => {
                paint(theme::FAINT, format!("pass {pass} of {} begins", state.plan.max_passes))
            }
            Event::AgentRan(turn) if turn.limit.is_some() => plain("waits for a usage limit to lift"),
            Event::GateOpened(gate) => {
                if !state.plan.answers.contains_key(&gate.name) {
                    self.terminal.console.ring();
                }
                format!("{} {}", paint(theme::WARY, format!("gate: {}.", gate.name)), short(&gate.summary))
            }
            Event::Answered(answer) => short(&format!("answered {}: {}", answer.choice, answer.why)),
            Event::Ended(end) => paint(theme::for_exit(Some(end.exit)), end.exit.name()) + &short(&end.line),
            _ => return,
        };
        let width = self.longest_name.load(Ordering::Relaxed);
        self.terminal.say(&format!("{}  {news}", paint(theme::STRONG, format!("{run:<width$}"))));
    }

    fn progress(&self, progress: Progress<'_>) {
        self.terminal.progress(progress);
    }
}

pub struct Standing<'a> {
    pub state: &'a RunState,
    pub summary: &'a Summary,
    pub won: bool,
    /// Another run won its race.
    pub lost: bool,
    pub error: Option<&'a str>,
}

/// Each open gate and each fault, then the table.
pub fn conclude(runs: &[Standing<'_>], console: Console) {
    for Standing { state, summary, error, lost, .. } in runs {
        let detail = state.end.as_ref().filter(|end| end.exit != Exit::Cap && !lost).map(|end| end.detail.as_str());
        if let Some(open) = &state.gate {
            console.say(&format!("\n{}", gate::describe(state, open)));
        } else if let Some(said) = error.or(detail).filter(|said| !said.is_empty()) {
            console.say(&format!(
                "\n{}\n{}",
                paint(theme::BAD, &summary.run),
                theme::quoted(&text::last_lines(said, 8))
            ));
        }
    }
    console.say(&format!("\n{}", table(runs)));
    if console.json {
        let with_outcome = |run: &Standing<'_>| {
            let mut object = json!(run.summary);
            (object["won"], object["error"]) = (run.won.into(), run.error.into());
            object
        };
        super::json::print(json!({"runs": runs.iter().map(with_outcome).collect::<Vec<_>>()}));
    }
}

fn table(runs: &[Standing<'_>]) -> String {
    let has_costs = runs.iter().any(|run| run.summary.usage.total.cost.is_some());
    let row = |&Standing { state, summary, won, lost, .. }: &Standing<'_>| {
        let standing = outcome::standing_with_gate(summary) + if won { ", won" } else { "" };
        let next = match lost {
            true => Some(format!("git loop clean {}", shell_word(&summary.run))),
            false => outcome::next_command(state, summary),
        };
        vec![
            (theme::STRONG, summary.run.clone()),
            (theme::for_exit(summary.exit), standing),
            (theme::PLAIN, format!("{}/{}", summary.passes, summary.max_passes)),
            (theme::PLAIN, format!("{}/{}", summary.changed.lines, summary.budget)),
            (theme::PLAIN, summary.usage.total.cost.map(dollars).unwrap_or_default()),
            (theme::COMMAND, next.unwrap_or_default()),
        ]
    };
    let heading = ["run", "state", "passes", "lines", "cost", "next"].map(|name| (theme::FAINT, name.to_owned()));
    let mut rows: Vec<_> = [heading.to_vec()].into_iter().chain(runs.iter().map(row)).collect();
    rows.iter_mut().filter(|_| !has_costs).for_each(|row| drop(row.remove(4)));
    views::table(&rows)
}
