//! A spec that covers several languages, in a project that has only some of them.

use super::wording::{SpecText, Wording};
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
        if let Some(pair) = self.bracketed.filter(|_| text.has_alternative(&place)) {
            return Some(pair[usize::from(text.is_bracketed(place.start))]);
        }
        let after = text.after(place.end).trim_start().strip_prefix('(').and_then(|rest| rest.split_once(')'));
        let before = || text.before(place.start).rsplit_once(':')?.0.rsplit(['`', ';', '\n']).next();
        after.and_then(|(label, _)| of_label(label)).or_else(|| of_label(before()?))
    }

    pub fn leaves_out(&self, language: Language) -> bool {
        language.is_some_and(|ecosystem| self.absent.contains(&ecosystem))
    }
}
