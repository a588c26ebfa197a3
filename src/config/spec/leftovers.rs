//! What a text may demand and its plan does not hold.
//!
//! This goes over all of the text and compares it with what was taken, so no reader has to report what it passed over.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::mentions::{self, Item};
use super::outline::{Block, Shape};
use super::sections::Section;
use super::topics::{Rank, Topic, is_step};
use super::wording::{SpecText, Wording, is_in};
use super::{Reading, bounds, commands, criteria, demands, quoted, shell};
use crate::config::settings::Key;
use crate::lang::test_side::is_test_side;
use crate::model::plan::{Limits, Pattern};

#[derive(Default)]
pub struct Taken {
    /// The checks and required tests, and the commands that have a note of their own.
    pub names: HashSet<String>,
    /// Where a path, a budget or a wait was read.
    pub origins: HashSet<String>,
    /// The first whose lines hold a sentence applies to it.
    pub limits: Vec<(Range<usize>, Limits)>,
    /// The allowed paths only forecast the change, so they may lack a file that the text asks for.
    pub is_forecast: bool,
}

impl Taken {
    /// The check `cd web && make test` may be written "`make test` in `web/`".
    pub fn add_check(&mut self, command: &str) {
        let in_place = command.split_once(" && ").filter(|(first, _)| first.starts_with("cd ")).map(|(_, rest)| rest);
        self.names.extend([command].into_iter().chain(in_place).map(String::from));
    }

    pub fn add(&mut self, lines: Range<usize>, limits: Limits) {
        self.origins.extend(limits.allow.iter().chain(&limits.deny).map(|pattern| pattern.origin.clone()));
        self.limits.push((lines, limits));
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Limit,
    PartlyHeld,
    Path,
    Check,
    Wait,
    Foreign,
}

/// The rank of a line that is noted only for the title above it.
const BY_TITLE: usize = 5;

struct Sentence<'a> {
    at: usize,
    block: &'a Block,
    text: SpecText,
    /// What the headings and labels above it announce.
    announced: Option<Kind>,
}

struct Comparison<'a> {
    reading: &'a Reading<'a>,
    taken: &'a Taken,
    /// Within a kind, the lower rank is quoted first.
    found: Vec<(Kind, usize, usize, String)>,
}

pub fn note(reading: &mut Reading, blocks: &[Block], sections: &[Section], taken: &Taken) {
    let entries = sections.iter().flat_map(|section| section.entries.iter().map(move |it| (it.block.at, section)));
    let (section_at, none): (HashMap<_, _>, _) = (entries.collect(), Section::default());
    let mut comparison = Comparison { reading, taken, found: Vec::new() };
    let sentences = comparison.sentences(blocks);
    let is_english = demands::is_english(&Vec::from_iter(sentences.iter().map(|it| it.text.wording())));
    for sentence in &sentences {
        let section = section_at.get(&sentence.block.at).copied().unwrap_or(&none);
        comparison.checks(sentence, section);
        comparison.limits(sentence, section, is_english);
    }
    let mut found = comparison.found;
    // Long prose is seldom the demand itself.
    found.sort_by_key(|(kind, rank, at, text)| (*kind, *rank, *rank > 1 && text.ends_with("…`"), *at));
    for (kind, _, at, text) in found {
        let (key, why) = match kind {
            Kind::Limit => (Key::Deny, "not enforced, so left to the agent"),
            Kind::PartlyHeld => (Key::Deny, "enforced only as far as the bounds go"),
            Kind::Path => (Key::Allow, "not taken into the bounds"),
            Kind::Check => (Key::Check, "not taken as a check, so left to the agent"),
            Kind::Wait => (Key::Deny, "not read for the order of work"),
            Kind::Foreign => (Key::Deny, "not in English, so any limit, check or order in words is left to the agent"),
        };
        reading.note_item(key, at, why, text);
    }
}

