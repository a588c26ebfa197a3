//! Claude Code's `--output-format stream-json`.

use std::collections::HashMap;

use jiff::Timestamp;
use serde_json::Value;

use super::{Format, Transcript, describe, items, text, total};
use crate::agent::refusal::{Cause, from_epoch};
use crate::model::agent::Usage;

/// A login or a key helper can renew itself after a 401, so it gets this many tries.
const TRIES_TO_RENEW: u64 = 3;

#[derive(Default)]
pub struct Claude {
    has_fixed_key: bool,
    /// Tool calls by id, to name one that is then denied.
    calls: HashMap<String, String>,
    /// Tokens by message, which is all there is to go on when the turn is cut off before its result.
    messages: HashMap<String, Usage>,
    /// When the subscription's limit lifts, once it has been hit.
    lifts: Option<Timestamp>,
}

impl Format for Claude {
    fn event(&mut self, event: &Value, transcript: &mut Transcript) {
        transcript.set_session(&event["session_id"]);
        match (text(&event["type"]), text(&event["subtype"])) {
            ("system", "init") => self.has_fixed_key = event["apiKeySource"] == "ANTHROPIC_API_KEY",
            ("system", "api_retry") => {
                let status = event["error_status"].as_u64();
                let code = status.map(|status| format!(" {status}")).unwrap_or_default();
                transcript.refuse(status, &format!("API error{code}: {}", text(&event["error"])));
                let is_final = self.has_fixed_key || event["attempt"].as_u64() >= Some(TRIES_TO_RENEW);
                transcript.is_hopeless = is_final && transcript.is_refused_for(Cause::BadKey);
            }
            ("system", "permission_denied") => {
                let call = self.calls.get(text(&event["tool_use_id"]));
                transcript.deny(call.map_or(text(&event["tool_name"]), String::as_str));
            }
            ("rate_limit_event", _) if event["rate_limit_info"]["status"] == "rejected" => {
                self.lifts = event["rate_limit_info"]["resetsAt"].as_f64().and_then(|at| from_epoch(at as i64));
                transcript.refuse(Some(429), "usage limit reached");
            }
            ("assistant", _) => self.message(event, transcript),
            ("result", _) => self.result(event, transcript),
            _ => {}
        }
    }

    fn end(&mut self, _exit_code: Option<i32>, transcript: &mut Transcript) {
        transcript.usage = transcript.usage + self.messages.values().copied().sum();
        if let Some(refusal) = transcript.refusal.as_mut().filter(|_| self.lifts.is_some()) {
            refusal.lifts = self.lifts;
            if refusal.cause == Cause::Other {
                refusal.cause = Cause::Limit;
            }
        }
    }
}

impl Claude {
    fn message(&mut self, event: &Value, transcript: &mut Transcript) {
        let message = &event["message"];
        if let Some(error) = event["error"].as_str() {
            transcript.refuse(status_of(event, error), text(&message["content"][0]["text"]));
            return;
        }
        // The model has answered, so whatever went wrong before is over.
        (transcript.refusal, transcript.is_hopeless, self.lifts) = (None, false, None);
        self.messages.insert(text(&message["id"]).to_owned(), tokens(&message["usage"]));
        for block in items(&message["content"]) {
            match text(&block["type"]) {
                "text" => transcript.say(text(&block["text"])),
                "tool_use" => {
                    let call = describe(&block["name"], &block["input"]);
                    transcript.call(&call);
                    self.calls.insert(text(&block["id"]).to_owned(), call);
                }
                _ => {}
            }
        }
    }

    fn result(&mut self, event: &Value, transcript: &mut Transcript) {
        self.messages.clear();
        // `usage` covers the time since the last result, but `total_cost_usd` the whole session.
        let session = Usage { cost: event["total_cost_usd"].as_f64(), ..Usage::default() };
        let by_model = event["model_usage_since_last_result"].as_object().filter(|_| transcript.earlier.is_some());
        let cost = match by_model {
            Some(models) => {
                let costs = models.values().filter_map(|model| model["costUSD"].as_f64());
                Some(costs.fold(transcript.usage.cost.unwrap_or(0.0), |sum, cost| sum + cost))
            }
            None => transcript.since_earlier(session).cost,
        };
        // `usage` leaves out subagents, and the request that crossed a budget.
        let models = event["model_usage_since_last_result"].as_object().into_iter().flatten();
        let all = models.map(|(_, model)| model_tokens(model)).sum::<Usage>();
        let main = tokens(&event["usage"]);
        let used = if all.input_tokens > main.input_tokens { all } else { main };
        transcript.usage = Usage { cost, ..transcript.usage + used };
        for denial in items(&event["permission_denials"]) {
            transcript.deny(&describe(&denial["tool_name"], &denial["tool_input"]));
        }
        if event["is_error"] != true {
            transcript.refusal = None;
            if transcript.last_lines.is_empty() {
                transcript.say(text(&event["result"]));
            }
            return;
        }
        let known = transcript.refusal.take().map(|refusal| refusal.cause);
        let said = [&event["result"], &event["errors"][0], &event["subtype"]].into_iter().find_map(Value::as_str);
        let status = event["api_error_status"].as_u64();
        let refusal = transcript.refuse(status, said.unwrap_or("error"));
        if event["subtype"] == "error_max_budget_usd" {
            refusal.cause = Cause::Spent;
        } else if refusal.cause == Cause::Other && status.is_none() {
            refusal.cause = known.unwrap_or(Cause::Other);
        }
    }
}

fn status_of(event: &Value, error: &str) -> Option<u64> {
    event["api_error_status"].as_u64().or(match error {
        "authentication_failed" => Some(401),
        "rate_limit" => Some(429),
        _ => None,
    })
}

fn model_tokens(model: &Value) -> Usage {
    let input = [&model["inputTokens"], &model["cacheCreationInputTokens"], &model["cacheReadInputTokens"]];
    Usage { input_tokens: total(input), output_tokens: model["outputTokens"].as_u64(), cost: None }
}

fn tokens(usage: &Value) -> Usage {
    let input = [&usage["input_tokens"], &usage["cache_creation_input_tokens"], &usage["cache_read_input_tokens"]];
    Usage { input_tokens: total(input), output_tokens: usage["output_tokens"].as_u64(), cost: None }
}
