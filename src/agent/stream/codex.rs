//! Codex's `exec --json`.

use serde_json::Value;

use super::{Format, Transcript, items, text};
use crate::agent::refusal::Cause;
use crate::model::agent::Usage;

#[derive(Default)]
pub struct Codex {
    /// Items that were shown as they started.
    started: Vec<Value>,
}

impl Format for Codex {
    fn event(&mut self, event: &Value, transcript: &mut Transcript) {
        match text(&event["type"]) {
            "thread.started" => transcript.set_session(&event["thread_id"]),
            "item.started" | "item.completed" => self.item(&event["item"], transcript),
            "error" => {
                // One 401 may be a login that is about to renew itself.
                let is_again = transcript.is_refused_for(Cause::BadKey);
                let message = text(&event["message"]);
                let cause = transcript.refuse(None, message).cause;
                // It would sleep for as long as the provider asks, which may be hours, and say no more.
                let will_sleep = message.starts_with("Reconnecting") && message.contains("status: 429");
                transcript.is_hopeless = is_again && cause == Cause::BadKey || will_sleep;
            }
            "turn.failed" => drop(transcript.refuse(None, text(&event["error"]["message"]))),
            "turn.completed" => {
                let count = |name: &str| event["usage"][name].as_u64();
                let total =
                    Usage { input_tokens: count("input_tokens"), output_tokens: count("output_tokens"), cost: None };
                transcript.usage = transcript.since_earlier(total);
                transcript.refusal = None;
            }
            _ => {}
        }
    }

    /// A patch that the sandbox refuses has no event, only this line.
    fn stderr(&mut self, line: &str, transcript: &mut Transcript) {
        match line.find("patch rejected") {
            Some(at) => transcript.deny(&line[at..]),
            None => transcript.say(line),
        }
    }
}

impl Codex {
    fn item(&mut self, item: &Value, transcript: &mut Transcript) {
        let call = match text(&item["type"]) {
            // Such an item can be a mere warning.
            "error" => return transcript.show(text(&item["message"])),
            "agent_message" => {
                transcript.refusal = None;
                return transcript.say(text(&item["text"]));
            }
            "command_execution" => format!("run {}", without_shell(text(&item["command"]))),
            "file_change" => {
                let paths: Vec<_> = items(&item["changes"]).iter().map(|change| text(&change["path"])).collect();
                format!("edit {}", paths.join(", "))
            }
            "mcp_tool_call" => format!("{} {}", text(&item["server"]), text(&item["tool"])),
            "web_search" => format!("search {}", text(&item["query"])),
            _ => return,
        };
        transcript.refusal = None;
        if !self.started.contains(&item["id"]) {
            self.started.push(item["id"].clone());
            transcript.call(&call);
        }
        if item["status"] == "declined" {
            transcript.deny(&call);
        }
    }
}

/// `pytest -q`, from `/bin/bash -c 'pytest -q'`.
fn without_shell(command: &str) -> String {
    match shlex::split(command).as_deref() {
        Some([_, flag, script]) if flag == "-c" || flag == "-lc" => script.clone(),
        _ => command.to_owned(),
    }
}
