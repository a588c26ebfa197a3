//! Lists in which a task is a box: numbered lines in phases, parents with their leaves, or a plain checklist.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;

use super::outline::{Checkbox, Outline, has_box, lines};
use super::waits::{Wait, Wave, Written};
use super::wording::{self, pattern, says};
use super::{Parsed, Phase, Task, TaskList};
use crate::config::source::Document;
use crate::model::error::Problem;

/// `T001`, `2.1` or `2.`
static ID: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^(?:~~)?(?:\[P\] )?(?:Task )?\[?(?:(T-?[0-9]+(?:[.-]?[0-9A-Za-z]+)*|[0-9]+[a-z]?(?:\.[0-9]+[a-z]?)+)\]?[.:)]?|([0-9]+[a-z]?)[.):])(\*)?(?:\s+|$)",
    )
});
static TAG: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(?:\[P\]|\(P\)|\[US[0-9][^\]]*\]|[—–-] )\s*"));
static DEPENDS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?im)(?:[(\[]|^[ \t*_+-]*)(?:depends(?: on)?|dependencies|blocked by)[:*_ ]+(?:tasks? )?((?:T-?)?[0-9][^)\]\n]*)[)\]]?",
    )
});
static IDS: LazyLock<Regex> = LazyLock::new(|| {
    let id = r"((?:T-?)?[0-9]+[a-z]?(?:\.[0-9]+[a-z]?)*)";
    pattern(&format!(r"^(?:[\s,&+]|and )*{id}(?:\s*(?:[–—-]|\.\.|to |through )\s*{id})?(?:\b|_)"))
});

/// Boxes under such a heading say when the work is good, or explain the marks.
const NO_TASKS: &str = "acceptance criteria|success criteria|exit criteria|completion criteria|definition of done|done when|\
    validation checklist|verification checklist|review checklist|success metrics|legend";

/// A box at the top of its list, or a leaf under one.
struct Line<'a> {
    checkbox: &'a Checkbox,
    id: Option<String>,
    /// Without its id and tags.
    words: String,
    is_parallel: bool,
    is_optional: bool,
    is_struck: bool,
}

impl<'a> Line<'a> {
    fn of(outline: &Outline, checkbox: &'a Checkbox) -> Self {
        let whole = wording::plain(&outline.prose[checkbox.words.clone()]);
        let found = ID.captures(&whole);
        let id = found.as_ref().and_then(|found| found.get(1).or(found.get(2))).map(|id| id.as_str().to_owned());
        let mut rest = &whole[found.as_ref().map_or(0, |found| found[0].len())..];
        while let Some(tag) = TAG.find(rest) {
            rest = &rest[tag.end()..];
        }
        let lead = &whole[..whole.len() - rest.len()];
        Self {
            checkbox,
            id,
            words: rest.trim_end_matches(" (P)").replace("~~", ""),
            is_parallel: lead.contains("[P]") || lead.contains("(P)") || rest.ends_with(" (P)"),
            is_optional: checkbox.is_optional || found.is_some_and(|found| found.get(3).is_some()),
            is_struck: whole.starts_with("~~") || rest.starts_with("~~"),
        }
    }

    /// The `2` of `2.1`.
    fn major(&self) -> Option<&str> {
        self.id.as_ref()?.split_once('.').map(|(major, _)| major).filter(|major| !major.starts_with('T'))
    }

    fn has_whole_number(&self) -> bool {
        self.id.as_ref().is_some_and(|id| !id.contains(['.', 'T']))
    }

    fn put_off(&self) -> Option<&'static str> {
        (self.is_optional.then_some("optional"))
            .or(self.is_struck.then_some("struck out"))
            .or_else(|| wording::left_out(&self.words))
    }
}

/// A line, and the leaves that are the tasks in its stead.
struct Branch<'a> {
    top: Line<'a>,
    leaves: Vec<Line<'a>>,
}

pub fn has_id(outline: &Outline, checkbox: &Checkbox) -> bool {
    Line::of(outline, checkbox).id.is_some()
}

