//! Creating a run: its name, its base commit and its journal.

use anyhow::Result;

use super::driver::Driver;
use crate::engine::masking;
use crate::engine::workspace::{Workspace, survey};
use crate::git::Repo;
use crate::git::snapshot::Untracked;
use crate::model::error::Problem;
use crate::model::event::{Goal, Start};
use crate::model::id::ObjectId;
use crate::model::list::Membership;
use crate::model::names::Names;
use crate::model::plan::Plan;
use crate::model::progress::Observer;
use crate::model::text::shell_word;
use crate::store::layout::RunDirectory;
use crate::store::record::Record;
use crate::store::spec_copy::{self, SpecCopy};
use crate::sys::lock::Lock;
use crate::sys::{disk, user};

const LONGEST_NAME: usize = 80;
const WORDS_OF_A_TITLE: usize = 5;
/// A name that was cut from a title should not end in one.
const LINKING_WORDS: Names = Names("an and as at by for from in is of on or that the to what when which with");

pub struct Request {
    pub plan: Plan,
    pub goal: Goal,
    /// `None` names the run after its spec.
    pub name: Option<String>,
    pub base: Option<String>,
    pub dirty: bool,
    pub spec_copy: Option<SpecCopy>,
}

/// The user's commit that a run starts from, or moves to.
#[derive(Clone)]
pub struct Origin {
    pub commit: ObjectId,
    /// Its branch's full name, where it was given as a branch.
    pub branch: Option<String>,
}

impl Origin {
    pub fn of(repo: &Repo, typed: Option<&str>) -> Result<Self> {
        let branch = typed.map_or_else(|| repo.full_branch_name(), |typed| repo.branch_named(typed));
        Ok(Self { commit: repo.resolve(typed.unwrap_or("HEAD"))?, branch })
    }
}

/// `head`, or a commit on top of it that has the tree `on_disk`; and that tree.
pub fn with_uncommitted_work(repo: &Repo, head: ObjectId, on_disk: ObjectId) -> Result<(ObjectId, ObjectId)> {
    match on_disk == repo.tree_of(&head)? {
        true => Ok((head, on_disk)),
        false => Ok((repo.commit(&on_disk, &[&head], "Uncommitted work, as git loop found it\n")?, on_disk)),
    }
}

/// Refuses, with nothing left behind, or returns the driver of a run that has yet to take its first step.
pub fn start<'a>(workspace: &Workspace, request: Request, observer: &'a dyn Observer) -> Result<Driver<'a>> {
    let origin = Origin::of(&workspace.here, request.base.as_deref())?;
    start_as(workspace, request, origin, "", None, observer)
}

/// A run that is named after its spec also gets `label`, which tells it from other agents' runs on that spec.
pub fn start_as<'a>(
    workspace: &Workspace,
    request: Request,
    Origin { commit: head, branch: base_branch }: Origin,
    label: &str,
    member: Option<Membership>,
    observer: &'a dyn Observer,
) -> Result<Driver<'a>> {
    let Request { plan, goal, name, dirty, spec_copy, .. } = request;
    let here = &workspace.here;
    name.as_deref().map_or(Ok(()), check_name)?;

    let seen = survey(here, &plan.outputs, if dirty { Untracked::Store } else { Untracked::HashOnly })?;
    let head_tree = here.tree_of(&head)?;
    let dirty = dirty && seen.taken.tree != head_tree;
    let mut left_out = Vec::new();
    if !dirty && here.head().as_ref() == Some(&head) {
        left_out = here.differing_paths(&head_tree, &seen.taken.tree)?;
        left_out.extend(seen.taken.held_back.into_iter().map(|(path, _)| path));
        // The spec and `.gitloop.toml` have been read into the plan, so they are not left out.
        left_out.retain(|path| !plan.limits.protected.contains(path));
    }
    let (base, base_tree) = with_uncommitted_work(here, head, if dirty { seen.taken.tree } else { head_tree })?;

    let (run, lock) = claim_name(workspace, name.as_deref(), labelled(&name_after(&plan), label))?;
    let (branch, user) = (branch_for(here, &run.name), user::name());
    let mut start = Start {
        run: run.name.clone(),
        user,
        goal,
        plan,
        base,
        base_tree,
        branch,
        base_branch,
        member,
        dirty,
        left_out,
    };
    start.plan = masking::prepare_plan(here, &start, start.plan.clone());
    spec_copy::keep(&run, spec_copy.as_ref())?;
    // First, so that after a kill a bare `resume` cannot mean an older run.
    workspace.remember(&run)?;
    let record = Record::create(run, start)?;
    observer.event(&record.entries()[0].event, &record.state);
    let mut driver = Driver::new(workspace.clone(), record, lock, observer);
    driver.checkout_ignored = (here.root() == workspace.checkout.root()).then_some(seen.ignored);
    Ok(driver)
}

