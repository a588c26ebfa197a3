//! Runs a short-lived program that we trust to end by itself, such as git.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{Seek, Write};
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitStatus, Output, Stdio};

use anyhow::{Context, Result};

use super::environment::Environment;
use super::lock::Lock;
use super::{signal, user};

/// Git sets these for its hooks. A child that inherited one would work on the wrong repository or index.
const REPOSITORY_VARIABLES: [&str; 6] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX", "GIT_IMPLICIT_WORK_TREE"];

pub struct Tool {
    command: Command,
    input: Option<Vec<u8>>,
    is_unbroken: bool,
}

pub(super) fn place(command: &mut Command, directory: &Path, env: &Environment) {
    command.current_dir(directory).env("PWD", directory);
    for name in REPOSITORY_VARIABLES {
        command.env_remove(name);
    }
    for (name, value) in env.changes() {
        match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
}

pub(super) fn restore_umask(command: &mut Command) {
    if let Some(mask) = user::own_umask() {
        // SAFETY: umask is async-signal-safe, and the closure does nothing else.
        unsafe {
            command.pre_exec(move || {
                rustix::process::umask(mask);
                Ok(())
            });
        }
    }
}

impl Tool {
    pub fn new(program: impl AsRef<OsStr>, directory: &Path, env: &Environment) -> Self {
        let mut command = Command::new(program);
        place(&mut command, directory, env);
        command.stdin(Stdio::null());
        Self { command, input: None, is_unbroken: false }
    }

    pub fn args(&mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> &mut Self {
        self.command.args(args);
        self
    }

    pub fn env(&mut self, name: &str, value: impl AsRef<OsStr>) -> &mut Self {
        self.command.env(name, value);
        self
    }

    pub fn input(&mut self, input: Vec<u8>) -> &mut Self {
        self.command.stdin(Stdio::piped());
        self.input = Some(input);
        self
    }

    /// Keeps the lock held while the program runs, even if we are killed. It takes the place of stdin.
    pub fn holding(&mut self, lock: &Lock) -> Result<&mut Self> {
        self.command.stdin(lock.as_fd().try_clone_to_owned()?);
        Ok(self)
    }

    /// For a quick program that must not be left half done. No signal to our process group reaches it.
    pub fn unbroken(&mut self) -> &mut Self {
        self.command.process_group(0);
        self.is_unbroken = true;
        self
    }

    /// For a program that writes the user's own files.
    pub fn with_own_umask(&mut self) -> &mut Self {
        restore_umask(&mut self.command);
        self
    }

    fn failure(&self) -> String {
        format!("cannot run {}; is it installed and on PATH?", self.command.get_program().display())
    }

    pub fn output(&mut self) -> Result<Output> {
        if let Some(input) = self.input.take_if(|_| self.is_unbroken) {
            // Through a pipe, the input would be cut short if we were killed.
            let mut file = tempfile::tempfile().context("cannot make a temporary file")?;
            file.write_all(&input).and_then(|()| file.rewind()).context("cannot write a temporary file")?;
            self.command.stdin(file);
        }
        let spawned = self.command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let mut child = spawned.with_context(|| self.failure())?;
        let output = std::thread::scope(|scope| {
            if let (Some(mut stdin), Some(input)) = (child.stdin.take(), &self.input) {
                scope.spawn(move || stdin.write_all(input));
            }
            child.wait_with_output()
        })?;
        // Ctrl-C reaches the program too, and its death is then no fault of its own.
        if !output.status.success() {
            signal::check()?;
        }
        Ok(output)
    }

    /// What it prints, if it is installed and succeeds.
    pub fn answer(&mut self) -> Option<String> {
        let output = self.output().ok().filter(|output| output.status.success())?;
        Some(String::from_utf8_lossy(&output.stdout).into_owned())
    }

    /// For a program that runs the user's hooks: a daemon that one leaves behind would hold a pipe open.
    pub fn logged_to(&mut self, log: &Path) -> Result<ExitStatus> {
        let file = File::create(log).with_context(|| format!("cannot write {}", log.display()))?;
        self.command.stdout(file.try_clone()?).stderr(file).status().with_context(|| self.failure())
    }

    /// Runs with our own terminal, for a pager or a passphrase.
    pub fn interactively(&mut self) -> Result<ExitStatus> {
        self.command.stdin(Stdio::inherit()).status().with_context(|| self.failure())
    }
}
