//! Gemini CLI's `-o stream-json`.

use std::collections::HashMap;

use serde_json::Value;

use super::{Format, Transcript, describe, text};
use crate::agent::refusal::Refusal;
use crate::model::agent::Usage;

#[derive(Default)]
pub struct Gemini {
    /// A message comes in pieces, which end anywhere.
    message: String,
    calls: HashMap<String, String>,
}

impl Format for Gemini {
    fn event(&mut self, event: &Value, transcript: &mut Transcript) {
        if event["type"] == "message" && event["role"] == "assistant" {
            self.message.push_str(text(&event["content"]));
            return;
        }
        transcript.say(&std::mem::take(&mut self.message));
        match text(&event["type"]) {
            "init" => transcript.set_session(&event["session_id"]),
            "tool_use" => {
                let call = describe(&event["tool_name"], &event["parameters"]);
                transcript.call(&call);
                self.calls.insert(text(&event["tool_id"]).to_owned(), call);
            }
            "tool_result" => {
                let is_denied = matches!(text(&event["error"]["type"]), "policy_violation" | "tool_not_registered");
                if let Some(call) = self.calls.remove(text(&event["tool_id"])).filter(|_| is_denied) {
                    transcript.deny(&call);
                }
            }
            "error" => transcript.say(text(&event["message"])),
            "result" => {
                let count = |name: &str| event["stats"][name].as_u64();
                transcript.usage =
                    Usage { input_tokens: count("input_tokens"), output_tokens: count("output_tokens"), cost: None };
                if event["status"] == "error" {
                    transcript.refuse(None, event["error"]["message"].as_str().unwrap_or("error"));
                }
            }
            _ => {}
        }
    }

    /// The events give no HTTP status, but the exit code is that status modulo 256.
    fn end(&mut self, exit_code: Option<i32>, transcript: &mut Transcript) {
        transcript.say(&std::mem::take(&mut self.message));
        let status = [401, 429].into_iter().find(|status| exit_code == Some(status % 256));
        if let Some((refusal, status)) = transcript.refusal.as_mut().zip(status) {
            *refusal = Refusal::new(Some(status as u64), &refusal.message);
        }
    }
}
