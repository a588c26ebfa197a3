//! A spec that covers several languages, in a project that has only some of them.

use super::Reading;
use super::commands::CommandMention;
use super::file_names::is_hidden;
use super::outline::Block;
use super::sections::Section;
use super::topics::Topic;
use super::wording::{SpecText, Wording};
use crate::config::settings::{Key, unique};
use crate::lang;
use crate::lang::facts::Facts;
use crate::model::path::RepoPath;
use crate::shell::line::file_name;
use crate::shell::parser::parse;

pub type Language = Option<&'static Facts>;

/// The languages that a spec can name.
fn known() -> impl Iterator<Item = &'static Facts> {
    lang::facts().filter(|facts| !facts.spec_words.is_empty())
}

pub fn of_command(command: &str) -> Language {
    let step = parse(command)?.commands.into_iter().find(|step| step.program() != "cd")?.texts();
    let program = file_name(if step.get(1).is_some_and(|it| it == "-m") { step.get(2) } else { step.first() }?);
    known().find(|facts| facts.programs.has(program))
}

/// Also of a test id that starts with its file.
pub fn of_path(path: &str) -> Language {
    let path = RepoPath::from(path.split("::").next()?);
    let by_manifest = || known().find(|facts| !path.extension().is_empty() && shows_project(facts, path.name()));
    by_manifest().or_else(|| Some(lang::of(&path)?.facts()).filter(|facts| !facts.spec_words.is_empty()))
}

pub fn shows_project(facts: &Facts, name: &[u8]) -> bool {
    facts.manifests.has(name) || facts.other_project_files.has(name)
}

fn is_anywhere(reading: &Reading, facts: &Facts) -> bool {
    let names = reading.reader.file_names.of(reading.project);
    names.iter().any(|(name, paths)| shows_project(facts, name.as_bytes()) && !paths.iter().all(|it| is_hidden(it)))
}

/// As `npm test` is where only `web/` has a `package.json`. A command that names a path knows its way.
pub fn is_away_from_its_manifest(reading: &Reading, CommandMention { command, language, .. }: &CommandMention) -> bool {
    let names_a_path = |word: &str| word.starts_with(char::is_alphanumeric) && reading.project.has(word);
    let here = || reading.project.files.list(&RepoPath::default()).into_iter().map(|(path, _)| path);
    let allowed = reading.settings.allow.iter().flat_map(|it| &it.value).map(|it| RepoPath::from(&*it.text));
    language.is_some_and(|facts| {
        !command
            .split([' ', '='])
            .skip(1)
            .filter_map(|it| it.trim_start_matches("./").split('/').next())
            .any(names_a_path)
            && super::shell::directories(command).is_empty()
            && !here().chain(allowed).any(|it| shows_project(facts, it.as_bytes()))
            && is_anywhere(reading, facts)
    })
}

/// Of a label such as "Kotlin lane".
pub fn of_label(label: &str) -> Language {
    let wording = Wording::of(label);
    let mut named = known().filter(|facts| facts.spec_words.iter().any(|word| wording.has(word)));
    named.next().filter(|_| named.next().is_none() && wording.words().count() <= 4)
}

/// Which languages to leave out, and how the spec marks them.
#[derive(Default)]
pub struct LanguageSelection {
    pub absent: Vec<&'static Facts>,
    /// The language written first, and the one that follows it in square brackets.
    pub bracketed: Option<[&'static Facts; 2]>,
}

impl LanguageSelection {
    /// The language of the code at `place`, going by brackets or by a label just after or before it.
    pub fn of_place(&self, text: &SpecText, place: std::ops::Range<usize>) -> Language {
        let is_second = text.is_bracketed(place.start);
        if let Some(pair) = self.bracketed.filter(|_| is_second || text.after(place.end).contains('[')) {
            return Some(pair[usize::from(is_second)]);
        }
        let after = text.after(place.end).trim_start().strip_prefix('(').and_then(|rest| rest.split_once(')'));
        let before = || text.before(place.start).rsplit_once(':')?.0.rsplit(['`', ';', '\n']).next();
        after.and_then(|(label, _)| of_label(label)).or_else(|| of_label(before()?))
    }

    pub fn leaves_out(&self, language: Language) -> bool {
        language.is_some_and(|it| self.absent.contains(&it))
    }

    /// Those of a section, but for the ones under the subheading of a language that is left out.
    pub fn blocks<'a>(&self, section: &'a Section) -> impl Iterator<Item = &'a Block> {
        section.entries.iter().filter(|it| !self.leaves_out(of_label(&it.subheading))).map(|it| &it.block)
    }
}

/// A language is left out only if the spec has commands for another, which the project does have.
pub fn choose(reading: &mut Reading, commands: &[CommandMention], typed_checks: &[String]) {
    let commands: Vec<_> = commands.iter().filter(|it| it.said.is_asked && it.section.is_about_checks()).collect();
    let pair = commands.windows(2).find(|pair| pair[1].is_bracketed && pair[0].language != pair[1].language);
    let bracketed = pair.and_then(|pair| Some([pair[0].language?, pair[1].language?]));
    let named = unique(commands.iter().filter_map(|it| it.language), |it| it.name.to_owned());
    if named.len() < 2 {
        return;
    }
    // A change that may write a manifest brings its language with it.
    let allowed = reading.parsed.sections.iter().filter(|it| it.topic == Topic::Allow && bracketed.is_none());
    let allowed: Vec<_> = allowed.flat_map(Section::sentences).map(|(_, text)| text).collect();
    let is_present = |facts: &&Facts| {
        facts.manifests.iter().any(|it| reading.project.has(it))
            || allowed.iter().flat_map(SpecText::spans).any(|(path, _)| facts.manifests.has(file_name(path)))
            || is_anywhere(reading, facts)
    };
    let (mut present, mut why) = (Vec::from_iter(named.iter().copied().filter(is_present)), "it has no manifest here");
    if bracketed.is_some() && present.len() != 1 {
        (present, why) = (typed_checks.iter().filter_map(|it| of_command(it)).collect(), "--check chose another");
    }
    let has_one = named.iter().any(|it| present.contains(it));
    let absent = Vec::from_iter(named.into_iter().filter(|it| has_one && !present.contains(it)));
    let note =
        |it: &&Facts| (Key::Deny, format!("the spec's {} commands, paths and tests are left out: {why}", it.name));
    reading.settings.notes.extend(absent.iter().map(note));
    reading.languages = LanguageSelection { absent, bracketed };
}
