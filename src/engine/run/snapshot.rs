//! Turning the files of the run's worktree into a snapshot on record.

use anyhow::Result;

use super::driver::Driver;
use super::examine;
use crate::engine::masking;
use crate::engine::workspace::{Survey, survey};
use crate::git::snapshot::{SizeLimit, Untracked};
use crate::model::event::{Event, Goal, Snapshot};
use crate::model::exit::Exit;
use crate::model::path::RepoPath;
use crate::model::state::Phase;
use crate::model::step::Rework;
use crate::rules::{decide, fallback, question};
use crate::sys::disk;
use crate::sys::stat::{SECOND, Stat};

impl Driver<'_> {
    /// A person may have edited the worktree while the run waited. What is judged must be what is there.
    pub(super) fn take_in_edits(&mut self) -> Result<()> {
        if self.record.state.phase != Phase::Judging {
            return Ok(());
        }
        let (workspace, state, maker) = self.maker()?;
        let taken = maker.look(state, SizeLimit::HoldBackLarge)?;
        let held_before = state.changes().iter().filter(|change| change.held_back).count();
        if taken.tree != *state.head_tree()
            || taken.held_back.len() != held_before
            || state.current().iter().flat_map(|it| &it.trials).flat_map(|it| &it.results).any(|it| it.withheld)
            || !workspace.checkout.has_object(state.head())
        {
            let snapshot = maker.snapshot(state, taken, true)?;
            self.record_snapshot(snapshot)
        } else if maker.is_settled() {
            Ok(())
        } else {
            maker.settle()
        }
    }

    /// Commits what the agent left.
    pub fn snapshot(&mut self) -> Result<()> {
        if let Goal::Audit { head, .. } = &self.record.state.start.goal {
            let (commit, tree) = (head.clone(), self.workspace.checkout.tree_of(head)?);
            let changes = self.workspace.checkout.changes(&self.record.state.start.base_tree, &tree)?;
            return self.append(Event::Snapshotted(Snapshot { pass: 1, commit, tree, changes, ..Snapshot::default() }));
        }
        let (_, state, maker) = self.maker()?;
        let taken = maker.look(state, SizeLimit::HoldBackLarge)?;
        let did_nothing = taken.tree == *state.head_tree() && taken.held_back.is_empty() && maker.question().is_none();
        // A doubt that the agent failed to clear is for the user to settle.
        let is_lost = did_nothing && state.current().is_none_or(|judgement| judgement.doubts.is_empty());
        if let Some(how) = state.turns.last().and_then(|(_, turn)| turn.failure.as_ref()).filter(|_| is_lost) {
            let end = decide::agent_failed(state, how);
            let takeover = fallback::successor(state, how).filter(|_| end.exit == Exit::AgentFailed);
            return self.append(takeover.unwrap_or(Event::Ended(end)));
        }
        let mut snapshot = maker.snapshot(state, taken, false)?;
        if did_nothing || snapshot.changes.is_empty() || self.only_detects_writes()? {
            snapshot.checkout_moved = self.written_in_checkout()?;
        }
        self.record_snapshot(snapshot)
    }

    /// A new snapshot within the same pass.
    pub(super) fn rework(&mut self, rework: &Rework) -> Result<()> {
        self.record.sync()?;
        let observer = self.observer;
        let (workspace, state, maker) = self.maker()?;
        let taken = maker.rework(workspace, state, rework, observer)?;
        let snapshot = maker.snapshot(state, taken, true)?;
        self.record_snapshot(snapshot)
    }

    /// An agent may have been working in the wrong place.
    fn written_in_checkout(&self) -> Result<Vec<RepoPath>> {
        let checkout = &self.workspace.checkout;
        let began = self.record.entries().iter().rfind(|it| {
            matches!(it.event, Event::PassBegan { .. } | Event::SentBack | Event::Doubted(_) | Event::Started(_))
        });
        let began = began.map_or(0, |entry| entry.at.as_nanosecond() as i64) - SECOND / 50;
        let Survey { taken, ignored, .. } = survey(checkout, &self.record.state.plan.outputs, Untracked::HashOnly)?;
        let mut written = checkout.differing_paths(&checkout.head_tree()?, &taken.tree)?;
        written.extend(ignored.into_iter().filter(|path| checkout.root().join(path.as_path()).is_file()));
        written.retain(|path| match Stat::of(&checkout.root().join(path.as_path())) {
            Some(stat) => stat.ctime >= began,
            None => taken.touched.contains(path),
        });
        written.truncate(100);
        Ok(written)
    }

    fn record_snapshot(&mut self, snapshot: Snapshot) -> Result<()> {
        let asked = snapshot.question.is_some();
        let (run, base_tree) = (&self.record.directory, &self.record.state.start.base_tree);
        masking::note_secrets_in(&self.workspace.checkout, run, base_tree, &snapshot.tree)?;
        let snapshot = examine::with_written_tests(&self.workspace.checkout, &self.record.state, snapshot)?;
        self.append(Event::Snapshotted(snapshot))?;
        self.record.sync()?;
        let (_, _, maker) = self.maker()?;
        if asked {
            disk::remove(&maker.root().join(question::FILE))?;
        }
        maker.settle()
    }
}
