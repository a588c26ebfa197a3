//! The user's `notify` command.

use std::time::Duration;

use anyhow::{Result, bail};

use crate::engine::workspace::Workspace;
use crate::model::check::Ending;
use crate::model::plan::{CommandLine, WITHHELD};
use crate::model::state::RunState;
use crate::model::text::last_lines;
use crate::store::output::last_words;
use crate::sys::environment::Environment;
use crate::sys::process::Job;
use crate::sys::signal;

/// A command that hangs must not keep a gate from its prompt for long.
const PATIENCE: Duration = Duration::from_secs(15);

/// Runs the plan's command, if it has one, in the checkout and with `json` on stdin.
pub fn send(workspace: &Workspace, state: &RunState, json: impl FnOnce() -> String) -> Result<()> {
    let Some(command) = state.plan.notify.clone().filter(|it| it != WITHHELD).map(CommandLine::Shell) else {
        return Ok(());
    };
    let mut env = Environment::default();
    env.set("GIT_LOOP_RUN", &state.start.run);
    let job = Job::new(&command, workspace.checkout.root(), &env, PATIENCE);
    let job = Job { input: Some((json() + "\n").into()), spare_detached: true, ..job };
    match signal::despite_interrupt(|| last_words(|listener| job.run(listener)))? {
        (Ending::Code(0), _) => Ok(()),
        (ending, said) => bail!("notify {ending}. {}", last_lines(&said, 3)),
    }
}
