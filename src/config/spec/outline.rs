//! Markdown as a flat list of headings, lines, code blocks and table rows.

use std::ops::Range;
use std::rc::Rc;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use super::wording::{REACH, SpecText};
use crate::config::source::Document;
use crate::model::error::Problem;

const DEEPEST: usize = 32;

#[derive(Clone, Debug)]
pub struct Block {
    pub at: usize,
    /// How many lists it lies in.
    pub depth: usize,
    pub shape: Shape,
}

#[derive(Clone, Debug)]
pub enum Shape {
    Heading(usize, SpecText),
    Line(Line),
    Code {
        language: String,
        text: String,
    },
    Row {
        header: Rc<[SpecText]>,
        cells: Vec<SpecText>,
    },
    /// A scalar of structured data: meant as it stands, not as prose.
    Value(String),
    Rule,
}

#[derive(Clone, Debug, Default)]
pub struct Line {
    pub text: SpecText,
    /// It opens a list item.
    pub is_item: bool,
    /// That item has a number, or a box to tick.
    pub is_step: bool,
    /// Where the bold text ends, if it starts with some.
    pub bold_end: Option<usize>,
}

/// The blocks of the document from `start` on.
pub fn blocks(document: &Document, start: usize) -> Result<Vec<Block>, Problem> {
    let options = Options::ENABLE_TABLES | Options::ENABLE_TASKLISTS | Options::ENABLE_STRIKETHROUGH;
    let (source, mut nesting) = (document.text.as_str(), 0);
    let mut builder = Builder { source, ..Builder::default() };
    for (event, range) in Parser::new_ext(&source[start..], options).into_offset_iter() {
        match event {
            Event::Start(Tag::List(_) | Tag::BlockQuote(_)) => nesting += 1,
            Event::End(TagEnd::List(_) | TagEnd::BlockQuote(_)) => nesting -= 1,
            _ => {}
        }
        if nesting > DEEPEST {
            let problem = document.problem(start + range.start, format!("lists and quotes may nest {DEEPEST} deep"));
            return Err(problem.hint("flatten it, or put it in a code block"));
        }
        builder.take(event, start + range.start..start + range.end);
    }
    builder.flush();
    Ok(builder.blocks)
}

#[derive(Default)]
struct Builder<'a> {
    source: &'a str,
    blocks: Vec<Block>,
    depth: usize,
    line: Line,
    line_at: Option<usize>,
    /// The line follows another in the same paragraph.
    continues: bool,
    code: Option<(String, String)>,
    header: Rc<[SpecText]>,
    cells: Vec<SpecText>,
    struck: usize,
    /// For each open emphasis: its delimiter where that is really part of a path, and whether it opened the line.
    emphases: Vec<(&'a str, bool)>,
}

impl<'a> Builder<'a> {
    fn take(&mut self, event: Event, range: Range<usize>) {
        match event {
            Event::Start(Tag::Strikethrough) => self.struck += 1,
            Event::End(TagEnd::Strikethrough) => self.struck -= 1,
            Event::Text(_) | Event::Code(_) if self.struck > 0 => {}
            Event::Text(text) => match &mut self.code {
                Some((_, code)) => code.push_str(&text),
                None => self.text(range.start).push(&text),
            },
            Event::Code(code) => self.text(range.start).push_code(&code),
            Event::Start(Tag::Strong) => self.open_emphasis(range, 2),
            Event::Start(Tag::Emphasis) => self.open_emphasis(range, 1),
            Event::End(TagEnd::Strong | TagEnd::Emphasis) => {
                let (delimiter, opened_line) = self.emphases.pop().unwrap_or_default();
                self.line.text.push(delimiter);
                if opened_line && self.line_at.is_some_and(|at| at <= range.start) {
                    self.line.bold_end = Some(self.line.text.mask().len());
                }
            }
            Event::InlineHtml(html) => self.text(range.start).push(inline_html(&html)),
            Event::SoftBreak | Event::HardBreak => {
                self.flush();
                self.continues = true;
            }
            Event::Start(Tag::List(_)) => self.end_paragraph(1, 0),
            Event::End(TagEnd::List(_)) => self.end_paragraph(0, 1),
            Event::Start(Tag::Item) => {
                self.end_paragraph(0, 0);
                (self.line.is_item, self.line.is_step) =
                    (true, self.source[range].trim_start().starts_with(char::is_numeric));
            }
            Event::End(TagEnd::Paragraph | TagEnd::Item) => self.end_paragraph(0, 0),
            Event::Start(Tag::Heading { .. } | Tag::Table(_) | Tag::BlockQuote(_)) => self.end_paragraph(0, 0),
            Event::End(TagEnd::Heading(level)) => self.end_heading(level as usize, range.start),
            Event::Start(Tag::CodeBlock(kind)) => {
                self.end_paragraph(0, 0);
                let info = if let CodeBlockKind::Fenced(info) = &kind { info.as_ref() } else { "" };
                let language = info.trim_start_matches(['{', '.']).split([' ', ',', '}']).next().unwrap_or_default();
                self.code = Some((language.to_lowercase(), String::new()));
            }
            Event::End(TagEnd::CodeBlock) => {
                let (language, text) = self.code.take().unwrap_or_default();
                let rest = &self.source[range.clone()];
                let fence = rest.find('\n').filter(|_| rest.starts_with(['`', '~'])).map_or(0, |end| end + 1);
                self.add(range.start + fence, Shape::Code { language, text });
            }
            Event::End(TagEnd::TableCell) => {
                self.line_at = None;
                self.cells.push(std::mem::take(&mut self.line).text.from(0));
            }
            Event::End(TagEnd::TableHead) => self.header = std::mem::take(&mut self.cells).into(),
            Event::End(TagEnd::TableRow) => {
                let cells = std::mem::take(&mut self.cells);
                self.add(range.start, Shape::Row { header: self.header.clone(), cells });
            }
            Event::Start(Tag::HtmlBlock) => self.html(range),
            Event::TaskListMarker(_) => self.line.is_step = true,
            Event::Rule => self.add(range.start, Shape::Rule),
            _ => {}
        }
    }

