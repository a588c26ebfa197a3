//! OpenCode's `run --format json`. It has no closing event, so the steps are added up.

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use super::{Format, Transcript, describe, text, total};
use crate::agent::refusal::{Cause, Refusal, from_epoch};
use crate::model::agent::Usage;

pub struct Opencode;

impl Format for Opencode {
    fn event(&mut self, event: &Value, transcript: &mut Transcript) {
        transcript.set_session(&event["sessionID"]);
        let part = &event["part"];
        match text(&event["type"]) {
            "text" => transcript.say(text(&part["text"])),
            "tool_use" => {
                let call = describe(&part["tool"], &part["state"]["input"]);
                transcript.call(&call);
                let error = text(&part["state"]["error"]);
                if error.starts_with("The user has specified a rule") || error.starts_with("The user rejected") {
                    transcript.deny(&call);
                }
            }
            "step_finish" => {
                let tokens = &part["tokens"];
                let step = Usage {
                    input_tokens: total([&tokens["input"], &tokens["cache"]["read"], &tokens["cache"]["write"]]),
                    output_tokens: total([&tokens["output"], &tokens["reasoning"]]),
                    cost: part["cost"].as_f64(),
                };
                transcript.usage = transcript.usage + step;
                transcript.goes_on = part["reason"] == "tool-calls";
                if part["reason"] == "stop" {
                    transcript.refusal = None;
                }
            }
            "error" => {
                let (name, data) = (text(&event["error"]["name"]), &event["error"]["data"]);
                let refusal =
                    transcript.refuse(data["statusCode"].as_u64(), &format!("{name}: {}", text(&data["message"])));
                refusal.lifts = retry_after(event);
                if text(&data["responseBody"]).contains("insufficient_quota") {
                    refusal.cause = Cause::Other;
                }
            }
            _ => {}
        }
    }

    /// Its log has lines of `key=value` pairs. A request for a title or the like is `small`, and no turn depends on it.
    fn stderr(&mut self, line: &str, transcript: &mut Transcript) {
        if !line.starts_with("timestamp=") {
            return transcript.say(line);
        }
        let pairs = shlex::split(line).unwrap_or_default();
        let value = |key: &str| pairs.iter().find_map(|pair| pair.strip_prefix(key)?.strip_prefix('='));
        let error = value("error.error").or(value("error")).unwrap_or_default();
        let is_of_the_turn = value("message") == Some("stream error") && value("small") != Some("true");
        if is_of_the_turn && Refusal::new(None, error).cause == Cause::Limit {
            transcript.refuse(None, error);
            transcript.is_hopeless = true;
        } else {
            transcript.show(&format!("{} {error}", value("message").unwrap_or_default()));
        }
    }
}

fn retry_after(event: &Value) -> Option<Timestamp> {
    let seconds = text(&event["error"]["data"]["responseHeaders"]["retry-after"]).parse().ok()?;
    from_epoch(event["timestamp"].as_i64()?)?.checked_add(SignedDuration::from_secs(seconds)).ok()
}
