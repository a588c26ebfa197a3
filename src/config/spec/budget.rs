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
    "file|files|commit|commits|test|tests|function|functions|modules|dependencies|prs|character|characters|columns";
const AT_MOST: &str = "at most|under|below|within|max|maximum|no more than|not exceed|fewer than|less than|limit|cap|budget|\
    up to|exceeds|or fewer|or less";
const OF_THE_CHANGE: &str =
    "diff|patch|changed lines|lines changed|changed loc|the change|this change|total change|the pr";
const AROUND_A_CAP: &str = "keep|stay|stays|must|should|be|is|a|to|of|in|for|it|whole|entire|overall|size|small|please|\
    and|added|deleted|removed|plus|net|code|about|roughly|hard|may|do|make|your|all|changes|touch|including|tests";
const GIVE_IT: &str = "give the most lines that may be added plus deleted: --budget N";

#[derive(Clone, Copy, PartialEq)]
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
    let in_prose = in_prose(sections);
    if lines.is_empty() {
        lines.extend(&in_prose);
    }
    let values = unique(lines.iter().map(|amount| amount.value.unwrap_or(0)), u64::to_string);
    match (values.as_slice(), lines.first()) {
        ([0], Some(it)) => {
            reading.doubt(Key::Budget, it.at, format!("a budget cannot be {} lines", it.written), GIVE_IT)
        }
        ([value], Some(amount)) => {
            reading.settings.budget = given(*value, reading.document.origin(amount.at));
            if amount.is_net {
                reading.notes.add(Key::Budget, amount.at, "counted as added plus deleted", "the net lines");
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
            let message = format!("\"{}\" gives no number of lines", section.title);
            reading.doubt(Key::Budget, section.first_place(), message, GIVE_IT);
        }
        for other in amounts.iter().filter(|amount| !is_lines(amount)) {
            reading.notes.add(Key::Budget, other.at, "not taken as the budget, so left to the agent", &other.written);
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
            // The unit of a bare number is in the key above it: `max_files: 2`.
            Shape::Line(line) if line.text.wording().is_within(1) => {
                vec![format!("{}: {}", entry.subheading, line.text.plain())]
            }
            Shape::Line(line) => line.text.sentences().iter().map(|it| it.plain().to_owned()).collect(),
            Shape::Code { text, .. } => text.lines().map(String::from).collect(),
            Shape::Row { header, cells } => {
                let name = cells.first().map_or("", SpecText::plain);
                let has_unit = |title: &SpecText| title.wording().has(LINES) || title.wording().has(THINGS);
                let titles = header.iter().map(|title| if has_unit(title) { title.plain() } else { name });
                titles.zip(cells).map(|(title, cell)| format!("{title}: {}", cell.plain())).collect()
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
    let is_titled = |it: &Section| it.topic == Topic::Budget && it.rank > Rank::Loose;
    for section in sections.iter().filter(|it| it.sets_rules() && !is_titled(it)) {
        for (at, sentence) in section.sentences().filter(|(_, text)| text.mask().contains(char::is_numeric)) {
            let (is_sized, amounts) = (section.topic == Topic::Budget, amounts(sentence.mask(), at));
            let is_cap = sentence.wording().has(AT_MOST) || sentence.mask().contains(['≤', '<']);
            let mut clauses = sentence.mask().split(", ").flat_map(|it| it.split(['(', '—', ':'])).map(Wording::of);
            let is_the_budget = clauses.any(|clause| {
                (clause.has(LINES) && (is_sized || clause.has(OF_THE_CHANGE)))
                    && clause.unknown_words(&[LINES, AT_MOST, OF_THE_CHANGE, AROUND_A_CAP]) == 0
            });
            if is_cap && is_the_budget {
                found.extend(amounts.into_iter().filter(is_lines));
            }
        }
    }
    found
}

fn amounts(sentence: &str, at: usize) -> Vec<Amount> {
    let (words, mut found) = (words(sentence), Vec::<Amount>::new());
    let is_number = |word: &str| word.trim_start_matches('-').starts_with(|it: char| it.is_ascii_digit());
    let units = [(LINES, Unit::Lines), (EFFORT, Unit::Effort), (THINGS, Unit::Other)];
    let unit_of = |word: &&String| units.iter().find(|(table, _)| is_in(word, table)).map(|(_, unit)| *unit);
    let goes_on = |word: &&String| !is_number(word) && !is_in(word, ",|;|(|with|without|if|when|for|including|across");
    let is_net = words.iter().any(|word| word == "net");
    for (position, word) in words.iter().enumerate().filter(|(_, word)| is_number(word)) {
        // Both ends of "100–200 lines" have its unit.
        let rest = match &words[position + 1..] {
            [joint, end, rest @ ..] if is_in(joint, "-|–|/|to|or|and|+") && is_number(end) => rest,
            rest => rest,
        };
        let after: Vec<_> = rest.iter().take(7).take_while(goes_on).collect();
        let previous = position.checked_sub(1).map_or("", |at| words[at].as_str());
        let before = words[..position].iter().rev().take(5).take_while(goes_on);
        let behind = || before.clone().find_map(|word| unit_of(&word)).filter(|_| is_in(previous, ":|=|<|≤|is|of"));
        let unit = match previous {
            "$" | "€" => Unit::Effort,
            _ if is_in(previous, "#|§|phase|step|day|task|issue|pr|section|rule|v") => continue,
            _ if after.windows(2).any(|it| it[1] == "each" || it[0] == "per" && !is_in(it[1], "pr|task|change")) => {
                Unit::Other
            }
            // "300 test lines" is lines, and "3 files and lines" is not.
            _ if after.iter().take(2).any(|word| is_in(word, LINES)) => Unit::Lines,
            _ => after.iter().take(5).find_map(unit_of).or_else(behind).unwrap_or(Unit::Unsaid),
        };
        // "120 lines, or 300 with the migration"
        let is_rival = is_in(previous, "or|to|at|cap|max|maximum|limit|most|than|exceed|above|over|beyond|past");
        let unit =
            if unit == Unit::Unsaid && is_rival && found.last().is_some_and(is_lines) { Unit::Lines } else { unit };
        let said = after.first().filter(|_| unit != Unit::Lines).map(|word| format!(" {word}")).unwrap_or_default();
        found.push(Amount { at, written: format!("{word}{said}"), value: value(word), unit, is_net });
    }
    found
}

/// Words, whole numbers with their separators, and single marks.
fn words(sentence: &str) -> Vec<String> {
    let word = regex::regex!(
        r"(?-u)(^| )-\d+|\d+([,._]\d+|(?u:[ '’\u{2009}])\d{3}\b)*(k\b)?|[a-z][a-z\d]*(-\d+)?|(?u:[-,;():=<≤$€%#§–/+])"
    );
    word.find_iter(&sentence.to_lowercase()).map(|word| word.as_str().trim().to_owned()).collect()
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
