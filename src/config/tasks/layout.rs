//! Which text of a list belongs to all of its tasks, and which to some.

use std::collections::HashSet;
use std::ops::Range;

use super::outline::{Heading, Outline};
use super::{Task, wording};
use crate::config::source::Document;
use crate::model::text::one_line;

#[derive(Clone, Debug, Default)]
pub struct Layout {
    /// Markdown, line for line with the file.
    pub text: String,
    /// What a list in JSON says about all its tasks.
    pub description: String,
    /// Where the front matter ends.
    start: usize,
    /// Each belongs only to the tasks inside it: a task, a parent, or a section that holds some of the tasks.
    pub zones: Vec<Range<usize>>,
    pub parents: Vec<Range<usize>>,
    inner_fences: Vec<Range<usize>>,
    /// The fenced blocks that name a language.
    code: Vec<Range<usize>>,
    /// The words of the headings over tasks, since "Protected files" there names work and no limit.
    misleading: Vec<Range<usize>>,
    /// The shared sections that give the commands for every task.
    validation: Vec<Range<usize>>,
    lines: usize,
}

impl Layout {
    pub fn divide(&mut self, text: &str, outline: &Outline, tasks: &[Task]) {
        (self.text, self.start) = (text.to_owned(), outline.start);
        self.zones = tasks.iter().map(|task| task.text.clone()).chain(self.parents.drain(..)).collect();
        self.inner_fences.clone_from(&outline.inner_fences);
        self.code = outline.fences.iter().filter(|it| it.has_language).map(|it| it.range.clone()).collect();
        let before = |at: usize| tasks.partition_point(|task| task.at < at);
        let kind = |heading: &Heading| (heading.level, outline.words(heading).split(' ').next().unwrap_or_default());
        let holds_some =
            |it: &&Heading| (1..tasks.len()).contains(&(before(it.section.end) - before(it.section.start)));
        let has_files = |heading: &Heading| text[heading.section.clone()].contains("Files:");
        let mut seen = HashSet::new();
        let parts: HashSet<_> =
            outline.headings.iter().filter(holds_some).map(kind).filter(|it| !seen.insert(*it)).collect();
        for heading in &outline.headings {
            let (earlier, words) = (before(heading.section.start), outline.words(heading));
            let starts_a_task = tasks.get(earlier).is_some_and(|task| task.at == heading.section.start);
            match before(heading.section.end) - earlier {
                0 if wording::gives_commands(words, earlier == 0) => self.validation.push(heading.section.clone()),
                // Tasks of level 3 often follow such a section with no heading of their own between.
                1.. if !starts_a_task && wording::gives_commands(words, false) && !wording::is_numbered(words) => {
                    self.validation.push(heading.section.start..tasks[earlier].at);
                    self.misleading.push(heading.title.clone());
                }
                // "Part D" beside "Part A" is other work, though no task was read in it, and says nothing for all.
                0 if earlier > 0 && has_files(heading) && parts.contains(&kind(heading)) => {
                    self.zones.push(heading.section.clone())
                }
                0 => {}
                held => {
                    self.misleading.push(heading.title.clone());
                    self.zones.extend((held < tasks.len()).then(|| heading.section.clone()));
                }
            }
        }
        self.validation.retain(|section| !self.zones.iter().any(|zone| zone.contains(&section.start)));
    }

    /// Adds a string of a JSON file as a bullet, on the line that it has there.
    pub fn add_at_line(&mut self, document: &Document, at: usize, sentence: &str) {
        while document.below(0, self.lines + 1) <= at && document.below(0, self.lines + 1) > 0 {
            self.lines += 1;
            self.text.push('\n');
        }
        let bullet = if self.text.ends_with(' ') { "" } else { "- " };
        let lines = sentence.lines().map(|line| line.trim().trim_start_matches("- ").trim_end_matches('.'));
        let lines: Vec<_> = lines.filter(|line| !line.is_empty()).map(one_line).collect();
        self.text += &format!("{bullet}{}. ", lines.join(". "));
    }

