//! A run's events as lines, with a spinner under them on a terminal.

use std::io::IsTerminal;
use std::sync::Mutex;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressState, ProgressStyle};
use jiff::tz::TimeZone;

use super::console::Console;
use super::plan::{self, field};
use super::theme::{self, paint, plain};
use crate::model::check::CheckResult;
use crate::model::event::{Event, Purpose, Start, Trial};
use crate::model::plan::Check;
use crate::model::progress::{Observer, Progress};
use crate::model::rebase::Rebase;
use crate::model::state::RunState;
use crate::model::text::{self, one_line};
use crate::rules::{bounds, budget, conflicts, failure, fallback, fix, proof};

pub struct Terminal {
    pub console: Console,
    spinner: Mutex<Option<ProgressBar>>,
}

impl Terminal {
    pub fn new(json: bool) -> Self {
        Self { console: Console { json }, spinner: Mutex::default() }
    }

    pub fn say(&self, text: &str) {
        match self.spinner.lock().as_deref() {
            Ok(Some(spinner)) => spinner.suspend(|| self.console.say(text)),
            _ => self.console.say(text),
        }
    }

    /// Shows what is being waited for, and for how long; an empty `doing` takes the spinner away.
    pub fn spin(&self, doing: &str) {
        self.spin_with("{elapsed_precise}", doing);
    }

    fn count_down(&self, left: Duration) {
        let left = left.as_secs_f64().round() as u64;
        let clock = format!("{:02}:{:02}:{:02}", left / 3600, left / 60 % 60, left % 60);
        self.spin_with(
            "usage limit:",
            &format!("{clock} until the next try; Ctrl-C interrupts, and `resume` tries at once"),
        );
    }

    fn spin_with(&self, clock: &str, doing: &str) {
        let Ok(mut spinner) = self.spinner.lock() else { return };
        if doing.is_empty() {
            spinner.take().inspect(|spinner| spinner.finish_and_clear());
        } else if self.console.is_terminal() && std::io::stderr().is_terminal() {
            let spinner = spinner.get_or_insert_with(|| {
                let spinner = ProgressBar::new_spinner();
                spinner.enable_steady_tick(Duration::from_millis(120));
                spinner
            });
            if spinner.message() != one_line(doing) {
                let style = ProgressStyle::with_template(&format!("{{spinner}} {clock} {{wide_msg}}"));
                spinner.set_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner()));
                spinner.reset_elapsed();
                spinner.set_message(one_line(doing));
            }
        }
    }

    fn with_spinner(&self, change: impl FnOnce(&ProgressBar)) {
        if let Ok(Some(spinner)) = self.spinner.lock().as_deref() {
            change(spinner);
        }
    }

    fn expect(&self, tests: u64, seconds: f64) {
        let write = move |state: &ProgressState, out: &mut dyn std::fmt::Write| {
            let _ = out.write_str(&outlook(state.pos(), tests, state.elapsed().as_secs_f64(), seconds));
        };
        let Ok(style) = ProgressStyle::with_template("{spinner} {elapsed_precise} {outlook} {wide_msg}") else {
            return;
        };
        self.with_spinner(|spinner| {
            spinner.reset();
            spinner.set_style(style.with_key("outlook", write));
        });
    }

    fn started(&self, start: &Start, state: &RunState) {
        let title =
            if start.plan.title.is_empty() { String::new() } else { format!(": {}", one_line(&start.plan.title)) };
        let mut lines = vec![paint(theme::STRONG, format!("{}{title}", start.run))];
        let base = if start.dirty { "your uncommitted work".to_owned() } else { start.base.short().to_owned() };
        lines.push(field("branch", &plain(format!("{}, from {base}", start.branch))));
        lines.extend(plan::describe(&start.plan, state.is_fix() && start.plan.limits.allow.is_empty(), false));
        if !start.left_out.is_empty() {
            let left_out = format!("uncommitted: {} (--dirty takes them in)", text::listed(&start.left_out, 8));
            lines.push(field("left out", &paint(theme::WARY, left_out)));
        }
        self.say(&lines.join("\n"));
    }

    /// Says how long a usage limit holds the run up, if it does.
    fn waiting(&self, state: &RunState) {
        let limit = state.limit.as_ref().filter(|limit| limit.until > state.updated_at);
        if let Some(limit) = limit.filter(|_| fallback::successor(state, "").is_none()) {
            let left = theme::duration(limit.until.duration_since(state.updated_at).as_secs_f64().ceil());
            let until = limit.until.to_zoned_datetime(TimeZone::system()).strftime("%a %H:%M:%S");
            self.say(&field("waiting", &plain(format!("{left}, until {until}; this uses no pass"))));
        }
    }

    fn tried(&self, trial: &Trial, state: &RunState) {
        let is_baseline = trial.request.purpose == Purpose::Baseline;
        let is_in_a_pass = is_baseline && trial.results.iter().all(|result| state.has_joined(&result.name));
        let heading = (is_baseline && !is_in_a_pass).then(|| format!("\n{}", paint(theme::STRONG, "Baseline")));
        let mut lines = Vec::from_iter(heading);
        for result in &trial.results {
            lines.push(match trial.request.purpose {
                Purpose::Baseline if is_in_a_pass => {
                    field("its baseline", &plain(failure::summary(&state.plan, &[result])))
                }
                Purpose::FirstLook if trial.request.only.is_empty() && !result.outcome.is_green() => {
                    result_line(state, result)
                }
                Purpose::FirstLook if trial.request.only.is_empty() || result.outcome.runners.is_empty() => continue,
                Purpose::FirstLook => {
                    field("a few tests", &plain(one_line(&state.plan.visible(result).outcome.summary)))
                }
                Purpose::Baseline | Purpose::Snapshot => result_line(state, result),
                purpose => field(
                    "also tried",
                    &plain(format!("{}: {}", purpose.describe(), failure::summary(&state.plan, &[result]))),
                ),
            });
        }
        let failing = failure::failing_tests(&state.plan, &trial.results.iter().collect::<Vec<_>>());
        if !failing.is_empty()
            && matches!(trial.request.purpose, Purpose::Baseline | Purpose::Snapshot | Purpose::FirstLook)
        {
            lines.push(field(
                if is_baseline { "inherited" } else { "failing" },
                &plain(one_line(&text::listed(failing, 5))),
            ));
        }
        if !trial.lacking.is_empty() && !is_in_a_pass {
            lines.push(field(
                "left out",
                &plain(format!(
                    "ignored: {} (`copy` brings settings and data; `setup` builds the rest)",
                    text::listed(&trial.lacking, 5)
                )),
            ));
        }
        if is_baseline && !is_in_a_pass && state.turns.is_empty() && !state.is_fix() && proof::needs_a_new_test(state) {
            lines.push(field("note", "nothing fails yet, so the change needs a test that fails without it"));
            if !bounds::may_hold_a_test(&state.plan.limits) {
                let warning = "no test file is in bounds: start again with one, or with --refactor";
                lines.push(field("note", &paint(theme::WARY, warning)));
            }
        }
        if !lines.is_empty() {
            self.say(&lines.join("\n"));
        }
    }
}

