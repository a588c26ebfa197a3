//! What each task waits for: from the order of the list, the dependencies that it names, or its waves.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap, HashMap};

use super::{Task, TaskList};
use crate::config::source::Document;
use crate::model::error::Problem;
use crate::model::names::Names;
use crate::model::text::{clip, listed};

/// Ids, each with its place.
pub type Wave = Vec<(String, usize)>;

/// The waits as the file writes them.
#[derive(Default)]
pub struct Written {
    /// One for each task.
    pub tasks: Vec<Wait>,
    pub waves: Vec<Wave>,
}

#[derive(Default)]
pub struct Wait {
    /// An id, or the first and last of a range, and its place.
    pub named: Vec<(String, Option<String>, usize)>,
    /// It waits for nothing but what it names.
    pub replaces_order: bool,
    /// It may run beside the neighbours in its phase that are marked so too.
    pub is_parallel: bool,
    /// It has been moved out of the order, as to a section of finished tasks.
    pub stands_apart: bool,
    /// The heading that it stands under. Numbers may start again under each.
    pub scope: Option<usize>,
}

pub fn fill(document: &Document, list: &mut TaskList, written: Written) -> Result<(), Problem> {
    let ids = Ids::of(document, &list.tasks, &written)?;
    let mut named = Vec::new();
    for (position, (task, wait)) in list.tasks.iter().zip(&written.tasks).enumerate() {
        let mut found = BTreeSet::new();
        for (first, last, at) in &wait.named {
            list.wait_origins.push(document.origin(*at));
            match ids.range(first, last.as_deref(), *at) {
                // `2.3` may name its parent `2`, but a task that names itself is a circle.
                Ok(tasks) => {
                    found.extend(tasks.into_iter().filter(|it| *it != position || task.id.as_ref() == Some(first)))
                }
                Err(problem) if task.is_wanted() => return Err(problem),
                Err(_) => {}
            }
        }
        named.push(Vec::from_iter(found));
    }
    let waves = written.waves.iter().map(|wave| wave.iter().map(|(id, at)| ids.find(id, *at)).collect());
    let waves: Vec<Vec<Vec<usize>>> = waves.collect::<Result<_, _>>()?;
    let binding = |(task, named): (&Task, &Vec<usize>)| if task.is_wanted() { named.clone() } else { Vec::new() };
    let binding: Vec<_> = list.tasks.iter().zip(&named).map(binding).collect();
    let order = sorted(&binding, |it| list.tasks[it].priority).map_err(|it| circle(document, &list.tasks, &it))?;
    hold_back(&mut list.tasks, &named, &order);

    let mut after = by_order(&list.tasks, &written.tasks, &named, &order);
    if let Some((_, at)) = written.waves.iter().flatten().next() {
        let by_waves = by_waves(&waves, &named);
        if keeps_phases_apart(list, &by_waves) {
            after = by_waves;
        } else {
            list.note(document, *at, "the waves mix the tasks of several runs, so the runs go in the file's order");
        }
    }
    list.tasks.iter_mut().zip(after).for_each(|(task, after)| task.after = after.into_iter().collect());
    Ok(())
}

struct Ids<'a> {
    document: &'a Document,
    tasks: &'a [Task],
    by_id: HashMap<&'a str, Vec<usize>>,
}

impl<'a> Ids<'a> {
    fn of(document: &'a Document, tasks: &'a [Task], written: &Written) -> Result<Self, Problem> {
        let mut ids = Self { document, tasks, by_id: HashMap::new() };
        for (position, task) in tasks.iter().enumerate() {
            let Some(id) = &task.id else { continue };
            let same = ids.by_id.entry(id).or_default();
            let is_clash = |other: &&usize| {
                written.tasks[**other].scope == written.tasks[position].scope
                    && task.is_wanted()
                    && tasks[**other].is_wanted()
            };
            if let Some(&other) = same.iter().find(is_clash) {
                return Err(ids.duplicate(other, position));
            }
            same.push(position);
        }
        Ok(ids)
    }

