//! Which files a spec lets a change touch.

use std::collections::HashSet;

use super::mentions::{self, Item, is_root_name};
use super::outline::{Block, Shape};
use super::sections::Section;
use super::topics::{Rank, Topic};
use super::wording::{SpecText, Wording};
use super::{Reading, has_placeholder, languages, quoted};
use crate::config::settings::{Key, given, unique};
use crate::model::error::Problem;
use crate::model::files::Kind;
use crate::model::plan::Pattern;
use crate::model::text::{listed, shell_word};

const KEEP_OFF: &str = "do not modify|do not edit|do not touch|do not change|never modify|never edit|never touch|never change|\
    must not modify|must not edit|must not touch|must not change|no changes to|no edits to";
const KEEP_TO: &str = "only modify|only edit|only touch|only change|modify only|edit only|touch only|change only|\
    limit changes to|limited to|restrict changes to|confine changes to";
const STAYS: &str = "must not change|must not be changed|must not be modified|must not be edited|must not be touched|\
    may not change|is read only|are read only|is off limits|are off limits|is forbidden|are forbidden|is out of bounds|\
    are out of bounds|must stay unchanged|must remain unchanged|stays unchanged|stays as it is";
const MAY_CHANGE: &str =
    "may change|can change|should change|may be changed|may be edited|may be modified|may be touched";
const THE_REST: &str = "everything else|anything else|all other|any other|every other|nothing else|no other|anything not|\
    everything not|any file not|all files not|anything outside|everything outside";
const THE_SPEC: &str = "this file|this spec|this task file|this task|this document|this ticket|this packet|this manifest|\
    this spec file|the spec itself|this file itself";

/// One line of a section that might name paths.
struct Candidate {
    at: usize,
    depth: usize,
    text: SpecText,
    /// A list item, row or value: it has to be a path, where a paragraph may just be a remark.
    is_listed: bool,
}

#[derive(Default)]
struct BoundsCandidates {
    /// Each with whether it was an exception to its list.
    patterns: Vec<(Pattern, bool)>,
    /// Items that name no path.
    prose: Vec<(usize, String)>,
    problems: Vec<Problem>,
    notes: Vec<(usize, String)>,
    /// Items that are plainly a path.
    led: usize,
    /// The origins of paths with words beside them, which may be about just a part of the file.
    partial: HashSet<String>,
}

impl BoundsCandidates {
    fn is_empty(&self) -> bool {
        self.patterns.is_empty() && self.prose.is_empty() && self.problems.is_empty()
    }
}

pub fn read(reading: &mut Reading, sections: &[Section]) {
    let (mut allowing, mut denying) = (Vec::new(), Vec::new());
    for section in sections.iter().filter(|it| matches!(it.topic, Topic::Allow | Topic::Bounds | Topic::Deny)) {
        let found = in_section(reading, section);
        match section.topic {
            Topic::Deny => denying.push((section, found)),
            // Under a loose title, a few paths among prose are part of that prose.
            _ if section.rank == Rank::Loose && found.led <= found.prose.len() => {}
            _ if found.patterns.is_empty() && found.problems.is_empty() && section.says_nothing() => {}
            _ => allowing.push((section, found)),
        }
    }
    let [ordered, forbidden] = in_orders(reading, sections);
    // "Bounds" may hold nothing but what to keep off.
    allowing.retain(|(section, found)| section.topic == Topic::Allow || forbidden.is_empty() || !found.is_empty());
    let best = allowing.iter().map(|(section, _)| section.rank).max();
    allowing.retain(|(section, _)| Some(section.rank) == best);
    let side = |found: &[(&Section, BoundsCandidates)], is_exception: bool| -> Vec<Pattern> {
        let patterns = found.iter().flat_map(|(_, found)| &found.patterns);
        patterns.filter(|(_, it)| *it == is_exception).map(|(pattern, _)| pattern.clone()).collect()
    };
    let mut allow = side(&allowing, false);
    if best.is_none_or(|best| best == Rank::Loose) && !ordered.is_empty() {
        (allow, allowing) = (ordered, Vec::new());
    }
    let (listed_denials, spared) = (side(&denying, false), side(&denying, true));
    if allow.is_empty() && !spared.is_empty() {
        // "Everything except x" allows x alone; "tests/ except x" leaves the rest of the project open.
        let is_rest =
            denying.iter().any(|(_, found)| found.patterns.first().is_some_and(|(_, is_exception)| *is_exception));
        allow.extend((!is_rest).then(|| Pattern { origin: spared[0].origin.clone(), ..Pattern::new(".") }));
        allow.extend(spared);
    }
    // "Out of scope: `a.py`" beside "In bounds: `a.py`" is about a part of that file.
    let allowed: HashSet<_> = allow.iter().map(|pattern| pattern.text.as_str()).collect();
    let partial = denying.iter().flat_map(|(_, found)| &found.partial).chain(forbidden.iter().map(|it| &it.origin));
    let soft: HashSet<_> = partial.map(String::as_str).collect();
    let deny = [listed_denials, side(&allowing, true), forbidden.clone()].concat().into_iter();
    let deny: Vec<_> =
        deny.filter(|it| !(allowed.contains(it.text.as_str()) && soft.contains(it.origin.as_str()))).collect();
    for (section, found) in allowing {
        report_allowed(reading, section, found, &allow);
    }
    for (section, found) in denying {
        report_denied(reading, section, found, !allow.is_empty());
    }
    let setting = |patterns: Vec<Pattern>| given(patterns.clone(), &patterns.first()?.origin);
    (reading.settings.allow, reading.settings.deny) = (setting(allow), setting(deny));
}

