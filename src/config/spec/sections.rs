//! Gives each block the topic of the headings and labels above it.

use std::rc::Rc;

use super::outline::{Block, Line, Shape};
use super::shell;
use super::topics::{Meaning, NO_CHANGE, Rank, Topic, is_step, meaning};
use super::wording::{SpecText, is_in};

/// A heading or label that names a topic, with all that it covers.
#[derive(Debug, Default)]
pub struct Section {
    pub at: usize,
    pub title: String,
    pub topic: Topic,
    pub rank: Rank,
    /// Sections lie inside it, so it may be empty itself.
    pub has_parts: bool,
    pub entries: Vec<Entry>,
}

#[derive(Debug)]
pub struct Entry {
    pub block: Block,
    /// The subheading that it stands under, where that names no topic: "Kotlin".
    pub subheading: Rc<str>,
}

#[derive(Clone, Copy, PartialEq)]
enum Reach {
    /// Up to the next heading of this level or above.
    Heading(usize),
    /// The blocks that follow at this depth, up to the paragraph after them.
    Following { depth: usize, has_content: bool },
    /// What is nested under a list item of this depth.
    Nested(usize),
}

struct Open {
    reach: Reach,
    section: usize,
    subheading: Rc<str>,
    /// It is one task or step among several.
    is_step: bool,
}

struct Sorter {
    sections: Vec<Section>,
    open: Vec<Open>,
}

pub fn sections(blocks: Vec<Block>) -> Vec<Section> {
    let mut sorter = Sorter { sections: vec![Section::default()], open: Vec::new() };
    let mut blocks = blocks.into_iter().peekable();
    while let Some(block) = blocks.next() {
        match &block.shape {
            Shape::Heading(level, text) => sorter.heading(*level, text, block.at),
            Shape::Line(line) => sorter.line(line, &block, blocks.peek()),
            Shape::Row { header, cells } => sorter.row(header, cells, &block),
            Shape::Rule => sorter.close(|reach| !matches!(reach, Reach::Heading(_))),
            Shape::Code { .. } | Shape::Value(_) => {
                sorter.close_before(&block, false);
                sorter.add(block);
            }
        }
    }
    sorter.sections
}

impl Sorter {
    fn heading(&mut self, level: usize, text: &SpecText, at: usize) {
        self.close(|reach| !matches!(reach, Reach::Heading(above) if above < level));
        // "## Budget: 120 lines" holds its own content.
        let split = text.mask().split_once(':').map(|(title, _)| (title, text.from(title.len() + 1)));
        let split = split.filter(|(title, rest)| meaning(title).topic.sets_limit() && holds_value(rest));
        let title = split.as_ref().map_or(text.mask(), |(title, _)| title);
        let names_file = self.lists_paths() && text.mask().contains(['`', '/']) && meaning(title).topic == Topic::Other;
        match self.refined(meaning(title)) {
            // "### `src/a.py`" under "Files to modify" is an item, and what follows it describes the change.
            _ if names_file && title.split(' ').count() <= 4 => {
                self.add(item(at, 0, text.clone()));
                self.start(Meaning::default(), title, at, Reach::Heading(level));
            }
            Some(meaning) => self.start(meaning, title, at, Reach::Heading(level)),
            // A plan's tasks often follow its "Validation commands" at a deeper level.
            None if is_step(title) && title.starts_with("Task") && self.sections[self.current()].lists_checks() => {
                self.start(meaning(title), title, at, Reach::Heading(level))
            }
            None => {
                let (reach, section) = (Reach::Heading(level), self.current());
                self.open.push(Open { reach, section, subheading: title.into(), is_step: is_step(title) });
            }
        }
        if let Some((_, rest)) = split {
            self.add(item(at, 0, rest));
        }
    }

