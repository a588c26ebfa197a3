//! The policies that Gemini CLI would load by itself. Our `--policy` flag replaces them, so it has to name them too.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Deserialize;

use crate::sys::dirs;
use crate::sys::environment::Environment;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Settings {
    policy_paths: Vec<String>,
}

const USER_DIRECTORY: &str = "${GEMINI_CLI_HOME:-~}/.gemini";
const SYSTEM_SETTINGS: &str = match cfg!(target_os = "macos") {
    true => "${GEMINI_CLI_SYSTEM_SETTINGS_PATH:-/Library/Application Support/GeminiCli/settings.json}",
    false => "${GEMINI_CLI_SYSTEM_SETTINGS_PATH:-/etc/gemini-cli/settings.json}",
};

/// Those that `policyPaths` names in any settings file, or else the user's own directory of policies.
pub fn of_the_user(worktree: &Path, env: &Environment) -> Result<Vec<PathBuf>> {
    let user = dirs::expand(USER_DIRECTORY, env);
    let directories = user.iter().cloned().chain([worktree.join(".gemini")]);
    let mut policies = Vec::new();
    for file in directories.map(|it| it.join("settings.json")).chain(dirs::expand(SYSTEM_SETTINGS, env)) {
        let Ok(text) = std::fs::read_to_string(&file) else { continue };
        let settings: Option<Settings> = jsonc_parser::parse_to_serde_value(&text, &Default::default())
            .with_context(|| format!("cannot tell from {} what Gemini may not do", file.display()))?;
        policies.extend(settings.unwrap_or_default().policy_paths.iter().filter_map(|it| dirs::expand(it, env)));
    }
    if policies.is_empty() {
        policies.extend(user.map(|directory| directory.join("policies")));
    }
    Ok(policies)
}
