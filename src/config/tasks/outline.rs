//! The headings, boxes and code blocks of a Markdown list, each with its place.

use std::ops::Range;
use std::sync::LazyLock;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};
use regex::Regex;

use super::Edit;
use super::wording::pattern;
use crate::config::source::{Document, placed_lines};
use crate::model::error::Problem;
use crate::model::names::Names;

/// `[-]`, `[~]` and `[/]` are in progress. `[P]` and `[x](link)` are no boxes.
static BOX: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^([ \t]*)(?:[-*+•]|[0-9]{1,9}[.)])[ \t]*(\[(?:[ \t]*|[xX~/!?>✓✔✅-]| [xX] ?|[xX] )\])(\\?\*(?:[ \t]|$))?([^(\[].*|\[[^\]]*\] .*|$)",
    )
});

#[derive(Debug, Default)]
pub struct Outline {
    /// Where the front matter ends.
    pub start: usize,
    pub headings: Vec<Heading>,
    pub boxes: Vec<Checkbox>,
    pub fences: Vec<Fence>,
    /// The fence lines inside a quoted document.
    pub inner_fences: Vec<Range<usize>>,
    /// The text with spaces in place of front matter, fenced blocks and comments.
    pub prose: String,
}

#[derive(Debug)]
pub struct Heading {
    pub level: usize,
    /// The words, as they are written.
    pub title: Range<usize>,
    /// From its line up to the next heading of its level or above.
    pub section: Range<usize>,
    pub parent: Option<usize>,
}

#[derive(Debug)]
pub struct Checkbox {
    /// From its line to the end of all that is indented under it.
    pub item: Range<usize>,
    pub mark: Range<usize>,
    /// What follows the box, with the lines that it wraps onto.
    pub words: Range<usize>,
    pub is_ticked: bool,
    /// A star follows the box.
    pub is_optional: bool,
    pub parent: Option<usize>,
    pub heading: Option<usize>,
}

#[derive(Debug)]
pub struct Fence {
    pub range: Range<usize>,
    pub has_language: bool,
    pub is_closed: bool,
}

impl Checkbox {
    pub fn tick(&self) -> Option<Edit> {
        (!self.is_ticked).then(|| Edit { range: self.mark.clone(), text: "[x]".into() })
    }
}

impl Fence {
    pub fn hides_a_task(&self, document: &Document, at: usize) -> Problem {
        let message = format!("this task is inside the code block that opens at {}", document.origin(self.range.start));
        let problem = document.problem(at, message).hint("close that block, or the one before it");
        problem.hint("if the task is only an example, open its block with ````markdown and close it with ````")
    }
}

impl Outline {
    pub fn of(text: &str) -> Self {
        let mut outline = Self { start: front_matter_end(text), inner_fences: inner_fences(text), ..Self::default() };
        let mut prose = text.to_owned();
        outline.inner_fences.iter().for_each(|line| blank(&mut prose, line.clone()));
        blank(&mut prose, 0..outline.start);
        let mut hidden = Vec::new();
        for (event, range) in Parser::new(&prose).into_offset_iter() {
            match event {
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))) => {
                    let mut lines = prose[range.clone()].lines().skip(1);
                    let is_closed = lines.any(|line| fence(line).is_some_and(|(_, language)| language.is_empty()));
                    outline.fences.push(Fence { range: range.clone(), has_language: !language.is_empty(), is_closed });
                    hidden.push(range);
                }
                Event::Start(Tag::HtmlBlock) | Event::InlineHtml(_)
                    if prose[range.clone()].trim().starts_with("<!--") =>
                {
                    hidden.push(range);
                }
                Event::Start(Tag::Heading { level, .. }) => outline.add_heading(&prose, level as usize, range),
                _ => {}
            }
        }
        hidden.into_iter().for_each(|range| blank(&mut prose, range));
        outline.find_boxes(text, &prose);
        Self { prose, ..outline }
    }

    /// A first heading of level 1, unless it is one of several and has boxes right under it.
    pub fn title(&self) -> Option<&str> {
        let has_boxes = self.boxes.first().is_some_and(|it| it.heading == Some(0));
        let is_title = |it: &&Heading| it.level == 1 && (it.section.end == self.prose.len() || !has_boxes);
        self.headings.first().filter(is_title).map(|heading| self.words(heading))
    }

    pub fn words(&self, heading: &Heading) -> &str {
        self.prose[heading.title.clone()].trim()
    }

    /// That heading and those around it, innermost first, but for the file's title.
    pub fn sections(&self, heading: Option<usize>) -> impl Iterator<Item = (usize, &str)> {
        let around = std::iter::successors(heading, |&it| self.headings[it].parent);
        around.filter(|it| *it > 0 || self.title().is_none()).map(|it| (it, self.words(&self.headings[it])))
    }

    pub fn boxes_in(&self, range: &Range<usize>) -> &[Checkbox] {
        let before = |at: usize| self.boxes.partition_point(|it| it.item.start < at);
        &self.boxes[before(range.start)..before(range.end)]
    }

    fn add_heading(&mut self, text: &str, level: usize, range: Range<usize>) {
        let start = text[..range.start].rfind('\n').map_or(0, |at| at + 1);
        let written = text[range.clone()].trim_end();
        let line = written.lines().next().unwrap_or_default();
        // A rule typed right under a sentence makes that sentence a heading, which nobody means.
        let is_sentence =
            !line.starts_with('#') && (written.lines().count() > 2 || line.contains(['*', '`']) || line.ends_with('.'));
        if is_sentence || !text[start..range.start].trim().is_empty() {
            return;
        }
        let mut parent = self.headings.len().checked_sub(1);
        while let Some(above) = parent.map(|it| &mut self.headings[it]).filter(|above| above.level >= level) {
            above.section.end = start;
            parent = above.parent;
        }
        let title = range.start + line.len() - line.trim_start_matches(['#', ' ']).len()..range.start + line.len();
        self.headings.push(Heading { level, title, section: start..text.len(), parent });
    }

    /// Goes by lines and their indentation, as the tools that write these lists do. CommonMark would take a box that is
    /// indented too far for code, and one under `<details>` for HTML.
    fn find_boxes(&mut self, text: &str, prose: &str) {
        let (mut open, mut headings_seen) = (Vec::<(usize, usize)>::new(), 0);
        let mut follows_text = false;
        for (at, written) in lines(text).skip_while(|(at, _)| *at < self.start) {
            let (line, end) = (&prose[at..at + written.len()], (at + written.len() + 1).min(text.len()));
            let is_heading = self.headings.get(headings_seen).is_some_and(|it| it.section.start == at);
            headings_seen += usize::from(is_heading);
            let (found, words) = (BOX.captures(line), line.trim_start());
            let indent: usize = line[..line.len() - words.len()].chars().map(|it| if it == '\t' { 4 } else { 1 }).sum();
            let is_text = !is_heading && found.is_none() && !words.is_empty() && !starts_a_block(words);
            if !(words.is_empty() || (is_text && follows_text)) {
                while open.pop_if(|(depth, _)| is_heading || *depth >= indent).is_some() {}
            }
            if let Some(found) = &found {
                let place = |group| found.get(group).map_or(0..0, |it| at + it.start()..at + it.end());
                self.boxes.push(Checkbox {
                    item: at..end,
                    mark: place(2),
                    words: place(4),
                    is_ticked: found[2].contains(['x', 'X', '✓', '✔', '✅']),
                    is_optional: found.get(3).is_some(),
                    parent: open.last().map(|(_, parent)| *parent),
                    heading: headings_seen.checked_sub(1),
                });
                open.push((indent, self.boxes.len() - 1));
            } else if let Some(last) = self.boxes.last_mut().filter(|it| is_text && it.words.end + 1 == at) {
                last.words.end = at + line.len();
            }
            if !written.trim().is_empty() {
                open.iter().for_each(|(_, it)| self.boxes[*it].item.end = end);
            }
            follows_text = found.is_some() || (!words.is_empty() && !is_heading && !open.is_empty());
        }
    }
}

