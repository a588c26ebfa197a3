//! The commands that a spec says must pass, or must fail.

use std::collections::HashSet;
use std::ops::Range;

use super::languages::{self, Lane};
use super::outline::Shape;
use super::sections::Section;
use super::shell;
use super::topics::{Rank, Topic};
use super::wording::{Text, Wording, is_in};
use super::{Reading, has_placeholder, quoted};
use crate::config::resolve::unique;
use crate::config::settings::{Key, given, shell_check};
use crate::model::plan::{Check, Expectation};
use crate::model::text::{listed, shell_word};

const SUCCEEDS: &str = "pass|passes|passing|green|succeed|succeeds|successfully|clean|cleanly|exits 0|exit 0|exit code 0|\
    exits with 0|returns 0|zero errors|no errors|without errors";
const FAILS: &str = "must fail|must still fail|should fail|should still fail|expected to fail|meant to fail|expected failure|\
    only failure|expected fail|expect fail|must be red|stays red|stay red|still fails|must keep failing|has to fail";
/// With one of these, failing is what happens before the change, or on a fault.
const NOT_AT_THE_END: &str = "before|without|first|initially|then|until|if|when|unless|not fail|prior";
const OPTIONAL: &str = "optional|optionally|fallback|manual|manually|do not run|never run|not required|if needed|\
    if available|if applicable|if possible|for reference|for debugging|while iterating";

/// A command, and what the words around it say.
pub struct Mention {
    pub command: String,
    at: usize,
    section: usize,
    must_fail: bool,
    is_optional: bool,
    /// "or" stands between it and the one before.
    is_alternative: bool,
    pub is_bracketed: bool,
    pub lane: Lane,
}

impl Mention {
    fn new(command: &str, at: usize, section: usize, around: &Wording) -> Self {
        Self {
            command: command.trim().to_owned(),
            at,
            section,
            must_fail: says_must_fail(around),
            is_optional: around.has(OPTIONAL),
            is_alternative: around.is("or")
                || around.starts("or run|or with|or using|or via|or equivalently|alternatively"),
            is_bracketed: false,
            lane: languages::of_command(command),
        }
    }
}

fn says_must_fail(wording: &Wording) -> bool {
    wording.has(FAILS) && !wording.has(NOT_AT_THE_END)
}

fn is_firm(section: &Section) -> bool {
    section.topic == Topic::Check && section.rank > Rank::Loose
}

pub fn mentions(reading: &Reading, sections: &[Section]) -> Vec<Mention> {
    let wanted =
        sections.iter().enumerate().filter(|(_, it)| matches!(it.topic, Topic::Check | Topic::Tests | Topic::Criteria));
    wanted.flat_map(|(position, section)| in_section(reading, section, position)).collect()
}

