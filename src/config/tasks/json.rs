//! Lists in JSON: stories that each have `passes`, and tasks that each have a `status`, perhaps under tags.

use std::ops::Range;

use jsonc_parser::ast::{Array, Object, ObjectProp, Value};
use jsonc_parser::common::Ranged;

use super::waits::{Wait, Written};
use super::{Edit, Parsed, Task, TaskList, keys, wording};
use crate::config::settings::unique;
use crate::config::source::Document;
use crate::model::error::Problem;
use crate::model::names::Names;
use crate::model::text::{count, listed, one_line};

const LISTS: [&str; 5] = ["userStories", "user_stories", "stories", "tasks", "master"];
const DEPENDENCIES: [&str; 5] = ["dependencies", "dependsOn", "depends_on", "blockedBy", "blocked_by"];
const CRITERIA: [&str; 2] = ["acceptanceCriteria", "acceptance_criteria"];
/// Fields that say nothing about the work.
const BOOKKEEPING: Names = Names(
    "id title priority passes status branchName metadata createdAt updatedAt parentId parentTaskId complexity recommendedSubtasks expansionPrompt",
);
/// Fields that are read as a spec's prose is.
const READ: Names = Names("project name description details notes subtasks acceptanceCriteria acceptance_criteria");
const DONE: Names = Names("done completed complete closed passed");
const OPEN: Names = Names("pending in-progress open todo to-do ready not-started failed");

/// A Markdown file may start with a link or a box, but not with `[{`.
pub fn is_json(text: &str) -> bool {
    let comments: usize = text.split_inclusive('\n').take_while(|line| line.starts_with("//")).map(str::len).sum();
    let text = text[comments..].trim_start();
    text.strip_prefix('[').map_or(text.starts_with('{'), |rest| rest.trim_start().starts_with('{'))
}

/// The places in the value count from the start of `range`.
pub fn parse(document: &Document, range: Range<usize>) -> Result<Value<'_>, Problem> {
    let invalid = |at: usize, why: &dyn std::fmt::Display| {
        document
            .problem(range.start + at, format!("this is not valid JSON: {why}"))
            .hint("mend it there, or just above")
    };
    let parsed = jsonc_parser::parse_to_ast(&document.text[range.clone()], &Default::default(), &Default::default());
    parsed.map_err(|error| invalid(error.range().start, error.kind()))?.value.ok_or_else(|| invalid(0, &"it is empty"))
}

/// An id, whether it is written as a number or as a string, and its place.
pub fn id(value: &Value) -> Option<(String, usize)> {
    let text = value.as_string_lit().map(|it| it.value.trim()).or(value.as_number_lit().map(|it| it.value))?;
    Some((text.to_owned(), value.start()))
}

/// One list for each tag. First comes the one to run: `master` while it has open tasks, else the first that has.
pub fn read(document: &Document) -> Result<Vec<Parsed>, Problem> {
    let root = parse(document, 0..document.text.len())?;
    let mut lists = Vec::new();
    if let Some(tasks) = root.as_array().or_else(|| tasks_of(root.as_object()?)) {
        lists.push(("master", 0, list(document, root.as_object(), tasks, "")?));
    } else {
        for tag in root.as_object().into_iter().flat_map(|root| &root.properties) {
            if let Some((holder, tasks)) = tag.value.as_object().and_then(|it| Some((it, tasks_of(it)?))) {
                let name = tag.name.as_str();
                lists.push((
                    name,
                    tag.start(),
                    list(document, Some(holder), tasks, if name == "master" { "" } else { name })?,
                ));
            }
        }
    }
    let open = |parsed: &Parsed| parsed.list.tasks.iter().filter(|task| task.is_wanted()).count();
    lists.sort_by_key(|(tag, _, parsed)| (open(parsed) == 0, *tag != "master"));
    let Some(((tag, at, first), rest)) = lists.split_first_mut() else {
        let problem = Problem::usage(format!("{} has no task", document.shown));
        return Err(problem.hint("a list in JSON has an array named `userStories` or `tasks`"));
    };
    let others = rest.iter().filter(|(.., it)| open(it) > 0);
    let others =
        listed(others.map(|(tag, _, it)| format!("`{}` ({})", one_line(tag), count(open(it), "open task"))), 5);
    if !others.is_empty() || (*tag != "master" && !rest.is_empty()) {
        let others =
            if others.is_empty() { "the others have no open task".into() } else { format!("left out: {others}") };
        first.list.note(document, *at, format!("only the tag `{}` is run; {others}", one_line(tag)));
    }
    Ok(lists.into_iter().map(|(.., parsed)| parsed).collect())
}

