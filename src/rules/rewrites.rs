//! A check that rewrites tracked files, as a formatter does. What lands must be what passed, so its edits join the pass.

use crate::model::check::CheckResult;
use crate::model::event::Purpose;
use crate::model::path::RepoPath;
use crate::model::state::RunState;
use crate::model::step::{Rework, Step};

/// Whether the edits of this result, from a trial of the latest snapshot, are to become part of the pass.
///
/// Each check gets one such turn in a pass. A hidden one gets none, since the agent would read what it wrote.
pub fn joins_the_pass(state: &RunState, result: &CheckResult) -> bool {
    let earlier = state.judgements.iter().rev().skip(1).take_while(|it| it.snapshot.pass == state.passes());
    let mut earlier = earlier.flat_map(|judgement| judgement.results(Purpose::Snapshot));
    !result.rewrote.is_empty()
        && !state.is_audit()
        && !state.plan.hides(&result.name)
        && !earlier.any(|it| it.name == result.name && !it.rewrote.is_empty())
}

/// A trial that holds files of the base may rewrite what the baseline did. A tree that can land must stay as it is.
pub fn are_harmless(state: &RunState, purpose: Purpose, result: &CheckResult) -> bool {
    let did_so_at_baseline = |path| state.baseline().iter().any(|earlier| earlier.rewrote.contains(path));
    match purpose {
        Purpose::Baseline => true,
        Purpose::Snapshot | Purpose::Merged => result.rewrote.is_empty(),
        _ => result.rewrote.iter().all(did_so_at_baseline),
    }
}

/// The files that this check has rewritten in any trial.
pub fn so_far(state: &RunState, check: &str) -> Vec<RepoPath> {
    let results = state.trials().flat_map(|trial| &trial.results).filter(|result| result.name == check);
    results.flat_map(|result| result.rewrote.clone()).collect()
}

pub fn adopt(state: &RunState) -> Option<Step> {
    let results = state.current()?.results(Purpose::Snapshot);
    let rewriter = results.into_iter().find(|result| joins_the_pass(state, result))?;
    rewriter.tree_after.clone().map(|tree| Step::Rework(Rework::Adopt(tree)))
}
