//! `rebase`: which commit a run moves to.

use anyhow::Result;
use jiff::Timestamp;

use crate::engine::run::driver::Driver;
use crate::engine::run::list::stack;
use crate::engine::run::rebase::has_pending_answer;
use crate::engine::run::start::{Origin, with_uncommitted_work};
use crate::engine::workspace::survey;
use crate::git::Repo;
use crate::git::snapshot::Untracked;
use crate::model::error::Problem;
use crate::model::list::Root;
use crate::model::plan::Amendment;
use crate::model::progress::Progress;
use crate::model::rebase::NewBase;
use crate::model::state::{Phase, RunState};
use crate::model::step::Rework;
use crate::model::text::shell_word;

/// Without `onto`, the run moves to the tip of the branch that it started from. The caller then drives it.
pub fn rebase(driver: &mut Driver<'_>, onto: Option<&str>) -> Result<()> {
    let (checkout, state) = (driver.workspace.checkout.clone(), &driver.record.state);
    if matches!(state.phase, Phase::ReworkDue(Rework::Rebase { .. })) && onto.is_none() {
        // One that was cut off is finished first.
        return driver.resume(None, Amendment::default());
    }
    check_can_move(state)?;
    let followed = state.start.base_branch.as_deref().filter(|branch| checkout.reference(branch).is_some());
    let origin = Origin::of(&checkout, onto.or(followed))?;
    if state.passes() > 0 && origin.branch.as_deref().map(Repo::bare_name) == Some(&state.start.branch) {
        let problem = Problem::usage(format!("{} is the run's own branch", state.start.branch));
        return Err(problem.hint("name the branch that it is to land on: --onto BRANCH").into());
    }
    let name = origin.branch.as_deref().map_or(origin.commit.short(), short_name).to_owned();
    let (mut commit, mut tree) = (origin.commit.clone(), checkout.tree_of(&origin.commit)?);
    if state.start.dirty && onto.is_none() && checkout.head().as_ref() == Some(&commit) {
        let on_disk = survey(&checkout, &state.plan.outputs, Untracked::Store)?.taken.tree;
        (commit, tree) = with_uncommitted_work(&checkout, commit, on_disk)?;
    }
    let dirty = commit != origin.commit;
    let is_there = match &state.start.member {
        Some(member) => member.stack.root.commit == commit && member.is_stacked(),
        None => commit == state.start.base || (dirty && tree == state.start.base_tree),
    };
    if is_there && (origin.branch.is_none() || origin.branch == state.start.base_branch || onto.is_none()) {
        driver.observer.progress(Progress::Notice(&format!("{} is already on {name}", state.start.run)));
        return driver.resume(None, Amendment::default());
    }
    if state.start.member.is_some() {
        return stack::move_to(driver, &Root { commit, branch: origin.branch, set_at: Timestamp::now() });
    }
    let name = if dirty { format!("{name}, with your uncommitted work") } else { name };
    driver.rebase(NewBase { commit, tree, name, branch: origin.branch, dirty, stack: None })
}

fn short_name(branch: &str) -> &str {
    branch.strip_prefix("refs/remotes/").unwrap_or(Repo::bare_name(branch))
}

fn check_can_move(state: &RunState) -> Result<(), Problem> {
    let (run, word) = (&state.start.run, shell_word(&state.start.run));
    if state.landed {
        let problem = Problem::usage(format!("{run} has already landed"));
        return Err(problem.hint("start a new run for further changes: git loop start SPEC"));
    }
    match (has_pending_answer(state), &state.gate) {
        (false, _) => Ok(()),
        (true, Some(_)) => Err(Problem::refused(format!("the agent of {run} has asked a question"))
            .hint(format!("answer it, and rebase then: git loop answer {word} CHOICE --why TEXT --later"))),
        (true, None) => Err(Problem::refused(format!("{run} has a step to finish before its base can move"))
            .hint(format!("let it, and rebase then: git loop resume {word}"))),
    }
}
