//! Has a worktree prepared, and keeps track of what is in it that is nobody's work.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::prepare::{self, Prepared, Role, Site};
use crate::engine::workspace::{Workspace, declared_outputs};
use crate::git::snapshot::{Outputs, SizeLimit};
use crate::git::worktree::Worktree;
use crate::model::check::Ending;
use crate::model::error::Problem;
use crate::model::exit::Code;
use crate::model::id::ObjectId;
use crate::model::path::RepoPath;
use crate::model::plan::{CommandLine, Plan};
use crate::model::progress::{Observer, Progress};
use crate::model::text;
use crate::rules::question;
use crate::store::output::last_words;
use crate::sys::disk;
use crate::sys::environment::Environment;
use crate::sys::process::Job;
use crate::sys::stat::Stat;

const NOTE: &str = "furniture.json";
const SETUP_FAILURE: &str = "setup `";

/// What a worktree needs in order to be prepared.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub workspace: &'a Workspace,
    pub plan: &'a Plan,
    /// The topmost ignored entries of the checkout.
    pub checkout_ignored: &'a [RepoPath],
    /// Files that checks have shown to be their own.
    pub learned_outputs: &'a [RepoPath],
    pub observer: &'a dyn Observer,
}

/// What we, and `setup`, put in a worktree.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ProvisionedFiles {
    brought: BTreeSet<RepoPath>,
    setup: Vec<String>,
    made_by_setup: BTreeSet<RepoPath>,
    /// While `setup` runs, and after it was killed: the snapshot and the ignored entries from before it.
    before_setup: Option<(ObjectId, Vec<RepoPath>)>,
}

impl ProvisionedFiles {
    pub fn of(worktree: &Worktree) -> Self {
        let stored = std::fs::read(worktree.memo().join(NOTE));
        stored.ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
    }

    /// As [`of`](Self::of), after removing what another plan's `setup` made.
    pub fn for_plan(worktree: &Worktree, plan: &Plan) -> Result<Self> {
        let mut provisioned = Self::of(worktree);
        if provisioned.setup != plan.setup && !provisioned.made_by_setup.is_empty() {
            let made = std::mem::take(&mut provisioned.made_by_setup);
            let stale = made.iter().filter(|path| !provisioned.covers(path));
            stale.into_iter().try_for_each(|path| disk::remove(&worktree.root().join(path.as_path())))?;
            provisioned.save(worktree)?;
        }
        Ok(provisioned)
    }

    /// The time, by the clock that stamps files, at which the last of it was in place.
    pub fn noted_at(worktree: &Worktree) -> i64 {
        Stat::of(&worktree.memo().join(NOTE)).map_or(0, |stat| stat.ctime)
    }

    fn save(&self, worktree: &Worktree) -> Result<()> {
        disk::replace(&worktree.memo().join(NOTE), &serde_json::to_vec(self)?)
    }

    /// Whether `path` is furniture, or lies in some.
    pub fn covers(&self, path: &RepoPath) -> bool {
        path.lineage().any(|path| self.brought.contains(&path) || self.made_by_setup.contains(&path))
    }

    pub fn has_some_in(&self, directory: &RepoPath) -> bool {
        self.brought.iter().chain(&self.made_by_setup).any(|path| path.is_within(directory))
    }

    /// All that never enters a snapshot of this worktree.
    pub fn outputs(self, plan: &Plan, learned: &[RepoPath]) -> Outputs {
        let declared = declared_outputs(&plan.outputs);
        // What was brought is ignored already, so the manifest holds whether or not it is listed.
        let description = format!("{}{learned:?}{:?}", declared.description, self.made_by_setup);
        let named: BTreeSet<RepoPath> = learned.iter().cloned().chain([question::FILE.into()]).collect();
        let covers = move |path: &RepoPath| named.contains(path) || self.covers(path) || (declared.covers)(path);
        Outputs { description, covers: Arc::new(covers), ..declared_outputs(&[]) }
    }
}