impl Comparison<'_> {
    /// All the prose. The commands of shell blocks are compared on the way.
    fn sentences<'a>(&mut self, blocks: &'a [Block]) -> Vec<Sentence<'a>> {
        const BELOW_HEADINGS: usize = 100;
        let (document, mut all) = (self.reading.document, Vec::new());
        let mut titles = Vec::<(usize, Kind)>::new();
        for block in blocks {
            let at = block.at;
            let (level, texts) = match &block.shape {
                Shape::Heading(level, text) => (*level, vec![(at, text.clone())]),
                Shape::Line(line) => (BELOW_HEADINGS + block.depth, vec![(at, line.text.clone())]),
                Shape::Row { cells, .. } => (usize::MAX, cells.iter().map(|it| (at, it.clone())).collect()),
                Shape::Value(value) => (usize::MAX, vec![(at, SpecText::with_spans(value))]),
                Shape::Code { language, text } if commands::is_shell(language, text) => {
                    shell::commands(text).iter().for_each(|it| self.command(document.below(at, it.line), &it.text));
                    continue;
                }
                Shape::Code { language, text } if is_in(language, "|text|txt|yaml|yml") => {
                    let placed = |(number, it)| (document.below(at, number), line_of_a_block(it));
                    (usize::MAX, text.lines().enumerate().map(placed).collect())
                }
                _ => continue,
            };
            while titles.pop_if(|(above, _)| *above >= level).is_some() {}
            // Tasks often follow "Constraints" at a deeper level.
            titles.retain(|_| !matches!(&block.shape, Shape::Heading(_, text) if is_step(text.mask())));
            let announced = titles.last().map(|(_, kind)| *kind);
            if let [(_, text)] = &texts[..]
                && (level < BELOW_HEADINGS || level < usize::MAX && text.mask().trim_end().ends_with(':'))
                && let title = text.wording()
                && title.words().nth(6).is_none()
            {
                let kind = demands::titles_waits(&title).then_some(Kind::Wait);
                let kind = kind.or(demands::titles_limits(&title).then_some(Kind::Limit));
                let kind = kind.or((announced.is_none() && demands::titles_files(&title)).then_some(Kind::Path));
                titles.extend(kind.map(|kind| (level, kind)));
                // What a bare title announces is judged where it stands.
                if kind.is_some_and(|it| it != Kind::Path)
                    && !text.mask().contains('`')
                    && title.words().nth(3).is_none()
                {
                    continue;
                }
            }
            for (at, text) in texts {
                let (mut from, mut lines) = (0, 0);
                for sentence in text.sentences() {
                    let start = from + text.plain()[from..].find(sentence.plain()).unwrap_or(0);
                    lines += text.plain()[std::mem::replace(&mut from, start)..start].matches('\n').count();
                    let at = if lines == 0 { at } else { document.below(at, lines) };
                    all.push(Sentence { at, block, text: sentence, announced });
                }
            }
        }
        all
    }

    fn command(&mut self, at: usize, command: &str) {
        let may_check = shell::is_command(command) && shell::unfit(command).is_none();
        let rank = [shell::verifies(command), may_check].into_iter().position(|it| it).unwrap_or(3);
        // Committing is done for the agent.
        let commits = rank > 0 && (command.starts_with("git add ") || command.starts_with("git commit "));
        if !commits && !self.taken.names.contains(command) {
            self.found.push((Kind::Check, rank, at, quoted(command)));
        }
    }

    fn checks(&mut self, Sentence { at, block, text, .. }: &Sentence, section: &Section) {
        let is_taken = |code: &str| self.taken.names.contains(code.trim_end_matches("()"));
        // A check that has no backticks gets them here.
        let bare = commands::bare_commands(text.plain(), true).chain([text.plain()]).find(|it| is_taken(it));
        let marked = bare.map(|it| SpecText::with_spans(&text.plain().replace(it, &format!("`{it}`"))));
        let text = marked.as_ref().unwrap_or(text);
        let spans: Vec<_> = text.spans().filter_map(|(code, _)| commands::in_span(code)).collect();
        let says_run = section.is_about_checks()
            || text.wording().has("run|runs|running|execute|via|with|output|outputs|prints|exits");
        let is_likely = |code: &str| shell::may_be_command(code) && (says_run || code.contains(" -"));
        let is_command = |code: &str| code.contains(' ') && (shell::is_command(code) || is_likely(code));
        let (named, others): (Vec<_>, Vec<_>) =
            spans.iter().partition(|it| is_command(it) || criteria::is_test_name(it) || is_taken(it));
        if !named.is_empty() {
            if demands::more_checks(text, others.iter().any(|it| !it.ends_with('/') && !mentions::has_extension(it))) {
                self.found.push((Kind::Check, 2, *at, quoted(text.plain())));
            }
            return named.iter().for_each(|it| self.command(*at, it.trim_end_matches("()")));
        }
        let is_listed = matches!(&block.shape, Shape::Line(line) if line.is_item) && *at == block.at;
        let is_a_step =
            is_listed && (matches!(section.topic, Topic::Check | Topic::Tests) || commands::says_run(&text.wording()));
        let is_title = matches!(block.shape, Shape::Heading(..)) || text.mask().ends_with(':');
        if demands::check(text) && !(is_title && text.wording().words().nth(2).is_none()) {
            let rank = if commands::says_run(&text.wording()) { 2 } else { 4 };
            self.found.push((Kind::Check, rank, *at, quoted(text.plain())));
        } else if is_a_step && !is_title && !demands::asks_only_for_tests(&text.wording()) {
            self.found.push((Kind::Check, BY_TITLE, *at, quoted(text.plain())));
        }
    }

    fn limits(&mut self, Sentence { at, block, text, announced }: &Sentence, section: &Section, is_english: bool) {
        let (document, is_about_paths) = (self.reading.document, section.lists_paths());
        let item = mentions::item(text, self.reading.project, is_about_paths && section.rank > Rank::Loose);
        let was_read = [block.at, *at].iter().any(|it| self.taken.origins.contains(&document.origin(*it)));
        let line = document.line_number(*at);
        let place = self.taken.limits.iter().position(|(lines, _)| lines.contains(&line));
        let limits = place.map(|it| &self.taken.limits[it].1);
        // The text that a list's tasks share names many files only as context.
        let is_forecast = self.taken.is_forecast && place.is_some_and(|it| it == 0 || it + 1 < self.taken.limits.len());
        if was_read && !item.mentions.is_empty() && names_more(text) {
            self.found.push((Kind::Path, 0, *at, quoted(text.plain())));
        }
        // Words that we cannot read may take back part of what the paths allow.
        let is_read_whole = || is_held(text, &item, limits, was_read) && !demands::is_negated_in_another_language(text);
        if says_nothing(text, &item) || is_read_whole() {
            return;
        }
        let has_words = text.wording().words().any(|it| it.chars().all(char::is_alphabetic));
        let is_a_label = matches!(block.shape, Shape::Heading(..)) && text.wording().words().nth(1).is_none();
        let is_foreign = !is_english && has_words && !is_a_label || demands::is_in_another_script(text);
        let label = text.mask().split_once(':').map(|(label, _)| Wording::of(label)).unwrap_or_default();
        let lists_files =
            *announced == Some(Kind::Path) || label.words().nth(4).is_none() && demands::titles_files(&label);
        let confines = text.wording().has("only|strictly|limited|confined|restricted");
        let is_bound = |limits: &Limits, path| covers(&limits.deny, path) || confines && covers(&limits.allow, path);
        let is_partly_held = !item.mentions.is_empty()
            && limits.is_some_and(|limits| item.mentions.iter().all(|it| is_bound(limits, &it.path)));
        let mut add = |kind, rank, text: &str| self.found.push((kind, rank, *at, quoted(text)));
        match (demands::limit(text, !item.mentions.is_empty()), section.topic) {
            (Some(rank), _) if is_partly_held => add(Kind::PartlyHeld, rank, text.plain()),
            (Some(rank), _) => add(Kind::Limit, rank, text.plain()),
            (None, Topic::Deny) => add(Kind::Limit, if item.mentions.is_empty() { BY_TITLE } else { 1 }, text.plain()),
            _ if is_foreign && demands::is_negated_in_another_language(text) => add(Kind::Limit, 4, text.plain()),
            (None, Topic::Allow | Topic::Bounds) if item.has_prose || !was_read && item.mentions.is_empty() => {
                // "In scope" is mostly over features.
                if section.rank > Rank::Loose || Wording::of(&section.title).has("file|files|paths") {
                    add(Kind::Path, 1, text.plain());
                }
            }
            (None, Topic::Budget) if !was_read => add(Kind::Limit, BY_TITLE, text.plain()),
            _ if *announced == Some(Kind::Limit) && !is_about_paths => add(Kind::Limit, BY_TITLE, text.plain()),
            _ if was_read || !section.sets_rules() && !lists_files => {}
            _ => {
                let is_checked = |path: &&str| is_about_paths || (lists_files || is_forecast) && is_a_file(path);
                let is_out = |path: &&str| match limits.filter(|it| !it.allow.is_empty()) {
                    Some(limits) => !decides_on(limits, path),
                    None => is_about_paths || lists_files,
                };
                let paths = item.mentions.iter().map(|it| it.path.as_str()).filter(is_checked).filter(is_out);
                paths.for_each(|path| add(Kind::Path, usize::from(!is_about_paths), path));
            }
        }
        if !was_read && (demands::wait(text) || *announced == Some(Kind::Wait)) {
            add(Kind::Wait, if demands::wait(text) { 0 } else { BY_TITLE }, text.plain());
        }
        self.found.extend(is_foreign.then(|| (Kind::Foreign, 0, *at, String::new())));
    }
}

