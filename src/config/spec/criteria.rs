//! Acceptance criteria, and the tests that a spec says prove them.

use std::ops::Range;

use super::languages::{self, Language};
use super::outline::Shape;
use super::sections::Section;
use super::topics::Topic;
use super::wording::{SpecText, Wording, is_in};
use super::{Reading, has_placeholder, quoted, shell};
use crate::config::settings::{Key, given, unique};
use crate::model::plan::Criterion;
use crate::model::text::one_line;

const TEST_COLUMN: &str = "test|tests|name|names|required|or|assertion|case|id|function|that|proves|proving|it|covering|lane|\
    automated|unit|acceptance";
const PROOF_COLUMN: &str = "test|tests|verified|verification|proof|evidence|covered|check";
const CRITERION_COLUMN: &str = "criterion|criteria|ac|requirement|behaviour|behavior";

/// A test's name, and where the spec gives it.
type Named = (String, usize);

pub fn read(reading: &mut Reading, sections: &[Section]) -> Vec<Criterion> {
    let best =
        sections.iter().filter(|it| it.topic == Topic::Criteria && !it.entries.is_empty()).map(|it| it.rank).max();
    let (mut criteria, mut required) = (Vec::<Criterion>::new(), Vec::<Named>::new());
    for section in sections.iter().filter(|section| section.sets_rules()) {
        let is_criteria = section.topic == Topic::Criteria && Some(section.rank) == best;
        let is_about_tests = section.is_about_checks();
        let items = section.entries.iter().filter(|it| matches!(&it.block.shape, Shape::Line(line) if line.is_item));
        let top = items.map(|it| it.block.depth).min();
        for entry in &section.entries {
            if reading.languages.leaves_out(languages::of_label(&entry.subheading)) {
                continue;
            }
            let (tests, owner) = match &entry.block.shape {
                Shape::Line(line) if line.is_item && is_about_tests => {
                    if is_criteria && Some(entry.block.depth) == top {
                        criteria.push(Criterion { text: one_line(line.text.plain()), tests: Vec::new() });
                    }
                    (in_item(reading, &line.text, section.topic), criteria.len().checked_sub(1).filter(|_| is_criteria))
                }
                Shape::Value(value) if is_criteria && !value.is_empty() => {
                    criteria.push(Criterion { text: one_line(value), tests: Vec::new() });
                    continue;
                }
                Shape::Value(value) if section.topic == Topic::Tests && is_test_name(value) => {
                    (vec![value.clone()], None)
                }
                Shape::Row { header, cells }
                    if is_about_tests || header.iter().any(|it| it.wording().has(CRITERION_COLUMN)) =>
                {
                    (in_row(reading, header, cells), row_owner(&mut criteria, header, cells, is_criteria))
                }
                _ => continue,
            };
            if let Some(criterion) = owner.and_then(|position| criteria.get_mut(position)) {
                criterion.tests.extend(tests.iter().cloned());
            }
            required.extend(tests.into_iter().map(|name| (name, entry.block.at)));
        }
    }
    if let Some((name, at)) = required.iter().find(|(name, _)| has_placeholder(name)) {
        let hint = "name the test there, or set require = [] in +++ front matter".to_owned();
        reading.doubt(Key::Require, *at, format!("{} is a placeholder, not a test", quoted(name)), hint);
    }
    let origin = reading.document.origins(required.iter().map(|(_, at)| *at));
    let names = unique(required.into_iter().map(|(name, _)| name), String::clone);
    reading.taken.names.extend(names.iter().cloned());
    reading.settings.require = origin.and_then(|origin| given(names, origin));
    criteria
}

/// The criterion that a row is about: one listed above, by its number, or the row's own.
fn row_owner(criteria: &mut Vec<Criterion>, header: &[SpecText], cells: &[SpecText], adds: bool) -> Option<usize> {
    let first = cells.first()?.plain();
    let number = first.trim_start_matches(|it: char| !it.is_ascii_digit()).trim_end_matches('.').parse::<usize>().ok();
    let is_number = first.len() <= 12 && number.is_some();
    if let Some(number) = number.filter(|number| is_number && (1..=criteria.len()).contains(number)) {
        return Some(number - 1);
    }
    let is_text = |cell: &&SpecText| cell.wording().words().count() > 2;
    let titled = header.iter().zip(cells).find(|(title, cell)| title.wording().has(CRITERION_COLUMN) && is_text(cell));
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
        names.extend(kept(reading, cell, column_lane.or(row_lane), |code, _| is_name(code)));
    }
    names
}

/// A name counts in a list of tests, or where the criterion says that it passes or proves it.
fn in_item(reading: &Reading, text: &SpecText, topic: Topic) -> Vec<String> {
    let is_cited = |place: Range<usize>| {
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
    kept(reading, text, None, |code, place| is_test_name(code) && is_cited(place))
}

/// The code spans that are names, but for those of a language that is left out.
fn kept(
    reading: &Reading,
    text: &SpecText,
    language: Language,
    is_name: impl Fn(&str, Range<usize>) -> bool,
) -> Vec<String> {
    let names = text.spans().filter(|(code, place)| is_name(code, place.clone()));
    let is_kept = |(code, place): &(&str, Range<usize>)| {
        let language =
            reading.languages.of_place(text, place.clone()).or(language).or_else(|| languages::of_path(code));
        !reading.languages.leaves_out(language)
    };
    names.filter(is_kept).map(|(code, _)| code.trim_end_matches("()").to_owned()).collect()
}

/// Whether it has the look of a test's name in some language.
pub fn is_test_name(text: &str) -> bool {
    let last =
        text.trim_end_matches("()").split('[').next().unwrap_or(text).rsplit([':', '.', '#']).next().unwrap_or(text);
    let rest = last.strip_prefix("test").or(last.strip_prefix("Test")).unwrap_or_default();
    let is_named = rest.starts_with(|it: char| it == '_' || it.is_uppercase());
    let is_member = ["Test.", "Tests.", "Test#", "tests::", ".py::"].iter().any(|owner| text.contains(owner));
    let is_one_word = !text.split(['"', '[']).next().unwrap_or(text).contains([' ', '*', '=']);
    (is_named || is_member) && is_one_word && may_be_test_name(text)
}

fn may_be_test_name(text: &str) -> bool {
    let is_file =
        !text.contains("::") && !text.contains(' ') && (languages::of_path(text).is_some() || text.ends_with('/'));
    let is_expression = text.contains("==") || text.starts_with("assert") || text.starts_with("expect(");
    !text.is_empty() && !is_file && !is_expression && !shell::is_bare_command(text)
}
