//! The plan of each run. Its checks are the whole list's, and its limits come from the shared text and its own.

use anyhow::{Context, Result};

use super::{Task, TaskGroup, TaskList, brief};
use crate::config::paths::Project;
use crate::config::resolve::{no_check, resolve_with};
use crate::config::settings::unique;
use crate::config::source::Document;
use crate::config::spec::leftovers::{self, Planned};
use crate::config::spec::{ParsedSpec, SpecReader};
use crate::config::{Flags, Needs, Request, Source, missing};
use crate::model::plan::{Criterion, Plan};

const MOST_DEFAULT_BUDGET: u64 = 1000;
const SEVERAL_TASKS: &str = "these files do not bound the run, as it has several tasks";
const FOR_ITS_CODE: &str = "default, for the code that the task spells out";
const LIMITS: [&str; 3] = ["allow", "deny", "budget"];

/// One plan for each of the list's groups. `request.spec` is the list's file.
pub fn plans(list: &TaskList, request: Request) -> Result<Vec<Plan>> {
    let file = request.spec.as_ref().context("a list of tasks is read from a file")?;
    let planner =
        Planner { list, request: &request, file, reader: SpecReader { is_for_list: true, ..SpecReader::default() } };
    let common = planner.common()?;
    let shared = planner.limits(&[], &request.flags)?;
    let documents = file.in_repo.as_ref().map(|path| brief::documents_beside(request.files, path)).unwrap_or_default();
    let plan = |(position, group): (usize, &TaskGroup)| {
        let [prose, shared_prose, list_context] =
            brief::of(list, position, common.spec.as_ref().unwrap_or(&file.shown), &documents);
        planner.plan(
            group,
            Plan { title: group.title.clone(), prose, shared_prose, list_context, ..common.clone() },
            &shared,
        )
    };
    let mut plans: Vec<_> = list.groups.iter().enumerate().map(plan).collect::<Result<_>>()?;
    let leftovers = planner.leftovers(&plans)?;
    plans.iter_mut().for_each(|plan| plan.notes.extend_from_slice(&leftovers));
    Ok(plans)
}

struct Planner<'a> {
    list: &'a TaskList,
    request: &'a Request<'a>,
    file: &'a Source,
    reader: SpecReader,
}

