//! A Markdown spec, read as people write it.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::paths::Project;
use super::settings::{Given, Setting, Settings, given, shell_check};
use super::source::{Document, Source};
use crate::model::error::Problem;
use crate::model::plan::Criterion;

#[derive(Default)]
pub struct Spec {
    pub title: String,
    pub prose: String,
    pub criteria: Vec<Criterion>,
    pub front_matter: Settings,
    pub sections: Settings,
}

fn add<T>(list: &mut Setting<Vec<T>>, item: T, origin: String) {
    list.get_or_insert(Given { value: Vec::new(), origin }).value.push(item);
}

pub fn read(source: &Source, project: Project) -> Result<Spec, Problem> {
    let document = Document::of(source)?;
    let mut spec = Spec::default();
    let mut start = 0;
    if let Some((front, _)) = document.text.strip_prefix("+++\n").and_then(|rest| rest.split_once("\n+++\n")) {
        spec.front_matter = super::file::read(&document, 4..4 + front.len(), project)?;
        start = front.len() + 9;
    }
    spec.prose = document.text[start..].to_owned();
    let (mut section, mut in_heading, mut in_code) = (String::new(), false, false);
    let sections = &mut spec.sections;
    for (event, range) in Parser::new_ext(&spec.prose, Options::ENABLE_TABLES).into_offset_iter() {
        let origin = document.origin(start + range.start);
        match (event, section.as_str()) {
            (Event::Start(Tag::Heading { .. }), _) => in_heading = true,
            (Event::End(TagEnd::Heading(_)), _) => in_heading = false,
            (Event::Start(Tag::CodeBlock(_)), _) => in_code = true,
            (Event::End(TagEnd::CodeBlock), _) => in_code = false,
            (Event::Text(text), _) if in_heading && spec.title.is_empty() => spec.title = text.to_string(),
            (Event::Text(text), _) if in_heading || text.ends_with("bounds:") => section = text.to_lowercase(),
            (Event::Text(text), "verification") if in_code => {
                text.lines().for_each(|line| add(&mut sections.check, shell_check(line), origin.clone()));
            }
            (Event::Text(text), "budget") => {
                sections.budget = text.split(' ').find_map(|word| given(word.parse().ok()?, &origin));
            }
            (Event::Code(path), "in bounds:") => add(&mut sections.allow, project.pattern(&path, &origin)?, origin),
            (Event::Code(path), "out of bounds:") => add(&mut sections.deny, project.pattern(&path, &origin)?, origin),
            (Event::Code(name), "acceptance criteria") => add(&mut sections.require, name.to_string(), origin),
            _ => {}
        }
    }
    Ok(spec)
}
