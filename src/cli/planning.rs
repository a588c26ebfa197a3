//! The flags that shape a plan, and getting a plan from them.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use clap::Args;

use super::spec_input::SpecInput;
use crate::config::{self, Flags, Needs, Request, Source};
use crate::git::Repo;
use crate::model::agent::{Agent, NamedAgent};
use crate::model::error::Problem;
use crate::model::path::RepoPath;
use crate::model::plan::{Amendment, Plan};
use crate::model::sandbox::Sandbox;
use crate::rules::withheld;
use crate::store::record::Record;
use crate::store::secrets;
use crate::sys::disk::Disk;

/// What a run must stay within. An answer can widen these.
#[derive(Clone, Debug, Default, Args)]
pub struct LimitArgs {
    /// A path or glob that may change (repeatable)
    #[arg(long, value_name = "PATH")]
    pub allow: Vec<String>,
    /// The most lines that may be added plus deleted
    #[arg(long, value_name = "N")]
    pub budget: Option<u64>,
    /// The most passes that the agent gets
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub max_passes: Option<u32>,
    /// End the run once the agent has cost this many US dollars
    #[arg(long, value_name = "DOLLARS")]
    pub max_cost: Option<f64>,
    /// End the run once it has worked for this long, such as 2h
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    pub max_time: Option<Duration>,
}

/// What a change is judged by, besides its limits.
#[derive(Clone, Debug, Default, Args)]
pub struct RuleArgs {
    /// A command that must be green (repeatable)
    #[arg(long = "check", value_name = "CMD")]
    pub checks: Vec<String>,
    /// A path or glob that must not change (repeatable)
    #[arg(long, value_name = "PATH")]
    pub deny: Vec<String>,
    /// No test needs to fail without the change
    #[arg(long)]
    pub refactor: bool,
}

#[derive(Clone, Debug, Default, Args)]
pub struct AgentArgs {
    /// claude, codex, opencode, gemini, aider, or an agent from your config. For a new run, several race
    #[arg(long, value_name = "NAME", conflicts_with = "manual")]
    pub agent: Vec<String>,
    /// A shell command that reads the brief on stdin and edits the files
    #[arg(long, value_name = "CMD", conflicts_with = "manual")]
    pub agent_cmd: Vec<String>,
    /// No agent: you make the change, and `git loop step` judges it
    #[arg(long)]
    pub manual: bool,
    /// The model for the agent to use
    #[arg(long, value_name = "NAME")]
    pub model: Option<String>,
    /// What the agent may write: protect, strict or off
    #[arg(long, value_name = "MODE")]
    pub sandbox: Option<Sandbox>,
    /// More arguments for the agent
    #[arg(last = true, value_name = "AGENT_ARGS")]
    pub agent_args: Vec<String>,
}

pub fn flags(agent: AgentArgs, limits: LimitArgs, rules: RuleArgs) -> Flags {
    let AgentArgs { agent, agent_cmd, manual, model, sandbox, agent_args } = agent;
    let LimitArgs { allow, budget, max_passes, max_cost, max_time } = limits;
    let RuleArgs { checks, deny, refactor } = rules;
    Flags {
        agent: agent.into_iter().next(),
        agent_cmd: agent_cmd.into_iter().next(),
        manual,
        model,
        agent_args,
        checks,
        allow,
        deny,
        budget,
        max_passes,
        refactor,
        max_cost,
        max_time,
        sandbox,
    }
}

/// The plan for the files as they are on disk here.
pub fn plan_here(here: &Repo, spec: Option<&Path>, flags: Flags, needs: Needs) -> Result<Plan> {
    plan_from(here, spec.map(|path| Source::read(path, here.root())).transpose()?, flags, needs)
}

