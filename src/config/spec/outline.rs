//! Markdown as a flat list of headings, lines, code blocks and table rows.

use std::ops::Range;
use std::rc::Rc;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};
use regex::regex;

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
    Code { language: String, text: String },
    Row { header: Rc<[SpecText]>, cells: Vec<SpecText> },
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

impl Block {
    pub fn item(at: usize, text: SpecText) -> Self {
        Self { at, depth: 0, shape: Shape::Line(Line { text, is_item: true, ..Line::default() }) }
    }

    pub fn line(&self) -> Option<&Line> {
        if let Shape::Line(line) = &self.shape { Some(line) } else { None }
    }

    /// The text of a block of shell commands.
    pub fn script(&self) -> Option<&str> {
        let Shape::Code { language, text } = &self.shape else { return None };
        super::shell::is_script_block(language, text).then_some(text)
    }

    pub fn is_item(&self) -> bool {
        self.line().is_some_and(|line| line.is_item)
    }

    pub fn paragraph(&self) -> Option<&SpecText> {
        self.line().filter(|line| !line.is_item).map(|line| &line.text)
    }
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
            // Formatting tags vanish. Any other is a placeholder such as `<file>`, and stays.
            Event::InlineHtml(html) if regex!(r"^<(/?(b|i|u|em|strong|code|kbd|sub|sup)>|!--)").is_match(&html) => {}
            Event::InlineHtml(html) => self.text(range.start).push(if html.starts_with("<br") { "\n" } else { &html }),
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
            Event::End(TagEnd::TableHead) => {
                // Each row looks at all of it, and no title is that long.
                let short = |title: SpecText| if title.plain().len() > REACH { SpecText::default() } else { title };
                self.header = self.cells.drain(..).map(short).collect();
            }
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
        let (marks, inside) = source[range.start..].split_at_checked(width).unwrap_or_default();
        let is_path = before.ends_with('/') || inside.starts_with('/') || regex!(r"^(/|\.[[:alnum:]])").is_match(after);
        let delimiter = if is_path { marks } else { "" };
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
        if let Some(hashes) = regex!(r"^(##+)[[:alpha:][:^ascii:]]").captures(mask).map(|found| found[1].len()) {
            return self.add(at, Shape::Heading(hashes, line.text.from(hashes)));
        }
        if let Some(label) =
            tag_as_label(line.text.plain()).filter(|_| mask.contains("</") || !line.is_item && mask.contains('_'))
        {
            return self.add(at, label);
        }
        // With an underscore in its name, a tag is no HTML to Markdown.
        if mask.starts_with("</") {
            return self.add(at, Shape::Rule);
        }
        // Markdown lets only a list that starts at 1 interrupt a paragraph.
        let number = regex!(r"^[0-9]{1,2}\. ").find(mask).filter(|_| self.continues);
        let bullet = regex!(r"^[•◦–*-][ \t]").find(mask).or(number).map(|it| it.len());
        let is_at_margin = at == 0 || self.source[..at].ends_with('\n');
        let is_label = regex!(r"^([^ :`.]* ){0,4}[^ :`.]*:( |$)").is_match(mask) || line.bold_end.is_some();
        let mut depth = self.depth;
        if let Some(bullet) = bullet {
            line = Line { text: line.text.from(bullet), is_item: true, ..Line::default() };
            depth += 1;
        } else if self.continues
            && let Some(Block { shape: Shape::Line(earlier), .. }) = self.blocks.last_mut()
        {
            let ends_label = earlier.text.mask().ends_with(':') || earlier.bold_end == Some(earlier.text.mask().len());
            let is_mid_sentence = line.text.mask().starts_with(char::is_lowercase) && !is_at_margin;
            if !ends_label && (!is_label || is_mid_sentence) {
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

    /// Comments are dropped, and a closing tag ends what the opening one labels.
    fn html(&mut self, range: Range<usize>) {
        self.end_paragraph(0, 0);
        let source: &'a str = self.source;
        for found in regex!(r"<!--(?s:.*?)(?:-->|$)|\S.*").find_iter(&source[range.clone()]) {
            let (raw, is_listed) = (found.as_str().trim_end(), self.depth > 0);
            let text = SpecText::with_spans(raw.strip_prefix("- ").unwrap_or(raw));
            let line = Shape::Line(Line { text, is_item: is_listed || raw.starts_with("- "), ..Line::default() });
            let shape = match tag_as_label(raw).filter(|_| !is_listed || raw.contains("</")) {
                _ if raw.starts_with("<!--") => continue,
                _ if raw.starts_with("</") => Shape::Rule,
                label => label.unwrap_or(line),
            };
            self.add(range.start + found.start(), shape);
        }
    }
}

/// A line of a code block, without the indentation, the bullet or the branches of a drawn tree before it.
/// In a file that was saved with the wrong encoding, the branches look like `â”œâ”€â”€`.
pub fn entry_name(line: &str) -> &str {
    &line[regex!(r"^(?:[ \t│├└─|+-]|[`\\]--|\* |[[:^ascii:]]{3,}[ \t])*").find(line).map_or(0, |it| it.end())..]
}

/// `<verify>make</verify>` is "Verify: make".
fn tag_as_label(html: &str) -> Option<Shape> {
    let found = regex!(r"^(?:<details[^>]*> *)?<([[:word:]-]+)>(?:(.*)</[[:word:]-]+>)?$").captures(html)?;
    let inside = found.get(2).map_or("", |it| it.as_str());
    let words = regex!("<[^<>]*>").replace_all(inside, "");
    let (label, rest) = match &found[1] {
        name @ ("h1" | "h2" | "h3" | "h4") => {
            return Some(Shape::Heading(name[1..].parse().ok()?, SpecText::of(&words)));
        }
        "summary" => (&*words, ""),
        name => (name, inside),
    };
    let text = SpecText::with_spans(&format!("{label}: {rest}")).from(0);
    Some(Shape::Line(Line { bold_end: text.mask().find(':').map(|colon| colon + 1), text, ..Line::default() }))
}
