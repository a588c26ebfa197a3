//! One run's journal together with the state that it folds into.

use anyhow::Result;
use jiff::Timestamp;

use super::journal::Journal;
use super::layout::RunDirectory;
use super::summary::Summary;
use super::{fix_state, run_log, secrets};
use crate::model::event::{Entry, Event, Start};
use crate::model::progress::{Observer, Unobserved};
use crate::model::state::RunState;
use crate::sys::disk;

pub struct Record {
    pub directory: RunDirectory,
    pub state: RunState,
    journal: Journal,
    folded: usize,
}

pub fn gates_opened(entries: &[Entry]) -> usize {
    entries.iter().filter(|it| matches!(it.event, Event::GateOpened(_))).count()
}

/// Call it before the gate with this number enters the journal, so that no kill can leave it open and unmarked.
pub fn note_unshown_gate(run: &RunDirectory, number: usize) -> Result<()> {
    disk::replace(&run.unshown_gate(), number.to_string().as_bytes())
}

impl Record {
    pub fn create(directory: RunDirectory, start: Start) -> Result<Self> {
        let first = Entry { at: Timestamp::now(), event: secrets::masked(Event::Started(Box::new(start)))? };
        Ok(Self::with(Journal::create(&directory.journal(), &first)?, directory))
    }

    pub fn open(directory: RunDirectory) -> Result<Self> {
        Ok(Self::with(Journal::open(&directory.journal())?, directory))
    }

    fn with(journal: Journal, directory: RunDirectory) -> Self {
        let mut record = Self { directory, state: RunState::default(), journal, folded: 0 };
        record.fold(&Unobserved);
        record
    }

    fn fold(&mut self, observer: &dyn Observer) {
        for entry in &self.journal.entries[self.folded..] {
            self.state.apply(entry);
            observer.event(&entry.event, &self.state);
        }
        self.folded = self.journal.entries.len();
    }

    pub fn entries(&self) -> &[Entry] {
        &self.journal.entries
    }

    /// Where the plan's check with this index keeps its output, in the trial that will be the next entry.
    pub fn next_output(&self, check: usize) -> std::path::PathBuf {
        self.directory.outputs().join(format!("{}-{}.log", self.entries().len(), check + 1))
    }

    /// Whether another process has appended since we last read.
    pub fn is_behind(&self) -> bool {
        self.directory.journal().metadata().is_ok_and(|journal| journal.len() != self.journal.length())
    }

    pub fn is_at_same_gate(&self, other: &Self) -> bool {
        self.state.gate == other.state.gate && gates_opened(self.entries()) == gates_opened(other.entries())
    }

    /// Whether a gate is open that nobody has seen, as when the command that opened it was killed.
    pub fn has_unshown_gate(&self) -> bool {
        let noted = || std::fs::read_to_string(self.directory.unshown_gate());
        self.state.gate.is_some() && noted().is_ok_and(|number| number == gates_opened(self.entries()).to_string())
    }

    /// Call it once the open gate, if there is one, has been printed.
    pub fn mark_gate_shown(&self) {
        // One who may only read the record cannot answer either, and an `answer` shows the gate once more at worst.
        let _read_only = self.has_unshown_gate().then(|| disk::remove(&self.directory.unshown_gate()));
    }

    /// Takes in what other processes have appended.
    pub fn catch_up(&mut self, observer: &dyn Observer) -> Result<()> {
        self.journal.catch_up()?;
        self.fold(observer);
        Ok(())
    }

    /// Call [`sync`](Self::sync) or [`publish`](Self::publish) before acting on the event.
    pub fn append(&mut self, event: Event, observer: &dyn Observer) -> Result<()> {
        if matches!(event, Event::GateOpened(_)) {
            note_unshown_gate(&self.directory, gates_opened(self.entries()) + 1)?;
        }
        self.journal.append(Entry { at: Timestamp::now(), event: secrets::masked(event)? })?;
        self.fold(observer);
        Ok(())
    }

    pub fn sync(&mut self) -> Result<()> {
        self.journal.sync()
    }

    pub fn summary(&self) -> Summary {
        Summary::of(&self.state)
    }

    pub fn log(&self) -> String {
        run_log::render(self.entries())
    }

    /// Syncs the journal, and renders the files that are derived from it.
    pub fn publish(&mut self) -> Result<()> {
        self.sync()?;
        self.render()
    }

    /// Only renders; the journal must be synced.
    pub fn render(&self) -> Result<()> {
        disk::replace(&self.directory.log(), self.log().as_bytes())?;
        if self.state.is_fix() {
            disk::replace(&self.directory.fix_state(), fix_state::render(&self.state).as_bytes())?;
        }
        if self.state.exit().is_some() || self.state.plan.is_manual() {
            self.summary().cache(&self.directory, self.journal.length())?;
        }
        Ok(())
    }
}
