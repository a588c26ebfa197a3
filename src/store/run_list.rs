//! The runs of one list, and how they stand to each other. All of it follows from their summaries.

use std::collections::BTreeSet;

use super::layout::Layout;
use super::summary::{MemberSummary, Summary};
use crate::model::exit::Exit;
use crate::model::list::{Caps, List, Root};
use crate::sys::lock::Lock;

pub struct RunList {
    pub list: List,
    /// By position. There is at least one.
    pub tasks: Vec<ListedRun>,
    /// Some process is taking the list forward.
    pub is_going_on: bool,
    /// By this user, on this machine.
    pub was_started_here: bool,
}

pub struct ListedRun {
    pub run: Summary,
    pub member: MemberSummary,
    /// The runs that are not done, among those that it waits for.
    pub waits_for: Vec<String>,
    /// Its base lacks the list's root, or the latest green of a run that it waits for.
    pub is_outdated: bool,
}

impl ListedRun {
    /// Landed, or green on all that it waits for.
    pub fn is_done(&self) -> bool {
        self.run.landed || (self.run.exit == Some(Exit::Green) && !self.is_outdated && self.waits_for.is_empty())
    }

    pub fn is_an_outdated_green(&self) -> bool {
        self.run.exit == Some(Exit::Green) && !self.is_done()
    }

    pub fn is_going_on(&self) -> bool {
        self.run.exit.is_none() && !self.run.waiting && !self.run.awaits_step
    }

    /// It has come to no end, and to no gate.
    pub fn is_unfinished(&self) -> bool {
        matches!(self.run.exit, None | Some(Exit::Interrupted))
    }

    /// It is at rest, and neither green nor at a gate.
    pub fn can_be_resumed(&self) -> bool {
        self.run.exit.map_or(!self.is_going_on(), |exit| !matches!(exit, Exit::Green | Exit::Gate))
    }

    pub fn position(&self) -> u32 {
        self.member.place.position
    }
}

impl RunList {
    pub fn load(layout: &Layout, list: &List) -> Option<Self> {
        Self::all_in(layout).into_iter().find(|it| it.list.is(list))
    }

    /// The latest list of this name.
    pub fn named(layout: &Layout, name: &str) -> Option<Self> {
        Self::all_in(layout).into_iter().rfind(|it| it.list.name == name)
    }

    pub fn all_in(layout: &Layout) -> Vec<Self> {
        Self::among(layout, layout.all_runs().iter().filter_map(|run| Summary::load(layout, run).ok()))
    }

    /// The lists to which these runs belong, oldest first.
    pub fn among(layout: &Layout, runs: impl IntoIterator<Item = Summary>) -> Vec<Self> {
        let mut members: Vec<_> = runs.into_iter().filter_map(|run| Some((run.member.clone()?, run))).collect();
        members.sort_by_key(|(it, run)| (it.place.list.started_at, it.place.position, run.updated_at));
        let lists = members.chunk_by(|one, other| one.0.place.list.is(&other.0.place.list));
        lists.map(|members| Self::of(layout, members)).collect()
    }

    fn of(layout: &Layout, members: &[(MemberSummary, Summary)]) -> Self {
        let list = members[members.len() - 1].0.place.list.clone();
        let is_going_on = Lock::holder(&layout.list_lock(&list.name)).is_some();
        let root = &latest_root(members.iter().map(|(member, _)| member)).commit;
        let was_started_here = layout.run(&members[0].1.run).checkout().exists();
        let mut all = Self { list, tasks: Vec::new(), is_going_on, was_started_here };
        for (member, run) in members {
            let (stack, mut waits_for) = (&member.place.stack, Vec::new());
            let mut is_outdated = stack.root.commit != *root;
            for &position in &member.place.after {
                let green = stack.greens.iter().find(|(at, _)| *at == position).map(|(_, commit)| commit);
                match all.at(position) {
                    Some(earlier) => {
                        is_outdated |= green != Some(&earlier.run.head);
                        waits_for.extend((!earlier.is_done()).then(|| earlier.run.run.clone()));
                    }
                    None => waits_for.extend(green.is_none().then(|| "a run that was not fetched".to_owned())),
                }
            }
            all.tasks.push(ListedRun { run: run.clone(), member: member.clone(), waits_for, is_outdated });
        }
        all
    }

    /// Where `fetch --as` has made two of a run, the one that went on last.
    pub fn at(&self, position: u32) -> Option<&ListedRun> {
        self.tasks.iter().rfind(|task| task.position() == position)
    }

    pub fn task(&self, run: &str) -> Option<&ListedRun> {
        self.tasks.iter().find(|task| task.run.run == run)
    }

    /// The runs at these positions, and all that they wait for in turn, in order.
    pub fn with_all_below(&self, positions: &[u32]) -> Vec<&ListedRun> {
        let mut wanted: BTreeSet<_> = positions.iter().copied().collect();
        for task in self.tasks.iter().rev() {
            if wanted.contains(&task.position()) {
                wanted.extend(&task.member.place.after);
            }
        }
        wanted.into_iter().filter_map(|position| self.at(position)).collect()
    }

    pub fn root(&self) -> &Root {
        latest_root(self.tasks.iter().map(|task| &task.member))
    }

    pub fn caps(&self) -> Caps {
        self.tasks.iter().map(|task| task.member.caps).max_by_key(|caps| caps.set_at).unwrap_or_default()
    }

    /// `None` where no agent has reported one.
    pub fn cost(&self) -> Option<f64> {
        self.tasks.iter().filter_map(|task| task.run.usage.total.cost).reduce(|sum, cost| sum + cost)
    }

    /// A kill came while its runs were being made, or only some of them were fetched.
    pub fn lacks_runs(&self) -> bool {
        self.tasks.len() < self.list.size as usize
    }

    /// The run that a person should look at first: one that needs them, else the next to land.
    pub fn most_urgent(&self) -> &ListedRun {
        let rank = |task: &&ListedRun| match task.run.exit {
            Some(Exit::Gate) => 0,
            None if task.run.awaits_step => 0,
            Some(Exit::Cap | Exit::AgentFailed | Exit::Inconclusive | Exit::Red) => 1,
            _ if task.run.landed => 5,
            _ if task.is_done() => 4,
            _ if task.run.exit == Some(Exit::Stopped) || !task.waits_for.is_empty() => 3,
            _ => 2,
        };
        self.tasks.iter().min_by_key(rank).unwrap_or(&self.tasks[0])
    }
}

fn latest_root<'a>(members: impl Iterator<Item = &'a MemberSummary>) -> &'a Root {
    members.map(|member| &member.place.stack.root).max_by_key(|root| root.set_at).expect("a list has a run")
}
