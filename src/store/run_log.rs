//! `run-log.md`: a run's journal as one table.

use crate::model::agent::{Turn, Usage};
use crate::model::doubt::Doubt;
use crate::model::event::{Entry, Event, Purpose, Trial};
use crate::model::exit::Exit;
use crate::model::gate::Choice;
use crate::model::plan::Limits;
use crate::model::rebase::Rebase;
use crate::model::state::{Phase, RunState};
use crate::model::text::{self, count, markdown_inline};
use crate::rules::{bounds, conflicts, failure};

const NOTHING: &str = "—";

/// One row of the table, as plain text.
#[derive(Clone, Debug)]
pub struct Row {
    pub pass: String,
    pub changed: String,
    pub said: String,
    pub next: String,
}

/// Builds the table as events come.
#[derive(Default)]
pub struct Table {
    pub rows: Vec<Row>,
    /// The row of the judgement that is under way.
    open: Option<usize>,
}

impl Table {
    fn push(&mut self, pass: &str, said: impl Into<String>, next: impl Into<String>) {
        self.rows.push(Row { pass: pass.into(), changed: NOTHING.into(), said: said.into(), next: next.into() });
    }

    /// The row of the current judgement; a new one where an answer has come between.
    fn judgement(&mut self, state: &RunState, label: &str) -> &mut Row {
        let index = *self.open.get_or_insert(self.rows.len());
        if index == self.rows.len() {
            self.push(label, "not run", "being judged");
        }
        let row = &mut self.rows[index];
        if let Some(judgement) = state.current() {
            let snapshot = &judgement.snapshot;
            row.changed = match snapshot.since_last.as_ref().unwrap_or(&snapshot.changes) {
                changes if snapshot.unchanged || changes.is_empty() => "nothing".into(),
                changes => text::listed(changes, 6),
            };
            let used: Usage = state.turns_of(state.passes()).map(|turn| turn.usage).sum();
            if !used.is_idle() && row.pass.starts_with("iteration") {
                row.changed += &format!(" ({used})");
            }
            if let results @ [_, ..] = &judgement.verdicts()[..] {
                row.said = failure::summary(&state.plan, results);
            }
        }
        row
    }

    fn close(&mut self, next: &str) {
        if let Some(index) = self.open.take() {
            self.rows[index].next = next.into();
        }
    }

    /// `state` already includes `event`.
    pub fn add(&mut self, event: &Event, state: &RunState) {
        match event {
            Event::Tried(trial) if state.judgements.is_empty() || trial.request.purpose == Purpose::Baseline => {
                let results: Vec<_> = trial.results.iter().collect();
                self.push("baseline", failure::summary(&state.plan, &results), inherited(state, trial));
            }
            Event::Snapshotted(snapshot) => {
                self.close("changed before it was judged");
                if !snapshot.checkout_moved.is_empty() {
                    let written = text::listed(&snapshot.checkout_moved, 20);
                    self.push("CHECKOUT", format!("written during the turn: {written}"), "no part of the run");
                }
                let label =
                    if snapshot.reworked { "judged again".into() } else { format!("iteration {}", snapshot.pass) };
                self.judgement(state, &label);
                if state.phase == Phase::AgentDue {
                    self.close(&conflicts::summary(state).unwrap_or("the agent goes on".into()));
                }
            }
            Event::Tried(_) => drop(self.judgement(state, "judged again")),
            Event::SentBack => {
                let failing = failure::failing_tests(&state.plan, &state.latest_results());
                let next = if let Some(conflict) = conflicts::summary(state) {
                    conflict
                } else if failing.is_empty() {
                    "not green".into()
                } else {
                    format!("failing: {}", text::listed(failing, 3))
                };
                self.judgement(state, "judged again");
                self.close(&next);
            }
            Event::Doubted(doubts) => {
                self.judgement(state, "judged again");
                self.close(&format!("in doubt: {}", text::listed(doubts.iter().map(Doubt::sentence), 3)));
            }
            Event::Reviewed(opinion) => {
                let (reviewer, used) = (state.plan.review.as_ref().map_or("", |it| it.label()), opinion.turn.usage);
                let used = if used.is_idle() { String::new() } else { format!(" ({used})") };
                self.push("REVIEWER", format!("{reviewer}{used}"), opinion.summary());
            }
            Event::Aimed(target) => {
                self.close("the target is fixed");
                self.push("TARGET", &target.test, "fix it");
            }
            Event::GateOpened(gate) => {
                self.close("see the gate");
                let choices = gate.lettered().map(|(letter, choice)| lettered(&letter, choice));
                self.push(
                    "GATE",
                    format!("{}: {}", gate.name, gate.summary),
                    format!("asked: {}", text::listed(choices, 26)),
                );
            }
            Event::Answered(answer) => {
                let gate = state.remarks.last().and_then(|remark| remark.answered.as_ref()).map(|(gate, _)| gate);
                let chosen = gate.and_then(|gate| gate.lettered().find(|(_, choice)| choice.name == answer.choice));
                let said = chosen.map_or(answer.choice.clone(), |(letter, choice)| lettered(&letter, choice));
                self.push("ANSWER", said, &answer.why);
            }
            Event::AgentRan(Turn { limit: Some(limit), .. }) => {
                self.push("WAIT", &limit.message, format!("until {:.0}; no pass is used", limit.until));
            }
            Event::FellBack { from, to, summary } => {
                self.push("AGENT", format!("{from} {summary}"), format!("{to} takes over"))
            }
            Event::ChecksJoined(checks) => {
                let names = text::listed(checks.iter().map(|check| &check.name), 6);
                let names = if checks.is_empty() { "none".to_owned() } else { names };
                self.push("CHECK", names, "for the nested projects that this pass touches");
            }
            Event::CheckDropped(name) => self.push("CHECK", name, "dropped, as it runs no test here"),
            Event::Noted { by, text } => self.push("NOTE", format!("from {by}"), text),
            Event::Reloaded { by, .. } => {
                self.close("reloaded before it was judged");
                let changes = state.reloads.last().map(|changes| changes.join("; ")).unwrap_or_default();
                self.push("RELOAD", format!("by {by}"), changes);
            }
            Event::Rebased(Rebase { base, conflicts, .. }) => {
                self.close("the base moved before it was judged");
                let next = match conflicts.is_empty() {
                    true => "no conflict".into(),
                    false => format!("conflicts in {}", text::listed(conflicts, 6)),
                };
                let onto = format!("{} ({})", base.name, base.commit.short());
                match self.rows.is_empty() {
                    true => self.push("BASE", onto, "start from it"),
                    false => self.push("REBASE", format!("onto {onto}"), next),
                }
            }
            Event::Resumed { by, why: Some(why), .. } => self.push("REVIEW", format!("sent back by {by}"), why),
            Event::Ended(end) => match end.exit {
                Exit::Green | Exit::Red if !state.judgements.is_empty() => {
                    self.judgement(state, "judged again");
                    self.close(end.exit.name());
                }
                Exit::AgentFailed => self.push("AGENT", "failed, and changed nothing", "no pass was used"),
                _ => {}
            },
            Event::Landed { onto, commit, .. } => {
                let how =
                    commit.as_ref().map_or("as uncommitted edits".into(), |commit| format!("as {}", commit.short()));
                self.push("LANDED", format!("on {onto}"), how);
            }
            _ => {}
        }
    }
}