    fn line(&mut self, line: &Line, block: &Block, next: Option<&Block>) {
        // "Expected: FAIL" belongs with the "Run: …" above it.
        if !line.is_item && line.text.wording().starts("expected") && self.sections[self.current()].is_about_checks() {
            return self.add(block.clone());
        }
        self.end_list_of_paths(line, block);
        let label = label(line);
        let named = label.as_ref().map(|(title, _)| meaning(title)).unwrap_or_default();
        // A bold label ends the one before it even where we do not know its words.
        let is_peer =
            named.topic != Topic::Other && named.rank > Rank::Loose || line.bold_end.is_some() && label.is_some();
        self.close_before(block, is_peer && !self.is_part(named, line));
        let Some((title, rest)) = label else { return self.add(block.clone()) };
        let has_command =
            rest.spans().any(|(code, _)| shell::is_command(code) && (code.contains(' ') || !self.lists_paths()))
                || shell::is_bare_command(rest.plain());
        // "Validation: reject empty names" is a requirement, and a line with a box or a number is one step of several.
        let is_step = line.is_step || (line.is_item && !rest.is_empty() && !has_command);
        let is_test_file = self.lists_paths() && named.rank == Rank::Loose && line.is_item && !has_command;
        let named = match named.topic {
            Topic::Check if is_test_file => None,
            Topic::Check if is_step => self.refined(Meaning { rank: Rank::Loose, ..named }),
            _ => self.refined(named),
        };
        let Some(named) = named else { return self.add(block.clone()) };
        let introduces = next.is_some_and(|next| next.depth > block.depth || !matches!(next.shape, Shape::Line(_)));
        let reach = if line.is_item && (introduces || !rest.is_empty()) {
            Reach::Nested(block.depth)
        } else if rest.is_empty() || (introduces && (rest.mask().ends_with(':') || !is_complete(&rest))) {
            Reach::Following { depth: block.depth, has_content: false }
        } else {
            Reach::Nested(usize::MAX)
        };
        self.start(named, title, block.at, reach);
        if !rest.is_empty() {
            let is_item = holds_value(&rest) || !introduces;
            self.add(Block { shape: Shape::Line(Line { text: rest, is_item, ..Line::default() }), ..*block });
        }
    }

    fn lists_paths(&self) -> bool {
        self.sections[self.current()].lists_paths()
    }

    /// Steps that follow a list of files are no part of it. Their boxes or numbers tell them apart.
    fn end_list_of_paths(&mut self, line: &Line, block: &Block) {
        self.close_before(block, false);
        let section = &self.sections[self.current()];
        let last = section.entries.iter().rev().take(50).find(|it| it.block.depth <= block.depth);
        let follows_list =
            last.is_some_and(|it| matches!(&it.block.shape, Shape::Line(it) if it.is_item && !it.is_step));
        let first = line.text.plain().split(' ').find(|it| !is_in(it, "Create|Modify|Edit|Create:|Modify:|Edit:"));
        let is_path = section.rank >= Rank::Explicit && first.is_some_and(|it| it.contains('/'));
        if line.is_step && (follows_list || is_step(line.text.mask())) && !is_path && self.lists_paths() {
            self.close(|reach| !matches!(reach, Reach::Heading(_)));
            if self.lists_paths() {
                self.start(Meaning::default(), "", block.at, Reach::Heading(usize::MAX));
            }
        }
    }

    /// "**Source:**" right under "**Allowed files:**" divides that label rather than ending it.
    fn is_part(&self, named: Meaning, line: &Line) -> bool {
        let current = &self.sections[self.current()];
        named.topic == Topic::Other && (line.is_item || (current.entries.is_empty() && current.topic.sets_limit()))
    }

    fn row(&mut self, header: &[SpecText], cells: &[SpecText], block: &Block) {
        self.close_before(block, false);
        let of_cell =
            |it: &SpecText| Some(meaning(it.mask())).filter(|it| it.topic.sets_limit() && it.topic != Topic::Bounds);
        let current = self.sections[self.current()].topic;
        let is_bounds = self.lists_paths();
        let is_side =
            |it: &Meaning| matches!(it.topic, Topic::Allow | Topic::Deny) && (is_bounds || it.rank == Rank::Explicit);
        // | Read | `docs/` |
        if is_bounds && cells.iter().any(|cell| cell.wording().is(NO_CHANGE)) {
            return;
        }
        // | Budget | 120 lines |
        if let [key, value, ..] = cells
            && let Some(named) = of_cell(key).filter(|it| is_side(it) || it.rank == Rank::Explicit)
        {
            return self.cell(named, key, value, block.at);
        }
        // | In bounds | Out of bounds |
        let columns =
            header.iter().zip(cells).filter_map(|(title, cell)| Some((of_cell(title).filter(is_side)?, title, cell)));
        let columns: Vec<_> = columns.collect();
        let path =
            cells.iter().find(|cell| holds_value(cell) && cell.wording().words().any(|it| it.parse::<u32>().is_err()));
        let is_mark = |cell: &SpecText| {
            cell.wording().is("yes|no|y|n|true|false") || cell.plain().starts_with(['✅', '✓', '❌', '✗'])
        };
        match (columns.as_slice(), path) {
            // | `src/db/` | no |, under "May change"
            ([(named, title, mark)], Some(path)) if is_mark(mark) => {
                let is_no = mark.wording().is("no|n|false") || mark.plain().starts_with(['❌', '✗']);
                let topic = if is_no == (named.topic == Topic::Allow) { Topic::Deny } else { Topic::Allow };
                return self.cell(Meaning { topic, rank: Rank::Explicit }, title, path, block.at);
            }
            ([_, _, ..], _) => {
                return columns.iter().for_each(|(named, title, cell)| self.cell(*named, title, cell, block.at));
            }
            ([(named, title, cell)], _) if !is_bounds => return self.cell(*named, title, cell, block.at),
            _ => {}
        }
        // | `src/db/` | read-only |
        let is_verdict = |cell: &&SpecText| cell.wording().words().count() <= 4 && !holds_value(cell);
        let verdict = cells.iter().filter(is_verdict).find_map(|cell| Some((of_cell(cell).filter(is_side)?, cell)));
        match verdict.zip(path).filter(|((named, _), _)| is_bounds && named.topic != current) {
            Some(((named, title), path)) => self.cell(named, title, path, block.at),
            None => self.add(block.clone()),
        }
    }