fn tasks_of<'a, 'b>(holder: &'b Object<'a>) -> Option<&'b Array<'a>> {
    LISTS.iter().find_map(|name| holder.get_array(name))
}

fn text<'a>(object: &'a Object, names: &[&str]) -> Option<&'a str> {
    names.iter().filter_map(|name| object.get_string(name)).map(|it| it.value.trim()).find(|it| !it.is_empty())
}

fn list(document: &Document, holder: Option<&Object>, tasks: &Array, tag: &str) -> Result<Parsed, Problem> {
    let (mut list, mut waits) = (TaskList { is_plainly_a_list: true, ..TaskList::default() }, Written::default());
    let objects = || tasks.elements.iter().filter_map(Value::as_object);
    if let Some(other) = tasks.elements.iter().find(|it| it.as_object().is_none()) {
        return Err(document
            .problem(other.start(), "this task is not an object")
            .hint(r#"write it as {"title": "…"}"#));
    }
    let has_graph = objects().any(|task| DEPENDENCIES.iter().any(|name| task.get(name).is_some()));
    let is_by_status =
        objects().all(|task| task.get("passes").is_none()) && holder.is_none_or(|it| it.get("userStories").is_none());
    let mut holder_strings = holder.map(strings_in).unwrap_or_default();
    for (text, at) in holder_strings.extract_if(.., |(_, at)| *at < tasks.start()) {
        list.layout.add_at_line(document, at, text);
    }
    for object in objects() {
        let start = list.layout.text.len();
        let task = task(document, object, is_by_status)?;
        for (sentence, at) in strings_in(object) {
            list.layout.add_at_line(document, at, sentence);
        }
        list.add_alone(Task { text: start..list.layout.text.len(), ..task }, false);
        waits.tasks.push(Wait { named: dependencies(document, object)?, replaces_order: has_graph, ..Wait::default() });
    }
    holder_strings.into_iter().for_each(|(text, at)| list.layout.add_at_line(document, at, text));
    let is_half_done = |(object, task): &(&Object, &Task)| {
        task.done && subtasks(object).chain([*object]).any(|it| OPEN.has(status(it)))
    };
    let half_done = objects().zip(&list.tasks).filter(is_half_done).map(|(_, task)| (task.at, task.quoted())).collect();
    list.note_all(document, "taken as done, though a status in it is open", half_done);
    let open = Vec::from_iter(objects().zip(&list.tasks).filter(|(_, it)| it.is_wanted()).map(|(object, _)| object));
    for (is_run, why) in
        [(true, "a subtask is run with its task, whatever its status"), (false, "a subtask is left out")]
    {
        let is_unusual = |it: &&Object| !status(it).is_empty() && !OPEN.has(status(it)) && !DONE.has(status(it));
        let unusual = open.iter().flat_map(|it| subtasks(it)).filter(is_unusual).filter(|it| is_open(it) == is_run);
        list.note_all(document, why, unusual.map(|it| (it.start(), format!("`{}`", status(it)))).collect());
    }
    let fields_of_all = open.into_iter().chain(holder).flat_map(|object| &object.properties);
    let unread = fields_of_all
        .filter(|it| is_for_the_agent(it) && !READ.has(it.name.as_str()) && !rendered(&it.value).is_empty());
    let unread = unread.map(|it| (it.start(), format!("`{}`", one_line(it.name.as_str())))).collect();
    list.note_all(document, "no check, bound or order comes from these fields", unread);
    list.layout.zones = list.tasks.iter().map(|task| task.text.clone()).collect();
    if let Some(holder) = holder {
        let about = holder.get_object("metadata").unwrap_or(holder);
        let title = text(holder, &["project", "name", "title"]).or(text(about, &["projectName"])).unwrap_or(tag);
        list.title = one_line(title);
        list.layout.description = fields(holder, &LISTS);
        if let Some(description) = holder.get_object("metadata").and_then(|it| text(it, &["description"])) {
            list.layout.description += description;
        }
    }
    keys::fill(&mut list.tasks, tag);
    Ok(Parsed { list, waits })
}

fn task(document: &Document, object: &Object, is_by_status: bool) -> Result<Task, Problem> {
    let at = object.start();
    let Some(title) = text(object, &["title", "name", "description"]).map(one_line) else {
        return Err(document.problem(at, "this task has no title").hint(r#"add one: "title": "…""#));
    };
    let (status, passes) = (status(object), object.get("passes").map(|it| &it.value));
    let done = match passes {
        Some(Value::BooleanLit(passes)) => passes.value,
        None | Some(Value::NullKeyword(_)) => DONE.has(&status),
        Some(other) => {
            return Err(document
                .problem(other.start(), "`passes` is neither true nor false")
                .hint("write one of the two, without quotes"));
        }
    };
    let is_flagged = |flag: &&str| object.get_boolean(flag).is_some_and(|it| it.value);
    let left_out = match status.is_empty() || OPEN.has(&status) || DONE.has(&status) {
        true => ["blocked", "deferred", "skipped", "optional"].into_iter().find(is_flagged).map(String::from),
        false => Some(status),
    };
    let mut marks = Vec::new();
    if !done {
        marks.extend((!is_by_status).then(|| set(object, "passes", "true")));
        marks.extend((is_by_status || object.get("status").is_some()).then(|| set(object, "status", "\"done\"")));
        marks.extend(subtasks(object).filter(|it| is_open(it)).map(|it| set(it, "status", "\"done\"")));
    }
    let mut details = fields(object, &[&DEPENDENCIES[..], &["subtasks"]].concat());
    for subtask in subtasks(object) {
        let title = one_line(text(subtask, &["title"]).unwrap_or_default());
        details += &match is_open(subtask) {
            true => format!("### Subtask: {title}\n\n{}", fields(subtask, &DEPENDENCIES)),
            false => format!("### Subtask, {}: {title}\n\n", self::status(subtask)),
        };
    }
    let named =
        strings_of(object, &["files", "filesToCreate", "filesToModify"]).into_iter().map(|(it, _)| one_line(it));
    Ok(Task {
        done,
        left_out,
        files: unique(named.chain(wording::paths(&format!("{title}\n{details}"))), String::clone),
        id: object.get("id").and_then(|it| id(&it.value)).map(|(id, _)| id),
        at,
        criteria: strings_of(object, &CRITERIA).into_iter().map(|(it, _)| one_line(it)).collect(),
        context: [String::new(), text(object, &["description"]).unwrap_or_default().to_owned()],
        priority: priority(object),
        marks,
        only_verifies: wording::only_verifies(&title, &details, ""),
        rendered: Some(format!("## {title}\n\n{details}")),
        title,
        ..Task::default()
    })
}

fn status(object: &Object) -> String {
    one_line(text(object, &["status"]).unwrap_or_default()).to_lowercase().replace(['_', ' '], "-")
}

fn is_open(subtask: &Object) -> bool {
    let status = status(subtask);
    !DONE.has(&status) && !Names("cancelled canceled deferred").has(&status)
}

fn subtasks<'a, 'b>(task: &'b Object<'a>) -> impl Iterator<Item = &'b Object<'a>> {
    task.get_array("subtasks")
        .into_iter()
        .flat_map(|it| &it.elements)
        .filter_map(Value::as_object)
        .filter(|it| !it.properties.is_empty())
}

fn set(object: &Object, name: &str, value: &str) -> Edit {
    match object.get(name) {
        Some(field) => Edit { range: field.value.start()..field.value.end(), text: value.to_owned() },
        None => Edit { range: object.start()..object.start() + 1, text: format!("{{\"{name}\": {value}, ") },
    }
}

/// A task with no priority goes last.
fn priority(task: &Object) -> i64 {
    let written =
        task.get("priority").and_then(|it| id(&it.value)).map(|(it, _)| it.to_lowercase()).unwrap_or_default();
    let named = ["critical", "high", "medium", "low"].iter().position(|it| *it == written).map(|it| it as f64);
    named.or(written.trim_start_matches('p').parse().ok()).map_or(i64::MAX, |it| (it * 1000.0) as i64)
}

/// Its own, and those of its open subtasks on a subtask of an earlier task, such as `3.2`.
fn dependencies(document: &Document, task: &Object) -> Result<Vec<(String, Option<String>, usize)>, Problem> {
    let mut named = Vec::new();
    for value in values_of(task, &DEPENDENCIES).filter(|it| it.as_null_keyword().is_none()) {
        let unread = || document.problem(value.start(), "this dependency is no id").hint("write the id of a task");
        named.push(id(value).ok_or_else(unread)?);
    }
    let number = |id: &str| id.parse::<u64>().ok();
    let own = task.get("id").and_then(|it| number(&id(&it.value)?.0));
    let of_subtasks =
        subtasks(task).filter(|it| is_open(it)).flat_map(|it| values_of(it, &DEPENDENCIES)).filter_map(id);
    named.extend(
        of_subtasks
            .filter(|(id, _)| id.split_once('.').and_then(|(task, _)| number(task)).is_some_and(|it| Some(it) < own)),
    );
    Ok(named.into_iter().filter(|(id, _)| !id.is_empty()).map(|(id, at)| (id, None, at)).collect())
}

/// What these fields hold, with each array opened, in file order.
fn values_of<'a, 'b>(object: &'b Object<'a>, names: &'b [&str]) -> impl Iterator<Item = &'b Value<'a>> {
    let fields = object.properties.iter().filter(|field| names.contains(&field.name.as_str()));
    fields.flat_map(|field| field.value.as_array().map_or(std::slice::from_ref(&field.value), |it| &it.elements))
}

fn strings_of<'a>(object: &'a Object, names: &'a [&str]) -> Vec<(&'a str, usize)> {
    values_of(object, names).filter_map(Value::as_string_lit).map(|it| (&*it.value, it.start())).collect()
}

fn is_for_the_agent(field: &ObjectProp) -> bool {
    let name = field.name.as_str();
    !BOOKKEEPING.has(name) && !DEPENDENCIES.contains(&name) && !LISTS.contains(&name)
}

/// All the text that the agent gets of it, in file order.
fn strings_in<'a>(object: &'a Object) -> Vec<(&'a str, usize)> {
    fn of<'a>(value: &'a Value) -> Vec<(&'a str, usize)> {
        match value {
            Value::StringLit(text) => vec![(&text.value, text.start())],
            Value::Array(array) => array.elements.iter().flat_map(of).collect(),
            Value::Object(inner) if is_open(inner) => strings_in(inner),
            _ => Vec::new(),
        }
    }
    object
        .properties
        .iter()
        .filter(|it| is_for_the_agent(it) || it.name.as_str() == "title")
        .flat_map(|it| of(&it.value))
        .collect()
}

/// Every field that may matter to the agent, as Markdown. People add their own, so none is picked by name.
fn fields(object: &Object, except: &[&str]) -> String {
    let wanted =
        object.properties.iter().filter(|it| !BOOKKEEPING.has(it.name.as_str()) && !except.contains(&it.name.as_str()));
    let shown =
        wanted.map(|field| (field.name.as_str(), rendered(&field.value))).filter(|(_, value)| !value.is_empty());
    shown
        .map(
            |(name, value)| {
                if name == "description" { format!("{value}\n\n") } else { format!("**{name}**:\n{value}\n\n") }
            },
        )
        .collect()
}

fn rendered(value: &Value) -> String {
    let bullets = |items: Vec<String>| {
        items.iter().map(|it| format!("- {}", it.replace('\n', "\n  "))).collect::<Vec<_>>().join("\n")
    };
    match value {
        Value::StringLit(text) => text.value.trim().to_owned(),
        Value::NumberLit(number) => number.value.to_owned(),
        Value::BooleanLit(flag) => flag.value.to_string(),
        Value::NullKeyword(_) => String::new(),
        Value::Array(array) => bullets(array.elements.iter().map(rendered).collect()),
        Value::Object(object) => bullets(
            object.properties.iter().map(|it| format!("{}: {}", it.name.as_str(), rendered(&it.value))).collect(),
        ),
    }
}
