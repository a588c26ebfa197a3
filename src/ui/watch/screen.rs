//! The terminal, ours until this is dropped.

use std::io::{self, IsTerminal};
use std::mem::ManuallyDrop;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use anyhow::{Context, Result};
use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{self, DisableBracketedPaste, EnableBracketedPaste, Event};
use ratatui::crossterm::{cursor, execute};

use super::draw::draw;
use super::view::View;
use crate::store::run_index::RunIndex;

pub struct Screen {
    /// Its own `drop` panics once the terminal has hung up.
    terminal: ManuallyDrop<DefaultTerminal>,
    events: Receiver<Event>,
}

fn restore() {
    let _ = execute!(io::stdout(), DisableBracketedPaste, cursor::Show);
    let _ = ratatui::try_restore();
}

impl Screen {
    pub fn open() -> Result<Self> {
        // A release build aborts on a panic, and drops nothing.
        let earlier_hook = std::panic::take_hook();
        let terminal = ratatui::try_init().inspect_err(|_| restore()).context("cannot take over the terminal")?;
        std::panic::set_hook(Box::new(move |panic| {
            restore();
            earlier_hook(panic);
        }));
        // Without this, a line break in a pasted reason would send it, and the rest would be taken for keys.
        let _ = execute!(io::stdout(), EnableBracketedPaste);

        let (sender, events) = mpsc::channel();
        // On a thread of its own, since crossterm never returns from reading a terminal that has hung up.
        std::thread::spawn(move || while event::read().is_ok_and(|event| sender.send(event).is_ok()) {});
        Ok(Self { terminal: ManuallyDrop::new(terminal), events })
    }

    pub fn is_there(&self) -> bool {
        io::stdin().is_terminal()
    }

    pub fn draw(&mut self, run_index: &RunIndex, view: &mut View) -> Result<()> {
        self.terminal.draw(|frame| draw(frame, run_index, view)).map(drop).context("cannot draw on the terminal")
    }

    pub fn next_event(&self, patience: Duration) -> Option<Event> {
        let received = self.events.recv_timeout(patience);
        if received == Err(mpsc::RecvTimeoutError::Disconnected) {
            crate::sys::signal::interrupt();
        }
        received.ok()
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        restore();
    }
}