    fn cell(&mut self, named: Meaning, title: &SpecText, content: &SpecText, at: usize) {
        if let Some(named) = self.refined(named).filter(|_| !content.is_empty()) {
            self.start(named, title.plain(), at, Reach::Nested(usize::MAX));
            self.add(item(at, 0, content.clone()));
            self.open.pop();
        }
    }

    /// What a title means where it stands, or `None` if it only divides the section around it.
    fn refined(&self, named: Meaning) -> Option<Meaning> {
        let around = &self.sections[self.current()];
        let is_side = matches!(named.topic, Topic::Allow | Topic::Deny);
        let (is_weak, is_firm) = (named.rank == Rank::Loose, around.rank > Rank::Loose);
        let is_in_step = self.open.iter().any(|open| open.is_step);
        match (around.topic, named.topic) {
            (_, Topic::Other) => None,
            // The checks and the files of one step are not those of the whole.
            (_, Topic::Check) if !is_weak && is_in_step => self.refined(Meaning { rank: Rank::Loose, ..named }),
            (_, Topic::Allow) if named.rank == Rank::Explicit && is_in_step => {
                Some(Meaning { rank: Rank::Listed, ..named })
            }
            (Topic::Record, _) if !(is_side && named.rank == Rank::Explicit) => None,
            (Topic::Background, _) if is_weak => None,
            (Topic::Bounds, _) if is_side && is_firm => Some(Meaning { rank: Rank::Explicit, ..named }),
            (Topic::Allow, Topic::Deny) => Some(named),
            (Topic::Check, Topic::Allow | Topic::Deny | Topic::Bounds) if is_weak && is_firm => None,
            (Topic::Allow | Topic::Deny, Topic::Record) if is_firm => None,
            (Topic::Allow | Topic::Deny, Topic::Allow) if named.rank < Rank::Explicit && is_firm => None,
            (Topic::Allow | Topic::Deny | Topic::Budget, _) if is_weak && is_firm => None,
            (Topic::Deny | Topic::Criteria | Topic::Tests, _) if is_weak => None,
            (outer, inner) if outer == inner && named.rank <= around.rank => None,
            (Topic::Check, Topic::Check) => Some(Meaning { rank: Rank::Listed, ..named }),
            _ => Some(named),
        }
    }

    fn start(&mut self, Meaning { topic, rank }: Meaning, title: &str, at: usize, reach: Reach) {
        let around = self.current();
        self.sections[around].has_parts |= topic.sets_limit();
        let is_step = is_step(title);
        let title = title.trim().trim_end_matches(':').to_owned();
        self.sections.push(Section { at, title, topic, rank, ..Section::default() });
        self.open.push(Open { reach, section: self.sections.len() - 1, subheading: "".into(), is_step });
    }

    fn current(&self) -> usize {
        self.open.last().map_or(0, |open| open.section)
    }

    fn close(&mut self, ends: impl Fn(Reach) -> bool) {
        while self.open.pop_if(|open| ends(open.reach)).is_some() {}
    }

    fn close_before(&mut self, block: &Block, is_label: bool) {
        let is_paragraph = matches!(&block.shape, Shape::Line(line) if !line.is_item);
        let is_item = matches!(&block.shape, Shape::Line(line) if line.is_item);
        let introduces = matches!(&block.shape, Shape::Line(line) if line.text.mask().ends_with(':') && line.text.sentences().len() == 1);
        self.close(|reach| match reach {
            Reach::Heading(_) => false,
            Reach::Nested(depth) => block.depth < depth || (block.depth == depth && (is_item || is_label)),
            Reach::Following { depth, has_content } => {
                let is_after = is_paragraph && has_content && !introduces;
                block.depth < depth || (block.depth == depth && (is_label || is_after))
            }
        });
    }

