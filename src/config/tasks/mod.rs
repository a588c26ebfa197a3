//! A list of tasks, as people and their tools write one.
//!
//! `headings`, `checkboxes` and `json` each read a family of formats into tasks. `groups` sorts the open tasks into runs,
//! `plans` gives each run its plan, and `marking` writes back that a task is done.

mod brief;
mod checkboxes;
mod groups;
mod headings;
mod json;
mod keys;
mod layout;
mod leftovers;
mod marking;
mod outline;
mod plans;
#[cfg(test)]
mod tests;
mod waits;
mod wording;

use std::collections::BTreeMap;
use std::ops::Range;

use super::source::{Document, Source};
use super::spec::{notes, title};
use crate::model::error::Problem;
use crate::model::list::GivenTask;
use crate::model::text::{clip, count, listed};
use layout::Layout;
pub use marking::mark_done;
use outline::Outline;
pub use plans::plans;

const MOST_TASKS: usize = 2000;
const MOST_RUNS: usize = 200;

#[derive(Clone, Debug, Default)]
pub struct TaskList {
    pub title: String,
    /// In file order.
    pub tasks: Vec<Task>,
    /// Each comes after all that it waits for.
    pub groups: Vec<TaskGroup>,
    /// What is left out, and why.
    pub notes: Vec<String>,
    /// The lines whose dependencies were read.
    wait_origins: Vec<String>,
    phases: Vec<Phase>,
    layout: Layout,
    /// Nobody would take the file for a single spec.
    is_plainly_a_list: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Task {
    pub title: String,
    pub done: bool,
    /// Why no run takes it though it is open, such as "optional".
    pub left_out: Option<String>,
    /// Direct waits, as indexes into the list's tasks.
    pub after: Vec<usize>,
    /// The paths that it names. They are for display, and bound nothing.
    pub files: Vec<String>,
    /// Finds the task again in a later version of the file, through [`TaskList::find`] or [`mark_done`].
    pub key: String,
    /// Its own number or name in the list, such as `T004`.
    id: Option<String>,
    /// Its own box, its parent's or all its leaves' are ticked, though another of its boxes may not be.
    is_ticked: bool,
    /// Its place in the file.
    at: usize,
    /// Its place in the layout's text.
    text: Range<usize>,
    /// For a task that is not written in Markdown, what the agent reads of it.
    rendered: Option<String>,
    criteria: Vec<String>,
    /// The title of what it stands under, and its own details. They tell two tasks of one title apart.
    context: [String; 2],
    phase: usize,
    /// Lower goes first.
    priority: i64,
    /// The changes that mark it done.
    marks: Vec<Edit>,
    only_verifies: bool,
}

/// The open tasks that make up one run.
#[derive(Clone, Debug, Default)]
pub struct TaskGroup {
    pub title: String,
    /// Each comes after all that it waits for, and otherwise in the list's own order.
    pub tasks: Vec<usize>,
    /// Direct waits, as indexes into the list's groups. They are seen through tasks that are done or left out.
    pub after: Vec<usize>,
    /// It needs no change.
    pub only_verifies: bool,
}

/// Tasks that the file puts together: a phase, a numbered group, a parent's leaves, or one task alone.
#[derive(Clone, Debug, Default)]
struct Phase {
    title: String,
    /// The change that ticks a parent's box.
    mark: Option<Edit>,
    /// It writes tests that a later phase makes pass.
    ends_red: bool,
}

/// New text for a part of the document that starts and ends with visible ASCII.
#[derive(Clone, Debug)]
struct Edit {
    range: Range<usize>,
    text: String,
}

impl Task {
    fn as_given(&self) -> GivenTask {
        GivenTask { title: self.title.clone(), key: self.key.clone(), open_steps: self.marks.len() }
    }

    fn quoted(&self) -> String {
        format!("\"{}\"", clip(&self.title, 60))
    }

    /// Whether a run takes it.
    fn is_wanted(&self) -> bool {
        !self.done && self.left_out.is_none()
    }
}

impl TaskList {
    /// The task that has this key, which may come from an earlier version of the file.
    pub fn find(&self, key: &str) -> Option<usize> {
        keys::find(&self.tasks, key)
    }

    fn add_alone(&mut self, task: Task, ends_red: bool) {
        self.phases.push(Phase { title: task.title.clone(), mark: None, ends_red });
        self.tasks.push(Task { phase: self.phases.len() - 1, ..task });
    }