/// As in "`Cart.xaml` (+ its partial class)".
fn names_more(text: &SpecText) -> bool {
    ["(+", "(."].iter().any(|it| text.plain().contains(it))
}

/// A branch of a drawn tree starts with a path, whatever its look.
fn line_of_a_block(line: &str) -> SpecText {
    let entry = line.trim_start_matches([' ', '\t', '│']).strip_prefix(['├', '└']);
    match entry.map(|it| it.trim_start_matches(['─', ' '])).map(|it| it.split_once(' ').unwrap_or((it, ""))) {
        Some((path, rest)) => SpecText::with_spans(&format!("`{path}` {rest}")),
        None => SpecText::with_spans(line),
    }
}

/// Prose also names routes and relative imports.
fn is_a_file(path: &str) -> bool {
    let has_any_extension = path.rsplit_once('/').is_some_and(|(_, name)| name.contains('.'));
    (mentions::has_extension(path) || has_any_extension) && !path.starts_with(['/', '.']) && !path.contains(' ')
}

/// "None", or a short label with nothing or "none" after it.
fn says_nothing(text: &SpecText, item: &Item) -> bool {
    let (label, value) = text.plain().split_once(':').unwrap_or(("", text.plain()));
    let (label, value) = (Wording::of(label), Wording::of(value));
    value.says_nothing() && value.words().nth(2).is_none() && label.words().nth(4).is_none() && item.mentions.is_empty()
}