fn report_allowed(reading: &mut Reading, section: &Section, found: BoundsCandidates, allow: &[Pattern]) {
    let flags = || allow.iter().take(12).map(|it| format!("--allow {} ", shell_word(&it.text))).collect::<String>();
    let hint = || format!("write paths there, or list them all: {}--allow PATH", flags());
    if !reading.is_in_doubt(Key::Allow) {
        if let Some(problem) = found.problems.first() {
            reading.settings.doubts.push((Key::Allow, problem.clone().hint(hint())));
        } else if let Some((at, _)) = found.prose.first().filter(|_| section.rank == Rank::Loose) {
            let items = listed(found.prose.iter().map(|(_, prose)| prose), 3);
            reading.note(Key::Allow, *at, format!("not a path, so not in bounds: {items}"));
        } else if let Some((at, prose)) = found.prose.first() {
            reading.doubt(
                Key::Allow,
                *at,
                format!("{prose} is listed under \"{}\", but is not a path", section.title),
                hint(),
            );
        } else if allow.is_empty() {
            reading.doubt(Key::Allow, section.first_place(), format!("\"{}\" names no path", section.title), hint());
        }
    }
    found.notes.into_iter().for_each(|(at, note)| reading.note(Key::Allow, at, note));
}

/// A denial that names no path is harmless if the spec lists what may change, or if the section also names paths.
fn report_denied(reading: &mut Reading, section: &Section, found: BoundsCandidates, is_bounded: bool) {
    if section.rank == Rank::Loose {
        return;
    }
    let hint = || "write paths there, or name them: --deny PATH, or --allow PATH for what may change".to_owned();
    let is_unread = found.patterns.is_empty() && section.rank >= Rank::Explicit && !section.says_nothing();
    match found.problems.first() {
        Some(problem) if !is_bounded => reading.settings.doubts.push((Key::Deny, problem.clone().hint(hint()))),
        _ if is_unread && !is_bounded => {
            reading.doubt(Key::Deny, section.first_place(), format!("\"{}\" names no path", section.title), hint());
        }
        _ => {}
    }
    let problems = found.problems.iter().filter_map(|problem| problem.message.lines().next());
    reading
        .settings
        .notes
        .extend(problems.map(|problem| (Key::Deny, format!("{problem}, so it is left to the agent"))));
    if let Some((at, _)) = found.prose.first() {
        let items = listed(found.prose.iter().map(|(_, prose)| prose), 3);
        reading.note(Key::Deny, *at, format!("not a path, so left to the agent: {items}"));
    }
    found.notes.into_iter().for_each(|(at, note)| reading.note(Key::Deny, at, note));
}

