//! Acceptance criteria, and the tests that a spec says prove them.

use std::ops::Range;

use super::languages::{self, Language};
use super::outline::Shape;
use super::sections::Section;
use super::topics::Topic;
use super::wording::{Span, SpecText, Wording, is_in};
use super::{Reading, has_placeholder, quoted, shell};
use crate::config::settings::{Key, given, unique};
use crate::model::plan::Criterion;
use crate::model::text::one_line;

const TEST_COLUMN: &str = "test|tests|name|names|required|or|assertion|case|id|function|that|proves|proving|it|covering|lane|\
    automated|unit|acceptance";
const PROOF_COLUMN: &str = "test|tests|verified|verification|proof|evidence|covered|check";

pub fn read(reading: &mut Reading, sections: &[Section]) -> Vec<Criterion> {
    let best =
        sections.iter().filter(|it| it.topic == Topic::Criteria && !it.entries.is_empty()).map(|it| it.rank).max();
    let (mut criteria, mut required) = (Vec::<Criterion>::new(), Vec::new());
    for section in sections.iter().filter(|section| section.sets_rules()) {
        let is_criteria = section.topic == Topic::Criteria && Some(section.rank) == best;
        let is_about_tests = section.is_about_checks();
        let top = section.entries.iter().filter(|it| it.block.is_item()).map(|it| it.block.depth).min();
        for block in reading.languages.blocks(section) {
            let (tests, owner) = match &block.shape {
                Shape::Line(line) if line.is_item && is_about_tests => {
                    if is_criteria && Some(block.depth) == top && !line.text.is_empty() {
                        criteria.push(Criterion { text: one_line(line.text.plain()), tests: Vec::new() });
                    }
                    (in_item(reading, &line.text, section.topic), criteria.len().checked_sub(1).filter(|_| is_criteria))
                }
                Shape::Row { header, cells } if is_about_tests || header.iter().any(names_criteria) => {
                    (in_row(reading, header, cells), row_owner(&mut criteria, header, cells, is_criteria))
                }
                _ => continue,
            };
            if let Some(criterion) = owner.and_then(|position| criteria.get_mut(position)) {
                criterion.tests.extend(tests.iter().cloned());
            }
            required.extend(tests.into_iter().map(|name| (name, block.at)));
        }
    }
    if let Some((name, at)) = required.iter().find(|(name, _): &&(String, _)| has_placeholder(name)) {
        let hint = "name the test there, or set require = [] in +++ front matter";
        reading.doubt(Key::Require, *at, format!("{} is a placeholder, not a test", quoted(name)), hint);
    }
    let origin = reading.document.origins(required.iter().map(|(_, at)| *at));
    let names = unique(required.into_iter().map(|(name, _)| name), String::clone);
    reading.settings.require = origin.and_then(|origin| given(names, origin));
    criteria
}

fn names_criteria(column: &SpecText) -> bool {
    column.wording().has("criterion|criteria|ac|requirement|behaviour|behavior")
}

/// The criterion that a row is about: one listed above, by its number, or the row's own.
fn row_owner(criteria: &mut Vec<Criterion>, header: &[SpecText], cells: &[SpecText], adds: bool) -> Option<usize> {
    let number =
        regex::regex!(r"^[^0-9]{0,10}([0-9]+)\.?$").captures(cells.first()?.plain()).and_then(|it| it[1].parse().ok());
    if let Some(number) = number.filter(|number| (1..=criteria.len()).contains(number)) {
        return Some(number - 1);
    }
    let is_text = |cell: &&SpecText| cell.wording().words().count() > 2;
    let titled = header.iter().zip(cells).find(|(title, cell)| names_criteria(title) && is_text(cell));
    let text = titled.map(|(_, cell)| cell).or(cells.iter().find(is_text).filter(|_| adds))?;
    criteria.push(Criterion { text: one_line(text.plain()), tests: Vec::new() });
    Some(criteria.len() - 1)
}

