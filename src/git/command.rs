//! The git program.

use std::ffi::OsStr;
use std::path::Path;
use std::process::{ExitStatus, Output};

use anyhow::{Result, bail};
use bstr::ByteSlice;

use crate::model::path::RepoPath;
use crate::sys::environment::Environment;
use crate::sys::lock::Lock;
use crate::sys::tool::Tool;

/// Our own work runs no hook from the user's directory, starts no daemon and descends into no submodule.
const QUIET_SETTINGS: [&str; 5] =
    ["core.hooksPath=/dev/null", "core.fsmonitor=false", "core.safecrlf=false", "submodule.recurse=false", "gc.auto=0"];

/// An index of our own is whole, and in one file. An LFS file that cannot be had stays a pointer, as in the checkout.
const PLAIN_INDEX_SETTINGS: [&str; 5] = [
    "core.sparseCheckout=false",
    "index.sparse=false",
    "core.splitIndex=false",
    "core.ignoreStat=false",
    "lfs.skipDownloadErrors=true",
];

/// Left to itself, git maps a whole pack to check it out.
const MEMORY_SETTINGS: [&str; 3] =
    ["core.packedGitWindowSize=4m", "core.packedGitLimit=32m", "core.deltaBaseCacheLimit=16m"];

const SETTINGS_VARIABLE: &str = "GIT_CONFIG_PARAMETERS";

pub struct Git {
    tool: Tool,
    verb: String,
}

impl Git {
    /// For our own work.
    pub fn new(directory: &Path, args: &[&str]) -> Self {
        Self::with_more_settings(directory, &[], args)
    }

    pub(super) fn with_more_settings(directory: &Path, settings: &[&str], args: &[&str]) -> Self {
        Self::with_settings(directory, &[&QUIET_SETTINGS[..], settings].concat(), args)
    }

    /// For work on an index that is ours, whatever form the user's takes.
    pub(super) fn with_plain_index(directory: &Path, args: &[&str]) -> Self {
        Self::with_more_settings(directory, &[&PLAIN_INDEX_SETTINGS[..], &MEMORY_SETTINGS].concat(), args)
    }

    /// As if the user had typed it: with their hooks, their signing and their umask.
    pub fn as_user(directory: &Path, args: &[&str]) -> Self {
        Self::with_settings(directory, &[], args).with_own_umask()
    }

    /// For a command that writes the user's own files.
    pub fn with_own_umask(mut self) -> Self {
        self.tool.with_own_umask();
        self
    }

    pub fn with_settings(directory: &Path, settings: &[&str], args: &[&str]) -> Self {
        let mut tool = Tool::new("git", directory, &Environment::default());
        tool.args(settings.iter().flat_map(|setting| ["-c", setting])).args(args);
        Self { tool, verb: args.first().copied().unwrap_or_default().to_owned() }
    }

    pub fn arg(self, arg: impl AsRef<OsStr>) -> Self {
        self.args([arg])
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.tool.args(args);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.tool.env(name, value);
        self
    }

    /// Switches off hooks that are defined in the config, as from git 2.54 they can be. Each goes by its name.
    pub(super) fn without_hooks(self, names: impl Iterator<Item = String>) -> Self {
        let mut env = Environment::default();
        names.for_each(|name| add_setting(&mut env, &format!("hook.{name}.enabled"), "false"));
        env.changes().fold(self, |git, (name, value)| git.env(name, value.unwrap_or_default()))
    }

    /// Has git use this git directory, whatever the worktree's `.git` file says.
    pub(super) fn in_worktree(self, git_dir: &Path, root: &Path) -> Self {
        self.env("GIT_DIR", git_dir).env("GIT_WORK_TREE", root)
    }

    pub fn index(self, file: &Path) -> Self {
        self.env("GIT_INDEX_FILE", file)
    }

    pub fn input(mut self, input: Vec<u8>) -> Self {
        self.tool.input(input);
        self
    }

    /// Gives the paths on stdin, as `-z --stdin` reads them.
    pub fn paths<'a>(self, paths: impl IntoIterator<Item = &'a RepoPath>) -> Self {
        self.input(paths.into_iter().flat_map(|path| path.as_bytes().iter().copied().chain([0])).collect())
    }

    pub fn holding(mut self, lock: &Lock) -> Result<Self> {
        self.tool.holding(lock)?;
        Ok(self)
    }

    /// For a quick write that, cut off, would leave a lock or half a record in the user's repository.
    pub fn unbroken(mut self) -> Self {
        self.tool.unbroken();
        self
    }

    pub fn logged_to(mut self, log: &Path) -> Result<ExitStatus> {
        self.tool.logged_to(log)
    }

    /// For a command whose failure is an answer.
    pub fn output(mut self) -> Result<Output> {
        self.tool.output()
    }

    /// Returns stdout; a failure is an error that quotes git.
    pub fn run(mut self) -> Result<Vec<u8>> {
        let output = self.tool.output()?;
        if !output.status.success() {
            bail!("git {} failed: {}", self.verb, output.stderr.trim().as_bstr());
        }
        Ok(output.stdout)
    }

    pub fn text(self) -> Result<String> {
        Ok(self.run()?.trim().to_str_lossy().into_owned())
    }

    pub fn interactively(mut self) -> Result<ExitStatus> {
        self.tool.interactively()
    }
}

/// The condition of an `includeIf` that holds in this git directory or, after a final slash, in any under it.
pub fn in_git_dir(git_dir: &Path) -> String {
    let escape = |it: char| if matches!(it, '*' | '?' | '[' | '\\') { format!("\\{it}") } else { it.to_string() };
    format!("gitdir:{}", git_dir.to_string_lossy().chars().map(escape).collect::<String>())
}

/// Has any git that runs with `env` read the config `file` where [`in_git_dir`] holds.
pub fn include_in(env: &mut Environment, git_dir: &Path, file: &Path) {
    add_setting(env, &format!("includeIf.{}.path", in_git_dir(git_dir)), &file.to_string_lossy());
}

/// As `git -c` does. Codex can strip variables with `KEY` in their name, and git dies on a `GIT_CONFIG_COUNT` without
/// its `GIT_CONFIG_KEY_0`.
fn add_setting(env: &mut Environment, key: &str, value: &str) {
    let quoted = |text: &str| format!("'{}'", text.replace('\'', r"'\''"));
    env.append(SETTINGS_VARIABLE, " ", format!("{}={}", quoted(key), quoted(value)));
}

/// The fields of `-z` output.
pub fn fields(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|&byte| byte == 0).filter(|field| !field.is_empty())
}
