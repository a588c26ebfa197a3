//! Finds out which sandbox works on this machine, by trying each one.

use std::ops::ControlFlow;
use std::path::Path;
use std::sync::OnceLock;
use std::time::Duration;

use anyhow::Result;

use super::environment::Environment;
use super::process::Job;
use super::sandbox::Confinement;
use super::sandbox::access::{Access, Rules};
use super::signal;
use crate::model::check::Ending;
use crate::model::plan::CommandLine;
use crate::model::sandbox::Mechanism;
use crate::model::text::one_line;

/// Best first.
pub const MECHANISMS: &[Mechanism] = match cfg!(target_os = "macos") {
    true => &[Mechanism::SandboxExec],
    false => &[Mechanism::Namespace, Mechanism::Bubblewrap, Mechanism::Landlock],
};

/// Why `mechanism` does not work here; `None` if it does. Each is tried once in a process.
pub fn obstacle(mechanism: Mechanism) -> Result<Option<&'static str>> {
    static TRIED: [OnceLock<Option<String>>; 4] = [const { OnceLock::new() }; 4];
    let obstacle = TRIED[mechanism as usize].get_or_init(|| try_out(mechanism).err().map(|it| format!("{it:#}")));
    // A trial that was interrupted says nothing about the machine.
    signal::check()?;
    Ok(obstacle.as_deref())
}

fn try_out(mechanism: Mechanism) -> Result<()> {
    let rules = Rules::new([("/".into(), Access::ReadOnly), ("/dev".into(), Access::Writable)]);
    let sandbox = Confinement::new(mechanism, rules);
    let command = CommandLine::Words(["/bin/sh", "-c", ":"].map(String::from).into());
    let (env, mut said) = (Environment::default(), Vec::new());
    let job = Job { sandbox: Some(&sandbox), ..Job::new(&command, Path::new("/"), &env, Duration::from_secs(60)) };
    let ending = job.run(&mut |_, chunk| {
        said.extend(chunk);
        ControlFlow::Continue(())
    })?;
    anyhow::ensure!(ending == Ending::Code(0), "{}", one_line(String::from_utf8_lossy(&said).trim()));
    Ok(())
}
