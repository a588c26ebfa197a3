//! The hook that Claude Code, Codex and Gemini call when a turn ends: its input, its reply, and its place in their
//! settings.

use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use jiff::Timestamp;
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstRootNode};
use serde::Deserialize;
use serde_json::{Value, json};

use super::preset::PRESETS;
use crate::model::error::Problem;
use crate::rules::session::Reply;

pub const FLAG: &str = "--stop-hook";
/// Codex and Gemini trust a hook by its text, so this must not change between versions.
const COMMAND: &str = "git loop judge --stop-hook";
/// The agents' own defaults, from one minute to ten, would end a slow suite.
const TIMEOUT_SECONDS: u64 = 2 * 60 * 60;
/// A transcript names its start within its first lines.
const TRANSCRIPT_HEAD: u64 = 1 << 20;

/// Where an agent takes the hook.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StopHook {
    /// From the repository's root.
    pub file: String,
    event: String,
    /// How many of the units of its `timeout` make a second.
    per_second: u64,
    /// Whether the agent reads that file with comments in it.
    #[serde(default)]
    has_comments: bool,
    /// What the user has to do before it works.
    pub next: String,
}

#[derive(Deserialize)]
pub struct StopEvent {
    pub session_id: String,
    pub cwd: Option<PathBuf>,
    transcript_path: Option<PathBuf>,
    last_assistant_message: Option<String>,
    prompt_response: Option<String>,
}

impl StopEvent {
    /// It reads no further than the event, so an input that stays open does not hold it up.
    pub fn read(input: impl Read) -> Result<Self> {
        let mut input = BufReader::new(input);
        if input.fill_buf()?.starts_with(BOM.as_bytes()) {
            input.consume(BOM.len());
        }
        let event = Self::deserialize(&mut serde_json::Deserializer::from_reader(input));
        event.context("the input is not a stop hook's event")
    }

    pub fn last_words(&self) -> String {
        self.last_assistant_message.clone().or(self.prompt_response.clone()).unwrap_or_default()
    }

    /// The first time that the transcript names, or else when its file was made.
    pub fn session_began(&self) -> Option<Timestamp> {
        let path = self.transcript_path.as_deref().filter(|path| path.is_file())?;
        let file = std::fs::File::open(path).ok()?;
        let records = serde_json::Deserializer::from_reader(BufReader::new((&file).take(TRANSCRIPT_HEAD))).into_iter();
        let time = |record: Value| ["startTime", "timestamp"].iter().find_map(|key| record[key].as_str()?.parse().ok());
        let named = records.map_while(Result::ok).find_map(time);
        named.or_else(|| file.metadata().ok()?.created().ok()?.try_into().ok())
    }
}

const BOM: &str = "\u{feff}";

pub fn render(reply: &Reply) -> String {
    match reply {
        Reply::Stop(None) => json!({}),
        Reply::Stop(Some(message)) => json!({"systemMessage": message}),
        Reply::Block(reason) => json!({"decision": "block", "reason": reason}),
    }
    .to_string()
}

/// The agents that have such a hook.
pub fn agents() -> impl Iterator<Item = &'static str> {
    PRESETS.iter().filter(|(_, preset)| preset.stop_hook.is_some()).map(|(name, _)| name.as_str())
}

