//! Names for tasks that outlast ticks, new numbers, and changes to the tasks around them.
//!
//! A key has one part on each line: the title, and digests of what the task stands under and of its details. Where several
//! tasks have that title it goes on with how many they are, digests of the titles before and after, and its turn among them.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;
use sha2::{Digest, Sha256};

use super::Task;
use super::wording::pattern;

/// A title may name another task, whose number can change.
static OTHERS_ID: LazyLock<Regex> = LazyLock::new(|| pattern(r"\bT[0-9]{3}\b"));

/// `tag` keeps apart the lists of one file.
pub fn fill(tasks: &mut [Task], tag: &str) {
    let mut twins = HashMap::<String, Vec<usize>>::new();
    for (position, task) in tasks.iter().enumerate() {
        twins.entry(OTHERS_ID.replace_all(&task.title, "T…").into_owned()).or_default().push(position);
    }
    for (title, twins) in twins {
        for (turn, &position) in twins.iter().enumerate() {
            let [section, details] = tasks[position].context.each_ref().map(|it| digest(it));
            let name = if tag.is_empty() { title.clone() } else { format!("{title} ({})", tag.escape_debug()) };
            let mut key = format!("{name}\n{section}\n{details}");
            if twins.len() > 1 {
                let [before, after] = neighbours(tasks, position);
                key += &format!("\n{}\n{before}\n{after}\n{turn}", twins.len());
            }
            tasks[position].key = key;
        }
    }
}

/// Of the letters alone, so that ticks and numbers do not count.
fn digest(text: &str) -> String {
    let letters: String =
        text.split(|it: char| !it.is_alphabetic()).filter(|word| !matches!(*word, "x" | "X")).collect();
    hex::encode(&Sha256::digest(letters)[..4])
}

fn neighbours(tasks: &[Task], position: usize) -> [String; 2] {
    [position.checked_sub(1), Some(position + 1)]
        .map(|it| digest(it.and_then(|it| tasks.get(it)).map_or("", |it| &it.title)))
}

pub fn title(key: &str) -> &str {
    key.lines().next().unwrap_or_default()
}

/// The task of that title which is most like the key's.
pub fn find(tasks: &[Task], key: &str) -> Option<usize> {
    let wanted: Vec<_> = key.lines().collect();
    let twins: Vec<_> = (0..tasks.len()).filter(|it| title(&tasks[*it].key) == title(key)).collect();
    let likeness = |position: usize| {
        let parts: Vec<_> = tasks[position].key.lines().collect();
        let same = |part: usize| usize::from(wanted.get(part).is_some() && wanted.get(part) == parts.get(part));
        let beside =
            neighbours(tasks, position).iter().zip(wanted.iter().skip(4)).filter(|(now, then)| now == *then).count();
        (same(1) + same(2), beside, same(6))
    };
    let best = twins.iter().copied().min_by_key(|it| (std::cmp::Reverse(likeness(*it)), tasks[*it].done))?;
    // One of its title has gone, and it may be this one.
    let has_lost_a_twin = wanted.get(3).and_then(|it| it.parse().ok()).is_some_and(|were: usize| were > twins.len());
    let (own, neighbours, _) = likeness(best);
    (!has_lost_a_twin || (own == 2 && neighbours > 0)).then_some(best)
}