    fn text(&mut self, at: usize) -> &mut SpecText {
        self.line_at.get_or_insert(at);
        &mut self.line.text
    }

    fn add(&mut self, at: usize, shape: Shape) {
        self.blocks.push(Block { at, depth: self.depth, shape });
    }

    /// Markdown takes the marks in `pkg/__init__.py` and `**/gen/**` for emphasis; they are put back.
    fn open_emphasis(&mut self, range: Range<usize>, width: usize) {
        let source: &'a str = self.source;
        let (before, after) = (&source[..range.start], &source[range.end..]);
        let is_name = |rest: &str| rest.starts_with(|it: char| it.is_ascii_alphanumeric());
        let starts_part =
            [after, source.get(range.start + width..).unwrap_or_default()].iter().any(|it| it.starts_with('/'));
        let is_path = before.ends_with('/') || starts_part || after.strip_prefix('.').is_some_and(is_name);
        let delimiter = if is_path { source.get(range.start..range.start + width).unwrap_or_default() } else { "" };
        let so_far = self.line.text.mask();
        let opens_line =
            !is_path && so_far.len() < REACH && !so_far.contains(|it: char| it.is_alphabetic() || it == '`');
        self.emphases.push((delimiter, opens_line));
        self.text(range.start).push(delimiter);
    }

    fn end_paragraph(&mut self, deeper: usize, shallower: usize) {
        self.flush();
        (self.continues, self.line) = (false, Line::default());
        self.depth = self.depth + deeper - shallower;
    }

    fn end_heading(&mut self, level: usize, at: usize) {
        // A rule typed right under a sentence makes that sentence a heading, which nobody means.
        let is_underlined = !self.source[at..].starts_with('#');
        if is_underlined && (self.continues || self.line.text.plain().ends_with(['.', '`'])) {
            self.end_paragraph(0, 0);
            return self.add(at, Shape::Rule);
        }
        let text = std::mem::take(&mut self.line).text;
        self.line_at = None;
        self.add(at, Shape::Heading(level, text.from(0)));
    }

