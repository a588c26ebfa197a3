//! A spec's text in its parts, before any project gives them a meaning.

use std::ops::Range;

use super::outline::{self, Block};
use super::sections::{self, Section};
use super::topics::Rank;
use super::{title, yaml};
use crate::config::source::{Document, Source, placed_lines};
use crate::model::error::Problem;
use crate::model::path::RepoPath;
use crate::model::text::{clip, one_line};

pub struct ParsedSpec {
    pub title: String,
    /// All but the front matter.
    pub prose: String,
    pub(super) document: Document,
    pub(super) path: Option<RepoPath>,
    /// Where its TOML front matter lies.
    pub(super) toml: Option<Range<usize>>,
    pub(super) yaml_blocks: Vec<Block>,
    pub(super) prose_blocks: Vec<Block>,
    pub(super) sections: Vec<Section>,
}

impl ParsedSpec {
    pub fn of(source: &Source) -> Result<Self, Problem> {
        let document = Document::of(source)?;
        let (toml, yaml) = (fenced(&document, "+++")?, fenced(&document, "---")?);
        // A plan between two rules starts with its title, and has more headings.
        let is_a_plan = |text: &str| text.trim_start().starts_with("# ") && text.contains("\n##");
        let data = match yaml.as_ref().filter(|(inside, _)| !is_a_plan(&document.text[inside.clone()])) {
            Some((inside, _)) => yaml::front_matter(&document, inside.clone())?,
            None => None,
        };
        let start = toml.as_ref().or(data.as_ref().and(yaml.as_ref())).map_or(0, |(_, end)| *end);
        let prose = document.text[start..].trim().to_owned();
        if prose.is_empty() && start == 0 {
            let problem = Problem::usage(format!("{} is empty", document.shown));
            return Err(problem.hint("say what to build; `git loop init spec NAME` writes a spec to fill in"));
        }
        let (data, blocks) = (data.unwrap_or_default(), outline::blocks(&document, start)?);
        let blocks = yaml::with_limits_read(&document, blocks)?;
        let mut untitled = blocks.clone();
        let named = yaml::values(&data).find(|(key, ..)| *key == "title").map(|(_, title, _)| title.to_owned());
        let first_line = || clip(prose.lines().find(|it| !title::is_generic(it)).unwrap_or(&prose), 72);
        let title = title::take_from(&mut untitled, named.is_some())
            .or(named)
            .unwrap_or_else(|| if source.is_typed() { first_line() } else { title::from_path(&source.shown) });

        let mut sections = sections::sections(data.clone());
        for section in sections.iter_mut().filter(|it| it.rank == Rank::Explicit && it.topic.sets_limit()) {
            section.rank = Rank::FrontMatter;
        }
        sections.extend(sections::sections(untitled));
        let (title, path, toml) = (one_line(&title), source.in_repo.clone(), toml.map(|(inside, _)| inside));
        Ok(Self { title, prose, document, path, toml, yaml_blocks: data, prose_blocks: blocks, sections })
    }
}

/// The inside of the front matter between two `fence` lines, and where the rest starts.
fn fenced(document: &Document, fence: &str) -> Result<Option<(Range<usize>, usize)>, Problem> {
    let mut lines = placed_lines(&document.text);
    let first = lines.find(|(_, line)| !regex::regex!(r"^(<!--.*-->)?\s*$").is_match(line));
    let Some((opening, line)) = first.filter(|(_, line)| line.trim() == fence) else { return Ok(None) };
    match lines.find(|(_, line)| line.trim() == fence || (fence == "---" && line.trim_end() == "...")) {
        Some((closing, last)) => Ok(Some((opening + line.len()..closing, closing + last.len()))),
        None if fence == "---" => Ok(None),
        None => Err(document.problem(opening, "this front matter is never closed").hint("end it with a line of +++")),
    }
}
