//! `resume`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use super::approval::TrustArg;
use super::args::RunArg;
use super::drive::take_over;
use super::planning::{AgentArgs, LimitArgs};
use super::reload::reload;
use crate::agent;
use crate::engine::worktree::sandbox;
use crate::model::exit::Code;
use crate::model::plan::Amendment;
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
    take_over(args.run.run.as_deref(), args.trust.trust, console, |driver| {
        if args.reload {
            reload(driver, args.spec)?;
        }
        let (here, mut plan) = (&driver.workspace.here, driver.record.state.plan.clone());
        let amendment = Amendment { sandbox: args.agent.sandbox, ..args.limits.amendment(here)? };
        let amendment = args.agent.successor(here, &plan, amendment)?;
        plan.amend(&amendment);
        agent::validate(&plan)?;
        sandbox::in_force(plan.sandbox)?;
        driver.resume(args.why, amendment)
    })
}