/// What "Only edit `a`." allows and "Do not modify `b`." denies, wherever such an order stands as a whole sentence.
fn in_orders(reading: &Reading, sections: &[Section]) -> [Vec<Pattern>; 2] {
    let mut sides = [BoundsCandidates::default(), BoundsCandidates::default()];
    for section in sections.iter().filter(|section| !matches!(section.topic, Topic::Background | Topic::Record)) {
        for (at, text) in section.texts() {
            for sentence in text.sentences() {
                let wording = sentence.wording();
                let Some(side) = [[KEEP_TO, MAY_CHANGE], [KEEP_OFF, STAYS]]
                    .iter()
                    .position(|it| it.iter().any(|words| wording.has(words)))
                else {
                    continue;
                };
                let item = mentions::item(&sentence, reading.project, false);
                let filler = "you|may|must|should|please|the|any|anything|file|files|in|under|changes|are";
                let is_command = item.lead.has([KEEP_TO, KEEP_OFF][side])
                    && item.lead.unknown_words(&[KEEP_TO, KEEP_OFF, filler]) == 0;
                let is_statement = item.is_path_led()
                    && item.tail.is([MAY_CHANGE, STAYS][side])
                    && item.lead.has("only") == (side == 0);
                let is_order = (is_command && !item.is_qualified) || is_statement;
                let is_sure = |path: &str| path.contains('/') || reading.project.has(path);
                if is_order && item.mentions.iter().all(|it| !it.is_exception && is_sure(&it.path)) {
                    place(
                        reading,
                        &Candidate { at, depth: 0, text: sentence, is_listed: true },
                        &item,
                        None,
                        side == 1,
                        &mut sides[side],
                    );
                }
            }
        }
    }
    sides.map(|found| found.patterns.into_iter().map(|(pattern, _)| pattern).collect())
}

fn in_section(reading: &Reading, section: &Section) -> BoundsCandidates {
    let (is_deny, is_firm) = (section.topic == Topic::Deny, section.rank > Rank::Loose);
    let entries =
        section.entries.iter().filter(|entry| !reading.languages.leaves_out(languages::of_label(&entry.subheading)));
    let candidates: Vec<_> = entries.flat_map(|entry| candidates(reading, &entry.block)).collect();
    let items: Vec<_> = candidates.iter().map(|it| mentions::item(&it.text, reading.project, is_firm)).collect();
    let has_list = candidates.iter().zip(&items).any(|(candidate, item)| candidate.is_listed && item.is_path_led());
    let mut found = BoundsCandidates::default();
    // The items that the current one is nested in: each one's depth, whether it named a path, and its directory.
    let mut above: Vec<(usize, bool, Option<String>)> = Vec::new();
    for (position, (candidate, item)) in candidates.iter().zip(&items).enumerate() {
        while above.pop_if(|(depth, ..)| *depth >= candidate.depth).is_some() {}
        let (is_note, parent) = above.last().map_or((false, None), |(_, has_path, parent)| (*has_path, parent.clone()));
        let wording = candidate.text.wording();
        let child =
            candidates.get(position + 1).filter(|next| next.depth > candidate.depth).map(|_| &items[position + 1]);
        let directory = match item.mentions.as_slice() {
            [only] if only.path.ends_with('/') => Some(within(parent.as_deref(), &only.path)),
            _ => None,
        };
        let heads_files = candidate.is_listed && directory.is_some() && child.is_some_and(Item::is_path_led);
        above.push((
            candidate.depth,
            candidate.is_listed && !item.mentions.is_empty(),
            directory.filter(|_| heads_files),
        ));
        let is_negative = !is_deny
            && (item.lead.has("not|never|no") || item.tail.is(STAYS) || wording.starts("no|not|do not|never|nothing"));
        let is_aside =
            wording.says_nothing() || wording.has(THE_REST) || candidate.text.mask().trim_start().starts_with('(');
        let is_remark = is_negative || (is_aside && item.mentions.is_empty());
        if is_remark || heads_files || (is_note && (item.is_qualified || !item.is_path_led())) {
            continue;
        }
        let is_plain = item.is_path_led() && (is_firm || !item.is_qualified || !is_deny);
        let is_exception = is_deny
            && is_firm
            && item.mentions.first().is_some_and(|it| it.is_exception)
            && item.lead.starts("everything|anything|all|any");
        // A rule such as "Do not add `x` to `a.py`" forbids less than the file.
        let is_rule =
            is_deny && item.lead.has("_|do not|never|no|changing|adding|moving|removing") && !item.lead.has(KEEP_OFF);
        let may_count = is_firm && !is_rule && !item.mentions.is_empty();
        let counts = if candidate.is_listed {
            is_plain || (may_count && (section.rank >= Rank::Explicit || !is_deny))
        } else if has_list {
            is_plain && !item.is_qualified
        } else {
            is_plain || (may_count && !item.lead.has("see|read"))
        };
        if counts || is_exception {
            if item.has_prose {
                found.notes.push((candidate.at, format!("only the paths count in {}", quoted(candidate.text.plain()))));
            }
            if section.rank == Rank::Loose
                || wording.words().count()
                    > item
                        .mentions
                        .iter()
                        .map(|it| Wording::of(&candidate.text.mask()[it.place.clone()]).words().count())
                        .sum()
            {
                found.partial.insert(reading.document.origin(candidate.at));
            }
            found.led += usize::from(!item.is_qualified);
            place(reading, candidate, item, parent.as_deref(), is_deny, &mut found);
        } else if let Some(spec) =
            reading.path.filter(|_| !is_deny && is_firm && wording.starts(THE_SPEC) && candidate.is_listed)
        {
            found.patterns.push((
                Pattern { origin: reading.document.origin(candidate.at), ..Pattern::literal(spec.to_text()) },
                false,
            ));
        } else if (candidate.is_listed || !is_firm)
            && child.is_none()
            && !candidate.text.mask().ends_with(':')
            && !wording.starts(THE_SPEC)
        {
            found.prose.push((candidate.at, quoted(candidate.text.plain())));
        }
    }
    found
}