    fn add(&mut self, block: Block) {
        let section = self.current();
        let subheading = self.open.last().map_or_else(|| "".into(), |open| open.subheading.clone());
        if let Some(Open { reach: Reach::Following { has_content, .. }, .. }) = self.open.last_mut() {
            *has_content |= !matches!(&block.shape, Shape::Line(line) if !line.is_item && !holds_value(&line.text));
        }
        self.sections[section].entries.push(Entry { block, subheading });
    }
}

fn item(at: usize, depth: usize, text: SpecText) -> Block {
    Block { at, depth, shape: Shape::Line(Line { text, is_item: true, ..Line::default() }) }
}

/// A line's label, and what follows it.
fn label(line: &Line) -> Option<(&str, SpecText)> {
    let mask = line.text.mask();
    let colon = mask.find(':').filter(|&at| !mask[at + 1..].starts_with([':', '/']));
    let is_bare = || !line.is_item && mask.split(' ').count() <= 5 && !mask.contains(['.', ',', '\n']);
    let end = match (line.bold_end, colon) {
        (Some(end), Some(colon)) if colon <= end || mask[end..colon].trim_start().starts_with('(') => colon,
        // "**Do not touch** the build" is a sentence.
        (Some(end), _)
            if line.text.wording().starts("do not|never")
                && mask[end..].trim_start().starts_with(char::is_alphabetic) =>
        {
            return None;
        }
        (Some(end), _) => end,
        (None, Some(colon)) => colon,
        (None, None) if is_bare() && meaning(mask).rank == Rank::Explicit && !holds_value(&line.text) => mask.len(),
        (None, None) => return None,
    };
    let rest = mask[end..].trim_start_matches([':', ' ', '—', '–']);
    let rest = rest.strip_prefix("- ").unwrap_or(rest);
    let title = &mask[..end];
    let is_name = |word: &str| {
        word.trim_end_matches('.').contains(['`', '.']) && word.contains(|it: char| it.is_alphabetic() || it == '`')
    };
    let holds_name = title.split('(').next().is_some_and(|main| main.split(' ').any(is_name));
    (!holds_name).then(|| (title, line.text.from(mask.len() - rest.len())))
}

/// Whether the words after a label are all of its content, as "none" is.
fn is_complete(rest: &SpecText) -> bool {
    holds_value(rest) || rest.wording().says_nothing()
}

/// Whether there is something here that could be a path, a number or a command.
fn holds_value(text: &SpecText) -> bool {
    let is_name = |word: &str| word.trim_end_matches(['.', ':']).contains(['`', '/', '.', '*']);
    text.mask().contains(|it: char| it.is_ascii_digit()) || text.mask().split_whitespace().any(is_name)
}

impl Section {
    /// Those of its prose, values and cells, each with its place.
    pub fn sentences(&self) -> impl Iterator<Item = (usize, SpecText)> {
        self.entries.iter().flat_map(|Entry { block, .. }| {
            let sentences = match &block.shape {
                Shape::Line(line) => line.text.sentences(),
                Shape::Value(value) => SpecText::with_spans(value).sentences(),
                Shape::Row { cells, .. } => cells.iter().flat_map(SpecText::sentences).collect(),
                _ => Vec::new(),
            };
            sentences.into_iter().map(|sentence| (block.at, sentence))
        })
    }

    /// It is neither material to read nor a report.
    pub fn sets_rules(&self) -> bool {
        !matches!(self.topic, Topic::Background | Topic::Record)
    }

    /// Its title says that its commands are the checks.
    pub fn lists_checks(&self) -> bool {
        self.topic == Topic::Check && self.rank > Rank::Loose
    }

    pub fn lists_paths(&self) -> bool {
        matches!(self.topic, Topic::Allow | Topic::Bounds | Topic::Deny)
    }

    pub fn is_about_checks(&self) -> bool {
        matches!(self.topic, Topic::Criteria | Topic::Tests | Topic::Check)
    }

    /// It is left to the sections inside it, or says "None".
    pub fn says_nothing(&self) -> bool {
        let is_none = |entry: &Entry| match &entry.block.shape {
            Shape::Line(line) => line.text.wording().says_nothing(),
            Shape::Value(value) => SpecText::of(value).wording().says_nothing(),
            _ => false,
        };
        self.has_parts || (!self.entries.is_empty() && self.entries.iter().all(is_none))
    }

    pub fn first_place(&self) -> usize {
        self.entries.first().map_or(self.at, |entry| entry.block.at)
    }
}