/// For a suite that had `tests` last time and took `seconds`.
fn outlook(done: u64, tests: u64, elapsed: f64, seconds: f64) -> String {
    // Tests differ too much in length for their count to say more, until the suite is slower than last time.
    let left = if elapsed > seconds && done * 4 > tests {
        elapsed * tests.saturating_sub(done) as f64 / done as f64
    } else {
        seconds - elapsed
    };
    let count = if done == 0 { format!("{tests} tests") } else { format!("{done} of {} tests", tests.max(done)) };
    if left < 1.0 { format!("{count}:") } else { format!("{count}, about {} left:", theme::duration(left.round())) }
}

/// The verdict and what the runner said.
pub fn result_line(state: &RunState, result: &CheckResult) -> String {
    let verdict = result.outcome.verdict;
    let name = match state.plan.checks.len() > 1 && !state.plan.hides(&result.name) {
        true => format!("{}: ", text::clip(&one_line(&result.name), 40)),
        false => String::new(),
    };
    let said = plain(name + &failure::summary(&state.plan, &[result]));
    format!("  {} {said}", paint(theme::for_verdict(verdict), format!("{:<13}", verdict.name())))
}

impl Observer for Terminal {
    fn event(&self, event: &Event, state: &RunState) {
        match event {
            Event::Started(start) => self.started(start, state),
            Event::Tried(trial) => self.tried(trial, state),
            Event::Aimed(target) => {
                let mut lines =
                    vec![format!("\n{} {}", paint(theme::STRONG, "Target"), plain(fix::name(&state.plan, target)))];
                lines.extend(
                    bounds::describe(&state.plan.limits, 6).iter().map(|(label, paths)| field(label, &plain(paths))),
                );
                self.say(&lines.join("\n"));
            }
            Event::PassBegan { pass } => {
                self.say(&format!("\n{}", paint(theme::STRONG, format!("Pass {pass} of {}", state.plan.max_passes))));
            }
            Event::AgentRan(turn) if !state.plan.is_manual() => {
                let how = turn.failure.as_deref().unwrap_or("done");
                let used = if turn.usage.is_idle() { String::new() } else { format!("; {}", turn.usage) };
                let took = theme::duration(turn.seconds);
                self.say(&field("agent", &plain(format!("{}, after {took}{used}", one_line(how)))));
                self.waiting(state);
            }
            Event::FellBack { from, to, summary } => {
                self.say(&field("fallback", &plain(one_line(&format!("{to} takes over, since {from} {summary}")))));
                self.waiting(state);
            }
            Event::Snapshotted(snapshot) => {
                let limits = &state.plan.limits;
                let changed = match snapshot.unchanged || snapshot.changes.is_empty() {
                    true => "nothing".to_owned(),
                    false => text::listed(&snapshot.changes, 4),
                };
                let lines = format!("  ({}{} lines)", budget::lines(limits, &snapshot.changes), limits.of_budget());
                self.say(&field("changed", &(plain(changed) + &paint(theme::FAINT, lines))));
                if !snapshot.left_out.is_empty() {
                    let files = format!("ignored by git, or in a submodule: {}", text::listed(&snapshot.left_out, 8));
                    self.say(&field("left out", &paint(theme::WARY, files)));
                }
                if !snapshot.checkout_moved.is_empty() {
                    let written = format!("written meanwhile: {}", text::listed(&snapshot.checkout_moved, 8));
                    self.say(&field("checkout", &paint(theme::WARY, written)));
                }
            }
            Event::ChecksJoined(checks) => {
                let line = |check: &Check| format!("{}  (the change touches its project)", one_line(&check.name));
                let is_new = |check: &&Check| state.baseline().iter().all(|result| result.name != check.name);
                checks.iter().filter(is_new).for_each(|check| self.say(&field("new check", &plain(line(check)))));
            }
            Event::CheckDropped(name) => {
                self.say(&field("dropped", &plain(format!("{}  (it runs no test here)", one_line(name)))))
            }
            Event::Reviewed(opinion) => self.say(&field("reviewer", &plain(opinion.summary()))),
            Event::Doubted(doubts) => {
                let lines = doubts.iter().take(8).map(|it| field("doubt", &paint(theme::WARY, it.sentence())));
                self.say(&lines.collect::<Vec<_>>().join("\n"));
            }
            Event::Answered(answer) => {
                let gate = state.remarks.last().and_then(|remark| remark.answered.as_ref());
                let asked =
                    gate.map(|(gate, _)| format!("{}: {}", gate.name, text::clip(&one_line(&gate.summary), 100)));
                let standing = if answer.by.is_none() { " (a standing answer)" } else { "" };
                self.say(&field(
                    "answered",
                    &plain(format!("{} → {}{standing}", asked.unwrap_or_default(), answer.choice)),
                ));
            }
            Event::Reloaded { .. } => {
                let changes = state.reloads.last().into_iter().flatten();
                changes.for_each(|change| self.say(&field("reloaded", &plain(one_line(change)))));
                state.plan.notes.iter().for_each(|note| self.say(&field("note", &plain(one_line(note)))));
            }
            Event::Rebased(Rebase { base, conflicts, .. }) => {
                self.say(&field("rebased", &plain(one_line(&format!("onto {} ({})", base.name, base.commit.short())))));
                if !conflicts.is_empty() {
                    self.say(&field("conflicts", &paint(theme::WARY, text::listed(conflicts, 8))));
                }
            }
            Event::SentBack => {
                conflicts::summary(state).iter().for_each(|it| self.say(&field("not checked", &plain(it))))
            }
            Event::Noted { by, text } => self.say(&field("note", &plain(one_line(&format!("from {by}: {text}"))))),
            _ => {}
        }
    }