    fn duplicate(&self, first: usize, second: usize) -> Problem {
        let (id, other) =
            (self.tasks[second].id.as_deref().unwrap_or_default(), self.document.origin(self.tasks[first].at));
        let problem =
            self.document.problem(self.tasks[second].at, format!("the id {id} is also that of the task at {other}"));
        problem.hint("give one of them another id")
    }

    /// The task of that id, the leaves of that parent, or the task of that subtask.
    fn find(&self, id: &str, at: usize) -> Result<Vec<usize>, Problem> {
        if let Some(same) = self.by_id.get(id) {
            let open: Vec<_> = same.iter().filter(|it| self.tasks[**it].is_wanted()).collect();
            return if let [first, second, ..] = open[..] {
                Err(self.duplicate(*first, *second))
            } else {
                Ok(same.clone())
            };
        }
        let is_below = |inner: &str, outer: &str| inner.strip_prefix(outer).is_some_and(|rest| rest.starts_with('.'));
        let related = self
            .by_id
            .iter()
            .filter(|(other, _)| is_below(other, id) || (is_below(id, other) && self.has_part(other, id)));
        let found: BTreeSet<_> = related.flat_map(|(_, tasks)| tasks).copied().collect();
        if found.is_empty() {
            let known = listed(self.tasks.iter().filter_map(|task| task.id.as_ref()).map(|id| clip(id, 40)), 8);
            let problem = self.document.problem(at, format!("no task has the id {}", clip(id, 40)));
            return Err(problem.hint(format!("remove this dependency, or name one of: {known}")));
        }
        Ok(Vec::from_iter(found))
    }

    fn has_part(&self, task: &str, part: &str) -> bool {
        self.by_id[task]
            .iter()
            .map(|it| &self.tasks[*it])
            .any(|task| task.rendered.is_some() || task.context[1].contains(part))
    }

    fn range(&self, first: &str, last: Option<&str>, at: usize) -> Result<Vec<usize>, Problem> {
        let from = self.find(first, at)?;
        let Some(last) = last else { return Ok(from) };
        // `T004-006`
        let letters =
            &first[..first.find(|it: char| it.is_ascii_digit()).filter(|_| !last.starts_with('T')).unwrap_or(0)];
        let ends = [from, self.find(&format!("{letters}{last}"), at)?].concat();
        Ok(ends.iter().min().zip(ends.iter().max()).map_or_else(Vec::new, |(start, end)| (*start..=*end).collect()))
    }
}

fn circle(document: &Document, tasks: &[Task], circle: &[usize]) -> Problem {
    let name = |it: &usize| clip(tasks[*it].id.as_ref().unwrap_or(&tasks[*it].title), 40);
    let names: Vec<_> = circle.iter().chain(&circle[..1]).map(name).collect();
    let message = format!("these tasks wait for each other in a circle: {}", clip(&names.join(" → "), 300));
    document.problem(tasks[circle[0]].at, message).hint("remove one of these dependencies")
}

/// A task cannot be built on one that is put off. One that is cancelled, optional or in review holds nothing up.
fn hold_back(tasks: &mut [Task], named: &[Vec<usize>], order: &[usize]) {
    const WAITING: &str = "waiting for a task that is blocked or deferred";
    for &position in order {
        let is_put_off = |task: &Task| {
            !task.done && task.left_out.as_ref().is_some_and(|why| why == WAITING || Names("blocked deferred").has(why))
        };
        if tasks[position].is_wanted() && named[position].iter().any(|it| is_put_off(&tasks[*it])) {
            tasks[position].left_out = Some(WAITING.into());
        }
    }
}

