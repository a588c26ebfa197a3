//! Putting all the runs of a list on record, before any begins.

use anyhow::Result;
use jiff::Timestamp;

use crate::engine::run::driver::Driver;
use crate::engine::run::start::{self, Origin, Request};
use crate::engine::workspace::Workspace;
use crate::model::error::Problem;
use crate::model::exit::{Code, Exit};
use crate::model::list::{List, Membership, Root, Stack};
use crate::model::plan::Amendment;
use crate::model::progress::{Observer, Unobserved};
use crate::model::text::shell_word;
use crate::store::run_list::{RunList, Task};
use crate::sys::lock::Lock;
use crate::sys::user;

pub struct PlannedRun {
    pub request: Request,
    /// Indexes of earlier runs.
    pub after: Vec<usize>,
    pub tasks: Vec<String>,
    pub only_verifies: bool,
}

/// An earlier list of this user's that was for the same tasks, and of which some have not landed. Repeating the
/// command goes on with that one, and pays for nothing twice.
pub fn unfinished(workspace: &Workspace, list: &List, runs: &[PlannedRun]) -> Option<RunList> {
    let is_the_same = |earlier: &RunList| {
        let open = unlanded(earlier);
        let is_kept = |(task, run): (&&Task, &PlannedRun)| {
            titles(&task.member.place.tasks).eq(titles(&run.tasks))
                && !task.run.cleaned
                && task.run.user == user::name()
        };
        (1..=runs.len()).contains(&open.len()) && open.iter().zip(runs).all(is_kept)
    };
    let of_this_file = RunList::all_in(&workspace.layout).into_iter().rfind(|it| it.list.file == list.file);
    of_this_file.filter(|earlier| list.file.is_some() && is_the_same(earlier))
}

/// The rest of a key changes when the task's details are edited.
fn titles(keys: &[String]) -> impl Iterator<Item = &str> {
    keys.iter().filter_map(|key| key.lines().next())
}

fn unlanded(list: &RunList) -> Vec<&Task> {
    list.tasks.iter().filter(|task| !task.run.landed).collect()
}

/// `list.name` gets a number if it is taken, unless the user chose it.
pub fn create(
    workspace: &Workspace,
    mut list: List,
    is_named: bool,
    origin: Origin,
    runs: Vec<PlannedRun>,
    observer: &dyn Observer,
) -> Result<List> {
    start::check_name(&list.name)?;
    let _naming = Lock::wait(&workspace.layout.shared().join("lists.lock"))?;
    let name = start::numbered(&list.name).find(|name| start::is_free(workspace, &workspace.layout.run(name)));
    if is_named && name.as_ref() != Some(&list.name) {
        let problem = Problem::usage(format!("there is already a run, a list or a branch named `{}`", list.name));
        return Err(problem.hint("choose another --name").into());
    }
    (list.name, list.started_at, list.size) = (name.unwrap_or_default(), Timestamp::now(), runs.len() as u32);
    // The lock's file also keeps runs from taking the name.
    Lock::if_free(&workspace.layout.list_lock(&list.name))?;
    let root = Root { commit: origin.commit, branch: origin.branch, set_at: list.started_at };
    for (position, run) in runs.into_iter().enumerate() {
        let after = run.after.iter().map(|&index| index as u32).collect();
        add(workspace, &list, &root, (position as u32, after), run, observer)?;
    }
    Ok(list)
}

/// The runs that are not green yet take the file, the config and the flags as they are now. New tasks get runs.
pub fn extend(
    workspace: &Workspace,
    earlier: &RunList,
    runs: Vec<PlannedRun>,
    observer: &dyn Observer,
) -> Result<List> {
    if earlier.is_going_on {
        let problem = Problem::new(Code::Busy, format!("the list {} is already going on", earlier.list.name));
        return Err(problem.hint(format!("wait for it, or: git loop stop {}", shell_word(&earlier.list.name))).into());
    }
    let open = unlanded(earlier);
    let first_new = earlier.tasks.iter().map(|task| task.position() + 1).max().unwrap_or_default();
    let positions: Vec<_> = open.iter().map(|task| task.position()).chain(first_new..).take(runs.len()).collect();
    let list = List { size: (earlier.tasks.len() + runs.len() - open.len()) as u32, ..earlier.list.clone() };
    // The file no longer shows that a task waits for these, and the list's root may lack them.
    let landed = || earlier.tasks.iter().filter(|task| task.run.landed).map(Task::position);
    for (index, run) in runs.into_iter().enumerate() {
        match open.get(index) {
            Some(task) if matches!(task.run.exit, Some(Exit::Green | Exit::Gate)) => {}
            Some(task) => {
                let mut driver = Driver::open(workspace, workspace.layout.run(&task.run.run), &Unobserved)?;
                driver.reload(run.request.plan)?;
                driver.resume(None, Amendment::default())?;
                driver.record.publish()?;
            }
            None => {
                let after = landed().chain(run.after.iter().map(|&index| positions[index])).collect();
                add(workspace, &list, earlier.root(), (positions[index], after), run, observer)?;
            }
        }
    }
    Ok(list)
}

fn add(
    workspace: &Workspace,
    list: &List,
    root: &Root,
    (position, after): (u32, Vec<u32>),
    PlannedRun { request, tasks, only_verifies, .. }: PlannedRun,
    observer: &dyn Observer,
) -> Result<()> {
    let stack = Stack { root: root.clone(), greens: Vec::new() };
    let member = Membership { list: list.clone(), position, after, tasks, only_verifies, stack };
    let origin = Origin { commit: root.commit.clone(), branch: root.branch.clone() };
    start::start_as(workspace, Request { name: None, ..request }, origin, "", Some(member), observer).map(drop)
}
