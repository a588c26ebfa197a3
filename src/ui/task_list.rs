//! A file of tasks as `--dry-run` shows it: what is done, and the runs that the rest would be.

use std::collections::HashSet;

use serde_json::json;

use super::console::Console;
use super::theme::{self, paint, plain};
use super::{json, plan};
use crate::config::tasks::TaskList;
use crate::model::plan::Plan;
use crate::model::text::{self, count, one_line};

/// There is one plan for each of the list's groups.
pub fn show(list: &TaskList, plans: &[&Plan], console: Console) {
    if console.json {
        let tasks = list
            .tasks
            .iter()
            .map(|it| json!({"title": it.title, "done": it.done, "after": it.after, "files": it.files}));
        let runs = list.groups.iter().zip(plans).map(|(group, plan)| {
            let plan = json::plan(plan)["plan"].take();
            json!({"title": group.title, "tasks": group.tasks, "after": group.after, "only_verifies": group.only_verifies, "plan": plan})
        });
        let (tasks, runs) = (Vec::from_iter(tasks), Vec::from_iter(runs));
        return json::print(json!({"title": list.title, "tasks": tasks, "runs": runs, "notes": list.notes}));
    }
    let done = list.tasks.iter().filter(|task| task.done).count();
    let title = paint(theme::STRONG, one_line(&list.title));
    let mut lines =
        vec![format!("{title}: {}, {done} done; {} to go", count(list.tasks.len(), "task"), count(plans.len(), "run"))];
    // What several runs are told, from whichever line, is said once, for the list.
    let notes = || plans.iter().flat_map(|plan| &plan.notes);
    let mut seen = HashSet::new();
    let repeated: HashSet<_> = notes().map(|note| without_origin(note)).filter(|it| !seen.insert(*it)).collect();
    let mut unsaid = repeated.clone();
    let once = notes().filter(|note| unsaid.remove(without_origin(note)));
    lines.extend(list.notes.iter().chain(once).map(|note| plan::field("note", &plain(one_line(note)))));
    let describe = |plan: &&Plan| {
        let notes = plan.notes.iter().filter(|note| !repeated.contains(without_origin(note))).cloned().collect();
        plan::describe(&Plan { notes, ..(*plan).clone() }, false, true)
    };
    let described: Vec<_> = plans.iter().map(describe).collect();
    let is_shared = |line: &&String| described.iter().all(|lines| lines.contains(line));
    lines.extend(described.iter().take(1).flatten().filter(is_shared).cloned());
    for (number, (group, own)) in (1..).zip(list.groups.iter().zip(&described)) {
        lines.push(format!("\n{}", paint(theme::STRONG, format!("{number}. {}", one_line(&group.title)))));
        let after = text::listed(group.after.iter().map(|index| index + 1), usize::MAX);
        lines.extend((!after.is_empty()).then(|| plan::field("after", &after)));
        let titles = group.tasks.iter().map(|&index| one_line(&list.tasks[index].title));
        lines.extend(titles.filter(|title| *title != group.title).map(|title| plan::field("task", &plain(title))));
        lines.extend(group.only_verifies.then(|| plan::field("note", "it only verifies, so it needs no change")));
        lines.extend(own.iter().filter(|line| !is_shared(line)).cloned());
    }
    console.say(&lines.join("\n"));
}

fn without_origin(note: &str) -> &str {
    note.split_once(": ").filter(|(origin, _)| origin.ends_with(char::is_numeric)).map_or(note, |(_, rest)| rest)
}