/// Gives `resolve` the files here, and the configs.
pub fn with_request<T>(
    here: &Repo,
    spec: Option<Source>,
    flags: Flags,
    needs: Needs,
    resolve: impl FnOnce(Request<'_>) -> Result<T>,
) -> Result<T> {
    let root = here.root();
    resolve(Request {
        files: &Disk(root),
        spec,
        repo_config: config::repo_config(root)?,
        user_config: config::user_config()?,
        flags,
        root,
        cwd: here.current_directory(),
        needs,
    })
}

pub fn plan_from(here: &Repo, spec: Option<Source>, flags: Flags, needs: Needs) -> Result<Plan> {
    let mut plan = with_request(here, spec, flags, needs, config::resolve)?;
    plan.notes.extend(config::missing::allowed(&plan, &Disk(here.root())));
    Ok(plan)
}

/// Takes from the settings here what was kept off the record, or stayed on the machine that pushed the run.
pub fn restore_withheld(checkout: &Repo, record: &mut Record) -> Result<()> {
    let (run, plan) = (&record.directory, &mut record.state.plan);
    let lacks_variables = plan.agents().filter_map(Agent::definition).any(secrets::lacks_values);
    if !lacks_variables && !withheld::is_incomplete(plan, &|name| std::env::var_os(name).is_some()) {
        return Ok(());
    }
    let spec = SpecInput::of_run(checkout, run, plan)?.map(|spec| spec.read(checkout)).transpose()?;
    let agent = plan.agent.as_ref().filter(|it| matches!(it, Agent::Named(_))).map(|it| it.label().to_owned());
    let local = plan_from(checkout, spec, Flags { agent, ..Flags::default() }, Needs::Settings)?;
    local.agents().filter_map(Agent::definition).for_each(secrets::learn_agent);
    withheld::restore(plan, &local);
    Ok(())
}

/// `None` for a path outside. The file itself may be deleted or a link, so only the directories above it are resolved.
pub fn in_repository(here: &Repo, typed: &Path) -> Result<Option<RepoPath>> {
    let full = std::path::absolute(typed)?;
    let directory = full.ancestors().find(|it| it.is_dir() && (*it != full || !it.is_symlink())).unwrap_or(&full);
    let real: PathBuf = directory.canonicalize()?.join(full.strip_prefix(directory)?).components().collect();
    Ok(real.strip_prefix(here.root()).map(RepoPath::from).ok())
}

impl LimitArgs {
    pub fn amendment(self, here: &Repo) -> Result<Amendment> {
        let Self { allow, budget, max_passes, max_cost, max_time } = self;
        let allow = config::patterns(&allow, "--allow", &Disk(here.root()), here.root(), &here.current_directory())?;
        Ok(Amendment { allow, budget, max_passes, max_cost, max_time, ..Amendment::default() })
    }
}

impl AgentArgs {
    pub fn is_race(&self) -> bool {
        self.agent.len() + self.agent_cmd.len() > 1
    }

    /// `amendment`, with the agent that takes over from `plan`'s where these flags name one or change its model.
    pub fn successor(self, here: &Repo, plan: &Plan, amendment: Amendment) -> Result<Amendment> {
        if self.is_race() {
            return Err(Problem::usage("a run has one agent at a time")
                .hint("name one; only new runs can race")
                .into());
        }
        if !self.agent.is_empty() || !self.agent_cmd.is_empty() || self.manual {
            let new = plan_here(here, None, flags(self, LimitArgs::default(), RuleArgs::default()), Needs::Settings)?;
            return Ok(Amendment { origins: new.agent_origins(), agent: new.agent, ..amendment });
        }
        Ok(match &plan.agent {
            Some(Agent::Named(agent)) if self.model.is_some() || !self.agent_args.is_empty() => {
                let mut origins = plan.agent_origins();
                origins.extend(self.model.as_ref().map(|_| ("model".to_owned(), "--model".to_owned())));
                let args = if self.agent_args.is_empty() { agent.args.clone() } else { self.agent_args };
                let agent = NamedAgent { model: self.model.or(agent.model.clone()), args, ..agent.clone() };
                Amendment { agent: Some(Agent::Named(agent)), origins, ..amendment }
            }
            _ => amendment,
        })
    }
}
