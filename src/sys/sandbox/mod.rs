//! Keeps a command from writing some paths. It guards against mistakes: reading and the network stay as they are.

pub mod access;
mod bubblewrap;
#[cfg(target_os = "linux")]
mod landlock;
#[cfg(target_os = "linux")]
mod namespace;
mod sandbox_exec;
mod ssh;

use std::ffi::OsString;
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::model::sandbox::Mechanism;
use crate::sys::user;
use access::Rules;

/// All that is needed to start one command in a sandbox.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Confinement {
    mechanism: Mechanism,
    rules: Rules,
    replacements: Vec<ssh::Replacement>,
}

impl Confinement {
    pub fn new(mechanism: Mechanism, rules: Rules) -> Self {
        Self { mechanism, rules, replacements: Vec::new() }
    }

    /// Keeps ssh working inside. That may take copies of its configuration, which go in the directory `copies`.
    pub fn with_ssh(mut self, copies: &Path) -> Result<Self> {
        if user::id() != 0 && matches!(self.mechanism, Mechanism::Namespace | Mechanism::Bubblewrap) {
            self.replacements = ssh::replacements(copies)?;
        }
        Ok(self)
    }

    /// Confines this process, which must have one thread, or else puts a program that does so before the command.
    pub(super) fn apply(&self, command: Vec<OsString>, directory: &Path) -> Result<Vec<OsString>> {
        let wrapper = match self.mechanism {
            Mechanism::Bubblewrap => bubblewrap::words(&self.rules, &self.replacements, directory),
            Mechanism::SandboxExec => sandbox_exec::words(&self.rules),
            #[cfg(target_os = "linux")]
            Mechanism::Namespace => return namespace::enter(&self.rules, &self.replacements).map(|()| command),
            #[cfg(target_os = "linux")]
            Mechanism::Landlock => return landlock::restrict(&self.rules).map(|()| command),
            #[cfg(not(target_os = "linux"))]
            Mechanism::Namespace | Mechanism::Landlock => anyhow::bail!("only Linux has it"),
        };
        // Through a shell, so that a missing program exits 127 and not with the wrapper's own code.
        let shell = ["/bin/sh", "-c", r#"exec "$@""#, "sh"].map(OsString::from);
        Ok([wrapper, shell.into(), command].concat())
    }
}
