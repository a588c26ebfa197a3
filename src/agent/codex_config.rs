//! What the user's own config lets Codex do. Our `--sandbox` flag would override it.

use std::path::{Path, PathBuf};

use crate::sys::dirs;
use crate::sys::environment::Environment;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Restriction {
    ReadOnly,
    /// A permission profile of the user's, which may deny paths. Codex ignores it once it gets `--sandbox`.
    Profile,
}

/// `None` where `workspace-write` allows nothing that the config denies. Codex itself refuses one that does not parse.
pub fn restriction(project: &Path, env: &Environment) -> Option<Restriction> {
    let files = [Some(project.join(".codex/config.toml")), dirs::expand("${CODEX_HOME:-~/.codex}/config.toml", env)];
    let read = |file: PathBuf| std::fs::read_to_string(file).ok()?.trim_start_matches('\u{feff}').parse().ok();
    strongest(&files.into_iter().flatten().filter_map(read).collect::<Vec<_>>())
}

/// `configs` has the strongest first.
fn strongest(configs: &[toml::Table]) -> Option<Restriction> {
    let value = |key| configs.iter().find_map(|config| config.get(key)?.as_str());
    match value("sandbox_mode").or(value("default_permissions"))? {
        "read-only" | ":read-only" => Some(Restriction::ReadOnly),
        "workspace-write" | ":workspace" | "danger-full-access" | ":danger-full-access" => None,
        _ => Some(Restriction::Profile),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_config_that_denies_more_than_our_flag_is_a_restriction() {
        for (project, user, expected) in [
            ("", "", None),
            ("", "sandbox_mode = 'read-only'", Some(Restriction::ReadOnly)),
            ("sandbox_mode = 'workspace-write'", "sandbox_mode = 'read-only'", None),
            ("", "default_permissions = 'no-secrets'", Some(Restriction::Profile)),
            ("", "default_permissions = ':danger-full-access'", None),
        ] {
            assert_eq!(strongest(&[project.parse().unwrap(), user.parse().unwrap()]), expected, "{project} {user}");
        }
    }
}
