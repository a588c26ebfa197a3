//! The plan of each run. Its checks are the whole list's, and its limits come from the shared text and its own.

use anyhow::{Context, Result};

use super::{Task, TaskGroup, TaskList, brief};
use crate::config::resolve::resolve_with;
use crate::config::settings::unique;
use crate::config::spec::SpecReader;
use crate::config::{Flags, Needs, Request, Source};
use crate::model::plan::{Check, Criterion, Expectation, Plan};
use crate::model::text::{clip, listed, one_line};

const MOST_DEFAULT_BUDGET: u64 = 1000;
const LIMITS: [&str; 3] = ["allow", "deny", "budget"];

/// One plan for each of the list's groups. `request.spec` is the list's file.
pub fn plans(list: &TaskList, request: Request) -> Result<Vec<Plan>> {
    let file = request.spec.as_ref().context("a list of tasks is read from a file")?;
    let planner = Planner { list, request: &request, file, reader: SpecReader::for_list() };
    let common = planner.common()?;
    let shared = planner.limits(&[], &request.flags)?;
    let documents = file.in_repo.as_ref().map(|path| brief::documents_beside(request.files, path)).unwrap_or_default();
    let plan = |(position, group): (usize, &TaskGroup)| {
        let prose = brief::of(list, position, common.spec.as_ref().unwrap_or(&file.shown), &documents);
        planner.plan(group, Plan { title: group.title.clone(), prose, ..common.clone() }, &shared)
    };
    list.groups.iter().enumerate().map(plan).collect()
}

struct Planner<'a> {
    list: &'a TaskList,
    request: &'a Request<'a>,
    file: &'a Source,
    reader: SpecReader,
}

impl Planner<'_> {
    fn resolve(&self, text: String, flags: &Flags, needs: Needs) -> Result<Plan> {
        let Request { files, repo_config, user_config, root, cwd, .. } = self.request;
        resolve_with(
            &self.reader,
            Request {
                files: *files,
                spec: Some(Source {
                    shown: self.file.shown.clone(),
                    in_repo: self.file.in_repo.clone(),
                    bytes: text.into(),
                }),
                repo_config: repo_config.clone(),
                user_config: user_config.clone(),
                flags: flags.clone(),
                root,
                cwd: cwd.clone(),
                needs,
            },
        )
    }

    fn limits(&self, tasks: &[&Task], flags: &Flags) -> Result<Plan> {
        self.resolve(self.list.layout.for_limits(tasks), flags, Needs::Limits)
    }

    /// All that the runs share.
    fn common(&self) -> Result<Plan> {
        let read = |with_sections| {
            self.resolve(self.list.layout.for_checks(with_sections), &self.request.flags, self.request.needs)
        };
        read(true).or_else(|unread| {
            let Ok(mut plan) = read(false) else { return Err(unread) };
            plan.notes.push(format!("{}; the project's own checks run instead", first_line(&unread)));
            Ok(plan)
        })
    }

    fn plan(&self, group: &TaskGroup, mut plan: Plan, shared: &Plan) -> Result<Plan> {
        let tasks: Vec<_> = group.tasks.iter().map(|it| &self.list.tasks[*it]).collect();
        // One task's files say nothing about those of the others in its run.
        let mut is_bounded = tasks.len() == 1;
        let mut own = match self.limits(&tasks, &self.request.flags) {
            Ok(own) => own,
            Err(unread) => {
                is_bounded = false;
                plan.notes.push(format!("{}; this task's files do not bound it", first_line(&unread)));
                self.limits(&tasks, &Flags { allow: vec![":/".into()], ..self.request.flags.clone() })?
            }
        };
        if !is_bounded {
            own.limits.allow.clone_from(&shared.limits.allow);
            own.origins.extend(shared.origins.get("allow").map(|origin| ("allow".to_owned(), origin.clone())));
        }
        own.limits.allows_tests = shared.limits.allow.is_empty() && !own.limits.allow.is_empty();
        plan.limits = own.limits;
        plan.tasks = tasks.iter().map(|task| task.as_given()).collect();
        plan.refactor |= group.only_verifies;
        plan.origins.extend(own.origins.into_iter().filter(|(key, _)| LIMITS.contains(&key.as_str())));
        if plan.limits.budget_is_default {
            plan.limits.budget = MOST_DEFAULT_BUDGET.min(plan.limits.budget * tasks.len() as u64);
        }
        // The list's own criteria are met only by its last task.
        plan.criteria = own.criteria.into_iter().filter(|it| !shared.criteria.contains(it)).collect();
        let given = tasks.iter().flat_map(|task| &task.criteria);
        plan.criteria.extend(given.map(|text| Criterion { text: text.clone(), tests: Vec::new() }));

        let is_run = |check: &Check| plan.checks.iter().chain(&plan.other_checks).any(|it| it.run == check.run);
        let others = own.checks.iter().filter(|it| !is_run(it) && it.expect_failing == Expectation::None);
        let others = listed(others.map(|check| format!("`{}`", one_line(&clip(&check.name, 80)))), 3);
        plan.notes.extend((!others.is_empty()).then(|| format!("no check, so left to the agent: {others}")));
        plan.notes = unique(plan.notes.into_iter().chain(own.notes), String::clone);
        Ok(plan)
    }
}

fn first_line(error: &anyhow::Error) -> String {
    error.to_string().lines().next().unwrap_or_default().to_owned()
}
