//! Judging a branch by a run's rules, with no agent.

use anyhow::Result;

use crate::engine::masking;
use crate::engine::run::driver::Driver;
use crate::engine::workspace::Workspace;
use crate::git::Repo;
use crate::model::error::Problem;
use crate::model::event::{Goal, Start};
use crate::model::id::ObjectId;
use crate::model::plan::Plan;
use crate::model::progress::Observer;
use crate::model::text::words;
use crate::rules::gates;
use crate::store::audits;
use crate::store::record::Record;
use crate::sys::user;

/// Where GitHub Actions and GitLab CI name the branch that a request would be merged into.
const TARGET_VARIABLES: [&str; 2] = ["GITHUB_BASE_REF", "CI_MERGE_REQUEST_TARGET_BRANCH_NAME"];

/// The commits between which an audit measures.
pub struct Range {
    pub base: ObjectId,
    pub head: ObjectId,
    /// What the user would call the base's branch, and the head's.
    pub base_name: String,
    pub head_name: String,
}

impl Range {
    pub fn find(repo: &Repo, base: Option<&str>, head: &str) -> Result<Self> {
        let head_name = repo.branch().filter(|_| head == "HEAD").unwrap_or_else(|| head.to_owned());
        let head = repo.resolve(head)?;
        let target = || TARGET_VARIABLES.iter().find_map(|it| std::env::var(it).ok().filter(|name| !name.is_empty()));
        let base_name = base.map(String::from).or_else(target).or_else(|| repo.trunk());
        let mut tips = Vec::from_iter(base.and_then(|typed| repo.resolve(typed).ok()));
        if let Some(name) = base_name.as_ref().filter(|_| tips.is_empty()) {
            // CI has only the remote's branch, and at a desk either one may be the newer.
            let others = repo.refs_for_branch(name).into_iter().filter(|it| *it != format!("refs/heads/{head_name}"));
            tips.extend(others.filter_map(|it| repo.reference(&it)));
        }
        let base = repo.nearest_merge_base(&head, &tips);
        match (base, base_name) {
            (Some(base), Some(base_name)) => Ok(Self { base, head, base_name, head_name }),
            (_, base_name) => Err(no_base(repo, base_name, &head_name, tips.is_empty()).into()),
        }
    }
}

fn no_base(repo: &Repo, base: Option<String>, head: &str, is_missing: bool) -> Problem {
    let problem = Problem::usage(match base {
        Some(base) if base == head => format!("{head} is the base branch itself, so there is nothing to measure from"),
        Some(base) if is_missing => format!("the base, `{base}`, is not in this repository"),
        Some(base) => format!("{head} and {base} have no commit in common"),
        None => format!("cannot tell which branch {head} came from"),
    });
    if !repo.is_shallow() {
        return problem.hint("name the branch or commit to measure from: --base REF");
    }
    Problem { message: format!("this clone is shallow, and {}", problem.message), ..problem }
        .hint("fetch the history: git fetch --unshallow origin '+refs/heads/*:refs/remotes/origin/*'")
        .hint("in GitHub Actions, give actions/checkout `fetch-depth: 0`")
}

/// Returns the record of the finished audit. `name` is the command's.
pub fn audit(workspace: &Workspace, name: &str, plan: Plan, range: Range, observer: &dyn Observer) -> Result<Record> {
    let mut driver = begin(workspace, name, plan, range, observer)?;
    driver.drive()?;
    Ok(driver.release().1)
}

/// The driver of an audit that has run nothing yet.
pub fn begin<'a>(
    workspace: &Workspace,
    name: &str,
    plan: Plan,
    range: Range,
    observer: &'a dyn Observer,
) -> Result<Driver<'a>> {
    let repo = &workspace.checkout;
    let base_tree = repo.tree_of(&range.base)?;
    let (limits, changes) = (&plan.limits, repo.changes(&base_tree, &repo.tree_of(&range.head)?)?);
    let is_decided =
        changes.is_empty() || gates::bounds(limits, &changes).or_else(|| gates::budget(limits, &changes)).is_some();

    let (directory, lock) = audits::claim(&workspace.layout, workspace.here.root())?;
    let message = repo.read_commit(&range.head)?.message;
    let spec_is_its_message = !plan.prose.is_empty() && words(&plan.prose).eq(words(&message));
    let (run, user, goal) = (name.into(), user::name(), Goal::Audit { head: range.head, spec_is_its_message });
    let mut start =
        Start { run, user, goal, plan, base: range.base, base_tree, branch: range.head_name, ..Start::default() };
    start.plan = masking::prepare_plan(repo, &start, start.plan.clone());
    let record = Record::create(directory, start)?;
    observer.event(&record.entries()[0].event, &record.state);
    let mut driver = Driver::new(workspace.clone(), record, lock, observer);
    if is_decided {
        // Once there is a snapshot to judge, no baseline is run.
        driver.snapshot()?;
    }
    Ok(driver)
}
