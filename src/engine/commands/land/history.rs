//! What the user's history says of a run: whether it has landed, was reverted, or is safe without its branch.

use anyhow::Result;

use crate::git::Repo;
use crate::model::event::Event;
use crate::model::id::ObjectId;
use crate::model::state::RunState;
use crate::store::record::Record;

pub struct EarlierLanding {
    pub commit: ObjectId,
    /// No later commit has changed its lines.
    pub is_intact: bool,
}

/// The run's commit under HEAD, unless it has been reverted.
pub fn earlier_landing(state: &RunState, repo: &Repo) -> Result<Option<EarlierLanding>> {
    let Some(commit) = repo.latest_commit_saying(&state.snapshot_trailer(), &state.start.base, &["HEAD"])? else {
        return Ok(None);
    };
    let ([before, after], now) = (trees_around(repo, &commit)?, repo.head_tree()?);
    let is_intact = repo.has_change(&before, &after, &now)?;
    let is_reverted = !is_intact
        && (repo.has_change(&after, &before, &now)?
            || repo
                .latest_commit_saying(&format!("This reverts commit {commit}"), &state.start.base, &["HEAD"])?
                .is_some());
    Ok((!is_reverted).then_some(EarlierLanding { commit, is_intact }))
}

/// Whether a branch or a tag has all of the run's work. Other runs' branches do not count, since they may go too.
pub fn is_work_held(record: &Record, repo: &Repo) -> Result<bool> {
    let state = &record.state;
    if state.passes() == 0 {
        return is_under_a_ref(state, repo, state.head());
    }
    let landed_as = record.entries().iter().rev().find_map(|entry| match &entry.event {
        Event::Landed { commit, .. } => Some(commit.as_ref().filter(|commit| repo.has_object(commit))),
        _ => None,
    });
    let Some(landed_as) = landed_as.filter(|_| state.landed) else { return Ok(false) };
    if landed_as.map_or(Ok(false), |commit| is_under_a_ref(state, repo, commit))? {
        return Ok(true);
    }
    // The commit was amended or rebased, or the user committed the edits. Only the content can tell what it still has.
    let [before, after] = match landed_as {
        Some(commit) => trees_around(repo, commit)?,
        None => [state.start.base_tree.clone(), state.head_tree().clone()],
    };
    let others = [&format!("--exclude={}*", branch_prefix(state)), "--branches"];
    for commit in
        repo.latest_commit_saying(&state.snapshot_trailer(), &state.start.base, &others)?.into_iter().chain(repo.head())
    {
        if is_under_a_ref(state, repo, &commit)? && repo.has_change(&before, &after, &repo.tree_of(&commit)?)? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// What every run's branch starts with, such as `loop/`.
fn branch_prefix(state: &RunState) -> &str {
    state.start.branch.strip_suffix(&state.start.run).unwrap_or(&state.start.branch)
}

fn is_under_a_ref(state: &RunState, repo: &Repo, commit: &ObjectId) -> Result<bool> {
    let others = [&format!("--exclude={}*", branch_prefix(state)), "--branches", "--remotes", "--tags", "--"];
    Ok(repo.git(&["rev-list", "-1", commit.as_str(), "--not"]).args(others).run()?.is_empty())
}

/// The trees before and after the commit. A first commit has none before it, nor has a shallow clone's.
fn trees_around(repo: &Repo, commit: &ObjectId) -> Result<[ObjectId; 2]> {
    let commit = repo.read_commit(commit)?;
    let parent = commit.parents.first().filter(|parent| repo.has_object(parent));
    Ok([parent.map_or_else(|| repo.empty_tree(), |parent| repo.tree_of(parent))?, commit.tree])
}