fn in_section(reading: &Reading, section: &Section, position: usize) -> Vec<Mention> {
    let (mut found, mut lead) = (Vec::<Mention>::new(), Wording::default());
    let (mut last_block, mut inline) = (0..0, HashSet::new());
    for entry in &section.entries {
        let (at, start) = (entry.block.at, found.len());
        let texts = match &entry.block.shape {
            Shape::Line(line) => vec![(line.text.clone(), line.is_item)],
            Shape::Row { header, cells } => command_cells(header, cells).map(|cell| (cell.clone(), true)).collect(),
            Shape::Value(value) if value.contains('`') => vec![(Text::with_spans(value), true)],
            Shape::Value(value) if !value.contains('\n') => {
                let is_command = shell::is_bare_command(value)
                    || (is_firm(section)
                        && (shell::may_be_command(value) || shell::is_command(value) && value.contains(" -")));
                let is_word = is_in(value, "true|false|none|manual|null|pending|required|auto");
                found.extend((is_command && !is_word).then(|| Mention::new(value, at, position, &Wording::default())));
                Vec::new()
            }
            Shape::Value(text) | Shape::Code { text, .. } => {
                let language = if let Shape::Code { language, .. } = &entry.block.shape { language } else { "" };
                for (order, command) in in_block(language, text, is_firm(section)).into_iter().enumerate() {
                    let at = reading.document.below(at, command.line);
                    let own = Mention::new(&command.text, at, position, &Wording::of(&command.comment));
                    let led = Mention::new(&command.text, at, position, &lead);
                    found.push(Mention {
                        must_fail: own.must_fail || led.must_fail,
                        is_optional: own.is_optional || led.is_optional,
                        is_alternative: own.is_alternative || (led.is_alternative && order == 0),
                        ..own
                    });
                }
                last_block = start..found.len();
                Vec::new()
            }
            _ => Vec::new(),
        };
        for (text, is_item) in texts {
            let sentences = text.sentences();
            let before = if is_item && entry.block.depth > 0 { lead.clone() } else { Wording::default() };
            for (order, sentence) in sentences.iter().enumerate() {
                let place = Place { at, position, section, leads_item: is_item && order == 0 };
                found.extend(in_sentence(sentence, &place, &before));
            }
            // "This must fail." speaks of the block above, and "This must fail:" of the one below.
            let (wording, introduces) = (text.wording(), text.mask().ends_with(':'));
            if !introduces
                && found.len() == start
                && wording.starts("this|that|it|expected")
                && says_must_fail(&wording)
            {
                found[last_block.clone()].iter_mut().for_each(|mention| mention.must_fail = true);
            } else if introduces || (!is_item && found.len() == start) {
                lead = sentences.last().map(Text::wording).unwrap_or_default();
                lead = if says_must_fail(&wording) { wording } else { lead };
            } else if entry.block.depth <= 1
                && matches!(section.entries.first().map(|it| &it.block.shape), Some(Shape::Line(it)) if it.is_item)
            {
                lead = Wording::default();
            }
            last_block = 0..0;
            inline.extend((start..found.len()).filter(|_| !is_item));
        }
        let subheading = Wording::of(&entry.subheading);
        found[start..].iter_mut().for_each(|mention| mention.must_fail |= says_must_fail(&subheading));
    }
    // Prose that speaks of `pytest` beside a block that runs `pytest -q` adds no command.
    let spelled: Vec<_> =
        (0..found.len()).filter(|it| !inline.contains(it)).take(100).map(|it| found[it].command.clone()).collect();
    let is_echo =
        |order, mention: &Mention| inline.contains(&order) && spelled.iter().any(|it| it.starts_with(&mention.command));
    found.into_iter().enumerate().filter(|(order, mention)| !is_echo(*order, mention)).map(|(_, it)| it).collect()
}

fn command_cells<'a>(header: &'a [Text], cells: &'a [Text]) -> impl Iterator<Item = &'a Text> {
    let is_column = |title: &Text| title.wording().has("command|commands|cmd|run|how");
    let has_column = header.iter().any(is_column);
    header.iter().zip(cells).filter(move |(title, _)| !has_column || is_column(title)).map(|(_, cell)| cell)
}

fn in_block(language: &str, text: &str, is_firm: bool) -> Vec<shell::Command> {
    if shell::is_shell(language) {
        return shell::commands(text);
    }
    let is_plain = is_in(language, "|text|txt|plain|plaintext");
    let mut commands = if is_plain { shell::commands(text) } else { Vec::new() };
    // A block with no language may as well be output, so its first line has to look the part.
    let looks_right = |command: &shell::Command| {
        shell::is_command(&command.text) || (is_firm && shell::may_be_command(&command.text))
    };
    if !commands.first().is_some_and(looks_right) {
        commands.clear();
    }
    commands.retain(|command| {
        shell::is_command(&command.text) || (looks_right(command) && !command.text.starts_with("ok "))
    });
    commands
}

struct Place<'a> {
    at: usize,
    position: usize,
    section: &'a Section,
    leads_item: bool,
}

