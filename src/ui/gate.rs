//! A gate: its evidence, its question, and the prompt for an answer.

use super::console::Console;
use super::theme::{self, paint, plain};
use crate::model::gate::{Effect, Gate};
use crate::model::plan::Amendment;
use crate::model::state::RunState;
use crate::model::text::{one_line, shell_word};
use crate::sys::keyboard;

pub struct Reply {
    pub choice: String,
    pub why: String,
    pub amendment: Amendment,
}

pub fn describe(state: &RunState, gate: &Gate) -> String {
    let place = format!("({}, pass {} of {})", state.start.run, state.passes(), state.plan.max_passes);
    let place = if state.is_audit() { String::new() } else { plain(place) };
    let mut lines = vec![
        format!("{} {place}", paint(theme::WARY, format!("Gate: {}", gate.name))),
        theme::quoted(&gate.evidence),
        paint(theme::STRONG, one_line(&gate.question)),
    ];
    let width = gate.choices.iter().map(|choice| choice.name.len()).max().unwrap_or(0);
    for (letter, choice) in gate.lettered().filter(|_| !state.is_audit()) {
        let name = if choice.name == letter { String::new() } else { format!("{:<width$}  ", choice.name) };
        lines.push(format!("  {}  {}", paint(theme::STRONG, letter), plain(name + &one_line(&choice.meaning))));
    }
    lines.join("\n")
}

/// The command that gives each answer.
pub fn answer_commands(state: &RunState, gate: &Gate) -> String {
    let command = |choice: &str| format!("  git loop answer {} {choice} --why \"...\"", shell_word(&state.start.run));
    gate.choices.iter().map(|choice| paint(theme::COMMAND, command(&choice.name))).collect::<Vec<_>>().join("\n")
}

/// `None` where the person left the gate open, or `is_moot` found it answered elsewhere.
pub fn prompt(console: Console, gate: &Gate, is_moot: &dyn Fn() -> bool) -> Option<Reply> {
    let ask = |question: &str| {
        console.relay(question.as_bytes());
        let line = keyboard::read_line(is_moot);
        if line.is_none() {
            console.say("");
        }
        line
    };
    keyboard::discard_typeahead();
    let letters: Vec<_> = gate.lettered().map(|(letter, _)| letter).collect();
    let choice = loop {
        match gate.choice(&ask(&format!("Answer [{}]: ", letters.join("/")))?) {
            Some(choice) => break choice,
            None => console.say(&paint(theme::FAINT, "Type a letter, or press Ctrl-C to answer later.")),
        }
    };
    let mut amendment = Amendment::default();
    if let Effect::Raise(needed) = choice.effect {
        amendment.budget = loop {
            match ask(&format!("New budget [{needed}]: "))?.as_str() {
                "" => break None,
                typed if typed.parse().is_ok_and(|budget: u64| budget >= needed) => break typed.parse().ok(),
                _ => console.say(&paint(theme::FAINT, format!("Type a number, {needed} or more."))),
            }
        };
    }
    let why = loop {
        match ask("Why? ")? {
            why if why.is_empty() => {
                console.say(&paint(theme::FAINT, "The reason goes into the log, and to the agent."))
            }
            why => break why,
        }
    };
    Some(Reply { choice: choice.name.clone(), why, amendment })
}
