//! The one way in which an agent, `setup`, a gate or a check runs in a worktree of ours.

use anyhow::Result;

use super::sandbox::Policy;
use crate::git::Repo;
use crate::git::private::{Occupant, PrivateRepository};
use crate::model::check::Ending;
use crate::model::error::Problem;
use crate::sys::process::{Job, Listener};

/// Runs `job` in its sandbox, while git in `worktree` leads to its private repository. The caller holds the
/// worktree's lock.
pub fn run(
    worktree: &Repo,
    occupant: Occupant,
    policy: Policy<'_>,
    job: Job<'_>,
    listener: &mut Listener<'_>,
) -> Result<Ending> {
    let mut private = PrivateRepository::prepare(worktree)?;
    let mut env = job.env.clone();
    private.refuse_pushes(&mut env);
    let sandbox = policy.confine(worktree, occupant, &mut env)?;
    let swap = Some(private.link_for(occupant)?);
    let ending = Job { env: &env, sandbox: sandbox.as_ref(), swap, ..job }.run(listener);

    if !worktree.common_dir().exists() {
        let message = format!("{} was moved or deleted while a command ran", worktree.common_dir().display());
        return Err(Problem::usage(message).hint("no edit is lost; go on where it is now: git loop resume").into());
    }
    // Whoever looks at a deleted worktree next says so, or makes it again.
    if worktree.root().is_dir() {
        worktree.restore_link()?;
    }
    if occupant == Occupant::Setup {
        private.keep_changes()?;
    }
    ending
}
