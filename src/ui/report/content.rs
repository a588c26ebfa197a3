//! What a report says, whichever form it takes. All of it is plain text.

use serde::Serialize;

use super::chart::{self, Chart};
use super::grounds::Grounds;
use super::list::ListReport;
use crate::model::agent::dollars;
use crate::model::check::{CheckResult, Extent, Verdict};
use crate::model::event::{Entry, Event, Purpose};
use crate::model::exit::Exit;
use crate::model::gate::Gate;
use crate::model::patch::Diff;
use crate::model::plan::Criterion;
use crate::model::review::Review;
use crate::model::state::RunState;
use crate::model::text::{self, clip, count, one_line};
use crate::rules::criteria::{self, Showing};
use crate::rules::{bounds, budget};
use crate::store::run_log;
use crate::store::summary::Summary;
use crate::ui::{outcome, theme};

const LONGEST_CELL: usize = 600;
const MOST_ROWS: usize = 200;

#[derive(Serialize)]
pub struct Report {
    pub title: String,
    pub run: String,
    pub standing: Mark,
    pub exit_line: String,
    /// The last failure, or the agent's last output.
    pub evidence: String,
    pub figures: Vec<Figure>,
    pub criteria: Vec<CriterionRow>,
    pub checks: Vec<CheckRow>,
    pub grounds: Grounds,
    pub charts: Vec<Chart>,
    pub log: Vec<[String; 4]>,
    pub open_gate: Option<GateCard>,
    pub past_gates: Vec<GateCard>,
    pub diff: Option<Diff>,
    pub steps: Vec<(String, Diff)>,
    pub facts: Vec<(&'static str, String)>,
    pub spec: String,
    /// The list that the run is in.
    pub list: Option<ListReport>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Tone {
    Good,
    Bad,
    Wary,
    Quiet,
}

/// A word or two, and whether it is good news.
#[derive(Serialize)]
pub struct Mark {
    pub word: &'static str,
    pub tone: Tone,
}

#[derive(Serialize)]
pub struct Figure {
    pub value: String,
    pub label: String,
}

#[derive(Serialize)]
pub struct CriterionRow {
    pub text: String,
    pub tests: Vec<TestRow>,
}

#[derive(Serialize)]
pub struct TestRow {
    pub name: String,
    pub before: Mark,
    pub after: Mark,
}

#[derive(Serialize)]
pub struct CheckRow {
    /// `None` for a hidden check.
    pub command: Option<String>,
    pub before: (Mark, String),
    pub after: (Mark, String),
}

#[derive(Serialize)]
pub struct GateCard {
    pub name: String,
    pub pass: u32,
    pub question: String,
    pub evidence: String,
    pub choices: Vec<ChoiceRow>,
    pub answer: Option<Given>,
}

#[derive(Serialize)]
pub struct ChoiceRow {
    pub letter: String,
    /// Empty where the letter is all the name that it has.
    pub name: String,
    pub meaning: String,
    pub chosen: bool,
}

#[derive(Serialize)]
pub struct Given {
    pub by: String,
    pub why: String,
}

const NOT_RUN: Mark = Mark { word: "not run", tone: Tone::Quiet };

pub fn cell(text: &str) -> String {
    clip(&one_line(text), LONGEST_CELL)
}

pub fn tone_of(exit: Option<Exit>) -> Tone {
    match exit {
        Some(Exit::Green) => Tone::Good,
        Some(Exit::Cap | Exit::Red | Exit::AgentFailed) => Tone::Bad,
        Some(_) => Tone::Wary,
        None => Tone::Quiet,
    }
}

impl Report {
    pub fn new(review: Review, summary: &Summary, list: Option<ListReport>) -> Self {
        let (rows, state) = run_log::rows(&review.entries);
        let mut past_gates = gates(&review.entries);
        let open_gate = past_gates.pop_if(|_| state.gate.is_some());
        let title = match (&state.plan.title, state.targets.first()) {
            (title, _) if !title.is_empty() => cell(title),
            (_, Some(_)) => {
                let tests = state.targets.iter().filter_map(|(_, target)| state.test_of(&target.check, &target.test));
                cell(&format!("Fix {}", text::listed(tests.map(|test| test.name()), 2)))
            }
            _ => state.start.run.clone(),
        };
        let step = |(index, diff): (usize, Diff)| {
            let snapshot = &state.judgements[index].snapshot;
            (format!("Pass {}{}", snapshot.pass, if snapshot.reworked { ", reworked" } else { "" }), diff)
        };
        let latest_rows = &rows[rows.len().saturating_sub(MOST_ROWS)..];
        Self {
            title,
            run: state.start.run.clone(),
            standing: Mark { word: outcome::standing(summary), tone: tone_of(summary.exit) },
            exit_line: clip(&one_line(&run_log::exit_line(&state)), 4000),
            evidence: state.end.as_ref().map(|end| text::first_lines(&end.detail, 60)).unwrap_or_default(),
            figures: figures(&state),
            criteria: criterion_rows(&state),
            checks: check_rows(&state),
            grounds: Grounds::of(&state),
            charts: chart::of(&state),
            log: latest_rows.iter().map(|it| [&it.pass, &it.changed, &it.said, &it.next].map(|it| cell(it))).collect(),
            open_gate,
            past_gates,
            diff: review.diff,
            steps: review.steps.into_iter().map(step).collect(),
            facts: facts(&state),
            spec: clip(state.plan.whole_text().trim(), 50_000),
            list,
        }
    }
}

/// The results on the latest snapshot itself. Results from an earlier pass are about other code.
fn final_results(state: &RunState) -> Vec<&CheckResult> {
    state.current().map(|judgement| judgement.results(Purpose::Snapshot)).unwrap_or_default()
}

fn figures(state: &RunState) -> Vec<Figure> {
    let (plan, usage) = (&state.plan, state.usage());
    let lines = budget::lines(&plan.limits, state.changes());
    let mut figures = vec![
        (format!("{} of {}", state.passes(), plan.max_passes), "passes"),
        (format!("{lines} of {}", plan.limits.budget), "changed lines"),
        (state.changes().len().to_string(), if state.changes().len() == 1 { "file" } else { "files" }),
        (theme::duration(state.worked.as_secs_f64()), "at work"),
    ];
    figures.extend(usage.cost.map(|cost| (dollars(cost), "spent")));
    figures.into_iter().map(|(value, label)| Figure { value, label: label.into() }).collect()
}

fn criterion_rows(state: &RunState) -> Vec<CriterionRow> {
    let (baseline, last) = (state.baseline(), final_results(state));
    let mark = |results: &[&CheckResult], name: &str, absent: Tone| {
        let showing = criteria::showing(&state.plan, results, name);
        let tone = match showing {
            Showing::Passed => Tone::Good,
            Showing::Failed => Tone::Bad,
            Showing::Skipped | Showing::Absent => absent,
            Showing::Unlisted => Tone::Quiet,
        };
        if results.is_empty() { NOT_RUN } else { Mark { word: showing.name(), tone } }
    };
    let row = |name: &String| TestRow {
        name: cell(name),
        before: mark(&baseline, name, Tone::Quiet),
        after: mark(&last, name, Tone::Wary),
    };
    let mut all = criteria::all(&state.plan);
    all.extend(
        state
            .targets
            .iter()
            .map(|(_, target)| Criterion { text: "The target is fixed".into(), tests: vec![target.test.clone()] }),
    );
    all.iter().map(|it| CriterionRow { text: cell(&it.text), tests: it.tests.iter().map(row).collect() }).collect()
}

fn check_rows(state: &RunState) -> Vec<CheckRow> {
    let (baseline, last) = (state.baseline(), final_results(state));
    let rows = state.plan.checks.iter().map(|check| {
        let said = |results: &[&CheckResult]| {
            let Some(result) = results.iter().find(|it| it.name == check.name) else { return (NOT_RUN, String::new()) };
            let tone = match result.outcome.verdict {
                Verdict::Green => Tone::Good,
                Verdict::Red => Tone::Bad,
                Verdict::Inconclusive => Tone::Wary,
            };
            let summary = if check.hidden { String::new() } else { cell(&result.outcome.summary) };
            (Mark { word: result.outcome.verdict.name(), tone }, summary)
        };
        let command = (!check.hidden).then(|| cell(&check.with_directory()));
        CheckRow { command, before: said(&baseline), after: said(&last) }
    });
    rows.collect()
}

fn gates(entries: &[Entry]) -> Vec<GateCard> {
    let mut cards: Vec<GateCard> = Vec::new();
    let mut pass = 0;
    for entry in entries {
        match (&entry.event, cards.last_mut()) {
            (Event::Snapshotted(snapshot), _) => pass = snapshot.pass,
            (Event::GateOpened(gate), _) => cards.push(card(gate, pass)),
            (Event::Answered(answer), Some(card)) => {
                let mut choices = card.choices.iter_mut();
                let chosen =
                    choices.find(|it| answer.choice == *if it.name.is_empty() { &it.letter } else { &it.name });
                chosen.into_iter().for_each(|choice| choice.chosen = true);
                let by = answer.by.clone().unwrap_or_else(|| "the config".into());
                card.answer = Some(Given { by, why: clip(&one_line(&answer.why), 2000) });
            }
            _ => {}
        }
    }
    cards
}

fn card(gate: &Gate, pass: u32) -> GateCard {
    let choices = gate.lettered().map(|(letter, choice)| ChoiceRow {
        name: if choice.name == letter { String::new() } else { choice.name.clone() },
        letter,
        meaning: cell(&choice.meaning),
        chosen: false,
    });
    GateCard {
        name: cell(&gate.name),
        pass,
        question: clip(&one_line(&gate.question), 2000),
        evidence: text::first_lines(&gate.evidence, 60),
        choices: choices.collect(),
        answer: None,
    }
}

fn facts(state: &RunState) -> Vec<(&'static str, String)> {
    let (start, plan) = (&state.start, &state.plan);
    let mut facts = vec![("branch", format!("{}, {} to {}", start.branch, start.base.short(), state.head().short()))];
    facts.extend(plan.spec.clone().map(|spec| ("spec", spec)));
    facts.push(("started", format!("{}, by {}", state.started_at.strftime("%Y-%m-%d %H:%M UTC"), start.user)));
    facts.extend(plan.agent.iter().map(|agent| ("agent", clip(agent.label(), 200))));
    facts.extend((!state.usage().is_idle()).then(|| ("used", state.usage().to_string())));
    facts.push(("time", time_spent(state)));
    facts.extend(bounds::describe(&plan.limits, 20));
    let raised = match start.plan.limits.budget {
        at_first if at_first == plan.limits.budget => String::new(),
        at_first => format!(", at first {at_first}"),
    };
    let used = budget::breakdown(&plan.limits, state.changes());
    facts.push(("budget", format!("{}{raised}; used: {used}", count(plan.limits.budget, "line"))));
    facts.into_iter().map(|(name, fact)| (name, cell(&fact))).collect()
}

/// The parts may add up to more than the run took, since the baseline and `judge` run during a turn.
fn time_spent(state: &RunState) -> String {
    let in_checks = |is_wanted: fn(Purpose) -> bool| -> f64 {
        let results = state.trials().filter(|trial| is_wanted(trial.request.purpose)).flat_map(|trial| &trial.results);
        results.filter(|result| result.extent != Extent::Remembered).map(|result| result.seconds).sum()
    };
    let parts = [
        ("the agent", state.turns.iter().map(|(_, turn)| turn.seconds).sum()),
        ("the baseline", in_checks(|it| it == Purpose::Baseline)),
        ("likely failures", in_checks(|it| it == Purpose::FirstLook)),
        ("the whole checks", in_checks(|it| it == Purpose::Snapshot)),
        ("the proof", in_checks(|it| !matches!(it, Purpose::Baseline | Purpose::FirstLook | Purpose::Snapshot))),
    ];
    let taken = parts.iter().filter(|(_, seconds)| *seconds > 0.0);
    Vec::from_iter(taken.map(|(part, seconds)| format!("{part} {}", theme::duration(*seconds)))).join(", ")
}
