//! How many lines a spec lets a change have.

use super::Reading;
use super::outline::Shape;
use super::sections::Section;
use super::topics::{Rank, Topic};
use super::wording::{SpecText, Wording, is_in};
use crate::config::settings::{Key, given, unique};

const LINES: &str = "line|lines|loc|sloc|locs";
/// A budget in one of these is not about the size of the change at all.
const EFFORT: &str = "$|%|usd|dollars|eur|tokens|minutes|minute|min|mins|hours|hour|h|days|day|weeks|seconds|s|ms|kb|mb|\
    turns|passes|iterations|attempts|retries|calls|points|rounds";
const THINGS: &str =
    "file|files|commit|commits|test|tests|function|functions|modules|dependencies|prs|characters|columns";
const AT_MOST: &str = "at most|under|below|within|max|maximum|no more than|not exceed|fewer than|less than|limit|cap|budget|\
    up to|exceeds|or fewer|or less";
const OF_THE_CHANGE: &str =
    "diff|patch|changed lines|lines changed|changed loc|the change|this change|total change|the pr";

#[derive(PartialEq)]
enum Unit {
    Lines,
    Effort,
    Other,
    Unsaid,
}

struct Amount {
    at: usize,
    written: String,
    /// `None` where it is no whole number.
    value: Option<u64>,
    unit: Unit,
    is_net: bool,
}

pub fn read(reading: &mut Reading, sections: &[Section]) {
    let named = || sections.iter().filter(|section| section.topic == Topic::Budget && section.rank > Rank::Loose);
    let mut found: Vec<_> = named().map(|section| (section, in_section(section))).collect();
    let best = found.iter().filter(|(_, amounts)| amounts.iter().any(is_lines)).map(|(section, _)| section.rank).max();
    found.retain(|(section, _)| best.is_none_or(|best| section.rank == best));
    let mut lines: Vec<_> = found.iter().flat_map(|(_, amounts)| amounts).filter(|amount| is_lines(amount)).collect();
    let in_prose = if lines.is_empty() { in_prose(sections) } else { Vec::new() };
    lines.extend(&in_prose);
    let values = unique(lines.iter().map(|amount| amount.value.unwrap_or(0)), u64::to_string);
    let give_it = || "give the most lines that may be added plus deleted: --budget N".to_owned();
    match (values.as_slice(), lines.first()) {
        ([0], Some(amount)) => {
            reading.doubt(Key::Budget, amount.at, format!("a budget cannot be {} lines", amount.written), give_it());
        }
        ([value], Some(amount)) => {
            reading.settings.budget = given(*value, reading.document.origin(amount.at));
            if amount.is_net {
                reading.note(
                    Key::Budget,
                    amount.at,
                    "the spec counts net lines; the budget counts added plus deleted ones",
                );
            }
        }
        ([first, ..], Some(amount)) => {
            let candidates = values.iter().take(8).map(u64::to_string).collect::<Vec<_>>().join(" or ");
            let hint = format!("choose one: --budget {first}");
            reading.doubt(Key::Budget, amount.at, format!("the budget could be {candidates} lines"), hint);
        }
        _ => {}
    }
    for (section, amounts) in &found {
        let is_effort = !amounts.is_empty() && amounts.iter().all(|amount| amount.unit == Unit::Effort);
        if lines.is_empty() && !is_effort && !section.says_nothing() {
            reading.doubt(
                Key::Budget,
                section.first_place(),
                format!("\"{}\" gives no number of lines", section.title),
                give_it(),
            );
        } else if let Some(other) = amounts.iter().find(|amount| !is_lines(amount)) {
            reading.note(
                Key::Budget,
                other.at,
                format!("only changed lines are counted; the limit of {} is left to the agent", other.written),
            );
        }
    }
}

fn is_lines(amount: &Amount) -> bool {
    amount.unit == Unit::Lines
}

