//! The secrets that this process knows of, and keeping them off the record.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use anyhow::Result;
use serde_json::Value;

use crate::model::agent::{Agent, AgentDefinition, NamedAgent};
use crate::model::event::Event;
use crate::model::plan::Plan;
use crate::secrets::{Masker, Secrets, holds_secret, stand_in};
use crate::shell::line;

/// Settings and keys are small. What is larger is data, or code.
const LARGEST_FILE: u64 = 256 * 1024;
const MOST_FILES_IN_A_DIRECTORY: usize = 100;

/// The fields of events that hold text for people to read. The rest are ids, paths and names, which must still match.
const PROSE: [&str; 19] = [
    "prose",
    "title",
    "notes",
    "criteria",
    "noted",
    "why",
    "last_output",
    "denied",
    "failure",
    "message",
    "summary",
    "detail",
    "excerpt",
    "question",
    "evidence",
    "meaning",
    "label",
    "line",
    "diff",
];

struct Known {
    secrets: Secrets,
    masker: Arc<Masker>,
    sources: Vec<PathBuf>,
    /// The values of the agent's `env`, of which the record may have only the names.
    agent_variables: BTreeMap<String, String>,
}

static KNOWN: LazyLock<Mutex<Known>> = LazyLock::new(|| {
    let mut secrets = Secrets::default();
    for (name, value) in std::env::vars_os() {
        secrets.add_variable(&name.to_string_lossy(), &value.to_string_lossy());
    }
    Mutex::new(Known {
        masker: secrets.masker().into(),
        secrets,
        sources: Vec::new(),
        agent_variables: BTreeMap::new(),
    })
});

/// Masks the environment's secrets, and those of the files that have been [learned](learn).
pub fn masker() -> Arc<Masker> {
    KNOWN.lock().unwrap_or_else(PoisonError::into_inner).masker.clone()
}

/// Takes in the secrets of a file, or of the files in a directory.
pub fn learn(source: &Path) {
    let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    if known.sources.iter().any(|it| it == source) {
        return;
    }
    known.sources.push(source.to_owned());
    let entries = walkdir::WalkDir::new(source).follow_links(true).max_depth(3).into_iter().flatten();
    let is_small_file =
        |entry: &walkdir::DirEntry| entry.metadata().is_ok_and(|it| it.is_file() && it.len() <= LARGEST_FILE);
    for file in entries.filter(is_small_file).take(MOST_FILES_IN_A_DIRECTORY) {
        let bytes = std::fs::read(file.path()).unwrap_or_default();
        let text = encoding_rs::UTF_8.decode(&bytes).0;
        if !text.contains('\0') {
            known.secrets.add_file(&file.file_name().to_string_lossy(), &text);
        }
    }
    known.masker = known.secrets.masker().into();
}

/// A word that the plan spells out is no secret, whatever variable holds it, and the agent has to be able to read it.
pub fn spare_names_in(plan: &Plan) {
    let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    let words = plan.checks.iter().flat_map(|check| line::words(&check.run)).filter(|word| !word.contains(['=', '@']));
    let paths = plan.limits.allow.iter().map(|pattern| pattern.text.clone());
    if known.secrets.spare(words.chain(paths).chain(plan.require.iter().cloned())) {
        known.masker = known.secrets.masker().into();
    }
}

/// Takes in the `env` of an agent's table, as the config has it.
pub fn learn_agent(definition: &AgentDefinition) {
    let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    for (name, value) in definition.env.iter().filter(|(name, value)| **value != stand_in(name)) {
        known.secrets.add_agent_variable(name, value);
        known.agent_variables.insert(name.clone(), value.clone());
    }
    if !definition.env.is_empty() {
        known.masker = known.secrets.masker().into();
    }
}

/// Whether a table that was read from the record has a variable without its value.
pub fn lacks_values(definition: &AgentDefinition) -> bool {
    definition.env.iter().any(|(name, value)| *value == stand_in(name))
}

/// The value for one of the agent's variables. A stand-in that no config explains is left for the environment to fill.
pub fn agent_variable(name: &str, recorded: &str) -> String {
    let known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    known.agent_variables.get(name).filter(|_| recorded == stand_in(name)).map_or(recorded, String::as_str).to_owned()
}

/// The record can be pushed, so it gets no secret of an agent's `env`, and no value from the user's own config.
fn withhold_agent_variables(event: &mut Event) {
    let agent = match event {
        Event::Started(start) => &mut start.plan.agent,
        Event::Resumed { amendment, .. } => &mut amendment.agent,
        _ => return,
    };
    let Some(Agent::Named(NamedAgent { definition: Some(definition), .. })) = agent else { return };
    learn_agent(definition);
    for (name, value) in &mut definition.env {
        if definition.is_private || holds_secret(name, value) {
            *value = stand_in(name);
        }
    }
}

#[derive(Clone, Copy)]
enum Field {
    Other,
    Prose,
    TestId,
    Command,
}

/// The event as it may be kept.
pub fn masked(mut event: Event) -> Result<Event> {
    withhold_agent_variables(&mut event);
    let masker = masker();
    if masker.is_empty() || !masker.may_occur_in(&serde_json::to_vec(&event)?) {
        return Ok(event);
    }
    let mut value = serde_json::to_value(event)?;
    mask(&mut value, Field::Other, &masker);
    Ok(serde_json::from_value(value)?)
}

fn mask(value: &mut Value, field: Field, masker: &Masker) {
    match value {
        Value::String(text) => match field {
            Field::Other => {}
            Field::Prose => *text = masker.text(text).into_owned(),
            Field::TestId => *text = masker.test_id(text),
            Field::Command => *text = masker.command(text, &|name| std::env::var(name).ok()),
        },
        Value::Array(items) => items.iter_mut().for_each(|item| mask(item, field, masker)),
        Value::Object(fields) => {
            for (name, inner) in fields {
                let field = match (name.as_str(), field) {
                    ("plan" | "agent", _) => Field::Command,
                    ("env", Field::Command) => field,
                    ("id", _) | ("tests", Field::Prose) => Field::TestId,
                    (name, _) if PROSE.contains(&name) => Field::Prose,
                    _ => field,
                };
                mask(inner, field, masker);
            }
        }
        _ => {}
    }
}
