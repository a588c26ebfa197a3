//! What is selected, what is being typed, and what each key does.

use std::time::{Instant, SystemTime};

use ratatui::crossterm::event::{Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers};
use ratatui::widgets::TableState;

use crate::model::exit::Exit;
use crate::model::gate::Gate;
use crate::model::patch::Diff;
use crate::model::text::{clip, is_unsafe, one_line};
use crate::store::record::Record;
use crate::store::run_index::{Listing, RunIndex};

const LONGEST_REASON: usize = 4000;

/// What the person asked for.
pub enum Order {
    Answer { run: String, choice: String, why: String },
    Resume(String),
    Stop(String),
    Quit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pane {
    Status,
    Output,
    Diff,
}

pub(super) const PANES: [Pane; 3] = [Pane::Status, Pane::Output, Pane::Diff];

/// The selected run.
pub struct Detail {
    pub record: Record,
    pub journal_length: u64,
    pub output: String,
    /// The size and time of the file that `output` came from.
    pub output_version: Option<(u64, SystemTime)>,
    /// Read when it is first shown. The inner `None` means that the run's commits are gone.
    pub diff: Option<Option<Diff>>,
}

impl Detail {
    pub fn new(record: Record, journal_length: u64) -> Self {
        Self { record, journal_length, output: String::new(), output_version: None, diff: None }
    }
}

#[derive(Default)]
pub(super) enum Mode {
    #[default]
    Looking,
    Answering {
        choice: usize,
        why: String,
    },
    /// Stopping and resuming both cost something, so one stray key does neither.
    Confirming(Order),
    /// The question went away while it was being answered. Keys still coming were meant for it, so they do nothing.
    Overtaken,
}

#[derive(Default)]
pub struct View {
    pub detail: Option<Detail>,
    selected: Option<String>,
    /// `None` goes by the run: its output while it is busy, else its status.
    pane: Option<Pane>,
    is_busy: bool,
    pub(super) mode: Mode,
    pub(super) table: TableState,
    /// Lines from the top, or for output from the bottom. Drawing keeps it in range.
    pub(super) scroll: usize,
    pub(super) page: usize,
    /// A message, whether it is bad news, and when it came.
    pub(super) message: Option<(String, bool, Instant)>,
}

impl View {
    pub fn new(selected: Option<String>) -> Self {
        Self { selected, ..Self::default() }
    }