fn candidates(reading: &Reading, block: &Block) -> Vec<Candidate> {
    let listed = |at, depth, text| Candidate { at, depth, text, is_listed: true };
    match &block.shape {
        Shape::Line(line) if line.is_item => vec![listed(block.at, block.depth, line.text.clone())],
        Shape::Line(line) => {
            let sentences = line.text.sentences().into_iter();
            sentences.map(|text| Candidate { at: block.at, depth: block.depth + 1, text, is_listed: false }).collect()
        }
        Shape::Row { header, cells } => {
            let is_path = |cell: &&SpecText| mentions::item(cell, reading.project, false).is_path_led();
            let titled =
                header.iter().zip(cells).find(|(title, _)| title.wording().has("path|paths|file|files|glob|pattern"));
            let by_lane = header.iter().zip(cells).filter(|(title, _)| languages::of_label(title.plain()).is_some());
            let mut cells: Vec<_> = match by_lane.clone().count() {
                0 => {
                    titled.map(|(_, cell)| cell).or(cells.iter().find(is_path)).or(cells.first()).into_iter().collect()
                }
                _ => by_lane
                    .filter(|(title, _)| !reading.languages.leaves_out(languages::of_label(title.plain())))
                    .map(|it| it.1)
                    .collect(),
            };
            cells.retain(|cell| !cell.is_empty());
            cells.into_iter().map(|cell| listed(block.at, block.depth + 1, cell.clone())).collect()
        }
        Shape::Value(value) if !value.contains([' ', '`', '\n']) && value.contains(['/', '.', '*']) => {
            vec![listed(block.at, 1, SpecText::with_spans(&format!("`{value}`")))]
        }
        Shape::Value(text) | Shape::Code { text, .. } => {
            let lines = text.lines().enumerate().filter(|(_, line)| !line.trim_start().starts_with(['#']));
            let candidate = |(number, line): (usize, &str)| {
                // Indentation, or the lines of a drawn tree, say what lies in which directory.
                let name = line.trim_start_matches([' ', '\t', '│', '├', '└', '─']);
                let name =
                    ["- ", "* ", "+ "].iter().fold(name, |name, bullet| name.strip_prefix(bullet).unwrap_or(name));
                let depth = block.depth + 1 + line[..line.len() - name.len()].chars().count();
                (!name.trim().is_empty())
                    .then(|| listed(reading.document.below(block.at, number), depth, SpecText::with_spans(name.trim())))
            };
            lines.filter_map(candidate).collect()
        }
        _ => Vec::new(),
    }
}

fn within(directory: Option<&str>, path: &str) -> String {
    directory
        .filter(|directory| !path.starts_with(directory))
        .map_or_else(|| path.to_owned(), |it| format!("{it}{path}"))
}

