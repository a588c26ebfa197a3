//! When a recent green of the same tree can stand for a trial.

use anyhow::Result;

use crate::engine::check::written::Programs;
use crate::engine::worktree::dependency_watch;
use crate::engine::worktree::provision::Context;
use crate::git::worktree::Worktree;
use crate::lang::provision_record::ProvisionRecord;
use crate::model::check::{CheckResult, Extent};
use crate::model::event::{Purpose, Trial, TrialRequest};
use crate::model::hash::hash_parts;
use crate::model::names::Names;
use crate::model::plan::{Narrowing, Plan};
use crate::model::state::RunState;
use crate::rules::narrowing;
use crate::store::recent_greens::{Green, RecentGreen};
use crate::store::shared_baseline::forget_origins;
use crate::sys::environment::Environment;

/// Variables that a shell or git changes from one command to the next.
const PASSING_VARIABLES: Names = Names("_ PWD OLDPWD SHLVL GIT_PREFIX");

pub struct Memory {
    place: RecentGreen,
    /// As they were before the trial. They take a walk over the dependencies, so they are read only where they matter.
    surroundings: Option<String>,
    pub recalled: Option<Trial>,
}

impl Memory {
    /// `checker` holds the request's tree, and runs checks with `env`. `None` where the trial is always run.
    pub fn open(
        context: Context<'_>,
        state: &RunState,
        checker: &Worktree,
        env: &Environment,
        request: &TrialRequest,
    ) -> Result<Option<Self>> {
        let plan = context.plan;
        let is_plain = (request.is_of_the_suite() || request.is_whole(Purpose::Merged))
            && !request.thorough
            && request.checks.len() == plan.checks.len();
        if !is_plain
            || state.is_audit()
            || plan.stable > 1
            || plan.narrowing == Narrowing::Never
            || plan.checks.iter().any(|it| it.hidden)
        {
            return Ok(None);
        }
        let place = RecentGreen::of(&context.workspace.layout.private_directory("scratch")?, &request.tree);
        let is_baseline = request.purpose == Purpose::Baseline;
        // `fix` is there to look for a failure, which may be one that comes and goes.
        let green =
            place.read().filter(|it| if is_baseline { !state.is_fix() } else { it.base_tree == state.start.base_tree });
        let is_worth_keeping = context.learned_outputs.is_empty()
            && (state.start.member.is_some() || state.baseline().into_iter().any(narrowing::is_slow));
        let surroundings =
            (green.is_some() || is_worth_keeping).then(|| surroundings(plan, checker, env)).transpose()?;
        let recalled =
            green.filter(|it| Some(&it.surroundings) == surroundings.as_ref()).map(|Green { trial, .. }| {
                let recall = |result| CheckResult { extent: Extent::Remembered, output: None, ..result };
                let lines_run = if is_baseline { Vec::new() } else { trial.lines_run };
                Trial {
                    request: request.clone(),
                    results: trial.results.into_iter().map(recall).collect(),
                    lines_run,
                    ..trial
                }
            });
        Ok(Some(Self { place, surroundings: surroundings.filter(|_| is_worth_keeping), recalled }))
    }

    /// A red takes back an earlier green of the tree. So does a green that wrote files, which a baseline has to see.
    pub fn note(self, state: &RunState, trial: &Trial) -> Result<()> {
        let is_green = trial.results.iter().all(|result| result.outcome.is_green() && result.tree_after.is_none());
        match self.surroundings.filter(|_| is_green) {
            Some(surroundings) => {
                self.place.keep(Green { surroundings, base_tree: state.start.base_tree.clone(), trial: trial.clone() })
            }
            None => self.place.forget(),
        }
    }
}

/// The settings, the variables, the programs, the dependencies and the brought files.
fn surroundings(plan: &Plan, checker: &Worktree, env: &Environment) -> Result<String> {
    let Plan { checks, setup, copy, outputs, jobs, sandbox, .. } = plan;
    let mut settings = serde_json::to_value((checks, setup, copy, outputs, jobs, sandbox))?;
    forget_origins(&mut settings);
    let mut variables: Vec<_> =
        std::env::vars_os().filter(|(name, _)| !PASSING_VARIABLES.has(name.as_encoded_bytes())).collect();
    variables.sort();
    let (root, record) = (checker.root(), ProvisionRecord::open(&checker.memo())?);
    // What lies there is made from the tree or from the dependencies.
    let ours = [root, checker.repo().git_dir()];
    let programs =
        checks.iter().map(|check| Programs::of(check, root, &root.join(check.cwd.as_path()), env).outside(&ours));
    let dependencies = record.shared_dependencies().map(|path| dependency_watch::digest(&path));
    let fixed = [settings.to_string(), format!("{variables:?}"), record.sources()];
    Ok(hash_parts(fixed.into_iter().chain(programs).chain(dependencies)))
}