    /// The front matter alone, or with the sections of validation commands.
    pub fn for_checks(&self, with_sections: bool) -> String {
        let mut kept = vec![false; self.text.len()];
        kept[..self.start].fill(true);
        self.validation.iter().filter(|_| with_sections).for_each(|it| kept[it.clone()].fill(true));
        self.line_for_line(&kept)
    }

    /// The text of these tasks, for the spec reader.
    pub fn for_limits(&self, tasks: &[&Task], with_shared: bool) -> String {
        let mut kept = if with_shared { self.seen_by(tasks) } else { self.owned_by(tasks) };
        self.misleading.iter().chain(&self.inner_fences).for_each(|it| kept[it.clone()].fill(false));
        self.line_for_line(&kept)
    }

    /// The text of these tasks and the shared text, with all their headings.
    pub fn for_leftovers(&self, tasks: &[&Task]) -> String {
        let mut kept = self.seen_by(tasks);
        self.inner_fences.iter().for_each(|it| kept[it.clone()].fill(false));
        self.line_for_line(&kept)
    }

    pub fn shared(&self) -> String {
        let mut kept = self.seen_by(&[]);
        kept[..self.start].fill(false);
        self.description.clone() + &self.joined(&kept)
    }

    /// These tasks, with what their phase or parent says.
    pub fn own(&self, tasks: &[&Task]) -> String {
        let rendered: String = tasks.iter().filter_map(|task| task.rendered.as_deref()).collect();
        if !rendered.is_empty() {
            return rendered;
        }
        self.joined(&self.owned_by(tasks))
    }

    pub fn lines_of_code(&self, tasks: &[&Task]) -> usize {
        let own = self.code.iter().filter(|block| tasks.iter().any(|task| task.text.contains(&block.start)));
        own.map(|block| self.text[block.clone()].lines().count().saturating_sub(2)).sum()
    }

    fn owned_by(&self, tasks: &[&Task]) -> Vec<bool> {
        self.seen_by(tasks).into_iter().zip(self.seen_by(&[])).map(|(seen, is_shared)| seen && !is_shared).collect()
    }

    /// For each byte, whether it is shared or belongs to one of these tasks.
    fn seen_by(&self, tasks: &[&Task]) -> Vec<bool> {
        let mut kept = vec![true; self.text.len()];
        let others = self.zones.iter().filter(|zone| !tasks.iter().any(|task| zone.contains(&task.text.start)));
        others.for_each(|zone| kept[zone.clone()].fill(false));
        kept
    }

    /// The stretches of the text, each with whether it is kept.
    fn stretches<'a>(&'a self, kept: &'a [bool]) -> impl Iterator<Item = (bool, &'a str)> {
        let mut at = 0;
        std::iter::from_fn(move || {
            let is_kept = *kept.get(at)?;
            let end = kept[at..].iter().position(|it| *it != is_kept).map_or(kept.len(), |length| at + length);
            Some((is_kept, &self.text[std::mem::replace(&mut at, end)..end]))
        })
    }

    fn joined(&self, kept: &[bool]) -> String {
        let mut joined = String::new();
        for (_, text) in self.stretches(kept).filter(|(is_kept, _)| *is_kept) {
            joined += if joined.ends_with("\n\n") { text.trim_start_matches('\n') } else { text };
        }
        joined
    }

    /// Blank lines stand for the rest, so that origins keep the file's line numbers. An empty spec would be refused.
    fn line_for_line(&self, kept: &[bool]) -> String {
        let part = |(is_kept, text): (bool, &str)| {
            if is_kept { text.to_owned() } else { "\n".repeat(text.matches('\n').count()) }
        };
        self.stretches(kept).map(part).collect::<String>() + "\n\n# Tasks\n"
    }
}