impl StopHook {
    pub fn of(agent: &str) -> Option<&'static Self> {
        PRESETS.get(agent)?.stop_hook.as_ref()
    }

    /// The settings with the hook added, and all else as it was written. `None` where they have it already.
    pub fn added_to(&self, settings: &str) -> Result<Option<String>> {
        let (bom, text) = settings.strip_prefix(BOM).map_or(("", settings), |text| (BOM, text));
        let refusal = |line: usize, cause: &dyn std::fmt::Display| {
            Problem::usage(format!("{}:{line}: {cause}", Path::new(&self.file).display()))
                .hint("the file is as it was; mend that line, and try again")
        };
        let root = CstRootNode::parse(text, &self.syntax()).map_err(|it| refusal(it.line_display(), it.kind()))?;
        let line_of = |word: &str| text.lines().position(|line| line.contains(word)).map_or(1, |index| index + 1);
        let Some(top) = root.object_value_or_create() else { bail!(refusal(1, &"the settings are not an object")) };
        let Some(hooks) = top.object_value_or_create("hooks") else {
            bail!(refusal(line_of("\"hooks\""), &"`hooks` is not an object"));
        };
        let Some(entries) = hooks.array_value_or_create(&self.event) else {
            bail!(refusal(line_of(&format!("\"{}\"", self.event)), &format!("`{}` is not a list", self.event)));
        };
        let groups = entries.elements().into_iter().filter_map(|group| group.as_object()?.array_value("hooks"));
        let mut commands = groups.flat_map(|it| it.elements()).filter_map(|hook| hook.as_object()?.get("command"));
        if commands.any(|command| ["judge", FLAG].iter().all(|word| command.to_string().contains(word))) {
            return Ok(None);
        }
        let timeout = CstInputValue::Number((TIMEOUT_SECONDS * self.per_second).to_string());
        let hook = [("type", "command".into()), ("command", COMMAND.into()), ("timeout", timeout)];
        let hook = CstInputValue::Object(hook.map(|(key, value)| (key.to_owned(), value)).into());
        entries.append(CstInputValue::Object(vec![("hooks".into(), CstInputValue::Array(vec![hook]))]));
        Ok(Some(format!("{bom}{root}")))
    }

    /// No more than the agent itself accepts, since it ignores a file that it cannot parse, and our hook with it.
    fn syntax(&self) -> ParseOptions {
        ParseOptions {
            allow_comments: self.has_comments,
            allow_loose_object_property_names: false,
            allow_trailing_commas: false,
            allow_missing_commas: false,
            allow_single_quoted_strings: false,
            allow_hexadecimal_numbers: false,
            allow_unary_plus_numbers: false,
            allow_bare_decimal_point_numbers: false,
            allow_non_finite_numbers: false,
            allow_extended_string_escapes: false,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn added(agent: &str, settings: &str) -> Result<Option<String>> {
        StopHook::of(agent).unwrap().added_to(settings)
    }

    #[test]
    fn each_agent_gets_its_own_event_and_unit_of_time_once() {
        for (agent, event, timeout) in
            [("claude", "Stop", 7200), ("codex", "Stop", 7200), ("gemini", "AfterAgent", 7_200_000)]
        {
            let text = added(agent, "").unwrap().unwrap();
            let hook = json!({"type": "command", "command": COMMAND, "timeout": timeout});
            assert_eq!(serde_json::from_str::<Value>(&text).unwrap(), json!({"hooks": {event: [{"hooks": [hook]}]}}));
            assert_eq!(added(agent, &text).unwrap(), None);
        }
    }

    #[test]
    fn comments_order_and_line_ends_stay_as_they_were() {
        let before =
            "\u{feff}{\r\n\t// mine\r\n\t\"z\": 1,\r\n\t\"hooks\": {\r\n\t\t\"AfterAgent\": [\r\n\t\t\t{\"hooks\": []}";
        let text = added("gemini", &format!("{before}\r\n\t\t]\r\n\t}}\r\n}}\r\n")).unwrap().unwrap();
        assert!(text.starts_with(before) && text.contains(COMMAND), "{text}");
        assert_eq!(text.matches('\n').count(), text.matches("\r\n").count());
    }

    #[test]
    fn settings_that_the_agent_could_not_read_are_refused_by_line() {
        for (settings, line) in [
            ("{\n\"a\": 1\n\"b\": 2}", 2),
            ("{\n\n// mine\n}", 3),
            ("[]", 1),
            ("{\n\"hooks\": []}", 2),
            ("{\"hooks\": {\n\n\"Stop\": \"make\"}}", 3),
        ] {
            let message = added("claude", settings).unwrap_err().to_string();
            assert!(message.starts_with(&format!(".claude/settings.local.json:{line}: ")), "{settings}: {message}");
        }
    }
}