    /// Ends a source line. It joins the one before unless it starts something new, such as a label.
    fn flush(&mut self) {
        let Some(at) = self.line_at.take() else { return };
        let mut line = std::mem::take(&mut self.line);
        let mask = line.text.mask();
        let hashes = mask.len() - mask.trim_start_matches('#').len();
        if hashes >= 2 && mask[hashes..].starts_with(char::is_alphabetic) {
            return self.add(at, Shape::Heading(hashes, line.text.from(hashes)));
        }
        let tag = mask.strip_prefix('<').and_then(|rest| rest.split_once('>')).map(|(name, _)| name);
        if let Some((name, rest)) =
            tag.and_then(|name| Some((name, line.text.plain().strip_suffix(&format!("</{name}>"))?)))
        {
            return self.add(at, tagged(name, rest.get(name.len() + 2..).unwrap_or_default()));
        }
        let bullet = ["• ", "◦ ", "– ", "- ", "* ", "•\t"].into_iter().find(|bullet| mask.starts_with(bullet));
        // Markdown lets only a list that starts at 1 interrupt a paragraph.
        let number = mask.split_inclusive(". ").next().filter(|it| it.trim_end_matches(". ").parse::<u8>().is_ok());
        let bullet = bullet.or(number.filter(|it| self.continues && it.len() < mask.len()));
        let is_at_margin = at == 0 || self.source[..at].ends_with('\n');
        let label = mask.split_once(':').filter(|(_, rest)| rest.is_empty() || rest.starts_with(' '));
        let is_label = label.is_some_and(|(label, _)| label.split(' ').count() <= 5 && !label.contains(['`', '.']));
        let (mut depth, is_new) = (self.depth, is_label || line.bold_end.is_some());
        if let Some(bullet) = bullet {
            line = Line { text: line.text.from(bullet.len()), is_item: true, ..Line::default() };
            depth += 1;
        } else if self.continues
            && let Some(Block { shape: Shape::Line(earlier), .. }) = self.blocks.last_mut()
        {
            let ends_label = earlier.text.mask().ends_with(':') || earlier.bold_end == Some(earlier.text.mask().len());
            let is_mid_sentence = line.text.mask().starts_with(char::is_lowercase) && !is_at_margin;
            if !ends_label && (!is_new || is_mid_sentence) {
                earlier.text.push("\n");
                return earlier.text.append(&line.text);
            }
            // Markdown makes a label typed right under a list a part of its last item.
            depth = if is_at_margin { 0 } else { depth };
        }
        if !line.text.is_empty() {
            self.blocks.push(Block { at, depth, shape: Shape::Line(line) });
        }
    }

    /// Comments are dropped, and a tag that wraps a section, as in `<verify>…</verify>`, is its label.
    fn html(&mut self, range: Range<usize>) {
        self.end_paragraph(0, 0);
        let (source, mut in_comment, mut next) = (self.source, false, range.start);
        for raw in source[range].split_inclusive('\n') {
            let at = next;
            next += raw.len();
            let raw = raw.trim();
            if in_comment || raw.starts_with("<!--") {
                in_comment = !raw.contains("-->");
                continue;
            }
            let raw = raw.trim_start_matches("<details>").trim_start_matches("<details open>").trim();
            let is_name = |name: &str| name.chars().all(|it| it.is_ascii_alphanumeric() || "_-".contains(it));
            let tag = raw.strip_prefix('<').and_then(|rest| rest.split_once('>')).filter(|(name, _)| is_name(name));
            let content = |rest: &str| {
                rest.split('<').map(|part| part.split_once('>').map_or(part, |it| it.1)).collect::<String>()
            };
            let shape = match tag {
                _ if raw.is_empty() => continue,
                _ if raw.starts_with("</") => Shape::Rule,
                Some((name @ ("h1" | "h2" | "h3" | "h4"), rest)) => {
                    Shape::Heading(name[1..].parse().unwrap_or(2), SpecText::of(&content(rest)))
                }
                Some(("summary", rest)) => tagged(&content(rest), ""),
                Some((name, rest)) if rest.is_empty() && self.depth == 0 => tagged(name, ""),
                Some((name, rest)) if rest.ends_with('>') => {
                    tagged(name, rest.rsplit_once("</").map_or(rest, |it| it.0))
                }
                _ => {
                    let item = raw.strip_prefix("- ");
                    let is_item = item.is_some() || self.depth > 0;
                    Shape::Line(Line { text: SpecText::with_spans(item.unwrap_or(raw)), is_item, ..Line::default() })
                }
            };
            self.add(at, shape);
        }
    }
}

fn tagged(name: &str, rest: &str) -> Shape {
    let mut text = SpecText::of(&format!("{name}: "));
    text.append(&SpecText::with_spans(rest));
    Shape::Line(Line { text, bold_end: Some(name.len() + 1), ..Line::default() })
}

/// Formatting tags vanish. Any other is a placeholder such as `<file>`, and stays.
fn inline_html(html: &str) -> &str {
    match html.trim_matches(['<', '>', '/', ' ']) {
        "br" => "\n",
        "b" | "i" | "u" | "em" | "strong" | "code" | "kbd" | "sub" | "sup" => "",
        comment if comment.starts_with("!--") => "",
        _ => html,
    }
}
