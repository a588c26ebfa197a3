//! A batch as it goes, a line for each thing that happens, and the table that closes it.

use std::collections::HashSet;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

use serde_json::json;

use super::console::Console;
use super::terminal::Terminal;
use super::theme::{self, paint, plain};
use super::{gate, outcome, views};
use crate::engine::run::batch::FinishedRun;
use crate::model::event::{Event, Purpose};
use crate::model::exit::Exit;
use crate::model::progress::{Observer, Progress};
use crate::model::rebase::Rebase;
use crate::model::state::RunState;
use crate::model::text::{self, clip, one_line, shell_word};
use crate::rules::failure;
use crate::store::record::Record;
use crate::store::summary::Summary;

pub struct BatchView {
    terminal: Terminal,
    longest_name: AtomicUsize,
    notes: Mutex<HashSet<String>>,
}

impl BatchView {
    pub fn new(console: Console) -> Self {
        Self { terminal: Terminal::new(console.json), longest_name: AtomicUsize::new(0), notes: Mutex::default() }
    }

    /// For runs that were started earlier.
    pub fn for_names<'a>(console: Console, names: impl Iterator<Item = &'a String>) -> Self {
        let longest_name = names.map(|name| name.chars().count()).max().unwrap_or_default().into();
        Self { longest_name, ..Self::new(console) }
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
                // The runs of a list have most of their notes in common.
                let mut said = self.notes.lock().unwrap_or_else(PoisonError::into_inner);
                for note in
                    start.plan.notes.iter().filter(|note| said.insert((*note).clone()) || start.member.is_none())
                {
                    self.terminal.say(&short(&format!("{run}: {note}")));
                }
                return;
            }
            Event::Tried(trial) if matches!(trial.request.purpose, Purpose::Baseline | Purpose::Snapshot) => {
                let when = if trial.request.purpose == Purpose::Baseline {
                    "baseline".into()
                } else {
                    format!("pass {}", state.passes())
                };
                short(&format!("{when}: {}", failure::summary(&state.plan, &trial.results.iter().collect::<Vec<_>>())))
            }
            Event::Tried(trial) if trial.request.purpose == Purpose::FirstLook => {
                let failing = failure::failing_tests(&state.plan, &trial.results.iter().collect::<Vec<_>>());
                if failing.is_empty() {
                    return;
                }
                short(&format!("pass {}: failing: {}", state.passes(), text::listed(failing, 3)))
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
            Event::Rebased(Rebase { base, conflicts, .. }) => match (state.passes(), &conflicts[..]) {
                (0, _) => paint(theme::FAINT, format!("starts from {}", base.name)),
                (_, []) => short(&format!("rebased onto {}", base.name)),
                _ => short(&format!("rebased onto {}, with conflicts in {}", base.name, text::listed(conflicts, 4))),
            },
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

/// Another run won its race.
fn has_lost(run: &FinishedRun, all: &[FinishedRun]) -> bool {
    !run.won && all.iter().any(|rival| rival.spec == run.spec && rival.won)
}

/// Each open gate, and each fault.
pub fn say_what_needs_a_person(runs: &[FinishedRun], console: Console) {
    for run @ FinishedRun { record: Record { state, .. }, error, .. } in runs {
        let end = state.end.as_ref().filter(|end| end.exit != Exit::Cap && !has_lost(run, runs));
        if let Some(open) = &state.gate {
            console.say(&format!("\n{}", gate::describe(state, open)));
        } else if let Some(said) = error.as_ref().or(end.map(|end| &end.detail)).filter(|said| !said.is_empty()) {
            let quoted = theme::quoted(&text::last_lines(said, 8));
            console.say(&format!("\n{}\n{quoted}", paint(theme::BAD, &run.summary.run)));
        }
    }
}

pub fn conclude(runs: &[FinishedRun], console: Console) {
    say_what_needs_a_person(runs, console);
    console.say(&format!("\n{}", table(runs)));
    if console.json {
        let runs = runs.iter().map(|run| run_json(&run.summary, run.won, run.error.as_deref()));
        super::json::print(json!({"runs": runs.collect::<Vec<_>>()}));
    }
}

pub fn run_json(summary: &Summary, won: bool, error: Option<&str>) -> serde_json::Value {
    let mut object = json!(summary);
    (object["won"], object["error"]) = (won.into(), error.into());
    object
}

fn table(runs: &[FinishedRun]) -> String {
    let row = |run @ FinishedRun { summary, won, .. }: &FinishedRun| {
        let standing = outcome::standing_with_gate(summary) + if *won { ", won" } else { "" };
        let next = match has_lost(run, runs) {
            true => Some(format!("git loop clean {}", shell_word(&summary.run))),
            false => outcome::next_command(summary),
        };
        let cells = [(theme::STRONG, summary.run.clone()), (theme::for_exit(summary.exit), standing)].into_iter();
        cells.chain(views::figures(summary)).chain([(theme::COMMAND, next.unwrap_or_default())]).collect()
    };
    views::table(&views::with_heading(&["run", "state", "passes", "lines", "cost", "next"], runs.iter().map(row)))
}