fn in_section(section: &Section) -> Vec<Amount> {
    let mut found = Vec::new();
    for entry in &section.entries {
        let texts = match &entry.block.shape {
            Shape::Line(line) => line.text.sentences().iter().map(|it| it.plain().to_owned()).collect(),
            Shape::Code { text, .. } => text.lines().map(String::from).collect(),
            Shape::Value(value) if entry.subheading.is_empty() => vec![value.clone()],
            Shape::Value(value) => vec![format!("{}: {value}", entry.subheading.replace('_', " "))],
            Shape::Row { header, cells } => {
                let name = cells.first().map_or("", SpecText::plain);
                let title = |title: &SpecText| {
                    if title.wording().has(LINES) || title.wording().has(THINGS) {
                        title.plain().to_owned()
                    } else {
                        name.to_owned()
                    }
                };
                header.iter().zip(cells).map(|(it, cell)| format!("{}: {}", title(it), cell.plain())).collect()
            }
            _ => Vec::new(),
        };
        found.extend(texts.iter().flat_map(|text| amounts(text, entry.block.at)));
    }
    // Under "Budget", a number that says nothing else is lines.
    if !found.iter().any(is_lines) {
        found.iter_mut().filter(|amount| amount.unit == Unit::Unsaid).for_each(|amount| amount.unit = Unit::Lines);
    }
    found.retain(|amount| amount.unit != Unit::Unsaid);
    found
}

/// "Keep the diff under 150 lines", wherever the spec lays down rules.
fn in_prose(sections: &[Section]) -> Vec<Amount> {
    let mut found = Vec::new();
    for section in sections.iter().filter(|section| !matches!(section.topic, Topic::Background | Topic::Record)) {
        for (at, text) in section.texts().filter(|(_, text)| text.mask().contains(|it: char| it.is_ascii_digit())) {
            for sentence in text.sentences() {
                let wording = sentence.wording();
                let is_cap = wording.has(LINES) && (wording.has(AT_MOST) || sentence.mask().contains(['≤', '<']));
                let is_size = section.topic == Topic::Budget && section.title.to_lowercase().contains("size");
                if is_size || (is_cap && (section.topic == Topic::Budget || wording.has(OF_THE_CHANGE))) {
                    found.extend(amounts(sentence.mask(), at).into_iter().filter(is_lines));
                }
            }
        }
    }
    found
}

fn amounts(sentence: &str, at: usize) -> Vec<Amount> {
    let words = words(sentence);
    let mut found = Vec::<Amount>::new();
    let is_number = |word: &str| word.trim_start_matches('-').starts_with(|it: char| it.is_ascii_digit());
    let unit_of = |word: &String| match word.as_str() {
        word if is_in(word, LINES) => Some(Unit::Lines),
        word if is_in(word, EFFORT) => Some(Unit::Effort),
        word => is_in(word, THINGS).then_some(Unit::Other),
    };
    let is_net = words.iter().any(|word| word == "net");
    let mut joins_next = Vec::new();
    for (position, word) in words.iter().enumerate().filter(|(_, word)| is_number(word)) {
        let after: Vec<_> = words[position + 1..]
            .iter()
            .take(7)
            .take_while(|it| !is_number(it) && !is_in(it, ",|;|(|)|with|without|if|when|for|including|once|across"))
            .collect();
        let before: Vec<_> =
            words[..position].iter().rev().take(5).take_while(|it| !is_number(it) && !is_in(it, ",|;|(")).collect();
        let previous = before.first().map_or("", |word| word.as_str());
        let ahead = || after.iter().take(5).filter_map(|word| unit_of(word));
        // "300 test lines" is lines, and "3 files and lines" is not.
        let named =
            ahead().next().map(|unit| if after.iter().take(2).any(|it| is_in(it, LINES)) { Unit::Lines } else { unit });
        let behind = || before.iter().find_map(|word| unit_of(word)).filter(|_| is_in(previous, ":|=|<|≤|is|of"));
        let is_each = Wording::of(&after.iter().map(|it| it.as_str()).collect::<Vec<_>>().join(" "))
            .has("per file|per function|each|per module|per test");
        let unit = match previous {
            "$" | "€" => Unit::Effort,
            _ if is_in(previous, "#|§|phase|step|day|task|issue|pr|section|rule|v") => continue,
            _ if is_each => Unit::Other,
            _ => named.or_else(behind).unwrap_or(Unit::Unsaid),
        };
        // "120 lines, or 300 with the migration"
        let is_rival = is_in(previous, "or|to|at|cap|max|maximum|limit|most|than|exceed|above|over|beyond|past")
            && found.last().is_some_and(is_lines);
        let unit = if unit == Unit::Unsaid && is_rival { Unit::Lines } else { unit };
        let said = after.first().filter(|_| unit != Unit::Lines).map(|word| format!(" {word}")).unwrap_or_default();
        joins_next.push(after.len() == 1 && is_in(after[0], "–|/|to|or|and|+"));
        found.push(Amount { at, written: format!("{word}{said}"), value: value(word), unit, is_net });
    }
    // "100–200 lines"
    for position in (1..found.len()).rev() {
        if joins_next[position - 1] && found[position - 1].unit == Unit::Unsaid {
            found[position - 1].unit = if is_lines(&found[position]) { Unit::Lines } else { Unit::Other };
        }
    }
    found
}

