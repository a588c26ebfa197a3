//! `resume --reload`: reading a run's spec and config again.

use std::path::PathBuf;

use anyhow::Result;

use super::spec_input::SpecInput;
use super::{new_run, planning, tasks};
use crate::config::{Flags, Needs};
use crate::engine::run::driver::Driver;
use crate::model::agent::Agent;
use crate::model::error::Problem;
use crate::model::plan::Pattern;
use crate::model::state::RunState;
use crate::model::text::shell_word;
use crate::store::spec_copy;

/// `moved_to` names the spec, where it is no longer the file that the run started from.
pub fn reload(driver: &mut Driver<'_>, moved_to: Option<PathBuf>) -> Result<()> {
    let (checkout, run, state) = (&driver.workspace.checkout, &driver.record.directory, &driver.record.state);
    let spec = match moved_to {
        Some(path) if !state.is_fix() => Some(SpecInput::named(path)?),
        Some(_) => return Err(Problem::usage("a run of `fix` has no spec").hint("leave --spec out").into()),
        None => SpecInput::of_run(checkout, run, &state.plan)?,
    };
    if spec.is_none() && !state.is_fix() {
        let name = state.plan.spec.as_deref().unwrap_or("which was given as text");
        let command = format!("git loop resume {} --reload --spec FILE", shell_word(&run.name));
        let problem = Problem::usage(format!("the run's spec, {name}, is not here"));
        return Err(problem.hint(format!("say where it is: {command}")).into());
    }
    let plan = match spec.as_ref().filter(|_| !state.plan.tasks.is_empty()) {
        Some(list) => tasks::plan_again(checkout, list, flags_of(state), &state.plan.tasks)?,
        None => {
            let source = spec.as_ref().map(|spec| spec.read(checkout)).transpose()?;
            planning::plan_from(checkout, source, flags_of(state), Needs::Everything)?
        }
    };
    let plan = new_run::complete(&driver.workspace, plan, &state.start.goal)?;
    new_run::require_agent(&plan)?;
    spec_copy::keep(run, spec.map(|spec| spec.copy(checkout)).transpose()?.flatten().as_ref())?;
    driver.reload(plan)?;
    planning::restore_withheld(&driver.workspace.checkout, &mut driver.record)
}

/// The flags that the run was started with, which outrank its files now as they did then.
fn flags_of(state: &RunState) -> Flags {
    let (plan, current) = (&state.plan_as_read, &state.plan);
    let typed = |key: &str| plan.is_from_a_flag(key);
    let paths = |patterns: &[Pattern]| {
        patterns.iter().filter(|it| it.origin.starts_with("--")).map(|it| format!(":/{}", it.text)).collect()
    };
    // These are the current plan's, which has back what was kept off the record.
    let checks = current.checks.iter().filter(|check| typed("check") && !check.always);
    let agent = current.agent.as_ref().filter(|_| current.is_from_a_flag("agent"));
    let named = current.agent.as_ref().and_then(|it| if let Agent::Named(named) = it { Some(named) } else { None });
    Flags {
        agent: named.filter(|_| agent.is_some()).map(|named| named.name.clone()),
        agent_cmd: agent.and_then(|it| if let Agent::Command(command) = it { Some(command.clone()) } else { None }),
        manual: agent == Some(&Agent::Manual),
        model: named.and_then(|named| named.model.clone()).filter(|_| current.is_from_a_flag("model")),
        agent_args: named.map(|named| named.args.clone()).unwrap_or_default(),
        checks: checks.map(|check| check.run.to_string()).collect(),
        allow: paths(&plan.limits.allow),
        deny: paths(&plan.limits.deny),
        budget: typed("budget").then_some(plan.limits.budget),
        max_passes: typed("max_passes").then_some(plan.max_passes),
        refactor: typed("refactor"),
        max_cost: plan.max_cost.filter(|_| typed("max_cost")),
        max_time: plan.max_time.filter(|_| typed("max_time")),
        sandbox: typed("sandbox").then_some(plan.sandbox),
    }
}