fn is_name_character(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '-' | '_')
}

pub fn check_name(name: &str) -> Result<()> {
    let is_plain = name.chars().all(|it| is_name_character(it) || it == '.') && name.starts_with(char::is_alphanumeric);
    let is_reserved = [".filling", ".aside"].iter().any(|suffix| name.ends_with(suffix));
    if is_plain && !is_reserved && name.len() <= LONGEST_NAME && Repo::is_valid_branch(name) {
        return Ok(());
    }
    let hint = format!("use up to {LONGEST_NAME} letters, digits, `-`, `_` and `.`, such as --name date-filter");
    Err(Problem::usage(format!("`{name}` cannot name a run")).hint(hint).into())
}

fn name_after(plan: &Plan) -> String {
    match plan
        .spec
        .as_ref()
        .filter(|_| plan.tasks.is_empty())
        .and_then(|spec| std::path::Path::new(spec).file_stem()?.to_str())
    {
        Some(file) => name_of(file, usize::MAX),
        None if plan.prose.is_empty() => "fix".into(),
        None => {
            let title = plan.title.to_lowercase();
            let clause = title.split(", ").next().filter(|it| it.contains(' ')).unwrap_or(&title);
            let mut name = name_of(clause, WORDS_OF_A_TITLE);
            while let Some((start, _)) = name.rsplit_once('-').filter(|(_, last)| LINKING_WORDS.has(last)) {
                name.truncate(start.len());
            }
            name
        }
    }
}

/// The first words of `text`, as a name for a run or a list.
pub fn name_of(text: &str, most_words: usize) -> String {
    let words = text.split(|it| !is_name_character(it)).filter(|word| !word.is_empty());
    let name = Vec::from_iter(words.take(most_words)).join("-");
    let name = name.trim_start_matches(['-', '_']);
    if name.is_empty() { "run".into() } else { name[..name.floor_char_boundary(LONGEST_NAME - 10)].into() }
}

/// `stem`, `stem-2`, `stem-3` and so on.
pub fn numbered(stem: &str) -> impl Iterator<Item = String> {
    [stem.to_owned()].into_iter().chain((2..).map(move |number| format!("{stem}-{number}")))
}

pub fn branch_for(repo: &Repo, run: &str) -> String {
    // Git cannot have both `loop` and `loop/x`.
    if repo.branch_tip("loop").is_some() { format!("loop-{run}") } else { format!("loop/{run}") }
}

pub fn labelled(name: &str, label: &str) -> String {
    if label.is_empty() { name.into() } else { format!("{name}-{}", label.replace(|it| !is_name_character(it), "-")) }
}

pub fn is_free(workspace: &Workspace, run: &RunDirectory) -> bool {
    !run.exists()
        && !workspace.layout.list_lock(&run.name).exists()
        && workspace.here.branch_tip(&branch_for(&workspace.here, &run.name)).is_none()
}

/// A name is ours once we hold its lock and it has no journal and no branch.
fn claim_name(workspace: &Workspace, wanted: Option<&str>, otherwise: String) -> Result<(RunDirectory, Lock)> {
    let stem = wanted.map_or(otherwise, String::from);
    for name in numbered(&stem).take(if wanted.is_some() { 1 } else { usize::MAX }) {
        let run = workspace.layout.run(&name);
        if is_free(workspace, &run) {
            disk::create_directory(&run.path)?;
            if let Some(lock) = Lock::if_free(&run.driver_lock())?.filter(|_| is_free(workspace, &run)) {
                lock.announce(&run.name, workspace.here.root());
                return Ok((run, lock));
            }
        }
    }
    let problem = Problem::usage(format!("there is already a run, or a branch, for the name `{stem}`"));
    Err(problem.hint(format!("choose another --name, or go on with it: git loop resume {}", shell_word(&stem))).into())
}