fn in_sentence(sentence: &Text, place: &Place, lead: &Wording) -> Vec<Mention> {
    let (wording, is_firm) = (sentence.wording(), is_firm(place.section));
    let led = Mention::new("", place.at, place.position, lead);
    let said = Mention::new("", place.at, place.position, &wording);
    let mention = |command: &str| Mention {
        must_fail: said.must_fail || led.must_fail,
        is_optional: said.is_optional || led.is_optional,
        ..Mention::new(command, place.at, place.position, &Wording::default())
    };
    if sentence.spans().next().is_none() {
        let may_be_one = place.leads_item || is_firm;
        return bare_commands(sentence.plain()).filter(|_| may_be_one).map(mention).collect();
    }
    let only_code = wording.words().all(|word| is_in(word, "_|and|or|then|run"));
    let demands = only_code || wording.has(SUCCEEDS) || said.must_fail;
    let (mut found, mut previous_end) = (Vec::new(), 0);
    for (code, span) in sentence.spans() {
        let before = Wording::of(&sentence.mask()[previous_end..span.start]);
        let is_first = std::mem::replace(&mut previous_end, span.end) == 0;
        let Some(command) = in_span(code) else { continue };
        let leads = is_first && (before.is_empty() || sentence.mask()[..span.start].trim_end().ends_with(':'));
        let is_run = before.ends("run|execute|running") || wording.starts("run|execute|also run|then run");
        let is_known = shell::is_command(&command)
            || (is_firm
                && (only_code || before.ends("run"))
                && shell::may_be_command(&command)
                && (command.contains(' ') || !command.contains(['.', '_'])));
        let is_meant = match place.section.topic {
            _ if before.ends("not|never|no|than|of|not run|never run|e g|like|such as|unlike|skip") => false,
            _ if is_in_note(sentence, &span) && !found.is_empty() => false,
            Topic::Criteria => demands || (leads && shell::runs_tests(&command)),
            _ if is_firm => demands || leads || is_run || place.leads_item,
            _ => demands || ((leads || is_run) && shell::runs_tests(&command)),
        };
        if is_known && is_meant {
            let is_bracketed = sentence.is_bracketed(span.start) && !found.is_empty();
            found.push(Mention {
                is_alternative: before.is("or") && !found.is_empty(),
                is_bracketed,
                ..mention(&command)
            });
        }
    }
    found
}

fn is_in_note(sentence: &Text, span: &Range<usize>) -> bool {
    let before = &sentence.mask()[..span.start];
    before.rfind('(') > before.rfind(')') || before.contains("` — ")
}

/// Some task systems keep each check as a JSON record.
fn in_span(code: &str) -> Option<String> {
    if !code.starts_with('{') {
        return Some(code.trim_start_matches("$ ").to_owned());
    }
    let record: serde_json::Value = serde_json::from_str(code).ok()?;
    let command = ["command", "cmd", "run"].iter().find_map(|field| record[field].as_str())?;
    (record["required"] != false).then(|| command.to_owned())
}

/// "npm test", "Run npm test." and "npm test passes", with no backticks.
fn bare_commands(sentence: &str) -> impl Iterator<Item = &str> {
    sentence.lines().filter_map(|line| {
        let line = ["Run: ", "Run ", "run ", "$ "]
            .iter()
            .fold(line.trim(), |line, start| line.strip_prefix(start).unwrap_or(line));
        let line = [" — ", " – ", " (", " # "].iter().fold(line, |line, note| line.split(note).next().unwrap_or(line));
        let line = line.strip_suffix(['.', ';']).filter(|rest| !rest.ends_with(['.', ' '])).unwrap_or(line);
        let line = [" passes", " must pass", " should pass", " succeeds", " is green", " exits 0"]
            .iter()
            .fold(line, |line, end| line.strip_suffix(end).unwrap_or(line));
        shell::is_bare_command(line).then_some(line)
    })
}

pub fn read(reading: &mut Reading, sections: &[Section], mentions: Vec<Mention>) {
    let weight = |section: &Section| if is_firm(section) { section.rank } else { Rank::Loose };
    let mut usable = Vec::new();
    for mention in mentions.into_iter().filter(|mention| !reading.lanes.leaves_out(mention.lane)).collect::<Vec<_>>() {
        match shell::unfit(&mention.command).or(mention.is_optional.then_some("the spec does not require it")) {
            Some(why) => {
                reading.note(Key::Check, mention.at, format!("{} is not run: {why}", quoted(&mention.command)))
            }
            None => usable.push(mention),
        }
    }
    let best = usable.iter().map(|mention| weight(&sections[mention.section])).max();
    let (chosen, others): (Vec<_>, Vec<_>) =
        usable.into_iter().partition(|it| Some(weight(&sections[it.section])) == best);
    let passing: HashSet<_> = chosen.iter().filter(|it| !it.must_fail).map(|it| it.command.as_str()).collect();
    let is_covered = |other: &&Mention| chosen.iter().take(100).any(|it| it.command.contains(&other.command));
    let others = unique(others.iter().filter(|other| !is_covered(other)), |other| other.command.clone());
    if let Some((other, first)) = others.first().zip(chosen.first()) {
        let (title, commands) =
            (&sections[first.section].title, listed(others.iter().map(|it| quoted(&it.command)), 4));
        reading.note(
            Key::Check,
            other.at,
            format!("not run, since the checks are those under \"{title}\": {commands}"),
        );
    }
    find_doubts(reading, sections, &chosen);
    let checks = chosen.iter().map(|mention| {
        let must_fail = !passing.contains(mention.command.as_str());
        Check {
            expect_failing: if must_fail { Expectation::AsAtBaseline } else { Expectation::None },
            ..shell_check(&mention.command)
        }
    });
    let checks = unique(checks, |check| check.name.clone());
    reading.settings.check = chosen.first().and_then(|first| given(checks, reading.document.origin(first.at)));
}