    /// The selection stays with its run as the order changes.
    pub fn selected<'a>(&mut self, run_index: &'a RunIndex) -> Option<&'a Listing> {
        let by_name = run_index.runs.iter().position(|listing| Some(&listing.summary.run) == self.selected.as_ref());
        let index = by_name.unwrap_or(0);
        let listing = run_index.runs.get(index)?;
        self.table.select(Some(index));
        self.selected = Some(listing.summary.run.clone());
        let before = self.pane();
        self.is_busy = listing.activity.is_some();
        if self.pane() != before {
            self.scroll = 0;
        }
        Some(listing)
    }

    pub fn pane(&self) -> Pane {
        self.pane.unwrap_or(if self.is_busy { Pane::Output } else { Pane::Status })
    }

    /// Returns whether there is anything new to draw.
    pub fn show(&mut self, detail: Option<Detail>) -> bool {
        let is_same_gate = self.detail.as_ref().zip(detail.as_ref()).is_some_and(|(old, new)| {
            old.record.directory.name == new.record.directory.name && old.record.is_at_same_gate(&new.record)
        });
        if matches!(self.mode, Mode::Answering { .. }) && !is_same_gate {
            self.mode = Mode::Overtaken;
        }
        std::mem::replace(&mut self.detail, detail).is_some() || self.detail.is_some()
    }

    pub fn complain(&mut self, text: &str) {
        self.message = Some((one_line(text), true, Instant::now()));
    }

    fn tell(&mut self, text: &str) {
        self.message = Some((one_line(text), false, Instant::now()));
    }

    pub(super) fn gate(&self) -> Option<&Gate> {
        let state = &self.detail.as_ref()?.record.state;
        state.gate.as_ref().filter(|_| !state.is_audit())
    }

    pub fn handle(&mut self, event: Event, run_index: &RunIndex) -> Option<Order> {
        let key = match (event, &mut self.mode) {
            (Event::Key(key), _) if key.kind != KeyEventKind::Release => key,
            (Event::Paste(text), Mode::Answering { why, .. }) => {
                *why = clip(&format!("{why}{}", one_line(&text.replace('\r', " "))), LONGEST_REASON);
                return None;
            }
            _ => return None,
        };
        self.message = None;
        let is_ctrl_c = key.modifiers.contains(KeyModifiers::CONTROL) && key.code == KeyCode::Char('c');
        match (std::mem::take(&mut self.mode), key.code) {
            (Mode::Looking, _) if is_ctrl_c => Some(Order::Quit),
            (_, code) if is_ctrl_c || code == KeyCode::Esc => None,
            (Mode::Looking, _) => self.look(key, run_index),
            (Mode::Answering { choice, why }, _) => self.type_reason(key, choice, why),
            (Mode::Confirming(order), code) => matches!(code, KeyCode::Char('y' | 'Y')).then_some(order),
            (Mode::Overtaken, KeyCode::Enter) => None,
            (Mode::Overtaken, _) => {
                self.mode = Mode::Overtaken;
                None
            }
        }
    }

    fn look(&mut self, key: KeyEvent, run_index: &RunIndex) -> Option<Order> {
        let row = self.table.selected().unwrap_or(0);
        match key.code {
            _ if key.modifiers.intersects(KeyModifiers::CONTROL | KeyModifiers::ALT) => {}
            KeyCode::Char('q') => return Some(Order::Quit),
            KeyCode::Up | KeyCode::Char('k') => self.select(run_index, row.saturating_sub(1)),
            KeyCode::Down | KeyCode::Char('j') => self.select(run_index, row + 1),
            KeyCode::Home => self.select(run_index, 0),
            KeyCode::End => self.select(run_index, run_index.runs.len().saturating_sub(1)),
            KeyCode::Char('n') => self.select_next_gate(run_index, row),
            KeyCode::Char('s') => self.confirm(run_index.runs.get(row).filter(|it| it.is_active()), Order::Stop),
            KeyCode::Char('r') => self.confirm(run_index.runs.get(row).filter(|it| can_resume(it)), Order::Resume),
            KeyCode::Enter => self.begin_answer(0),
            KeyCode::Char(' ') => self.turn_page(KeyCode::PageDown),
            KeyCode::Char(letter) if letter.is_ascii_alphabetic() => {
                self.begin_answer(letter.to_ascii_uppercase() as usize - 'A' as usize);
            }
            code => self.turn_page(code),
        }
        None
    }

    /// The keys that work while a reason is being typed too, so that the diff can be read meanwhile.
    fn turn_page(&mut self, code: KeyCode) {
        match code {
            KeyCode::PageUp | KeyCode::PageDown => {
                let is_away = (code == KeyCode::PageUp) == (self.pane() == Pane::Output);
                self.scroll = if is_away { self.scroll + self.page } else { self.scroll.saturating_sub(self.page) };
            }
            KeyCode::Tab | KeyCode::Right | KeyCode::BackTab | KeyCode::Left => {
                let step = if matches!(code, KeyCode::Tab | KeyCode::Right) { 1 } else { PANES.len() - 1 };
                (self.pane, self.scroll) = (Some(PANES[(self.pane() as usize + step) % PANES.len()]), 0);
            }
            _ => {}
        }
    }

    fn select(&mut self, run_index: &RunIndex, row: usize) {
        if let Some(listing) = run_index.runs.get(row) {
            (self.selected, self.scroll) = (Some(listing.summary.run.clone()), 0);
            self.pane.take_if(|pane| *pane != Pane::Diff);
        }
    }

    fn select_next_gate(&mut self, run_index: &RunIndex, row: usize) {
        let mut rows = (1..=run_index.runs.len()).map(|step| (row + step) % run_index.runs.len());
        match rows.find(|&row| run_index.runs[row].summary.gate.is_some()) {
            Some(row) => {
                self.select(run_index, row);
                self.pane = None;
            }
            None => self.tell("No gate is open."),
        }
    }

    fn confirm(&mut self, listing: Option<&Listing>, order: fn(String) -> Order) {
        if let Some(listing) = listing {
            self.mode = Mode::Confirming(order(listing.summary.run.clone()));
        }
    }

    fn begin_answer(&mut self, choice: usize) {
        if self.gate().is_some_and(|gate| choice < gate.choices.len()) {
            (self.mode, self.pane) = (Mode::Answering { choice, why: String::new() }, None);
        }
    }

    fn type_reason(&mut self, key: KeyEvent, mut choice: usize, mut why: String) -> Option<Order> {
        let choices = &self.gate()?.choices;
        match (key.code, key.modifiers.contains(KeyModifiers::CONTROL)) {
            (KeyCode::Enter, _) if why.trim().is_empty() => {
                self.complain("An answer needs a reason: it goes into the log, and to the agent.");
            }
            (KeyCode::Enter, _) => {
                let (run, choice) = (self.selected.clone()?, choices[choice].name.clone());
                self.tell(&format!("{run}: answered {choice}. The run does not need watch to stay open."));
                self.pane = None;
                return Some(Order::Answer { run, choice, why });
            }
            (KeyCode::Up, _) => choice = (choice + choices.len() - 1) % choices.len(),
            (KeyCode::Down, _) => choice = (choice + 1) % choices.len(),
            (KeyCode::Backspace, _) | (KeyCode::Char('h'), true) => drop(why.pop()),
            (KeyCode::Char('u'), true) => why.clear(),
            (KeyCode::Char('w'), true) => why.truncate(why.trim_end().rfind(' ').map_or(0, |space| space + 1)),
            (KeyCode::Char(typed), false) if !is_unsafe(typed) && why.len() < LONGEST_REASON => why.push(typed),
            (code, _) => self.turn_page(code),
        }
        self.mode = Mode::Answering { choice, why };
        None
    }
}

pub(super) fn can_resume(listing: &Listing) -> bool {
    matches!(listing.summary.exit, Some(Exit::Interrupted | Exit::Stopped | Exit::AgentFailed | Exit::Inconclusive))
        || listing.summary.waiting
}
