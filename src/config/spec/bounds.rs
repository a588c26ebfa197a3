//! Which files a spec lets a change touch.

use std::collections::HashSet;

use super::mentions::{self, Item, Mention, is_root_name};
use super::outline::{Block, Shape};
use super::sections::Section;
use super::topics::{NO_CHANGE, Rank, Topic};
use super::wording::{SpecText, Wording, is_in};
use super::{Reading, has_placeholder, languages, quoted};
use crate::config::settings::{Key, given, unique};
use crate::lang;
use crate::lang::test_side::is_test_side;
use crate::model::error::Problem;
use crate::model::files::Kind;
use crate::model::plan::Pattern;
use crate::model::text::{listed, shell_word};
use crate::shell::line::file_name;

pub const KEEP_OFF: &str = "do not modify|do not edit|do not touch|do not change|never modify|never edit|never touch|never change|\
    must not modify|must not edit|must not touch|must not change|no changes to|no edits to";
const KEEP_TO: &str = "only modify|only edit|only touch|only change|modify only|edit only|touch only|change only|\
    limit changes to|limited to|restrict changes to|confine changes to";
const STAYS: &str = "must not change|must not be changed|must not be modified|must not be edited|must not be touched|\
    may not change|is read only|are read only|is off limits|are off limits|is forbidden|are forbidden|is out of bounds|\
    are out of bounds|must stay unchanged|must remain unchanged|stays unchanged|stays as it is";
const MAY_CHANGE: &str =
    "may change|can change|should change|may be changed|may be edited|may be modified|may be touched";
const WRITES: &str = "add|create|write|implement|generate|edit|modify|update|delete|remove|move|rename|new";
const READ_ONLY: &str = "read only|readonly|reference only|do not edit|do not modify|do not touch|must not change";
/// After a path, these only stress an order or give its reason.
const EMPHASIS: &str =
    "under any|at any|at all|in any way|for any reason|ever|whatsoever|in this|for this|as part of|because|since";
const CHANGES: &str = "modify|edit|change|update|touch|write|be modified|be changed|be edited|be updated|scope|\
    affected|affects|touches|target|include|allowed|in|only|may|editable|writable|owned";
