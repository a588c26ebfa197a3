//! A Markdown spec, read as people write it.
//!
//! `outline` and `yaml` turn the text into blocks, `sections` sorts those by what their titles mean (`topics`), and one
//! reader for each kind of limit takes what it is sure of. What it cannot decide is a doubt, which stops the run unless
//! a stronger setting settles it. `leftovers` then compares the whole text with what was taken, and notes the rest.

mod bounds;
mod budget;
mod checks;
mod commands;
mod criteria;
mod demands;
mod file_names;
mod home;
mod languages;
mod leftovers;
mod mentions;
pub mod notes;
mod outline;
mod sections;
mod shell;
pub mod title;
mod topics;
mod wording;
mod yaml;

use std::fmt::Display;
use std::ops::Range;

use crate::config::file;
use crate::config::paths::Project;
use crate::config::settings::{Key, Settings, given, unique};
use crate::config::source::{Document, Source, placed_lines};
use crate::lang::facts::Facts;
use crate::model::error::Problem;
use crate::model::path::RepoPath;
use crate::model::plan::{Criterion, Limits, Prerequisite};
use crate::model::text::{clip, one_line};
use crate::shell::line::file_name;
pub use checks::JoinTests;
use file_names::FileNames;
pub use home::{place_checks, read};
use languages::LanguageSelection;
pub use leftovers::Taken;
use outline::{Block, Shape};
use sections::Section;
use topics::{Rank, Topic};
use wording::is_in;

pub struct Spec {
    pub title: String,
    pub prose: String,
    pub criteria: Vec<Criterion>,
    pub front_matter: Settings,
    pub sections: Settings,
    pub join_tests: Option<JoinTests>,
    /// The directory that it is read from. The paths in its settings are from the root all the same.
    pub home: RepoPath,
}

/// Reads any number of specs against one tree of files.
#[derive(Default)]
pub struct SpecReader {
    /// The text is a part of a list of tasks. Its commands were not chosen for any one task, so they stand for the
    /// project's tests only if they run all of them.
    is_for_list: bool,
    /// Set once a list's plans are made, to note what none of them holds.
    taken_by_list: Option<Taken>,
    file_names: FileNames,
}

impl SpecReader {
    pub fn for_list() -> Self {
        Self { is_for_list: true, ..Self::default() }
    }

    /// The notes on what the plans of a list have left of its text.
    pub fn leftovers(mut self, source: &Source, project: Project, taken: Taken) -> Result<Vec<String>, Problem> {
        self.taken_by_list = Some(taken);
        Ok(read_in(&self, source, project, &[])?.sections.notes.into_iter().map(|(_, note)| note).collect())
    }
}

/// What the readers of each kind of limit share.
struct Reading<'a> {
    document: &'a Document,
    path: Option<&'a RepoPath>,
    project: Project<'a>,
    reader: &'a SpecReader,
    languages: LanguageSelection,
    settings: Settings,
    notes: notes::Notes,
    taken: Taken,
}

