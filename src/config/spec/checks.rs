//! The commands that a spec says must pass, or must fail.

use std::collections::HashSet;
use std::ops::Range;

use super::languages::{self, Language};
use super::outline::Shape;
use super::sections::{Entry, Section};
use super::topics::{Rank, Topic};
use super::wording::{SpecText, Wording, is_in};
use super::{Reading, has_placeholder, quoted, shell};
use crate::config::settings::{Key, given, shell_check, unique};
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
    said: Said,
    /// It stands in running prose, rather than in a list or a block.
    is_in_prose: bool,
    pub is_bracketed: bool,
    pub language: Language,
    is_bash: bool,
}

#[derive(Clone, Copy, Default)]
struct Said {
    must_fail: bool,
    is_optional: bool,
    /// "or" stands between it and the command before.
    is_alternative: bool,
}

impl Said {
    fn by(wording: &Wording) -> Self {
        Self {
            must_fail: says_must_fail(wording),
            is_optional: wording.has(OPTIONAL),
            is_alternative: wording.is("or")
                || wording.starts("or run|or with|or using|or via|or equivalently|alternatively"),
        }
    }

    fn and(self, other: Self) -> Self {
        Self {
            must_fail: self.must_fail || other.must_fail,
            is_optional: self.is_optional || other.is_optional,
            is_alternative: self.is_alternative || other.is_alternative,
        }
    }
}

#[derive(Clone, Copy)]
struct Place<'a> {
    at: usize,
    position: usize,
    section: &'a Section,
    /// By the subheading and the line that lead up to it.
    said: Said,
}

impl Place<'_> {
    fn mention(&self, command: &str, said: Said) -> Mention {
        Mention {
            command: command.trim().to_owned(),
            at: self.at,
            section: self.position,
            said: self.said.and(said),
            is_in_prose: false,
            is_bracketed: false,
            is_bash: false,
            language: languages::of_command(command),
        }
    }
}

fn says_must_fail(wording: &Wording) -> bool {
    wording.has(FAILS) && !wording.has(NOT_AT_THE_END)
}

fn is_firm(section: &Section) -> bool {
    section.topic == Topic::Check && section.rank > Rank::Loose
}

/// Such as "Manual" or "Setup" under "Verification". Its commands are not run, and the plan says so.
fn is_aside(section: &Section) -> bool {
    section.topic == Topic::Background && section.within == Topic::Check
}

pub fn mentions(reading: &Reading, sections: &[Section]) -> Vec<Mention> {
    let is_wanted = |it: &Section| matches!(it.topic, Topic::Check | Topic::Tests | Topic::Criteria) || is_aside(it);
    let wanted = sections.iter().enumerate().filter(|(_, section)| is_wanted(section));
    wanted.flat_map(|(position, section)| in_section(reading, section, position)).collect()
}

fn in_section(reading: &Reading, section: &Section, position: usize) -> Vec<Mention> {
    let mut found = Vec::<Mention>::new();
    // What the last line said of the commands to come, and the depth of the list item that it opened.
    let (mut lead, mut lead_depth, mut last_block) = (Said::default(), None, 0..0);
    for Entry { block, subheading } in &section.entries {
        if matches!(&block.shape, Shape::Line(line) if !line.is_item || lead_depth >= Some(block.depth)) {
            lead = Said::default();
        }
        let (place, start) = (
            Place { at: block.at, position, section, said: lead.and(Said::by(&Wording::of(subheading))) },
            found.len(),
        );
        match &block.shape {
            Shape::Line(line) => {
                found.extend(in_text(&line.text, &place, line.is_item));
                let (wording, introduces) = (line.text.wording(), line.text.mask().ends_with(':'));
                // "This must fail." speaks of the block above, and "This must fail:" of the one below.
                if found.len() == start
                    && !introduces
                    && wording.starts("this|that|it|expected")
                    && !last_block.is_empty()
                {
                    found[last_block].iter_mut().for_each(|mention| mention.said.must_fail |= says_must_fail(&wording));
                } else if found.len() == start || introduces {
                    let last = line.text.sentences().last().map(SpecText::wording).unwrap_or_default();
                    lead = Said { must_fail: says_must_fail(&wording), ..Said::by(&last) };
                    lead_depth = line.is_item.then_some(block.depth);
                }
            }
            Shape::Row { header, cells } => {
                found.extend(command_cells(header, cells).flat_map(|cell| in_text(cell, &place, true)))
            }
            Shape::Value(value) if value.contains('`') => {
                found.extend(in_text(&SpecText::with_spans(value), &place, true))
            }
            Shape::Value(value) if !value.contains('\n') => found.extend(in_value(value, &place)),
            Shape::Value(text) => found.extend(in_code(reading, "", text, place)),
            Shape::Code { language, text } => found.extend(in_code(reading, language, text, place)),
            _ => {}
        }
        last_block = if matches!(block.shape, Shape::Code { .. }) { start..found.len() } else { 0..0 };
    }
    // Prose that speaks of `pytest` beside a block that runs `pytest -q` adds no command.
    let spelled: Vec<_> = found.iter().filter(|it| !it.is_in_prose).take(100).map(|it| it.command.clone()).collect();
    found.retain(|mention| !mention.is_in_prose || !spelled.iter().any(|it| it.starts_with(&mention.command)));
    found
}