pub fn read(document: &Document, outline: &Outline) -> Result<Parsed, Problem> {
    for fence in outline.fences.iter().filter(|fence| !fence.is_closed) {
        if let Some((at, _)) = lines(&document.text[fence.range.clone()]).find(|(_, line)| has_box(line)) {
            return Err(fence.hides_a_task(document, fence.range.start + at));
        }
    }
    let branches = branches(outline);
    let is_in_a_step =
        |line: &Line| outline.sections(line.checkbox.heading).any(|(_, title)| wording::is_a_step(title));
    let numbered: Vec<_> =
        branches.iter().map(|it| &it.top).filter(|top| top.id.is_some() || is_in_a_step(top)).collect();
    let is_numbered = numbered.len() * 2 > branches.len();
    let is_task = |Branch { top, .. }: &&Branch| {
        let titles = || outline.sections(top.checkbox.heading).map(|(_, title)| title);
        let is_a_criterion = titles().any(|title| says(title, NO_TASKS));
        let is_in_a_phase =
            || titles().any(is_a_phase) || numbered.iter().any(|it| it.checkbox.heading == top.checkbox.heading);
        match top.id {
            Some(_) => !is_a_criterion || !top.has_whole_number(),
            None => !is_a_criterion && (!is_numbered || is_in_a_phase()),
        }
    };
    let is_grouped = is_numbered && numbered.iter().any(|top| !top.has_whole_number());
    let mut reader = Reader { outline, list: TaskList::default(), waits: Written::default(), phases: HashMap::new() };
    branches.iter().filter(is_task).for_each(|branch| reader.add(branch, is_grouped));
    reader.find_red_phases();
    let Reader { mut list, mut waits, .. } = reader;
    let mut titles = outline.title().into_iter().chain(document.shown.rsplit('/').next());
    list.is_plainly_a_list = (is_numbered && numbered.iter().any(|top| top.id.is_some()))
        || titles.any(|title| says(&title.replace('_', " "), "todo|to do|tasks|task list|backlog|fix plan"));
    waits.waves = waves(document, outline)?;
    Ok(Parsed { list, waits })
}

/// `2.1` is a leaf of `2.` whether or not it is indented under it. Any other nested box is a step of its task.
fn branches(outline: &Outline) -> Vec<Branch<'_>> {
    let (mut branches, mut top) = (Vec::<Branch>::new(), None);
    for (position, checkbox) in outline.boxes.iter().enumerate() {
        let line = Line::of(outline, checkbox);
        let is_nested = checkbox.parent.is_some();
        let is_its_leaf = |branch: &&mut Branch| {
            let is_in_last_leaf =
                branch.leaves.last().is_some_and(|it| it.checkbox.item.contains(&checkbox.item.start));
            let is_child = is_nested && checkbox.parent == top && (line.major().is_some() || !branch.leaves.is_empty());
            let follows = line.major().is_some() && line.major() == branch.top.id.as_deref();
            branch.top.has_whole_number() && !is_in_last_leaf && (is_child || follows)
        };
        if let Some(branch) = branches.last_mut().filter(is_its_leaf) {
            branch.leaves.push(line);
        } else if !is_nested && !line.words.is_empty() {
            branches.push(Branch { top: line, leaves: Vec::new() });
            top = Some(position);
        }
    }
    branches
}

struct Reader<'a> {
    outline: &'a Outline,
    list: TaskList,
    waits: Written,
    /// By heading, and by the first part of the ids under it.
    phases: HashMap<(Option<usize>, Option<String>), usize>,
}