    fn note(&mut self, document: &Document, at: usize, message: impl std::fmt::Display) {
        self.notes.push(format!("{}: {message}", document.origin(at)));
    }

    fn note_broken_states(&mut self, document: &Document, outline: &Outline) {
        if let Some((at, _)) = outline::lines(&outline.prose).find(|(_, line)| wording::allows_a_broken_state(line)) {
            let message = "this lets a task leave the project broken, but every run has to end green; \
                make such tasks the steps of one task";
            self.note(document, at, message);
        }
    }

    fn note_all(&mut self, document: &Document, why: &str, items: Vec<(usize, String)>) {
        self.notes.extend(notes::note(document, why, items, 0));
    }

    fn note_left_out(&mut self, document: &Document) {
        let mut by_reason = BTreeMap::<String, Vec<(usize, String)>>::new();
        for task in self.tasks.iter().filter(|task| !task.done) {
            if let Some(reason) = &task.left_out {
                by_reason.entry(reason.clone()).or_default().push((task.at, task.quoted()));
            }
        }
        for (reason, tasks) in by_reason {
            self.note_all(document, &format!("{} left out ({reason})", count(tasks.len(), "task")), tasks);
        }
    }
}

pub fn read(source: &Source) -> Result<TaskList, Problem> {
    let document = Document::of(source)?;
    let Parsed { mut list, waits } = parse(&document)?.swap_remove(0);
    if list.tasks.is_empty() {
        return Err(Problem::usage(format!("{} has no task", document.shown))
            .hint("write each as a heading, `### Task 1: title`, or as a box, `- [ ] title`")
            .hint("to run the file as one spec, leave out --tasks"));
    }
    if let Some(task) = list.tasks.get(MOST_TASKS) {
        let message = format!("a list may have {MOST_TASKS} tasks, and this has {}", list.tasks.len());
        return Err(document.problem(task.at, message).hint("split it, or move the finished tasks to another file"));
    }
    waits::fill(&document, &mut list, waits)?;
    list.note_left_out(&document);
    leftovers::note_marked_but_open(&document, &mut list);
    leftovers::note_repeats(&document, &mut list);
    list.groups = groups::of(&document, &mut list)?;
    leftovers::note_may_need_no_change(&document, &mut list);
    if list.groups.is_empty() {
        let problem = match list.tasks.iter().find(|task| !task.done) {
            Some(task) => document.problem(task.at, "there is no open task but those that are left out"),
            None => document.problem(list.tasks[0].at, "there is no open task: all are done"),
        };
        return Err(Problem { hints: list.notes, ..problem }
            .hint("add a task, open one again, or remove the mark that leaves it out"));
    }
    if title::is_generic(&list.title) {
        list.title = title::from_path(&document.shown);
    }
    if title::is_generic(&list.title) {
        list.title = listed(list.tasks.iter().map(|task| wording::subject(&task.title)), 1);
    }
    Ok(list)
}

/// How many tasks are open, if the file is plainly a list of several. A spec's acceptance boxes are no such list.
pub fn open_tasks(source: &Source) -> Option<usize> {
    let list = parse(&Document::of(source).ok()?).ok()?.swap_remove(0).list;
    let open = list.tasks.iter().filter(|task| task.is_wanted()).count();
    (list.is_plainly_a_list && list.tasks.len() > 1 && open > 0).then_some(open)
}

/// A list whose waits are still as the file writes them.
struct Parsed {
    list: TaskList,
    waits: waits::Written,
}

/// The list to run, and then any others that the file holds.
fn parse(document: &Document) -> Result<Vec<Parsed>, Problem> {
    if json::is_json(&document.text) {
        return json::read(document);
    }
    let outline = Outline::of(&document.text);
    let mut parsed = match headings::read(document, &outline)? {
        Some(parsed) => parsed,
        None => checkboxes::read(document, &outline)?,
    };
    let list = &mut parsed.list;
    list.title = outline.title().map(wording::list_title).unwrap_or_default();
    leftovers::note_outside_tasks(document, &outline, list);
    list.layout.divide(&document.text, &outline, &list.tasks);
    list.note_broken_states(document, &outline);
    keys::fill(&mut list.tasks, "");
    Ok(vec![parsed])
}
