//! An error that knows its exit code and the way out.

use std::fmt;

use super::exit::Code;

/// Travels inside `anyhow::Error`; any other error exits as [`Code::Usage`] with no hint.
#[derive(Clone, Debug)]
pub struct Problem {
    pub code: Code,
    pub message: String,
    pub hints: Vec<String>,
}

impl Problem {
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), hints: Vec::new() }
    }

    pub fn usage(message: impl Into<String>) -> Self {
        Self::new(Code::Usage, message)
    }

    pub fn refused(message: impl Into<String>) -> Self {
        Self::new(Code::Red, message)
    }

    pub fn interrupted() -> Self {
        Self::new(Code::Stopped, "interrupted")
    }

    /// Adds the flag or command that settles it.
    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hints.push(hint.into());
        self
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Problem {}

/// Only a [`Problem`] has hints, so any other error stays as it is.
pub fn with_hint(error: anyhow::Error, hint: Option<String>) -> anyhow::Error {
    error
        .downcast::<Problem>()
        .map_or_else(|other| other, |problem| hint.into_iter().fold(problem, Problem::hint).into())
}