impl Planner<'_> {
    /// The list's file, with only this text in it.
    fn part(&self, text: String) -> Source {
        Source { shown: self.file.shown.clone(), in_repo: self.file.in_repo.clone(), bytes: text.into() }
    }

    /// The notes on what the list may demand and none of its `plans` holds.
    fn leftovers(&self, plans: &[Plan]) -> Result<Vec<String>> {
        let (list, whole) = (self.list, Document::of(&self.part(self.list.layout.text.clone()))?);
        let runs = list.groups.iter().enumerate();
        let tasks = runs.flat_map(|(run, group)| group.tasks.iter().map(move |it| (&list.tasks[*it], run)));
        // Each task comes before the phase around it.
        let zones = list.layout.zones.iter().filter_map(|zone| {
            let (_, run) = tasks.clone().find(|(task, _)| zone.contains(&task.text.start))?;
            Some((whole.line_number(zone.start)..whole.line_number(zone.end - 1) + 1, run))
        });
        let planned = Planned { plans, own_lines: zones.collect(), origins: &list.wait_origins, ..Planned::default() };
        let open = ParsedSpec::of(&self.part(list.layout.for_leftovers(&Vec::from_iter(tasks.map(|(task, _)| task)))))?;
        Ok(leftovers::notes(&open, self.project(), &planned).into_values().collect())
    }

    fn resolve(&self, text: String, flags: &Flags, needs: Needs) -> Result<Plan> {
        let Request { files, repo_config, user_config, root, cwd, .. } = self.request;
        resolve_with(
            &self.reader,
            Request {
                files: *files,
                spec: Some(self.part(text)),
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
        self.resolve(self.list.layout.for_limits(tasks, true), flags, Needs::Limits)
    }

    /// All that the runs share.
    fn common(&self) -> Result<Plan> {
        let read = |with_sections| {
            self.resolve(self.list.layout.for_checks(with_sections), &self.request.flags, self.request.needs)
        };
        let lacks_checks = |plan: &Plan| plan.checks.is_empty() && self.request.needs.has_checks();
        let plan = read(true).or_else(|unread| {
            let Some(mut plan) = read(false).ok().filter(|it| !lacks_checks(it)) else { return Err(unread) };
            plan.notes.push(format!("{}; the project's own checks run instead", first_line(&unread)));
            Ok(plan)
        })?;
        if lacks_checks(&plan) {
            // A command in a task's steps is no check for the whole list, but the user may want to make it one.
            let whole = ParsedSpec::of(&self.part(self.list.layout.text.clone()))?;
            let refusal = no_check("no check is given for the whole list", self.request.needs);
            return Err(leftovers::with_commands(refusal, &whole, self.project()).into());
        }
        Ok(plan)
    }

    fn project(&self) -> Project<'_> {
        Project { files: self.request.files, root: self.request.root, depth: 0 }
    }

    fn plan(&self, group: &TaskGroup, mut plan: Plan, shared: &Plan) -> Result<Plan> {
        let tasks: Vec<_> = group.tasks.iter().map(|it| &self.list.tasks[*it]).collect();
        let flags = &self.request.flags;
        let mut own = match self.limits(&tasks, flags) {
            Ok(own) if tasks.len() == 1 || own.limits.allow == shared.limits.allow => own,
            unusable => {
                plan.notes.push(match unusable {
                    // One task's files say nothing about those of the others in its run.
                    Ok(own) => format!("{}: {SEVERAL_TASKS}", own.origins["allow"]),
                    Err(unread) => format!("{}; this task's files do not bound it", first_line(&unread)),
                });
                let mut own = self.limits(&tasks, &Flags { allow: vec![":/".into()], ..flags.clone() })?;
                own.limits.allow.clone_from(&shared.limits.allow);
                own.limits.allows_tests = shared.limits.allows_tests;
                own.origins.extend(shared.origins.get("allow").map(|origin| ("allow".to_owned(), origin.clone())));
                own
            }
        };
        let is_bounded_alone = shared.limits.allow.is_empty() && !own.limits.allow.is_empty();
        // Files that the shared text only mentions may be those of another task.
        let alone = || self.resolve(self.list.layout.for_limits(&tasks, false), flags, Needs::Limits).ok();
        if let Some(alone) = is_bounded_alone.then(alone).flatten().filter(|it| !it.limits.allow.is_empty()) {
            own.limits.allow = alone.limits.allow;
            own.origins.extend(alone.origins.into_iter().filter(|(key, _)| key == "allow"));
        }
        plan.limits = own.limits;
        plan.tasks = tasks.iter().map(|task| task.as_given()).collect();
        plan.refactor |= group.only_verifies;
        plan.origins.extend(own.origins.into_iter().filter(|(key, _)| LIMITS.contains(&key.as_str())));
        if plan.limits.budget_is_default {
            // A task that spells out its code needs room for that, and half as much again.
            let for_its_code = self.list.layout.lines_of_code(&tasks) as u64 * 3 / 2;
            let usual = plan.limits.budget * tasks.len() as u64;
            plan.limits.budget = MOST_DEFAULT_BUDGET.min(usual.max(for_its_code.next_multiple_of(50)));
            plan.origins.extend((plan.limits.budget > usual).then(|| ("budget".to_owned(), FOR_ITS_CODE.to_owned())));
        }
        // The list's own criteria are met only by its last task.
        plan.criteria = own.criteria.into_iter().filter(|it| !shared.criteria.contains(it)).collect();
        let given = tasks.iter().flat_map(|task| &task.criteria);
        plan.criteria.extend(given.map(|text| Criterion { text: text.clone(), tests: Vec::new() }));
        let new_files = missing::allowed(&plan, self.request.files);
        plan.notes = unique(plan.notes.into_iter().chain(own.notes).chain(new_files), String::clone);
        Ok(plan)
    }
}

fn first_line(error: &anyhow::Error) -> String {
    error.to_string().lines().next().unwrap_or_default().to_owned()
}
