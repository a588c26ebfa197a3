//! The secrets that this process knows of, and keeping them off the record.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};

use aho_corasick::AhoCorasick;
use anyhow::Result;
use bstr::ByteSlice;
use serde_json::Value;

use crate::lang;
use crate::model::agent::{Agent, AgentDefinition, NamedAgent};
use crate::model::event::Event;
use crate::model::path::RepoPath;
use crate::model::plan::Plan;
use crate::secrets::{Masker, Private, Secrets, is_object_id, stand_in};
use crate::shell::line;

/// Settings and keys are small and few. What is past either limit is data, where only a telling name marks a secret.
const LARGEST_SETTINGS_FILE: u64 = 256 * 1024;
const MOST_SETTINGS_FILES: usize = 100;
const LONGEST_DATA_LINE: usize = 4096;

/// The fields of events that hold text for people to read.
const PROSE: &str = "prose title notes criteria noted why last_output denied failure message summary detail excerpt \
    question evidence meaning label line diff quote remark comments changed_settings shared_prose list_context";
/// The fields that hold a command, or what is passed to one.
const COMMANDS: &str = "run setup notify command program args env";

struct Known {
    secrets: Secrets,
    /// What the plan's author wrote for the agent to read.
    examples: String,
    /// Made when it is first needed, and again once more is known.
    masker: Option<Arc<Masker>>,
    sources: BTreeSet<PathBuf>,
    /// The values of the agent's `env`, of which the record may have only the names.
    agent_variables: BTreeMap<String, String>,
}

fn known() -> MutexGuard<'static, Known> {
    static KNOWN: LazyLock<Mutex<Known>> = LazyLock::new(|| {
        let mut secrets = Secrets::default();
        for (name, value) in std::env::vars_os() {
            secrets.add_variable(&name.to_string_lossy(), &value.to_string_lossy());
        }
        let (examples, sources, agent_variables) = Default::default();
        Mutex::new(Known { secrets, examples, masker: None, sources, agent_variables })
    });
    KNOWN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Masks the environment's secrets, and all that have been learned since.
pub fn masker() -> Arc<Masker> {
    let Known { masker, secrets, examples, .. } = &mut *known();
    masker.get_or_insert_with(|| secrets.masker(examples).into()).clone()
}

/// As [`masker`], for what leaves the machine.
pub fn masker_with(private: Vec<Private>) -> Masker {
    known().secrets.masker_with(private)
}

/// `change` may add secrets or spare some, but not both.
pub fn update(change: impl FnOnce(&mut Secrets)) {
    let mut known = known();
    let before = known.secrets.count();
    change(&mut known.secrets);
    if known.secrets.count() != before {
        known.masker = None;
    }
}

/// Takes in the secrets of a file, or of every file in a directory, down to `depth`.
pub fn learn(source: &Path, depth: usize) {
    if !known().sources.insert(source.to_owned()) {
        return;
    }
    let entries =
        walkdir::WalkDir::new(source).follow_links(true).max_depth(depth).sort_by_file_name().into_iter().flatten();
    update(|secrets| {
        for (index, file) in entries.filter(|entry| entry.file_type().is_file()).enumerate() {
            // What we cannot read, no check or agent can print.
            let _unreadable = learn_file(secrets, file.path(), index < MOST_SETTINGS_FILES);
        }
    });
}

fn learn_file(secrets: &mut Secrets, path: &Path, may_be_settings: bool) -> std::io::Result<()> {
    static TELLING: LazyLock<AhoCorasick> = LazyLock::new(|| {
        let words = ["secret", "token", "pass", "pwd", "key", "auth", "cred", "://"];
        AhoCorasick::builder().ascii_case_insensitive(true).build(words).expect("a few short words")
    });
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_small = path.metadata()?.len() <= LARGEST_SETTINGS_FILE;
    if is_small && (may_be_settings || name.starts_with('.') || TELLING.is_match(&*name)) {
        let bytes = std::fs::read(path)?;
        let text = encoding_rs::UTF_8.decode(&bytes).0;
        match lang::is_code(&RepoPath::from(&*name)) {
            _ if text.contains('\0') => {}
            true => secrets.add_source(&name, &text),
            false => secrets.add_file(&name, &text),
        }
        return Ok(());
    }
    let mut reader = BufReader::new(File::open(path)?);
    if reader.fill_buf()?.contains(&0) {
        return Ok(());
    }
    bstr::io::BufReadExt::for_byte_line(&mut reader, |line| {
        let mut done = 0;
        while let Some(word) = TELLING.find(&line[done..]) {
            let start = (done + word.start()).saturating_sub(100);
            done = line.len().min(start + LONGEST_DATA_LINE);
            // The next stretch starts a little earlier, so that no value is cut in two.
            secrets.add_data(&name, &line[start..line.len().min(done + 512)].to_str_lossy());
        }
        Ok(true)
    })
}

