//! What the agent reads about one run of a list.

use std::collections::BTreeSet;

use super::{Task, TaskList};
use crate::lang;
use crate::model::files::{Files, Kind};
use crate::model::names::Names;
use crate::model::path::RepoPath;
use crate::model::text::clip;

const MOST_TITLES: usize = 12;
const MOST_DOCUMENTS: usize = 12;

/// The run's own text, the shared text, and the rest of the list in short.
pub fn of(list: &TaskList, position: usize, file: &str, documents: &[String]) -> [String; 3] {
    let group = &list.groups[position];
    let tasks: Vec<&Task> = group.tasks.iter().map(|it| &list.tasks[*it]).collect();
    let mut earlier: BTreeSet<_> = group.after.iter().copied().collect();
    for other in (0..position).rev() {
        if earlier.contains(&other) {
            earlier.extend(&list.groups[other].after);
        }
    }
    let title = |it: usize| list.groups[it].title.as_str();
    let ticked = list.tasks.iter().filter(|task| task.done).map(|task| task.title.as_str());
    let done: Vec<_> = ticked.chain(earlier.iter().copied().map(title)).collect();
    let others = (0..list.groups.len()).filter(|it| *it != position && !earlier.contains(it)).map(title);
    let left_out = list.tasks.iter().filter(|task| !task.done && !task.is_wanted()).map(|task| task.title.as_str());
    let no_change = if group.only_verifies { " It only verifies: if all is well, change nothing." } else { "" };
    let own = [
        format!("# {}", group.title),
        format!(
            "This is one part of the list in `{file}`. Do this part only.{no_change} Whatever the list says, do not tick its \
             boxes, edit or move it, or commit: that is done for you."
        ),
        list.layout.own(&tasks),
    ];
    let context = [
        section("Already done", &bullets(&done[done.len().saturating_sub(MOST_TITLES)..], done.len())),
        section("Not for you to do", &first_bullets(others.chain(left_out).collect())),
        section("Documents beside the list", &first_bullets(documents.iter().map(String::as_str).collect())),
    ];
    [joined(&own), section("What the list says for all its tasks", &list.layout.shared()), joined(&context)]
}

fn joined(parts: &[String]) -> String {
    parts
        .iter()
        .map(|part| part.trim_matches('\n').trim_end())
        .filter(|part| !part.is_empty())
        .collect::<Vec<_>>()
        .join("\n\n")
}

fn section(title: &str, text: &str) -> String {
    if text.trim().is_empty() { String::new() } else { format!("# {title}\n\n{}", text.trim()) }
}

fn first_bullets(all: Vec<&str>) -> String {
    bullets(&all[..all.len().min(MOST_TITLES)], all.len())
}

fn bullets(shown: &[&str], of: usize) -> String {
    let rest = (of > shown.len()).then(|| format!("- and {} more\n", of - shown.len()));
    shown.iter().map(|title| format!("- {}\n", clip(title, 100))).chain(rest).collect()
}

/// The documents in the list's directory. Among many, those that share the start of its name.
pub fn documents_beside(files: &dyn Files, list: &RepoPath) -> Vec<String> {
    let directory = list.parent().unwrap_or_default();
    let is_a_project = lang::is_project(files, &directory);
    let mut entries = files.list(&directory);
    entries.retain(|(path, kind)| match kind {
        Kind::File => path != list && Names("*.md *.txt *.rst").has(path.name()) && !lang::is_build_file(path),
        Kind::Directory => !is_a_project,
    });
    if entries.len() > MOST_DOCUMENTS {
        let stem =
            list.name().strip_suffix(list.extension()).unwrap_or_default().strip_suffix(b".").unwrap_or(list.name());
        entries.retain(|(path, _)| path.name().starts_with(stem));
    }
    // `tasks/tasks.json` has its requirements in the `docs/` beside that directory.
    let docs = directory.parent().filter(|it| !it.is_root() && directory.name() == b"tasks").map(|it| it.join("docs"));
    entries.extend(docs.filter(|it| files.exists(it)).map(|it| (it, Kind::Directory)));
    entries.iter().map(|(path, kind)| format!("`{path}{}`", if *kind == Kind::Directory { "/" } else { "" })).collect()
}