/// Words, whole numbers with their separators, and single marks.
fn words(sentence: &str) -> Vec<String> {
    let characters: Vec<_> = sentence.to_lowercase().chars().collect();
    let (mut words, mut word) = (Vec::new(), String::new());
    for (at, &character) in characters.iter().enumerate() {
        let digits_ahead = characters[at + 1..].iter().take(4).take_while(|it| it.is_ascii_digit()).count();
        let is_number = word.ends_with(|it: char| it.is_ascii_digit())
            && word.starts_with(|it: char| it.is_ascii_digit() || it == '-');
        let is_group = is_number
            && (digits_ahead == 3 && " '’\u{2009}".contains(character)
                || digits_ahead > 0 && ",._".contains(character));
        let is_sign = character == '-'
            && digits_ahead > 0
            && (word.is_empty() && at.checked_sub(1).is_none_or(|it| characters[it] == ' ')
                || !word.is_empty() && !is_number);
        let starts_unit = is_number && character.is_alphabetic() && character != 'k';
        if starts_unit || !(character.is_alphanumeric() || is_group || is_sign) {
            words.extend(Some(std::mem::take(&mut word)).filter(|word| !word.is_empty()));
        }
        match character {
            _ if character.is_alphanumeric() || is_group || is_sign => word.push(character),
            '-' if digits_ahead > 0 || characters.get(at + 1) == Some(&' ') => words.push("–".to_owned()),
            ',' | ';' | '(' | ')' | ':' | '=' | '<' | '≤' | '$' | '€' | '%' | '#' | '§' | '–' | '/' | '+' => {
                words.push(character.to_string())
            }
            _ => {}
        }
    }
    words.extend(Some(word).filter(|word| !word.is_empty()));
    words
}

/// Nobody budgets a fraction of a line, so `1.200` is twelve hundred, as `1,200` is.
fn value(number: &str) -> Option<u64> {
    if let Some(thousands) = number.strip_suffix('k') {
        return thousands.parse::<f64>().ok().filter(|it| *it >= 0.0).map(|it| (it * 1000.0).round() as u64);
    }
    let number = number.strip_suffix(".0").or(number.strip_suffix(".00")).unwrap_or(number);
    let groups: Vec<_> = number.split([',', '.', '_', ' ', '\'', '’', '\u{2009}']).collect();
    groups.concat().parse().ok().filter(|_| groups[1..].iter().all(|group| group.len() == 3))
}