    fn progress(&self, progress: Progress<'_>) {
        match progress {
            Progress::Doing(doing) => self.spin(doing),
            Progress::Waiting(left) => self.count_down(left),
            Progress::Notice(notice) => self.say(&field("note", &plain(one_line(notice)))),
            Progress::AgentSaid(line) => self.say(&theme::quoted(line)),
            Progress::Expecting { tests, seconds } => self.expect(tests, seconds),
            Progress::TestsDone(done) => self.with_spinner(|spinner| spinner.set_position(done)),
            Progress::Output(_) | Progress::Reporting(_) | Progress::Failing(..) | Progress::Checked(_) => {}
        }
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.spin("");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_time_left_follows_the_tests_once_the_suite_is_overdue() {
        assert_eq!(outlook(0, 100, 5.0, 35.0), "100 tests, about 30s left:");
        assert_eq!(outlook(10, 100, 5.0, 35.0), "10 of 100 tests, about 30s left:");
        assert_eq!(outlook(77, 273, 12.0, 27.0), "77 of 273 tests, about 15s left:");
        assert_eq!(outlook(50, 100, 40.0, 35.0), "50 of 100 tests, about 40s left:");
        assert_eq!(outlook(101, 100, 40.0, 35.0), "101 of 101 tests:");
    }
}
