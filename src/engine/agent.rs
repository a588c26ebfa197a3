//! One turn of the agent.

use std::ops::ControlFlow;
use std::time::Instant;

use anyhow::{Result, bail};

use super::lines::Lines;
use crate::git::worktree::Worktree;
use crate::model::agent::{Agent, Turn};
use crate::model::check::Ending;
use crate::model::plan::CommandLine;
use crate::model::progress::{Observer, Progress};
use crate::model::state::RunState;
use crate::rules::brief::brief;
use crate::store::output::Tail;
use crate::sys::environment::Environment;
use crate::sys::process::Job;

pub fn take_turn(state: &RunState, worktree: &Worktree, mut env: Environment, observer: &dyn Observer) -> Result<Turn> {
    let Some(Agent::Command(command)) = &state.plan.agent else { bail!("the plan names no agent command") };
    let pass = state.passes() + 1;
    env.set("GIT_LOOP_RUN", &state.start.run);
    env.set("GIT_LOOP_PASS", pass.to_string());
    observer.progress(Progress::Doing(&format!("pass {pass}: the agent is working")));

    let command = CommandLine::Shell(command.clone());
    let job = Job::new(&command, worktree.root(), &env, state.plan.agent_timeout);
    let job = Job { input: Some(brief(state).into()), locks: vec![&worktree.lock], ..job };
    let (began, mut tail, mut lines) = (Instant::now(), Tail::new(4096), Lines::new(2000));
    let mut show = |line: &[u8]| observer.progress(Progress::AgentSaid(&String::from_utf8_lossy(line)));
    let ending = job.run(&mut |_, chunk| {
        tail.push(chunk);
        lines.feed(chunk, &mut show);
        ControlFlow::Continue(())
    })?;
    lines.finish(&mut show);
    Ok(Turn {
        failure: (ending != Ending::Code(0)).then(|| ending.to_string()),
        last_output: tail.into_text().replace(&format!("{}/", worktree.root().display()), ""),
        seconds: began.elapsed().as_secs_f64(),
        ..Turn::default()
    })
}
