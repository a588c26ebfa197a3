//! Where text goes. Colour is dropped in a pipe and under `NO_COLOR`, and a closed pipe is no error.

use std::borrow::Cow;
use std::io::{self, IsTerminal, Write};

#[derive(Clone, Copy, Debug)]
pub struct Console {
    /// Stdout is kept for one JSON object.
    pub json: bool,
}

pub fn is_in_github_actions() -> bool {
    std::env::var_os("GITHUB_ACTIONS").is_some_and(|it| it == "true")
}

/// GitHub's runner obeys a line that starts with `::`, and one that has `##[` anywhere in it.
/// A blank that takes no room makes either plain text.
pub fn inert_to_github(text: &str) -> Cow<'_, str> {
    if !is_in_github_actions() {
        return text.into();
    }
    let plain = anstream::adapter::strip_str(text).to_string();
    let lines = plain.split_inclusive(['\n', '\r']).map(|line| match line.trim_start().starts_with("::") {
        true => line.replacen("::", ":\u{200b}:", 1),
        false => line.to_owned(),
    });
    let inert = lines.collect::<String>().replace("##[", "##\u{200b}[");
    if inert == plain { text.into() } else { inert.into() }
}

pub fn to_stdout(text: &str) {
    let _ = anstream::stdout().write_all(format!("{}\n", inert_to_github(text)).as_bytes());
}

pub fn to_stderr(text: &str) {
    let _ = anstream::stderr().write_all(format!("{}\n", inert_to_github(text)).as_bytes());
}

impl Console {
    /// Other people's text in these lines must already have been through [`paint`](super::theme::paint).
    pub fn say(self, text: &str) {
        if self.json { to_stderr(text) } else { to_stdout(text) }
    }

    /// Prints a command of our own to GitHub's runner.
    pub fn tell_github(self, command: &str) {
        self.relay(format!("{command}\n").as_bytes());
    }

    /// Prints a document, such as a log or a report, as it is.
    pub fn document(self, text: &str) {
        self.relay(inert_to_github(text).as_bytes());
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
