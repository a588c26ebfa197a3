//! Decides which runs of a list can go on, and has a batch drive them.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::engine::run::batch::{self, BatchRun, FinishedRun};
use crate::engine::run::control;
use crate::engine::workspace::Workspace;
use crate::model::exit::Exit;
use crate::model::id::ObjectId;
use crate::model::list::List;
use crate::model::progress::Observer;
use crate::store::layout::Layout;
use crate::store::record::Record;
use crate::store::run_list::{ListedRun, RunList};
use crate::store::summary::Summary;
use crate::sys::lock::{Attempt, Lock};
use crate::sys::signal;

/// A process elsewhere can die, or let go of a run, without a word in any journal.
const LONGEST_BETWEEN_LOOKS: Duration = Duration::from_millis(500);

#[derive(Default)]
struct Scheduler {
    /// The runs that this process has driven, each with the commits that it was to rest on then.
    driven: HashMap<String, Vec<ObjectId>>,
    /// The runs whose process failed, and why.
    errors: HashMap<String, String>,
    /// Each run's summary, and the length of journal that it is of.
    summaries: HashMap<String, (usize, Summary)>,
    last_look: Option<Look>,
}

struct Look {
    at: Instant,
    /// For each run: the length of its journal, and whether it was resting.
    runs: Vec<(usize, bool)>,
    is_any_going_on: bool,
}

/// Whether [`run`] would drive anything.
pub fn has_work(layout: &Layout, list: &RunList) -> bool {
    list.tasks.iter().any(|task| can_go_on(layout, list, task, true))
}

/// Returns once no run of the list can go on without a person. `None` where another process is taking it forward.
pub fn run(
    workspace: &Workspace,
    list: &List,
    parallel: usize,
    observer: &dyn Observer,
) -> Result<Option<Vec<FinishedRun>>> {
    let (layout, mut scheduler, mut finished) = (&workspace.layout, Scheduler::default(), None);
    while let Attempt::Taken(lock) = Lock::attempt(&layout.list_lock(&list.name))? {
        lock.announce(&list.name, workspace.here.root());
        let open = |(index, task): (usize, &ListedRun)| {
            let record = Record::open(layout.run(&task.run.run))?;
            Ok(BatchRun::resting(record, index, scheduler.errors.get(&task.run.run).cloned()))
        };
        let tasks = RunList::load(layout, list).map(|all| all.tasks).unwrap_or_default();
        let members = tasks.iter().enumerate().map(open).collect::<Result<_>>()?;
        let mut queue = |members: &mut [BatchRun]| scheduler.look(workspace, members);
        finished = Some(batch::supervise(workspace, members, parallel, observer, &mut queue)?);
        drop(lock);
        scheduler.last_look = None;
        // A run that went green elsewhere just now found the lock taken, and left the rest to us.
        let Some(now) = RunList::load(layout, list) else { break };
        if signal::is_interrupted() || !now.tasks.iter().any(|task| scheduler.is_due(layout, &now, task)) {
            break;
        }
    }
    Ok(finished)
}

/// From the last run to the first, so that none begins because another has ended.
pub fn stop(workspace: &Workspace, list: &RunList, is_to_stop: fn(&ListedRun) -> bool) -> Result<()> {
    let mut runs =
        list.tasks.iter().rev().filter(|task| is_to_stop(task)).map(|task| workspace.layout.run(&task.run.run));
    runs.try_for_each(|run| control::stop(workspace, run).map(drop))
}

fn rests_on(list: &RunList, task: &ListedRun) -> Vec<ObjectId> {
    let greens = task.member.place.after.iter().filter_map(|&position| list.at(position));
    greens.map(|earlier| earlier.run.head.clone()).chain([list.root().commit.clone()]).collect()
}

fn is_cap_raised(list: &RunList, task: &ListedRun) -> bool {
    task.member.is_at_the_lists_cap && list.caps().set_at > task.run.updated_at
}

/// Any run that began now would only pay for a baseline, and end at the same cap.
fn is_capped(list: &RunList) -> bool {
    list.tasks.iter().any(|task| task.member.is_at_the_lists_cap && !is_cap_raised(list, task))
}

/// `is_untried`: this process has not yet driven the run on the commits that it now rests on.
fn can_go_on(layout: &Layout, list: &RunList, task: &ListedRun, is_untried: bool) -> bool {
    let run = &task.run;
    let is_unfinished = match run.exit {
        Some(Exit::Green) => task.is_outdated && !run.landed,
        // `rebase` has moved the list.
        Some(Exit::Cap | Exit::Gate) if task.member.place.stack.root.commit != list.root().commit => is_untried,
        Some(Exit::Cap) => is_cap_raised(list, task),
        Some(Exit::Interrupted) => is_untried,
        None => run.waiting && is_untried,
        Some(_) => false,
    };
    is_unfinished && task.waits_for.is_empty() && !is_capped(list) && !layout.run(&run.run).unapproved().exists()
}

impl Scheduler {
    /// A run is driven once for each base, so that one whose process dies is not started for ever.
    fn is_due(&self, layout: &Layout, list: &RunList, task: &ListedRun) -> bool {
        let is_untried = self.driven.get(&task.run.run) != Some(&rests_on(list, task));
        !self.errors.contains_key(&task.run.run) && can_go_on(layout, list, task, is_untried)
    }

    /// Queues the runs that are due. Returns whether any is going on.
    fn look(&mut self, workspace: &Workspace, members: &mut [BatchRun]) -> Result<bool> {
        let runs: Vec<_> = members.iter().map(|it| (it.record.entries().len(), it.is_resting())).collect();
        if let Some(last) =
            self.last_look.as_ref().filter(|it| it.runs == runs && it.at.elapsed() < LONGEST_BETWEEN_LOOKS)
        {
            return Ok(last.is_any_going_on);
        }
        let is_any_going_on = self.queue(workspace, members)?;
        self.last_look = Some(Look { at: Instant::now(), runs, is_any_going_on });
        Ok(is_any_going_on)
    }

    fn queue(&mut self, workspace: &Workspace, members: &mut [BatchRun]) -> Result<bool> {
        let layout = &workspace.layout;
        let current = |member: &BatchRun| {
            let (record, run) = (&member.record, &member.record.directory);
            self.errors.extend(member.error.clone().map(|error| (run.name.clone(), error)));
            if self.summaries.get(&run.name).is_none_or(|(length, _)| *length != record.entries().len()) {
                self.summaries.insert(run.name.clone(), (record.entries().len(), record.summary()));
            }
            self.summaries[&run.name].1.clone().locate(layout, run)
        };
        let Some(list) = RunList::among(layout, members.iter().map(current)).pop() else { return Ok(false) };
        for member in members {
            let Some(task) = list.task(&member.record.directory.name) else { continue };
            if member.is_queued() && is_capped(&list) {
                member.leave_queue();
                self.driven.remove(&task.run.run);
            } else if member.is_resting() && self.is_due(layout, &list, task) && member.join_queue(workspace)? {
                self.driven.insert(task.run.run.clone(), rests_on(&list, task));
            }
        }
        // Such as one whose gate was answered elsewhere, or one that is still ending after a kill.
        Ok(list.tasks.iter().any(ListedRun::is_going_on))
    }
}