/// `B revert`. The answers to an agent's question have no name but their letter.
fn lettered(letter: &str, choice: &Choice) -> String {
    format!("{letter} {}", if choice.name == letter { &choice.meaning } else { &choice.name })
}

fn inherited(state: &RunState, trial: &Trial) -> String {
    let results: Vec<_> = trial.results.iter().collect();
    let mut notes = vec![match failure::failing_tests(&state.plan, &results) {
        _ if results.iter().all(|result| result.outcome.is_green()) => "nothing inherited".to_owned(),
        failing if failing.is_empty() => "inherited: not green".to_owned(),
        failing => format!("inherited: {}", text::listed(failing, 10)),
    }];
    let skipped: u64 = results.iter().filter_map(|result| result.outcome.skipped).sum();
    if skipped > 0 {
        notes.push(format!("{skipped} skipped"));
    }
    if !trial.lacking.is_empty() {
        notes.push(format!("ignored, and so left out: {}", text::listed(&trial.lacking, 5)));
    }
    notes.join("; ")
}

/// The line that starts with `Exit:`.
pub fn exit_line(state: &RunState) -> String {
    match (&state.end, &state.gate) {
        (Some(end), _) if state.is_just_answered => format!("Exit: none yet{}", end.line),
        (Some(end), _) => format!("Exit: {}{}", end.exit.name(), end.line),
        (None, Some(gate)) => format!("Exit: gate, on pass {}. {}: {}", state.passes(), gate.name, gate.summary),
        (None, None) => format!("Exit: none yet, after {}.", count(state.passes(), "pass")),
    }
}

pub fn rows(entries: &[Entry]) -> (Vec<Row>, RunState) {
    let (mut table, mut state) = (Table::default(), RunState::default());
    for entry in entries {
        state.apply(entry);
        table.add(&entry.event, &state);
    }
    (table.rows, state)
}

pub fn render(entries: &[Entry]) -> String {
    let (rows, state) = rows(entries);
    let (start, plan) = (&state.start, &state.plan_as_read);
    let mut facts = vec![("run", format!("{}, on {}, from {}", start.run, start.branch, start.base.short()))];
    facts.extend(plan.spec.clone().map(|spec| ("spec", spec)));
    facts.extend(bounds::describe(&plan.limits, 20).into_iter().filter(|_| !state.is_fix()));
    facts.extend((plan.limits.budget != Limits::NO_BUDGET).then(|| ("budget", count(plan.limits.budget, "line"))));
    facts.extend(plan.checks.iter().map(|it| ("check", if it.hidden { "hidden".into() } else { it.with_directory() })));

    facts.extend((!state.usage().is_idle()).then(|| ("used", state.usage().to_string())));

    let mut log = format!("# {}\n\n", markdown_inline(if plan.title.is_empty() { &start.run } else { &plan.title }));
    for (name, fact) in facts {
        log += &format!("- {name}: {}\n", markdown_inline(&fact));
    }
    log += "\n| pass | changed | tests said | next |\n|---|---|---|---|\n";
    for row in rows {
        log += &format!(
            "| {} |\n",
            [row.pass, row.changed, row.said, row.next].map(|it| markdown_inline(&it)).join(" | ")
        );
    }
    format!("{log}\n{}\n", markdown_inline(&exit_line(&state)))
}
