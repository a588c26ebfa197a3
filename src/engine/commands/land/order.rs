//! Which runs can land, and in which order.

use anyhow::Result;

use super::history;
use crate::engine::workspace::Workspace;
use crate::model::error::Problem;
use crate::model::exit::Exit;
use crate::model::state::RunState;
use crate::model::text::{self, shell_word};
use crate::store::record::Record;
use crate::store::run_list::RunList;
use crate::store::summary::Summary;
use crate::sys::user;

/// What `land --all` does.
#[derive(Default)]
pub struct Order {
    pub runs: Vec<String>,
    /// The green runs that stay, each with the reason.
    pub left: Vec<(String, String)>,
}

/// A run's change makes sense only on top of those that it waited for.
pub fn check_is_next(workspace: &Workspace, state: &RunState) -> Result<()> {
    let (Some(list), Some(member), false) = (workspace.list_of(state), &state.start.member, state.landed) else {
        return Ok(());
    };
    let refusal =
        |runs: &str| Problem::refused(format!("{} is built on {runs}, which must land first", state.start.run));
    let before = list.with_all_below(&member.after).into_iter().map(|task| &task.run);
    let unlanded = text::listed(before.filter(|run| !run.landed).map(|run| &run.run), 5);
    if !unlanded.is_empty() {
        let hint = format!("land them in order: git loop land --all {}", shell_word(&list.list.name));
        return Err(refusal(&unlanded).hint(hint).into());
    }
    let repo = &workspace.checkout;
    if repo.has_change(&repo.tree_of(&member.stack.root.commit)?, &state.start.base_tree, &repo.head_tree()?)? {
        return Ok(());
    }
    for &position in &member.after {
        let Some(earlier) = list.at(position).map(|task| &task.run.run) else {
            return Err(refusal("a run that was not fetched").hint("get it: git loop fetch").into());
        };
        if history::earlier_landing(&Record::open(workspace.layout.run(earlier))?.state, repo)?.is_none() {
            let (earlier, run) = (shell_word(earlier), shell_word(&state.start.run));
            let problem = refusal(&earlier).hint(format!("this branch no longer has it: git loop land {earlier}"));
            return Err(problem.hint(format!("or go on with the branch as it is: git loop rebase {run}")).into());
        }
    }
    Ok(())
}

pub fn of_list(list: &RunList) -> Order {
    let mut order = Order::default();
    for task in list.tasks.iter().filter(|task| task.run.exit == Some(Exit::Green) && !task.run.landed) {
        let run = task.run.run.clone();
        match task.waits_for.first() {
            None if task.is_done() => order.runs.push(run),
            None => order.left.push((run, "it has yet to be rebased".into())),
            Some(other) => order.left.push((run, format!("it waits for {other}"))),
        }
    }
    order
}

/// This user's green runs that were started from this checkout, oldest first.
pub fn of_all(workspace: &Workspace) -> Result<Order> {
    let (layout, me) = (&workspace.layout, user::name());
    let from_here = layout
        .all_runs()
        .into_iter()
        .filter(|run| run.checkout().exists() && workspace.for_run(run).checkout.root() == workspace.checkout.root());
    let mut runs = from_here.map(|run| Summary::load(layout, &run)).collect::<Result<Vec<_>>>()?;
    runs.retain(|run| run.user == me);
    runs.sort_by_key(|run| run.started_at);
    let lists = RunList::among(layout, runs.iter().cloned());
    let is_green = |run: &&Summary| run.exit == Some(Exit::Green) && !run.landed;
    let mut order = Order::default();
    for run in runs.iter().filter(is_green).filter(|run| run.member.is_some() || !run.changed.files.is_empty()) {
        let list = lists.iter().find(|list| list.task(&run.run).is_some());
        match reason_to_leave(workspace, run, list, &runs, &order)? {
            Some(reason) => order.left.push((run.run.clone(), reason)),
            None => order.runs.push(run.run.clone()),
        }
    }
    Ok(order)
}

fn reason_to_leave(
    workspace: &Workspace,
    run: &Summary,
    list: Option<&RunList>,
    all: &[Summary],
    so_far: &Order,
) -> Result<Option<String>> {
    let by_name = match list {
        Some(list) => format!("git loop land --all {}", shell_word(&list.list.name)),
        None => format!("git loop land {}", shell_word(&run.run)),
    };
    // That is how a user puts a green away that they do not want.
    if run.cleaned {
        return Ok(Some(format!("it was cleaned; to land it: {by_name}")));
    }
    let task = |run: &Summary| {
        let state = Record::open(workspace.layout.run(&run.run))?.state;
        let targets: Vec<_> = state.targets.into_iter().map(|(_, target)| target.test).collect();
        anyhow::Ok((state.plan.spec, state.plan.tasks, targets))
    };
    let competes = |other: &&Summary| match other.landed {
        true => other.updated_at > run.started_at,
        false => other.exit == Some(Exit::Green) && !other.cleaned,
    };
    for other in all.iter().filter(|other| other.run != run.run && other.title == run.title).filter(competes) {
        if task(other)? == task(run)? {
            return Ok(Some(format!("{} is for the same task; to land this one: {by_name}", other.run)));
        }
    }
    let Some((list, member)) = list.zip(run.member.as_ref()) else { return Ok(None) };
    let stays = |name: &String| so_far.left.iter().any(|(left, _)| left == name);
    let built_on = list.with_all_below(&member.place.after).into_iter().find(|task| stays(&task.run.run));
    let own_reason = || of_list(list).left.into_iter().find(|(name, _)| *name == run.run).map(|(_, reason)| reason);
    Ok(built_on.map(|task| format!("it waits for {}", task.run.run)).or_else(own_reason))
}
