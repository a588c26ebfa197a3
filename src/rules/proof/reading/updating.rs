//! Brings an old test file up to date with the renames, moves and removals in the source, and with nothing else.
//!
//! The result is run in place of the old file. So whatever else the change did to the tests is still put to the test.

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;

use super::source_names::{SourceNames, module_of};
use crate::lang::syntax::Source;
use crate::lang::syntax::outline::rewrite;
use crate::model::text::{find_word, is_in_a_word, words};

/// Every combination of this many replacements in one line is tried.
const MOST_CHOICES: usize = 6;
const SEPARATORS: [&str; 4] = [".", "/", "::", "\\"];

struct Replacement {
    range: Range<usize>,
    text: String,
    /// It is made even where the change's own lines do not show it.
    is_certain: bool,
}

fn without_spaces(line: &str) -> String {
    line.split_whitespace().collect()
}

pub struct Updater<'a> {
    pub names: &'a SourceNames,
    /// The lines of the changed files as they are now. They settle which uses of a word are uses of the renamed thing.
    new_lines: HashSet<String>,
}

impl<'a> Updater<'a> {
    pub fn new<'t>(names: &'a SourceNames, new_texts: impl Iterator<Item = &'t str>) -> Self {
        let lines = new_texts.filter(|_| names.has_renames()).flat_map(str::lines);
        Self { names, new_lines: lines.map(without_spaces).collect() }
    }

    pub fn renamed(&self, old: &Source) -> String {
        if !self.names.has_renames() || old.text.contains(['\0', char::REPLACEMENT_CHARACTER]) {
            return old.text.clone();
        }
        let strings = old.leaves(&old.whole()).filter(|(_, token)| token.contains('"'));
        let strings: Vec<_> =
            if old.is_readable() { strings.map(|(at, _)| at.clone()).collect() } else { vec![old.whole()] };
        let (mut text, mut start) = (String::new(), 0);
        for line in old.text.split_inclusive('\n') {
            let choices = self.replacements(line, |at| strings.iter().any(|it| it.contains(&(start + at))));
            let with = |is_made: &dyn Fn(usize) -> bool| {
                let made = choices.iter().enumerate().filter(|(at, _)| is_made(*at));
                rewrite(line, made.map(|(_, it)| (it.range.clone(), it.text.clone())).collect())
            };
            let combinations = if choices.len() <= MOST_CHOICES { 1 << choices.len() } else { 1 };
            let mut tried = (0..combinations).map(|bits: usize| with(&|at| at < MOST_CHOICES && bits >> at & 1 == 1));
            let shown = tried.find(|it| self.new_lines.contains(&without_spaces(it)));
            text += &shown.unwrap_or_else(|| with(&|at| choices[at].is_certain));
            start += line.len();
        }
        text
    }

    fn replacements(&self, line: &str, is_text: impl Fn(usize) -> bool) -> Vec<Replacement> {
        let mut found = Vec::new();
        for rename in &self.names.renames {
            for range in find_word(line, &rename.from).map(|at| at..at + rename.from.len()) {
                // In expected output, the word may just be a word.
                let ends_a_path =
                    line[..range.start].ends_with(['.', '"', '\'']) && line[range.end..].starts_with(['"', '\'']);
                if rename.is_named || !is_text(range.start) || ends_a_path {
                    found.push(Replacement { range, text: rename.to.clone(), is_certain: true });
                }
            }
        }
        if words(line).any(|word| self.names.added.contains(word)) {
            return found;
        }
        let mut paths = BTreeSet::new();
        for (from, to) in self.names.moves.iter().map(|it| it.difference()) {
            paths.extend(SEPARATORS.map(|separator| (from.join(separator), to.join(separator), separator)));
        }
        for (from, to, separator) in paths {
            let beside = find_word(line, &from).map(|at| at..at + from.len());
            let in_a_path =
                beside.filter(|it| line[..it.start].ends_with(separator) || line[it.end..].starts_with(separator));
            found.extend(in_a_path.map(|range| Replacement { range, text: to.clone(), is_certain: false }));
        }
        found
    }

    /// `old` without those assertions about something removed that `new` lacks, in the tests that keep others.
    pub fn without_removed_assertions(&self, old: &Source, new: &Source) -> String {
        let tests = [old, new].map(|source| source.tests(&Default::default()));
        let kept: HashSet<_> = new.assertions(&new.whole()).iter().map(|it| new.code(it)).collect();
        let remaining =
            tests[0].iter().filter(|old| tests[1].iter().any(|new| new.definition.name == old.definition.name));
        let mut cuts = Vec::new();
        for test in remaining {
            let is_cut = |range: &Range<usize>| {
                let code = old.code(range);
                let line = old.text[..range.start].rsplit('\n').next().unwrap_or_default();
                let is_a_statement = line.trim().is_empty() && code.first() != Some(&"if");
                is_a_statement && code.iter().any(|it| self.names.removed.contains(*it)) && !kept.contains(&code)
            };
            let (gone, others): (Vec<_>, Vec<_>) = old.assertions(&test.range).into_iter().partition(is_cut);
            cuts.extend(gone.into_iter().filter(|_| !others.is_empty()).map(|range| (range, String::new())));
        }
        rewrite(&old.text, cuts)
    }

    /// The helpers of `old` that use something removed and that `new` lacks, each with the name of that thing.
    pub fn removed_helpers(&self, old: &Source, new: &Source) -> Vec<(String, Range<usize>, &'a str)> {
        if self.names.removed.is_empty() {
            return Vec::new();
        }
        let (kept, tests) = (new.declarations(), old.tests(&Default::default()));
        let gone = old.declarations().into_iter().filter(|it| kept.iter().all(|kept| kept.name != it.name));
        let helpers = gone.filter(|it| {
            old.slice(&it.range) != it.name && !tests.iter().any(|test| it.range.contains(&test.range.start))
        });
        helpers
            .filter_map(|it| {
                let used = old.code(&it.range).into_iter().find_map(|token| self.names.removed.get(token))?;
                Some((it.name.to_owned(), it.range, used.as_str()))
            })
            .collect()
    }

    /// `old` with those imports of `new` that a move or a removal calls for. `sides` say where each has tests.
    ///
    /// `others` are the files that took some of its tests, and so have the imports for those.
    pub fn with_imports(
        &self,
        old: &Source,
        new: &Source,
        others: &[&Source],
        has_moved: bool,
        sides: [Vec<Range<usize>>; 2],
    ) -> String {
        let is_tests = |side: usize, at: usize| sides[side].iter().any(|it| it.contains(&at));
        let imports = |side, source: &Source| -> Vec<_> {
            source.imports().into_iter().filter(|it| is_tests(side, it.start)).collect()
        };
        let (before, after) = (imports(0, old), imports(1, new));
        let lacking = |ours: &Source,
                       own: &[Range<usize>],
                       theirs: &Source,
                       others: &[Range<usize>]|
         -> Vec<Range<usize>> {
            own.iter().filter(|it| others.iter().all(|other| theirs.code(other) != ours.code(it))).cloned().collect()
        };
        let used: HashSet<&str> =
            old.outside(&before).into_iter().filter(|(at, _)| is_tests(0, at.start)).map(|it| it.1).collect();
        let (mut left, mut reached, mut paths) = (self.names.removed.clone(), BTreeSet::new(), BTreeSet::new());
        let words_of = |parts: &[String]| parts.iter().flat_map(|it| words(it)).map(String::from).collect::<Vec<_>>();
        for (change, (from, to)) in self.names.moves.iter().map(|it| (it, it.difference())) {
            left.extend(words_of(&from).into_iter().chain(change.names.iter().cloned()));
            reached.extend(words_of(&to).into_iter().chain(change.names.iter().cloned()));
            paths.extend(words_of(&module_of(&change.to)));
        }

        let is_stale = |range: &Range<usize>| {
            let is_unused = words(old.slice(range)).last().is_some_and(|name| !used.contains(name));
            has_moved
                || words(old.slice(range)).any(|it| left.contains(it))
                || is_unused && !self.names.removed.is_empty()
        };
        let stale: Vec<_> = lacking(old, &before, new, &after).into_iter().filter(is_stale).collect();
        let known: HashSet<&str> = stale.iter().flat_map(|it| words(old.slice(it))).collect();
        let is_called_for = |import: &&str| {
            let all = || words(import);
            let could_hide = |word: &str| {
                let is_expected = known.contains(word) || reached.contains(word);
                used.contains(word) && !paths.contains(word) && (!is_expected || self.names.added.contains(word))
            };
            let only_narrows = all().all(|it| known.contains(it) || self.names.added.contains(it));
            (only_narrows || all().any(|it| reached.contains(it))) && !all().skip(1).any(could_hide)
        };

        let first = before.first().map_or(0, |it| it.start);
        let mut edits: Vec<_> =
            stale.iter().map(|it| (it.clone(), String::new())).chain([(first..first, String::new())]).collect();
        let mut offered: Vec<_> = lacking(new, &after, old, &before).iter().map(|it| new.slice(it)).collect();
        for other in others {
            for import in lacking(other, &other.imports(), old, &before).iter().map(|it| other.slice(it)) {
                if words(import).any(|it| reached.contains(it)) && !offered.contains(&import) {
                    offered.push(import);
                }
            }
        }
        for import in offered.into_iter().filter(is_called_for) {
            let shared =
                |place: &Range<usize>| words(old.slice(place)).filter(|it| words(import).any(|own| own == *it)).count();
            let nearest = stale.iter().max_by_key(|it| shared(it)).map(|it| old.slice(it));
            // The same import may stand in several tests.
            for (place, text) in edits.iter_mut().filter(|(place, _)| old.slice(place) == nearest.unwrap_or_default()) {
                let line = old.text[..place.start].rsplit('\n').next().unwrap_or_default();
                let gap = format!("\n{}", line.split(is_in_a_word).next().unwrap_or_default());
                *text = match (text.is_empty(), Range::is_empty(place)) {
                    (true, false) => import.to_owned(),
                    _ => format!("{import}{gap}{text}"),
                };
            }
        }
        rewrite(&old.text, edits)
    }
}
