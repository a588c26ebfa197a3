//! The built-in agents, read from `presets.toml`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use super::stop_hook::StopHook;
use super::stream::Dialect;

pub static PRESETS: LazyLock<BTreeMap<String, Preset>> =
    LazyLock::new(|| toml::from_str(include_str!("presets.toml")).expect("the presets are valid"));

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Preset {
    /// The command that installs it.
    pub install: String,
    pub dialect: Dialect,
    pub options: Vec<Flag>,
    pub closing: Vec<Flag>,
    pub env: BTreeMap<String, String>,
    /// Written to the scratch directory, by name.
    pub files: BTreeMap<String, String>,
    /// Directories that it leaves in the worktree's root, and that are no part of its work.
    pub temporary_files: Vec<String>,
    /// Where it keeps logins and sessions, which a sandbox must leave writable. A directory ends with `/`.
    pub state: Vec<String>,
    /// For one that runs its commands in a sandbox of its own: the words that switch that off.
    pub own_sandbox_unless: Vec<String>,
    /// The files and directories of a project in which it looks for instructions and settings.
    pub settings: Vec<String>,
    /// The files of a project from which it takes keys, and the beginnings of the names that are its own.
    pub key_files: Vec<String>,
    pub key_prefixes: Vec<String>,
    /// Names, and paths with a slash, that it edits only with a person's consent. Separated by white space.
    pub will_not_edit: String,
    /// Added to the brief.
    pub advice: String,
    pub stop_hook: Option<StopHook>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Flag {
    pub words: Vec<String>,
    /// If the user passes one of these flags, this one is left out.
    pub unless: Vec<String>,
    /// A placeholder that must have a value, though no word holds it.
    pub needs: String,
}
