//! Gives each block the topic of the headings and labels above it.

use std::rc::Rc;

use regex::regex;

use super::outline::{Block, Line, Shape};
use super::shell;
use super::topics::{DEFINING, Meaning, NO_CHANGE, ONLY_SHOWN, Rank, Topic, is_step, meaning};
use super::wording::{SpecText, Wording};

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
            Shape::Code { .. } => {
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
        let names_file =
            self.section().lists_paths() && text.mask().contains(['`', '/']) && meaning(title).topic == Topic::Other;
        match self.refined(meaning(title)) {
            // "### `src/a.py`" under "Files to modify" is an item, and what follows it describes the change.
            _ if names_file && title.split(' ').count() <= 4 => {
                self.add(Block::item(at, text.clone()));
                self.start(Meaning::default(), title, at, Reach::Heading(level));
            }
            Some(meaning) => self.start(meaning, title, at, Reach::Heading(level)),
            // A plan's tasks often follow its "Validation commands" at a deeper level.
            None if is_step(title) && title.starts_with("Task") && self.section().lists_checks() => {
                self.start(meaning(title), title, at, Reach::Heading(level))
            }
            None => {
                let (reach, section) = (Reach::Heading(level), self.current());
                self.open.push(Open { reach, section, subheading: title.into(), is_step: is_step(title) });
            }
        }
        if let Some((_, rest)) = split {
            self.add(Block::item(at, rest));
        }
    }

    fn line(&mut self, line: &Line, block: &Block, next: Option<&Block>) {
        // "Expected: FAIL" belongs with the "Run: …" above it.
        if !line.is_item && line.text.wording().starts("expected") && self.section().is_about_checks() {
            return self.add(block.clone());
        }
        self.end_list_of_paths(line, block);
        let label = label(line);
        let mut named = label.as_ref().map(|(title, _)| meaning(title)).unwrap_or_default();
        // Among allowed files, "Read-only context:" and "For reference, unchanged:" are over files that are not.
        let only_shows = |(title, rest): &(&str, SpecText)| rest.is_empty() && Wording::of(title).has(ONLY_SHOWN);
        if named.topic == Topic::Other
            && self.section().lists_paths()
            && self.section().topic != Topic::Deny
            && label.as_ref().is_some_and(only_shows)
        {
            named = Meaning { topic: Topic::Background, rank: Rank::Explicit };
        }
        // Any bold label ends the one before it, but "**Source:**" right under "**Allowed files:**" only divides that.
        let is_first = self.section().entries.is_empty() && self.section().topic.sets_limit();
        let is_part = named.topic == Topic::Other && (line.is_item || is_first);
        // So does a plain label after a list of paths, unless more paths follow.
        let leads_elsewhere = self.section().lists_paths()
            && label.as_ref().is_some_and(|(_, rest)| rest.is_empty())
            && next.and_then(Block::line).is_some_and(|it| !regex!(r"^(\S+: )?[^ (]*[./*]").is_match(it.text.plain()));
        let ends_label = label.is_some() && !is_part && (line.bold_end.is_some() || leads_elsewhere);
        self.close_before(block, named.rank > Rank::Loose || ends_label);
        let Some((title, rest)) = label else { return self.add(block.clone()) };
        let has_command = rest
            .spans()
            .any(|(code, _)| shell::is_command(code) && (code.contains(' ') || !self.section().lists_paths()))
            || shell::is_bare_command(rest.plain());
        // "Validation: reject empty names" is a requirement, and a line with a box or a number is one step of several.
        let is_a_requirement = !has_command && (!rest.is_empty() || title.eq_ignore_ascii_case("validation"));
        let is_step = line.is_step || line.is_item && is_a_requirement;
        let is_test_file = self.section().lists_paths() && named.rank == Rank::Loose && line.is_item && !has_command;
        let named = match named.topic {
            Topic::Check if is_test_file => None,
            Topic::Check if is_step => self.refined(Meaning { rank: Rank::Loose, ..named }),
            _ => self.refined(named),
        };
        let Some(named) = named else { return self.add(block.clone()) };
        let introduces = next.is_some_and(|next| next.depth > block.depth || !matches!(next.shape, Shape::Line(_)));
        let is_complete = !rest.mask().ends_with(':') && (holds_value(&rest) || rest.wording().says_nothing());
        let reach = if line.is_item && (introduces || !rest.is_empty()) {
            Reach::Nested(block.depth)
        } else if rest.is_empty() || (introduces && !is_complete) {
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

    fn section(&self) -> &Section {
        &self.sections[self.current()]
    }

    /// Steps that follow a list of files are no part of it. Their boxes or numbers tell them apart.
    fn end_list_of_paths(&mut self, line: &Line, block: &Block) {
        self.close_before(block, false);
        let section = self.section();
        let last = section.entries.iter().rev().take(50).find(|it| it.block.depth <= block.depth);
        let follows_list = last.and_then(|it| it.block.line()).is_some_and(|it| it.is_item && !it.is_step);
        let is_path =
            section.rank >= Rank::Explicit && regex!(r"^((Create|Modify|Edit):? )?\S*/").is_match(line.text.plain());
        if line.is_step && (follows_list || is_step(line.text.mask())) && !is_path && self.section().lists_paths() {
            self.close(|reach| !matches!(reach, Reach::Heading(_)));
            if self.section().lists_paths() {
                self.start(Meaning::default(), "", block.at, Reach::Heading(usize::MAX));
            }
        }
    }

    /// A table may give its titles in the first column, in the header, or in a cell beside each path.
    fn row(&mut self, header: &[SpecText], cells: &[SpecText], block: &Block) {
        self.close_before(block, false);
        let (around, is_bounds) = (self.section().topic, self.section().lists_paths());
        // | Read | `docs/` |
        if is_bounds && cells.iter().any(|cell| cell.wording().is(NO_CHANGE)) {
            return;
        }
        let limit = |title: &SpecText| {
            let is_firm =
                |it: &Meaning| it.rank == Rank::Explicit && it.topic.sets_limit() && it.topic != Topic::Bounds;
            Some(meaning(title.mask())).filter(|it| is_firm(it) || is_bounds && it.topic.is_side())
        };
        let side = |title| limit(title).filter(|it| it.topic.is_side());
        let columns: Vec<_> = header.iter().zip(cells).filter_map(|(it, cell)| Some((side(it)?, it, cell))).collect();
        let path =
            cells.iter().find(|cell| holds_value(cell) && cell.plain().trim_end_matches('.').parse::<u32>().is_err());
        let is_mark =
            |cell: &SpecText| regex!(r"^((?i-u:yes|y|true|no|n|false)[.!]?$|[✅✓❌✗])").is_match(cell.plain());
        let parts = match (cells, &columns[..], path) {
            // | Budget | 120 lines |
            ([key, value, ..], ..) if limit(key).is_some() => vec![(meaning(key.mask()), key, value)],
            // | `src/db/` | no |, under "May change"
            (_, [(named, title, cell)], Some(path)) if is_mark(cell) => {
                let is_no = cell.plain().starts_with(['n', 'N', 'f', 'F', '❌', '✗']);
                let topic = if is_no == (named.topic == Topic::Allow) { Topic::Deny } else { Topic::Allow };
                vec![(Meaning { topic, rank: Rank::Explicit }, *title, path)]
            }
            // | In bounds | Out of bounds |
            _ if columns.len() > usize::from(is_bounds) => columns,
            // | `src/db/` | read-only |
            _ => {
                let mut words = cells.iter().filter(|it| is_bounds && it.wording().is_within(4) && !holds_value(it));
                Vec::from_iter(words.find_map(|it| Some((side(it).filter(|it| it.topic != around)?, it, path?))))
            }
        };
        if parts.is_empty() {
            self.add(block.clone());
        }
        for (named, title, content) in parts.into_iter().filter(|(.., content)| !content.is_empty()) {
            let Some(named) = self.refined(named) else { continue };
            self.start(named, title.plain(), block.at, Reach::Nested(usize::MAX));
            self.add(Block::item(block.at, content.clone()));
            self.open.pop();
        }
    }

    /// What a title means where it stands, or `None` if it only divides the section around it.
    fn refined(&self, named: Meaning) -> Option<Meaning> {
        let around = self.section();
        let is_side = named.topic.is_side();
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
            (_, Topic::Budget) if Wording::of(&around.title).has(DEFINING) => None,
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
        let is_prose = block.paragraph().is_some_and(|it| !it.mask().ends_with(':') || it.sentences().len() > 1);
        self.close(|reach| match reach {
            Reach::Heading(_) => false,
            Reach::Nested(depth) => block.depth < depth || (block.depth == depth && (block.is_item() || is_label)),
            Reach::Following { depth, has_content } => {
                block.depth < depth || (block.depth == depth && (is_label || is_prose && has_content))
            }
        });
    }

    fn add(&mut self, block: Block) {
        let section = self.current();
        let subheading = self.open.last().map_or_else(|| "".into(), |open| open.subheading.clone());
        if let Some(Open { reach: Reach::Following { has_content, .. }, .. }) = self.open.last_mut() {
            *has_content |= block.paragraph().is_none_or(holds_value);
        }
        self.sections[section].entries.push(Entry { block, subheading });
    }
}

/// A line's label, and what follows it.
fn label(line: &Line) -> Option<(&str, SpecText)> {
    let mask = line.text.mask();
    let colon = mask.find(':').filter(|&at| !mask[at + 1..].starts_with([':', '/']));
    let is_bare = || !line.is_item && mask.split(' ').count() <= 5 && !mask.contains(['.', ',', '\n']);
    let goes_on = |end: usize| mask[end..].trim_start().starts_with(char::is_alphabetic);
    let end = match (line.bold_end, colon) {
        (Some(end), Some(colon)) if colon <= end || mask[end..colon].trim_start().starts_with('(') => colon,
        // "**Do not touch** the build" is a sentence.
        (Some(end), _) if line.text.wording().starts("do not|never") && goes_on(end) => return None,
        (Some(end), _) => end,
        (None, Some(colon)) => colon,
        (None, None) if is_bare() && meaning(mask).rank == Rank::Explicit && !holds_value(&line.text) => mask.len(),
        (None, None) => return None,
    };
    let rest = mask[end..].trim_start_matches([':', ' ', '—', '–']);
    let rest = rest.strip_prefix("- ").unwrap_or(rest);
    let title = &mask[..end];
    let holds_name = regex!(r"^[^(]*(?-u:`|\.[[:alpha:]]|[[:alpha:]]\.\w)").is_match(title);
    (!holds_name).then(|| (title, line.text.from(mask.len() - rest.len())))
}

/// Whether there is something here that could be a path, a number or a command.
fn holds_value(text: &SpecText) -> bool {
    regex!(r"[0-9`/*]|\.[^\s.:]").is_match(text.mask())
}

impl Section {
    /// Those of its prose, values and cells, each with its place.
    pub fn sentences(&self) -> impl Iterator<Item = (usize, SpecText)> {
        self.entries.iter().flat_map(|Entry { block, .. }| {
            let sentences = match &block.shape {
                Shape::Line(line) => line.text.sentences(),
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
        let is_none = |entry: &Entry| entry.block.line().is_some_and(|it| it.text.wording().says_nothing());
        self.has_parts || (!self.entries.is_empty() && self.entries.iter().all(is_none))
    }

    pub fn first_place(&self) -> usize {
        self.entries.first().map_or(self.at, |entry| entry.block.at)
    }
}
