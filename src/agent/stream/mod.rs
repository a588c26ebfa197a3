//! An agent's output, read line by line as it comes: what to show, and what the turn came to.

mod aider;
mod claude;
mod codex;
mod gemini;
mod opencode;
#[cfg(test)]
mod recordings;

use std::collections::VecDeque;
use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;

use crate::agent::refusal::{Cause, Refusal};
use crate::model::agent::Usage;
use crate::model::text::{clip, one_line, printable};
use crate::secrets::Masker;

const KEPT_LINES: usize = 40;
const KEPT_DENIALS: usize = 20;

/// Whose output format it is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Dialect {
    /// Plain text, which is not parsed.
    #[default]
    Text,
    Claude,
    Codex,
    Opencode,
    Gemini,
    Aider,
}

impl Dialect {
    pub fn reports_cost(self) -> bool {
        matches!(self, Self::Claude | Self::Opencode | Self::Aider)
    }
}

/// What is known about a turn so far.
#[derive(Debug, Default)]
pub struct Transcript {
    pub session: Option<String>,
    pub usage: Usage,
    pub denied: Vec<String>,
    /// The error that the turn ends on, unless the agent gets past it.
    pub refusal: Option<Refusal>,
    /// The agent would only go on retrying a bad key, or waiting out a limit in silence.
    pub is_hopeless: bool,
    /// The model has called a tool.
    pub has_answered: bool,
    /// The agent has said that it is about to ask the model again.
    pub goes_on: bool,
    masker: Arc<Masker>,
    /// What the resumed session had used before this turn.
    earlier: Option<Usage>,
    /// The worktree with a closing slash, which is left out of what is shown.
    root: String,
    unshown: Vec<String>,
    last_lines: VecDeque<String>,
}

trait Format: Send {
    fn event(&mut self, _event: &Value, _transcript: &mut Transcript) {}

    /// A line of stdout that is no event.
    fn text(&mut self, line: &str, transcript: &mut Transcript) {
        transcript.say(line);
    }

    fn stderr(&mut self, line: &str, transcript: &mut Transcript) {
        transcript.say(line);
    }

    fn end(&mut self, _exit_code: Option<i32>, _transcript: &mut Transcript) {}
}

struct PlainText;

impl Format for PlainText {}

pub struct StreamReader {
    format: Box<dyn Format>,
    has_events: bool,
    transcript: Transcript,
}

impl StreamReader {
    /// `earlier` is what the session has used, where one is resumed: some agents report its total.
    pub fn new(dialect: Dialect, worktree: &Path, earlier: Option<Usage>, masker: Arc<Masker>) -> Self {
        let format: Box<dyn Format> = match dialect {
            Dialect::Text => Box::new(PlainText),
            Dialect::Claude => Box::<claude::Claude>::default(),
            Dialect::Codex => Box::<codex::Codex>::default(),
            Dialect::Opencode => Box::new(opencode::Opencode),
            Dialect::Gemini => Box::<gemini::Gemini>::default(),
            Dialect::Aider => Box::<aider::Aider>::default(),
        };
        let transcript =
            Transcript { earlier, masker, root: format!("{}/", worktree.display()), ..Transcript::default() };
        Self { format, has_events: !matches!(dialect, Dialect::Text | Dialect::Aider), transcript }
    }

    pub fn stdout(&mut self, line: &str) {
        match self.has_events.then(|| serde_json::from_str::<Value>(line)) {
            Some(Ok(event)) if event.is_object() => self.format.event(&event, &mut self.transcript),
            // An event too long to keep whole.
            Some(Err(error)) if error.is_eof() && line.starts_with("{\"") => {}
            _ => self.format.text(line, &mut self.transcript),
        }
    }

    pub fn stderr(&mut self, line: &str) {
        self.format.stderr(line, &mut self.transcript);
    }

    pub fn end(&mut self, exit_code: Option<i32>) {
        self.format.end(exit_code, &mut self.transcript);
    }

    /// The readable lines that have come since the last call.
    pub fn take_lines(&mut self) -> Vec<String> {
        std::mem::take(&mut self.transcript.unshown)
    }

    pub fn transcript(&self) -> &Transcript {
        &self.transcript
    }
}

impl Transcript {
    /// The last things said, without the tool calls.
    pub fn last_output(&self) -> String {
        Vec::from(self.last_lines.clone()).join("\n")
    }

    /// Before anything is clipped, which could leave half of a secret.
    fn tidy(&self, text: &str) -> String {
        self.masker.text(text).replace(&self.root, "")
    }

    fn say(&mut self, text: &str) {
        for line in self.tidy(&printable(text)).lines().filter(|line| !line.trim().is_empty()) {
            let line = clip(line.trim_end(), 2000);
            if self.last_lines.len() == KEPT_LINES {
                self.last_lines.pop_front();
            }
            self.last_lines.push_back(line.clone());
            self.unshown.push(line);
        }
    }

    fn show(&mut self, line: &str) {
        self.unshown.push(clip(&one_line(&self.tidy(line)), 200));
    }

    fn call(&mut self, call: &str) {
        self.has_answered = true;
        self.show(&format!("→ {call}"));
    }

    fn deny(&mut self, call: &str) {
        let call = clip(&one_line(&self.tidy(call)), 200);
        if !self.denied.contains(&call) && self.denied.len() < KEPT_DENIALS {
            self.show(&format!("denied: {call}"));
            self.denied.push(call);
        }
    }

    fn refuse(&mut self, status: Option<u64>, message: &str) -> &mut Refusal {
        let refusal = Refusal::new(status, &self.tidy(message));
        if self.last_lines.back() != Some(&refusal.message) {
            self.say(&refusal.message);
        }
        self.refusal.insert(refusal)
    }

    fn is_refused_for(&self, cause: Cause) -> bool {
        self.refusal.as_ref().is_some_and(|refusal| refusal.cause == cause)
    }

    /// The id goes on a command line, so it must not pass for a flag.
    fn set_session(&mut self, id: &Value) {
        if let Some(id) = id.as_str().filter(|id| id.starts_with(char::is_alphanumeric)) {
            self.session = Some(id.to_owned());
        }
    }

    /// This turn's share of a session's total. A total that has shrunk was counted afresh.
    fn since_earlier(&self, total: Usage) -> Usage {
        let earlier = self.earlier.unwrap_or_default();
        let tokens = |total: Option<u64>, earlier: Option<u64>| {
            total.map(|total| total.checked_sub(earlier.unwrap_or(0)).unwrap_or(total))
        };
        let spent = earlier.cost.unwrap_or(0.0);
        Usage {
            input_tokens: tokens(total.input_tokens, earlier.input_tokens),
            output_tokens: tokens(total.output_tokens, earlier.output_tokens),
            cost: total.cost.map(|total| if total >= spent { total - spent } else { total }),
        }
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The sum of the counts that are there.
fn total<const N: usize>(counts: [&Value; N]) -> Option<u64> {
    counts.into_iter().filter_map(Value::as_u64).reduce(u64::saturating_add)
}

/// A tool's name, and the argument that says most about the call.
fn describe(tool: &Value, input: &Value) -> String {
    const TELLING: [&str; 11] = [
        "command",
        "file_path",
        "filePath",
        "notebook_path",
        "pattern",
        "path",
        "dir_path",
        "url",
        "query",
        "skill",
        "description",
    ];
    let argument = TELLING.iter().find_map(|&key| input[key].as_str()).unwrap_or_default();
    format!("{} {argument}", text(tool))
}
