//! A run's base in a list: the list's root, with the greens of all the runs that it waits for.

use anyhow::{Context, Result};

use super::waivers;
use crate::engine::run::driver::Driver;
use crate::engine::run::rebase::has_pending_answer;
use crate::engine::workspace::Workspace;
use crate::git::Repo;
use crate::git::merge::Merged;
use crate::model::error::Problem;
use crate::model::event::Event;
use crate::model::id::ObjectId;
use crate::model::list::{Membership, Root, Stack};
use crate::model::progress::Unobserved;
use crate::model::rebase::NewBase;
use crate::model::text::{self, shell_word};
use crate::store::record::Record;
use crate::store::run_list::{ListedRun, RunList};

enum Base<'a> {
    Made(Box<NewBase>),
    /// This run's green conflicts with the greens at these earlier positions.
    Conflict(&'a ListedRun, Vec<u32>),
}

/// Brings the run's base up to date with its list. Returns false where it has to wait instead.
pub fn restack(driver: &mut Driver<'_>) -> Result<bool> {
    let Some(list) = driver.workspace.list_of(&driver.record.state) else { return Ok(true) };
    let task = list.task(&driver.record.directory.name).context("the run is not in its list")?;
    if !task.waits_for.is_empty() || !task.is_outdated || has_pending_answer(&driver.record.state) {
        return Ok(task.waits_for.is_empty());
    }
    stack_on(driver, &list, list.root(), &task.member.place.after)
}

/// Gives the list a new root, by way of this run. All that the run waits for has landed. The others follow in turn.
pub fn move_to(driver: &mut Driver<'_>, root: &Root) -> Result<()> {
    let list = driver.workspace.list_of(&driver.record.state).context("the run is in no list")?;
    let (repo, start) = (&driver.workspace.checkout, &driver.record.state.start);
    let Membership { after, stack, .. } = start.member.clone().unwrap_or_default();
    if after.iter().any(|&position| list.at(position).is_none())
        && !repo.has_change(&repo.tree_of(&stack.root.commit)?, &start.base_tree, &repo.tree_of(&root.commit)?)?
    {
        let problem = Problem::refused(format!("{} is built on a run that was not fetched", start.run));
        return Err(problem.hint("get it: git loop fetch").into());
    }
    stack_on(driver, &list, root, &after).map(drop)
}

/// Where two of the runs at `after` conflict, the later is put on top of the earlier, for its own agent to resolve.
/// This one then has to wait again.
fn stack_on(driver: &mut Driver<'_>, list: &RunList, root: &Root, after: &[u32]) -> Result<bool> {
    match new_base(&driver.workspace, list, root, after)? {
        Base::Made(base) => {
            driver.rebase(*base)?;
            waivers::copy_from(driver, list, after).map(|()| true)
        }
        Base::Conflict(later, earlier) => {
            let run = driver.workspace.layout.run(&later.run.run);
            let mut other = Driver::open(&driver.workspace, run, &Unobserved)?;
            stack_on(&mut other, list, root, &earlier)?;
            other.record.publish().map(|()| false)
        }
    }
}

fn new_base<'a>(workspace: &Workspace, list: &'a RunList, root: &Root, after: &[u32]) -> Result<Base<'a>> {
    let repo = &workspace.checkout;
    let mut below = Vec::new();
    for task in list.with_all_below(after) {
        if !is_part_of_root(workspace, task, root)? {
            below.push(task);
        }
    }
    let has_all_the_others = |top: &&&ListedRun| {
        !top.is_outdated && top.member.place.stack.root.commit == root.commit && waits_for_all(list, top, &below)
    };
    let commit = match below.last().filter(has_all_the_others) {
        _ if below.is_empty() => root.commit.clone(),
        Some(top) => top.run.head.clone(),
        None => match merge(repo, list, root, &below)? {
            Combined::Commit(commit) => commit,
            Combined::ConflictAt(index) => {
                return Ok(Base::Conflict(below[index], waits_that_put_last_on_top(list, &below[..=index])));
            }
        },
    };
    let direct = || after.iter().filter_map(|&position| list.at(position));
    let named = direct().filter(|task| below.iter().any(|it| it.position() == task.position()));
    let name = match text::listed(named.map(|task| &task.run.run), 4) {
        none if none.is_empty() => root.branch.as_deref().map_or(root.commit.short(), Repo::bare_name).to_owned(),
        runs => format!("the green of {runs}"),
    };
    let stack = Stack { root: root.clone(), greens: direct().map(|it| (it.position(), it.run.head.clone())).collect() };
    let (tree, branch) = (repo.tree_of(&commit)?, root.branch.clone());
    Ok(Base::Made(Box::new(NewBase { commit, tree, name, branch, dirty: false, stack: Some(stack) })))
}