fn in_text(text: &SpecText, place: &Place, is_item: bool) -> Vec<Mention> {
    let sentences = text.sentences().into_iter().enumerate();
    let found = sentences.flat_map(|(order, sentence)| in_sentence(&sentence, place, is_item && order == 0));
    found.map(|mention| Mention { is_in_prose: !is_item, ..mention }).collect()
}

fn in_value(value: &str, place: &Place) -> Option<Mention> {
    let looks_right = shell::may_be_command(value) || (shell::is_command(value) && value.contains(" -"));
    let is_command =
        shell::is_bare_command(value) || (is_firm(place.section) && looks_right && value.contains([' ', '/']));
    (is_command && !is_in(value, "true|false|n/a|not run|not started")).then(|| place.mention(value, Said::default()))
}

fn in_code(reading: &Reading, language: &str, text: &str, place: Place) -> Vec<Mention> {
    let commands = in_block(language, text, is_firm(place.section));
    // Under "Testing" or among the criteria, a block may just show the feature in use.
    let is_demo = !is_firm(place.section) && !commands.iter().any(|command| shell::verifies(&command.text));
    let mention = |(order, command): (usize, shell::Command)| {
        let said = Said { is_alternative: place.said.is_alternative && order == 0, ..place.said };
        let said = said.and(Said { is_optional: is_demo, ..Said::default() });
        let place = Place { at: reading.document.below(place.at, command.line), said, ..place };
        Mention {
            is_bash: language == "bash",
            ..place.mention(&command.text, Said::by(&Wording::of(&command.comment)))
        }
    };
    commands.into_iter().enumerate().map(mention).collect()
}

fn command_cells<'a>(header: &'a [SpecText], cells: &'a [SpecText]) -> impl Iterator<Item = &'a SpecText> {
    let is_column = |title: &SpecText| title.wording().has("command|commands|cmd|run|how");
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

fn in_sentence(sentence: &SpecText, place: &Place, leads_item: bool) -> Vec<Mention> {
    let (wording, is_firm) = (sentence.wording(), is_firm(place.section));
    let said = Said::by(&wording);
    let mention = |command: &str| place.mention(command, said);
    if sentence.spans().next().is_none() {
        let may_be_one = leads_item || is_firm;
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
            Topic::Criteria => demands || (leads && shell::is_about_tests(&command)),
            _ if is_firm => demands || leads || is_run || leads_item,
            _ => demands || ((leads || is_run) && shell::is_about_tests(&command)),
        };
        if is_known && is_meant {
            let is_bracketed = sentence.is_bracketed(span.start) && !found.is_empty();
            let said =
                Said { is_alternative: if found.is_empty() { said.is_alternative } else { before.is("or") }, ..said };
            found.push(Mention { is_bracketed, ..place.mention(&command, said) });
        }
    }
    found
}

fn is_in_note(sentence: &SpecText, span: &Range<usize>) -> bool {
    let before = sentence.before(span.start);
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
    for mention in
        mentions.into_iter().filter(|mention| !reading.languages.leaves_out(mention.language)).collect::<Vec<_>>()
    {
        let is_optional = mention.said.is_optional || is_aside(&sections[mention.section]);
        match shell::unfit(&mention.command).or(is_optional.then_some("the spec does not require it")) {
            Some(why) => {
                reading.note(Key::Check, mention.at, format!("{} is not run: {why}", quoted(&mention.command)))
            }
            None => usable.push(mention),
        }
    }
    let best = usable.iter().map(|mention| weight(&sections[mention.section])).max();
    let (chosen, others): (Vec<_>, Vec<_>) =
        usable.into_iter().partition(|it| Some(weight(&sections[it.section])) == best);
    let passing: HashSet<_> = chosen.iter().filter(|it| !it.said.must_fail).map(|it| it.command.as_str()).collect();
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
            bash: mention.is_bash,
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
        |mention: &Mention| reading.languages.bracketed.is_some_and(|[_, other]| mention.language == Some(other));
    let is_choice = |pair: &&[Mention]| {
        (is_other_lane(&pair[1]) && !is_other_lane(&pair[0]) && reading.languages.absent.is_empty())
            || (pair[1].said.is_alternative
                && (pair[0].language == pair[1].language || reading.languages.absent.is_empty()))
    };
    if let Some([first, second]) = chosen.windows(2).find(is_choice) {
        let message = format!("the check could be {} or {}", quoted(&first.command), quoted(&second.command));
        reading.doubt(Key::Check, second.at, message, format!("choose one: --check {}", shell_word(&first.command)));
    }
    if let Some(first) = chosen.first().filter(|_| chosen.iter().all(|mention| mention.said.must_fail)) {
        reading.doubt(
            Key::Check,
            first.at,
            "every command here must fail, so nothing says when the work is green",
            name_it(),
        );
    }
    let has_tests = chosen.iter().any(|mention| shell::is_about_tests(&mention.command));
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
