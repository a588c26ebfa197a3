//! The reviewer's turn, in a worktree that is made for it and then thrown away.

use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context as _, Result};

use super::turn::{self, Assignment};
use crate::engine::workspace::{Workspace, declared_outputs};
use crate::engine::worktree::provision::Context;
use crate::git::Repo;
use crate::git::worktree::Worktree;
use crate::model::doubt::Opinion;
use crate::model::error::Problem;
use crate::model::exit::Code;
use crate::model::patch::LineKind;
use crate::model::plan::{Limits, OWN_CONFIG, Pattern, WITHHELD};
use crate::model::state::RunState;
use crate::rules::proof::doubts::review;
use crate::rules::{budget, fix, withheld};
use crate::store::layout::RunDirectory;
use crate::store::record::Record;
use crate::sys::disk;
use crate::sys::environment::Environment;
use crate::sys::lock::Lock;

/// The rest of a longer change is in the worktree's files.
const MOST_DIFF_LINES: usize = 4000;
const LONGEST_COMMENTS: u64 = 16 << 10;

pub fn run(context: Context<'_>, record: &Record) -> Result<Opinion> {
    let (workspace, run, state) = (context.workspace, &record.directory, &record.state);
    let (checkout, root) = (&workspace.checkout, workspace.layout.reviewer(run));
    // The reviewer takes the agent's place in a copy of the state, so it is started and confined in the same way.
    let mut as_agent = state.clone();
    as_agent.plan.agent.clone_from(&state.plan.review);
    as_agent.plan.limits = Limits { allow: vec![Pattern::literal(review::FILE)], ..Limits::default() };
    if state.plan.review.iter().flat_map(withheld::agent_commands).any(|command| command == WITHHELD) {
        let problem = Problem::new(Code::Inconclusive, "the run's reviewer came from somebody's own config");
        return Err(problem.hint(format!("add that `review` and its [agents] table to your {OWN_CONFIG}")).into());
    }
    let task = if state.is_fix() { fix::brief(state) } else { state.plan.whole_text() };
    let assignment = Assignment {
        brief: review::brief(state, &task, &diff(checkout, state)?),
        session: None,
        doing: "the reviewer is reading the change".into(),
        heading: "review".into(),
        scratch: workspace.layout.agent_scratch(&run.name).with_added_extension("review"),
    };

    let lock = Arc::new(Lock::wait(&run.review_lock())?);
    remove_worktree(workspace, run)?;
    workspace.layout.private_directory("reviews")?;
    let review = || {
        let (repo, sources) = (checkout.add_worktree(&root, state.head())?, vec![checkout.root().to_owned()]);
        let mut worktree = Worktree::new(repo, state.head_tree(), declared_outputs(&[]), lock.clone(), sources);
        worktree.put(state.head_tree())?;
        // The change itself may have a file of that name.
        disk::remove(&root.join(review::FILE))?;
        let turn = turn::take(context, &as_agent, &worktree, Environment::default(), None, &assignment)?;
        anyhow::Ok(Opinion { turn, comments: comments(&root.join(review::FILE))? })
    };
    let opinion = review();
    let removed = remove_worktree(workspace, run).and_then(|()| disk::remove(&assignment.scratch));
    opinion.and_then(|opinion| removed.map(|()| opinion))
}

/// Also for one that a kill left behind.
pub fn remove_worktree(workspace: &Workspace, run: &RunDirectory) -> Result<()> {
    let root = workspace.layout.reviewer(run);
    workspace.checkout.unregister_worktree(&root)?;
    disk::remove(&root)
}

/// A link is not followed, since it could lead to a file of the user's.
fn comments(file: &Path) -> Result<String> {
    match file.symlink_metadata() {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(String::new()),
        Ok(found) if !found.is_file() => Ok(format!("The reviewer made {}, but not as a plain file.", review::FILE)),
        _ => {
            let mut bytes = Vec::new();
            let read = std::fs::File::open(file).and_then(|it| it.take(LONGEST_COMMENTS).read_to_end(&mut bytes));
            read.with_context(|| format!("cannot read {}", file.display()))?;
            Ok(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned())
        }
    }
}

fn diff(repo: &Repo, state: &RunState) -> Result<String> {
    let counted: Vec<_> = budget::counted(&state.plan.limits, state.changes()).map(|change| &change.path).collect();
    let mut lines = Vec::new();
    for change in state.changes() {
        let room = if counted.contains(&&change.path) { MOST_DIFF_LINES.saturating_sub(lines.len()) } else { 0 };
        let patch = repo.patch(&state.start.base_tree, state.head_tree(), change, room)?;
        lines.push(format!("=== {}", [&[patch.name][..], &patch.notes].concat().join("; ")));
        lines.extend(patch.lines.iter().map(|line| {
            let sign = match line.kind {
                LineKind::Hunk => "",
                LineKind::Context => " ",
                LineKind::Added => "+",
                LineKind::Deleted => "-",
            };
            format!("{sign}{}", line.text)
        }));
    }
    Ok(lines.join("\n"))
}