pub const THE_REST: &str = "everything else|anything else|all other|any other|every other|nothing else|no other|anything not|\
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
struct PathList {
    is_deny: bool,
    patterns: Vec<Listed>,
    /// Items that name no path.
    prose: Vec<(usize, String)>,
    problems: Vec<(usize, Problem)>,
    notes: Vec<(usize, &'static str, String)>,
}

#[derive(Clone)]
struct Listed {
    at: usize,
    pattern: Pattern,
    is_exception: bool,
    /// Words stand beside it, which may be about just a part of the file.
    has_words: bool,
}

pub fn read(reading: &mut Reading, sections: &[Section]) {
    let about_paths = sections.iter().filter(|it| it.lists_paths());
    let (denying, mut allowing): (Vec<_>, Vec<_>) =
        about_paths.map(|it| (it, in_section(reading, it))).partition(|(it, _)| it.topic == Topic::Deny);
    let [ordered, forbidden] = in_orders(reading, sections);
    // "Bounds" may hold nothing but what to keep off.
    let may_be_empty = |it: &Section| it.says_nothing() || (it.topic == Topic::Bounds && !forbidden.is_empty());
    allowing.retain(|(section, found)| found.patterns.len() + found.problems.len() > 0 || !may_be_empty(section));
    // A section that is titled for the bounds gives all of them. Without one, the lists of files add up.
    let best = allowing.iter().map(|(section, _)| section.rank).max().filter(|best| *best >= Rank::Explicit);
    let (allowing, described): (Vec<_>, Vec<_>) =
        allowing.into_iter().partition(|(section, found)| !only_describes(reading, section, found));
    let has_list = allowing.iter().any(|(section, found)| is_list_of_changes(section, found));
    let (allowing, mut unused): (Vec<_>, Vec<_>) =
        allowing.into_iter().partition(|(section, _)| best.map_or(has_list, |best| section.rank == best));
    unused.extend(described);
    let side = |lists: &[(&Section, PathList)], is_exception: bool| -> Vec<Listed> {
        lists.iter().flat_map(|it| it.1.patterns.clone()).filter(|it| it.is_exception == is_exception).collect()
    };
    let mut allow = side(&allowing, false);
    reading.taken.is_forecast = best.is_none() && !allow.is_empty();
    if best.is_none() || allow.is_empty() {
        allow.extend(ordered);
    }
    if let (true, spared @ [first, ..]) = (allow.is_empty(), &side(&denying, true)[..]) {
        // "Everything except x" allows x alone; "tests/ except x" leaves the rest of the project open.
        let is_rest = denying.iter().any(|(_, found)| found.patterns.first().is_some_and(|it| it.is_exception));
        let pattern = Pattern { origin: first.pattern.origin.clone(), ..Pattern::new(".") };
        allow.extend((!is_rest).then(|| Listed { pattern, ..first.clone() }));
        allow.extend_from_slice(spared);
    }
    let allowed: HashSet<_> = allow.iter().map(|it| it.pattern.text.as_str()).collect();
    let mut deny = Vec::new();
    for Listed { at, pattern, has_words, .. } in [side(&denying, false), side(&allowing, true), forbidden].concat() {
        // "Out of scope: `a.py`, its time zones" beside "In bounds: `a.py`" is about a part of that file.
        match has_words && allowed.contains(pattern.text.as_str()) {
            true => reading.note_item(Key::Deny, at, "also denied, but allowed", quoted(&pattern.text)),
            false => deny.push(Listed { at, pattern, has_words, is_exception: false }),
        }
    }
    // A list with no path that can be used sets no bounds, which is not what its author expects.
    let unusable = unused.into_iter().filter(|(_, it)| !it.problems.is_empty());
    for (section, found) in allowing.into_iter().chain(denying).chain(unusable.filter(|_| best.is_none())) {
        report(reading, section, found, &allow);
    }
    if reading.taken.is_forecast {
        let note = "the bounds are only a list of the files to change; any other file asks first; --allow . lifts that";
        reading.settings.notes.push((Key::Allow, note.to_owned()));
    }
    let setting = |listed: Vec<Listed>| {
        let origin = reading.document.origins(listed.iter().map(|it| it.at))?;
        given(listed.into_iter().map(|it| it.pattern).collect(), origin)
    };
    (reading.settings.allow, reading.settings.deny) = (setting(allow), setting(deny));
}

/// Whether the words after a path say no more than that it may or must not change.
pub fn is_a_state(tail: &Wording) -> bool {
    tail.is(STAYS) || tail.is(MAY_CHANGE)
}

/// "Files to modify" is one. "New files", "Test files to update" and "Files changed" tell only a part, or the past.
fn is_list_of_changes(section: &Section, found: &PathList) -> bool {
    let (title, is_firm) = (Wording::of(&section.title), section.rank > Rank::Loose);
    let is_plain = title.has(CHANGES) && !title.has("test") && (is_firm || found.prose.is_empty());
    (is_plain || title.is("files|paths")) && !found.patterns.is_empty()
}

/// A bare "Files:" mostly over data that is neither in the project nor said to change is about what the program reads or writes.
fn only_describes(reading: &Reading, section: &Section, found: &PathList) -> bool {
    let is_data = |it: &Listed| {
        let path = it.pattern.text.as_str();
        let is_written = lang::is_source(&path.into()) || lang::is_build_file(&path.into()) || path.ends_with(".md");
        !is_written && !reading.project.has(path.split('/').next().unwrap_or(path))
    };
    Wording::of(&section.title).is("file|files|paths")
        && found.patterns.iter().filter(|it| is_data(it)).count() * 2 > found.patterns.len()
        && !section.sentences().any(|(_, it)| it.wording().has(WRITES))
}

/// Only a section that is titled for the bounds is refused. A denial that names no path is harmless beside allowed ones.
fn report(reading: &mut Reading, section: &Section, found: PathList, allow: &[Listed]) {
    let (is_deny, title) = (found.is_deny, &section.title);
    let key = if is_deny { Key::Deny } else { Key::Allow };
    if section.rank >= Rank::Explicit && !reading.is_in_doubt(key) && (!is_deny || allow.is_empty()) {
        let not_a_path = found.prose.first().filter(|_| !is_deny).map(|(at, prose)| {
            reading.document.problem(*at, format!("{prose} is listed under \"{title}\", but is not a path"))
        });
        // "Read-only files" is as often the name of a feature.
        let is_empty = found.patterns.is_empty()
            && allow.is_empty()
            && !section.says_nothing()
            && !Wording::of(title).has("read only|non goals|surfaces")
            && !(is_deny && section.sentences().any(|(_, it)| it.spans().next().is_some()));
        let no_path = || reading.document.problem(section.first_place(), format!("\"{title}\" names no path"));
        let flags: String =
            allow.iter().take(12).map(|it| format!("--allow {} ", shell_word(&it.pattern.text))).collect();
        let hint = match is_deny {
            true => "write paths there, or name them: --deny PATH, or --allow PATH for what may change".to_owned(),
            false => format!("write paths there, or list them all: {flags}--allow PATH"),
        };
        let problem =
            found.problems.first().map(|(_, it)| it.clone()).or(not_a_path).or_else(|| is_empty.then(no_path));
        reading.settings.doubts.extend(problem.map(|problem| (key, problem.hint(hint))));
    }
    for (at, problem) in &found.problems {
        let fault = problem.message.lines().next().and_then(|it| it.split_once(": ")).unwrap_or_default().1;
        reading.note_item(key, *at, "left out of the bounds", fault);
    }
    found.notes.into_iter().for_each(|(at, why, item)| reading.note_item(key, at, why, item));
}

/// What "Only edit `a`." allows and "Do not modify `b`." denies.
fn in_orders(reading: &Reading, sections: &[Section]) -> [Vec<Listed>; 2] {
    let mut sides = [false, true].map(|is_deny| PathList { is_deny, ..PathList::default() });
    for (section, (at, text)) in sections.iter().flat_map(|it| it.sentences().map(move |sentence| (it, sentence))) {
        let wording = text.wording();
        let is_deny = wording.has(KEEP_OFF) || wording.has(STAYS);
        let (order, state) = if is_deny { (KEEP_OFF, STAYS) } else { (KEEP_TO, MAY_CHANGE) };
        if !wording.has(order) && !wording.has(state) {
            continue;
        }
        let item = mentions::item(&text, reading.project, false);
        let filler = "you|may|must|should|please|the|any|anything|file|files|in|under|changes|are";
        let is_command = item.lead.has(order) && item.lead.unknown_words(&[order, filler]) == 0;
        let is_statement = item.is_path_led() && item.tail.is(state) && item.lead.has("only") != is_deny;
        let is_order = is_statement || is_command && (!item.is_qualified || item.tail.starts(EMPHASIS));
        let is_sure = |it: &Mention| !it.is_exception && (it.path.contains('/') || reading.project.has(&it.path));
        let found = &mut sides[usize::from(is_deny)];
        if is_order && section.sets_rules() && item.mentions.iter().all(is_sure) {
            place(reading, &Candidate { at, depth: 0, text, is_listed: true }, &item, None, found);
        }
    }
    sides.map(|found| found.patterns)
}

fn in_section(reading: &Reading, section: &Section) -> PathList {
    let (is_deny, is_firm) = (section.topic == Topic::Deny, section.rank > Rank::Loose);
    let entries =
        section.entries.iter().filter(|entry| !reading.languages.leaves_out(languages::of_label(&entry.subheading)));
    let candidates: Vec<_> = entries.flat_map(|entry| candidates(reading, &entry.block)).collect();
    let items: Vec<_> = candidates.iter().map(|it| mentions::item(&it.text, reading.project, is_firm)).collect();
    let has_list = candidates.iter().zip(&items).any(|(candidate, item)| candidate.is_listed && item.is_path_led());
    let mut found = PathList { is_deny, ..PathList::default() };
    // The items that the current one is nested in: each one's depth, whether it named a path, and its directory.
    let mut above: Vec<(usize, bool, Option<String>)> = Vec::new();
    for (position, (candidate, item)) in candidates.iter().zip(&items).enumerate() {
        let Candidate { at, depth, ref text, is_listed } = *candidate;
        while above.pop_if(|outer| outer.0 >= depth).is_some() {}
        let (is_note, parent) = above.last().map_or((false, None), |(_, has_path, parent)| (*has_path, parent.clone()));
        let (wording, origin) = (text.wording(), reading.document.origin(at));
        let child = candidates.get(position + 1).filter(|next| next.depth > depth).map(|_| &items[position + 1]);
        let directory = match item.mentions.as_slice() {
            [only] if only.path.ends_with('/') => Some(within(parent.as_deref(), &only.path)),
            _ => None,
        };
        // "`api/` source files" leaves the rest of that directory open.
        let picks_files = item.is_qualified && item.tail.ends("files|tests") && !item.tail.has("all|any");
        let is_a_part = is_deny && directory.is_some() && picks_files;
        let heads_files = is_listed && directory.is_some() && child.is_some_and(Item::is_path_led);
        above.push((depth, is_listed && !item.mentions.is_empty(), directory.filter(|_| heads_files)));
        let is_negative = !is_deny
            && (item.lead.has("not|never|no") || item.tail.is(STAYS) || wording.starts("no|not|do not|never|nothing"));
        let label = text.mask().split_once(':').map(|(label, _)| Wording::of(label)).unwrap_or_default();
        let is_kept = !is_deny
            && (label.starts(NO_CHANGE) && !label.has(CHANGES)
                || label.has("unchanged|untouched|read only") && !label.has("except|but")
                || item.tail.starts("no change needed|no changes needed"));
        let is_aside = wording.says_nothing() || wording.has(THE_REST) || text.mask().trim_start().starts_with('(');
        let is_citation = text.mask().starts_with('[') && wording.starts("source|see");
        let is_remark = is_negative || is_kept || is_citation || (is_aside && item.mentions.is_empty());
        if is_remark || is_a_part || heads_files || (is_note && (item.is_qualified || !item.is_path_led())) {
            continue;
        }
        let is_plain =
            item.is_path_led() && (!item.is_qualified || is_firm && (is_listed || !has_list) || is_listed && !is_deny);
        let is_exception =
            item.mentions.first().is_some_and(|it| it.is_exception) && item.lead.starts("everything|anything|all|any");
        // A rule such as "Do not add `x` to `a.py`" forbids less than the file.
        let is_rule =
            is_deny && item.lead.has("_|do not|never|no|changing|adding|moving|removing") && !item.lead.has(KEEP_OFF);
        // A path counts in mid-sentence only under a title that leaves no doubt.
        let is_titled = section.rank >= Rank::Explicit && !item.mentions.is_empty() && !is_rule;
        if is_plain || (is_deny && is_exception) || is_titled && (is_listed || !has_list && !item.lead.has("see|read"))
        {
            place(reading, candidate, item, parent.as_deref(), &mut found);
        } else if wording.starts(THE_SPEC) {
            let spec = reading.path.filter(|_| !is_deny && is_firm && is_listed);
            let pattern = spec.map(|it| Pattern { origin, ..Pattern::literal(it.to_text()) });
            found.patterns.extend(pattern.map(|pattern| Listed { at, pattern, is_exception: false, has_words: false }));
        } else if child.is_none() && !text.mask().ends_with(':') && (is_listed || !is_firm && !has_list) {
            found.prose.push((at, quoted(text.plain())));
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
            let by_language =
                header.iter().zip(cells).filter_map(|(it, cell)| Some((languages::of_label(it.plain())?, cell)));
            let kept = by_language.filter(|(language, _)| !reading.languages.leaves_out(Some(language)));
            let mut kept: Vec<_> = kept.map(|(_, cell)| cell).collect();
            if kept.is_empty() {
                kept.extend(titled.map(|(_, cell)| cell).or(cells.iter().find(is_path)).or(cells.first()));
            }
            kept.into_iter()
                .filter(|it| !it.is_empty())
                .map(|it| listed(block.at, block.depth + 1, it.clone()))
                .collect()
        }
        Shape::Value(value) if !value.contains([' ', '`', '\n']) && value.contains(['/', '.', '*']) => {
            vec![listed(block.at, 1, SpecText::with_spans(&format!("`{value}`")))]
        }
        Shape::Code { language, .. } if !is_in(language, "|text|txt|plaintext|gitignore|yaml|sh|bash") => Vec::new(),
        Shape::Value(text) | Shape::Code { text, .. } => {
            let lines = text.lines().enumerate().filter(|(_, line)| !line.trim_start().starts_with(['#']));
            let candidate = |(number, line): (usize, &str)| {
                // Indentation, or the lines of a drawn tree, say what lies in which directory.
                let name = line.trim_start_matches([' ', '\t', '│', '├', '└', '─', '-', '+']).trim_start_matches("* ");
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
    format!("{}{path}", directory.filter(|directory| !path.starts_with(directory)).unwrap_or_default())
}

/// Turns an item's paths into patterns.
fn place(reading: &Reading, candidate: &Candidate, item: &Item, parent: Option<&str>, found: &mut PathList) {
    let (text, at) = (&candidate.text, candidate.at);
    let (mut earlier, has_words) = (Vec::<String>::new(), !item.lead.is_empty() || !item.tail.is_empty());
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
            let message = format!("{} is a placeholder, not a path", quoted(&path));
            found.problems.push((at, reading.document.problem(at, message)));
            continue;
        }
        let before = || Wording::of(text.before(mention.place.start).rsplit('`').next().unwrap_or_default());
        let paths = match earlier.last() {
            Some(_) if path.ends_with('/') && before().has("matching|corresponding|equivalent|same") => {
                counterparts(reading, &path, &earlier)
            }
            previous => completed(reading, candidate, &path, previous.map_or("", String::as_str), found),
        };
        let note =
            text.after(mention.place.end).split([')', ',', ';', '.']).next().map(Wording::of).unwrap_or_default();
        if path.strip_prefix('/').is_some_and(|it| !reading.project.has(it.split('/').next().unwrap_or(it)))
            && reading.project.pattern(&path, "").is_ok_and(|it| path.trim_matches('/') == it.text.trim_matches('/'))
        {
            found.notes.push((at, "taken from the repository's root", quoted(&path)));
        }
        let is_exception = mention.is_exception || path.starts_with('!') || (note.is(READ_ONLY) && !found.is_deny);
        for path in paths {
            match reading.project.pattern(path.trim_start_matches('!'), &reading.document.origin(at)) {
                Ok(pattern) => found.patterns.push(Listed { at, pattern, is_exception, has_words }),
                Err(problem) => found.problems.push((at, reading.document.locate(at, problem))),
            }
            earlier.push(path);
        }
    }
}

/// "the matching files under `dir/`": those that are named as the ones before, but for the extension.
fn counterparts(reading: &Reading, directory: &str, earlier: &[String]) -> Vec<String> {
    let stem = |path: &str| file_name(path).split('.').next().unwrap_or_default().to_owned();
    let files = reading.project.files.list(&directory.trim_end_matches('/').into());
    let files: Vec<_> = files.iter().filter(|(_, kind)| *kind == Kind::File).map(|(path, _)| path.to_text()).collect();
    let counterpart = |path: &String| {
        let existing = files.iter().find(|file| stem(file) == stem(path));
        existing.map_or_else(|| format!("{directory}{}.*", stem(path)), |file| file.to_string())
    };
    unique(earlier.iter().map(counterpart), String::clone)
}

/// "`ui/Cart.xaml` / `.xaml.cs`" names `ui/Cart.xaml.cs`.
fn with_other_ending(reading: &Reading, previous: &str, ending: &str) -> Option<String> {
    let own = &file_name(previous)[file_name(previous).find('.').filter(|at| *at > 0 && ending.starts_with('.'))?..];
    let path = format!("{}{ending}", previous.strip_suffix(own)?);
    let is_its_test = is_test_side(&path.as_str().into()) && !is_test_side(&previous.into());
    let fits = reading.project.has(&path) || ending.starts_with(&format!("{own}.")) || is_its_test;
    (fits && !ending.contains('/') && !reading.project.has(ending)).then_some(path)
}

/// People leave the directory off a file's name where the reader can tell it.
fn completed(reading: &Reading, line: &Candidate, name: &str, previous: &str, found: &mut PathList) -> Vec<String> {
    if let Some(path) = with_other_ending(reading, previous, name) {
        return vec![path];
    }
    let is_bare = !name.contains(['/', '\\', '*', '{', '<']) && name.contains('.') && !name.starts_with(['.', '!']);
    if !is_bare || reading.project.has(name) {
        return vec![name.to_owned()];
    }
    let paths: Vec<_> =
        reading.reader.file_names.paths(reading.project, name).iter().map(|path| path.to_text().into_owned()).collect();
    let is_new_sibling =
        previous.rsplit('.').next() == name.rsplit('.').next() && !is_root_name(name) && paths.is_empty();
    let sibling = previous.rsplit_once('/').map(|(directory, _)| format!("{directory}/{name}"));
    if let Some(sibling) = sibling.filter(|sibling| is_new_sibling || reading.project.has(sibling)) {
        return vec![sibling];
    }
    if paths.is_empty() || is_root_name(name) || (!found.is_deny && line.text.wording().has("new|create|root")) {
        return vec![name.to_owned()];
    }
    if paths.len() > 1 && !found.is_deny {
        let message = format!("{} could be {}", quoted(name), listed(&paths, 6));
        found.problems.push((line.at, reading.document.problem(line.at, message)));
        return Vec::new();
    }
    found.notes.push((line.at, "a bare name is taken to mean", listed(&paths, 3)));
    paths
}