/// `typed_checks` are the `--check` flags, which say which language is meant where the project does not.
fn read_in(reader: &SpecReader, source: &Source, project: Project, typed_checks: &[String]) -> Result<Spec, Problem> {
    let document = Document::of(source)?;
    let (mut front_matter, mut data, mut start) = (Settings::default(), Vec::new(), 0);
    let mut yaml_size = yaml::Size::default();
    if let Some((inside, end)) = fenced(&document, "+++")? {
        (front_matter, start) = (file::read(&document, inside, project)?, end);
    } else if let Some((inside, end)) = fenced(&document, "---")?
        && let text = &document.text[inside.clone()]
        // A plan between two rules starts with its title, and has more headings.
        && !(text.trim_start().starts_with("# ") && text.contains("\n##"))
        && let Some(blocks) = yaml::blocks(&document, inside.start, text, true, &mut yaml_size)?
    {
        (data, start) = (blocks, end);
    }
    let prose = document.text[start..].trim().to_owned();
    if prose.is_empty() && start == 0 {
        let problem = Problem::usage(format!("{} is empty", document.shown));
        return Err(problem.hint("say what to build; `git loop init spec NAME` writes a spec to fill in"));
    }
    let mut blocks = outline::blocks(&document, start)?;
    let first_section = blocks.iter().find(|block| matches!(block.shape, Shape::Heading(2.., _))).cloned();
    let named = yaml::scalars(&data).find(|(key, ..)| *key == "title").map(|(_, title, _)| title.to_owned());
    let first_line =
        || source.is_typed().then(|| clip(prose.lines().find(|it| !title::is_generic(it)).unwrap_or(&prose), 72));
    let title = title::take_from(&mut blocks, named.is_some())
        .or(named)
        .or_else(first_line)
        .unwrap_or_else(|| title::from_path(&source.shown));

    let path = source.in_repo.as_ref();
    let (languages, settings, notes, taken) = Default::default();
    let mut reading = Reading { document: &document, path, project, reader, languages, settings, notes, taken };
    reading.read_own_keys(&data)?;
    let blocks = with_data_blocks(&document, blocks, &mut yaml_size)?;
    // An empty heading ends the last key of the front matter.
    let end = Block { at: start, depth: 0, shape: Shape::Heading(0, Default::default()) };
    // The first section's heading may have been taken for the title.
    let as_written = |block: &Block| first_section.as_ref().filter(|it| it.at == block.at).unwrap_or(block).clone();
    let whole: Vec<_> = data.iter().chain([&end]).chain(&blocks).map(as_written).collect();
    let mut sections = sections::sections(data);
    for section in sections.iter_mut().filter(|section| section.rank == Rank::Explicit && section.topic.sets_limit()) {
        section.rank = Rank::FrontMatter;
    }
    sections.extend(sections::sections(blocks));
    let commands: Vec<_> = sections.iter().flat_map(|section| commands::in_section(&reading, section)).collect();
    reading.choose_languages(&commands, typed_checks, &sections);
    bounds::read(&mut reading, &sections);
    budget::read(&mut reading, &sections);
    let join_tests = checks::read(&mut reading, &sections, commands);
    let criteria = criteria::read(&mut reading, &sections);
    if let Some(taken) = &reader.taken_by_list {
        // Read as one spec, a list sets nothing, so what its readers said does not hold.
        (reading.settings.notes, reading.notes) = Default::default();
        leftovers::note(&mut reading, &whole, &sections, taken);
    } else if !reader.is_for_list {
        let given = [&reading.settings.allow, &reading.settings.deny];
        let [allow, deny] = given.map(|it| it.clone().map(|it| it.value).unwrap_or_default());
        let mut taken = std::mem::take(&mut reading.taken);
        taken.add(0..usize::MAX, Limits { allow, deny, ..Limits::default() });
        leftovers::note(&mut reading, &whole, &sections, &taken);
    }
    reading.settings.notes.extend(reading.notes.lines(&document));
    let (title, home) = (one_line(&title), RepoPath::default());
    Ok(Spec { title, prose, criteria, front_matter, sections: reading.settings, join_tests, home })
}

/// The inside of the front matter between two `fence` lines, and where the rest starts.
fn fenced(document: &Document, fence: &str) -> Result<Option<(Range<usize>, usize)>, Problem> {
    let mut lines = placed_lines(&document.text);
    let is_preamble =
        |line: &str| line.trim().is_empty() || (line.starts_with("<!--") && line.trim_end().ends_with("-->"));
    let Some((opening, line)) = lines.find(|(_, line)| !is_preamble(line)).filter(|(_, line)| line.trim() == fence)
    else {
        return Ok(None);
    };
    let start = opening + line.len();
    match lines.find(|(_, line)| line.trim() == fence || (fence == "---" && line.trim_end() == "...")) {
        Some((closing, line)) => Ok(Some((start..closing, closing + line.len()))),
        None if fence == "---" => Ok(None),
        None => Err(document.problem(opening, "this front matter is never closed").hint("end it with a line of +++")),
    }
}

/// A YAML or JSON code block that sets limits is read like front matter, as a part of the section that it stands in.
fn with_data_blocks(document: &Document, blocks: Vec<Block>, size: &mut yaml::Size) -> Result<Vec<Block>, Problem> {
    const BELOW_HEADINGS: usize = 10;
    let mut all = Vec::new();
    for block in blocks {
        let data = match &block.shape {
            Shape::Code { language, text } if is_in(language, "yaml|yml|json|text|") && yaml::names_bounds(text) => {
                yaml::blocks(document, block.at, text, false, size)?
            }
            _ => None,
        };
        let Some(data) = data else {
            all.push(block);
            continue;
        };
        all.extend(data.into_iter().map(|part| match part.shape {
            Shape::Heading(level, key) => Block { shape: Shape::Heading(BELOW_HEADINGS + level, key), ..part },
            _ => part,
        }));
        all.push(Block { shape: Shape::Heading(BELOW_HEADINGS, Default::default()), ..block });
    }
    Ok(all)
}