impl Reader<'_> {
    fn add(&mut self, Branch { top, leaves }: &Branch, is_grouped: bool) {
        if let Some(last) = leaves.last() {
            let own_end = leaves[0].checkbox.item.start.min(top.checkbox.item.end).max(top.checkbox.words.end);
            let mut details = self.outline.prose[top.checkbox.words.end..own_end].lines();
            // A parent's steps only sum up indented leaves. If the leaves are flat or left out, the steps are work.
            // A line in italics only points to the requirements.
            let are_flat = leaves.iter().all(|leaf| leaf.checkbox.parent.is_none());
            let is_a_task = (are_flat || leaves.iter().all(|leaf| leaf.put_off().is_some()))
                && details.any(|line| line.trim_start_matches([' ', '\t', '-', '*', '+']).starts_with(|it| it != '_'));
            let (phase, mark) = (self.list.phases.len(), top.checkbox.tick().filter(|_| !is_a_task));
            self.list.phases.push(Phase { title: top.words.clone(), mark, ends_red: false });
            self.list.layout.parents.push(top.checkbox.item.start..last.checkbox.item.end.max(top.checkbox.item.end));
            if is_a_task {
                self.add_task(top, own_end, None, phase);
                let looks_done = leaves.iter().all(|leaf| leaf.checkbox.is_ticked);
                self.list.tasks.last_mut().into_iter().for_each(|parent| parent.is_ticked |= looks_done);
            }
            return leaves.iter().for_each(|leaf| self.add_task(leaf, leaf.checkbox.item.end, Some(top), phase));
        }
        let next = self.list.phases.len();
        let (phase, title) = match is_grouped && !top.has_whole_number() {
            true => {
                let (heading, major) = self.phase_of(top);
                let title = self.outline.sections(heading).next().filter(|_| major.is_none()).map(|(_, title)| title);
                (*self.phases.entry((heading, major)).or_insert(next), title.map_or(top.words.clone(), wording::plain))
            }
            false => (next, top.words.clone()),
        };
        if phase == next {
            self.list.phases.push(Phase { title, ..Phase::default() });
        }
        self.add_task(top, top.checkbox.item.end, None, phase);
    }

    /// The heading of a line's phase: the one with its number, else the outermost with any, else the nearest.
    /// Where that heading holds `1.1` as well as `2.1`, the first part of the id divides it.
    fn phase_of(&self, line: &Line) -> (Option<usize>, Option<String>) {
        let numbered = || self.outline.sections(line.checkbox.heading).filter(|(_, title)| is_a_phase(title));
        let has_its_number = |(_, title): &(usize, &str)| {
            let number = title.split(|it: char| !it.is_ascii_digit() && it != '.').find(|part| !part.is_empty());
            line.major().is_some() && number.map(|it| it.trim_end_matches('.')) == line.major()
        };
        let step = || numbered().find(|(_, title)| line.id.is_none() && wording::is_a_step(title));
        if let Some((heading, _)) = numbered().find(has_its_number).or_else(step).or(numbered().last()) {
            return (Some(heading), None);
        }
        let boxes = line
            .checkbox
            .heading
            .map_or(&self.outline.boxes[..], |it| self.outline.boxes_in(&self.outline.headings[it].section));
        let majors = [boxes.first(), boxes.last()].map(|it| Line::of(self.outline, it?).major().map(String::from));
        (line.checkbox.heading, line.major().filter(|_| majors[0] != majors[1]).map(String::from))
    }

    /// `end` is where its own text ends.
    fn add_task(&mut self, line: &Line, end: usize, parent: Option<&Line>, phase: usize) {
        let (outline, checkbox) = (self.outline, line.checkbox);
        let text = checkbox.item.start..end;
        let (boxes, details) = (outline.boxes_in(&text), &outline.prose[checkbox.words.end..end]);
        let titles = || outline.sections(checkbox.heading).map(|(_, title)| title);
        let is_filed_as_done = titles().any(wording::is_for_finished_tasks);
        let mut wait = Wait {
            is_parallel: line.is_parallel,
            stands_apart: is_filed_as_done,
            scope: checkbox.heading,
            ..Wait::default()
        };
        let mut title = line.words.clone();
        for (text, at) in [(line.words.as_str(), checkbox.item.start), (details, checkbox.words.end)] {
            for found in DEPENDS.captures_iter(text).filter(|_| line.id.is_some()) {
                let at = if at == checkbox.item.start { at } else { at + found.get(1).map_or(0, |it| it.start()) };
                if add_dependencies(&mut wait, &found[1], line, at) {
                    title = wording::plain(&title.replace(&found[0], ""));
                }
            }
        }
        let left_out = (line.put_off().or(parent.and_then(Line::put_off)))
            .or_else(|| titles().find_map(wording::put_off))
            .or(is_filed_as_done.then_some("listed as finished"));
        let is_its_own_phase = self.list.phases[phase].title == line.words;
        if is_its_own_phase {
            self.list.phases[phase].title.clone_from(&title);
        }
        let section =
            if is_its_own_phase { titles().next().unwrap_or_default() } else { &self.list.phases[phase].title };
        self.waits.tasks.push(wait);
        self.list.tasks.push(Task {
            done: checkbox.is_ticked && boxes.iter().all(|it| it.is_ticked || it.is_optional),
            is_ticked: checkbox.is_ticked || parent.is_some_and(|it| it.checkbox.is_ticked),
            left_out: left_out.map(String::from),
            files: wording::paths(&outline.prose[checkbox.words.start..end]),
            id: line.id.clone(),
            at: checkbox.item.start,
            text,
            context: [section.to_owned(), details.to_owned()],
            phase,
            marks: boxes.iter().filter_map(Checkbox::tick).collect(),
            only_verifies: wording::only_verifies(&title, details, section),
            title,
            ..Task::default()
        });
    }

    fn find_red_phases(&mut self) {
        let TaskList { tasks, phases, .. } = &mut self.list;
        for tasks in tasks.chunk_by(|one, other| one.phase == other.phase) {
            let phase = &mut phases[tasks[0].phase];
            let says_so = |task: &Task| wording::says_tests_fail(&self.outline.prose[task.text.clone()]);
            let heading = self.outline.boxes_in(&(tasks[0].at..usize::MAX)).first().and_then(|it| it.heading);
            let is_test_first = self.outline.sections(heading).any(|(_, it)| wording::says(it, "tdd|test first"));
            let only_tests = tasks.iter().all(|it| wording::is_about_tests(&it.title));
            phase.ends_red = wording::is_titled_red(&phase.title)
                || only_tests && (tasks.iter().any(says_so) || is_test_first && wording::is_about_tests(&phase.title));
        }
    }
}

