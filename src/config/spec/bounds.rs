//! Which of a spec's lists of paths, and which of its sentences, set the bounds.

use std::collections::HashSet;

use super::Reading;
use super::commands::CommandMention;
use super::mentions::{self, PathMention, has_extension, is_root_name};
use super::path_list::{KEEP_OFF, Listed, PathList, STAYS, THE_REST};
use super::sections::Section;
use super::topics::{Rank, Topic};
use super::wording::{SpecText, Wording};
use crate::config::settings::{Key, given};
use crate::lang;
use crate::model::plan::Pattern;
use crate::model::text::shell_word;
use crate::shell::line;

const FORECAST: &str =
    "the bounds are only a list of the files to change; a file out of bounds asks first; --allow . lifts that";
const KEEP_TO: &str = "only modify|only edit|only touch|only change|modify only|edit only|touch only|change only|\
    limit changes to|limited to|restrict changes to|confine changes to";
pub const MAY_CHANGE: &str =
    "may change|can change|should change|may be changed|may be edited|may be modified|may be touched";
/// After a path, these only stress an order or give its reason.
const EMPHASIS: &str =
    "under any|at any|at all|in any way|for any reason|ever|whatsoever|in this|for this|as part of|because|since";
const CHANGES: &str = "modify|edit|change|update|touch|write|be modified|be changed|be edited|be updated|scope|bounds|\
    affected|affects|touches|target|include|allowed|in|only|may|editable|writable|owned";

type Titled<'a> = (&'a Section, PathList);

pub fn read(reading: &mut Reading, sections: &[Section], commands: &[CommandMention]) {
    let lists = sections.iter().filter(|it| it.lists_paths()).map(|it| (it, PathList::of(reading, it)));
    let (denying, mut allowing): (Vec<_>, Vec<_>) = lists.partition(|(_, list)| list.is_deny);
    let [ordered, forbidden] = in_orders(reading, sections);
    let denials = denying.iter().filter(|(it, _)| it.rank > Rank::Loose).flat_map(|(it, _)| it.sentences());
    // What follows a path is a note on it: "`a.py` — the tests rely on it".
    let denials = Vec::from_iter(denials.map(|(_, text)| match mentions::item(&text, reading.project, false) {
        item if item.has_path() && !item.has_prose && !item.tail.starts("or|and") => item.lead,
        _ => text.wording(),
    }));
    let forbids = |words| denials.iter().any(|it| it.has(words));
    // Beside "Do not touch: everything else", even a list of new files is the whole.
    let is_closed = denials.iter().any(|it| {
        it.starts("everything else|anything else|all other files")
            || it.starts(THE_REST) && it.unknown_words(&[THE_REST, "file|files"]) == 0
    });
    let has_list = is_closed || allowing.iter().any(|it| lists_changes(reading, it));
    // "Bounds" may hold nothing but what to keep off.
    let may_be_empty = |it: &Section| it.says_nothing() || (it.topic == Topic::Bounds && !forbidden.is_empty());
    allowing.retain(|(section, list)| list.paths.len() + list.faults.len() > 0 || !may_be_empty(section));
    // A section that is titled for the bounds gives all of them. Without one, the lists of files add up.
    let best = allowing.iter().map(|(section, _)| section.rank).max().filter(|best| *best >= Rank::Explicit);
    allowing.retain(|(section, _)| best.is_none_or(|best| section.rank == best));
    if best.is_none() && !has_list {
        allowing.iter_mut().for_each(|(_, list)| list.paths.clear());
    }
    let side = |lists: &[Titled], is_exception: bool| -> Vec<Listed> {
        lists.iter().flat_map(|it| it.1.paths.clone()).filter(|it| it.is_exception == is_exception).collect()
    };
    let (mut allow, spared) = (side(&allowing, false), side(&denying, true));
    let is_exact = !ordered.is_empty() || forbids(THE_REST) || forbids("test|tests");
    reading.settings.allow_is_forecast = best.is_none() && !allow.is_empty() && !is_exact;
    reading.settings.notes.extend(reading.settings.allow_is_forecast.then(|| (Key::Allow, FORECAST.to_owned())));
    if best.is_none() || allow.is_empty() {
        allow.extend(ordered);
    }
    if let Some(first) = spared.first().filter(|_| allow.is_empty()) {
        // "Everything except x" allows x alone; "tests/ except x" leaves the rest of the project open.
        let is_rest = denying.iter().any(|(_, list)| list.paths.first().is_some_and(|it| it.is_exception));
        let pattern = Pattern { text: ".".to_owned(), ..first.pattern.clone() };
        allow.extend((!is_rest).then_some(Listed { pattern, ..*first }).into_iter().chain(spared));
    }
    let mut deny = [side(&denying, false), side(&allowing, true), forbidden].concat();
    // "Out of scope: `a.py`, its time zones" beside "In bounds: `a.py`" is about a part of that file.
    let allowed: HashSet<_> = allow.iter().map(|it| &it.pattern.text).collect();
    deny.retain(|it| !(it.has_words && allowed.contains(&it.pattern.text)));
    allowing.iter().chain(&denying).for_each(|it| report(reading, it, &allow));
    let added =
        if reading.settings.allow_is_forecast { given_to_git_add(reading, commands, &allow) } else { Vec::new() };
    let setting = |listed: Vec<Listed>, beside: &[Listed]| {
        let origin = reading.document.origins(listed.iter().chain(beside).map(|it| it.at))?;
        given(listed.into_iter().map(|it| it.pattern).collect(), origin)
    };
    (reading.settings.allow, reading.settings.deny) = (setting(allow, &added), setting(deny, &[]));
    reading.settings.git_add_paths = added.into_iter().map(|it| it.pattern).collect();
}