/// A word that the plan spells out is no secret, whatever variable holds it, and the agent has to be able to read it.
pub fn spare_names_in(plan: &Plan) {
    let words = plan.checks.iter().flat_map(|check| line::words(&check.run)).filter(|word| !word.contains(['=', '@']));
    let paths = plan.limits.allow.iter().map(|pattern| pattern.text.clone());
    update(|secrets| words.chain(paths).chain(plan.require.iter().cloned()).for_each(|name| secrets.spare(&name)));
    let mut known = known();
    let examples = plan.whole_text();
    if known.examples != examples {
        (known.examples, known.masker) = (examples, None);
    }
}

/// Takes in the `env` of an agent's table, as the config has it.
pub fn learn_agent(definition: &AgentDefinition) {
    for (name, value) in definition.env.iter().filter(|(name, value)| **value != stand_in(name)) {
        update(|secrets| secrets.add_setting(name, value));
        known().agent_variables.insert(name.clone(), value.clone());
    }
}

/// Whether a table that was read from the record has a variable without its value.
pub fn lacks_values(definition: &AgentDefinition) -> bool {
    definition.env.iter().any(|(name, value)| *value == stand_in(name))
}

/// The value for one of the agent's variables. A stand-in that no config explains is left for the environment to fill.
pub fn agent_variable(name: &str, recorded: &str) -> String {
    let known = known();
    known.agent_variables.get(name).filter(|_| recorded == stand_in(name)).map_or(recorded, String::as_str).to_owned()
}

/// The record gets no secret of an agent's `env`, and no value of it from the user's own config.
fn withhold_agent_variables(event: &mut Event) {
    let agents: Vec<&mut Agent> = match event {
        Event::Started(start) => start.plan.agents_mut().collect(),
        Event::Reloaded { plan, .. } => plan.agents_mut().collect(),
        Event::Resumed { amendment, .. } => amendment.agent.iter_mut().collect(),
        _ => return,
    };
    for agent in agents {
        if let Agent::Named(NamedAgent { definition: Some(definition), .. }) = agent {
            withhold_variables(definition);
        }
    }
}

fn withhold_variables(definition: &mut AgentDefinition) {
    learn_agent(definition);
    for (name, value) in &mut definition.env {
        let mut own = Secrets::default();
        own.add_setting(name, value);
        if definition.is_private || own.count() > 0 {
            *value = stand_in(name);
        }
    }
}

/// What a string of an event is, which decides how much of it can be masked.
#[derive(Clone, Copy, PartialEq)]
enum Field {
    /// An id, a path or a name, which must go on matching.
    Name,
    Prose,
    TestId,
    Command,
}

/// The event as it may be kept on this machine.
pub fn masked(mut event: Event) -> Result<Event> {
    withhold_agent_variables(&mut event);
    let masker = masker();
    if !masker.may_occur_in(&serde_json::to_vec(&event)?) {
        return Ok(event);
    }
    with_texts(&event, |field, text| match field {
        Field::Name => text.to_owned(),
        Field::Prose => masker.text(text).into_owned(),
        Field::TestId => masker.test_id(text),
        Field::Command => masker.command_to_keep(text, &|name| std::env::var(name).ok()),
    })
}

/// The event as it may be shown or sent to others.
pub fn masked_for_others(event: &Event, masker: &Masker) -> Result<Event> {
    with_texts(event, |field, text| match field {
        Field::Name if is_object_id(text) => text.to_owned(),
        Field::Name => masker.name(text),
        Field::Prose => masker.text(text).into_owned(),
        Field::TestId => masker.test_id(text),
        Field::Command => masker.command_to_send(text),
    })
}

/// The event with `change` applied to each of its strings.
pub fn with_each_text(event: &Event, mut change: impl FnMut(&str) -> String) -> Result<Event> {
    with_texts(event, |_, text| change(text))
}

fn with_texts(event: &Event, mut change: impl FnMut(Field, &str) -> String) -> Result<Event> {
    fn visit(value: &mut Value, field: Field, change: &mut impl FnMut(Field, &str) -> String) {
        match value {
            Value::String(text) => *text = change(field, text),
            Value::Array(items) => items.iter_mut().for_each(|item| visit(item, field, change)),
            Value::Object(fields) => {
                let is_start = fields.contains_key("plan");
                for (name, inner) in fields {
                    let is_in = |table: &str| table.split(' ').any(|known| known == name);
                    let field = match name.as_str() {
                        _ if field == Field::Command => field,
                        // Here it is the run's name.
                        "run" if is_start => field,
                        "id" => Field::TestId,
                        "tests" if field == Field::Prose => Field::TestId,
                        _ if is_in(COMMANDS) => Field::Command,
                        _ if is_in(PROSE) => Field::Prose,
                        _ => field,
                    };
                    visit(inner, field, change);
                }
            }
            _ => {}
        }
    }
    let mut value = serde_json::to_value(event)?;
    visit(&mut value, Field::Name, &mut change);
    Ok(serde_json::from_value(value)?)
}