impl Reading<'_> {
    fn doubt(&mut self, key: Key, at: usize, message: impl Display, hint: String) {
        if !self.is_in_doubt(key) {
            self.settings.doubts.push((key, self.document.problem(at, message).hint(hint)));
        }
    }

    fn is_in_doubt(&self, key: Key) -> bool {
        self.settings.doubts.iter().any(|(doubted, _)| *doubted == key)
    }

    fn note_item(&mut self, key: Key, at: usize, why: impl Display, item: impl Display) {
        self.notes.add(key, at, why, item);
    }

    /// YAML front matter is shared with other tools, whose `agent` or `timeout` is not ours, so few keys are taken.
    fn read_own_keys(&mut self, data: &[Block]) -> Result<(), Problem> {
        for (name, at) in yaml::values_of(data, "after|depends_on|blocked_by") {
            let origin = self.document.origin(at);
            self.taken.origins.insert(origin.clone());
            self.settings.after.push(Prerequisite { name: name.to_owned(), origin, is_from_yaml: true });
        }
        for (key, value, at) in yaml::scalars(data) {
            let (document, origin) = (self.document, self.document.origin(at));
            let count = || file::count(key, value.parse().unwrap_or(f64::NAN)).map_err(|it| document.locate(at, it));
            match key {
                "max_passes" | "max_iterations" => self.settings.max_passes = given(count()?, origin),
                "stable" if value.parse::<u32>().is_ok() => self.settings.stable = given(count()?, origin),
                "id" => self.settings.id = Some(value.to_owned()),
                "refactor" => self.settings.refactor = given(value == "true", origin),
                "agent_cmd" | "setup" | "setup_inputs" | "copy" | "uncounted" | "agent_timeout" | "max_cost"
                | "max_time" | "require" => {
                    self.note_item(Key::Deny, at, "read only from +++ front matter or a config file", quoted(key));
                }
                _ => continue,
            }
            self.taken.origins.insert(self.document.origin(at));
        }
        Ok(())
    }

    /// A language is left out only if the spec has commands for another, which the project does have.
    fn choose_languages(&mut self, commands: &[commands::Mention], typed_checks: &[String], sections: &[Section]) {
        let commands: Vec<_> = commands.iter().filter(|it| it.said.is_asked && it.section.is_about_checks()).collect();
        let pair = commands.windows(2).find(|pair| pair[1].is_bracketed && pair[0].language != pair[1].language);
        self.languages.bracketed = pair.and_then(|pair| Some([pair[0].language?, pair[1].language?]));
        let named = unique(commands.iter().filter_map(|it| it.language), |it| it.name.to_owned());
        if named.len() < 2 {
            return;
        }
        // A change that may write a manifest brings its language with it.
        let allowed = sections.iter().filter(|it| it.topic == Topic::Allow && self.languages.bracketed.is_none());
        let allowed: Vec<_> = allowed.flat_map(Section::sentences).map(|(_, text)| text).collect();
        let has_manifest = |facts: &Facts| self.reader.file_names.has_manifest(self.project, facts);
        let is_present = |it: &&'static Facts| {
            has_manifest(it)
                || allowed.iter().flat_map(|text| text.spans()).any(|(path, _)| it.manifests.has(file_name(path)))
        };
        let mut present: Vec<_> = named.iter().copied().filter(is_present).collect();
        if self.languages.bracketed.is_some() && present.len() != 1 {
            present = typed_checks.iter().filter_map(|command| languages::of_command(command)).collect();
        }
        if named.iter().any(|ecosystem| present.contains(ecosystem)) {
            self.languages.absent = named.into_iter().filter(|ecosystem| !present.contains(ecosystem)).collect();
        }
        for ecosystem in &self.languages.absent {
            let why = if has_manifest(ecosystem) { "--check chose another" } else { "it has no manifest here" };
            let note = format!("the spec's {} commands, paths and tests are left out: {why}", ecosystem.name);
            self.settings.notes.push((Key::Deny, note));
        }
    }
}

/// Something that a template's user was meant to replace: `<file>`, `{{name}}`, `path/to/`.
fn has_placeholder(text: &str) -> bool {
    let unquoted: String = text.split(['\'', '"']).step_by(2).collect();
    let is_name = |name: &str| {
        let is_redirection = name.ends_with(' ') || name.ends_with(" 2") || name.contains(['|', '&', ';', '\n']);
        name.starts_with(char::is_alphabetic) && !is_redirection
    };
    let mut brackets = unquoted.split('<').skip(1).filter_map(|rest| rest.split_once('>'));
    brackets.any(|(name, _)| is_name(name)) || ["{{", "path/to/", "/.../"].iter().any(|it| unquoted.contains(it))
}

fn quoted(text: &str) -> String {
    format!("`{}`", one_line(&clip(text, 80)).replace('`', ""))
}