/// The user chose the root after the run had landed, so the root has what they want of it, however they have amended,
/// squashed or reverted that commit since.
fn is_part_of_root(workspace: &Workspace, task: &ListedRun, root: &Root) -> Result<bool> {
    if !task.run.landed || task.member.place.stack.root == *root {
        return Ok(false);
    }
    let record = Record::open(workspace.layout.run(&task.run.run))?;
    Ok(record.entries().iter().any(|entry| matches!(entry.event, Event::Landed { .. }) && entry.at < root.set_at))
}

/// Whether each of `others` is `task` itself, or comes under it.
fn waits_for_all(list: &RunList, task: &ListedRun, others: &[&ListedRun]) -> bool {
    let under_it = list.with_all_below(&[task.position()]);
    others.iter().all(|other| under_it.iter().any(|it| it.position() == other.position()))
}

/// What the last of `tasks` is to wait for, so that it comes after all the others.
fn waits_that_put_last_on_top(list: &RunList, tasks: &[&ListedRun]) -> Vec<u32> {
    let (last, others) = (tasks[tasks.len() - 1], &tasks[..tasks.len() - 1]);
    let mut after: Vec<_> = others.iter().map(|task| task.position()).chain(last.member.place.after.clone()).collect();
    after.sort_unstable();
    after.dedup();
    let implied: Vec<_> = after.iter().filter_map(|&it| list.at(it)).flat_map(|it| &it.member.place.after).collect();
    after.into_iter().filter(|position| !implied.contains(&position)).collect()
}

enum Combined {
    Commit(ObjectId),
    /// The index of the first run whose change conflicts.
    ConflictAt(usize),
}

/// The root with each run's change.
fn merge(repo: &Repo, list: &RunList, root: &Root, tasks: &[&ListedRun]) -> Result<Combined> {
    let mut tree = repo.tree_of(&root.commit)?;
    for (index, task) in tasks.iter().enumerate() {
        let run = &task.run;
        match repo.apply_change(&repo.tree_of(&run.base)?, &repo.tree_of(&run.head)?, &tree)? {
            Merged::Tree(merged) => tree = merged,
            _ if !run.landed && !waits_for_all(list, task, &tasks[..index]) => return Ok(Combined::ConflictAt(index)),
            Merged::Conflicts { paths, .. } => {
                let message = format!("{} conflicts with the rest of its list in {}", run.run, text::listed(paths, 10));
                let hint =
                    format!("move the list to where it has landed: git loop rebase {}", shell_word(&list.list.name));
                return Err(Problem::refused(message).hint(hint).into());
            }
        }
    }
    let is_a_tip = |task: &&&ListedRun| !tasks.iter().any(|it| it.member.place.after.contains(&task.position()));
    let mut parents: Vec<_> = tasks.iter().filter(is_a_tip).map(|task| &task.run.head).collect();
    if !parents.iter().any(|parent| repo.reaches(parent, &root.commit)) {
        parents.push(&root.commit);
    }
    let names = text::listed(tasks.iter().filter(is_a_tip).map(|task| &task.run.run), 10);
    repo.commit(&tree, &parents, &format!("The greens of {names}, merged\n")).map(Combined::Commit)
}
