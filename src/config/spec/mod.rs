//! A Markdown spec, read as people write it.
//!
//! `parsed` turns the text into blocks, and sorts those into sections by what their titles mean. One reader for each kind
//! of limit takes what it is sure of. What it cannot decide is a doubt, which stops the run unless a stronger setting
//! settles it. `leftovers` then compares the whole text with the finished plan, and notes the rest.

mod bounds;
mod budget;
mod checks;
mod commands;
mod criteria;
mod file_names;
mod home;
mod languages;
pub mod leftovers;
mod mentions;
pub mod notes;
mod outline;
mod parsed;
mod path_list;
mod sections;
mod shell;
pub mod title;
mod topics;
mod wording;
mod yaml;

use std::fmt::Display;

use crate::config::file;
use crate::config::paths::Project;
use crate::config::settings::{Key, Settings, given};
use crate::config::source::Document;
use crate::model::error::Problem;
use crate::model::path::RepoPath;
use crate::model::plan::{Criterion, Prerequisite};
use crate::model::text::{clip, one_line};
pub use checks::JoinTests;
use file_names::FileNames;
pub use home::{place_checks, read};
use languages::LanguageSelection;
pub use parsed::ParsedSpec;
pub use shell::is_plainly_a_check;
pub use wording::SpecText;

#[derive(Default)]
pub struct Spec {
    pub criteria: Vec<Criterion>,
    pub front_matter: Settings,
    pub sections: Settings,
    pub join_tests: Option<JoinTests>,
    /// The commands that are no checks, for a reason that a note gives.
    pub explained: Vec<String>,
    /// The directory that it is read from. The paths in its settings are from the root all the same.
    pub home: RepoPath,
}

/// Reads any number of specs against one tree of files.
#[derive(Default)]
pub struct SpecReader {
    /// The text is a part of a list of tasks. Its commands were not chosen for any one task, so they stand for the
    /// project's tests only if they run all of them.
    pub is_for_list: bool,
    pub file_names: FileNames,
}

/// What the readers of each kind of limit share.
struct Reading<'a> {
    parsed: &'a ParsedSpec,
    document: &'a Document,
    project: Project<'a>,
    reader: &'a SpecReader,
    languages: LanguageSelection,
    settings: Settings,
    notes: notes::Notes,
}

/// `typed` are the `--check` flags, which say which language is meant where the project does not.
fn read_in(reader: &SpecReader, parsed: &ParsedSpec, project: Project, typed: &[String]) -> Result<Spec, Problem> {
    let ParsedSpec { document, sections, .. } = parsed;
    let toml = parsed.toml.clone().map(|inside| file::read(document, inside, project)).transpose()?;
    let (languages, settings, notes) = Default::default();
    let mut reading = Reading { parsed, document, project, reader, languages, settings, notes };
    reading.read_own_keys()?;
    let commands: Vec<_> = sections.iter().flat_map(|section| commands::in_section(&reading, section)).collect();
    languages::choose(&mut reading, &commands, typed);
    bounds::read(&mut reading, sections, &commands);
    budget::read(&mut reading, sections);
    let mut spec = Spec { front_matter: toml.unwrap_or_default(), ..Spec::default() };
    spec.join_tests = checks::read(&mut reading, commands, &mut spec.explained);
    spec.criteria = criteria::read(&mut reading, sections);
    reading.settings.notes.extend(reading.notes.lines(document));
    Ok(Spec { sections: reading.settings, ..spec })
}

impl Reading<'_> {
    fn doubt(&mut self, key: Key, at: usize, message: impl Display, hint: impl Into<String>) {
        if self.settings.doubts.iter().all(|(doubted, _)| *doubted != key) {
            self.settings.doubts.push((key, self.document.problem(at, message).hint(hint)));
        }
    }

    /// YAML front matter is shared with other tools, whose `agent` or `timeout` is not ours, so few keys are taken.
    fn read_own_keys(&mut self) -> Result<(), Problem> {
        for (key, value, at) in yaml::values(&self.parsed.yaml_blocks) {
            let (document, origin) = (self.document, self.document.origin(at));
            let count = || file::count(key, value.parse().unwrap_or(f64::NAN)).map_err(|it| document.locate(at, it));
            match key {
                _ if value.is_empty() => {}
                "after" | "depends_on" | "blocked_by" if !wording::is_in(&value.to_lowercase(), "none|n/a|-") => {
                    self.settings.after.push(Prerequisite { name: value.to_owned(), origin, is_from_yaml: true })
                }
                "max_passes" | "max_iterations" => self.settings.max_passes = given(count()?, origin),
                "stable" if value.parse::<u32>().is_ok() => self.settings.stable = given(count()?, origin),
                "id" => self.settings.id = Some(value.to_owned()),
                "refactor" => self.settings.refactor = given(value == "true", origin),
                "agent_cmd" | "setup" | "setup_inputs" | "copy" | "uncounted" | "agent_timeout" | "max_cost"
                | "max_time" | "require" => {
                    self.notes.add(Key::Deny, at, "read only from +++ front matter or a config file", quoted(key));
                }
                _ => {}
            }
        }
        Ok(())
    }
}

/// Something that a template's user was meant to replace: `<file>`, `[command]`, `{{name}}`, `path/to/`. `< a.txt > b.txt` is none.
fn has_placeholder(text: &str) -> bool {
    let unquoted: String = text.split(['\'', '"']).step_by(2).collect();
    regex::regex!(r"<[[:alpha:][:^ascii:]](?:[^<>|&;\n]*[^<>|&;\s])?>| \[[a-z][a-z _-]*\]( |$)|\{\{|path/to/|/\.\.\./")
        .is_match(&unquoted.replace(" 2>", " "))
}

fn quoted(text: &str) -> String {
    format!("`{}`", one_line(&clip(text, 80)).replace('`', ""))
}
