//! Colours. Painting also removes any escape sequences that the text itself contains.

use std::fmt::Display;

use anstyle::{AnsiColor, Style};

use crate::model::check::Verdict;
use crate::model::exit::Exit;
use crate::model::text::printable;

pub const PLAIN: Style = Style::new();
pub const STRONG: Style = Style::new().bold();
pub const FAINT: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default().bold();
pub const BAD: Style = AnsiColor::Red.on_default().bold();
pub const WARY: Style = AnsiColor::Yellow.on_default().bold();
pub const COMMAND: Style = AnsiColor::Cyan.on_default();

pub fn paint(style: Style, text: impl Display) -> String {
    format!("{style}{}{style:#}", printable(&text.to_string()))
}

pub fn plain(text: impl Display) -> String {
    paint(PLAIN, text)
}

/// Quotes an agent's or a runner's text behind a bar, so that it cannot be mistaken for ours.
pub fn quoted(text: &str) -> String {
    let bar = paint(FAINT, "│");
    plain(text).split('\n').map(|line| format!("  {bar} {line}").trim_end().to_owned()).collect::<Vec<_>>().join("\n")
}

pub fn for_verdict(verdict: Verdict) -> Style {
    match verdict {
        Verdict::Green => GOOD,
        Verdict::Red => BAD,
        Verdict::Inconclusive => WARY,
    }
}

pub fn for_exit(exit: Option<Exit>) -> Style {
    match exit {
        Some(Exit::Green) => GOOD,
        Some(Exit::Cap | Exit::Red | Exit::AgentFailed) => BAD,
        Some(_) => WARY,
        None => STRONG,
    }
}

/// `4s`, `3m 20s`, `2h 5m`, `3d`
pub fn duration(seconds: f64) -> String {
    match seconds.max(0.0) as u64 {
        0..10 => format!("{:.1}s", seconds.max(0.0)),
        whole @ 10..60 => format!("{whole}s"),
        whole @ 60..3600 => format!("{}m {}s", whole / 60, whole % 60),
        whole @ 3600..86400 => format!("{}h {}m", whole / 3600, whole % 3600 / 60),
        whole => format!("{}d", whole / 86400),
    }
}
