//! `resume`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use super::approval::TrustArg;
use super::args::RunArg;
use super::drive::take_over;
use super::planning::{AgentArgs, LimitArgs};
use super::reload::reload;
use super::run_list;
use crate::agent;
use crate::engine::run::driver::Driver;
use crate::engine::workspace::Workspace;
use crate::engine::worktree::sandbox;
use crate::model::error::Problem;
use crate::model::exit::Code;
use crate::model::plan::Amendment;
use crate::model::text::shell_word;
use crate::ui::console::Console;

#[derive(Debug, Args)]
pub struct ResumeArgs {
    #[command(flatten)]
    pub run: RunArg,
    /// A review comment: the agent gets it with one more pass, even in a green run
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub why: Option<String>,
    /// Read the spec and the config again, and judge the work by them
    #[arg(long)]
    pub reload: bool,
    /// With --reload: the spec, where it is no longer the file that the run started from
    #[arg(long, value_name = "FILE", requires = "reload")]
    pub spec: Option<PathBuf>,
    #[command(flatten)]
    pub limits: LimitArgs,
    #[command(flatten)]
    pub trust: TrustArg,
    #[command(flatten)]
    pub agent: AgentArgs,
}

pub fn resume(args: ResumeArgs, console: Console) -> Result<Code> {
    let resume = |driver: &mut Driver<'_>| {
        if args.reload {
            reload(driver, args.spec.clone())?;
        }
        let (here, mut plan) = (&driver.workspace.here, driver.record.state.plan.clone());
        let amendment = Amendment { sandbox: args.agent.sandbox, ..args.limits.clone().amendment(here)? };
        let amendment = args.agent.clone().successor(here, &plan, amendment)?;
        plan.amend(&amendment);
        agent::validate(&plan)?;
        sandbox::in_force(plan.sandbox)?;
        driver.resume(args.why.clone(), amendment)
    };
    let (workspace, name) = (Workspace::discover()?, args.run.run.as_deref());
    match workspace.find_list(name) {
        Some(all) if args.why.is_some() => {
            let problem = Problem::usage(format!("--why is for one run, and {} is a list", all.list.name));
            Err(problem.hint(format!("see its runs: git loop status {}", shell_word(&all.list.name))).into())
        }
        Some(all) => run_list::resume(&workspace, &all, args.trust.trust, console, resume),
        None => take_over(&workspace, name, args.trust.trust, console, resume),
    }
}