/// Each task waits for those before it that nothing waits for yet. Marked neighbours share what they wait for.
fn by_order(tasks: &[Task], waits: &[Wait], named: &[Vec<usize>], order: &[usize]) -> Vec<BTreeSet<usize>> {
    let mut after = vec![BTreeSet::new(); tasks.len()];
    let (mut ends, mut shared) = (BTreeSet::new(), None::<(usize, BTreeSet<usize>)>);
    for &position in order {
        let (wait, phase) = (&waits[position], tasks[position].phase);
        after[position].extend(&named[position]);
        if wait.stands_apart {
            continue;
        }
        shared = shared.filter(|(it, _)| wait.is_parallel && *it == phase);
        if !wait.replaces_order {
            after[position].extend(&shared.get_or_insert_with(|| (phase, ends.clone())).1);
        }
        shared = shared.filter(|_| wait.is_parallel);
        ends.retain(|it| !after[position].contains(it));
        ends.insert(position);
    }
    after
}

/// Each wave waits for the one before. A task in no wave keeps its place in the file.
fn by_waves(waves: &[Vec<Vec<usize>>], named: &[Vec<usize>]) -> Vec<BTreeSet<usize>> {
    let mut by_wave = vec![None; named.len()];
    let mut previous = BTreeSet::new();
    for wave in waves {
        let members: BTreeSet<_> = wave.iter().flatten().copied().filter(|it| by_wave[*it].is_none()).collect();
        members.iter().for_each(|it| by_wave[*it] = Some(previous.clone()));
        if !members.is_empty() {
            previous = members;
        }
    }
    let (mut ends, mut outside, mut all) = (BTreeSet::new(), None, Vec::new());
    for (position, by_wave) in by_wave.into_iter().enumerate() {
        let mut after = by_wave.clone().unwrap_or_else(|| ends.clone());
        after.extend(outside.filter(|outside| after.range(outside..&position).next().is_none()));
        after.extend(&named[position]);
        outside = if by_wave.is_none() { Some(position) } else { outside };
        ends.retain(|it| !after.contains(it));
        ends.insert(position);
        all.push(after);
    }
    all
}

/// Waves often take a leaf from each of many parents. Those would all have to be one run, while the file's order is
/// just as valid.
fn keeps_phases_apart(list: &TaskList, after: &[BTreeSet<usize>]) -> bool {
    let mut of_phases = vec![Vec::new(); list.phases.len()];
    for (task, after) in list.tasks.iter().zip(after) {
        of_phases[task.phase].extend(after.iter().map(|it| list.tasks[*it].phase).filter(|it| *it != task.phase));
    }
    let of_tasks: Vec<_> = after.iter().map(|it| it.iter().copied().collect()).collect();
    sorted(&of_phases, |_| 0).is_ok() && sorted(&of_tasks, |_| 0).is_ok()
}

/// Each index after all that it waits for, and otherwise by `rank` and then by itself. The error is a circle.
pub fn sorted<R: Ord>(after: &[Vec<usize>], rank: impl Fn(usize) -> R) -> Result<Vec<usize>, Vec<usize>> {
    let mut missing: Vec<_> = after.iter().map(Vec::len).collect();
    let mut followers = vec![Vec::new(); after.len()];
    for (position, after) in after.iter().enumerate() {
        after.iter().for_each(|it| followers[*it].push(position));
    }
    let entry = |it: usize| Reverse((rank(it), it));
    let mut ready: BinaryHeap<_> = (0..after.len()).filter(|it| missing[*it] == 0).map(entry).collect();
    let mut order = Vec::new();
    while let Some(Reverse((_, next))) = ready.pop() {
        order.push(next);
        for &follower in &followers[next] {
            missing[follower] -= 1;
            ready.extend((missing[follower] == 0).then(|| entry(follower)));
        }
    }
    let (mut way, mut next) = (Vec::new(), missing.iter().position(|it| *it > 0));
    while let Some(step) = next {
        if let Some(start) = way.iter().position(|it| *it == step) {
            return Err(way.split_off(start));
        }
        way.push(step);
        next = after[step].iter().copied().find(|it| missing[*it] > 0);
    }
    Ok(order)
}
