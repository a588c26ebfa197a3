//! The list of all runs that `watch` shows, refreshed without reading unchanged journals.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use super::layout::{Layout, RunDirectory};
use super::record::Record;
use super::run_list::RunList;
use super::summary::Summary;
use crate::model::exit::Exit;
use crate::model::state::{Phase, RunState};

/// How often the runs that are at rest are looked at, and new ones looked for.
const SWEEP: Duration = Duration::from_secs(1);

pub const AGENT_AT_WORK: &str = "agent at work";

pub struct RunIndex {
    layout: Layout,
    /// First those that go on or wait for someone, oldest first; then the rest, latest first.
    pub runs: Vec<Listing>,
    /// The runs that cannot be read, with the length of journal at which that was so.
    pub damaged: HashMap<String, u64>,
    swept: Option<Instant>,
}

pub struct Listing {
    pub summary: Summary,
    /// For a run that goes on: what it is busy with.
    pub activity: Option<&'static str>,
    pub journal_length: u64,
}

fn journal_length(run: &RunDirectory) -> Option<u64> {
    run.journal().metadata().ok().map(|journal| journal.len())
}

fn activity(state: &RunState) -> &'static str {
    match state.phase {
        _ if state.base_trials.is_empty() => "baseline",
        _ if state.limit.is_some() => "usage limit",
        Phase::AgentDue | Phase::AgentWorking => AGENT_AT_WORK,
        _ => "checking",
    }
}

impl Listing {
    pub fn is_active(&self) -> bool {
        matches!(self.summary.exit, None | Some(Exit::Gate))
    }
}

impl RunIndex {
    pub fn new(layout: Layout) -> Self {
        Self { layout, runs: Vec::new(), damaged: HashMap::new(), swept: None }
    }

    /// The list that this run is in.
    pub fn list_of(&self, run: &Summary) -> Option<RunList> {
        let list = &run.member.as_ref()?.place.list;
        let is_in_it = |run: &&Summary| run.member.as_ref().is_some_and(|member| member.place.list.is(list));
        RunList::among(&self.layout, self.runs.iter().map(|it| &it.summary).filter(is_in_it).cloned()).pop()
    }

    /// Returns whether anything changed. Only a journal that has grown is read.
    pub fn refresh(&mut self) -> bool {
        let is_sweep = self.swept.is_none_or(|swept| swept.elapsed() >= SWEEP);
        let mut stale = Vec::new();
        let mut known = std::mem::take(&mut self.runs);
        known.retain(|listing| {
            let is_current = !(is_sweep || listing.is_active()) || self.is_current(listing);
            stale.extend((!is_current).then(|| self.layout.run(&listing.summary.run)));
            is_current
        });
        if is_sweep {
            self.swept = Some(Instant::now());
            let names: std::collections::HashSet<_> =
                known.iter().map(|listing| listing.summary.run.as_str()).collect();
            let entries = std::fs::read_dir(self.layout.runs()).into_iter().flatten().flatten();
            let unknown =
                entries.filter_map(|it| it.file_name().into_string().ok()).filter(|it| !names.contains(&**it));
            self.damaged.retain(|name, length| journal_length(&self.layout.run(name)) == Some(*length));
            let unknown: Vec<_> = unknown.filter(|name| !stale.iter().any(|run| run.name == *name)).collect();
            let unknown = unknown.iter().filter(|name| !self.damaged.contains_key(*name));
            stale.extend(unknown.map(|name| self.layout.run(name)).filter(RunDirectory::exists));
        }
        known.extend(stale.iter().filter_map(|run| self.read(run)));
        self.runs = known;
        if !stale.is_empty() {
            self.runs.sort_by_key(|listing| match listing.is_active() {
                true => (0, listing.summary.started_at.as_nanosecond()),
                false => (1, -listing.summary.updated_at.as_nanosecond()),
            });
        }
        !stale.is_empty()
    }

    /// A driver that dies writes nothing, so for a run that goes on its lock is looked at too.
    fn is_current(&self, Listing { summary, journal_length: length, .. }: &Listing) -> bool {
        let run = self.layout.run(&summary.run);
        let has_same_driver = || {
            let now = summary.clone().locate(&self.layout, &run);
            now.exit.is_none() && now.queued == summary.queued && now.waiting == summary.waiting
        };
        journal_length(&run) == Some(*length) && (summary.exit.is_some() || has_same_driver())
    }

    fn read(&mut self, run: &RunDirectory) -> Option<Listing> {
        let journal_length = journal_length(run)?;
        let Ok(mut summary) = Summary::load(&self.layout, run) else {
            self.damaged.insert(run.name.clone(), journal_length);
            return None;
        };
        // A record that was copied by hand goes by its directory's name.
        summary.run.clone_from(&run.name);
        let is_busy = summary.exit.is_none() && !summary.awaits_step && !summary.queued && !summary.waiting;
        let activity = is_busy.then(|| Record::open(run.clone()).ok()).flatten().map(|record| activity(&record.state));
        Some(Listing { summary, activity, journal_length })
    }
}
