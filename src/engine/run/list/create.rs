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
use crate::store::run_list::{ListedRun, RunList};
use crate::sys::lock::Lock;

pub struct PlannedRun {
    pub request: Request,
    /// Indexes of earlier runs.
    pub after: Vec<usize>,
    pub only_verifies: bool,
}

/// This user's latest list from the same file, if it has runs that have neither landed nor been put away. Repeating the
/// command goes on with that one, so that nothing is paid for twice.
pub fn unfinished(workspace: &Workspace, list: &List, runs: &[PlannedRun]) -> Result<Option<RunList>, Problem> {
    let is_from_here = |it: &RunList| it.list.file == list.file && it.was_started_here;
    let (Some(file), Some(earlier)) = (&list.file, RunList::all_in(&workspace.layout).into_iter().rfind(is_from_here))
    else {
        return Ok(None);
    };
    let open = unlanded(&earlier);
    let is_for = |(listed, planned): (&&ListedRun, &PlannedRun)| {
        listed.member.tasks.iter().eq(planned.request.plan.tasks.iter().map(|task| &task.title))
    };
    let is_the_same = open.len() <= runs.len() && open.iter().zip(runs).all(is_for);
    let is_put_away = |it: &&ListedRun| it.run.cleaned || (it.run.exit == Some(Exit::Stopped) && it.run.passes == 0);
    if open.iter().all(is_put_away) || (!is_the_same && open.iter().all(|it| it.run.waiting)) {
        return Ok(None);
    } else if is_the_same {
        return Ok(Some(earlier));
    }
    let name = shell_word(&earlier.list.name);
    Err(Problem::usage(format!("the list {name} has not all landed, and {file} no longer has its tasks in that order"))
        .hint(format!("go on with it as it was: git loop resume {name}"))
        .hint(format!("or keep what is green, and start again: git loop land --all {name}; git loop clean {name}"))
        .hint("or start another beside it, with --name"))
}

fn unlanded(list: &RunList) -> Vec<&ListedRun> {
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
    let landed = || earlier.tasks.iter().filter(|task| task.run.landed).map(ListedRun::position);
    for (index, run) in runs.into_iter().enumerate() {
        match open.get(index) {
            Some(task) if !task.can_be_resumed() => {}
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
    PlannedRun { request, only_verifies, .. }: PlannedRun,
    observer: &dyn Observer,
) -> Result<()> {
    let stack = Stack { root: root.clone(), greens: Vec::new() };
    let member = Membership { list: list.clone(), position, after, only_verifies, stack };
    let origin = Origin { commit: root.commit.clone(), branch: root.branch.clone() };
    start::start_as(workspace, Request { name: None, ..request }, origin, "", Some(member), observer).map(drop)
}