/// Turns an item's paths into patterns.
fn place(
    reading: &Reading,
    candidate: &Candidate,
    item: &Item,
    parent: Option<&str>,
    is_deny: bool,
    found: &mut BoundsCandidates,
) {
    let (text, at) = (&candidate.text, candidate.at);
    let mut earlier = Vec::<String>::new();
    for mention in &item.mentions {
        let path = within(parent, &mention.path);
        let language = reading.languages.of_place(text, mention.place.clone());
        let is_foreign = || reading.languages.leaves_out(languages::of_path(&path)) && !reading.project.has(&path);
        if reading.languages.leaves_out(language) || (language.is_none() && is_foreign()) {
            earlier.push(path);
            continue;
        }
        // Braces with no comma offer no choice, so they are a template's: `reports/{id}/`.
        let has_blank = path.split('{').skip(1).any(|rest| !rest.split('}').next().unwrap_or(rest).contains(','));
        if has_placeholder(&path) || (has_blank && !reading.project.has(&path)) {
            found
                .problems
                .push(reading.document.problem(at, format!("{} is a placeholder, not a path", quoted(&path))));
            continue;
        }
        let before = || Wording::of(text.before(mention.place.start).rsplit('`').next().unwrap_or_default());
        let paths =
            if path.ends_with('/') && !earlier.is_empty() && before().has("matching|corresponding|equivalent|same") {
                counterparts(reading, &path, &earlier)
            } else {
                completed(reading, candidate, &path, earlier.last().map(String::as_str), is_deny, found)
            };
        for path in paths {
            match reading.project.pattern(path.trim_start_matches('!'), &reading.document.origin(at)) {
                Ok(pattern) => {
                    let is_exception =
                        mention.is_exception || path.starts_with('!') || (mention.is_read_only && !is_deny);
                    found.patterns.push((pattern, is_exception));
                }
                Err(problem) => found.problems.push(reading.document.locate(at, problem)),
            }
            earlier.push(path);
        }
    }
}

/// "the matching files under `dir/`": those that are named as the ones before, but for the extension.
fn counterparts(reading: &Reading, directory: &str, earlier: &[String]) -> Vec<String> {
    let stem =
        |path: &str| path.rsplit('/').next().and_then(|name| name.split('.').next()).unwrap_or_default().to_owned();
    let files = reading.project.files.list(&directory.trim_end_matches('/').into());
    let files: Vec<_> = files.iter().filter(|(_, kind)| *kind == Kind::File).map(|(path, _)| path.to_text()).collect();
    let counterpart = |path: &String| {
        let existing = files.iter().find(|file| stem(file) == stem(path));
        existing.map_or_else(|| format!("{directory}{}.*", stem(path)), |file| file.to_string())
    };
    unique(earlier.iter().map(counterpart), String::clone)
}

/// People leave the directory off a file's name where the reader can tell it.
fn completed(
    reading: &Reading,
    candidate: &Candidate,
    name: &str,
    previous: Option<&str>,
    is_deny: bool,
    found: &mut BoundsCandidates,
) -> Vec<String> {
    let project = reading.project;
    let is_bare = !name.contains(['/', '\\', '*', '{', '<']) && name.contains('.') && !name.starts_with(['.', '!']);
    if !is_bare || project.has(name) {
        return vec![name.to_owned()];
    }
    let extension = |path: &str| path.rsplit_once('.').map(|(_, extension)| extension.to_owned());
    if let Some((previous, (directory, _))) = previous.zip(previous.and_then(|path| path.rsplit_once('/'))) {
        let sibling = format!("{directory}/{name}");
        if project.has(&sibling)
            || (extension(previous) == extension(name) && !is_root_name(name) && reading.index.named(name).is_empty())
        {
            return vec![sibling];
        }
    }
    if is_root_name(name) || candidate.text.wording().has("new|create|root") {
        return vec![name.to_owned()];
    }
    let paths: Vec<_> = reading.index.named(name).iter().map(|path| path.to_text().into_owned()).collect();
    match paths.len() {
        0 => return vec![name.to_owned()],
        2.. if !is_deny => {
            let message = format!("{} could be {}", quoted(name), listed(&paths, 6));
            found.problems.push(reading.document.problem(candidate.at, message));
            return Vec::new();
        }
        _ => found.notes.push((candidate.at, format!("{} is taken to mean {}", quoted(name), listed(&paths, 3)))),
    }
    paths
}
