//! A run's base in a list: the list's root, with the greens of all the runs that it waits for.

use anyhow::{Context, Result};

use crate::engine::run::driver::Driver;
use crate::engine::run::rebase::must_go_on_first;
use crate::engine::workspace::Workspace;
use crate::git::Repo;
use crate::git::merge::Merged;
use crate::model::error::Problem;
use crate::model::event::Event;
use crate::model::finding_key::FindingKey;
use crate::model::gate::Excuse;
use crate::model::id::ObjectId;
use crate::model::list::{Root, Stack};
use crate::model::progress::Unobserved;
use crate::model::rebase::NewBase;
use crate::model::text::{self, shell_word};
use crate::store::record::Record;
use crate::store::run_list::{RunList, Task};

enum Base<'a> {
    Made(Box<NewBase>),
    /// This run's green conflicts with the greens at these earlier positions.
    Conflict(&'a Task, Vec<u32>),
}

/// Brings the run's base up to date with its list. Returns false where it has to wait instead.
pub fn restack(driver: &mut Driver<'_>) -> Result<bool> {
    let Some(list) = driver.workspace.list_of(&driver.record.state) else { return Ok(true) };
    let task = list.task(&driver.record.directory.name).context("the run is not in its list")?;
    if !task.waits_for.is_empty() || !task.is_outdated || must_go_on_first(&driver.record.state) {
        return Ok(task.waits_for.is_empty());
    }
    stack_on(driver, &list, list.root(), &task.member.place.after)
}

/// Gives the list a new root, by way of this run. All that the run waits for has landed. The others follow in turn.
pub fn move_to(driver: &mut Driver<'_>, root: &Root) -> Result<()> {
    let list = driver.workspace.list_of(&driver.record.state).context("the run is in no list")?;
    let after = driver.record.state.start.member.iter().flat_map(|member| member.after.clone());
    stack_on(driver, &list, root, &after.collect::<Vec<_>>()).map(drop)
}

/// Where two of the runs at `after` conflict, the later is put on top of the earlier, for its own agent to resolve.
/// This one then has to wait again.
fn stack_on(driver: &mut Driver<'_>, list: &RunList, root: &Root, after: &[u32]) -> Result<bool> {
    match base(&driver.workspace, list, root, after)? {
        Base::Made(base) => {
            driver.rebase(*base)?;
            take_waivers(driver, list, after).map(|()| true)
        }
        Base::Conflict(later, earlier) => {
            let run = driver.workspace.layout.run(&later.run.run);
            let mut other = Driver::open(&driver.workspace, run, &Unobserved)?;
            stack_on(&mut other, list, root, &earlier)?;
            other.record.publish().map(|()| false)
        }
    }
}

fn base<'a>(workspace: &Workspace, list: &'a RunList, root: &Root, after: &[u32]) -> Result<Base<'a>> {
    let repo = &workspace.checkout;
    let mut below = Vec::new();
    for task in list.with_all_below(after) {
        let is_on_this_root = task.member.place.stack.root.commit == root.commit;
        let is_in_the_root = || {
            let trailer = Record::open(workspace.layout.run(&task.run.run))?.state.snapshot_trailer();
            anyhow::Ok(repo.latest_commit_saying(&trailer, &task.run.base, &[root.commit.as_str()])?.is_some())
        };
        if !task.run.landed || is_on_this_root || !is_in_the_root()? {
            below.push(task);
        }
    }
    let has_all_the_others = |top: &&&Task| {
        !top.is_outdated && top.member.place.stack.root.commit == root.commit && waits_for_all(list, top, &below)
    };
    let commit = match below.last().filter(has_all_the_others) {
        _ if below.is_empty() => root.commit.clone(),
        Some(top) => top.run.head.clone(),
        None => match merge(repo, list, root, &below)? {
            Ok(commit) => commit,
            Err(index) => return Ok(Base::Conflict(below[index], above(list, &below[..=index]))),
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

/// Whether each of `others` is `task` itself, or comes under it.
fn waits_for_all(list: &RunList, task: &Task, others: &[&Task]) -> bool {
    let under_it = list.with_all_below(&[task.position()]);
    others.iter().all(|other| under_it.iter().any(|it| it.position() == other.position()))
}

/// What the last of `tasks` is to wait for, so that it comes on top of the others.
fn above(list: &RunList, tasks: &[&Task]) -> Vec<u32> {
    let (last, others) = (tasks[tasks.len() - 1], &tasks[..tasks.len() - 1]);
    let mut after: Vec<_> = others.iter().map(|task| task.position()).chain(last.member.place.after.clone()).collect();
    after.sort_unstable();
    after.dedup();
    let implied: Vec<_> = after.iter().filter_map(|&it| list.at(it)).flat_map(|it| &it.member.place.after).collect();
    after.into_iter().filter(|position| !implied.contains(&position)).collect()
}

/// The root with each run's change, or the index of the first that conflicts.
fn merge(repo: &Repo, list: &RunList, root: &Root, tasks: &[&Task]) -> Result<Result<ObjectId, usize>> {
    let mut tree = repo.tree_of(&root.commit)?;
    for (index, task) in tasks.iter().enumerate() {
        let run = &task.run;
        match repo.apply_change(&repo.tree_of(&run.base)?, &repo.tree_of(&run.head)?, &tree)? {
            Merged::Tree(merged) => tree = merged,
            _ if !run.landed && !waits_for_all(list, task, &tasks[..index]) => return Ok(Err(index)),
            Merged::Conflicts { paths, .. } => {
                let message = format!("{} conflicts with the rest of its list in {}", run.run, text::listed(paths, 10));
                let hint =
                    format!("move the list to where it has landed: git loop rebase {}", shell_word(&list.list.name));
                return Err(Problem::refused(message).hint(hint).into());
            }
        }
    }
    let is_a_tip = |task: &&&Task| !tasks.iter().any(|it| it.member.place.after.contains(&task.position()));
    let mut parents: Vec<_> = tasks.iter().filter(is_a_tip).map(|task| &task.run.head).collect();
    if !parents.iter().any(|parent| repo.reaches(parent, &root.commit)) {
        parents.push(&root.commit);
    }
    let names = text::listed(tasks.iter().filter(is_a_tip).map(|task| &task.run.run), 10);
    repo.commit(&tree, &parents, &format!("The greens of {names}, merged\n")).map(Ok)
}

/// A failure that the user waived for an earlier task is in this one's baseline too, and need not be asked about again.
fn take_waivers(driver: &mut Driver<'_>, list: &RunList, after: &[u32]) -> Result<()> {
    let mut waivers: Vec<Excuse> = Vec::new();
    for task in after.iter().filter_map(|&position| list.at(position)) {
        let earlier = Record::open(driver.workspace.layout.run(&task.run.run))?.state;
        // The name of a hidden check's test must not be copied to where it would be pushed.
        let is_visible = |key: &FindingKey| key.check().is_some_and(|check| !earlier.plan.hides(check));
        for excuse in
            earlier.excuses.iter().filter(|it| matches!(it.key, FindingKey::Waived(..)) && is_visible(&it.key))
        {
            if !driver.record.state.is_excused(&excuse.key) && !waivers.contains(excuse) {
                waivers.push(excuse.clone());
            }
        }
    }
    if waivers.is_empty() { Ok(()) } else { driver.append(Event::WaiversTaken(waivers)) }
}
