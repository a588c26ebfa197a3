//! Lists in which a task is a heading, `### Task 2: title`, and its boxes are steps.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::outline::{Checkbox, Outline, has_box, lines, starts_a_block};
use super::waits::{Wait, Written};
use super::wording::{self, pattern};
use super::{Edit, Parsed, Task, TaskList, checkboxes};
use crate::config::settings::unique;
use crate::config::source::Document;
use crate::model::error::Problem;
use crate::model::text::clip;

/// The id is the first or second group. The third ends where a box can be put.
static TASK: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^(?:\[[ xX]\]|[^\w\[])*(?:(?i:task|iteration)(?:\s+#?|-)([A-Z]{0,3}[.-]?[0-9]+(?:[.-]?[0-9A-Za-z]+)*|[A-Z]\b)|((?:T-?|US-)[0-9]{2,}[a-z]?\b))((?: \([^)]*\))?[:.)]?)(.*)$",
    )
});
/// `[ ] Title`, `2. [x] Title` or `Task 2: [ ] Title`.
static BOXED: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(?:\S+ +){0,2}?(\[[ xX~-]\])(?: |$)"));
static DONE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"\[[xX]\]|[✅✓✔]\u{fe0f}?|[(\[](?i:done|completed?)[)\]]|(?:[—–-] )?\b(?:DONE|COMPLETED?)$")
});
static STATUS_DONE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?im)^[ *_-]*status[ *_]*:[^\w\n]*(?:done|completed?)\b"));
/// A label that ends a text.
static CRITERIA: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)\n[ *_]*(?:acceptance(?: criteria)?|done when|definition of done)[ *_:]*$"));
static IS_FOR_READING: LazyLock<Regex> = LazyLock::new(|| pattern(r"^\W*(?:Read|Reference|Inspect)\b"));
static FILES: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)^[\s#*_-]*files?(?: to [a-z /]+)?[*_]*(?::|$)"));

/// A task's heading, and the text that belongs to it.
struct Part {
    heading: usize,
    text: Range<usize>,
}

/// `None` if the file's tasks are not headings.
pub fn read(document: &Document, outline: &Outline) -> Result<Option<Parsed>, Problem> {
    let parts = parts(outline);
    let is_in_a_task = |it: &&Checkbox| {
        let before = parts.partition_point(|part| part.text.start <= it.item.start);
        before > 0 && parts[before - 1].text.contains(&it.item.start)
    };
    let (inside, outside): (Vec<_>, Vec<_>) = outline.boxes.iter().partition(is_in_a_task);
    if parts.is_empty()
        || outside.iter().filter(|it| checkboxes::has_id(outline, it)).count() > parts.len() + inside.len()
    {
        return Ok(None);
    }
    let (mut list, mut waits) = (TaskList { is_plainly_a_list: true, ..TaskList::default() }, Written::default());
    for part in &parts {
        let task = task(outline, part);
        let ends_red = wording::ends_red(&task.title, &task.context[1]);
        list.add_alone(task, ends_red);
        waits.tasks.push(Wait { scope: outline.headings[part.heading].parent, ..Wait::default() });
    }
    refuse_hidden_task(document, outline, &list.tasks)?;
    let peers = parts.iter().flat_map(|part| {
        let inside = outline.headings[part.heading + 1..].iter().take_while(|it| part.text.contains(&it.section.start));
        let peers = inside.filter(|it| it.level == outline.headings[part.heading].level);
        peers.map(|it| (it.section.start, format!("\"{}\"", clip(&wording::plain(outline.words(it)), 40))))
    });
    list.note_all(document, "no task, so taken as a part of the one above", peers.collect());
    Ok(Some(Parsed { list, waits }))
}

/// Tasks are the headings that say so. Failing that, they are those that each have criteria to tick.
fn parts(outline: &Outline) -> Vec<Part> {
    let named = parts_by(outline, 2, |position| {
        [&TASK, &BOXED].iter().any(|it| it.is_match(outline.words(&outline.headings[position])))
            && !only_holds_tasks(outline, position)
    });
    let has_criteria = |position: usize| {
        let heading = &outline.headings[position];
        let first = outline.boxes_in(&heading.section).first().filter(|it| it.heading == Some(position));
        first.is_some_and(|it| CRITERIA.is_match(outline.prose[heading.title.end..it.item.start].trim_end()))
    };
    let with_criteria = || Some(parts_by(outline, 6, has_criteria)).filter(|parts| parts.len() > 1);
    if named.is_empty() { with_criteria().unwrap_or_default() } else { named }
}

/// "Task 10" over "Task 10a" and "Task 10b", which each have their own files, where it has no step of its own.
fn only_holds_tasks(outline: &Outline, position: usize) -> bool {
    let section = &outline.headings[position].section;
    let inner = outline.headings[position + 1..].iter().take_while(|it| section.contains(&it.section.start));
    let parts: Vec<_> = inner.filter(|it| TASK.is_match(outline.words(it))).map(|it| &it.section).collect();
    parts.iter().filter(|it| !files(&outline.prose[it.start..it.end]).is_empty()).nth(1).is_some()
        && outline.boxes_in(section).iter().all(|it| parts.iter().any(|part| part.contains(&it.item.start)))
}

/// A task ends at the next task, at a heading above its level, or at one of its level if that is `deepest_end` or above.
fn parts_by(outline: &Outline, deepest_end: usize, is_task: impl Fn(usize) -> bool) -> Vec<Part> {
    // "# Task 12: Coupons" over "## Task 1" or over a list of boxes is the file's title.
    let has_title = outline.headings.iter().filter(|it| it.level == 1).count() == 1 && outline.title().is_some();
    let (mut parts, mut open_level) = (Vec::<Part>::new(), None);
    for (position, heading) in outline.headings.iter().enumerate().skip(usize::from(has_title)) {
        let ends = |level: &mut usize| {
            heading.level < *level || (heading.level == *level && (*level <= deepest_end || is_task(position)))
        };
        if let Some((_, part)) = open_level.take_if(ends).zip(parts.last_mut()) {
            part.text.end = heading.section.start;
        }
        if open_level.is_none() && is_task(position) {
            parts.push(Part { heading: position, text: heading.section.start..outline.prose.len() });
            open_level = Some(heading.level);
        }
    }
    parts
}

fn task(outline: &Outline, part: &Part) -> Task {
    let heading = &outline.headings[part.heading];
    let words = outline.words(heading);
    let found = TASK.captures(words);
    let group = |number| found.as_ref().and_then(|found| found.get(number));
    let own_box = BOXED.captures(words).and_then(|found| found.get(1));
    let title = &words[group(4).map_or(0, |it| it.start()).max(own_box.map_or(0, |it| it.end()))..];
    let title = wording::plain(&DONE.replace_all(title, "").replace("~~", "").replace("[P]", ""));
    let title = title.trim_start_matches([' ', ':', '：', '—', '–', '-']).trim_end_matches([' ', '#']);
    let title =
        if title.is_empty() { wording::plain(&words[..group(3).map_or(0, |it| it.start())]) } else { title.to_owned() };
    let (boxes, details) = (outline.boxes_in(&part.text), &outline.prose[heading.title.end..part.text.end]);
    let done = if boxes.is_empty() {
        DONE.is_match(words) || STATUS_DONE.is_match(details)
    } else {
        boxes.iter().all(|it| it.is_ticked)
    };
    let mut marks: Vec<_> = boxes.iter().filter_map(Checkbox::tick).collect();
    if let Some(at) = own_box.map(|it| heading.title.start + it.start()) {
        marks.push(Edit { range: at..at + 3, text: "[x]".into() });
    } else if let Some(number) = group(3).filter(|_| boxes.is_empty() && !done) {
        // With no box to tick, the heading gets one.
        let end = heading.title.start + number.end();
        marks.push(Edit { range: end - 1..end, text: format!("{} [x]", &outline.prose[end - 1..end]) });
    }
    let left_out = (words.contains("~~").then_some("struck out"))
        .or_else(|| wording::left_out(&title))
        .or_else(|| outline.sections(heading.parent).find_map(|(_, title)| wording::put_off(title)));
    let section = outline.sections(heading.parent).next().map_or("", |(_, title)| title);
    Task {
        done,
        left_out: left_out.map(String::from),
        files: files(details),
        id: group(1).or(group(2)).map(|id| id.as_str().to_owned()),
        at: part.text.start,
        text: part.text.clone(),
        context: [section.to_owned(), details.to_owned()],
        marks,
        only_verifies: wording::only_verifies(&title, details, ""),
        title,
        ..Task::default()
    }
}

/// The paths on a `Files:` line and in the bullets under it, but for the remarks that follow them.
fn files(details: &str) -> Vec<String> {
    let mut lines = details.lines().skip_while(|line| !FILES.is_match(line));
    let on_the_label = lines.next().map(wording::paths).unwrap_or_default();
    let is_bullet = |line: &&str| starts_a_block(line) && !line.starts_with("**") && !has_box(line);
    let bullets =
        lines.skip_while(|line| line.trim().is_empty()).take_while(|it| is_bullet(it) || it.starts_with("  "));
    let named = bullets.filter(|line| !IS_FOR_READING.is_match(line)).flat_map(|line| {
        let line =
            [" (", " — ", " - "].iter().fold(line.trim(), |line, remark| line.split(remark).next().unwrap_or(line));
        let paths = wording::paths(line);
        // Here a directory or a `Dockerfile` is a path too.
        let first_code =
            line.split('`').nth(1).filter(|code| paths.is_empty() && !code.contains(' ')).map(String::from);
        paths.into_iter().chain(first_code)
    });
    unique(on_the_label.into_iter().chain(named), String::clone)
}

/// A fence too many or too few turns the text after it into code, and its tasks would vanish.
fn refuse_hidden_task(document: &Document, outline: &Outline, tasks: &[Task]) -> Result<(), Problem> {
    for fence in outline.fences.iter().filter(|fence| !fence.has_language || !fence.is_closed) {
        for (at, line) in lines(&document.text[fence.range.clone()]).filter(|(_, line)| line.starts_with("##")) {
            let Some(found) = TASK.captures(line) else { continue };
            if !tasks.iter().any(|task| task.id.as_deref() == found.get(1).or(found.get(2)).map(|id| id.as_str())) {
                return Err(fence.hides_a_task(document, fence.range.start + at));
            }
        }
    }
    Ok(())
}
