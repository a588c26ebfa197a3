//! Decides which runs of a list can go on, and has a batch drive them.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::engine::run::batch::{self, BatchRun, FinishedRun};
use crate::engine::workspace::Workspace;
use crate::model::exit::Exit;
use crate::model::id::ObjectId;
use crate::model::list::List;
use crate::model::progress::Observer;
use crate::store::layout::Layout;
use crate::store::record::Record;
use crate::store::run_list::{RunList, Task};
use crate::store::summary::Summary;
use crate::sys::lock::{Attempt, Lock};
use crate::sys::signal;

/// A process elsewhere can die, or let go of a run, without a word in any journal.
const LONGEST_BETWEEN_LOOKS: Duration = Duration::from_millis(500);

/// Which runs this process has already driven, each with the commits that it was to rest on then.
#[derive(Default)]
struct Driven {
    on: HashMap<String, Vec<ObjectId>>,
    /// The runs whose process failed, and why.
    errors: HashMap<String, String>,
}

/// Whether [`run`] would drive anything.
pub fn has_work(layout: &Layout, list: &RunList) -> bool {
    list.tasks.iter().any(|task| Driven::default().is_due(layout, list, task))
}

/// Returns once no run of the list can go on without a person. `None` where another process is taking it forward.
pub fn run(
    workspace: &Workspace,
    list: &List,
    parallel: usize,
    observer: &dyn Observer,
) -> Result<Option<Vec<FinishedRun>>> {
    let (layout, mut driven, mut finished) = (&workspace.layout, Driven::default(), None);
    while let Attempt::Taken(lock) = Lock::attempt(&layout.list_lock(&list.name))? {
        lock.announce(&list.name, workspace.here.root());
        let open = |(index, task): (usize, &Task)| {
            let record = Record::open(layout.run(&task.run.run))?;
            Ok(BatchRun::resting(record, index, driven.errors.get(&task.run.run).cloned()))
        };
        let tasks = RunList::load(layout, list).map(|all| all.tasks).unwrap_or_default();
        let members = tasks.iter().enumerate().map(open).collect::<Result<_>>()?;
        let mut summaries = HashMap::new();
        let mut last_look: Option<(Vec<_>, Instant, bool)> = None;
        let mut queue = |members: &mut [BatchRun]| {
            let now: Vec<_> = members.iter().map(|it| (it.record.entries().len(), it.is_resting())).collect();
            match last_look.as_ref().filter(|(then, time, _)| *then == now && time.elapsed() < LONGEST_BETWEEN_LOOKS) {
                Some((.., is_going_on)) => Ok(*is_going_on),
                None => {
                    Ok(last_look.insert((now, Instant::now(), driven.queue(workspace, members, &mut summaries)?)).2)
                }
            }
        };
        finished = Some(batch::supervise(workspace, members, parallel, observer, &mut queue)?);
        drop(lock);
        // A run that went green elsewhere just now found the lock taken, and left the rest to us.
        let Some(now) = RunList::load(layout, list) else { break };
        workspace.remember_as_latest(&layout.run(&now.foremost().run.run))?;
        if signal::is_interrupted() || !now.tasks.iter().any(|task| driven.is_due(layout, &now, task)) {
            break;
        }
    }
    Ok(finished)
}

fn rests_on(list: &RunList, task: &Task) -> Vec<ObjectId> {
    let greens = task.member.place.after.iter().filter_map(|&position| list.at(position));
    greens.map(|earlier| earlier.run.head.clone()).chain([list.root().commit.clone()]).collect()
}

fn is_cap_raised(list: &RunList, task: &Task) -> bool {
    task.member.is_at_the_lists_cap && list.caps().set_at > task.run.updated_at
}

/// Any run that began now would only pay for a baseline, and end at the same cap.
fn is_capped(list: &RunList) -> bool {
    list.tasks.iter().any(|task| task.member.is_at_the_lists_cap && !is_cap_raised(list, task))
}

impl Driven {
    /// A run is driven once for each base, so that one whose process dies is not started for ever.
    fn is_due(&self, layout: &Layout, list: &RunList, task: &Task) -> bool {
        let run = &task.run;
        let is_new = || self.on.get(&run.run) != Some(&rests_on(list, task));
        let can_go_on = match run.exit {
            Some(Exit::Green) => task.is_outdated && !run.landed,
            Some(Exit::Cap) => is_cap_raised(list, task),
            Some(Exit::Interrupted) => is_new(),
            None => run.waiting && is_new(),
            Some(_) => false,
        };
        can_go_on
            && task.waits_for.is_empty()
            && !is_capped(list)
            && !self.errors.contains_key(&run.run)
            && !layout.run(&run.run).unapproved().exists()
    }

    /// `summaries` spares the work for runs whose journal has not grown. Returns whether any run is going on.
    fn queue(
        &mut self,
        workspace: &Workspace,
        members: &mut [BatchRun],
        summaries: &mut HashMap<String, (usize, Summary)>,
    ) -> Result<bool> {
        let layout = &workspace.layout;
        let current = |member: &BatchRun| {
            let (record, run) = (&member.record, &member.record.directory);
            self.errors.extend(member.error.clone().map(|error| (run.name.clone(), error)));
            if summaries.get(&run.name).is_none_or(|(length, _)| *length != record.entries().len()) {
                summaries.insert(run.name.clone(), (record.entries().len(), record.summary()));
            }
            summaries[&run.name].1.clone().locate(layout, run)
        };
        let Some(list) = RunList::among(layout, members.iter().map(current)).pop() else { return Ok(false) };
        for member in members {
            let Some(task) = list.task(&member.record.directory.name) else { continue };
            if member.is_queued() && is_capped(&list) {
                member.leave_queue();
                self.on.remove(&task.run.run);
            } else if member.is_resting() && self.is_due(layout, &list, task) && member.join_queue(workspace)? {
                self.on.insert(task.run.run.clone(), rests_on(&list, task));
            }
        }
        // Such as one whose gate was answered elsewhere, or one that is still ending after a kill.
        Ok(list.tasks.iter().any(Task::is_going_on))
    }
}