fn find_doubts(reading: &mut Reading, sections: &[Section], chosen: &[Mention]) {
    let name_it = || "name the command that must pass: --check 'COMMAND'".to_owned();
    let candidates = || match listed(unique(chosen.iter().map(|it| quoted(&it.command)), String::clone), 6) {
        none if none.is_empty() => none,
        some => format!("; found only {some}"),
    };
    if let Some(mention) = chosen.iter().find(|mention| has_placeholder(&mention.command)) {
        reading.doubt(
            Key::Check,
            mention.at,
            format!("{} has a placeholder to fill in", quoted(&mention.command)),
            name_it(),
        );
    }
    let is_other_lane =
        |mention: &Mention| reading.lanes.bracketed.is_some_and(|[_, other]| mention.lane == Some(other));
    let is_choice = |pair: &&[Mention]| {
        (is_other_lane(&pair[1]) && !is_other_lane(&pair[0]) && reading.lanes.absent.is_empty())
            || (pair[1].is_alternative && (pair[0].lane == pair[1].lane || reading.lanes.absent.is_empty()))
    };
    if let Some([first, second]) = chosen.windows(2).find(is_choice) {
        let message = format!("the check could be {} or {}", quoted(&first.command), quoted(&second.command));
        reading.doubt(Key::Check, second.at, message, format!("choose one: --check {}", shell_word(&first.command)));
    }
    if let Some(first) = chosen.first().filter(|_| chosen.iter().all(|mention| mention.must_fail)) {
        reading.doubt(
            Key::Check,
            first.at,
            "every command here must fail, so nothing says when the work is green",
            name_it(),
        );
    }
    let has_tests = chosen.iter().any(|mention| shell::runs_tests(&mention.command));
    let with_commands: HashSet<_> = chosen.iter().map(|mention| mention.section).collect();
    for (position, section) in sections.iter().enumerate() {
        let has_block = section.entries.iter().any(|entry| matches!(entry.block.shape, Shape::Code { .. }));
        for (at, text) in section.texts() {
            for sentence in text.sentences() {
                let wording = sentence.wording();
                let is_unspelled = is_firm(section)
                    && wording.starts("run|execute")
                    && wording.has("test|tests|suite")
                    && !wording.has("_");
                let stays_red = wording.has("red state")
                    || (wording.has("test|tests") && wording.has("currently fails|currently fail|must fail|stay red"));
                if is_unspelled && !has_block && !has_tests && !sentence.mask().ends_with(':') {
                    reading.doubt(
                        Key::Check,
                        at,
                        format!("this says to run tests, but not with which command{}", candidates()),
                        name_it(),
                    );
                } else if section.topic == Topic::Criteria
                    && stays_red
                    && !wording.has(NOT_AT_THE_END)
                    && !wording.has("_|pass|passes|after")
                {
                    reading.doubt(
                        Key::Check,
                        at,
                        "this is done when a test fails, but a run ends only when its checks pass",
                        name_it(),
                    );
                }
            }
        }
        if is_firm(section) && chosen.is_empty() && !with_commands.contains(&position) && !section.says_nothing() {
            reading.doubt(
                Key::Check,
                section.first_place(),
                format!("\"{}\" names no command to run", section.title),
                name_it(),
            );
        }
    }
}
