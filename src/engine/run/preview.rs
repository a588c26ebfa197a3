//! Judging a turn's edits before the turn ends, and keeping the results for when it does.

use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::driver::Driver;
use super::rebase;
use crate::engine::workspace::Workspace;
use crate::git::snapshot::SizeLimit;
use crate::model::check::{Outcome, Reason, Verdict};
use crate::model::error::Problem;
use crate::model::event::{Event, Purpose, Snapshot, Trial, TrialRequest};
use crate::model::exit::Code;
use crate::model::id::ObjectId;
use crate::model::progress::{Observer, Unobserved};
use crate::model::state::{Phase, RunState};
use crate::model::step::{Rework, Step};
use crate::rules::{account, preview};
use crate::store::layout::RunDirectory;
use crate::store::record::Record;
use crate::store::summary::Summary;
use crate::store::{audits, run_log};
use crate::sys::{disk, signal};

/// What `judge` says in a run.
#[derive(Serialize, Deserialize)]
pub struct Preview {
    pub summary: Summary,
    /// What is wrong, in the brief's words.
    pub account: String,
    pub limits: String,
    pub exit_line: String,
    /// The run has hidden checks, which were not run.
    pub is_partial: bool,
}

/// The trials of a turn's previews, each with the directory that holds its output.
#[derive(Clone, Default)]
pub struct PreviewTrials(Vec<(Trial, PathBuf)>);

pub struct Previewer<'a> {
    pub workspace: &'a Workspace,
    pub state: &'a RunState,
    pub observer: &'a dyn Observer,
    pub look: &'a dyn Fn(SizeLimit) -> Result<Snapshot>,
}

impl Previewer<'_> {
    /// Uses the results in `trials` where they fit, and adds its own.
    pub fn judge(&self, trials: &mut PreviewTrials) -> Result<Preview> {
        let (workspace, run) = (self.workspace, &self.state.start.run);
        if self.state.base_trials.is_empty() {
            let problem = Problem::new(Code::Inconclusive, format!("{run} has no baseline to compare with yet"));
            return Err(problem.hint("run it: git loop resume").into());
        }
        let fork = preview::fork(self.state);
        let (directory, lock) = audits::claim(&workspace.layout, workspace.here.root())?;
        let mut record = Record::create(RunDirectory { name: run.clone(), ..directory }, fork.start.clone())?;
        record.state = fork;
        let mut driver = Driver::new(workspace.clone(), record, lock, self.observer);
        driver.previewed = trials.clone();
        let judged = self.take_steps(&mut driver);
        let closed = driver.close();
        let mut record = driver.release().1;
        trials.add(&record);
        judged.and(closed).and_then(|()| record.publish())?;

        let (state, mut summary) = (&record.state, record.summary().locate(&workspace.layout, &record.directory));
        (summary.passes, summary.max_passes) = (self.state.passes(), self.state.plan.max_passes);
        if state.current().is_none_or(|judgement| judgement.results(Purpose::Snapshot).is_empty()) {
            // Those are of an earlier tree.
            summary.checks.clear();
        }
        Ok(Preview {
            summary,
            account: account::whats_wrong(state),
            limits: account::limits(state),
            exit_line: run_log::exit_line(state),
            is_partial: self.state.plan.checks.iter().any(|check| check.hidden),
        })
    }

    fn take_steps(&self, driver: &mut Driver<'_>) -> Result<()> {
        let snapshot = self.follow_merge(driver, (self.look)(SizeLimit::HoldBackLarge)?)?;
        let snapshot = super::examine::with_written_tests(&self.workspace.checkout, &driver.record.state, snapshot)?;
        driver.append(Event::Snapshotted(snapshot))?;
        loop {
            signal::check()?;
            let reworked = match preview::decide(&driver.record.state) {
                Step::Rest => return Ok(()),
                Step::Rework(Rework::StoreHeldBack) => self.on_the_base_of(driver, (self.look)(SizeLimit::Any)?)?,
                Step::Rework(Rework::Adopt(tree)) => self.on_the_base_of(driver, self.snapshot_of(tree)?)?,
                Step::Record(event) => {
                    driver.record.append(event, &Unobserved)?;
                    continue;
                }
                step => {
                    driver.act(step)?;
                    continue;
                }
            };
            driver.append(Event::Snapshotted(Snapshot { reworked: true, ..reworked }))?;
        }
    }

    /// The run's own base moves only once the turn is over, but the verdict must be the same.
    fn follow_merge(&self, driver: &mut Driver<'_>, snapshot: Snapshot) -> Result<Snapshot> {
        let Workspace { checkout, layout, .. } = self.workspace;
        let worktree = checkout.open_worktree(&layout.maker(&layout.run(&self.state.start.run)));
        let merge = worktree.map(|it| rebase::merge_in(&it, checkout, self.state, || Ok(snapshot.tree.clone())));
        if let Some(rebase) = merge.transpose()?.flatten() {
            driver.record.state.phase = Phase::SnapshotDue;
            driver.append(Event::Rebased(rebase))?;
        }
        self.on_the_base_of(driver, snapshot)
    }

    fn on_the_base_of(&self, driver: &Driver<'_>, mut snapshot: Snapshot) -> Result<Snapshot> {
        let base_tree = &driver.record.state.start.base_tree;
        if *base_tree != self.state.start.base_tree {
            snapshot.changes.retain(|change| change.held_back);
            snapshot.changes.extend(self.workspace.checkout.changes(base_tree, &snapshot.tree)?);
        }
        Ok(snapshot)
    }

    fn snapshot_of(&self, tree: ObjectId) -> Result<Snapshot> {
        let (repo, state) = (&self.workspace.checkout, self.state);
        let commit = repo.commit(&tree, &[state.head()], "With the files that a check wrote\n")?;
        let changes = repo.changes(&state.start.base_tree, &tree)?;
        Ok(Snapshot { pass: state.passes() + 1, commit, tree, changes, ..Snapshot::default() })
    }
}

