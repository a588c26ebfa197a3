//! Aider's plain text, in which its own lines and the model's are mixed.
//!
//! Every reply of the model is followed by a `Tokens:` line. So an error is Aider's own only if no such line follows
//! it, and nothing is concluded until the output has ended.

use super::{Format, Transcript};
use crate::agent::refusal::{Cause, Refusal};
use crate::model::agent::Usage;

#[derive(Default)]
pub struct Aider {
    /// The latest error, with the lines that it was wrapped over.
    error: Option<String>,
    /// The latest usage report, while its cost may still be on a line to come.
    report: Option<String>,
}

impl Format for Aider {
    fn text(&mut self, line: &str, transcript: &mut Transcript) {
        transcript.say(line);
        if let Some(tokens) = line.strip_prefix("Tokens: ").filter(|tokens| tokens.contains(" sent")) {
            self.count(transcript);
            (self.report, self.error) = (Some(tokens.to_owned()), None);
            // Aider has no ids: its session is the history file.
            transcript.session = Some("history".to_owned());
        } else if let Some(report) = &mut self.report {
            report.extend([" ", line]);
        }
        if line.ends_with("session.") || self.report.as_ref().is_some_and(|report| report.len() > 200) {
            self.count(transcript);
        }
        if transcript.session.is_none() && line.starts_with("Waiting up to 5 minutes for you to finish in the browser")
        {
            transcript.refuse(None, "Aider found no API key, and waits for a login in a browser").cause = Cause::BadKey;
            transcript.is_hopeless = true;
        }
        let is_error = line.strip_prefix("litellm.").and_then(|rest| rest.split_once(':'));
        if is_error.is_some_and(|(name, _)| name.chars().all(char::is_alphabetic)) {
            self.error = Some(line.to_owned());
        } else if let Some(error) = self.error.as_mut().filter(|error| error.len() < 2000) {
            error.extend([" ", line]);
        }
    }

    fn end(&mut self, _exit_code: Option<i32>, transcript: &mut Transcript) {
        self.count(transcript);
        if !transcript.is_hopeless {
            transcript.refusal = self.error.take().map(|error| Refusal::new(None, &error));
        }
    }
}

impl Aider {
    /// Reads `1.0k sent, 50 received. Cost: $0.0030 message, $0.0030 session.`
    fn count(&mut self, transcript: &mut Transcript) {
        let Some(report) = self.report.take() else { return };
        let words: Vec<_> = report.split_whitespace().collect();
        let before = |label: &str| words.windows(2).find(|pair| pair[1].starts_with(label)).map(|pair| pair[0]);
        let tokens = |label: &str| {
            let figure = before(label)?;
            let (digits, scale) = figure.strip_suffix('k').map_or((figure, 1.0), |digits| (digits, 1000.0));
            Some((digits.parse::<f64>().ok()? * scale).round() as u64)
        };
        let cost = before("message").and_then(|cost| cost.strip_prefix('$')?.parse().ok());
        transcript.usage =
            transcript.usage + Usage { input_tokens: tokens("sent"), output_tokens: tokens("received"), cost };
    }
}
