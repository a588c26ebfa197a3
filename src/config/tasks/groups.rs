//! Sorts the open tasks into runs, each of which can be green by itself.

use std::collections::{BTreeMap, BTreeSet};

use super::waits::sorted;
use super::{MOST_RUNS, Task, TaskGroup, TaskList, wording};
use crate::config::source::Document;
use crate::model::error::Problem;
use crate::model::text::clip;

pub fn of(document: &Document, list: &mut TaskList) -> Result<Vec<TaskGroup>, Problem> {
    let waits: Vec<_> = list.tasks.iter().map(|task| open_waits(&list.tasks, task)).collect();
    let mut members = join_red_phases(document, list);
    let (order, after) = loop {
        let after = between(&members, &waits);
        let rank = |it: usize| members[it].iter().map(|task| (list.tasks[*task].priority, *task)).min();
        match sorted(&after, rank) {
            Ok(order) => break (order, after),
            Err(mut circle) => {
                circle.sort_unstable();
                let mut merged: Vec<_> = circle.iter().rev().flat_map(|it| members.remove(*it)).collect();
                merged.sort_unstable();
                list.note(
                    document,
                    list.tasks[merged[0]].at,
                    format!("{} groups wait for each other, so they are one run", circle.len()),
                );
                members.insert(circle[0], merged);
            }
        }
    };
    if let Some(&extra) = order.get(MOST_RUNS) {
        let message = format!("a list may make {MOST_RUNS} runs, and this makes {}", order.len());
        return Err(document
            .problem(list.tasks[members[extra][0]].at, message)
            .hint("move this task and the rest to another file"));
    }
    let by_place = sorted(&after, |it| members[it].iter().min().copied()).unwrap_or_default();
    if let Some((&early, _)) = order.iter().zip(&by_place).find(|(a, b)| a != b) {
        list.note(document, list.tasks[members[early][0]].at, "the runs go by `priority`, not in the file's order");
    }
    let turns = sorted(&waits, |it| list.tasks[it].priority).unwrap_or_default();
    let (mut groups, mut ancestors) = (Vec::new(), Vec::<BTreeSet<usize>>::new());
    for &group in &order {
        let waits: BTreeSet<_> =
            after[group].iter().filter_map(|it| order.iter().position(|other| other == it)).collect();
        let indirect: BTreeSet<_> = waits.iter().flat_map(|it| &ancestors[*it]).copied().collect();
        let mut tasks = members[group].clone();
        tasks.sort_by_cached_key(|task| turns.iter().position(|it| it == task));
        groups.push(TaskGroup {
            title: title(list, &members[group]),
            after: waits.difference(&indirect).copied().collect(),
            only_verifies: tasks.iter().all(|it| list.tasks[*it].only_verifies),
            tasks,
        });
        ancestors.push(&waits | &indirect);
    }
    Ok(groups)
}

/// The open tasks that an open task waits for, seen through the others.
fn open_waits(tasks: &[Task], task: &Task) -> Vec<usize> {
    let (mut seen, mut waiting) = (BTreeSet::new(), if task.is_wanted() { task.after.clone() } else { Vec::new() });
    while let Some(next) = waiting.pop() {
        if seen.insert(next) && !tasks[next].is_wanted() {
            waiting.extend(&tasks[next].after);
        }
    }
    seen.into_iter().filter(|it| tasks[*it].is_wanted() && !std::ptr::eq(&tasks[*it], task)).collect()
}

/// The open tasks of each phase. A phase whose tests must fail goes on to the first that writes more than tests.
fn join_red_phases(document: &Document, list: &mut TaskList) -> Vec<Vec<usize>> {
    let mut phases = BTreeMap::<usize, Vec<usize>>::new();
    for (position, task) in list.tasks.iter().enumerate().filter(|(_, task)| task.is_wanted()) {
        phases.entry(task.phase).or_default().push(position);
    }
    let (mut members, mut is_red) = (Vec::<Vec<usize>>::new(), false);
    let last = phases.keys().last().copied();
    for (phase, tasks) in phases {
        let is_no_fix = |it: &usize| list.tasks[*it].only_verifies || wording::is_about_tests(&list.tasks[*it].title);
        let ends_red = list.phases[phase].ends_red || (is_red && tasks.iter().all(is_no_fix));
        if ends_red && !is_red && Some(phase) != last {
            let title = clip(&wording::subject(&list.phases[phase].title), 60);
            let message =
                format!("\"{title}\" writes tests that must fail, so it is one run with the work that follows");
            list.note(document, list.tasks[tasks[0]].at, message);
        }
        match members.last_mut().filter(|_| is_red) {
            Some(earlier) => earlier.extend(tasks),
            None => members.push(tasks),
        }
        is_red = ends_red;
    }
    members
}

/// For each group, the others that one of its tasks waits for.
fn between(members: &[Vec<usize>], waits: &[Vec<usize>]) -> Vec<Vec<usize>> {
    let mut group_of = vec![0; waits.len()];
    for (group, tasks) in members.iter().enumerate() {
        tasks.iter().for_each(|task| group_of[*task] = group);
    }
    let of_group = |(group, tasks): (usize, &Vec<usize>)| {
        let all: BTreeSet<_> = tasks.iter().flat_map(|task| &waits[*task]).map(|it| group_of[*it]).collect();
        all.into_iter().filter(|it| *it != group).collect()
    };
    members.iter().enumerate().map(of_group).collect()
}

/// Where failing tests were joined to the work that follows, that work names the run.
fn title(list: &TaskList, tasks: &[usize]) -> String {
    let phases = || tasks.iter().map(|it| &list.phases[list.tasks[*it].phase]);
    let phase = if phases().any(|it| it.ends_red) { phases().next_back() } else { phases().next() };
    phase.map(|phase| wording::subject(&phase.title)).unwrap_or_default()
}
