//! The built-in agents, read from `presets.toml`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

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