/// Such as "Phase 2: Payments", in any language.
fn is_a_phase(heading: &str) -> bool {
    static NAMED: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[^:：0-9]{1,12}[0-9][^:： ]*\s*[:：]"));
    wording::is_numbered(heading) || NAMED.is_match(heading)
}

/// Reads `T002, T004-T006`. Returns whether the text is nothing but ids.
fn add_dependencies(wait: &mut Wait, text: &str, line: &Line, at: usize) -> bool {
    let is_lettered = line.id.as_ref().is_some_and(|id| id.starts_with('T'));
    let (mut rest, mut named) = (text, Vec::new());
    while let Some(found) = IDS.captures(rest).filter(|found| found[1].starts_with('T') == is_lettered) {
        named.push((found[1].to_owned(), found.get(2).map(|last| last.as_str().to_owned()), at));
        rest = &rest[found[0].len()..];
    }
    let is_only_ids = !named.is_empty() && !rest.contains(char::is_alphanumeric);
    // "depends on 2 things" names no task.
    if is_only_ids || is_lettered {
        wait.named.extend(named);
    }
    wait.replaces_order |= is_only_ids && !line.is_parallel;
    is_only_ids
}

/// The `waves` of a JSON block, in order.
fn waves(document: &Document, outline: &Outline) -> Result<Vec<Wave>, Problem> {
    let is_graph =
        |text: &str| text.lines().nth(1).is_some_and(|it| it.trim().starts_with('{')) && text.contains("\"waves\"");
    let is_in_a_task = |at: &usize| {
        outline.boxes.iter().any(|it| it.item.contains(at) && it.item.end < outline.prose.trim_end().len())
    };
    let mut blocks = outline.fences.iter().map(|fence| (fence.range.start, &document.text[fence.range.clone()]));
    let Some((at, block)) = blocks.find(|(at, block)| is_graph(block) && !is_in_a_task(at)) else {
        return Ok(Vec::new());
    };
    let inside = block.find('{').unwrap_or(0)..block.rfind('}').map_or(block.len(), |end| end + 1);
    let value = super::json::parse(document, at + inside.start..at + inside.end.max(inside.start))?;
    let waves = value.as_object().and_then(|graph| graph.get_array("waves")).into_iter().flat_map(|it| &it.elements);
    let ids = |wave: &jsonc_parser::ast::Value| {
        let tasks = wave.as_array().or_else(|| wave.as_object()?.get_array("tasks"));
        let ids = tasks.into_iter().flat_map(|it| &it.elements).filter_map(super::json::id);
        ids.map(|(id, place)| (id.trim_end_matches(['*', '.']).to_owned(), at + inside.start + place)).collect()
    };
    Ok(waves.map(ids).collect())
}