fn decides_on(limits: &Limits, path: &str) -> bool {
    covers(&limits.allow, path) || covers(&limits.deny, path) || limits.allows_tests && is_test_side(&path.into())
}

/// Whether the limits hold all that a sentence says.
fn is_held(text: &SpecText, item: &Item, limits: Option<&Limits>, was_read: bool) -> bool {
    if text.wording().starts(bounds::THE_REST) && limits.is_some_and(|it| !it.allow.is_empty()) {
        return true;
    }
    if item.mentions.is_empty() {
        let limits = text.mask().split(", ").filter(|it| demands::limit(&SpecText::of(it), false).is_some());
        let is_a_value = text.wording().words().nth(2).is_none() || text.wording().has("line|lines|loc");
        return was_read && is_a_value && limits.count() <= 1;
    }
    let are_all_in = |list: fn(&Limits) -> &[Pattern]| {
        limits.is_some_and(|limits| item.mentions.iter().all(|it| it.is_exception || covers(list(limits), &it.path)))
    };
    let says_more = || demands::limit(&SpecText::of(text.after(item.mentions[0].place.end)), false).is_some();
    let is_allowed = was_read && are_all_in(|it| &it.allow) && !item.lead.has("no|not");
    let is_plain = !item.has_prose && item.lead.words().nth(7).is_none();
    let has_exception = item.mentions.iter().any(|it| it.is_exception);
    is_plain
        && (was_read || !has_exception)
        && (are_all_in(|it| &it.deny)
            || is_allowed && (has_exception || bounds::is_a_state(&item.tail) || !says_more()))
}

/// It errs towards yes, since a step often gives only the end of a path.
fn covers(patterns: &[Pattern], path: &str) -> bool {
    let path = path.trim_start_matches("./");
    patterns.iter().take(2000).any(|pattern| {
        let start = pattern.text.split(['*', '?', '{']).next().unwrap_or_default();
        pattern.text == path
            || start == "."
            || !start.is_empty() && path.starts_with(start)
            || start.ends_with(&format!("/{path}"))
    })
}