impl PreviewTrials {
    /// A result that may say more about the moment than about the tree is not kept. For a trial of a few tests, or of
    /// a tree made for the proof, inconclusive is an ordinary answer.
    fn add(&mut self, record: &Record) {
        for entry in record.entries() {
            if let Event::Tried(trial) = &entry.event
                && trial.results.iter().all(|result| is_about_the_tree(&trial.request, &result.outcome))
                && self.position(&trial.request).is_none()
            {
                self.0.push((trial.clone(), record.directory.outputs()));
            }
        }
    }

    fn position(&self, request: &TrialRequest) -> Option<usize> {
        self.0.iter().position(|(trial, _)| trial.request == *request)
    }

    fn has_checked(&self, tree: &ObjectId) -> bool {
        self.0.iter().any(|(trial, _)| trial.request.is_whole(Purpose::Snapshot) && trial.request.tree == *tree)
    }

    /// Each trial serves once, with its output copied into `record`.
    fn take(&mut self, request: &TrialRequest, record: &Record) -> Result<Option<Trial>> {
        let Some(position) = self.position(request) else { return Ok(None) };
        let (mut trial, outputs) = self.0.remove(position);
        disk::create_directory(&record.directory.outputs())?;
        for result in &mut trial.results {
            let number = record.state.plan.checks.iter().position(|check| check.name == result.name);
            let copy = record.next_output(number.unwrap_or_default());
            // Only the latest previews keep their output.
            let copied = result.output.take().and_then(|name| std::fs::copy(outputs.join(name), &copy).ok());
            result.output = copied.and_then(|_| Some(copy.file_name()?.to_str()?.to_owned()));
        }
        Ok(Some(trial))
    }
}

fn is_about_the_tree(request: &TrialRequest, outcome: &Outcome) -> bool {
    let is_for_the_verdict = request.purpose == Purpose::Snapshot && request.only.is_empty();
    outcome.verdict != Verdict::Inconclusive
        || !is_for_the_verdict && matches!(outcome.reason, None | Some(Reason::Incomplete | Reason::NoTests))
}

impl Driver<'_> {
    /// Runs only the hidden checks, where a preview has run the others on that tree.
    pub(super) fn try_unless_previewed(&mut self, request: TrialRequest) -> Result<Trial> {
        // A first look has nothing to save where the whole result is at hand.
        if request.purpose == Purpose::FirstLook && self.previewed.has_checked(&request.tree) {
            let (results, lacking, lines_run, stale) = Default::default();
            return Ok(Trial { request, results, lacking, lines_run, stale });
        }
        let (hidden, visible) = request.checks.iter().cloned().partition(|name| self.record.state.plan.hides(name));
        let [hidden, visible] = [hidden, visible].map(|checks| TrialRequest { checks, ..request.clone() });
        let Some(mut trial) = self.previewed.take(&visible, &self.record)? else { return self.try_or_share(request) };
        if !hidden.checks.is_empty() {
            let results = self.try_or_share(hidden)?.results;
            // It may have lacked what a check before it builds.
            if results.iter().any(|result| !result.outcome.is_green() && !result.outcome.only_tests_failed) {
                return self.try_or_share(request);
            }
            trial.results.extend(results);
            trial.results.sort_by_key(|result| request.checks.iter().position(|name| *name == result.name));
        }
        Ok(Trial { request, ..trial })
    }
}
