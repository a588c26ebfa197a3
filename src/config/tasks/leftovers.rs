//! What a list holds beside its tasks, and the tasks that may not be as open as they were read.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::LazyLock;

use regex::{Regex, regex};

use super::outline::{Outline, lines};
use super::wording::{self, pattern};
use super::{Task, TaskList};
use crate::config::source::Document;
use crate::model::text::clip;

const NOT_FOR_THE_AGENT: &str = "manual|manually|human|by hand|outside this repo|follow up|separate pr|separate prs";

/// Whatever has the form of work and lies in no task: an open box, an item, a row or a heading. What leads up to
/// the tasks of a numbered list is only their context.
pub fn note_outside_tasks(document: &Document, outline: &Outline, list: &mut TaskList) {
    static ITEM: LazyLock<Regex> = LazyLock::new(|| pattern(r"^ {0,3}(?:(?:[-*+•]|[0-9]+[.)]) +|\|)(\[[xX]\])?"));
    let mut is_in_a_task = vec![false; outline.prose.len() + 1];
    let tasks_before = |at: usize| list.tasks.partition_point(|task| task.at < at);
    // An open parent is done by its leaves only if one of them is run.
    let is_covered = |parent: &&Range<usize>| {
        outline.boxes_in(parent).first().is_some_and(|it| it.is_ticked)
            || list.tasks[tasks_before(parent.start)..tasks_before(parent.end)].iter().any(Task::is_wanted)
    };
    let parts = list.tasks.iter().map(|task| &task.text).chain(list.layout.parents.iter().filter(is_covered));
    parts.for_each(|part| is_in_a_task[part.clone()].fill(true));
    let heading_of = |at: usize| outline.headings.partition_point(|it| it.section.start <= at).checked_sub(1);
    let first = list.tasks.first().filter(|task| task.id.is_some()).and_then(|task| heading_of(task.at));
    let (mut open, mut others) = (Vec::new(), Vec::new());
    for (at, line) in lines(&outline.prose).filter(|(at, _)| !is_in_a_task[*at]) {
        let position = heading_of(at);
        let title = outline.sections(position).next().map_or("", |(_, title)| title);
        let section = position.map(|it| &outline.headings[it].section);
        let next_task = |from: usize| list.tasks.get(tasks_before(from));
        let bare = section.filter(|section| next_task(section.start).is_none_or(|task| task.at >= section.end));
        let own = wording::undecorated(line.trim_start_matches(['-', ' ']));
        let words = if bare.is_some() && !title.is_empty() { title } else { own };
        let item = (at, format!("\"{}\"", clip(&wording::plain(words), 40)));
        let is_item = ITEM.captures(line).is_some_and(|found| found.get(1).is_none());
        let is_title = bare.is_some_and(|it| it.start == at) || line.starts_with("**") && wording::is_numbered(line);
        if outline.boxes_in(&(at..at + 1)).iter().any(|it| !it.is_ticked) {
            open.push(item);
        } else if (is_item || is_title)
            && (position >= first || wording::is_numbered(title))
            && !wording::gives_commands(title, false)
        {
            others.push(item);
        }
    }
    list.note_all(document, "in no task, so no run is made for it", [open, others].concat());
}

/// Open tasks with a mark or a status that people also use for what is done or put off.
pub fn note_marked_but_open(document: &Document, list: &mut TaskList) {
    static MARK: LazyLock<Regex> = LazyLock::new(|| {
        let states = "DONE|COMPLETED?|FIXED|SKIP(?:PED)?|DEFERRED|CANCELL?ED|OPTIONAL|BLOCKED|OBSOLETE|SUPERSEDED|N/A";
        // "(completed or failed)" is no status.
        let end = r"(?:\s*(?:[^\w\s/|]|\d|$)| (?:in|on|by|to|as|if|via|for|per|until|already|because)\b)";
        pattern(&format!(
            r"[✅✓✔❌⏸⛔🚫]|^Optional\b|^\W*\[[~/!?>-]\]|\b(?:{states})\b|(?i:status\W*:\W*(?:{states})\b|(?:[(\[—–] ?|\s- )(?:{states}){end})"
        ))
    });
    let is_a_status = |line: &str| {
        let is_labelled = regex!(r"(?i-u)^(status|([\w.]+ ){1,3}status[* ]*:)").is_match(wording::undecorated(line));
        is_labelled && (MARK.is_match(line) || wording::says(line, "done|implemented") || wording::may_be_put_off(line))
    };
    let is_marked = |task: &&Task| {
        let own = document.text[task.at..].lines().next().filter(|_| task.rendered.is_none());
        let aside = task.title.split_once(['(', '[']).map_or("", |(_, aside)| aside);
        let phase_aside = task.context[0].split_once(['(', '[']).map_or("", |(_, aside)| aside);
        task.is_ticked
            || own.into_iter().chain([task.title.as_str(), task.context[0].as_str()]).any(|it| MARK.is_match(it))
            || task.context[1].lines().any(is_a_status)
            || [aside, &task.context[0]].iter().any(|it| wording::may_be_put_off(it))
            || [aside, phase_aside].iter().any(|it| wording::says(it, NOT_FOR_THE_AGENT))
    };
    let marked = list.tasks.iter().filter(|task| task.is_wanted()).filter(is_marked).map(|it| (it.at, it.quoted()));
    let markdown = if list.tasks[0].rendered.is_none() { &document.text[..] } else { "" };
    let is_in_a_task = |at: &usize| list.tasks.iter().any(|task| task.text.contains(at));
    let of_the_list = lines(markdown).find(|(at, line)| is_a_status(line) && !is_in_a_task(at));
    let of_the_list = of_the_list.map(|(at, line)| (at, format!("\"{}\"", clip(&wording::plain(line), 40))));
    let marked = of_the_list.into_iter().chain(marked).collect();
    list.note_all(document, "run as open, though it has a mark or a status", marked);
}

/// A recap at the end may list `T004` again, but ids may also start again under each heading.
pub fn note_repeats(document: &Document, list: &mut TaskList) {
    let mut seen = HashSet::new();
    let repeats = list.tasks.iter().filter(|it| it.id.is_some() && !seen.insert((&it.id, &it.title)) && it.is_wanted());
    let repeats = repeats.map(|it| (it.at, it.quoted())).collect();
    list.note_all(document, "run, though an earlier task has its id and title", repeats);
}

/// Runs that are taken for work, though each of their tasks may only be something to try.
pub fn note_may_need_no_change(document: &Document, list: &mut TaskList) {
    let may_verify = |it: &usize| list.tasks[*it].only_verifies || wording::may_only_verify(&list.tasks[*it].title);
    let runs = list.groups.iter().filter(|run| !run.only_verifies && run.tasks.iter().all(may_verify));
    let runs = runs.map(|run| (list.tasks[run.tasks[0]].at, format!("\"{}\"", clip(&run.title, 60)))).collect();
    list.note_all(document, "may only verify, but is taken for work, so it asks if nothing changes", runs);
}
