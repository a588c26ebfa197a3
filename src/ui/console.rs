//! Where text goes. Colour is dropped in a pipe and under `NO_COLOR`, and a closed pipe is no error.

use std::io::{self, IsTerminal, Write};

#[derive(Clone, Copy, Debug)]
pub struct Console {
    /// Stdout is kept for one JSON object.
    pub json: bool,
}

pub fn to_stdout(text: &str) {
    let _ = anstream::stdout().write_all(format!("{text}\n").as_bytes());
}

pub fn to_stderr(text: &str) {
    let _ = anstream::stderr().write_all(format!("{text}\n").as_bytes());
}

impl Console {
    /// Other people's text in these lines must already have been through [`paint`](super::theme::paint).
    pub fn say(self, text: &str) {
        if self.json { to_stderr(text) } else { to_stdout(text) }
    }

    /// Passes bytes on as they are.
    pub fn relay(self, bytes: &[u8]) {
        let mut stream: Box<dyn Write> = if self.json { Box::new(io::stderr()) } else { Box::new(io::stdout()) };
        let _ = stream.write_all(bytes).and_then(|()| stream.flush());
    }

    pub fn ring(self) {
        if self.is_terminal() {
            self.relay(b"\x07");
        }
    }

    pub fn is_terminal(self) -> bool {
        if self.json { io::stderr().is_terminal() } else { io::stdout().is_terminal() }
    }

    /// Whether a person is there to answer a question.
    pub fn can_ask(self) -> bool {
        !self.json && self.is_terminal() && crate::sys::keyboard::is_ours()
    }
}