/// Each line with its place, and without its line end.
pub fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    placed_lines(text).map(|(at, line)| (at, line.trim_end_matches('\n')))
}

pub fn has_box(line: &str) -> bool {
    BOX.is_match(line)
}

/// A bullet, a label, a quote or a rule: no part of the sentence above it.
pub fn starts_a_block(line: &str) -> bool {
    let (first, _) = line.split_once(' ').unwrap_or((line, ""));
    let is_number = first.strip_suffix(['.', ')']).is_some_and(|number| number.parse::<u32>().is_ok());
    let is_label = first.ends_with(':') && first.starts_with(char::is_uppercase);
    let stresses_a_word = regex::regex!(r"^\*\*[a-z][^*:]*\*\*( |$)").is_match(line);
    is_number
        || is_label
        || first == "+"
        || line.starts_with("---")
        || first == "-"
        || line.starts_with(['*', '_', '>', '|', '<', '•']) && !stresses_a_word
}

fn blank(text: &mut String, range: Range<usize>) {
    let spaces: String = text[range.clone()].bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' }).collect();
    text.replace_range(range, &spaces);
}

fn front_matter_end(text: &str) -> usize {
    let mut lines = lines(text).skip_while(|(_, line)| line.trim().is_empty());
    let Some((_, opening)) = lines.next().filter(|(_, line)| matches!(line.trim(), "---" | "+++")) else { return 0 };
    // A file may also start with a rule.
    let mut inside =
        lines.take_while(|(_, line)| opening.trim() == "+++" || !(has_box(line) || line.starts_with("##")));
    inside.find(|(_, line)| line.trim() == opening.trim()).map_or(0, |(at, line)| at + line.len())
}

/// The marks of a fence line, and its language.
fn fence(line: &str) -> Option<(&str, &str)> {
    let line = line.trim();
    let mark = line.chars().next().filter(|mark| matches!(mark, '`' | '~'))?;
    let (marks, language) = line.split_at(line.len() - line.trim_start_matches(mark).len());
    (marks.len() >= 3 && !language.contains('`')).then_some((marks, language.trim()))
}

/// Plans quote whole documents, code blocks and all, without lengthening the outer fence. To CommonMark the first inner
/// block then ends the quote, and the real end opens a block that hides the next task.
fn inner_fences(text: &str) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let (mut outer, mut inner, mut depth) = (None::<(&str, &str)>, Vec::new(), 0);
    for (at, line) in lines(text) {
        let Some((marks, language)) = fence(line) else { continue };
        match outer {
            None => outer = Some((marks, language)),
            Some((opening, _)) if !marks.starts_with(opening) => {}
            Some((_, quoted))
                if !language.is_empty() && (quoted.is_empty() || Names("markdown md mdx").has(quoted)) =>
            {
                depth += 1;
                inner.push(at..at + line.len());
            }
            Some(_) if !language.is_empty() => {}
            Some(_) if depth > 0 => {
                depth -= 1;
                inner.push(at..at + line.len());
            }
            Some(_) => {
                found.append(&mut inner);
                outer = None;
            }
        }
    }
    found
}