/// "Files to modify" does. "New files", "Test files to update" and "Files changed" tell only a part, or the past. A bare
/// "Files:" over data that the project does not have is about what the program reads or writes.
fn lists_changes(reading: &Reading, (section, list): &Titled) -> bool {
    let is_of_the_project = |Listed { pattern: Pattern { text, .. }, .. }: &&Listed| {
        let is_written =
            lang::is_source(&text[..].into()) || lang::is_build_file(&text[..].into()) || text.ends_with(".md");
        is_written || reading.project.has(text.split('/').next().unwrap_or(text))
    };
    let title = Wording::of(&section.title);
    let is_plain = title.has(CHANGES) && !title.has("test") && (section.rank > Rank::Loose || list.prose.is_none());
    let is_work = || {
        list.paths.iter().filter(is_of_the_project).count() * 2 >= list.paths.len()
            || section.sentences().any(|(_, it)| it.wording().has(mentions::WRITES))
    };
    // "Files to modify: none" says that the new files are all.
    let is_given =
        !list.paths.is_empty() || section.rank == Rank::Listed && section.says_nothing() && !section.has_parts;
    is_given && (is_plain || title.is("files|paths") && is_work())
}

/// Only a section that is titled for the bounds is refused. A denial that names no path is harmless beside allowed ones.
fn report(reading: &mut Reading, (section, list): &Titled, allow: &[Listed]) {
    let (key, title) = (if list.is_deny { Key::Deny } else { Key::Allow }, &section.title);
    list.faults.iter().for_each(|(at, fault)| reading.notes.add(key, *at, "left out of the bounds", fault));
    let prose = list.prose.as_ref().filter(|_| !list.is_deny);
    let prose = prose.map(|(at, prose)| (*at, format!("{prose} is listed under \"{title}\", but is not a path")));
    // "Read-only files" is as often the name of a feature.
    let may_name_none = section.says_nothing()
        || Wording::of(title).has("read only|non goals|surfaces")
        || list.is_deny && section.sentences().any(|(_, it)| it.spans().next().is_some());
    let is_empty = list.paths.is_empty() && allow.is_empty() && !may_name_none;
    let empty = is_empty.then(|| (section.first_place(), format!("\"{title}\" names no path")));
    let doubt = list.faults.first().cloned().or(prose).or(empty);
    if let Some((at, message)) = doubt.filter(|_| section.rank >= Rank::Explicit && (!list.is_deny || allow.is_empty()))
    {
        let flags =
            String::from_iter(allow.iter().take(12).map(|it| format!("--allow {} ", shell_word(&it.pattern.text))));
        let hint = match list.is_deny {
            true => "write paths there, or name them: --deny PATH, or --allow PATH for what may change".to_owned(),
            false => format!("write paths there, or list them all: {flags}--allow PATH"),
        };
        reading.doubt(key, at, message, hint);
    }
}

/// The paths that a step gives to `git add`, which its list of files often lacks. A directory or a glob over a listed
/// file is only short for that file.
fn given_to_git_add(reading: &Reading, commands: &[CommandMention], listed: &[Listed]) -> Vec<Listed> {
    let is_new = |path: &String| {
        let start = path.trim_start_matches("./").split('*').next().unwrap_or_default();
        let is_a_path = has_extension(path) || is_root_name(path) || path.contains('/');
        let is_short_for = |file: &str| {
            file.strip_prefix(start).is_some_and(|rest| {
                path.ends_with('/') || path.contains('*') || rest.is_empty() || rest.starts_with('/')
            })
        };
        is_a_path
            && start.contains(char::is_alphanumeric)
            && !path.contains(['$', ':'])
            && !listed.iter().any(|it| is_short_for(&it.pattern.text))
    };
    let mut list = PathList::default();
    for mention in commands.iter().filter(|it| it.section.sets_rules() && !it.said.is_optional && !it.said.is_negative)
    {
        let steps = line::commands(&mention.command).unwrap_or_default().into_iter().map(|it| it.texts());
        // After a `cd`, its paths start elsewhere.
        let steps = steps.take_while(|it| it.first().is_none_or(|program| program != "cd"));
        let words = steps.filter(|it| it.starts_with(&["git".into(), "add".into()])).flatten();
        for file in words.filter(is_new) {
            let text = SpecText::with_spans(&format!("`{file}`"));
            list.add(reading, mention.at, &text, &mentions::item(&text, reading.project, true), "");
        }
    }
    list.paths
}

/// What "Only edit `a`." allows and "Do not modify `b`." denies.
fn in_orders(reading: &Reading, sections: &[Section]) -> [Vec<Listed>; 2] {
    let mut sides = [false, true].map(|is_deny| PathList { is_deny, ..PathList::default() });
    for (at, text) in sections.iter().filter(|it| it.sets_rules()).flat_map(Section::sentences) {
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
        let is_sure = |it: &PathMention| !it.is_exception && (it.path.contains('/') || reading.project.has(&it.path));
        if is_order && item.mentions.iter().all(is_sure) {
            sides[usize::from(is_deny)].add(reading, at, &text, &item, "");
        }
    }
    sides.map(|list| list.paths)
}