fn in_row(reading: &Reading, header: &[SpecText], cells: &[SpecText]) -> Vec<String> {
    let mut commands = cells.iter().flat_map(SpecText::spans).filter_map(|(code, _)| languages::of_command(code));
    let row_lane = commands.next().filter(|first| commands.all(|other| other == *first));
    let row_lane = row_lane.or_else(|| {
        cells.iter().find_map(|cell| languages::of_label(cell.mask()).filter(|_| cell.wording().words().count() == 1))
    });
    let mut names = Vec::new();
    for (title, cell) in header.iter().zip(cells) {
        let (wording, column_lane) = (title.wording(), languages::of_label(title.plain()));
        let is_tests =
            wording.has("test|tests") && wording.unknown_words(&[TEST_COLUMN]) <= usize::from(column_lane.is_some());
        if !is_tests && !wording.has(PROOF_COLUMN) && column_lane.is_none() {
            continue;
        }
        if cell.spans().next().is_none() && !reading.languages.leaves_out(column_lane.or(row_lane)) {
            let words: Vec<_> = cell.plain().split([',', '\n']).map(str::trim).collect();
            names.extend(words.iter().filter(|word| is_test_name(word)).map(|word| (*word).to_owned()));
        }
        // In a column of tests, code that stands alone is a name whatever its look; amid prose it may be anything.
        let is_filler = |word: &str| is_in(word, "_|and|new") || languages::of_label(word).is_some();
        let is_alone = is_tests && cell.wording().words().all(is_filler);
        let is_name = |code: &str| is_test_name(code) || (is_alone && may_be_test_name(code));
        names.extend(kept(reading, cell, column_lane.or(row_lane), |(code, _)| is_name(code)));
    }
    names
}

/// A name counts in a list of tests, or where the criterion says that it passes or proves it.
fn in_item(reading: &Reading, text: &SpecText, topic: Topic) -> Vec<String> {
    if topic == Topic::Tests && !text.plain().contains('`') && is_test_name(text.plain()) {
        return vec![text.plain().to_owned()];
    }
    let is_cited = |place: &Range<usize>| {
        let (before, after) = (text.before(place.start).trim_end(), text.after(place.end).trim_start());
        let before_words = Wording::of(before.rsplit(['.', ';']).next().unwrap_or_default());
        let after_words = Wording::of(after.split('.').next().unwrap_or_default());
        let stands_apart =
            before.ends_with(['(', '[', '→', '—', ':']) && (after.is_empty() || after.starts_with([')', ']', '.']));
        let is_cited = stands_apart
            || before_words.ends("verified by|covered by|proved by|proven by|tested by")
            || after_words.starts("passes|must pass|pass|is green");
        (is_cited || (topic == Topic::Tests && before_words.unknown_words(&["_|and|add|new"]) == 0))
            && !before_words.has("remove|delete|rename|removed|replace|e g|example|names|naming|pattern")
    };
    // "Format: `test_<function>`" says how to name tests.
    let is_a_pattern = |code: &str| has_placeholder(code) && text.wording().has("format|convention");
    kept(reading, text, None, |(code, place)| is_test_name(code) && is_cited(place) && !is_a_pattern(code))
}

/// The code spans that are names, but for those of a language that is left out.
fn kept(reading: &Reading, text: &SpecText, given: Language, is_name: impl Fn(&Span) -> bool) -> Vec<String> {
    let language =
        |(code, place): &Span| reading.languages.of_place(text, place.clone()).or(given).or(languages::of_path(code));
    text.spans()
        .filter(|it| is_name(it) && !reading.languages.leaves_out(language(it)))
        .map(|(code, _)| code.trim_end_matches("()").to_owned())
        .collect()
}

/// Whether it has the look of a test's name in some language.
pub fn is_test_name(text: &str) -> bool {
    let last =
        text.trim_end_matches("()").split('[').next().unwrap_or(text).rsplit([':', '.', '#']).next().unwrap_or(text);
    let rest = last.strip_prefix("test").or(last.strip_prefix("Test")).unwrap_or_default();
    let is_named = rest.starts_with(|it: char| it == '_' || it.is_uppercase());
    let is_member = ["Test.", "Tests.", "Test#", "tests::", ".py::"].iter().any(|owner| text.contains(owner));
    let is_one_word = !text.split(['"', '[']).next().unwrap_or(text).contains([' ', '*', '=', '‹']);
    (is_named || is_member) && is_one_word && may_be_test_name(text)
}

fn may_be_test_name(text: &str) -> bool {
    let is_file =
        !text.contains("::") && !text.contains(' ') && (languages::of_path(text).is_some() || text.ends_with('/'));
    let is_expression = text.contains("==") || text.starts_with("assert") || text.starts_with("expect(");
    !text.is_empty() && !is_file && !is_expression && !shell::is_bare_command(text)
}
