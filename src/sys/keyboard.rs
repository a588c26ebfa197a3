//! Reading a line that a person types.

use std::io::{self, IsTerminal};

use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::termios::{self, QueueSelector};

use super::signal;

/// Whether stdin is a terminal that we may read: a job in the background would be suspended for trying.
pub fn is_ours() -> bool {
    io::stdin().is_terminal() && termios::tcgetpgrp(io::stdin()).ok().is_none_or(|it| it == rustix::process::getpgrp())
}

/// Drops what was typed before the question was asked, which cannot be an answer to it.
pub fn discard_typeahead() {
    let _ = termios::tcflush(io::stdin(), QueueSelector::IFlush);
}

/// `None` at the end of input, on an interrupt, or once `is_moot` says that no answer is needed any more.
pub fn read_line(is_moot: &dyn Fn() -> bool) -> Option<String> {
    let (stdin, tick) = (io::stdin(), Timespec::try_from(signal::TICK).ok()?);
    let mut line = Vec::new();
    while !line.ends_with(b"\n") {
        if signal::is_interrupted() || is_moot() {
            return None;
        }
        if rustix::event::poll(&mut [PollFd::new(&stdin, PollFlags::IN)], Some(&tick)).is_ok_and(|ready| ready > 0) {
            let mut buffer = [0; 4096];
            let length = rustix::io::read(&stdin, &mut buffer).ok().filter(|&length| length > 0)?;
            line.extend(&buffer[..length]);
        }
    }
    Some(String::from_utf8_lossy(&line).trim().to_owned())
}