/// With `setup_may_fail`, the worktree goes to an agent who may have to mend what `setup` trips on.
pub fn provision(context: Context<'_>, worktree: &mut Worktree, role: Role, setup_may_fail: bool) -> Result<Prepared> {
    let Context { workspace, plan, checkout_ignored, learned_outputs, .. } = context;
    let mut known = ProvisionedFiles::of(worktree);
    let (root, memo) = (worktree.root().to_owned(), worktree.memo());
    let site = Site { checkout: workspace.checkout.root(), checkout_ignored, worktree: &root, role, memo: &memo, plan };

    // Since a kill, a person may have edited the files, so only what is surely an installer's is put back.
    record_setup_output(worktree, &mut known, crate::lang::is_lockfile)?;
    let prepared = prepare::prepare(&site, &mut |command, env| {
        if known.before_setup.is_none() {
            let tree = worktree.snapshots.take(SizeLimit::HoldBackLarge)?.tree;
            (known.setup, known.before_setup) =
                (plan.setup.clone(), Some((tree, worktree.snapshots.manifest().ignored())));
            known.save(worktree)?;
        }
        run_setup(context, worktree, command, env)
            .or_else(|error| if setup_may_fail && setup_failure(&error).is_some() { Ok(()) } else { Err(error) })
    });
    let recorded = record_setup_output(worktree, &mut known, |_| true);
    let prepared = prepared.and_then(|prepared| recorded.map(|()| prepared))?;

    let provisioned = ProvisionedFiles { brought: prepared.kept.iter().cloned().collect(), ..known.clone() };
    if provisioned != known {
        provisioned.save(worktree)?;
    }
    worktree.snapshots.outputs = provisioned.outputs(plan, learned_outputs);
    Ok(prepared)
}

/// Notes what `setup` made, however it ended. Tracked files that it rewrote, such as a lockfile, are put back.
fn record_setup_output(
    worktree: &mut Worktree,
    provisioned: &mut ProvisionedFiles,
    is_setups: impl Fn(&RepoPath) -> bool,
) -> Result<()> {
    let Some((tree, ignored)) = provisioned.before_setup.take() else { return Ok(()) };
    if worktree.repo().has_object(&tree) {
        let after = worktree.snapshots.take(SizeLimit::HoldBackLarge)?;
        let deltas = worktree.repo().diff_trees(&tree, &after.tree)?;
        let (new, rewritten): (Vec<_>, Vec<_>) = deltas.into_iter().partition(|delta| delta.old.is_none());
        worktree
            .restore(&tree, &rewritten.into_iter().map(|delta| delta.path).filter(is_setups).collect::<Vec<_>>())?;
        let mut made = worktree.snapshots.manifest().ignored();
        made.retain(|path| ignored.binary_search(path).is_err());
        made.extend(new.into_iter().map(|delta| delta.path).chain(after.held_back.into_iter().map(|(path, _)| path)));
        provisioned.made_by_setup.extend(made);
    }
    provisioned.save(worktree)
}

/// What `setup` said, where that is what went wrong.
pub fn setup_failure(error: &anyhow::Error) -> Option<&str> {
    Some(error.downcast_ref::<Problem>()?.message.as_str()).filter(|message| message.starts_with(SETUP_FAILURE))
}

fn run_setup(context: Context<'_>, worktree: &Worktree, command: &str, env: &Environment) -> Result<()> {
    context.observer.progress(Progress::Doing(&format!("setup: {command}")));
    let line = CommandLine::Shell(command.into());
    let job = Job {
        spare_detached: true,
        locks: vec![&worktree.lock],
        ..Job::new(&line, worktree.root(), env, context.plan.timeout)
    };
    let (ending, said) = last_words(job)?;
    if ending == Ending::Code(0) {
        return Ok(());
    }
    let message = format!("{SETUP_FAILURE}{command}` {ending}\n{}", text::last_lines(&said, 20));
    Err(Problem::new(Code::Inconclusive, message.trim_end())
        .hint("make that command work in a fresh clone, and try again")
        .into())
}
